//! Layers, ignored pairs, conveyors and kinematic targets.

use crate::narrow_phase::solids::*;
use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyKind, ColliderDesc, Shape, World};

on_both! {
    fn two_colliders_meet_only_if_each_is_in_the_others_mask(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(ground().layers(0b0110).mask(0b1010)).position(Vec3::NEG_Y));
        let cases = [(0b0010, 0b0100, true), (0b1000, 0b0010, true), (0b0100, 0b0110, false), (0b1010, 0b1001, false)];
        // At the second speed a body passes the floor in one step, so CCD must apply the filter too.
        for (z, speed) in [(0.0, 0.0), (5.0, 300.0)] {
            let bodies = cases.map(|(layers, mask, _)| {
                let body = BodyDesc::dynamic(ball(0.5).layers(layers).mask(mask)).linear_velocity(Vec3::Y * -speed);
                add(&mut world, body.position([2.0 * layers as f32, 1.0, z]))
            });
            run(&mut world, 60);
            assert_eq!(bodies.map(|body| world.body(body).unwrap().position.y > -2.5), cases.map(|case| case.2));
        }
    }

    fn an_ignored_pair_passes_until_it_is_restored_or_removed(backend) {
        for shelf in [BodyDesc::fixed(Shape::cuboid(4.0, 0.1, 4.0)), BodyDesc::fixed(field(8.0, 4, |_, _| 0.1))] {
            let mut world = World::on(backend);
            let shelf = add(&mut world, shelf);
            let drop_at = |world: &mut World, x: f32| add(world, BodyDesc::dynamic(ball(0.2)).position([x, 1.0, 0.0]).linear_velocity(Vec3::Y * -50.0));
            let [ghost, restored, replaced] = [-2.0, 0.0, 2.0].map(|x| drop_at(&mut world, x));
            [ghost, restored, replaced].into_iter().for_each(|body| world.set_ignored(shelf, body, true).unwrap());
            world.set_ignored(restored, shelf, false).unwrap();
            world.remove_body(replaced).unwrap();
            let heir = drop_at(&mut world, 2.0);
            assert_eq!(heir.slot(), replaced.slot());
            assert!(world.set_ignored(shelf, replaced, true).is_err() && world.set_ignored(heir, heir, true).is_err());
            run(&mut world, 30);
            assert!(world.body(ghost).unwrap().position.y < -20.0);
            [restored, heir].into_iter().for_each(|body| assert_near!(world.body(body).unwrap().position.y, 0.3, 0.002));
        }
    }

    fn a_conveyor_drags_at_the_rate_of_its_friction(backend) {
        // The collider and its body are both rotated, so that the collider's X axis points along the world's -Z.
        let turn = Quat::from_rotation_y(std::f32::consts::FRAC_PI_4);
        for (floor, top) in floors(1.0) {
            for speed in [2.0, 0.01] {
                let mut world = World::on(backend);
                let belt = ColliderDesc::new(floor.clone()).rotation(turn).surface_velocity(Vec3::X * speed);
                add(&mut world, BodyDesc::fixed(belt).rotation(turn).position(Vec3::Y * -top));
                let parcel = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.4, 0.1, 0.4)).position(Vec3::Y * 0.1));
                run(&mut world, 10);
                assert_near!(world.body(parcel).unwrap().linear_velocity, Vec3::NEG_Z * speed.min(0.6 * G / 6.0), 0.03 * speed);
                run(&mut world, 80);
                assert_near!(world.body(parcel).unwrap().linear_velocity, Vec3::NEG_Z * speed, 0.01 * speed + 0.002);
            }
        }
    }

    fn a_platform_carries_its_load_by_target_as_by_velocity(backend) {
        let (velocity, spin) = (vec3(0.3, 0.2, 0.0), Vec3::Y * 0.25);
        for (floor, top) in floors(0.5) {
            for by_target in [false, true] {
                let mut world = World::on(backend);
                let platform = add(&mut world, BodyDesc::kinematic(ColliderDesc::new(floor.clone()).position(Vec3::Y * -top)));
                let load = add(&mut world, BodyDesc::dynamic(cube()).position([1.0, 0.5, 0.0]));
                run(&mut world, 60);
                assert!(world.body(load).unwrap().asleep);
                let pose = |time: f32| (velocity * time, Quat::from_scaled_axis(spin * time));
                for step in 1..=120 {
                    let (position, rotation) = pose(step as f32 * STEP);
                    if by_target {
                        world.set_target(platform, position, rotation).unwrap();
                    } else {
                        world.set_linear_velocity(platform, velocity).unwrap();
                        world.set_angular_velocity(platform, spin).unwrap();
                    }
                    run(&mut world, 1);
                }
                let ((position, rotation), state) = (pose(2.0), world.body(platform).unwrap());
                assert_near!(state.position, position, 1e-4);
                assert_near!(state.rotation, rotation, 1e-4);
                assert_near!(state.linear_velocity, velocity, 1e-3);
                // The load slips by v²/2μg, about a centimetre, as the platform starts.
                assert_near!(world.body(load).unwrap().position, position + rotation * vec3(1.0, 0.5, 0.0), 0.03);
                run(&mut world, 6);
                assert_near!(world.body(platform).unwrap().position, pose(if by_target { 2.0 } else { 2.1 }).0, 1e-4);
            }
        }
    }

    fn a_target_is_reached_in_one_step_however_far_it_turns(backend) {
        let (mut world, mut rng) = (World::on(backend), fastrand::Rng::with_seed(2));
        let arm = add(&mut world, BodyDesc::kinematic(cube()));
        for _ in 0..20 {
            let (position, rotation) = (any_vector(&mut rng, 5.0), any_rotation(&mut rng));
            world.set_target(arm, position, rotation).unwrap();
            run(&mut world, 1);
            assert_near!(world.body(arm).unwrap().position, position, 1e-4);
            assert_near!(world.body(arm).unwrap().rotation, rotation, 1e-4);
        }
        world.set_linear_velocity(arm, Vec3::X).unwrap();
        run(&mut world, 2);
        let state = world.body(arm).unwrap();
        assert_eq!((state.linear_velocity, state.angular_velocity), (Vec3::X, Vec3::ZERO));
        assert!(world.set_target(arm, Vec3::NAN, Quat::IDENTITY).unwrap_err().to_string().contains("target position"));
        world.set_kind(arm, BodyKind::Dynamic).unwrap();
        assert!(world.set_target(arm, Vec3::ZERO, Quat::IDENTITY).unwrap_err().to_string().contains("Kinematic"));
    }
}
