//! The finish phase: keeps the contact forces, takes up slack and moves the bodies.
//!
//! It also runs `burdens`, `log`, `faults`, `halt` and `sleep`.

use super::batch::{CONSTRAINT_GRAIN, lane};
use super::substeps::BODY_GRAIN;
use crate::cpu::broad_phase::Pairs;
use crate::cpu::constraints::weld::reactions;
use crate::cpu::islands::sleep::calm_after;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Lists, Solver, Step, events, faults};
use crate::simd::quat::quat_lane;
use crate::simd::{LANES, Row};
use crate::state::constants::*;
use crate::state::slots::{WORD, bits};
use crate::state::{Body, Manifold, Motion, Notice, Pose, Spatial, limit, stamp};
use bytemuck::cast;
use fearless_simd::dispatch;
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles, Vec4};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Returns the notices of the joints that broke and of the bodies that failed.
pub fn run(
    step: Step<'_>,
    motion: &mut Motion,
    pairs: &Pairs,
    contacts: &mut Contacts,
    lists: Lists<'_>,
    solver: &mut Solver,
) -> Vec<Notice> {
    let Lists { wake, ties, .. } = lists;
    ties.welds.spread(step, motion, wake, solver);
    if wake.slack {
        publish_nudges(step, contacts, lists, solver);
    }
    keep_loads(step, motion, contacts, solver, |body| nudge(lists, solver, body));
    solver.ties.keep(step, motion, ties);
    reactions::run(step, motion, wake, contacts, ties, solver);
    let mut breaks = Vec::new();
    if step.model.census.breakable > 0 {
        ties.snap(step.model, motion, &mut breaks);
    }
    let failed = move_bodies(step, motion, lists, solver);
    solver.halts.run(step, motion, pairs, wake);
    solver.islands.run(step, motion, lists, contacts, &breaks);
    faults::disable(step, motion, &failed);
    breaks.extend(failed);
    breaks
}

fn nudge(Lists { wake, ties, .. }: Lists<'_>, solver: &Solver, body: u32) -> Vec3 {
    let published = || solver.published.as_flattened()[ties.welds.carrier(wake.place(body)) as usize];
    if wake.slack { cast::<Row, Spatial>(published()).linear } else { Vec3::ZERO }
}

fn keep_loads(
    step: Step<'_>,
    motion: &Motion,
    contacts: &mut Contacts,
    solver: &Solver,
    nudge: impl Fn(u32) -> Vec3 + Sync,
) {
    let per_second = step.substep().recip();
    step.spread.each(contacts.blocks.par_iter_mut(), 1, |block| {
        let mut flags = 0;
        block.slack = false;
        for (number, &(place, _)) in (block.first..).zip(&block.solved) {
            let (manifold, batch, i) =
                (&mut block.manifolds[place as usize], &solver.constraints[number / LANES], number % LANES);
            let (tangent, grip) = (lane(&batch.frame.tangent, i), sound(lane(&batch.grip, i) * per_second));
            let loads = Vec4::from(batch.impulses.each_ref().map(|row| row.0[i])) * per_second;
            manifold.loads = sound_quad(loads);
            (manifold.grip, manifold.twist) = (tangent * grip.x + manifold.normal.cross(tangent) * grip.y, grip.z);
            manifold.brake = Vec3::ZERO;
            if let Some(extras) = solver.extras.get(number / LANES).filter(|_| manifold.brake_arm > 0.0) {
                let brake = extras.brakes.impulse.map(|row| row.0[i] * per_second);
                manifold.brake = sound(tangent * brake[0] + manifold.normal.cross(tangent) * brake[1]);
            }
            manifold.impulse = if batch.impulse.0[i] <= BLOWN_UP { batch.impulse.0[i] } else { 0.0 };
            if manifold.slack > 0.0 {
                let apart = nudge(manifold.body_b) - nudge(manifold.body_a);
                manifold.slack = (manifold.slack
                    - apart.dot(manifold.normal).max(SLACK_DECAY * most_nudge(manifold, step)))
                .max(0.0);
                block.slack |= manifold.slack > 0.0;
            }
            flags |= manifold.state % REVISION_UNIT;
        }
        if flags != 0 || (!block.quiet && step.model.census.logged > 0) {
            events::touches(step.model, motion, &mut block.manifolds, &mut block.notices);
        }
    });
}

