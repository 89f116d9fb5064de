//! Continuous collision detection (CCD): nothing tunnels, and a near miss is not deflected.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyHandle, BodyKind, ColliderDesc, LockedAxes, Shape, World};

/// A collider that collides only with the first layer.
fn loner(shape: Shape) -> ColliderDesc {
    ColliderDesc::new(shape).layers(2).mask(1)
}

/// The first body must be one of `floors(0.02)`, with its top at y = 0. The others may glance off and pass its edge.
fn assert_none_passes(world: &mut World, steps: u32) {
    for _ in 0..steps {
        let before = world.bodies().unwrap();
        run(world, 1);
        for &(body, start) in &before[1..] {
            let (from, to) = (start.position, world.body(body).unwrap().position);
            let crossing = from.lerp(to, (from.y + 0.03) / (from.y - to.y));
            let [shape, floor] = [body, before[0].0].map(|body| &world.colliders(body).unwrap()[0].shape);
            let through = from.y > -0.03 && to.y <= -0.03 && crossing.abs().max_element() < 3.3;
            assert!(!through, "{shape:?} went through {floor:?} from {from} to {to}");
        }
    }
}

/// A kinematic cup with 27 dice of 7 cm.
fn dice_in(world: &mut World, cup: Shape) -> (BodyHandle, Vec<BodyHandle>) {
    let die = BodyDesc::dynamic(Shape::cuboid(0.035, 0.035, 0.035));
    let place = |i: u32| 0.1 * (Vec3::from([i % 3, i / 3 % 3, i / 9].map(|it| it as f32)) - 1.0);
    (add(world, BodyDesc::kinematic(cup)), world.add_bodies((0..27).map(|i| die.clone().position(place(i)))).unwrap())
}

