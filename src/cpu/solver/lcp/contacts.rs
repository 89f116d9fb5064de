//! A contact's rows: one for each point, then two tangents, a twist, and two for rolling friction.

use super::body::SolverBody;
use super::line::{Law, Line, Point};
use crate::cpu::constraints::contact::batch::{ContactBatch, ENTRY};
use crate::cpu::{Solver, Step};
use crate::simd::{LANES, lane, set_lane};
use crate::state::{GRAZE, Manifold};
use glam::{DVec3, Vec3};

/// Below this sliding speed, m/s or rad/s, the direction is noise, so the friction axes follow the cached force.
const LEAST_SLIP: f64 = 1e-3;

pub struct Touch {
    /// The index among the step's contact constraints.
    number: usize,
    pub bodies: [u32; 2],
    /// The rows at the start of the step.
    pub lines: Vec<Line>,
    /// The manifold point of each normal row. Those rows come first.
    points: Vec<usize>,
    /// The total normal impulse of the step so far.
    pub impulse: f64,
}

impl Touch {
    /// `first` is the index that the contact's first row will have in its island.
    pub fn new(
        (number, manifold): (usize, &Manifold),
        batch: &ContactBatch,
        ends: [usize; 2],
        body_batch: &[SolverBody],
        (step, first): (Step<'_>, usize),
    ) -> Self {
        let (i, frame) = (number % LANES, &batch.frame);
        let (normal, tangent) = (manifold.normal.as_dvec3(), lane(&frame.tangent, i).as_dvec3());
        let arms = frame.arms.each_ref().map(|arm| lane(arm, i).as_dvec3());
        let line = |direction, law, force: f64| Line::new(ends, arms, direction, law, force);
        let points: Vec<_> = (0..4).filter(|&point| batch.coupling[ENTRY[point][point]].0[i] > 0.0).collect();
        let [hidden_depth, margin, restitution] =
            [manifold.hidden_depth, manifold.margin, manifold.restitution].map(f64::from);
        let stop = |&point: &usize| {
            let [first, second] = frame.levers.each_ref().map(|levers| f64::from(levers[point].0[i]));
            let law = Law::Stop {
                gap: manifold.points[point].w.into(),
                contact: Some(Point { hidden_depth, margin, restitution }),
            };
            line([normal, tangent * first + normal.cross(tangent) * second], law, manifold.normal_forces[point].into())
        };
        let mut lines: Vec<_> = points.iter().map(stop).collect();

        // Box friction is exact only along its axes, so one axis is aligned with the sliding direction.
        let [friction_impulse, surface, rolling_impulse] =
            [manifold.friction_force, manifold.surface, manifold.rolling_torque].map(Vec3::as_dvec3);
        let coasted = [0, 1].map(|side| body_batch[ends[side]].coasted(step, step.settings.time_step.into()));
        let at_centre = [0, 1].map(|side| coasted[side][0] + coasted[side][1].cross(arms[side]));
        let axes = |moving: DVec3, carried: DVec3| {
            let [moving, carried] = [moving, carried].map(|vector| vector.reject_from(normal));
            let first = if moving.length() > LEAST_SLIP { moving.normalize() } else { carried.normalize_or(tangent) };
            let first = first.reject_from(normal).try_normalize().unwrap_or(tangent);
            [first, normal.cross(first)]
        };
        let normals = first..first + points.len();
        let mut hold = |direction, coefficient: f32, speed, force| {
            if coefficient > 0.0 && !normals.is_empty() {
                let law = Law::Grip { coefficient: coefficient.into(), normals: normals.clone(), speed };
                lines.push(line(direction, law, force));
            }
        };
        for axis in axes(at_centre[1] - at_centre[0] + surface, friction_impulse) {
            hold([axis, DVec3::ZERO], manifold.friction, surface.dot(axis), friction_impulse.dot(axis));
        }
        let reach = manifold.least_gap().max(0.0) + GRAZE * manifold.margin;
        let closed = points.iter().filter(|&&point| manifold.points[point].w < reach);
        let arm = closed.clone().map(|&point| batch.twist_arms[point].0[i]).sum::<f32>() / closed.count().max(1) as f32;
        hold([DVec3::ZERO, normal], manifold.friction * arm + manifold.rolling_arm, 0.0, manifold.twist.into());
        for axis in axes(coasted[1][1] - coasted[0][1], rolling_impulse) {
            hold([DVec3::ZERO, axis], manifold.rolling_arm, 0.0, rolling_impulse.dot(axis));
        }
        Self { number, bodies: [manifold.body_a, manifold.body_b], lines, points, impulse: 0.0 }
    }

    /// The current rows. As in the default solver, the arms and normal stay fixed and only the gaps are updated.
    pub fn follow(&self, body_batch: &[SolverBody]) -> impl Iterator<Item = Line> {
        self.lines.iter().cloned().map(|mut line| {
            let opened = line.along(|end| body_batch[end].moved);
            if let Law::Stop { gap, .. } = &mut line.law {
                *gap += opened;
            }
            line
        })
    }

    pub fn add_impulses(&mut self, impulses: &[f64]) {
        self.impulse += impulses[..self.points.len()].iter().sum::<f64>();
    }

    /// Writes the impulses to the contact's batch, as the default solver's last substep would.
    pub fn store(&self, step: Step<'_>, solver: &mut Solver) {
        let (batch, i, h) = (
            &mut solver.constraints.contacts.batches[self.number / LANES],
            self.number % LANES,
            f64::from(step.substep()),
        );
        let (stops, grips) = self.lines.split_at(self.points.len());
        self.points.iter().zip(stops).for_each(|(&point, line)| batch.impulses[point].0[i] = (line.force * h) as f32);
        let (mut linear, mut angular) = (Vec3::ZERO, Vec3::ZERO);
        for line in grips {
            let [push, turn] = line.jacobians[1].map(|part| (part * (line.force * h)).as_vec3());
            (linear, angular) =
                if line.jacobians[1][0] == DVec3::ZERO { (linear, angular + turn) } else { (linear + push, angular) };
        }
        let (normal, tangent) = (lane(&batch.frame.normal, i), lane(&batch.frame.tangent, i));
        let other = normal.cross(tangent);
        set_lane(&mut batch.friction_impulse, i, [linear.dot(tangent), linear.dot(other), angular.dot(normal)]);
        if let Some(extras) = solver.constraints.contacts.extras.get_mut(self.number / LANES) {
            set_lane(&mut extras.rolling.impulse, i, [angular.dot(tangent), angular.dot(other)]);
        }
        batch.impulse.0[i] = self.impulse as f32;
    }
}
