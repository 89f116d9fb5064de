//! Contacts, against closed forms.

use crate::support::*;
use std::f32::consts::FRAC_PI_2;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{Backend, BodyDesc, BodyKind, ColliderDesc, Combine, LockedAxes, Shape, World};

/// Measures the friction coefficient between two colliders from the deceleration of a slide.
fn friction(backend: &Backend, floor: ColliderDesc, block: ColliderDesc) -> f32 {
    let mut world = World::on(backend);
    add(&mut world, BodyDesc::fixed(floor).position(Vec3::NEG_Y));
    let block = BodyDesc::dynamic(block).position(0.5 * Vec3::Y).linear_velocity([6.0, 0.0, 8.0]);
    let block = add(&mut world, block.locked_axes(LockedAxes::ROTATION));
    run(&mut world, 60);
    (10.0 - world.body(block).unwrap().linear_velocity.length()) / G
}

/// Measures the restitution between two colliders from a head-on hit.
fn restitution(backend: &Backend, wall: ColliderDesc, ball: ColliderDesc) -> f32 {
    let mut world = weightless(backend);
    add(&mut world, BodyDesc::fixed(wall));
    let ball = add(&mut world, BodyDesc::dynamic(ball).position(1.3 * Vec3::X).linear_velocity(-4.0 * Vec3::X));
    run(&mut world, 20);
    world.body(ball).unwrap().linear_velocity.x / 4.0
}