on_both! {
    fn small_cubes_thin_floor(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(Shape::cuboid(20.0, 0.05, 20.0)).position(Vec3::Y * -0.05));
        let die = BodyDesc::dynamic(Shape::cuboid(0.025, 0.025, 0.025)).mass(0.125);
        let place = |i: u32| vec3(0.5 * (i % 20) as f32 - 4.75, 10.0, 0.5 * (i / 20) as f32 - 2.25);
        let dice = world.add_bodies((0..200).map(|i| die.clone().position(place(i)))).unwrap();
        run(&mut world, 300);
        dice.into_iter().for_each(|die| assert_near!(world.body(die).unwrap().position.y, 0.025, 0.005));
    }

    fn two_fast_bodies_head_on(backend) {
        for restitution in [0.0, 1.0] {
            let mut world = weightless(backend);
            let bullet = |side: f32| {
                let body = BodyDesc::dynamic(ball(0.1).restitution(restitution)).mass(1.0);
                body.position(Vec3::X * 5.0 * side).linear_velocity(Vec3::X * -200.0 * side)
            };
            let pair = [-1.0, 1.0].map(|side| add(&mut world, bullet(side)));
            for _ in 0..10 {
                run(&mut world, 1);
                assert!(world.body(pair[0]).unwrap().position.x < world.body(pair[1]).unwrap().position.x);
            }
            for (body, side) in pair.into_iter().zip([-1.0, 1.0]) {
                let state = world.body(body).unwrap();
                assert_near!(state.linear_velocity, Vec3::X * 200.0 * side * restitution, 0.1f32.max(2.0 * restitution));
                assert!(restitution > 0.0 || (state.position.x - 0.1 * side).abs() < 0.02, "{state:?}");
            }
            assert_near!(momentum(&world).0, Vec3::ZERO, 0.01);
        }
    }

    fn continuous_collision_loses_no_time(backend) {
        for (time_step, steps) in [(0.25, 20), (STEP, 300)] {
            let mut world = grounded(backend, 0.0);
            world.set_settings(world.settings().time_step(time_step)).unwrap();
            let drum = BodyDesc::dynamic(Shape::cylinder(0.5, 1.0)).mass(1.0).rotation(Quat::from_rotation_x(10f32.to_radians()));
            let drum = add(&mut world, drum.position(Vec3::Y * 5.0).linear_velocity(Vec3::X * 3.0));
            for _ in 0..steps {
                let before = world.body(drum).unwrap().position.x;
                run(&mut world, 1);
                assert_near!(world.body(drum).unwrap().position.x - before, 3.0 * time_step, 0.15 * time_step);
            }
            assert_near!(world.body(drum).unwrap().position.x, 15.0, 0.15);
            assert!(world.body(drum).unwrap().position.y > 0.49);
        }
    }

    fn no_shape_passes_a_thin_floor_at_any_speed(backend) {
        let mut rng = Rng::with_seed(6);
        for (floor, top) in floors(0.02) {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(floor).position(Vec3::Y * -top));
            for i in 0..240 {
                let (size, speed) = (0.03 * 20f32.powf(rng.f32()), 20.0 * 50f32.powf(rng.f32()));
                let way = (any_vector(&mut rng, 0.6) + Vec3::NEG_Y).normalize();
                let start = any_vector(&mut rng, 1.0).with_y(0.0) - way * between(&mut rng, 3.0, 20.0);
                let body = BodyDesc::dynamic(loner(any_convex(&mut rng, i, size))).position(start).rotation(any_rotation(&mut rng));
                add(&mut world, body.linear_velocity(way * speed).angular_velocity(any_vector(&mut rng, 30.0)));
            }
            assert_none_passes(&mut world, 70);
        }
    }

    fn fast_bodies_of_every_shape_meet_each_other(backend) {
        let (mut rng, mut world) = (Rng::with_seed(7), weightless(backend));
        let pairs: Vec<_> = (0..CONVEX_KINDS.pow(2) * 4).map(|i| {
            let line = vec3(0.0, 30.0 * (i % 12) as f32, 30.0 * (i / 12) as f32) - 160.0;
            [(i, -1.0), (i / CONVEX_KINDS, 1.0)].map(|(kind, side)| {
                let body = BodyDesc::dynamic(any_convex(&mut rng, kind, 0.3)).mass(1.0).rotation(any_rotation(&mut rng));
                let start = line + Vec3::X * side * between(&mut rng, 1.0, 6.0);
                add(&mut world, body.position(start).linear_velocity(Vec3::X * -400.0 * side))
            })
        }).collect();
        run(&mut world, 1);
        for pair in pairs {
            // The bodies may glance off each other, but must not pass through.
            let [first, second] = pair.map(|body| world.body(body).unwrap().linear_velocity);
            assert!(first.x < 390.0, "{:?} passed", pair.map(|body| world.colliders(body).unwrap()[0].shape.clone()));
            assert_near!(first + second, Vec3::ZERO, 0.05);
        }
    }

    fn a_body_that_is_struck_in_mid_step_stops_at_the_wall(backend) {
        let mut rng = Rng::with_seed(8);
        for (kind, (wall, top)) in [BodyKind::Static, BodyKind::Kinematic].into_iter().flat_map(|kind| floors(0.02).into_iter().map(move |wall| (kind, wall))) {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::new(kind).collider(wall).position(Vec3::Y * -top));
            for i in 0..24 {
                let (layer, place) = (2 << i, any_vector(&mut rng, 0.5).with_y(between(&mut rng, 0.3, 1.5)));
                let struck = ColliderDesc::new(any_convex(&mut rng, i, 0.15)).layers(layer).mask(layer | 1);
                let hammer = BodyDesc::dynamic(cube().layers(layer).mask(layer | 1).restitution(0.5 * (i / 12) as f32)).mass(50.0);
                add(&mut world, BodyDesc::dynamic(struck).mass(1.0).position(place));
                add(&mut world, hammer.position(place + Vec3::Y * between(&mut rng, 1.0, 4.0)).linear_velocity(Vec3::Y * -400.0));
            }
            assert_none_passes(&mut world, 20);
        }
    }

    fn no_die_leaves_a_shaken_box(backend) {
        for (cup, amplitude, frequency, tilt) in [
            (hollow_box(0.25, 0.02), 0.1, 5.0, 0.3),
            (hollow_box(0.25, 0.02), 0.3, 5.0, 0.0),
            (crate_mesh(Vec3::splat(0.25)), 0.3, 3.0, 0.3),
            (crate_mesh(Vec3::splat(0.25)), 0.1, 5.0, 0.0),
        ] {
            let mut world = World::on(backend);
            let (cup, dice) = dice_in(&mut world, cup);
            for step in 0..300 {
                let phase = step as f32 * STEP * frequency * std::f32::consts::TAU;
                let position = vec3(phase.sin(), 0.5 * (1.3 * phase).sin(), 0.0) * amplitude;
                world.set_target(cup, position, Quat::from_rotation_z(tilt * phase.sin())).and_then(|()| world.step()).unwrap();
            }
            let escaped = dice.iter().filter(|&&die| world.body(die).unwrap().position.length() > 1.0).count();
            assert_eq!(escaped, 0, "at {amplitude} m and {frequency} Hz");
        }
    }

    fn a_body_that_is_struck_in_mid_step_stops_at_a_moving_wall(backend) {
        let mut rng = Rng::with_seed(11);
        for (speed, (wall, top)) in [-20.0, 5.0, 30.0].into_iter().flat_map(|speed| floors(0.02).into_iter().map(move |wall| (speed, wall))) {
            let (mut world, velocity) = (weightless(backend), Vec3::Y * speed);
            let wall = add(&mut world, BodyDesc::kinematic(wall).position(Vec3::Y * -top).linear_velocity(velocity));
            let struck: Vec<_> = (0..12).map(|i| {
                let (layer, place) = (2 << i, any_vector(&mut rng, 0.5).with_y(between(&mut rng, 0.3, 1.5)));
                let hammer = BodyDesc::dynamic(cube().layers(layer).mask(layer)).mass(50.0).position(place + Vec3::Y * between(&mut rng, 1.0, 3.0));
                add(&mut world, hammer.linear_velocity(velocity - Vec3::Y * 400.0));
                let struck = ColliderDesc::new(any_convex(&mut rng, i, 0.15)).layers(layer).mask(layer | 1);
                add(&mut world, BodyDesc::dynamic(struck).mass(1.0).position(place).linear_velocity(velocity))
            }).collect();
            run(&mut world, 1);
            let level = world.body(wall).unwrap().position.y + top;
            let center = |body| world.body(body).unwrap().position + world.body(body).unwrap().rotation * world.mass_properties(body).unwrap().unwrap().center;
            for position in struck.into_iter().map(center) {
                assert!(position.y > level || position.with_y(0.0).abs().max_element() > 3.3, "{position} at {speed} m/s");
            }
        }
    }

    fn a_moving_wall_carries_no_body_through_a_static_one(backend) {
        for speed in [10.0, 25.0, 60.0] {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(Shape::cuboid(4.0, 0.01, 4.0)).position(Vec3::Y * -0.01));
            add(&mut world, BodyDesc::kinematic(Shape::cuboid(4.0, 0.01, 4.0)).position(Vec3::Y * 2.0).linear_velocity(Vec3::Y * -speed));
            let ball = add(&mut world, BodyDesc::dynamic(ball(0.05)).position(Vec3::Y * 1.2));
            for _ in 0..30 {
                run(&mut world, 1);
                assert!(world.body(ball).unwrap().position.y > -0.01, "at {speed} m/s");
            }
        }
    }

    fn a_moving_wall_carries_no_part_of_a_compound_through_a_static_one(backend) {
        for speed in [10.0, 25.0, 60.0] {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(Shape::cuboid(4.0, 0.01, 4.0)).position(Vec3::Y * -0.01));
            add(&mut world, BodyDesc::kinematic(Shape::cuboid(4.0, 0.01, 4.0)).position(Vec3::Y * 3.0).linear_velocity(Vec3::Y * -speed));
            let dumbbell = BodyDesc::dynamic(ball(0.05)).collider(ball(0.05).position(Vec3::Y)).position(Vec3::Y * 1.2);
            let dumbbell = add(&mut world, dumbbell.locked_axes(LockedAxes::ROTATION));
            for _ in 0..30 {
                run(&mut world, 1);
                assert!(world.body(dumbbell).unwrap().position.y > -0.01, "at {speed} m/s");
            }
        }
    }

    fn a_ball_that_skims_a_spinning_roller_is_left_alone(backend) {
        for (radius, spin) in [(0.5, 100.0), (0.5, 250.0), (2.0, 30.0), (3.0, 45.0)] {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::kinematic(Shape::cylinder(radius, 3.0)).angular_velocity(Vec3::Y * spin));
            let start = vec3(radius + 0.03, -2.0, 0.0);
            let ball = add(&mut world, BodyDesc::dynamic(ball(0.02)).position(start).linear_velocity(Vec3::Y * 4.0));
            run(&mut world, 30);
            assert_near!(world.body(ball).unwrap().position, start + Vec3::Y * 2.0, 1e-3);
        }
    }

    fn a_moving_wall_carries_no_body_along_a_locked_axis(backend) {
        let mut world = weightless(backend);
        let wall = BodyDesc::kinematic(Shape::cuboid(4.0, 0.01, 4.0)).linear_velocity(Vec3::Z * 5.0);
        let wall = add(&mut world, wall.angular_velocity(Vec3::Y * 10.0));
        let struck = BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(0.1, 0.1, 0.1)).layers(2)).position(Vec3::Y);
        let struck = add(&mut world, struck.mass(1.0).locked_axes(LockedAxes::ROTATION | LockedAxes::TRANSLATION_Z));
        add(&mut world, BodyDesc::dynamic(cube().mask(2)).position(Vec3::Y * 2.0).linear_velocity(Vec3::Y * -400.0));
        run(&mut world, 1);
        let state = world.body(struck).unwrap();
        assert_near!(state.position, vec3(0.0, 0.11, 0.0), 0.03);
        assert!(state.position.z == 0.0 && state.rotation == Quat::IDENTITY, "{state:?} on {:?}", world.body(wall));
    }

    fn a_ball_that_is_struck_at_a_dynamic_panel_stays_in_front_of_it(backend) {
        let (mut rng, mut world) = (Rng::with_seed(13), weightless(backend));
        let rigs: Vec<_> = (0..90).map(|i| {
            let (line, speed) = (vec3(0.0, 5.0 * (i % 10) as f32, 5.0 * (i / 10) as f32) - 20.0, [10.0, 30.0, 60.0][i % 3]);
            let hammer = BodyDesc::dynamic(ball(0.1)).mass(5.0).position(line - Vec3::X * between(&mut rng, 2.0, 3.0));
            add(&mut world, hammer.linear_velocity(speed * Vec3::X));
            let panel = BodyDesc::dynamic(Shape::cuboid(0.01, 1.0, 1.0)).mass(40.0).position(line + Vec3::X * between(&mut rng, 0.1, 0.4));
            [BodyDesc::dynamic(ball(0.03)).mass(0.1).position(line), panel].map(|body| add(&mut world, body))
        }).collect();
        run(&mut world, 25);
        for (i, rig) in rigs.into_iter().enumerate() {
            let [ball, panel] = rig.map(|body| world.body(body).unwrap());
            let place = panel.rotation.inverse() * (ball.position - panel.position);
            assert!(place.x < 0.0 || place.y.abs().max(place.z.abs()) > 1.0, "ball {i} is at {place}");
        }
    }

    fn a_panel_that_is_knocked_through_a_sensor_does_not_move_its_body(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.01, 1.0, 1.0)).mass(1.0));
        add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::X * -0.6).linear_velocity(Vec3::X * 60.0));
        let watcher = BodyDesc::dynamic(ball(0.05).sensor()).collider(ball(0.05).mask(0)).position(vec3(0.4, 0.8, 0.0));
        let watcher = add(&mut world, watcher);
        run(&mut world, 2);
        assert_eq!(world.body(watcher).unwrap().position, vec3(0.4, 0.8, 0.0));
    }

    fn a_flipper_on_a_motor_misses_no_ball_awake_or_asleep(backend) {
        use tumble3d::{JointAxis::AboutX, JointDesc, Limit, Motor};
        let (mut world, mut balls, mut motors) = (weightless(backend), Vec::new(), Vec::new());
        for (size, speed, sleeps) in [(1.0, 40.0, false), (1.0, 25.0, false), (5.0, 40.0, false), (1.0, 40.0, true), (5.0, 40.0, true)] {
            for angle in (0..18).map(|i| 0.04 * i as f32) {
                let (pivot, turn) = (Vec3::Z * (0.5 * balls.len() as f32 - 13.0), Quat::from_rotation_z(angle));
                let blade = ColliderDesc::new(Shape::cuboid(0.048 * size, 0.008 * size, 0.008 * size)).position(Vec3::X * 0.04 * size);
                let flipper = add(&mut world, BodyDesc::dynamic(blade.friction(0.0)).mass(0.15).position(pivot));
                let hinge = JointDesc::hinge(pivot, Vec3::Z).limit(AboutX, Limit::new(0.0, 0.9));
                motors.push((world.add_joint(None, flipper, hinge).unwrap(), Motor::velocity(speed, 5.0 * size * size)));
                let body = BodyDesc::dynamic(ball(0.0135 * size).restitution(0.5)).mass(0.08).can_sleep(sleeps);
                balls.push((add(&mut world, body.position(pivot + turn * vec3(0.06, 0.0216, 0.0) * size)), 0.06 * size * speed));
            }
        }
        run(&mut world, 60);
        assert_eq!(balls.iter().filter(|&&(ball, _)| world.body(ball).unwrap().asleep).count(), 36);
        motors.into_iter().for_each(|(hinge, motor)| world.set_motor(hinge, AboutX, motor).unwrap());
        run(&mut world, 6);
        for (i, (ball, speed)) in balls.into_iter().enumerate() {
            let velocity = world.body(ball).unwrap().linear_velocity;
            assert!(velocity.length() > 0.5 * speed && velocity.y > 0.0, "ball {i} leaves at {velocity}");
        }
    }

    fn a_crate_presses_no_small_body_through_a_mesh(backend) {
        let (mut rng, mut world) = (Rng::with_seed(12), World::on(backend));
        add(&mut world, BodyDesc::fixed(soup(&field(40.0, 10, |_, _| 0.0))));
        let small: Vec<_> = (0..60).map(|i| {
            let place = vec3((i % 8) as f32 * 4.0 - 15.0, 2.0, (i / 8) as f32 * 4.0 - 15.7);
            add(&mut world, BodyDesc::dynamic(cube()).position(place));
            let shape = if i % 2 == 0 { Shape::cone(between(&mut rng, 0.03, 0.07), 0.05) } else { any_convex(&mut rng, i / 2, 0.07) };
            let body = BodyDesc::dynamic(shape).rotation(any_rotation(&mut rng)).damping(1.0, 0.0);
            add(&mut world, body.position((place + any_vector(&mut rng, 0.3)).with_y(0.1)))
        }).collect();
        for _ in 0..120 {
            run(&mut world, 1);
            for position in small.iter().map(|&body| world.body(body).unwrap().position) {
                assert!(position.y > -0.1 || position.with_y(0.0).abs().max_element() > 19.0, "{position}");
            }
        }
    }

    fn a_near_miss_is_not_deflected(backend) {
        // Each obstacle has its highest point or edge at y = 0, over the origin.
        let diamond = Quat::from_rotation_z(std::f32::consts::FRAC_PI_4);
        let ridge = |x: f32, _| -x.abs();
        let mut obstacles = vec![
            BodyDesc::fixed(Shape::cuboid(0.5, 0.5, 0.5)).position(Vec3::Y * -0.5),
            BodyDesc::fixed(Shape::cuboid(0.5, 0.5, 0.5)).position(Vec3::Y * -(0.5f32.sqrt())).rotation(diamond),
            BodyDesc::fixed(brick(Vec3::splat(0.5))).position(Vec3::Y * -(0.5f32.sqrt())).rotation(diamond),
            BodyDesc::fixed(Shape::cone(0.5, 0.5)).position(Vec3::Y * -0.5),
            BodyDesc::fixed(Shape::sphere(0.5)).position(Vec3::Y * -0.5),
        ];
        obstacles.extend(surfaces(4.0, 4, ridge).map(BodyDesc::fixed));
        let mut rng = Rng::with_seed(10);
        for obstacle in obstacles {
            let mut world = weightless(backend);
            add(&mut world, obstacle.clone());
            let bodies: Vec<_> = (0..120).map(|i| {
                let (shape, rotation) = (any_convex(&mut rng, i, 0.5), any_rotation(&mut rng));
                let low = reach(&shape, &parry3d::math::Pose::from_parts(Vec3::ZERO, rotation), Vec3::NEG_Y);
                let start = vec3(between(&mut rng, -6.0, -2.0), low + between(&mut rng, 0.003, 0.05), 0.0);
                let velocity = Vec3::X * 30.0 * 13f32.powf(rng.f32());
                (add(&mut world, BodyDesc::dynamic(loner(shape)).position(start).rotation(rotation).linear_velocity(velocity)), velocity)
            }).collect();
            run(&mut world, 20);
            for (body, velocity) in bodies {
                let now = world.body(body).unwrap().linear_velocity;
                assert!(now.distance(velocity) < 0.01, "{now} and not {velocity}: {:?} past {obstacle:?}", world.colliders(body).unwrap()[0].shape);
            }
        }
    }
}

