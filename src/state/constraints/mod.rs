//! The records of the *ties*: joints and wheels, which are the constraints that the host lists.
//!
//! A joint has eight *coordinates*, in two quads: X, Y, Z and the distance, and then the twist, two swings and the cone.

pub mod weld;

use super::constants::*;
use super::{Body, Pose, record};
use crate::{Controls, JointDesc, JointFrame, Material, Spring, WheelDesc};
use bytemuck::{Zeroable, cast};
use glam::{BVec3, Quat, Vec3, Vec4};
use std::f32::consts::PI;

/// A wheel with no inertia gets this share of its body's mass at its rim, so that its spin stays well defined.
const LEAST_RIM_MASS: f32 = 1e-5;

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

record! {
    /// A wheel. Its first quad is all that a driver changes.
    Wheel {
        /// Of the steering angle.
        sine: f32,
        cosine: f32,
        /// In N·m.
        drive: f32,
        brake: f32,
        mount: Vec3,
        body: u32,
        rotation: Quat,
        radius: f32,
        inertia: f32,
        rest_length: f32,
        top_speed: f32,
        stiffness: f32,
        damping: f32,
        grip: f32,
        rule: u32,
        rolling_resistance: f32,
        mask: u32,
        /// Zero in a free slot and on a body that is not dynamic, and different for each wheel that the slot holds.
        generation: u32,
        spare: u32,
        /// The slip curve is a sum of ramps.
        ramp_starts: [Vec4; 2],
        ramp_slopes: [Vec4; 2],
    }
}

record! {
    /// What a wheel carries from step to step: what it stands on, and how it rolls.
    WheelContact {
        /// From the ground to the wheel.
        normal: Vec3,
        /// The body under it, or `NONE`.
        ground: u32,
        /// How fast the ground's surface slides.
        surface: Vec3,
        /// The strut's length at which it would touch. That may be past its rest length.
        length: f32,
        /// The forces along its heading, across it, of the spring and of the hard stop.
        loads: Vec4,
        /// The last step's mean on the wheel.
        force: Vec3,
        spin: f32,
        friction: f32,
        rolling_resistance: f32,
        /// How far it has rolled, rad, less whole turns.
        angle: f32,
        /// How fast it slides, m/s.
        skid: f32,
        generation: u32,
        /// The collider under it, and that collider's revision.
        collider: u32,
        revision: u32,
        spare: u32,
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

impl Pose {
    /// Where a frame of this body is in the world.
    pub fn place(&self, frame: JointFrame) -> JointFrame {
        JointFrame {
            position: self.position + self.rotation * frame.position,
            rotation: self.rotation * frame.rotation,
        }
    }
}

impl Wheel {
    /// One of a body's wheels. Its tenant is left to the caller.
    pub fn new(desc: &WheelDesc, slot: u32, body: &Body) -> Self {
        let [ramp_starts, ramp_slopes] = cast(desc.tyre.ramps());
        let mass = if body.kind == DYNAMIC { body.inverse_mass.recip() } else { 1.0 };
        Self {
            mount: desc.position,
            body: slot,
            rotation: desc.rotation,
            radius: desc.radius,
            inertia: desc.inertia.max(LEAST_RIM_MASS * mass * desc.radius * desc.radius),
            rest_length: desc.rest_length,
            top_speed: desc.top_speed,
            stiffness: desc.stiffness,
            damping: desc.damping,
            grip: desc.tyre.grip,
            rule: Material { friction_combine: desc.tyre.combine, ..Material::default() }.rules(),
            rolling_resistance: desc.tyre.rolling_resistance,
            mask: desc.mask,
            ramp_starts,
            ramp_slopes,
            ..Self::zeroed()
        }
    }

    pub fn driven(self, controls: &Controls, desc: &WheelDesc, wheels: &[WheelDesc]) -> Self {
        let (sine, cosine) = if desc.steering == 0.0 { (0.0, 1.0) } else { controls.angle(desc, wheels).sin_cos() };
        let brake = controls.brake * desc.brake_torque + controls.handbrake * desc.handbrake_torque;
        Self { sine, cosine, drive: controls.throttle * desc.drive_torque, brake, ..self }
    }

    /// Where it touches the ground, in its body's frame.
    pub fn foot(&self, contact: &WheelContact) -> Vec3 {
        self.mount - self.rotation * Vec3::Y * (contact.length + self.radius)
    }

    /// What still holds of the tread that its slot has.
    pub fn contact(&self, kept: Option<&WheelContact>) -> WheelContact {
        let fresh = WheelContact { ground: NONE, length: self.rest_length, ..WheelContact::zeroed() };
        kept.copied().filter(|kept| kept.generation == self.generation && self.generation != 0).unwrap_or(fresh)
    }
}
