//! Restores the angular momentum of bodies that collide in flight. The GPU version is `shaders/solver/momentum.wgsl`.
//!
//! Contacts act through the lever arms and inertias of one instant, while the bodies move on. So a step leaves a group
//! of bodies with a small false couple. Where only gravity acts on the group, the finish phase projects that out by a
//! rigid rotation of the whole group.

use super::Solver;
use super::bodies::{BODY_GRAIN, BodyBatch};
use crate::cpu::{Lists, Step};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::simd::{LANES, Wide3, splat};
use crate::state::{slots::bits, *};
use fearless_simd::{dispatch, prelude::*};
use glam::{Mat3, Vec3};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

const MOST: usize = MAX_FREE_GROUP as usize;

/// The step's free groups, one after another, as they were before it. A group's bodies have pushed only each other.
#[derive(Default)]
pub struct FreeGroups(Vec<Flyer>);

#[derive(Clone, Copy)]
struct Flyer {
    slot: usize,
    /// The slot of the group's first body in flight.
    leader: usize,
    pose: Pose,
    linear: Vec3,
    angular: Vec3,
}

/// A group's motion about its centre of mass, which is measured from its leader's origin.
struct Totals {
    center: Vec3,
    velocity: Vec3,
    inertia: Mat3,
    momentum: Vec3,
}

impl FreeGroups {
    /// Finds the groups, after the solve and before the bodies move.
    pub fn find(&mut self, step: Step<'_>, motion: &Motion, lists: Lists<'_>, solver: &Solver) {
        self.0.clear();
        let found = Mutex::new(&mut self.0);
        let slot = |index: u32| lists.wake.slots[index as usize] as usize;
        step.parallel.for_each(solver.bodies.batches.par_iter().enumerate(), BODY_GRAIN, |(number, batch)| {
            let flying = dispatch!(step.level, simd => in_flight(simd, step, batch));
            for leader in bits(flying).map(|lane| number * LANES + lane) {
                let Some((members, count)) = group_of(leader, step, motion, lists, solver) else { continue };
                let flyers = members[..count].iter().map(|&index| Flyer::of(slot(index), slot(leader as u32), motion));
                found.lock().unwrap_or_else(PoisonError::into_inner).extend(flyers);
            }
        });
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.0)
    }

    /// Gives each group its angular momentum back, once the bodies have moved.
    pub fn restore(&self, step: Step<'_>, motion: &mut Motion) {
        let mut now = Vec::new();
        for before in self.0.chunk_by(|a, b| a.leader == b.leader) {
            now.clear();
            now.extend(before.iter().map(|flyer| Flyer::of(flyer.slot, flyer.leader, motion)));
            restore(step, before, &now, motion);
        }
    }
}

/// The lanes whose path bends by at least half as much as in free fall. This spares stacks and piles the search.
#[inline(always)]
fn in_flight<S: Simd>(simd: S, step: Step<'_>, batch: &BodyBatch) -> u64 {
    let (velocity, drive) = (Wide3::get(simd, &batch.velocity[0]), Wide3::get(simd, &batch.drive[0]));
    let bend = velocity.add_scaled(Wide3::get(simd, &batch.moved[0]), splat(simd, -step.settings.time_step.recip()));
    let least = drive * splat(simd, 0.25 * (step.settings.substeps - 1) as f32);
    bend.dot(bend).simd_ge(least.dot(least)).to_bitmask()
}

/// The solver indices of a body's group and their number, if the group is free and this is its first body in flight.
#[inline(always)]
fn group_of(
    leader: usize,
    step: Step<'_>,
    motion: &Motion,
    lists: Lists<'_>,
    solver: &Solver,
) -> Option<([u32; MOST], usize)> {
    let slot = |index: usize| lists.wake.slots[index] as usize;
    let gravity_scale = |index: usize| step.model.bodies[slot(index)].gravity_scale;
    let is_in_flight = |index: usize| {
        dispatch!(step.level, simd => in_flight(simd, step, &solver.bodies.batches[index / LANES])) >> (index % LANES)
            & 1
            != 0
    };
    if leader == 0 || lists.graph.count(leader) == 0 {
        return None;
    }
    let (mut members, mut count, mut visited) = ([leader as u32; MOST], 1, 0);
    while visited < count {
        for (constraint, other) in lists.graph.neighbors(members[visited] as usize) {
            let (batch, i) = (solver.constraints.contacts.batches.get(constraint / LANES)?, constraint % LANES);
            if (batch.impulse.0[i] > 0.0 || batch.hidden_depth.0[i] > 0.0) && !members[..count].contains(&other) {
                if other == NONE || count == MOST || (other as usize) < leader && is_in_flight(other as usize) {
                    return None;
                }
                (members[count], count) = (other, count + 1);
            }
        }
        visited += 1;
    }
    let is_free = |&index: &u32| {
        let (body, force) = (&step.model.bodies[slot(index as usize)], &motion.forces[slot(index as usize)]);
        let is_driven = [force.linear, force.angular] != [Vec3::ZERO; 2] || body.gravity_scale != gravity_scale(leader);
        body.locks | body.jointed == 0 && body.linear_damping + body.angular_damping + force.weight == 0.0 && !is_driven
    };
    (count > 1 && members[..count].iter().all(is_free)).then_some((members, count))
}

