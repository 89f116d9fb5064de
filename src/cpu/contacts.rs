//! The contacts phase: keeps or rebuilds each pair's manifold. `shaders/contacts.wgsl` is its twin.

use super::Step;
use super::narrow::{self, Placed, Reach, Touch};
use super::pairs::{Pairs, merge_sorted};
use crate::state::constants::*;
use crate::state::{Collider, Manifold, Motion, Pose, Velocity, bytes_of};
use glam::{Mat3A, Quat, Vec3, Vec3A, Vec4, Vec4Swizzles};
use rayon::prelude::*;

/// Colliders whose manifolds share a list. A task updates a list in place, with no copy and no lock.
pub const BLOCK: usize = 64;

#[derive(Default)]
pub struct Contacts {
    pub blocks: Vec<Block>,
    len: usize,
}

#[derive(Default)]
pub struct Block {
    /// Sorted, and all with side `b` in this block.
    pub manifolds: Vec<Manifold>,
    /// The number of manifolds in the blocks before.
    pub first: usize,
    born: Vec<Manifold>,
    pairs: usize,
    changed: bool,
    slack: bool,
}

impl Contacts {
    pub fn new(manifolds: Vec<Manifold>) -> Self {
        let mut contacts = Self::default();
        for manifold in manifolds {
            contacts.blocks.resize_with(manifold.b as usize / BLOCK + 1, Block::default);
            contacts.blocks[manifold.b as usize / BLOCK].manifolds.push(manifold);
        }
        contacts.number();
        contacts
    }

    /// Returns whether any manifold was added or removed.
    pub fn run(&mut self, step: Step<'_>, motion: &Motion, pairs: &Pairs) -> bool {
        self.blocks.resize_with(step.model.colliders.len().div_ceil(BLOCK), Block::default);
        step.spread.each(self.blocks.par_iter_mut().enumerate(), 1, |(index, block)| {
            block.update(step, motion, pairs, index);
        });
        self.number();
        self.blocks.iter().any(|block| block.changed)
    }

    fn number(&mut self) {
        self.len = 0;
        for block in &mut self.blocks {
            block.first = self.len;
            self.len += block.manifolds.len();
        }
    }

    /// The manifolds in order, from this one on. A manifold's place in that order is its constraint's number.
    pub fn starting_at(&self, first: usize) -> impl Iterator<Item = &Manifold> {
        let blocks = &self.blocks[self.blocks.partition_point(|block| block.first + block.manifolds.len() <= first)..];
        blocks.iter().flat_map(move |block| &block.manifolds[first.saturating_sub(block.first)..])
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn pair_count(&self) -> usize {
        self.blocks.iter().map(|block| block.pairs).sum()
    }

    pub fn has_slack(&self) -> bool {
        self.blocks.iter().any(|block| block.slack)
    }

    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| bytes_of(&block.manifolds) + bytes_of(&block.born)).sum()
    }
}

impl Block {
    fn update(&mut self, step: Step<'_>, motion: &Motion, pairs: &Pairs, index: usize) {
        let side = |slot: u32| Side::new(slot, &step.model.colliders[slot as usize], motion);
        let (mut read, mut kept) = (0, 0);
        (self.pairs, self.slack) = (0, false);
        for &key in pairs.candidates(index) {
            let (a, b) = (key as u32, (key >> 32) as u32);
            if !pairs.bounds[a as usize].overlaps(&pairs.bounds[b as usize]) {
                continue;
            }
            self.pairs += 1;
            let pair = Pair::new(side(a), side(b), step.settings.time_step);
            while self.manifolds.get(read).is_some_and(|old| old.key() < key) {
                read += 1;
            }
            let current = |old: &&mut Manifold| old.key() == key && old.is_current(pair.a.collider, pair.b.collider);
            let Some(old) = self.manifolds.get_mut(read).filter(current) else {
                self.born.extend(pair.build(None));
                continue;
            };
            if pair.keep(old) || pair.build(Some(old)).map(|new| *old = new).is_some() {
                self.slack |= old.slack > 0.0;
                if kept != read {
                    self.manifolds[kept] = self.manifolds[read];
                }
                kept += 1;
            }
        }
        self.changed = kept != self.manifolds.len() || !self.born.is_empty();
        self.slack |= self.born.iter().any(|new| new.slack > 0.0);
        self.manifolds.truncate(kept);
        if self.manifolds.capacity() == 0 {
            // The first step makes every manifold at once, and no later one needs room for that many births.
            self.manifolds = std::mem::take(&mut self.born);
            self.manifolds.shrink_to_fit();
        }
        merge_sorted(&mut self.manifolds, &self.born, Manifold::key);
        self.born.clear();
    }
}

