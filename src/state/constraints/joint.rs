//! A joint's record, its cache and its constants.
//!
//! A joint has eight *coordinates*, in two quads: X, Y, Z and the distance, and then the twist, two swings and the cone.

use crate::state::{HUGE, NO_POINT, RIGID};
use crate::wgsl::{constants, record};
use crate::{JointDesc, JointFrame, Spring};
use bytemuck::Zeroable;
use glam::{BVec3, Quat, Vec3, Vec4};
use std::f32::consts::PI;

constants! {
    /// Where a joint's `rows` has its bits for the coordinates that are held at zero, have another limit or have a motor.
    LOCKED: u32 = 0;
    LIMITED: u32 = 8;
    MOTORED: u32 = 16;
    /// Among eight such bits: all of them, X, Y and Z, and the four angles.
    COORDINATE_BITS: u32 = 255;
    AXIS_BITS: u32 = 7;
    ANGLE_BITS: u32 = 240;
    WELD: u32 = (AXIS_BITS | AXIS_BITS << 4) << LOCKED;
    /// Its flags. Its lengths are along its first frame's axes, where those of a ball or a rope are along the world's.
    FRAMED: u32 = 1 << 24;
    /// Its cone counts the twist too.
    CONE_COUNTS_TWIST: u32 = 1 << 25;
    /// A motor has a speed to keep up, so its bodies stay awake.
    MOTOR_RUNNING: u32 = 1 << 26;
    /// It has a soft limit or a servo, which may move its bodies very slowly.
    HAS_SPRING: u32 = 1 << 27;
    /// Such a joint keeps them awake while they move against each other faster than this, m/s or rad/s.
    CREEP_SPEED: f32 = 2e-3;
    /// The least that one plus the cosine of a swing counts as. At half a turn, a twist has no meaning.
    MIN_SWING_DIVISOR: f32 = 1e-4;
    /// A body with a joint and another constraint has no principal moment of inertia under this share of its middle one.
    /// Each would be a lever that spins a thin link up. At 1/24, a kick makes a chain of hinged needles explode.
    MIN_INERTIA_RATIO: f32 = 1.0 / 8.0;
}

record! {
    /// A joint. Its frames are turned so that the twist is about X.
    Joint {
        /// In the body's frame.
        anchor_a: Vec3,
        /// `NONE` for the world.
        body_a: u32,
        anchor_b: Vec3,
        body_b: u32,
        frame_a: Quat,
        frame_b: Quat,
        /// A bit for each coordinate, from each of `LOCKED`, `LIMITED` and `MOTORED` on, and the flags above those.
        rows: u32,
        /// The bits from `LIMITED` and `MOTORED` on, for the springs that are given per mass.
        per_mass: u32,
        /// Zero in a free slot, and different for each joint that the slot holds.
        generation: u32,
        /// Grows with each change that voids its loads.
        revision: u32,
        /// One for each axis that the distance counts.
        distance_axes: Vec3,
        /// A new joint's twist is taken within half a turn of this.
        first_twist: f32,
        break_force: f32,
        break_torque: f32,
        spare_a: u32,
        spare_b: u32,
        /// The two bounds, the stiffness and the damping.
        limits: [Vec4; 8],
        /// The position, the velocity, the stiffness and the damping.
        motors: [Vec4; 8],
        /// Each motor's greatest force.
        strengths: [Vec4; 2],
    }
}

record! {
    /// What a joint carries from step to step.
    JointCache {
        /// The force of each coordinate's lock or limit, and of its motor.
        limits: [Vec4; 2],
        motors: [Vec4; 2],
        /// The last step's mean on `b`, about its anchor.
        force: Vec3,
        twist: f32,
        torque: Vec3,
        broken: u32,
        /// Those of the joint that it is of.
        generation: u32,
        revision: u32,
        spare_a: u32,
        spare_b: u32,
    }
}

