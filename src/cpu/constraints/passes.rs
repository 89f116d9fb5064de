//! Runs the joints' and the wheels' batches. Their pushes follow the contacts', in that order.

use super::JointEdges;
use super::joint::batch::{AngularRows, LinearRows};
use super::joint::solve::{self, Published};
use super::wheel::batch::Suspensions;
use crate::cpu::solver::batch::{BodyImpulses, Mobility};
use crate::cpu::{Step, fit};
use crate::memory::bytes_of;
use crate::simd::LANES;
use crate::state::Motion;
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;

/// Batches for one task: a few microseconds of work.
const GRAIN: usize = 4;

#[derive(Default)]
pub struct JointBatches {
    pub linear_rows: Vec<LinearRows>,
    pub angular_rows: Vec<AngularRows>,
    pub suspensions: Vec<Suspensions>,
}

impl JointBatches {
    pub fn fill(&mut self, step: Step<'_>, motion: &Motion, edges: &JointEdges, mobility: &[Mobility]) {
        let (joints, wheels) = (edges.joints.par_chunks(LANES), edges.wheels.par_chunks(LANES));
        fit(&mut self.linear_rows, joints.len());
        fit(&mut self.angular_rows, joints.len());
        fit(&mut self.suspensions, wheels.len());
        let batches = (&mut self.linear_rows, &mut self.angular_rows, joints).into_par_iter();
        step.parallel.for_each(batches, GRAIN, |(batch, angular_rows, edges)| {
            dispatch!(step.level, simd => batch.fill(simd, angular_rows, step, motion, edges, mobility));
        });
        let batches = self.suspensions.par_iter_mut().zip(wheels);
        step.parallel.for_each(batches, GRAIN, |(batch, edges)| batch.fill(step, motion, edges, mobility));
    }

    /// Without `SOLVE` it only pushes with the impulses that were carried over. `first` says that no substep has been
    /// taken yet.
    pub fn pass<const SOLVE: bool>(
        &mut self,
        step: Step<'_>,
        published: Published<'_>,
        body_impulses: &mut [BodyImpulses],
        first: bool,
    ) {
        let (h, (of_joints, of_wheels)) = (step.substep(), body_impulses.split_at_mut(self.linear_rows.len()));
        let batches = (
            self.linear_rows.par_chunks_mut(GRAIN),
            self.angular_rows.par_chunks_mut(GRAIN),
            of_joints.par_chunks_mut(GRAIN),
        );
        step.parallel.for_each(batches.into_par_iter(), 1, |(batches, angular_rows, body_impulses)| {
            dispatch!(step.level, simd => {
                for (batch, body_impulses) in batches.iter_mut().zip(angular_rows).zip(body_impulses) {
                    solve::pass::<_, SOLVE>(simd, h, published, batch, body_impulses);
                }
            });
        });
        step.parallel.for_each(self.suspensions.par_iter_mut().zip(of_wheels), GRAIN, |(batch, body_impulses)| {
            dispatch!(step.level, simd => batch.pass::<_, SOLVE>(simd, h, first, published.velocities, body_impulses));
        });
    }

    /// Keeps the loads for the next step.
    pub fn keep(&self, step: Step<'_>, motion: &mut Motion, edges: &JointEdges) {
        let joints = (&mut motion.joint_caches, &step.model.joints, &edges.numbers).into_par_iter();
        step.parallel.for_each(
            joints.take(if edges.joints.is_empty() { 0 } else { usize::MAX }),
            GRAIN * LANES,
            |item| {
                let (cache, joint, &number) = item;
                let (batch, i) = (number as usize / LANES, number as usize % LANES);
                if let Some(linear_rows) = self.linear_rows.get(batch) {
                    linear_rows.keep(&self.angular_rows[batch], i, step, joint, cache);
                }
            },
        );
        for (number, edge) in edges.wheels.iter().enumerate() {
            let (wheel, contact) =
                (&step.model.wheels[edge.slot as usize], &mut motion.wheel_contacts[edge.slot as usize]);
            let up = motion.poses[wheel.body as usize].rotation * wheel.rotation * Vec3::Y;
            self.suspensions[number / LANES].keep(number % LANES, step, wheel.rest_length, up, contact);
        }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.linear_rows) + bytes_of(&self.angular_rows) + bytes_of(&self.suspensions)
    }
}
