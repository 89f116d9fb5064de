//! Path joints, against closed forms.

use crate::support::*;
use std::f32::consts::{PI, TAU};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// A level circle about the origin, which starts on the X axis and turns about Y.
fn circle(radius: f32) -> Path {
    Path::through((0..12).map(|i| Quat::from_rotation_y(TAU * i as f32 / 12.0) * Vec3::X * radius), true).unwrap()
}

/// A downhill track with turns and a dip.
fn track() -> Path {
    let points =
        [[0.0, 9.0, 0.0], [3.0, 7.0, 0.5], [6.0, 4.0, 3.0], [5.0, 2.0, 7.0], [1.0, 3.0, 9.0], [-4.0, 0.0, 8.0]];
    Path::through(points, false).unwrap()
}

/// Puts a 2 kg box on a path in the frame of `base`, with its anchor `above` its centre.
fn add_rider(
    world: &mut World,
    base: Option<BodyHandle>,
    desc: PathDesc,
    above: f32,
    speed: f32,
) -> (BodyHandle, JointHandle) {
    let JointFrame { position, rotation } = desc.path.frame_at(desc.start.unwrap_or(0.0));
    let body = BodyDesc::dynamic(Shape::cuboid(0.4, 0.1, 0.2)).mass(2.0).rotation(rotation);
    let body =
        add(world, body.position(position - rotation * Vec3::Y * above).linear_velocity(rotation * Vec3::X * speed));
    let joint = world.add_joint(base, body, JointDesc::free(Vec3::ZERO).local(Vec3::ZERO, Vec3::Y * above)).unwrap();
    world.set_path(joint, desc).unwrap();
    (body, joint)
}

/// Riders of each kind on a track that a spinning platform carries, and on a circle in the world.
pub fn add_riders(world: &mut World) {
    let platform = add(world, BodyDesc::new(BodyKind::Kinematic).angular_velocity(0.3 * Vec3::Y));
    for (i, rotation) in [PathRotation::Free, PathRotation::Tangent, PathRotation::Locked].into_iter().enumerate() {
        add_rider(world, Some(platform), PathDesc::new(track()).rotation(rotation).start(4.0 * i as f32), 0.3, 2.0);
        let driven = PathDesc::new(circle(20.0)).rotation(rotation).motor(5.0, 20.0).start(125.0 - 3.0 * i as f32);
        add_rider(world, None, driven, 0.5, 4.0);
    }
}

#[test]
fn points_on_a_circle_give_that_circle() {
    let path = circle(3.0);
    assert_near!(path.length(), TAU * 3.0, 1e-3);
    for distance in (0..50).map(|i| 0.37 * i as f32) {
        let (frame, turn) = (path.frame_at(distance), Quat::from_rotation_y(distance / 3.0));
        assert_near!(frame.position, turn * Vec3::X * 3.0, 1e-3);
        assert_near!(frame.rotation * Vec3::X, turn * Vec3::NEG_Z, 1e-3);
        assert_near!(frame.rotation * Vec3::Y, Vec3::Y, 1e-3);
        assert_near!(path.nearest(frame.position * 1.1), distance, 2e-3);
    }
    let upright =
        Path::through((0..12).map(|i| Quat::from_rotation_z(TAU * i as f32 / 12.0) * Vec3::NEG_Y), true).unwrap();
    assert_near!(upright.frame_at(PI).rotation * Vec3::Y, Vec3::NEG_Y, 1e-3);
}

#[test]
fn a_path_through_points_is_upright_and_finds_far_points() {
    let triangle = Path::through([[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [2.0, 0.0, 3.0]], true).unwrap();
    assert!((0..20).all(|i| (triangle.frame_at(0.7 * i as f32).rotation * Vec3::Y).y > 0.999));
    for heading in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
        for rise in [Vec3::Y, Vec3::NEG_Y] {
            let ramp = Path::through(
                [(0.0, 0.0), (0.5, 5.0), (4.0, 8.0), (9.0, 8.0)].map(|(x, y)| heading * x + rise * y),
                false,
            )
            .unwrap();
            assert!((ramp.frame_at(ramp.length()).rotation * Vec3::Y).y > 0.9, "{heading} {rise}");
        }
    }
    for (angle, far) in [(0.31, 10.0), (2.03, 30.0), (5.01, 1.0)] {
        assert_near!(circle(3.0).nearest(Quat::from_rotation_y(angle) * Vec3::X * far), 3.0 * angle, 0.02);
    }
}

