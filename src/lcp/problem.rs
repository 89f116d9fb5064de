//! The problem, and the residual that measures a solution.

use super::bodies::{Bodies, LcpRow, Spatial};
use super::bounds::clamp;
use super::gradient::ConjugateGradient;
use super::matrix::{Matrix, add_scaled, largest};
use super::sparse::Sparse;
use super::{Bounds, Method, Options, Solution, direct, iterate, relax};
use crate::{Error, Result};

/// A boxed linear complementarity problem: a matrix `A`, offsets `b`, and the bounds of each row's impulse.
#[derive(Debug, Clone)]
#[doc(alias = "MLCP")]
pub struct Problem {
    pub(super) matrix: Matrix,
    pub(super) offsets: Vec<f64>,
    pub(super) bounds: Vec<Bounds>,
    /// The absolute value of each diagonal entry. A zero is replaced by the largest, so that a solver can divide by it.
    pub(super) diagonal: Vec<f64>,
    /// The scale of residuals: the largest `|b|`, or 1 if `b` is zero.
    pub(super) scale: f64,
}

impl Problem {
    /// Builds a problem from the rows of a square matrix.
    pub fn dense(
        matrix: &[impl AsRef<[f64]>],
        offsets: impl Into<Vec<f64>>,
        bounds: impl Into<Vec<Bounds>>,
    ) -> Result<Self> {
        let (rows, offsets) = (matrix.len(), offsets.into());
        if let Some(row) = matrix.iter().position(|entries| entries.as_ref().len() != rows) {
            let shape = format!("{rows} rows high and {} columns wide in row {row}", matrix[row].as_ref().len());
            return Err(Error::invalid("the matrix", shape, "square"));
        }
        one_for_each_row("the number of offsets", offsets.len(), rows)?;
        let triplets = matrix.iter().enumerate().flat_map(|(row, entries)| {
            entries.as_ref().iter().enumerate().map(move |(column, &value)| (row, column, value))
        });
        Self::sparse(triplets, offsets, bounds)
    }

    /// Builds a problem from `(row, column, value)` entries, summing duplicates. There is one row for each offset.
    pub fn sparse(
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
        offsets: impl Into<Vec<f64>>,
        bounds: impl Into<Vec<Bounds>>,
    ) -> Result<Self> {
        let (offsets, bounds) = (offsets.into(), bounds.into());
        let rows = offsets.len();
        one_for_each_row("the number of bounds", bounds.len(), rows)?;
        finite("an offset", &offsets)?;
        bounds.iter().enumerate().try_for_each(|(row, of_row)| of_row.validate(row, &bounds))?;
        let mut triplets = Vec::new();
        for (row, column, value) in entries {
            if row.max(column) >= rows {
                let expected = format!("inside the square matrix of {rows} rows");
                return Err(Error::invalid("an entry's place", format!("row {row}, column {column}"), expected));
            }
            triplets.extend((value != 0.0).then_some((row, column, value)));
        }
        let sparse = Sparse::new(rows, triplets);
        if let Some((row, column, value)) = sparse.triplets().find(|triplet| !triplet.2.is_finite()) {
            return Err(Error::invalid("a matrix entry", format!("{value} in row {row}, column {column}"), "finite"));
        }
        Ok(Self::new(Matrix::Sparse(sparse), offsets, bounds))
    }

    /// Builds a problem with `A = J M⁻¹ Jᵀ + diag(softness)`, without forming `A`.
    pub(crate) fn of_bodies(inverse_masses: Vec<[[f64; 6]; 6]>, rows: Vec<LcpRow>) -> Self {
        let (offsets, bounds) = rows.iter().map(|row| (row.offset, row.bounds)).unzip();
        Self::new(Matrix::Bodies(Bodies::new(&inverse_masses, &rows)), offsets, bounds)
    }

    fn new(matrix: Matrix, offsets: Vec<f64>, bounds: Vec<Bounds>) -> Self {
        let or = |value: f64, other: f64| if value >= f64::MIN_POSITIVE { value } else { other };
        let mut diagonal: Vec<f64> = (0..offsets.len()).map(|row| matrix.entry(row, row).abs()).collect();
        let stand_in = or(largest(diagonal.iter().copied()), 1.0);
        diagonal.iter_mut().for_each(|entry| *entry = or(*entry, stand_in));
        let scale = Some(largest(offsets.iter().copied())).filter(|&scale| scale > 0.0).unwrap_or(1.0);
        Self { matrix, offsets, bounds, diagonal, scale }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len()
    }

    /// An entry of `A`, or `None` outside it.
    pub fn entry(&self, row: usize, column: usize) -> Option<f64> {
        (row.max(column) < self.rows()).then(|| self.matrix.entry(row, column))
    }

