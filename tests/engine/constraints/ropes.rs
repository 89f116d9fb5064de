//! Joints that hold only a distance, as rows of an articulation.

use crate::support::*;
use fastrand::Rng;
use tumble3d::JointAxis::Distance;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

type Preset = fn(Vec3, Vec3, f32) -> JointDesc;
const PRESETS: [Preset; 2] = [JointDesc::rope, JointDesc::distance];

/// Beads that hang over 3 m from `top`, `angle` off the vertical. The last is the load, and is returned.
fn add_beads(world: &mut World, preset: Preset, top: Vec3, (count, masses): (u32, [f32; 2]), angle: f32) -> BodyHandle {
    let (link, mut last) = (Quat::from_rotation_z(angle) * Vec3::NEG_Y * 3.0 / count as f32, None);
    for i in 1..=count {
        let (bead, at) = (BodyDesc::dynamic(ball(0.02).mask(0)), top + link * i as f32);
        let bead = add(world, bead.mass(masses[usize::from(i == count)]).position(at));
        world.add_joint(last.replace(bead), bead, preset(at - link, at, link.length())).unwrap();
    }
    last.unwrap()
}

fn length(world: &World) -> f32 {
    world.joints().map(|joint| world.joint_state(joint).unwrap().position(Distance)).sum()
}

