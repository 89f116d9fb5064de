//! Forces and impulses. All vectors are in world space.

use crate::{Physics, PhysicsTime, PhysicsWorld};
use bevy::ecs::query::QueryData;
use bevy::prelude::*;

/// A force that acts at the centre of mass in every step, N.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct ConstantForce(pub Vec3);

/// A torque that acts in every step, N·m.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct ConstantTorque(pub Vec3);

/// Pushes bodies in the next step. A force lasts for that one step, so apply it in `FixedUpdate`.
///
/// ```
/// # use {bevy::prelude::*, bevy_tumble3d::prelude::*};
/// fn lift(mut bodies: Query<Forces>) {
///     for mut forces in &mut bodies {
///         forces.apply_force(Vec3::Y * 50.0);
///     }
/// }
/// ```
#[derive(QueryData)]
#[query_data(mutable)]
pub struct Forces {
    queue: &'static mut ForceQueue,
}

/// What [`Forces`] has applied since the last step.
#[derive(Component, Reflect, Default)]
#[reflect(Component, Default)]
pub struct ForceQueue(#[reflect(ignore)] Vec<Push>);

#[derive(Clone, Copy)]
enum Push {
    Force(Vec3),
    ForceAt(Vec3, Vec3),
    Torque(Vec3),
    Impulse(Vec3),
    ImpulseAt(Vec3, Vec3),
    AngularImpulse(Vec3),
}

impl ForcesItem<'_, '_> {
    /// Applies a force at the centre of mass, N.
    pub fn apply_force(&mut self, force: Vec3) {
        self.queue.0.push(Push::Force(force));
    }

    /// Applies a force at a point, N.
    pub fn apply_force_at_point(&mut self, force: Vec3, point: Vec3) {
        self.queue.0.push(Push::ForceAt(force, point));
    }

    /// Applies a torque, N·m.
    pub fn apply_torque(&mut self, torque: Vec3) {
        self.queue.0.push(Push::Torque(torque));
    }

    /// Applies an impulse at the centre of mass, N·s.
    pub fn apply_linear_impulse(&mut self, impulse: Vec3) {
        self.queue.0.push(Push::Impulse(impulse));
    }

    /// Applies an impulse at a point, N·s.
    pub fn apply_linear_impulse_at_point(&mut self, impulse: Vec3, point: Vec3) {
        self.queue.0.push(Push::ImpulseAt(impulse, point));
    }

    /// Applies an angular impulse, N·m·s.
    pub fn apply_angular_impulse(&mut self, impulse: Vec3) {
        self.queue.0.push(Push::AngularImpulse(impulse));
    }
}

pub(crate) fn send(
    physics: ResMut<PhysicsWorld>,
    time: Res<Time<Physics>>,
    mut queues: Query<(Entity, &mut ForceQueue), Changed<ForceQueue>>,
    constants: Query<(Entity, AnyOf<(Ref<ConstantForce>, Ref<ConstantTorque>)>)>,
) {
    let PhysicsWorld { engine, links, errors, .. } = physics.into_inner();
    let mut apply = |entity: Entity, push: Push| {
        let Some(body) = links.bodies.get(&entity).map(|link| link.handle) else { return Ok(()) };
        match push {
            Push::Impulse(impulse) => engine.apply_impulse(body, impulse),
            Push::ImpulseAt(impulse, point) => engine.apply_impulse_at(body, impulse, point),
            Push::AngularImpulse(impulse) => engine.apply_angular_impulse(body, impulse),
            // The forces of a pause would add up, and all act in the step after it.
            _ if time.is_paused() => Ok(()),
            Push::Force(force) => engine.apply_force(body, force),
            Push::ForceAt(force, point) => engine.apply_force_at(body, force, point),
            Push::Torque(torque) => engine.apply_torque(body, torque),
        }
    };
    for (entity, mut queue) in &mut queues {
        queue.0.drain(..).for_each(|push| _ = errors.check(entity, apply(entity, push)));
    }
    for (entity, (force, torque)) in &constants {
        let force = force.filter(|it| it.0 != Vec3::ZERO).map(|it| (Push::Force(it.0), it.is_changed()));
        let torque = torque.filter(|it| it.0 != Vec3::ZERO).map(|it| (Push::Torque(it.0), it.is_changed()));
        for (push, is_new) in force.into_iter().chain(torque) {
            let outcome = apply(entity, push);
            if is_new {
                errors.check(entity, outcome);
            }
        }
    }
}
