//! A contact's points as springs, in place of `substeps::solve_points`. `shaders/penalty.wgsl` is its twin.

use super::batch::{Constraints, ENTRY};
use super::lanes::{Wide, set_all, splat};
use crate::Penalty;
use crate::state::constants::{PENALTY_DAMPING_LIMIT, PENALTY_LIMIT, TINY};
use fearless_simd::prelude::*;
use std::f32::consts::PI;

/// In N·s/m, for a pair whose inverse masses have this sum.
pub fn damping(penalty: &Penalty, inverse_mass: f32, restitution: f32) -> f32 {
    let decay = -restitution.max(TINY).ln();
    let ratio =
        if restitution > 0.0 { penalty.damping.min(decay / (PI * PI + decay * decay).sqrt()) } else { penalty.damping };
    2.0 * ratio * penalty.stiffness.sqrt() / inverse_mass.max(TINY).sqrt()
}

/// The points share the gains in proportion to their depths, so the force does not jump as one of them closes.
///
/// Where a thin or crowded body would make the substep unstable, a point has only the gains that it can bear.
#[inline(always)]
pub fn push_points<S: Simd>(
    simd: S,
    h: f32,
    penalty: &Penalty,
    batch: &mut Constraints,
    opening: [Wide<S>; 4],
) -> [Wide<S>; 4] {
    let (zero, tiny) = (splat(simd, 0.0), splat(simd, TINY));
    let (mut depths, mut impulses) = ([zero; 4], [zero; 4]);
    for i in 0..4 {
        let depth = (splat(simd, penalty.distance) - batch.gaps[i].get(simd)).max(zero);
        depths[i] = batch.coupling[ENTRY[i][i]].get(simd).simd_gt(zero).select(depth, zero);
    }
    let per_depth = splat(simd, h) / ((depths[0] + depths[1]) + (depths[2] + depths[3])).max(tiny);
    for i in 0..4 {
        let mass = splat(simd, 1.0) / batch.coupling[ENTRY[i][i]].get(simd).max(tiny);
        let stiffness = (mass * (PENALTY_LIMIT / (h * h))).min(splat(simd, penalty.stiffness));
        let damping = (mass * (PENALTY_DAMPING_LIMIT / h)).min(batch.leak.get(simd));
        impulses[i] = (stiffness * depths[i] - damping * opening[i]).max(zero) * (depths[i] * per_depth);
    }
    set_all(&mut batch.impulses, impulses);
    impulses
}
