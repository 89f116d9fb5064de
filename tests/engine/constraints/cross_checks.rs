//! Joints and wheels: the GPU against the CPU, and the determinism of each back end.

use crate::difference::Difference;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// Adds chains of five joints of the given kinds. Each hangs from the world, from a kinematic body or from nothing.
fn add_chains(world: &mut World, rng: &mut Rng, count: u32, kind: impl Fn(u32) -> u32) {
    let mut last = None;
    for i in 0..count {
        let point = vec3((i % 5) as f32, 6.0 + 2.0 * (i / 75) as f32, (i / 5 % 15) as f32 * 2.0 - 15.0);
        if i % 5 == 0 {
            let first = lopsided(rng, point - 0.3 * Vec3::X);
            last = [
                Some(first.clone()),
                Some(BodyDesc::new(BodyKind::Kinematic).position(point).angular_velocity(Vec3::Y)),
                None,
            ][i as usize / 5 % 3]
                .clone()
                .map(|body| add(world, body));
        }
        let body = add(world, lopsided(rng, point + 0.6 * Vec3::X));
        world.add_joint(last.replace(body), body, passive_joint(rng, kind(i), point)).unwrap();
    }
}

fn add_cars(world: &mut World, rng: &mut Rng, count: u32) {
    for i in 0..count {
        let tyre = [Tyre::road(), Tyre::sport(), Tyre::off_road()][i as usize % 3].clone();
        let wheel = |x: f32, z: f32| {
            let wheel = WheelDesc::new([x, -0.2, z], 0.35).drive(400.0).brake(900.0).tyre(tyre.clone());
            wheel.steering(0.4 * z.max(0.0))
        };
        let chassis = ColliderDesc::new(Shape::cuboid(0.8, 0.2, 1.8)).position(any_vector(rng, 0.1));
        let place = vec3((i % 8) as f32 * 7.0 - 25.0, 1.2, (i / 8) as f32 * 7.0 - 25.0);
        let car =
            BodyDesc::dynamic(chassis).mass(900.0).position(place).linear_velocity(any_vector(rng, 3.0).with_y(0.0));
        let car = add(world, car.wheels([wheel(0.8, 1.3), wheel(-0.8, 1.3), wheel(0.8, -1.3), wheel(-0.8, -1.3)]));
        let [throttle, steering, brake] = any_vector(rng, 1.0).to_array();
        world
            .set_controls(car, Controls::default().throttle(throttle).steering(steering).brake(brake.max(0.0)))
            .unwrap();
        if i % 4 == 0 {
            add(world, BodyDesc::dynamic(Shape::cuboid(0.5, 0.05, 2.5)).position(place.with_y(0.4) + Vec3::X * 0.8));
        }
    }
}

/// Up to one body in 200 may be excused: so sensitive that a tiny perturbation changes the CPU's own result as much.
fn assert_same_step(world: &mut World, what: impl std::fmt::Display) {
    let mut copy = world.copy_to(&gpu()).unwrap();
    run(&mut copy, 1);
    let difference = Difference::after_a_step(&copy, world).unwrap();
    assert!(difference.is_none() && 200 * difference.excused.len() <= world.stats().bodies, "{what}: {difference}");
    run(world, 1);
    // The tolerances are the force of 1 mm/s per step on 10 kg or on a car, plus 0.1% of a joint's load.
    for joint in world.joints() {
        let [a, b] = [&*world, &copy].map(|world| world.joint_state(joint).unwrap());
        let most = 0.6 + 1e-3 * a.force.length().max(a.torque.length());
        assert!(a.force.distance(b.force) < most && a.torque.distance(b.torque) < most, "{what}: {a:?} {b:?}");
    }
    for body in world.handles() {
        for (a, b) in world.wheel_states(body).unwrap().into_iter().zip(copy.wheel_states(body).unwrap()) {
            assert!(
                a.force.distance(b.force) < 50.0 && (a.spin - b.spin).abs() < 0.01 && a.ground == b.ground,
                "{what}: {a:?} {b:?}"
            );
        }
    }
}

#[test]
fn one_step_agrees_for_every_kind_and_count_of_joints() {
    for (kind, count) in (0..=JOINT_KINDS).flat_map(|kind| [1, 63, 64, 65, 1000].map(|count| (kind, count))) {
        let mut world = World::on(&Backend::cpu());
        // The last round mixes all kinds.
        add_chains(&mut world, &mut Rng::with_seed(count.into()), count, |i| {
            if kind < JOINT_KINDS { kind } else { i % kind }
        });
        assert_same_step(&mut world, format_args!("{count} of kind {kind} at first"));
        run(&mut world, 10);
        assert_same_step(&mut world, format_args!("{count} of kind {kind}"));
    }
}

