//! Welded structures: their shape, their rigid motion and their weld reactions.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// Adds cubes of these masses along X from the origin. Each is welded to the previous one, and the first to any `base`.
fn beam(
    world: &mut World,
    base: Option<Option<BodyHandle>>,
    masses: &[f32],
    strength: f32,
) -> (Vec<BodyHandle>, Vec<JointHandle>) {
    let cubes = world
        .add_bodies(
            (0..)
                .zip(masses)
                .map(|(i, &mass)| BodyDesc::dynamic(cube()).mass(mass).position(Vec3::X * (0.5 + i as f32))),
        )
        .unwrap();
    let welds = (usize::from(base.is_none())..cubes.len()).map(|i| {
        let weld = JointDesc::weld(Vec3::X * i as f32).breaks_at(f32::INFINITY, strength);
        (if i == 0 { base.flatten() } else { Some(cubes[i - 1]) }, cubes[i], weld)
    });
    let welds = world.add_joints(welds.collect::<Vec<_>>()).unwrap();
    (cubes, welds)
}

fn position(world: &World, body: BodyHandle) -> Vec3 {
    world.body(body).unwrap().position
}

on_both! {
    fn a_cantilever_holds_its_shape_and_reports_its_weld_reactions(backend) {
        for strength in [f32::INFINITY, 1e7] {
            let mut world = World::on(backend);
            let (cubes, welds) = beam(&mut world, Some(None), &[10.0; 10], strength);
            let load = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.4, 0.4, 0.4)).mass(10_000.0).position([9.5, 0.9, 0.0]));
            run(&mut world, 90);
            assert_near!(position(&world, cubes[9]), vec3(9.5, 0.0, 0.0), 1e-4);
            assert_near!(position(&world, load).y, 0.9, 1e-3);
            assert!(world.body(cubes[0]).unwrap().asleep);
            for (i, &weld) in welds.iter().enumerate() {
                let (length, state) = (10.0 - i as f32, world.joint_state(weld).unwrap());
                let (force, torque) = (G * (10.0 * length + 1e4), G * (5.0 * length * length + 1e4 * (length - 0.5)));
                assert_near!(state.force, Vec3::Y * force, 0.002 * force);
                assert_near!(state.torque, Vec3::Z * torque, 0.002 * torque);
            }
        }
    }

    fn a_welded_body_flies_and_lands_as_its_compound_does(backend) {
        let mut rng = fastrand::Rng::with_seed(5);
        let parts: Vec<_> = (0..5).map(|i| {
            let part = ColliderDesc::new(any_shape(&mut rng, i, 0.4)).density(between(&mut rng, 10.0, 5000.0));
            part.position(any_vector(&mut rng, 0.3) + Vec3::X * i as f32).rotation(any_rotation(&mut rng))
        }).collect();
        let (mut welded, mut whole) = (grounded(backend, 0.6), grounded(backend, 0.6));
        let body = |part: &ColliderDesc| BodyDesc::dynamic(part.clone()).position(Vec3::Y * 5.0);
        let pieces = welded.add_bodies(parts.iter().map(body)).unwrap();
        for (a, b) in [(0, 1), (2, 1), (1, 3), (4, 3), (0, 4)] {
            welded.add_joint(pieces[a], pieces[b], JointDesc::weld(any_vector(&mut rng, 2.0))).unwrap();
        }
        let compound = add(&mut whole, parts[1..].iter().cloned().fold(body(&parts[0]), BodyDesc::collider));
        for (world, body) in [(&mut welded, pieces[3]), (&mut whole, compound)] {
            world.apply_impulse_at(body, [20.0, 60.0, 90.0], [3.0, 5.2, 0.1]).unwrap();
            world.apply_force_at(body, [0.0, 900.0, 500.0], [0.0, 5.0, 0.0]).unwrap();
            run(world, 45);
        }
        for &piece in &pieces {
            assert_near!(position(&welded, piece), position(&whole, compound), 0.005);
            assert_near!(welded.body(piece).unwrap().rotation, whole.body(compound).unwrap().rotation, 0.003);
        }
        run(&mut welded, 500);
        assert!(pieces.iter().all(|&piece| welded.body(piece).unwrap().asleep));
        assert!(welded.joints().all(|weld| welded.joint_state(weld).unwrap().gap < 1e-4));
    }

    fn a_spinning_beam_pulls_on_its_middle_weld(backend) {
        let mut world = weightless(backend);
        let (cubes, welds) = beam(&mut world, None, &[2.0; 4], f32::INFINITY);
        for (cube, arm) in cubes.into_iter().zip([-1.5, -0.5, 0.5, 1.5]) {
            world.set_angular_velocity(cube, Vec3::Z * 5.0).unwrap();
            world.set_linear_velocity(cube, Vec3::Y * 5.0 * arm).unwrap();
        }
        run(&mut world, 60);
        let state = world.joint_state(welds[1]).unwrap();
        assert_near!(state.force.length(), 2.0 * 25.0 * (0.5 + 1.5), 0.1);
        assert_near!(state.torque, Vec3::ZERO, 0.05);
    }

    fn a_structure_follows_its_kinematic_base(backend) {
        let mut world = World::on(backend);
        let base = add(&mut world, BodyDesc::new(BodyKind::Kinematic).position(Vec3::NEG_X));
        let (cubes, _) = beam(&mut world, Some(Some(base)), &[1.0, 1.0, 500.0], f32::INFINITY);
        run(&mut world, 60);
        assert!(world.body(cubes[2]).unwrap().asleep);
        world.set_angular_velocity(base, Vec3::Y).unwrap();
        world.set_linear_velocity(base, Vec3::Y).unwrap();
        run(&mut world, 60);
        assert_near!(position(&world, cubes[2]), vec3(-1.0, 1.0, 0.0) + Quat::from_rotation_y(1.0) * Vec3::X * 3.5, 1e-3);
    }

    fn a_welded_arm_swings_on_its_hinge(backend) {
        let mut world = World::on(backend);
        let (cubes, _) = beam(&mut world, None, &[1.0, 1.0, 1.0, 1000.0], f32::INFINITY);
        let hinge = world.add_joint(None, cubes[0], JointDesc::hinge(Vec3::ZERO, Vec3::Z)).unwrap();
        let fastest = (0..70).map(|_| { run(&mut world, 1); world.body(cubes[3]).unwrap().angular_velocity.length() }).fold(0.0, f32::max);
        let (moment, inertia) = (4.5 + 3500.0, 8.75 + 12_250.0 + 1003.0 / 6.0);
        assert_near!(fastest, (2.0 * G * moment / inertia).sqrt(), 0.005);
        assert!(world.joint_state(hinge).unwrap().gap < 1e-3);
    }

    fn the_weld_that_is_overloaded_breaks_and_both_parts_stay_whole(backend) {
        let mut world = World::on(backend);
        let (cubes, welds) = beam(&mut world, Some(None), &[1.0; 6], 1000.0);
        run(&mut world, 60);
        // The four cubes beyond this weld load it with a torque of 8·g.
        let weaken = |world: &mut World, torque: f32| {
            world.set_joint(welds[2], world.joint(welds[2]).unwrap().clone().breaks_at(f32::INFINITY, torque * G)).unwrap();
            run(world, 31);
            world.wait().unwrap();
            world.take_events().breaks().iter().map(|event| event.joint).collect::<Vec<_>>()
        };
        assert_eq!([weaken(&mut world, 8.1), weaken(&mut world, 7.9)], [vec![], vec![welds[2]]]);
        assert_near!(position(&world, cubes[1]), vec3(1.5, 0.0, 0.0), 1e-4);
        assert_near!(position(&world, cubes[5]), vec3(5.5, -0.125 * G, 0.0), 0.005);
        assert_near!(world.joint_state(welds[0]).unwrap().torque.z, 2.0 * G, 0.01);
    }

    fn two_walls_share_a_beam_and_a_hit_breaks_its_weld(backend) {
        let mut world = World::on(backend);
        let (cubes, mut welds) = beam(&mut world, Some(None), &[1.0; 4], 500.0);
        let wall = add(&mut world, BodyDesc::new(BodyKind::Static));
        welds.push(world.add_joint(cubes[3], wall, JointDesc::weld(Vec3::X * 4.0).breaks_at(f32::INFINITY, 500.0)).unwrap());
        run(&mut world, 30);
        assert_near!(world.joint_state(welds[0]).unwrap().force.y, 2.0 * G, 0.05);
        assert_near!(world.joint_state(welds[4]).unwrap().force.y, -2.0 * G, 0.05);
        world.remove_joint(welds[4]).unwrap();
        add(&mut world, BodyDesc::dynamic(ball(0.2)).mass(1.0).position([2.5, 0.78, 0.0]).linear_velocity([0.0, -4.0, 0.0]));
        run(&mut world, 3);
        assert_eq!(welds[..3].iter().map(|&weld| world.joint_state(weld).unwrap().is_broken).collect::<Vec<_>>(), [true, false, false]);
    }

    fn welds_that_are_out_of_true_pull_together_and_then_hold(backend) {
        let (mut world, mut rng) = (World::on(backend), fastrand::Rng::with_seed(1));
        let (cubes, _) = beam(&mut world, Some(None), &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 100.0], f32::INFINITY);
        for &cube in &cubes {
            world.set_position(cube, position(&world, cube) + any_vector(&mut rng, 0.05)).unwrap();
        }
        run(&mut world, 120);
        assert_near!(position(&world, cubes[9]), vec3(9.5, 0.0, 0.0), 1e-4);
    }

    fn a_truss_of_welds_that_can_break_holds_a_heavy_tip(backend) {
        for locks in [LockedAxes::NONE, LockedAxes::TRANSLATION_Z | LockedAxes::ROTATION_X | LockedAxes::ROTATION_Y] {
            let mut world = World::on(backend);
            let place = |i: usize| vec3(0.5 + (i / 2) as f32, (i % 2) as f32, 0.0);
            let cube = |i| BodyDesc::dynamic(cube()).mass(if i < 19 { 1.0 } else { 100.0 }).position(place(i)).locked_axes(locks);
            let cubes = world.add_bodies((0..20).map(cube)).unwrap();
            let weld = |point: Vec3| JointDesc::weld(point).breaks_at(1e6, 1e6);
            let chords = (0..20).map(|i: usize| (i.checked_sub(2).map(|i| cubes[i]), cubes[i], weld(place(i) - 0.5 * Vec3::X)));
            let rungs = (0..10).map(|i| (Some(cubes[2 * i]), cubes[2 * i + 1], weld(place(2 * i) + 0.5 * Vec3::Y)));
            let welds = world.add_joints(chords.chain(rungs)).unwrap();
            let root_load = |world: &World| welds[..2].iter().map(|&weld| world.joint_state(weld).unwrap().force.y).sum::<f32>();
            run(&mut world, 60);
            assert_near!(position(&world, cubes[19]), place(19), 1e-4);
            assert_near!(root_load(&world), 119.0 * G, 0.1);
            // With its last chord broken, the tip hangs on its rung.
            world.set_joint(welds[19], world.joint(welds[19]).unwrap().clone().breaks_at(1.0, 1.0)).unwrap();
            run(&mut world, 60);
            assert!(world.joint_state(welds[19]).unwrap().is_broken);
            assert_near!(position(&world, cubes[19]), place(19), 1e-3);
            assert_near!(root_load(&world), 119.0 * G, 1.0);
        }
    }

    fn a_structure_of_more_than_one_tree_holds(backend) {
        let mut world = World::on(backend);
        let (cubes, _) = beam(&mut world, Some(None), &[1.0; 1500], f32::INFINITY);
        run(&mut world, 30);
        assert_near!(position(&world, cubes[1499]), vec3(1499.5, 0.0, 0.0), 0.02);
    }
}

