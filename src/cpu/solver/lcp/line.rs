//! A *line* is one direction in which a contact or a joint acts, with its law. It becomes a row of a problem.

use super::body::{Pair, SolverBody, dot};
use crate::lcp::{Bounds, Problem, Row};
use crate::state::{BAUMGARTE, MARGIN, MAX_INITIAL_DEPTH, RIGID, SOFTNESS};
use glam::DVec3;
use std::ops::Range;

/// A spring that changes its own rate by under this share in a solve is a given force. As a row, its offset would dwarf
/// the others, which the tolerance is measured against.
const GENTLE: f64 = 0.01;

#[derive(Clone)]
pub struct Line {
    /// Among the island's movers.
    pub ends: [usize; 2],
    pub jacobians: [Pair; 2],
    pub law: Law,
    /// What it last carried.
    pub force: f64,
}

#[derive(Clone)]
pub enum Law {
    /// Keeps a gap from closing: a contact's point, or a hard limit.
    Stop {
        gap: f64,
        contact: Option<Point>,
    },
    /// Holds an error at zero.
    Lock {
        error: f64,
    },
    /// Friction against surfaces that slide at `speed` by themselves.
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
    /// The least and the greatest force.
    pub forces: [f64; 2],
}

impl Line {
    /// It acts on the second end as it is, at the end of that arm, and on the first reversed.
    pub fn new(ends: [usize; 2], arms: [DVec3; 2], [linear, angular]: Pair, law: Law, force: f64) -> Self {
        let on = |arm: DVec3| [linear, angular + arm.cross(linear)];
        Self { ends, jacobians: [on(arms[0]).map(|part| -part), on(arms[1])], law, force }
    }

    /// Its part of a motion of each body.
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

    /// The gap with no slack, or the error. Zero for a line that is not rigid.
    pub fn position(&self) -> f64 {
        match self.law {
            Law::Stop { gap: position, .. } | Law::Lock { error: position } => position,
            _ => 0.0,
        }
    }

    /// The overlap or the error that counts as met: 5 mm or 5 mrad, and less for small bodies.
    pub fn allowance(&self) -> f64 {
        let margin = if let Law::Stop { contact: Some(point), .. } = self.law { point.margin } else { MARGIN.into() };
        f64::from(MAX_INITIAL_DEPTH) * margin
    }

    /// How far a stop may still close. Zero for any other line.
    pub fn room(&self) -> f64 {
        let Law::Stop { gap, contact } = self.law else { return 0.0 };
        (gap + contact.map_or(0.0, |point| point.hidden_depth)).max(0.0)
    }

    /// A rigid row. Any other line gets one that does nothing.
    pub fn rigid_row(&self, body_batch: &[SolverBody], offset: f64) -> Row {
        let (bounds, offset) = match self.law {
            Law::Stop { .. } => (Bounds::NON_NEGATIVE, offset),
            Law::Lock { .. } => (Bounds::FREE, offset),
            _ => (Bounds::between(0.0, 0.0), 0.0),
        };
        let bodies = self.ends.map(|end| body_batch[end].is_dynamic().then_some(end as u32));
        Row { bodies, jacobians: bytemuck::cast(self.jacobians), softness: 0.0, offset, bounds }
    }

    /// The row for a step of this time. A rigid line is to make up the distance `way` in it.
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
        // A rigid servo goes to its target at the pace that the default solver gives it, and not in one jump.
        let pull = if stiffness < RIGID.into() { stiffness / gain } else { f64::from(BAUMGARTE * SOFTNESS) / time };
        let offset = rate + pull * error - damping / gain * speed;
        Row { softness: (gain * time).recip(), offset, bounds: Bounds::between(least, most), ..idle }
    }
}

pub fn problem(body_batch: &[SolverBody], rows: Vec<Row>) -> Problem {
    Problem::of_bodies(body_batch.iter().map(SolverBody::inverse_masses).collect(), rows)
}

/// What these impulses do to each mover.
pub fn answers(body_batch: &[SolverBody], lines: &[Line], impulses: &[f64]) -> Vec<Pair> {
    let mut sums = vec![[DVec3::ZERO; 2]; body_batch.len()];
    for (line, &impulse) in lines.iter().zip(impulses) {
        for (&end, [linear, angular]) in line.ends.iter().zip(line.jacobians) {
            sums[end] = [sums[end][0] + linear * impulse, sums[end][1] + angular * impulse];
        }
    }
    body_batch.iter().zip(sums).map(|(mover, sum)| mover.answer(sum)).collect()
}
