//! Lemke's and Dantzig's methods, which differ in the offsets that they give a [`Path`].
//!
//! A method cycles only where two rows block at once, so cycling is prevented by avoiding ties: every offset is
//! multiplied by a pseudo-random number. This is the perturbation that the lexicographic rule imitates, but it needs no
//! tolerance to tell a tie from rounding. The perturbation vanishes with the offsets.

use super::basis::State;
use super::matrix::largest;
use super::path::{Lost, Path};
use super::solution::Log;

/// The perturbation of Dantzig's velocities, as a fraction of the largest `|b|`. Refinement removes it.
const NUDGE: f64 = 1e-11;
/// Dormant friction gets this fraction of a normal's offset: enough to pick a side, too little to open a second path.
const FRICTION_COVER: f64 = 1e-3;

pub(super) type Walk = fn(&mut Path, &mut Random, &mut Log) -> Result<(), Lost>;

/// Pseudo-random numbers from 1 to 2. The same problem always gets the same sequence.
#[derive(Default)]
pub(super) struct Random(u64);

impl Random {
    pub fn next(&mut self) -> f64 {
        // Knuth's linear congruential generator.
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        1.0 + (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Solves the rows that start between their bounds, such as joints, and then all the others with one covering vector.
pub(super) fn lemke(path: &mut Path, random: &mut Random, log: &mut Log) -> Result<(), Lost> {
    let (equations, others): (Vec<_>, Vec<_>) = (0..path.problem.rows()).partition(|&row| is_inside(path, row));
    drive(path, &equations, random, log)?;
    drive(path, &others, random, log)
}

/// Drives one row at a time. A contact's friction enters before its normals, so it is exact from their first impulse.
///
/// Friction can reverse a drive until the row lets go again, at another solution of the earlier rows. Van der Heyden's
/// rule then retraces the last drive from there.
pub(super) fn dantzig(path: &mut Path, random: &mut Random, log: &mut Log) -> Result<(), Lost> {
    let problem = path.problem;
    let (mut rows, mut later): (Vec<_>, Vec<_>) =
        (0..problem.rows()).partition(|&row| is_inside(path, row) || problem.bounds[row].is_friction());
    let (floor, mut next, mut ordered) = (rows.len(), 0, rows.len());
    rows.append(&mut later);
    path.relaxed.iter_mut().for_each(|velocity| *velocity += NUDGE * problem.scale * random.next());
    while next < rows.len() {
        if next == ordered {
            // Take the most violated row first. Retraced rows keep their order, as the rule requires.
            let slack = |&place: &usize| path.relaxed[rows[place]] / problem.diagonal[rows[place]].sqrt();
            let worst = (next..rows.len()).min_by(|a, b| slack(a).total_cmp(&slack(b))).unwrap_or(next);
            rows.swap(next, worst);
            ordered += 1;
        }
        let mut driven = drive(path, &rows[next..=next], random, log);
        while driven == Err(Lost::Ray) && next > floor {
            path.states[rows[next]] = State::Held;
            next -= 1;
            if path.states[rows[next]] == State::Between {
                path.offsets[rows[next]] = problem.scale;
                driven = path.retrace(log);
            }
        }
        driven?;
        next += 1;
    }
    Ok(())
}

/// Takes every row's state from the starting impulses, so that a good guess needs few pivots.
pub(super) fn from_guess(path: &mut Path, random: &mut Random, log: &mut Log) -> Result<(), Lost> {
    drive(path, &Vec::from_iter(0..path.problem.rows()), random, log)
}

fn is_inside(path: &Path, row: usize) -> bool {
    let (lo, hi) = path.problem.bounds[row].at(&path.impulses);
    lo < path.impulses[row] && path.impulses[row] < hi
}

fn drive(path: &mut Path, rows: &[usize], random: &mut Random, log: &mut Log) -> Result<(), Lost> {
    rows.iter().for_each(|&row| path.admit(row));
    settle(path, rows, random, log)
}

/// Offsets these rows so that their current impulses solve them, and follows the path that removes the offsets.
pub(super) fn settle(path: &mut Path, rows: &[usize], random: &mut Random, log: &mut Log) -> Result<(), Lost> {
    let problem = path.problem;
    let unit = |row: usize| problem.diagonal[row].sqrt();
    let error = |&row: &usize| match path.states[row] {
        State::Between => path.relaxed[row] / unit(row),
        _ if path.is_dormant(row) => 0.0,
        state => (state.side() * path.relaxed[row]).min(0.0) / unit(row),
    };
    let size = largest(rows.iter().map(error));
    if size == 0.0 {
        return Ok(());
    }
    for &row in rows {
        let cover = size * unit(row) * random.next();
        path.offsets[row] = match (path.states[row], problem.bounds[row].as_friction()) {
            (State::Between, _) => -path.relaxed[row],
            (_, Some((friction, _))) if path.is_dormant(row) => FRICTION_COVER * cover / (1.0 + friction),
            (state, _) => state.side() * cover,
        };
        path.relaxed[row] += path.offsets[row];
    }
    path.follow(log)
}
