//! What the plugin remembers of each entity that the engine holds.

use crate::joint::JointLink;
use crate::{PhysicsWorld, RigidBody};
use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet, EntityIndexMap, EntityIndexSet};
use bevy::math::Affine3A;
use bevy::prelude::*;
use std::collections::{BTreeSet, HashMap};
use tumble3d::{BodyHandle, BodyState, Watch, character::CharacterDesc};

#[derive(Default)]
pub struct Links {
    pub bodies: EntityHashMap<Link>,
    pub colliders: EntityHashMap<Attachment>,
    pub joints: EntityIndexMap<JointLink>,
    /// Each wheel's vehicle.
    pub wheels: EntityHashMap<Entity>,
    /// Each swarm's members, which outlive its component.
    pub swarms: EntityHashMap<Vec<BodyHandle>>,
    /// The entities whose `Transform` places a body or a collider below them.
    pub ancestors: EntityHashSet,
    /// The entities whose components must be read again, with their descendants'.
    pub edited: EntityIndexSet,
    /// The bodies that wait for a collider.
    pub waiting: Vec<Entity>,
    /// Whether a body has come or gone since the joints were last looked at.
    pub has_new_bodies: bool,

    /// The bodies that are read back: all but the static ones, and the members of swarms that no probe touches.
    pub watched: BTreeSet<BodyHandle>,
    pub is_watch_current: bool,
    /// The number of characters' probes that touch each such member.
    pub probed: HashMap<BodyHandle, u32>,
    /// By slot: a watched body's entity, and the last state that was written to it.
    pub slots: Vec<Option<(Entity, Option<BodyState>)>>,
    /// The step of the last states that were read, and whether no body was awake in it.
    pub received: (u64, bool),
    /// The first step that has every edit of motion so far.
    pub edited_step: u64,
    /// The kinematic bodies that have got a target in this tick.
    pub aimed: Vec<Entity>,
    /// Whether this tick must wait for its step: see `PoseReadback::Latest`.
    pub needs_wait: bool,
    /// The entities whose `Transform` is on its way from `Link::previous` to `Link::pose`.
    pub moving: Vec<Entity>,
    /// The step of the states before the last, and the time that is shown, in steps. They pace the states that arrive late.
    pub previous_step: u64,
    pub shown_step: f64,
    /// Whether any body is interpolated.
    pub eases: bool,
    pub own_writes: OwnWrites,
    /// Whether the engine lists the bodies that the step moves.
    pub tracks_moves: bool,
}

/// Tells the plugin's writes from the game's by their change ticks, which is cheaper than by their values.
#[derive(Default)]
pub struct OwnWrites {
    /// The last runs of `restore` and of `receive`.
    pub restored: Tick,
    pub received: Tick,
    /// The entities in whose `Transform` those left a write of the game's.
    pub mixed: Vec<Entity>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Body(RigidBody),
    /// Its position is zero.
    Character(Box<CharacterDesc>),
}

pub struct Link {
    pub handle: BodyHandle,
    pub role: Role,
    /// The body's frame in world space, after this tick and before it.
    pub pose: Isometry3d,
    pub previous: Isometry3d,
    /// From the entity's frame to the body's, which has no scale.
    pub stretch: Mat3,
    /// The `Transform` for `pose`, and the last one that the plugin saw or wrote, which may be interpolated.
    pub local: Transform,
    pub shown: Transform,
    /// The number of its ancestors.
    pub depth: u32,
    /// The linear and the angular velocity that its components last agreed on with the engine.
    pub velocity: [Vec3; 2],
    /// The first step that has the game's last edit of its motion. Older states are stale.
    pub edited_step: u64,
    /// Whether it is kinematic, and is driven by its `Transform`.
    pub follows_transform: bool,
    pub is_asleep: bool,
    /// Whether it is in `Links::moving`, and whether that is for a state that arrived after its tick.
    pub is_moving: bool,
    pub is_late: bool,
}

