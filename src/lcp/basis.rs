//! A direct solver's basis: the equation that each row currently obeys, and the factors of those equations.

use super::Problem;
use super::factor::Factor;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum State {
    /// The row has not been admitted yet, or its bounds are equal. Its impulse is fixed, and its velocity is ignored.
    Held,
    Lower,
    /// The impulse is between its bounds, so the velocity is zero.
    Between,
    Upper,
}

impl State {
    /// The sign that the velocity must have.
    pub fn side(self) -> f64 {
        match self {
            Self::Lower => 1.0,
            Self::Upper => -1.0,
            Self::Held | Self::Between => 0.0,
        }
    }
}

pub(super) struct Basis<'a> {
    problem: &'a Problem,
    /// The regularisation that is added to the diagonal.
    pub softness: Vec<f64>,
    /// Each unknown is an impulse divided by its unit, which gives the matrix a unit diagonal whatever the masses are.
    units: Vec<f64>,
    /// Each row's equation in the factors, or `None` while its impulse is not an unknown.
    factored: Vec<Option<State>>,
    factor: Factor,
    sides: Vec<f64>,
    answer: Vec<f64>,
}

impl<'a> Basis<'a> {
    pub fn new(problem: &'a Problem, softness: Vec<f64>) -> Self {
        let units = problem.diagonal.iter().map(|entry| entry.sqrt().recip()).collect();
        let factored = vec![None; problem.rows()];
        Self { problem, softness, units, factored, factor: Factor::default(), sides: Vec::new(), answer: Vec::new() }
    }

    /// An unknown's coefficient in a row's equation, which zeroes either the velocity or the impulse minus a bound.
    fn coefficient(&self, row: usize, state: State, unknown: usize) -> f64 {
        let own = if row == unknown { 1.0 } else { 0.0 };
        self.units[unknown]
            * match (state, self.problem.bounds[row].as_friction()) {
                (State::Between, _) => {
                    (self.problem.matrix.entry(row, unknown) + own * self.softness[row]) * self.units[row]
                }
                (_, Some((friction, normals))) if normals.contains(&unknown) => {
                    state.side() * friction / self.units[row]
                }
                _ => own / self.units[row],
            }
    }

    pub fn set(&mut self, row: usize, state: State) {
        let is_friction = self.problem.bounds[row].is_friction();
        let state = if is_friction || state == State::Between { state } else { State::Held };
        if self.factored[row].unwrap_or(State::Held) == state {
            return;
        }
        let unknowns = self.factor.unknowns.iter().map(|&unknown| self.coefficient(row, state, unknown));
        let mut coefficients: Vec<_> = unknowns.enumerate().filter(|(_, value)| *value != 0.0).collect();
        if self.factored[row].replace(state).is_none() {
            let in_equation =
                |&other: &usize| self.coefficient(other, self.factored[other].unwrap_or(State::Held), row);
            let (column, own) =
                (self.factor.equations.iter().map(in_equation).collect(), self.coefficient(row, state, row));
            self.factor.add(row, column, own);
            if coefficients.is_empty() {
                return;
            }
            coefficients.push((self.factor.unknowns.len() - 1, own));
        }
        self.factor.replace(row, &coefficients);
    }

    /// The sign of the determinant. A path reverses direction where it changes.
    pub fn orientation(&self) -> bool {
        self.factor.determinant_is_negative()
    }

    /// Finds the change of impulses that keeps every equation true as `offsets` are subtracted from the velocities.
    pub fn direction(&mut self, offsets: &[f64], change: &mut [f64]) {
        let side = |&row: &usize| {
            if self.factored[row] == Some(State::Between) { offsets[row] * self.units[row] } else { 0.0 }
        };
        self.sides.clear();
        self.sides.extend(self.factor.equations.iter().map(side));
        self.factor.solve(&mut self.sides, &mut self.answer);
        change.fill(0.0);
        for (&row, value) in self.factor.unknowns.iter().zip(&self.answer) {
            if self.factored[row] == Some(State::Between) {
                change[row] = value * self.units[row];
            }
        }
    }
}
