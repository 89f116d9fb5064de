//! Bodies that spin, roll or rock on the ground: tops, fast rollers, coins and rods.

use crate::support::*;
use fastrand::Rng;
use std::f32::consts::{FRAC_PI_2, PI, TAU};
use tumble3d::glam::{Quat, Vec3, Vec3Swizzles, vec3};
use tumble3d::*;

/// A 1 kg disc on a ball tip, with its centre 0.1 m above the tip.
fn top(tilt: f32, spin: f32, z: f32) -> BodyDesc {
    let (disc, lean) =
        (ColliderDesc::new(Shape::cylinder(0.2, 0.01)).position(0.1 * Vec3::Y), Quat::from_rotation_z(tilt));
    let body = BodyDesc::dynamic(disc).collider(ball(0.002)).mass(1.0).position([0.0, 0.002, z]);
    body.rotation(lean).angular_velocity(lean * Vec3::Y * spin)
}

fn axis(world: &World, body: BodyHandle) -> Vec3 {
    world.body(body).unwrap().rotation * Vec3::Y
}

on_both! {
    fn a_top_keeps_its_spin_and_its_tilt_and_precesses(backend) {
        for friction in [0.0, 0.6] {
            let mut world = grounded(backend, friction);
            let cases = [(0.35, 200.0), (0.35, 100.0), (0.17, 60.0), (0.25, 400.0)];
            let mut tops: Vec<_> = cases.into_iter().zip(0..).map(|((tilt, spin), lane)| {
                (add(&mut world, top(tilt, spin, 5.0 * lane as f32)), tilt, spin, 0.0)
            }).collect();
            for _ in 0..300 {
                let before: Vec<_> = tops.iter().map(|top| axis(&world, top.0).xz()).collect();
                run(&mut world, 1);
                tops.iter_mut().zip(before).for_each(|(top, before)| top.3 += axis(&world, top.0).xz().angle_to(before));
            }
            for (top, tilt, spin, precession) in tops {
                assert_near!(world.body(top).unwrap().angular_velocity.length() / spin, 1.0, 0.01);
                assert_near!(axis(&world, top).angle_between(Vec3::Y), tilt, 0.02);
                assert_near!(precession / 5.0 / (G * 0.1 / (0.02 * spin)), 1.0, 0.05);
            }
        }
    }

    fn a_cone_spins_on_its_point(backend) {
        let (mut world, lean) = (grounded(backend, 0.6), Quat::from_rotation_z(0.1));
        let cone = ColliderDesc::new(Shape::cone(0.05, 0.025)).rotation(Quat::from_rotation_x(PI));
        let cones = [100.0, 150.0, 300.0].map(|spin| {
            let body = BodyDesc::dynamic(cone.clone()).position([0.0, 0.026, 0.01 * spin]).rotation(lean);
            (add(&mut world, body.angular_velocity(lean * Vec3::Y * spin)), spin)
        });
        run(&mut world, 600);
        for (cone, spin) in cones {
            assert_near!(world.body(cone).unwrap().angular_velocity.length() / spin, 1.0, 0.05);
            assert!(axis(&world, cone).angle_between(Vec3::Y) < 0.25);
        }
    }

    fn a_fast_roller_stays_on_the_floor(backend) {
        let (mut world, mut rollers) = (World::on(backend), Vec::new());
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).friction(0.6)));
        let cylinders = [(0.1, 0.3), (0.3, 0.05), (0.007, 0.025), (0.05, 0.05)].map(|(radius, half)| (Shape::cylinder(radius, half), radius));
        for (shape, radius) in cylinders.into_iter().chain([(Shape::capsule(0.1, 0.3), 0.1)]) {
            for speed in [35.0, 85.0, 100.0, 250.0, 400.0, 600.0, 950.0].map(|spin| spin * radius) {
                let body = BodyDesc::dynamic(shape.clone()).rotation(Quat::from_rotation_x(FRAC_PI_2));
                let body = body.position([-150.0, radius, 2.0 * rollers.len() as f32]).linear_velocity(speed * Vec3::X);
                rollers.push((add(&mut world, body.angular_velocity([0.001, 0.002, -speed / radius])), radius));
            }
        }
        for _ in 0..420 {
            run(&mut world, 1);
            rollers.iter().for_each(|&(roller, radius)| assert_near!(world.body(roller).unwrap().position.y, radius, 0.001));
        }
    }

    fn a_weighted_roller_gains_no_energy_as_it_rocks(backend) {
        for shape in [Shape::capsule(0.3, 0.3), Shape::cylinder(0.3, 0.3)] {
            let mut world = grounded(backend, 0.6);
            let shell = ColliderDesc::new(shape).density(10.0).rotation(Quat::from_rotation_x(FRAC_PI_2));
            let toy = BodyDesc::dynamic(shell).collider(ball(0.1).position(Vec3::Y * -0.15)).position(0.3 * Vec3::Y);
            let toy = add(&mut world, toy.rotation(Quat::from_rotation_z(0.4)));
            let tilts: Vec<_> = (0..600).map(|_| { run(&mut world, 1); axis(&world, toy).angle_between(Vec3::Y) }).collect();
            assert!(tilts.iter().all(|&tilt| tilt < 0.405) && tilts[500..].iter().any(|&tilt| tilt > 0.33));
        }
    }

    fn dropped_coins_lie_flat_and_fall_asleep(backend) {
        let (mut rng, mut world, mut coins) = (Rng::with_seed(1), grounded(backend, 0.5), Vec::new());
        for (radius, half) in [(0.012, 0.001), (0.02, 0.00165), (0.04, 0.002)] {
            for height in [0.05, 1.0].into_iter().flat_map(|height| [height; 20]) {
                let lean = Quat::from_rotation_y(TAU * rng.f32()) * Quat::from_rotation_z(0.5);
                let place = vec3((coins.len() % 11) as f32 - 5.0, height + 0.02 * rng.f32(), (coins.len() / 11) as f32 - 5.0);
                coins.push((add(&mut world, BodyDesc::dynamic(Shape::cylinder(radius, half)).position(place).rotation(lean)), half));
            }
        }
        run(&mut world, 600);
        for (coin, half) in coins {
            let state = world.body(coin).unwrap();
            assert!(state.asleep && axis(&world, coin).y.abs() > 0.9999 && (state.position.y - half).abs() < 0.1 * half, "{state:?}");
        }
    }

    fn a_thrown_rod_gains_no_energy_and_keeps_out_of_the_floor(backend) {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(5), weightless(backend));
        add(&mut world, BodyDesc::fixed(Shape::Plane));
        let rods: Vec<_> = (0..108).map(|i| {
            let ((radius, half), spin) = ([(0.02, 0.15), (0.005, 0.2), (0.002, 0.3)][i % 3], [5.0, 20.0][i / 3 % 2]);
            let shape = [Shape::capsule(radius, half), Shape::cuboid(radius, half, radius), Shape::cylinder(radius, half)][i / 6 % 3].clone();
            let rod = BodyDesc::dynamic(shape).mass(1.0).position([5.0 * (i % 10) as f32, 0.4, 5.0 * (i / 10) as f32]);
            let rod = rod.rotation(any_rotation(&mut rng)).angular_velocity(any_vector(&mut rng, spin));
            (add(&mut world, rod.linear_velocity(any_vector(&mut rng, 4.0).with_y(-4.0))), half)
        }).collect();
        let mut least: Vec<_> = rods.iter().map(|&(rod, _)| energy_of(&world, rod)).collect();
        for step in 0..30 {
            run(&mut world, 1);
            for (i, (&(rod, half), least)) in rods.iter().zip(&mut least).enumerate() {
                let depth = axis(&world, rod).y.abs() * half - world.body(rod).unwrap().position.y;
                assert!(depth < 0.02, "rod {i} is {depth} m deep in step {step}");
                assert!(energy_of(&world, rod) < 1.02 * *least, "rod {i} has {} J after {least} J", energy_of(&world, rod));
                *least = least.min(energy_of(&world, rod));
            }
        }
    }

    fn a_rod_tumbles_alike_however_fast_it_twists(backend) {
        let mut world = weightless(backend);
        let rod = |twist: f32| BodyDesc::dynamic(Shape::cylinder(0.002, 0.3)).position(twist * Vec3::Z).angular_velocity([0.0, twist, 5.0]);
        let rods = [0.0, 100.0, 400.0, 900.0].map(|twist| add(&mut world, rod(twist)));
        run(&mut world, 12);
        // The twist's momentum tilts the tumble by at most 0.012 rad.
        rods.into_iter().for_each(|rod| assert_near!(axis(&world, rod), vec3(-(1f32.sin()), 1f32.cos(), 0.0), 0.01));
    }

    fn a_heap_of_thin_rods_falls_asleep(backend) {
        let (mut rng, mut world, mut rods) = (Rng::with_seed(2), grounded(backend, 0.5), Vec::new());
        for (heap, half) in [1.0, 1.0, 0.4, 0.1].into_iter().enumerate() {
            for i in 0..20 {
                let place = any_vector(&mut rng, 0.3).with_y(1.0 + 0.2 * i as f32) * half + 5.0 * heap as f32 * Vec3::X;
                let rod = BodyDesc::dynamic(Shape::cuboid(half, 0.005, 0.005)).rotation(Quat::from_rotation_y(TAU * rng.f32()));
                rods.push(add(&mut world, rod.position(place)));
            }
        }
        run(&mut world, 600);
        for state in rods.into_iter().map(|rod| world.body(rod).unwrap()) {
            assert!(state.asleep && state.position.y > 0.0035, "{state:?}");
        }
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = grounded(gpu, 0.6);
    world.add_bodies([top(0.35, 100.0, 0.0), top(0.2, 20.0, 1.0)]).unwrap();
    let roller = BodyDesc::dynamic(Shape::capsule(0.1, 0.2)).rotation(Quat::from_rotation_x(FRAC_PI_2 + 0.02));
    add(
        &mut world,
        roller.position([0.0, 0.11, 6.0]).linear_velocity(20.0 * Vec3::X).angular_velocity([0.0, -3.0, -200.0]),
    );
    let toy = BodyDesc::dynamic(ball(0.3).density(10.0)).collider(ball(0.1).position(Vec3::Y * -0.15));
    add(&mut world, toy.position([0.0, 0.3, 3.0]).rotation(Quat::from_rotation_z(0.6)));
    crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 40)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for (right, wrong) in
        [("+ 0.5 * change) * axes", ") * axes"), ("gaps - opened", "gaps"), ("off.w == ROLLS", "false")]
    {
        assert!(cross_check(&gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap()).is_some(), "{right}");
    }
}
