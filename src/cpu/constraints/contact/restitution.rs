//! The bounce phase: restitution, as a few Jacobi passes after the substeps.
//!
//! Bouncing inside the substeps is exact for one ball, but makes a bin of elastic balls explode. These impulses are
//! never carried over.

use crate::cpu::islands::graph::Links;
use crate::cpu::solver::batch::{CONSTRAINT_GRAIN, Constraints, ENTRY, Extras, Pushes};
use crate::cpu::solver::{cache_tiles, substeps};
use crate::cpu::{Solver, Step};
use crate::simd::{Row, Wide3, splat};
use crate::state::Publish;
use crate::state::constants::BOUNCE_PASSES;
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

pub fn run(step: Step<'_>, links: &Links, solver: &mut Solver) {
    // The ties sit this phase out.
    solver.pushes[solver.constraints.len()..].fill(Default::default());
    for _ in 0..BOUNCE_PASSES {
        let (velocities, threshold) = (solver.published.as_flattened(), step.settings.min_bounce_speed);
        let batches = solver.constraints.par_iter_mut().zip(&mut solver.extras).zip(&mut solver.pushes);
        step.spread.each(batches, CONSTRAINT_GRAIN, |(batch, pushes)| {
            dispatch!(step.level, simd => kick(simd, threshold, velocities, batch, pushes));
        });
        substeps::body_pass(step, links, solver, Publish::Kick, &cache_tiles::ALL);
    }
}

#[inline(always)]
fn kick<S: Simd>(
    simd: S,
    threshold: f32,
    velocities: &[Row],
    (batch, extras): (&mut Constraints, &mut Extras),
    pushes: &mut Pushes,
) {
    let (zero, restitution) = (splat(simd, 0.0), extras.restitution.get(simd));
    let mut rates = batch.frame.rates(simd, batch.frame.relative(simd, velocities).0);
    let mut changes = [zero; 4];
    for i in 0..4 {
        let (kick, approach) = (extras.kicks[i].get(simd), extras.approach[i].get(simd));
        let bounces = restitution.simd_gt(zero) & kick.simd_ge(zero) & approach.simd_gt(splat(simd, threshold));
        let change = restitution.mul_sub(approach, rates[i]) / batch.coupling[ENTRY[i][i]].get(simd);
        changes[i] = bounces.select(change.max(-kick), zero);
        extras.kicks[i].set(kick + changes[i]);
        for j in 0..4 {
            rates[j] = batch.coupling[ENTRY[i][j]].get(simd).mul_add(changes[i], rates[j]);
        }
    }
    let total = batch.frame.total(simd, changes);
    batch.impulse.set(batch.impulse.get(simd) + total.x);
    batch.frame.push(simd, total, Wide3::zero(simd), pushes);
}
