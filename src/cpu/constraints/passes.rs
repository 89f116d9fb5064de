//! Runs the joints' and the wheels' batches. Their pushes follow the contacts', in that order.

use super::Ties;
use super::joint::batch::{Gimbals, Linkages};
use super::joint::solve::{self, Published};
use super::wheel::batch::Struts;
use crate::cpu::solver::batch::{Mobility, Pushes};
use crate::cpu::{Step, fit};
use crate::simd::LANES;
use crate::state::{Motion, bytes_of};
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;

/// Batches for one task: a few microseconds of work.
const GRAIN: usize = 4;

#[derive(Default)]
pub struct TieBatches {
    pub linkages: Vec<Linkages>,
    pub gimbals: Vec<Gimbals>,
    pub struts: Vec<Struts>,
}

impl TieBatches {
    pub fn fill(&mut self, step: Step<'_>, motion: &Motion, ties: &Ties, mobility: &[Mobility]) {
        let (joints, wheels) = (ties.joints.par_chunks(LANES), ties.wheels.par_chunks(LANES));
        fit(&mut self.linkages, joints.len());
        fit(&mut self.gimbals, joints.len());
        fit(&mut self.struts, wheels.len());
        let batches = (&mut self.linkages, &mut self.gimbals, joints).into_par_iter();
        step.spread.each(batches, GRAIN, |(batch, gimbals, ties)| {
            dispatch!(step.level, simd => batch.fill(simd, gimbals, step, motion, ties, mobility));
        });
        let batches = self.struts.par_iter_mut().zip(wheels);
        step.spread.each(batches, GRAIN, |(batch, ties)| batch.fill(step, motion, ties, mobility));
    }

    /// Without `SOLVE` it only pushes with the impulses that were carried over. `first` says that no substep has been
    /// taken yet.
    pub fn pass<const SOLVE: bool>(
        &mut self,
        step: Step<'_>,
        published: Published<'_>,
        pushes: &mut [Pushes],
        first: bool,
    ) {
        let (h, (of_joints, of_wheels)) = (step.substep(), pushes.split_at_mut(self.linkages.len()));
        let batches =
            (self.linkages.par_chunks_mut(GRAIN), self.gimbals.par_chunks_mut(GRAIN), of_joints.par_chunks_mut(GRAIN));
        step.spread.each(batches.into_par_iter(), 1, |(batches, gimbals, pushes)| {
            dispatch!(step.level, simd => {
                for (batch, pushes) in batches.iter_mut().zip(gimbals).zip(pushes) {
                    solve::pass::<_, SOLVE>(simd, h, published, batch, pushes);
                }
            });
        });
        step.spread.each(self.struts.par_iter_mut().zip(of_wheels), GRAIN, |(batch, pushes)| {
            dispatch!(step.level, simd => batch.pass::<_, SOLVE>(simd, h, first, published.velocities, pushes));
        });
    }

    /// Keeps the loads for the next step.
    pub fn keep(&self, step: Step<'_>, motion: &mut Motion, ties: &Ties) {
        let joints = (&mut motion.strains, &step.model.joints, &ties.numbers).into_par_iter();
        step.spread.each(joints.take(if ties.joints.is_empty() { 0 } else { usize::MAX }), GRAIN * LANES, |item| {
            let (strain, joint, &number) = item;
            let (batch, i) = (number as usize / LANES, number as usize % LANES);
            if let Some(linkages) = self.linkages.get(batch) {
                linkages.keep(&self.gimbals[batch], i, step, joint, strain);
            }
        });
        for (number, tie) in ties.wheels.iter().enumerate() {
            let (wheel, tread) = (&step.model.wheels[tie.slot as usize], &mut motion.treads[tie.slot as usize]);
            let up = motion.poses[wheel.body as usize].rotation * wheel.rotation * Vec3::Y;
            self.struts[number / LANES].keep(number % LANES, step, wheel.rest_length, up, tread);
        }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.linkages) + bytes_of(&self.gimbals) + bytes_of(&self.struts)
    }
}
