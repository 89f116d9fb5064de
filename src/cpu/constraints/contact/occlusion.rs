//! Keeps a fast body from hitting what another obstacle hides. The GPU version is `occlusion.wgsl`.
//!
//! Speculative contacts are found along a straight path. That path goes on through the first obstacle, and meets the
//! hidden edges of its neighbours. But the first contact's plane holds the body for the whole step. So an obstacle that
//! lies wholly behind that plane cannot be in the way of any motion along it.

use crate::cpu::narrow_phase::{Contacts, manifold::Pair, side::Side};
use crate::cpu::{Step, islands::graph::Graph};
use crate::state::*;
use glam::Vec3A;
use std::cell::LazyCell;

/// A collider's contact with an obstacle that will hardly give way.
struct Obstacle<'a> {
    manifold: &'a Manifold,
    /// The side of the collider, which is the lighter.
    side: usize,
    /// By how much the gap closes in the step, m.
    closing: f32,
}

/// How far a contact's plane must be moved back, m, to let its body slide along the planes that hold it earlier.
pub fn setback(
    step: Step<'_>,
    motion: &Motion,
    contacts: &Contacts,
    graph: &Graph,
    (constraint, manifold): (usize, &Manifold),
) -> f32 {
    let Some(own) = Obstacle::of(step, motion, manifold) else { return 0.0 };
    let others = || {
        let all = graph.contacts_of_side(constraint, own.side).map(|other| contacts.manifold(other));
        all.filter_map(|other| Obstacle::of(step, motion, other)).filter(|other| other.collider() == own.collider())
    };
    // A later hit may itself be hidden, and then holds nothing.
    let first_hit =
        LazyCell::new(|| others().map(|other| other.order()).filter(|&order| order >= 0.0).fold(1.0, f32::min));
    let holds = |other: &Obstacle<'_>| {
        let margin = other.manifold.margin;
        other.gap() < margin || other.gap() - other.closing.max(0.0) * *first_hit < margin
    };
    // At a ridge each side hides the other, and the earlier one counts.
    let hides = |other: &Obstacle<'_>| {
        own.is_behind(step, motion, other) && (other.order() < own.order() || !other.is_behind(step, motion, &own))
    };
    // A plane that is nearly parallel to the first still holds the far end of a long body, so it is moved less.
    let sine = |other: &Obstacle<'_>| own.normal().cross(other.normal()).length();
    let Some(sine) =
        others().filter(|it| sine(it) > ANGULAR_SLOP && holds(it) && hides(it)).map(|it| sine(&it)).reduce(f32::max)
    else {
        return 0.0;
    };
    let pair = own.pair(step, motion);
    sine * (pair.travel().length() + pair.swing() + pair.margin) - own.gap().min(0.0)
}

impl<'a> Obstacle<'a> {
    fn of(step: Step<'_>, motion: &Motion, manifold: &'a Manifold) -> Option<Self> {
        let [a, b] = [manifold.body_a, manifold.body_b].map(|body| step.model.bodies[body as usize].inverse_mass);
        let closing = manifold.closing_speed(motion) * step.settings.time_step;
        (a.max(b) > MIN_OBSTACLE_MASS * a.min(b)).then_some(Self { manifold, side: usize::from(b > a), closing })
    }

    fn collider(&self) -> u32 {
        [self.manifold.a, self.manifold.b][self.side]
    }

    fn body(&self) -> u32 {
        [self.manifold.body_b, self.manifold.body_a][self.side]
    }

    /// The normal towards the collider.
    fn normal(&self) -> Vec3A {
        Vec3A::from(self.manifold.normal) * [-1.0, 1.0][self.side]
    }

    fn gap(&self) -> f32 {
        self.manifold.least_gap()
    }

    /// The time of impact as a fraction of the step, or the gap if that is negative.
    fn order(&self) -> f32 {
        if self.gap() < 0.0 { self.gap() } else { self.gap() / self.closing.max(TINY) }
    }

    fn pair<'b>(&self, step: Step<'b>, motion: &'b Motion) -> Pair<'b> {
        let [a, b] = [self.manifold.a, self.manifold.b].map(|slot| Side::new(slot, step.model, motion));
        Pair::new(a, b, &step)
    }

    /// Whether it stays behind another's contact plane for the whole step.
    fn is_behind(&self, step: Step<'_>, motion: &Motion, other: &Obstacle<'_>) -> bool {
        let (pair, axis) = (self.pair(step, motion), other.normal() * [-1.0, 1.0][self.side]);
        let swing = if self.body() == other.body() { 0.0 } else { [pair.b, pair.a][self.side].swing(pair.time_step) };
        let rise = (swing - other.closing - pair.travel().dot(axis)).max(0.0);
        pair.gap_along(self.manifold.part, axis) - other.gap() - rise > -LINEAR_SLOP * pair.margin
    }
}
