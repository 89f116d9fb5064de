//! The loop that the iterative solvers share, and how it tells that they have stalled or diverged.

use super::solution::Log;
use super::{Options, Problem, Solution, Status, conflict};

/// Iterations between two looks for a contradiction. A look costs as much as a few iterations.
const WINDOW: u32 = 32;
/// A residual that has grown by this factor will not come back.
const RUNAWAY: f64 = 1e10;

/// Why a solver stops before it has converged.
pub(super) enum Stop {
    /// With the rows in conflict, if they are known.
    Stalled(Vec<usize>),
    Diverged,
}

pub(super) trait Iteration {
    /// Takes in the start, and writes its velocities.
    fn begin(&mut self, impulses: &[f64], velocities: &mut [f64]);

    /// Improves the impulses, leaves them within their bounds, and writes their velocities.
    fn advance(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> Result<(), Stop>;

    /// Replaces impulses that a contradiction has made useless.
    fn retreat(&mut self, _impulses: &mut [f64]) {}
}

pub(super) fn solve(problem: &Problem, options: &Options, start: Vec<f64>, mut solver: impl Iteration) -> Solution {
    let (mut log, tolerance) = (Log::new(problem), options.iterative_tolerance());
    let (mut impulses, mut velocities) = (start.clone(), vec![0.0; problem.rows()]);
    solver.begin(&impulses, &mut velocities);
    let mut residual = problem.residual_at(&impulses, &velocities);
    let (ceiling, mut window) = (RUNAWAY * residual.max(1.0), Window { impulses: start.clone(), residual });
    let mut outcome = Ok(());
    for iteration in 1..=options.most_iterations() {
        if residual <= tolerance {
            // The solver's own velocities carry rounding, so go on if the true ones disagree.
            if problem.residual_at(&impulses, &problem.exact_velocities(&impulses)) <= tolerance {
                break;
            }
        }
        outcome = solver.advance(&mut impulses, &mut velocities);
        residual = log.record(&impulses, &velocities);
        if residual >= ceiling {
            outcome = Err(Stop::Diverged);
        } else if outcome.is_ok() && iteration % WINDOW == 0 {
            outcome = window.close(problem, &impulses, residual);
        }
        if outcome.is_err() {
            break;
        }
    }
    let mut impulses = if residual.is_finite() { impulses } else { start };
    match outcome {
        Ok(()) => log.finish(impulses, tolerance, Status::IterationLimit, Vec::new()),
        Err(Stop::Stalled(rows)) => {
            if !rows.is_empty() {
                solver.retreat(&mut impulses);
            }
            log.finish(impulses, tolerance, Status::Stalled, rows)
        }
        Err(Stop::Diverged) => log.finish(impulses, tolerance, Status::Diverged, Vec::new()),
    }
}

/// Where the solver stood a few iterations ago.
struct Window {
    impulses: Vec<f64>,
    /// The lowest at the end of any window.
    residual: f64,
}

impl Window {
    /// A flat residual is no sign of a stall, as a heavy body on a light one has one too. How the impulses grow is.
    fn close(&mut self, problem: &Problem, impulses: &[f64], residual: f64) -> Result<(), Stop> {
        if self.impulses == impulses {
            return Err(Stop::Stalled(Vec::new()));
        }
        let lowest = self.residual.min(residual);
        if residual > 0.5 * std::mem::replace(&mut self.residual, lowest) {
            self.impulses.iter_mut().zip(impulses).for_each(|(old, new)| *old = new - *old);
            // Conjugate gradient grows in leaps, which show in the impulses themselves.
            let conflict_in = |growth| conflict::find(problem, growth, lowest, &conflict::SIGN);
            if let Some(rows) = conflict_in(&self.impulses).or_else(|| conflict_in(impulses)) {
                return Err(Stop::Stalled(rows));
            }
        }
        self.impulses.copy_from_slice(impulses);
        Ok(())
    }
}
