//! The character controller.

use crate::{CollisionLayers, Physics, PhysicsTime, PhysicsWorld, world::entity_in};
use bevy::prelude::*;
use tumble3d::character::CharacterDesc;

/// An upright capsule that walks, climbs steps, rides platforms and pushes bodies. It needs no `RigidBody` or `Collider`.
///
/// The entity's origin is at the feet. The plugin writes its translation, and the rotation is yours. Changing the height
/// makes it crouch or stand, and changing any other field starts it afresh. See [`CharacterDesc`] for the fields.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq)]
#[reflect(Component, Default)]
#[require(Transform, CharacterInput, CharacterStatus)]
pub struct CharacterController {
    /// The capsule's radius, m.
    pub radius: f32,
    /// From the feet to the top of the head, m.
    pub height: f32,
    /// The direction from the feet to the head.
    pub up: Vec3,
    /// The highest step that it climbs, m, up to half its height.
    pub step_height: f32,
    /// The steepest slope that it walks on, rad.
    pub max_slope: f32,
    /// The largest drop that it follows without leaving the ground, m.
    pub snap: f32,
    /// Its mass, kg.
    pub mass: f32,
    /// The most force with which it pushes, N.
    pub push_force: f32,
    /// Multiplies the gravity on it.
    pub gravity_scale: f32,
}

impl Default for CharacterController {
    fn default() -> Self {
        let CharacterDesc { radius, height, up, step_height, max_slope, snap, mass, push_force, gravity_scale, .. } =
            default();
        Self { radius, height, up, step_height, max_slope, snap, mass, push_force, gravity_scale }
    }
}

impl CharacterController {
    pub(crate) fn desc(&self, entity: Entity, layers: CollisionLayers) -> CharacterDesc {
        let desc = CharacterDesc::new(self.radius, self.height)
            .up(self.up)
            .step_height(self.step_height.min(self.height / 2.0));
        let desc = desc.max_slope(self.max_slope).snap(self.snap).mass(self.mass).push_force(self.push_force);
        desc.gravity_scale(self.gravity_scale)
            .layers(layers.memberships)
            .mask(layers.filters)
            .user_data(entity.to_bits())
    }
}

/// What a character is told to do.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default)]
#[reflect(Component, Default)]
pub struct CharacterInput {
    /// The velocity at which it walks over its ground, in world space, m/s.
    pub walk: Vec3,
    /// Makes it jump at this speed if it is on the ground, m/s. The next step takes the value.
    pub jump: Option<f32>,
    /// Throws it into the air at this velocity, m/s. The next step takes the value.
    pub launch: Option<Vec3>,
}

/// A character's state after the last step. The plugin writes it.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct CharacterStatus {
    /// The velocity with which it moved, m/s.
    pub velocity: Vec3,
    /// The collider that it stands on. `None` in the air, and on too steep a slope.
    pub ground: Option<Entity>,
    /// Its height, m. It stands up only once there is room.
    pub height: f32,
}

pub(crate) fn walk(
    physics: ResMut<PhysicsWorld>,
    time: Res<Time<Physics>>,
    mut inputs: Query<(Entity, &mut CharacterInput)>,
) {
    let physics = physics.into_inner();
    if time.is_paused() || inputs.is_empty() {
        return;
    }
    physics.update_watch();
    let PhysicsWorld { engine, characters, links, errors, .. } = physics;
    for (entity, mut input) in &mut inputs {
        let Some(body) = links.bodies.get(&entity).filter(|it| it.is_character()).map(|it| it.handle) else { continue };
        let walk = errors.check(entity, characters.walk(body, input.walk)).map_or(Vec3::ZERO, |()| input.walk);
        errors.check(entity, input.jump.map_or(Ok(()), |speed| characters.jump(body, speed)));
        errors.check(entity, input.launch.map_or(Ok(()), |velocity| characters.launch(body, velocity)));
        input.set_if_neq(CharacterInput { walk, jump: None, launch: None });
    }
    _ = characters.update_latest(engine).inspect_err(|error| error!("the characters cannot move: {error}"));
}

pub(crate) fn receive(
    physics: ResMut<PhysicsWorld>,
    mut statuses: Query<(Entity, &mut CharacterStatus, &mut Transform)>,
) {
    let PhysicsWorld { characters, links, .. } = physics.into_inner();
    for (entity, mut status, mut transform) in &mut statuses {
        let Some(link) = links.bodies.get_mut(&entity) else { continue };
        let Ok(state) = characters.state(link.handle) else { continue };
        if state.position != link.pose.translation.into() {
            link.arrive(entity, Isometry3d::from_translation(state.position), &mut transform, Some(&mut links.moving));
        }
        let ground = state.ground.map(|ground| entity_in(ground.collider.collider_data));
        status.set_if_neq(CharacterStatus { velocity: state.velocity, ground, height: state.height });
    }
}
