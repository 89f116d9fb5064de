//! A restored run continues exactly as the uninterrupted one does.

pub mod exercise;
pub mod files;
pub mod sample;

use crate::snapshot::sample::{braid, wedge};
use crate::support::*;
use fastrand::Rng;
use std::time::Duration;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::scenes::{Scene, car, families};
use tumble3d::spring::{RigHandle, Springs, Transform};
use tumble3d::*;

/// Saves a part to bytes and loads it again.
fn restored<T: Savable>(part: &T, backend: &Backend) -> T {
    let mut snapshot = Snapshot::new();
    snapshot.put("part", part).unwrap();
    Snapshot::from_bytes("test", &snapshot.to_bytes()).unwrap().get("part", backend).unwrap()
}

/// All readable state of a world, as text. Different numbers print differently, so equal texts mean equal bits.
fn seen(world: &mut World) -> Vec<String> {
    world.wait().unwrap();
    let mut lines = vec![format!("{:?} {:?} {}", world.take_events(), world.settings(), world.stats().steps)];
    lines.extend(world.bodies().unwrap().iter().map(|(body, state)| {
        format!("{body} {state:?} {:?} {:?}", world.wheel_states(*body), world.overlaps_of(*body))
    }));
    lines.extend(world.joints().map(|joint| format!("{joint} {:?}", world.joint_state(joint))));
    lines.extend(world.contacts().unwrap().iter().map(|contact| format!("{contact:?}")));
    lines
}

fn people(characters: &Characters) -> Vec<String> {
    characters.handles().map(|it| format!("{:?}", characters.state(it))).collect()
}

#[track_caller]
fn assert_same(ours: &[String], theirs: &[String], when: impl std::fmt::Debug) {
    ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{when:?}"));
    assert_eq!(ours.len(), theirs.len(), "{when:?}");
}

fn any_body(rng: &mut Rng, shapes: &[Shape]) -> BodyDesc {
    let shape = if rng.bool() {
        shapes[rng.usize(..shapes.len())].clone()
    } else {
        any_shape(&mut rng.fork(), rng.u32(..3), 0.6)
    };
    let collider = ColliderDesc::new(shape).restitution(0.3 * f32::from(rng.u8(..2))).user_data(rng.u64(..3));
    let collider = match rng.u8(..6) {
        0 => collider.sensor(),
        1..4 => collider.contact_events([0.0, 1.0, 1e6][rng.usize(..3)]),
        _ => collider,
    };
    let body = if rng.u8(..8) == 0 { car() } else { BodyDesc::dynamic(collider).mass(5.0).rotation(any_rotation(rng)) };
    body.position(any_vector(rng, 3.0).with_y(between(rng, 0.4, 1.5)))
}

/// Makes a random edit, the same one for equal seeds and worlds. Returns the outcome, including new handles and errors.
fn any_edit(world: &mut World, characters: &mut Characters, rng: &mut Rng, shapes: &[Shape]) -> String {
    let bodies: Vec<_> = world.handles().filter(|&body| characters.state(body).is_err()).skip(1).collect();
    let (Some(&body), Some(&other)) = (rng.choice(&bodies), rng.choice(&bodies)) else {
        return format!("{:?}", world.add_body(any_body(rng, shapes)));
    };
    let joint = rng.choice(world.joints().collect::<Vec<_>>()).unwrap_or(JointHandle::from_bits(0));
    let (place, person) = (world.body(body).unwrap().position, characters.handles().next().unwrap());
    let kinds = [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic, BodyKind::Dynamic];
    let done = match rng.u8(..22) {
        0..4 if bodies.len() < 16 => return format!("{:?}", world.add_body(any_body(rng, shapes))),
        0..5 => world.remove_body(body),
        5..8 => {
            let desc = passive_joint(&mut rng.fork(), [3, rng.u32(..JOINT_KINDS)][rng.usize(..2)], place);
            let desc = desc.breaks_at([60.0, f32::INFINITY][rng.usize(..2)], f32::INFINITY);
            return format!("{:?}", world.add_joint(Some(other).filter(|_| rng.u8(..4) > 0), body, desc));
        }
        8 => world.remove_joint(joint),
        9 => world.set_joint(joint, JointDesc::hinge(place, Vec3::Y)),
        10 => world.set_colliders(body, any_body(rng, shapes).colliders),
        11 => world.set_kind(body, kinds[rng.usize(..4)]),
        12 => world.set_mass(body, Mass::Total(between(rng, 2.0, 9.0))),
        13 => world.apply_force_at(body, any_vector(rng, 200.0), place + 0.1),
        14 => world.apply_impulse(body, any_vector(rng, 9.0)),
        15 => world.set_target(body, place + any_vector(rng, 0.02), Quat::IDENTITY),
        16 => world.set_ignored(body, other, rng.bool()),
        17 => world.set_controls(body, Controls::default().throttle(rng.f32()).steering(0.5)),
        18 => world.set_wheels(body, car().wheels.into_iter().take(rng.usize(..5))),
        19 if rng.bool() => {
            let colliders = world.colliders(body).unwrap().iter().map(|it| it.clone().contact_events(0.0));
            world.set_colliders(body, colliders.collect::<Vec<_>>())
        }
        19 => world.set_position(body, any_vector(rng, 3.0).with_y(1.0)),
        20 => characters.walk(person, any_vector(rng, 3.0)),
        _ => characters.jump(person, 2.0),
    };
    format!("{done:?}")
}

