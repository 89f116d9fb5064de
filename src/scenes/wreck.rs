//! `wreck:N`: a round tower, and a wrecking ball that swings into it along X.

use super::layouts::on_ground;
use super::{Scene, SceneJoint};
use crate::portable::{PortableQuat, rotation_about};
use crate::{BodyDesc, ColliderDesc, JointDesc, Shape};
use glam::{Vec3, vec3};
use std::f32::consts::{PI, TAU};

/// A brick's half extents, m: along the wall, up, and through it.
const BRICK: Vec3 = vec3(0.5, 0.25, 0.3);
/// The gap between the inner corners of neighbouring bricks, m.
const CLEARANCE: f32 = 0.02;
/// Bricks per layer as a fraction of √N, which makes the tower about twice as high as it is wide, and their minimum.
const GIRTH: f32 = 0.8;
const MIN_GIRTH: u32 = 6;
/// The ball's radius as a fraction of the tower's, and the links' radius as a fraction of the ball's.
const BALL: f32 = 0.4;
const LINK: f32 = 0.12;
const LINKS: usize = 12;
/// The density of the ball and the links, kg/m³.
const STEEL: f32 = 7800.0;
/// The chain's angle from the vertical at the start, rad.
const RELEASE: f32 = 1.2;
/// The ball's clearance above the ground, as a fraction of the tower's height.
const AIM: f32 = 0.1;

pub fn wreck(n: u32) -> Scene {
    let around = ((GIRTH * (n as f32).sqrt()) as u32).max(MIN_GIRTH);
    let radius = (BRICK.x + 0.5 * CLEARANCE) / libm::tanf(PI / around as f32) + BRICK.z;
    let mut scene = on_ground((0..n).map(|i| {
        // Each layer is rotated by half a brick, and the first begins on the ball's side.
        let layer = (i / around) as f32;
        let yaw = rotation_about(Vec3::Y, TAU * (((i % around) as f32 + 0.5 * (layer % 2.0)) / around as f32 - 0.25));
        let position = yaw.rotate(vec3(0.0, BRICK.y * (2.0 * layer + 1.0), radius));
        BodyDesc::dynamic(Shape::Cuboid { half_extents: BRICK }).position(position).rotation(yaw)
    }));
    let (height, ball) = (2.0 * BRICK.y * n.div_ceil(around) as f32, BALL * radius);
    // The pivot is over the near wall, and clear of its top.
    let length = height + 2.0 * radius;
    scene.append(pendulum(vec3(-radius, AIM * height + 2.0 * ball + length, 0.0), length, ball));
    scene
}

/// A chain of this length, with a ball of this radius beyond its end.
fn pendulum(pivot: Vec3, length: f32, ball: f32) -> Scene {
    let (tilt, pitch) = (rotation_about(Vec3::Z, -RELEASE), length / LINKS as f32);
    let along = |distance: f32| pivot + tilt.rotate(Vec3::NEG_Y) * distance;
    let steel = |shape, distance| {
        BodyDesc::dynamic(ColliderDesc::new(shape).density(STEEL)).position(along(distance)).rotation(tilt)
    };
    let links = (0..LINKS).map(|i| steel(Shape::capsule(LINK * ball, 0.4 * pitch), pitch * (i as f32 + 0.5)));
    let joint = |i: usize| SceneJoint::new(i.checked_sub(1), i, JointDesc::ball(along(pitch * i as f32)));
    let bodies = links.chain([steel(Shape::sphere(ball), length + ball)]);
    Scene { joints: (0..=LINKS).map(joint).collect(), ..Scene::of(bodies) }
}
