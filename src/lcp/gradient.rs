//! Conjugate gradient with bounds, preconditioned by the diagonal.
//!
//! It follows the outline of Dostál's MPRGP. Conjugate steps minimise `½ λᵀAλ + bᵀλ` over the free rows, with the
//! friction bounds frozen. The outer loop is a Gauss-Seidel sweep, in place of MPRGP's gradient steps. It runs when a
//! step has hit a bound, or when most of the error is in rows that should leave their bounds or whose friction bounds
//! are stale. With fixed bounds both lower the energy, so the method converges whenever Gauss-Seidel does.

use super::bodies::Spatial;
use super::bounds::clamp;
use super::infeasibility::InfeasibilityProbe;
use super::iterate::{Iteration, Stop};
use super::matrix::{add_scaled, dot};
use super::relax::GaussSeidel;
use super::{Problem, conflict};

/// A direction is *flat*, and may show a contradiction, if its curvature is under this fraction of the diagonal's.
const FLAT: f64 = 1e-7;
/// A flat step grows the impulses by at most this factor, so that a contradiction shows before rounding hides it.
const LEAP: f64 = 100.0;
/// The floor on a direction's curvature, as a fraction of the diagonal's. Anything less is rounding.
const FLATTEST: f64 = 1e-14;

pub(super) struct ConjugateGradient<'a> {
    problem: &'a Problem,
    sweeper: GaussSeidel<'a>,
    gains: Vec<f64>,
    /// The bounds at the last sweep.
    limits: Vec<(f64, f64)>,
    /// The current impulses, within `limits`.
    point: Vec<f64>,
    gradient: Vec<f64>,
    direction: Vec<f64>,
    /// The matrix times `direction`.
    response: Vec<f64>,
    /// The squared error that `direction` was built from, or `None` to restart the conjugate directions.
    last_error: Option<f64>,
    met_bound: bool,
    trial: Vec<f64>,
    trial_gradient: Vec<f64>,
    motions: Vec<Spatial>,
    probe: InfeasibilityProbe<'a>,
}

