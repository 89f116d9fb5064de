//! Builds a step's rigid problem for the solvers of [`crate::lcp`]. With one of those, this is the substeps phase.
//!
//! It reads the prepare phase's batches, and writes its results back to them for the finish phase.

mod body;
mod conflicts;
mod contacts;
mod island;
mod joints;
mod restitution;
mod row;
mod stepping;
pub mod survey;

use crate::cpu::{Lists, Solver, Step, narrow_phase::Contacts};
use crate::{Result, lcp::Method, state::Motion};
use island::Island;
use rayon::prelude::*;

/// The islands for an LCP solver. Those with a wheel are left to the default solver, since a tyre is not linear.
pub struct Islands {
    islands: Vec<Island>,
    method: Method,
}

impl Islands {
    /// Builds the islands. It changes no state, so a step that fails here can be retried.
    pub fn new(
        step: Step<'_>,
        method: Method,
        motion: &Motion,
        contacts: &Contacts,
        lists: Lists<'_>,
        solver: &Solver,
    ) -> Result<Self> {
        let mut islands = island::split(step, motion, contacts, lists, solver);
        islands.retain(|island| !island.needs_default_solver);
        method.check_rows(islands.iter().map(Island::row_count).max().unwrap_or(0))?;
        Ok(Self { islands, method })
    }

    /// Steps every island. Returns the largest residual, or `None` if no island has a constraint.
    pub fn run(mut self, step: Step<'_>, solver: &mut Solver) -> Option<f64> {
        step.parallel.for_each(self.islands.par_iter_mut(), 1, |island| island.step(step, self.method));
        for island in &self.islands {
            island.own_bodies().iter().for_each(|body| body.store(solver));
            island.contacts.iter().for_each(|contact| contact.store(step, &mut solver.constraints.contacts));
            island.joints.iter().for_each(|joint| joint.store(step, &mut solver.constraints.joints));
        }
        self.islands.iter().filter(|island| island.is_constrained()).map(|island| island.residual).reduce(f64::max)
    }
}
