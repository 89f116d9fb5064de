//! Limits and motors in an articulation, the inertia of its links, and jointed bodies that spin fast.

use crate::support::*;
use fastrand::Rng;
use tumble3d::JointAxis::{AboutX, AboutY, Cone};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// A level arm of `mass`, whose centre is 1 m from a 1 kg cube. `shoulder` holds that cube, and is returned.
fn add_arm(world: &mut World, mass: f32, z: f32, shoulder: impl Fn(JointDesc) -> JointDesc) -> JointHandle {
    let cube = add(world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.1, 0.1)).mass(1.0).position([0.0, 0.0, z]));
    let arm = add(world, BodyDesc::dynamic(Shape::cuboid(0.9, 0.1, 0.1)).mass(mass).position([1.0, 0.0, z]));
    world.add_joint(cube, arm, JointDesc::hinge([0.1, 0.0, z], Vec3::Y)).unwrap();
    world.add_joint(None, cube, shoulder(JointDesc::hinge([0.0, 0.0, z], Vec3::Z))).unwrap()
}

/// Arms on a limit, a brake, a motor, a servo and a motor that is too weak. Returns each joint, and its angle after 20 steps.
fn add_arms(world: &mut World, mass: f32) -> [(JointHandle, f32); 5] {
    let (weight, time) = (mass * G, 20.0 * STEP);
    let inertia = mass * (1.0 + 0.82 / 3.0);
    let mut driven = |z: f32, motor: Motor| add_arm(world, mass, z, |hinge| hinge.motor(AboutX, motor));
    [
        (driven(0.0, Motor::velocity(0.0, 2.0 * weight)), 0.0),
        (driven(1.0, Motor::velocity(0.3, 100.0 * weight)), 0.3 * time),
        (driven(2.0, Motor::position(0.0, Spring::new(100.0 * weight, 7.0 * weight))), -0.01),
        (driven(3.0, Motor::velocity(0.5, 0.9 * weight)), -0.05 * weight / inertia * time * time),
        (add_arm(world, mass, 4.0, |hinge| hinge.limit(AboutX, Limit::new(0.0, 1.0))), 0.0),
    ]
}

/// A level row of five links on ball joints with cones, the last of `mass`. It starts to swing sideways.
fn add_tail(world: &mut World, mass: f32, cone: f32, friction: Option<f32>) {
    let mut last = None;
    for i in 0..5 {
        let (link, x) = (ColliderDesc::new(Shape::cuboid(0.15, 0.03, 0.03)).mask(0), 0.3 * i as f32);
        let link = BodyDesc::dynamic(link).mass(if i == 4 { mass } else { 1.0 }).position(Vec3::X * (x + 0.15));
        let link = add(world, link.linear_velocity(Vec3::Z * x * 0.3));
        let joint = JointDesc::ball(Vec3::X * x).limit(Cone, Limit::at_most(cone)).limit(AboutX, Limit::new(-0.1, 0.1));
        let joint = friction.into_iter().fold(joint, |joint, torque| joint.motor(Cone, Motor::velocity(0.0, torque)));
        world.add_joint(last.replace(link), link, joint).unwrap();
    }
}

