//! A contact's rows: one for each point, then two tangents, a twist, and two for rolling friction.

use super::body::SolverBody;
use super::row::{ContactPoint, Row, RowKind};
use crate::cpu::constraints::contact::batch::{ContactBatch, ENTRY};
use crate::cpu::{Step, constraints::contact::ContactSolver};
use crate::simd::{LANES, lane, set_lane};
use crate::state::{LINEAR_SLOP, Manifold};
use glam::{DVec3, Vec3};

/// Below this sliding speed, m/s or rad/s, the direction is noise, so the friction axes follow the cached force.
const LEAST_SLIP: f64 = 1e-3;

pub struct LcpContact {
    /// The index among the step's contact constraints.
    number: usize,
    pub bodies: [u32; 2],
    /// The rows at the start of the step.
    pub rows: Vec<Row>,
    /// The manifold point of each normal row. Those rows come first.
    points: Vec<usize>,
    /// The total normal impulse of the step so far.
    pub impulse: f64,
    hidden_depth: f32,
}

impl LcpContact {
    /// `first` is the index that the contact's first row will have in its island.
    pub fn new(
        (number, manifold, max_force): (usize, &Manifold, Option<f32>),
        batch: &ContactBatch,
        ends: [usize; 2],
        bodies: &[SolverBody],
        (step, first): (Step<'_>, usize),
    ) -> Self {
        let (i, frame) = (number % LANES, &batch.frame);
        let (normal, tangent) = (manifold.normal.as_dvec3(), lane(&frame.tangent, i).as_dvec3());
        let arms = frame.arms.each_ref().map(|arm| lane(arm, i).as_dvec3());
        let row = |direction, kind, force: f64| Row::new(ends, arms, direction, kind, force);
        let points: Vec<_> = (0..4).filter(|&point| batch.coupling[ENTRY[point][point]].0[i] > 0.0).collect();
        let [hidden_depth, margin, restitution] =
            [manifold.hidden_depth, manifold.margin, manifold.restitution.max(0.0)].map(f64::from);
        let max_force = max_force.map(|force| (force / points.len() as f32).into());
        let contact = Some(ContactPoint { hidden_depth, margin, restitution, max_force });
        let normal_row = |&point: &usize| {
            let [first, second] = frame.levers.each_ref().map(|levers| f64::from(levers[point].0[i]));
            let kind = RowKind::Unilateral { gap: f64::from(batch.gaps[point].0[i]) - hidden_depth, contact };
            row([normal, tangent * first + normal.cross(tangent) * second], kind, manifold.normal_forces[point].into())
        };
        let mut rows: Vec<_> = points.iter().map(normal_row).collect();

        // Box friction is exact only along its axes, so one axis is aligned with the sliding direction.
        let [friction, surface, rolling] =
            [manifold.friction_force, manifold.surface, manifold.friction_torque].map(Vec3::as_dvec3);
        let free = [0, 1].map(|side| bodies[ends[side]].free_velocity(step, step.settings.time_step.into()));
        let at_centre = [0, 1].map(|side| free[side][0] + free[side][1].cross(arms[side]));
        let axes = |moving: DVec3, carried: DVec3| {
            let [moving, carried] = [moving, carried].map(|vector| vector.reject_from(normal));
            let first = if moving.length() > LEAST_SLIP { moving.normalize() } else { carried.normalize_or(tangent) };
            let first = first.reject_from(normal).try_normalize().unwrap_or(tangent);
            [first, normal.cross(first)]
        };
        let normals = first..first + points.len();
        let mut add_friction = |direction, coefficient: f32, speed, force| {
            if coefficient > 0.0 && !normals.is_empty() {
                let kind = RowKind::Friction { coefficient: coefficient.into(), normals: normals.clone(), speed };
                rows.push(row(direction, kind, force));
            }
        };
        for axis in axes(at_centre[1] - at_centre[0] + surface, friction) {
            add_friction([axis, DVec3::ZERO], manifold.friction, surface.dot(axis), friction.dot(axis));
        }
        let reach = manifold.least_gap().max(0.0) + LINEAR_SLOP * manifold.margin;
        let closed = points.iter().filter(|&&point| manifold.points[point].w < reach);
        let arm = closed.clone().map(|&point| batch.twist_arms[point].0[i]).sum::<f32>() / closed.count().max(1) as f32;
        add_friction([DVec3::ZERO, normal], manifold.friction * arm + manifold.rolling_arm, 0.0, rolling.dot(normal));
        for axis in axes(free[1][1] - free[0][1], rolling) {
            add_friction([DVec3::ZERO, axis], manifold.rolling_arm, 0.0, rolling.dot(axis));
        }
        Self {
            number,
            bodies: [manifold.body_a, manifold.body_b],
            rows,
            points,
            impulse: 0.0,
            hidden_depth: manifold.hidden_depth,
        }
    }

    /// The current rows. The arms and normal stay fixed, even on a turning face, and only the gaps are updated.
    pub fn current_rows(&self, bodies: &[SolverBody]) -> impl Iterator<Item = Row> {
        self.rows.iter().cloned().map(|mut row| {
            let opened = row.along(|end| bodies[end].moved);
            if let RowKind::Unilateral { gap, .. } = &mut row.kind {
                *gap += opened;
            }
            row
        })
    }

    pub fn add_impulses(&mut self, impulses: &[f64]) {
        self.impulse += impulses[..self.points.len()].iter().sum::<f64>();
    }

    /// Writes the impulses to the contact's batch, as the default solver's last substep would.
    pub fn store(&self, step: Step<'_>, contacts: &mut ContactSolver) {
        let (batch, i) = (&mut contacts.batches[self.number / LANES], self.number % LANES);
        let h = f64::from(step.substep());
        let (normals, frictions) = self.rows.split_at(self.points.len());
        self.points.iter().zip(normals).for_each(|(&point, row)| batch.impulses[point].0[i] = (row.force * h) as f32);
        let (mut linear, mut angular) = (Vec3::ZERO, Vec3::ZERO);
        for row in frictions {
            let [impulse, turn] = row.jacobians[1].map(|part| (part * (row.force * h)).as_vec3());
            (linear, angular) =
                if row.jacobians[1][0] == DVec3::ZERO { (linear, angular + turn) } else { (linear + impulse, angular) };
        }
        let (normal, tangent) = (lane(&batch.frame.normal, i), lane(&batch.frame.tangent, i));
        let other = normal.cross(tangent);
        set_lane(&mut batch.friction_impulse, i, [linear.dot(tangent), linear.dot(other), angular.dot(normal)]);
        if let Some(extras) = contacts.extras.get_mut(self.number / LANES) {
            set_lane(&mut extras.rolling.impulse, i, [angular.dot(tangent), angular.dot(other)]);
        }
        // The default solver may have run on this contact too, and restarted it.
        batch.hidden_depth.0[i] = self.hidden_depth;
        batch.gaps.iter_mut().for_each(|gaps| gaps.0[i] = 0.0);
        batch.steady.0[i] = batch.impulses.iter().map(|row| row.0[i]).sum();
        batch.impulse.0[i] = self.impulse as f32;
    }
}
