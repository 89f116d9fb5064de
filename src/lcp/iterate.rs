//! The loop that the iterative solvers share, and its detection of stalls and divergence.

use super::solution::Log;
use super::{Options, Problem, Solution, Status, conflict};

/// The iterations between two checks for a contradiction. A check costs as much as a few iterations.
pub(super) const WINDOW: u32 = 32;
/// A residual that has grown by this factor counts as diverged, since it will not recover.
const RUNAWAY: f64 = 1e10;

/// Why a solver stops before it has converged.
pub(super) enum Stop {
    /// The solver stalled, with the rows in conflict if they are known.
    Stalled(Vec<usize>),
    Diverged,
}

pub(super) trait Iteration {
    /// Whether the residual has spikes. If so, a run that hits the iteration limit returns the best of its second half.
    const SPIKES: bool = false;

    /// Starts from these impulses, and writes their velocities.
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
            // The solver's own velocities accumulate rounding, so stop only if the exact ones agree.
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

/// The solver's state at the last check for a contradiction.
pub(super) struct Window {
    pub impulses: Vec<f64>,
    /// The lowest residual at the end of any window.
    pub residual: f64,
}

impl Window {
    /// Detects a stall from the growth of the impulses. A flat residual is no sign: a high mass ratio causes one too.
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
