//! A problem's matrix, in sparse or factored form, and the operations that the solvers need.

use super::bodies::{Bodies, Spatial};
use super::sparse::Sparse;

#[derive(Debug, Clone)]
pub(super) enum Matrix {
    Sparse(Sparse),
    Bodies(Bodies),
}

impl Matrix {
    #[inline]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::Sparse(sparse) => sparse.entry(row, column),
            Self::Bodies(bodies) => bodies.entry(row, column),
        }
    }

    /// Computes `Ax`. The caller keeps `motions` between calls, to avoid allocation.
    pub fn multiply(&self, x: &[f64], motions: &mut Vec<Spatial>, product: &mut [f64]) {
        match self {
            Self::Sparse(sparse) => product.iter_mut().enumerate().for_each(|(row, out)| *out = sparse.dot(row, x)),
            Self::Bodies(bodies) => bodies.multiply(x, motions, product),
        }
    }

    /// Computes `Ax` with compensated sums, so that huge impulses that cancel cannot hide a velocity.
    pub fn multiply_exactly(&self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        match self {
            Self::Sparse(sparse) => {
                for (row, out) in product.iter_mut().enumerate() {
                    let mut sum = Sum::default();
                    sparse.row(row).iter().for_each(|&(column, value)| sum.add(value, x[column]));
                    *out = sum.value();
                }
            }
            Self::Bodies(bodies) => bodies.velocities(x, &bodies.exact_motions(x), &mut product),
        }
        product
    }

    /// A diagonal `D` with `D - A` positive semidefinite: the row sums of `|A|`, taken with `A` scaled to a unit
    /// diagonal so that the units of the rows do not matter.
    pub fn dominant_diagonal(&self, diagonal: &[f64]) -> Vec<f64> {
        let scales: Vec<f64> = diagonal.iter().map(|d| d.sqrt().recip()).collect();
        let sums = match self {
            Self::Sparse(sparse) => (0..scales.len())
                .map(|row| sparse.row(row).iter().map(|&(column, value)| value.abs() * scales[column]).sum())
                .collect(),
            Self::Bodies(bodies) => bodies.multiply_sizes(&scales),
        };
        sums.iter().zip(&scales).zip(diagonal).map(|((sum, scale), &d)| (sum / scale).max(d)).collect()
    }
}

/// A compensated sum of products. It keeps each step's rounding error, which doubles the precision.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    high: f64,
    low: f64,
}

impl Sum {
    #[inline]
    pub fn add(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.high + product;
        let part = sum - self.high;
        self.low += (self.high - (sum - part)) + (product - part) + a.mul_add(b, -product);
        self.high = sum;
    }

    pub fn value(self) -> f64 {
        self.high + self.low
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four independent sums, since a single one would wait for each addition.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let sums = a.iter().zip(b).fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|k| sums[k] + a[k] * b[k]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// `target += factor * source`.
pub(super) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source);
}

/// The largest absolute value, or infinity if any value is NaN.
pub(super) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let (mut most, mut broken) = (0.0, false);
    for value in values {
        broken |= value.is_nan();
        most = if value.abs() > most { value.abs() } else { most };
    }
    if broken { f64::INFINITY } else { most }
}