#[derive(Clone, Copy)]
struct Side<'a> {
    slot: u32,
    collider: &'a Collider,
    pose: &'a Pose,
    velocity: &'a Velocity,
}

impl<'a> Side<'a> {
    fn new(slot: u32, collider: &'a Collider, motion: &'a Motion) -> Self {
        let body = collider.body as usize;
        Self { slot, collider, pose: &motion.poses[body], velocity: &motion.velocities[body] }
    }

    /// From the body's origin to its centre of mass.
    fn center(&self) -> Vec3A {
        if self.collider.center == Vec3::ZERO {
            Vec3A::ZERO
        } else {
            self.pose.rotation * Vec3A::from(self.collider.center)
        }
    }

    /// The collider, with its body's centre of mass at `center`.
    fn placed(&self, center: Vec3A) -> Placed {
        let Collider { position, rotation, half, radius, shape, .. } = *self.collider;
        let position = center + self.pose.rotation * Vec3A::from(position - self.collider.center);
        Placed { position, axes: Mat3A::from_quat(self.pose.rotation * rotation), half: half.into(), radius, shape }
    }

    /// The turn since a manifold was built. Written so that it is exactly none for a body that has not turned.
    fn turn_since(&self, built: Quat) -> Quat {
        (self.pose.rotation - built) * built.conjugate() + Quat::IDENTITY
    }

    fn swing(&self, time_step: f32) -> f32 {
        self.collider.swing * (self.velocity.angular.length() * time_step).min(2.0)
    }
}

struct Pair<'a> {
    a: Side<'a>,
    b: Side<'a>,
    /// From the centre of mass of `a` to that of `b`.
    offset: Vec3A,
    margin: f32,
    time_step: f32,
}

impl<'a> Pair<'a> {
    fn new(a: Side<'a>, b: Side<'a>, time_step: f32) -> Self {
        let offset = Vec3A::from(b.pose.position - a.pose.position) + (b.center() - a.center());
        Self { a, b, offset, margin: b.collider.margin(), time_step }
    }

    /// Kept points on a rolling body would drive it along.
    fn rolls(&self) -> bool {
        match self.a.collider.shape.min(self.b.collider.shape) {
            SPHERE => true,
            CAPSULE => {
                let (a, b) = (self.a.velocity, self.b.velocity);
                a.angular.distance_squared(b.angular) > KEEP_SPIN * KEEP_SPIN
                    || a.linear.distance_squared(b.linear) > KEEP_SLIDE * KEEP_SLIDE
            }
            _ => false,
        }
    }

    /// Brings a manifold's gaps up to date, unless its bodies have moved too far for its points to stand.
    fn keep(&self, manifold: &mut Manifold) -> bool {
        if self.rolls() {
            return false;
        }
        let turn_a = self.a.turn_since(manifold.built_rotation_a);
        let turn_b = self.b.turn_since(manifold.built_rotation_b);
        let (axis_a, axis_b) = (Vec3A::from_vec4(turn_a.into()), Vec3A::from_vec4(turn_b.into()));
        let built_offset = Vec3A::from(manifold.offset);
        let slide = (self.offset - built_offset + turned_back(turn_a, self.offset)).length();
        let tilt = 2.0 * axis_a.distance(axis_b) * (self.b.collider.swing + self.b.collider.radius);
        let turned = axis_a.length_squared().max(axis_b.length_squared()) >= 0.25 * KEEP_TURN * KEEP_TURN;
        if turned || slide + tilt >= KEEP_SHIFT * self.margin {
            return false;
        }
        let normal = Vec3A::from(manifold.normal);
        let (lean_a, lean_b) = (turned_back(turn_a, normal), turned_back(turn_b, normal));
        let shift = normal.dot(self.offset - built_offset) - built_offset.dot(lean_a);
        for (point, built) in manifold.points.iter_mut().zip(manifold.built_gaps.to_array()) {
            if built < NO_POINT {
                point.w = built + shift + Vec3A::from_vec4(*point).dot(lean_b - lean_a);
            }
        }
        (manifold.friction, manifold.restitution) = self.material();
        true
    }

    fn material(&self) -> (f32, f32) {
        let (a, b) = (self.a.collider, self.b.collider);
        (
            combine((a.rules % 256).max(b.rules % 256), GEOMETRIC_MEAN, a.friction, b.friction),
            combine((a.rules / 256).max(b.rules / 256), MAXIMUM, a.restitution, b.restitution),
        )
    }

