//! Joints against closed forms.

use crate::support::*;
use std::f32::consts::{PI, TAU};
use tumble3d::JointAxis::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn bob(world: &mut World, radius: f32, position: impl Into<Vec3>) -> BodyHandle {
    add(world, BodyDesc::dynamic(ball(radius)).mass(1.0).position(position))
}

/// A rod of 1 kg, 1 m long along X.
fn rod(position: impl Into<Vec3>) -> BodyDesc {
    BodyDesc::dynamic(Shape::cuboid(0.5, 0.05, 0.05)).mass(1.0).position(position)
}

fn state(world: &World, joint: JointHandle) -> JointState {
    world.joint_state(joint).unwrap()
}

/// The mean time between a value's upward zero crossings, until it has decayed to its rounding.
fn period(world: &mut World, steps: u32, value: impl Fn(&World) -> f32) -> f32 {
    let (mut rises, mut before) = (Vec::new(), value(world));
    for step in 0..steps {
        run(world, 1);
        let now = value(world);
        rises.extend(
            (before < 0.0 && now >= 0.0 && now - before > 1e-6).then(|| (step as f32 + before / (before - now)) * STEP),
        );
        before = now;
    }
    (rises[rises.len() - 1] - rises[0]) / (rises.len() - 1) as f32
}

