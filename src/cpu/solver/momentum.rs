//! Restores the angular momentum of bodies that collide in flight. The GPU version is `shaders/solver/momentum.wgsl`.
//!
//! Contacts act through the lever arms and inertias of one instant, while the bodies move on. So a step leaves a group
//! of bodies with a small false couple. Where nothing else holds the group, the finish phase projects that out by a
//! rigid rotation of the whole group, which changes no contact's relative velocity.

use super::{Solver, bodies::BODY_GRAIN};
use crate::cpu::{Lists, Step};
use crate::simd::{LANES, lane};
use crate::state::*;
use glam::{Mat3, Vec3};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

const MOST: usize = MAX_FREE_GROUP as usize;

/// The step's free groups, each with the motion that it would have had without its contacts.
#[derive(Default)]
pub struct FreeGroups(Vec<(Group, Totals)>);

/// The slots of bodies that have pushed each other in this step, and nothing else.
#[derive(Clone, Copy)]
struct Group {
    slots: [u32; MOST],
    count: usize,
}

/// A group's motion about its centre of mass, which is measured from its first body's origin.
struct Totals {
    center: Vec3,
    velocity: Vec3,
    inertia: Mat3,
    momentum: Vec3,
    /// Twice the kinetic energy, less that of the centre of mass.
    energy: f32,
}

impl FreeGroups {
    /// Finds the groups, after the solve and before the bodies move.
    pub fn find(&mut self, step: Step<'_>, motion: &Motion, lists: Lists<'_>, solver: &Solver) {
        self.0.clear();
        let found = Mutex::new(&mut self.0);
        step.parallel.for_each((1..lists.wake.slots.len()).into_par_iter(), BODY_GRAIN * LANES, |index| {
            if let Some(group) = Group::led_by(index, step, motion, lists, solver) {
                let totals = group.totals(step, motion, |slot| free_flight(step, motion, slot));
                found.lock().unwrap_or_else(PoisonError::into_inner).push((group, totals));
            }
        });
    }

    /// Gives each group its angular momentum back, once the bodies have moved.
    pub fn restore(&self, step: Step<'_>, motion: &mut Motion) {
        for (group, before) in &self.0 {
            let now =
                group.totals(step, motion, |slot| [motion.velocities[slot].linear, motion.velocities[slot].angular]);
            let scale = (now.inertia.x_axis.x + now.inertia.y_axis.y + now.inertia.z_axis.z).recip();
            let inverse = (now.inertia * scale + Mat3::IDENTITY * ROUNDING).inverse();
            let [wrong, right] = [now.momentum, before.momentum].map(|momentum| inverse * (momentum * scale));
            // Any energy that the rotation needs beyond the group's own comes out of the relative motion.
            let (budget, needed) = (before.energy.max(now.energy), right.dot(before.momentum));
            let relative = now.energy - wrong.dot(now.momentum);
            let kept = ((budget - needed) / relative.max(TINY)).clamp(0.0, 1.0).sqrt();
            let spin = right * (budget / needed.max(TINY)).min(1.0).sqrt() - wrong * kept;
            for slot in group.slots() {
                let arm = group.place(step, motion, slot) - now.center;
                let Velocity { linear, angular, .. } = &mut motion.velocities[slot];
                *linear = limit(*linear + (now.velocity - *linear) * (1.0 - kept) + spin.cross(arm), MAX_SPEED);
                *angular = limit(*angular * kept + spin, MAX_SPIN);
            }
        }
    }
}

impl Group {
    /// The group of a solver body, if it is free, and this is its first body in flight.
    #[inline(always)]
    fn led_by(leader: usize, step: Step<'_>, motion: &Motion, lists: Lists<'_>, solver: &Solver) -> Option<Self> {
        // A body that something supports hardly accelerates. This spares stacks and piles the search.
        let is_in_flight = |index: usize| {
            let slot = lists.wake.slots[index] as usize;
            let end = lane(&solver.bodies.batches[index / LANES].velocity[0], index % LANES);
            let fall = step.settings.gravity * (step.model.bodies[slot].gravity_scale * step.settings.time_step);
            4.0 * end.distance_squared(motion.velocities[slot].linear) >= fall.length_squared()
        };
        if lists.graph.count(leader) == 0 || !is_in_flight(leader) {
            return None;
        }
        let (mut members, mut count, mut visited) = ([leader as u32; MOST], 1, 0);
        while visited < count {
            let index = members[visited] as usize;
            for (constraint, other) in lists.graph.neighbors(index) {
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
        let group = Self { slots: members.map(|index| lists.wake.slots[index as usize]), count };
        let is_free = |slot: usize| step.model.bodies[slot].locks | step.model.bodies[slot].jointed == 0;
        // A lone body needs it only if the substeps turned it, since they let its momentum drift.
        let spins = || solver.bodies.rotations.get(leader / LANES).is_some_and(|it| it.tumbles(leader % LANES));
        ((count > 1 || spins()) && group.slots().all(is_free)).then_some(group)
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        self.slots[..self.count].iter().map(|&slot| slot as usize)
    }

    /// A member's centre of mass, from the first member's origin.
    fn place(&self, step: Step<'_>, motion: &Motion, slot: usize) -> Vec3 {
        let (pose, origin) = (&motion.poses[slot], motion.poses[self.slots[0] as usize].position);
        (pose.position - origin) + pose.rotation * step.model.bodies[slot].center
    }

    fn totals(&self, step: Step<'_>, motion: &Motion, velocity_of: impl Fn(usize) -> [Vec3; 2]) -> Totals {
        let (mut mass, mut center, mut velocity) = (0.0, Vec3::ZERO, Vec3::ZERO);
        for slot in self.slots() {
            let own = step.model.bodies[slot].inverse_mass.recip();
            mass += own;
            center = center.lerp(self.place(step, motion, slot), own / mass);
            velocity = velocity.lerp(velocity_of(slot)[0], own / mass);
        }
        let mut totals = Totals { center, velocity, inertia: Mat3::ZERO, momentum: Vec3::ZERO, energy: 0.0 };
        for slot in self.slots() {
            let (body, [linear, angular]) = (&step.model.bodies[slot], velocity_of(slot));
            let (own, arm) = (body.world_inertia(motion.poses[slot].rotation), self.place(step, motion, slot) - center);
            let (moment, linear) = (arm / body.inverse_mass, linear - velocity);
            let [x, y, z] = Vec3::AXES.map(|axis| moment.cross(axis.cross(arm)));
            totals.inertia += own + Mat3::from_cols(x, y, z);
            totals.momentum += own * angular + moment.cross(linear);
            totals.energy += angular.dot(own * angular) + linear.length_squared() / body.inverse_mass;
        }
        totals
    }
}

/// A body's linear and angular velocity after the step's gravity, forces and damping.
fn free_flight(step: Step<'_>, motion: &Motion, slot: usize) -> [Vec3; 2] {
    let (body, velocity, force) = (&step.model.bodies[slot], &motion.velocities[slot], &motion.forces[slot]);
    let linear = step.settings.gravity * body.gravity_scale + force.linear * body.inverse_mass;
    let angular = body.world_inverse_inertia(motion.poses[slot].rotation) * force.angular;
    [(velocity.linear, linear, body.linear_damping), (velocity.angular, angular, body.angular_damping)].map(
        |(start, rate, damping)| {
            let kept = (1.0 + step.substep() * damping).powi(-(step.settings.substeps as i32));
            (start + rate * step.settings.time_step) * kept
        },
    )
}
