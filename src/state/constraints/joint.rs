//! A joint's record, its cache and its constants.
//!
//! A joint has eight *coordinates*, in two quads: X, Y, Z and the distance; then the twist, two swings and the cone.

use crate::state::{HUGE, NO_POINT, RIGID};
use crate::wgsl::{constants, record};
use crate::{JointDesc, JointFrame, Spring};
use bytemuck::Zeroable;
use glam::{BVec3, Quat, Vec2, Vec3, Vec4};
use std::f32::consts::PI;

constants! {
    /// The bit offsets in `Joint::rows` of three coordinate masks: locked at zero, limited, and motorised.
    LOCKED: u32 = 0;
    LIMITED: u32 = 8;
    MOTORED: u32 = 16;
    /// Masks within those eight bits: all coordinates; X, Y and Z; and the four angles.
    COORDINATE_BITS: u32 = 255;
    AXIS_BITS: u32 = 7;
    ANGLE_BITS: u32 = 240;
    /// Likewise the distance, the two swings, and the cone.
    DISTANCE_BIT: u32 = 8;
    SWING_BITS: u32 = 96;
    CONE_BIT: u32 = 128;
    WELD: u32 = (AXIS_BITS | AXIS_BITS << 4) << LOCKED;
    /// A flag in `Joint::rows`: the linear axes are the first frame's. A ball joint or a rope uses the world's axes.
    FRAMED: u32 = 1 << 24;
    /// A flag: the cone limits the whole rotation, twist included.
    CONE_COUNTS_TWIST: u32 = 1 << 25;
    /// A flag: a motor has a target speed, so the bodies stay awake.
    MOTOR_RUNNING: u32 = 1 << 26;
    /// A flag: the joint has a soft limit or a servo, which may move its bodies very slowly.
    HAS_SPRING: u32 = 1 << 27;
    /// `Joint::rows` of a joint that is disabled, or has a disabled body.
    NO_ROWS: u32 = 1 << 28;
    /// A `HAS_SPRING` joint keeps its bodies awake above this relative speed, m/s or rad/s, to reach its target.
    CREEP_SPEED: f32 = 2e-3;
    /// The floor on the divisor `1 + cos(swing)`. At a swing of half a turn, the twist is undefined.
    MIN_SWING_DIVISOR: f32 = 1e-4;
    /// The least ratio of a principal moment to the median one, in a `HAS_JOINT` body with another constraint. Each
    /// constraint is a lever that spins up a thin link: without it, a net of needles explodes as it lands.
    MIN_INERTIA_RATIO: f32 = 1.0 / 8.0;
    /// The values of `Body::jointed` for a body of any kind with a joint, and for one in an articulation.
    HAS_JOINT: u32 = 1;
    IN_ARTICULATION: u32 = 2;
    /// A joint passes on this fraction more than it breaks at, so that rounding cannot save it.
    BREAK_EXCESS: f32 = 1e-3;
    /// The least impulse that breaks a joint, N·s or N·m·s. The square of a smaller one would round to zero.
    LEAST_BUDGET: f32 = 1e-15;
}

/// The largest stiffness over damping, 1/s, of a spring that an articulation solves. It returns at up to this rate, which
/// is a tenth of its error in a default substep. A faster one would tear the joints open.
const MAX_SERVO_RATE: f32 = 120.0;

