//! Structures of joints hold heavy loads without stretching, and report the forces that statics gives.

use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn widest_gap_in(world: &mut World, steps: u32) -> f32 {
    (0..steps).fold(0.0, |widest, _| {
        run(world, 1);
        widest_gap(world).max(widest)
    })
}

/// A 3 m rope of thin links that hangs from `top`. Returns the ball at its end.
fn add_rope(world: &mut World, top: Vec3, links: u32, [link_mass, load]: [f32; 2]) -> BodyHandle {
    let (length, mut last) = (3.0 / links as f32, None);
    for i in 0..links {
        let link = BodyDesc::dynamic(Shape::capsule(0.01, 0.5 * length - 0.011)).mass(link_mass);
        let link = add(world, link.position(top - Vec3::Y * length * (i as f32 + 0.5)));
        world.add_joint(last.replace(link), link, JointDesc::ball(top - Vec3::Y * length * i as f32)).unwrap();
    }
    let ball = add(world, BodyDesc::dynamic(ball(0.25)).mass(load).position(top - Vec3::Y * 3.25));
    world.add_joint(last, ball, JointDesc::ball(top - Vec3::Y * 3.0)).unwrap();
    ball
}

/// 30 planks of 10 kg over 15 m, with 0.75 m of sag. Each seam has a hinge, or two ball joints. Returns the middle plank.
fn add_bridge(world: &mut World, has_hinges: bool) -> BodyHandle {
    let seam = |i: usize| vec3(0.5 * i as f32 - 7.5, 0.75 * ((i as f32 / 15.0 - 1.0).powi(2) - 1.0), 0.0);
    let plank = |i: usize| {
        let plank = BodyDesc::dynamic(Shape::cuboid(0.23, 0.03, 1.2)).mass(10.0).damping(0.5, 0.5);
        plank
            .position(seam(i).midpoint(seam(i + 1)))
            .rotation(Quat::from_rotation_z((2.0 * (seam(i + 1) - seam(i)).y).atan()))
    };
    let planks = world.add_bodies((0..30).map(plank)).unwrap();
    for i in 0..=30 {
        let (first, second) = ((i % 30 > 0).then(|| planks[i - 1]), planks[i.min(29)]);
        let balls = [-1.1, 1.1].map(|z| JointDesc::ball(seam(i) + Vec3::Z * z));
        for joint in if has_hinges { vec![JointDesc::hinge(seam(i), Vec3::Z)] } else { balls.into() } {
            world.add_joint(first, second, joint).unwrap();
        }
    }
    planks[15]
}

/// A tree of boxes of 0.1 to 100 kg at rest, on ball joints, hinges and sliders. Its root is jointed to the world.
fn add_tree(world: &mut World, rng: &mut Rng, root: Vec3) {
    let mut bodies: Vec<(BodyHandle, Vec3)> = Vec::new();
    for _ in 0..rng.usize(2..12) {
        let parent = (!bodies.is_empty()).then(|| bodies[rng.usize(..bodies.len())]);
        let anchor = parent.map_or(root, |parent| parent.1 + any_vector(rng, 0.3));
        let (position, direction) = (anchor + any_vector(rng, 0.3), any_rotation(rng) * Vec3::X);
        let body = BodyDesc::dynamic(ColliderDesc::new(any_shape(rng, 2, 0.3)).mask(0)).position(position);
        let body = add(world, body.mass(10f32.powf(between(rng, -1.0, 2.0))).rotation(any_rotation(rng)));
        let joints =
            [JointDesc::ball(anchor), JointDesc::hinge(anchor, direction), JointDesc::slider(anchor, direction)];
        world.add_joint(parent.map(|parent| parent.0), body, joints[rng.usize(..3)].clone()).unwrap();
        bodies.push((body, position));
    }
}