impl Joint {
    /// Its tenant and its revision are left to the caller. The frames have to be local.
    pub fn new([body_a, body_b]: [u32; 2], desc: &JointDesc) -> Self {
        let (twist, limits) = (desc.twist_axis(), desc.plain_limits());
        let cycle = [Quat::IDENTITY, Quat::from_array([0.5; 4]), Quat::from_xyzw(-0.5, -0.5, -0.5, 0.5)][twist];
        let source = |own: usize| if own % 4 == 3 { own } else { own / 4 * 4 + (own % 4 + twist) % 3 };
        let mut joint = Self {
            anchor_a: desc.frames[0].position,
            body_a,
            anchor_b: desc.frames[1].position,
            body_b,
            frame_a: desc.frames[0].rotation * cycle,
            frame_b: desc.frames[1].rotation * cycle,
            distance_axes: BVec3::from([0, 1, 2].map(|own| desc.distance_axes[source(own)])).into(),
            break_force: desc.break_force.min(HUGE),
            break_torque: desc.break_torque.min(HUGE),
            ..Self::zeroed()
        };
        let mut add = |bit: u32, first: f32, second: f32, spring: Spring| {
            joint.rows |= 1 << bit;
            joint.per_mass |= u32::from(spring.per_mass) << bit;
            Vec4::new(first, second, spring.stiffness.min(RIGID), spring.damping.min(RIGID))
        };
        let mut locks = 0;
        for (own, bit) in (0..8).zip(0..) {
            match limits[source(own)] {
                Some(limit) if limit.is_lock() => locks |= 1 << (LOCKED + bit),
                Some(limit) => {
                    // A length that reaches zero passes through it, and is not stopped there.
                    let min = if own % 4 == 3 && limit.min <= 0.0 { -NO_POINT } else { limit.min.max(-NO_POINT) };
                    joint.limits[own] = add(LIMITED + bit, min, limit.max.min(NO_POINT), limit.spring);
                }
                None => {}
            }
            if let Some(motor) = desc.motors[source(own)].filter(|_| locks >> (LOCKED + bit) == 0) {
                joint.motors[own] = add(MOTORED + bit, motor.position, motor.velocity, motor.spring);
                joint.strengths[own / 4][own % 4] = motor.max_force.min(HUGE);
            }
        }
        joint.rows |= locks;
        let is_plain = locks >> LOCKED & AXIS_BITS == AXIS_BITS
            || (used(joint.rows) & AXIS_BITS == 0 && joint.distance_axes == Vec3::ONE);
        let mut motors = desc.motors.iter().flatten().filter(|motor| motor.max_force > 0.0);
        let has_soft_limit = limits.iter().flatten().any(|limit| limit.spring.stiffness < RIGID);
        joint.rows |= if is_plain { 0 } else { FRAMED }
            | if desc.cone_counts_twist { CONE_COUNTS_TWIST } else { 0 }
            | if motors.clone().any(|motor| motor.velocity != 0.0) { MOTOR_RUNNING } else { 0 }
            | if motors.any(|motor| motor.spring != Spring::new(0.0, f32::INFINITY)) || has_soft_limit {
                HAS_SPRING
            } else {
                0
            };
        joint.first_twist = match limits[source(4)].map(|limit| (limit.min, limit.max)) {
            Some((min, max)) if max - min < 2.0 * PI => 0.5 * (min + max),
            Some((min, max)) => 0f32.min(max - 0.5 * PI).max(min + 0.5 * PI),
            None => 0.0,
        };
        joint
    }

    pub fn is_weld(&self) -> bool {
        self.rows & WELD == WELD
    }

    pub fn is_breakable(&self) -> bool {
        self.generation != 0 && self.break_force.min(self.break_torque) < HUGE
    }

    pub fn bodies(&self) -> [u32; 2] {
        [self.body_a, self.body_b]
    }

    /// In its bodies' frames.
    pub fn frames(&self) -> [JointFrame; 2] {
        [(self.anchor_a, self.frame_a), (self.anchor_b, self.frame_b)]
            .map(|(position, rotation)| JointFrame { position, rotation })
    }

    /// What still holds of the strain that its slot has.
    pub fn cache(&self, kept: Option<&JointCache>) -> JointCache {
        let fresh = JointCache {
            twist: self.first_twist,
            generation: self.generation,
            revision: self.revision,
            ..JointCache::zeroed()
        };
        match kept.filter(|kept| kept.generation == self.generation) {
            Some(kept) if kept.revision == self.revision => *kept,
            Some(kept) => JointCache { twist: kept.twist, broken: kept.broken, ..fresh },
            None => fresh,
        }
    }

    pub fn holds(&self, kept: Option<&JointCache>) -> bool {
        self.generation != 0 && !kept.is_some_and(|kept| kept.generation == self.generation && kept.broken != 0)
    }
}

/// A bit for each coordinate that has a lock, a limit or a motor.
pub fn used(rows: u32) -> u32 {
    (rows >> LOCKED | rows >> LIMITED | rows >> MOTORED) & COORDINATE_BITS
}
