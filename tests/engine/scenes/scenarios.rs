//! Kinds of bug that users have met in other engines. The expected values are worked out by hand.

use crate::support::*;
use std::f32::consts::FRAC_PI_2;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{Backend, BodyDesc, BodyHandle, LockedAxes, Shape, World};

/// The gap under a ball at the top of each bounce. Between steps the ball is taken to follow a parabola.
fn apexes(world: &mut World, ball: BodyHandle, radius: f32, steps: u32) -> Vec<f32> {
    let (mut apexes, mut rising) = (Vec::new(), false);
    for _ in 0..steps {
        run(world, 1);
        let state = world.body(ball).unwrap();
        if rising && state.linear_velocity.y <= 0.0 {
            apexes.push(state.position.y - radius + state.linear_velocity.y.powi(2) / (2.0 * G));
        }
        rising = state.linear_velocity.y > 0.0;
    }
    apexes
}

fn resting_capsule(backend: &Backend, steps: u32) {
    let mut world = World::on(backend);
    let floor = tumble3d::ColliderDesc::new(Shape::cuboid(10.0, 1.0, 10.0)).friction(0.5);
    add(&mut world, BodyDesc::fixed(floor).position(Vec3::NEG_Y));
    let capsule = BodyDesc::dynamic(tumble3d::ColliderDesc::new(Shape::capsule(5.0, 5.0)).friction(0.5)).mass(1.0);
    let capsule = add(&mut world, capsule.position([1.0, 5.0, 0.0]).rotation(Quat::from_rotation_x(FRAC_PI_2)));
    run(&mut world, 120);
    for _ in 120..steps {
        run(&mut world, 1);
        let state = world.body(capsule).unwrap();
        assert_near!(state.position.with_y(0.0), Vec3::X, 0.01);
        assert_near!(state.position.y, 5.0, 0.005);
        assert_near!(state.linear_velocity, Vec3::ZERO, 0.001);
    }
}

on_both! {
    fn elastic_ball_gains_no_height(backend) {
        let mut world = grounded(backend, 0.0);
        let ball = add(&mut world, BodyDesc::dynamic(ball(0.5).restitution(1.0)).mass(1.0).position([0.0, 2.5, 0.0]));
        let (apexes, mut before) = (apexes(&mut world, ball, 0.5, 3600), 2.0);
        assert!(apexes.len() >= 46, "a flight takes 1.28 s, but there were {}", apexes.len());
        for apex in apexes {
            assert!(apex <= 2.005 && apex >= 0.99 * before, "{apex} after {before}");
            before = apex;
        }
    }

    fn bin_of_elastic_balls_gains_no_energy(backend) {
        let mut world = grounded(backend, 0.0);
        for side in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
            let half = vec3(4.0, 50.0, 4.0) - 3.5 * side.abs();
            add(&mut world, BodyDesc::fixed(Shape::Cuboid { half_extents: half }).position(3.7 * side));
        }
        let mut rng = fastrand::Rng::with_seed(1);
        for i in 0..150 {
            let cell = vec3((i % 5) as f32 - 2.0, (i / 25) as f32 + 2.0, (i / 5 % 5) as f32 - 2.0);
            let ball = BodyDesc::dynamic(ball(0.5).restitution(1.0).friction(0.0)).mass(1.0);
            add(&mut world, ball.position(1.25 * cell + any_vector(&mut rng, 0.1)));
        }
        let start = energy(&world);
        for step in 0..1200 {
            run(&mut world, 1);
            assert!(energy(&world) <= start, "{} J in step {step}, from {start} J", energy(&world));
        }
    }

    fn resting_capsule_does_not_drift(backend) { resting_capsule(backend, 2000) }

    #[ignore = "four minutes on a software adapter"]
    fn resting_capsule_does_not_drift_in_50_minutes(backend) { resting_capsule(backend, 180_000) }

    fn free_spin_keeps_its_energy_and_flips(backend) {
        let mut world = weightless(backend);
        let plank = BodyDesc::dynamic(Shape::cuboid(0.1, 0.5, 1.0)).mass(12.0);
        let plank = add(&mut world, plank.angular_velocity([0.1, 10.0, 0.1]));
        let (start, mut flipped) = (momentum(&world).1, false);
        for _ in 0..600 {
            run(&mut world, 1);
            assert_near!(momentum(&world).1.length(), 40.4, 0.02 * 40.4);
            assert_near!(momentum(&world).1, start, 0.02 * 40.4);
            assert!((0.95 * 202.0..=1.01 * 202.0).contains(&energy(&world)));
            flipped |= (world.body(plank).unwrap().rotation * Vec3::Y).y < -0.9;
        }
        assert!(flipped);
    }

    fn fast_free_spin_gains_no_energy(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.5, 1.0)).mass(12.0).angular_velocity([1.0, 100.0, 1.0]));
        for _ in 0..600 {
            run(&mut world, 1);
            assert!(energy(&world) <= 1.01 * 20203.0);
        }
    }

    fn angular_impulse_with_locked_axes(backend) {
        for locks in [LockedAxes::ROTATION_X, LockedAxes::ROTATION_Z, LockedAxes::ROTATION_X | LockedAxes::ROTATION_Z] {
            let mut world = weightless(backend);
            let cube = add(&mut world, BodyDesc::dynamic(cube()).mass(6.0).locked_axes(locks));
            world.apply_angular_impulse(cube, [0.0, 2.0, 0.0]).unwrap();
            run(&mut world, 60);
            assert_near!(world.body(cube).unwrap().angular_velocity, 2.0 * Vec3::Y, 1e-4);
            assert_near!(world.body(cube).unwrap().rotation, Quat::from_rotation_y(2.0), 0.02);
        }
    }

    fn small_bounces_fade_out(backend) {
        let mut world = grounded(backend, 0.0);
        world.set_settings(world.settings().min_bounce_speed(0.3)).unwrap();
        let ball = add(&mut world, BodyDesc::dynamic(ball(0.1).restitution(0.75)).mass(1.0).position([0.0, 1.1, 0.0]));
        let apexes = apexes(&mut world, ball, 0.1, 240);
        for (i, expected) in [0.563f32, 0.316, 0.178, 0.100, 0.056, 0.032].into_iter().enumerate() {
            assert_near!(apexes[i], expected, (0.1 * expected).max(0.01));
        }
        for _ in 240..300 {
            assert_near!(world.body(ball).unwrap().linear_velocity, Vec3::ZERO, 1e-3);
            run(&mut world, 1);
        }
    }
}
