//! Keeps the engine and the entities alike. A tick sends and writes only what has changed, on either side.

mod descs;
mod edits;
mod hierarchy;
mod links;
mod motion;
mod receive;

pub use descs::{BodyParts, ColliderParts, Pending, set_colliders};
pub use edits::{note_edits, send_edits};
pub use hierarchy::Hierarchy;
pub use links::{Link, Links, Role};
pub use motion::{send_moves, send_velocities};
pub use receive::receive;

use crate::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

pub fn plugin(app: &mut App) {
    // `RemovedComponents` forgets within two frames, and ticks may be further apart.
    macro_rules! note_removals {
        ($($component:ty)*) => {$(
            app.add_observer(|removal: On<Remove<$component>>, mut physics: ResMut<PhysicsWorld>| {
                physics.links.note_edit(removal.entity);
            });
        )*};
    }
    note_removals! {
        RigidBody Mass CenterOfMass GravityScale LinearDamping AngularDamping LockedAxes RigidBodyDisabled SleepingDisabled
        Collider Sensor ColliderDisabled ColliderDensity Friction Restitution RollingResistance SurfaceVelocity OneWay
        ColliderVolume CollisionLayers CollisionEventsEnabled CollidingEntities CharacterController Wheel Swarm Pending
    }
    app.add_observer(note_if_known::<Remove<ChildOf>>)
        .add_observer(note_if_known::<Insert<ChildOf>>)
        .add_observer(note_if_known::<Add<Disabled>>)
        .add_observer(note_if_known::<Remove<Disabled>>)
        .add_observer(|removal: On<Remove<Children>>, mut physics: ResMut<PhysicsWorld>| {
            physics.links.ancestors.remove(&removal.entity);
        });
}

/// These components come and go on every kind of entity.
fn note_if_known<E: bevy::ecs::event::EventPattern<Event: EntityEvent>>(
    event: On<E>,
    mut physics: ResMut<PhysicsWorld>,
) {
    if physics.links.knows(event.event_target()) {
        physics.links.note_edit(event.event_target());
    }
}

pub fn log_errors(mut physics: ResMut<PhysicsWorld>, names: Query<&Name, Allow<Disabled>>) {
    physics.errors.0.dedup();
    for (entity, error) in physics.errors.0.drain(..) {
        log_error(entity, names.get(entity).ok(), error);
    }
}

pub fn log_error(entity: Entity, name: Option<&Name>, error: impl std::fmt::Display) {
    match name {
        Some(name) => error!("entity {entity} {:?}: {error}", name.as_str()),
        None => error!("entity {entity}: {error}"),
    }
}