on_both! {
    fn light_beads_swing_a_heavy_load_without_stretching(backend) {
        for (preset, build) in PRESETS.into_iter().flat_map(|it| [(it, (10, [1.0, 10_000.0])), (it, (30, [0.05, 500.0]))]) {
            let mut world = restless(backend, G);
            let load = add_beads(&mut world, preset, Vec3::ZERO, build, 0.5);
            let mut fastest = 0f32;
            for _ in 0..60 {
                run(&mut world, 1);
                assert_near!(length(&world), 3.0, 0.003);
                fastest = fastest.max(world.body(load).unwrap().linear_velocity.length());
            }
            assert_near!(fastest, (2.0 * G * 3.0 * (1.0 - 0.5f32.cos())).sqrt(), 0.02);
        }
    }

    fn a_slack_rope_stops_a_falling_load_dead_and_reports_its_weight(backend) {
        for (load, speed) in [(75.0, 1.0), (1000.0, 4.0)] {
            let mut world = restless(backend, G);
            let body = add_beads(&mut world, PRESETS[0], Vec3::ZERO, (10, [0.1, load]), 0.0);
            world.set_linear_velocity(body, Vec3::Y * speed).unwrap();
            run(&mut world, 2 + (2.0 * speed / G / STEP) as u32);
            for _ in 0..10 {
                run(&mut world, 1);
                assert_near!(world.body(body).unwrap().position.y, -3.0, 0.003);
            }
            let top = world.joint_state(world.joints().next().unwrap()).unwrap();
            assert_near!(top.force.y / ((load + 0.9) * G), 1.0, 0.01);
        }
    }

    fn tangled_ropes_and_chains_that_snap_taut_gain_no_energy(backend) {
        for (load, seed) in [10.0, 100.0, 10_000.0].into_iter().flat_map(|load| (0..12).map(move |seed| (load, seed))) {
            let (mut rng, mut world, mut last, mut at) = (Rng::with_seed(seed), restless(backend, G), None, Vec3::ZERO);
            let (count, length) = (rng.u32(1..12), [0.05, 0.2, 1.0][rng.usize(..3)]);
            for i in 1..=count {
                let along = (any_vector(&mut rng, 1.0) + Vec3::NEG_Y * 0.7).normalize();
                let (end, arm, kind) = (at + along * length, along * 0.1 * f32::from(rng.bool()), rng.u32(..3));
                let body = BodyDesc::dynamic(ColliderDesc::new(any_shape(&mut rng, kind, 0.1)).mask(0)).position(end + arm);
                let body = add(&mut world, body.mass(if i == count { load } else { 1.0 }).linear_velocity(any_vector(&mut rng, 5.0)));
                let joint = [JointDesc::rope(at, end, 1.2 * length), JointDesc::distance(at, end, length)];
                world.add_joint(last.replace(body), body, if seed % 2 == 0 { joint[rng.usize(..2)].clone() } else { JointDesc::ball(end) }).unwrap();
                at = end + 2.0 * arm;
            }
            let start = energy(&world);
            for _ in 0..60 {
                run(&mut world, 1);
                assert!(energy(&world) - start < 0.1 * load, "{load} kg, seed {seed}: from {start} to {}", energy(&world));
            }
        }
    }

    fn a_heavy_seat_on_light_chains_does_not_sink(backend) {
        for (chains, has_ropes) in [(2, false), (4, false), (2, true), (4, true)] {
            let mut world = restless(backend, G);
            let seat = BodyDesc::dynamic(Shape::cuboid(0.6, 0.05, 0.6)).mass(10_000.0).position(Vec3::Y * -2.0);
            let seat = add(&mut world, seat.linear_velocity([1.0, 0.0, 0.7]));
            for chain in 0..chains {
                let (top, mut last) = (vec3([-0.5, 0.5][chain % 2], 0.0, [-0.5, 0.5][chain.div_ceil(2) % 2]), None);
                for at in (0..=10).map(|i| top - Vec3::Y * 0.2 * i as f32) {
                    let link = BodyDesc::dynamic(ball(0.05).mask(0)).mass(1.0).position(at - Vec3::Y * 0.1);
                    let link = if at.y < -1.9 { seat } else { add(&mut world, link) };
                    let rope = JointDesc::rope(at + Vec3::Y * 0.05, at - Vec3::Y * 0.05, 0.1);
                    world.add_joint(last.replace(link), link, if has_ropes { rope } else { JointDesc::ball(at) }).unwrap();
                }
            }
            for _ in 0..60 {
                run(&mut world, 1);
                assert!(world.body(seat).unwrap().position.y > -2.003, "{chains} chains, with ropes: {has_ropes}");
            }
        }
    }

    fn a_winch_lifts_a_heavy_load_by_a_light_hook(backend) {
        let mut world = restless(backend, G);
        let [hook, load] = [(1.0, -2.0), (5000.0, -3.0)]
            .map(|(mass, y)| add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(mass).position(Vec3::Y * y)));
        let cable = JointDesc::rope(Vec3::ZERO, Vec3::Y * -2.0, 2.0).motor(Distance, Motor::velocity(-0.5, 1e6));
        world.add_joint(None, hook, cable).unwrap();
        world.add_joint(hook, load, JointDesc::ball(Vec3::Y * -2.1)).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(load).unwrap().position.y, -2.5, 0.005);
    }

    fn a_ball_on_a_rope_whirls_on(backend) {
        for (preset, speed) in PRESETS.into_iter().flat_map(|it| [(it, 20.0), (it, 100.0)]) {
            let mut world = weightless(backend);
            let body = add(&mut world, BodyDesc::dynamic(ball(0.05)).position(Vec3::X).linear_velocity(Vec3::Y * speed));
            world.add_joint(None, body, preset(Vec3::ZERO, Vec3::X, 1.0)).unwrap();
            let [first, last] = [1, 120].map(|steps| (run(&mut world, steps), world.body(body).unwrap().linear_velocity.length()).1);
            // The first substep turns the velocity from the tangent to the chord, with no warm start.
            assert_near!(first / speed, 1.0, 0.5 * (speed * STEP / 20.0).powi(2));
            assert_near!(last / first, 1.0, 0.001);
        }
    }

    fn a_rope_breaks_at_its_strength(backend) {
        for (strength, holds) in [(1.05, true), (0.95, false)] {
            let mut world = restless(backend, G);
            let load = add_beads(&mut world, PRESETS[0], Vec3::ZERO, (5, [0.1, 1000.0]), 0.0);
            let weak = world.joints().nth(2).unwrap();
            run(&mut world, 2);
            world.set_joint(weak, world.joint(weak).unwrap().clone().breaks_at(strength * 1000.0 * G, f32::INFINITY)).unwrap();
            run(&mut world, 3);
            let speed = if holds { 0.0 } else { (strength - 3.0) * G * STEP };
            assert_near!(world.body(load).unwrap().linear_velocity.y, speed, 0.05 * G * STEP);
        }
    }

    fn slack_ropes_do_not_soften_a_chain_even_if_they_are_too_many_for_an_articulation(backend) {
        for ropes in [1, 40] {
            let mut world = restless(backend, G);
            let [link, load] = [(1.0, -1.0), (10_000.0, -2.0)]
                .map(|(mass, y)| add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(mass).position(Vec3::Y * y)));
            world.add_joint(None, link, JointDesc::ball(Vec3::Y * -0.5)).unwrap();
            world.add_joint(link, load, JointDesc::ball(Vec3::Y * -1.5)).unwrap();
            for x in 0..ropes {
                world.add_joint(None, load, JointDesc::rope(Vec3::X * x as f32, Vec3::Y * -2.0, 50.0)).unwrap();
            }
            run(&mut world, 30);
            assert_near!(world.body(load).unwrap().position.y, -2.0, 1e-3);
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    let swinging = |gpu: &Backend, build| {
        let mut world = restless(gpu, G);
        PRESETS.into_iter().for_each(|preset| _ = add_beads(&mut world, preset, Vec3::ZERO, build, 0.3));
        for (bead, state) in world.bodies().unwrap() {
            world.set_linear_velocity(bead, Vec3::Z * state.position.length()).unwrap();
        }
        run(&mut world, 10);
        world
    };
    let cross_check = |gpu: &Backend| {
        // The check's variations of the settings amplify rounding under a load that needs the dampers.
        let mut heavy = swinging(gpu, (20, [0.05, 500.0]));
        let mut copy = heavy.copy_to(&Backend::cpu()).unwrap();
        [&mut heavy, &mut copy].into_iter().for_each(|world| run(world, 1));
        let difference = crate::difference::Difference::between(&heavy, &copy).unwrap();
        let failure =
            crate::cross_checks::failure_of(&mut swinging(gpu, (10, [0.1, 10.0])), &mut (), |(), _| Ok(()), 300);
        failure.or((!difference.is_none()).then(|| difference.to_string()))
    };
    assert_eq!(cross_check(&gpu()), None);
    for (right, fault) in [("own.outward + tilt", "own.outward"), ("block_impulses(slot, 0u).w)", "0.0)")] {
        let wrong = gpu().edit_shaders(|wgsl| wgsl.replace(right, fault)).unwrap();
        assert!(cross_check(&wrong).is_some(), "{right}");
    }
}
