//! Which equation each row obeys at a point of a direct solver's path, and the factors of those equations.

use super::Problem;
use super::factor::Factor;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum State {
    /// Not brought in yet, or its bounds leave no room. Its impulse stays, and its velocity is not watched.
    Held,
    Lower,
    /// Its velocity is zero.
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
    /// Added to the diagonal.
    pub softness: Vec<f64>,
    /// The unknowns are impulses over these, which gives the matrix a unit diagonal whatever the masses are.
    units: Vec<f64>,
    /// The equation that the factors have for each row, or `None` while its impulse is no unknown.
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

    /// The coefficient of an unknown in what a row holds at zero in this state: its velocity, or its impulse less a bound.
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
        let tied = self.problem.bounds[row].is_friction();
        let state = if tied || state == State::Between { state } else { State::Held };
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

    /// A path turns back where this changes.
    pub fn orientation(&self) -> bool {
        self.factor.determinant_is_negative()
    }

    /// The change of impulses that keeps every equation true while `offsets` are taken off the velocities.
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
