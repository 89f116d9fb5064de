//! The finish phase: keeps the contact forces, takes up slack and moves the bodies.
//!
//! It also runs `reactions`, `event_buffer`, `faults`, `clamp_motion` and `sleep`.

use super::batch::{CONSTRAINT_GRAIN, lane};
use super::substeps::BODY_GRAIN;
use crate::cpu::broad_phase::Pairs;
use crate::cpu::constraints::weld::reactions;
use crate::cpu::islands::sleep::sleep_timer_after;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Lists, Solver, Step, events, faults};
use crate::simd::quat::quat_lane;
use crate::simd::{LANES, Row};
use crate::state::slots::{WORD, bits};
use crate::state::*;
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
) -> Vec<RawEvent> {
    let Lists { wake, edges, .. } = lists;
    edges.welds.scatter(step, motion, wake, solver);
    if wake.hidden_depth {
        publish_nudges(step, contacts, lists, solver);
    }
    cache_contacts(step, motion, contacts, solver, |body| nudge(lists, solver, body));
    solver.edges.keep(step, motion, edges);
    reactions::run(step, motion, wake, contacts, edges, solver);
    let mut breaks = Vec::new();
    if step.model.features.breakable > 0 {
        edges.snap(step.model, motion, &mut breaks);
    }
    let failed = move_bodies(step, motion, lists, solver);
    solver.ccd.run(step, motion, pairs, wake);
    solver.islands.run(step, motion, lists, contacts, &breaks);
    faults::disable(step, motion, &failed);
    breaks.extend(failed);
    breaks
}

fn nudge(Lists { wake, edges, .. }: Lists<'_>, solver: &Solver, body: u32) -> Vec3 {
    let published = || solver.published.as_flattened()[edges.welds.carrier(wake.index(body)) as usize];
    if wake.hidden_depth { cast::<Row, Spatial>(published()).linear } else { Vec3::ZERO }
}

fn cache_contacts(
    step: Step<'_>,
    motion: &Motion,
    contacts: &mut Contacts,
    solver: &Solver,
    nudge: impl Fn(u32) -> Vec3 + Sync,
) {
    let per_second = step.substep().recip();
    step.parallel.for_each(contacts.blocks.par_iter_mut(), 1, |block| {
        let mut flags = 0;
        block.hidden_depth = false;
        for (number, &(index, _)) in (block.first..).zip(&block.solved) {
            let (manifold, batch, i) =
                (&mut block.manifolds[index as usize], &solver.constraints[number / LANES], number % LANES);
            let (tangent, friction_impulse) =
                (lane(&batch.frame.tangent, i), sanitize(lane(&batch.friction_impulse, i) * per_second));
            let loads = Vec4::from(batch.impulses.each_ref().map(|row| row.0[i])) * per_second;
            manifold.normal_forces = sanitize_quad(loads);
            (manifold.friction_force, manifold.twist) = (
                tangent * friction_impulse.x + manifold.normal.cross(tangent) * friction_impulse.y,
                friction_impulse.z,
            );
            manifold.rolling_torque = Vec3::ZERO;
            if let Some(extras) = solver.extras.get(number / LANES).filter(|_| manifold.rolling_arm > 0.0) {
                let rolling_impulse = extras.rolling.impulse.map(|row| row.0[i] * per_second);
                manifold.rolling_torque =
                    sanitize(tangent * rolling_impulse[0] + manifold.normal.cross(tangent) * rolling_impulse[1]);
            }
            manifold.impulse = if batch.impulse.0[i] <= HUGE { batch.impulse.0[i] } else { 0.0 };
            if manifold.hidden_depth > 0.0 {
                let apart = nudge(manifold.body_b) - nudge(manifold.body_a);
                manifold.hidden_depth = (manifold.hidden_depth
                    - apart.dot(manifold.normal).max(DEPENETRATION_DECAY * most_nudge(manifold, step)))
                .max(0.0);
                block.hidden_depth |= manifold.hidden_depth > 0.0;
            }
            flags |= manifold.state % REVISION_UNIT;
        }
        if flags != 0 || (!block.quiet && step.model.features.reporting > 0) {
            events::touches(step.model, motion, &mut block.manifolds, &mut block.raw_events);
        }
    });
}