on_both! {
    fn cones_on_light_links_hold_a_heavy_tip(backend) {
        for (mass, cone, friction) in [(100.0, 0.05, None), (1e4, 0.05, None), (1e4, 0.05, Some(0.01)), (1e4, 0.3, None)] {
            let mut world = restless(backend, G);
            add_tail(&mut world, mass, cone, friction);
            let mut least = energy(&world);
            for _ in 0..60 {
                run(&mut world, 1);
                world.joints().for_each(|joint| assert!(world.joint_state(joint).unwrap().position(Cone) < cone + 0.01));
                assert!(energy(&world) - least < 0.002 * mass * G && widest_gap(&world) < 1e-3);
                least = least.min(energy(&world));
            }
        }
    }

    fn a_body_with_too_many_cones_for_an_articulation_keeps_stiff_locks(backend) {
        let mut world = World::on(backend);
        let [hub, load] = [(1.0, -1.0), (1000.0, -2.0)]
            .map(|(mass, y)| add(&mut world, BodyDesc::dynamic(ball(0.1).mask(0)).mass(mass).position(Vec3::Y * y)));
        let coned = |y: f32| JointDesc::ball(Vec3::Y * y).limit(Cone, Limit::at_most(1.0));
        world.add_joint(None, hub, coned(-0.9)).unwrap();
        world.add_joint(hub, load, coned(-1.1)).unwrap();
        for _ in 0..20 {
            let bob = add(&mut world, BodyDesc::dynamic(ball(0.1).mask(0)).mass(0.1).position(Vec3::Y * -1.5));
            world.add_joint(hub, bob, coned(-1.0)).unwrap();
        }
        run(&mut world, 20);
        assert!(widest_gap(&world) < 1e-3);
    }

    fn a_ragdoll_on_a_rope_does_not_soften_the_arm_that_it_hangs_from(backend) {
        let mut world = World::on(backend);
        let shoulder = add_arm(&mut world, 1000.0, 0.0, |hinge| hinge.limit(AboutX, Limit::new(0.0, 1.0)));
        let arm = world.handles().last().unwrap();
        ragdoll::RagdollDesc::humanoid(1.8, 80.0).unwrap().position([1.5, -3.0, 0.0]).add_to(&mut world).unwrap();
        let head = world.handles().nth(5).unwrap();
        world.add_joint(arm, head, JointDesc::rope([1.5, 0.0, 0.0], [1.5, -1.3, 0.0], 1.3)).unwrap();
        run(&mut world, 20);
        assert_near!(world.joint_state(shoulder).unwrap().position(AboutX), 0.0, 0.002);
        assert_near!(world.body(head).unwrap().position.y, -3.0 + 0.925 * 1.8, 0.005);
    }

    fn servos_on_ball_joints_hold_a_heavy_arm(backend) {
        let mut world = World::on(backend);
        let shoulder = add_arm(&mut world, 1000.0, 0.0, |_| {
            let hold = |ball: JointDesc, axis| ball.motor(axis, Motor::velocity(0.0, 2000.0 * G));
            JointAxis::ANGULAR.into_iter().fold(JointDesc::ball(Vec3::ZERO), hold)
        });
        run(&mut world, 20);
        assert_near!(world.joint_state(shoulder).unwrap().position(Cone), 0.0, 0.002);
    }

    fn a_heavy_limb_stops_dead_at_a_cone_with_friction(backend) {
        for (spin, cone) in [(4.0, 0.5), (8.0, 0.52), (15.0, 0.3)] {
            let mut world = weightless(backend);
            let [upper, lower] = [(1.0, 0.25), (10.0, 0.75)].map(|(mass, x)| {
                let limb = BodyDesc::dynamic(Shape::cuboid(0.24, 0.05, 0.05)).mass(mass).position(Vec3::X * x);
                add(&mut world, limb.linear_velocity(Vec3::Y * x * spin).angular_velocity(Vec3::Z * spin))
            });
            let shoulder = JointDesc::ball(Vec3::ZERO).limit(Cone, Limit::at_most(cone));
            world.add_joint(None, upper, shoulder.motor(AboutY, Motor::velocity(0.0, 0.01))).unwrap();
            world.add_joint(upper, lower, JointDesc::hinge(Vec3::X * 0.5, Vec3::Y)).unwrap();
            run(&mut world, 20);
            assert_near!(world.body(lower).unwrap().angular_velocity.z, 0.0, 0.05);
        }
    }

    fn limits_and_motors_on_a_light_link_hold_a_heavy_arm(backend) {
        for mass in [10.0, 1000.0] {
            let mut world = World::on(backend);
            let arms = add_arms(&mut world, mass);
            run(&mut world, 20);
            for (shoulder, angle) in arms {
                assert_near!(world.joint_state(shoulder).unwrap().position(AboutX), angle, 0.002);
            }
        }
    }

    fn a_motor_lifts_a_heavy_arm_off_its_limit_at_once_if_it_is_strong_enough(backend) {
        for (strength, first, lifted) in [(100.0, 0.0, 0.1), (100.0, -0.3, 0.1), (0.9, 0.0, 0.0)] {
            let mut world = World::on(backend);
            let shoulder = add_arm(&mut world, 1000.0, 0.0, |hinge| hinge.limit(AboutX, Limit::new(0.0, 1.0)));
            for (speed, force) in [(first, -first * 1000.0 * G), (0.3, strength * 1000.0 * G)] {
                world.set_motor(shoulder, AboutX, Motor::velocity(speed, force)).unwrap();
                run(&mut world, 20);
            }
            assert_near!(world.joint_state(shoulder).unwrap().position(AboutX), lifted, 0.002);
        }
    }

    fn a_motor_runs_an_arm_with_a_wheel_into_its_limit_and_it_stays_there(backend) {
        for (speed, limit) in [2.0, 4.0, 8.0].into_iter().flat_map(|speed| [1.5, 1.513, 1.531].map(|limit| (speed, limit))) {
            let mut world = weightless(backend);
            let arm = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.5, 0.05, 0.05)).mass(4.0).position(0.5 * Vec3::X));
            let wheel = add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(1.0).position(Vec3::X));
            world.add_joint(arm, wheel, JointDesc::hinge(Vec3::X, Vec3::Z)).unwrap();
            let hinge = JointDesc::hinge(Vec3::ZERO, Vec3::Z).limit(AboutX, Limit::new(-1.0, limit));
            let hinge = world.add_joint(None, arm, hinge.motor(AboutX, Motor::velocity(speed, 20.0))).unwrap();
            let mut farthest = 0f32;
            for _ in 0..70 {
                run(&mut world, 1);
                let angle = world.joint_state(hinge).unwrap().position(AboutX);
                farthest = farthest.max(angle);
                assert!(farthest - angle < 0.1f32.to_radians(), "at {speed} rad/s, back from {farthest} to {angle}");
            }
            assert_near!(farthest, limit, 0.002);
        }
    }

    fn a_limit_stops_a_motor_of_any_strength(backend) {
        for strength in [1e4, 1e7, 1e15, f32::INFINITY] {
            let mut world = weightless(backend);
            let drive = |hinge: JointDesc| hinge.limit(AboutX, Limit::new(-1.0, 0.3)).motor(AboutX, Motor::velocity(3.0, strength));
            let shoulder = add_arm(&mut world, 100.0, 0.0, drive);
            run(&mut world, 20);
            assert_near!(world.joint_state(shoulder).unwrap().position(AboutX), 0.3, 1e-3);
            assert!(energy(&world) < 1e-3, "{strength} N·m: {} J", energy(&world));
        }
    }

    fn a_whipping_chain_passes_no_limit_and_gains_no_energy(backend) {
        let mut rng = Rng::with_seed(1);
        for _ in 0..12 {
            let (mut world, mut last) = (weightless(backend), None);
            for x in (0..rng.u32(2..9)).map(|i| Vec3::X * i as f32) {
                let link = add(&mut world, lopsided(&mut rng, x + 0.5 * Vec3::X).mass(10f32.powf(between(&mut rng, 0.0, 3.0))));
                let hinge = JointDesc::hinge(x, any_rotation(&mut rng) * Vec3::X).limit(AboutX, Limit::new(-0.05, 0.1));
                let brake = Motor::velocity(0.0, between(&mut rng, -5.0, 5.0).max(0.0));
                world.add_joint(last.replace(link), link, hinge.motor(AboutX, brake)).unwrap();
            }
            let mut least = energy(&world);
            for _ in 0..40 {
                run(&mut world, 1);
                assert!(energy(&world) < 1.002 * least + 1e-3, "from {least} to {}", energy(&world));
                least = least.min(energy(&world));
                world.joints().for_each(|joint| assert_near!(world.joint_state(joint).unwrap().position(AboutX), 0.025, 0.076));
            }
        }
    }

    fn a_rod_between_two_joints_spins_with_its_own_inertia(backend) {
        for radius in [0.05, 0.005] {
            let mut world = weightless(backend);
            let rod = add(&mut world, BodyDesc::dynamic(Shape::cylinder(radius, 0.5)).mass(2.0));
            [-0.5, 0.5].into_iter().for_each(|y| _ = world.add_joint(None, rod, JointDesc::ball(Vec3::Y * y)).unwrap());
            world.apply_torque(rod, Vec3::Y * radius * radius / STEP).unwrap();
            run(&mut world, 10);
            assert_near!(world.body(rod).unwrap().angular_velocity, Vec3::Y, 0.001);
        }
    }

    fn a_body_on_an_arm_whirls_on(backend) {
        for (radius, speed, strength) in [(0.5, 20.0, f32::INFINITY), (0.1, 20.0, 1e9), (0.02, 100.0, 1e9), (0.1, 100.0, f32::INFINITY)] {
            let mut world = weightless(backend);
            let body = BodyDesc::dynamic(ball(radius)).position(Vec3::X).linear_velocity(speed * Vec3::Y);
            let body = add(&mut world, body.angular_velocity(speed * Vec3::Z));
            world.add_joint(None, body, JointDesc::ball(Vec3::ZERO).breaks_at(strength, strength)).unwrap();
            run(&mut world, 600);
            let left = world.body(body).unwrap().linear_velocity.length();
            assert!((1.0 - 2.5e-4 * speed..1.0001).contains(&(left / speed)), "{left} of {speed} rad/s");
        }
    }

    fn a_gyroscope_on_a_ball_joint_stays_level_and_precesses(backend) {
        for spin in [100.0, 200.0] {
            let mut world = World::on(backend);
            let disc = BodyDesc::dynamic(Shape::cylinder(0.2, 0.01)).mass(1.0).rotation(Quat::from_rotation_arc(Vec3::Y, Vec3::X));
            let disc = add(&mut world, disc.position(0.1 * Vec3::X).angular_velocity(spin * Vec3::X));
            world.add_joint(None, disc, JointDesc::ball(Vec3::ZERO)).unwrap();
            run(&mut world, 300);
            let (sine, cosine) = (5.0 * G * 0.1 / (0.02 * spin)).sin_cos();
            assert_near!(world.body(disc).unwrap().position * 10.0, vec3(cosine, 0.0, -sine), 1f32.to_radians());
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    let cross_check = |gpu: &Backend| {
        let mut world = World::on(gpu);
        add_arms(&mut world, 100.0);
        add_tail(&mut world, 100.0, 0.05, None);
        crate::cross_checks::failure_in_any_step(&mut world, 10)
    };
    assert_eq!(cross_check(&gpu()), None);
    let wrong = gpu().edit_shaders(|wgsl| wgsl.replace("atomicMax(&solves_needed, round + 2u);", ""));
    assert!(cross_check(&wrong.unwrap()).is_some());
}
