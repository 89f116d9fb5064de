//! Restitution: a hit is a compression and an expansion, which take no time and include the island's joints.
//!
//! A bounce may make another contact approach, so hits are solved in rounds. That carries one along a row of balls.

use super::body::{SolverBody, dot};
use super::island::Island;
use super::row::{Row, responses};
use crate::cpu::Step;
use crate::lcp::{LcpRow, Method};

/// The least slices in a step. A solve ends within a slice of a hit, so a body turns back that much travel early.
pub const SLICES: u32 = 32;
/// The most rounds in a step. Later hits are plastic, which ends an inelastic collapse.
pub const ROUNDS: u32 = 128;
/// A slower approach, m/s, may be a solver's residual, so it never bounces.
const LEAST_APPROACH: f64 = 1e-3;

impl Island {
    /// Solves the hits that are due within `slice`, and counts their rounds off `rounds`.
    pub fn bounce(&mut self, step: Step<'_>, method: Method, slice: f64, rounds: &mut u32) {
        while *rounds > 0 {
            let rows = self.contact_rows().filter(|row| bounces(step, &self.bodies, row));
            let first = rows.map(|row| self.time_to_hit(step, &row, slice)).fold(f64::INFINITY, f64::min);
            if first >= slice {
                return;
            }
            // Counting from the first hit keeps the points of a flat landing together.
            let has_stopped = self.solve_hits(step, method, slice, first + slice);
            *rounds = if has_stopped { *rounds - 1 } else { 0 };
        }
    }

    /// The time in which no contact can begin a bounce, with the forces averaged over `time`.
    pub fn time_to_next_hit(&self, step: Step<'_>, time: f64) -> f64 {
        self.contact_rows().map(|row| self.time_to_hit(step, &row, time)).fold(f64::INFINITY, f64::min)
    }

    /// A lower bound on the time until a row bounces. A solve that ran past it would absorb a part of the hit.
    fn time_to_hit(&self, step: Step<'_>, row: &Row, time: f64) -> f64 {
        if row.restitution() == 0.0 {
            return f64::INFINITY;
        }
        // Either body may be supported, so only the forces that close the gap count.
        let pull = |(&end, jacobian): (&usize, _)| {
            let body = &self.bodies[end];
            (dot(jacobian, body.velocity) - dot(jacobian, body.free_velocity(step, time))).max(0.0) / time
        };
        let acceleration: f64 = row.ends.iter().zip(row.jacobians).map(pull).sum();
        let speed = (row.rate(&self.bodies).min(0.0).powi(2) + 2.0 * acceleration * row.clearance()).sqrt();
        if speed > min_bounce_speed(step) { row.clearance() / speed } else { f64::INFINITY }
    }

    /// One round, of the hits that are due before `horizon`. Returns false if they cannot be stopped, as in a press.
    fn solve_hits(&mut self, step: Step<'_>, method: Method, slice: f64, horizon: f64) -> bool {
        let rows = self.rows(step);
        let is_hit = |row: &Row| bounces(step, &self.bodies, row) && self.time_to_hit(step, row, slice) < horizon;
        let hits: Vec<_> = rows.iter().map(is_hit).collect();
        // A bouncy contact between dynamic bodies waits for its own hit. If it held, a row would bounce as one body.
        let waits = |row: &Row| row.restitution() > 0.0 && row.ends.iter().all(|&end| self.bodies[end].is_dynamic());
        let distances: Vec<_> = (rows.iter().zip(&hits))
            .map(|(row, &is_hit)| if is_hit { Some(0.0) } else { (!waits(row)).then(|| row.clearance()) })
            .collect();
        let lcp_rows = |bodies: &[SolverBody]| -> Vec<LcpRow> {
            rows.iter().zip(&distances).map(|(row, &distance)| row.impact_row(bodies, slice, distance)).collect()
        };
        let slips = |bodies: &[SolverBody]| -> Vec<f64> { rows.iter().map(|row| row.slip(bodies)).collect() };
        let none = vec![0.0; rows.len()];

        let before = slips(&self.bodies);
        let compression = self.impulses(step, method, &rows, lcp_rows(&self.bodies), &none);
        if !self.apply_impulses(step, &rows, &compression, None) {
            return true;
        }
        let stopped = slips(&self.bodies);
        if (0..rows.len()).any(|i| hits[i] && stopped[i] < 0.5 * before[i]) {
            return false;
        }
        let restitution = |i: usize| if hits[i] { rows[i].restitution() } else { 0.0 };
        let absorbed = |i: usize| -0.5 * compression[i] * (before[i] + stopped[i]);
        // Friction can do positive work, so the hits may have absorbed more than the island has lost.
        let owed: f64 = (0..rows.len()).map(|i| restitution(i).powi(2) * absorbed(i)).sum();
        let owed = owed.min((0..rows.len()).map(absorbed).sum());
        if owed <= 0.0 {
            return true;
        }

        // Poisson's law gives each hit its push, and the solve adds what keeps the joints and other contacts valid.
        let pushes: Vec<_> = (0..rows.len()).map(|i| restitution(i) * compression[i]).collect();
        let rate_changes = |bodies: &[SolverBody], impulses: &[f64]| -> Vec<f64> {
            let changes = responses(bodies, &rows, impulses);
            rows.iter().map(|row| row.along(|end| changes[end])).collect()
        };
        let pushed = rate_changes(&self.bodies, &pushes);
        let rigid = |(i, lcp_row): (usize, LcpRow)| match distances[i] {
            Some(_) => rows[i].rigid_row(&self.bodies, lcp_row.offset + pushed[i]),
            None => lcp_row,
        };
        let lcp_rows = lcp_rows(&self.bodies).into_iter().enumerate().map(rigid).collect();
        let mut expansion = self.impulses(step, method, &rows, lcp_rows, &none);
        expansion.iter_mut().zip(pushes).for_each(|(impulse, push)| *impulse += push);

        // With friction or unequal restitutions, that law can return more than is owed. Scaled by s, the expansion
        // does the work s·linear + s²·quadratic.
        let work = |rates: &[f64]| expansion.iter().zip(rates).map(|(impulse, rate)| impulse * rate).sum::<f64>();
        let (linear, quadratic) = (work(&stopped), 0.5 * work(&rate_changes(&self.bodies, &expansion)));
        let scale = (2.0 * owed / (linear + (linear * linear + 4.0 * quadratic.max(0.0) * owed).sqrt())).min(1.0);
        expansion.iter_mut().for_each(|impulse| *impulse *= scale);
        self.apply_impulses(step, &rows, &expansion, None);
        true
    }
}

/// Whether a row has restitution, and approaches fast enough for it.
pub fn bounces(step: Step<'_>, bodies: &[SolverBody], row: &Row) -> bool {
    row.restitution() > 0.0 && -row.rate(bodies) > min_bounce_speed(step)
}

fn min_bounce_speed(step: Step<'_>) -> f64 {
    f64::from(step.settings.min_bounce_speed).max(LEAST_APPROACH)
}
