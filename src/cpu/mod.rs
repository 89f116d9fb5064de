//! The CPU back end: one file for each phase, each shared out by `parallel`.

mod broad_phase;
mod ccd;
mod constraints;
mod events;
mod faults;
mod islands;
mod narrow_phase;
mod solver;

pub use solver::lcp::survey::Survey;

use crate::memory::{bytes_of, fit_with};
use crate::parallel::Parallel;
use crate::simd::{LANES, Row};
use crate::state::{
    Carried, Changes, JOINT_BROKE, Manifold, Model, Motion, NOT_FINITE, SLEEP_INTERVAL, StepEvents, Velocity, stamp,
};
use crate::stats::PhaseTimes;
use crate::{Phase, Result, Settings, Stats};
use fearless_simd::Level;
use rayon::ThreadPool;
use solver::batch::{BodyImpulses, ContactBatch, Extras, Mobility, SolverBodies};
use std::{sync::Arc, time::Instant};

/// Under this many bodies and manifolds together, a pass is shorter than the time that it takes to share it out.
const PARALLEL_WORK: usize = 1500;
/// A joint or a wheel costs about as much as this many manifolds.
const JOINT_WORK: usize = 2;
/// A solver other than the default takes at least this many times as long.
const RIGID_WORK: usize = 30;

pub struct Cpu {
    pub motion: Motion,
    /// Those that the world has not taken yet.
    pub event_buffers: Vec<StepEvents>,
    /// The last step's, if a solver other than the default solved anything in it.
    pub residual: Option<f64>,
    pool: Option<Arc<ThreadPool>>,
    level: Level,
    pairs: broad_phase::Pairs,
    contacts: narrow_phase::Contacts,
    wake: islands::wake::Wake,
    edges: constraints::JointEdges,
    graph: islands::graph::Graph,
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
    parallel: Parallel<'a>,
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
        self.settings.bounces(self.model.features)
    }

    fn finds_islands(&self, motion: &Motion) -> bool {
        self.settings.sleep && motion.steps.is_multiple_of(SLEEP_INTERVAL.into())
    }

    fn needs_extras(&self) -> bool {
        self.bounces() || self.settings.penalty.is_some() || self.model.features.rolling > 0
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
    edges: &'a constraints::JointEdges,
    graph: &'a islands::graph::Graph,
}