/// Balls that are knocked at dynamic panels and drum walls. There are enough of them for a search of the grid's cells.
#[cfg(feature = "gpu")]
fn cross_check(gpu: &tumble3d::Backend) -> Option<String> {
    let (mut rng, mut world) = (Rng::with_seed(14), weightless(gpu));
    for i in 0..150 {
        let line = vec3(0.0, 3.0 * (i % 12) as f32, 3.0 * (i / 12) as f32) - 18.0;
        let hammer = BodyDesc::dynamic(ball(0.1)).mass(5.0).position(line - Vec3::X * between(&mut rng, 0.14, 0.2));
        let panel =
            BodyDesc::dynamic(Shape::cuboid(0.01, 0.3, 0.3)).position(line + Vec3::X * between(&mut rng, 0.1, 0.15));
        let panel = panel.linear_velocity(any_vector(&mut rng, 1.0)).angular_velocity(any_vector(&mut rng, 1.0));
        world
            .add_bodies([hammer.linear_velocity(15.0 * Vec3::X), BodyDesc::dynamic(ball(0.03)).position(line), panel])
            .unwrap();
    }
    crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 1)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_on_dynamic_obstacles_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    let faulty = gpu().edit_shaders(|wgsl| wgsl.replace("search.chained = buckets[bucket];", ""));
    assert!(cross_check(&faulty.unwrap()).is_some());
}
