//! One step of an island: the velocity solve, the remainder of each impact, restitution, and position correction.
//!
//! Overlaps and joint errors are corrected by a separate problem, which moves the bodies but gives them no velocity. So
//! the velocity problem has a solution even where the bodies cannot be separated.

use super::island::Island;
use super::line::{Law, Line, answers, problem};
use crate::cpu::Step;
use crate::lcp::{Bounds, Method, Row, Solution, Status};
use crate::state::{DEPENETRATION_SPEED, MARGIN, SLEEP_SPEED, TIE_TOLERANCE};

/// The softness (CFM) of joint rows, as a fraction of their inverse effective mass. Without it, the redundant rows of a
/// loop differ by the rounding of the poses, and lock the loop.
const JOINT_SOFTNESS: f64 = 1e-8;
/// The joints' softness in position correction. With less, a taut chain is moved far sideways to gain a little length.
const MENDING_SOFTNESS: f64 = 1e-6;
/// The softness of rows that contradict each other, as under a kinematic press. It makes them share the error.
const CONFLICT_SOFTNESS: f64 = 0.1;
/// A solver that stalls below this relative residual is limited only by rounding, so its result is used.
const USABLE_RESIDUAL: f64 = 1e-4;
/// The attempts at position correction. Each drops the rows that cannot be corrected, so that the others can be.
const MENDING_ROUNDS: usize = 4;
/// The cap per step on a joint's correction, m or rad, and on a body's rotation. The rows hold only for small ones.
const MOST_MENDED: f64 = 0.1;
/// A position error under this, m or rad, is only the rounding of the poses.
const LEAST_MENDED: f64 = 1e-6;

impl Island {
    /// Contacts keep their arms through a step, so they need one solve. Joints rotate with their bodies, and need
    /// substeps.
    pub fn step(&mut self, step: Step<'_>, method: Method) {
        let solves = if self.links.is_empty() && !self.touches.is_empty() { 1 } else { step.settings.substeps };
        let time = f64::from(step.settings.time_step) / f64::from(solves);
        let (mut rebounds, mut has_hit) = (Vec::new(), false);
        for _ in 0..solves {
            let lines = self.lines(step);
            let before: Vec<_> = lines.iter().map(|line| line.rate(&self.body_batch)).collect();
            self.body_batch.iter_mut().for_each(|mover| mover.coast(step, time));
            let rows = lines.iter().map(|line| line.row(&self.body_batch, time, line.room())).collect();
            let guess: Vec<_> = lines.iter().map(|line| line.force * time).collect();
            let impulses = self.impulses(step, method, &lines, rows, &guess);
            rebounds.resize(lines.len(), None);
            for (i, line) in lines.iter().enumerate().filter(|&(i, _)| impulses[i] > 0.0) {
                rebounds[i].get_or_insert_with(|| rebound(step, line, [before[i], line.rate(&self.body_batch)], time));
            }
            has_hit = lines.iter().zip(&impulses).any(|(line, &impulse)| impulse > 0.0 && is_open(line, time));
            self.push(step, &lines, &impulses, Some(time));
            self.body_batch.iter_mut().for_each(|mover| mover.displace(mover.velocity.map(|part| part * time)));
        }
        if has_hit {
            self.land(step, method, time);
        }
        if rebounds.iter().flatten().any(|&speed| speed > 0.0) {
            self.bounce(step, method, &rebounds);
        }
        self.mend(step, method);
    }

    fn solve(&self, step: Step<'_>, method: Method, rows: Vec<Row>, guess: &[f64]) -> Option<Solution> {
        // The settings and the island's size have been checked, so this fails only for a state that has blown up.
        problem(&self.body_batch, rows).solve_from(method, &step.settings.solver_options, guess).ok()
    }

    fn soften(&self, lines: &[Line], rows: &mut [Row], which: impl Fn(usize) -> bool, softness: f64) {
        for (i, (row, line)) in rows.iter_mut().zip(lines).enumerate() {
            if which(i) && line.is_rigid() {
                row.softness += softness * line.mobility(&self.body_batch);
            }
        }
    }

    fn impulses(
        &mut self,
        step: Step<'_>,
        method: Method,
        lines: &[Line],
        mut rows: Vec<Row>,
        guess: &[f64],
    ) -> Vec<f64> {
        if rows.is_empty() {
            return Vec::new();
        }
        let none = vec![0.0; rows.len()];
        self.soften(lines, &mut rows, |i| lines[i].is_joint(), JOINT_SOFTNESS);
        let Some(first) = self.solve(step, method, rows.clone(), guess) else { return none };
        self.residual = self.residual.max(first.residual);
        if is_usable(&first) {
            return first.impulses;
        }
        self.soften(lines, &mut rows, |_| true, CONFLICT_SOFTNESS);
        let second = self.solve(step, method, rows, &none).filter(|second| second.status != Status::Diverged);
        second.map_or(none, |second| second.impulses)
    }

    /// Applies the impulses to the bodies. Given a substep's `time`, it also caches them as forces for warm starting.
    fn push(&mut self, step: Step<'_>, lines: &[Line], impulses: &[f64], time: Option<f64>) {
        let mut rest = impulses;
        let mut take = |count: usize| rest.split_off(..count).unwrap_or_default();
        for touch in &mut self.touches {
            let own = take(touch.lines.len());
            touch.add_impulses(own);
            if let Some(time) = time {
                touch.lines.iter_mut().zip(own).for_each(|(line, impulse)| line.force = impulse / time);
            }
        }
        self.links.iter_mut().for_each(|link| link.add_impulses(step, &self.body_batch, take(link.len()), time));
        let changes = answers(&self.body_batch, lines, impulses);
        for (mover, change) in self.body_batch.iter_mut().zip(changes) {
            mover.velocity = [mover.velocity[0] + change[0], mover.velocity[1] + change[1]];
        }
    }

