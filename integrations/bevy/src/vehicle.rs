//! Ray-cast vehicles: a dynamic body whose children are wheels.

use crate::{PhysicsWorld, Sleeping};
use bevy::ecs::entity::{EntityIndexMap, EntityIndexSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use tumble3d::{Controls, WheelDesc};

/// The engine's wheels roll along +Z, and Bevy's forward is −Z.
const HALF_TURN: Quat = Quat::from_xyzw(0.0, 1.0, 0.0, 0.0);

/// A wheel of its parent, which is a dynamic body. The vehicle drives towards the body's forward, −Z.
///
/// The description has the mount, in metres in the body's frame. The plugin writes the entity's `Transform`, with its
/// suspension, steering and spin. The axle is X.
#[derive(Component, Reflect, Serialize, Deserialize, Debug, Clone, PartialEq, Deref, DerefMut)]
#[reflect(opaque, Component, Serialize, Deserialize, Clone)]
#[require(Transform, WheelStatus)]
pub struct Wheel(pub WheelDesc);

/// The driver's input, on a body with wheels.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default)]
#[reflect(Component, Default)]
pub struct VehicleInput {
    /// From −1, full reverse, to 1.
    pub throttle: f32,
    /// From −1 to 1. Positive is to the left.
    pub steering: f32,
    /// From 0 to 1.
    pub brake: f32,
    /// From 0 to 1.
    pub handbrake: f32,
}

/// A wheel's state after the last step. The plugin writes it.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct WheelStatus {
    /// The body under it, or `None` in the air.
    pub ground: Option<Entity>,
    /// The ground's force on it, in world space, N.
    pub force: Vec3,
    /// Its angular velocity, rad/s. Positive is forwards.
    pub spin: f32,
    /// The speed at which its tyre slides, m/s.
    pub skid: f32,
}

/// Each vehicle's wheels, in the engine's order.
#[derive(Resource, Default)]
pub(crate) struct Vehicles {
    wheels: EntityIndexMap<Vec<Entity>>,
    /// Those whose input must be sent again.
    edited: EntityIndexSet,
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Vehicles>()
        .add_observer(|it: On<Remove<VehicleInput>>, mut all: ResMut<Vehicles>| _ = all.edited.insert(it.entity));
}

pub(crate) fn send_wheels(
    physics: ResMut<PhysicsWorld>,
    mut vehicles: ResMut<Vehicles>,
    wheels: Query<(Entity, &Wheel, Option<&ChildOf>), Allow<Disabled>>,
    children: Query<&Children, Allow<Disabled>>,
    bodies: Query<(), (With<crate::RigidBody>, Allow<Disabled>)>,
) {
    let PhysicsWorld { engine, links, errors, .. } = physics.into_inner();
    let mut edited = EntityIndexSet::default();
    for &entity in &links.edited {
        edited.extend(links.wheels.remove(&entity));
        if let Ok((.., parent)) = wheels.get(entity) {
            let body = parent.map(ChildOf::parent).filter(|&parent| bodies.contains(parent));
            edited.extend(errors.check(entity, body.ok_or("a Wheel must be a child of a RigidBody")));
            links.wheels.insert(entity, body.unwrap_or(Entity::PLACEHOLDER));
        }
    }
    for body in edited {
        vehicles.wheels.swap_remove(&body);
        let Some(link) = links.bodies.get(&body) else { continue };
        let own = children.get(body).into_iter().flatten().filter_map(|&child| wheels.get(child).ok());
        let (mut entities, mut descs): (Vec<_>, Vec<_>) =
            own.map(|(entity, wheel, _)| (entity, wheel.0.clone().rotation(wheel.rotation * HALF_TURN))).unzip();
        // A bad wheel is found by adding them one by one, and left out.
        if engine.set_wheels(link.handle, descs.clone()).is_err() {
            _ = engine.set_wheels(link.handle, []);
            let mut count = 0;
            while count < descs.len() {
                match errors.check(entities[count], engine.set_wheels(link.handle, descs[..=count].to_vec())) {
                    Some(()) => count += 1,
                    None => _ = (entities.remove(count), descs.remove(count)),
                }
            }
        }
        if !entities.is_empty() {
            vehicles.wheels.insert(body, entities);
            vehicles.edited.insert(body);
        }
    }
}

pub(crate) fn send_input(
    physics: ResMut<PhysicsWorld>,
    vehicles: ResMut<Vehicles>,
    inputs: Query<(Entity, Ref<VehicleInput>)>,
) {
    let (PhysicsWorld { engine, links, errors, .. }, vehicles) = (physics.into_inner(), vehicles.into_inner());
    vehicles.edited.extend(inputs.iter().filter(|(_, input)| input.is_changed()).map(|it| it.0));
    for body in vehicles.edited.drain(..).filter(|body| vehicles.wheels.contains_key(body)) {
        let Some(link) = links.bodies.get(&body) else { continue };
        let VehicleInput { throttle, steering, brake, handbrake } = inputs.get(body).map_or(default(), |it| *it.1);
        let controls = Controls::default().throttle(throttle).steering(steering).brake(brake).handbrake(handbrake);
        errors.check(body, engine.set_controls(link.handle, controls));
    }
}

pub(crate) fn receive(
    physics: Res<PhysicsWorld>,
    vehicles: Res<Vehicles>,
    mut wheels: Query<(&Wheel, &mut Transform, &mut WheelStatus)>,
    asleep: Query<Ref<Sleeping>>,
) {
    for (&body, entities) in
        vehicles.wheels.iter().filter(|(body, _)| asleep.get(**body).ok().is_none_or(|it| it.is_added()))
    {
        let Some(link) = physics.links.bodies.get(&body) else { continue };
        for (&entity, state) in entities.iter().zip(physics.latest_wheel_states(link.handle).unwrap_or_default()) {
            let Ok((wheel, mut transform, mut status)) = wheels.get_mut(entity) else { continue };
            let translation = link.stretch.inverse() * (wheel.position - wheel.rotation * Vec3::Y * state.length);
            let rotation = link.pose.rotation.inverse() * state.rotation * HALF_TURN.inverse();
            transform.set_if_neq(Transform { translation, rotation, scale: transform.scale });
            let ground = state.ground.and_then(|ground| physics.entity_of(ground));
            status.set_if_neq(WheelStatus { ground, force: state.force, spin: state.spin, skid: state.skid });
        }
    }
}
