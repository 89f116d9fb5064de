//! Contacts that move within a step: turntables, drums and bodies that rock.

use crate::narrow_phase::solids::*;
use crate::support::*;
use std::f32::consts::TAU;
use tumble3d::JointAxis::AboutX;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// A collider that meets only those of the same rig, so that many rigs can stand in one place.
pub fn of_rig(shape: Shape, rig: u32) -> ColliderDesc {
    ColliderDesc::new(shape).friction(0.8).layers(1 << rig).mask(1 << rig)
}

/// A body at the origin that turns, kinematically or else by a motor with this torque.
fn rotor(world: &mut World, collider: ColliderDesc, spin: Vec3, torque: Option<f32>) -> BodyHandle {
    let Some(torque) = torque else { return add(world, BodyDesc::kinematic(collider).angular_velocity(spin)) };
    let body = add(world, BodyDesc::dynamic(collider).mass(200.0).angular_velocity(spin));
    let motor = Motor::velocity(spin.length(), torque);
    world.add_joint(None, body, JointDesc::hinge(Vec3::ZERO, spin.normalize()).motor(AboutX, motor)).unwrap();
    body
}

fn position_on(world: &World, rotor: BodyHandle, rider: BodyHandle) -> Vec3 {
    let [rotor, rider] = [rotor, rider].map(|body| world.body(body).unwrap());
    rotor.rotation.inverse() * (rider.position - rotor.position)
}

fn riding(collider: ColliderDesc, at: Vec3, spin: Vec3) -> BodyDesc {
    BodyDesc::dynamic(collider).position(at).linear_velocity(spin.cross(at)).angular_velocity(spin)
}

/// Balls and cubes in drums of 1.4 m with 2 cm walls: each drum, its rider and the rider's half size.
pub fn drums(world: &mut World) -> Vec<(BodyHandle, BodyHandle, f32)> {
    let mut rigs = Vec::new();
    for speed in [7.0, 10.0, 20.0, 30.0] {
        for (drum, torque) in
            [(hollow_box(0.7, 0.02), None), (crate_mesh(Vec3::splat(0.7)), None), (hollow_box(0.7, 0.02), Some(1e3))]
        {
            for shape in [Shape::sphere(0.05), Shape::cuboid(0.05, 0.05, 0.05)] {
                let (rig, spin) = (rigs.len() as u32, speed * vec3(0.0, 0.1, 1.0).normalize());
                let drum = rotor(world, of_rig(drum.clone(), rig), spin, torque);
                if torque.is_some() {
                    world.set_angular_velocity(drum, Vec3::ZERO).unwrap();
                }
                let rider = BodyDesc::dynamic(of_rig(shape, rig).restitution(0.2 * (rig % 3) as f32));
                rigs.push((drum, add(world, rider.position([0.02 * rig as f32 - 0.2, -0.5, 0.05])), 0.05));
            }
        }
    }
    rigs
}

