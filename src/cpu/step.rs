//! One step on the CPU, phase by phase. `src/gpu/phases.rs` has the same order.

use super::constraints::contact::{depenetration, restitution};
use super::constraints::weld::{Welds, reactions};
use super::islands::{graph::Graph, wake::Wake};
use super::solver::{Solver, finish, lcp, prepare, substeps};
use super::{Cpu, Survey, faults};
use crate::parallel::Parallel;
use crate::state::*;
use crate::stats::PhaseTimes;
use crate::{Phase, Result, Settings};
use fearless_simd::Level;
use std::time::Instant;

/// The least work, in bodies plus manifolds, that runs in parallel. Smaller passes cost more to distribute than to run.
const PARALLEL_WORK: usize = 1500;
/// A joint or a wheel costs about as much as this many manifolds.
const JOINT_WORK: usize = 2;
/// An LCP solver takes at least this many times as long as the default solver.
const RIGID_WORK: usize = 30;

/// The read-only context of every phase of one step.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub parallel: Parallel<'a>,
    pub level: Level,
    /// The value of `Velocity::rest` in an active body.
    pub stamp: u32,
    /// See `Settings::drop`.
    pub drop: f32,
}

/// The bodies that take part in one step, with their weld groups and the constraint graph.
#[derive(Clone, Copy)]
pub struct Lists<'a> {
    pub wake: &'a Wake,
    pub welds: &'a Welds,
    pub graph: &'a Graph,
}

impl Cpu {
    /// Takes one step. After an error no body has moved, so the step can be retried.
    pub fn step(&mut self, model: &Model, changes: &Changes, settings: &Settings) -> Result<()> {
        self.adjacency.take();
        let edges: usize = self.solver.constraints.edges().map(<[_]>::len).sum();
        let work = self.wake.awake() + self.contacts.constraints() + JOINT_WORK * edges + changes.colliders.len();
        let (work, pool) = (work * settings.solver.map_or(1, |_| RIGID_WORK), self.pool.clone());
        Parallel::enter(pool.as_deref(), work >= PARALLEL_WORK, |parallel| {
            let (step, mut watch) = (self.plan(model, settings, parallel), Stopwatch::start());
            loop {
                self.find_constraints(step, changes, &mut watch);
                self.solve(step, &mut watch)?;
                if !faults::has_blown_up(&self.motion, &self.wake, &self.welds, &self.solver) {
                    break;
                }
                self.disable_blown_up(step);
            }
            self.finish(step);
            watch.done(Phase::Finish);
            self.motion.steps += 1;
            (self.stats.steps, self.stats.phase_times) = (self.motion.steps, Some(watch.times));
            Ok(())
        })
    }

    /// Runs the edits, the broad and narrow phases, waking, the constraint graph and the prepare phase.
    fn find_constraints(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) {
        let Self { motion, pairs, contacts, wake, welds, graph, solver, .. } = self;
        let constraints = &mut solver.constraints;
        pairs.take_edits(step.model, changes, &constraints.joints.freed);
        constraints.take_edits(step, changes, motion);
        watch.done(Phase::Edits);
        pairs.run(step, motion);
        watch.done(Phase::Pairs);
        contacts.run(step, motion, pairs);
        constraints.collide(step, motion, pairs, &mut wake.requests);
        watch.done(Phase::Contacts);
        let mut changed = wake.run(step, motion, contacts);
        welds.merge(step, motion, wake, contacts);
        changed |= constraints.list(step, motion, wake, welds);
        watch.done(Phase::Wake);
        if changed {
            graph.run(step, wake, welds, contacts, constraints);
        }
        watch.done(Phase::Links);
        prepare::run(step, motion, contacts, Lists { wake, welds, graph }, solver);
        watch.done(Phase::Prepare);
    }

