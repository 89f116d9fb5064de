//! Contact constraints: normal impulses, friction and restitution.

pub mod batch;
pub mod depenetration;
mod merge;
mod occlusion;
mod penalty;
mod prepare;
mod restart;
pub mod restitution;
mod solve;
mod turning;

pub use prepare::run as prepare;

use super::Force;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::solver::{bodies::Bodies, sanitize, sanitize_quad};
use crate::cpu::{Lists, Step, events, fit};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::simd::{LANES, lane};
use crate::state::*;
use batch::{ContactBatch, Extras};
use glam::{Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

#[derive(Default)]
pub struct ContactSolver {
    pub batches: Vec<ContactBatch>,
    /// Empty unless the world has restitution, penalty contact, rolling friction, a cap or a turning frame.
    pub extras: Vec<Extras>,
}

impl ContactSolver {
    pub fn resize(&mut self, step: Step<'_>, contacts: &Contacts) {
        let needs_extras = step.bounces() || step.settings.penalty.is_some() || step.model.features.rolling > 0;
        let needs_extras =
            needs_extras || step.model.features.capped > 0 || contacts.blocks.iter().any(|block| block.turns);
        fit(&mut self.batches, contacts.constraints(step).div_ceil(LANES));
        fit(&mut self.extras, if needs_extras { self.batches.len() } else { 0 });
    }

    /// Caches the forces in the manifolds. The unrefined group comes last, and finds each block's events while the block
    /// is in the CPU's cache.
    pub fn store(&self, step: Step<'_>, motion: &Motion, contacts: &mut Contacts, lists: Lists<'_>, bodies: &Bodies) {
        let numbers = &contacts.orders[step.refinement as usize].numbers;
        // For a unit of mobility. A penalty spring's stiffness does not depend on the substep.
        let compliance = f32::from(step.settings.penalty.is_none()) * step.substep() * step.substep() / BAUMGARTE;
        step.parallel.for_each(contacts.blocks.par_iter_mut(), 1, |block| {
            let solved = &mut block.solved[step.refinement as usize];
            solved.hidden_depth = false;
            for (number, &(index, _)) in (solved.first..).zip(&solved.list) {
                let number = numbers.get(number).map_or(number, |&sorted| sorted as usize);
                let manifold = &mut block.manifolds[index as usize];
                self.store_forces(number, step.substep().recip(), manifold);
                if step.settings.penalty.is_some() {
                    manifold.steady_force = manifold.normal_forces.element_sum();
                }
                let (batch, i) = (&self.batches[number / LANES], number % LANES);
                let ends = [manifold.body_a, manifold.body_b].map(|body| &step.model.bodies[body as usize]);
                manifold.note_strain(ends, batch.mobility.0[i] * compliance, step.refinement, motion.steps);
                if batch.hidden_depth.0[i] > 0.0 || lists.wake.hidden_depth {
                    let hidden = batch.hidden_depth.0[i];
                    manifold.hidden_depth = depenetration::depth_left(step, lists, bodies, manifold, hidden);
                    solved.hidden_depth |= manifold.hidden_depth > 0.0;
                }
                block.has_strain |= manifold.is_strained();
                block.event_flags |= manifold.state & EVENT_FLAGS;
            }
            if step.refinement > 0 {
                return;
            }
            if block.has_strain && !block.quiet {
                block.has_strain = block.manifolds.iter().any(Manifold::is_strained);
            }
            if std::mem::take(&mut block.event_flags) != 0 || (!block.quiet && step.model.features.reporting > 0) {
                events::touches(step, motion, &mut block.manifolds, &mut block.raw_events);
            }
        });
    }

    #[inline(always)]
    fn store_forces(&self, number: usize, per_second: f32, manifold: &mut Manifold) {
        let (batch, i) = (&self.batches[number / LANES], number % LANES);
        let (tangent, friction) =
            (lane(&batch.frame.tangent, i), sanitize(lane(&batch.friction_impulse, i) * per_second));
        let bitangent = manifold.normal.cross(tangent);
        manifold.normal_forces = sanitize_quad(Vec4::from(batch.impulses.each_ref().map(|row| row.0[i])) * per_second);
        if manifold.points[3].w == NO_POINT {
            manifold.normal_forces = merge::own_forces(manifold);
        }
        manifold.friction_force = tangent * friction.x + bitangent * friction.y;
        manifold.steady_force = if batch.steady.0[i].abs() <= HUGE { batch.steady.0[i] * per_second } else { 0.0 };
        let extras = self.extras.get(number / LANES);
        if let Some(extras) = extras.filter(|_| manifold.state & TURNS != 0) {
            manifold.friction_force = sanitize(extras.turning.rotation(i).rotate(manifold.friction_force));
        }
        manifold.state &= !TURNS;
        manifold.friction_torque = manifold.normal * friction.z;
        if let Some(extras) = extras.filter(|_| manifold.rolling_arm > 0.0) {
            let [x, y] = extras.rolling.impulse.map(|row| row.0[i] * per_second);
            manifold.friction_torque += sanitize(tangent * x + bitangent * y);
        }
        // A bounce that takes back an excess is no pull.
        manifold.impulse = if batch.impulse.0[i] <= HUGE { batch.impulse.0[i].max(0.0) } else { 0.0 };
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.batches) + bytes_of(&self.extras)
    }
}

pub fn forces(step: Step<'_>, contacts: &Contacts) -> impl Iterator<Item = Force> {
    contacts.starting_at(step, 0).map(move |(manifold, _)| {
        let (arm, normal) = (center_of_pressure(manifold), manifold.normal);
        let force = normal * (manifold.impulse / step.settings.time_step) + manifold.friction_force;
        let torque = manifold.friction_torque;
        Force { bodies: [manifold.body_a, manifold.body_b], arms: [arm + manifold.offset, arm], force, torque }
    })
}

/// The centre of pressure, from `b`'s centre of mass. If an impact has left no force, the points count equally.
fn center_of_pressure(manifold: &Manifold) -> Vec3 {
    let (points, forces) = (&manifold.points, manifold.normal_forces);
    let weight = |i: usize| if forces == Vec4::ZERO { f32::from(points[i].w < NO_POINT) } else { forces[i] };
    let sum: Vec4 = (0..4).map(|i| points[i].xyz().extend(1.0) * weight(i)).sum();
    sum.xyz() / sum.w.max(TINY)
}
