//! What each built-in scene guarantees, and the scaling of scenes.

pub mod scenarios;

use crate::support::*;
use tumble3d::glam::{Mat3, Quat, Vec3, vec3};
use tumble3d::render::{Overlays, ShapeKind};
use tumble3d::scenes::{Meter, Scene, SceneJoint};
use tumble3d::{Backend, BodyDesc, Heightfield, JointDesc, MassProperties, Material, Shape, World};

/// A solid's bounding radius about its origin.
fn reach(shape: &Shape) -> f32 {
    let furthest = |points: &mut dyn Iterator<Item = f32>| points.fold(0.0, f32::max);
    let Shape::Compound(compound) = shape else {
        return furthest(&mut extremes(shape).into_iter().map(|(point, radius)| point.length() + radius));
    };
    furthest(&mut compound.parts().iter().flat_map(|part| {
        extremes(&part.shape)
            .into_iter()
            .map(|(point, radius)| (part.position + part.rotation * point).length() + radius)
    }))
}

/// Spheres whose convex hull is the shape, or very nearly.
fn extremes(shape: &Shape) -> Vec<(Vec3, f32)> {
    let ring = |radius: f32, y: f32| {
        (0..63).map(move |i| 0.1 * i as f32).map(move |a| vec3(radius * a.cos(), y, radius * a.sin()))
    };
    let points: Vec<_> = match *shape {
        Shape::Sphere { radius } => return vec![(Vec3::ZERO, radius)],
        Shape::Capsule { radius, half_height } => {
            return [-half_height, half_height].map(|y| (Vec3::Y * y, radius)).into();
        }
        Shape::Cuboid { half_extents } => (0..8)
            .map(|i| half_extents * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -1.0 } else { 1.0 })))
            .collect(),
        Shape::Cylinder { radius, half_height } => {
            ring(radius, -half_height).chain(ring(radius, half_height)).collect()
        }
        Shape::Cone { radius, half_height } => ring(radius, -half_height).chain([Vec3::Y * half_height]).collect(),
        Shape::Hull(ref hull) => hull.vertices().to_vec(),
        _ => unreachable!(),
    };
    points.into_iter().map(|point| (point, 0.0)).collect()
}

#[test]
fn terrain_starts_its_bodies_apart_above_the_hills_and_below_the_rim() {
    for count in [1, 2000, 40_000] {
        let scene = Scene::named(&format!("terrain:{count}")).unwrap();
        let Shape::Heightfield(field) = &scene.bodies[0].colliders[0].shape else { panic!("no terrain") };
        assert_eq!((field.samples(), scene.bodies.len()), ([256; 2], count + 1));
        let height = |x: usize, z: usize| field.heights()[256 * z + x];
        let rim = (0..256)
            .flat_map(|i| [height(i, 0), height(i, 255), height(0, i), height(255, i)])
            .fold(f32::MAX, f32::min);
        let mut balls: Vec<_> =
            scene.bodies[1..].iter().map(|body| (body.position, reach(&body.colliders[0].shape))).collect();
        balls.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        for (i, &(place, reach)) in balls.iter().enumerate() {
            assert!((0.1..=1.0001).contains(&reach) && place.y + reach < rim, "{place} {reach}");
            let sample = |at: f32| (at / field.size().x + 0.5) * 255.0;
            let under = |at: f32| sample(at - reach).floor() as usize..=sample(at + reach).ceil() as usize;
            assert!(under(place.x).all(|x| under(place.z).all(|z| height(x, z) < place.y - reach)));
            let mut near = balls[i + 1..].iter().take_while(|other| other.0.x - place.x < 2.1);
            assert!(near.all(|other| other.0.distance(place) > other.1 + reach));
        }
    }
}

fn world_of(scene: &Scene) -> World {
    let mut world = World::on(&Backend::cpu());
    scene.add_to(&mut world).unwrap();
    world
}

