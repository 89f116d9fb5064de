//! The GPU's buffers grow automatically, and lose nothing when they do.

use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::{Backend, BodyDesc, Error, Shape, World, wgpu};

/// Balls of radius 0.5 in a cubic block, this far apart.
fn block(side: u32, pitch: f32) -> impl Iterator<Item = BodyDesc> {
    let cell = move |i: u32| vec3((i % side) as f32, (i / side % side) as f32, (i / side / side) as f32);
    (0..side.pow(3)).map(move |i| BodyDesc::dynamic(ball(0.5)).position(cell(i) * pitch + Vec3::Y))
}

/// A device whose storage bindings are limited to 256 KiB.
fn small_gpu() -> Backend {
    let (device, queue) = device(wgpu::Limits { max_storage_buffer_binding_size: 1 << 18, ..Default::default() });
    Backend::gpu_on(&device, &queue).unwrap()
}

/// Edits and steps with no read between them. The counts of pairs, contacts and high-degree bodies jump.
fn eventful_run(world: &mut World) {
    let balls = world.add_bodies(block(6, 3.0)).unwrap();
    for step in 0..14 {
        world.apply_impulse(balls[step], [100.0, 0.0, 0.0]).unwrap();
        world.apply_force(balls[0], [0.0, 0.0, 1e3 * step as f32]).unwrap();
        world.set_settings(world.settings().substeps(10 + step as u32)).unwrap();
        match step {
            3 => {
                balls.iter().zip(block(6, 0.55)).for_each(|(&ball, to)| world.set_position(ball, to.position).unwrap())
            }
            5 => world.remove_body(balls[100]).unwrap(),
            6 => _ = world.add_body(BodyDesc::dynamic(Shape::cuboid(3.0, 3.0, 3.0)).position(4.0 * Vec3::Y)).unwrap(),
            8 => _ = world.add_bodies(block(7, 0.3)).unwrap(),
            _ => {}
        }
        world.step().unwrap();
    }
    world.wait().unwrap();
}

#[test]
fn a_replayed_run_equals_one_that_had_enough_capacity() {
    let (mut tight, mut roomy) = (grounded(&gpu(), 0.6), grounded(&gpu(), 0.6));
    roomy.reserve(1000, 100_000);
    eventful_run(&mut tight);
    eventful_run(&mut roomy);
    assert!(tight.stats().replays >= 2);
    assert_eq!(roomy.stats().replays, 0);
    assert_eq!(tight.state_hash(), roomy.state_hash());
    assert_eq!(tight.contacts(), roomy.contacts());
    assert_eq!(tight.stats().steps, 14);
}

#[test]
fn a_scene_that_fills_gradually_grows_ahead_of_need() {
    // The block contracts until it has more pairs than the initial capacity.
    let mut world = weightless(&gpu());
    let closing = |ball: BodyDesc| BodyDesc::linear_velocity(ball.clone(), -0.1 * ball.position);
    let mut rng = fastrand::Rng::with_seed(4);
    let balls = block(6, 1.5).map(|ball| ball.clone().position(ball.position + any_vector(&mut rng, 0.2)));
    world.add_bodies(balls.map(closing)).unwrap();
    run(&mut world, 1);
    world.wait().unwrap();
    let bytes = world.stats().bytes;
    for _ in 0..300 {
        run(&mut world, 1);
        world.wait().unwrap();
    }
    assert!(world.stats().bytes > bytes);
    assert_eq!(world.stats().replays, 0);
}

#[test]
fn steps_move_only_edits_up_and_counts_down() {
    let mut world = scene(&gpu(), "wall:20");
    run(&mut world, 8);
    assert_eq!(world.stats().waits, 0);
    world.wait().unwrap();
    let quiet = world.stats();
    assert!(quiet.bytes_uploaded <= 256 && quiet.bytes_read_back <= 1024 && quiet.dispatches <= 150, "{quiet:?}");
    world.apply_force(world.handles().last().unwrap(), Vec3::X).unwrap();
    run(&mut world, 1);
    world.wait().unwrap();
    assert!((1..=64).contains(&(world.stats().bytes_uploaded - quiet.bytes_uploaded)));
}

#[test]
fn any_number_of_edits_to_one_body_arrive_in_order() {
    let mut world = weightless(&gpu());
    let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(1.0));
    for i in 0..3000 {
        world.apply_impulse(body, 0.125 * Vec3::X).unwrap();
        if i == 999 {
            world.set_linear_velocity(body, Vec3::Y).unwrap();
        }
    }
    run(&mut world, 1);
    assert_eq!(world.body(body).unwrap().linear_velocity, vec3(250.0, 1.0, 0.0));
    assert_eq!(world.stats().steps, 1);
}

