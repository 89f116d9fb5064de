//! The contacts' part of a constraint pass. `docs/solver.md` derives it.

use super::batch::{CONSTRAINT_GRAIN, ContactBatch, ENTRY, Extras, RollingFriction, Task};
use super::{ContactSolver, penalty};
use crate::Penalty;
use crate::cpu::Step;
use crate::cpu::solver::bodies::{Bodies, BodyImpulses};
use crate::cpu::solver::cache_tiles::part;
use crate::simd::{Mask, Row, Wide, Wide3, dot4, get_all, prefetch_next, set_all, splat};
use crate::state::*;
use bytemuck::Zeroable;
use fearless_simd::{dispatch, prelude::*};
use std::ops::Range;

#[derive(Clone, Copy)]
struct Pass {
    h: f32,
    refinement: u32,
    /// Whether this is the first substep.
    first: bool,
    min_bounce_speed: f32,
    penalty: Option<Penalty>,
}

impl ContactSolver {
    /// Solves the batches of `tasks`, which belong to one cache tile.
    pub fn solve(
        &mut self,
        step: Step<'_>,
        bodies: &Bodies,
        out: &mut [BodyImpulses],
        first: bool,
        tasks: &Range<usize>,
    ) {
        let (h, predicted) = (step.substep(), bodies.published.as_flattened());
        let pass = Pass {
            h,
            refinement: step.refinement,
            first,
            min_bounce_speed: step.settings.min_bounce_speed,
            penalty: step.settings.penalty,
        };
        let tasks = Task::all(
            part(&mut self.batches, tasks, CONSTRAINT_GRAIN),
            part(&mut self.extras, tasks, CONSTRAINT_GRAIN),
            part(out, tasks, CONSTRAINT_GRAIN),
        );
        step.parallel.for_each(tasks, 1, |task| match (pass.penalty, step.bounces()) {
            (Some(_), _) => dispatch!(step.level, simd => solve_all::<_, false, true>(simd, pass, predicted, task)),
            (None, true) => dispatch!(step.level, simd => solve_all::<_, true, false>(simd, pass, predicted, task)),
            (None, false) => dispatch!(step.level, simd => solve_all::<_, false, false>(simd, pass, predicted, task)),
        });
    }
}

#[inline(always)]
fn solve_all<S: Simd, const BOUNCY: bool, const PENALTY: bool>(
    simd: S,
    pass: Pass,
    predicted: &[Row],
    mut task: Task<'_>,
) {
    let mut spare = Extras::zeroed();
    for i in 0..task.len() {
        let (batch, extras, out) = task.get(i, &mut spare);
        solve_batch::<S, BOUNCY, PENALTY>(simd, pass, predicted, (batch, extras), out);
    }
}

