//! Picking a body with the mouse, and dragging it.

use super::camera::Ray;
use super::colors;
use tumble3d::glam::Vec3;
use tumble3d::query::{self, Filter, Hit};
use tumble3d::{BodyHandle, BodyKind, Result, Watch, World};

/// The gain from a held body's position error to its velocity, 1/s. It is stable with state that is 0.1 s old.
const PULL: f32 = 10.0;
const MAX_SPEED: f32 = 60.0;
/// The fraction of its angular velocity that a held body keeps each frame.
const SPIN_KEPT: f32 = 0.8;

/// The first visible solid along a ray. On a GPU this waits for the queued steps.
pub fn pick(world: &World, ray: Ray) -> Result<Option<Hit>> {
    let seen = Filter::new().skipping_inside().predicate(|collider| collider.body_data != colors::CAGE);
    world.query()?.cast_ray(query::Ray::new(ray.origin, ray.direction, f32::INFINITY), &seen)
}

pub struct Grab {
    pub body: BodyHandle,
    /// The grabbed point in the body's frame, and its distance from the camera.
    anchor: Vec3,
    distance: f32,
}

impl Grab {
    pub fn start(world: &mut World, ray: Ray) -> Result<Option<Self>> {
        let movable = |hit: &Hit| world.kind(hit.collider.body) == Ok(BodyKind::Dynamic);
        let Some(hit) = pick(world, ray)?.filter(movable) else { return Ok(None) };
        let (body, distance) = (hit.collider.body, hit.distance);
        let state = world.body(body)?;
        world.watch(Watch::Bodies(vec![body]))?;
        Ok(Some(Self { body, anchor: state.rotation.inverse() * (hit.point - state.position), distance }))
    }

    /// Pulls the body towards the ray. It uses the latest watched state, so that no frame waits for the GPU.
    pub fn pull(&self, world: &mut World, ray: Ray) -> Result<()> {
        let Some(state) = world.latest().and_then(|latest| latest.body(self.body)) else { return Ok(()) };
        let offset = ray.at(self.distance) - state.position - state.rotation * self.anchor;
        world.set_linear_velocity(self.body, (offset * PULL).clamp_length_max(MAX_SPEED))?;
        world.set_angular_velocity(self.body, state.angular_velocity * SPIN_KEPT)
    }
}
