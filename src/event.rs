//! Contact, hit, sensor, joint-break, fault and move events.

use crate::{BodyHandle, ColliderHandle, Fault, JointHandle};
use glam::{Quat, Vec3};

/// Identifies a collider, with its user data. In an event, this may name a body that has since been removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ColliderRef {
    /// The collider's body.
    pub body: BodyHandle,
    /// The collider's index in that body's [`colliders`](crate::World::colliders).
    pub index: u32,
    /// The body's [`user_data`](crate::BodyDesc::user_data).
    pub body_data: u64,
    /// The collider's [`user_data`](crate::ColliderDesc::user_data).
    pub collider_data: u64,
    pub(crate) id: u32,
}

impl ColliderRef {
    /// The collider's handle. Unlike `index`, it does not change when an earlier collider is removed.
    pub fn handle(&self) -> ColliderHandle {
        ColliderHandle { body: self.body, id: self.id }
    }
}

/// Two colliders began or stopped touching. Each begin event is followed by exactly one end event, in a later step.
#[doc(alias("CollisionEvent", "ContactListener"))]
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactEvent {
    /// The step in which it happened, counting from 1.
    pub step: u64,
    /// True for a begin event, and false for an end event.
    pub began: bool,
    /// The two colliders. An end event repeats the values and the order of its begin event.
    pub colliders: [ColliderRef; 2],
    /// The centre of the contact, in world space.
    pub point: Vec3,
    /// A unit vector from the first collider to the second.
    pub normal: Vec3,
    /// The step's normal impulse on the second collider, including restitution, N·s. Zero in an end event.
    pub impulse: f32,
}

/// Two colliders struck each other, whether or not they touched before. A load that merely rests makes none.
///
/// A hit can last into the next step, so its event comes once a step has passed without it.
#[doc(alias = "impact")]
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct HitEvent {
    /// The last step of the hit, counting from 1.
    pub step: u64,
    /// The two colliders.
    pub colliders: [ColliderRef; 2],
    /// The centre of the points that struck, in world space.
    pub point: Vec3,
    /// A unit vector from the first collider to the second.
    pub normal: Vec3,
    /// The approach speed of the fastest of those points as their step began, m/s.
    pub speed: f32,
    /// The normal impulse on the second collider over all the hit's steps, including restitution, N·s.
    pub impulse: f32,
}

/// A collider entered or left a sensor. Each entry is followed by exactly one exit, in a later step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SensorEvent {
    /// The step at whose start the two first overlapped, or were apart again, counting from 1.
    pub step: u64,
    /// True for an entry, and false for an exit.
    pub entered: bool,
    /// The sensor. Two overlapping sensors make one event, in which this is the larger one.
    pub sensor: ColliderRef,
    /// The collider that entered or left.
    pub visitor: ColliderRef,
}

/// A joint broke. It applies no more forces, but stays in the world until you remove it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BreakEvent {
    /// The last step in which the joint held, counting from 1.
    pub step: u64,
    /// The joint, which may have been removed since.
    pub joint: JointHandle,
    /// The joint's two bodies. The first is `None` for the world.
    pub bodies: (Option<BodyHandle>, BodyHandle),
    /// The joint's [`user_data`](crate::JointDesc::user_data), as last set.
    pub user_data: u64,
    /// The joint's mean force on the second body in that step, N.
    pub force: Vec3,
    /// The joint's mean torque on the second body in that step, N·m.
    pub torque: Vec3,
}

/// A [`Fault`] disabled a body. The body stays in the world until you remove it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultEvent {
    /// The first step in which the body did not move, counting from 1.
    pub step: u64,
    /// The body, which may have been removed since.
    pub body: BodyHandle,
    /// The body's [`user_data`](crate::BodyDesc::user_data), as last set.
    pub user_data: u64,
    /// Why the body was disabled.
    pub cause: Fault,
}

/// A body was awake in a step, so its pose may have changed. A kinematic body counts while it moves or has been edited.
#[doc(alias("BodyMoveEvent", "active_bodies"))]
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct MoveEvent {
    /// The step, counting from 1.
    pub step: u64,
    /// The body, which may have been removed since.
    pub body: BodyHandle,
    /// The body's [`user_data`](crate::BodyDesc::user_data), as last set.
    pub user_data: u64,
    /// Its origin after the step. See also [`position_f64`](Self::position_f64).
    pub position: Vec3,
    pub(crate) residual: Vec3,
    /// Its orientation after the step.
    pub rotation: Quat,
    /// Whether it was asleep before the step, or had no event in the step before.
    pub woke: bool,
    /// Whether it fell asleep in the step. It then has no more events until it wakes.
    pub fell_asleep: bool,
}

impl MoveEvent {
    /// Its origin after the step, in full precision.
    pub fn position_f64(&self) -> glam::DVec3 {
        self.position.as_dvec3() + self.residual.as_dvec3()
    }
}

/// The result of [`World::take_events`](crate::World::take_events). Each list is sorted by step. Within a step, the
/// order is the same in every run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Events {
    pub(crate) contacts: Vec<ContactEvent>,
    pub(crate) hits: Vec<HitEvent>,
    pub(crate) sensors: Vec<SensorEvent>,
    pub(crate) breaks: Vec<BreakEvent>,
    pub(crate) faults: Vec<FaultEvent>,
    pub(crate) moves: Vec<MoveEvent>,
}

impl Events {
    /// Contact events, for the colliders that [enable them](crate::ColliderDesc::contact_events).
    pub fn contacts(&self) -> &[ContactEvent] {
        &self.contacts
    }

    /// Hit events, for the colliders that [enable them](crate::ColliderDesc::hit_events).
    pub fn hits(&self) -> &[HitEvent] {
        &self.hits
    }

    /// Entry and exit events, for every [sensor](crate::ColliderDesc::sensor).
    pub fn sensors(&self) -> &[SensorEvent] {
        &self.sensors
    }

    /// Break events, for [breakable](crate::JointDesc::breaks_at) joints.
    pub fn breaks(&self) -> &[BreakEvent] {
        &self.breaks
    }

    /// The bodies that were awake in each step, by slot, while the world [tracks moves](crate::World::track_moves).
    pub fn moves(&self) -> &[MoveEvent] {
        &self.moves
    }

    /// Fault events. These are always enabled, for every body.
    pub fn faults(&self) -> &[FaultEvent] {
        &self.faults
    }
}