#[test]
fn every_step_of_cars_on_hills_and_planks_agrees() {
    for count in [1, 16, 17, 64] {
        let (mut world, mut rng) = (World::on(&Backend::cpu()), Rng::with_seed(count.into()));
        let heights = (0..33 * 33).map(|i| 0.15 * ((i % 33) as f32).sin() * ((i / 33) as f32).cos());
        add(
            &mut world,
            BodyDesc::fixed(Shape::from(
                Heightfield::new([33, 33], [80.0, 80.0], heights.collect::<Vec<_>>()).unwrap(),
            )),
        );
        add_cars(&mut world, &mut rng, count);
        for step in 0..12 {
            run(&mut world, 7);
            assert_same_step(&mut world, format_args!("{count} cars in round {step}"));
        }
    }
}

/// Edits and steps with no read between them. Joints break, and the pair count jumps.
fn eventful_run(world: &mut World, copy_at: Option<usize>) -> (u64, Events) {
    let mut rng = Rng::with_seed(3);
    add_chains(world, &mut rng, 400, |i| i % JOINT_KINDS);
    add_cars(world, &mut rng, 9);
    let (joints, bodies): (Vec<_>, Vec<_>) = (world.joints().collect(), world.handles().collect());
    for step in 0..16 {
        for &joint in joints.iter().skip(step).step_by(20) {
            _ = world.joint(joint).cloned().map(|desc| world.set_joint(joint, desc.breaks_at(30.0, 30.0)).unwrap());
        }
        match step {
            3 | 9 => {
                _ = world.add_bodies(
                    (0..40 * step).map(|_| BodyDesc::dynamic(ball(0.5)).position(any_vector(&mut rng, 1.0) + 40.0)),
                )
            }
            5 => world.remove_body(bodies[20]).unwrap(),
            7 => {
                _ = world.add_joint(
                    bodies[3],
                    bodies[40],
                    JointDesc::rope(Vec3::ZERO, Vec3::ZERO, 9.0).local(Vec3::ZERO, Vec3::ZERO),
                )
            }
            _ => {}
        }
        if copy_at == Some(step) {
            *world = world.copy_to(&world.backend().clone()).unwrap();
        }
        world.step().unwrap();
    }
    (world.state_hash().unwrap(), world.take_events())
}

#[test]
fn joints_and_wheels_repeat_exactly_through_replays_copies_and_threads() {
    let (mut tight, mut roomy) = (grounded(&gpu(), 0.6), grounded(&gpu(), 0.6));
    roomy.reserve(0, 100_000);
    let expected = eventful_run(&mut roomy, None);
    assert!(expected.1.breaks().len() > 20);
    assert_eq!(eventful_run(&mut tight, None), expected);
    assert!(tight.stats().replays > roomy.stats().replays);
    assert_eq!(eventful_run(&mut grounded(&gpu(), 0.6), Some(6)), expected);

    let expected = eventful_run(&mut grounded(&threads(1), 0.6), None);
    assert_eq!(eventful_run(&mut grounded(&threads(3), 0.6), Some(6)), expected);
}

#[test]
fn driving_sends_only_inputs_and_never_waits() {
    let (mut world, mut rng) = (grounded(&gpu(), 0.6), Rng::with_seed(1));
    add_cars(&mut world, &mut rng, 60);
    add_chains(&mut world, &mut rng, 9, |i| i);
    let cars: Vec<_> = world.handles().filter(|&body| world.controls(body).is_ok()).collect();
    run(&mut world, 2);
    world.wait().unwrap();
    let waits = world.stats().waits;
    for step in 0..10 {
        cars.iter().for_each(|&car| world.set_controls(car, Controls::default().throttle(0.1 * step as f32)).unwrap());
        run(&mut world, 1);
    }
    assert_eq!(world.stats().waits, waits);
    world.wait().unwrap();
    let stats = world.stats();
    // The chains are articulations, which add two dispatches to each substep.
    let dispatches = stats.dispatches - 2 * world.settings().substeps;
    assert!(stats.bytes_uploaded < 200 * 60 && stats.bytes_read_back < 1024 && dispatches <= 150, "{stats:?}");
}