on_both! {
    fn a_pendulum_has_its_period(backend) {
        let (angle, inertia) = (0.2f32, 0.4 * 0.1 * 0.1);
        let start = vec3(-angle.sin(), -angle.cos(), 0.0);
        let pivots = [JointDesc::ball(Vec3::ZERO), JointDesc::hinge(Vec3::ZERO, Vec3::Z)].map(|joint| (joint, inertia));
        let cords = [JointDesc::distance, JointDesc::rope].map(|joint| (joint(Vec3::ZERO, start, 1.0), 0.0));
        for (joint, inertia) in pivots.into_iter().chain(cords) {
            let mut world = World::on(backend);
            let body = bob(&mut world, 0.1, start);
            world.add_joint(None, body, joint).unwrap();
            let (before, expected) = (energy(&world), TAU * ((1.0 + inertia) / G).sqrt() * (1.0 + angle * angle / 16.0));
            assert_near!(period(&mut world, 160, |world| world.body(body).unwrap().position.x), expected, 0.002 * expected);
            assert_near!(energy(&world), before, 0.01 * G * (1.0 - angle.cos()));
        }
    }

    fn a_spring_has_its_frequency_and_its_damping(backend) {
        let swing = |joint: JointDesc, axis: JointAxis, rest: f32, masses: [f32; 2]| {
            let mut world = weightless(backend);
            let [a, b] = [0, 1].map(|i| add(&mut world, rod(Vec3::X * 2.0 * i as f32).mass(masses[i]).can_sleep(false)));
            let joint = world.add_joint(a, b, joint).unwrap();
            1.0 / period(&mut world, 100, |world| state(world, joint).position(axis) - rest)
        };
        let spring = |spring| JointDesc::spring(Vec3::ZERO, Vec3::X * 2.0, 2.1, spring);
        assert_near!(swing(spring(Spring::new(300.0, 0.0)), Distance, 2.1, [2.0, 6.0]), (300.0f32 / 1.5).sqrt() / TAU, 0.01);
        assert_near!(swing(spring(Spring::frequency(3.0, 0.6)), Distance, 2.1, [900.0, 70.0]), 3.0 * 0.8, 0.024);
        let torsion = |spring| JointDesc::hinge(Vec3::X, Vec3::X).motor(AboutX, Motor::position(0.5, spring));
        let inertia = 0.5 * 0.02 / 12.0;
        assert_near!(swing(torsion(Spring::new(0.2, 0.0)), AboutX, 0.5, [1.0; 2]), (0.2f32 / inertia).sqrt() / TAU, 0.01);
        let elbow = JointDesc::hinge(Vec3::X, Vec3::Z).motor(AboutX, Motor::position(0.05, Spring::frequency(2.0, 0.0)));
        assert_near!(swing(elbow, AboutX, 0.05, [3.0, 40.0]), 2.0, 0.02);
    }

    fn a_soft_limit_gives_by_its_load_over_its_stiffness(backend) {
        let mut world = World::on(backend);
        let body = bob(&mut world, 0.1, Vec3::ZERO);
        let slider = JointDesc::slider(Vec3::ZERO, Vec3::NEG_Y).limit(X, Limit::new(-1.0, 0.2).spring(Spring::new(200.0, 25.0)));
        let slider = world.add_joint(None, body, slider).unwrap();
        run(&mut world, 11);
        assert_near!(world.body(body).unwrap().linear_velocity.y, -G * 11.0 * STEP, 1e-3);
        run(&mut world, 80);
        assert_near!(state(&world, slider).position(X), 0.2 + G / 200.0, 5e-4);
        assert_near!(state(&world, slider).force, Vec3::Y * G, 0.02);
    }

    fn a_motor_stalls_at_its_greatest_torque(backend) {
        // A small bob on a long arm: the bob's own inertia is a thousandth of the inertia about the motor's axis.
        let mut world = World::on(backend);
        let [weak, strong, brake] = [(1.0, 0.5), (1.0, 1.5), (0.0, 1.01)].map(|(speed, strength)| {
            let pivot = Vec3::Z * world.joints().count() as f32;
            let start = if speed == 0.0 { Vec3::X } else { vec3(0.5, -0.75f32.sqrt(), 0.0) };
            let body = bob(&mut world, 0.05, pivot + start);
            world.add_joint(None, body, JointDesc::hinge(pivot, Vec3::Z).motor(AboutX, Motor::velocity(speed, strength * G))).unwrap()
        });
        run(&mut world, 120);
        assert_near!(state(&world, weak).torque, Vec3::Z * 0.5 * G, 0.005);
        assert_near!(state(&world, weak).position(AboutX), 0.0, 0.002);
        assert_near!(state(&world, strong).position(AboutX), 2.0, 0.06);
        assert_near!(world.body(world.joint_bodies(strong).unwrap().1).unwrap().angular_velocity, Vec3::Z, 0.001);
        assert_near!(state(&world, brake).position(AboutX), 0.0, 0.001);
        assert!([weak, strong, brake].iter().all(|&joint| state(&world, joint).gap < 1e-4));
    }

    fn a_winch_and_a_ram_lift_at_their_speed(backend) {
        let mut world = World::on(backend);
        let (hung, raised) = (bob(&mut world, 0.1, -3.0 * Vec3::Y), bob(&mut world, 0.1, Vec3::X));
        let winch = JointDesc::rope(Vec3::ZERO, -3.0 * Vec3::Y, 5.0).motor(Distance, Motor::velocity(-0.01, 100.0));
        world.add_joint(None, hung, winch).unwrap();
        let ram = JointDesc::slider(Vec3::X, Vec3::Y).limit(X, Limit::new(0.0, 1.0)).motor(X, Motor::velocity(1.0, 2.0 * G));
        world.add_joint(None, raised, ram).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(raised).unwrap().position, vec3(1.0, 0.5 - 0.5 / G, 0.0), 0.002);
        run(&mut world, 150);
        assert_near!(world.body(raised).unwrap().position, vec3(1.0, 1.0, 0.0), 0.001);
        assert_near!(world.body(hung).unwrap().position.y, -2.97, 1e-3);
    }

    fn motor_held_at_half_turn(backend) {
        let mut world = World::on(backend);
        let base = add(&mut world, BodyDesc::new(BodyKind::Kinematic).position([0.0, 2.0, 0.0]));
        let (pivot, start) = (vec3(0.0, 2.0, 0.6), Quat::from_rotation_x(3.0));
        let rod = BodyDesc::dynamic(Shape::cuboid(0.05, 0.5, 0.05)).mass(1.0).rotation(start);
        let rod = add(&mut world, rod.position(pivot + start * Vec3::NEG_Y * 0.5));
        let hinge = JointDesc::hinge(Vec3::ZERO, Vec3::X).local([0.0, 0.0, 0.6], [0.0, 0.5, 0.0]);
        let hinge = world.add_joint(base, rod, hinge.motor(AboutX, Motor::position(PI, Spring::new(1e4, 100.0)))).unwrap();
        for step in 0..3600 {
            world.set_angular_velocity(base, Vec3::Y * if step % 180 < 60 { 2.0 } else { 0.0 }).unwrap();
            run(&mut world, 1);
            let state = state(&world, hinge);
            assert!(state.gap < 0.001 && (step < 60 || (state.position(AboutX) - PI).abs() < 0.01), "{step}: {state:?}");
        }
    }

    fn kinematic_anchor_wakes_jointed_body(backend) {
        for by_target in [false, true] {
            let mut world = World::on(backend);
            let anchor = add(&mut world, BodyDesc::new(BodyKind::Kinematic).position([0.0, 5.0, 0.0]));
            let body = bob(&mut world, 0.1, [0.0, 4.0, 0.0]);
            let joint = world.add_joint(anchor, body, JointDesc::ball([0.0, 5.0, 0.0])).unwrap();
            run(&mut world, 300);
            assert!(world.body(body).unwrap().asleep);
            for step in 1..=120 {
                match by_target {
                    true => world.set_target(anchor, [0.0, 5.0 + step as f32 * STEP, 0.0], Quat::IDENTITY).unwrap(),
                    false => world.set_linear_velocity(anchor, Vec3::Y).unwrap(),
                }
                run(&mut world, 1);
                assert!(!world.body(body).unwrap().asleep && state(&world, joint).gap < 0.02);
            }
            assert_near!(world.body(body).unwrap().position.y, 6.0, 0.01);
        }
    }

    fn hinge_limit_past_half_turn(backend) {
        // The hinge is built twice: as a preset, and as a general joint that is free about Y.
        let general = JointDesc::ball(Vec3::ZERO).lock([AboutX, AboutZ]);
        for (joint, axis) in [(JointDesc::hinge(Vec3::ZERO, Vec3::Y), AboutX), (general, AboutY)] {
            let mut world = weightless(backend);
            let body = add(&mut world, rod(Vec3::ZERO));
            let joint = joint.limit(axis, Limit::new(0.0, 1.5 * PI)).motor(axis, Motor::velocity(1.0, 10.0));
            let joint = world.add_joint(None, body, joint).unwrap();
            for step in 1..=420 {
                run(&mut world, 1);
                let (angle, spin) = (state(&world, joint).position(axis), world.body(body).unwrap().angular_velocity);
                match step {
                    2..=280 => assert!(spin.distance(Vec3::Y) < 0.02 && (angle - step as f32 * STEP).abs() < 0.01, "{step}"),
                    284.. => assert_near!(angle.to_degrees(), 270.0, 0.5),
                    _ => {}
                }
            }
        }
    }

    fn a_servo_counts_whole_turns_and_a_fast_wheel_stays_true(backend) {
        let mut world = World::on(backend);
        let disc = |x: f32| BodyDesc::dynamic(Shape::cylinder(0.4, 0.05)).mass(5.0).position([x, 0.0, 0.0]);
        let (dial, wheel) = (add(&mut world, disc(0.0)), add(&mut world, disc(2.0).angular_velocity(Vec3::Y * 500.0)));
        let servo = Motor::position(-2.5 * TAU, Spring::frequency(2.0, 1.0));
        let servo = world.add_joint(None, dial, JointDesc::hinge(Vec3::ZERO, Vec3::Y).motor(AboutX, servo)).unwrap();
        let axle = world.add_joint(None, wheel, JointDesc::hinge([2.0, 0.3, 0.0], Vec3::Y)).unwrap();
        world.apply_impulse(wheel, [20.0, 0.0, 0.0]).unwrap();
        run(&mut world, 90);
        assert_near!(state(&world, servo).position(AboutX), -2.5 * TAU, 0.005);
        assert_near!(world.body(wheel).unwrap().angular_velocity, Vec3::Y * 500.0, 0.5);
        assert_near!(state(&world, axle).position(AboutX), 750.0, 1.0);
        assert!(state(&world, axle).position(Cone) < 1e-3 && state(&world, axle).gap < 1e-3);
    }

    fn cones_and_twists_hold_against_kicks(backend) {
        let (mut world, mut rng) = (World::on(backend), fastrand::Rng::with_seed(1));
        let limbs: Vec<_> = (0..12).map(|i| {
            let (pivot, cone, rotation) = (Vec3::Z * 4.0 * i as f32, between(&mut rng, 0.2, 2.4), any_rotation(&mut rng));
            let limb = add(&mut world, rod(pivot + rotation * Vec3::X * 0.6).rotation(rotation));
            let mut joint = JointDesc::ball(JointFrame { position: pivot, rotation });
            joint.cone_counts_twist = i % 3 == 0;
            joint = if i % 3 == 1 {
                joint.limit(AboutY, Limit::new(-0.2, 0.5 * cone)).limit(AboutZ, Limit::new(-0.5 * cone, 0.3))
            } else {
                joint.limit(Cone, Limit::at_most(cone))
            };
            (limb, world.add_joint(None, limb, joint.limit(AboutX, Limit::new(-0.3, 0.6))).unwrap())
        }).collect();
        let mut reached = 0;
        for step in 0..180 {
            limbs.iter().filter(|_| step % 20 == 0).for_each(|&(limb, _)| world.set_angular_velocity(limb, any_vector(&mut rng, 20.0)).unwrap());
            run(&mut world, 1);
            for &(_, joint) in &limbs {
                for axis in [AboutX, AboutY, AboutZ, Cone] {
                    let (Some(limit), at) = (world.joint(joint).unwrap().limit_of(axis), state(&world, joint).position(axis)) else { continue };
                    let out = (limit.min - at).max(at - limit.max);
                    assert!(out < 0.02 && state(&world, joint).gap < 0.002, "{axis:?} {limit:?} {:?}", state(&world, joint));
                    reached += usize::from(out > -0.001);
                }
            }
        }
        assert!(reached > 100);
    }

    fn a_distance_to_a_line_is_radial(backend) {
        let mut world = World::on(backend);
        world.set_settings(world.settings().gravity([1.0, -6.0, 8.0])).unwrap();
        let body = bob(&mut world, 0.1, Vec3::ZERO);
        let mut tube = JointDesc::free(Vec3::ZERO).limit(Distance, Limit::at_most(0.5));
        tube.distance_axes = [false, true, true];
        world.add_joint(None, body, tube).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().position, vec3(0.5, -0.3, 0.4), 0.002);
    }

    fn a_rope_that_is_too_short_pulls_in_without_a_fling(backend) {
        let mut world = weightless(backend);
        let body = bob(&mut world, 0.1, Vec3::X * 3.0);
        world.add_joint(None, body, JointDesc::rope(Vec3::ZERO, Vec3::X * 3.0, 2.5)).unwrap();
        for _ in 0..60 {
            run(&mut world, 1);
            assert!(world.body(body).unwrap().linear_velocity.length() < 1.001);
        }
        assert!(world.body(body).unwrap().position.x < 2.5);
    }

    fn distance_joint_follows_a_kinematic_end(backend) {
        let paths = [backend, &Backend::cpu()].map(|backend| {
            let mut world = weightless(backend);
            let leader = add(&mut world, BodyDesc::kinematic(ball(0.1)));
            let body = add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(1.0).position([0.6, 0.8, 0.0]).damping(2.0, 0.0));
            let joint = world.add_joint(leader, body, JointDesc::distance(Vec3::ZERO, [0.6, 0.8, 0.0], 1.0)).unwrap();
            let path: Vec<_> = (1..=600).map(|step| {
                world.set_target(leader, Vec3::X * 0.5 * (PI * (step as f32 * STEP).min(4.0)).sin(), Quat::IDENTITY).unwrap();
                run(&mut world, 1);
                assert_near!(state(&world, joint).position(Distance), 1.0, 0.005);
                world.body(body).unwrap().position
            }).collect();
            assert!(world.body(body).unwrap().linear_velocity.length() < 0.001);
            path
        });
        paths[0].iter().zip(&paths[1]).for_each(|(&own, &cpu)| assert_near!(own, cpu, 0.01));
    }

    fn free_linkages_keep_their_momentum_and_gain_no_energy(backend) {
        let mut rng = fastrand::Rng::with_seed(2);
        for kind in 0..JOINT_KINDS {
            let mut world = weightless(backend);
            let bodies: Vec<_> = (0..4).map(|i| add(&mut world, lopsided(&mut rng, Vec3::X * 2.0 * i as f32))).collect();
            for (i, pair) in bodies.windows(2).enumerate() {
                let joint = passive_joint(&mut rng, kind, Vec3::X * (1.0 + 2.0 * i as f32));
                world.add_joint(pair[0], pair[1], joint).unwrap();
            }
            let (before, (linear, angular)) = (energy(&world), momentum(&world));
            run(&mut world, 60);
            assert_near!(momentum(&world).0, linear, 1e-3 * linear.length());
            assert_near!(momentum(&world).1, angular, 0.01 * angular.length());
            assert!(energy(&world) < 1.001 * before, "{kind}");
        }
    }

    fn thin_links_whip_onto_the_ground_and_gain_no_energy(backend) {
        let mut world = grounded(backend, 0.6);
        let mut last = None;
        for i in 0..16 {
            let link = ColliderDesc::new(Shape::capsule(0.01, 0.2)).rotation(Quat::from_rotation_z(0.5 * PI));
            let link = add(&mut world, BodyDesc::dynamic(link).position([0.25 + 0.5 * i as f32, 5.0, 0.0]).linear_velocity(Vec3::Z * 0.3 * i as f32));
            world.add_joint(last.replace(link), link, JointDesc::ball([0.5 * i as f32, 5.0, 0.0])).unwrap();
        }
        let start = energy(&world);
        for _ in 0..240 {
            run(&mut world, 1);
            assert!(energy(&world) < 1.002 * start && world.joints().all(|joint| state(&world, joint).gap < 0.03));
        }
    }

    fn a_hinge_works_between_bodies_that_are_locked_to_a_plane(backend) {
        let swing = |locks: LockedAxes| {
            let mut world = World::on(backend);
            let [a, b] = [0.5, 1.5].map(|x| add(&mut world, rod(Vec3::X * x).locked_axes(locks)));
            world.add_joint(None, a, JointDesc::hinge(Vec3::ZERO, Vec3::Z)).unwrap();
            let elbow = world.add_joint(a, b, JointDesc::hinge(Vec3::X, Vec3::Z).limit(AboutX, Limit::new(-0.4, 0.4))).unwrap();
            run(&mut world, 45);
            (world.body(b).unwrap().position, state(&world, elbow).force)
        };
        let (flat, free) = (swing(LockedAxes::TRANSLATION_Z | LockedAxes::ROTATION_X | LockedAxes::ROTATION_Y), swing(LockedAxes::NONE));
        assert_near!(flat.0, free.0, 1e-3);
        assert_near!(flat.1, free.1, 0.05);
    }

    fn a_joint_breaks_once_with_an_event_and_its_bodies_then_collide(backend) {
        let mut world = World::on(backend);
        let shelf = add(&mut world, BodyDesc::fixed(cube()).position(Vec3::NEG_Y));
        let body = bob(&mut world, 0.1, Vec3::ZERO);
        let joint = world.add_joint(shelf, body, JointDesc::ball(Vec3::ZERO).breaks_at(2.0 * G, f32::INFINITY).user_data(7)).unwrap();
        for load in [0.0, 0.9 * G, 1.1 * G, 0.0] {
            world.apply_force(body, Vec3::NEG_Y * load).unwrap();
            run(&mut world, 1);
        }
        run(&mut world, 40);
        assert_near!(world.body(body).unwrap().position.y, -0.4, 0.002);
        assert!(state(&world, joint).is_broken && state(&world, joint).force == Vec3::ZERO);
        // An edit does not repair a broken joint, and the break event outlives the joint.
        world.set_motor(joint, AboutX, Motor::velocity(1.0, 1.0)).unwrap();
        run(&mut world, 1);
        world.remove_joint(joint).unwrap();
        let events = world.take_events();
        let [event] = events.breaks() else { panic!("{events:?}") };
        assert_eq!((event.step, event.joint, event.bodies, event.user_data), (3, joint, (Some(shelf), body), 7));
        assert_near!(event.force, Vec3::Y * 2.0 * G, 0.03);
    }

    fn a_break_is_reported_after_its_joint_is_gone(backend) {
        let mut world = World::on(backend);
        let bodies: Vec<_> = (0..300).map(|i| bob(&mut world, 0.1, Vec3::X * i as f32)).collect();
        let weak = |i: usize| JointDesc::hinge(Vec3::X * i as f32 + Vec3::Z, Vec3::Z).breaks_at(f32::INFINITY, 5.0).user_data(i as u64);
        world.add_joints(bodies.iter().enumerate().map(|(i, &body)| (None, body, weak(i)))).unwrap();
        run(&mut world, 3);
        bodies.into_iter().for_each(|body| world.remove_body(body).unwrap());
        run(&mut world, 1);
        world.wait().unwrap();
        assert!(world.take_events().breaks().iter().map(|event| event.user_data).eq(0..300));
    }

    fn a_slow_servo_gets_there_before_it_sleeps(backend) {
        let mut world = weightless(backend);
        let body = add(&mut world, BodyDesc::dynamic(cube()).mass(1.0));
        let servo = JointDesc::slider(Vec3::ZERO, Vec3::X).motor(X, Motor::position(0.05, Spring::frequency(0.2, 1.0)));
        world.add_joint(None, body, servo).unwrap();
        run(&mut world, 420);
        assert!(world.body(body).unwrap().asleep);
        assert_near!(world.body(body).unwrap().position.x, 0.05, 0.002);
    }

    fn a_small_bob_on_a_long_arm_keeps_its_energy(backend) {
        let mut world = World::on(backend);
        let body = bob(&mut world, 0.005, Vec3::X * 2.0);
        world.add_joint(None, body, JointDesc::ball(Vec3::ZERO)).unwrap();
        run(&mut world, 200);
        assert_near!(energy(&world), 0.0, 0.005 * 2.0 * G);
    }

    fn joined_bodies_collide_only_if_asked(backend) {
        let mut world = World::on(backend);
        let floor = add(&mut world, BodyDesc::fixed(cube()).position(Vec3::NEG_Y));
        let body = bob(&mut world, 0.1, Vec3::ZERO);
        let slider = JointDesc::slider(Vec3::ZERO, Vec3::Y).limit(X, Limit::new(-3.0, 0.0));
        let joint = world.add_joint(floor, body, slider.clone().collide(true)).unwrap();
        run(&mut world, 90);
        assert!(world.body(body).unwrap().asleep && (world.body(body).unwrap().position.y + 0.4).abs() < 0.002);
        world.set_joint(joint, world.joint(joint).unwrap().clone().collide(false)).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().position.y, -3.0, 0.002);
    }

    fn joints_link_islands_and_their_edits_wake_them(backend) {
        let mut world = World::on(backend);
        let links: Vec<_> = (1..=4).map(|i| bob(&mut world, 0.1, Vec3::NEG_Y * i as f32)).collect();
        let joint = |i: usize| (i.checked_sub(1).map(|above| links[above]), links[i], JointDesc::hinge(Vec3::NEG_Y * i as f32, Vec3::Y));
        let joints = world.add_joints((0..4).map(joint)).unwrap();
        let awake = |world: &mut World, steps| {
            run(world, steps);
            world.bodies().unwrap().iter().filter(|(_, state)| !state.asleep).count()
        };
        assert_eq!(awake(&mut world, 60), 0);
        assert_near!(state(&world, joints[0]).force.y, 4.0 * G, 0.05);
        world.wake(links[3]).unwrap();
        assert_eq!([awake(&mut world, 1), awake(&mut world, 60)], [4, 0]);
        world.set_motor(joints[3], AboutX, Motor::velocity(0.01, 1.0)).unwrap();
        assert_eq!(awake(&mut world, 150), 4);
        world.set_motor(joints[3], AboutX, None).unwrap();
        assert_eq!(awake(&mut world, 60), 0);
        world.remove_body(links[1]).unwrap();
        assert_eq!(world.joints().collect::<Vec<_>>(), [joints[0], joints[3]]);
        run(&mut world, 30);
        assert_near!(world.body(links[3]).unwrap().linear_velocity.y, -0.5 * G, 0.01);
        assert_near!(world.body(links[0]).unwrap().position.y, -1.0, 0.001);
    }
}

