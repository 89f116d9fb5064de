//! Penalty contact: springs in place of `solve_points`. GPU version: `shaders/constraints/contact/penalty.wgsl`.

use super::batch::{ContactBatch, ENTRY};
use crate::Penalty;
use crate::simd::{Wide, get_all, splat};
use crate::state::*;
use fearless_simd::prelude::*;
use std::f32::consts::PI;

/// The damping coefficient, N·s/m, for a pair whose inverse masses sum to `inverse_mass`.
pub fn penalty_damping(penalty: &Penalty, inverse_mass: f32, restitution: f32) -> f32 {
    let decay = -libm::logf(restitution.max(TINY));
    let ratio =
        if restitution > 0.0 { penalty.damping.min(decay / (PI * PI + decay * decay).sqrt()) } else { penalty.damping };
    2.0 * ratio * penalty.stiffness.sqrt() / inverse_mass.max(TINY).sqrt()
}

/// A point's stiffness, damping and effective mass. The gains are capped where a thin body, or one with many contacts,
/// would make the substep unstable.
#[inline(always)]
fn gains<S: Simd>(simd: S, h: f32, stiffness: Wide<S>, batch: &ContactBatch, i: usize) -> [Wide<S>; 3] {
    let mobility = batch.coupling[ENTRY[i][i]].get(simd);
    let mass = mobility.simd_gt(splat(simd, 0.0)).select(splat(simd, 1.0) / mobility, splat(simd, 1.0));
    let stiffness = (mass * (PENALTY_LIMIT / (h * h))).min(stiffness);
    [stiffness, (mass * (PENALTY_DAMPING_LIMIT / h)).min(batch.penalty_damping().get(simd)), mass]
}

/// Limits the depths before the first substep. A rebuilt manifold may find depth that no force has resisted, which a
/// stiff spring would turn into great speed. So a point may be only a little deeper than the cached force implies.
#[inline(always)]
pub fn hide_new_depth<S: Simd>(
    simd: S,
    h: f32,
    (distance, stiffness): (f32, Wide<S>),
    batch: &mut ContactBatch,
    opening: [Wide<S>; 4],
) {
    let [a, b, c, d] = get_all(simd, &batch.impulses);
    let load = ((a + b) + (c + d)) * (1.0 / h);
    for (i, opening) in opening.into_iter().enumerate() {
        let [stiffness, damping, mass] = gains(simd, h, stiffness, batch, i);
        let seen = (damping * opening.max(splat(simd, 0.0)) + load) * PENALTY_PEAK / stiffness;
        let most = (mass.sqrt() / stiffness.sqrt()).mul_add(MAX_PUSH_SPEED, seen);
        batch.gaps[i].set(batch.gaps[i].get(simd).max(splat(simd, distance) - most));
    }
}

/// Each point's impulse. The points share the gains in proportion to depth, so the force does not jump as one closes.
#[inline(always)]
pub fn penalty_impulses<S: Simd>(
    simd: S,
    h: f32,
    (distance, stiffness): (f32, Wide<S>),
    batch: &mut ContactBatch,
    opening: [Wide<S>; 4],
) -> [Wide<S>; 4] {
    let zero = splat(simd, 0.0);
    let (mut depths, mut impulses) = ([zero; 4], [zero; 4]);
    for i in 0..4 {
        let depth = (splat(simd, distance) - batch.gaps[i].get(simd)).max(zero);
        depths[i] = batch.coupling[ENTRY[i][i]].get(simd).simd_gt(zero).select(depth, zero);
    }
    let per_depth = splat(simd, h) / ((depths[0] + depths[1]) + (depths[2] + depths[3])).max(splat(simd, TINY));
    for i in 0..4 {
        let [stiffness, damping, _] = gains(simd, h, stiffness, batch, i);
        impulses[i] = (stiffness * depths[i] - damping * opening[i]).max(zero) * (depths[i] * per_depth);
    }
    impulses
}