impl<'a> ConjugateGradient<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let zeros = || vec![0.0; problem.rows()];
        Self {
            problem,
            sweeper: GaussSeidel::new(problem),
            gains: problem.diagonal.iter().map(|entry| entry.recip()).collect(),
            limits: vec![(0.0, 0.0); problem.rows()],
            point: zeros(),
            gradient: zeros(),
            direction: zeros(),
            response: zeros(),
            last_error: None,
            met_bound: false,
            trial: zeros(),
            trial_gradient: zeros(),
            motions: Vec::new(),
            probe: InfeasibilityProbe::new(problem),
        }
    }

    fn is_free(&self, row: usize) -> bool {
        self.limits[row].0 < self.point[row] && self.point[row] < self.limits[row].1
    }

    /// The squared error that conjugate steps can remove, and the squared error that only a sweep can.
    fn errors(&self) -> (f64, f64) {
        let (mut inner, mut outer) = (0.0, 0.0);
        for (row, bounds) in self.problem.bounds.iter().enumerate() {
            let step = |(lo, hi): (f64, f64)| {
                clamp(-self.gains[row] * self.gradient[row], (lo - self.point[row], hi - self.point[row]))
            };
            let possible = if self.is_free(row) { step(self.limits[row]) } else { 0.0 };
            inner += self.problem.diagonal[row] * possible.powi(2);
            outer += self.problem.diagonal[row] * (step(bounds.at(&self.point)) - possible).powi(2);
        }
        (inner, outer)
    }

    fn freeze_limits(&mut self) {
        self.limits.iter_mut().zip(&self.problem.bounds).for_each(|(limits, bounds)| *limits = bounds.at(&self.point));
    }

    fn sweep(&mut self) -> Result<(), Stop> {
        self.sweeper.begin(&self.point, &mut self.gradient);
        self.sweeper.advance(&mut self.point, &mut self.gradient)?;
        self.freeze_limits();
        (self.last_error, self.met_bound) = (None, false);
        Ok(())
    }

    fn update_direction(&mut self) {
        for row in 0..self.point.len() {
            self.trial[row] = if self.is_free(row) { -self.gains[row] * self.gradient[row] } else { 0.0 };
        }
        let error = -dot(&self.trial, &self.gradient);
        let carry = self.last_error.replace(error).filter(|&last| last > 0.0).map_or(0.0, |last| error / last);
        self.direction.iter_mut().zip(&self.trial).for_each(|(part, descent)| *part = descent + carry * *part);
        self.problem.matrix.multiply(&self.direction, &mut self.motions, &mut self.response);
    }

    fn step(&mut self) -> Result<(), Stop> {
        let size = self.size(&self.direction);
        let (slope, curvature) = (-dot(&self.direction, &self.gradient), dot(&self.direction, &self.response));
        if slope <= 0.0 || size == 0.0 {
            self.met_bound = true;
            return Ok(());
        }
        let mut length = slope / curvature.max(FLATTEST * size);
        self.met_bound = false;
        if curvature < FLAT * size {
            let conflict_in = |growth| conflict::find(self.problem, growth, self.probe.lowest, &conflict::SIGN);
            if let Some(rows) = conflict_in(&self.direction).or_else(|| conflict_in(&self.point)) {
                return Err(Stop::Stalled(rows));
            }
            let leap = LEAP * (self.size(&self.point).sqrt() + slope / size.sqrt()) / size.sqrt();
            (length, self.met_bound) = (length.min(leap), leap < length);
        }
        let max_length = self.max_length();
        self.met_bound |= length >= max_length;
        if length < max_length || !self.try_projection(length, max_length * (slope - 0.5 * max_length * curvature)) {
            for ((point, part), &limits) in self.point.iter_mut().zip(&self.direction).zip(&self.limits) {
                *point = clamp(*point + length.min(max_length) * part, limits);
            }
            add_scaled(&mut self.gradient, length.min(max_length), &self.response);
        }
        Ok(())
    }

    /// The squared norm of some impulses, weighted by the diagonal so that all rows are comparable.
    fn size(&self, impulses: &[f64]) -> f64 {
        impulses.iter().zip(&self.problem.diagonal).map(|(part, entry)| entry * part * part).sum()
    }

    /// The step length along `direction` at which the first limit is hit.
    fn max_length(&self) -> f64 {
        let rows = self.direction.iter().zip(&self.point).zip(&self.limits).filter(|((part, _), _)| **part != 0.0);
        rows.map(|((&part, point), &(lo, hi))| (if part > 0.0 { hi } else { lo } - point) / part)
            .fold(f64::INFINITY, f64::min)
    }

    /// Takes a step that is projected onto the limits, if it lowers the energy by more than `gain`.
    fn try_projection(&mut self, length: f64, gain: f64) -> bool {
        for (row, trial) in self.trial.iter_mut().enumerate() {
            *trial = clamp(self.point[row] + length * self.direction[row], self.limits[row]);
        }
        self.problem.write_velocities(&self.trial, &mut self.motions, &mut self.trial_gradient);
        let part = |row: usize| (self.point[row] - self.trial[row]) * (self.gradient[row] + self.trial_gradient[row]);
        let better = 0.5 * (0..self.point.len()).map(part).sum::<f64>() > gain;
        if better {
            std::mem::swap(&mut self.point, &mut self.trial);
            std::mem::swap(&mut self.gradient, &mut self.trial_gradient);
        }
        better
    }
}

impl Iteration for ConjugateGradient<'_> {
    const SPIKES: bool = true;

    fn begin(&mut self, impulses: &[f64], velocities: &mut [f64]) {
        self.point.copy_from_slice(impulses);
        self.freeze_limits();
        self.problem.write_velocities(impulses, &mut self.motions, velocities);
        self.gradient.copy_from_slice(velocities);
        self.probe.start(impulses, velocities);
    }

    fn advance(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> Result<(), Stop> {
        let (inner, outer) = self.errors();
        if self.met_bound || outer > inner {
            self.sweep()?;
        }
        self.update_direction();
        let outcome = self.step();
        impulses.copy_from_slice(&self.point);
        self.problem.project(impulses);
        self.problem.write_velocities(impulses, &mut self.motions, velocities);
        outcome?;
        self.probe.watch(impulses, velocities)?;
        if self.probe.overtake(impulses, velocities) {
            self.point.copy_from_slice(impulses);
            self.met_bound = true;
        }
        Ok(())
    }

    fn retreat(&mut self, impulses: &mut [f64]) {
        let fallback = self.probe.fallback();
        if fallback.iter().all(|impulse| impulse.is_finite()) {
            impulses.copy_from_slice(fallback);
        }
    }
}