on_both! {
    fn a_crane_opens_no_joint_whatever_it_lifts(backend) {
        for load in [1, 100, 10_000] {
            let gap = widest_gap_in(&mut scene(backend, &format!("crane:{load}")), 200);
            assert!(gap < 1e-3, "{load} kg: {gap}");
        }
    }

    fn a_light_rope_does_not_stretch_and_reports_its_load(backend) {
        let mut world = restless(backend, G);
        let ropes = [(10, 1.0, 1000.0), (30, 0.05, 75.0), (30, 0.05, 500.0)];
        let tops = [0.0, 2.0, 4.0].map(|z| Vec3::Z * z);
        let balls = [0, 1, 2].map(|i| add_rope(&mut world, tops[i], ropes[i].0, [ropes[i].1, ropes[i].2]));
        run(&mut world, 30);
        let first = world.joint_state(world.joints().next().unwrap()).unwrap();
        assert_near!(first.force, Vec3::Y * 1010.0 * G, 10.0);
        balls.iter().for_each(|&ball| world.set_linear_velocity(ball, Vec3::X).unwrap());
        for _ in 0..120 {
            run(&mut world, 1);
            for (ball, top) in balls.into_iter().zip(tops) {
                assert!(world.body(ball).unwrap().position.distance(top) < 3.255, "{:?}", world.body(ball));
            }
        }
    }

    fn a_rope_that_snaps_taut_gains_no_energy(backend) {
        for (load, speed) in [(75.0, 2.0), (75.0, 6.0), (500.0, 4.0)] {
            let mut world = restless(backend, G);
            let ball = add_rope(&mut world, Vec3::ZERO, 30, [0.05, load]);
            world.set_linear_velocity(ball, [1.0, speed, 0.0]).unwrap();
            let start = energy(&world);
            for _ in 0..120 {
                run(&mut world, 1);
                assert!(energy(&world) < start && world.body(ball).unwrap().position.length() < 3.28, "{:?}", world.body(ball));
            }
        }
    }

    fn a_heavy_arm_on_a_light_link_does_not_droop(backend) {
        for (half, load) in [(Vec3::splat(0.05), 100.0), (Vec3::splat(0.05), 1e4), (vec3(0.5, 0.01, 0.01), 1e4)] {
            let mut world = restless(backend, G);
            let link = add(&mut world, BodyDesc::dynamic(Shape::Cuboid { half_extents: half }).mass(1.0));
            let arm = BodyDesc::dynamic(Shape::cuboid(0.45, 0.2, 0.05)).mass(load).position([half.x + 0.5, 0.0, 0.0]);
            let arm = add(&mut world, arm.linear_velocity([0.0, 0.0, 0.3]));
            world.add_joint(None, link, JointDesc::hinge([-half.x, 0.0, 0.0], Vec3::Y)).unwrap();
            world.add_joint(link, arm, JointDesc::hinge([half.x, 0.0, 0.0], Vec3::Y)).unwrap();
            run(&mut world, 120);
            assert_near!(world.body(arm).unwrap().position.y, 0.0, 5e-3);
        }
    }

    fn a_wire_on_a_hinge_stays_level(backend) {
        let mut world = restless(backend, G);
        let post = add(&mut world, BodyDesc::dynamic(cube()));
        let wire = add(&mut world, BodyDesc::dynamic(Shape::cuboid(2.0, 0.001, 0.001)).position([2.5, 0.0, 0.0]));
        world.add_joint(None, post, JointDesc::hinge(Vec3::ZERO, Vec3::Y)).unwrap();
        world.add_joint(post, wire, JointDesc::hinge([0.5, 0.0, 0.0], Vec3::Y)).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(wire).unwrap().position.y, 0.0, 2e-3);
    }

    fn a_bridge_keeps_its_sag_and_opens_no_joint_under_a_load(backend) {
        for has_hinges in [false, true] {
            let mut world = restless(backend, G);
            let middle = add_bridge(&mut world, has_hinges);
            assert!(widest_gap_in(&mut world, 60) < 1e-3);
            assert_near!(world.body(middle).unwrap().position.y, -0.75, 0.02);
            add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(500.0).damping(0.5, 0.5).position([0.0, -0.21, 0.0]));
            assert!(widest_gap_in(&mut world, 120) < 1e-3);
        }
    }

    fn two_hinges_share_the_weight_of_a_door(backend) {
        let mut world = restless(backend, G);
        let door = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.5, 1.0, 0.02)).mass(20.0).position([0.5, 0.0, 0.0]));
        let hinges = [-0.8, 0.8].map(|y| world.add_joint(None, door, JointDesc::hinge([0.0, y, 0.0], Vec3::Y)).unwrap());
        run(&mut world, 60);
        for hinge in hinges {
            assert_near!(world.joint_state(hinge).unwrap().force.y, 10.0 * G, 0.5 * G);
        }
    }

    fn a_door_whose_hinges_are_out_of_true_still_swings(backend) {
        for (shift, tilt) in [(0.001, 0.0), (0.01, 0.0), (0.0, 0.001), (0.0, 0.05), (0.01, 0.05)] {
            let mut world = restless(backend, G);
            let door = BodyDesc::dynamic(Shape::cuboid(0.5, 1.0, 0.02)).mass(20.0).position([0.5, 0.0, 0.0]);
            let door = add(&mut world, door.angular_velocity(Vec3::Y).linear_velocity([0.0, 0.0, -0.5]));
            let frames = [JointFrame::along([shift, 0.8 + shift, 0.0], [tilt, 1.0, 0.0]), JointFrame::along([-0.5, 0.8, 0.0], Vec3::Y)];
            world.add_joint(None, door, JointDesc::hinge([0.0, -0.8, 0.0], Vec3::Y)).unwrap();
            world.add_joint(None, door, JointDesc::hinge(Vec3::ZERO, Vec3::Y).local(frames[0], frames[1])).unwrap();
            run(&mut world, 30);
            assert_near!(world.body(door).unwrap().angular_velocity.y, 1.0, 0.3);
        }
    }

    fn a_driven_slider_crank_follows_its_geometry_at_speed(backend) {
        let (radius, length, mut world) = (0.1, 0.4, weightless(backend));
        let part = |half: f32, x: f32, mass| BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(half, 0.02, 0.02)).mask(0)).mass(mass).position([x, 0.0, 0.0]);
        let parts = [part(radius, 0.0, 50.0), part(0.5 * length, radius + 0.5 * length, 0.2), part(0.05, radius + length, 5.0)];
        let [crank, rod, piston] = parts.map(|part| add(&mut world, part));
        let pin = |x: f32| JointDesc::hinge([x, 0.0, 0.0], Vec3::Z);
        world.add_joint(None, crank, pin(0.0).motor(JointAxis::AboutX, Motor::velocity(30.0, 200.0))).unwrap();
        world.add_joint(crank, rod, pin(radius)).unwrap();
        world.add_joint(rod, piston, pin(radius + length)).unwrap();
        world.add_joint(None, piston, JointDesc::slider([radius + length, 0.0, 0.0], Vec3::X)).unwrap();
        for _ in 0..120 {
            run(&mut world, 1);
            let pin = world.body(crank).unwrap().rotation * Vec3::X * radius;
            assert_near!(world.body(piston).unwrap().position, Vec3::X * (pin.x + (length * length - pin.y * pin.y).sqrt()), 2e-3);
        }
        assert_near!(world.body(crank).unwrap().angular_velocity.z, 30.0, 3.0);
    }

    fn random_trees_start_to_fall_as_with_a_direct_solver(backend) {
        let (mut rng, mut world) = (Rng::with_seed(3), restless(backend, G));
        (0..20).for_each(|i| add_tree(&mut world, &mut rng, Vec3::X * 0.1 * i as f32));
        let mut exact = world.copy_to(&Backend::cpu()).unwrap();
        exact.set_settings(exact.settings().solver(lcp::Method::Dantzig)).unwrap();
        run(&mut world, 6);
        run(&mut exact, 6);
        for body in world.handles() {
            assert_near!(world.body(body).unwrap().linear_velocity, exact.body(body).unwrap().linear_velocity, 0.02 * 6.0 * G * STEP);
        }
        for joint in world.joints() {
            let [force, wanted] = [&world, &exact].map(|world| world.joint_state(joint).unwrap().force);
            assert_near!(force, wanted, 0.05 * wanted.length() + 0.1 * G);
        }
    }

    fn hinged_boxes_hardly_rebound_from_a_wall(backend) {
        for (count, speed, phase) in [(2, 3.0, 0.1), (5, 3.0, 0.5), (5, 10.0, 0.9), (5, 30.0, 0.3), (10, 10.0, 0.7), (20, 1.0, 0.2), (20, 3.0, 0.9), (40, 3.0, 0.6)] {
            let (mut world, mut last) = (weightless(backend), None);
            add(&mut world, BodyDesc::fixed(Shape::cuboid(1.0, 20.0, 20.0)).position([1.4 + speed * STEP * (1.0 + phase), 0.0, 0.0]));
            for x in (0..count).map(|i| -i as f32) {
                let link = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.4, 0.3, 0.3)).position(Vec3::X * x).linear_velocity(Vec3::X * speed));
                if let Some(last) = last.replace(link) {
                    world.add_joint(last, link, JointDesc::hinge([x + 0.5, 0.0, 0.0], Vec3::Y)).unwrap();
                }
            }
            let before = momentum(&world).0.x;
            run(&mut world, 30);
            assert_near!(momentum(&world).0.x / before, 0.0, 0.05);
        }
    }

    fn a_lamp_that_breaks_off_a_loaded_rope_does_not_shake_it(backend) {
        for strength in [0.1, 0.52, 0.97] {
            let mut world = restless(backend, G);
            let load = add_rope(&mut world, Vec3::ZERO, 10, [1.0, 5000.0]);
            let (link, lamp) = (world.handles().nth(4).unwrap(), BodyDesc::dynamic(ball(0.05).mask(0)));
            let lamp = add(&mut world, lamp.mass(1.0).position(Vec3::Y * -1.4));
            let hook = world.add_joint(link, lamp, JointDesc::ball(Vec3::Y * -1.35)).unwrap();
            run(&mut world, 10);
            world.set_joint(hook, world.joint(hook).unwrap().clone().breaks_at(strength * G, f32::INFINITY)).unwrap();
            run(&mut world, 2);
            assert_near!(world.body(lamp).unwrap().linear_velocity.y, (strength - 2.0) * G * STEP, 0.05 * G * STEP);
            assert_near!(world.body(load).unwrap().linear_velocity, Vec3::ZERO, 2e-3);
            world.remove_joint(hook).unwrap();
            assert!(widest_gap_in(&mut world, 10) < 1e-4);
        }
    }

    fn edits_and_breaks_change_the_structure(backend) {
        let mut world = restless(backend, G);
        let ball = add_rope(&mut world, Vec3::ZERO, 10, [0.1, 50.0]);
        let joints: Vec<_> = world.joints().collect();
        let other = add_rope(&mut world, Vec3::X, 10, [0.1, 50.0]);
        run(&mut world, 5);
        let tie = world.add_joint(ball, other, JointDesc::weld([0.5, -3.25, 0.0])).unwrap();
        assert!(widest_gap_in(&mut world, 10) < 1e-3);
        world.remove_joint(tie).unwrap();
        let weak = world.joint(joints[5]).unwrap().clone().breaks_at(100.0, f32::INFINITY);
        world.set_joint(joints[5], weak).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(ball).unwrap().linear_velocity.y, -29.0 * G * STEP, G * STEP);
        assert_near!(world.body(other).unwrap().position, vec3(1.0, -3.25, 0.0), 5e-3);
    }
}

