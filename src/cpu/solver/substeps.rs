//! The substeps phase: a constraint pass, then a body pass, over and over. `docs/solver.md` derives both.
//!
//! A constraint reads only what the last body pass published, and a body only what its constraints pushed. So neither
//! pass needs an order or a colouring, and every lane is always full.

use super::batch::{Brakes, CONSTRAINT_GRAIN, Constraints, ENTRY, Extras, Movers, Task};
use super::cache_tiles::part;
use crate::Penalty;
use crate::cpu::constraints::contact::penalty;
use crate::cpu::constraints::joint::solve::Published;
use crate::cpu::islands::graph::Links;
use crate::cpu::{Solver, Step};
use crate::simd::{LANES, Row, Symmetric, Wide, Wide3, get_all, scatter, set_all, splat};
use crate::state::Publish;
use crate::state::constants::*;
use bytemuck::Zeroable;
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;
use std::ops::Range;

/// Batches of bodies for one task: a few microseconds of work.
pub const BODY_GRAIN: usize = 8;

#[derive(Clone, Copy)]
struct Pass {
    h: f32,
    /// No substep has been taken yet.
    first: bool,
    /// What gravity adds to a speed in a substep.
    fall: f32,
    penalty: Option<Penalty>,
}

pub fn run(step: Step<'_>, links: &Links, solver: &mut Solver) {
    let (h, substeps) = (step.substep(), step.settings.substeps);
    let pass = Pass { h, first: true, fall: step.settings.gravity.length() * h, penalty: step.settings.penalty };
    for mut tasks in links.waves.starts() {
        for substep in 1..=substeps {
            constraint_pass(step, solver, Pass { first: substep == 1, ..pass }, &tasks);
            let publish = if substep < substeps { Publish::Prediction } else { Publish::Velocity };
            body_pass(step, links, solver, publish, &links.waves.bodies_after(&tasks));
            tasks = links.waves.next(&tasks);
        }
    }
}

fn constraint_pass(step: Step<'_>, solver: &mut Solver, pass: Pass, tasks: &Range<usize>) {
    let predicted = solver.published.as_flattened();
    let (pushes, of_ties) = solver.pushes.split_at_mut(solver.constraints.len());
    let tasks = Task::all(
        part(&mut solver.constraints, tasks, CONSTRAINT_GRAIN),
        part(&mut solver.extras, tasks, CONSTRAINT_GRAIN),
        part(pushes, tasks, CONSTRAINT_GRAIN),
    );
    let solve = |task| match (pass.penalty, step.bounces()) {
        (Some(_), _) => dispatch!(step.level, simd => solve_all::<_, false, true>(simd, pass, predicted, task)),
        (None, true) => dispatch!(step.level, simd => solve_all::<_, true, false>(simd, pass, predicted, task)),
        (None, false) => dispatch!(step.level, simd => solve_all::<_, false, false>(simd, pass, predicted, task)),
    };
    step.spread.each(tasks, 1, solve);
    if !of_ties.is_empty() {
        solver.ties.pass::<true>(step, Published { velocities: predicted, tops: &solver.tops }, of_ties, pass.first);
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
        let (batch, extras, pushes) = task.get(i, &mut spare);
        let (lift, mut slip) = batch.frame.relative(simd, predicted);
        let opening = follow(simd, pass, batch, lift);
        let before = get_all(simd, &batch.impulses);
        let impulses = match &pass.penalty {
            Some(penalty) if PENALTY => {
                let spring = (penalty.distance, extras.stiffness.get(simd));
                if pass.first {
                    penalty::hide_new_depth(simd, pass.h, spring, batch, opening);
                }
                penalty::push_points(simd, pass.h, spring, batch, opening)
            }
            _ => solve_points(simd, pass.h, batch, lift, opening),
        };
        if BOUNCY {
            note_hits(simd, pass, extras, opening, impulses);
        }
        let changes =
            [impulses[0] - before[0], impulses[1] - before[1], impulses[2] - before[2], impulses[3] - before[3]];
        let (mut total, mut change) = (batch.frame.total(simd, impulses), batch.frame.total(simd, changes));
        let mut most_brake = splat(simd, 0.0);
        if batch.has_extras[0] != 0 {
            let [along, across] = get_all(simd, &extras.surface);
            slip = Wide3::new(slip.x + along, slip.y + across, slip.z);
            most_brake = extras.brakes.arm.get(simd) * total.x;
            let (before, after) = solve_brakes(simd, &mut extras.brakes, lift, change, most_brake);
            (total, change) = (total + after, change + (after - before));
        }
        let grip = solve_friction(simd, batch, slip, change, impulses, [total.x, most_brake]);
        batch.impulse.set(batch.impulse.get(simd) + total.x);
        batch.frame.push(simd, total, grip, pushes);
    }
}

