//! Cache blocking: the order in which a large world takes its substeps.
//!
//! A pass over all constraints would fetch each from main memory in every substep. So a *tile* takes a range of them
//! through all the substeps while it is in the cache. Each pass ends a little before the previous one, where its inputs
//! are not ready yet, and the next tile resumes there. The results are identical to those without tiles.
//!
//! This helps when touching bodies have nearby solver indices, which `islands/order.rs` arranges for small islands.
//! Otherwise the last tile does nearly all the work.

use super::bodies::BODY_GRAIN;
use crate::cpu::constraints::contact::batch::CONSTRAINT_GRAIN;
use crate::simd::LANES;
use crate::state::NONE;
use std::ops::Range;

/// Constraint tasks per tile: about 7 MB with their bodies, which fits most last-level caches.
const TILE_TASKS: usize = 128;
/// That number for one thread: about 0.9 MB, which fits its own L2 cache. Several threads would pass tasks between theirs.
const SERIAL_TILE_TASKS: usize = 16;
/// The fewest tasks per thread in a tile. With fewer, distributing a pass costs more than the cache saves.
const THREADS_SHARE: usize = 32;
/// The range of all tasks.
pub const ALL: Range<usize> = 0..usize::MAX;

/// The dependencies between constraint and body tasks. Both lists ascend, and are empty if the world is one tile.
#[derive(Default)]
pub struct CacheTiles {
    /// For each constraint task, the number of body tasks that it and all earlier ones read.
    bodies_needed: Vec<u32>,
    /// For each body task, the number of constraint tasks that it and all earlier ones read.
    constraints_needed: Vec<u32>,
    length: usize,
}

impl CacheTiles {
    /// `ends` has the solver indices of each constraint's dynamic bodies. Other bodies publish constant velocities.
    pub fn plan(&mut self, ends: &[[u32; 2]], bodies: usize, threads: usize) {
        let tasks = ends.chunks(CONSTRAINT_GRAIN * LANES);
        self.length = if threads == 1 { SERIAL_TILE_TASKS } else { TILE_TASKS.max(THREADS_SHARE * threads) };
        self.bodies_needed.clear();
        self.constraints_needed.clear();
        if tasks.len() <= 2 * self.length {
            return;
        }
        self.constraints_needed.resize(bodies.div_ceil(BODY_GRAIN * LANES), 0);
        let mut most = 0;
        for (count, ends) in (1..).zip(tasks) {
            for &index in ends.as_flattened().iter().filter(|&&index| index != NONE) {
                let task = index / (BODY_GRAIN * LANES) as u32;
                (self.constraints_needed[task as usize], most) = (count, most.max(task + 1));
            }
            self.bodies_needed.push(most);
        }
        let mut most = 0;
        for count in &mut self.constraints_needed {
            most = most.max(*count);
            *count = most;
        }
    }

    /// The tasks of each tile's first constraint pass.
    pub fn starts(&self) -> impl Iterator<Item = Range<usize>> {
        let count = (self.bodies_needed.len() / self.length.max(1)).max(1);
        (1..=count).map(move |tile| (tile - 1) * self.length..if tile < count { tile * self.length } else { ALL.end })
    }

    /// The body tasks that can run once these constraint tasks are solved.
    pub fn bodies_after(&self, constraints: &Range<usize>) -> Range<usize> {
        ready(&self.constraints_needed, constraints.start)..ready(&self.constraints_needed, constraints.end)
    }

    /// The constraint tasks that can take their next substep after that body pass.
    pub fn next(&self, constraints: &Range<usize>) -> Range<usize> {
        let next = |done: usize| ready(&self.bodies_needed, ready(&self.constraints_needed, done)).min(done);
        next(constraints.start)..next(constraints.end)
    }
}

/// The number of tasks whose inputs are all among the first `done` tasks.
fn ready(needed: &[u32], done: usize) -> usize {
    if done == ALL.start || done == ALL.end { done } else { needed.partition_point(|&count| count as usize <= done) }
}

/// The batches of a range of tasks.
pub fn part<'a, T>(batches: &'a mut [T], tasks: &Range<usize>, grain: usize) -> &'a mut [T] {
    let [start, end] = [tasks.start, tasks.end].map(|task| task.saturating_mul(grain).min(batches.len()));
    &mut batches[start..end]
}
