//! The parametric pivoting that both direct solvers share.
//!
//! Offsets are added to the velocities until the current impulses are a solution, and are then removed gradually. The
//! solution moves along a line until a row reaches a bound or its velocity reaches zero. That row changes its equation
//! (a pivot), and a new line starts. Sliding friction is the equation `λ = ±μ Σ normals`, so it is exact on every line.

use super::Problem;
use super::basis::{Basis, State};
use super::bodies::Spatial;
use super::matrix::{add_scaled, largest};
use super::solution::Log;

/// A path skips to its end if no row would be violated there by more than this fraction of the largest `|b|`.
const NEGLIGIBLE: f64 = 1e-13;

/// Why a path did not reach its end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Lost {
    /// Ray termination: the path reversed, and no row blocks it.
    Ray,
    /// The path cycles or is too long, or its equations are singular.
    Astray,
}

/// A quantity that must not become negative, and the state that its row takes when it reaches zero.
#[derive(Clone, Copy)]
struct Slack {
    row: usize,
    next: State,
    value: f64,
    rate: f64,
}

impl Slack {
    fn reach(&self) -> f64 {
        self.value.max(0.0) / -self.rate
    }
}

pub(super) struct Path<'a> {
    pub problem: &'a Problem,
    pub basis: Basis<'a>,
    pub states: Vec<State>,
    pub impulses: Vec<f64>,
    /// `Aλ + b`.
    pub velocities: Vec<f64>,
    /// The velocities with softness and offsets added. The path keeps these complementary to the impulses.
    pub relaxed: Vec<f64>,
    /// The offsets that the next [`Self::follow`] removes.
    pub offsets: Vec<f64>,
    pub pivots_left: usize,
    /// The current line's direction, in impulses.
    pub change: Vec<f64>,
    velocity_change: Vec<f64>,
    relaxed_change: Vec<f64>,
    /// The friction rows of each normal row.
    frictions: Vec<Vec<usize>>,
    falling: Vec<Slack>,
    motions: Vec<Spatial>,
}

impl<'a> Path<'a> {
    pub fn new(problem: &'a Problem, start: &[f64], softness: Vec<f64>, pivots_left: usize) -> Self {
        let (zeros, velocities) = (|| vec![0.0; problem.rows()], problem.exact_velocities(start));
        let mut frictions = vec![Vec::new(); problem.rows()];
        for (row, bounds) in problem.bounds.iter().enumerate() {
            bounds.as_friction().into_iter().flat_map(|of| of.1).for_each(|normal| frictions[normal].push(row));
        }
        Self {
            problem,
            basis: Basis::new(problem, softness),
            states: vec![State::Held; problem.rows()],
            impulses: start.to_vec(),
            relaxed: velocities.clone(),
            velocities,
            offsets: zeros(),
            pivots_left,
            change: zeros(),
            velocity_change: zeros(),
            relaxed_change: zeros(),
            frictions,
            falling: Vec::new(),
            motions: Vec::new(),
        }
    }

    /// Whether a friction row has no normal impulse. It then picks a bound only once a normal starts to push.
    pub fn is_dormant(&self, row: usize) -> bool {
        let idle = |normal: usize| self.states[normal] != State::Between && self.impulses[normal] == 0.0;
        self.states[row] != State::Between
            && self.problem.bounds[row].as_friction().is_some_and(|mut of| of.1.all(idle))
    }

    /// Gives a held row the state that its impulse implies.
    pub fn admit(&mut self, row: usize) {
        let bounds = &self.problem.bounds[row];
        let ((lo, hi), impulse) = (bounds.at(&self.impulses), self.impulses[row]);
        if bounds.as_friction().map_or(lo == hi, |of| of.0 == 0.0) {
            return;
        }
        self.states[row] = if impulse <= lo {
            State::Lower
        } else if impulse >= hi {
            State::Upper
        } else {
            State::Between
        };
        if !self.is_dormant(row) {
            self.basis.set(row, self.states[row]);
        }
    }

    /// Follows the path that removes the offsets.
    pub fn follow(&mut self, log: &mut Log) -> Result<(), Lost> {
        self.walk(log, 1.0, 1.0)
    }

    /// Adds removed offsets back, in the hope that the path reverses and ends at another solution.
    pub fn retrace(&mut self, log: &mut Log) -> Result<(), Lost> {
        self.walk(log, 0.0, -1.0)
    }

    /// `left` is the fraction of the offsets that is still applied, and `heading` is 1 to start by removing more.
    fn walk(&mut self, log: &mut Log, mut left: f64, heading: f64) -> Result<(), Lost> {
        let (orientation, mut last, mut checkpoint) = (self.basis.orientation(), None, Vec::new());
        for count in 1..=self.pivots_left {
            self.pivots_left -= 1;
            let sense = if self.basis.orientation() == orientation { heading } else { -heading };
            if !self.update_direction(sense) {
                break;
            }
            self.find_falling(last);
            if sense > 0.0 && self.is_clear(left) {
                self.advance(left);
                self.offsets.fill(0.0);
                log.record(&self.impulses, &self.velocities);
                return Ok(());
            }
            let Some(first) = self.falling.iter().copied().min_by(|a, b| a.reach().total_cmp(&b.reach())) else {
                add_scaled(&mut self.relaxed, -left, &self.offsets);
                self.offsets.fill(0.0);
                return Err(Lost::Ray);
            };
            self.advance(first.reach());
            left -= sense * first.reach();
            last = Some((first.row, self.states[first.row]));
            self.pivot(first.row, first.next);
            log.record(&self.impulses, &self.velocities);
            // Brent's cycle detection. A path that starts from a guess can cycle.
            if checkpoint == self.states {
                break;
            } else if count.is_power_of_two() {
                checkpoint.clone_from(&self.states);
            }
        }
        Err(Lost::Astray)
    }

