//! The loop that the iterative solvers share, and how it tells that they have stalled or diverged.

use super::solution::Log;
use super::{Options, Problem, Solution, Status, conflict};

/// Iterations between two looks for a contradiction. A look costs as much as a few iterations.
pub(super) const WINDOW: u32 = 32;
/// A residual that has grown by this factor will not come back.
const RUNAWAY: f64 = 1e10;

/// Why a solver stops before it has converged.
pub(super) enum Stop {
    /// With the rows in conflict, if they are known.
    Stalled(Vec<usize>),
    Diverged,
}

pub(super) trait Iteration {
    /// Whether the residual has spikes. If the iterations run out, the best of their second half is then the answer.
    const SPIKES: bool = false;

    /// Takes in the start, and writes its velocities.
    fn begin(&mut self, impulses: &[f64], velocities: &mut [f64]);

    /// Improves the impulses, leaves them within their bounds, and writes their velocities.
    fn advance(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> Result<(), Stop>;

    /// Replaces impulses that a contradiction has made useless.
    fn retreat(&mut self, _impulses: &mut [f64]) {}
}

pub(super) fn solve<S: Iteration>(problem: &Problem, options: &Options, start: Vec<f64>, mut solver: S) -> Solution {
    let (mut log, tolerance) = (Log::new(problem), options.iterative_tolerance());
    let (mut impulses, mut velocities) = (start.clone(), vec![0.0; problem.rows()]);
    solver.begin(&impulses, &mut velocities);
    let mut residual = problem.residual_at(&impulses, &velocities);
    let (ceiling, mut window) = (RUNAWAY * residual.max(1.0), Window { impulses: start.clone(), residual });
    let (mut outcome, mut best) = (Ok(()), Window { impulses: Vec::new(), residual: f64::INFINITY });
    for iteration in 1..=options.most_iterations() {
        if residual <= tolerance {
            // The solver's own velocities carry rounding, so go on if the true ones disagree.
            if problem.residual_at(&impulses, &problem.exact_velocities(&impulses)) <= tolerance {
                break;
            }
        }
        outcome = solver.advance(&mut impulses, &mut velocities);
        residual = log.record(&impulses, &velocities);
        if S::SPIKES && iteration > options.most_iterations() / 2 && residual < best.residual {
            best.impulses.clone_from(&impulses);
            best.residual = residual;
        }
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
        Ok(()) if best.residual < residual && residual > tolerance => {
            log.finish(best.impulses, tolerance, Status::IterationLimit, Vec::new())
        }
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
pub(super) struct Window {
    pub impulses: Vec<f64>,
    /// The lowest at the end of any window.
    pub residual: f64,
}

impl Window {
    /// A flat residual is no sign of a stall, as a heavy body on a light one has one too. How the impulses grow is.
    pub fn close(&mut self, problem: &Problem, impulses: &[f64], residual: f64) -> Result<(), Stop> {
        if self.impulses == impulses {
            return Err(Stop::Stalled(Vec::new()));
        }
        let lowest = self.residual.min(residual);
        if residual > 0.5 * std::mem::replace(&mut self.residual, lowest) {
            self.impulses.iter_mut().zip(impulses).for_each(|(old, new)| *old = new - *old);
            if let Some(rows) = conflict::find(problem, &self.impulses, lowest, &conflict::SIGN) {
                return Err(Stop::Stalled(rows));
            }
        }
        self.impulses.copy_from_slice(impulses);
        Ok(())
    }
}