/// Returns the notices of those that failed.
fn move_bodies(step: Step<'_>, motion: &mut Motion, lists: Lists<'_>, solver: &Solver) -> Vec<RawEvent> {
    let failed = Mutex::new(Vec::new());
    let Lists { wake, edges, graph } = lists;
    let (time_step, next) = (step.settings.time_step, stamp(motion.steps + 1));
    let Motion { poses, previous, velocities, forces, .. } = motion;
    let poses = (poses.par_chunks_mut(WORD), previous.par_chunks_mut(WORD));
    let words = (poses, velocities.par_chunks_mut(WORD), forces.par_chunks_mut(WORD)).into_par_iter().enumerate();
    step.parallel.for_each(words, BODY_GRAIN * LANES / WORD, |(word, ((poses, previous), velocities, forces))| {
        for bit in bits(step.model.moving_bodies.word(word)) {
            let slot = word * WORD + bit;
            let index = wake.indices[slot] as usize;
            if index == 0 {
                continue;
            }
            let (body, velocity) = (&step.model.bodies[slot], &mut velocities[bit]);
            let (solver_bodies, i) = (&solver.solver_bodies[index / LANES], index % LANES);
            let shift = limit(lane(&solver_bodies.moved[0], i), MAX_SPEED * time_step);
            let turn = limit(lane(&solver_bodies.moved[1], i), MAX_SPIN * time_step);
            let moved = Spatial::new(shift + nudge(lists, solver, slot as u32), turn);
            if let Some(raw_event) = faults::raw_event(slot as u32, poses[bit].position, velocity, shift) {
                failed.lock().unwrap_or_else(PoisonError::into_inner).push(raw_event);
                // It keeps its island awake.
                (previous[bit], velocity.sleep_timer) = (poses[bit], 0.0);
                continue;
            }
            let speed = velocity.linear.length();
            velocity.linear = tame(lane(&solver_bodies.velocity[0], i), MAX_SPEED);
            velocity.angular = tame(lane(&solver_bodies.velocity[1], i), MAX_SPIN);
            (previous[bit], forces[bit]) = (poses[bit], Spatial::ZERO);
            let is_tracked = body.jointed != 0 && body.kind == DYNAMIC;
            let followed = is_tracked.then(|| sanitize_turn(quat_lane(&solver.rotations[index / LANES].turn, i)));
            advance(body, &mut poses[bit], &mut velocity.angular, &moved, followed, time_step);

            let graph = graph.count(edges.welds.carrier(index as u32) as usize);
            velocity.sleep_timer = sleep_timer_after(step, body, velocity, speed, &moved, graph);
            if body.kind == DYNAMIC || !velocity.is_still() {
                velocity.rest = next;
            }
        }
    });
    failed.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn most_nudge(manifold: &Manifold, step: Step<'_>) -> f32 {
    DEPENETRATION_SPEED * (manifold.margin * (1.0 / MARGIN)).sqrt() * step.settings.time_step
}

/// Bodies that were born overlapping are moved apart, each by the mean of what its manifolds ask, and gain no speed.
fn publish_nudges(step: Step<'_>, contacts: &Contacts, Lists { wake, edges, graph }: Lists<'_>, solver: &mut Solver) {
    let bodies = &step.model.bodies;
    step.parallel.for_each(
        solver.body_impulses.par_iter_mut().enumerate(),
        CONSTRAINT_GRAIN,
        |(batch, body_impulses)| {
            *body_impulses = Default::default();
            let manifolds = contacts.starting_at(batch * LANES).map(|(manifold, _)| manifold).take(LANES).enumerate();
            for (i, manifold) in manifolds.filter(|(_, manifold)| manifold.hidden_depth > 0.0) {
                let [a, b] = edges
                    .welds
                    .body_refs(step, wake, [manifold.body_a, manifold.body_b])
                    .map(|body_ref| body_ref.inverse_mass);
                let apart = manifold.normal * manifold.hidden_depth.min(most_nudge(manifold, step));
                // The spare word counts the manifolds that ask.
                body_impulses[0][i] = cast(Spatial { linear: apart * (-a / (a + b)), weight: 1.0, ..Spatial::ZERO });
                body_impulses[1][i] = cast(Spatial { linear: apart * (b / (a + b)), weight: 1.0, ..Spatial::ZERO });
            }
        },
    );
    let body_impulses = solver.body_impulses.as_flattened().as_flattened();
    let batches = solver.published.par_iter_mut().zip(wake.slots.par_chunks(LANES));
    step.parallel.for_each(batches.enumerate(), BODY_GRAIN, |(batch, (nudges, slots))| {
        let sums: [Spatial; LANES] = cast(dispatch!(step.level, simd => graph.sum_rows(simd, batch, body_impulses)));
        for ((nudge, sum), &slot) in nudges.iter_mut().zip(sums).zip(slots) {
            let free = bodies.get(slot as usize).map_or(Vec3::ZERO, Body::free_linear);
            *nudge = cast(Spatial::new(sum.linear * free / sum.weight.max(1.0), Vec3::ZERO));
        }
    });
}

fn tame(velocity: Vec3, most: f32) -> Vec3 {
    Vec3::select(velocity.abs().cmplt(Vec3::splat(MIN_SPEED)), Vec3::ZERO, limit(velocity, most))
}

/// For a load. One that moved a body is never kept: see `faults`. NaN fails the comparison too.
pub fn sanitize(result: Vec3) -> Vec3 {
    Vec3::select(result.abs().cmple(Vec3::splat(HUGE)), result, Vec3::ZERO)
}

pub fn sanitize_quad(result: Vec4) -> Vec4 {
    Vec4::select(result.abs().cmple(Vec4::splat(HUGE)), result, Vec4::ZERO)
}

pub fn sanitize_turn(turn: Quat) -> Quat {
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
    let rates = ((inertia.yzx() - inertia.zxy()) * inverse_inertia).clamp(Vec3A::splat(-HUGE), Vec3A::splat(HUGE));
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
