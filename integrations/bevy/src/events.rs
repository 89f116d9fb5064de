//! Collision events, as observers' triggers and as messages.

use crate::{JointBreak, JointDisabled, PhysicsWorld, world::clone_as_default, world::entity_in};
use bevy::ecs::{entity::EntityHashMap, entity_disabling::Disabled, system::SystemParam};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use tumble3d::{BodyHandle, ColliderHandle, ColliderRef};

/// Sends [`CollisionStart`] and [`CollisionEnd`] for this collider, or for all the colliders of this body.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct CollisionEventsEnabled;

/// The colliders that touch or overlap this collider, or any collider of this body. The plugin keeps it current.
#[derive(Component, Reflect, Debug, Clone, Default)]
#[reflect(Component, Default)]
#[component(clone_behavior = Custom(clone_as_default::<Self>))]
pub struct CollidingEntities(#[reflect(ignore)] EntityHashMap<u32>);

impl CollidingEntities {
    /// Whether this collider's entity is one of them.
    pub fn contains(&self, entity: &Entity) -> bool {
        self.0.contains_key(entity)
    }

    /// Their entities, in no set order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Entity> {
        self.0.keys()
    }

    /// Their number.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Where two solid colliders began to touch.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactData {
    /// The centre of the contact, in world space.
    pub point: Vec3,
    /// A unit vector from the first collider to the second.
    pub normal: Vec3,
    /// The normal impulse in that step, N·s.
    pub impulse: f32,
}

macro_rules! collision {
    ($(#[$doc:meta])* $name:ident { $($extra:tt)* }) => {
        $(#[$doc])*
        ///
        /// It is triggered for each side that has [`CollisionEventsEnabled`], with that side first, and written once as a message.
        #[derive(EntityEvent, Message, Debug, Clone, Copy, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            /// The entity that asked for events: `collider1`, or else its body.
            pub entity: Entity,
            /// The first collider.
            pub collider1: Entity,
            /// The second collider.
            pub collider2: Entity,
            /// The first collider's body. A collider with no `RigidBody` is its own.
            pub body1: Entity,
            /// The second collider's body.
            pub body2: Entity,
            /// The engine's two bodies. They tell the members of a [`Swarm`](crate::Swarm) apart.
            pub handles: [BodyHandle; 2],
            $($extra)*
        }
    };
}

collision! {
    /// Two colliders began to touch, or one entered a sensor.
    CollisionStart {
        /// `None` for a sensor.
        pub contact: Option<ContactData>,
    }
}

collision! {
    /// Two colliders parted. One follows every [`CollisionStart`], even if an entity has been despawned.
    CollisionEnd {}
}

#[derive(SystemParam)]
pub(crate) struct Listeners<'w, 's> {
    commands: Commands<'w, 's>,
    starts: MessageWriter<'w, CollisionStart>,
    ends: MessageWriter<'w, CollisionEnd>,
    enabled: Query<'w, 's, (), (With<CollisionEventsEnabled>, Allow<Disabled>)>,
    sets: Query<'w, 's, &'static mut CollidingEntities, Allow<Disabled>>,
    /// For each pair that has started, and whether it is a sensor's: the entity that was told on each side.
    open: Local<'s, HashMap<([ColliderHandle; 2], bool), [Option<Entity>; 2]>>,
}

impl Listeners<'_, '_> {
    /// `contact` is `None` for a sensor.
    fn report(&mut self, pair: [ColliderRef; 2], has_begun: bool, contact: Option<ContactData>) {
        let (colliders, bodies) = (pair.map(|it| entity_in(it.collider_data)), pair.map(|it| entity_in(it.body_data)));
        let key = (pair.map(|it| it.handle()), contact.is_none());
        let asker = |side: usize| [colliders[side], bodies[side]].into_iter().find(|&it| self.enabled.contains(it));
        let told = if has_begun { [0, 1].map(asker) } else { self.open.remove(&key).unwrap_or_default() };
        if has_begun && told != [None; 2] {
            self.open.insert(key, told);
        }
        for (side, other, sign) in [(0, 1, 1.0), (1, 0, -1.0)] {
            let (collider1, collider2, body1, body2) = (colliders[side], colliders[other], bodies[side], bodies[other]);
            for entity in [Some(collider1), Some(body1).filter(|&body| body != collider1)].into_iter().flatten() {
                let Ok(mut set) = self.sets.get_mut(entity) else { continue };
                let count = set.0.entry(collider2).or_default();
                *count = count.saturating_add_signed(if has_begun { 1 } else { -1 });
                if *count == 0 {
                    set.0.remove(&collider2);
                }
            }
            let Some(entity) = told[side] else { continue };
            let (handles, is_first) = ([pair[side].body, pair[other].body], side == 0 || told[0].is_none());
            if has_begun {
                let contact = contact.map(|it| ContactData { normal: it.normal * sign, ..it });
                let event = CollisionStart { entity, collider1, collider2, body1, body2, handles, contact };
                self.commands.trigger(event);
                self.starts.write_batch(is_first.then_some(event));
            } else {
                let event = CollisionEnd { entity, collider1, collider2, body1, body2, handles };
                self.commands.trigger(event);
                self.ends.write_batch(is_first.then_some(event));
            }
        }
    }
}

pub(crate) fn send(mut physics: ResMut<PhysicsWorld>, mut listeners: Listeners, mut breaks: MessageWriter<JointBreak>) {
    let events = std::mem::take(&mut physics.events);
    for event in events.contacts() {
        let contact = ContactData { point: event.point, normal: event.normal, impulse: event.impulse };
        listeners.report(event.colliders, event.began, Some(contact));
    }
    for event in events.sensors().iter().filter(|event| !physics.links.take_probe_event(event)) {
        listeners.report([event.sensor, event.visitor], event.entered, None);
    }
    for event in events.breaks() {
        let event = JointBreak { entity: entity_in(event.user_data), force: event.force, torque: event.torque };
        _ = listeners.commands.get_entity(event.entity).map(|mut joint| _ = joint.try_insert(JointDisabled));
        listeners.commands.trigger(event);
        breaks.write(event);
    }
    for fault in events.faults() {
        let error = format!("its body stops until it is moved: {}", fault.cause);
        physics.errors.0.push((entity_in(fault.user_data), error));
    }
}
