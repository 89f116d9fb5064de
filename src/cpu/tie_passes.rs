//! Runs the joints' and the wheels' batches. Their pushes follow the contacts', in that order.

use super::joints::{self, Published};
use super::lanes::LANES;
use super::ties::Ties;
use super::{Solver, Step, fit};
use crate::state::Motion;
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;

/// Batches for one task: a few microseconds of work.
const GRAIN: usize = 16;

/// Fills the batches, and pushes with the impulses that were carried over.
pub fn prepare(step: Step<'_>, motion: &Motion, ties: &Ties, solver: &mut Solver) {
    let (joints, wheels) = (ties.joints.par_chunks(LANES), ties.wheels.par_chunks(LANES));
    fit(&mut solver.linkages, joints.len());
    fit(&mut solver.gimbals, joints.len());
    fit(&mut solver.struts, wheels.len());
    let mobility = solver.mobility.as_flattened();
    step.spread.each(
        (&mut solver.linkages, &mut solver.gimbals, joints).into_par_iter(),
        GRAIN,
        |(batch, gimbals, ties)| {
            batch.fill(gimbals, step, motion, ties, mobility);
        },
    );
    step.spread.each(solver.struts.par_iter_mut().zip(wheels), GRAIN, |(batch, ties)| {
        batch.fill(step, motion, ties, mobility)
    });
    pass::<false>(step, solver, true);
}

/// `first` says that no substep has been taken yet.
pub fn pass<const SOLVE: bool>(step: Step<'_>, solver: &mut Solver, first: bool) {
    let (h, published) =
        (step.substep(), Published { velocities: solver.published.as_flattened(), tops: &solver.tops });
    let (of_joints, of_wheels) = solver.pushes[solver.constraints.len()..].split_at_mut(solver.linkages.len());
    if !of_joints.is_empty() {
        let batches = (
            solver.linkages.par_chunks_mut(GRAIN),
            solver.gimbals.par_chunks_mut(GRAIN),
            of_joints.par_chunks_mut(GRAIN),
        );
        step.spread.each(batches.into_par_iter(), 1, |(batches, gimbals, pushes)| {
            dispatch!(step.level, simd => {
                for (batch, pushes) in batches.iter_mut().zip(gimbals).zip(pushes) {
                    joints::pass::<_, SOLVE>(simd, h, published, batch, pushes);
                }
            });
        });
    }
    if !of_wheels.is_empty() {
        step.spread.each(solver.struts.par_iter_mut().zip(of_wheels), GRAIN, |(batch, pushes)| {
            dispatch!(step.level, simd => batch.pass::<_, SOLVE>(simd, h, first, published.velocities, pushes));
        });
    }
}

/// Keeps the loads for the next step.
pub fn keep(step: Step<'_>, motion: &mut Motion, ties: &Ties, solver: &Solver) {
    for (number, tie) in ties.joints.iter().enumerate() {
        let (batch, slot) = (number / LANES, tie.slot as usize);
        solver.linkages[batch].keep(
            &solver.gimbals[batch],
            number % LANES,
            step,
            &step.model.joints[slot],
            &mut motion.strains[slot],
        );
    }
    for (number, tie) in ties.wheels.iter().enumerate() {
        let wheel = &step.model.wheels[tie.slot as usize];
        let up = motion.poses[wheel.body as usize].rotation * wheel.rotation * Vec3::Y;
        solver.struts[number / LANES].keep(
            number % LANES,
            step,
            wheel.rest_length,
            up,
            &mut motion.treads[tie.slot as usize],
        );
    }
}