#[test]
fn outgrowing_the_device_is_an_error_that_loses_nothing() {
    let small = small_gpu();

    // Too many pairs. On this device the edits take several batches.
    let mut world = weightless(&small);
    world.reserve(usize::MAX, usize::MAX);
    let balls = world.add_bodies(block(11, 3.0)).unwrap();
    run(&mut world, 2);
    balls.iter().zip(block(11, 0.2)).for_each(|(&ball, to)| world.set_position(ball, to.position).unwrap());
    world.set_linear_velocity(balls[7], Vec3::X).unwrap();
    let error = world.step().and_then(|()| world.wait()).unwrap_err();
    assert!(matches!(error, Error::DeviceLimit { limit: 262_144, .. }), "{error}");
    assert_eq!(world.body(balls[7]).unwrap().linear_velocity, Vec3::X);
    assert!(world.bodies().unwrap().iter().zip(block(11, 0.2)).all(|((_, now), to)| now.position == to.position));
    assert_eq!(world.stats().steps, 2);
    // Once the cause is removed, the world steps again.
    balls[8..].iter().for_each(|&ball| world.remove_body(ball).unwrap());
    run(&mut world, 1);
    assert!(!world.contacts().unwrap().is_empty());

    // Too many bodies. The world can still be read, and moved to the CPU.
    let last = *world.add_bodies(block(13, 3.0).map(|ball| ball.mass(1.0))).unwrap().last().unwrap();
    world.apply_impulse(last, Vec3::Z).unwrap();
    assert!(matches!(world.step(), Err(Error::DeviceLimit { .. })));
    let mut rescued = world.copy_to(&Backend::cpu()).unwrap();
    assert_eq!(rescued.state_hash(), world.state_hash());
    run(&mut rescued, 1);
    assert_eq!(rescued.body(last).unwrap().linear_velocity, Vec3::Z);
}

#[test]
fn a_target_outlasts_the_steps_that_were_left_out() {
    let mut world = weightless(&small_gpu());
    let door = add(&mut world, BodyDesc::kinematic(cube()).position([0.0, -9.0, 0.0]));
    let balls = world.add_bodies(block(11, 0.2)).unwrap();
    let target = vec3(0.5, -9.0, 0.0);
    world.set_target(door, target, Default::default()).unwrap();
    let error = (0..3).try_for_each(|_| world.step()).and_then(|()| world.wait()).unwrap_err();
    assert!(matches!(error, Error::DeviceLimit { .. }), "{error}");
    balls.iter().for_each(|&ball| world.remove_body(ball).unwrap());
    let copy = world.copy_to(&Backend::cpu()).unwrap();
    let restored = World::from_bytes(&world.to_bytes().unwrap(), &Backend::cpu()).unwrap();
    for mut world in [world, copy, restored] {
        run(&mut world, 3);
        assert_near!(world.body(door).unwrap().position, target, 1e-5);
        assert_eq!(world.stats().steps, 3);
    }
}

#[test]
fn a_device_that_cannot_run_the_shaders_is_refused() {
    let (device, queue) = device(wgpu::Limits::downlevel_defaults());
    let error = Backend::gpu_on(&device, &queue).unwrap_err().to_string();
    assert!(error.contains("limit") && !error.contains('\n'), "{error}");
}

#[test]
fn a_destroyed_device_gives_errors() {
    let (device, queue) = device(Default::default());
    let mut world = scene(&Backend::gpu_on(&device, &queue).unwrap(), "wall:3");
    run(&mut world, 2);
    device.destroy();
    assert!(matches!(world.step().and_then(|()| world.wait()), Err(Error::Gpu(_))));
    assert!(matches!(world.bodies(), Err(Error::Gpu(_))));
}

#[test]
fn capacity_is_never_sized_from_a_truncated_count() {
    let small = small_gpu();
    // One thread finds all the pairs, so the count stops exactly at the limit. 1,092 manifolds fit.
    for tiles in [1080, 1092, 1093, 1600] {
        let mut world = World::on(&small);
        let tile = |i: usize| BodyDesc::fixed(cube()).position([(i % 40) as f32 - 19.5, -0.5, (i / 40) as f32 - 19.5]);
        world.add_bodies((0..tiles).map(tile)).unwrap();
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(20.0, 0.5, 20.0)).position(0.5 * Vec3::Y));
        let contacts = world.step().and_then(|()| world.contacts()).map(|contacts| contacts.len());
        assert_eq!(contacts.ok(), Some(tiles).filter(|&tiles| tiles <= 1092));
    }
}

#[test]
fn a_replay_finishes_for_a_caller_who_only_polls() {
    let mut world = World::on(&gpu());
    world.add_bodies(block(6, 0.6)).unwrap();
    run(&mut world, 1);
    eventually(|| world.stats().steps == 1);
    assert!(world.stats().replays > 0 && world.stats().waits == 0);
}
