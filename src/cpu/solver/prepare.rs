//! The prepare phase: each body's mass in world space, and then each constraint's effective masses and warm start.

use super::bodies::{BODY_GRAIN, Bodies, BodyBatch, Mobility};
use super::{Solver, cache_tiles, gyroscopic::spins_fast, substeps};
use crate::cpu::{Lists, Step, constraints, fit, narrow_phase::Contacts};
use crate::simd::{LANES, Quad, Row, Wide3, gather};
use crate::state::*;
use bytemuck::{Zeroable, cast};
use fearless_simd::{dispatch, prelude::*};
use glam::{Quat, Vec4};
use rayon::prelude::*;

pub fn run(step: Step<'_>, motion: &Motion, contacts: &Contacts, lists: Lists<'_>, solver: &mut Solver) {
    prepare_bodies(step, motion, lists, &mut solver.bodies);
    constraints::prepare(step, motion, contacts, lists, solver);
    // The cached impulses give the first velocity prediction. That is all the warm starting there is.
    substeps::body_pass(step, lists.graph, solver, Publish::FirstPrediction, &cache_tiles::ALL);
}

fn prepare_bodies(step: Step<'_>, motion: &Motion, lists: Lists<'_>, bodies: &mut Bodies) {
    let (Lists { wake, graph, .. }, Bodies { batches, mobility, published, rotations }) = (lists, bodies);
    let count = wake.slots.len().div_ceil(LANES);
    fit(batches, count);
    fit(mobility, count);
    fit(published, count);
    let any_spins =
        || wake.slots.iter().skip(1).any(|&slot| spins_fast(step, motion.velocities[slot as usize].angular));
    fit(rotations, if !step.model.constraints.joints.is_empty() || any_spins() { count } else { 0 });
    let rotations = rotations.par_iter_mut().map(Some).chain((0..count).into_par_iter().map(|_| None));
    let outputs = (batches, mobility, published, rotations, wake.slots.par_chunks(LANES)).into_par_iter().enumerate();
    step.parallel.for_each(outputs, BODY_GRAIN, |(number, (batch, mobility, published, mut rotations, slots))| {
        let mut drives = [[Quad::default(); 2]; LANES];
        (*mobility, *published) = Zeroable::zeroed();
        rotations.iter_mut().for_each(|rotations| rotations.reset(number == 0));
        for (lane, &slot) in slots.iter().enumerate().filter(|&(_, &slot)| slot != NONE) {
            let index = number * LANES + lane;
            let (body, rotation, velocity, force) = solved(step, motion, lists, index, slot as usize);
            if body.kind == DYNAMIC {
                (mobility[lane], drives[lane]) = mass_terms(step, &body, rotation, &force, graph.shares[index]);
            }
            published[lane] = cast(velocity);
            if let Some(rotations) = &mut rotations {
                rotations.set(step, lane, &body, (rotation, velocity.angular), graph.touches(index));
            }
        }
        dispatch!(step.level, simd => {
            pack(simd, batch, mobility, &drives, published);
            if let Some(rotations) = rotations {
                rotations.follow(simd, 0.0, batch);
            }
        });
    });
}

/// The solver body at an index, with its rotation, velocity and force. For a merged body, that is its weld group.
#[inline(always)]
pub fn solved(
    step: Step<'_>,
    motion: &Motion,
    lists: Lists<'_>,
    index: usize,
    slot: usize,
) -> (Body, Quat, Spatial, Spatial) {
    let (body, velocity, force) = (&step.model.bodies[slot], &motion.velocities[slot], &motion.forces[slot]);
    let counts = if body.jointed != 0 { lists.graph.counts(index) } else { [0; 2] };
    let own_velocity = Spatial::new(velocity.linear, velocity.angular);
    match lists.welds.group_of(index as u32) {
        Some((group, _)) => (group.body.with_min_inertia(counts), Quat::IDENTITY, group.velocity, group.force),
        None => (body.with_min_inertia(counts).with_drag(force), motion.poses[slot].rotation, own_velocity, *force),
    }
}

/// A dynamic body's `Mobility`, and its linear and angular quads of `BodyBatch::drive` and `loss`.
fn mass_terms(step: Step<'_>, body: &Body, rotation: Quat, force: &Spatial, weight_sum: f32) -> (Mobility, [Quad; 2]) {
    let (h, free) = (step.substep(), body.free_linear());
    let inertia = body.world_inverse_inertia(rotation);
    let linear = (step.settings.gravity * body.gravity_scale + force.linear * body.inverse_mass) * free * h;
    let angular = inertia * (force.angular * h);
    let loss = |damping: f32| h * damping / (1.0 + h * damping);
    let mobility = [
        (free * body.inverse_mass).extend(body.inverse_mass),
        Vec4::new(inertia.x_axis.x, inertia.y_axis.y, inertia.z_axis.z, weight_sum),
        Vec4::new(inertia.y_axis.z, inertia.x_axis.z, inertia.x_axis.y, f32::from(body.jointed == IN_ARTICULATION)),
    ];
    let drive = [
        limit(linear, MAX_SPEED).extend(loss(body.linear_damping)),
        limit(angular, MAX_SPIN).extend(loss(body.angular_damping)),
    ];
    (cast(mobility), cast(drive))
}

#[inline(always)]
fn pack<S: Simd>(
    simd: S,
    batch: &mut BodyBatch,
    mobility: &[Mobility; LANES],
    drives: &[[Quad; 2]; LANES],
    velocities: &[Row; LANES],
) {
    let (mobility, drives, velocities) =
        (mobility.each_ref(), drives.each_ref(), velocities.each_ref().map(Row::quads));
    Wide3::split(gather(simd, &mobility, 0)).0.store(&mut batch.inverse_mass);
    for part in 0..2 {
        Wide3::split(gather(simd, &mobility, 1 + part)).0.store(&mut batch.inverse_inertia[part]);
        Wide3::split(gather(simd, &velocities, part)).0.store(&mut batch.velocity[part]);
        let (drive, loss) = Wide3::split(gather(simd, &drives, part));
        drive.store(&mut batch.drive[part]);
        batch.loss[part].set(loss);
    }
    batch.moved = Zeroable::zeroed();
}