#[test]
fn bad_input_is_refused_by_name() {
    let line = |points: &[[f32; 3]]| Path::through(points.iter().copied(), false).map(drop);
    let mut world = World::on(&Backend::cpu());
    let (body, joint) = add_rider(&mut world, None, PathDesc::new(track()), 0.0, 0.0);
    let ball = world.add_joint(None, body, JointDesc::ball(Vec3::ZERO)).unwrap();
    for (result, name) in [
        (line(&[]), "number"),
        (line(&[[0.0; 3]]), "number"),
        (Path::through(std::iter::repeat(Vec3::X), true).map(drop), "number"),
        (line(&[[0.0; 3], [f32::NAN; 3]]), "point"),
        (line(&[[0.0; 3], [1.0; 3], [1.0; 3]]), "point 1 to point 2"),
        (line(&[[0.0; 3], [1.0; 3], [0.0; 3]]), "90 degrees"),
        (world.set_path(joint, PathDesc::new(track()).start(99.0)), "start"),
        (world.set_path(joint, PathDesc::new(track()).motor(1.0, -1.0)), "force"),
        (world.set_path(ball, PathDesc::new(track())), "linear axis"),
        (world.path_state(ball).map(drop), "with a path"),
    ] {
        assert!(result.as_ref().is_err_and(|error| error.to_string().contains(name)), "{name}: {result:?}");
    }
    assert_eq!(world.path(joint).unwrap(), Some(&PathDesc::new(track())));
}

