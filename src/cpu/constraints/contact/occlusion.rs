//! Keeps a fast body from hitting what another obstacle hides. The GPU version is `occlusion.wgsl`.
//!
//! Speculative contacts are found along a straight path. That path goes on through the first obstacle, and meets the
//! hidden edges of its neighbours. But the first contact holds its points on its plane for the whole step. So near those
//! points, an obstacle that lies wholly behind the plane cannot be in the way of any motion along it.

use crate::cpu::narrow_phase::{Contacts, manifold::Pair, shapes::off_edge, side::Side};
use crate::cpu::{Lists, Step};
use crate::portable::PortableVector;
use crate::state::*;
use glam::{Vec2, Vec3A};
use std::{cell::LazyCell, f32::consts::SQRT_2};

/// What the search for hidden contacts reads.
#[derive(Clone, Copy)]
pub struct Occlusion<'a> {
    pub step: Step<'a>,
    pub motion: &'a Motion,
    pub contacts: &'a Contacts,
    pub lists: Lists<'a>,
}

/// A contact as one of its colliders sees it.
struct Obstacle<'a> {
    constraint: usize,
    manifold: &'a Manifold,
    /// The side of the collider.
    side: usize,
}

impl<'a> Occlusion<'a> {
    /// How far a contact's plane must be moved back, m, to let a body slide along the planes that hold it earlier.
    pub fn setback(&self, constraint: usize, manifold: &'a Manifold) -> f32 {
        let sides = [0, 1].map(|side| Obstacle { constraint, manifold, side });
        sides.iter().filter_map(|own| self.setback_for(own)).fold(0.0, f32::max)
    }

