//! Spring bones on the CPU. Rigs run in parallel, and so do the batches within one level of a rig.

mod batch;
mod rig;
mod swing;
mod wide;

use super::model::Model;
use super::records::{BoneState, BoneTransform};
use super::timing::Timing;
use crate::parallel::Parallel;
use bytemuck::Zeroable;
use fearless_simd::Level;
use rayon::{ThreadPool, prelude::*};
use rig::CpuRig;
use std::{marker::PhantomData, sync::Arc};

/// Below this many nodes, an update takes less time than distributing it over threads.
const PARALLEL_NODES: usize = 2000;
/// The grain size, in nodes per task.
const TASK_NODES: usize = 500;

pub struct Cpu {
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    /// Indexed by a handle's slot.
    rigs: Vec<Option<CpuRig>>,
    pub transforms: Vec<BoneTransform>,
}

/// The context shared by every pass of an update.
#[derive(Clone, Copy)]
struct Job<'a> {
    model: &'a Model,
    parallel: Parallel<'a>,
    level: Level,
    output: &'a Output<'a>,
}

/// The transforms, for tasks that write disjoint nodes. Nodes are in the user's order, so slices cannot split them.
struct Output<'a> {
    start: *mut BoneTransform,
    len: usize,
    borrow: PhantomData<&'a mut [BoneTransform]>,
}

// SAFETY: it holds the only borrow of plain data, and `set` leaves races to its callers.
unsafe impl Sync for Output<'_> {}

impl Output<'_> {
    /// Does nothing for a slot past the end, such as `NONE`.
    ///
    /// # Safety
    /// No other thread may be setting the same slot.
    #[inline(always)]
    unsafe fn set(&self, slot: u32, transform: BoneTransform) {
        if (slot as usize) < self.len {
            // SAFETY: the slot is in bounds, and the caller has it alone.
            unsafe { self.start.add(slot as usize).write(transform) }
        }
    }
}

impl Cpu {
    pub fn new(pool: Option<Arc<ThreadPool>>, model: &Model, states: &[BoneState], shown: Vec<BoneTransform>) -> Self {
        let rigs = model.rigs.iter().map(|rig| rig.as_ref().map(|rig| CpuRig::new(model, rig, states))).collect();
        Self { pool, level: Level::new(), rigs, transforms: shown }
    }

    pub fn replace(&mut self, model: &Model, rig: u32, first: u32, transforms: &[BoneTransform]) {
        self.rigs.resize_with(model.rigs.len(), || None);
        self.rigs[rig as usize] = model.rigs[rig as usize].as_ref().map(|rig| CpuRig::new(model, rig, &[]));
        self.transforms.resize(model.nodes.len(), BoneTransform::zeroed());
        self.transforms[first as usize..][..transforms.len()].copy_from_slice(transforms);
    }

    pub fn run(&mut self, model: &Model, timing: &Timing) {
        self.take_edits(model);
        let Self { pool, level, rigs, transforms } = self;
        let output = Output { start: transforms.as_mut_ptr(), len: transforms.len(), borrow: PhantomData };
        let grain = (TASK_NODES * rigs.len() / model.nodes.len().max(1)).max(1);
        Parallel::enter(pool.as_deref(), model.nodes.len() >= PARALLEL_NODES, |parallel| {
            let job = Job { model, parallel, level: *level, output: &output };
            let run = |large: bool, (rig, motion): (&mut Option<CpuRig>, &_)| {
                if let Some(rig) = rig.as_mut().filter(|rig| large == (rig.nodes() >= PARALLEL_NODES)) {
                    rig.run(job, motion, timing);
                }
            };
            // Large rigs run one at a time, each on all the threads.
            rigs.iter_mut().zip(&model.motions[..]).for_each(|item| run(true, item));
            parallel.for_each(rigs.par_iter_mut().zip(&model.motions[..]), grain, |item| run(false, item));
        });
    }

    fn take_edits(&mut self, model: &Model) {
        self.rigs.iter_mut().flatten().for_each(|rig| rig.moving.clear());
        let mut each = |nodes: &[u32], take: fn(&mut CpuRig, &Model, u32)| {
            for &node in nodes.iter().filter(|&&node| model.nodes.at(node).flags != 0) {
                self.rigs[model.nodes.at(node).rig as usize].iter_mut().for_each(|rig| take(rig, model, node));
            }
        };
        each(model.nodes.changed.list(), CpuRig::take_tuning);
        each(model.inputs.changed.list(), |rig, model, node| rig.take_pose(model, node, 1.0));
        each(model.moving.list(), |rig, _, node| rig.note_moving(node));
    }

    pub fn states(&self, model: &Model) -> Vec<BoneState> {
        let mut states = vec![BoneState::zeroed(); model.nodes.len()];
        self.rigs.iter().flatten().for_each(|rig| rig.copy_states(&mut states));
        states
    }

    pub fn bytes(&self) -> u64 {
        crate::memory::bytes_of(&self.transforms) + self.rigs.iter().flatten().map(CpuRig::bytes).sum::<u64>()
    }
}