fn any_rig_edit(springs: &mut Springs, rng: &mut Rng, world: &World) -> String {
    let rig = rng.choice(springs.rigs().collect::<Vec<_>>()).unwrap_or(RigHandle::from_bits(u64::MAX));
    let done = match rng.u8(..16) {
        0 | 1 => {
            let mut desc = braid(world.handles().next().unwrap());
            desc.add_nodes(None, vec![Vec3::X; rng.usize(..4)]);
            return format!("{:?}", springs.add(&desc).map(|rig| (rig, springs.slots(rig))));
        }
        2 => springs.remove(rig),
        3 => springs.set_root(rig, any_vector(rng, 0.2), any_rotation(rng)),
        4 => springs.set_pose(rig, rng.usize(..5), Transform::at(any_vector(rng, 0.2)).rotation(any_rotation(rng))),
        5 => springs.teleport(rig, any_vector(rng, 5.0), any_rotation(rng)),
        6 => springs.set_scale(rig, between(rng, 0.5, 2.0)),
        7 => springs.tune(rig, |_, tuning| tuning.drag_force(0.1).spring_force([0.002, 0.0, 0.0])),
        8 => springs.move_collider(rig, 1, any_vector(rng, 0.3), Quat::IDENTITY),
        9 if rng.bool() => springs.reset(rig),
        9 => springs.follow(world),
        10 => springs.step().and_then(|()| springs.show(rng.f32())),
        _ => springs.update(Duration::from_millis(rng.u64(..40))),
    };
    format!("{done:?} {:?} {:?}", springs.all_transforms(), springs.swung_pose(rig, 1))
}

