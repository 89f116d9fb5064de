//! The state of a batch of joints' bodies in a substep.

use super::batch::LinearRows;
use super::block::{Block, Six};
use crate::cpu::solver::bodies::{Bodies, BodyBatch, gather_rows};
use crate::cpu::solver::gyroscopic::Rotations;
use crate::simd::{LANES, Row, Symmetric, Wide, Wide3, lane, quat::Turn, set_lane, splat};
use fearless_simd::prelude::*;

/// The bodies' state that the last body pass published.
#[derive(Clone, Copy)]
pub struct Published<'a> {
    pub velocities: &'a [Row],
    pub rotations: &'a [Rotations],
    pub batches: &'a [BodyBatch],
}

impl<'a> Published<'a> {
    pub fn of(Bodies { published, rotations, batches, .. }: &'a Bodies) -> Self {
        Self { velocities: published.as_flattened(), rotations, batches }
    }

    /// The linear (0) or angular (1) velocities of the last substep. A trial's can be wild, since the locks have yet to
    /// answer a hit or a limit.
    #[inline(always)]
    pub fn true_velocities(&self, indices: &[u32; LANES], part: usize, out: &mut [Row; 3]) {
        for (i, index) in indices.iter().map(|&index| index as usize).enumerate() {
            set_lane(out, i, lane(&self.batches[index / LANES].velocity[part], index % LANES));
        }
    }
}

/// The current state of a joint's two bodies.
pub struct BodyPair<S: Simd> {
    velocities: [Six<S>; 2],
    pub turns: [Turn<S>; 2],
    pub inertias: [Symmetric<S>; 2],
    pub arms: [Wide3<S>; 2],
    pub gap: Wide3<S>,
}

impl<S: Simd> BodyPair<S> {
    #[inline(always)]
    pub fn new(simd: S, batch: &LinearRows, published: Published<'_>) -> Self {
        let (zero, gap) = (Wide3::zero(simd), Wide3::get(simd, &batch.gap));
        let (turn, inertia) = (Turn { v: zero, w: zero.x }, Symmetric { diagonal: zero, off: zero });
        let mut pair =
            Self { velocities: [[zero; 2]; 2], turns: [turn; 2], inertias: [inertia; 2], arms: [zero; 2], gap };
        let mut moves = [zero; 2];
        for (side, indices) in batch.indices.iter().enumerate() {
            let bearing =
                |part: usize| move |index: usize| &published.rotations[index / LANES].bearings[part][index % LANES];
            let [linear, angular] = gather_rows(simd, indices, |index| &published.velocities[index]);
            let ([shift, turn], [diagonal, off]) =
                (gather_rows(simd, indices, bearing(0)), gather_rows(simd, indices, bearing(1)));
            pair.velocities[side] = [Wide3::split(linear).0, Wide3::split(angular).0];
            pair.inertias[side] = Symmetric { diagonal: Wide3::split(diagonal).0, off: Wide3::split(off).0 };
            pair.turns[side] = Turn::of(turn);
            let arm = Wide3::get(simd, &batch.arms[side]);
            let swung = pair.turns[side].shift(arm);
            (pair.arms[side], moves[side]) = (arm + swung, Wide3::split(shift).0 + swung);
        }
        pair.gap = gap + (moves[1] - moves[0]);
        pair
    }

    /// An impulse's effect on the split masses: `a`'s loss of spin, `b`'s gain of spin, and the linear velocity.
    #[inline(always)]
    pub fn effect(&self, simd: S, batch: &LinearRows, [linear, angular]: Six<S>) -> [Wide3<S>; 3] {
        let mut effect = [linear.times(Wide3::get(simd, &batch.linear)); 3];
        for (side, spin) in effect.iter_mut().enumerate().take(2) {
            *spin = self.inertias[side] * angular.add_cross(self.arms[side], linear) * batch.splits[side].get(simd);
        }
        effect
    }

