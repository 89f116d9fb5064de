//! The CPU back end: one file for each phase, each on rayon.

mod batch;
mod bounce;
mod contacts;
mod finish;
mod lanes;
mod links;
mod narrow;
mod pairs;
mod prepare;
mod substeps;

use crate::spread::Spread;
use crate::state::{Carried, Changes, Manifold, Model, Motion, bytes_of};
use crate::stats::PhaseTimes;
use crate::{Phase, Settings, Stats};
use batch::{Constraints, Mobility, Movers, Pushes};
use fearless_simd::Level;
use lanes::{LANES, Row};
use rayon::ThreadPool;
use std::{sync::Arc, time::Instant};

/// Under this many bodies and manifolds together, a pass is shorter than the time that it takes to share it out.
const PARALLEL_WORK: usize = 1500;

pub struct Cpu {
    pub motion: Motion,
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    pairs: pairs::Pairs,
    contacts: contacts::Contacts,
    links: links::Links,
    solver: Solver,
    stats: Stats,
}

/// What every phase of one step reads.
#[derive(Clone, Copy)]
struct Step<'a> {
    model: &'a Model,
    settings: &'a Settings,
    spread: Spread,
    level: Level,
}

impl Step<'_> {
    fn substep(&self) -> f32 {
        self.settings.time_step / self.settings.substeps as f32
    }
}

/// The solver's arrays. They are kept only so that a step need not allocate them.
#[derive(Default)]
struct Solver {
    constraints: Vec<Constraints>,
    pushes: Vec<Pushes>,
    movers: Vec<Movers>,
    mobility: Vec<[Mobility; LANES]>,
    /// What the last body pass published for each body.
    published: Vec<[Row; LANES]>,
}

impl Cpu {
    pub fn new(pool: Option<Arc<ThreadPool>>, carried: Carried) -> Self {
        Self {
            pool,
            level: Level::new(),
            pairs: Default::default(),
            contacts: contacts::Contacts::new(carried.manifolds),
            links: Default::default(),
            solver: Default::default(),
            stats: Stats { steps: carried.motion.steps, phase_times: Some(PhaseTimes::default()), ..Stats::default() },
            motion: carried.motion,
        }
    }

    pub fn step(&mut self, model: &Model, changes: &Changes, settings: &Settings) {
        let large = model.bodies.len() + self.contacts.len() >= PARALLEL_WORK;
        let pool = self.pool.clone();
        let threads = || pool.as_ref().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads());
        let spread = Spread::Parallel.only_if(large && threads() > 1);
        let step = Step { model, settings, spread, level: self.level };
        // Entering the pool once spares every pass a trip through its queue.
        match (spread, &pool) {
            (Spread::Serial, _) => self.run(step, changes),
            (Spread::Parallel, Some(pool)) => pool.install(|| self.run(step, changes)),
            (Spread::Parallel, None) => rayon::scope(|_| self.run(step, changes)),
        }
    }

    fn run(&mut self, step: Step<'_>, changes: &Changes) {
        let Self { motion, pairs, contacts, links, solver, .. } = self;
        let mut times = PhaseTimes::default();
        let mut last = Instant::now();
        let mut done = |phase: Phase| {
            let now = Instant::now();
            (times[phase as usize], last) = (now - last, now);
        };

        pairs.take_edits(step.model, changes);
        done(Phase::Edits);
        pairs.run(step, motion);
        done(Phase::Pairs);
        let changed = contacts.run(step, motion, pairs);
        done(Phase::Contacts);
        if changed || !changes.bodies.is_empty() {
            links.run(step, contacts);
        }
        done(Phase::Links);
        prepare::run(step, motion, contacts, links, solver);
        done(Phase::Prepare);
        substeps::run(step, links, solver);
        done(Phase::Substeps);
        if step.model.census.bouncy > 0 {
            bounce::run(step, links, solver);
        }
        done(Phase::Bounce);
        finish::run(step, motion, contacts, links, solver);
        done(Phase::Finish);

        self.stats.steps += 1;
        self.motion.steps += 1;
        self.stats.phase_times = Some(times);
    }

    pub fn steps(&self) -> u64 {
        self.stats.steps
    }

    pub fn manifolds(&self) -> Vec<Manifold> {
        self.contacts.starting_at(0).copied().collect()
    }

    pub fn carried(&self) -> Carried {
        Carried { motion: self.motion.clone(), manifolds: self.manifolds(), logs: Vec::new() }
    }

    pub fn stats(&self, model: &Model) -> Stats {
        let Motion { poses, previous, velocities, forces, .. } = &self.motion;
        let Solver { constraints, pushes, movers, mobility, published } = &self.solver;
        let state = model.bytes() + bytes_of(poses) + bytes_of(previous) + bytes_of(velocities) + bytes_of(forces);
        let solver = bytes_of(constraints) + bytes_of(pushes) + bytes_of(movers) + bytes_of(mobility);
        let phases = self.pairs.bytes() + self.contacts.bytes() + self.links.bytes() + bytes_of(published);
        let (pairs, contacts) = (self.contacts.pair_count(), self.contacts.len());
        Stats { pairs, contacts, bytes: state + solver + phases, ..self.stats.clone() }
    }
}

/// Sets a vector's length. It grows by an eighth over what is needed, where `Vec` would double.
fn fit<T: bytemuck::Zeroable + Clone>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        vector.reserve_exact(len + len / 8 - vector.len());
    }
    vector.resize(len, T::zeroed());
}
