//! Moves apart the bodies that overlapped when their manifold was built, or after a hit. The solver does not see that
//! *hidden depth*, so they gain no velocity. Each body is shifted by the mean of the shifts that its
//! manifolds request.

use super::batch::CONSTRAINT_GRAIN;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::solver::bodies::{BODY_GRAIN, Bodies};
use crate::cpu::{Lists, Solver, Step};
use crate::simd::{LANES, Row};
use crate::state::*;
use bytemuck::cast;
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;

/// Computes each body's depenetration shift, and writes it over the body's published velocity.
pub fn run(step: Step<'_>, contacts: &Contacts, Lists { wake, welds, graph }: Lists<'_>, solver: &mut Solver) {
    let (batches, mobility) = (&solver.constraints.contacts.batches, solver.bodies.mobility.as_flattened());
    step.parallel.for_each(solver.impulses.par_iter_mut().enumerate(), CONSTRAINT_GRAIN, |(batch, shifts)| {
        *shifts = Default::default();
        // A batch has at least its manifolds' depths, and is cheaper to read.
        let depths = batches.get(batch).map_or(Row::default(), |batch| batch.hidden_depth);
        let manifolds = (0..LANES).filter(|&i| depths.0[i] != 0.0).map(|i| (i, batch * LANES + i));
        let manifolds =
            manifolds.filter(|it| it.1 < contacts.constraints(step)).map(|(i, it)| (i, contacts.manifold(step, it)));
        for (i, manifold) in manifolds.filter(|(_, manifold)| manifold.hidden_depth > 0.0) {
            let held = HELD_ACCELERATION / manifold.steady_force.max(TINY);
            let [a, b] =
                welds.refs(step, wake, [manifold.body_a, manifold.body_b]).map(|end| end.inverse_mass.min(held));
            // Bodies that bounce part by themselves. A shift on top would only pull them off their joints.
            let opened = batches[batch].gaps.iter().fold(NO_POINT, |least, gaps| least.min(gaps.0[i])).max(0.0);
            let is_link = batches[batch].frame.bodies.iter().any(|side| mobility[side[i] as usize][2][3] > 0.0);
            let part = if is_link { (LINK_DEPENETRATION * step.settings.time_step).min(1.0) } else { 1.0 };
            let apart =
                manifold.normal * ((manifold.hidden_depth * part).min(max_shift(manifold, step)) - opened).max(0.0);
            // The angular part carries the depth in a body that does not give way, for CCD.
            let angular = Vec3::X * if a.min(b) == 0.0 { -manifold.least_gap().min(0.0) } else { 0.0 };
            shifts[0][i] = cast(Spatial { linear: apart * (-a / (a + b)), weight: 1.0, angular, tension: 0.0 });
            shifts[1][i] = cast(Spatial { linear: apart * (b / (a + b)), weight: 1.0, angular, tension: 0.0 });
        }
    });
    let requests = solver.impulses.as_flattened().as_flattened();
    let batches = solver.bodies.published.par_iter_mut().zip(wake.slots.par_chunks(LANES));
    step.parallel.for_each(batches.enumerate(), BODY_GRAIN, |(batch, (shifts, slots))| {
        let sums: [Spatial; LANES] = cast(dispatch!(step.level, simd => graph.sum_rows(simd, batch, requests)));
        for ((shift, sum), &slot) in shifts.iter_mut().zip(sums).zip(slots) {
            let free = step.model.bodies.get(slot as usize).map_or(Vec3::ZERO, Body::free_linear);
            *shift = cast(Spatial::new(sum.linear * free / sum.weight.max(1.0), sum.angular));
        }
    });
}

fn result_of(Lists { wake, welds, .. }: Lists<'_>, bodies: &Bodies, body: u32) -> Spatial {
    let published = || bodies.published.as_flattened()[welds.carrier(wake.index(body)) as usize];
    if wake.hidden_depth { cast::<Row, Spatial>(published()) } else { Spatial::ZERO }
}

pub fn shift_of(lists: Lists<'_>, bodies: &Bodies, body: u32) -> Vec3 {
    result_of(lists, bodies, body).linear
}

/// How deep a body lies in static and kinematic colliders, summed over its manifolds that have hidden depth, m.
pub fn depth_of(lists: Lists<'_>, bodies: &Bodies, body: u32) -> f32 {
    result_of(lists, bodies, body).angular.x
}

/// What the bodies' shifts leave of a manifold's `depth`, or else the decay. It grows where other manifolds press them in.
#[inline]
pub fn depth_left(step: Step<'_>, lists: Lists<'_>, bodies: &Bodies, manifold: &Manifold, depth: f32) -> f32 {
    let apart = shift_of(lists, bodies, manifold.body_b) - shift_of(lists, bodies, manifold.body_a);
    let apart = apart.dot(manifold.normal);
    if depth == 0.0 && apart >= 0.0 {
        return 0.0;
    }
    // Shifts hardly lift a squashed column, so a deep overlap decays in proportion to its depth.
    let decay_of = |depth: f32| {
        let usual = DEPENETRATION_DECAY * max_shift(manifold, step) * (depth / (HYSTERESIS * manifold.margin)).max(1.0);
        let gentle = (depth * (REFINED_DECAY * step.settings.time_step)).max(LEAST_DECAY * usual).min(usual);
        if step.refinement > 0 { gentle } else { usual }
    };
    let decay = decay_of(manifold.hidden_depth) * f32::from(manifold.hidden_depth > 0.0);
    let depth = if depth <= HUGE { (depth - decay).max(0.0) } else { 0.0 };
    let decay = decay_of(depth);
    let room = (manifold.least_gap() + depth).max(0.0);
    (depth - (apart - decay).max((apart + room + decay).min(0.0))).max(0.0)
}

fn max_shift(manifold: &Manifold, step: Step<'_>) -> f32 {
    DEPENETRATION_SPEED * (manifold.margin * (1.0 / MARGIN)).sqrt() * step.settings.time_step
}
