//! A body's mass properties, from what the file states and what its colliders give.

use crate::io::physics::description::Motion;
use crate::io::transform::{diagonal, signs};
use crate::{BodyDesc, BodyKind, ColliderDesc, LockedAxes, Mass, MassProperties, Result, Shape};
use glam::{Mat3, Vec3};

/// Replaces an infinite mass in kg, or three infinite moments in kg·m², where an axis lock would stop a moving body.
const HUGE: f32 = 1e12;
/// An infinite moment that no axis lock can replace becomes this many times the largest finite moment. With a larger
/// ratio, the finite moments would be lost in rounding.
const HEAVY: f32 = 1e4;
/// A body with no collider gets the mass properties of a ball with this radius in m and this mass in kg.
const BALL: (f32, f32) = (0.5, 1.0);
const LOCKS: [LockedAxes; 3] = [LockedAxes::ROTATION_X, LockedAxes::ROTATION_Y, LockedAxes::ROTATION_Z];

/// A body's kind. A dynamic body whose mass and inertia are both infinite cannot be pushed, so it becomes kinematic.
pub fn kind(motion: &Motion<'_>) -> BodyKind {
    let is_infinite =
        motion.mass == Some(f32::INFINITY) && motion.moments.iter().all(|moment| moment.is_none_or(f32::is_infinite));
    if motion.kind == BodyKind::Dynamic && is_infinite { BodyKind::Kinematic } else { motion.kind }
}

/// Sets the mass and axis locks of a dynamic body whose node has this scale. Returns how they differ from the file.
pub fn set_mass(
    body: &mut BodyDesc,
    motion: &Motion<'_>,
    scale: Mat3,
    solids: &[ColliderDesc],
) -> Result<Vec<&'static str>> {
    let mut caveats = Vec::new();
    let stated = motion.mass.filter(|mass| mass.is_finite());
    let lacks_moments = motion.moments.contains(&None);
    let mut properties: MassProperties = if solids.is_empty() {
        caveats.extend(motion.mass.is_none().then_some("has no collider and no mass, so it weighs 1 kg"));
        caveats.extend(lacks_moments.then_some("has no collider and no inertia, so it turns as a ball 1 m across"));
        Mass::Total(stated.unwrap_or(BALL.1)).resolve(&[Shape::sphere(BALL.0).into()])?.into()
    } else {
        stated.map_or(Mass::FromDensity, Mass::Total).resolve(solids)?.into()
    };
    if let Some(center) = motion.center.map(|center| scale * center) {
        let arm = std::mem::replace(&mut properties.center, center) - center;
        if motion.shifts_inertia {
            let outer = Mat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z);
            properties.inertia += (Mat3::IDENTITY * arm.length_squared() - outer) * properties.mass;
        }
    }
    if motion.moments != [None; 3] {
        let axes = Mat3::from_diagonal(signs(diagonal(scale))) * Mat3::from_quat(motion.axes);
        let computed = diagonal(axes.transpose() * properties.inertia * axes);
        let moments = Vec3::from([0, 1, 2].map(|axis| motion.moments[axis].unwrap_or(computed[axis])));
        let moments = finite_moments(body, moments, axes, &mut caveats);
        properties.inertia = axes * Mat3::from_diagonal(moments) * axes.transpose();
    } else if !motion.axes.is_near_identity() {
        caveats.push("has no inertiaDiagonal, so its inertiaOrientation is left out");
    }
    if motion.mass == Some(f32::INFINITY) {
        body.gravity_scale = 0.0;
        if body.linear_velocity == Vec3::ZERO {
            body.locked_axes = body.locked_axes | LockedAxes::TRANSLATION;
        } else {
            properties.mass = HUGE;
        }
    }
    body.mass = Mass::Given(properties);
    body.mass.validate().map(|()| caveats)
}

/// Replaces infinite moments, by axis locks if possible. Locks are about world axes, and stop any spin about them.
fn finite_moments(body: &mut BodyDesc, moments: Vec3, axes: Mat3, caveats: &mut Vec<&'static str>) -> Vec3 {
    let finite = moments.is_finite_mask();
    let largest = Vec3::select(finite, moments, Vec3::ZERO).max_element();
    let free: Vec<_> = (0..3).filter(|&axis| finite.test(axis)).map(|axis| body.rotation * axes.col(axis)).collect();
    let spin = body.angular_velocity;
    let is_world_axis = |axis: Vec3| (axis.abs() - axis.abs().round()).length() < 1e-4;
    let (locks, stand_in) = match free[..] {
        [] if spin == Vec3::ZERO => (LockedAxes::ROTATION, 1.0),
        [] => (LockedAxes::NONE, HUGE),
        // It can rotate about only one axis, so that axis stays fixed in the world.
        [axis] if is_world_axis(axis) && spin.cross(axis).length() <= 1e-4 * spin.length() => {
            let along = axis.abs().max_position();
            (LOCKS[(along + 1) % 3] | LOCKS[(along + 2) % 3], largest)
        }
        [_, _, _] => return moments,
        _ => {
            caveats.push("has an infinite moment of inertia, which is taken as 10,000 times its largest finite one");
            (LockedAxes::NONE, HEAVY * largest)
        }
    };
    body.locked_axes = locks;
    Vec3::select(finite, moments, Vec3::splat(stand_in))
}
