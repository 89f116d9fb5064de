//! Integrates each body's pose from its motion in the substeps, in the finish phase.

use super::bodies::{BODY_GRAIN, Bodies};
use super::sanitize_turn;
use crate::cpu::{Lists, Step, faults};
use crate::cpu::{constraints::contact::depenetration, islands::sleep::sleep_timer_after};
use crate::portable::{PortableQuat, PortableVector};
use crate::simd::{LANES, lane, quat::quat_lane};
use crate::state::slots::{WORD, bits};
use crate::state::*;
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Moves the awake bodies and updates their sleep timers. Returns the fault events of any that it disables.
pub fn move_bodies(step: Step<'_>, motion: &mut Motion, lists: Lists<'_>, bodies: &Bodies) -> Vec<RawEvent> {
    let failed = Mutex::new(Vec::new());
    let Lists { wake, welds, graph } = lists;
    let (time_step, next) = (step.settings.time_step, stamp(motion.steps + 1));
    let Motion { poses, previous, velocities, forces, .. } = motion;
    let poses = (poses.par_chunks_mut(WORD), previous.par_chunks_mut(WORD));
    let words = (poses, velocities.par_chunks_mut(WORD), forces.par_chunks_mut(WORD)).into_par_iter().enumerate();
    step.parallel.for_each(words, BODY_GRAIN * LANES / WORD, |(word, ((poses, previous), velocities, forces))| {
        for bit in bits(step.model.moving_bodies.word(word)) {
            let slot = word * WORD + bit;
            let index = wake.indices[slot] as usize;
            if index == 0 || !step.owns(slot as u32) {
                continue;
            }
            let (body, velocity) = (&step.model.bodies[slot], &mut velocities[bit]);
            let (batch, i) = (&bodies.batches[index / LANES], index % LANES);
            let shift = limit(lane(&batch.moved[0], i), MAX_SPEED * time_step);
            let turn = limit(lane(&batch.moved[1], i), MAX_SPIN * time_step);
            let moved = Spatial::new(shift + depenetration::shift_of(lists, bodies, slot as u32), turn);
            if let Some(event) = faults::check_body(slot as u32, poses[bit].position, velocity, shift) {
                failed.lock().unwrap_or_else(PoisonError::into_inner).push(event);
                // A body with a fault keeps its island awake.
                (previous[bit], velocity.sleep_timer) = (poses[bit], 0.0);
                continue;
            }
            let speed = velocity.linear.length();
            velocity.linear = clamp_velocity(lane(&batch.velocity[0], i), MAX_SPEED);
            velocity.angular = clamp_velocity(lane(&batch.velocity[1], i), MAX_SPIN);
            let is_in_fluid = forces[bit].weight > 2.0 * MIN_DRAG;
            (previous[bit], forces[bit]) = (poses[bit], Spatial::ZERO);
            let followed = bodies.rotations.get(index / LANES).and_then(|rotations| {
                let Some(axis) = rotations.roller_axis(i) else {
                    let is_tracked = (body.jointed != 0 || rotations.tumbles(i)) && body.kind == DYNAMIC;
                    return is_tracked.then(|| sanitize_turn(quat_lane(&rotations.turn, i)));
                };
                let swing = turn_by(turn.reject_from_normalized(axis));
                velocity.angular = limit(swing.rotate(velocity.angular), MAX_SPIN);
                Some(swing * turn_by(turn.project_onto_normalized(axis)))
            });
            advance(body, &mut poses[bit], &mut velocity.angular, &moved, followed, time_step);

            let links = graph.count(welds.carrier(index as u32) as usize);
            velocity.sleep_timer = sleep_timer_after(step, body, velocity, speed, &moved, (links, is_in_fluid));
            if body.kind == DYNAMIC || !velocity.is_still() {
                velocity.rest = next;
            }
        }
    });
    failed.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn clamp_velocity(velocity: Vec3, max_speed: f32) -> Vec3 {
    Vec3::select(velocity.abs().cmplt(Vec3::splat(MIN_SPEED)), Vec3::ZERO, limit(velocity, max_speed))
}

/// Moves a body about its centre of mass. `followed` is its rotation over the step, if the substeps integrated that.
fn advance(body: &Body, pose: &mut Pose, spin: &mut Vec3, moved: &Spatial, followed: Option<Quat>, time_step: f32) {
    let rotation = if let Some(turn) = followed {
        (turn * pose.rotation).normalized()
    } else if body.tumbles() && spin.length() * time_step > GYRO_MIN_TURN {
        // Torque-free motion covers the rotation at the final spin. The remainder is due to forces and contacts.
        let (axes, rod) = (pose.rotation * body.axes, body.rod_axis());
        let [rest, own] = [moved.angular - *spin * time_step, *spin].map(|it| axes.conjugate().rotate(Vec3A::from(it)));
        // A rod's spin about its length goes with its swing. Left behind, it would become a far more energetic tumble.
        let (swing, twist) = (turn_by((rest - rest * rod).into()), turn_by((rest * rod).into()));
        let turned = if rod == Vec3A::ZERO { swing.conjugate().rotate(own) } else { twist.conjugate().rotate(own) };
        // The solver gave the body its energy at the first rotation, and the same spin has another at the second.
        let own = with_energy_of(own, turned, body);
        let (start, (turn, local)) = (axes * swing * twist, tumble(body, own, time_step));
        let end = (start * turn).normalized();
        *spin = end.rotate(local).into();
        end * body.axes.conjugate()
    } else if moved.angular != Vec3::ZERO {
        let [x, y, z, _] = pose.lost_turn.to_le_bytes().map(|byte| f32::from(byte as i8));
        let turn = turn_by(moved.angular + Vec3::new(x, y, z) * LOST_TURN_UNIT);
        let rotation = (turn * pose.rotation).normalized();
        pose.lost_turn = lost_turn(turn, pose.rotation, rotation);
        rotation
    } else {
        pose.rotation
    };
    *pose = Pose {
        rotation,
        ..pose.shifted(moved.linear + (pose.rotation.rotate(body.center) - rotation.rotate(body.center)))
    };
}

/// The part of `turn` that rounding dropped between `from` and `to`, packed for `Pose::lost_turn`.
fn lost_turn(turn: Quat, from: Quat, to: Quat) -> u32 {
    let units = (turn - (to - from) * from.conjugate()).xyz() * (2.0 / LOST_TURN_UNIT);
    let [x, y, z] = units.to_array().map(|units| (units + 0.5f32.copysign(units)) as i8 as u8);
    u32::from_le_bytes([x, y, z, 0])
}

/// Torque-free motion on the principal axes. Returns the rotation over a step, and the final angular velocity.
///
/// It integrates the gyroscopic term by the implicit midpoint rule, which conserves both the energy and the magnitude
/// of the angular momentum. An explicit step would gain energy, and a fully implicit one would lose it.
pub fn tumble(body: &Body, start: Vec3A, time_step: f32) -> (Quat, Vec3A) {
    let inverse_inertia = Vec3A::from(body.inverse_inertia);
    let inertia = inverse_inertia.recip();
    let rates = ((inertia.yzx() - inertia.zxy()) * inverse_inertia).clamp(Vec3A::splat(-HUGE), Vec3A::splat(HUGE));
    let needed = start.length() * time_step * rates.abs().max_element().max(1.0) / GYRO_SLICE;
    let slices = needed.ceil().clamp(1.0, GYRO_SLICES);
    let slice = time_step / slices;
    // Too fast a spin precesses at only this part of its rate. A rod twists by the rest afterwards, which is as good.
    let resolved = (slices / needed).min(1.0);
    let (half_rates, later) = (rates * (0.5 * slice * resolved), body.rod_axis() * (1.0 - resolved));
    let (mut turn, mut spin) = (Quat::IDENTITY, start);
    for _ in 0..slices as u32 {
        let mut middle = spin;
        for _ in 0..GYRO_ITERATIONS {
            middle = spin + half_rates * middle.yzx() * middle.zxy();
        }
        (turn, spin) = (turn * turn_by(((middle - middle * later) * slice).into()), 2.0 * middle - spin);
    }
    let twist = turn_by((spin * later * time_step).into());
    (turn, spin) = (turn * twist, twist.conjugate().rotate(spin));
    // The rule keeps the momentum's size, but lets its direction in the world drift. This turns it back.
    let weights = inertia / inertia.max_element();
    let (now, before) = (turn.rotate(weights * spin), weights * start);
    let scale = (now.length_squared() * before.length_squared()).max(TINY).sqrt().recip();
    let turn =
        Quat::from_vec4((now.cross3(before) * scale).extend(1.0 + now.dot(before).abs() * scale)).normalized() * turn;
    // Rescale to the initial energy, so that iteration and rounding errors do not accumulate over a long flight.
    (turn, with_energy_of(start, spin, body))
}

/// Scales `spin` to the kinetic energy of `other`. Both are on the principal axes.
fn with_energy_of(other: Vec3A, spin: Vec3A, body: &Body) -> Vec3A {
    let weights = body.inverse_inertia.min_element() / Vec3A::from(body.inverse_inertia);
    spin * (weights.dot(other * other) / weights.dot(spin * spin).max(TINY)).sqrt()
}

/// Converts a rotation vector to a quaternion by a series and doubling, as the GPU's `sin` may have only 11 good bits.
pub fn turn_by(turn: Vec3) -> Quat {
    let (mut half, mut doublings) = (0.5 * turn, 0);
    while half.length_squared() > SERIES_RANGE && doublings < MAX_DOUBLINGS {
        (half, doublings) = (0.5 * half, doublings + 1);
    }
    let square = half.length_squared();
    let sinc = 1.0 - square * (1.0 / 6.0) * (1.0 - square * (1.0 / 20.0) * (1.0 - square * (1.0 / 42.0)));
    let cos = 1.0 - square * 0.5 * (1.0 - square * (1.0 / 12.0) * (1.0 - square * (1.0 / 30.0)));
    (0..doublings).fold(Quat::from_vec4((half * sinc).extend(cos)), |rotation, _| (rotation * rotation).normalized())
}
