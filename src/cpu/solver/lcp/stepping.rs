//! One step of an island: the velocity solve, the remainder of each impact, restitution, and position correction.
//!
//! Overlaps and joint errors are corrected by a separate problem, which moves the bodies but gives them no velocity. So
//! the velocity problem has a solution even where the bodies cannot be separated.

use super::island::Island;
use super::row::{Row, RowKind, problem, responses};
use crate::cpu::Step;
use crate::lcp::{Bounds, LcpRow, Method, Solution, Status};
use crate::state::{DEPENETRATION_SPEED, MARGIN, SLEEP_SPEED, TIE_TOLERANCE};

/// The softness (CFM) of joint rows, as a fraction of their inverse effective mass. Without it, the redundant rows of a
/// loop differ by the rounding of the poses, and lock the loop.
const JOINT_SOFTNESS: f64 = 1e-8;
/// The joints' softness in position correction. With less, a taut chain is moved far sideways to gain a little length.
const CORRECTION_SOFTNESS: f64 = 1e-6;
/// The softness of rows that contradict each other, as under a kinematic press. It makes them share the error.
const CONFLICT_SOFTNESS: f64 = 0.1;
/// A solver that stalls below this relative residual is limited only by rounding, so its result is used.
const USABLE_RESIDUAL: f64 = 1e-4;
/// The attempts at position correction. Each drops the rows that cannot be corrected, so that the others can be.
const CORRECTION_ROUNDS: usize = 4;
/// The cap per step on a joint's correction, m or rad, and on a body's rotation. The rows hold only for small ones.
const MAX_CORRECTION: f64 = 0.1;
/// A position error under this, m or rad, is only the rounding of the poses.
const MIN_CORRECTION: f64 = 1e-6;

impl Island {
    /// Contacts keep their arms through a step, so one solve does. Joints rotate with their bodies, so they substep.
    pub fn step(&mut self, step: Step<'_>, method: Method) {
        let solves = if self.joints.is_empty() && !self.contacts.is_empty() { 1 } else { step.settings.substeps };
        let time = f64::from(step.settings.time_step) / f64::from(solves);
        let (mut rebounds, mut has_hit) = (Vec::new(), false);
        for _ in 0..solves {
            let rows = self.rows(step);
            let before: Vec<_> = rows.iter().map(|row| row.rate(&self.bodies)).collect();
            self.bodies.iter_mut().for_each(|body| body.apply_forces(step, time));
            let lcp_rows = rows.iter().map(|row| row.lcp_row(&self.bodies, time, row.clearance())).collect();
            let guess: Vec<_> = rows.iter().map(|row| row.force * time).collect();
            let impulses = self.impulses(step, method, &rows, lcp_rows, &guess);
            rebounds.resize(rows.len(), None);
            for (i, row) in rows.iter().enumerate().filter(|&(i, _)| impulses[i] > 0.0) {
                rebounds[i].get_or_insert_with(|| rebound(step, row, [before[i], row.rate(&self.bodies)], time));
            }
            has_hit = rows.iter().zip(&impulses).any(|(row, &impulse)| impulse > 0.0 && is_open(row, time));
            self.apply_impulses(step, &rows, &impulses, Some(time));
            self.bodies.iter_mut().for_each(|body| body.displace(body.velocity.map(|part| part * time)));
        }
        if has_hit {
            self.finish_impacts(step, method, time);
        }
        if rebounds.iter().flatten().any(|&speed| speed > 0.0) {
            self.apply_restitution(step, method, &rebounds);
        }
        self.correct_positions(step, method);
    }

    fn solve(&self, step: Step<'_>, method: Method, lcp_rows: Vec<LcpRow>, guess: &[f64]) -> Option<Solution> {
        // The settings and the island's size have been checked, so this fails only for a state that has blown up.
        problem(&self.bodies, lcp_rows).solve_from(method, &step.settings.solver_options, guess).ok()
    }