on_both! {
    fn momentum_is_conserved_in_free_collisions(backend) {
        let mut rng = fastrand::Rng::with_seed(7);
        for pairing in 0..9 {
            let mut world = weightless(backend);
            let bodies = [(pairing % 3, -1.0), (pairing / 3, 1.0)].map(|(kind, side)| {
                let collider = ColliderDesc::new(any_shape(&mut rng, kind, 0.8)).restitution(rng.f32());
                let body = BodyDesc::dynamic(collider).mass(between(&mut rng, 1.0, 10.0)).rotation(any_rotation(&mut rng));
                let body = body.position(1.5 * side * Vec3::X + any_vector(&mut rng, 0.05));
                add(&mut world, body.linear_velocity(-2.0 * side * Vec3::X).angular_velocity(any_vector(&mut rng, 1.0)))
            });
            let (before, start) = (momentum(&world), energy(&world));
            run(&mut world, 90);
            assert!(world.body(bodies[0]).unwrap().linear_velocity.distance(2.0 * Vec3::X) > 0.05, "no hit");
            assert_near!(momentum(&world).0, before.0, 1e-4);
            // Lever arms are fixed at the start of a step, so they are off by up to one step's travel.
            assert_near!(momentum(&world).1, before.1, 0.02 * before.1.length().max(10.0));
            assert!(energy(&world) <= start);
        }
    }

    fn an_elastic_hit_exchanges_velocities_by_mass(backend) {
        let mut world = weightless(backend);
        let ball = || BodyDesc::dynamic(ball(0.5).restitution(1.0));
        let light = add(&mut world, ball().mass(1.0).linear_velocity(4.0 * Vec3::X));
        let heavy = add(&mut world, ball().mass(3.0).position(2.03 * Vec3::X));
        run(&mut world, 30);
        assert_near!(world.body(light).unwrap().linear_velocity, -2.0 * Vec3::X, 1e-3);
        assert_near!(world.body(heavy).unwrap().linear_velocity, 2.0 * Vec3::X, 1e-3);
    }

    fn combine_rules_give_the_pairs_material(backend) {
        use Combine::*;
        let rules = [(GeometricMean, 0.4), (Average, 0.5), (Min, 0.2), (Multiply, 0.16), (Max, 0.8)];
        assert_near!(friction(backend, ground().friction(0.2), cube().friction(0.8)), 0.4, 0.003);
        assert_near!(restitution(backend, cube().restitution(0.2), ball(0.5).restitution(0.8)), 0.8, 0.003);
        for (i, (rule, expected)) in rules.into_iter().enumerate() {
            // The other collider has the previous rule in the list, which has the lower priority.
            let weaker = rules[i.saturating_sub(1)].0;
            let (floor, block) = (ground().friction(0.2).friction_combine(rule), cube().friction(0.8));
            assert_near!(friction(backend, floor, block.friction_combine(weaker)), expected, 0.003);
            let bouncy = ball(0.5).restitution(0.8).restitution_combine(rule);
            assert_near!(restitution(backend, cube().restitution(0.2), bouncy), expected, 0.003);
        }
    }

    fn a_sliding_ball_ends_up_rolling_at_five_sevenths(backend) {
        let mut world = grounded(backend, 0.6);
        let ball = add(&mut world, BodyDesc::dynamic(ball(0.5)).position(0.5 * Vec3::Y).linear_velocity(7.0 * Vec3::X));
        run(&mut world, 90);
        assert_near!(world.body(ball).unwrap().linear_velocity, 5.0 * Vec3::X, 0.01);
        assert_near!(world.body(ball).unwrap().angular_velocity, -10.0 * Vec3::Z, 0.02);
    }

    fn a_spinning_cube_is_slowed_by_friction_at_its_corners(backend) {
        let mut world = grounded(backend, 0.6);
        let cube = add(&mut world, BodyDesc::dynamic(cube()).position(0.5 * Vec3::Y).angular_velocity(10.0 * Vec3::Y));
        run(&mut world, 12);
        let braking = 0.6 * G * 0.5f32.sqrt() * 6.0;
        assert_near!(world.body(cube).unwrap().angular_velocity.y, 10.0 - 0.2 * braking, 0.1);
    }

    fn every_shape_rests_on_every_shape(backend) {
        let lying = |shape| ColliderDesc::new(shape).rotation(Quat::from_rotation_x(FRAC_PI_2));
        let shapes = [ball(0.5), lying(Shape::capsule(0.5, 1.0)), cube()];
        let mut world = World::on(backend);
        let tops: Vec<_> = (0..9).map(|i| {
            let place = Vec3::X * 4.0 * i as f32;
            add(&mut world, BodyDesc::fixed(shapes[i / 3].clone()).position(place));
            let upright = LockedAxes::TRANSLATION_X | LockedAxes::TRANSLATION_Z | LockedAxes::ROTATION;
            add(&mut world, BodyDesc::dynamic(shapes[i % 3].clone()).position(place + 2.0 * Vec3::Y).locked_axes(upright))
        }).collect();
        run(&mut world, 120);
        for top in tops {
            assert_near!(world.body(top).unwrap().position.y, 1.0, 1e-3);
        }
    }

    fn contacts_report_the_weight_that_they_carry(backend) {
        let mut world = grounded(backend, 0.6);
        add(&mut world, BodyDesc::dynamic(cube()).mass(3.0).position(0.5 * Vec3::Y));
        add(&mut world, BodyDesc::dynamic(ball(0.3)).mass(2.0).position(1.3 * Vec3::Y));
        run(&mut world, 120);
        let contacts = world.contacts().unwrap();
        assert_eq!(contacts.iter().map(|contact| contact.points.len()).collect::<Vec<_>>(), [4, 1]);
        for (contact, (mass, height)) in contacts.iter().zip([(5.0, 0.0), (2.0, 1.0)]) {
            assert_near!(contact.normal, Vec3::Y, 1e-4);
            assert_near!(contact.points.iter().map(|point| point.force).sum::<f32>(), mass * G, 0.01);
            assert_near!(contact.points[0].position.y, height, 1e-3);
        }
    }

    fn locked_axes_hold_in_contact(backend) {
        let mut world = World::on(backend);
        let tilt = Quat::from_rotation_z(0.5);
        add(&mut world, BodyDesc::fixed(ground().friction(0.0)).rotation(tilt).position(tilt * Vec3::NEG_Y));
        let mut drop = |z: f32, locks| add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 1.0, z]).locked_axes(locks));
        let on_rail = drop(0.0, LockedAxes::TRANSLATION_X | LockedAxes::ROTATION);
        let upright = drop(3.0, LockedAxes::ROTATION);
        let pinned = drop(6.0, LockedAxes::TRANSLATION | LockedAxes::ROTATION);
        let rider = add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 2.5, 6.0]));
        run(&mut world, 120);
        // The cube's lower right edge rests on the slope.
        assert_near!(world.body(on_rail).unwrap().position, vec3(0.0, 0.5 + 0.5 * 0.5f32.tan(), 0.0), 1e-3);
        assert_eq!(world.body(upright).unwrap().rotation, Quat::IDENTITY);
        assert!(world.body(upright).unwrap().position.x < -5.0);
        assert_eq!(world.body(pinned).unwrap().position, vec3(0.0, 1.0, 6.0));
        assert_near!(world.body(rider).unwrap().position, vec3(0.0, 2.0, 6.0), 2e-3);
    }

    fn a_kinematic_platform_carries_its_load(backend) {
        let mut world = World::on(backend);
        let velocity = vec3(0.5, 1.0, 0.0);
        let platform = add(&mut world, BodyDesc::kinematic(Shape::cuboid(2.0, 0.5, 2.0)).linear_velocity(velocity));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y).linear_velocity(velocity));
        run(&mut world, 180);
        assert_near!(world.body(platform).unwrap().position, 3.0 * velocity, 1e-4);
        assert_near!(world.body(load).unwrap().position, 3.0 * velocity + Vec3::Y, 2e-3);
    }

    fn nothing_hops_at_the_seams_of_a_tiled_floor(backend) {
        let lying = ColliderDesc::new(Shape::capsule(0.3, 0.4)).rotation(Quat::from_rotation_x(FRAC_PI_2));
        let shapes = [(ball(0.3), 0.3), (ball(1.5), 1.5), (lying, 0.3), (Shape::capsule(0.25, 0.65).into(), 0.9), (cube(), 0.5)];
        for speed in [0.4, 1.0, 2.0, 5.0, 10.0, 30.0] {
            let mut world = World::on(backend);
            let tile = |i: u32| BodyDesc::fixed(cube()).position([(i % 40) as f32, -0.5, (i / 40) as f32]);
            world.add_bodies((0..40 * 32).map(tile)).unwrap();
            let velocity = speed * vec3(1.0, 0.0, 0.1);
            let bodies: Vec<_> = (0..).zip(&shapes).map(|(lane, (collider, height))| {
                let body = BodyDesc::dynamic(collider.clone().friction(0.0)).locked_axes(LockedAxes::ROTATION);
                (add(&mut world, body.position([1.2, *height, 2.4 + 5.0 * lane as f32]).linear_velocity(velocity)), *height)
            }).collect();
            for _ in 0..70 {
                run(&mut world, 1);
                for &(body, height) in &bodies {
                    let state = world.body(body).unwrap();
                    let level = (state.position.y - height).abs() < 0.002 && state.linear_velocity.distance(velocity) < 0.05;
                    assert!(level, "{:?} at {speed} m/s: {state:?}", world.colliders(body).unwrap()[0].shape);
                }
            }
        }
    }

    fn a_ball_still_strikes_a_low_kerb(backend) {
        for speed in [2.0, 10.0, 60.0] {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(Shape::cuboid(0.02, 0.5, 1.0)).position([2.03, -0.45, 0.0]));
            let ball = add(&mut world, BodyDesc::dynamic(ball(0.3).friction(0.0)).position(0.3 * Vec3::Y).linear_velocity(speed * Vec3::X));
            run(&mut world, 90);
            // The ball hits the edge 5 cm above its own lowest point, and keeps its tangent velocity there.
            let normal = vec3(-(1.0 - (0.25f32 / 0.3).powi(2)).sqrt(), 0.25 / 0.3, 0.0);
            assert_near!(world.body(ball).unwrap().linear_velocity / speed, Vec3::X.reject_from(normal), 0.15);
        }
    }

    fn a_body_with_several_colliders_stands_on_them(backend) {
        let mut world = grounded(backend, 0.6);
        let top = BodyDesc::new(BodyKind::Dynamic).collider(Shape::cuboid(1.0, 0.05, 1.0));
        let leg = |x: f32, z: f32| ColliderDesc::new(Shape::capsule(0.05, 0.45)).position([x, -0.5, z]);
        let table = top.collider(leg(0.9, 0.9)).collider(leg(-0.9, 0.9)).collider(leg(0.0, -0.9));
        let table = add(&mut world, table.position(1.01 * Vec3::Y));
        run(&mut world, 120);
        assert_near!(world.body(table).unwrap().position, Vec3::Y, 2e-3);
        assert_eq!(world.stats().contacts, 3);
    }

    fn a_stack_is_not_kicked_when_the_substep_changes(backend) {
        let mut world = scene(backend, "column:5");
        run(&mut world, 120);
        world.set_settings(world.settings().substeps(17).time_step(1.0 / 50.0)).unwrap();
        for _ in 0..30 {
            run(&mut world, 1);
            assert!(world.bodies().unwrap().iter().all(|(_, state)| state.linear_velocity.length() < 0.03));
        }
    }
}