#[test]
fn scaling_multiplies_every_length_and_keeps_what_is_shared() {
    let mut given = Scene::named("roll:2").unwrap();
    let properties = MassProperties { mass: 2.0, center: Vec3::X, inertia: Mat3::IDENTITY };
    given.bodies.extend([
        BodyDesc::dynamic(cube()).mass_properties(properties),
        BodyDesc::dynamic(cube().position(Vec3::Z)).mass(3.0),
    ]);
    for scene in [Scene::named("shapes:30").unwrap(), Scene::named("terrain:300").unwrap(), given] {
        // Powers of two scale without rounding.
        for factor in [0.125, 4.0] {
            let (old, new) = (world_of(&scene), world_of(&scene.scaled(factor).unwrap()));
            for ((body, a), (_, b)) in old.bodies().unwrap().into_iter().zip(new.bodies().unwrap()) {
                assert_eq!((a.position * factor, a.linear_velocity * factor), (b.position, b.linear_velocity));
                assert_eq!((a.rotation, a.angular_velocity), (b.rotation, b.angular_velocity));
                let [Some(a), Some(b)] = [&old, &new].map(|world| world.mass_properties(twin(body)).unwrap()) else {
                    continue;
                };
                assert_near!(b.mass / a.mass / factor.powi(3), 1.0, 1e-5);
                assert_near!(b.inertia.x_axis.x / a.inertia.x_axis.x / factor.powi(5), 1.0, 1e-4);
                assert_near!(b.center / factor, a.center, 1e-6);
            }
            for &kind in ShapeKind::ALL.iter().filter(|&&kind| kind != ShapeKind::Plane) {
                let lengths = |world: &World, factor: f32| -> Vec<_> {
                    let instances = world.instances(kind).iter();
                    instances
                        .map(|i| (i.position * factor, i.half_extents * factor, i.radius * factor, i.flags))
                        .collect()
                };
                assert_eq!(lengths(&old, factor), lengths(&new, 1.0));
            }
            let triangles = |world: &World| world.geometries().map(|each| each.triangles().count()).collect::<Vec<_>>();
            assert_eq!(triangles(&old), triangles(&new));
        }
    }
}

#[test]
fn scaling_keeps_materials_and_refuses_what_the_engine_would() {
    let painted = |size: f32| {
        let field = Heightfield::new([2, 2], [size; 2], [0.0, 0.0, 0.0, size]).unwrap();
        BodyDesc::fixed(field.with_materials(&[Material::new(0.1, 0.2), Material::new(0.3, 0.4)], &[1, 0]).unwrap())
    };
    let mut scene = Scene::named("wall:1").unwrap();
    scene.bodies.push(painted(1.0));
    assert_eq!(scene.scaled(2.0).unwrap().bodies[2], painted(2.0));
    for factor in [0.0, -1.0, f32::NAN, f32::INFINITY, 1e-6, 1e6] {
        assert!(scene.scaled(factor).is_err(), "{factor}");
    }
}

#[test]
fn scaled_joints_and_wheels_move_as_a_model_of_the_original() {
    use tumble3d::{JointAxis, Motor, Spring};
    let mut scene = Scene::named("traffic:1").unwrap();
    scene.bodies[1].wheels.iter_mut().for_each(|wheel| wheel.top_speed = 200.0);
    let mut rng = fastrand::Rng::with_seed(1);
    for kind in 0..JOINT_KINDS {
        let point = vec3(3.0 * kind as f32, 20.0, 0.0);
        let joint = passive_joint(&mut rng, kind, point)
            .motor(JointAxis::Cone, (kind == 0).then(|| Motor::position(0.0, Spring::new(20.0, 2.0))));
        scene.joints.push(SceneJoint::new(None, scene.bodies.len(), joint));
        scene.bodies.push(BodyDesc::dynamic(ball(0.2)).mass(3.0).position(point + vec3(0.3, -0.2, 0.1)));
    }
    // At four times the size, everything takes twice as long.
    let [small, large] = [1.0, 4.0].map(|factor: f32| {
        let mut world = World::on(&Backend::cpu());
        world.set_settings(world.settings().time_step(STEP * factor.sqrt()).sleep(false)).unwrap();
        let bodies = scene.scaled(factor).unwrap().add_to(&mut world).unwrap();
        world.set_controls(bodies[1], tumble3d::Controls::default().throttle(1.0)).unwrap();
        run(&mut world, 60);
        bodies.iter().map(|&body| world.body(body).unwrap().position / factor).collect::<Vec<_>>()
    });
    small.into_iter().zip(large).for_each(|(small, large)| assert_near!(large, small, 5e-5));
}

