//! Adds the force volumes' gravity, buoyancy and drag to the bodies' forces, in the wake phase. The GPU version is
//! `shaders/volumes/forces.wgsl`.
//!
//! The part of drag that is proportional to a body's own velocity becomes damping. The substeps integrate that
//! implicitly, so a body of any density is stable.

mod immersion;

pub use immersion::frontal_area;

use super::Step;
use super::narrow_phase::side::Side;
use crate::portable::PortableQuat;
use crate::state::slots::{WORD, bits};
use crate::state::*;
use glam::{Mat3A, Quat, Vec3};
use immersion::{Shaped, boundary, immersed};
use rayon::prelude::*;

/// Requests the islands that sleep in a volume which moves, or has just been edited.
pub fn request_wakes(step: Step<'_>, motion: &Motion, requests: &mut Vec<u32>) {
    let model = step.model;
    let volumes = model.volumes.iter().map(|volume| Side::new(volume.collider, model, motion));
    for volume in volumes.filter(|side| side.velocity.rest == step.stamp) {
        for slot in model.moving_bodies.iter() {
            let island = motion.velocities[slot as usize].island();
            let reach = model.bodies[slot as usize].reach;
            requests.extend(island.filter(|_| distance_of(volume, center_in(step, motion, volume, slot)) < reach));
        }
    }
}

pub fn add_forces(step: Step<'_>, motion: &mut Motion) {
    if step.model.volumes.is_empty() {
        return;
    }
    let mut forces = std::mem::take(&mut motion.forces);
    step.parallel.for_each(forces.par_chunks_mut(WORD).enumerate(), 1, |(word, forces)| {
        for bit in bits(step.model.moving_bodies.word(word)) {
            let (slot, force) = ((word * WORD + bit) as u32, &mut forces[bit]);
            if step.model.is_dynamic(slot) && motion.velocities[slot as usize].rest == step.stamp && force.weight == 0.0
            {
                add_to(step, motion, slot, force);
            }
        }
    });
    motion.forces = forces;
}

/// The mean of the times at which the substeps begin, s. A force that is held for the step is taken there, or an orbit would decay.
fn mid_step(step: Step<'_>) -> f32 {
    0.5 * (step.settings.time_step - step.substep())
}

fn rotation_of(side: Side<'_>) -> Quat {
    side.pose.rotation * side.collider.rotation
}

/// A body's centre of mass in the frame of a volume's shape, in the middle of the step.
fn center_in(step: Step<'_>, motion: &Motion, volume: Side<'_>, slot: u32) -> Vec3 {
    let (pose, velocity) = (&motion.poses[slot as usize], &motion.velocities[slot as usize]);
    let travel = (velocity.linear - volume.velocity.linear) * mid_step(step);
    let middle = volume.pose.rotation.rotate(volume.collider.position);
    rotation_of(volume)
        .conjugate()
        .rotate(volume.pose.span_to(middle, pose, pose.rotation.rotate(step.model.center(slot))) + travel)
}

/// A lower bound on a point's distance from a volume, which is negative inside it.
fn distance_of(volume: Side<'_>, point: Vec3) -> f32 {
    boundary(volume, point, |_| 1.0, [Vec3::ZERO; 2]).w
}

fn add_to(step: Step<'_>, motion: &Motion, slot: u32, force: &mut Spatial) {
    let (model, body) = (step.model, &step.model.bodies[slot as usize]);
    let listed = |slot: u32| Some(slot).filter(|&slot| slot != NONE);
    let slots = std::iter::successors(listed(body.first_collider), |&it| listed(model.colliders[it as usize].next));
    let pieces = slots.map(|it| Side::new(it, model, motion)).filter(|piece| piece.collider.flags & SENSOR == 0);
    let near = model.volumes.iter().filter_map(|volume| {
        let side = Side::new(volume.collider, model, motion);
        let center = center_in(step, motion, side, slot);
        let distance = distance_of(side, center);
        let is_near = distance < body.reach && pieces.clone().any(|piece| piece.collider.may_touch(side.collider));
        is_near.then_some((volume, side, center, distance))
    });

    let (mut gravity, mut is_overridden, mut is_near) = (Vec3::ZERO, false, false);
    for (volume, side, center, distance) in near.clone() {
        if distance < 0.0 && !is_overridden {
            gravity += volume.gravity_at(center, rotation_of(side), body.reach);
            is_overridden = volume.overrides != 0;
        }
        is_near = true;
    }
    if !is_near {
        return;
    }
    gravity += if is_overridden { Vec3::ZERO } else { step.settings.gravity };
    force.linear += (gravity - step.settings.gravity) * (body.gravity_scale / body.inverse_mass);
    force.weight = MIN_DRAG;
    for (volume, side, center, _) in near.filter(|it| it.0.density > 0.0) {
        for piece in pieces.clone().filter(|piece| piece.collider.may_touch(side.collider)) {
            add_fluid(step, (volume, side), (body, center, gravity), piece, force);
        }
    }
}

