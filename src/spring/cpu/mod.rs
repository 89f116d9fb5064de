//! Spring bones on the CPU. Rigs run in parallel, and so do the batches within one level of a rig.

mod batch;
mod figure;
mod swing;
mod wide;

use super::model::Model;
use super::pace::Pace;
use super::records::{BoneTransform, Sway};
use crate::parallel::Parallel;
use bytemuck::Zeroable;
use fearless_simd::Level;
use figure::Figure;
use rayon::{ThreadPool, prelude::*};
use std::{marker::PhantomData, sync::Arc};

/// Below this many nodes, an update takes less time than distributing it over threads.
const PARALLEL_NODES: usize = 2000;
/// The grain size, in nodes per task.
const TASK_NODES: usize = 500;

pub struct Cpu {
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    /// Indexed by a handle's slot.
    figures: Vec<Option<Figure>>,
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
    pub fn new(pool: Option<Arc<ThreadPool>>, model: &Model, sways: &[Sway], transforms: Vec<BoneTransform>) -> Self {
        let figures = model.rigs.iter().map(|rig| rig.as_ref().map(|rig| Figure::new(model, rig, sways))).collect();
        Self { pool, level: Level::new(), figures, transforms }
    }

    pub fn replace(&mut self, model: &Model, rig: u32, first: u32, transforms: &[BoneTransform]) {
        self.figures.resize_with(model.rigs.len(), || None);
        self.figures[rig as usize] = model.rigs[rig as usize].as_ref().map(|rig| Figure::new(model, rig, &[]));
        self.transforms.resize(model.nodes.len(), BoneTransform::zeroed());
        self.transforms[first as usize..][..transforms.len()].copy_from_slice(transforms);
    }

    pub fn run(&mut self, model: &Model, pace: &Pace) {
        self.take_edits(model);
        let Self { pool, level, figures, transforms } = self;
        let output = Output { start: transforms.as_mut_ptr(), len: transforms.len(), borrow: PhantomData };
        let grain = (TASK_NODES * figures.len() / model.nodes.len().max(1)).max(1);
        Parallel::enter(pool.as_deref(), model.nodes.len() >= PARALLEL_NODES, |parallel| {
            let job = Job { model, parallel, level: *level, output: &output };
            let run = |large: bool, (figure, stance): (&mut Option<Figure>, &_)| {
                if let Some(figure) = figure.as_mut().filter(|figure| large == (figure.nodes() >= PARALLEL_NODES)) {
                    figure.run(job, stance, pace);
                }
            };
            // Large rigs run one at a time, each on all the threads.
            figures.iter_mut().zip(&model.stances[..]).for_each(|item| run(true, item));
            parallel.for_each(figures.par_iter_mut().zip(&model.stances[..]), grain, |item| run(false, item));
        });
    }

    fn take_edits(&mut self, model: &Model) {
        self.figures.iter_mut().flatten().for_each(|figure| figure.moving.clear());
        let mut each = |nodes: &[u32], take: fn(&mut Figure, &Model, u32)| {
            for &node in nodes.iter().filter(|&&node| model.nodes.at(node).flags != 0) {
                self.figures[model.nodes.at(node).rig as usize].iter_mut().for_each(|figure| take(figure, model, node));
            }
        };
        each(model.nodes.changed.list(), Figure::take_tuning);
        each(model.inputs.changed.list(), |figure, model, node| figure.take_pose(model, node, 1.0));
        each(model.moving.list(), |figure, _, node| figure.note_moving(node));
    }

    pub fn sways(&self, model: &Model) -> Vec<Sway> {
        let mut sways = vec![Sway::zeroed(); model.nodes.len()];
        self.figures.iter().flatten().for_each(|figure| figure.copy_sways(&mut sways));
        sways
    }

    pub fn bytes(&self) -> u64 {
        crate::memory::bytes_of(&self.transforms) + self.figures.iter().flatten().map(Figure::bytes).sum::<u64>()
    }
}
