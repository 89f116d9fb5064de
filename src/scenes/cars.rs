//! The car that the scenes share, and the `crash` scene.

use super::Scene;
use super::layouts::on_ground;
use crate::portable::{PortableQuat, rotation_about};
use crate::{BodyDesc, ColliderDesc, Shape, WheelDesc};
use glam::{Vec3, vec3};

/// The car's mass, kg.
const MASS: f32 = 1200.0;
/// The half extents of the chassis and the cabin, and the cabin's offset from the chassis, m.
const CHASSIS: Vec3 = vec3(0.85, 0.25, 2.1);
const CABIN: Vec3 = vec3(0.75, 0.25, 1.0);
const CABIN_OFFSET: Vec3 = vec3(0.0, 0.5, -0.3);
/// The cabin's density, kg/m³, against the chassis's 1,000: it is mostly air.
const CABIN_DENSITY: f32 = 200.0;
/// The front left wheel's mount, and a wheel's radius, m.
const MOUNT: Vec3 = vec3(0.8, -0.05, 1.35);
const WHEEL: f32 = 0.33;
/// The suspension's rest length in m, stiffness in N/m and damping in N·s/m.
const SUSPENSION: (f32, f32, f32) = (0.3, 30_000.0, 3000.0);
/// The steering angle at full lock, rad.
const STEERING: f32 = 0.55;
/// Torques on each wheel, N·m. The drive climbs a slope of 20°, and either brake can lock its wheel.
const DRIVE: f32 = 350.0;
const BRAKE: f32 = 1500.0;
/// The height of the car's origin when it rests on its suspension, m.
const RIDE_HEIGHT: f32 = WHEEL + SUSPENSION.0 - MOUNT.y - 0.25 * MASS * 9.81 / SUSPENSION.1;

/// Each crashing car's heading in rad and speed in m/s, and how far past the crossing it is at `MEETING`, m.
const COURSES: [(f32, f32, f32); 2] = [(1.57, 12.0, 0.5), (3.6, 15.0, -3.0)];
/// The approximate time of the collision, s.
const MEETING: f32 = 0.75;

/// The car of `crash:detailed` and `traffic`: 1,200 kg and 4.2 m long, with all wheels driven and a handbrake.
///
/// It faces +Z, and stands on its wheels on `y = 0`.
pub fn car() -> BodyDesc {
    let (length, stiffness, damping) = SUSPENSION;
    let wheel = |x: f32, z: f32| {
        WheelDesc::new(MOUNT * vec3(x, 1.0, z), WHEEL).suspension(length, stiffness, damping).drive(DRIVE).brake(BRAKE)
    };
    let wheels = [1.0, -1.0].map(|x| wheel(x, 1.0).steering(STEERING));
    let cabin = ColliderDesc::new(Shape::Cuboid { half_extents: CABIN }).position(CABIN_OFFSET);
    BodyDesc::dynamic(Shape::Cuboid { half_extents: CHASSIS })
        .collider(cabin.density(CABIN_DENSITY))
        .mass(MASS)
        .position(Vec3::Y * RIDE_HEIGHT)
        .wheels(wheels.into_iter().chain([1.0, -1.0].map(|x| wheel(x, -1.0).handbrake(BRAKE))))
}

/// The same car as one box that slides without friction.
fn sledge() -> BodyDesc {
    let half_extents = CHASSIS.with_y(0.5 * (RIDE_HEIGHT + CABIN_OFFSET.y + CABIN.y));
    let collider = ColliderDesc::new(Shape::Cuboid { half_extents }).friction(0.0);
    BodyDesc::dynamic(collider).mass(MASS).position(Vec3::Y * half_extents.y)
}

/// Level 1 is `crash:simple`, and level 2 is `crash:detailed`.
pub fn crash(level: u32) -> Scene {
    let body = if level == 1 { sledge() } else { car() };
    on_ground(COURSES.map(|(heading, speed, past)| {
        let yaw = rotation_about(Vec3::Y, heading);
        let start = body.position + yaw.rotate(Vec3::Z) * (past - speed * MEETING);
        body.clone().position(start).rotation(yaw).linear_velocity(yaw.rotate(Vec3::Z) * speed)
    }))
}