#[test]
fn a_scene_with_a_bad_joint_or_driver_adds_nothing() {
    let (mut world, joint) = (World::on(&Backend::cpu()), JointDesc::ball(Vec3::ZERO));
    for (joint, driven, words) in [
        (Some(SceneJoint::new(0, 4, joint.clone())), None, "an index under 4"),
        (Some(SceneJoint::new(2, 2, joint)), None, "twice"),
        (Some(SceneJoint::new(None, 1, JointDesc::ball(Vec3::NAN))), None, "anchor"),
        (None, Some(4), "an index under 4"),
        (None, Some(1), "wheels"),
    ] {
        let mut scene = Scene::named("chain:3").unwrap();
        scene.joints.extend(joint);
        scene.driven.extend(driven);
        let message = scene.start(&mut world).unwrap_err().to_string();
        assert!(message.contains(words) && world.handles().count() == 0, "{message}");
    }
}

#[test]
fn the_gap_is_the_widest_so_far_from_poses_alone() {
    let mut meter = Meter::new(&Scene::named("chain:1").unwrap(), 2);
    // Rotating the link about its centre moves its anchor from the peg to 25 cm beyond that centre.
    for (turn, gap) in [(0.0, 0.0), (std::f32::consts::PI, 0.5), (0.0, 0.5)] {
        meter.record_poses([(Vec3::ZERO, Quat::IDENTITY), (Vec3::X * 0.25, Quat::from_rotation_z(turn))]);
        assert_near!(meter.measures().gap, gap, 1e-6);
    }
    meter.record_poses([(Vec3::NAN, Quat::IDENTITY); 2]);
    assert!(meter.measures().gap.is_nan());
}

#[test]
fn the_wrecking_ball_brings_down_a_tower_that_would_stand() {
    let whole = Scene::named("wreck:300").unwrap();
    let mut spared = whole.clone();
    (spared.joints, _) = (Vec::new(), spared.bodies.split_off(301));
    let [wrecked, standing] = [whole, spared].map(|scene| {
        let mut world = world_of(&scene);
        run(&mut world, 360);
        let bricks = world.bodies().unwrap().into_iter().zip(&scene.bodies).skip(1).take(300);
        bricks.filter(|((_, now), start)| now.position.distance(start.position) > 0.5).count()
    });
    assert!(wrecked > 240 && standing == 0, "{wrecked} and {standing} bricks moved");
}

#[test]
fn traffic_keeps_driving_upright_on_its_terrain() {
    let mut world = World::on(&Backend::cpu());
    let mut play = Scene::named("traffic:25").unwrap().start(&mut world).unwrap();
    for _ in 0..3600 {
        play.drive(&mut world).unwrap();
        world.step().unwrap();
    }
    let cars = &play.bodies()[1..];
    let on_wheels =
        |&&car: &&_| world.wheel_states(car).unwrap().iter().filter(|wheel| wheel.ground.is_some()).count() > 2;
    let moves = |&&car: &&_| world.body(car).unwrap().linear_velocity.length() > 1.0;
    assert!(cars.iter().filter(on_wheels).count() >= 24 && cars.iter().filter(moves).count() > 12);
}

on_both! {
    fn the_simple_crash_conserves_linear_momentum(backend) {
        let mut world = scene(backend, "crash:simple");
        let (linear, before) = (momentum(&world).0, energy(&world));
        run(&mut world, 120);
        assert!(energy(&world) < 0.9 * before, "they missed each other");
        assert_near!(momentum(&world).0, linear, 2e-6 * linear.length());
    }

    fn the_overlay_of_a_joint_runs_from_body_to_body(backend) {
        let lines = scene(backend, "chain:1").debug_lines(Overlays::default().joints()).unwrap();
        let ends: Vec<_> = lines.iter().map(|line| line.map(|end| end.position.x)).collect();
        assert_eq!(ends, [[0.0, 0.0], [0.25, 0.0], [0.0, 0.0]]);
    }
}