/// Brings the gaps up to date with the last substep, and returns how fast each opened in it.
///
/// The prediction is `2·vₙ − vₙ₋₁`, so the true velocity is the mean of it and the one before. That spares the bodies
/// from publishing their displacements, which would double what each constraint gathers.
#[inline(always)]
fn follow<S: Simd>(simd: S, pass: Pass, batch: &mut Constraints, predicted: Wide3<S>) -> [Wide<S>; 4] {
    let mut lift = Wide3::get(simd, &batch.lift);
    if pass.first {
        return batch.frame.rates(simd, lift);
    }
    lift = (lift + predicted) * splat(simd, 0.5);
    lift.store(&mut batch.lift);
    let opening = batch.frame.rates(simd, lift);
    for (gap, opening) in batch.gaps.iter_mut().zip(opening) {
        gap.set(opening.mul_add(splat(simd, pass.h), gap.get(simd)));
    }
    opening
}

#[inline(always)]
fn solve_points<S: Simd>(
    simd: S,
    h: f32,
    batch: &mut Constraints,
    lift: Wide3<S>,
    opening: [Wide<S>; 4],
) -> [Wide<S>; 4] {
    let (zero, one, leak) = (splat(simd, 0.0), splat(simd, 1.0), batch.leak.get(simd));
    let (ramp, firmness, fading) = (leak * (-1.0 / LEAK_RAMP), leak * (-STIFFNESS / h), batch.fading.get(simd));
    let k = get_all(simd, &batch.coupling);
    let (mut rates, mut impulses) = (batch.frame.rates(simd, lift), get_all(simd, &batch.impulses));
    let (mut target, mut give, mut release, mut mass) = ([zero; 4], [zero; 4], [zero; 4], [zero; 4]);
    let (mut most, is_soft) = ([zero; 4], fading.min(one));
    for i in 0..4 {
        let (gap, own) = (batch.gaps[i].get(simd), k[ENTRY[i][i]]);
        let row_sum = (k[ENTRY[i][0]] + k[ENTRY[i][1]]) + (k[ENTRY[i][2]] + k[ENTRY[i][3]]);
        // An open point's target is negative, so the cap on the push leaves it alone.
        target[i] = gap * gap.simd_gt(zero).select(splat(simd, -1.0 / h), firmness);
        give[i] = own.max(row_sum) * gap.mul_add(ramp, leak).max(zero).min(leak);
        let room = opening[i].mul_add(h, gap).mul_add(fading, one).max(zero).min(is_soft);
        let foreseen = (own * impulses[i]).mul_add(-RELEASE_JITTER, rates[i] - SOFT_RELEASE_SPEED) * room;
        let excess = foreseen.max(opening[i] - RELEASE_SPEED).max(zero);
        let crush = opening[i].mul_add(-CUSHION / CUSHION_SPEED, -CUSHION).min(splat(simd, CUSHION)).max(zero);
        release[i] = own * excess.mul_add(RELEASE_RATE, impulses[i].simd_gt(zero).select(crush * room, zero));
        most[i] = room.mul_add(SOFT_PUSH_SPEED - MAX_PUSH_SPEED, MAX_PUSH_SPEED);
        mass[i] = own.simd_gt(zero).select(one / (own + give[i] + release[i]), zero);
    }
    for _ in 0..POINT_SWEEPS {
        for i in 0..4 {
            let push = (-give[i]).mul_add(impulses[i], target[i]).min(most[i]);
            let wanted = (-release[i]).mul_add(impulses[i], push) * mass[i];
            let change = (-rates[i]).mul_add(mass[i], wanted).max(-impulses[i]);
            impulses[i] += change;
            for j in 0..4 {
                rates[j] = k[ENTRY[i][j]].mul_add(change, rates[j]);
            }
        }
    }
    set_all(&mut batch.impulses, impulses);
    impulses
}

