//! A constraint row: one direction in which a contact or a joint acts. Each solve turns it into an `LcpRow`.

use super::body::{Pair, SolverBody, dot};
use crate::lcp::{Bounds, Problem, Row};
use crate::state::{BAUMGARTE, MARGIN, MAX_INITIAL_DEPTH, RIGID, SOFTNESS};
use glam::DVec3;
use std::ops::Range;

/// A spring that changes its row's velocity by under this fraction in a solve is applied as an explicit force. As an
/// implicit row, its offset would dwarf the other offsets, which the tolerance is relative to.
const GENTLE: f64 = 0.01;

#[derive(Clone)]
pub struct Line {
    /// The indices of the two bodies in the island.
    pub ends: [usize; 2],
    pub jacobians: [Pair; 2],
    pub law: Law,
    /// The force of the last solve, for warm starting.
    pub force: f64,
}

#[derive(Clone)]
pub enum Law {
    /// Keeps a gap from closing: a contact point, or a hard limit.
    Stop {
        gap: f64,
        contact: Option<Point>,
    },
    /// Holds an error at zero.
    Lock {
        error: f64,
    },
    /// Friction, where the surfaces have a relative (conveyor) velocity of `speed`.
    Grip {
        coefficient: f64,
        normals: Range<usize>,
        speed: f64,
    },
    Spring(Spring),
}

#[derive(Clone, Copy)]
pub struct Point {
    pub hidden_depth: f64,
    pub margin: f64,
    pub restitution: f64,
}

/// A motor or a soft limit.
#[derive(Clone, Copy)]
pub struct Spring {
    pub error: f64,
    pub speed: f64,
    pub stiffness: f64,
    pub damping: f64,
    /// The minimum and maximum force.
    pub forces: [f64; 2],
}

impl Line {
    /// A row that acts at the end of each arm: on the second body along the given direction, and on the first against
    /// it.
    pub fn new(ends: [usize; 2], arms: [DVec3; 2], [linear, angular]: Pair, law: Law, force: f64) -> Self {
        let on = |arm: DVec3| [linear, angular + arm.cross(linear)];
        Self { ends, jacobians: [on(arms[0]).map(|part| -part), on(arms[1])], law, force }
    }

    /// Multiplies the Jacobian by a velocity or displacement of each body.
    pub fn along(&self, motion: impl Fn(usize) -> Pair) -> f64 {
        dot(self.jacobians[0], motion(self.ends[0])) + dot(self.jacobians[1], motion(self.ends[1]))
    }

    pub fn rate(&self, body_batch: &[SolverBody]) -> f64 {
        self.along(|end| body_batch[end].velocity)
    }

    pub fn mobility(&self, body_batch: &[SolverBody]) -> f64 {
        self.ends
            .iter()
            .zip(self.jacobians)
            .map(|(&end, jacobian)| dot(jacobian, body_batch[end].answer(jacobian)))
            .sum()
    }

    pub fn is_joint(&self) -> bool {
        !matches!(self.law, Law::Grip { .. } | Law::Stop { contact: Some(_), .. })
    }

    pub fn is_rigid(&self) -> bool {
        matches!(self.law, Law::Stop { .. } | Law::Lock { .. })
    }

    /// The true gap (with no depth hidden), or a lock's error. Zero for a row that is not rigid.
    pub fn position(&self) -> f64 {
        match self.law {
            Law::Stop { gap: position, .. } | Law::Lock { error: position } => position,
            _ => 0.0,
        }
    }

    /// The overlap or error that still counts as satisfied: 5 mm or 5 mrad, and less for small bodies.
    pub fn allowance(&self) -> f64 {
        let margin = if let Law::Stop { contact: Some(point), .. } = self.law { point.margin } else { MARGIN.into() };
        f64::from(MAX_INITIAL_DEPTH) * margin
    }

    /// The distance that a unilateral row may still close. Zero for any other row.
    pub fn room(&self) -> f64 {
        let Law::Stop { gap, contact } = self.law else { return 0.0 };
        (gap + contact.map_or(0.0, |point| point.hidden_depth)).max(0.0)
    }

    /// The LCP row of a rigid row. Any other row gets one whose impulse is fixed at zero.
    pub fn rigid_row(&self, body_batch: &[SolverBody], offset: f64) -> Row {
        let (bounds, offset) = match self.law {
            Law::Stop { .. } => (Bounds::NON_NEGATIVE, offset),
            Law::Lock { .. } => (Bounds::FREE, offset),
            _ => (Bounds::between(0.0, 0.0), 0.0),
        };
        let bodies = self.ends.map(|end| body_batch[end].is_dynamic().then_some(end as u32));
        Row { bodies, jacobians: bytemuck::cast(self.jacobians), softness: 0.0, offset, bounds }
    }

    /// The LCP row for a step of length `time`, in which a rigid row may close by `distance`.
    pub fn row(&self, body_batch: &[SolverBody], time: f64, way: f64) -> Row {
        let rate = self.rate(body_batch);
        let rigid = self.rigid_row(body_batch, rate + way / time);
        match &self.law {
            Law::Stop { .. } | Law::Lock { .. } => rigid,
            Law::Grip { coefficient, normals, speed } => {
                Row { offset: rate + speed, bounds: Bounds::friction(*coefficient, normals.clone()), ..rigid }
            }
            Law::Spring(spring) => spring.row(rigid, rate, self.mobility(body_batch), time),
        }
    }
}

impl Spring {
    fn row(&self, idle: Row, rate: f64, mobility: f64, time: f64) -> Row {
        let Self { error, speed, stiffness, damping, .. } = *self;
        let ([least, most], gain) = (self.forces.map(|force| force * time), damping + stiffness * time);
        if least == most || mobility == 0.0 {
            return idle;
        }
        if gain * time * mobility < GENTLE {
            let impulse = (-time * (stiffness * error + damping * (rate - speed))).clamp(least, most);
            return Row { offset: rate, bounds: Bounds::between(impulse, impulse), ..idle };
        }
        // A rigid servo approaches its target at the default solver's Baumgarte rate, and not in one jump.
        let pull = if stiffness < RIGID.into() { stiffness / gain } else { f64::from(BAUMGARTE * SOFTNESS) / time };
        let offset = rate + pull * error - damping / gain * speed;
        Row { softness: (gain * time).recip(), offset, bounds: Bounds::between(least, most), ..idle }
    }
}

pub fn problem(body_batch: &[SolverBody], rows: Vec<Row>) -> Problem {
    Problem::of_bodies(body_batch.iter().map(SolverBody::inverse_masses).collect(), rows)
}

/// The velocity change that the rows' impulses give each body.
pub fn answers(body_batch: &[SolverBody], lines: &[Line], impulses: &[f64]) -> Vec<Pair> {
    let mut sums = vec![[DVec3::ZERO; 2]; body_batch.len()];
    for (line, &impulse) in lines.iter().zip(impulses) {
        for (&end, [linear, angular]) in line.ends.iter().zip(line.jacobians) {
            sums[end] = [sums[end][0] + linear * impulse, sums[end][1] + angular * impulse];
        }
    }
    body_batch.iter().zip(sums).map(|(mover, sum)| mover.answer(sum)).collect()
}
