//! What began or ended in the steps so far.

use crate::{BodyHandle, Fault, JointHandle};
use glam::Vec3;

/// Names a collider, with your data. An event's tells how things were in its step, so the body may be gone by now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ColliderRef {
    /// Its body.
    pub body: BodyHandle,
    /// Its place among that body's [`colliders`](crate::World::colliders).
    pub index: u32,
    /// The body's [`user_data`](crate::BodyDesc::user_data).
    pub body_data: u64,
    /// The collider's [`user_data`](crate::ColliderDesc::user_data).
    pub collider_data: u64,
}

/// Two colliders began or ceased to touch. Each beginning is followed by exactly one end, in a later step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactEvent {
    /// The step in which it happened. They count from one.
    pub step: u64,
    /// True for a beginning, and false for an end.
    pub began: bool,
    /// An end has them just as its beginning had.
    pub colliders: [ColliderRef; 2],
    /// The centre of the contact, in world space.
    pub point: Vec3,
    /// A unit vector from the first collider to the second.
    pub normal: Vec3,
    /// What the step's contact and bounce put on the second collider along the normal, N·s. Zero for an end.
    pub impulse: f32,
}

/// A collider entered or left a sensor. Each entry is followed by exactly one exit, in a later step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SensorEvent {
    /// The step that began with the two overlapping, or apart again. They count from one.
    pub step: u64,
    /// True for an entry, and false for an exit.
    pub entered: bool,
    /// The sensor. Where two sensors meet there is one event, and this is the larger.
    pub sensor: ColliderRef,
    /// What entered or left it.
    pub visitor: ColliderRef,
}

/// A joint broke. It stays in the world, holding nothing, until you remove it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BreakEvent {
    /// The last step in which it held. They count from one.
    pub step: u64,
    /// It may have been removed since.
    pub joint: JointHandle,
    /// Its two bodies. The first is `None` for the world.
    pub bodies: (Option<BodyHandle>, BodyHandle),
    /// Its [`user_data`](crate::JointDesc::user_data), as last set.
    pub user_data: u64,
    /// Its mean force on the second body in that step, N.
    pub force: Vec3,
    /// Its mean torque, N·m.
    pub torque: Vec3,
}

/// A body was disabled. It stays in the world until you remove it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultEvent {
    /// The first step in which it did not move. They count from one.
    pub step: u64,
    /// It may have been removed since.
    pub body: BodyHandle,
    /// Its [`user_data`](crate::BodyDesc::user_data), as last set.
    pub user_data: u64,
    /// Why.
    pub cause: Fault,
}

/// From [`World::take_events`](crate::World::take_events). Events are in the order of their steps, and within a step in
/// an order that is the same in every run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Events {
    pub(crate) contacts: Vec<ContactEvent>,
    pub(crate) sensors: Vec<SensorEvent>,
    pub(crate) breaks: Vec<BreakEvent>,
    pub(crate) faults: Vec<FaultEvent>,
}

impl Events {
    /// Of the colliders that [ask for them](crate::ColliderDesc::contact_events).
    pub fn contacts(&self) -> &[ContactEvent] {
        &self.contacts
    }

    /// Of every [sensor](crate::ColliderDesc::sensor).
    pub fn sensors(&self) -> &[SensorEvent] {
        &self.sensors
    }

    /// Of the joints that [can break](crate::JointDesc::breaks_at).
    pub fn breaks(&self) -> &[BreakEvent] {
        &self.breaks
    }

    /// Of every body. None has to ask for them.
    pub fn faults(&self) -> &[FaultEvent] {
        &self.faults
    }
}