    fn soften(&self, rows: &[Row], lcp_rows: &mut [LcpRow], which: impl Fn(usize) -> bool, softness: f64) {
        for (i, (lcp_row, row)) in lcp_rows.iter_mut().zip(rows).enumerate() {
            if which(i) && row.is_rigid() {
                lcp_row.softness += softness * row.mobility(&self.bodies);
            }
        }
    }

    fn impulses(
        &mut self,
        step: Step<'_>,
        method: Method,
        rows: &[Row],
        mut lcp_rows: Vec<LcpRow>,
        guess: &[f64],
    ) -> Vec<f64> {
        if lcp_rows.is_empty() {
            return Vec::new();
        }
        let none = vec![0.0; lcp_rows.len()];
        self.soften(rows, &mut lcp_rows, |i| rows[i].is_joint(), JOINT_SOFTNESS);
        let Some(first) = self.solve(step, method, lcp_rows.clone(), guess) else { return none };
        self.residual = self.residual.max(first.residual);
        if is_usable(&first) {
            return first.impulses;
        }
        self.soften(rows, &mut lcp_rows, |_| true, CONFLICT_SOFTNESS);
        let second = self.solve(step, method, lcp_rows, &none).filter(|second| second.status != Status::Diverged);
        second.map_or(none, |second| second.impulses)
    }

    /// Applies the impulses to the bodies. Given a substep's `time`, it also caches them as forces for warm starting.
    fn apply_impulses(&mut self, step: Step<'_>, rows: &[Row], impulses: &[f64], time: Option<f64>) {
        let mut rest = impulses;
        let mut take = |count: usize| rest.split_off(..count).unwrap_or_default();
        for contact in &mut self.contacts {
            let own = take(contact.rows.len());
            contact.add_impulses(own);
            if let Some(time) = time {
                contact.rows.iter_mut().zip(own).for_each(|(row, impulse)| row.force = impulse / time);
            }
        }
        self.joints.iter_mut().for_each(|joint| joint.add_impulses(step, &self.bodies, take(joint.len()), time));
        let changes = responses(&self.bodies, rows, impulses);
        for (body, change) in self.bodies.iter_mut().zip(changes) {
            body.velocity = [body.velocity[0] + change[0], body.velocity[1] + change[1]];
        }
    }

    /// A solve only slows an impact to the speed that closes its gap. This completes the last solve's impacts within
    /// the step, so that events report the full impulse, and friction acts on all of it before restitution. No time
    /// passes, so springs take no part.
    fn finish_impacts(&mut self, step: Step<'_>, method: Method, time: f64) {
        let rows = self.rows(step);
        let lcp_row = |row: &Row| {
            let lcp_row = row.lcp_row(&self.bodies, time, 0.0);
            let is_idle = is_open(row, time) || matches!(row.kind, RowKind::Spring(_));
            if is_idle { LcpRow { offset: 0.0, bounds: Bounds::between(0.0, 0.0), ..lcp_row } } else { lcp_row }
        };
        let lcp_rows = rows.iter().map(lcp_row).collect();
        let impulses = self.impulses(step, method, &rows, lcp_rows, &vec![0.0; rows.len()]);
        self.apply_impulses(step, &rows, &impulses, None);
    }

    /// Applies restitution. `rebounds` has a separating speed for each row that has had an impulse.
    fn apply_restitution(&mut self, step: Step<'_>, method: Method, rebounds: &[Option<f64>]) {
        let (rows, time) = (self.rows(step), f64::from(step.settings.time_step));
        let lcp_row = |(row, rebound): (&Row, &Option<f64>)| {
            let allowed = rebound.map_or(row.clearance() / time, |speed| -speed);
            row.rigid_row(&self.bodies, row.rate(&self.bodies) + allowed)
        };
        let mut lcp_rows: Vec<_> = rows.iter().zip(rebounds).map(lcp_row).collect();
        self.soften(&rows, &mut lcp_rows, |i| rows[i].is_joint(), JOINT_SOFTNESS);
        // A body between two others may be unable to bounce off both.
        if let Some(solution) = self.solve(step, method, lcp_rows, &vec![0.0; rows.len()]).filter(is_usable) {
            self.apply_impulses(step, &rows, &solution.impulses, None);
        }
    }

