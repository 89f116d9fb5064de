//! A solver's result, and its convergence log.

use super::Problem;
use super::matrix::largest;
use std::fmt;
use std::time::{Duration, Instant};

/// With no proof of a conflict, the rows with at least this fraction of the largest error are reported.
const NAMED_SHARE: f64 = 0.1;

/// How a solver ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The residual is within the tolerance.
    Converged,
    /// The iterations ran out. More of them may help.
    IterationLimit,
    /// More iterations would not help: the rows contradict each other, or rounding hides the remaining error.
    Stalled,
    /// The iterates grow without bound, or oscillate without settling.
    Diverged,
    /// A direct solver has proof, to within rounding, that no impulses meet every row.
    NoSolution,
}

impl Status {
    /// The status's name in the command line's output.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration-limit",
            Self::Stalled => "stalled",
            Self::Diverged => "diverged",
            Self::NoSolution => "no-solution",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A solver's result, with its convergence history.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Solution {
    /// The impulses λ, always finite and within the bounds. If there is no solution, these are the starting impulses.
    pub impulses: Vec<f64>,
    /// How the solver ended.
    pub status: Status,
    /// The iterations taken. For a direct solver, its pivots and refinements.
    pub iterations: u32,
    /// The [`Problem::residual`] of the impulses.
    pub residual: f64,
    /// The residual after each iteration.
    pub residuals: Vec<f64>,
    /// The time from the start to the end of each iteration.
    pub times: Vec<Duration>,
    /// After each iteration, the most negative velocity of a row whose bounds are zero and infinity, as a
    /// positive number. For a world's contacts, that times the time step is the deepest overlap that would remain.
    pub overlaps: Vec<f64>,
    /// The rows that cannot be satisfied together, in ascending order. Empty unless the status is `Stalled` or
    /// `NoSolution`. A solver that stalled without finding a contradiction lists the rows with the largest errors.
    pub conflicts: Vec<usize>,
}

pub(super) struct Log<'a> {
    problem: &'a Problem,
    began: Instant,
    pushing_rows: Vec<usize>,
    residuals: Vec<f64>,
    times: Vec<Duration>,
    overlaps: Vec<f64>,
}

impl<'a> Log<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let began = Instant::now();
        let pushing_rows =
            (0..problem.rows()).filter(|&row| problem.bounds[row] == super::Bounds::NON_NEGATIVE).collect();
        Self { problem, began, pushing_rows, residuals: Vec::new(), times: Vec::new(), overlaps: Vec::new() }
    }

    /// Ends an iteration, and returns its residual.
    pub fn record(&mut self, impulses: &[f64], velocities: &[f64]) -> f64 {
        let residual = self.problem.residual_at(impulses, velocities);
        self.residuals.push(residual);
        self.overlaps.push(largest(self.pushing_rows.iter().map(|&row| velocities[row].min(0.0))));
        self.times.push(self.began.elapsed());
        residual
    }

    /// Builds the solution. Only this function can report `Converged`, and otherwise it reports `failure`.
    pub fn finish(self, impulses: Vec<f64>, tolerance: f64, failure: Status, mut conflicts: Vec<usize>) -> Solution {
        let Self { problem, mut residuals, times, overlaps, .. } = self;
        let velocities = problem.exact_velocities(&impulses);
        let residual = problem.residual_at(&impulses, &velocities);
        let status = if residual <= tolerance { Status::Converged } else { failure };
        if !matches!(status, Status::Stalled | Status::NoSolution) {
            conflicts.clear();
        } else if conflicts.is_empty() {
            let errors = problem.errors(&impulses, &velocities).enumerate();
            conflicts.extend(errors.filter(|(_, e)| e.abs() >= NAMED_SHARE * residual * problem.scale).map(|e| e.0));
        }
        if let (Some(last), Status::Converged | Status::IterationLimit) = (residuals.last_mut(), status) {
            *last = residual;
        }
        let iterations = residuals.len() as u32;
        Solution { impulses, status, iterations, residual, residuals, times, overlaps, conflicts }
    }
}
