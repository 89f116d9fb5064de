//! Continuous collision detection (CCD) by motion clamping, in the finish phase: stops fast bodies at kinematic and
//! static colliders. The GPU version is `shaders/ccd.wgsl`.
//!
//! Speculative contacts use the velocities at the start of a step, so a body that is hit during the step has no contact
//! with the wall ahead. CCD moves it back to the wall and keeps its velocity, for the next step's contact to resolve.
//!
//! A path is swept as its obstacle sees it, so a moving wall carries the body along. It does not if that would take
//! the body through a static collider.
//!
//! Each collider's centre is swept along a straight line. That is far from true for a fast-spinning body, so clamping
//! such a body discards the step's whole rotation, and the path of its centre of mass must be free too.

use super::Step;
use super::broad_phase::Pairs;
use super::islands::wake::Wake;
use super::narrow_phase::shapes::{Placed, clearance};
use super::narrow_phase::side::Side;
use crate::state::slots::{WORD, bits};
use crate::state::*;
use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Bit-set words of colliders per parallel task. Most colliders are slow and cost little, so one word is too few.
const GRAIN: usize = 2;

/// For each solver body, its worst hit: the fraction of its motion that it loses, and then the obstacle's body.
#[derive(Default)]
pub struct Ccd(Vec<AtomicU64>);

impl Ccd {
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, wake: &Wake) {
        self.0.resize_with(wake.slots.len(), AtomicU64::default);
        let words = if wake.awake() > 0 { step.model.colliders.len().div_ceil(WORD) } else { 0 };
        step.parallel.for_each((0..words).into_par_iter(), GRAIN, |word| {
            for slot in bits(step.model.moving_colliders.word(word)).map(|bit| word * WORD + bit) {
                let collider = &step.model.colliders[slot];
                let index = wake.indices[collider.body as usize] as usize;
                if index != 0 && collider.kind == DYNAMIC && collider.flags & SENSOR == 0 {
                    let (lost, obstacle) = worst_hit(step, motion, pairs, Side::new(slot as u32, step.model, motion));
                    if lost > 0.0 {
                        // Positive floats sort in the same order as their bits.
                        self.0[index].fetch_max(u64::from(lost.to_bits()) << 32 | u64::from(obstacle), Relaxed);
                    }
                }
            }
        });
        let hits = self.0.iter_mut().map(AtomicU64::get_mut).zip(&wake.slots);
        for (hit, &slot) in hits.filter(|(hit, _)| **hit != 0) {
            let hit = std::mem::take(hit);
            clamp_motion(step, motion, slot as usize, 1.0 - f32::from_bits((hit >> 32) as u32), hit as u32);
        }
    }
}

/// Leaves a body only `kept` of its motion relative to an obstacle's body, which is `NONE` for a static one.
fn clamp_motion(step: Step<'_>, motion: &mut Motion, slot: usize, kept: f32, obstacle: u32) {
    let (start, after, center) = (motion.previous[slot], motion.poses[slot], step.model.bodies[slot].center);
    let mut before = start;
    if obstacle != NONE {
        // No obstacle carries a body along a locked axis.
        let (body, unlocked) = (&step.model.bodies[slot], carried(motion, &start, obstacle));
        before.rotation = if body.locks >> 3 == 0 { unlocked.rotation } else { start.rotation };
        let back = start.rotation * center - before.rotation * center;
        before.position += shift(&start, &unlocked, center) * body.free_linear() + back;
    }
    motion.poses[slot] = clamped(&before, &after, center, kept);
    // Rotating the angular velocity back with the body preserves its kinetic energy.
    let (velocity, damping) = (&mut motion.velocities[slot], if kept < STUCK { STUCK_LOSS } else { 1.0 });
    velocity.angular = motion.poses[slot].rotation * (after.rotation.conjugate() * velocity.angular) * damping;
    velocity.linear =
        velocity.linear * damping + shift(&start, &before, center) * ((1.0 - damping) / step.settings.time_step);
}

/// The pose after only `kept` of a body's motion.
fn clamped(before: &Pose, after: &Pose, center: Vec3, kept: f32) -> Pose {
    let rotation = before.rotation.lerp(after.rotation, if spins_fast(before, after) { 0.0 } else { kept });
    let back = before.rotation * center - rotation * center;
    Pose { position: before.position + shift(before, after, center) * kept + back, rotation, ..*before }
}

/// Where a pose from the start of the step would now be, had it moved with a kinematic body.
fn carried(motion: &Motion, start: &Pose, body: u32) -> Pose {
    let (before, after) = (&motion.previous[body as usize], &motion.poses[body as usize]);
    let local = before.rotation.conjugate() * (start.position - before.position);
    let rotation = after.rotation * before.rotation.conjugate() * start.rotation;
    Pose { position: start.position + shift(before, after, local), rotation, ..*start }
}