on_both! {
    fn a_crate_stays_where_it_is_on_a_turntable(backend) {
        let (mut world, half, mut rigs) = (World::on(backend), vec3(4.0, 0.1, 4.0), Vec::new());
        let tables = [Shape::cuboid(4.0, 0.1, 4.0), Shape::cylinder(4.0, 0.1), brick(half)];
        let tables = tables.into_iter().flat_map(|table| [(table.clone(), None), (table, Some(1e5))]);
        for (table, torque) in tables.chain([(crate_mesh(half), None)]) {
            for (radius, speed, size) in [(3.0, 0.05, 0.2), (3.0, 0.5, 0.4), (1.0, 2.0, 0.2), (0.3, -4.0, 0.03)] {
                let (rig, at, spin) = (rigs.len() as u32, vec3(0.6 * radius, 0.1 + size, 0.8 * radius), speed * Vec3::Y);
                let table = rotor(&mut world, of_rig(table.clone(), rig), spin, torque);
                let rider = riding(of_rig(Shape::cuboid(size, size, size), rig), at, spin).mass(10.0);
                rigs.push((table, add(&mut world, rider), at));
            }
        }
        run(&mut world, 600);
        rigs.into_iter().for_each(|(table, rider, at)| assert_near!(position_on(&world, table, rider), at, 2e-3));
    }

    fn a_slab_stays_on_the_small_end_of_a_turning_arm(backend) {
        let (mut world, at) = (World::on(backend), vec3(2.0, 0.15, 0.0));
        let arm = rotor(&mut world, of_rig(Shape::cuboid(0.3, 0.1, 0.3), 0).position([2.0, 0.0, 0.0]), Vec3::Y, None);
        let slab = add(&mut world, riding(of_rig(Shape::cuboid(1.0, 0.05, 1.0), 0), at, Vec3::Y));
        run(&mut world, 600);
        assert_near!(position_on(&world, arm, slab), at, 2e-3);
    }

    // A solid ball that rolls on a turntable goes round a circle at 2/7 of the table's rate.
    fn a_ball_on_a_turntable_goes_round_a_circle(backend) {
        for speed in [3.5, 7.0] {
            let (mut world, at, velocity) = (World::on(backend), vec3(1.0, 0.2, 0.0), 0.5 * Vec3::X);
            rotor(&mut world, of_rig(Shape::cylinder(4.0, 0.1), 0), speed * Vec3::Y, None);
            let spin = Vec3::Y.cross(velocity - speed * Vec3::Y.cross(at)) / 0.1;
            let ball = BodyDesc::dynamic(of_rig(Shape::sphere(0.1), 0)).position(at);
            let ball = add(&mut world, ball.linear_velocity(velocity).angular_velocity(spin));
            let rate = speed * 2.0 / 7.0;
            let steps = (TAU / rate / STEP) as u32;
            let centre = at + Vec3::Y.cross(velocity) / rate;
            for quarter in 1..=4 {
                run(&mut world, steps / 4);
                let turn = glam::Quat::from_rotation_y(rate * STEP * (quarter * (steps / 4)) as f32);
                assert_near!(world.body(ball).unwrap().position, centre + turn * (at - centre), 0.01);
            }
        }
    }

    fn a_weighted_ball_gains_no_energy_as_it_rocks(backend) {
        let mut world = World::on(backend);
        world.set_settings(world.settings().sleep(false)).unwrap();
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).friction(0.8)));
        let toys = [(0.3, 0.03), (0.3, 0.55), (0.03, 0.3), (1.0, 0.8)];
        let toys: Vec<_> = toys.into_iter().zip(0..).map(|((radius, tilt), lane)| {
            let shell = ColliderDesc::new(Shape::sphere(radius)).density(10.0);
            let weight = ColliderDesc::new(Shape::sphere(radius / 3.0)).position(Vec3::Y * -0.5 * radius);
            let toy = BodyDesc::dynamic(shell).collider(weight).rotation(glam::Quat::from_rotation_z(tilt));
            (add(&mut world, toy.position([0.0, radius, 5.0 * lane as f32])), tilt)
        }).collect();
        for _ in 0..900 {
            run(&mut world, 1);
            for &(toy, tilt) in &toys {
                let now = (world.body(toy).unwrap().rotation * Vec3::Y).angle_between(Vec3::Y);
                assert!(now < 1.02 * tilt, "it was let go at {tilt} rad, and reaches {now}");
            }
        }
    }

    fn no_rod_leaves_a_drum(backend) {
        let (mut rng, mut world, mut rigs) = (fastrand::Rng::with_seed(1), World::on(backend), Vec::new());
        for (speed, torque) in [10.0, 20.0, 30.0].into_iter().flat_map(|speed| [(speed, None), (speed, Some(1e5))]) {
            let rig = rigs.len() as u32 / 5;
            let drum = rotor(&mut world, of_rig(hollow_box(0.7, 0.02), rig).layers(1 << (rig + 8)), speed * Vec3::Z, torque);
            for shape in [Shape::capsule(0.02, 0.15), Shape::capsule(0.005, 0.2), Shape::cylinder(0.005, 0.2), Shape::cuboid(0.002, 0.3, 0.002), Shape::cylinder(0.002, 0.3)] {
                let rod = BodyDesc::dynamic(of_rig(shape, rig).mask(1 << (rig + 8))).position(any_vector(&mut rng, 0.38));
                rigs.push((drum, add(&mut world, rod.rotation(any_rotation(&mut rng))), speed));
            }
        }
        for step in 0..300 {
            run(&mut world, 1);
            for (i, &(drum, rod, speed)) in rigs.iter().enumerate() {
                assert!(position_on(&world, drum, rod).abs().max_element() < 0.71, "rod {i} is out in step {step}");
                // A corner of the drum moves at `speed` m/s, and a plastic hit gives a body at most twice that.
                assert!(world.body(rod).unwrap().linear_velocity.length() < 2.0 * speed, "rod {i} is too fast in step {step}");
            }
        }
    }

    fn nothing_seeps_out_of_a_drum_in_a_minute(backend) {
        let mut world = World::on(backend);
        let rigs = drums(&mut world);
        run(&mut world, 3600);
        for (rig, (drum, rider, size)) in rigs.into_iter().enumerate() {
            let depth = position_on(&world, drum, rider).abs().max_element() + size - 0.7;
            assert!(depth < 0.01, "rider {rig} is {depth} m into the wall");
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_large_world_gets_room_for_turning_frames_by_one_replay() {
    let mut world = World::on(&gpu());
    let far =
        |i: u32| BodyDesc::dynamic(of_rig(Shape::sphere(0.1), 1)).position([(i % 64) as f32, 50.0, (i / 64) as f32]);
    world.add_bodies((0..3000).map(far)).unwrap();
    let (at, spin) = (vec3(1.0, 0.3, 0.0), 2.0 * Vec3::Y);
    let table = rotor(&mut world, of_rig(Shape::cuboid(2.0, 0.1, 2.0), 0), spin, None);
    let rider = add(&mut world, riding(of_rig(Shape::cuboid(0.2, 0.2, 0.2), 0), at, spin));
    run(&mut world, 30);
    assert_near!(position_on(&world, table, rider), at, 2e-4);
    assert_eq!(world.stats().replays, 1);
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = World::on(gpu);
    drums(&mut world);
    crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 150)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    let (right, wrong) = ("travel + (followed(after) - followed(before))", "travel");
    assert!(cross_check(&gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap()).is_some());
}
