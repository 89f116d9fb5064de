//! The CPU back end. `step` calls the phases in order, and `parallel` spreads each over the workers.

mod broad_phase;
mod ccd;
mod checkpoint;
mod constraints;
mod events;
mod faults;
mod group;
mod islands;
mod narrow_phase;
mod solver;
mod step;
mod volumes;

pub use solver::lcp::survey::Survey;
pub use volumes::frontal_area;

use crate::Stats;
use crate::memory::{bytes_of, fit_with};
use crate::state::{Adjacency, Carried, Edit, EditLog, Manifold, Model, Motion, REFINEMENTS, StepEvents};
use crate::stats::PhaseTimes;
use fearless_simd::Level;
use group::{Lists, SolverGroup};
use rayon::ThreadPool;
use solver::Solver;
use std::sync::{Arc, OnceLock};
use step::Step;

pub struct Cpu {
    pub motion: Motion,
    /// The event buffers that the world has not collected yet.
    pub event_buffers: Vec<StepEvents>,
    /// The last step's residual, if an LCP solver solved anything in it.
    pub residual: Option<f64>,
    /// The bodies whose motion has been edited.
    edits: EditLog,
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    pairs: broad_phase::Pairs,
    contacts: narrow_phase::Contacts,
    /// Built by the first read that needs it after a step.
    adjacency: OnceLock<Adjacency>,
    /// The islands to wake.
    wake_requests: Vec<u32>,
    refinements: islands::refinement::Refinements,
    /// By refinement. Those that the last step did not use are empty.
    groups: [SolverGroup; REFINEMENTS],
    ccd: ccd::Ccd,
    /// The last step's work: see `PARALLEL_WORK`.
    work: usize,
    stats: Stats,
}

impl Cpu {
    pub fn new(pool: Option<Arc<ThreadPool>>, carried: Carried) -> Self {
        let mut contacts = narrow_phase::Contacts::default();
        contacts.replace(&carried.manifolds);
        Self {
            residual: None,
            edits: EditLog::default(),
            pool,
            level: Level::new(),
            pairs: Default::default(),
            contacts,
            adjacency: OnceLock::new(),
            wake_requests: Vec::new(),
            event_buffers: carried.event_buffers,
            refinements: Default::default(),
            groups: Default::default(),
            ccd: Default::default(),
            work: 0,
            stats: Stats { steps: carried.motion.steps, phase_times: Some(PhaseTimes::default()), ..Stats::default() },
            motion: carried.motion,
        }
    }

    pub fn edit(&mut self, slot: u32, edit: &Edit) {
        self.motion.apply(slot, edit);
        self.edits.push(slot);
    }

    pub fn steps(&self) -> u64 {
        self.stats.steps
    }

    pub fn manifolds(&self) -> impl Iterator<Item = &Manifold> {
        self.contacts.manifolds()
    }

    pub fn manifolds_of(&self, body: u32) -> impl Iterator<Item = &Manifold> {
        let blocks = &self.contacts.blocks;
        let adjacency = self.adjacency.get_or_init(|| Adjacency::new(blocks.iter().map(|block| &block.manifolds[..])));
        adjacency.of(body).map(|[block, index]| &blocks[block].manifolds[index])
    }

    pub fn carried(&self) -> Carried {
        Carried {
            motion: self.motion.clone(),
            manifolds: self.manifolds().copied().collect(),
            event_buffers: self.event_buffers.clone(),
        }
    }

    pub fn stats(&self, model: &Model) -> Stats {
        let Self { motion, pairs, contacts, .. } = self;
        let bytes = [
            model.bytes() + motion.caches.bytes() + bytes_of(&motion.poses) + bytes_of(&motion.previous),
            bytes_of(&motion.velocities) + bytes_of(&motion.forces) + bytes_of(&motion.sleep_tests),
            pairs.bytes() + contacts.bytes() + self.refinements.bytes() + self.ccd.bytes(),
            self.groups.iter().map(SolverGroup::bytes).sum(),
            self.adjacency.get().map_or(0, Adjacency::bytes),
        ];
        let (pairs, contacts) = (contacts.pair_count(), contacts.manifold_count());
        Stats {
            awake: self.stats.substeps.1.iter().sum(),
            pairs,
            contacts,
            bytes: bytes.iter().sum(),
            ..self.stats.clone()
        }
    }
}

fn fit<T: bytemuck::Zeroable + Clone>(vector: &mut Vec<T>, len: usize) {
    fit_with(vector, len, T::zeroed());
}

#[cfg(test)]
impl Cpu {
    pub fn set_level(&mut self, level: Level) {
        self.level = level;
    }

    pub fn is_sorted_by_island(&self) -> bool {
        !self.contacts.orders[0].numbers.is_empty()
    }
}
