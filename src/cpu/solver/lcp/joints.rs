//! A joint's rows: one for each lock, limit and motor.

use super::body::{Pair, SolverBody};
use super::row::{Row, RowKind, Spring};
use crate::cpu::{Step, constraints::joint::Joints, constraints::joint::coordinates::Coordinates};
use crate::portable::PortableQuat;
use crate::simd::quat::{Turn, quat_lane};
use crate::simd::{LANES, Wide, Wide3, lane, set_lane, splat};
use crate::state::{slots::bits, *};
use fearless_simd::{dispatch, prelude::*};
use glam::{DVec3, Quat, Vec3, Vec4};

pub struct LcpJoint {
    /// The joint's index among the step's edges, and its slot in the model.
    number: usize,
    slot: usize,
    ends: [usize; 2],
    /// Copies of the fields of `LinearRows` and `AngularRows`.
    arms: [DVec3; 2],
    gap: DVec3,
    frames: [Quat; 2],
    twist: f32,
    axis_rows: Vec<AxisRow>,
    /// The total impulse on `b` in the step so far, about its anchor.
    impulse: Pair,
}

/// A lock, a limit or a motor.
struct AxisRow {
    /// The row's bit in `Joint::rows`.
    bit: u32,
    /// The factor on the spring's gains.
    scale: f32,
    /// The force along the row's coordinate.
    force: f64,
}

/// A joint's current arms, and each coordinate's value and world-space direction.
pub struct JointPose {
    arms: [DVec3; 2],
    coordinates: [(f32, Vec3); 8],
}

impl LcpJoint {
    pub fn new(step: Step<'_>, motion: &Motion, joints: &Joints, [number, slot]: [usize; 2], ends: [usize; 2]) -> Self {
        let (batch, angular, i) =
            (&joints.linear_rows[number / LANES], &joints.angular_rows[number / LANES], number % LANES);
        let (joint, cache) = (&step.model.constraints.joints[slot], &motion.caches.joints[slot]);
        let row = |bit: usize| {
            let (j, bit) = (bit % 8, bit as u32);
            let (scale, forces) = match bit - j as u32 {
                LOCKED => (1.0, cache.limits),
                LIMITED => (angular.limits[j].scale.0[i], cache.limits),
                _ => (angular.motors[j].scale.0[i], cache.motors),
            };
            AxisRow { bit, scale, force: forces[j / 4][j % 4].into() }
        };
        let frame = |side: usize| if batch.is_plain() { Quat::IDENTITY } else { quat_lane(&angular.frames[side], i) };
        Self {
            number,
            slot,
            ends,
            arms: batch.arms.each_ref().map(|arm| lane(arm, i).as_dvec3()),
            gap: lane(&batch.gap, i).as_dvec3(),
            frames: [0, 1].map(frame),
            twist: cache.twist,
            axis_rows: bits((joint.rows % FRAMED).into()).map(row).collect(),
            impulse: [DVec3::ZERO; 2],
        }
    }

    pub fn bodies(&self, step: Step<'_>) -> [u32; 2] {
        step.model.constraints.joints[self.slot].bodies()
    }

    pub fn len(&self) -> usize {
        self.axis_rows.len()
    }

    fn pose(&self, step: Step<'_>, bodies: &[SolverBody]) -> JointPose {
        let (joint, ends) = (&step.model.constraints.joints[self.slot], self.ends.map(|end| &bodies[end]));
        let mut arms = [0, 1].map(|side| ends[side].turn * self.arms[side]);
        let [a, b] = [0, 1].map(|side| ends[side].moved[0] + (arms[side] - self.arms[side]));
        let (gap, frames) = (self.gap + (b - a), [0, 1].map(|side| ends[side].turn.as_quat() * self.frames[side]));
        if joint.rows & FRAMED != 0 {
            arms[0] += gap;
        }
        let coordinates = dispatch!(step.level, simd => coordinates_of(simd, joint, frames, gap.as_vec3(), self.twist));
        JointPose { arms, coordinates }
    }

    pub fn rows(&self, step: Step<'_>, bodies: &[SolverBody]) -> impl Iterator<Item = Row> {
        let (joint, pose) = (&step.model.constraints.joints[self.slot], self.pose(step, bodies));
        let budgets = BreakingImpulse::of(joint, step.settings.time_step);
        let is_spent = budgets.into_iter().zip(self.impulse).any(|(budget, sum)| budget.is_spent(sum.as_vec3()));
        self.axis_rows.iter().map(move |row| {
            let (kind, sign) =
                if is_spent { (RowKind::Spring(Spring::default()), 1.0) } else { row.kind(joint, &pose) };
            Row::new(self.ends, pose.arms, row.direction(&pose).map(|part| part * sign), kind, row.force * sign)
        })
    }

    /// The fraction of these impulses on its rows that the joint can pass on before it breaks.
    pub fn unbroken_part(&self, step: Step<'_>, bodies: &[SolverBody], impulses: &[f64]) -> f64 {
        let joint = &step.model.constraints.joints[self.slot];
        if !joint.is_breakable() {
            return 1.0;
        }
        let (pose, budgets) = (self.pose(step, bodies), BreakingImpulse::of(joint, step.settings.time_step));
        let allowed = |part: usize| {
            let rows = self.axis_rows.iter().zip(impulses);
            let change: DVec3 =
                rows.map(|(row, it)| row.direction(&pose)[part] * (it * row.kind(joint, &pose).1)).sum();
            budgets[part].allows(self.impulse[part].as_vec3(), change.as_vec3())
        };
        allowed(0).min(allowed(1)).into()
    }