/// Returns the notices of those that failed.
fn move_bodies(step: Step<'_>, motion: &mut Motion, lists: Lists<'_>, solver: &Solver) -> Vec<Notice> {
    let failed = Mutex::new(Vec::new());
    let Lists { wake, ties, links } = lists;
    let (time_step, next) = (step.settings.time_step, stamp(motion.steps + 1));
    let Motion { poses, previous, velocities, forces, .. } = motion;
    let poses = (poses.par_chunks_mut(WORD), previous.par_chunks_mut(WORD));
    let words = (poses, velocities.par_chunks_mut(WORD), forces.par_chunks_mut(WORD)).into_par_iter().enumerate();
    step.spread.each(words, BODY_GRAIN * LANES / WORD, |(word, ((poses, previous), velocities, forces))| {
        for bit in bits(step.model.moving_bodies.word(word)) {
            let slot = word * WORD + bit;
            let place = wake.places[slot] as usize;
            if place == 0 {
                continue;
            }
            let (body, velocity) = (&step.model.bodies[slot], &mut velocities[bit]);
            let (movers, i) = (&solver.movers[place / LANES], place % LANES);
            let shift = limit(lane(&movers.moved[0], i), MAX_SPEED * time_step);
            let turn = limit(lane(&movers.moved[1], i), MAX_SPIN * time_step);
            let moved = Spatial::new(shift + nudge(lists, solver, slot as u32), turn);
            if let Some(notice) = faults::notice(slot as u32, poses[bit].position, velocity, shift) {
                failed.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
                // It keeps its island awake.
                (previous[bit], velocity.calm) = (poses[bit], 0.0);
                continue;
            }
            let speed = velocity.linear.length();
            velocity.linear = tame(lane(&movers.velocity[0], i), MAX_SPEED);
            velocity.angular = tame(lane(&movers.velocity[1], i), MAX_SPIN);
            (previous[bit], forces[bit]) = (poses[bit], Spatial::ZERO);
            let is_top = body.jointed != 0 && body.kind == DYNAMIC;
            let followed = is_top.then(|| sound_turn(quat_lane(&solver.tops[place / LANES].turn, i)));
            advance(body, &mut poses[bit], &mut velocity.angular, &moved, followed, time_step);

            let links = links.count(ties.welds.carrier(place as u32) as usize);
            velocity.calm = calm_after(step, body, velocity, speed, &moved, links);
            if body.kind == DYNAMIC || !velocity.is_still() {
                velocity.rest = next;
            }
        }
    });
    failed.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn most_nudge(manifold: &Manifold, step: Step<'_>) -> f32 {
    SLACK_SPEED * (manifold.margin * (1.0 / MARGIN)).sqrt() * step.settings.time_step
}

/// Bodies that were born overlapping are moved apart, each by the mean of what its manifolds ask, and gain no speed.
fn publish_nudges(step: Step<'_>, contacts: &Contacts, Lists { wake, ties, links }: Lists<'_>, solver: &mut Solver) {
    let bodies = &step.model.bodies;
    step.spread.each(solver.pushes.par_iter_mut().enumerate(), CONSTRAINT_GRAIN, |(batch, pushes)| {
        *pushes = Default::default();
        let manifolds = contacts.starting_at(batch * LANES).map(|(manifold, _)| manifold).take(LANES).enumerate();
        for (i, manifold) in manifolds.filter(|(_, manifold)| manifold.slack > 0.0) {
            let [a, b] = ties.welds.seats(step, wake, [manifold.body_a, manifold.body_b]).map(|seat| seat.inverse_mass);
            let apart = manifold.normal * manifold.slack.min(most_nudge(manifold, step));
            // The spare word counts the manifolds that ask.
            pushes[0][i] = cast(Spatial { linear: apart * (-a / (a + b)), spare_a: 1.0, ..Spatial::ZERO });
            pushes[1][i] = cast(Spatial { linear: apart * (b / (a + b)), spare_a: 1.0, ..Spatial::ZERO });
        }
    });
    let pushes = solver.pushes.as_flattened().as_flattened();
    let batches = solver.published.par_iter_mut().zip(wake.slots.par_chunks(LANES));
    step.spread.each(batches.enumerate(), BODY_GRAIN, |(batch, (nudges, slots))| {
        let sums: [Spatial; LANES] = cast(dispatch!(step.level, simd => links.sum_rows(simd, batch, pushes)));
        for ((nudge, sum), &slot) in nudges.iter_mut().zip(sums).zip(slots) {
            let free = bodies.get(slot as usize).map_or(Vec3::ZERO, Body::free_linear);
            *nudge = cast(Spatial::new(sum.linear * free / sum.spare_a.max(1.0), Vec3::ZERO));
        }
    });
}

fn tame(velocity: Vec3, most: f32) -> Vec3 {
    Vec3::select(velocity.abs().cmplt(Vec3::splat(MIN_SPEED)), Vec3::ZERO, limit(velocity, most))
}

/// For a load. One that moved a body is never kept: see `faults`. NaN fails the comparison too.
pub fn sound(result: Vec3) -> Vec3 {
    Vec3::select(result.abs().cmple(Vec3::splat(BLOWN_UP)), result, Vec3::ZERO)
}

pub fn sound_quad(result: Vec4) -> Vec4 {
    Vec4::select(result.abs().cmple(Vec4::splat(BLOWN_UP)), result, Vec4::ZERO)
}

pub fn sound_turn(turn: Quat) -> Quat {
    if turn.length_squared() > 0.5 { turn } else { Quat::IDENTITY }
}

/// Moves a body about its centre of mass. `followed` is its turn if the substeps have followed that.
fn advance(body: &Body, pose: &mut Pose, spin: &mut Vec3, moved: &Spatial, followed: Option<Quat>, time_step: f32) {
    let rotation = if let Some(turn) = followed {
        (turn * pose.rotation).normalize()
    } else if body.tumbles() && spin.length() * time_step > GYRO_MIN_TURN {
        // Free flight accounts for the turn at the final spin. The rest is what forces and contacts did.
        let start = turn_by(moved.angular - *spin * time_step) * pose.rotation * body.axes;
        let (turn, local) = tumble(body.inverse_inertia.into(), start.conjugate() * Vec3A::from(*spin), time_step);
        let end = (start * turn).normalize();
        *spin = (end * local).into();
        end * body.axes.conjugate()
    } else if moved.angular != Vec3::ZERO {
        let [x, y, z, _] = pose.lost_turn.to_le_bytes().map(|byte| f32::from(byte as i8));
        let turn = turn_by(moved.angular + Vec3::new(x, y, z) * LOST_TURN_UNIT);
        let rotation = (turn * pose.rotation).normalize();
        pose.lost_turn = lost_turn(turn, pose.rotation, rotation);
        rotation
    } else {
        pose.rotation
    };
    pose.position += moved.linear + (pose.rotation * body.center - rotation * body.center);
    pose.rotation = rotation;
}

/// What rounding took from a turn.
fn lost_turn(turn: Quat, from: Quat, to: Quat) -> u32 {
    let units = (turn - (to - from) * from.conjugate()).xyz() * (2.0 / LOST_TURN_UNIT);
    let [x, y, z] = units.to_array().map(|units| (units + 0.5f32.copysign(units)) as i8 as u8);
    u32::from_le_bytes([x, y, z, 0])
}

/// Torque-free motion on the principal axes: the turn over a step, and the spin after it.
///
/// This is the gyroscopic term, by the implicit midpoint rule, which keeps both the energy and the size of the angular
/// momentum. An explicit step would gain energy, and a fully implicit one would lose it.
pub fn tumble(inverse_inertia: Vec3A, start: Vec3A, time_step: f32) -> (Quat, Vec3A) {
    let inertia = inverse_inertia.recip();
    let rates =
        ((inertia.yzx() - inertia.zxy()) * inverse_inertia).clamp(Vec3A::splat(-BLOWN_UP), Vec3A::splat(BLOWN_UP));
    let needed = start.length() * time_step * rates.abs().max_element().max(1.0) / GYRO_SLICE;
    let slices = needed.ceil().clamp(1.0, GYRO_SLICES);
    let slice = time_step / slices;
    let half_rates = rates * (0.5 * slice * (slices / needed).min(1.0));
    let (mut turn, mut spin) = (Quat::IDENTITY, start);
    for _ in 0..slices as u32 {
        let mut middle = spin;
        for _ in 0..GYRO_ITERATIONS {
            middle = spin + half_rates * middle.yzx() * middle.zxy();
        }
        (turn, spin) = (turn * turn_by((middle * slice).into()), 2.0 * middle - spin);
    }
    // What the iteration and rounding left over must not add up over a long flight.
    let weights = inertia / inertia.max_element();
    (turn, spin * (weights.dot(start * start) / weights.dot(spin * spin).max(TINY)).sqrt())
}

/// The rotation by a vector's length about its direction.
///
/// A series and repeated doubling, as in the shaders, where `sin` may be good to only 11 bits.
fn turn_by(turn: Vec3) -> Quat {
    let (mut half, mut doublings) = (0.5 * turn, 0);
    while half.length_squared() > SERIES_RANGE && doublings < MAX_DOUBLINGS {
        (half, doublings) = (0.5 * half, doublings + 1);
    }
    let square = half.length_squared();
    let sinc = 1.0 - square * (1.0 / 6.0) * (1.0 - square * (1.0 / 20.0) * (1.0 - square * (1.0 / 42.0)));
    let cos = 1.0 - square * 0.5 * (1.0 - square * (1.0 / 12.0) * (1.0 - square * (1.0 / 30.0)));
    (0..doublings).fold(Quat::from_vec4((half * sinc).extend(cos)), |rotation, _| (rotation * rotation).normalize())
}
