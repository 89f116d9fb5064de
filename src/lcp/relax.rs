//! Projected Gauss-Seidel and averaged Jacobi, which both solve each row as if it were alone.

use super::Problem;
use super::bodies::Spatial;
use super::bounds::clamp;
use super::iterate::{Iteration, Stop};
use super::matrix::{Matrix, add_scaled};

/// Jacobi has diverged once this many consecutive steps overshoot, and the last is no shorter than the first.
const SWINGS: u32 = 16;

/// A sweep makes `PASSES` passes over a contact's normals: over `MOST_POINTS` at most, which keeps its cost linear.
const PASSES: usize = 3;
const MOST_POINTS: usize = 4;

/// Each row's effective mass. A row with a zero diagonal goes straight to a bound, if both of its bounds are finite.
fn gains(problem: &Problem, diagonal: &[f64]) -> Vec<f64> {
    let gain = |(row, entry): (usize, &f64)| {
        let boxed = problem.bounds[row].as_fixed().is_none_or(|(lo, hi)| (hi - lo).is_finite());
        if boxed && problem.matrix.entry(row, row) == 0.0 { f64::MAX } else { entry.recip() }
    };
    diagonal.iter().enumerate().map(gain).collect()
}

/// The row order of a sweep, which visits a contact's normals several times. After one pass the first normal has taken
/// too much. That tilts the bodies, and a tall stack straightens far more slowly than it takes up its weight.
fn order(problem: &Problem) -> Vec<usize> {
    let mut firsts: Vec<usize> = (0..problem.rows()).collect();
    for (_, normals) in problem.bounds.iter().filter_map(|bounds| bounds.as_friction()) {
        firsts[normals.end - 1] = normals.start.max(normals.end.saturating_sub(MOST_POINTS));
    }
    let visits = |(row, first): (usize, usize)| {
        let again = (first..=row).cycle().take(if first < row { (PASSES - 1) * (row + 1 - first) } else { 0 });
        std::iter::once(row).chain(again)
    };
    firsts.into_iter().enumerate().flat_map(visits).collect()
}

pub(super) struct GaussSeidel<'a> {
    problem: &'a Problem,
    gains: Vec<f64>,
    motions: Vec<Spatial>,
    order: Vec<usize>,
    /// The friction rows that come before one of their normals, and so can end a sweep out of bounds.
    early: Vec<usize>,
}

impl<'a> GaussSeidel<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let is_early = |&row: &usize| problem.bounds[row].as_friction().is_some_and(|(_, normals)| normals.end > row);
        let early = (0..problem.rows()).filter(is_early).collect();
        Self { problem, gains: gains(problem, &problem.diagonal), motions: Vec::new(), order: order(problem), early }
    }
}

impl Iteration for GaussSeidel<'_> {
    fn begin(&mut self, impulses: &[f64], velocities: &mut [f64]) {
        self.problem.write_velocities(impulses, &mut self.motions, velocities);
    }

    fn advance(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> Result<(), Stop> {
        let Self { problem, gains, motions, order, early } = self;
        let solved = |row: usize, speed: f64, impulses: &[f64]| {
            clamp(impulses[row] - gains[row] * (speed + problem.offsets[row]), problem.bounds[row].at(impulses))
        };
        match &problem.matrix {
            Matrix::Sparse(sparse) => {
                order.iter().for_each(|&row| impulses[row] = solved(row, sparse.dot(row, impulses), impulses));
            }
            Matrix::Bodies(bodies) => {
                for &row in order.iter() {
                    let factored = &bodies.rows[row];
                    let impulse = solved(row, factored.velocity(impulses[row], motions), impulses);
                    factored.apply(impulse - impulses[row], motions);
                    impulses[row] = impulse;
                }
                if early.is_empty() {
                    bodies.velocities(impulses, motions, velocities);
                    add_scaled(velocities, 1.0, &problem.offsets);
                    return Ok(());
                }
            }
        }
        early.iter().for_each(|&row| impulses[row] = clamp(impulses[row], problem.bounds[row].at(impulses)));
        problem.write_velocities(impulses, motions, velocities);
        Ok(())
    }
}

/// Averaging divides each row's step by how strongly the row is coupled to others. The step is then a projected
/// gradient step that cannot overshoot, so it converges for any positive semidefinite matrix with fixed bounds.
pub(super) struct Jacobi<'a> {
    problem: &'a Problem,
    gains: Vec<f64>,
    motions: Vec<Spatial>,
    /// The oscillation detector, which is needed only without averaging.
    oscillation: Option<Oscillation>,
}

#[derive(Default)]
struct Oscillation {
    impulses: Vec<f64>,
    velocities: Vec<f64>,
    count: u32,
    first_length: f64,
}

impl<'a> Jacobi<'a> {
    pub fn new(problem: &'a Problem, averaging: bool) -> Self {
        let averaged = averaging.then(|| problem.matrix.dominant_diagonal(&problem.diagonal));
        let gains = gains(problem, averaged.as_ref().unwrap_or(&problem.diagonal));
        Self { problem, gains, motions: Vec::new(), oscillation: (!averaging).then(Oscillation::default) }
    }
}

impl Iteration for Jacobi<'_> {
    fn begin(&mut self, impulses: &[f64], velocities: &mut [f64]) {
        self.problem.write_velocities(impulses, &mut self.motions, velocities);
    }

    fn advance(&mut self, impulses: &mut [f64], velocities: &mut [f64]) -> Result<(), Stop> {
        if let Some(oscillation) = &mut self.oscillation {
            impulses.clone_into(&mut oscillation.impulses);
            velocities.clone_into(&mut oscillation.velocities);
        }
        for ((impulse, gain), velocity) in impulses.iter_mut().zip(&self.gains).zip(&*velocities) {
            *impulse -= gain * velocity;
        }
        self.problem.project(impulses);
        self.problem.write_velocities(impulses, &mut self.motions, velocities);
        self.oscillation.as_mut().map_or(Ok(()), |oscillation| oscillation.watch(self.problem, impulses, velocities))
    }
}

impl Oscillation {
    /// Detects divergence that the bounds hold to a finite oscillation, which the residual's size would never show.
    fn watch(&mut self, problem: &Problem, impulses: &[f64], velocities: &[f64]) -> Result<(), Stop> {
        let (mut length, mut curvature) = (0.0, 0.0);
        for (row, diagonal) in problem.diagonal.iter().enumerate() {
            let step = impulses[row] - self.impulses[row];
            length += diagonal * step * step;
            curvature += step * (velocities[row] - self.velocities[row]);
        }
        // A step this small is rounding.
        let size: f64 = impulses.iter().zip(&problem.diagonal).map(|(x, d)| d * x * x).sum();
        let overshoots = length > f64::EPSILON * size && curvature >= (2.0 - 1e-9) * length;
        self.count = if overshoots { self.count + 1 } else { 0 };
        if self.count > SWINGS && length >= (1.0 - 1e-9) * self.first_length {
            return Err(Stop::Diverged);
        }
        if self.count == 1 || self.count > SWINGS {
            (self.count, self.first_length) = (1, length);
        }
        Ok(())
    }
}
