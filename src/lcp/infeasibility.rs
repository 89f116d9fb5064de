//! Probes for infeasibility on behalf of conjugate gradient, whose own impulses grow too erratically to show it.
//!
//! While the residual does not improve, Gauss-Seidel runs alongside. Its impulses grow steadily, and stay usable. It
//! also takes the lead where friction among redundant contacts makes long steps oscillate.

use super::Problem;
use super::iterate::{Iteration, Stop, WINDOW, Window};
use super::relax::GaussSeidel;

pub(super) struct InfeasibilityProbe<'a> {
    problem: &'a Problem,
    sweeper: GaussSeidel<'a>,
    impulses: Vec<f64>,
    velocities: Vec<f64>,
    window: Window,
    /// The lowest residual of the watched solver.
    pub lowest: f64,
    /// The iterations since `lowest` last fell by 1%.
    idle: u32,
    sweeps: u32,
}

impl<'a> InfeasibilityProbe<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (sweeper, window) = (GaussSeidel::new(problem), Window { impulses: Vec::new(), residual: f64::INFINITY });
        Self { problem, sweeper, impulses: Vec::new(), velocities: Vec::new(), window, lowest: 0.0, idle: 0, sweeps: 0 }
    }

    pub fn start(&mut self, impulses: &[f64], velocities: &[f64]) {
        self.lowest = self.problem.residual_at(impulses, velocities);
        (self.impulses, self.velocities, self.window.impulses) =
            (impulses.to_vec(), velocities.to_vec(), impulses.to_vec());
    }

    pub fn watch(&mut self, impulses: &[f64], velocities: &[f64]) -> Result<(), Stop> {
        let residual = self.problem.residual_at(impulses, velocities);
        self.idle = if residual < 0.99 * self.lowest { 0 } else { self.idle + 1 };
        self.lowest = self.lowest.min(residual);
        if self.idle > WINDOW { self.sweep() } else { Ok(()) }
    }

    /// Copies out the probe's impulses and velocities, if they are far better than any that the solver has had.
    pub fn overtake(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> bool {
        let ahead = self.sweeps > 0 && self.window.residual < 0.5 * self.lowest;
        if ahead {
            impulses.copy_from_slice(&self.impulses);
            velocities.copy_from_slice(&self.velocities);
            self.lowest = self.window.residual;
        }
        ahead
    }

    /// The impulses to return in place of the solver's.
    pub fn fallback(&mut self) -> &[f64] {
        while self.sweeps < WINDOW && self.sweep().is_ok() {}
        &self.impulses
    }

    fn sweep(&mut self) -> Result<(), Stop> {
        if self.sweeps == 0 {
            self.sweeper.begin(&self.impulses, &mut self.velocities);
        }
        self.sweeper.advance(&mut self.impulses, &mut self.velocities)?;
        self.sweeps += 1;
        if !self.sweeps.is_multiple_of(WINDOW) {
            return Ok(());
        }
        let residual = self.problem.residual_at(&self.impulses, &self.velocities);
        // A fixed point of Gauss-Seidel does not mean that the watched solver has stalled.
        match self.window.close(self.problem, &self.impulses, residual) {
            Err(Stop::Stalled(rows)) if rows.is_empty() => Ok(()),
            verdict => verdict,
        }
    }
}
