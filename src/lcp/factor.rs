//! The QR factors of a square system, with quadratic-time updates to add an unknown or replace an equation.
//!
//! With `E` the equations, `Q Eᵀ = L`: `Q` is orthogonal and `L` lower triangular, with a column for each equation.
//! Givens rotations add no error that grows with the condition number, so a nearly singular basis does not harm later
//! ones. Sliding friction makes `E` unsymmetric, which rules out Cholesky.

use super::matrix::add_scaled;

#[derive(Default)]
pub(super) struct Factor {
    /// The unknown of each column of `Q`.
    pub unknowns: Vec<usize>,
    /// The equation of each column of `L`. An equation has the same id as its unknown.
    pub equations: Vec<usize>,
    q: Vec<Vec<f64>>,
    /// Row `i` has `i + 1` entries.
    l: Vec<Vec<f64>>,
    /// Whether the rows and columns have been swapped an odd number of times.
    odd: bool,
}

impl Factor {
    /// Adds an unknown, with its coefficient in each of `equations`, and a new equation in that unknown alone.
    pub fn add(&mut self, unknown: usize, mut coefficients: Vec<f64>, own: f64) {
        self.q.iter_mut().for_each(|row| row.push(0.0));
        let mut unit = vec![0.0; self.q.len()];
        unit.push(1.0);
        self.q.push(unit);
        coefficients.push(own);
        self.l.push(coefficients);
        self.unknowns.push(unknown);
        self.equations.push(unknown);
    }

    /// Gives an equation new coefficients, as indices into `unknowns` with their values, and moves it to the front.
    pub fn replace(&mut self, equation: usize, coefficients: &[(usize, f64)]) {
        let place = self.equations.iter().position(|&other| other == equation).expect("it was added");
        self.equations[..=place].rotate_right(1);
        self.odd ^= place % 2 == 1;
        for (i, (q, l)) in self.q.iter().zip(&mut self.l).enumerate() {
            if i < place {
                l.push(0.0);
            }
            l.copy_within(..place.min(i + 1), 1);
            l[0] = coefficients.iter().map(|&(place, value)| q[place] * value).sum();
        }
        (0..place).rev().for_each(|i| self.eliminate(i));
    }

    /// Eliminates row `i`'s entry above the diagonal, using the next row.
    fn eliminate(&mut self, i: usize) {
        let (above, pivot) = (self.l[i][i + 1], self.l[i + 1][i + 1]);
        if pivot == 0.0 {
            // A swap is enough, and costs nothing. This is common while the rows are not yet coupled.
            self.l.swap(i, i + 1);
            self.q.swap(i, i + 1);
            self.odd ^= true;
        } else {
            let length = libm::hypot(above, pivot);
            for rows in [&mut self.l, &mut self.q] {
                let (upper, lower) = rows.split_at_mut(i + 1);
                rotate(&mut upper[i], &mut lower[0], pivot / length, above / length);
            }
        }
        self.l[i].pop();
    }

    pub fn determinant_is_negative(&self) -> bool {
        self.l.iter().enumerate().fold(self.odd, |negative, (i, row)| negative ^ (row[i] < 0.0))
    }

    /// Solves for the right-hand `sides` (ordered as `equations`, and overwritten). `answer` follows `unknowns`.
    pub fn solve(&self, sides: &mut [f64], answer: &mut Vec<f64>) {
        answer.clear();
        answer.resize(sides.len(), 0.0);
        for (i, (q, l)) in self.q.iter().zip(&self.l).enumerate().rev() {
            if sides[i] != 0.0 {
                let part = sides[i] / l[i];
                add_scaled(&mut sides[..i], -part, l);
                add_scaled(answer, part, q);
            }
        }
    }
}

fn rotate(upper: &mut [f64], lower: &mut [f64], cosine: f64, sine: f64) {
    for (a, b) in upper.iter_mut().zip(lower) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}
