//! The finish phase: takes up slack, moves the bodies and keeps the contact forces.

use super::batch::lane;
use super::contacts::Contacts;
use super::lanes::{LANES, Row};
use super::links::Links;
use super::substeps::{BODY_GRAIN, CONSTRAINT_GRAIN};
use super::{Solver, Step};
use crate::state::constants::*;
use crate::state::{Body, Motion, Pose, Spatial, limit};
use bytemuck::cast;
use fearless_simd::dispatch;
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles, Vec4};
use rayon::prelude::*;

pub fn run(step: Step<'_>, motion: &mut Motion, contacts: &mut Contacts, links: &Links, solver: &mut Solver) {
    let slack = contacts.has_slack();
    if slack {
        publish_nudges(step, contacts, links, solver);
    }
    let nudges = solver.published.as_flattened();
    let nudge = |body: usize| if slack { cast::<Row, Spatial>(nudges[body]).linear } else { Vec3::ZERO };

    let (poses, previous) = (motion.poses.par_chunks_mut(LANES), motion.previous.par_chunks_mut(LANES));
    let bodies = (&solver.movers, poses, previous, motion.velocities.par_chunks_mut(LANES));
    step.spread.each(
        bodies.into_par_iter().enumerate(),
        BODY_GRAIN,
        |(batch, (movers, poses, previous, velocities))| {
            previous.copy_from_slice(poses);
            for (i, (pose, velocity)) in poses.iter_mut().zip(velocities).enumerate() {
                let body = &step.model.bodies[batch * LANES + i];
                if body.kind > STATIC {
                    let shift = limit(sound(lane(&movers.moved[0], i)), MAX_SPEED * step.settings.time_step);
                    let turn = limit(sound(lane(&movers.moved[1], i)), MAX_SPIN * step.settings.time_step);
                    let moved = Spatial::new(shift + nudge(batch * LANES + i), turn);
                    velocity.linear = tame(lane(&movers.velocity[0], i), MAX_SPEED);
                    velocity.angular = tame(lane(&movers.velocity[1], i), MAX_SPIN);
                    advance(body, pose, &mut velocity.angular, &moved, step.settings.time_step);
                }
            }
        },
    );

    let per_second = step.substep().recip();
    step.spread.each(contacts.blocks.par_iter_mut(), 2, |block| {
        for (number, manifold) in (block.first..).zip(&mut block.manifolds) {
            let (batch, i) = (&solver.constraints[number / LANES], number % LANES);
            let (tangent, grip) = (lane(&batch.frame.tangent, i), sound(lane(&batch.grip, i) * per_second));
            let loads = Vec4::from(batch.impulses.each_ref().map(|row| row.0[i])) * per_second;
            manifold.loads = Vec4::select(loads.abs().cmple(Vec4::splat(BLOWN_UP)), loads, Vec4::ZERO);
            (manifold.grip, manifold.twist) = (tangent * grip.x + manifold.normal.cross(tangent) * grip.y, grip.z);
            if manifold.slack > 0.0 {
                let apart = nudge(manifold.body_b as usize) - nudge(manifold.body_a as usize);
                manifold.slack = (manifold.slack - apart.dot(manifold.normal)).max(0.0);
            }
        }
    });
}

/// Bodies that were born overlapping are moved apart, each by the mean of what its manifolds ask, and gain no speed.
fn publish_nudges(step: Step<'_>, contacts: &Contacts, links: &Links, solver: &mut Solver) {
    let bodies = &step.model.bodies;
    step.spread.each(solver.pushes.par_iter_mut().enumerate(), CONSTRAINT_GRAIN, |(batch, pushes)| {
        *pushes = Default::default();
        let manifolds = contacts.starting_at(batch * LANES).take(LANES).enumerate();
        for (i, manifold) in manifolds.filter(|(_, manifold)| manifold.slack > 0.0) {
            let [a, b] = [manifold.body_a, manifold.body_b].map(|body| bodies[body as usize].inverse_mass);
            let apart = manifold.normal * manifold.slack.min(SLACK_SPEED * step.settings.time_step);
            // The spare word counts the manifolds that ask.
            pushes[0][i] = cast(Spatial { linear: apart * (-a / (a + b)), spare_a: 1.0, ..Spatial::ZERO });
            pushes[1][i] = cast(Spatial { linear: apart * (b / (a + b)), spare_a: 1.0, ..Spatial::ZERO });
        }
    });
    let pushes = solver.pushes.as_flattened().as_flattened();
    let batches = solver.published.par_iter_mut().zip(bodies.par_chunks(LANES));
    step.spread.each(batches.enumerate(), BODY_GRAIN, |(batch, (nudges, bodies))| {
        let sums: [Spatial; LANES] = cast(dispatch!(step.level, simd => links.sum_rows(simd, batch, pushes)));
        for ((nudge, sum), body) in nudges.iter_mut().zip(sums).zip(bodies) {
            *nudge = cast(Spatial::new(sum.linear * body.free_linear() / sum.spare_a.max(1.0), Vec3::ZERO));
        }
    });
}

fn tame(velocity: Vec3, most: f32) -> Vec3 {
    Vec3::select(velocity.abs().cmplt(Vec3::splat(MIN_SPEED)), Vec3::ZERO, limit(sound(velocity), most))
}

/// NaN fails the comparison too.
fn sound(result: Vec3) -> Vec3 {
    Vec3::select(result.abs().cmple(Vec3::splat(BLOWN_UP)), result, Vec3::ZERO)
}

/// Moves a body about its centre of mass.
fn advance(body: &Body, pose: &mut Pose, spin: &mut Vec3, moved: &Spatial, time_step: f32) {
    let inverse = body.inverse_inertia;
    let uneven = inverse.x != inverse.y || inverse.y != inverse.z;
    let rotation = if uneven && body.locks >> 3 == 0 && spin.length() * time_step > GYRO_MIN_TURN {
        // Free flight accounts for the turn at the final spin. The rest is what forces and contacts did.
        let start = turn_by(moved.angular - *spin * time_step) * pose.rotation * body.axes;
        let (turn, local) = tumble(inverse.into(), start.conjugate() * Vec3A::from(*spin), time_step);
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
fn tumble(inverse_inertia: Vec3A, start: Vec3A, time_step: f32) -> (Quat, Vec3A) {
    let inertia = inverse_inertia.recip();
    let rates = (inertia.yzx() - inertia.zxy()) * inverse_inertia;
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
