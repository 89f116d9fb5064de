//! The order in which a large world takes its substeps.
//!
//! A pass over all constraints would fetch each from main memory in every substep. So a *wave* takes a run of them through
//! all the substeps while it is in the cache. Where the run ends, each pass stops short of the one before, at what it may
//! do so far, and the next wave begins there. Every constraint and body sees the same numbers as without waves.
//!
//! This gains where bodies that touch have slots that lie near each other. Otherwise the last wave does nearly all.

use super::bodies::BODY_GRAIN;
use crate::cpu::constraints::contact::batch::CONSTRAINT_GRAIN;
use crate::simd::LANES;
use crate::state::NONE;
use std::ops::Range;

/// The tasks of constraints in a wave: about 7 MB with their bodies, which most last-level caches hold.
const TILE_TASKS: usize = 128;
/// Each thread gets at least this many of them, or sharing a pass out would cost more than the cache gains.
const THREADS_SHARE: usize = 32;
/// Every task that there is.
pub const ALL: Range<usize> = 0..usize::MAX;

/// Both lists rise. They are empty in a world that is one wave.
#[derive(Default)]
pub struct CacheTiles {
    /// For each task of constraints, how many tasks of bodies it and those before it read.
    bodies_needed: Vec<u32>,
    /// Likewise for each task of bodies, the tasks of constraints that push them.
    constraints_needed: Vec<u32>,
    length: usize,
}

impl CacheTiles {
    /// `ends` are the places of the dynamic bodies of each constraint. Any other body publishes the same in each substep.
    pub fn plan(&mut self, ends: &[[u32; 2]], bodies: usize, threads: usize) {
        let tasks = ends.chunks(CONSTRAINT_GRAIN * LANES);
        self.length = TILE_TASKS.max(THREADS_SHARE * threads);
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

    /// The tasks of each wave's first constraint pass.
    pub fn starts(&self) -> impl Iterator<Item = Range<usize>> {
        let count = (self.bodies_needed.len() / self.length.max(1)).max(1);
        (1..=count).map(move |tile| (tile - 1) * self.length..if tile < count { tile * self.length } else { ALL.end })
    }

    /// The tasks of bodies that may move once those constraints are solved.
    pub fn bodies_after(&self, constraints: &Range<usize>) -> Range<usize> {
        ready(&self.constraints_needed, constraints.start)..ready(&self.constraints_needed, constraints.end)
    }

    /// The tasks of constraints that may take their next substep once their bodies have moved.
    pub fn next(&self, constraints: &Range<usize>) -> Range<usize> {
        let next = |done: usize| ready(&self.bodies_needed, ready(&self.constraints_needed, done)).min(done);
        next(constraints.start)..next(constraints.end)
    }
}

/// How many tasks need no more than are done.
fn ready(needed: &[u32], done: usize) -> usize {
    if done == ALL.start || done == ALL.end { done } else { needed.partition_point(|&count| count as usize <= done) }
}

/// The batches of some tasks.
pub fn part<'a, T>(batches: &'a mut [T], tasks: &Range<usize>, grain: usize) -> &'a mut [T] {
    let [start, end] = [tasks.start, tasks.end].map(|task| task.saturating_mul(grain).min(batches.len()));
    &mut batches[start..end]
}
