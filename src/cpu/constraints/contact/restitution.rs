//! Restitution (the `bounce` phase), as a few Jacobi passes after the substeps.
//!
//! Restitution inside the substeps is exact for one ball, but makes a bin of elastic balls explode. These impulses are
//! never used for warm starting.

use super::batch::{CONSTRAINT_GRAIN, ContactBatch, ENTRY, Extras};
use crate::cpu::solver::{cache_tiles, substeps};
use crate::cpu::{Solver, Step, islands::graph::Graph, solver::bodies::BodyImpulses};
use crate::simd::{Row, Wide3, splat};
use crate::state::{Publish, RESTITUTION_PASSES};
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

pub fn run(step: Step<'_>, graph: &Graph, solver: &mut Solver) {
    // Persistent constraints apply no impulses in this phase.
    solver.impulses[solver.constraints.contacts.batches.len()..].fill(Default::default());
    for _ in 0..RESTITUTION_PASSES {
        let (velocities, threshold) = (solver.bodies.published.as_flattened(), step.settings.min_bounce_speed);
        let own = &mut solver.constraints.contacts;
        let batches = own.batches.par_iter_mut().zip(&mut own.extras).zip(&mut solver.impulses);
        step.parallel.for_each(batches, CONSTRAINT_GRAIN, |(batch, out)| {
            dispatch!(step.level, simd => solve(simd, threshold, velocities, batch, out));
        });
        substeps::body_pass(step, graph, solver, Publish::Impulse, &cache_tiles::ALL);
    }
}

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    threshold: f32,
    velocities: &[Row],
    (batch, extras): (&mut ContactBatch, &mut Extras),
    out: &mut BodyImpulses,
) {
    let (zero, restitution) = (splat(simd, 0.0), extras.restitution.get(simd));
    let mut rates = batch.frame.rates(simd, batch.relative(simd, velocities)[0]);
    let mut changes = [zero; 4];
    for i in 0..4 {
        let (old, approach) = (extras.restitution_impulses[i].get(simd), extras.approach[i].get(simd));
        let bounces = restitution.simd_gt(zero) & old.simd_ge(zero) & approach.simd_gt(splat(simd, threshold));
        let change = restitution.mul_sub(approach, rates[i]) / batch.coupling[ENTRY[i][i]].get(simd);
        changes[i] = bounces.select(change.max(-old), zero);
        extras.restitution_impulses[i].set(old + changes[i]);
        for j in 0..4 {
            rates[j] = batch.coupling[ENTRY[i][j]].get(simd).mul_add(changes[i], rates[j]);
        }
    }
    let total = batch.frame.total(simd, changes);
    batch.impulse.set(batch.impulse.get(simd) + total.x);
    batch.apply(simd, [total, Wide3::zero(simd)], out);
}
