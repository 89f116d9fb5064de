//! Inspects the rigid problem of the next step, without taking the step.

use super::body::SolverBody;
use super::island::{self, Island};
use super::row::{Row, RowKind, problem};
use crate::cpu::{Lists, Solver, Step, narrow_phase::Contacts};
use crate::lcp::{Bounds, LcpRow, Problem};
use crate::state::{Motion, SLEEP_SPEED};

/// The islands of a step that has been prepared.
pub struct Survey<'a> {
    step: Step<'a>,
    islands: Vec<Island>,
}

impl<'a> Survey<'a> {
    pub(in crate::cpu) fn new(
        step: Step<'a>,
        motion: &Motion,
        contacts: &Contacts,
        lists: Lists<'_>,
        solver: &Solver,
    ) -> Self {
        let mut islands = island::split(step, motion, contacts, lists, solver);
        islands.retain(Island::is_constrained);
        Self { step, islands }
    }

    /// The problem of all the islands together, and the two body slots of each row.
    pub fn problem(mut self) -> (Problem, Vec<[u32; 2]>) {
        let (step, time) = (self.step, f64::from(self.step.settings.time_step));
        let (mut masses, mut lcp_rows, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
        for island in &mut self.islands {
            island.bodies.iter_mut().for_each(|body| body.apply_forces(step, time));
            let (first_body, first_row) = (masses.len() as u32, lcp_rows.len());
            lcp_rows.extend(island.rows(step).iter().map(|row| {
                let lcp_row = row.lcp_row(&island.bodies, time, allowed_distance(row));
                let shifted = |(coefficient, normals): (f64, std::ops::Range<usize>)| {
                    Bounds::friction(coefficient, first_row + normals.start..first_row + normals.end)
                };
                let bounds = lcp_row.bounds.as_friction().map_or(lcp_row.bounds, shifted);
                LcpRow { bodies: lcp_row.bodies.map(|body| Some(first_body + body?)), bounds, ..lcp_row }
            }));
            masses.extend(island.bodies.iter().map(SolverBody::inverse_masses));
            bodies.extend(island.body_pairs(step));
        }
        (Problem::of_bodies(masses, lcp_rows), bodies)
    }

    pub fn deepest_overlap(&self) -> f32 {
        let rows = self.islands.iter().flat_map(|island| &island.contacts).flat_map(|contact| &contact.rows);
        rows.map(|row| -row.position()).fold(0.0, f64::max) as f32
    }

    /// The bodies of the rows that no displacement can bring within their allowance. Some may be `NONE`.
    pub fn conflicts(mut self) -> Vec<u32> {
        let pairs = self.islands.iter_mut().flat_map(|island| island.conflicts(self.step));
        let mut bodies: Vec<_> = pairs.flatten().collect();
        bodies.sort_unstable();
        bodies.dedup();
        bodies
    }

    /// The residual of the cached forces in the next substep's rigid problem.
    pub fn residual(&mut self) -> f64 {
        let (step, time) = (self.step, f64::from(self.step.substep()));
        let has_penalty = step.settings.penalty.is_some();
        // The scale has a floor, since in a resting world with no gravity all velocities are rounding.
        let (mut error, mut scale) = (0.0f64, f64::from(SLEEP_SPEED));
        for island in self.islands.iter_mut().filter(|island| !island.needs_default_solver) {
            island.bodies.iter_mut().for_each(|body| body.apply_forces(step, time));
            let rows = island.rows(step);
            let lcp_row = |row: &Row| {
                let lcp_row = row.lcp_row(&island.bodies, time, allowed_distance(row));
                // A penalty force is given, not solved for.
                let is_given = has_penalty && matches!(row.kind, RowKind::Unilateral { contact: Some(_), .. });
                let given = Bounds::between(row.force * time, row.force * time);
                if is_given { LcpRow { bounds: given, ..lcp_row } } else { lcp_row }
            };
            let problem = problem(&island.bodies, rows.iter().map(lcp_row).collect());
            let impulses: Vec<_> = rows.iter().map(|row| row.force * time).collect();
            // Distant speculative points are left out, as they would swamp the scale.
            let busy =
                problem.offsets().iter().zip(&impulses).filter(|(offset, impulse)| **offset < 0.0 || **impulse != 0.0);
            scale = busy.map(|(offset, _)| offset.abs()).fold(scale, f64::max);
            error = error.max(problem.largest_error(&impulses));
        }
        error / scale
    }
}

/// The gap or error that a row's offset includes. An error within the allowance is ignored: it is the default solver's
/// sag, and undoing it in one step would take several times the bodies' weight.
fn allowed_distance(row: &Row) -> f64 {
    let is_open = row.position() > 0.0 && matches!(row.kind, RowKind::Unilateral { .. });
    if is_open || row.position().abs() > row.allowance() { row.position() } else { 0.0 }
}
