//! A matrix stored as `G Gᵀ + diag(softness)`, where `G = J L` and `L Lᵀ` is a body's inverse mass matrix.
//!
//! A product costs the same for each row, however many rows share a body.

use super::Bounds;
use super::matrix::Sum;
use std::array::from_fn;

pub(super) type Spatial = [f64; 6];

/// An inverse mass's Cholesky pivot under this fraction of its diagonal entry is only the rounding of a locked axis.
const LOCKED: f64 = 1e-13;

/// A constraint row on one or two bodies.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LcpRow {
    /// Indices into the inverse masses. `None` is an immovable body.
    pub bodies: [Option<u32>; 2],
    pub jacobians: [[f64; 6]; 2],
    /// The softness (CFM), which is added to the diagonal.
    pub softness: f64,
    /// The row's entry of `b`.
    pub offset: f64,
    pub bounds: Bounds,
}

#[derive(Debug, Clone)]
pub(super) struct FactoredRow {
    /// The bodies' slots. The last slot stands for every immovable body, and its axes are zero.
    bodies: [u32; 2],
    axes: [Spatial; 2],
    softness: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Bodies {
    slots: usize,
    pub rows: Vec<FactoredRow>,
}

#[inline]
fn dot(a: &Spatial, b: &Spatial) -> f64 {
    (a[0] * b[0] + a[2] * b[2] + a[4] * b[4]) + (a[1] * b[1] + a[3] * b[3] + a[5] * b[5])
}

/// The columns of the Cholesky factor. A locked axis has a zero column.
fn cholesky(inverse_mass: &[Spatial; 6]) -> [Spatial; 6] {
    let mut columns = [[0.0; 6]; 6];
    for k in 0..6 {
        let rest: Spatial = from_fn(|i| inverse_mass[k][i] - columns[..k].iter().map(|c| c[k] * c[i]).sum::<f64>());
        if rest[k] > LOCKED * inverse_mass[k][k] || !rest[k].is_finite() {
            columns[k] = from_fn(|i| if i < k { 0.0 } else { rest[i] / rest[k].sqrt() });
        }
    }
    columns
}

impl FactoredRow {
    fn ends(&self) -> impl Iterator<Item = (usize, &Spatial)> {
        self.bodies.iter().map(|&body| body as usize).zip(&self.axes)
    }

    /// The row's entry of `Aλ`, from its own impulse and `Gᵀλ`.
    #[inline]
    pub fn velocity(&self, impulse: f64, motions: &[Spatial]) -> f64 {
        let [a, b] = self.bodies.map(|body| &motions[body as usize]);
        dot(&self.axes[0], a) + dot(&self.axes[1], b) + self.softness * impulse
    }

    #[inline]
    pub fn apply(&self, impulse: f64, motions: &mut [Spatial]) {
        if impulse != 0.0 {
            for (body, axis) in self.ends() {
                motions[body] = from_fn(|k| motions[body][k] + impulse * axis[k]);
            }
        }
    }
}

impl Bodies {
    pub fn new(inverse_masses: &[[Spatial; 6]], lcp_rows: &[LcpRow]) -> Self {
        let factors: Vec<_> = inverse_masses.iter().map(cholesky).collect();
        let factored = |row: &LcpRow| {
            let (mut bodies, mut jacobians) = (row.bodies, row.jacobians);
            if bodies[0] == bodies[1] {
                (bodies[1], jacobians[0]) = (None, from_fn(|k| jacobians[0][k] + jacobians[1][k]));
            }
            let axis = |end: usize| bodies[end].map(|body| factors[body as usize].map(|c| dot(&c, &jacobians[end])));
            FactoredRow {
                bodies: bodies.map(|body| body.unwrap_or(factors.len() as u32)),
                axes: from_fn(|end| axis(end).unwrap_or_default()),
                softness: row.softness,
            }
        };
        Self { slots: factors.len() + 1, rows: lcp_rows.iter().map(factored).collect() }
    }

    #[inline]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let (a, b) = (&self.rows[row], &self.rows[column]);
        let mut sum = if row == column { a.softness } else { 0.0 };
        for (body, axis) in a.ends() {
            sum += b.ends().filter(|end| end.0 == body).map(|end| dot(axis, end.1)).sum::<f64>();
        }
        sum
    }

    /// Computes `Ax`, and leaves `Gᵀx` in `motions`.
    pub fn multiply(&self, x: &[f64], motions: &mut Vec<Spatial>, product: &mut [f64]) {
        motions.clear();
        motions.resize(self.slots, [0.0; 6]);
        self.rows.iter().zip(x).for_each(|(row, &x)| row.apply(x, motions));
        self.velocities(x, motions, product);
    }

    pub fn velocities(&self, x: &[f64], motions: &[Spatial], product: &mut [f64]) {
        for ((row, &x), product) in self.rows.iter().zip(x).zip(product) {
            *product = row.velocity(x, motions);
        }
    }

    /// `Gᵀx`, accurate to the last bit even where large impulses on a body cancel.
    pub fn exact_motions(&self, x: &[f64]) -> Vec<Spatial> {
        let mut sums = vec![[Sum::default(); 6]; self.slots];
        for (row, &x) in self.rows.iter().zip(x).filter(|(_, x)| **x != 0.0) {
            for (body, axis) in row.ends().filter(|end| end.0 + 1 < self.slots) {
                sums[body].iter_mut().zip(axis).for_each(|(sum, &g)| sum.add(g, x));
            }
        }
        sums.into_iter().map(|sums| sums.map(Sum::value)).collect()
    }

    /// `|G| |G|ᵀ x + softness x`, which is at least `|A| x` for a positive `x`.
    pub fn multiply_sizes(&self, x: &[f64]) -> Vec<f64> {
        let sizes = |row: &FactoredRow| FactoredRow { axes: row.axes.map(|axis| axis.map(f64::abs)), ..*row };
        let mut motions = vec![[0.0; 6]; self.slots];
        self.rows.iter().zip(x).for_each(|(row, &x)| sizes(row).apply(x, &mut motions));
        self.rows.iter().zip(x).map(|(row, &x)| sizes(row).velocity(x, &motions)).collect()
    }

    /// Whether the impulses cancel on every body, to within `fraction` of their total size on it. Masses play no part,
    /// so a light body under a heavy one is never mistaken for a trapped one.
    pub fn cancels(&self, impulses: &[f64], fraction: f64) -> bool {
        let (mut motions, mut sizes) = (vec![[0.0; 6]; self.slots], vec![0.0; self.slots]);
        for (row, &impulse) in self.rows.iter().zip(impulses).filter(|(_, impulse)| **impulse != 0.0) {
            if row.softness > 0.0 {
                return false;
            }
            row.apply(impulse, &mut motions);
            row.ends().for_each(|(body, axis)| sizes[body] += impulse.abs() * dot(axis, axis).sqrt());
        }
        motions.iter().zip(sizes).all(|(motion, size)| dot(motion, motion).sqrt() <= fraction * size)
    }
}