#[test]
fn structures_that_are_edited_one_by_one_move_as_if_they_were_planned_together() {
    let (mut world, mut rng) = (grounded(&Backend::cpu(), 0.6), fastrand::Rng::with_seed(2));
    let place = |i: usize| vec3((i % 6) as f32, 2.0 + (i / 6 % 2) as f32, (i / 12) as f32 * 3.0);
    let bodies = world.add_bodies((0..48).map(|i| lopsided(&mut rng, place(i)))).unwrap();
    for round in 0..150 {
        let (first, joints) = (rng.usize(..48), world.joints().collect::<Vec<_>>());
        let (second, point) = (first / 12 * 12 + (first + rng.usize(1..12)) % 12, position(&world, bodies[first]));
        let kind = [BodyKind::Dynamic, BodyKind::Dynamic, BodyKind::Kinematic][rng.usize(..3)];
        let joint = [JointDesc::weld(point).breaks_at(1e6, 1e6), JointDesc::ball(point)][rng.usize(..2)].clone();
        match rng.u32(..8) {
            0 | 1 if !joints.is_empty() => world.remove_joint(joints[rng.usize(..joints.len())]).unwrap(),
            2 => world.set_kind(bodies[first], kind).unwrap(),
            choice => _ = world.add_joint((choice != 3).then_some(bodies[second]), bodies[first], joint).unwrap(),
        }
        let mut snapshot = Snapshot::new();
        snapshot.put("world", &world).unwrap();
        let mut restored: World = snapshot.get("world", &Backend::cpu()).unwrap();
        [&mut world, &mut restored].into_iter().for_each(|world| run(world, 1));
        assert_eq!(world.state_hash().unwrap(), restored.state_hash().unwrap(), "round {round}");
    }
}
