//! Picking a body, and dragging it.

use super::camera::Ray;
use tumble3d::glam::Vec3;
use tumble3d::render::{BodyPose, Instance, ShapeKind};
use tumble3d::{BodyHandle, Result, Watch, World};

/// The share of the way to the pointer that a held body covers in a second. It stays stable with news 0.1 s old.
const PULL: f32 = 10.0;
const MAX_SPEED: f32 = 60.0;
/// The share of its spin that a held body keeps in each frame.
const SPIN_KEPT: f32 = 0.8;
/// Steps along a ray. One that needs more only grazes the shape.
const MARCHES: u32 = 64;

/// The slot of the first dynamic body on a ray, and the distance to it. On a GPU this waits for the steps so far.
pub fn pick(world: &mut World, ray: Ray) -> Result<Option<(u32, f32)>> {
    let poses = world.poses()?.to_vec();
    let hit = |instance: &Instance| {
        let pose = Some(&poses[instance.body as usize]).filter(|pose| pose.flags & BodyPose::DYNAMIC != 0)?;
        let inwards = (pose.rotation * instance.rotation).inverse();
        let origin = inwards * (ray.origin - pose.position - pose.rotation * instance.position);
        Some((instance.body, march(instance, Ray { origin, direction: inwards * ray.direction })?))
    };
    let instances = ShapeKind::ALL.iter().flat_map(|&kind| world.instances(kind));
    Ok(instances.filter_map(hit).min_by(|a, b| a.1.total_cmp(&b.1)))
}

/// Enters the shape's box, and from there steps by the distance to its surface.
fn march(&Instance { half_extents, radius, .. }: &Instance, ray: Ray) -> Option<f32> {
    let [near, far] = [-1.0, 1.0].map(|side| (side * (half_extents + radius) - ray.origin) / ray.direction);
    let (mut distance, exit) = (near.min(far).max_element().max(0.0), near.max(far).min_element());
    for _ in 0..MARCHES {
        let gap = (ray.at(distance).abs() - half_extents).max(Vec3::ZERO).length() - radius;
        if distance > exit || gap < 1e-4 * distance {
            break;
        }
        distance += gap;
    }
    (distance <= exit).then_some(distance)
}

pub struct Hand {
    pub body: BodyHandle,
    /// The held point, in the body's frame, and how far it is from the eye.
    grip: Vec3,
    reach: f32,
}

impl Hand {
    pub fn grab(world: &mut World, ray: Ray) -> Result<Option<Self>> {
        let Some((slot, reach)) = pick(world, ray)? else { return Ok(None) };
        let Some(body) = world.handles().find(|body| body.slot() == slot) else { return Ok(None) };
        let state = world.body(body)?;
        world.watch(Watch::Bodies(vec![body]))?;
        Ok(Some(Self { body, grip: state.rotation.inverse() * (ray.at(reach) - state.position), reach }))
    }

    /// Draws the body towards the ray, by the newest copy of it, so that no frame waits.
    pub fn pull(&self, world: &mut World, ray: Ray) -> Result<()> {
        let Some(state) = world.latest().and_then(|latest| latest.body(self.body)) else { return Ok(()) };
        let way = ray.at(self.reach) - state.position - state.rotation * self.grip;
        world.set_linear_velocity(self.body, (way * PULL).clamp_length_max(MAX_SPEED))?;
        world.set_angular_velocity(self.body, state.angular_velocity * SPIN_KEPT)
    }
}
