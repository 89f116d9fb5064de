//! `demolition:N`: a welded building on two rows of columns, and a steel ball that goes through both along X.

use super::layouts::on_ground;
use super::{Scene, SceneJoint};
use crate::{BodyDesc, ColliderDesc, JointDesc, Shape};
use glam::{Vec3, vec3};

/// The size of a bay, m: one column, and the slab on top of it.
const BAY: Vec3 = vec3(2.0, 3.0, 1.4);
/// Half extents, m. They leave a gap of 2 cm to each neighbour.
const COLUMN: Vec3 = vec3(0.15, 1.38, 0.15);
const SLAB: Vec3 = vec3(0.99, 0.1, 0.69);
/// Densities, kg/m³.
const CONCRETE: f32 = 2400.0;
const STEEL: f32 = 7800.0;
/// The breaking force and torque, over the weight on a ground-floor column.
const STRENGTH: [f32; 2] = [3.0, 0.5];
const MAX_STOREYS: usize = 12;
/// The ball's radius in m, and its speed in m/s.
const RADIUS: f32 = 1.0;
const SPEED: f32 = 35.0;

pub fn demolition(n: u32) -> Scene {
    let storeys = (n as usize / 8).isqrt().clamp(2, MAX_STOREYS);
    let bays = 2 * (n as usize).div_ceil(4 * storeys);
    let weight = 9.81 * CONCRETE * 8.0 * (COLUMN.element_product() + SLAB.element_product()) * storeys as f32;
    let weld = |point: Vec3| JointDesc::weld(point).breaks_at(STRENGTH[0] * weight, STRENGTH[1] * weight);
    let mut building = Scene::of([]);
    // Each storey has its columns and then its slabs.
    for i in 0..n as usize {
        let (layer, bay) = (i / bays, i % bays);
        let foot = BAY * vec3((bay / 2) as f32 - 0.25 * bays as f32, (layer / 2) as f32, (bay % 2) as f32);
        let (half_extents, bottom) = if layer % 2 == 0 { (COLUMN, 0.0) } else { (SLAB, BAY.y - 2.0 * SLAB.y - 0.02) };
        let (bottom, part) = (foot + Vec3::Y * bottom, ColliderDesc::new(Shape::Cuboid { half_extents }));
        let center = bottom + Vec3::Y * (half_extents.y + 0.01);
        building.bodies.push(BodyDesc::dynamic(part.density(CONCRETE)).position(center));
        building.joints.push(SceneJoint::new(i.checked_sub(bays), i, weld(bottom)));
        for (back, axis, has_neighbor) in [(1, Vec3::Z, bay % 2 == 1), (2, Vec3::X, bay >= 2)] {
            let seam = || SceneJoint::new(i - back, i, weld(center - 0.5 * BAY * axis));
            building.joints.extend((layer % 2 == 1 && has_neighbor).then(seam));
        }
    }
    let start = vec3(building.bodies[0].position.x - 0.5 * SPEED, RADIUS, 0.5 * BAY.z);
    let ball = BodyDesc::dynamic(ColliderDesc::new(Shape::sphere(RADIUS)).density(STEEL).rolling_resistance(0.05));
    let ball = ball.position(start).linear_velocity(SPEED * Vec3::X).angular_velocity(SPEED / RADIUS * Vec3::NEG_Z);
    let mut scene = on_ground([ball]);
    scene.append(building);
    scene
}
