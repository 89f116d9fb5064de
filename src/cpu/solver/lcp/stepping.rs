//! One step of an island: bounces, the velocity solve, the remainder of each plastic impact, and position correction.
//!
//! Overlaps and joint errors are corrected by a separate problem, which moves the bodies but gives them no velocity. So
//! the velocity problem has a solution even where the bodies cannot be separated.

use super::island::Island;
use super::restitution::{ROUNDS, SLICES, bounces};
use super::row::{Row, RowKind, problem, responses};
use crate::cpu::Step;
use crate::lcp::{LcpRow, Method, Solution, Status};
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
    /// A solve is cut short at a hit that bounces.
    pub fn step(&mut self, step: Step<'_>, method: Method) {
        let solves = if self.joints.is_empty() && !self.contacts.is_empty() { 1 } else { step.settings.substeps };
        let is_bouncy = self.contacts.iter().flat_map(|contact| &contact.rows).any(|row| row.restitution() > 0.0);
        let (slices, mut rounds) = if is_bouncy { (SLICES.div_ceil(solves), ROUNDS) } else { (1, 0) };
        let slice = f64::from(step.settings.time_step) / f64::from(solves * slices);
        let (mut time, mut has_hit) = (slice, false);
        for _ in 0..solves {
            let mut left = slices;
            while left > 0 {
                self.bounce(step, method, slice, &mut rounds);
                let clear = if rounds > 0 { self.time_to_next_hit(step, slice) } else { f64::INFINITY };
                let taken = ((clear / slice) as u32).clamp(1, left);
                (time, left) = (slice * f64::from(taken), left - taken);
                has_hit = self.advance(step, method, time);
            }
        }
        if has_hit {
            (0..=self.joints.len()).find(|_| self.finish_impacts(step, method, time));
        }
        self.correct_positions(step, method);
    }

    /// Solves for the velocities and moves the bodies. Returns whether a row that was open took an impulse.
    fn advance(&mut self, step: Step<'_>, method: Method, time: f64) -> bool {
        self.bodies.iter_mut().for_each(|body| body.apply_forces(step, time));
        let mut has_hit = false;
        // Each repeat has one more broken joint.
        for _ in 0..=self.joints.len() {
            let rows = self.rows(step);
            let lcp_rows = rows.iter().map(|row| row.lcp_row(&self.bodies, time, row.clearance())).collect();
            let guess: Vec<_> = rows.iter().map(|row| row.force * time).collect();
            let impulses = self.impulses(step, method, &rows, lcp_rows, &guess);
            has_hit = rows.iter().zip(&impulses).any(|(row, &impulse)| impulse > 0.0 && is_open(row, time));
            if self.apply_impulses(step, &rows, &impulses, Some(time)) {
                break;
            }
        }
        self.bodies.iter_mut().for_each(|body| body.displace(body.velocity.map(|part| part * time)));
        has_hit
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

    pub fn impulses(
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
        let Some(mut first) = self.solve(step, method, lcp_rows.clone(), guess) else { return none };
        // An iterative solver may fail to undo the warm start that a hit left, and would then add energy.
        if first.status == Status::IterationLimit && guess != none && self.work(rows, &lcp_rows, &first.impulses) > 0.0
        {
            first = self.solve(step, method, lcp_rows.clone(), &none).unwrap_or(first);
        }
        self.residual = self.residual.max(first.residual);
        if is_usable(&first) {
            return first.impulses;
        }
        self.soften(rows, &mut lcp_rows, |_| true, CONFLICT_SOFTNESS);
        let second = self.solve(step, method, lcp_rows, &none).filter(|second| second.status != Status::Diverged);
        second.map_or(none, |second| second.impulses)
    }

    /// The work of impulses against the rows' target velocities. That of an exact solution is never positive.
    fn work(&self, rows: &[Row], lcp_rows: &[LcpRow], impulses: &[f64]) -> f64 {
        let changes = responses(&self.bodies, rows, impulses);
        let rates =
            rows.iter().zip(lcp_rows).map(|(row, lcp_row)| lcp_row.offset + 0.5 * row.along(|end| changes[end]));
        rates.zip(impulses).map(|(rate, impulse)| rate * impulse).sum()
    }

    /// Applies the impulses to the bodies. Given a substep's `time`, it also caches them as forces for warm starting.
    ///
    /// If they would overload a joint, it applies only the fraction that breaks it, and returns false. The rest needs
    /// another solve.
    pub fn apply_impulses(&mut self, step: Step<'_>, rows: &[Row], impulses: &[f64], time: Option<f64>) -> bool {
        let (mut rest, mut part) = (impulses, 1f64);
        for joint in self.joints.iter().rev() {
            let own = rest.split_off(rest.len() - joint.len()..).unwrap_or_default();
            part = part.min(joint.unbroken_part(step, &self.bodies, own));
        }
        let impulses = &impulses.iter().map(|impulse| impulse * part).collect::<Vec<_>>()[..];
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
        part == 1.0
    }

    /// A solve only slows an impact to the speed that closes its gap. This completes the last solve's impacts within
    /// the step, so that events report the full impulse. A hit that bounces is left to the next step.
    /// Returns false if a joint broke on the way.
    fn finish_impacts(&mut self, step: Step<'_>, method: Method, time: f64) -> bool {
        let rows = self.rows(step);
        let lcp_row = |row: &Row| {
            let is_idle = is_open(row, time) || bounces(step, &self.bodies, row);
            row.impact_row(&self.bodies, time, (!is_idle).then_some(0.0))
        };
        let lcp_rows = rows.iter().map(lcp_row).collect();
        let impulses = self.impulses(step, method, &rows, lcp_rows, &vec![0.0; rows.len()]);
        self.apply_impulses(step, &rows, &impulses, None)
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