record! {
    /// A generic joint. Its frames are rotated so that the twist axis is X.
    Joint {
        /// The anchor in the body's frame.
        anchor_a: Vec3,
        /// The body's slot, or `NONE` for the world.
        body_a: u32,
        anchor_b: Vec3,
        body_b: u32,
        frame_a: Quat,
        frame_b: Quat,
        /// The coordinate masks at `LOCKED`, `LIMITED` and `MOTORED`, and the flags above them.
        rows: u32,
        /// Masks at `LIMITED` and `MOTORED` of the springs whose gains are given per unit mass.
        per_mass: u32,
        /// Zero in a free slot, and different for each joint that the slot holds.
        generation: u32,
        /// Incremented by each edit that invalidates the cached forces.
        revision: u32,
        /// One for each axis that counts towards the distance, and otherwise zero.
        distance_axes: Vec3,
        /// A new joint's twist is unwrapped to within half a turn of this angle, rad.
        first_twist: f32,
        break_force: f32,
        break_torque: f32,
        /// One if it is in an articulation, and otherwise zero.
        articulated: u32,
        /// Masks at `LIMITED` and `MOTORED` of the limits and motors that its articulation solves with its locks.
        bounded: u32,
        /// By coordinate: the lower bound, upper bound, stiffness and damping.
        limits: [Vec4; 8],
        /// By coordinate: the target position, target velocity, stiffness and damping.
        motors: [Vec4; 8],
        /// Each motor's maximum force or torque.
        strengths: [Vec4; 2],
    }

    /// A joint's state between steps: its warm-start forces, reaction, twist angle and break flag.
    JointCache {
        /// By coordinate: the force of the lock or limit, and of the motor.
        limits: [Vec4; 2],
        motors: [Vec4; 2],
        /// The mean force on `b` over the last step, N. `torque` is about its anchor.
        force: Vec3,
        twist: f32,
        torque: Vec3,
        broken: u32,
        /// The generation and revision of the owning joint.
        generation: u32,
        revision: u32,
        /// How far `force` and `torque` may be off, if load sharing has not converged. It matters only within a step.
        error: Vec2,
    }
}

impl Joint {
    /// Builds a joint from a description with body-local frames. The caller sets the generation and revision.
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
                    // A distance or cone angle passes through zero, so a lower bound there must not stop it.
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
        let motors = desc.motors.iter().flatten().filter(|motor| motor.max_force > 0.0);
        let has_servo = motors.clone().any(|motor| motor.spring != Spring::new(0.0, f32::INFINITY));
        let has_soft_limit = limits.iter().flatten().any(|limit| limit.spring.stiffness < RIGID);
        joint.rows |= if is_plain { 0 } else { FRAMED }
            | if desc.cone_counts_twist { CONE_COUNTS_TWIST } else { 0 }
            | if motors.clone().any(|motor| motor.velocity != 0.0) { MOTOR_RUNNING } else { 0 }
            | if has_servo || has_soft_limit { HAS_SPRING } else { 0 };
        joint.first_twist = match limits[source(4)].map(|limit| (limit.min, limit.max)) {
            Some((min, max)) if max - min < 2.0 * PI => 0.5 * (min + max),
            Some((min, max)) => 0f32.min(max - 0.5 * PI).max(min + 0.5 * PI),
            None => 0.0,
        };
        joint
    }

    /// This joint while it is disabled.
    pub fn disabled(self) -> Self {
        Self { rows: NO_ROWS, per_mass: 0, break_force: HUGE, break_torque: HUGE, ..self }
    }

    pub fn is_disabled(&self) -> bool {
        self.rows == NO_ROWS
    }

    pub fn is_weld(&self) -> bool {
        self.rows & WELD == WELD
    }

    pub fn is_breakable(&self) -> bool {
        self.generation != 0 && self.break_force.min(self.break_torque) < HUGE
    }

    /// The limits and motors that an articulation can solve: the hard or damped ones. A node has three rows, so the distance
    /// needs that of an unused Y axis, and a hard cone takes the place of two unlocked swings.
    pub fn bounded_rows(&self) -> u32 {
        let is_rope = used(self.rows) & AXIS_BITS == 0 && self.rows & FRAMED == 0;
        let is_cone_first = self.limits[7].z >= RIGID && self.rows >> LOCKED & SWING_BITS == 0;
        let left_out = if is_cone_first || used(self.rows) & SWING_BITS == 0 { SWING_BITS } else { CONE_BIT };
        let rows = (0..8).filter(|&j| (j != 3 || is_rope) && left_out >> j & 1 == 0).map(|j| {
            let (limit, motor) = (self.limits[j], self.motors[j]);
            let is_hard = limit.z >= RIGID;
            let is_damped =
                (motor.z >= RIGID || motor.z < MAX_SERVO_RATE * motor.w) && !(is_hard && limit.x == limit.y);
            (u32::from(is_hard) << LIMITED | u32::from(is_damped) << MOTORED) << j
        });
        rows.sum::<u32>() & self.rows & !self.per_mass
    }

    /// The force and the torque at which it breaks.
    pub fn strength(&self) -> Vec2 {
        Vec2::new(self.break_force, self.break_torque)
    }

    pub fn bodies(&self) -> [u32; 2] {
        [self.body_a, self.body_b]
    }

    /// The two joint frames, each in its body's space.
    pub fn frames(&self) -> [JointFrame; 2] {
        [(self.anchor_a, self.frame_a), (self.anchor_b, self.frame_b)]
            .map(|(position, rotation)| JointFrame { position, rotation })
    }

    /// The part of the slot's old cache that is still valid for this joint.
    pub fn cache(&self, kept: Option<&JointCache>) -> JointCache {
        let Self { first_twist: twist, generation, revision, .. } = *self;
        let fresh = JointCache { twist, generation, revision, ..JointCache::zeroed() };
        match kept.filter(|kept| kept.generation == self.generation) {
            Some(kept) if kept.revision == self.revision => *kept,
            Some(kept) => JointCache { twist: kept.twist, broken: kept.broken, ..fresh },
            None => fresh,
        }
    }

    pub fn holds(&self, kept: Option<&JointCache>) -> bool {
        let is_broken = kept.is_some_and(|kept| kept.generation == self.generation && kept.broken != 0);
        self.generation != 0 && !self.is_disabled() && !is_broken
    }
}

