//! `medley:N`: lanes of set pieces with features that no other scene has, so the cross-check reaches every kernel.
//!
//! Each lane runs one step behind the previous one, so with five lanes a check of every fifth step sees every event.

use super::layouts::on_ground;
use super::{Scene, SceneJoint};
use crate::JointAxis::{AboutX, X};
use crate::portable::rotation_about;
use crate::{BodyDesc, ColliderDesc, JointDesc, Limit, LockedAxes, Motor, Shape, Spring};
use glam::{Vec3, vec3};

/// The distance between lanes along Z, and between set pieces along X, m.
const SPACING: f32 = 4.0;
/// After this many lanes the timing repeats, with another kind of shot.
const DELAYS: u32 = 5;
/// The default settings' time step in s, and gravity in m/s².
const STEP: f32 = 1.0 / 60.0;
const GRAVITY: f32 = 9.81;

pub fn medley(n: u32) -> Scene {
    let mut whole = Scene::default();
    for lane in 0..n {
        let delay = (lane % DELAYS) as f32 * STEP;
        let pieces = [shot(delay, lane / DELAYS % 3), beam(delay), bouncer(delay), sleepers(delay), machine()];
        for (place, mut piece) in (-2..).zip(pieces) {
            let origin = SPACING * vec3(place as f32, 0.0, lane as f32 - 0.5 * (n - 1) as f32);
            piece.bodies.iter_mut().for_each(|body| body.position += origin);
            for joint in &mut piece.joints {
                joint.desc.frames.iter_mut().for_each(|frame| frame.position += origin);
            }
            whole.append(piece);
        }
    }
    let mut scene = on_ground(whole.bodies);
    // The ground is body 0, so every other index moves up by one.
    let shifted = |joint: SceneJoint| SceneJoint::new(joint.first.map(|i| i + 1), joint.second + 1, joint.desc);
    scene.joints = whole.joints.into_iter().map(shifted).collect();
    scene
}

fn block(half: [f32; 3], position: [f32; 3]) -> BodyDesc {
    BodyDesc::dynamic(ColliderDesc::new(Shape::Cuboid { half_extents: half.into() }).contact_events(1.0))
        .position(position)
}

/// A ball that starts downwards at this speed, and passes `position` after this time.
fn falling(ball: ColliderDesc, position: [f32; 3], speed: f32, time: f32) -> BodyDesc {
    let height = (speed + 0.5 * GRAVITY * time) * time;
    BodyDesc::dynamic(ball).position(Vec3::from(position) + Vec3::Y * height).linear_velocity(Vec3::NEG_Y * speed)
}

fn ball(radius: f32) -> ColliderDesc {
    ColliderDesc::new(Shape::sphere(radius)).rolling_resistance(0.1).contact_events(1.0)
}

/// A fast ball knocks a small body at a thin wall. Body and wall had no contact as the step began, so CCD must stop it.
/// Kinds 0, 1 and 2 are a ball at a box, a ball at a mesh and a cylinder at a turning box.
fn shot(delay: f32, kind: u32) -> Scene {
    let wall = match kind {
        1 => Shape::mesh([[-1.5, 0.0, -1.5], [0.0, 0.0, 1.5], [1.5, 0.0, -1.5]], [[0, 1, 2]]).expect("a triangle"),
        _ => Shape::cuboid(1.5, 0.01, 1.5),
    };
    let shape = if kind == 2 { Shape::cylinder(0.05, 0.05) } else { Shape::sphere(0.05) };
    let wall = ColliderDesc::new(wall).layers(2);
    let wall = if kind == 2 { BodyDesc::kinematic(wall).angular_velocity(Vec3::Y) } else { BodyDesc::fixed(wall) };
    // The fast ball is masked to pass through the wall, so it crushes nothing against it.
    Scene::of([
        // Off its axis, a turning wall carries the body along.
        wall.position([if kind == 2 { 0.3 } else { 0.0 }, 1.0, 0.0]),
        falling(ball(0.05).mask(!2), [0.002, 1.4, 0.0], 90.0, delay + 2.2 * STEP),
        BodyDesc::dynamic(ColliderDesc { shape, ..ball(0.05) }).position([0.0, 1.3, 0.0]),
    ])
}

/// A weight lands on three welded blocks and breaks their weld to the world. They fall as one weld group.
fn beam(delay: f32) -> Scene {
    let blocks = [-0.6, 0.0, 0.6].map(|x| block([0.3, 0.1, 0.2], [x, 1.0, 0.0]));
    let weight = falling(ball(0.25), [0.5, 1.35, 0.1], 3.0, delay + 8.5 * STEP);
    let weld = |x: f32| JointDesc::weld(vec3(x, 1.0, 0.0));
    let joints = vec![
        SceneJoint::new(None, 0, weld(-0.9).breaks_at(5e3, 5e3)),
        SceneJoint::new(0, 1, weld(-0.3)),
        SceneJoint::new(1, 2, weld(0.3).breaks_at(1e6, 1e6)),
    ];
    Scene { joints, ..Scene::of(blocks.into_iter().chain([weight])) }
}

/// A ball bounces through a sensor and onto a conveyor.
fn bouncer(delay: f32) -> Scene {
    let belt = ColliderDesc::new(Shape::cuboid(1.2, 0.1, 1.0)).surface_velocity(Vec3::X * 0.5);
    Scene::of([
        BodyDesc::fixed(belt).position([0.0, 0.1, 0.0]),
        BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(1.2, 0.05, 1.0)).sensor()).position([0.0, 0.7, 0.0]),
        falling(ball(0.2).restitution(0.6), [-0.8, 0.4, 0.0], 0.0, delay + 24.5 * STEP),
    ])
}

/// Two cubes fall asleep, and a ball wakes them.
fn sleepers(delay: f32) -> Scene {
    let waker = falling(ball(0.2), [0.05, 1.2, 0.02], 0.0, delay + 60.5 * STEP);
    Scene::of([block([0.25; 3], [0.0, 0.25, 0.0]), block([0.25; 3], [0.03, 0.75, 0.01]), waker])
}

/// A motor turns an arm, along which a weight slides to its limit against a spring. Beside it, a kinematic turntable
/// carries a block whose tilt is locked.
fn machine() -> Scene {
    let motor = JointDesc::hinge([0.0, 2.0, 0.0], Vec3::Y).motor(AboutX, Motor::velocity(4.0, 400.0));
    let slider = JointDesc::slider([0.4, 2.0, 0.0], Vec3::X).limit(X, Limit::new(-0.1, 0.2));
    let slider = slider.motor(X, Motor::position(0.0, Spring::frequency(0.5, 0.2)));
    let table = BodyDesc::kinematic(Shape::cuboid(0.8, 0.1, 0.8)).position([0.0, 0.3, 0.0]).angular_velocity(Vec3::Y);
    let rider = block([0.2, 0.1, 0.15], [0.3, 0.5, 0.0]).rotation(rotation_about(Vec3::Y, 0.4));
    let bodies = [
        block([0.6, 0.05, 0.05], [0.2, 2.0, 0.0]),
        block([0.1; 3], [0.4, 2.0, 0.0]),
        table,
        rider.locked_axes(LockedAxes::ROTATION_X | LockedAxes::ROTATION_Z),
    ];
    Scene { joints: vec![SceneJoint::new(None, 0, motor), SceneJoint::new(0, 1, slider)], ..Scene::of(bodies) }
}