/// The solver's arrays. They are kept only so that a step need not allocate them.
#[derive(Default)]
struct Solver {
    constraints: Vec<ContactBatch>,
    /// Empty in a world that needs none.
    extras: Vec<Extras>,
    body_impulses: Vec<BodyImpulses>,
    solver_bodies: Vec<SolverBodies>,
    mobility: Vec<[Mobility; LANES]>,
    /// What the last body pass published for each body.
    published: Vec<[Row; LANES]>,
    /// Empty in a world with no joints.
    rotations: Vec<solver::gyroscopic::Rotations>,
    edges: constraints::passes::JointBatches,
    reactions: Vec<constraints::weld::reactions::Reaction>,
    ccd: ccd::Ccd,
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
            edges: Default::default(),
            event_buffers: carried.event_buffers,
            graph: Default::default(),
            solver: Default::default(),
            freed: Vec::new(),
            stats: Stats { steps: carried.motion.steps, phase_times: Some(PhaseTimes::default()), ..Stats::default() },
            motion: carried.motion,
        }
    }

    /// After an error no body has moved, and the step can be taken again.
    pub fn step(&mut self, model: &Model, changes: &Changes, settings: &Settings) -> Result<()> {
        let constraints =
            self.contacts.constraints() + JOINT_WORK * (self.edges.joints.len() + self.edges.wheels.len());
        let work =
            (self.wake.awake() + constraints + changes.colliders.len()) * settings.solver.map_or(1, |_| RIGID_WORK);
        let pool = self.pool.clone();
        Parallel::enter(pool.as_deref(), work >= PARALLEL_WORK, |parallel| {
            self.run(self.plan(model, settings, parallel), changes)
        })
    }

    /// Goes as far as the prepare phase.
    pub fn survey<'a>(mut self, model: &'a Model, changes: &Changes, settings: &'a Settings) -> Survey<'a> {
        let step = self.plan(model, settings, Parallel::Serial);
        self.get_ready(step, changes, &mut Stopwatch::start());
        let Self { motion, contacts, wake, edges, graph, solver, .. } = &self;
        Survey::new(step, motion, contacts, Lists { wake, edges, graph }, solver)
    }

    fn plan<'a>(&self, model: &'a Model, settings: &'a Settings, parallel: Parallel<'a>) -> Step<'a> {
        Step { model, settings, parallel, level: self.level, stamp: stamp(self.motion.steps), drop: settings.drop() }
    }

    /// The phases before the substeps.
    fn get_ready(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) {
        let Self { motion, pairs, contacts, wake, edges, graph, solver, freed, .. } = self;
        pairs.take_edits(step.model, changes, freed);
        edges.take_edits(step.model, changes, !freed.is_empty(), motion);
        watch.done(Phase::Edits);
        pairs.run(step, motion);
        watch.done(Phase::Pairs);
        contacts.run(step, motion, pairs);
        constraints::wheel::casts::run(step, motion, pairs, &mut wake.wake_requests);
        watch.done(Phase::Contacts);
        edges.request_wake(step, motion, &mut wake.wake_requests);
        let changed = wake.run(step, motion, contacts) | edges.list(step, motion, wake, !changes.bodies.is_empty());
        watch.done(Phase::Wake);
        if changed {
            graph.run(step, wake, contacts, edges);
        }
        watch.done(Phase::Links);
        solver::prepare::run(step, motion, contacts, Lists { wake, edges, graph }, solver);
        watch.done(Phase::Prepare);
    }

    /// The phases before the finish.
    fn solve(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) -> Result<()> {
        self.get_ready(step, changes, watch);
        let Self { motion, contacts, wake, edges, graph, solver, .. } = self;
        let lists = Lists { wake, edges, graph };
        let rigid = |method| solver::lcp::Islands::new(step, method, motion, contacts, lists, solver);
        let rigid = step.settings.solver.map(rigid).transpose()?;
        let by_default = rigid.is_none() || !edges.wheels.is_empty();
        if by_default {
            solver::substeps::run(step, graph, solver);
        }
        watch.done(Phase::Substeps);
        if by_default && step.bounces() {
            constraints::contact::restitution::run(step, graph, solver);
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
        let Self { motion, contacts, wake, edges, graph, solver, .. } = self;
        let lists = Lists { wake, edges, graph };
        let retry = |settings: &Settings, solver: &mut Solver| {
            solver::prepare::run(Step { settings, ..step }, motion, contacts, lists, solver);
            solver::substeps::run(Step { settings, ..step }, graph, solver);
        };
        for slot in faults::blame(step, motion, lists, solver, retry) {
            motion.velocities[slot as usize] = Velocity::failed(NOT_FINITE, step.stamp);
        }
    }

    fn run(&mut self, step: Step<'_>, changes: &Changes) -> Result<()> {
        let mut watch = Stopwatch::start();
        self.solve(step, changes, &mut watch)?;
        while faults::has_blown_up(&self.motion, &self.wake, &self.edges.welds, &self.solver) {
            self.blame(step);
            self.solve(step, changes, &mut watch)?;
        }
        let Self { motion, pairs, contacts, wake, edges, graph, solver, freed, .. } = self;
        let lists = Lists { wake, edges, graph };
        let mut raw_events = solver::finish::run(step, motion, pairs, contacts, lists, solver);
        freed.clear();
        let breaks = raw_events.iter().filter(|raw_event| raw_event.flags == JOINT_BROKE);
        freed.extend(breaks.flat_map(|raw_event| step.model.joints[raw_event.a as usize].bodies()));
        freed.sort_unstable();
        raw_events.extend(contacts.blocks.iter_mut().flat_map(|block| block.raw_events.drain(..)));
        if !raw_events.is_empty() {
            self.event_buffers.push(StepEvents { step: motion.steps + 1, epoch: step.model.epoch, raw_events });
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
        Carried {
            motion: self.motion.clone(),
            manifolds: self.manifolds().copied().collect(),
            event_buffers: self.event_buffers.clone(),
        }
    }

    pub fn stats(&self, model: &Model) -> Stats {
        let Motion { poses, previous, velocities, forces, sleep_tests, joint_caches, wheel_contacts, .. } =
            &self.motion;
        let Solver { constraints, extras, body_impulses, solver_bodies, mobility, published, rotations, edges, .. } =
            &self.solver;
        let state = model.bytes()
            + bytes_of(sleep_tests)
            + bytes_of(poses)
            + bytes_of(previous)
            + bytes_of(velocities)
            + bytes_of(forces);
        let solver = bytes_of(constraints)
            + bytes_of(extras)
            + bytes_of(body_impulses)
            + bytes_of(solver_bodies)
            + bytes_of(mobility);
        let phases =
            self.pairs.bytes() + self.wake.bytes() + self.contacts.bytes() + self.graph.bytes() + bytes_of(published);
        let edges = self.edges.bytes()
            + bytes_of(joint_caches)
            + bytes_of(wheel_contacts)
            + bytes_of(rotations)
            + edges.bytes();
        let (pairs, contacts) = (self.contacts.pair_count(), self.contacts.manifold_count());
        Stats {
            awake: self.wake.awake(),
            pairs,
            contacts,
            bytes: state + solver + phases + edges,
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
}