fn restore(step: Step<'_>, before: &[Flyer], now: &[Flyer], motion: &mut Motion) {
    let [start, end] = [before, now].map(|group| Totals::of(step, group));
    let [wrong, spin] = [end.momentum, start.momentum - end.momentum].map(|momentum| end.spin_for(momentum));
    // The change of momentum if the pushes came a second earlier, and its scale; and how far they pushed and turned.
    let (mut per_second, mut scale, mut pushed, mut turned) = (Vec3::ZERO, 0.0, 0.0, 0.0);
    // Twice the kinetic energy before and now, and the part of that which is no rigid rotation.
    let mut energies = Vec3::ZERO;
    for (old, new) in before.iter().zip(now) {
        let (body, own) = (&step.model.bodies[new.slot], new.linear - end.velocity);
        let push = own - (old.linear - start.velocity);
        per_second += push.cross(own) / body.inverse_mass;
        scale += push.length_squared() / body.inverse_mass;
        (pushed, turned) = (pushed + push.length(), turned + new.angular.distance(old.angular) * body.reach);
        let swept = end.velocity + wrong.cross(new.place(step, &now[0]) - end.center);
        let frames = [(old, start.velocity, Vec3::ZERO), (new, end.velocity, Vec3::ZERO), (new, swept, wrong)];
        energies += Vec3::from(frames.map(|(flyer, linear, angular)| flyer.energy(body, linear, angular)));
    }
    if turned < ANGULAR_SLOP * pushed {
        // Pushes through the centres, as between smooth balls, were right but came late. So only the places change.
        let (error, per_second) = ((start.momentum - end.momentum) / scale.max(TINY), per_second / scale.max(TINY));
        let lag =
            (error.dot(per_second) / (per_second.length_squared() + PARALLEL)).clamp(0.0, step.settings.time_step);
        for (old, new) in before.iter().zip(now) {
            motion.poses[new.slot] =
                new.pose.shifted(((new.linear - end.velocity) - (old.linear - start.velocity)) * lag);
        }
        return;
    }
    // Any energy that the rotation needs, beyond what the step lost and rounding, comes out of the relative motion.
    let spare = (energies.x - energies.y).max(0.0) + ROUNDING * energies.y;
    let needed = (spin.dot(start.momentum + end.momentum) - spare).clamp(0.0, energies.z);
    let loss = 1.0 - (1.0 - needed / energies.z.max(TINY)).sqrt();
    for flyer in now {
        let (turn, arm) = (spin + wrong * loss, flyer.place(step, &now[0]) - end.center);
        let velocity = &mut motion.velocities[flyer.slot];
        velocity.linear = limit(flyer.linear + (end.velocity - flyer.linear) * loss + turn.cross(arm), MAX_SPEED);
        velocity.angular = limit(flyer.angular * (1.0 - loss) + turn, MAX_SPIN);
    }
}

impl Flyer {
    fn of(slot: usize, leader: usize, motion: &Motion) -> Self {
        let Velocity { linear, angular, .. } = motion.velocities[slot];
        Self { slot, leader, pose: motion.poses[slot], linear, angular }
    }

    /// The centre of mass, from the leader's origin.
    fn place(&self, step: Step<'_>, leader: &Self) -> Vec3 {
        self.pose.offset_from(&leader.pose) + self.pose.rotation.rotate(step.model.bodies[self.slot].center)
    }

    /// Twice the kinetic energy of its motion relative to these velocities.
    fn energy(&self, body: &Body, linear: Vec3, angular: Vec3) -> f32 {
        let spin = (self.pose.rotation * body.axes).conjugate().rotate(self.angular - angular);
        self.linear.distance_squared(linear) / body.inverse_mass + spin.dot(spin / body.inverse_inertia)
    }
}

impl Totals {
    fn of(step: Step<'_>, group: &[Flyer]) -> Self {
        let (mut mass, mut center, mut velocity) = (0.0, Vec3::ZERO, Vec3::ZERO);
        for flyer in group {
            let own = step.model.bodies[flyer.slot].inverse_mass.recip();
            mass += own;
            center = center.lerp(flyer.place(step, &group[0]), own / mass);
            velocity = velocity.lerp(flyer.linear, own / mass);
        }
        let (mut inertia, mut momentum) = (Mat3::ZERO, Vec3::ZERO);
        for flyer in group {
            let (body, arm) = (&step.model.bodies[flyer.slot], flyer.place(step, &group[0]) - center);
            let (own, moment) = (body.world_inertia(flyer.pose.rotation), arm / body.inverse_mass);
            let [x, y, z] = Vec3::AXES.map(|axis| moment.cross(axis.cross(arm)));
            inertia += own + Mat3::from_cols(x, y, z);
            momentum += own * flyer.angular + moment.cross(flyer.linear - velocity);
        }
        Self { center, velocity, inertia, momentum }
    }

    /// The angular velocity at which the group, as one rigid body, has this momentum.
    fn spin_for(&self, momentum: Vec3) -> Vec3 {
        let scale = (self.inertia.x_axis.x + self.inertia.y_axis.y + self.inertia.z_axis.z).recip();
        (self.inertia * scale + Mat3::IDENTITY * ROUNDING).inverse() * (momentum * scale)
    }
}
