//! Finds the constraints that cannot be met, by trying to move the bodies until all are.
//!
//! One linearised problem is not enough: two nearly parallel walls always leave a gap, far enough along them.

use super::island::Island;
use super::line::{Law, Line, answers, problem};
use super::stepping::is_usable;
use crate::cpu::Step;
use crate::lcp::{Bounds, Method, Options, Row, Solution, Status};

/// Up to this many rows, a direct solver proves a conflict in a few milliseconds.
const PROVEN_ROWS: usize = 400;
/// A move aims at this fraction of each row's allowance, since rotation makes the linearised rows miss.
const AIM: f64 = 0.9;
/// The most conflicts sought in one island, which bounds the time. Each search excludes the pairs found before.
const CONFLICTS: usize = 32;
/// The search continues as long as this many moves halve the sum of the position errors.
const MOVES: usize = 16;
/// The largest rotation in a move, rad, as the rows hold only for small ones. The error sum limits the translation.
const MOST_TURN: f64 = 0.25;
/// The floor on the factor that scales down the inverse inertias, so that bodies can still rotate.
const LEAST_TURNING: f64 = 1e-4;
/// When the search gives up, the rows with over this fraction of the largest impulse are reported as conflicting.
const RESISTING: f64 = 0.05;

impl Island {
    /// The pairs of bodies whose constraints contradict each other. The bodies may be left displaced.
    pub fn conflicts(&mut self, step: Step<'_>) -> Vec<[u32; 2]> {
        let mut found = Vec::new();
        for _ in 0..CONFLICTS {
            let more = self.conflict(step, &found);
            if more.is_empty() {
                break;
            }
            found.extend(more);
            found.sort_unstable();
            self.body_batch.iter_mut().for_each(|mover| mover.go_back());
        }
        found
    }

    /// Finds one conflict among the pairs that are not in the sorted list `aside`.
    fn conflict(&mut self, step: Step<'_>, aside: &[[u32; 2]]) -> Vec<[u32; 2]> {
        let (mut resisting, mut turning) = (Vec::new(), 1.0);
        let (mut moves_left, mut goal) = (MOVES, f64::INFINITY);
        loop {
            let (lines, pairs) = self.stops(step, aside);
            if lines.iter().all(|line| line.position() >= -line.allowance()) {
                return Vec::new();
            }
            let row = |line: &Line| line.rigid_row(&self.body_batch, line.position() + AIM * line.allowance());
            let rows: Vec<_> = lines.iter().map(|line| Row { bounds: Bounds::NON_NEGATIVE, ..row(line) }).collect();
            let faults: f64 = rows.iter().map(|row| (-row.offset).max(0.0)).sum();
            if faults < goal {
                (moves_left, goal) = (MOVES, 0.5 * faults);
            } else if moves_left == 0 {
                return resisting;
            }
            moves_left -= 1;

            // Masses do not affect feasibility, and their ratios would only slow the search.
            self.body_batch.iter_mut().for_each(|mover| mover.even_out(turning));
            let Some(solution) = self.part(&lines, rows) else { return Vec::new() };
            if !is_usable(&solution) {
                return solution.conflicts.iter().map(|&row| pairs[row]).collect();
            }
            let moves = answers(&self.body_batch, &lines, &solution.impulses);
            let share_of =
                |part: usize, most: f64| moves.iter().map(|way| most / way[part].length()).fold(1.0, f64::min);
            let (of_shift, of_turn) = (share_of(0, faults), share_of(1, MOST_TURN));
            let share = of_shift.min(of_turn);
            self.body_batch.iter_mut().zip(moves).for_each(|(mover, way)| mover.displace(way.map(|part| part * share)));
            // The rows hold for any translation but only for small rotations, so too much rotation raises the inertias.
            turning = (turning * of_turn * of_turn).max(LEAST_TURNING);

            // A solver that merely ran out of iterations has proved nothing.
            let hardest = solution.impulses.iter().copied().fold(0.0, f64::max);
            let is_blocked = share < 1.0 || solution.status == Status::Converged;
            let body_impulses = pairs.into_iter().zip(solution.impulses);
            resisting = body_impulses
                .filter(|(_, push)| is_blocked && *push > RESISTING * hardest)
                .map(|(pair, _)| pair)
                .collect();
        }
    }

    /// The rigid rows as inequalities, with their bodies. A lock can err either way, so it also appears mirrored.
    fn stops(&self, step: Step<'_>, aside: &[[u32; 2]]) -> (Vec<Line>, Vec<[u32; 2]>) {
        let (mut lines, mut pairs) = (Vec::new(), Vec::new());
        for (line, pair) in self.lines(step).into_iter().zip(self.bodies(step)) {
            if line.is_rigid() && aside.binary_search(&pair).is_err() {
                if let Law::Lock { error } = line.law {
                    let jacobians = line.jacobians.map(|pair| pair.map(|part| -part));
                    lines.push(Line { jacobians, law: Law::Lock { error: -error }, ..line });
                }
                lines.push(line);
                pairs.resize(lines.len(), pair);
            }
        }
        (lines, pairs)
    }

    /// Solves for the move that meets the rows, to within half of the allowance that `AIM` leaves.
    fn part(&self, lines: &[Line], rows: Vec<Row>) -> Option<Solution> {
        let room = (1.0 - AIM) * lines.iter().map(Line::allowance).fold(f64::INFINITY, f64::min);
        let scale = rows.iter().map(|row| row.offset.abs()).fold(room, f64::max);
        let method = if rows.len() <= PROVEN_ROWS { Method::Dantzig } else { Method::ConjugateGradient };
        problem(&self.body_batch, rows).solve(method, &Options::default().tolerance(0.5 * room / scale)).ok()
    }
}
