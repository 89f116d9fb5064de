//! Fast bodies meet a wall or a lane of many boxes as they would meet one surface.

use crate::support::*;
use std::f32::consts::{FRAC_PI_2, PI};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn slick(shape: Shape, restitution: f32) -> ColliderDesc {
    ColliderDesc::new(shape).friction(0.0).restitution(restitution)
}

/// Adds boxes as static bodies, or as the parts of one kinematic body.
fn add_boxes(world: &mut World, place: Vec3, boxes: impl Iterator<Item = ColliderDesc>, as_one: bool) {
    if as_one {
        add(world, boxes.fold(BodyDesc::new(BodyKind::Kinematic), BodyDesc::collider).position(place));
    } else {
        world.add_bodies(boxes.map(|part| BodyDesc::fixed(part).position(place))).unwrap();
    }
}

/// A wall in the plane x = 0, of boxes of this half length, with a seam at z = 0.
fn wall(half: f32) -> impl Iterator<Item = ColliderDesc> {
    (-6..6).map(move |i| slick(Shape::cuboid(half, half, half), 0.0).position([half, 0.0, (2 * i + 1) as f32 * half]))
}

/// A body that meets that wall at 45 degrees and at this z, after a step and a fraction `phase`.
fn shot(shape: Shape, radius: f32, restitution: f32, speed: f32, place: Vec3, phase: f32) -> BodyDesc {
    let velocity = vec3(speed, 0.0, speed);
    let start = place - Vec3::X * radius - velocity * STEP * (1.0 + phase);
    BodyDesc::dynamic(slick(shape, restitution)).position(start).linear_velocity(velocity)
}

const FACETS: u32 = 48;

/// A half circle of radius 0.25 m times `scale`, and a body that enters it.
fn lane(world: &mut World, place: Vec3, kind: u32, scale: f32, shape: Shape, speed: f32, phase: f32) -> BodyHandle {
    let turn = |i: f32| Quat::from_rotation_z(i / FACETS as f32 * PI);
    if kind == 2 {
        let rung = |i: u32| [-0.05, 0.05].map(|z| turn(i as f32 - 0.5) * vec3(0.25013, 0.0, z) * scale);
        let quad = |i: u32| [[0, 1, 2], [1, 3, 2]].map(|corners| corners.map(|corner| 2 * i + corner));
        let mesh = Shape::mesh((0..FACETS + 2).flat_map(rung), (0..=FACETS).flat_map(quad)).unwrap();
        add(world, BodyDesc::fixed(slick(mesh, 0.0)).position(place));
    } else {
        let facet = slick(Shape::Cuboid { half_extents: vec3(0.02, 0.0085, 0.05) * scale }, 0.0);
        let placed = |turn: Quat| facet.clone().position(turn * Vec3::X * 0.27 * scale).rotation(turn);
        add_boxes(world, place, (0..=FACETS).map(|i| placed(turn(i as f32))), kind == 1);
    }
    let start = place + vec3(0.2365 * scale, -0.05 * scale - phase * speed * STEP, 0.017 * scale);
    let body = BodyDesc::dynamic(slick(shape, 0.0)).rotation(Quat::from_rotation_x(FRAC_PI_2));
    add(world, body.position(start).linear_velocity(speed * Vec3::Y))
}

