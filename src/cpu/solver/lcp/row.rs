//! A constraint row: one direction in which a contact or a joint acts. Each solve turns it into an `LcpRow`.

use super::body::{Pair, SolverBody, dot};
use crate::lcp::{Bounds, LcpRow, Problem};
use crate::state::{BAUMGARTE, LINEAR_SLOP, MARGIN, RIGID, SOFTNESS};
use glam::DVec3;
use std::ops::Range;

/// A spring that changes its row's velocity by under this fraction in a solve is applied as an explicit force. As an
/// implicit row, its offset would dwarf the other offsets, which the tolerance is relative to.
const GENTLE: f64 = 0.01;

#[derive(Clone)]
pub struct Row {
    /// The indices of the two bodies in the island.
    pub ends: [usize; 2],
    pub jacobians: [Pair; 2],
    pub kind: RowKind,
    /// The force of the last solve, for warm starting.
    pub force: f64,
}

#[derive(Clone)]
pub enum RowKind {
    /// Keeps a gap from closing: a contact point, or a hard limit.
    Unilateral {
        gap: f64,
        contact: Option<ContactPoint>,
    },
    /// Holds an error at zero.
    Lock {
        error: f64,
    },
    /// Friction, where the surfaces have a relative (conveyor) velocity of `speed`.
    Friction {
        coefficient: f64,
        normals: Range<usize>,
        speed: f64,
    },
    Spring(Spring),
}

#[derive(Clone, Copy)]
pub struct ContactPoint {
    pub hidden_depth: f64,
    pub margin: f64,
    pub restitution: f64,
    /// This point's even share of its pair's cap, N.
    pub max_force: Option<f64>,
}

/// A motor or a soft limit.
#[derive(Clone, Copy, Default)]
pub struct Spring {
    pub error: f64,
    pub speed: f64,
    pub stiffness: f64,
    pub damping: f64,
    /// The minimum and maximum force.
    pub forces: [f64; 2],
}

impl Row {
    /// A row that acts at the end of each arm: on the second body as given, and on the first negated.
    pub fn new(ends: [usize; 2], arms: [DVec3; 2], [linear, angular]: Pair, kind: RowKind, force: f64) -> Self {
        let on = |arm: DVec3| [linear, angular + arm.cross(linear)];
        Self { ends, jacobians: [on(arms[0]).map(|part| -part), on(arms[1])], kind, force }
    }

    /// Multiplies the Jacobian by a velocity or displacement of each body.
    pub fn along(&self, motion: impl Fn(usize) -> Pair) -> f64 {
        dot(self.jacobians[0], motion(self.ends[0])) + dot(self.jacobians[1], motion(self.ends[1]))
    }

    pub fn rate(&self, bodies: &[SolverBody]) -> f64 {
        self.along(|end| bodies[end].velocity)
    }

    /// The rate between the surfaces, which includes a conveyor's speed.
    pub fn slip(&self, bodies: &[SolverBody]) -> f64 {
        self.rate(bodies) + if let RowKind::Friction { speed, .. } = self.kind { speed } else { 0.0 }
    }

    pub fn restitution(&self) -> f64 {
        if let RowKind::Unilateral { contact: Some(point), .. } = self.kind { point.restitution } else { 0.0 }
    }

    pub fn mobility(&self, bodies: &[SolverBody]) -> f64 {
        let ends = self.ends.iter().zip(self.jacobians);
        ends.map(|(&end, jacobian)| dot(jacobian, bodies[end].response(jacobian))).sum()
    }

    pub fn is_joint(&self) -> bool {
        !matches!(self.kind, RowKind::Friction { .. } | RowKind::Unilateral { contact: Some(_), .. })
    }

    pub fn is_rigid(&self) -> bool {
        let is_capped =
            matches!(self.kind, RowKind::Unilateral { contact: Some(ContactPoint { max_force: Some(_), .. }), .. });
        matches!(self.kind, RowKind::Unilateral { .. } | RowKind::Lock { .. }) && !is_capped
    }

    /// The true gap (with no depth hidden), or a lock's error. Zero for a row that is not rigid.
    pub fn position(&self) -> f64 {
        match self.kind {
            RowKind::Unilateral { gap: position, .. } | RowKind::Lock { error: position } => position,
            _ => 0.0,
        }
    }

    /// The overlap or error that still counts as satisfied: 5 mm or 5 mrad, and less for small bodies.
    pub fn allowance(&self) -> f64 {
        let margin =
            if let RowKind::Unilateral { contact: Some(point), .. } = self.kind { point.margin } else { MARGIN.into() };
        f64::from(LINEAR_SLOP) * margin
    }