/// Follows each point's approach until it first carries a load, for the bounce phase.
#[inline(always)]
fn note_hits<S: Simd>(simd: S, pass: Pass, extras: &mut Extras, opening: [Wide<S>; 4], impulses: [Wide<S>; 4]) {
    let zero = splat(simd, 0.0);
    for i in 0..4 {
        let (kick, approach) = (extras.kicks[i].get(simd), extras.approach[i].get(simd));
        // Only gravity may add to the approach: speed taken from other contacts would make crowds gain energy.
        extras.approach[i].set(kick.simd_lt(zero).select((-opening[i]).min(approach + pass.fall), approach));
        extras.kicks[i].set(impulses[i].simd_gt(zero).select(zero, kick));
    }
}

/// Returns the impulses that the brakes put on the lifts, before and after.
#[inline(always)]
fn solve_brakes<S: Simd>(
    simd: S,
    brakes: &mut Brakes,
    lift: Wide3<S>,
    change: Wide3<S>,
    most: Wide<S>,
) -> (Wide3<S>, Wide3<S>) {
    let (zero, mass, old) = (splat(simd, 0.0), brakes.mass.get(simd), get_all(simd, &brakes.impulse));
    let first = (-mass).mul_add(lift.y + Wide3::get(simd, &brakes.coupling[0]).dot(change), old[0]);
    let second = (-mass).mul_add(lift.z + Wide3::get(simd, &brakes.coupling[1]).dot(change), old[1]);
    let length = first.mul_add(first, second.mul_add(second, splat(simd, TINY))).sqrt();
    let scale = (most / length).min(splat(simd, 1.0));
    set_all(&mut brakes.impulse, [first * scale, second * scale]);
    (Wide3::new(zero, old[0], old[1]), Wide3::new(zero, first * scale, second * scale))
}

/// Two tangents as one block, then the twist. `change` is what the points have just added to the lifts' impulses.
#[inline(always)]
fn solve_friction<S: Simd>(
    simd: S,
    batch: &mut Constraints,
    slip: Wide3<S>,
    change: Wide3<S>,
    impulses: [Wide<S>; 4],
    [load, most_brake]: [Wide<S>; 2],
) -> Wide3<S> {
    let [to_first, to_second, to_twist] = &batch.lift_to_slip;
    let (to_first, to_second, to_twist) =
        (Wide3::get(simd, to_first), Wide3::get(simd, to_second), Wide3::get(simd, to_twist));
    let slip = slip + Wide3::new(to_first.dot(change), to_second.dot(change), to_twist.dot(change));
    let (old, friction) = (Wide3::get(simd, &batch.grip), batch.friction.get(simd));

    let [m11, m12, m22, even] = get_all(simd, &batch.slide_mass);
    let first = (-m11).mul_add(slip.x, (-m12).mul_add(slip.y, old.x));
    let second = (-m12).mul_add(slip.x, (-m22).mul_add(slip.y, old.y));
    // The block would bend a sliding contact's friction away from its slip, and so weaken it.
    let most = friction * load;
    let slides = first.mul_add(first, second * second).simd_gt(most * most);
    let (first, second) =
        (slides.select((-even).mul_add(slip.x, old.x), first), slides.select((-even).mul_add(slip.y, old.y), second));
    let length = first.mul_add(first, second.mul_add(second, splat(simd, TINY))).sqrt();
    let scale = (most / length).min(splat(simd, 1.0));
    let (first, second) = (first * scale, second * scale);

    let [by_first, by_second, twist_mass] = get_all(simd, &batch.twist_terms);
    let spin = by_first.mul_add(first - old.x, by_second.mul_add(second - old.y, slip.z));
    let mut limit = impulses[0] * batch.twist_arms[0].get(simd);
    for (impulse, arm) in impulses[1..].iter().zip(&batch.twist_arms[1..]) {
        limit = impulse.mul_add(arm.get(simd), limit);
    }
    limit = limit.mul_add(friction, most_brake);
    let grip = Wide3::new(first, second, (-spin).mul_add(twist_mass, old.z).min(limit).max(-limit));
    grip.store(&mut batch.grip);
    grip
}

