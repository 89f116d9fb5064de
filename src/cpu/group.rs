//! A *solver group*: the awake islands that take the same number of substeps, with all that the solver keeps for them.
//!
//! Islands do not interact within a step, so each group runs the phases from `wake` to `finish` by itself.

use super::constraints::contact::{depenetration, restitution};
use super::constraints::weld::{Welds, reactions};
use super::islands::{graph::Graph, sleep::Islands, wake::Wake};
use super::narrow_phase::Contacts;
use super::solver::{Solver, finish, lcp, momentum::FreeGroups, prepare, substeps};
use super::step::Stopwatch;
use super::{Step, faults};
use crate::memory::bytes_of;
use crate::state::*;
use crate::{Phase, Result, Settings};

#[derive(Default)]
pub struct SolverGroup {
    pub wake: Wake,
    welds: Welds,
    graph: Graph,
    pub solver: Solver,
    free_groups: FreeGroups,
    islands: Islands,
}

/// The bodies of a solver group, with their weld groups and the constraint graph.
#[derive(Clone, Copy)]
pub struct Lists<'a> {
    pub wake: &'a Wake,
    pub welds: &'a Welds,
    pub graph: &'a Graph,
}

impl SolverGroup {
    pub fn lists(&self) -> Lists<'_> {
        Lists { wake: &self.wake, welds: &self.welds, graph: &self.graph }
    }

    /// Lists the bodies and constraints, builds the constraint graph and runs the prepare phase.
    pub fn prepare(&mut self, step: Step<'_>, motion: &Motion, contacts: &mut Contacts, watch: &mut Stopwatch) {
        let Self { wake, welds, graph, solver, .. } = self;
        let mut changed = wake.run(step, motion, contacts);
        welds.merge(step, motion, wake, contacts);
        changed |= solver.constraints.list(step, motion, wake, welds);
        watch.begin(Phase::Links);
        if changed {
            graph.run(step, wake, welds, contacts, &solver.constraints);
        }
        watch.begin(Phase::Prepare);
        prepare::run(step, motion, contacts, Lists { wake, welds, graph }, solver);
    }

    /// Runs the substeps and restitution. An LCP solver overwrites the default solver's results for its own islands, and
    /// returns its residual.
    pub fn solve(
        &mut self,
        step: Step<'_>,
        motion: &Motion,
        contacts: &Contacts,
        watch: &mut Stopwatch,
    ) -> Result<Option<f64>> {
        let Self { wake, welds, graph, solver, .. } = self;
        watch.begin(Phase::Substeps);
        let split = |method| lcp::Islands::new(step, method, motion, contacts, Lists { wake, welds, graph }, solver);
        let lcp_islands = step.settings.solver.map(split).transpose()?;
        if lcp_islands.is_none() || solver.constraints.edges_without_lcp_rows().next().is_some() {
            substeps::run(step, graph, solver);
            if step.bounces() {
                watch.begin(Phase::Bounce);
                restitution::run(step, graph, solver);
                watch.begin(Phase::Substeps);
            }
        }
        Ok(lcp_islands.and_then(|islands| islands.run(step, solver)))
    }

    /// Disables the bodies in which a blow-up started. Returns whether there was one.
    pub fn disable_blown_up(&mut self, step: Step<'_>, motion: &mut Motion, contacts: &Contacts) -> bool {
        let Self { wake, welds, graph, solver, .. } = self;
        if !faults::has_blown_up(motion, wake, welds, solver) {
            return false;
        }
        let lists = Lists { wake, welds, graph };
        let retry = |settings: &Settings, solver: &mut Solver| {
            prepare::run(Step { settings, ..step }, motion, contacts, lists, solver);
            substeps::run(Step { settings, ..step }, graph, solver);
        };
        for slot in faults::blame(step, motion, lists, solver, retry) {
            motion.velocities[slot as usize] = Velocity::failed(NOT_FINITE, step.stamp);
        }
        true
    }

    /// Stores the forces and breaks joints, before any body moves. Returns the events of those.
    pub fn store(&mut self, step: Step<'_>, motion: &mut Motion, contacts: &mut Contacts) -> Vec<RawEvent> {
        let Self { wake, welds, graph, solver, .. } = self;
        welds.scatter(step, motion, wake, &mut solver.bodies);
        if wake.hidden_depth {
            depenetration::run(step, contacts, Lists { wake, welds, graph }, solver);
        }
        solver.constraints.store(step, motion, contacts, Lists { wake, welds, graph }, &solver.bodies);
        reactions::run(step, motion, wake, contacts, welds, solver);
        solver.constraints.joints.break_overloaded(step.model, motion)
    }

    /// Returns the fault events of any bodies that it disables.
    pub fn move_bodies(&mut self, step: Step<'_>, motion: &mut Motion) -> Vec<RawEvent> {
        let Self { wake, welds, graph, solver, free_groups, .. } = self;
        free_groups.find(step, motion, Lists { wake, welds, graph }, solver);
        let raw_events = finish::move_bodies(step, motion, Lists { wake, welds, graph }, &solver.bodies);
        free_groups.restore(step, motion);
        raw_events
    }

    pub fn sleep(&mut self, step: Step<'_>, motion: &mut Motion, contacts: &Contacts) {
        self.islands.run(step, motion, &self.wake, contacts, &self.solver.constraints);
    }

    pub fn bytes(&self) -> u64 {
        let Self { wake, welds, graph, solver, free_groups, .. } = self;
        let lists = wake.bytes() + welds.bytes() + graph.bytes() + free_groups.bytes();
        lists + solver.bodies.bytes() + solver.constraints.bytes() + bytes_of(&solver.impulses)
    }
}
