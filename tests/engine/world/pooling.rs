//! Disabled bodies, colliders and joints.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::render::BodyPose;
use tumble3d::*;

fn restored(world: &World) -> World {
    let copy = World::from_bytes(&world.to_bytes().unwrap(), world.backend()).unwrap();
    assert!(copy.to_bytes().unwrap() == world.to_bytes().unwrap());
    copy
}

/// Steps, and checks that a body then has the speed of a free fall from rest.
#[track_caller]
fn assert_falls(world: &mut World, body: BodyHandle) {
    run(world, 6);
    assert_near!(world.body(body).unwrap().linear_velocity.y, -6.0 * G * STEP, 1e-3);
}

fn fall_asleep(world: &mut World) {
    run(world, 60);
    world.wait().unwrap();
    assert_eq!(world.stats().awake, 0);
}

on_both! {
    fn a_disabled_body_is_out_of_the_world_until_it_is_enabled(backend) {
        for kind in [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic] {
            let mut world = grounded(backend, 0.5);
            let base = add(&mut world, BodyDesc::new(kind).collider(cube()).position(Vec3::Y * 0.5));
            let top = add(&mut world, BodyDesc::dynamic(cube().contact_events(0.0)).position(Vec3::Y * 1.5));
            fall_asleep(&mut world);
            world.take_events();
            let place = world.body(base).unwrap().position;
            world.set_enabled(base, false).unwrap();
            world.apply_impulse(base, Vec3::X * 1e4).and(world.apply_force(base, Vec3::X * 1e5)).unwrap();
            assert_falls(&mut world, top);
            assert_eq!(world.take_events().contacts().iter().map(|it| it.began).collect::<Vec<_>>(), [false]);
            assert_eq!((world.body(base).unwrap().position, world.stats().awake), (place, 1));
            assert_eq!(world.poses().unwrap()[base.slot() as usize].flags, BodyPose::LIVE | BodyPose::DISABLED);
            let ray = [Ray::new([-5.0, 0.3, 0.0], Vec3::X, 20.0)];
            assert_eq!(world.cast_rays(&ray, &Filter::new()).unwrap(), [None]);

            let velocity = if kind == BodyKind::Static { Vec3::ZERO } else { vec3(0.0, 0.0, 3.0) };
            world.set_pose(base, [4.0, 0.7, 0.0], Quat::from_rotation_y(1.0)).unwrap();
            world.set_linear_velocity(base, velocity).unwrap();
            run(&mut world, 2);
            let mut world = restored(&world);
            assert_eq!(world.is_enabled(base), Ok(false));
            world.set_enabled(base, true).unwrap();
            run(&mut world, 1);
            assert_near!(world.body(base).unwrap().position.with_y(0.0), Vec3::X * 4.0 + velocity * STEP, 1e-5);
            assert_eq!(world.cast_rays(&ray, &Filter::new()).unwrap()[0].unwrap().collider.body, base);
        }
    }

    fn a_disabled_collider_keeps_its_mass_and_bears_nothing(backend) {
        let mut world = grounded(backend, 0.5);
        let body = add(&mut world, BodyDesc::dynamic(cube()).collider(cube().position(Vec3::Y)).position(Vec3::Y * 0.5));
        let (leg, mass) = (world.colliders_of(body).unwrap()[0], world.mass_properties(body).unwrap());
        fall_asleep(&mut world);
        world.set_collider_enabled(leg, false).unwrap();
        let mut world = restored(&world);
        assert_falls(&mut world, body);
        run(&mut world, 50);
        assert_near!(world.body(body).unwrap().position.y, -0.5, 2e-3);
        assert_eq!(world.mass_properties(body).unwrap(), mass);
        world.set_collider_enabled(leg, true).and(world.set_position(body, Vec3::Y * 0.5)).unwrap();
        run(&mut world, 20);
        assert_near!(world.body(body).unwrap().position.y, 0.5, 2e-3);
    }

    fn a_joint_holds_only_while_it_and_its_bodies_are_enabled(backend) {
        for (desc, by_body) in [JointDesc::weld(Vec3::Y * 4.0), JointDesc::ball(Vec3::Y * 4.0)].into_iter().flat_map(|it| [(it.clone(), false), (it, true)]) {
            let mut world = World::on(backend);
            let [hook, lamp] = [5.0, 3.0].map(|y| add(&mut world, BodyDesc::dynamic(ball(0.2)).mass(2.0).position(Vec3::Y * y)));
            world.add_joint(None, hook, JointDesc::ball(Vec3::Y * 6.0)).unwrap();
            let joint = world.add_joint(hook, lamp, desc.breaks_at(1e4, 1e4)).unwrap();
            let switch = |world: &mut World, on| if by_body { world.set_enabled(hook, on) } else { world.set_joint_enabled(joint, on) };
            fall_asleep(&mut world);
            switch(&mut world, false).unwrap();
            let mut copy = restored(&world);
            assert_falls(&mut world, lamp);
            assert_falls(&mut copy, lamp);
            assert_eq!((world.joint_state(joint).unwrap().force, world.state_hash()), (Vec3::ZERO, copy.state_hash()));
            copy.set_position(lamp, Vec3::Y * 3.0).and(copy.set_linear_velocity(lamp, Vec3::ZERO)).unwrap();
            switch(&mut copy, true).unwrap();
            run(&mut copy, 20);
            assert_near!(copy.joint_state(joint).unwrap().force.y, 2.0 * G, 0.05);
        }
    }

    fn a_disabled_joint_lets_its_bodies_collide(backend) {
        let mut world = World::on(backend);
        let post = add(&mut world, BodyDesc::fixed(cube()));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y * 1.01));
        let weld = world.add_joint(post, load, JointDesc::weld(Vec3::Y)).unwrap();
        run(&mut world, 3);
        world.set_joint_enabled(weld, false).unwrap();
        run(&mut world, 20);
        assert_near!(world.body(load).unwrap().position.y, 1.0, 1e-3);
    }

    fn a_gear_lets_go_with_its_joint_and_meshes_where_it_then_is(backend) {
        let mut world = World::on(backend);
        let [(first, a), (second, b)] = [0.0, 3.0].map(|x| {
            let body = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::X * x));
            (body, world.add_joint(None, body, JointDesc::slider(Vec3::X * x, Vec3::Y)).unwrap())
        });
        world.set_gear(a, b, GearDesc::new(-1.0)).unwrap();
        fall_asleep(&mut world);
        world.set_enabled(first, false).unwrap();
        assert_falls(&mut world, second);
        let place = world.body(second).unwrap().position;
        world.set_linear_velocity(second, Vec3::ZERO).and(world.set_enabled(first, true)).unwrap();
        run(&mut world, 20);
        assert_near!(world.body(second).unwrap().position, place, 1e-3);
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_while_things_are_switched() {
    let mut world = scene(&gpu(), "ragdolls:2");
    let (bodies, joints): (Vec<_>, Vec<_>) = (world.handles().collect(), world.joints().collect());
    for enabled in [false, true] {
        world.set_enabled(bodies[bodies.len() - 3], enabled).and(world.set_joint_enabled(joints[2], enabled)).unwrap();
        assert_eq!(crate::cross_checks::failure_in_any_step(&mut world, 3), None);
    }
}
