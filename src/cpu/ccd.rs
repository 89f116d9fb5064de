//! Continuous collision detection (CCD) by motion clamping, in the finish phase: stops fast bodies at static and slow
//! kinematic colliders. The GPU version is `shaders/ccd.wgsl`.
//!
//! Speculative contacts use the velocities at the start of a step, so a body that is hit during the step has no contact
//! with the wall ahead. CCD moves it back to the wall and keeps its velocity, for the next step's contact to resolve.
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
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Bit-set words of colliders per parallel task. Most colliders are slow and cost little, so one word is too few.
const GRAIN: usize = 2;

/// The fraction of its motion that each solver body loses, as `f32` bits, which sort as positive floats do.
#[derive(Default)]
pub struct Ccd(Vec<AtomicU32>);

impl Ccd {
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, wake: &Wake) {
        self.0.resize_with(wake.slots.len(), AtomicU32::default);
        let words = if wake.awake() > 0 { step.model.colliders.len().div_ceil(WORD) } else { 0 };
        step.parallel.for_each((0..words).into_par_iter(), GRAIN, |word| {
            for slot in bits(step.model.moving_colliders.word(word)).map(|bit| word * WORD + bit) {
                let collider = &step.model.colliders[slot];
                let index = wake.indices[collider.body as usize] as usize;
                if index != 0 && collider.kind == DYNAMIC && collider.flags & SENSOR == 0 {
                    let lost = lost_fraction(step, motion, pairs, slot as u32);
                    if lost > 0.0 {
                        self.0[index].fetch_max(lost.to_bits(), Relaxed);
                    }
                }
            }
        });
        let losses = self.0.iter_mut().map(AtomicU32::get_mut).zip(&wake.slots);
        for (lost, &slot) in losses.filter(|(lost, _)| **lost != 0) {
            let (slot, lost) = (slot as usize, f32::from_bits(std::mem::take(lost)));
            let (before, after) = (motion.previous[slot], motion.poses[slot]);
            let (center, kept) = (step.model.bodies[slot].center, 1.0 - lost);
            let rotation = before.rotation.lerp(after.rotation, if spins_fast(&before, &after) { 0.0 } else { kept });
            let back = before.rotation * center - rotation * center;
            motion.poses[slot] =
                Pose { position: before.position + shift(&before, &after, center) * kept + back, rotation, ..before };
            // Rotating the angular velocity back with the body preserves its kinetic energy.
            let (velocity, damping) = (&mut motion.velocities[slot], if kept < STUCK { STUCK_LOSS } else { 1.0 });
            velocity.angular = rotation * (after.rotation.conjugate() * velocity.angular) * damping;
            velocity.linear *= damping;
        }
    }
}

fn spins_fast(before: &Pose, after: &Pose) -> bool {
    turn_between(before.rotation, after.rotation) > FAST_TURN
}

/// The displacement of a body-space point between two poses.
fn shift(before: &Pose, after: &Pose, point: Vec3) -> Vec3 {
    let turned = if point == Vec3::ZERO { point } else { after.rotation * point - before.rotation * point };
    (after.position - before.position) + turned
}

/// The fraction of its body's motion that a collider cannot make. `TINY` if only a fast spin takes it into an obstacle.
fn lost_fraction(step: Step<'_>, motion: &Motion, pairs: &Pairs, slot: u32) -> f32 {
    let after = Side::new(slot, step.model, motion);
    let side = Side { pose: &motion.previous[after.collider.body as usize], ..after };
    let [straight, turned] =
        [side.collider.center, side.collider.position].map(|point| shift(side.pose, after.pose, point));
    let min_travel = (1.0 - CCD_CORE) * side.collider.inner;
    if straight.length_squared().max(turned.length_squared()) <= min_travel * min_travel {
        return 0.0;
    }
    let whole = side.placed(Vec3A::ZERO);
    // When a collider rotates, only its inscribed sphere is sure to follow the path.
    let ball = Placed { shape: SPHERE, half: Vec3A::ZERO, radius: whole.inner, hull: None, ..whole };
    let swing = turn_between(side.pose.rotation, after.pose.rotation) * side.collider.size;
    let b = if swing > min_travel { &ball } else { &whole };
    let lost = |path| 1.0 - free_fraction(step, motion, pairs, side, b, path);
    if spins_fast(side.pose, after.pose) { lost(turned).min(TINY).max(lost(straight)) } else { lost(turned) }
}

fn free_fraction(step: Step<'_>, motion: &Motion, pairs: &Pairs, side: Side<'_>, b: &Placed<'_>, path: Vec3) -> f32 {
    let travel = Vec3A::from(path);
    let bounds = side.collider.swept_bounds(side.slot, side.pose, &Velocity { linear: path, ..Velocity::ZERO }, 1.0);
    let (reach, mut free) = (2.0 * (side.collider.size + travel.length()), 1.0f32);
    let mut meet = |other: u32| {
        let other = Side::new(other, step.model, motion);
        let is_sensor = other.collider.flags & SENSOR != 0;
        if is_sensor || !step.model.may_touch(side.collider, other.collider, &motion.caches.joints) {
            return;
        }
        let other = other.place_all(Vec3A::from(other.pose.position - side.pose.position) - side.center());
        other.search((b, CCD_CORE), travel, 0.0, &mut |part| {
            let a = other.part(part, b.position, reach).0.near(b.position, reach);
            let found = a.and_then(|a| clearance(&a, b, travel, side.collider.margin()));
            if let Some((time, _)) = found.filter(|(_, normal)| normal.dot(other.up()) >= -LEAN) {
                free = free.min(time);
            }
        });
    };
    step.model.statics.query(&bounds, &mut meet);
    if step.model.kinematic_colliders.len() > 0 {
        // Skip fast kinematic colliders: one might end up beyond the body, which would then be stopped behind it.
        pairs.tree.query(&bounds, &mut |slot| {
            let other = Side::new(slot, step.model, motion);
            if other.collider.kind == KINEMATIC && !other.velocity.is_disabled() {
                let here = other.pose.rotation.conjugate() * (side.pose.position - other.pose.position);
                let moved = shift(&motion.previous[other.collider.body as usize], other.pose, here);
                if moved.length() <= (1.0 - CCD_CORE) * side.collider.inner {
                    meet(slot);
                }
            }
        });
    }
    free
}
