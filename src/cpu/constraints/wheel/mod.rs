//! Wheels: the suspension's ray, and the rows of the suspension and the tyre.

mod batch;
mod casts;

use super::edge::JointEdge;
use super::{Force, Kind, weld::Welds};
use crate::cpu::solver::bodies::{Bodies, BodyImpulses};
use crate::cpu::{Step, broad_phase::Pairs, fit, islands::wake::Wake};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::simd::LANES;
use crate::state::*;
use batch::Suspensions;
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;

/// Wheel batches per parallel task: a few microseconds of work.
const GRAIN: usize = 4;

#[derive(Default)]
pub struct Wheels {
    edges: Vec<JointEdge>,
    batches: Vec<Suspensions>,
}

impl Kind for Wheels {
    fn collide(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, requests: &mut Vec<u32>) {
        casts::run(step, motion, pairs, requests);
    }

    fn couples<'a>(&self, step: Step<'a>, motion: &'a Motion) -> impl Iterator<Item = [u32; 2]> {
        let wheels = step.model.constraints.wheels.iter().zip(&motion.caches.wheels);
        wheels
            .filter(move |(wheel, _)| wheel.generation != 0 && step.model.is_dynamic(wheel.body))
            .map(|(wheel, contact)| [contact.ground, wheel.body])
    }

    fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool {
        let had_any = !self.edges.is_empty();
        self.edges.clear();
        let wheels = (0..).zip(&step.model.constraints.wheels).zip(&motion.caches.wheels);
        for ((slot, wheel), contact) in wheels.filter(|((_, wheel), _)| wheel.generation != 0) {
            let is_running = wheel.drive.abs() > wheel.brake || contact.surface != Vec3::ZERO;
            let edge = JointEdge::new(step, motion, wake, welds, slot, [contact.ground, wheel.body]);
            self.edges.extend(edge.map(|edge| JointEdge { is_running, ..edge }));
        }
        had_any || !self.edges.is_empty()
    }

    fn edges(&self) -> &[JointEdge] {
        &self.edges
    }

    fn prepare(&mut self, step: Step<'_>, motion: &Motion, bodies: &Bodies, out: &mut [BodyImpulses]) {
        fit(&mut self.batches, out.len());
        let (batches, mobility) = (self.batches.par_iter_mut(), bodies.mobility.as_flattened());
        let batches = batches.zip(self.edges.par_chunks(LANES));
        step.parallel.for_each(batches, GRAIN, |(batch, edges)| batch.fill(step, motion, edges, mobility));
        self.pass::<false>(step, bodies, out, true);
    }

    fn solve(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], first: bool) {
        self.pass::<true>(step, bodies, out, first);
    }

    fn store(&mut self, step: Step<'_>, motion: &mut Motion) {
        for (index, slot) in self.edges.iter().map(|edge| edge.slot as usize).enumerate() {
            let (wheel, contact) = (&step.model.constraints.wheels[slot], &mut motion.caches.wheels[slot]);
            let up = (motion.poses[wheel.body as usize].rotation * wheel.rotation).rotate(Vec3::Y);
            self.batches[index / LANES].store(index % LANES, step, wheel.rest_length, up, contact);
        }
    }

    fn forces(&self, step: Step<'_>, motion: &Motion) -> impl Iterator<Item = Force> {
        self.edges.iter().map(move |edge| {
            let contact = &motion.caches.wheels[edge.slot as usize];
            let arms = edge.arms_to(step, motion, step.model.constraints.wheels[edge.slot as usize].foot(contact));
            Force { bodies: edge.bodies, arms, force: contact.force, torque: Vec3::ZERO }
        })
    }

    fn bytes(&self) -> u64 {
        bytes_of(&self.edges) + bytes_of(&self.batches)
    }
}

impl Wheels {
    fn pass<const SOLVE: bool>(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], first: bool) {
        let (h, velocities) = (step.substep(), bodies.published.as_flattened());
        step.parallel.for_each(self.batches.par_iter_mut().zip(out), GRAIN, |(batch, out)| {
            dispatch!(step.level, simd => batch.pass::<_, SOLVE>(simd, h, first, velocities, out));
        });
    }
}