on_both! {
    fn snapshot_during_impact(backend) {
        let (mut world, mut copies) = (grounded(backend, 0.5), Vec::new());
        let small = ColliderDesc::new(Shape::cuboid(0.25, 0.25, 0.25)).friction(0.5).contact_events(0.0);
        for i in 0..27 {
            let place = 0.5 * vec3((i % 3 - 1) as f32, (i / 9) as f32 + 0.5, (i / 3 % 3 - 1) as f32);
            add(&mut world, BodyDesc::dynamic(small.clone()).mass(5.0).position(place));
        }
        let pusher = BodyDesc::kinematic(ColliderDesc::new(Shape::cuboid(0.5, 0.5, 1.5)).friction(0.5));
        let pusher = add(&mut world, pusher.position([-4.0, 0.5, 0.0]).linear_velocity([2.0, 0.0, 0.0]));
        let mut arrival = None;
        for step in 1..=360 {
            let observe = |world: &mut World| {
                world.step().and_then(|()| world.wait()).unwrap();
                (world.state_hash().unwrap(), world.bodies().unwrap(), world.take_events())
            };
            let unbroken = observe(&mut world);
            copies.iter_mut().for_each(|copy| assert!(observe(copy) == unbroken, "step {step}"));
            let is_hit = unbroken.2.contacts().iter().any(|it| it.colliders.iter().any(|it| it.body == pusher));
            arrival = arrival.or(is_hit.then_some(step));
            if step == 60 || step == 90 {
                copies.push(World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap());
            }
        }
        assert_eq!(arrival, Some(83));
    }

    fn every_built_in_scene_goes_on_bit_for_bit(backend) {
        for family in families() {
            let name = family.member(if family.words.is_empty() { family.usual.min(4) } else { 1 });
            let mut world = World::on(backend);
            world.set_settings(world.settings().substeps(4).time_step(0.04)).unwrap();
            let mut play = Scene::named(&name).unwrap().start(&mut world).unwrap();
            (0..25).for_each(|_| play.drive(&mut world).and_then(|()| world.step()).unwrap());
            // On a GPU the last steps are still in flight.
            let twins = (restored(&world, backend), restored(&play, backend));
            let [ours, theirs] = [(world, play), twins].map(|(mut world, mut play)| {
                (0..15).for_each(|_| play.drive(&mut world).and_then(|()| world.step()).unwrap());
                let bones = format!("{:?}", play.springs().map(Springs::state_hash));
                [seen(&mut world), people(play.characters()), vec![bones]].concat()
            });
            assert_same(&ours, &theirs, name);
        }
    }

    fn a_world_goes_on_when_it_is_saved_between_any_edits(backend) {
        let wedge = wedge();
        let pair = Shape::compound([-0.4, 0.4].map(|x| wedge.clone().at([x, 0.0, 0.0], Quat::IDENTITY))).unwrap();
        let shapes = [wedge, pair, Shape::cylinder(0.3, 0.2)];
        let corners = [[-9.0, 0.0, -9.0], [-9.0, 0.0, 9.0], [9.0, 0.0, 9.0], [9.0, 0.0, -9.0], [0.0; 3]];
        let grounds = [
            Shape::mesh(corners, [[2, 3, 4], [0, 1, 4], [3, 0, 4], [1, 2, 4]]).unwrap(),
            Shape::heightfield([7, 7], [18.0, 18.0], [0.0; 49]).unwrap(),
            Shape::Plane,
        ];
        for seed in 0..if backend.is_gpu() { 2 } else { 9 } {
            let (mut world, mut characters, mut rng) = (World::on(backend), Characters::new(), Rng::with_seed(seed));
            world.set_settings(world.settings().substeps(4).time_step(0.03)).unwrap();
            add(&mut world, BodyDesc::fixed(grounds[seed as usize % 3].clone()));
            characters.add(&mut world, CharacterDesc::default()).unwrap();
            let mut twins = (restored(&world, backend), characters.clone());
            for round in 0..300 {
                // The original world is never saved, while its copy is saved and restored repeatedly.
                if rng.u8(..3) == 0 {
                    twins = (restored(&twins.0, backend), restored(&twins.1, backend));
                }
                let (rng, steps) = (rng.fork(), [0, 0, 0, 1, 1, 3][rng.usize(..6)] + 80 * u32::from(round % 100 == 99));
                let [ours, theirs] = [(&mut world, &mut characters), (&mut twins.0, &mut twins.1)].map(|(world, all)| {
                    let done = any_edit(world, all, &mut rng.clone(), &shapes);
                    (0..steps).for_each(|_| all.update(world).and_then(|()| world.step()).unwrap());
                    [vec![done], people(all), if round % 5 == 4 { seen(world) } else { Vec::new() }].concat()
                });
                assert_same(&ours, &theirs, (seed, round));
            }
            assert!(world.to_bytes() == restored(&world, backend).to_bytes(), "{seed}");
        }
    }

    fn springs_go_on_when_they_are_saved_between_any_edits(backend) {
        let (world, mut rng) = (grounded(&Backend::cpu(), 0.5), Rng::with_seed(1));
        let (mut springs, mut twin) = (Springs::on(backend), Springs::on(backend));
        for round in 0..400 {
            if rng.u8(..3) == 0 {
                twin = restored(&twin, backend);
            }
            let rng = rng.fork();
            let [ours, theirs] = [&mut springs, &mut twin].map(|it| any_rig_edit(it, &mut rng.clone(), &world));
            assert_eq!(ours, theirs, "{round}");
        }
        assert!(springs.stats().rigs > 3 && twin.stats().steps == springs.stats().steps);
    }

    fn bodies_at_the_end_of_the_range_are_restored_and_stay_disabled(backend) {
        let mut world = World::on(backend);
        let [a, b] = [-9e5, 9e5].map(|x| add(&mut world, BodyDesc::dynamic(cube()).position([x, -9e5, 0.0])));
        // This joint's local anchors lie further from their bodies than any that a user may give directly.
        world.add_joint(a, b, JointDesc::free([9e5, 1e6, 0.0])).unwrap();
        let stray = BodyDesc::dynamic(cube()).position([0.0, -1e6, 0.0]).linear_velocity([0.0, -99.0, 0.0]);
        let stray = add(&mut world, stray);
        run(&mut world, 4);
        let mut twin = restored(&world, backend);
        assert_eq!(twin.body(stray).unwrap().fault, Some(Fault::OutOfRange));
        for _ in 0..2 {
            [&mut world, &mut twin].into_iter().for_each(|world| run(world, 3));
            assert_same(&seen(&mut world), &seen(&mut twin), "far");
            [&mut world, &mut twin].into_iter().for_each(|world| world.set_position(stray, Vec3::ZERO).unwrap());
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn a_snapshot_is_the_same_on_the_other_back_end() {
    for (from, to) in [(Backend::cpu(), gpu()), (gpu(), Backend::cpu())] {
        let mut world = scene(&from, "ragdolls:2");
        run(&mut world, 40);
        let mut other = restored(&world, &to);
        assert!(other.backend().is_gpu() == to.is_gpu() && other.to_bytes() == world.to_bytes());
        let mut copy = world.copy_to(&to).unwrap();
        [&mut other, &mut copy].into_iter().for_each(|world| run(world, 10));
        assert_same(&seen(&mut other), &seen(&mut copy), to);
    }
}

#[test]
fn other_solvers_and_penalty_contact_go_on() {
    let solvers = lcp::Method::ALL.iter().map(|&method| Settings::default().solver(method));
    for settings in solvers.chain([Settings::default().penalty(Penalty::new(1e4).distance(0.01))]) {
        let mut world = scene(&Backend::cpu(), "wall:2");
        world.set_settings(settings).unwrap();
        run(&mut world, 5);
        let mut twin = restored(&world, &Backend::cpu());
        [&mut world, &mut twin].into_iter().for_each(|world| run(world, 5));
        assert_same(&seen(&mut world), &seen(&mut twin), settings);
    }
}

#[test]
fn hulls_come_back_as_they_were_and_a_shared_one_is_stored_once() {
    let (mut rng, mut world) = (Rng::with_seed(2), World::on(&Backend::cpu()));
    for _ in 0..2000 {
        // On a grid, many points share a plane.
        let (grid, size) = (rng.bool(), Vec3::from([(); 3].map(|()| 10f32.powf(between(&mut rng, -3.5, 1.0)))));
        let (count, offset, turn) = (rng.usize(4..150), any_vector(&mut rng, 30.0), any_rotation(&mut rng));
        let points =
            (0..count).map(|_| any_vector(&mut rng, 2.0)).map(|it| if grid { it.round() } else { it.normalize() });
        let hull = Shape::hull(points.map(|point| offset + turn * (point * size)).collect::<Vec<_>>());
        _ = hull.and_then(|hull| world.add_body(BodyDesc::dynamic(hull)));
    }
    let twin = restored(&world, &Backend::cpu());
    let hull_of = |world: &World, body| match &world.colliders(body).unwrap()[0].shape {
        Shape::Hull(hull) => hull.clone(),
        _ => unreachable!(),
    };
    assert!(world.handles().count() > 1200);
    for body in world.handles() {
        let [ours, theirs] = [&world, &twin].map(|world| hull_of(world, body));
        assert!(ours.vertices() == theirs.vertices() && ours.triangles() == theirs.triangles());
        assert_eq!(world.mass_properties(body), twin.mass_properties(body));
    }

    let (mut world, field) = (World::on(&Backend::cpu()), Heightfield::new([99; 2], [9.0; 2], [0.0; 9801]).unwrap());
    for i in 0..20 {
        add(
            &mut world,
            BodyDesc::fixed(if i == 0 { field.clone().with_holes([[1, 1]]).unwrap() } else { field.clone() }),
        );
    }
    assert!(world.to_bytes().unwrap().len() < 2 * 4 * 9801);
    assert_eq!(restored(&world, &Backend::cpu()).geometries().count(), 2);
}

#[test]
fn a_shape_that_the_user_still_holds_is_no_replacement_in_a_restored_world() {
    let (mut world, collider) = (grounded(&Backend::cpu(), 0.5), ColliderDesc::new(wedge()).contact_events(0.0));
    let body = add(&mut world, BodyDesc::dynamic(collider.clone()));
    run(&mut world, 5);
    assert_eq!(world.take_events().contacts().len(), 1);
    let mut twin = restored(&world, &Backend::cpu());
    for world in [&mut world, &mut twin] {
        world.set_colliders(body, [collider.clone().friction(0.9)]).unwrap();
        run(world, 3);
    }
    assert_same(&seen(&mut world), &seen(&mut twin), "after the edit");
}

on_both! {
    fn a_restored_world_shows_its_watched_bodies_at_once(backend) {
        let mut world = scene(backend, "drop:2");
        world.watch(tumble3d::Watch::Everything).unwrap();
        run(&mut world, 3);
        let restored = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        assert_eq!(world.latest().map(|latest| latest.step()), Some(3));
        assert_eq!(restored.latest(), world.latest());
        assert_eq!(world.copy_to(backend).unwrap().latest(), world.latest());
    }
}
