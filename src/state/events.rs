//! Events as a step writes them.

use crate::wgsl::{constants, record};
use bytemuck::Zeroable;
use glam::Vec3;

constants! {
    /// On each of a pair's manifolds: its beginning has been logged, and its end has not.
    BEGIN_REPORTED: u32 = 4;
    /// A notice's flag: the pair had begun already, and this is its impulse in another step.
    STILL_TOUCHING: u32 = 8;
    /// A notice's flag: a joint broke. The notice holds its force and slot, and then its torque and tenant.
    JOINT_BROKE: u32 = 16;
    /// A notice's flag: a body was disabled. The notice holds its slot as `a`, and one of these causes as `b`.
    BODY_FAILED: u32 = 32;
}

record! {
    /// A step's word that a pair of colliders began or ceased to touch.
    RawEvent {
        point: Vec3,
        a: u32,
        /// Zero where a collider is gone, and the point with it.
        normal: Vec3,
        b: u32,
        impulse: f32,
        /// `BEGIN_REPORTED` unless it is an end, `STILL_TOUCHING`, and `SENSOR`. Or else `JOINT_BROKE` or `BODY_FAILED`.
        flags: u32,
        /// The impulse that the pair's pieces need together.
        threshold: f32,
        spare: u32,
    }
}

/// A raw event with `JOINT_BROKE`: the joint, and the mean force (N) and torque (N·m) that broke it.
pub struct RawBreak {
    pub slot: u32,
    pub generation: u32,
    pub force: Vec3,
    pub torque: Vec3,
}

/// The other kinds of event reuse a contact event's fields. Only these functions and `shaders/events.wgsl` know how.
impl RawEvent {
    pub fn of_break(RawBreak { slot, generation, force, torque }: RawBreak) -> Self {
        Self { point: force, a: slot, normal: torque, b: generation, flags: JOINT_BROKE, ..Self::zeroed() }
    }

    pub fn as_break(&self) -> Option<RawBreak> {
        let raw = RawBreak { slot: self.a, generation: self.b, force: self.point, torque: self.normal };
        (self.flags == JOINT_BROKE).then_some(raw)
    }

    pub fn of_fault(body: u32, cause: u32) -> Self {
        Self { a: body, b: cause, flags: BODY_FAILED, ..Self::zeroed() }
    }

    /// The body's slot, and the cause.
    pub fn as_fault(&self) -> Option<(u32, u32)> {
        (self.flags == BODY_FAILED).then_some((self.a, self.b))
    }
}

/// The notices of one step, in any order.
#[derive(Debug, Clone, Default)]
pub struct StepEvents {
    pub step: u64,
    /// The model's, as that step saw it.
    pub epoch: u64,
    pub raw_events: Vec<RawEvent>,
}
