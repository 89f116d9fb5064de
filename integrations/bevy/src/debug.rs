//! Draws what the engine holds, as gizmos.

use crate::sync::{Hierarchy, Role};
use crate::{PhysicsWorld, RigidBody, probe::PROBE};
use bevy::color::palettes::css::{GRAY, LIME, ORANGE, YELLOW};
use bevy::prelude::*;
use std::f32::consts::TAU;
use tumble3d::{Shape, render::Overlays};

const CIRCLE_SEGMENTS: u32 = 24;
/// A half-space is shown as a grid that reaches this many metres each way.
const PLANE_REACH: i32 = 10;

/// Outlines the colliders: orange if they can move, grey asleep, green if static, and yellow for sensors. Swarms are left out.
#[derive(Debug, Clone, Copy, Default)]
pub struct PhysicsDebugPlugin;

/// The gizmo group of the outlines, for switching them off or changing their width.
#[derive(GizmoConfigGroup, Reflect, Debug, Default)]
pub struct PhysicsGizmos;

/// The engine's further debug lines, such as contacts and joints. There are none by default, since on a GPU they wait.
#[derive(Resource, Debug, Clone, Copy, Default)]
pub struct PhysicsDebug(pub Overlays);

impl Plugin for PhysicsDebugPlugin {
    fn build(&self, app: &mut App) {
        app.init_gizmo_group::<PhysicsGizmos>()
            .init_resource::<PhysicsDebug>()
            .add_systems(PostUpdate, draw.after(TransformSystems::Propagate));
    }
}

fn draw(physics: Res<PhysicsWorld>, debug: Res<PhysicsDebug>, hierarchy: Hierarchy, mut gizmos: Gizmos<PhysicsGizmos>) {
    if !gizmos.config.enabled {
        return;
    }
    for (&entity, link) in physics.links.bodies.iter().filter(|(_, link)| physics.is_enabled(link.handle) == Ok(true)) {
        let body = hierarchy.placement(entity, link.is_character()).pose;
        for collider in
            physics.colliders(link.handle).unwrap_or_default().iter().filter(|it| it.enabled && it.user_data != PROBE)
        {
            let color = match link.role {
                _ if collider.sensor => YELLOW,
                Role::Body(RigidBody::Static) => LIME,
                _ if link.is_asleep => GRAY,
                _ => ORANGE,
            };
            let frame = body * Isometry3d::new(collider.position, collider.rotation);
            outline(&collider.shape, frame, &mut |from, to| gizmos.line(from, to, color));
        }
    }
    for [from, to] in physics.debug_lines(debug.0).unwrap_or_default() {
        let [red, green, blue, alpha] = from.color;
        gizmos.line(from.position, to.position, Color::srgba_u8(red, green, blue, alpha));
    }
}

fn outline(shape: &Shape, frame: Isometry3d, draw: &mut dyn FnMut(Vec3, Vec3)) {
    let mut strip = |points: &[Vec3]| points.windows(2).for_each(|ends| draw(frame * ends[0], frame * ends[1]));
    let circle = |point: &dyn Fn(Vec2) -> Vec3| -> Vec<Vec3> {
        (0..=CIRCLE_SEGMENTS).map(|i| point(Vec2::from_angle(TAU * i as f32 / CIRCLE_SEGMENTS as f32))).collect()
    };
    let ring = |radius: f32, y: f32| circle(&|it| vec3(it.x * radius, y, it.y * radius));
    let mut triangles =
        |corners: &mut dyn Iterator<Item = [Vec3; 3]>| corners.for_each(|[a, b, c]| strip(&[a, b, c, a]));
    match *shape {
        Shape::Hull(ref hull) => {
            triangles(&mut hull.triangles().iter().map(|it| it.map(|i| hull.vertices()[i as usize])))
        }
        Shape::Mesh(ref mesh) => {
            triangles(&mut mesh.triangles().iter().map(|it| it.map(|i| mesh.vertices()[i as usize])))
        }
        Shape::Heightfield(ref field) => triangles(&mut (0..field.triangle_count()).filter_map(|i| field.triangle(i))),
        Shape::Sphere { radius } => outline(&Shape::capsule(radius, 0.0), frame, draw),
        Shape::Capsule { radius, half_height } => {
            [half_height, -half_height].into_iter().for_each(|y| strip(&ring(radius, y)));
            for across in [Vec3::X, Vec3::Z] {
                let point = |it: Vec2| across * it.x * radius + Vec3::Y * (it.y * radius + half_height.copysign(it.y));
                strip(&circle(&point));
            }
        }
        Shape::Cylinder { radius, half_height } | Shape::Cone { radius, half_height } => {
            let top = if matches!(shape, Shape::Cone { .. }) { 0.0 } else { radius };
            strip(&ring(radius, -half_height));
            strip(&ring(top, half_height));
            for side in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
                strip(&[side * radius - Vec3::Y * half_height, side * top + Vec3::Y * half_height]);
            }
        }
        Shape::Cuboid { half_extents } => {
            for (a, b) in [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)] {
                let ends = [vec3(-1.0, a, b), vec3(1.0, a, b)];
                for turn in [|it| it, Vec3::yzx, Vec3::zxy] {
                    strip(&ends.map(|end| turn(end) * half_extents));
                }
            }
        }
        Shape::Plane => {
            for (across, reach) in (-PLANE_REACH..=PLANE_REACH).map(|i| (i as f32, PLANE_REACH as f32)) {
                strip(&[vec3(across, 0.0, -reach), vec3(across, 0.0, reach)]);
                strip(&[vec3(-reach, 0.0, across), vec3(reach, 0.0, across)]);
            }
        }
        Shape::Compound(ref compound) => {
            for part in compound.parts() {
                outline(&part.shape, frame * Isometry3d::new(part.position, part.rotation), draw);
            }
        }
        _ => {}
    }
}