pub fn body_pass(step: Step<'_>, links: &Links, solver: &mut Solver, publish: Publish, tasks: &Range<usize>) {
    let (h, pushes) = (step.substep(), solver.pushes.as_flattened().as_flattened());
    let movers = part(&mut solver.movers, tasks, BODY_GRAIN).par_chunks_mut(BODY_GRAIN);
    let published = part(&mut solver.published, tasks, BODY_GRAIN).par_chunks_mut(BODY_GRAIN);
    let (first, tops) = (|task: usize| (tasks.start + task) * BODY_GRAIN, part(&mut solver.tops, tasks, BODY_GRAIN));
    if tops.is_empty() || publish == Publish::Kick {
        return step.spread.each(movers.zip(published).enumerate(), 1, |(task, (movers, published))| {
            dispatch!(step.level, simd => {
                for (batch, (movers, published)) in (first(task)..).zip(movers.iter_mut().zip(published)) {
                    advance(simd, h, links.sum(simd, batch, pushes), None, movers, published, publish);
                }
            });
        });
    }
    let batches = movers.zip(published).zip(tops.par_chunks_mut(BODY_GRAIN));
    step.spread.each(batches.enumerate(), 1, |(task, ((movers, published), tops))| {
        dispatch!(step.level, simd => {
            for (batch, ((movers, published), tops)) in (first(task)..).zip(movers.iter_mut().zip(published).zip(tops)) {
                let (sums, swerve) = (links.sum(simd, batch, pushes), tops.swerve(simd, h, movers));
                advance(simd, h, sums, swerve, movers, published, publish);
                if publish != Publish::FirstPrediction {
                    tops.follow(simd, h, movers);
                }
            }
        });
    });
}

#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    h: f32,
    sums: [Wide3<S>; 2],
    swerve: Option<Wide3<S>>,
    movers: &mut Movers,
    published: &mut [Row; LANES],
    publish: Publish,
) {
    let [diagonal, off] = &movers.inverse_inertia;
    let inertia = Symmetric { diagonal: Wide3::get(simd, diagonal), off: Wide3::get(simd, off) };
    let mut parts = [sums[0].times(Wide3::get(simd, &movers.inverse_mass)), inertia * sums[1]];
    if let Some(swerve) = swerve {
        parts[1] = parts[1] + swerve;
    }
    for (i, part) in parts.iter_mut().enumerate() {
        let (old, mut change) = (Wide3::get(simd, &movers.velocity[i]), *part);
        if publish != Publish::Kick {
            change = change + Wide3::get(simd, &movers.drive[i]);
            change = change.add_scaled(old + change, -movers.loss[i].get(simd));
        }
        let new = old + change;
        if publish != Publish::FirstPrediction {
            new.store(&mut movers.velocity[i]);
        }
        if matches!(publish, Publish::Prediction | Publish::Velocity) {
            Wide3::get(simd, &movers.moved[i]).add_scaled(new, splat(simd, h)).store(&mut movers.moved[i]);
        }
        *part = if publish == Publish::Prediction { new + change } else { new };
    }
    scatter(simd, published, parts[0], parts[1]);
}