    /// `b`: each row's velocity when there are no impulses.
    pub fn offsets(&self) -> &[f64] {
        &self.offsets
    }

    /// Each row's bounds.
    pub fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    /// `w = Aλ + b`, for one finite impulse in each row.
    pub fn velocities(&self, impulses: &[f64]) -> Result<Vec<f64>> {
        self.check(impulses)?;
        Ok(self.exact_velocities(impulses))
    }

    /// How far these impulses are from a solution: the largest `|λ - clamp(λ - w, lo, hi)|` over the largest `|b|`, or
    /// over 1 if `b` is zero. For a row that only pushes, that is `|min(λ, w)|`.
    pub fn residual(&self, impulses: &[f64]) -> Result<f64> {
        Ok(self.residual_at(impulses, &self.velocities(impulses)?))
    }

    /// Solves from zero impulses. An unsolvable problem is not an error: see [`Solution::status`].
    ///
    /// It fails on bad options, and for a direct method above [`MAX_DIRECT_ROWS`](super::MAX_DIRECT_ROWS) rows.
    pub fn solve(&self, method: Method, options: &Options) -> Result<Solution> {
        self.solve_from(method, options, &vec![0.0; self.rows()])
    }

    /// Solves from a guess, such as the last step's impulses. It need not be within the bounds.
    pub fn solve_from(&self, method: Method, options: &Options, start: &[f64]) -> Result<Solution> {
        options.validate()?;
        self.check(start)?;
        method.check_rows(self.rows())?;
        let mut start = start.to_vec();
        self.project(&mut start);
        Ok(match method {
            Method::Lemke | Method::Dantzig => direct::solve(self, method, options, start),
            Method::ConjugateGradient => iterate::solve(self, options, start, ConjugateGradient::new(self)),
            Method::GaussSeidel => iterate::solve(self, options, start, relax::GaussSeidel::new(self)),
            Method::Jacobi => iterate::solve(self, options, start, relax::Jacobi::new(self, options.averaging)),
        })
    }

    /// The residual, before it is divided by the largest `|b|`.
    pub(crate) fn largest_error(&self, impulses: &[f64]) -> f64 {
        largest(self.errors(impulses, &self.exact_velocities(impulses)))
    }

    fn check(&self, impulses: &[f64]) -> Result<()> {
        one_for_each_row("the number of impulses", impulses.len(), self.rows())?;
        finite("an impulse", impulses)
    }

    pub(super) fn exact_velocities(&self, impulses: &[f64]) -> Vec<f64> {
        let mut velocities = self.matrix.multiply_exactly(impulses);
        add_scaled(&mut velocities, 1.0, &self.offsets);
        velocities
    }

    pub(super) fn write_velocities(&self, impulses: &[f64], motions: &mut Vec<Spatial>, velocities: &mut [f64]) {
        self.matrix.multiply(impulses, motions, velocities);
        add_scaled(velocities, 1.0, &self.offsets);
    }

    /// Each row's part of the residual. It never forms `λ - w`, in which a huge λ would swallow `w`.
    pub(super) fn errors(&self, impulses: &[f64], velocities: &[f64]) -> impl Iterator<Item = f64> {
        self.bounds.iter().zip(impulses).zip(velocities).map(|((bounds, impulse), &velocity)| {
            let (lo, hi) = bounds.at(impulses);
            if impulse.is_finite() { clamp(velocity, (impulse - hi, impulse - lo)) } else { f64::NAN }
        })
    }

    pub(super) fn residual_at(&self, impulses: &[f64], velocities: &[f64]) -> f64 {
        let error = largest(self.errors(impulses, velocities));
        if error.is_finite() { error / self.scale } else { error }
    }

    /// The impulses within the bounds that are nearest to zero.
    pub(super) fn rest(&self) -> Vec<f64> {
        let mut impulses = vec![0.0; self.rows()];
        self.project(&mut impulses);
        impulses
    }

    /// Clamps the impulses to their bounds. The fixed bounds go first, since friction depends on those rows.
    pub(super) fn project(&self, impulses: &mut [f64]) {
        for friction in [false, true] {
            for (row, bounds) in self.bounds.iter().enumerate().filter(|(_, of_row)| of_row.is_friction() == friction) {
                impulses[row] = clamp(impulses[row], bounds.at(impulses));
            }
        }
    }
}

fn one_for_each_row(name: &'static str, count: usize, rows: usize) -> Result<()> {
    if count == rows { Ok(()) } else { Err(Error::invalid(name, count, format!("{rows}, one for each row"))) }
}

fn finite(name: &'static str, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(row) => Err(Error::invalid(name, format!("{} in row {row}", values[row]), "finite")),
        None => Ok(()),
    }
}
