//! Finds the constraints that cannot be met, by trying to move the bodies until all are.
//!
//! One linearised problem is not enough: two nearly parallel walls always leave a gap, far enough along them.

use super::island::Island;
use super::row::{Row, RowKind, problem, responses};
use super::stepping::is_usable;
use crate::cpu::Step;
use crate::lcp::{Bounds, LcpRow, Method, Options, Solution, Status};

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
            self.bodies.iter_mut().for_each(|body| body.reset_pose());
        }
        found
    }

    /// Finds one conflict among the pairs that are not in the sorted list `aside`.
    fn conflict(&mut self, step: Step<'_>, aside: &[[u32; 2]]) -> Vec<[u32; 2]> {
        let (mut resisting, mut turning) = (Vec::new(), 1.0);
        let (mut moves_left, mut goal) = (MOVES, f64::INFINITY);
        loop {
            let (rows, pairs) = self.inequalities(step, aside);
            if rows.iter().all(|row| row.position() >= -row.allowance()) {
                return Vec::new();
            }
            let lcp_row = |row: &Row| row.rigid_row(&self.bodies, row.position() + AIM * row.allowance());
            let lcp_rows: Vec<_> =
                rows.iter().map(|row| LcpRow { bounds: Bounds::NON_NEGATIVE, ..lcp_row(row) }).collect();
            let errors: f64 = lcp_rows.iter().map(|lcp_row| (-lcp_row.offset).max(0.0)).sum();
            if errors < goal {
                (moves_left, goal) = (MOVES, 0.5 * errors);
            } else if moves_left == 0 {
                return resisting;
            }
            moves_left -= 1;

            // Masses do not affect feasibility, and their ratios would only slow the search.
            self.bodies.iter_mut().for_each(|body| body.normalize_mass(turning));
            let Some(solution) = self.solve_move(&rows, lcp_rows) else { return Vec::new() };
            if !is_usable(&solution) {
                return solution.conflicts.iter().map(|&row| pairs[row]).collect();
            }
            let moves = responses(&self.bodies, &rows, &solution.impulses);
            let fraction_of =
                |part: usize, max: f64| moves.iter().map(|motion| max / motion[part].length()).fold(1.0, f64::min);
            let (of_shift, of_turn) = (fraction_of(0, errors), fraction_of(1, MOST_TURN));
            let fraction = of_shift.min(of_turn);
            self.displace(moves, fraction);
            // The rows hold for any translation but only for small rotations, so too much rotation raises the inertias.
            turning = (turning * of_turn * of_turn).max(LEAST_TURNING);

            // A solver that merely ran out of iterations has proved nothing.
            let hardest = solution.impulses.iter().copied().fold(0.0, f64::max);
            let is_blocked = fraction < 1.0 || solution.status == Status::Converged;
            let resists = |(pair, impulse)| (is_blocked && impulse > RESISTING * hardest).then_some(pair);
            resisting = pairs.into_iter().zip(solution.impulses).filter_map(resists).collect();
        }
    }

    /// The rigid rows as inequalities, with their bodies. A lock can err either way, so it also appears mirrored.
    fn inequalities(&self, step: Step<'_>, aside: &[[u32; 2]]) -> (Vec<Row>, Vec<[u32; 2]>) {
        let (mut rows, mut pairs) = (Vec::new(), Vec::new());
        for (row, pair) in self.rows(step).into_iter().zip(self.body_pairs(step)) {
            if row.is_rigid() && aside.binary_search(&pair).is_err() {
                if let RowKind::Lock { error } = row.kind {
                    let jacobians = row.jacobians.map(|pair| pair.map(|part| -part));
                    rows.push(Row { jacobians, kind: RowKind::Lock { error: -error }, ..row });
                }
                rows.push(row);
                pairs.resize(rows.len(), pair);
            }
        }
        (rows, pairs)
    }

    /// Solves for the move that meets the rows, to within half of the allowance that `AIM` leaves.
    fn solve_move(&self, rows: &[Row], lcp_rows: Vec<LcpRow>) -> Option<Solution> {
        let slack = (1.0 - AIM) * rows.iter().map(Row::allowance).fold(f64::INFINITY, f64::min);
        let scale = lcp_rows.iter().map(|lcp_row| lcp_row.offset.abs()).fold(slack, f64::max);
        let method = if lcp_rows.len() <= PROVEN_ROWS { Method::Dantzig } else { Method::ConjugateGradient };
        problem(&self.bodies, lcp_rows).solve(method, &Options::default().tolerance(0.5 * slack / scale)).ok()
    }
}