    /// Corrects the predicted velocities, which assume the last impulse on the old arms, for the bodies' rotation
    /// since. Without this, a small bob on a long arm gains energy. In an articulation, other joints undo that effect.
    #[inline(always)]
    pub fn correct_prediction(&mut self, simd: S, batch: &LinearRows, impulse: Six<S>) {
        let ([_, a], [linear, b]) = (self.velocities[0], self.velocities[1]);
        let (mut gained, is_own) = (self.effect(simd, batch, impulse), batch.articulated.get(simd).simd_eq(0.0));
        for (gained, last) in gained.iter_mut().zip(&batch.last) {
            *gained = (*gained - Wide3::get(simd, last)).or(is_own, Wide3::zero(simd));
        }
        (self.velocities[0][1], self.velocities[1]) = (a - gained[0], [linear + gained[2], b + gained[1]]);
    }

    /// The linear and angular velocity of the second anchor relative to the first body.
    #[inline(always)]
    pub fn relative(&self) -> Six<S> {
        let ([a, spin_a], [b, spin_b]) = (self.velocities[0], self.velocities[1]);
        [b.add_cross(spin_b, self.arms[1]) - a.add_cross(spin_a, self.arms[0]), spin_b - spin_a]
    }

    /// Adds `inward_drift` to the velocities, outside articulations. It must precede `correct_prediction`, which gives a
    /// small bob a wild spin.
    #[inline(always)]
    pub fn follow_chords(&mut self, simd: S, h: f32, batch: &LinearRows) {
        let is_own = batch.articulated.get(simd).simd_eq(0.0);
        for ([linear, spin], arm) in self.velocities.iter_mut().zip(self.arms) {
            *linear = (*linear + inward_drift(simd, h, *spin, arm)).or(is_own, *linear);
        }
    }

    #[inline(always)]
    pub fn block(
        &self,
        simd: S,
        linear: Wide3<S>,
        splits: [Wide<S>; 2],
        [lengths, angles]: [[Wide3<S>; 3]; 2],
    ) -> Block<S> {
        let moves = [lengths[0].times(linear), lengths[1].times(linear), lengths[2].times(linear)];
        let (mut mobility, mut across, mut turned) =
            (Symmetric::of(lengths, moves), [Wide3::zero(simd); 3], [Wide3::zero(simd); 3]);
        for (side, split) in splits.into_iter().enumerate() {
            let (inertia, arm) = (self.inertias[side].scaled(split), self.arms[side]);
            let torques = [arm.cross(lengths[0]), arm.cross(lengths[1]), arm.cross(lengths[2])];
            let spins = [inertia * torques[0], inertia * torques[1], inertia * torques[2]];
            mobility = mobility + Symmetric::of(torques, spins);
            for i in 0..3 {
                (across[i], turned[i]) = (across[i] + angles[i].along(spins), turned[i] + inertia * angles[i]);
            }
        }
        Block { lengths: mobility, across, angles: Symmetric::of(angles, turned) }
    }

    /// The same where the linear rows are the world's axes, in half the time.
    #[inline(always)]
    pub fn plain_block(&self, simd: S, linear: Wide3<S>, splits: [Wide<S>; 2], angles: [Wide3<S>; 3]) -> Block<S> {
        let ([a, b], [arm_a, arm_b]) =
            ([self.inertias[0].scaled(splits[0]), self.inertias[1].scaled(splits[1])], self.arms);
        let lengths = Symmetric { diagonal: linear, off: Wide3::zero(simd) } + a.at_arm(arm_a) + b.at_arm(arm_b);
        let (mut across, mut turned) = (angles, angles);
        for i in 0..3 {
            let (of_a, of_b) = (a * angles[i], b * angles[i]);
            (across[i], turned[i]) = (of_a.cross(arm_a).add_cross(of_b, arm_b), of_a + of_b);
        }
        Block { lengths, across, angles: Symmetric::of(angles, turned) }
    }
}

/// An anchor's velocity along a substep's chord, less that along the tangent. Without it, a joint would brake an orbit.
/// With fewer terms of the cosine and the sine, it would drive a fast one.
#[inline(always)]
pub fn inward_drift<S: Simd>(simd: S, h: f32, spin: Wide3<S>, arm: Wide3<S>) -> Wide3<S> {
    let (tangent, square) = (spin.cross(arm), (spin.dot(spin) * (h * h)).min(splat(simd, 1.0)));
    let inward = square.mul_add(square.mul_add(1.0 / 720.0, -1.0 / 24.0), 0.5) * h;
    (spin.cross(tangent) * inward).add_scaled(tangent, square * square.mul_add(1.0 / 120.0, -1.0 / 6.0))
}