    /// Accumulates the rows' impulses, before the bodies move. Given a substep's `time`, it also caches them as forces.
    pub fn add_impulses(&mut self, step: Step<'_>, bodies: &[SolverBody], impulses: &[f64], time: Option<f64>) {
        let (joint, pose) = (&step.model.constraints.joints[self.slot], self.pose(step, bodies));
        self.twist = pose.coordinates[4].0;
        for (row, impulse) in self.axis_rows.iter_mut().zip(impulses) {
            let (impulse, [linear, angular]) = (impulse * row.kind(joint, &pose).1, row.direction(&pose));
            self.impulse = [self.impulse[0] + linear * impulse, self.impulse[1] + angular * impulse];
            row.force = time.map_or(row.force, |time| impulse / time);
        }
    }

    /// Writes the impulses to the joint's batch, as the default solver's last substep would.
    pub fn store(&self, step: Step<'_>, joints: &mut Joints) {
        let (batch, i) = (self.number / LANES, self.number % LANES);
        let (batch, angular) = (&mut joints.linear_rows[batch], &mut joints.angular_rows[batch]);
        set_lane(&mut batch.impulse, i, self.impulse[0].as_vec3());
        set_lane(&mut angular.impulse, i, self.impulse[1].as_vec3());
        angular.twist.0[i] = self.twist;
        for row in &self.axis_rows {
            let j = row.coordinate();
            let impulse = match row.bit - j as u32 {
                LOCKED if j < 4 => &mut batch.impulses[j],
                LOCKED => &mut angular.impulses[j - 4],
                LIMITED => &mut angular.limits[j].impulse,
                _ => &mut angular.motors[j].impulse,
            };
            impulse.0[i] = row.force as f32 * step.substep();
        }
    }
}

impl AxisRow {
    fn coordinate(&self) -> usize {
        self.bit as usize % 8
    }

    fn direction(&self, pose: &JointPose) -> Pair {
        let mut direction = [DVec3::ZERO; 2];
        direction[self.coordinate() / 4] = pose.coordinates[self.coordinate()].1.as_dvec3();
        direction
    }

    /// The row's kind and sign. The sign is negative at an upper bound, where the row opposes the coordinate.
    fn kind(&self, joint: &Joint, pose: &JointPose) -> (RowKind, f64) {
        let j = self.coordinate();
        let value = f64::from(pose.coordinates[j].0);
        let spring = |terms: Vec4, error, speed, forces| {
            let gain = |gain: f32| f64::from(if gain < RIGID { gain * self.scale } else { gain });
            RowKind::Spring(Spring { error, speed, stiffness: gain(terms.z), damping: gain(terms.w), forces })
        };
        match self.bit - j as u32 {
            LOCKED => (RowKind::Lock { error: value }, 1.0),
            LIMITED => {
                let (terms, is_hard) = (joint.limits[j], joint.limits[j].z >= RIGID);
                let [above, below] = [value - f64::from(terms.x), f64::from(terms.y) - value];
                let (gap, sign) = if above <= below { (above, 1.0) } else { (below, -1.0) };
                let kind = match (terms.x == terms.y, is_hard) {
                    (true, true) => RowKind::Lock { error: gap },
                    (true, false) => spring(terms, gap, 0.0, [f64::NEG_INFINITY, f64::INFINITY]),
                    (false, true) => RowKind::Unilateral { gap, contact: None },
                    (false, false) => spring(terms, gap, 0.0, [0.0, if gap > 0.0 { 0.0 } else { f64::INFINITY }]),
                };
                (kind, sign)
            }
            _ => {
                let (terms, strength) = (joint.motors[j], joint.strengths[j / 4][j % 4]);
                let max = if strength < HUGE { strength.into() } else { f64::INFINITY };
                (spring(terms, value - f64::from(terms.x), terms.y.into(), [-max, max]), 1.0)
            }
        }
    }
}

/// Computes the coordinates with the default solver's SIMD code, with the same joint in every lane.
#[inline(always)]
fn coordinates_of<S: Simd>(simd: S, joint: &Joint, frames: [Quat; 2], gap: Vec3, twist: f32) -> [(f32, Vec3); 8] {
    let wide = |vector: Vec3| Wide3::new(splat(simd, vector.x), splat(simd, vector.y), splat(simd, vector.z));
    let narrow = |lanes: Wide<S>| {
        let mut values = crate::simd::Row::default();
        values.set(lanes);
        values.0[0]
    };
    let turn = frames[0].conjugate() * frames[1];
    let (turn, axes) =
        (Turn { v: wide(turn.xyz()), w: splat(simd, turn.w) }, Vec3::AXES.map(|axis| wide(frames[0].rotate(axis))));
    let linear = if joint.rows & FRAMED != 0 { axes } else { Vec3::AXES.map(wide) };
    let mut angles = Coordinates::angles(simd, axes, turn, splat(simd, twist));
    angles.add_cone(simd, turn, splat(simd, f32::from(joint.rows & CONE_COUNTS_TWIST != 0)));
    let groups = [Coordinates::lengths(simd, linear, wide(gap), wide(joint.distance_axes)), angles];
    std::array::from_fn(|j| {
        let (value, direction) = groups[j / 4].pick(simd, j % 4);
        let Wide3 { x, y, z } = direction.out_of(groups[j / 4].rows);
        (narrow(value), Vec3::from([x, y, z].map(narrow)))
    })
}
