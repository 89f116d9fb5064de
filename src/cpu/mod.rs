//! The CPU back end: one file for each phase, each shared out by `spread`.

mod broad_phase;
mod ccd;
mod constraints;
mod events;
mod faults;
mod islands;
mod narrow_phase;
mod solver;

pub use solver::lcp::survey::Survey;

use crate::parallel::Spread;
use crate::simd::{LANES, Row};
use crate::state::constants::{BROKE, NOT_FINITE, SLEEP_INTERVAL};
use crate::state::{Carried, Changes, Log, Manifold, Model, Motion, Velocity, bytes_of, fit_with, stamp};
use crate::stats::PhaseTimes;
use crate::{Phase, Result, Settings, Stats};
use fearless_simd::Level;
use rayon::ThreadPool;
use solver::batch::{Constraints, Extras, Mobility, Movers, Pushes};
use std::{sync::Arc, time::Instant};

/// Under this many bodies and manifolds together, a pass is shorter than the time that it takes to share it out.
const PARALLEL_WORK: usize = 1500;
/// A joint or a wheel costs about as much as this many manifolds.
const TIE_WORK: usize = 2;
/// A solver other than the default takes at least this many times as long.
const RIGID_WORK: usize = 30;

pub struct Cpu {
    pub motion: Motion,
    /// Those that the world has not taken yet.
    pub logs: Vec<Log>,
    /// The last step's, if a solver other than the default solved anything in it.
    pub residual: Option<f64>,
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    pairs: broad_phase::Pairs,
    contacts: narrow_phase::Contacts,
    wake: islands::wake::Wake,
    ties: constraints::Ties,
    links: islands::graph::Links,
    solver: Solver,
    /// The bodies of the joints that broke in the last step, sorted.
    freed: Vec<u32>,
    stats: Stats,
}

/// What every phase of one step reads.
#[derive(Clone, Copy)]
struct Step<'a> {
    model: &'a Model,
    settings: &'a Settings,
    spread: Spread<'a>,
    level: Level,
    /// What the `rest` of an active body holds.
    stamp: u32,
    drop: f32,
}

impl Step<'_> {
    fn substep(&self) -> f32 {
        self.settings.substep()
    }

    fn bounces(&self) -> bool {
        self.settings.bounces(self.model.census)
    }

    fn finds_islands(&self, motion: &Motion) -> bool {
        self.settings.sleep && motion.steps.is_multiple_of(SLEEP_INTERVAL.into())
    }

    fn needs_extras(&self) -> bool {
        self.bounces() || self.settings.penalty.is_some() || self.model.census.rolling > 0
    }
}

/// Times the phases, one after another.
struct Stopwatch {
    times: PhaseTimes,
    last: Instant,
}

impl Stopwatch {
    fn start() -> Self {
        Self { times: PhaseTimes::default(), last: Instant::now() }
    }

    fn done(&mut self, phase: Phase) {
        let now = Instant::now();
        self.times[phase as usize] += now - std::mem::replace(&mut self.last, now);
    }
}

/// What takes part in one step, as the wake and links phases list it.
#[derive(Clone, Copy)]
struct Lists<'a> {
    wake: &'a islands::wake::Wake,
    ties: &'a constraints::Ties,
    links: &'a islands::graph::Links,
}

/// The solver's arrays. They are kept only so that a step need not allocate them.
#[derive(Default)]
struct Solver {
    constraints: Vec<Constraints>,
    /// Empty in a world that needs none.
    extras: Vec<Extras>,
    pushes: Vec<Pushes>,
    movers: Vec<Movers>,
    mobility: Vec<[Mobility; LANES]>,
    /// What the last body pass published for each body.
    published: Vec<[Row; LANES]>,
    /// Empty in a world with no joints.
    tops: Vec<solver::gyroscopic::Tops>,
    ties: constraints::passes::TieBatches,
    burdens: Vec<constraints::weld::reactions::Burden>,
    halts: ccd::Halts,
    islands: islands::sleep::Islands,
}

impl Cpu {
    pub fn new(pool: Option<Arc<ThreadPool>>, carried: Carried) -> Self {
        Self {
            residual: None,
            pool,
            level: Level::new(),
            pairs: Default::default(),
            contacts: narrow_phase::Contacts::new(carried.manifolds),
            wake: Default::default(),
            ties: Default::default(),
            logs: carried.logs,
            links: Default::default(),
            solver: Default::default(),
            freed: Vec::new(),
            stats: Stats { steps: carried.motion.steps, phase_times: Some(PhaseTimes::default()), ..Stats::default() },
            motion: carried.motion,
        }
    }

    /// After an error no body has moved, and the step can be taken again.
    pub fn step(&mut self, model: &Model, changes: &Changes, settings: &Settings) -> Result<()> {
        let constraints = self.contacts.constraints() + TIE_WORK * (self.ties.joints.len() + self.ties.wheels.len());
        let work =
            (self.wake.awake() + constraints + changes.colliders.len()) * settings.solver.map_or(1, |_| RIGID_WORK);
        let pool = self.pool.clone();
        Spread::enter(pool.as_deref(), work >= PARALLEL_WORK, |spread| {
            self.run(self.plan(model, settings, spread), changes)
        })
    }

    /// Goes as far as the prepare phase.
    pub fn survey<'a>(mut self, model: &'a Model, changes: &Changes, settings: &'a Settings) -> Survey<'a> {
        let step = self.plan(model, settings, Spread::Serial);
        self.get_ready(step, changes, &mut Stopwatch::start());
        let Self { motion, contacts, wake, ties, links, solver, .. } = &self;
        Survey::new(step, motion, contacts, Lists { wake, ties, links }, solver)
    }