    fn setback_for(&self, own: &Obstacle<'a>) -> Option<f32> {
        // Most speculative contacts in a pile would not touch even at twice their speed, and are not worth a search.
        if own.gap() > 2.0 * self.closing(own) && !self.is_heavy(own) {
            return None;
        }
        let others = || self.around(own.constraint, own.side).filter(|it| it.collider() == own.collider());
        let first_hit = LazyCell::new(|| {
            others().filter(|it| it.gap() >= 0.0 && self.holds(it)).map(|it| self.order(&it)).fold(1.0, f32::min)
        });
        let is_first = |it: &Obstacle<'_>| {
            it.gap() < it.manifold.margin || it.gap() - self.closing(it).max(0.0) * *first_hit < it.manifold.margin
        };
        let hides = |front: &Obstacle<'_>, back: &Obstacle<'_>| {
            // At a ridge each side is behind the other, and the earlier one counts.
            front.sine(back) > ANGULAR_SLOP
                && self.holds(front)
                && is_first(front)
                && self.is_behind(back, front)
                && (self.order(front) < self.order(back) || !self.is_behind(front, back))
        };
        // A contact that is hidden itself holds nothing.
        let fronts = others().filter(|front| hides(front, own) && !others().any(|other| hides(&other, front)));
        let (sine, pair) = (fronts.map(|front| front.sine(own)).reduce(f32::max)?, self.pair(own));
        Some(sine * (pair.travel().length() + pair.swing() + pair.margin) - own.gap().min(0.0))
    }

    /// By how much the gap closes in the step, m.
    fn closing(&self, obstacle: &Obstacle<'_>) -> f32 {
        obstacle.manifold.closing_speed(self.motion) * self.step.settings.time_step
    }

    /// The time of impact as a fraction of the step, or the gap if that is negative.
    fn order(&self, obstacle: &Obstacle<'_>) -> f32 {
        if obstacle.gap() < 0.0 { obstacle.gap() } else { obstacle.gap() / self.closing(obstacle).max(TINY) }
    }

    /// The contacts of the body on one side of a contact.
    fn around(&self, constraint: usize, side: usize) -> impl Iterator<Item = Obstacle<'a>> {
        let ends = self.lists.graph.contact_ends(constraint, side);
        ends.map(|(constraint, side)| Obstacle {
            constraint,
            manifold: self.contacts.manifold(self.step, constraint),
            side,
        })
    }

    /// Whether an obstacle will hardly give way.
    fn holds(&self, obstacle: &Obstacle<'_>) -> bool {
        !obstacle.manifold.is_capped() && (self.is_heavy(obstacle) || self.base_of(obstacle).is_some())
    }

    fn is_heavy(&self, &Obstacle { manifold, side, .. }: &Obstacle<'_>) -> bool {
        let ends = self.lists.welds.refs(self.step, self.lists.wake, [manifold.body_a, manifold.body_b]);
        ends[side].inverse_mass > MIN_OBSTACLE_MASS * ends[1 - side].inverse_mass
    }

    /// If the contact pushes its obstacle down onto faces that it rests on: their least gap, m, and upward speed, m/s.
    fn base_of(&self, obstacle: &Obstacle<'_>) -> Option<Vec2> {
        let (Lists { wake, graph, .. }, &Obstacle { constraint, side, .. }) = (self.lists, obstacle);
        let gravity = self.step.settings.gravity;
        let is_pushed_down = -gravity.dot(obstacle.normal().into()) > HEAD_ON * gravity.length();
        // On the GPU, a body that a weld carries cannot find its links.
        if !is_pushed_down || graph.ends[constraint][1 - side] != wake.index(obstacle.body()) {
            return None;
        }
        let faces = self.around(constraint, 1 - side).filter(|it| it.normal().dot(obstacle.normal()) > ALIGNED);
        let bases = faces.filter(|it| it.manifold.steady_force > 0.0 && it.manifold.point_count() > 2);
        bases.map(|it| Vec2::new(it.gap(), self.speed(&it, obstacle.normal()))).reduce(Vec2::min)
    }

    fn speed(&self, obstacle: &Obstacle<'_>, direction: Vec3A) -> f32 {
        self.motion.velocities[obstacle.body() as usize].linear.dot(direction.into())
    }

    fn pair(&self, obstacle: &Obstacle<'_>) -> Pair<'a> {
        let [a, b] = [obstacle.manifold.a, obstacle.manifold.b].map(|it| Side::new(it, self.step.model, self.motion));
        Pair::new(a, b, &self.step)
    }

    /// Whether `back` is met near the points of `front`, and stays behind their plane for the whole step.
    fn is_behind(&self, back: &Obstacle<'_>, front: &Obstacle<'_>) -> bool {
        let (own, normal) = (&self.step.model.colliders[back.collider() as usize], front.normal());
        let flat = |it: &Obstacle<'_>, point| it.arm(point).reject_from_normalized(normal);
        let edges = || (0..front.manifold.point_count()).flat_map(|start| (0..=start).map(move |end| (start, end)));
        // Four points on a rim may leave a quarter of it bare.
        let reach = own.inner.max(SQRT_2 * own.rolling_radius) + own.margin;
        let is_near = |spot| edges().any(|(start, end)| off_edge(spot, flat(front, start), flat(front, end)) <= reach);
        if !(0..back.manifold.point_count()).all(|point| is_near(flat(back, point))) {
            return false;
        }
        let (pair, axis) = (self.pair(back), normal * [-1.0, 1.0][back.side]);
        let [of_back, of_front] = [back, front].map(|it| Side::new(it.slot(), self.step.model, self.motion));
        let is_rigid = of_back.collider.body == of_front.collider.body;
        let swing = if is_rigid { 0.0 } else { of_back.swing(pair.time_step) + of_front.swing(pair.time_step) };
        let mut rise = (swing - self.closing(front) - pair.travel().dot(axis)).max(0.0);
        if let Some(base) = self.base_of(front) {
            // The front obstacle will soon move with its base again. Meanwhile a hit has sunk it by the two overlaps, and
            // tilted it by as much. Overlaps of over two margins are not a hit's.
            let over_base = of_back.swing(pair.time_step) + (self.speed(back, normal) - base.y) * pair.time_step;
            rise = rise.min(over_base.max(0.0)) + 2.0 * (base.x.min(0.0) + front.gap().min(0.0)).max(-2.0 * MARGIN);
        }
        pair.gap_along(back.manifold.part, axis) - front.gap() - rise > -LINEAR_SLOP * pair.margin
    }
}

impl Obstacle<'_> {
    fn collider(&self) -> u32 {
        [self.manifold.a, self.manifold.b][self.side]
    }

    /// The obstacle's own collider.
    fn slot(&self) -> u32 {
        [self.manifold.b, self.manifold.a][self.side]
    }

    fn body(&self) -> u32 {
        [self.manifold.body_b, self.manifold.body_a][self.side]
    }

    /// The normal towards the collider.
    fn normal(&self) -> Vec3A {
        Vec3A::from(self.manifold.normal) * [-1.0, 1.0][self.side]
    }

    fn sine(&self, other: &Obstacle<'_>) -> f32 {
        self.normal().cross3(other.normal()).length()
    }

    /// The lever arm to a point on the collider's surface. The manifold's own points lie halfway across their gaps.
    fn arm(&self, point: usize) -> Vec3A {
        let Manifold { points, offset, built_gaps, .. } = self.manifold;
        let middle = Vec3A::from_vec4(points[point]) + Vec3A::from(*offset) * [1.0, 0.0][self.side];
        middle + self.normal() * (0.5 * built_gaps[point])
    }

    fn gap(&self) -> f32 {
        self.manifold.least_gap()
    }
}