/// The mask of the coordinates that have a lock, a limit or a motor.
pub fn used(rows: u32) -> u32 {
    (rows >> LOCKED | rows >> LIMITED | rows >> MOTORED) & COORDINATE_BITS
}

/// The mask of the linear (0) or the angular (1) coordinates.
pub fn group_bits(group: usize) -> u32 {
    [COORDINATE_BITS - ANGLE_BITS, ANGLE_BITS][group]
}

/// The mask of the coordinates that have a limit or a motor.
pub fn limited_or_motored(rows: u32) -> u32 {
    (rows >> LIMITED | rows >> MOTORED) & COORDINATE_BITS
}

/// A joint's budget: the impulse that it can pass on in one step before it breaks.
#[derive(Clone, Copy, bytemuck::Pod, Zeroable)]
#[repr(C)]
pub struct BreakingImpulse(f32);

impl BreakingImpulse {
    /// The linear and the angular one.
    pub fn of(joint: &Joint, time_step: f32) -> [Self; 2] {
        let of = |strength: f32| if strength < HUGE { (strength * time_step).max(LEAST_BUDGET) } else { f32::INFINITY };
        joint.strength().to_array().map(of).map(Self)
    }

    pub fn is_spent(self, sum: Vec3) -> bool {
        sum.length() > self.0 * (1.0 + 0.5 * BREAK_EXCESS)
    }

    /// The fraction of `change` that can be added to the step's `sum` of impulses. If it is under one, that spends it.
    pub fn allows(self, sum: Vec3, change: Vec3) -> f32 {
        let limit = self.0 * (1.0 + BREAK_EXCESS);
        if (sum + change).length() <= limit {
            return 1.0;
        }
        // The square of a valid impulse can overflow an `f32`.
        let (sum, change, limit) = (sum.as_dvec3(), change.as_dvec3(), f64::from(limit));
        let along = sum.dot(change.normalize_or_zero());
        let room = (along * along + limit * limit - sum.length_squared()).max(0.0).sqrt() - along;
        if room < change.length() { (room.max(0.0) / change.length()) as f32 } else { 1.0 }
    }
}