    /// The distance that a unilateral row may still close. Zero for any other row.
    pub fn clearance(&self) -> f64 {
        let RowKind::Unilateral { gap, contact } = self.kind else { return 0.0 };
        (gap + contact.map_or(0.0, |point| point.hidden_depth)).max(0.0)
    }

    /// The LCP row of a rigid row. Any other row gets one whose impulse is fixed at zero.
    pub fn rigid_row(&self, bodies: &[SolverBody], offset: f64) -> LcpRow {
        let (bounds, offset) = match self.kind {
            _ if !self.is_rigid() => (Bounds::between(0.0, 0.0), 0.0),
            RowKind::Unilateral { .. } => (Bounds::NON_NEGATIVE, offset),
            _ => (Bounds::FREE, offset),
        };
        let dynamic = self.ends.map(|end| bodies[end].is_dynamic().then_some(end as u32));
        LcpRow { bodies: dynamic, jacobians: bytemuck::cast(self.jacobians), softness: 0.0, offset, bounds }
    }

    /// The LCP row for a step of length `time`, in which a rigid row may close by `distance`.
    pub fn lcp_row(&self, bodies: &[SolverBody], time: f64, distance: f64) -> LcpRow {
        let rate = self.rate(bodies);
        let rigid = self.rigid_row(bodies, rate + distance / time);
        match &self.kind {
            RowKind::Unilateral { contact: Some(ContactPoint { max_force: Some(force), .. }), .. } => {
                LcpRow { bounds: Bounds::between(0.0, force * time), offset: rate + distance / time, ..rigid }
            }
            RowKind::Unilateral { .. } | RowKind::Lock { .. } => rigid,
            RowKind::Friction { coefficient, normals, speed } => {
                LcpRow { offset: rate + speed, bounds: Bounds::friction(*coefficient, normals.clone()), ..rigid }
            }
            RowKind::Spring(spring) => spring.lcp_row(rigid, rate, self.mobility(bodies), time),
        }
    }

    /// The LCP row in an impact, which is idle without a `distance`. No time passes, so springs take no part.
    pub fn impact_row(&self, bodies: &[SolverBody], time: f64, distance: Option<f64>) -> LcpRow {
        match distance {
            Some(distance) if !matches!(self.kind, RowKind::Spring(_)) => self.lcp_row(bodies, time, distance),
            _ => LcpRow { bounds: Bounds::between(0.0, 0.0), ..self.rigid_row(bodies, 0.0) },
        }
    }
}

impl Spring {
    fn lcp_row(&self, idle: LcpRow, rate: f64, mobility: f64, time: f64) -> LcpRow {
        let Self { error, speed, stiffness, damping, .. } = *self;
        let ([min, max], gain) = (self.forces.map(|force| force * time), damping + stiffness * time);
        if min == max || mobility == 0.0 {
            return idle;
        }
        if gain * time * mobility < GENTLE {
            let impulse = (-time * (stiffness * error + damping * (rate - speed))).clamp(min, max);
            return LcpRow { offset: rate, bounds: Bounds::between(impulse, impulse), ..idle };
        }
        // A rigid servo approaches its target at the default solver's Baumgarte rate, and not in one jump.
        let pull = if stiffness < RIGID.into() { stiffness / gain } else { f64::from(BAUMGARTE * SOFTNESS) / time };
        let offset = rate + pull * error - damping / gain * speed;
        LcpRow { softness: (gain * time).recip(), offset, bounds: Bounds::between(min, max), ..idle }
    }
}

pub fn problem(bodies: &[SolverBody], lcp_rows: Vec<LcpRow>) -> Problem {
    Problem::of_bodies(bodies.iter().map(SolverBody::inverse_masses).collect(), lcp_rows)
}

/// The velocity change that the rows' impulses give each body.
pub fn responses(bodies: &[SolverBody], rows: &[Row], impulses: &[f64]) -> Vec<Pair> {
    let mut sums = vec![[DVec3::ZERO; 2]; bodies.len()];
    for (row, &impulse) in rows.iter().zip(impulses) {
        for (&end, [linear, angular]) in row.ends.iter().zip(row.jacobians) {
            sums[end] = [sums[end][0] + linear * impulse, sums[end][1] + angular * impulse];
        }
    }
    bodies.iter().zip(sums).map(|(body, sum)| body.response(sum)).collect()
}
