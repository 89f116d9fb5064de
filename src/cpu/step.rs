//! One step on the CPU, phase by phase. `src/gpu/phases.rs` has the same order.

use super::islands::{refinement::Refinements, wake::wake_islands};
use super::{Cpu, SolverGroup, Survey, faults, volumes};
use crate::parallel::Parallel;
use crate::state::*;
use crate::stats::PhaseTimes;
use crate::{Phase, Result, Settings};
use fearless_simd::Level;
use std::{sync::LazyLock, time::Instant};

/// The least work, in bodies plus manifolds, that runs in parallel. Smaller passes cost more to distribute than to run.
const PARALLEL_WORK: usize = 1500;
/// A joint or a wheel costs about as much as this many manifolds.
const JOINT_WORK: usize = 2;
/// An LCP solver takes at least this many times as long as the default solver.
const RIGID_WORK: usize = 30;

/// What the phases before `wake` see.
static UNIFORM: LazyLock<Refinements> = LazyLock::new(Refinements::default);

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
    pub refinements: &'a Refinements,
    /// The refinement of the solver group at hand. `settings` has that group's substeps.
    pub refinement: u32,
}

impl Cpu {
    /// Takes one step. After an error no body has moved, so the step can be retried.
    pub fn step(&mut self, model: &Model, changes: &Changes, settings: &Settings) -> Result<()> {
        self.adjacency.take();
        let work = self.work * settings.solver.map_or(1, |_| RIGID_WORK) + changes.colliders.len();
        let (pool, mut refinements) = (self.pool.clone(), std::mem::take(&mut self.refinements));
        let refined = std::array::from_fn(|refinement| settings.substeps(settings.substeps << refinement));
        let outcome = Parallel::enter(pool.as_deref(), work >= PARALLEL_WORK, |parallel| {
            let (step, mut watch) = (self.plan(model, settings, parallel), Stopwatch::default());
            loop {
                let has_woken = self.collide(step, changes, &mut watch)?;
                let constraints = (&self.contacts, &self.groups[0].solver.constraints);
                refinements.run(step, &self.motion, constraints, (settings.max_refinement(), has_woken));
                let steps = steps_of(Step { refinements: &refinements, ..step }, &refined);
                if self.solve(&steps, changes, &mut watch)? {
                    watch.begin(Phase::Finish);
                    self.finish(&steps);
                    break;
                }
            }
            watch.begin(None);
            self.motion.steps += 1;
            (self.stats.steps, self.stats.phase_times) = (self.motion.steps, Some(watch.times));
            Ok(())
        });
        self.refinements = refinements;
        outcome
    }

    /// Runs the edits and the broad and narrow phases, wakes islands, and adds the volumes' forces. Returns whether it woke any.
    fn collide(&mut self, step: Step<'_>, changes: &Changes, watch: &mut Stopwatch) -> Result<bool> {
        let Self { motion, pairs, contacts, groups, wake_requests, .. } = self;
        let constraints = &mut groups[0].solver.constraints;
        watch.begin(Phase::Edits);
        pairs.take_edits(step.model, changes, &constraints.joints.freed);
        motion.caches.take_edits(&step.model.constraints, &changes.constraints);
        constraints.take_edits(step, changes, motion);
        watch.begin(Phase::Pairs);
        pairs.run(step, motion)?;
        watch.begin(Phase::Contacts);
        contacts.run(step, motion, pairs)?;
        constraints.collide(step, motion, pairs, wake_requests);
        watch.begin(Phase::Wake);
        volumes::request_wakes(step, motion, wake_requests);
        let has_woken = wake_islands(step, motion, contacts, wake_requests);
        volumes::add_forces(step, motion);
        Ok(has_woken)
    }

    /// Prepares and solves each group. Returns false if that disabled a body, so that the step must start again.
    fn solve(&mut self, steps: &Steps<'_>, changes: &Changes, watch: &mut Stopwatch) -> Result<bool> {
        let Self { motion, contacts, groups, .. } = self;
        let mut is_sound = true;
        // A group's lists go stale in any step that skips it, even in one that fails.
        let unused = steps.iter().zip(&mut *groups).filter(|(step, _)| !step.is_used());
        unused.for_each(|(_, group)| *group = SolverGroup::default());
        for (&step, group) in steps.iter().zip(groups).filter(|(step, _)| step.is_used()) {
            if step.refinement > 0 {
                watch.begin(Phase::Wake);
                group.solver.constraints.take_edits(step, changes, motion);
            }
            group.prepare(step, motion, contacts, watch);
            self.residual = group.solve(step, motion, contacts, watch)?;
            is_sound &= !group.disable_blown_up(step, motion, contacts);
        }
        Ok(is_sound)
    }