    fn correct_positions(&mut self, step: Step<'_>, method: Method) {
        let rows = self.rows(step);
        let errors: Vec<_> = rows.iter().map(|row| position_error(step, row)).collect();
        // Scaling all errors by the same fraction keeps the rows consistent with each other.
        let fraction = errors.iter().map(|(error, max)| max / error.abs()).fold(1.0, f64::min);
        let mut errors: Vec<_> = errors.into_iter().map(|(error, _)| error * fraction).collect();
        for _ in 0..CORRECTION_ROUNDS {
            if errors.iter().all(|error| error.abs() < MIN_CORRECTION) {
                return;
            }
            let lcp_row = |(row, error): (&Row, &f64)| row.rigid_row(&self.bodies, row.clearance() + error);
            let mut lcp_rows: Vec<_> = rows.iter().zip(&errors).map(lcp_row).collect();
            self.soften(&rows, &mut lcp_rows, |i| rows[i].is_joint(), CORRECTION_SOFTNESS);
            let Some(solution) = self.solve(step, method, lcp_rows, &vec![0.0; rows.len()]) else { return };
            if is_usable(&solution) {
                let moves = responses(&self.bodies, &rows, &solution.impulses);
                let fraction = moves.iter().map(|[_, turn]| MAX_CORRECTION / turn.length()).fold(1.0, f64::min);
                return self.displace(moves, fraction);
            }
            self.residual = self.residual.max(solution.residual);
            if solution.conflicts.iter().all(|&row| errors[row] == 0.0) {
                return;
            }
            solution.conflicts.iter().for_each(|&row| errors[row] = 0.0);
        }
    }
}

pub fn is_usable(solution: &Solution) -> bool {
    matches!(solution.status, Status::Converged | Status::IterationLimit) || solution.residual < USABLE_RESIDUAL
}

/// Whether a unilateral row's gap is wider than a body at the sleep speed would close in `time`.
fn is_open(row: &Row, time: f64) -> bool {
    row.clearance() > f64::from(SLEEP_SPEED) * time
}

/// The separating speed that restitution gives a row at its first impulse, from its velocity before and after forces.
fn rebound(step: Step<'_>, row: &Row, [before, after]: [f64; 2], time: f64) -> f64 {
    let RowKind::Unilateral { gap, contact: Some(point) } = row.kind else { return 0.0 };
    // The body accelerates only until the gap has closed.
    let approach = (before.min(0.0).powi(2) + 2.0 * gap.max(0.0) * (before - after) / time).max(0.0).sqrt();
    if approach > step.settings.min_bounce_speed.into() { point.restitution * approach } else { 0.0 }
}

/// A row's position error, and the most of it that a step may correct.
fn position_error(step: Step<'_>, row: &Row) -> (f64, f64) {
    match row.kind {
        // A tiny overlap is left, so that a resting contact needs no correction and never opens.
        RowKind::Unilateral { gap, contact: Some(point) } => (
            (gap + point.hidden_depth + f64::from(TIE_TOLERANCE) * 0.5 * point.margin).min(0.0),
            f64::from(DEPENETRATION_SPEED * step.settings.time_step) * (point.margin / f64::from(MARGIN)).sqrt(),
        ),
        RowKind::Unilateral { gap, contact: None } => (gap.min(0.0), MAX_CORRECTION),
        RowKind::Lock { error } => (error, MAX_CORRECTION),
        _ => (0.0, MAX_CORRECTION),
    }
}