#[inline(always)]
fn solve_batch<S: Simd, const BOUNCY: bool, const PENALTY: bool>(
    simd: S,
    pass: Pass,
    predicted: &[Row],
    (batch, extras): (&mut ContactBatch, &mut Extras),
    out: &mut BodyImpulses,
) {
    let before = Wide3::get(simd, &batch.normal_part);
    let turned = if batch.turns != 0 { Some(extras.turning.now(simd, &batch.frame)) } else { None };
    let ([normal_part, mut tangent_part], opening) = if let Some(turned) = &turned {
        // A substep's velocities are measured in the frame at its middle, and its impulses act at its start.
        let (bodies, half) = (turned.seen(batch.frame.gather(simd, predicted)), splat(simd, 0.5));
        let [normal_part, tangent_part] = turned.relative(bodies);
        let [drift, across] = extras.turning.advance(simd, pass.h, turned, bodies);
        if pass.first {
            Wide3::get(simd, &batch.normal_part).add_scaled(drift, -half).store(&mut batch.normal_part);
        }
        let opening = update_gaps(simd, pass, batch, normal_part.add_scaled(drift, -half));
        (Wide3::get(simd, &batch.normal_part) + drift).store(&mut batch.normal_part);
        ([normal_part.add_scaled(drift, half), tangent_part.add_scaled(across, half)], opening)
    } else {
        let parts = batch.frame.relative(simd, predicted);
        (parts, update_gaps(simd, pass, batch, parts[0]))
    };
    let mut bounce = (splat(simd, 0.0).simd_gt(splat(simd, 0.0)), splat(simd, 0.0));
    if batch.has_extras != 0 {
        tangent_part = with_surface(simd, &extras.surface, tangent_part);
    }
    if BOUNCY && pass.first {
        set_all(&mut extras.hit.slip, [tangent_part.x, tangent_part.y]);
    } else if BOUNCY {
        extras.hit.measure_friction(simd, batch, extras.hit.slip_after(simd, tangent_part));
    }
    if BOUNCY && extras.hit.is_any(simd) {
        bounce = (extras.hit.returns(simd), dot4(extras.hit.last(simd), [splat(simd, 1.0); 4]).abs());
        let last = get_all(simd, &batch.impulses);
        if !pass.first {
            extras.hit.measure(simd, last, batch.frame.rates(simd, before), opening);
        }
        // While even the warm start would not stop the bodies, the contact solve needs it.
        bounce.0 &= dot4(last, batch.frame.rates(simd, normal_part)).simd_ge(splat(simd, 0.0));
    }
    prefetch_next(batch, 0, 4);
    let mut old_total = batch.frame.total(simd, get_all(simd, &batch.impulses));
    let normal_part = if PENALTY {
        normal_part
    } else {
        batch.restart(simd, (pass.h, pass.refinement), normal_part, &mut old_total, bounce)
    };
    let old = get_all(simd, &batch.impulses);
    let impulses = match &pass.penalty {
        Some(penalty) if PENALTY => {
            let spring = (penalty.distance, extras.stiffness.get(simd));
            if pass.first {
                penalty::hide_new_depth(simd, pass.h, spring, batch, opening);
            }
            let impulses = penalty::penalty_impulses(simd, pass.h, spring, batch, opening);
            within_cap(simd, batch, extras, impulses)
        }
        _ => {
            let start = [get_all(simd, &batch.gaps), old, batch.frame.rates(simd, normal_part)];
            let [solved, rates] = solve_points(simd, pass.h, batch, start);
            let solved = within_cap(simd, batch, extras, solved);
            let points = [old, solved, opening, rates];
            if BOUNCY {
                extras.hit.substep(simd, (batch, predicted), (pass.min_bounce_speed, bounce.0), points)
            } else {
                solved
            }
        }
    };
    prefetch_next(batch, 2, 4);
    let mut total = batch.frame.total(simd, impulses);
    let mut change = total - old_total;
    let mut max_rolling = splat(simd, 0.0);
    if batch.has_extras != 0 {
        max_rolling = extras.rolling.arm.get(simd) * total.x.max(splat(simd, 0.0));
        let (before, after) = solve_rolling(simd, &mut extras.rolling, normal_part, change, max_rolling);
        (total, change) = (total + after, change + (after - before));
    }
    let friction_impulse = solve_friction(simd, batch, tangent_part, change, impulses, [total.x, max_rolling]);
    prefetch_next(batch, 3, 4);
    batch.impulse.set(batch.impulse.get(simd) + total.x);
    match turned {
        Some(turned) => turned.apply(simd, [total, friction_impulse], out),
        None => batch.frame.apply(simd, [total, friction_impulse], out),
    }
    if BOUNCY && extras.hit.is_any(simd) {
        extras.hit.claim_mass(simd, out);
    }
}

/// Scales the points' impulses down to their cap, and stores them.
#[inline(always)]
fn within_cap<S: Simd>(simd: S, batch: &mut ContactBatch, extras: &Extras, mut impulses: [Wide<S>; 4]) -> [Wide<S>; 4] {
    if batch.has_cap != 0 {
        let (total, most) = ((impulses[0] + impulses[1]) + (impulses[2] + impulses[3]), extras.max_impulse.get(simd));
        let scale = total.simd_gt(most).select(most / total, splat(simd, 1.0));
        for impulse in &mut impulses {
            *impulse *= scale;
        }
    }
    set_all(&mut batch.impulses, impulses);
    impulses
}

/// Adds the surface (conveyor) velocity to the tangent part of a relative velocity.
#[inline(always)]
pub fn with_surface<S: Simd>(simd: S, surface: &[Row; 2], tangent_part: Wide3<S>) -> Wide3<S> {
    let [along, across] = get_all(simd, surface);
    Wide3::new(tangent_part.x + along, tangent_part.y + across, tangent_part.z)
}