#[test]
fn bad_joints_are_refused_and_change_nothing() {
    let mut world = World::on(&Backend::cpu());
    let [a, b, gone] = [0.0, 1.0, 2.0].map(|x| bob(&mut world, 0.1, Vec3::X * x));
    let hinge = || JointDesc::hinge(Vec3::ZERO, Vec3::Y);
    let (kept, lost) = (world.add_joint(a, b, hinge()).unwrap(), world.add_joint(a, gone, hinge()).unwrap());
    world.remove_body(gone).unwrap();
    let before = world.joint(kept).unwrap().clone();
    for (joint, cause) in [
        (hinge().limit(AboutX, Limit::new(1.0, -1.0)), "1.0 to -1.0 on AboutX, but must be in rising order"),
        (hinge().limit(X, Limit::new(f32::NAN, 1.0)), "limit is NaN"),
        (hinge().limit(X, Limit::new(f32::INFINITY, f32::INFINITY)), "limit is inf"),
        (JointDesc::rope(Vec3::ZERO, Vec3::X, -1.0), "on Distance"),
        (JointDesc::hinge(Vec3::ZERO, Vec3::ZERO), "direction"),
        (JointDesc::ball(Vec3::NAN), "anchor"),
        (JointDesc::spring(Vec3::ZERO, Vec3::X, 1.0, Spring::frequency(-1.0, 0.0)), "stiffness"),
        (hinge().motor(AboutX, Motor::velocity(f32::NAN, 1.0)), "motor's velocity"),
        (hinge().motor(AboutX, Motor::velocity(1.0, -1.0)), "greatest force"),
        (hinge().breaks_at(f32::NAN, 1.0), "breaking force"),
    ] {
        let errors = [
            world.add_joints([(None, a, hinge()), (None, b, joint.clone())]).unwrap_err(),
            world.set_joint(kept, joint).unwrap_err(),
        ];
        errors.iter().for_each(|error| assert!(error.to_string().contains(cause), "{error}"));
    }
    assert!(world.add_joint(a, a, hinge()).unwrap_err().to_string().contains("twice, but must be two bodies"));
    assert_eq!(world.add_joint(a, gone, hinge()), Err(Error::StaleBody(gone)));
    let heir = world.add_joint(None, a, hinge()).unwrap();
    assert_eq!(
        [world.remove_joint(lost), world.joint_state(lost).map(drop)],
        [0; 2].map(|_| Err(Error::StaleJoint(lost)))
    );
    assert_eq!((world.joints_of(a).unwrap(), world.joint(kept).unwrap()), (vec![kept, heir], &before));
}
