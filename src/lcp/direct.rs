//! The outer loop of the direct solvers: the order of attempts, iterative refinement, and the final status.
//!
//! The pivots see a slightly regularised (soft) matrix, which is never singular. Refinement removes the softness again:
//! it follows a short path from the true error, reusing the factors. Where rows contradict each other the impulses grow
//! with each round instead, and that growth is the proof.

use super::conflict::{self, PROOF, SIGN};
use super::path::Path;
use super::solution::Log;
use super::walks::{self, Random, Walk};
use super::{Bounds, Method, Options, Problem, Solution, Status};

/// The regularisation, as a fraction of the diagonal. It is well above rounding, and below 1 / any useful mass ratio.
const SOFTNESS: f64 = 1e-12;
/// Refinement stops at this residual, or at the tolerance if that is lower.
const EXACT: f64 = 1e-12;
/// The most rounds of refinement, which bounds the time spent on impulses that never settle.
const REFINEMENTS: usize = 24;
/// After this many rounds, impulses that still grow are a jam, and a residual as small as their rounding is final.
const PATIENCE: usize = 5;
/// While rounds gain little, the next one extrapolates this many times the last change.
const LEAD: f64 = 4.0;
/// Stiffening starts at the softness `SOFTEST`, a fraction of the diagonal. It divides that by `STIFFEN` after a path
/// that ends, and multiplies it by `SOFTEN` after one that does not, for at most `STAGES` paths.
const SOFTEST: f64 = 1e-2;
const STIFFEN: f64 = 10.0;
const SOFTEN: f64 = 3.0;
const STAGES: usize = 60;
/// The pivots per row after which a path is abandoned: from a guess, and from zero impulses, where two are usual.
const GUESS_PIVOTS: usize = 1;
const REST_PIVOTS: usize = 4;
/// The rows added to the count for the pivot budget, so that small problems get enough pivots.
const SPARE_ROWS: usize = 100;
/// The last attempt's budget of pivots times rows squared, which takes about a second at any size.
const LAST_WORK: usize = 2_000_000_000;

pub(super) fn solve(problem: &Problem, method: Method, options: &Options, start: Vec<f64>) -> Solution {
    let (mut log, tolerance) = (Log::new(problem), options.direct_tolerance());
    let mut search = Search::new(problem, tolerance, start.clone());
    let (status, rows) = match search.run(method, &mut log) {
        End::Contradiction(rows) => (Status::NoSolution, rows),
        End::Solved | End::Rounding => (Status::Stalled, Vec::new()),
        End::Jam(rows) => judge_without_friction(problem, method, &mut log, rows),
        End::Lost => judge_without_friction(problem, method, &mut log, Vec::new()),
    };
    log.finish(if status == Status::NoSolution { start } else { search.best }, tolerance, status, rows)
}

/// Solves again without friction, which can hide a contradiction by taking part in the impulses that show it.
fn judge_without_friction(problem: &Problem, method: Method, log: &mut Log, rows: Vec<usize>) -> (Status, Vec<usize>) {
    if problem.bounds.iter().any(Bounds::is_friction) {
        let mut smooth = problem.clone();
        smooth.bounds.iter_mut().filter(|of| of.is_friction()).for_each(|of| *of = Bounds::between(0.0, 0.0));
        let mut search = Search::new(&smooth, Options::default().direct_tolerance(), smooth.rest());
        if let End::Contradiction(rows) = search.run(method, log) {
            return (Status::NoSolution, rows);
        }
    }
    (Status::Stalled, rows)
}

enum End {
    Solved,
    /// The rounding of the impulses exceeds the tolerance.
    Rounding,
    Contradiction(Vec<usize>),
    /// These rows resist each other without bound, but that does not prove infeasibility.
    Jam(Vec<usize>),
    Lost,
}

impl End {
    fn is_final(&self) -> bool {
        matches!(self, Self::Solved | Self::Contradiction(_))
    }

    fn or(self, earlier: Self) -> Self {
        if matches!(self, Self::Lost) { earlier } else { self }
    }
}

