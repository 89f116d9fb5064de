//! The ranges that `docs/limits.md` states. With `--nocapture` the CPU tests print its figures, in and out of range.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// Asserts the bound `most` for each value in `within`. The values in `beyond` run only on the CPU, with no bound.
fn sweep(backend: &Backend, name: &str, within: &[f32], beyond: &[f32], most: f32, measure: impl Fn(f32) -> f32) {
    let beyond = if backend.is_gpu() { &[] } else { beyond };
    let errors: Vec<_> = within.iter().chain(beyond).map(|&value| (value, measure(value))).collect();
    println!("{name}: {errors:.5?}");
    assert!(errors[..within.len()].iter().all(|&(_, error)| error <= most), "{name} is over {most}: {errors:?}");
    assert!(errors.iter().all(|(_, error)| error.is_finite()));
}

/// A column of cubes with these masses, each offset by 1% of an edge, on a plane through `origin`.
pub fn column(world: &mut World, origin: Vec3, edge: f32, masses: &[f32]) -> Vec<(BodyHandle, Vec3)> {
    add(world, BodyDesc::fixed(Shape::Plane).position(origin));
    let cubes = masses.iter().enumerate().map(|(i, &mass)| {
        let place = origin + edge * vec3(0.01 * (i % 2) as f32, 0.5 + i as f32, 0.0);
        let cube = Shape::Cuboid { half_extents: Vec3::splat(0.5 * edge) };
        (add(world, BodyDesc::dynamic(cube).mass(mass).position(place)), place)
    });
    cubes.collect()
}

/// The largest distance of any of these bodies from its given position after five seconds.
pub fn strayed(world: &mut World, bodies: &[(BodyHandle, Vec3)]) -> f32 {
    run(world, (5.0 / world.settings().time_step).round() as u32);
    bodies
        .iter()
        .map(|&(body, place)| world.body(body).unwrap().position_f64().distance(place.into()) as f32)
        .fold(0.0, f32::max)
}

pub fn sag(mut world: World, origin: Vec3, edge: f32, masses: &[f32]) -> f32 {
    let cubes = column(&mut world, origin, edge, masses);
    strayed(&mut world, &cubes)
}

/// Hangs a chain of 20 cm links with these masses from the origin. Returns the last link and its position.
pub fn chain(world: &mut World, masses: &[f32]) -> (BodyHandle, Vec3) {
    let mut last = None;
    for (i, &mass) in masses.iter().enumerate() {
        let place = -0.2 * (i as f32 + 0.5) * Vec3::Y;
        let link = add(world, BodyDesc::dynamic(ball(0.08)).mass(mass).position(place));
        world.add_joint(last.map(|(last, _)| last), link, JointDesc::ball(place + 0.1 * Vec3::Y)).unwrap();
        last = Some((link, place));
    }
    last.unwrap()
}

/// The masses of ten links of 1 kg and a load.
pub fn loaded(load: f32) -> Vec<f32> {
    [&[1.0; 10][..], &[load]].concat()
}

/// The relative error in the distance that a ball drifts in a second.
pub fn drift_error(backend: &Backend, origin: Vec3, speed: f32) -> f32 {
    let mut world = weightless(backend);
    let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).position(origin).linear_velocity(speed * Vec3::X));
    run(&mut world, 60);
    ((world.body(body).unwrap().position_f64() - origin.as_dvec3()).x as f32 / speed - 1.0).abs()
}

/// Drops one tilted body of each round or flat shape from its own size up. Returns the worst resting depth or gap.
fn landing_error(backend: &Backend, size: f32) -> f32 {
    let (mut world, half) = (World::on(backend), 0.5 * size);
    add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).rolling_resistance(0.2)));
    let (brick, capsule) =
        (crate::narrow_phase::solids::brick(Vec3::splat(half)), Shape::capsule(0.5 * half, 0.5 * half));
    let shapes = [Shape::sphere(half), Shape::cuboid(half, half, half), Shape::cylinder(half, half), capsule, brick];
    let bodies = (0..).zip(&shapes).map(|(i, shape)| {
        let body = BodyDesc::dynamic(shape.clone()).mass(1e4 * size).rotation(Quat::from_rotation_x(0.2));
        add(&mut world, body.position(size * vec3(3.0 * i as f32, 1.5, 0.0)))
    });
    let bodies: Vec<_> = bodies.collect();
    // The time of a fall grows with the square root of its height.
    run(&mut world, 120 * size.sqrt().max(1.0) as u32);
    let errors = bodies.iter().zip(&shapes).map(|(&body, shape)| {
        let state = world.body(body).unwrap();
        let pose = parry3d::math::Pose::from_parts(state.position, state.rotation);
        crate::narrow_phase::solids::reach(shape, &pose, Vec3::NEG_Y).abs()
    });
    errors.fold(0.0, f32::max)
}

