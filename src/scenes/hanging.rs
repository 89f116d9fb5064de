//! Balls on ball joints, released horizontal. Rival engines are timed on the same layouts, so they never change.

use super::{Scene, SceneJoint};
use crate::{BodyDesc, ColliderDesc, JointDesc, Shape};
use glam::{Vec3, vec3};

/// The distance between ball centres, and the balls' radius, m.
const PITCH: f32 = 0.5;
const RADIUS: f32 = 0.2;
/// The balls' density, kg/m³.
const DENSITY: f32 = 1000.0;
/// The radius of the static ball that a chain hangs from, m.
const PEG: f32 = 0.01;

fn ball(position: Vec3, density: f32) -> BodyDesc {
    BodyDesc::dynamic(ColliderDesc::new(Shape::sphere(RADIUS)).density(density)).position(position)
}

/// A chain of `n` balls, whose last is `load` times as heavy as the others.
pub fn chain(n: u32, load: f32) -> Scene {
    let mut scene = Scene::of([BodyDesc::fixed(Shape::sphere(PEG))]);
    for i in 0..n as usize {
        let start = Vec3::X * PITCH * i as f32;
        let density = if i + 1 == n as usize { load * DENSITY } else { DENSITY };
        scene.bodies.push(ball(start + Vec3::X * 0.5 * PITCH, density));
        scene.joints.push(SceneJoint::new(i, i + 1, JointDesc::ball(start)));
    }
    scene
}

/// Ten small links that hang at 30 degrees from the vertical. The last is `load` times as heavy as the others, of 1 kg.
pub fn crane(load: u32) -> Scene {
    let (mut scene, link) = (Scene::of([BodyDesc::fixed(Shape::sphere(PEG))]), 0.2 * vec3(0.5, -0.866, 0.0));
    for i in 0..10 {
        let mass = if i == 9 { load as f32 } else { 1.0 };
        scene.bodies.push(BodyDesc::dynamic(Shape::sphere(0.08)).mass(mass).position(link * (i as f32 + 0.5)));
        scene.joints.push(SceneJoint::new(i, i + 1, JointDesc::ball(link * i as f32)));
    }
    scene
}

/// A net of `n` by `n` balls. Its rows run along X, and the first row hangs from the world.
pub fn net(n: u32) -> Scene {
    let (n, mut scene) = (n as usize, Scene::of([]));
    for i in 0..n * n {
        let (row, column) = (i / n, i % n);
        let center = PITCH * vec3(column as f32 - 0.5 * (n - 1) as f32, 0.0, row as f32 + 0.5);
        let behind = |axis: Vec3| JointDesc::ball(center - 0.5 * PITCH * axis);
        scene.bodies.push(ball(center, DENSITY));
        scene.joints.push(SceneJoint::new(i.checked_sub(n), i, behind(Vec3::Z)));
        scene.joints.extend((column > 0).then(|| SceneJoint::new(i - 1, i, behind(Vec3::X))));
    }
    scene
}
