//! Raw events, as a step writes them.

use super::Pose;
use crate::wgsl::{constants, record};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};

constants! {
    /// Manifold flag, set on all of a pair's manifolds: the begin event has been written, and the end event has not.
    BEGIN_REPORTED: u32 = 4;
    /// Event flag: the contact had already begun, and this event carries its impulse in a later step.
    STILL_TOUCHING: u32 = 8;
    /// Event flag: a joint broke. See `RawBreak`.
    JOINT_BROKE: u32 = 16;
    /// Event flag: a body was disabled. `a` is its slot, and `b` the cause.
    BODY_FAILED: u32 = 32;
    /// Event flag: one step of a hit. Its `threshold` is the least speed that makes an event.
    HIT: u32 = 64;
    /// Event flag: a body was awake. `a` is its slot. With the second flag, it has fallen asleep.
    MOVED_BODY: u32 = 128;
    FELL_ASLEEP: u32 = 256;
}

record! {
    /// A contact begin or end, a hit, a joint break, a fault or a move.
    RawEvent {
        point: Vec3,
        a: u32,
        /// Zero if either collider is gone, in which case `point` is meaningless.
        normal: Vec3,
        b: u32,
        impulse: f32,
        /// For a contact: `BEGIN_REPORTED` (clear for an end), `STILL_TOUCHING`, `SENSOR`. Otherwise the event's kind.
        flags: u32,
        /// The total impulse, N·s, that the pair's pieces need to make an event.
        threshold: f32,
        /// A hit's approach speed, m/s.
        speed: f32,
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

    pub fn of_move(body: u32, &Pose { position, rotation, residual, .. }: &Pose, is_asleep: bool) -> Self {
        let (normal, impulse, flags) = (rotation.xyz(), rotation.w, MOVED_BODY + FELL_ASLEEP * u32::from(is_asleep));
        let (b, threshold, speed) = (residual.x.to_bits(), residual.y, residual.z);
        Self { point: position, a: body, normal, b, impulse, flags, threshold, speed }
    }

    /// The body's slot, its pose, and whether it is asleep, if this is a move.
    pub fn as_move(&self) -> Option<(u32, Pose, bool)> {
        let (position, rotation) = (self.point, Quat::from_vec4(self.normal.extend(self.impulse)));
        let residual = Vec3::new(f32::from_bits(self.b), self.threshold, self.speed);
        let pose = Pose { position, rotation, residual, ..Pose::IDENTITY };
        (self.flags & MOVED_BODY != 0).then_some((self.a, pose, self.flags & FELL_ASLEEP != 0))
    }

    /// The disabled body's slot and the cause, if this is a fault.
    pub fn as_fault(&self) -> Option<(u32, u32)> {
        (self.flags == BODY_FAILED).then_some((self.a, self.b))
    }
}

/// The raw events of one step, in any order.
#[derive(Debug, Clone, Default)]
pub struct StepEvents {
    pub step: u64,
    /// The model's epoch during that step.
    pub epoch: u64,
    pub raw_events: Vec<RawEvent>,
}
