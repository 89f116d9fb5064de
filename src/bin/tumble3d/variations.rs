//! Changes to a copy of a scene that exercise code which the scenes do not reach. The tests include this file too.

use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyKind, MassProperties, Penalty, Result, Shape, World};

/// A label for messages, and the function that changes the world.
pub type Variation = (&'static str, fn(&mut World) -> Result<()>);

pub const VARIATIONS: [Variation; 2] = [("with edits", edit), ("with penalty contact", use_penalty)];

/// The number of bodies that get one edit each.
const EDITED: usize = 64;
/// Just inside the range of coordinates, m.
const EDGE: f32 = 999_999.5;

/// Makes edits of every kind, removes a body, and adds one that leaves the range of coordinates.
fn edit(world: &mut World) -> Result<()> {
    let mut bodies = world.bodies()?;
    bodies.retain(|&(body, _)| world.kind(body) == Ok(BodyKind::Dynamic));
    let (linear, angular) = (vec3(0.3, 0.2, -0.1), vec3(-0.1, 0.3, 0.2));
    for (i, &(body, state)) in bodies.iter().take(EDITED).enumerate() {
        let Some(MassProperties { mass, inertia, .. }) = world.mass_properties(body)? else { continue };
        // A lever arm of about the radius of gyration suits a body of any size.
        let arm = (inertia.x_axis.x / mass).sqrt();
        let point = state.position + arm * angular;
        // A body at one of the engine's limits refuses some of these edits, on both back ends alike.
        _ = match i % 8 {
            0 => world.apply_impulse_at(body, mass * linear, point),
            1 => world.apply_force_at(body, 10.0 * mass * linear, point),
            2 => world.apply_force(body, 10.0 * mass * linear),
            3 => world.apply_torque(body, 10.0 * mass * arm * angular),
            4 => world.set_linear_velocity(body, state.linear_velocity + linear),
            5 => world.set_angular_velocity(body, state.angular_velocity + angular),
            6 => world.set_position(body, state.position + 0.01 * linear),
            _ => world.set_rotation(body, Quat::from_scaled_axis(0.01 * angular) * state.rotation),
        };
    }
    bodies.iter().skip(1).next_back().map_or(Ok(()), |&(body, _)| world.remove_body(body))?;
    let runaway = BodyDesc::kinematic(Shape::sphere(0.5)).position(Vec3::Y * EDGE).linear_velocity(Vec3::Y * 600.0);
    world.add_body(runaway).map(drop)
}

fn use_penalty(world: &mut World) -> Result<()> {
    let penalty = Penalty::new(0.5 * world.stiffest_penalty()).damping(0.4).distance(0.002);
    // A body can be too light for any stiffness. The copies then step with their settings unchanged.
    _ = world.set_settings(world.settings().penalty(penalty));
    Ok(())
}
