//! The resource that holds the engine.

use crate::sync::Links;
use bevy::ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy::prelude::*;
use std::fmt::Display;
use tumble3d::{Backend, BodyHandle, character::Characters};

/// The engine's [`World`](tumble3d::World), for what the components do not cover.
///
/// Leave the stepping, the watched bodies, the events and the user data to the plugin. A body's user data and a collider's
/// are the bits of its entity.
#[derive(Resource, Deref, DerefMut)]
pub struct PhysicsWorld {
    #[deref]
    pub(crate) engine: tumble3d::World,
    pub(crate) characters: Characters,
    pub(crate) links: Links,
    /// The steps that have been started. A GPU may not have finished them.
    pub(crate) steps: u64,
    /// Whether the last tick took a step.
    pub(crate) has_stepped: bool,
    pub(crate) has_renderer: bool,
    /// Whether the GPU has been given up, until the back end or the device is set again.
    pub(crate) has_gpu_failed: bool,
    pub(crate) errors: Errors,
    /// The events that have arrived in this tick.
    pub(crate) events: tumble3d::Events,
    #[cfg(feature = "render")]
    pub(crate) frame: crate::render::Frame,
}

impl Default for PhysicsWorld {
    fn default() -> Self {
        Self {
            engine: tumble3d::World::on(&Backend::cpu()),
            characters: default(),
            links: default(),
            steps: 0,
            has_stepped: false,
            has_renderer: false,
            has_gpu_failed: false,
            errors: default(),
            events: default(),
            #[cfg(feature = "render")]
            frame: default(),
        }
    }
}

impl PhysicsWorld {
    /// The body of a rigid body's or a character's entity, or the body that a collider's entity is part of. It exists from the
    /// first tick after the entity was spawned.
    pub fn body_of(&self, entity: Entity) -> Option<BodyHandle> {
        let body = self.links.colliders.get(&entity).map_or(entity, |attachment| attachment.body);
        self.links.bodies.get(&body).map(|link| link.handle)
    }

    /// The entity of a body. For a member of a [`Swarm`](crate::Swarm), that is the swarm's.
    pub fn entity_of(&self, body: BodyHandle) -> Option<Entity> {
        Entity::try_from_bits(self.engine.user_data(body).ok()?)
    }

    /// The engine's joint for an entity with a [`Joint`](crate::Joint), while that is in force.
    pub fn joint_of(&self, entity: Entity) -> Option<tumble3d::JointHandle> {
        self.links.joints.get(&entity)?.handle
    }
}

/// The refusals of one tick, which are logged at its end.
#[derive(Default)]
pub(crate) struct Errors(pub Vec<(Entity, String)>);

impl Errors {
    pub fn check<T>(&mut self, entity: Entity, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.0.push((entity, error.to_string()))).ok()
    }
}

/// The entity in an event's or a hit's user data. A body that was added straight to the engine has none.
pub(crate) fn entity_in(user_data: u64) -> Entity {
    Entity::try_from_bits(user_data).unwrap_or(Entity::PLACEHOLDER)
}

/// For a component whose contents belong to one entity's bodies.
pub(crate) fn clone_as_default<T: Component + Default>(_: &SourceComponent, target: &mut ComponentCloneCtx) {
    target.write_target_component(T::default());
}
