//! Finds the constraints that cannot be met, by trying to move the bodies until they are.
//!
//! One linear problem would not do. Two walls that are a hair from parallel leave room, far enough along them.

use super::island::Island;
use super::line::{Law, answers, problem};
use super::stepping::is_usable;
use crate::cpu::Step;
use crate::lcp::{Bounds, Method, Options, Row, Status};

/// Up to this many rows, a direct solver proves a conflict in a few milliseconds.
const PROVEN_ROWS: usize = 400;
const TOLERANCE: f64 = 1e-5;
/// The conflicts that are looked for in one island, each after those before it have been set aside.
const CONFLICTS: usize = 32;
/// The moves that are tried. None shifts a body by more than all the faults together, or turns it by more than this, rad.
const MOVES: usize = 16;
const MOST_TURN: f64 = 0.25;
/// If they do not suffice, the rows that push with this share of the hardest push are the ones that resist each other.
const RESISTING: f64 = 0.05;

impl Island {
    /// The pairs of bodies whose constraints contradict each other. It leaves the bodies moved.
    pub fn conflicts(&mut self, step: Step<'_>) -> Vec<[u32; 2]> {
        let mut found = Vec::new();
        for _ in 0..CONFLICTS {
            let more = self.conflict(step, &found);
            if more.is_empty() {
                break;
            }
            found.extend(more);
            found.sort_unstable();
            self.movers.iter_mut().for_each(|mover| mover.go_back());
        }
        found
    }

    /// Among the pairs that are not `aside`, which is sorted.
    fn conflict(&mut self, step: Step<'_>, aside: &[[u32; 2]]) -> Vec<[u32; 2]> {
        let (bodies, mut resisting) = (self.bodies(step), Vec::new());
        for _ in 0..MOVES {
            let (mut lines, mut pairs) = (Vec::new(), Vec::new());
            for (line, pair) in self.lines(step).into_iter().zip(&bodies) {
                if line.is_rigid() && aside.binary_search(pair).is_err() {
                    // A lock may be off to either side, so it is two stops.
                    if let Law::Lock { error } = line.law {
                        let (mut mirrored, law) = (line.clone(), Law::Lock { error: -error });
                        (mirrored.jacobians, mirrored.law) = (line.jacobians.map(|pair| pair.map(|part| -part)), law);
                        lines.push(mirrored);
                    }
                    lines.push(line);
                    pairs.resize(lines.len(), *pair);
                }
            }
            if lines.iter().all(|line| line.position() >= -line.allowance()) {
                return Vec::new();
            }
            // It aims a little inside the allowance, since a turn makes the rows miss.
            let rows = lines.iter().map(|line| line.rigid_row(&self.movers, line.position() + 0.9 * line.allowance()));
            let rows: Vec<_> = rows.map(|row| Row { bounds: Bounds::NON_NEGATIVE, ..row }).collect();
            let faults: f64 = rows.iter().map(|row| (-row.offset).max(0.0)).sum();
            let method = if rows.len() <= PROVEN_ROWS { Method::Dantzig } else { Method::ConjugateGradient };
            let Ok(solution) = problem(&self.movers, rows).solve(method, &Options::default().tolerance(TOLERANCE))
            else {
                return Vec::new();
            };
            if !is_usable(&solution) {
                return solution.conflicts.iter().map(|&row| pairs[row]).collect();
            }
            let moves = answers(&self.movers, &lines, &solution.impulses);
            let share = moves.iter().map(|[shift, turn]| (faults / shift.length()).min(MOST_TURN / turn.length()));
            let share = share.fold(1.0, f64::min);
            self.movers.iter_mut().zip(moves).for_each(|(mover, way)| mover.displace(way.map(|part| part * share)));

            // A solver that merely needs more iterations has shown nothing.
            let hardest = solution.impulses.iter().copied().fold(0.0, f64::max);
            let is_blocked = share < 1.0 || solution.status == Status::Converged;
            let pushes = pairs.into_iter().zip(solution.impulses);
            resisting =
                pushes.filter(|(_, push)| is_blocked && *push > RESISTING * hardest).map(|(pair, _)| pair).collect();
        }
        resisting
    }
}
