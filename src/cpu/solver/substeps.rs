//! The substeps phase: a constraint pass and then a body pass, for each substep. `docs/solver.md` derives both.
//!
//! A constraint reads only what the last body pass published, and a body only its constraints' impulses. So neither
//! pass needs an order or graph colouring, and every SIMD lane is always full.

use super::Solver;
use super::bodies::{BODY_GRAIN, BodyBatch};
use super::{cache_tiles::part, gyroscopic::Rotations};
use crate::cpu::constraints::{self, joint::block::Factor};
use crate::cpu::{Step, islands::graph::Graph};
use crate::simd::{LANES, Row, Symmetric, Wide, Wide3, scatter_quads, splat};
use crate::state::{Publish, TENSION_INERTIA, TINY};
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;
use std::ops::Range;

pub fn run(step: Step<'_>, graph: &Graph, solver: &mut Solver) {
    let substeps = step.settings.substeps;
    for mut tasks in graph.tiles.starts() {
        for substep in 1..=substeps {
            constraints::solve(step, solver, substep == 1, &tasks);
            if !solver.constraints.joints.articulations.is_empty() {
                body_pass(step, graph, solver, Publish::Trial, &tasks);
                constraints::articulate(step, solver);
            }
            let publish = if substep < substeps { Publish::Prediction } else { Publish::Velocity };
            body_pass(step, graph, solver, publish, &graph.tiles.bodies_after(&tasks));
            tasks = graph.tiles.next(&tasks);
        }
    }
}

pub fn body_pass(step: Step<'_>, graph: &Graph, solver: &mut Solver, publish: Publish, tasks: &Range<usize>) {
    let (h, impulses, bodies) = (step.substep(), solver.impulses.as_flattened().as_flattened(), &mut solver.bodies);
    let batches = part(&mut bodies.batches, tasks, BODY_GRAIN).par_chunks_mut(BODY_GRAIN);
    let batches = batches.zip(part(&mut bodies.published, tasks, BODY_GRAIN).par_chunks_mut(BODY_GRAIN));
    let rotations = part(&mut bodies.rotations, tasks, BODY_GRAIN);
    let numbers = |task: usize| (tasks.start + task) * BODY_GRAIN..;
    if rotations.is_empty() || publish == Publish::Impulse {
        return step.parallel.for_each(batches.enumerate(), 1, |(task, (batches, published))| {
            dispatch!(step.level, simd => {
                for (number, (batch, published)) in numbers(task).zip(batches.iter_mut().zip(published)) {
                    advance(simd, h, graph.sum(simd, number, impulses), None, batch, published, publish);
                }
            });
        });
    }
    let batches = batches.zip(rotations.par_chunks_mut(BODY_GRAIN));
    step.parallel.for_each(batches.enumerate(), 1, |(task, ((batches, published), rotations))| {
        dispatch!(step.level, simd => {
            for (number, ((batch, published), rotations)) in numbers(task).zip(batches.iter_mut().zip(published).zip(rotations)) {
                if publish == Publish::Trial && !rotations.has_followers() {
                    continue;
                }
                advance(simd, h, graph.sum(simd, number, impulses), Some(rotations), batch, published, publish);
                if publish.integrates() {
                    rotations.follow(simd, h, batch);
                }
            }
        });
    });
}

#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    h: f32,
    (sums, [claimed, tension]): ([Wide3<S>; 2], [Wide<S>; 2]),
    rotations: Option<&Rotations>,
    batch: &mut BodyBatch,
    published: &mut [Row; LANES],
    publish: Publish,
) {
    let [diagonal, off] = &batch.inverse_inertia;
    let inertia = Symmetric { diagonal: Wide3::get(simd, diagonal), off: Wide3::get(simd, off) };
    let mut parts = [sums[0].times(Wide3::get(simd, &batch.inverse_mass)), inertia * sums[1]];
    let mut extra = splat(simd, 0.0);
    if rotations.is_some() {
        (parts[1], extra) = under_tension(
            simd,
            inertia,
            tension * (TENSION_INERTIA * h),
            [Wide3::get(simd, &batch.velocity[1]), parts[1]],
        );
    }
    if let Some(rotations) = rotations
        && let Some(gyroscopic) = rotations.gyroscopic(simd, h, batch, parts[1])
    {
        parts[1] = parts[1] + gyroscopic;
    }
    for (i, part) in parts.iter_mut().enumerate() {
        let (old, mut change) = (Wide3::get(simd, &batch.velocity[i]), *part);
        if publish != Publish::Impulse {
            change = change + Wide3::get(simd, &batch.drive[i]);
            change = change.add_scaled(old + change, -batch.loss[i].get(simd));
        }
        let new = old + change;
        if publish.integrates() {
            new.store(&mut batch.velocity[i]);
        }
        if matches!(publish, Publish::Prediction | Publish::Velocity) {
            Wide3::get(simd, &batch.moved[i]).add_scaled(new, splat(simd, h)).store(&mut batch.moved[i]);
        }
        *part = if publish == Publish::Prediction { new + change } else { new };
    }
    scatter_quads(simd, published, parts[0].extend(claimed), parts[1].extend(extra));
}

/// A link under tension is a torsion spring, which a substep can integrate only with the `needed` moment of inertia.
/// Returns the change of spin with any extra moment, and that moment, with the sign of `needed`.
///
/// The moment brings no momentum of its own, as in an implicit step of that spring. If it did, each peak of the tension
/// would add energy. A lone link, whose `needed` is negative, swings with its whole mass, so it keeps that momentum.
/// Otherwise a small bob would be damped.
#[inline(always)]
fn under_tension<S: Simd>(
    simd: S,
    inverse: Symmetric<S>,
    needed: Wide<S>,
    [spin, change]: [Wide3<S>; 2],
) -> (Wide3<S>, Wide<S>) {
    let (zero, one, trace) =
        (splat(simd, 0.0), splat(simd, 1.0), inverse.diagonal.x + inverse.diagonal.y + inverse.diagonal.z);
    if !(needed.abs() * trace).simd_gt(one).any_true() {
        return (change, zero);
    }
    let extra = (needed.abs() - one / trace.max(splat(simd, TINY))).max(zero);
    let slowed = needed.simd_gt(zero).select(extra, zero);
    (with_extra_moment(simd, inverse, extra).solve(change - inverse * spin * slowed), slowed + slowed - extra)
}

/// The factors whose solve turns a change of spin into that of a body with an `extra` moment about every axis.
#[inline(always)]
pub fn with_extra_moment<S: Simd>(simd: S, inverse: Symmetric<S>, extra: Wide<S>) -> Factor<S> {
    let one = splat(simd, 1.0);
    Factor::whole(
        simd,
        inverse.scaled(extra) + Symmetric { diagonal: Wide3::new(one, one, one), off: Wide3::zero(simd) },
    )
}