    /// The contact, and how far `b` travels against `a` before it.
    ///
    /// A fast pair's contact is found where the two will meet, since the normal at the start would deflect near misses.
    fn meet(&self, travel: Vec3A, slop: f32, loaded: bool) -> Option<(Touch, Vec3A)> {
        let (mut a, b) = (self.a.placed(-self.offset), self.b.placed(Vec3A::ZERO));
        let (start, distance) = (a.position, travel.length());
        let mut reach =
            Reach { margin: self.margin, distance: slop + distance, travel, fast: distance > self.margin, loaded };
        let mut touch = narrow::touch(&a, &b, &reach)?;
        let mut time = 0.0;
        for _ in 0..if reach.fast { ADVANCES } else { 0 } {
            let closing = -travel.dot(touch.normal);
            if touch.separation - closing.max(0.0) * (1.0 - time) > slop {
                return None;
            }
            if touch.separation < self.margin || closing <= 0.0 || time >= 1.0 {
                break;
            }
            time = (time + (touch.separation - 0.5 * self.margin) / closing).min(1.0);
            (a.position, reach.travel) = (start - travel * time, travel * (1.0 - time));
            touch = narrow::touch(&a, &b, &reach)?;
        }
        Some((touch, travel * time))
    }

    fn build(&self, old: Option<&Manifold>) -> Option<Manifold> {
        let (a, b) = (&self.a, &self.b);
        // Relative speed, not absolute: every idle manifold takes a share of its bodies' mass and softens the others.
        let travel = Vec3A::from(b.velocity.linear - a.velocity.linear) * self.time_step;
        let swing = a.swing(self.time_step) + b.swing(self.time_step);
        let slop = self.margin * if old.is_some() { HOLD } else { 1.0 } + swing;
        let (touch, advanced) = self.meet(travel, slop, old.is_some_and(|old| old.loads != Vec4::ZERO))?;
        let (reach, deepest) = (slop + travel.length(), touch.deepest());
        if deepest >= reach {
            return None;
        }
        let mut points = touch.reduce(deepest.max(0.0) + reach + KEEP_SHIFT * self.margin, self.margin);
        let built_gaps = Vec4::from(points.map(|point| point.w));
        for point in points.iter_mut().filter(|point| point.w < NO_POINT) {
            point.w -= touch.normal.dot(advanced);
        }
        let (friction, restitution) = self.material();
        let mut new = Manifold {
            normal: touch.normal.into(),
            margin: self.margin,
            offset: (self.offset + advanced).into(),
            slack: if advanced == Vec3A::ZERO { (-deepest - BIRTH_OVERLAP * self.margin).max(0.0) } else { 0.0 },
            points,
            loads: Vec4::ZERO,
            grip: Vec3::ZERO,
            twist: 0.0,
            friction,
            restitution,
            body_a: a.collider.body,
            body_b: b.collider.body,
            a: a.slot,
            b: b.slot,
            part: 0,
            state: Manifold::state_of(a.collider, b.collider),
            surface: Vec3::ZERO,
            impulse: 0.0,
            built_gaps,
            built_rotation_a: a.pose.rotation,
            built_rotation_b: b.pose.rotation,
        };
        if let Some(old) = old {
            carry(old, &mut new);
        }
        Some(new)
    }
}

/// Gives each old point's load to the nearest new point.
fn carry(old: &Manifold, new: &mut Manifold) {
    (new.grip, new.twist, new.slack) = (old.grip, old.twist, old.slack);
    let count = new.point_count();
    for (point, load) in old.points.iter().zip(old.loads.to_array()).filter(|(_, load)| *load > 0.0) {
        let (mut nearest, mut least) = (0, f32::MAX);
        for (i, other) in new.points[..count].iter().enumerate() {
            let distance = other.xyz().distance(point.xyz());
            if distance < least - TIE * new.margin {
                (nearest, least) = (i, distance);
            }
        }
        new.loads[nearest] += load;
    }
}

/// What undoing a turn adds to a vector.
fn turned_back(turn: Quat, vector: Vec3A) -> Vec3A {
    let axis = Vec3A::from_vec4(turn.into());
    let across = 2.0 * axis.cross(vector);
    axis.cross(across) - turn.w * across
}

fn combine(rule: u32, default: u32, a: f32, b: f32) -> f32 {
    match if rule == 0 { default } else { rule } {
        GEOMETRIC_MEAN => (a * b).sqrt(),
        AVERAGE => 0.5 * (a + b),
        MINIMUM => a.min(b),
        MULTIPLY => a * b,
        _ => a.max(b),
    }
}