/// Advances the gaps by the last substep, and returns each point's true separating velocity in it.
///
/// The prediction is `2·vₙ − vₙ₋₁`, so the true velocity is the mean of the prediction and the last true velocity.
/// Bodies thus need not publish their displacements, which would double what each constraint gathers.
#[inline(always)]
fn update_gaps<S: Simd>(simd: S, pass: Pass, batch: &mut ContactBatch, predicted: Wide3<S>) -> [Wide<S>; 4] {
    let mut normal_part = Wide3::get(simd, &batch.normal_part);
    if pass.first {
        return batch.frame.rates(simd, normal_part);
    }
    normal_part = (normal_part + predicted) * splat(simd, 0.5);
    normal_part.store(&mut batch.normal_part);
    let opening = batch.frame.rates(simd, normal_part);
    for (gap, opening) in batch.gaps.iter_mut().zip(opening) {
        gap.set(opening.mul_add(splat(simd, pass.h), gap.get(simd)));
    }
    opening
}

/// Solves the normal rows. Returns each point's impulse, and its separating velocity on the split masses.
///
/// A hit gets a second iteration. No later pass could take back what the first gives one side of an uneven face.
#[inline(always)]
pub fn solve_points<S: Simd>(simd: S, h: f32, batch: &ContactBatch, start: [[Wide<S>; 4]; 3]) -> [[Wide<S>; 4]; 2] {
    let (mut solved, is_hit) = iterate(simd, h, batch, start);
    if is_hit.any_true() {
        let (again, _) = iterate(simd, h, batch, [start[0], solved[0], solved[1]]);
        for (own, again) in solved.as_flattened_mut().iter_mut().zip(again.as_flattened()) {
            *own = is_hit.select(*again, *own);
        }
    }
    solved
}

/// One iteration of `solve_points`. Also returns the lanes in which a point closed fast enough for a hit.
#[inline(always)]
fn iterate<S: Simd>(
    simd: S,
    h: f32,
    batch: &ContactBatch,
    [gaps, mut impulses, mut rates]: [[Wide<S>; 4]; 3],
) -> ([[Wide<S>; 4]; 2], Mask<S>) {
    let (zero, one, softness) = (splat(simd, 0.0), splat(simd, 1.0), batch.softness.get(simd));
    let (ramp, firmness) = (softness * (-1.0 / SOFTNESS_RAMP), softness * (-BAUMGARTE / h));
    let (k, max_push) = (get_all(simd, &batch.coupling), splat(simd, MAX_PUSH_SPEED));
    let [mut target, mut compliance, mut mass, mut errors, mut steps] = [[zero; 4]; 5];
    for (i, [a, b, c, d]) in ENTRY.into_iter().enumerate() {
        let (gap, own) = (gaps[i], k[ENTRY[i][i]]);
        // A speculative point's target velocity is negative, so `max_push` does not affect it.
        target[i] = gap * gap.simd_gt(zero).select(splat(simd, -1.0 / h), firmness);
        compliance[i] = own.max((k[a] + k[b]) + (k[c] + k[d])) * gap.mul_add(ramp, softness).max(zero).min(softness);
        mass[i] = own.simd_gt(zero).select(one / (own + compliance[i]), zero);
        errors[i] = (-compliance[i]).mul_add(impulses[i], target[i]).min(max_push) - rates[i];
        steps[i] = (errors[i] * mass[i]).max(-impulses[i]);
    }
    let is_hit = errors[0].max(errors[1]).max(errors[2].max(errors[3])).simd_gt(splat(simd, KEEP_SLIDE));
    // A step of steepest descent treats all points alike. Gauss-Seidel alone would spin a box that lands flat.
    let [mut changes, mut soft_changes] = [[zero; 4]; 2];
    for (i, [a, b, c, d]) in ENTRY.into_iter().enumerate() {
        changes[i] = dot4([k[a], k[b], k[c], k[d]], steps);
        soft_changes[i] = compliance[i].mul_add(steps[i], changes[i]);
    }
    let length = (dot4(steps, errors) / dot4(steps, soft_changes).max(splat(simd, TINY))).min(splat(simd, MAX_DESCENT));
    for i in 0..4 {
        (impulses[i], rates[i]) = (length.mul_add(steps[i], impulses[i]), length.mul_add(changes[i], rates[i]));
    }
    prefetch_next(batch, 1, 4);
    for i in 0..4 {
        let push = (-compliance[i]).mul_add(impulses[i], target[i]).min(max_push);
        let change = ((push - rates[i]) * mass[i]).max(-impulses[i]);
        impulses[i] += change;
        for j in 0..4 {
            rates[j] = k[ENTRY[i][j]].mul_add(change, rates[j]);
        }
    }
    ([impulses, rates], is_hit)
}

