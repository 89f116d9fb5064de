//! Wheels are not colliders, so the viewer builds their instances itself.

use super::colors;
use std::f32::consts::FRAC_PI_2;
use tumble3d::glam::{Quat, vec3};
use tumble3d::render::Instance;
use tumble3d::{BodyHandle, Result, World};

/// Half a tyre's width, as a fraction of its radius.
const HALF_WIDTH: f32 = 0.35;

/// One cylinder per wheel, in its body's frame so that both are interpolated together. Any vehicle makes a GPU wait.
pub fn instances(world: &World, vehicles: impl Iterator<Item = BodyHandle>) -> Result<Vec<Instance>> {
    let mut instances = Vec::new();
    for vehicle in vehicles {
        let (states, body) = (world.wheel_states(vehicle)?, world.body(vehicle)?);
        let back = body.rotation.conjugate();
        instances.extend(world.wheels(vehicle)?.iter().zip(states).map(|(wheel, state)| Instance {
            position: back * (state.position - body.position),
            body: vehicle.slot(),
            rotation: back * state.rotation * Quat::from_rotation_z(FRAC_PI_2),
            half_extents: wheel.radius * vec3(1.0, HALF_WIDTH, 1.0),
            user_data: colors::RUBBER,
            ..bytemuck::Zeroable::zeroed()
        }));
    }
    Ok(instances)
}