/// The largest fraction of its motion that a collider loses, and the body of that obstacle if it is kinematic.
fn worst_hit(step: Step<'_>, motion: &Motion, pairs: &Pairs, side: Side<'_>) -> (f32, u32) {
    let (start, min_travel) = (&motion.previous[side.collider.body as usize], (1.0 - CCD_CORE) * side.collider.inner);
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(start, side.pose, point));
    let has_kinematics = step.model.kinematic_colliders.len() > 0;
    // A collider that was slow all along has a speculative contact with whatever has reached it.
    let was_fast = || {
        let (planned, still) = (&pairs.bounds[side.slot as usize], path_bounds(side, start, start));
        ((planned.high - planned.low) - (still.high - still.low)).max_element() > min_travel + 2.0 * step.drop
    };
    let is_fast = straight.length_squared().max(turned.length_squared()) > min_travel * min_travel;
    if !(is_fast || has_kinematics && was_fast()) {
        return (0.0, NONE);
    }
    let lost_to_statics = |end: &Pose| {
        let mut lost = 0.0f32;
        let mut meet = |other| lost = lost.max(lost_fraction(step, motion, Side { pose: start, ..side }, end, other));
        step.model.statics.query(&path_bounds(side, start, end), &mut meet);
        lost
    };
    let (path, mut hit) = (path_bounds(side, start, side.pose), (0.0, 0));
    if has_kinematics {
        pairs.tree.query(&path, &mut |slot| {
            let Side { collider, velocity, pose, .. } = Side::new(slot, step.model, motion);
            let is_swept = collider.kind == KINEMATIC && !spins_fast(&motion.previous[collider.body as usize], pose);
            if is_swept && !velocity.is_disabled() && path.overlaps(&pairs.bounds[slot as usize]) {
                let before = Side { pose: &carried(motion, start, collider.body), ..side };
                let lost = (lost_fraction(step, motion, before, side.pose, slot) * CCD_STEPS).ceil() / CCD_STEPS;
                hit = if (lost, collider.body) > hit { (lost, collider.body) } else { hit };
            }
        });
    }
    let end = || clamped(&carried(motion, start, hit.1), side.pose, side.collider.center, 1.0 - hit.0);
    let lost = lost_to_statics(side.pose);
    if hit.0 > lost && lost_to_statics(&end()) == 0.0 { hit } else { (lost, NONE) }
}

/// The bounds of a collider's two paths: that of its own centre, and that of its body's centre of mass.
fn path_bounds(side: Side<'_>, before: &Pose, after: &Pose) -> Bounds {
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(before, after, point));
    let still = side.collider.swept_bounds(side.slot, before, &Velocity::ZERO, 0.0);
    let (low, high) = (straight.min(turned).min(Vec3::ZERO), straight.max(turned).max(Vec3::ZERO));
    Bounds { low: still.low + low, high: still.high + high, ..still }
}

fn spins_fast(before: &Pose, after: &Pose) -> bool {
    turn_between(before.rotation, after.rotation) > FAST_TURN
}

/// The displacement of a body-space point between two poses.
fn shift(before: &Pose, after: &Pose, point: Vec3) -> Vec3 {
    let turned = if point == Vec3::ZERO { point } else { after.rotation * point - before.rotation * point };
    (after.position - before.position) + turned
}

/// The fraction of its motion from `side.pose` to `end` that a collider cannot make, because of the collider `other`.
/// `TINY` if only a fast spin takes it there.
fn lost_fraction(step: Step<'_>, motion: &Motion, side: Side<'_>, end: &Pose, other: u32) -> f32 {
    let other = Side::new(other, step.model, motion);
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(side.pose, end, point));
    let min_travel = (1.0 - CCD_CORE) * side.collider.inner;
    if straight.length_squared().max(turned.length_squared()) <= min_travel * min_travel
        || other.collider.flags & SENSOR != 0
        || !step.model.may_touch(side.collider, other.collider, &motion.caches.joints)
    {
        return 0.0;
    }
    let whole = side.placed(Vec3A::ZERO);
    // When a collider rotates, only its inscribed sphere is sure to follow the path.
    let ball = Placed { shape: SPHERE, half: Vec3A::ZERO, radius: whole.inner, hull: None, ..whole };
    let swing = turn_between(side.pose.rotation, end.rotation) * side.collider.size;
    let b = if swing > min_travel { &ball } else { &whole };
    let mut turn = Vec3::ZERO;
    if other.collider.kind == KINEMATIC {
        let since = other.pose.rotation * motion.previous[other.collider.body as usize].rotation.conjugate();
        turn = since.xyz() * 2f32.copysign(since.w);
    }
    let carry = shift(&motion.previous[side.collider.body as usize], side.pose, side.collider.position);
    let other = other.place_all(Vec3A::from(other.pose.position - side.pose.position) - side.center());
    let lost = |path: Vec3| {
        let travel = Vec3A::from(path);
        let (reach, mut free) = (2.0 * (side.collider.size + travel.length()), 1.0f32);
        // A turning obstacle sees an arc, whose chord may cut in towards its axis. A hit that only the chord makes is none.
        let sagitta = turn.cross(2.0 * path + carry) * 0.125;
        let sagitta = Vec3A::from(sagitta) * f32::from(sagitta.dot(carry.cross(turn)) > 0.0);
        other.search((b, CCD_CORE), travel, 0.0, &mut |part| {
            let a = other.part(part, b.position, reach).0.near(b.position, reach);
            let found = a.and_then(|a| clearance(&a, b, travel, side.collider.margin()));
            if let Some((time, _)) =
                found.filter(|(_, normal)| normal.dot(other.up()) >= -LEAN && normal.dot(sagitta) <= min_travel)
            {
                free = free.min(time);
            }
        });
        1.0 - free
    };
    if spins_fast(side.pose, end) { lost(turned).min(TINY).max(lost(straight)) } else { lost(turned) }
}