    /// Computes the line's direction. Returns false if the equations are singular.
    fn update_direction(&mut self, sense: f64) -> bool {
        self.basis.direction(&self.offsets, &mut self.change);
        self.change.iter_mut().for_each(|change| *change *= sense);
        for (row, bounds) in self.problem.bounds.iter().enumerate() {
            if self.states[row] != State::Between && bounds.is_friction() {
                self.change[row] = -self.states[row].side() * self.widening(row);
            }
        }
        self.problem.matrix.multiply(&self.change, &mut self.motions, &mut self.velocity_change);
        for (row, rate) in self.relaxed_change.iter_mut().enumerate() {
            *rate = self.velocity_change[row] + self.basis.softness[row] * self.change[row] - sense * self.offsets[row];
        }
        largest(self.relaxed_change.iter().copied()).is_finite()
    }

    /// The rate at which a row's upper bound rises and its lower bound falls.
    fn widening(&self, row: usize) -> f64 {
        self.problem.bounds[row]
            .as_friction()
            .map_or(0.0, |(friction, normals)| friction * self.change[normals].iter().sum::<f64>())
    }

    /// Lists the decreasing slacks, except a return to the state just left, which only rounding could cause.
    fn find_falling(&mut self, last: Option<(usize, State)>) {
        let mut falling = std::mem::take(&mut self.falling);
        falling.clear();
        for (row, &state) in self.states.iter().enumerate() {
            let mut watch = |next, value: f64, rate: f64| {
                if rate < 0.0 && value.is_finite() && last != Some((row, next)) {
                    falling.push(Slack { row, next, value, rate });
                }
            };
            if state == State::Between {
                // Convert to velocities, so that one tolerance suits every slack.
                let (weight, impulse, change) = (self.problem.diagonal[row], self.impulses[row], self.change[row]);
                let ((lo, hi), widening) = (self.problem.bounds[row].at(&self.impulses), self.widening(row));
                watch(State::Lower, weight * (impulse - lo), weight * (widening + change));
                watch(State::Upper, weight * (hi - impulse), weight * (widening - change));
            } else if state != State::Held && !self.is_dormant(row) {
                watch(State::Between, state.side() * self.relaxed[row], state.side() * self.relaxed_change[row]);
            }
        }
        self.falling = falling;
    }

    /// Whether no row blocks the path before its end. Rows that all reach zero there would otherwise pivot on rounding.
    fn is_clear(&self, left: f64) -> bool {
        let noise = NEGLIGIBLE * self.problem.scale + self.rounding();
        self.falling.iter().all(|slack| slack.value.max(0.0) + left * slack.rate >= -noise)
    }

    /// The largest velocity error that the last bit of an impulse can cause.
    pub fn rounding(&self) -> f64 {
        f64::EPSILON * largest(self.impulses.iter().zip(&self.problem.diagonal).map(|(impulse, entry)| impulse * entry))
    }

    /// Snaps the impulses to their bounds and recomputes their velocities. Returns the residual.
    pub fn snap_to_bounds(&mut self) -> f64 {
        // Two rounds, since the friction bounds depend on the normal impulses.
        for _ in 0..2 {
            self.problem.project(&mut self.impulses);
            (0..self.impulses.len()).for_each(|row| self.snap(row));
        }
        self.velocities = self.problem.exact_velocities(&self.impulses);
        self.problem.residual_at(&self.impulses, &self.velocities)
    }

    fn advance(&mut self, distance: f64) {
        add_scaled(&mut self.impulses, distance, &self.change);
        add_scaled(&mut self.velocities, distance, &self.velocity_change);
        add_scaled(&mut self.relaxed, distance, &self.relaxed_change);
    }

    fn pivot(&mut self, row: usize, next: State) {
        if next == State::Between {
            for &friction in &self.frictions[row] {
                if self.states[friction] != State::Held && self.is_dormant(friction) {
                    self.states[friction] = if self.relaxed[friction] < 0.0 { State::Upper } else { State::Lower };
                    self.basis.set(friction, self.states[friction]);
                }
            }
        }
        self.states[row] = next;
        self.relaxed[row] = 0.0;
        self.snap(row);
        self.basis.set(row, next);
    }

    /// Sets the impulse of a row that is at a bound to exactly that bound.
    fn snap(&mut self, row: usize) {
        let (lo, hi) = self.problem.bounds[row].at(&self.impulses);
        match self.states[row] {
            State::Lower => self.impulses[row] = lo,
            State::Upper => self.impulses[row] = hi,
            State::Held | State::Between => {}
        }
    }
}