/// Adds a fluid's forces on one piece of a body, whose centre of mass is at `center` in the fluid's frame.
fn add_fluid(
    step: Step<'_>,
    (volume, side): (&Volume, Side<'_>),
    (body, center, gravity): (&Body, Vec3, Vec3),
    piece: Side<'_>,
    force: &mut Spatial,
) {
    let (time_step, to_world, Velocity { linear, angular, .. }) =
        (step.settings.time_step, rotation_of(side), *piece.velocity);
    let half_turn = Quat::from_vec4((angular * (0.5 * mid_step(step))).extend(1.0)).normalized();
    let turned = to_world.conjugate() * half_turn * piece.pose.rotation;
    let (offset, rotation) = (turned.rotate(piece.collider.position - body.center), turned * piece.collider.rotation);
    let (shaped, axes) = (Shaped::of(piece), Mat3A::from_quat(rotation).transpose());
    let extent = |normal: Vec3| (axes * normal).abs().dot(piece.collider.half) + piece.collider.radius;
    // The planes' fractions multiply, so that the parts of a shape in volumes that adjoin add up to its part in their union.
    let (mut centroid, mut fraction, mut stiffness, mut taken) = (shaped.centroid(), 1.0, 0.0, [Vec3::ZERO; 2]);
    for _ in 0..3 {
        let surface = boundary(side, center + offset, extent, taken);
        let (normal, distance) = (surface.truncate(), surface.w);
        if distance >= extent(normal) {
            return;
        } else if distance <= -extent(normal) {
            break;
        }
        let (middle, part) = immersed(shaped, (axes * normal).extend(distance));
        let own =
            volume.density * gravity.dot(to_world.rotate(normal)).abs() * frontal_area(piece.collider, axes * normal);
        (centroid, stiffness) = (centroid + middle - shaped.centroid(), stiffness * part + own * fraction);
        (fraction, taken) = (fraction * part, [normal, taken[0]]);
    }
    let arm = offset + rotation.rotate(centroid);
    let from_carrier =
        to_world.rotate(center + arm) + side.pose.rotation.rotate(side.collider.position - side.collider.center);
    let flow = to_world.rotate(volume.flow) + side.velocity.linear + side.velocity.angular.cross(from_carrier);
    let arm = to_world.rotate(arm);

    let (displaced, slip) = (volume.density * fraction * shaped.volume(), flow - linear - angular.cross(arm));
    let pressure = 0.5 * volume.density * volume.drag * fraction;
    let sweep = |velocity: Vec3| pressure * frontal_area(piece.collider, axes * to_world.conjugate().rotate(velocity));
    let excess = (stiffness * time_step - 1.0 / (body.inverse_mass * time_step)).max(0.0) * f32::from(fraction > 0.0);
    let drag = displaced * volume.damping + sweep(slip) + STIFF_FLOAT_DAMPING * excess;
    let stirred = pressure * frontal_area(piece.collider, Vec3::splat(0.25 * piece.collider.size * angular.length()));

    force.linear += drag * (slip + linear) - displaced * gravity;
    force.angular += arm.cross(drag * (flow - linear) - displaced * gravity);
    force.weight += drag * body.inverse_mass;
    force.tension += (drag + stirred) * body.inverse_mass + drag * arm.length_squared() * median(body.inverse_inertia);
}