on_both! {
    fn a_bounce_at_a_seam_is_as_off_one_box(backend) {
        for (radius, half, speed) in [(0.028_575, 0.5, 3.0), (0.01, 0.05, 2.0), (0.5, 0.2, 12.0)] {
            let (mut world, mut shots) = (weightless(backend), Vec::new());
            for (i, shape) in [Shape::sphere(radius), Shape::capsule(radius, 0.1 * half), Shape::cylinder(radius, 0.1 * half)].into_iter().enumerate() {
                for k in 0..24 {
                    let (place, restitution) = (vec3(0.0, 4.0 * shots.len() as f32 * half.max(radius), 0.0), [0.8, 0.0][k % 2]);
                    add_boxes(&mut world, place, wall(half), (i + k / 2) % 2 == 0);
                    let (aim, phase) = (place + Vec3::Z * radius * (0.17 * k as f32 - 2.0), (0.37 * k as f32).fract());
                    shots.push((add(&mut world, shot(shape.clone(), radius, restitution, speed, aim, phase)), restitution));
                }
            }
            run(&mut world, 5);
            for (body, restitution) in shots {
                assert_near!(world.body(body).unwrap().linear_velocity / speed, vec3(-restitution, 0.0, 1.0), 0.01);
            }
        }
    }

    fn a_ball_bounces_off_a_grid_of_blocks_from_any_direction(backend) {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(1), weightless(backend));
        let block = |i: i32| slick(Shape::cuboid(0.1, 0.1, 0.1), 0.0).position([i % 12 - 6, -(i / 144), i / 12 % 12 - 6].map(|it| 0.2 * it as f32 - 0.1));
        add_boxes(&mut world, Vec3::ZERO, (0..288).map(block), false);
        for _ in 0..12 {
            let (radius, velocity) = (between(&mut rng, 0.02, 0.2), any_vector(&mut rng, 12.0).with_y(-between(&mut rng, 1.0, 12.0)));
            let balls: Vec<_> = (0..16).map(|_| {
                let start = any_vector(&mut rng, 0.2).with_y(radius) - velocity * STEP * (1.0 + rng.f32());
                let ball = slick(Shape::sphere(radius), 0.5).layers(2).mask(!2);
                add(&mut world, BodyDesc::dynamic(ball).position(start).linear_velocity(velocity))
            }).collect();
            run(&mut world, 3);
            for ball in balls {
                assert_near!(world.body(ball).unwrap().linear_velocity, velocity * vec3(1.0, -0.5, 1.0), 0.01 * velocity.length());
                world.remove_body(ball).unwrap();
            }
        }
    }

    fn a_body_follows_a_lane_of_boxes_or_triangles(backend) {
        for (scale, speed, least) in [(1.0, 2.0, 0.89), (1.0, 6.0, 0.82), (10.0, 20.0, 0.89), (10.0, 60.0, 0.82)] {
            let (mut world, mut bodies, size) = (weightless(backend), Vec::new(), 0.0135 * scale);
            let shapes = [Shape::sphere(size), Shape::cylinder(size, 0.7 * size), Shape::cuboid(size, size, size)];
            for (kind, shape) in [(0, 0), (1, 0), (2, 0), (0, 1), (2, 1), (1, 2)] {
                for phase in [0.0, 0.3, 0.7] {
                    let place = Vec3::Z * 0.2 * scale * bodies.len() as f32;
                    bodies.push(lane(&mut world, place, kind, scale, shapes[shape].clone(), speed, phase));
                }
            }
            run(&mut world, 40);
            // Each of the bends takes the velocity along its normal, which leaves 0.902. A fast body loses a little more.
            for (i, body) in bodies.into_iter().enumerate() {
                let out = world.body(body).unwrap().linear_velocity / speed;
                assert!((least..0.92).contains(&-out.y) && out.x.abs() < 0.02, "body {i} leaves at {out} of {speed} m/s");
            }
        }
    }

    fn no_contact_is_lost_at_a_small_step_a_wall_or_a_wide_cap(backend) {
        let mut world = weightless(backend);
        let tile = |x: f32, y: f32| BodyDesc::fixed(slick(Shape::cuboid(5.0, 5.0, 5.0), 0.0)).position([x, y - 5.0, 0.0]);
        world.add_bodies([tile(-5.0, 0.0), tile(5.0, 0.004)]).unwrap();
        let skimmers: Vec<_> = (0..8).map(|i| {
            let ball = BodyDesc::dynamic(slick(Shape::sphere(0.5), 0.0)).linear_velocity([30.0, -3.0, 0.0]);
            add(&mut world, ball.position([0.01 * i as f32 - 0.27, 0.525, 1.2 * i as f32 - 4.2]))
        }).collect();
        add(&mut world, BodyDesc::fixed(slick(Shape::cuboid(0.1, 1.0, 1.0), 0.0)).position([-3.0, 1.0, 0.0]));
        let cornered = BodyDesc::dynamic(slick(Shape::sphere(0.1), 0.0)).position([-3.34, 0.12, 0.0]);
        let cornered = add(&mut world, cornered.linear_velocity([24.0, -24.0, 0.0]));
        add(&mut world, BodyDesc::fixed(Shape::cylinder(3.0, 0.5)).position([0.0, 19.5, 0.0]));
        let bars = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(|out| {
            let parts = [-0.4, 0.0, 0.4].map(|along| ColliderDesc::new(Shape::cuboid(0.2, 0.2, 0.2)).position(out * along));
            let bar = parts.into_iter().fold(BodyDesc::new(BodyKind::Dynamic), BodyDesc::collider);
            add(&mut world, bar.position(2.0 * out + 20.25 * Vec3::Y).linear_velocity(Vec3::Y * -10.0))
        });
        run(&mut world, 1);
        skimmers.into_iter().for_each(|ball| assert!(world.body(ball).unwrap().position.y > 0.495));
        assert_eq!(world.contacts_of(cornered).unwrap().len(), 2);
        bars.into_iter().for_each(|bar| assert_near!(world.body(bar).unwrap().angular_velocity, Vec3::ZERO, 0.1));
    }

    fn an_edge_is_hit_again_once_its_neighbour_is_gone(backend) {
        let part = |z: f32| slick(Shape::cuboid(0.5, 0.5, 0.5), 0.0).position([0.5, 0.0, z]);
        let passes = |world: &mut World| {
            let ball = add(world, shot(Shape::sphere(0.05), 0.05, 1.0, 10.0, Vec3::Z * -0.12, 0.1));
            run(world, 4);
            let velocity = world.body(ball).unwrap().linear_velocity;
            world.remove_body(ball).unwrap();
            // Without the first box, the ball meets the side of the second.
            assert_near!(velocity.x.abs(), 10.0, 0.1);
            assert_near!(velocity.z, -velocity.x, 0.1);
            velocity.x > 0.0
        };
        let mut world = weightless(backend);
        let [first, _] = [-0.5, 0.5].map(|z| add(&mut world, BodyDesc::fixed(part(z))));
        for (place, is_open) in [(Vec3::ZERO, false), (Vec3::Y * 5.0, true), (Vec3::ZERO, false)] {
            world.set_position(first, place).unwrap();
            assert_eq!(passes(&mut world), is_open);
        }
        world.set_colliders(first, [part(-0.5).sensor()]).unwrap();
        assert!(passes(&mut world));
        world.set_colliders(first, [part(-0.5)]).unwrap();
        assert!(!passes(&mut World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap()) && !passes(&mut world));
        world.remove_body(first).unwrap();
        assert!(passes(&mut world));

        let mut world = weightless(backend);
        let both = add(&mut world, BodyDesc::kinematic(part(0.5)).collider(part(-0.5)));
        assert!(!passes(&mut world));
        world.set_colliders(both, [part(0.5)]).unwrap();
        assert!(passes(&mut world));
    }

    fn a_window_in_a_wall_and_the_air_over_a_roof_stay_open(backend) {
        let mut world = weightless(backend);
        // The jamb's edge is covered at both ends, and not in between.
        let part = |half_y: f32, y: f32, z: f32| slick(Shape::cuboid(0.5, half_y, 0.5), 0.0).position([0.5, y, z]);
        add_boxes(&mut world, Vec3::ZERO, [part(1.5, 0.0, 0.5), part(0.5, 1.0, -0.5), part(0.5, -1.0, -0.5)].into_iter(), false);
        let ball = add(&mut world, shot(Shape::sphere(0.05), 0.05, 1.0, 10.0, Vec3::Z * -0.12, 0.1));
        // A roof is concave from below.
        let slope = |side: f32| {
            let lean = Quat::from_rotation_z(-0.5 * side);
            slick(Shape::cuboid(1.0, 0.01, 1.0), 0.0).position(lean * vec3(side, -0.01, 0.0)).rotation(lean)
        };
        add_boxes(&mut world, Vec3::Y * 10.0, [-1.0, 1.0].map(slope).into_iter(), false);
        let flyers = [30.0, 60.0, 200.0].map(|speed| {
            let flyer = BodyDesc::dynamic(Shape::sphere(0.1)).position([-1.3, 10.11, 0.008 * speed - 0.8]);
            (add(&mut world, flyer.linear_velocity(speed * Vec3::X)), speed)
        });
        run(&mut world, 5);
        assert_near!(world.body(ball).unwrap().linear_velocity, vec3(10.0, 0.0, -10.0), 0.1);
        flyers.into_iter().for_each(|(flyer, speed)| assert_near!(world.body(flyer).unwrap().linear_velocity, speed * Vec3::X, 0.01));
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = weightless(gpu);
    for kind in 0..3 {
        lane(&mut world, Vec3::Y * 10.0 * (1 + kind) as f32, kind, 10.0, Shape::sphere(0.135), 40.0, 0.3);
    }
    lane(&mut world, Vec3::Y * -10.0, 2, 10.0, Shape::cuboid(0.135, 0.135, 0.135), 40.0, 0.3);
    add_boxes(&mut world, Vec3::ZERO, wall(0.5), false);
    add(&mut world, shot(Shape::sphere(0.1), 0.1, 0.0, 20.0, Vec3::Z * -0.15, 0.1));
    crate::cross_checks::failure_in_any_step(&mut world, 5)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for (right, wrong) in [
        ("max(beyond, 0.0) + length(travel)", "0.0"),
        ("touch.in_hollow |= starts[edge] < 0.0", "touch.in_hollow |= false"),
    ] {
        assert!(cross_check(&gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap()).is_some(), "{right}");
    }
}