struct Search<'a> {
    problem: &'a Problem,
    tolerance: f64,
    /// The impulses with the lowest residual so far.
    best: Vec<f64>,
    residual: f64,
    random: Random,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem, tolerance: f64, start: Vec<f64>) -> Self {
        let residual = problem.residual_at(&start, &problem.exact_velocities(&start));
        Self { problem, tolerance, best: start, residual, random: Random::default() }
    }

    fn is_exact(&self) -> bool {
        self.residual <= self.tolerance.min(EXACT)
    }

    /// Tries each strategy in turn. With fixed bounds and a positive semidefinite matrix the first succeeds. With
    /// friction a path can cycle or wander, and another may do better.
    fn run(&mut self, method: Method, log: &mut Log) -> End {
        if self.is_exact() {
            return End::Solved;
        }
        let (guess, rest) = (self.best.clone(), self.problem.rest());
        let own = if method == Method::Dantzig { walks::dantzig } else { walks::lemke };
        let mut end = End::Lost;
        if guess != rest {
            end = self.attempt(&guess, walks::from_guess, self.pivots(GUESS_PIVOTS), log);
        }
        if !end.is_final() {
            end = self.attempt(&rest, own, self.pivots(REST_PIVOTS), log);
        }
        if !end.is_final() {
            end = self.stiffen(&guess, if guess == rest { own } else { walks::from_guess }, log).or(end);
        }
        if matches!(end, End::Lost) {
            end = self.attempt(&rest, walks::lemke, LAST_WORK / self.pivots(1).pow(2), log);
        }
        end
    }

    fn pivots(&self, for_each_row: usize) -> usize {
        for_each_row * (self.problem.rows() + SPARE_ROWS)
    }

    fn path(&mut self, start: &[f64], softness: f64, pivots: usize) -> Path<'a> {
        let softness = self.problem.diagonal.iter().map(|entry| softness * entry * self.random.next()).collect();
        Path::new(self.problem, start, softness, pivots)
    }

    fn attempt(&mut self, start: &[f64], walk: Walk, pivots: usize, log: &mut Log) -> End {
        let mut path = self.path(start, SOFTNESS, pivots);
        let refined = walk(&mut path, &mut self.random, log).ok().and_then(|()| self.refine(&mut path, start, log));
        if self.residual <= self.tolerance {
            return End::Solved;
        }
        // A matrix that is not positive semidefinite can end in ray termination, even with softness.
        let ray = || conflict::find(self.problem, &path.change, self.residual, &PROOF).map(End::Contradiction);
        refined.or_else(ray).unwrap_or(End::Lost)
    }

    /// Solves ever stiffer problems, each from the last one's answer, which keeps the paths short. Among many redundant
    /// contacts, friction reverses a rigid path so often that its length grows exponentially.
    fn stiffen(&mut self, start: &[f64], first: Walk, log: &mut Log) -> End {
        let (mut impulses, mut softness) = (start.to_vec(), SOFTEST);
        let (mut walk, mut pivots) = (first, self.pivots(REST_PIVOTS));
        for _ in 0..STAGES {
            if softness <= SOFTNESS {
                match self.attempt(&impulses, walk, pivots, log) {
                    End::Lost => softness = SOFTEN * SOFTNESS,
                    end => return end,
                }
            }
            let mut path = self.path(&impulses, softness, pivots);
            if walk(&mut path, &mut self.random, log).is_err() {
                softness *= SOFTEN;
                continue;
            }
            let solved = self.keep_if_best(&mut path) <= self.tolerance;
            softness = if solved { SOFTNESS } else { softness / STIFFEN };
            (impulses, walk, pivots) = (path.impulses, walks::from_guess, self.pivots(GUESS_PIVOTS));
        }
        End::Lost
    }

    /// Keeps the impulses at the end of the path if they are the best so far. Returns their residual.
    fn keep_if_best(&mut self, path: &mut Path) -> f64 {
        let residual = path.snap_to_bounds();
        if residual < self.residual {
            (self.best, self.residual) = (path.impulses.clone(), residual);
        }
        residual
    }

    fn refine(&mut self, path: &mut Path, start: &[f64], log: &mut Log) -> Option<End> {
        let (problem, rows) = (self.problem, Vec::from_iter(0..start.len()));
        let (mut growth, mut previous) = (start.to_vec(), f64::INFINITY);
        for round in 0..REFINEMENTS {
            let residual = self.keep_if_best(path);
            let slow = residual > 0.25 * std::mem::replace(&mut previous, residual);
            if self.is_exact() || slow && self.residual <= self.tolerance {
                return Some(End::Solved);
            }
            growth.iter_mut().zip(&path.impulses).for_each(|(old, new)| *old = new - *old);
            if let Some(rows) = conflict::find(problem, &growth, self.residual, &PROOF) {
                return Some(End::Contradiction(rows));
            }
            let rounding = residual * problem.scale < 8.0 * path.rounding();
            if slow && round >= PATIENCE {
                let jam = conflict::find(problem, &growth, self.residual, &SIGN).map(End::Jam);
                if let Some(end) = jam.or(rounding.then_some(End::Rounding)) {
                    return Some(end);
                }
            }
            let lead = if slow && !rounding { LEAD } else { 0.0 };
            for &row in &rows {
                path.relaxed[row] = path.velocities[row] - lead * path.basis.softness[row] * growth[row];
            }
            growth.clone_from(&path.impulses);
            path.pivots_left = self.pivots(GUESS_PIVOTS);
            walks::settle(path, &rows, &mut self.random, log).ok()?;
        }
        None
    }
}