/// Batches hold articulations of one build, and joints of any kind.
#[test]
fn an_articulation_moves_alike_whatever_shares_its_batches() {
    let ends = [0, 11].map(|others| {
        let mut world = restless(&Backend::cpu(), G);
        let ball = add_rope(&mut world, Vec3::ZERO, 5, [0.1, 75.0]);
        world.set_linear_velocity(ball, Vec3::X).unwrap();
        for i in 1..=others {
            add_rope(&mut world, Vec3::Z * i as f32, 5, [i as f32, 1.0]);
        }
        add_tree(&mut world, &mut Rng::with_seed(others), Vec3::ZERO);
        run(&mut world, 30);
        world.body(ball).unwrap().position
    });
    assert_near!(ends[0], ends[1], 1e-5);
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let (mut rng, mut world) = (Rng::with_seed(5), restless(gpu, G));
    (0..5).for_each(|_| add_tree(&mut world, &mut rng, Vec3::Y));
    add_bridge(&mut world, true);
    let ball = add_rope(&mut world, Vec3::Z * 3.0, 10, [0.1, 75.0]);
    world.set_linear_velocity(ball, Vec3::X).unwrap();
    run(&mut world, 10);
    crate::cross_checks::failure_in_any_step(&mut world, 3)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for (right, fault) in [
        ("cells.w < BACKWARD", "true"),
        ("abs(sum.tension) * (TENSION_INERTIA * substep())", "0.0"),
        ("MIN_PIVOT, in_loop", "MIN_PIVOT, 0.01"),
    ] {
        let wrong = gpu().edit_shaders(|wgsl| wgsl.replace(right, fault)).unwrap();
        assert!(cross_check(&wrong).is_some(), "{right}");
    }
}