pub struct Attachment {
    pub body: Entity,
    /// From the collider's entity to its body's.
    pub path: Affine3A,
}

impl Link {
    pub fn is_character(&self) -> bool {
        matches!(self.role, Role::Character(_))
    }

    /// A translation or a rotation that the game has written is left for the next tick to send.
    pub fn write(&mut self, transform: &mut Transform, local: Isometry3d) {
        if transform.translation == self.shown.translation {
            (transform.translation, self.shown.translation) = (local.translation.into(), local.translation.into());
        }
        if transform.rotation == self.shown.rotation && !self.is_character() {
            (transform.rotation, self.shown.rotation) = (local.rotation, local.rotation);
        }
    }

    /// Takes a step's pose. `moving` is `None` if nothing is interpolated or has a parent.
    pub fn arrive(
        &mut self,
        entity: Entity,
        pose: Isometry3d,
        transform: &mut Transform,
        moving: Option<&mut Vec<Entity>>,
    ) {
        match moving {
            Some(moving) => self.glide_to(entity, pose, moving),
            None => self.pose = pose,
        }
        if self.depth == 0 {
            self.write(transform, pose);
            self.local = self.shown;
        }
    }

    /// Moves it to a pose that is interpolated from its last one.
    pub fn glide_to(&mut self, entity: Entity, pose: Isometry3d, moving: &mut Vec<Entity>) {
        if !std::mem::replace(&mut self.is_moving, true) {
            self.previous = self.pose;
            moving.push(entity);
        }
        self.pose = pose;
    }
}

impl Links {
    pub fn knows(&self, entity: Entity) -> bool {
        self.bodies.contains_key(&entity)
            || self.colliders.contains_key(&entity)
            || self.ancestors.contains(&entity)
            || self.wheels.contains_key(&entity)
            || self.swarms.contains_key(&entity)
    }

    pub fn note_edit(&mut self, entity: Entity) {
        self.edited.insert(entity);
    }

    /// Starts reading a body back into an entity, or stops.
    pub fn watch(&mut self, body: BodyHandle, entity: Option<Entity>) {
        let slot = body.slot() as usize;
        let has_changed = if entity.is_some() { self.watched.insert(body) } else { self.watched.remove(&body) };
        self.is_watch_current &= !has_changed;
        if has_changed || entity.is_some() {
            self.slots.resize(self.slots.len().max(slot + 1), None);
            self.slots[slot] = entity.map(|entity| (entity, None));
        }
    }

    /// Follows the engine to the step from which it resumes. Returns whether that is before the states that were read.
    pub fn restart_from(&mut self, step: u64) -> bool {
        self.bodies.values_mut().for_each(|link| link.edited_step = link.edited_step.min(step + 1));
        (self.edited_step, self.previous_step) = (step + 1, step);
        std::mem::replace(&mut self.received, (step, false)).0 > step
    }

    /// Takes the bodies whose last state was late out of `moving`.
    pub fn forget_late_states(&mut self) {
        self.moving.retain(|entity| {
            let Some(link) = self.bodies.get_mut(entity) else { return false };
            link.is_moving &= !std::mem::take(&mut link.is_late);
            link.is_moving
        });
    }

    /// Gives each moving body the state that its components hold.
    pub fn resend(&self, engine: &mut tumble3d::World) {
        for link in self.bodies.values().filter(|link| self.watched.contains(&link.handle)) {
            // The engine has accepted or produced all of these values.
            _ = engine.set_pose(link.handle, link.pose.translation, link.pose.rotation);
            _ = engine.set_linear_velocity(link.handle, link.velocity[0]);
            _ = engine.set_angular_velocity(link.handle, link.velocity[1]);
        }
    }
}

impl PhysicsWorld {
    pub(crate) fn update_watch(&mut self) {
        if !std::mem::replace(&mut self.links.is_watch_current, true) {
            let bodies = self.links.watched.iter().copied().filter(|&body| self.engine.contains(body));
            _ = self.engine.watch(Watch::Bodies(bodies.collect()));
        }
    }
}
