//! Builds a loaded manifold where its bodies will be in the middle of the step. The GPU version is `mid_step.wgsl`.
//!
//! A manifold's normal and arms are fixed for the step. Taken from its start, they would lag by half a step, and so would
//! the torque that rights a rocking body, which would then rock ever harder.

use super::manifold::{Pair, turned_back};
use crate::portable::{PortableQuat, PortableVector};
use crate::state::*;
use glam::{Quat, Vec3A, Vec4Swizzles};

/// The motion in half a step, as the contact's frame sees it.
pub struct HalfStep {
    /// Each body's rotation vector.
    turns: [Vec3A; 2],
    /// The displacement of `b` relative to `a`.
    pub shift: Vec3A,
}

impl HalfStep {
    /// `None` if a body turns too far for the gaps to be extrapolated back to the start, or if the bodies
    /// overlap or have just met, since a contact that ends within the step would then be lost.
    #[inline]
    pub fn of(pair: &Pair<'_>, old: &Manifold) -> Option<Self> {
        let Pair { a, b, offset, .. } = pair;
        // The solver has the inertia of the step's start. An arm from later would lie beside a rod, and spin it.
        if old.least_gap().abs() >= LINEAR_SLOP * pair.margin || a.collider.is_rod() || b.collider.is_rod() {
            return None;
        }
        let ([turns_a, turns_b], time) = (pair.turns(), 0.5 * pair.time_step);
        let [spin_a, spin_b] = [a.velocity.angular, b.velocity.angular].map(Vec3A::from);
        let frame = match is_round(a.collider.shape) {
            true => spin_b * f32::from(turns_b && !is_round(b.collider.shape)),
            false => spin_a * f32::from(turns_a),
        };
        let turns = [(spin_a - frame) * time, (spin_b - frame) * time];
        let shift = (Vec3A::from(b.velocity.linear - a.velocity.linear) - frame.cross3(*offset)) * time;
        // Past a seam the manifold would be lost, and the next one has no load yet. A flat `a` has no lag to mend.
        let is_shifted = has_volume(a.collider.shape) && shift.length() < 0.5 * pair.margin;
        let shift = if is_shifted { shift } else { Vec3A::ZERO };
        (turns[0].length().max(turns[1].length()) < 0.5 * FAST_TURN).then_some(Self { turns, shift })
    }

    /// The poses of `a` and `b` after this. Only their rotations change, since `shift` goes into the pair's offset.
    #[inline]
    pub fn poses(&self, Pair { a, b, .. }: &Pair<'_>) -> [Pose; 2] {
        let turned = |pose: &Pose, turn: Vec3A| Pose {
            rotation: (Quat::from_vec4((0.5 * turn).extend(1.0)) * pose.rotation).normalized(),
            ..*pose
        };
        [turned(a.pose, self.turns[0]), turned(b.pose, self.turns[1])]
    }

    /// Takes a manifold's gaps back from the middle of the step to its start.
    pub fn rewind(&self, manifold: &mut Manifold) {
        let ([turn_a, turn_b], normal) = (self.turns, Vec3A::from(manifold.normal));
        let (by_arm, common) =
            (normal.cross3(turn_b - turn_a), normal.dot(self.shift - turn_a.cross3(manifold.offset.into())));
        for point in manifold.points.iter_mut().filter(|point| point.w < NO_POINT) {
            point.w -= by_arm.dot(Vec3A::from_vec4(*point)) + common;
        }
    }
}

/// Moves the tip of a spinning top on by half of its last step, since its spin would take it round and round.
pub fn lead_tip(Pair { b, time_step, .. }: &Pair<'_>, old: &Manifold, new: &mut Manifold) {
    let (tip, spin) = (&mut new.points[0], b.velocity.angular);
    if b.turn(*time_step) > FAST_TURN && spin.dot(new.normal).abs() > HEAD_ON * spin.length() && !b.collider.is_rod() {
        let core = Vec3A::from(tip.xyz() + new.normal * (b.collider.radius + 0.5 * tip.w));
        let back = turned_back(b.turn_since(old.built_rotation_b), core);
        if back.length() < 0.25 * FAST_TURN * core.length() {
            *tip -= (0.5 * back).extend(0.0);
        }
    }
}