on_both! {
    fn a_rider_keeps_its_energy_down_a_track_and_stops_at_its_end(backend) {
        for (rotation, above) in [(PathRotation::Free, 0.0), (PathRotation::Tangent, 0.0), (PathRotation::Locked, 0.0), (PathRotation::Locked, 0.5)] {
            let mut world = World::on(backend);
            let (body, joint) = add_rider(&mut world, None, PathDesc::new(track()).rotation(rotation), above, 0.0);
            let start = energy(&world);
            for _ in 0..120 {
                run(&mut world, 1);
                let state = world.body(body).unwrap();
                let anchor = state.position + state.rotation * Vec3::Y * above;
                let frame = track().frame_at(track().nearest(anchor));
                assert_near!(anchor, frame.position, 0.003);
                assert!(rotation == PathRotation::Free || (state.rotation * Vec3::X).distance(frame.rotation * Vec3::X) < 0.01);
                assert!(rotation != PathRotation::Locked || state.rotation.angle_between(frame.rotation) < 0.02);
                assert_near!(energy(&world), start, 0.01 * start);
            }
            run(&mut world, 180);
            assert_near!(world.path_state(joint).unwrap().distance, track().length(), 1e-3);
            assert_near!(world.path_state(joint).unwrap().force, Vec3::Y * 2.0 * G, 0.1);
        }
    }

    fn a_circle_gives_the_centripetal_force_lap_after_lap(backend) {
        for (radius, speed) in [(0.5, 5.0), (5.0, 10.0), (100.0, 60.0)] {
            let mut world = weightless(backend);
            let (body, joint) = add_rider(&mut world, None, PathDesc::new(circle(radius)), 0.0, speed);
            run(&mut world, 300);
            let (state, on_path) = (world.body(body).unwrap(), world.path_state(joint).unwrap());
            assert_near!(state.linear_velocity.length(), speed, 0.01 * speed);
            assert_near!(on_path.force.length(), 2.0 * speed * speed / radius, 0.04 * speed * speed / radius);
            assert_near!(circle(radius).frame_at(on_path.distance).position, state.position, 0.001 * speed + 0.001);
        }
    }

    fn a_motor_drives_a_brake_holds_and_an_edit_keeps_the_place(backend) {
        let mut world = World::on(backend);
        let slope = Path::through([Vec3::ZERO, vec3(40.0, 30.0, 0.0)], false).unwrap();
        let (body, joint) = add_rider(&mut world, None, PathDesc::new(slope).start(10.0), 0.0, 0.0);
        let mut drive = |speed: f32, force: f32| {
            world.set_path(joint, world.path(joint).unwrap().unwrap().clone().motor(speed, force)).unwrap();
            run(&mut world, 60);
            world.body(body).unwrap()
        };
        let weight = 2.0 * G * 0.6;
        assert_near!(drive(0.0, 1.1 * weight).position.length(), 10.0, 1e-3);
        assert_near!(drive(9.0, weight + 2.0).linear_velocity.length(), 1.0, 0.01);
        assert_near!(drive(3.0, f32::INFINITY).position.length(), 13.5, 0.02);
        assert!(drive(0.0, f32::INFINITY).asleep);
        world.set_path(joint, None).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().linear_velocity, Vec3::NEG_Y * G, 0.01);
    }

    fn a_path_on_a_free_body_keeps_both_momenta(backend) {
        let mut world = weightless(backend);
        let ring = add(&mut world, BodyDesc::dynamic(cube()).mass(30.0));
        add_rider(&mut world, Some(ring), PathDesc::new(circle(1.5)).rotation(PathRotation::Locked).motor(2.0, 5.0), 0.2, 0.0);
        run(&mut world, 120);
        assert!(world.body(ring).unwrap().angular_velocity.length() > 0.3);
        assert_near!(momentum(&world).0, Vec3::ZERO, 1e-3);
        assert_near!(momentum(&world).1, Vec3::ZERO, 0.02);
    }

    fn a_body_that_is_off_its_path_returns_gently(backend) {
        let mut world = weightless(backend);
        let (body, joint) = add_rider(&mut world, None, PathDesc::new(circle(5.0)), 0.0, 0.0);
        world.set_path(joint, PathDesc::new(circle(4.0))).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(body).unwrap().linear_velocity, Vec3::NEG_X, 0.01);
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().position, 4.0 * Vec3::X, 0.005);
    }

    fn a_snapshot_goes_on_exactly_after_paths_are_replaced(backend) {
        let mut world = World::on(backend);
        add_riders(&mut world);
        let joints: Vec<_> = world.joints().collect();
        for radius in [19.0, 21.0, 20.5, 20.2, 20.1, 20.05, 20.0] {
            world.set_path(joints[1], PathDesc::new(circle(radius))).unwrap();
            run(&mut world, 2);
        }
        world.remove_joint(joints[2]).unwrap();
        let mut snapshot = Snapshot::new();
        snapshot.put("world", &world).unwrap();
        let mut restored: World = Snapshot::from_bytes("paths", &snapshot.to_bytes()).unwrap().get("world", backend).unwrap();
        for world in [&mut world, &mut restored] {
            add_rider(world, None, PathDesc::new(track()).start(15.0), 0.0, 1.0);
            run(world, 20);
        }
        assert_eq!(world.state_hash().unwrap(), restored.state_hash().unwrap());
        assert_eq!(world.path_state(joints[3]).unwrap(), restored.path_state(joints[3]).unwrap());
        assert_near!(world.body(world.joint_bodies(joints[5]).unwrap().1).unwrap().position.with_y(0.0).length(), 20.0, 0.01);
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    let cross_check = |gpu: &Backend| {
        let mut world = World::on(gpu);
        add_riders(&mut world);
        crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 100)
    };
    assert_eq!(cross_check(&gpu()), None);
    let wrong = gpu().edit_shaders(|wgsl| wgsl.replace("dot(turn, impulses[1])", "0.0"));
    assert!(cross_check(&wrong.unwrap()).is_some());
}