    fn plan<'a>(&self, model: &'a Model, settings: &'a Settings, spread: Spread<'a>) -> Step<'a> {
        Step { model, settings, spread, level: self.level, stamp: stamp(self.motion.steps), drop: settings.drop() }
    }

    /// The phases before the substeps.
    fn get_ready(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) {
        let Self { motion, pairs, contacts, wake, ties, links, solver, freed, .. } = self;
        pairs.take_edits(step.model, changes, freed);
        ties.take_edits(step.model, changes, !freed.is_empty(), motion);
        watch.done(Phase::Edits);
        pairs.run(step, motion);
        watch.done(Phase::Pairs);
        contacts.run(step, motion, pairs);
        constraints::wheel::casts::run(step, motion, pairs, &mut wake.alarms);
        watch.done(Phase::Contacts);
        ties.ring(step, motion, &mut wake.alarms);
        let changed = wake.run(step, motion, contacts) | ties.list(step, motion, wake, !changes.bodies.is_empty());
        watch.done(Phase::Wake);
        if changed {
            links.run(step, wake, contacts, ties);
        }
        watch.done(Phase::Links);
        solver::prepare::run(step, motion, contacts, Lists { wake, ties, links }, solver);
        watch.done(Phase::Prepare);
    }

    /// The phases before the finish.
    fn solve(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) -> Result<()> {
        self.get_ready(step, changes, watch);
        let Self { motion, contacts, wake, ties, links, solver, .. } = self;
        let lists = Lists { wake, ties, links };
        let rigid = |method| solver::lcp::Islands::new(step, method, motion, contacts, lists, solver);
        let rigid = step.settings.solver.map(rigid).transpose()?;
        let by_default = rigid.is_none() || !ties.wheels.is_empty();
        if by_default {
            solver::substeps::run(step, links, solver);
        }
        watch.done(Phase::Substeps);
        if by_default && step.bounces() {
            constraints::contact::restitution::run(step, links, solver);
        }
        watch.done(Phase::Bounce);
        self.residual = rigid.and_then(|islands| {
            let residual = islands.run(step, solver);
            watch.done(Phase::Substeps);
            residual
        });
        Ok(())
    }

    /// Disables the bodies that a blow-up began with.
    #[cold]
    fn blame(&mut self, step: Step<'_>) {
        let Self { motion, contacts, wake, ties, links, solver, .. } = self;
        let lists = Lists { wake, ties, links };
        let retry = |settings: &Settings, solver: &mut Solver| {
            solver::prepare::run(Step { settings, ..step }, motion, contacts, lists, solver);
            solver::substeps::run(Step { settings, ..step }, links, solver);
        };
        for slot in faults::blame(step, motion, lists, solver, retry) {
            motion.velocities[slot as usize] = Velocity::failed(NOT_FINITE, step.stamp);
        }
    }

    fn run(&mut self, step: Step<'_>, changes: &Changes) -> Result<()> {
        let mut watch = Stopwatch::start();
        self.solve(step, changes, &mut watch)?;
        while faults::has_blown_up(&self.motion, &self.wake, &self.ties.welds, &self.solver) {
            self.blame(step);
            self.solve(step, changes, &mut watch)?;
        }
        let Self { motion, pairs, contacts, wake, ties, links, solver, freed, .. } = self;
        let lists = Lists { wake, ties, links };
        let mut notices = solver::finish::run(step, motion, pairs, contacts, lists, solver);
        freed.clear();
        let breaks = notices.iter().filter(|notice| notice.flags == BROKE);
        freed.extend(breaks.flat_map(|notice| step.model.joints[notice.a as usize].bodies()));
        freed.sort_unstable();
        notices.extend(contacts.blocks.iter_mut().flat_map(|block| block.notices.drain(..)));
        if !notices.is_empty() {
            self.logs.push(Log { step: motion.steps + 1, epoch: step.model.epoch, notices });
        }
        watch.done(Phase::Finish);

        self.stats.steps += 1;
        self.motion.steps += 1;
        self.stats.phase_times = Some(watch.times);
        Ok(())
    }

    pub fn steps(&self) -> u64 {
        self.stats.steps
    }

    pub fn manifolds(&self) -> impl Iterator<Item = &Manifold> {
        self.contacts.manifolds()
    }

    pub fn carried(&self) -> Carried {
        Carried { motion: self.motion.clone(), manifolds: self.manifolds().copied().collect(), logs: self.logs.clone() }
    }

    pub fn stats(&self, model: &Model) -> Stats {
        let Motion { poses, previous, velocities, forces, anchors, strains, treads, .. } = &self.motion;
        let Solver { constraints, extras, pushes, movers, mobility, published, tops, ties, .. } = &self.solver;
        let state = model.bytes()
            + bytes_of(anchors)
            + bytes_of(poses)
            + bytes_of(previous)
            + bytes_of(velocities)
            + bytes_of(forces);
        let solver =
            bytes_of(constraints) + bytes_of(extras) + bytes_of(pushes) + bytes_of(movers) + bytes_of(mobility);
        let phases =
            self.pairs.bytes() + self.wake.bytes() + self.contacts.bytes() + self.links.bytes() + bytes_of(published);
        let ties = self.ties.bytes() + bytes_of(strains) + bytes_of(treads) + bytes_of(tops) + ties.bytes();
        let (pairs, contacts) = (self.contacts.pair_count(), self.contacts.manifold_count());
        Stats { awake: self.wake.awake(), pairs, contacts, bytes: state + solver + phases + ties, ..self.stats.clone() }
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
}
