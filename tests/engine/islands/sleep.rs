//! Islands fall asleep, and wake for every cause that should wake them.

use crate::narrow_phase::solids::*;
use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{Backend, BodyDesc, BodyHandle, BodyKind, Mass, Shape, World};

fn crate_at(world: &mut World, position: impl Into<Vec3>) -> BodyHandle {
    add(world, BodyDesc::dynamic(cube()).mass(1.0).position(position))
}

fn asleep(world: &World, body: BodyHandle) -> bool {
    world.body(body).unwrap().asleep
}

/// A plinth with two cubes on it, and one cube apart on the ground, all asleep.
fn dormitory(backend: &Backend, plinth: BodyKind) -> (World, [BodyHandle; 4]) {
    let mut world = grounded(backend, 0.5);
    let plinth = add(&mut world, BodyDesc::new(plinth).collider(cube()).position(Vec3::Y * 0.5));
    let [low, high, apart] =
        [[0.0, 1.5, 0.0], [0.0, 2.5, 0.0], [10.0, 0.5, 0.0]].map(|place| crate_at(&mut world, place));
    run(&mut world, 60);
    assert!([low, high, apart].iter().all(|&body| asleep(&world, body)));
    (world, [plinth, low, high, apart])
}

on_both! {
    fn a_level_that_is_put_to_sleep_stays_exactly_as_built_until_it_is_hit(backend) {
        // The request must not wait for the steps that test for sleep.
        for delay in 0..4 {
            let mut world = grounded(backend, 0.5);
            run(&mut world, delay);
            let places = [[0.0, 0.5, 0.0], [0.0, 1.5, 0.0], [5.0, 3.0, 0.0]].map(Vec3::from);
            let bodies = places.map(|place| crate_at(&mut world, place));
            world.set_linear_velocity(bodies[2], Vec3::X).unwrap();
            bodies.iter().for_each(|&body| world.put_to_sleep(body).unwrap());
            let mut world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
            for steps in [1, 10] {
                run(&mut world, steps);
                assert_eq!(bodies.map(|body| world.body(body).map(|it| (it.position, it.asleep)).unwrap()), places.map(|it| (it, true)));
            }
            world.apply_impulse(bodies[1], Vec3::NEG_Y).unwrap();
            run(&mut world, 1);
            assert_eq!(bodies.map(|body| asleep(&world, body)), [false, false, true]);
            assert_near!(world.body(bodies[0]).unwrap().position, places[0], 0.002);
        }
    }

    fn a_body_that_is_put_to_sleep_on_sleepers_joins_them(backend) {
        let (mut world, [_, low, high, _]) = dormitory(backend, BodyKind::Static);
        let top = world.body(high).unwrap().position + Vec3::Y;
        let new = crate_at(&mut world, top);
        [high, new].into_iter().for_each(|body| world.put_to_sleep(body).unwrap());
        run(&mut world, 1);
        assert_eq!([low, high, new].map(|body| asleep(&world, body)), [true; 3]);
    }

    fn a_body_that_is_put_to_sleep_stays_awake_if_its_island_must(backend) {
        for delay in 0..2 {
            let mut world = grounded(backend, 0.5);
            run(&mut world, delay);
            let [under, sliding, woken, restless, carried] =
                [[0.0, 0.5], [0.0, 1.5], [3.0, 2.0], [6.0, 2.0], [9.0, 2.5]].map(|[x, y]| crate_at(&mut world, [x, y, 0.0]));
            let lift = add(&mut world, BodyDesc::kinematic(cube()).position([9.0, 1.5, 0.0]).linear_velocity(0.01 * Vec3::Y));
            world.set_can_sleep(restless, false).and(world.set_linear_velocity(sliding, Vec3::Z)).unwrap();
            let bodies = [under, woken, restless, carried];
            bodies.iter().for_each(|&body| world.put_to_sleep(body).unwrap());
            world.wake(woken).unwrap();
            assert!(world.put_to_sleep(lift).is_err());
            for _ in 0..8 {
                run(&mut world, 1);
                assert_eq!(bodies.map(|body| asleep(&world, body)), [false; 4]);
            }
        }
    }

    fn sleeper_support_removed(backend) {
        for support in [BodyDesc::fixed(cube()), BodyDesc::dynamic(cube()).mass(1.0)] {
            let mut world = grounded(backend, 0.5);
            let support = add(&mut world, support.position(Vec3::Y * 0.5));
            let sleeper = crate_at(&mut world, Vec3::Y * 1.5);
            run(&mut world, 300);
            assert!(asleep(&world, sleeper));
            world.remove_body(support).unwrap();
            run(&mut world, 1);
            assert!(!asleep(&world, sleeper));
            run(&mut world, 19);
            assert_near!(1.5 - world.body(sleeper).unwrap().position.y, 0.545, 0.04);
            run(&mut world, 100);
            assert_near!(world.body(sleeper).unwrap().position.y, 0.5, 0.005);
        }
    }

    fn sleeper_support_shrinks(backend) {
        let mut world = World::on(backend);
        let support = add(&mut world, BodyDesc::fixed(Shape::cuboid(2.0, 1.0, 2.0)).position(Vec3::Y));
        let sleeper = crate_at(&mut world, Vec3::Y * 2.5);
        run(&mut world, 300);
        assert!(asleep(&world, sleeper));
        world.set_colliders(support, [Shape::cuboid(2.0, 0.5, 2.0)]).unwrap();
        let states: Vec<_> = (0..120).map(|_| { run(&mut world, 1); world.body(sleeper).unwrap() }).collect();
        assert!(!states[0].asleep);
        assert!((17..=21).contains(&(1 + states.iter().position(|state| state.position.y < 2.002).unwrap())));
        assert_near!(states[119].position.y, 2.0, 0.005);
    }

    fn each_cause_wakes_its_island_and_no_other(backend) {
        type Cause = fn(&mut World, [BodyHandle; 4]) -> tumble3d::Result<()>;
        let causes: [(&str, Cause); 16] = [
            ("a force", |world, [_, low, ..]| world.apply_force(low, Vec3::X)),
            ("a torque", |world, [_, low, ..]| world.apply_torque(low, Vec3::Y)),
            ("an impulse", |world, [_, low, ..]| world.apply_impulse(low, Vec3::X * 0.01)),
            ("a velocity", |world, [_, low, ..]| world.set_linear_velocity(low, Vec3::X)),
            ("a call", |world, [_, low, ..]| world.wake(low)),
            ("a new mass", |world, [_, low, ..]| world.set_mass(low, Mass::Total(2.0))),
            ("a body taken away", |world, [_, low, ..]| world.set_position(low, [50.0, 0.5, 0.0])),
            ("a moved support", |world, [plinth, ..]| world.set_position(plinth, [0.0, 0.4, 0.0])),
            ("a support taken away", |world, [plinth, ..]| world.set_position(plinth, [50.0, 0.5, 0.0])),
            ("a turned support", |world, [plinth, ..]| world.set_rotation(plinth, Quat::from_rotation_y(0.1))),
            ("a new material", |world, [plinth, ..]| world.set_colliders(plinth, [cube().friction(0.0)])),
            ("a new mask", |world, [plinth, ..]| world.set_colliders(plinth, [cube().mask(0)])),
            ("a new kind", |world, [plinth, ..]| world.set_kind(plinth, BodyKind::Dynamic)),
            ("an ignored pair", |world, [plinth, low, ..]| world.set_ignored(plinth, low, true)),
            ("a new wall", |world, _| world.add_body(BodyDesc::fixed(ball(0.1)).position([0.55, 1.5, 0.0])).map(drop)),
            ("a touch", |world, _| {
                let shot = BodyDesc::dynamic(ball(0.1)).position([3.0, 1.5, 0.0]).linear_velocity(Vec3::X * -200.0);
                world.add_body(shot).map(drop)
            }),
        ];
        for plinth in [BodyKind::Static, BodyKind::Kinematic] {
            for (name, cause) in causes {
                let (mut world, bodies @ [_, low, high, apart]) = dormitory(backend, plinth);
                cause(&mut world, bodies).unwrap();
                run(&mut world, 1);
                assert_eq!([low, high, apart].map(|body| asleep(&world, body)), [false, false, true], "{name}");
            }
        }
    }

    fn what_changes_nothing_wakes_nothing(backend) {
        let (mut world, [plinth, low, high, _]) = dormitory(backend, BodyKind::Kinematic);
        let before = world.state_hash().unwrap();
        for _ in 0..3 {
            world.set_user_data(low, 5).unwrap();
            world.apply_force(high, Vec3::ZERO).unwrap();
            world.set_target(plinth, Vec3::Y * 0.5, Quat::IDENTITY).unwrap();
            world.set_settings(world.settings().substeps(10)).unwrap();
            add(&mut world, BodyDesc::kinematic(ball(3.0).sensor()));
            run(&mut world, 1);
            assert!(asleep(&world, low) && asleep(&world, high));
        }
        world.handles().skip(5).collect::<Vec<_>>().into_iter().for_each(|sensor| world.remove_body(sensor).unwrap());
        assert_eq!(world.state_hash().unwrap(), before);
    }

    fn gravity_and_the_switch_wake_everything(backend) {
        let (mut world, [_, low, _, apart]) = dormitory(backend, BodyKind::Static);
        world.set_settings(world.settings().sleep(false)).unwrap();
        run(&mut world, 90);
        assert!(!asleep(&world, low) && !asleep(&world, apart));
        world.set_settings(world.settings().sleep(true)).unwrap();
        run(&mut world, 60);
        assert!(asleep(&world, apart));
        world.set_settings(world.settings().gravity(Vec3::Y)).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(apart).unwrap().linear_velocity, Vec3::Y, 0.02);
    }

    fn a_woken_island_answers_in_the_same_step(backend) {
        let after_a_hit = |sleep: bool| {
            let mut world = scene(backend, "wall:5");
            world.set_settings(world.settings().sleep(sleep)).unwrap();
            run(&mut world, 120);
            world.wait().unwrap();
            assert_eq!(world.stats().awake == 0, sleep);
            add(&mut world, BodyDesc::dynamic(ball(0.3)).position([0.0, 4.5, 1.0]).linear_velocity(Vec3::Z * -30.0));
            run(&mut world, 1);
            world.bodies().unwrap()
        };
        let (woken, awake) = (after_a_hit(true), after_a_hit(false));
        assert!(awake[15].1.linear_velocity.length() > 1.0);
        woken.iter().zip(awake).for_each(|(woken, awake)| assert_near!(woken.1.linear_velocity, awake.1.linear_velocity, 0.005));
    }

    fn one_restless_body_keeps_its_island_awake(backend) {
        let mut world = grounded(backend, 0.5);
        let row: Vec<_> = (0..300).map(|i| crate_at(&mut world, [(i * 7 % 300) as f32 - 150.0, 0.5, 0.0])).collect();
        world.set_can_sleep(row[123], false).unwrap();
        let drifter = add(&mut world, BodyDesc::dynamic(ball(1.0)).gravity_scale(0.0).position(Vec3::Y * 9.0).linear_velocity(Vec3::X * 0.001));
        run(&mut world, 60);
        assert!(row.iter().all(|&body| !asleep(&world, body)));
        world.set_can_sleep(row[123], true).unwrap();
        run(&mut world, 40);
        assert!(row.iter().all(|&body| asleep(&world, body)));
        assert_eq!(world.body(drifter).unwrap().linear_velocity.x, 0.001);
        assert_eq!(world.stats().awake, 1);
    }

    fn a_ball_rolls_up_a_gentle_slope_and_back(backend) {
        for (degrees, radius) in [(2.0f32, 0.25), (1.0, 0.25), (0.5, 0.25), (0.5, 1.0), (0.5, 0.02)] {
            let (mut world, slope) = (World::on(backend), Quat::from_rotation_z(degrees.to_radians()));
            add(&mut world, BodyDesc::fixed(Shape::Plane).rotation(slope));
            let speed = 5.0 / 7.0 * G * degrees.to_radians().sin() * 4.0;
            let marble = BodyDesc::dynamic(ball(radius)).position(slope * Vec3::Y * radius).linear_velocity(slope * Vec3::X * speed);
            let marble = add(&mut world, marble.angular_velocity(Vec3::Z * -speed / radius));
            run(&mut world, 480);
            assert_near!(world.body(marble).unwrap().linear_velocity / speed, slope * Vec3::NEG_X, 0.01);
        }
    }

    fn sleep_changes_no_motion_above_its_threshold(backend) {
        let [with, without] = [true, false].map(|sleep| {
            let mut world = grounded(backend, 0.6);
            world.set_settings(world.settings().sleep(sleep)).unwrap();
            for (lane, (radius, speed)) in [(0.25, 0.1), (0.25, 0.35), (0.02, 0.02), (2.0, 0.1)].into_iter().enumerate() {
                let place = vec3(0.0, radius, 5.0 * lane as f32);
                add(&mut world, BodyDesc::dynamic(ball(radius)).position(place).linear_velocity(Vec3::X * speed).angular_velocity(Vec3::Z * -speed / radius));
                // This spin brings the ball back to the same pose at each test of its island.
                add(&mut world, BodyDesc::dynamic(ball(radius)).position(place - 5.0 * Vec3::X).angular_velocity(Vec3::Y * 15.0 * std::f32::consts::TAU));
            }
            run(&mut world, 600);
            world.bodies().unwrap()
        });
        assert_eq!(with[1..], without[1..]);
        assert_near!(with[1].1.linear_velocity.x, 0.1, 1e-3);
    }

    fn a_sleeping_world_copies_exactly(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(field(20.0, 20, |x, z| 0.01 * (x * x + z * z))));
        let bodies: Vec<_> = (0..12).map(|i| crate_at(&mut world, vec3((i % 4) as f32 * 2.0, 1.3 + (i / 4) as f32 * 1.1, 0.0))).collect();
        for steps in [50, 30, 200] {
            run(&mut world, steps);
            let mut copy = world.copy_to(backend).unwrap();
            for world in [&mut world, &mut copy] {
                run(world, 5);
                world.apply_impulse(bodies[0], Vec3::Y).unwrap();
                run(world, 20);
            }
            assert_eq!(copy.bodies(), world.bodies());
            assert_eq!(copy.contacts(), world.contacts());
        }
        assert!(asleep(&world, bodies[3]));
    }
}

#[cfg(feature = "gpu")]
#[test]
fn both_back_ends_sleep_in_the_same_step_and_an_idle_gpu_does_no_work() {
    let mut worlds = [Backend::cpu(), gpu()].map(|backend| scene(&backend, "walls:3"));
    for _ in 0..90 {
        let [cpu, gpu] = worlds.each_mut().map(|world| {
            run(world, 1);
            world.bodies().unwrap().iter().map(|(_, state)| state.asleep).collect::<Vec<_>>()
        });
        assert_eq!(cpu, gpu);
    }
    assert_eq!(worlds.each_ref().map(|world| (world.stats().awake, world.stats().steps)), [(0, 90); 2]);
    assert_eq!(worlds[1].stats().dispatches, 2);
}