    /// Runs the substeps and restitution. An LCP solver overwrites the default solver's results for its own islands.
    fn solve(&mut self, step: Step<'_>, watch: &mut Stopwatch) -> Result<()> {
        let Self { motion, contacts, wake, welds, graph, solver, .. } = self;
        let split = |method| lcp::Islands::new(step, method, motion, contacts, Lists { wake, welds, graph }, solver);
        let lcp_islands = step.settings.solver.map(split).transpose()?;
        if lcp_islands.is_none() || solver.constraints.edges_without_lcp_rows().next().is_some() {
            substeps::run(step, graph, solver);
            watch.done(Phase::Substeps);
            if step.bounces() {
                restitution::run(step, graph, solver);
            }
            watch.done(Phase::Bounce);
        }
        self.residual = lcp_islands.and_then(|islands| islands.run(step, solver));
        watch.done(Phase::Substeps);
        Ok(())
    }

    fn finish(&mut self, step: Step<'_>) {
        let Self { motion, pairs, contacts, wake, welds, graph, solver, free_groups, ccd, islands, .. } = self;
        welds.scatter(step, motion, wake, &mut solver.bodies);
        if wake.hidden_depth {
            depenetration::run(step, contacts, Lists { wake, welds, graph }, solver);
        }
        solver.constraints.store(step, motion, contacts, Lists { wake, welds, graph }, &solver.bodies);
        reactions::run(step, motion, wake, contacts, welds, solver);
        let mut raw_events = solver.constraints.joints.break_overloaded(step.model, motion);
        free_groups.find(step, motion, Lists { wake, welds, graph }, solver);
        raw_events.extend(finish::move_bodies(step, motion, Lists { wake, welds, graph }, &solver.bodies));
        free_groups.restore(step, motion);
        ccd.run(step, motion, pairs, Lists { wake, welds, graph }, &solver.bodies);
        islands.run(step, motion, wake, contacts, &solver.constraints);
        faults::disable(step, motion, &raw_events);
        raw_events.extend(contacts.blocks.iter_mut().flat_map(|block| block.raw_events.drain(..)));
        if !raw_events.is_empty() {
            self.event_buffers.push(StepEvents { step: motion.steps + 1, epoch: step.model.epoch, raw_events });
        }
    }

    /// Disables the bodies in which a blow-up started.
    #[cold]
    fn disable_blown_up(&mut self, step: Step<'_>) {
        let Self { motion, contacts, wake, welds, graph, solver, .. } = self;
        let lists = Lists { wake, welds, graph };
        let retry = |settings: &Settings, solver: &mut Solver| {
            prepare::run(Step { settings, ..step }, motion, contacts, lists, solver);
            substeps::run(Step { settings, ..step }, graph, solver);
        };
        for slot in faults::blame(step, motion, lists, solver, retry) {
            motion.velocities[slot as usize] = Velocity::failed(NOT_FINITE, step.stamp);
        }
    }

    /// Runs the next step as far as the prepare phase, so that its problem can be inspected.
    pub fn survey<'a>(mut self, model: &'a Model, changes: &Changes, settings: &'a Settings) -> Survey<'a> {
        let step = self.plan(model, settings, Parallel::Serial);
        self.find_constraints(step, changes, &mut Stopwatch::start());
        let Self { motion, contacts, wake, welds, graph, solver, .. } = &self;
        Survey::new(step, motion, contacts, Lists { wake, welds, graph }, solver)
    }

    fn plan<'a>(&self, model: &'a Model, settings: &'a Settings, parallel: Parallel<'a>) -> Step<'a> {
        Step { model, settings, parallel, level: self.level, stamp: stamp(self.motion.steps), drop: settings.drop() }
    }
}

impl Step<'_> {
    pub fn substep(&self) -> f32 {
        self.settings.substep()
    }

    pub fn bounces(&self) -> bool {
        self.settings.bounces(self.model.features)
    }

    pub fn finds_islands(&self, motion: &Motion) -> bool {
        self.settings.sleep && motion.steps.is_multiple_of(SLEEP_INTERVAL.into())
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