    /// A solve only slows an impact to the speed that closes its gap. This completes the last solve's impacts within
    /// the step, so that events report the full impulse, and friction acts on all of it before restitution. No time
    /// passes, so springs take no part.
    fn land(&mut self, step: Step<'_>, method: Method, time: f64) {
        let lines = self.lines(step);
        let row = |line: &Line| {
            let row = line.row(&self.body_batch, time, 0.0);
            let is_idle = is_open(line, time) || matches!(line.law, Law::Spring(_));
            if is_idle { Row { offset: 0.0, bounds: Bounds::between(0.0, 0.0), ..row } } else { row }
        };
        let rows = lines.iter().map(row).collect();
        let impulses = self.impulses(step, method, &lines, rows, &vec![0.0; lines.len()]);
        self.push(step, &lines, &impulses, None);
    }

    /// Applies restitution. `rebounds` has a separating speed for each row that has had an impulse.
    fn bounce(&mut self, step: Step<'_>, method: Method, rebounds: &[Option<f64>]) {
        let (lines, time) = (self.lines(step), f64::from(step.settings.time_step));
        let row = |(line, rebound): (&Line, &Option<f64>)| {
            let allowed = rebound.map_or(line.room() / time, |speed| -speed);
            line.rigid_row(&self.body_batch, line.rate(&self.body_batch) + allowed)
        };
        let mut rows: Vec<_> = lines.iter().zip(rebounds).map(row).collect();
        self.soften(&lines, &mut rows, |i| lines[i].is_joint(), JOINT_SOFTNESS);
        // A body between two others may be unable to bounce off both.
        if let Some(solution) = self.solve(step, method, rows, &vec![0.0; lines.len()]).filter(is_usable) {
            self.push(step, &lines, &solution.impulses, None);
        }
    }

    fn mend(&mut self, step: Step<'_>, method: Method) {
        let lines = self.lines(step);
        let faults: Vec<_> = lines.iter().map(|line| fault(step, line)).collect();
        // Scaling all errors by the same fraction keeps the rows consistent with each other.
        let share = faults.iter().map(|(fault, most)| most / fault.abs()).fold(1.0, f64::min);
        let mut faults: Vec<_> = faults.into_iter().map(|(fault, _)| fault * share).collect();
        for _ in 0..MENDING_ROUNDS {
            if faults.iter().all(|fault| fault.abs() < LEAST_MENDED) {
                return;
            }
            let mut rows: Vec<_> = lines
                .iter()
                .zip(&faults)
                .map(|(line, fault)| line.rigid_row(&self.body_batch, line.room() + fault))
                .collect();
            self.soften(&lines, &mut rows, |i| lines[i].is_joint(), MENDING_SOFTNESS);
            let Some(solution) = self.solve(step, method, rows, &vec![0.0; lines.len()]) else { return };
            if is_usable(&solution) {
                let moves = answers(&self.body_batch, &lines, &solution.impulses);
                let share = moves.iter().map(|[_, turn]| MOST_MENDED / turn.length()).fold(1.0, f64::min);
                return self
                    .body_batch
                    .iter_mut()
                    .zip(moves)
                    .for_each(|(mover, way)| mover.displace(way.map(|part| part * share)));
            }
            self.residual = self.residual.max(solution.residual);
            if solution.conflicts.iter().all(|&row| faults[row] == 0.0) {
                return;
            }
            solution.conflicts.iter().for_each(|&row| faults[row] = 0.0);
        }
    }
}

pub fn is_usable(solution: &Solution) -> bool {
    matches!(solution.status, Status::Converged | Status::IterationLimit) || solution.residual < USABLE_RESIDUAL
}

/// Whether a unilateral row's gap is wider than a body at the sleep speed would close in `time`.
fn is_open(line: &Line, time: f64) -> bool {
    line.room() > f64::from(SLEEP_SPEED) * time
}

/// The separating speed that restitution gives a row at its first impulse, from its velocity before and after forces.
fn rebound(step: Step<'_>, line: &Line, [before, after]: [f64; 2], time: f64) -> f64 {
    let Law::Stop { gap, contact: Some(point) } = line.law else { return 0.0 };
    // The body accelerates only until the gap has closed.
    let approach = (before.min(0.0).powi(2) + 2.0 * gap.max(0.0) * (before - after) / time).max(0.0).sqrt();
    if approach > step.settings.min_bounce_speed.into() { point.restitution * approach } else { 0.0 }
}

/// A row's position error, and the most of it that a step may correct.
fn fault(step: Step<'_>, line: &Line) -> (f64, f64) {
    match line.law {
        // A tiny overlap is left, so that a resting contact needs no correction and never opens.
        Law::Stop { gap, contact: Some(point) } => (
            (gap + point.hidden_depth + f64::from(TIE_TOLERANCE) * 0.5 * point.margin).min(0.0),
            f64::from(DEPENETRATION_SPEED * step.settings.time_step) * (point.margin / f64::from(MARGIN)).sqrt(),
        ),
        Law::Stop { gap, contact: None } => (gap.min(0.0), MOST_MENDED),
        Law::Lock { error } => (error, MOST_MENDED),
        _ => (0.0, MOST_MENDED),
    }
}