/// Fires 40 bodies of 10 cm at a wall 1 cm thick, and returns how many tunnel through it.
fn escapes(backend: &Backend, speed: f32, spin: f32) -> f32 {
    let (mut world, mut rng) = (weightless(backend), fastrand::Rng::with_seed(2));
    add(&mut world, BodyDesc::fixed(Shape::cuboid(0.005, 1e3, 1e3)));
    for i in 0..40 {
        let shape = ColliderDesc::new(crate::narrow_phase::solids::any_convex(&mut rng, i, 0.05)).layers(2).mask(1);
        let body = BodyDesc::dynamic(shape).position(vec3(-0.1 - speed * STEP * rng.f32(), i as f32, 0.0));
        let body = body.linear_velocity(speed * Vec3::X).angular_velocity(any_vector(&mut rng, spin));
        add(&mut world, body.rotation(any_rotation(&mut rng)));
    }
    run(&mut world, 20);
    world.bodies().unwrap().iter().filter(|(_, state)| state.position.x > 0.0).count() as f32
}

/// Rests balls on a plane, each on a joint. Returns the worst height error.
fn crowd_error(backend: &Backend, count: usize) -> f32 {
    let (mut world, side) = (World::on(backend), count.isqrt());
    add(&mut world, BodyDesc::fixed(Shape::Plane));
    let place = |i: usize| vec3((i % side) as f32, 0.25, (i / side) as f32);
    let balls = world.add_bodies((0..count).map(|i| BodyDesc::dynamic(ball(0.25)).position(place(i)))).unwrap();
    let rope = JointDesc::rope(Vec3::ZERO, Vec3::ZERO, 2.0).local(Vec3::ZERO, Vec3::ZERO);
    world.add_joints(balls.chunks_exact(2).map(|two| (Some(two[0]), two[1], rope.clone()))).unwrap();
    run(&mut world, 4);
    assert_eq!(world.contacts().unwrap().len(), count);
    world.bodies().unwrap()[1..].iter().map(|(_, state)| (state.position.y - 0.25).abs()).fold(0.0, f32::max)
}

on_both! {
    fn sizes(backend) {
        let landing = |size| landing_error(backend, size) / size;
        sweep(backend, "landing, in sizes", &[0.01, 1.0, 100.0], &[0.001, 0.003, 1e3, 1e4], 0.005, landing);
        let stack = |edge| sag(World::on(backend), Vec3::ZERO, edge, &[1.0; 5]) / edge;
        sweep(backend, "five cubes, in edges", &[0.001, 0.02, 100.0], &[0.0005, 1e3, 1e4], 0.05, stack);
    }

    fn speeds(backend) {
        sweep(backend, "escapes by speed", &[10.0, 100.0, 1000.0], &[], 0.0, |speed| escapes(backend, speed, 0.0));
        sweep(backend, "escapes by spin", &[30.0, 1000.0], &[], 0.0, |spin| escapes(backend, 100.0, spin));
    }

    fn mass_ratios(backend) {
        let under = |ratio| sag(World::on(backend), Vec3::ZERO, 1.0, &[1.0, ratio]);
        sweep(backend, "heavy on light, m", &[100.0, 1000.0, 3e3, 1e4], &[1e5, 1e6], 0.05, under);
        let over = |ratio| sag(World::on(backend), Vec3::ZERO, 1.0, &[ratio, 1.0]);
        sweep(backend, "light on heavy, m", &[1e9], &[], 0.001, over);
        let stretch = |load| {
            let mut world = World::on(backend);
            let end = chain(&mut world, &loaded(load));
            strayed(&mut world, &[end])
        };
        sweep(backend, "a load on ten links, m", &[10.0, 100.0, 1e3, 1e4], &[1e5, 1e6], 0.002, stretch);
    }

    fn distances(backend) {
        let stack = |far| sag(World::on(backend), Vec3::splat(far), 1.0, &[1.0; 5]);
        sweep(backend, "five cubes, m", &[1e3, 1e5, 9e5], &[], 0.002, stack);
        for speed in [0.1, 1.0] {
            let error = |far| drift_error(backend, Vec3::splat(far), speed);
            sweep(backend, &format!("a drift at {speed} m/s"), &[100.0, 1e4, 1e5, 9e5], &[], 1e-4, error);
        }
    }

    fn time_steps(backend) {
        let stack = |rate: f32| {
            let mut world = World::on(backend);
            world.set_settings(Settings::default().time_step(rate.recip())).unwrap();
            sag(world, Vec3::ZERO, 1.0, &[1.0; 5])
        };
        sweep(backend, "five cubes by steps a second, m", &[20.0, 240.0], &[10.0, 5.0, 1.0], 0.01, stack);
    }

    fn heights(backend) {
        let stack = |count| sag(World::on(backend), Vec3::ZERO, 1.0, &vec![1.0; count as usize]);
        sweep(backend, "a column, m", &[40.0], &[60.0, 100.0], 0.06, stack);
    }

    fn counts(backend) {
        sweep(backend, "balls, m", &[1e5], &[1e6], 0.001, |count| crowd_error(backend, count as usize));
    }
}