    fn finish(&mut self, steps: &Steps<'_>) {
        let Self { motion, pairs, contacts, groups, ccd, .. } = self;
        let used = || steps.iter().rev().filter(|step| step.is_used());
        let (mut raw_events, mut freed) = (Vec::new(), Vec::new());
        for &step in used() {
            let group = &mut groups[step.refinement as usize];
            raw_events.extend(group.store(step, motion, contacts));
            freed.append(&mut group.solver.constraints.joints.freed);
        }
        freed.sort_unstable();
        used().for_each(|&step| raw_events.extend(groups[step.refinement as usize].move_bodies(step, motion)));
        ccd.run(steps[0], motion, pairs, groups);
        (self.work, self.stats.substeps) = (0, (steps[0].settings.substeps, [0; REFINEMENTS]));
        for &step in used() {
            let group = &mut groups[step.refinement as usize];
            group.sleep(step, motion, contacts);
            group.solver.constraints.joints.freed.clone_from(&freed);
            let edges: usize = group.solver.constraints.edges().map(<[_]>::len).sum();
            self.work += (group.wake.awake() + contacts.constraints(step) + JOINT_WORK * edges) << step.refinement;
            self.stats.substeps.1[step.refinement as usize] = group.wake.owned(step);
        }
        faults::disable(steps[0], motion, &raw_events);
        for &step in used().filter(|step| step.model.features.tracks_moves) {
            let slots = groups[step.refinement as usize].wake.slots.iter().skip(1).filter(|&&slot| step.owns(slot));
            raw_events.extend(slots.map(|&slot| RawEvent::of_move(slot, motion.pose(slot), motion.state(slot).asleep)));
        }
        raw_events.extend(contacts.blocks.iter_mut().flat_map(|block| block.raw_events.drain(..)));
        if !raw_events.is_empty() {
            let epoch = steps[0].model.epoch;
            self.event_buffers.push(StepEvents { step: motion.steps + 1, epoch, raw_events });
        }
    }

    /// Runs the next step as far as the prepare phase, with no island refined, so that its problem can be inspected.
    pub fn survey<'a>(mut self, model: &'a Model, changes: &Changes, settings: &'a Settings) -> Result<Survey<'a>> {
        let (step, mut watch) = (self.plan(model, settings, Parallel::Serial), Stopwatch::default());
        self.collide(step, changes, &mut watch)?;
        let Self { motion, contacts, groups: [group, ..], .. } = &mut self;
        group.prepare(step, motion, contacts, &mut watch);
        Ok(Survey::new(step, motion, contacts, group.lists(), &group.solver))
    }

    fn plan<'a>(&self, model: &'a Model, settings: &'a Settings, parallel: Parallel<'a>) -> Step<'a> {
        let (level, stamp, drop) = (self.level, stamp(self.motion.steps), settings.drop());
        Step { model, settings, parallel, level, stamp, drop, refinements: &UNIFORM, refinement: 0 }
    }
}

/// The context of each solver group.
type Steps<'a> = [Step<'a>; REFINEMENTS];

fn steps_of<'a>(step: Step<'a>, settings: &'a [Settings; REFINEMENTS]) -> Steps<'a> {
    std::array::from_fn(|own| Step { settings: &settings[own], refinement: own as u32, ..step })
}

impl Step<'_> {
    pub fn substep(&self) -> f32 {
        self.settings.substep()
    }

    fn is_used(&self) -> bool {
        self.refinements.is_used(self.refinement)
    }

    /// Whether this group moves a body that it lists.
    pub fn owns(&self, body: u32) -> bool {
        self.refinements.of(body) == self.refinement
    }

    /// Whether this group solves an awake constraint.
    pub fn solves(&self, bodies: [u32; 2]) -> bool {
        self.refinements.of_pair(self.model, bodies) == self.refinement
    }

    /// A penalty spring's stiffness does not depend on the substep.
    #[inline(always)]
    pub fn landing_refinement(&self, manifold: &Manifold, motion: &Motion) -> u32 {
        match self.settings.penalty {
            Some(_) => 0,
            None => manifold.landing_refinement(
                self.model,
                motion,
                self.settings.gravity,
                [self.settings.time_step, self.substep()],
            ),
        }
    }

    pub fn bounces(&self) -> bool {
        self.settings.bounces(self.model.features)
    }

    pub fn finds_islands(&self, motion: &Motion) -> bool {
        self.settings.sleep && motion.steps.is_multiple_of(SLEEP_INTERVAL.into())
    }
}

/// Times the phases, one after another.
#[derive(Default)]
pub struct Stopwatch {
    times: PhaseTimes,
    running: Option<(Phase, Instant)>,
    #[cfg(feature = "tracing")]
    span: Option<tracing::span::EnteredSpan>,
}

impl Stopwatch {
    /// Ends the phase before, and begins this one.
    pub fn begin(&mut self, phase: impl Into<Option<Phase>>) {
        let (phase, now) = (phase.into(), Instant::now());
        if let Some((before, start)) = std::mem::replace(&mut self.running, phase.map(|phase| (phase, now))) {
            self.times[before as usize] += now - start;
        }
        #[cfg(feature = "tracing")]
        {
            // The old span must end first, or it would be the new one's parent.
            self.span = None;
            self.span = phase.map(|phase| tracing::info_span!("phase", name = phase.name()).entered());
        }
    }
}