/// Solves rolling friction. Returns its old and its new impulse, in the normal part.
#[inline(always)]
fn solve_rolling<S: Simd>(
    simd: S,
    rolling: &mut RollingFriction,
    normal_part: Wide3<S>,
    change: Wide3<S>,
    max_impulse: Wide<S>,
) -> (Wide3<S>, Wide3<S>) {
    let (zero, mass, old) = (splat(simd, 0.0), rolling.mass.get(simd), get_all(simd, &rolling.impulse));
    let first = (-mass).mul_add(normal_part.y + Wide3::get(simd, &rolling.coupling[0]).dot(change), old[0]);
    let second = (-mass).mul_add(normal_part.z + Wide3::get(simd, &rolling.coupling[1]).dot(change), old[1]);
    let length = first.mul_add(first, second.mul_add(second, splat(simd, TINY))).sqrt();
    let scale = (max_impulse / length).min(splat(simd, 1.0));
    set_all(&mut rolling.impulse, [first * scale, second * scale]);
    (Wide3::new(zero, old[0], old[1]), Wide3::new(zero, first * scale, second * scale))
}

/// Solves the two tangents as one block, then the twist. `change` is this pass's change of the normal part's impulse.
#[inline(always)]
fn solve_friction<S: Simd>(
    simd: S,
    batch: &mut ContactBatch,
    tangent_part: Wide3<S>,
    change: Wide3<S>,
    impulses: [Wide<S>; 4],
    [load, max_rolling]: [Wide<S>; 2],
) -> Wide3<S> {
    let [x, y, z] = &batch.normal_to_tangent;
    let (x, y, z) = (Wide3::get(simd, x), Wide3::get(simd, y), Wide3::get(simd, z));
    let tangent_part = tangent_part.add_scaled(x, change.x).add_scaled(y, change.y).add_scaled(z, change.z);
    let (old, friction) = (Wide3::get(simd, &batch.friction_impulse), batch.friction.get(simd));

    let [m11, m12, m22, even] = get_all(simd, &batch.slide_mass);
    let first = (-m11).mul_add(tangent_part.x, (-m12).mul_add(tangent_part.y, old.x));
    let second = (-m12).mul_add(tangent_part.x, (-m22).mul_add(tangent_part.y, old.y));
    // While sliding, the block would bend the friction away from the sliding direction, and so weaken it.
    let max_impulse = (friction * load).max(splat(simd, 0.0));
    let slides = first.mul_add(first, second * second).simd_gt(max_impulse * max_impulse);
    let first = slides.select((-even).mul_add(tangent_part.x, old.x), first);
    let second = slides.select((-even).mul_add(tangent_part.y, old.y), second);
    let length = first.mul_add(first, second.mul_add(second, splat(simd, TINY))).sqrt();
    let scale = (max_impulse / length).min(splat(simd, 1.0));
    let (first, second) = (first * scale, second * scale);

    let [by_first, by_second, twist_mass] = get_all(simd, &batch.twist_terms);
    let spin = by_first.mul_add(first - old.x, by_second.mul_add(second - old.y, tangent_part.z));
    let limit = dot4(impulses, get_all(simd, &batch.twist_arms)).mul_add(friction, max_rolling).max(splat(simd, 0.0));
    let friction_impulse = Wide3::new(first, second, (-spin).mul_add(twist_mass, old.z).min(limit).max(-limit));
    friction_impulse.store(&mut batch.friction_impulse);
    friction_impulse
}
