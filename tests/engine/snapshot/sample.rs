//! The committed sample of each version of the format, which every later release has to open.

use crate::support::*;
use std::time::Duration;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Mat3, Quat, Vec3, vec3};
use tumble3d::lcp::{Method, Options};
use tumble3d::scenes::{Play, Scene, SceneRig, car};
use tumble3d::spring::{ChainDesc, Collider, RigDesc, RigHandle, Springs, Transform, Tuning, Virtual};
use tumble3d::*;

fn path_of(version: u32) -> String {
    format!("{}/tests/data/snapshot-{version}.t3d", env!("CARGO_MANIFEST_DIR"))
}

pub fn newest_sample() -> Vec<u8> {
    std::fs::read(path_of(Snapshot::VERSION)).unwrap()
}

/// The user data of the bodies that are looked up again.
const SLEEPER: u64 = 1;
const BALL: u64 = 2;
const CAR: u64 = 3;
const LAMP: u64 = 4;
const LIFT: u64 = 5;
const TWIN: u64 = 6;
const ROCK: u64 = 7;
const STRAY: u64 = 8;

#[cfg(feature = "gltf")]
const GATE: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0, 1]}], "nodes": [
  {"name": "Gate", "translation": [-20, 1, 0], "extensions": {"KHR_physics_rigid_bodies": {"trigger": {"geometry": {"shape": 0}}}}},
  {"name": "Guest", "translation": [-20, 0.5, 0],
   "extensions": {"KHR_physics_rigid_bodies": {"motion": {"mass": 3}, "collider": {"geometry": {"shape": 0}}}}},
  {"name": "Flag"}],
  "extensions": {"KHR_implicit_shapes": {"shapes": [{"type": "box", "box": {"size": [1, 1, 1]}}]}}}"#;

pub fn wedge() -> Shape {
    Shape::hull([[-0.3, 0.0, -0.3], [0.3, 0.0, -0.3], [0.3, 0.0, 0.3], [-0.3, 0.0, 0.3], [0.0, 0.4, 0.0]]).unwrap()
}

pub fn braid(body: BodyHandle) -> RigDesc {
    let mut desc = RigDesc::new().position([0.0, 0.0, 9.0]);
    let head = desc.add_node(None, Transform::at([0.0, 1.6, 0.0]));
    let [left, right] = [0.1, -0.1].map(|x| desc.add_nodes(Some(head), [[x, -0.05, 0.0]; 2]));
    let group = desc.add_group([
        Collider::sphere([0.0; 3], 0.1).on_node(head),
        Collider::plane([0.0, 1.3, 0.0], Vec3::Y),
        Collider::capsule([0.0; 3], Vec3::Y, 30.0).inside().on_body(body),
    ]);
    let tuning = Tuning::new(0.01, 0.2, [0.0, -0.005, 0.0]).radius(0.02);
    desc.add_chain(ChainDesc::new(left).tuning(tuning).groups([group]).start(Virtual::Length(0.03)));
    desc.add_chain(ChainDesc::tree(right.start).end(Virtual::Offset(Vec3::NEG_Y * 0.1)).center(head));
    desc
}

fn scenery(world: &mut World) {
    add(world, BodyDesc::fixed(Shape::Plane));
    let mut ice = Material::new(0.05, 0.0);
    (ice.friction_combine, ice.friction_priority) = (Some(Combine::Min), 7);
    let field = Heightfield::new([3, 3], [4.0, 4.0], [0.5; 9]).unwrap().with_holes([[0, 0]]).unwrap();
    add(world, BodyDesc::fixed(field.with_materials(&[ice], &[0; 8]).unwrap()).position([10.0, 0.0, 0.0]));
    let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let rock = TriangleMesh::new(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]).unwrap();
    add(world, BodyDesc::dynamic(rock).position([10.0, 0.5, 0.5]).user_data(ROCK));
    let corners = [[-1.0, 0.2, -1.0], [-1.0, 0.2, 1.0], [1.0, 0.2, 1.0], [1.0, 0.2, -1.0]];
    let mat = TriangleMesh::new(corners, [[0, 1, 2], [0, 2, 3]]).unwrap();
    add(
        world,
        BodyDesc::fixed(mat.with_materials(&[Material::new(0.9, 0.0)], &[0, 0]).unwrap()).position([5.0, 0.0, 0.0]),
    );
    let wedge = wedge();
    add(world, BodyDesc::dynamic(wedge.clone()).position([5.0, 0.2, 0.0]).user_data(TWIN));
    let parts = [wedge, Shape::cylinder(0.2, 0.1), Shape::cone(0.2, 0.1), Shape::capsule(0.1, 0.1)];
    let parts = (0..).zip(parts).map(|(i, shape)| shape.at(Vec3::Y * 0.4 * i as f32, Quat::IDENTITY));
    let totem = BodyDesc::dynamic(Shape::compound(parts).unwrap()).locked_axes(LockedAxes::ROTATION).damping(0.1, 0.2);
    add(world, totem.position([-5.0, 0.0, 0.0]).can_sleep(false).user_data(TWIN));
    add(world, BodyDesc::fixed(ball(1.0).sensor().user_data(99)));
}

/// Returns the handles of a body and of a joint that are gone.
fn constraints(world: &mut World) -> [u64; 2] {
    let inertia = MassProperties { mass: 2.0, center: Vec3::ZERO, inertia: Mat3::IDENTITY * 0.1 };
    let lamp =
        add(world, BodyDesc::dynamic(ball(0.2)).mass_properties(inertia).position([0.0, 5.0, 5.0]).user_data(LAMP));
    let hinge = JointDesc::hinge([0.0, 6.0, 5.0], Vec3::X).user_data(11);
    let hinge = hinge.limit(JointAxis::AboutX, Limit::new(-1.0, 1.0).spring(Spring::frequency(3.0, 1.0)));
    world.add_joint(None, lamp, hinge.motor(JointAxis::AboutX, Motor::velocity(0.0, 0.5))).unwrap();
    let load = add(world, BodyDesc::dynamic(cube()).position([3.0, 0.6, 5.0]));
    world.add_joint(None, load, JointDesc::ball([3.0, 2.0, 5.0]).breaks_at(10.0, f32::INFINITY).user_data(12)).unwrap();
    world.set_ignored(lamp, load, true).unwrap();
    let gone = add(world, car().position([0.0, 0.9, 30.0]));
    [gone.to_bits(), world.add_joint(lamp, gone, JointDesc::rope([0.0; 3], [0.0; 3], 99.0)).unwrap().to_bits()]
}

fn troupe() -> Scene {
    let mut scene = Scene::default();
    scene.bodies = vec![car().position([0.0, 0.9, -40.0]), BodyDesc::kinematic(ball(0.1)).position([0.0, 9.0, 9.0])];
    let mut rig = SceneRig::new(RigDesc::new().position([0.0, 9.0, 9.0]));
    rig.dancer = Some(1);
    (scene.driven, scene.rigs) = (vec![0], vec![rig]);
    scene.characters = vec![CharacterDesc::default().position([40.0, 0.0, 0.0])];
    scene
}

fn others(snapshot: &mut Snapshot) {
    let mut world = World::on(&Backend::cpu());
    let options = Options::default().iterations(50).tolerance(1e-4);
    world.set_settings(world.settings().solver(Method::GaussSeidel).solver_options(options)).unwrap();
    world.watch(Watch::Everything).unwrap();
    snapshot.put("solved", &world).unwrap();
    world.set_settings(Settings::default().penalty(Penalty::new(1e4).distance(0.01))).unwrap();
    world.watch(Watch::Nothing).unwrap();
    snapshot.put("sprung", &world).unwrap();
}

/// It has every section, and every kind of record.
pub fn sample() -> Snapshot {
    let (backend, mut snapshot) = (Backend::cpu(), Snapshot::new());
    let (mut world, mut characters, mut springs) = (World::on(&backend), Characters::new(), Springs::on(&backend));
    world.set_settings(world.settings().substeps(12)).unwrap();
    scenery(&mut world);
    add(
        &mut world,
        BodyDesc::dynamic(cube().contact_events(0.0)).mass(4.0).position([0.0, 0.5, 0.0]).user_data(SLEEPER),
    );
    let driven = add(&mut world, car().position([20.0, 0.9, 0.0]).user_data(CAR));
    let lift = add(&mut world, BodyDesc::kinematic(cube()).position([0.0, 0.5, -5.0]).user_data(LIFT));
    let changed = add(&mut world, BodyDesc::dynamic(cube().contact_events(1e9)).position([-3.0, 0.5, -5.0]));
    characters.add(&mut world, CharacterDesc::default().position([0.0, 1.0, -5.0])).unwrap();
    let (gone, mut play) = (constraints(&mut world), troupe().start(&mut world).unwrap());
    add(
        &mut world,
        BodyDesc::dynamic(ball(0.5)).position([1e6, 9.0, 0.0]).linear_velocity([99.0, 0.0, 0.0]).user_data(STRAY),
    );
    let doomed = add(&mut world, BodyDesc::dynamic(cube()).position([3.0, 0.5, -5.0]));
    let [old, rig] = [(); 2].map(|()| springs.add(&braid(lift)).unwrap());
    #[cfg(feature = "gltf")]
    let mut loaded = {
        let options = io::Options::default().repeat(true);
        let document = io::Document::from_bytes("gate.gltf", GATE.as_bytes(), &options).unwrap();
        io::Model::new(document, &options).unwrap().start(&mut world).unwrap()
    };
    world.set_controls(driven, Controls::default().throttle(0.25)).unwrap();
    for step in 0..90 {
        play.drive(&mut world).unwrap();
        characters.update(&mut world).unwrap();
        springs.set_root(rig, [0.01 * step as f32, 0.0, 9.0], Quat::IDENTITY).unwrap();
        springs.follow(&world).and_then(|()| springs.update(Duration::from_millis(17))).unwrap();
        world.step().unwrap();
    }

    // Edits that no step has taken yet.
    let thrown = BodyDesc::dynamic(ball(0.5)).mass(2.0).position([0.0, 20.0, 0.0]).linear_velocity([1.0, 2.0, 3.0]);
    world.remove_body(doomed).unwrap();
    let thrown = add(&mut world, thrown.user_data(BALL));
    world.apply_force(thrown, [120.0, 0.0, 0.0]).unwrap();
    world.remove_body(BodyHandle::from_bits(gone[0])).unwrap();
    world.set_mass(changed, Mass::Total(9.0)).unwrap();
    world.set_colliders(changed, [cube().contact_events(0.0)]).unwrap();
    world.set_target(lift, [0.0, 0.51, -5.0], Quat::IDENTITY).unwrap();
    world.watch(Watch::Bodies(vec![thrown])).unwrap();
    springs.remove(old).and_then(|()| springs.teleport(rig, [1.0, 0.0, 9.0], Quat::IDENTITY)).unwrap();

    snapshot.put("world", &world).unwrap();
    others(&mut snapshot);
    snapshot.put("winch", &winch()).unwrap();
    snapshot.put("rider", &characters).unwrap();
    snapshot.put("braid", &springs).unwrap();
    snapshot.put("troupe", &play).unwrap();
    #[cfg(feature = "gltf")]
    {
        loaded.drive(&mut world).and_then(|()| loaded.set_local("Flag", Some(Transform::at([7.0; 3])))).unwrap();
        loaded.trigger_events(&world.take_events());
        snapshot.put("gate", &loaded).unwrap();
    }
    snapshot.put_bytes("gone", [gone[0], gone[1], old.to_bits()].map(u64::to_le_bytes).concat());
    snapshot
}

#[test]
#[ignore = "it writes the sample of a new version of the format"]
fn write_the_sample() {
    let path = path_of(Snapshot::VERSION);
    // One that has been released must stay as it is.
    if !std::fs::exists(&path).unwrap() {
        sample().save(&path).unwrap();
    }
    assert!(Snapshot::open(path).unwrap().names::<World>().eq(sample().names::<World>()));
}

fn tagged(world: &World, data: u64) -> Vec<BodyHandle> {
    world.handles().filter(|&body| world.user_data(body) == Ok(data)).collect()
}

fn check_shapes(world: &World) {
    let shape = |body| world.colliders(body).unwrap()[0].shape.clone();
    let twins = tagged(world, TWIN);
    let (Shape::Hull(alone), Shape::Compound(totem)) = (shape(twins[0]), shape(twins[1])) else { panic!() };
    let Shape::Hull(part) = &totem.parts()[0].shape else { panic!() };
    assert!(std::ptr::eq(alone.vertices(), part.vertices()));
    assert_near!(alone.volume(), 0.6 * 0.6 * 0.4 / 3.0, 1e-6);
    assert_eq!(totem.parts()[2].shape, Shape::cone(0.2, 0.1));
    assert_eq!(world.description(twins[1]).unwrap().locked_axes, LockedAxes::ROTATION);
    let Shape::Heightfield(field) = shape(world.handles().nth(1).unwrap()) else { panic!() };
    assert!(field.heights() == [0.5; 9] && field.triangle(1).is_none() && field.triangle(2).is_some());
    let rock = tagged(world, ROCK)[0];
    assert_near!(world.mass_properties(rock).unwrap().unwrap().mass, 1000.0 / 6.0, 1e-3);
    assert!(world.contacts_of(rock).unwrap().iter().any(|contact| contact.triangle == Some(6)));
}

/// A drum that lifts 50 kg at 0.2 m/s, with a free slot before its gear.
fn winch() -> World {
    let mut world = World::on(&Backend::cpu());
    let hinge = JointDesc::hinge(Vec3::ZERO, Vec3::Y).motor(JointAxis::AboutX, Motor::velocity(1.0, 500.0));
    let joints = [
        (0.0, hinge),
        (2.0, JointDesc::slider(2.0 * Vec3::X, Vec3::Y)),
        (4.0, JointDesc::hinge(4.0 * Vec3::X, Vec3::Y)),
    ];
    let [shaft, rail, spare] = joints.map(|(x, joint)| {
        let body = add(&mut world, BodyDesc::dynamic(cube()).mass(50.0).position(x * Vec3::X));
        world.add_joint(None, body, joint).unwrap()
    });
    world
        .set_gear(shaft, spare, GearDesc::new(1.0))
        .and_then(|()| world.set_gear(shaft, rail, GearDesc::new(0.2)))
        .unwrap();
    world.remove_joint(spare).unwrap();
    run(&mut world, 30);
    world
}

on_both! {
    fn the_sample_of_version_2_has_its_gear_and_goes_on(backend) {
        let mut world: World = Snapshot::open(path_of(2)).unwrap().get("winch", backend).unwrap();
        let [(shaft, rail, gear)] = world.gears().collect::<Vec<_>>()[..] else { panic!("it has one gear") };
        assert_eq!(gear, GearDesc::new(0.2));
        for _ in 0..2 {
            assert_near!(world.gear_state(shaft, rail).unwrap().forces[1], 50.0 * G, 1.0);
            assert_near!(world.body(world.joint_bodies(rail).unwrap().1).unwrap().linear_velocity.y, 0.2, 1e-3);
            run(&mut world, 1);
        }
    }

    fn the_sample_of_version_1_has_what_was_saved_and_goes_on(backend) {
        let snapshot = Snapshot::open(path_of(1)).unwrap();
        let mut world: World = snapshot.get("world", backend).unwrap();
        let [sleeper, ball, car, lamp, lift] = [SLEEPER, BALL, CAR, LAMP, LIFT].map(|data| tagged(&world, data)[0]);
        assert_eq!((world.stats().steps, world.settings()), (90, Settings::default().substeps(12).min_bounce_speed(0.5)));
        assert_eq!((world.handles().count(), ball.to_bits() >> 32), (21, 1));
        assert_eq!(world.controls(car), Ok(Controls::default().throttle(0.25)));
        assert!(world.body(sleeper).unwrap().asleep && world.overlaps_of(sleeper).unwrap()[0][0].collider_data == 99);
        let load: f32 = world.contacts_of(sleeper).unwrap()[0].points.iter().map(|point| point.force).sum();
        assert_near!(load, 4.0 * G, 0.1);
        assert!(world.wheel_states(car).unwrap().iter().all(|wheel| wheel.ground.is_some() && wheel.spin > 1.0));
        let joints: Vec<_> = world.joints().map(|joint| world.joint_state(joint).unwrap()).collect();
        assert!(joints.len() == 2 && joints[1].is_broken && world.joints_of(lamp).unwrap().len() == 1);
        assert_near!(joints[0].force.y, 2.0 * G, 0.01);
        let events = world.take_events();
        assert_eq!((events.contacts().len(), events.sensors().len(), events.breaks()[0].user_data), (1, 2, 12));
        let (stray, fault) = (tagged(&world, STRAY)[0], events.faults()[0]);
        assert_eq!((fault.step, fault.body, fault.cause), (1, stray, Fault::OutOfRange));
        assert_eq!(world.body(stray).unwrap().fault, Some(Fault::OutOfRange));
        check_shapes(&world);

        let mut characters: Characters = snapshot.get("rider", backend).unwrap();
        let (mut springs, mut play): (Springs, Play) =
            (snapshot.get("braid", backend).unwrap(), snapshot.get("troupe", backend).unwrap());
        let (rider, rig) = (characters.handles().next().unwrap(), springs.rigs().next().unwrap());
        assert_eq!(characters.state(rider).unwrap().ground.unwrap().collider.body, lift);
        assert_eq!((springs.description(rig), springs.slots(rig)), (Ok(&braid(lift)), Ok(9..14)));
        let gone: Vec<_> = snapshot.bytes("gone").unwrap().as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect();
        assert!(!world.contains(BodyHandle::from_bits(gone[0])) && world.joint(JointHandle::from_bits(gone[1])).is_err());
        assert!(!springs.contains(RigHandle::from_bits(gone[2])));

        for _ in 0..30 {
            play.drive(&mut world).and_then(|()| characters.update(&mut world)).unwrap();
            springs.follow(&world).and_then(|()| springs.step()).and_then(|()| world.step()).unwrap();
        }
        // The force that was pending gave it 1 m/s.
        assert_near!(world.body(ball).unwrap().linear_velocity, vec3(2.0, 2.0 - 0.5 * G, 3.0), 1e-3);
        assert_eq!(world.latest().unwrap().bodies().len(), 1);
        // The only event is of the cube that now reports every touch.
        assert!(world.body(sleeper).unwrap().asleep && world.take_events().contacts().len() == 1);
        assert_near!(world.body(lift).unwrap().position.y, 0.51, 1e-6);
        assert_near!(characters.state(rider).unwrap().position, vec3(0.0, 1.02, -5.0), 1e-3);
        assert_near!(springs.transforms(rig).unwrap()[0].position(), vec3(1.0, 1.6, 9.0), 1e-6);
        assert!(world.body(play.bodies()[0]).unwrap().linear_velocity.length() > 1.0);

        let settings = |name| snapshot.get::<World>(name, &Backend::cpu()).unwrap().settings();
        assert_eq!(settings("solved").solver, Some(Method::GaussSeidel));
        assert_eq!(settings("solved").solver_options, Options::default().iterations(50).tolerance(1e-4));
        assert_eq!(settings("sprung").penalty, Some(Penalty::new(1e4).distance(0.01)));
        assert_eq!(matches!(snapshot.get::<World>("solved", backend), Err(Error::CpuOnly { .. })), backend.is_gpu());

        #[cfg(feature = "gltf")]
        {
            let mut loaded: io::Loaded = snapshot.get("gate", backend).unwrap();
            assert_eq!(loaded.pose(&world).unwrap().locals()[2].translation, Vec3::splat(7.0));
            world.remove_body(loaded.body("Guest").unwrap()).and_then(|()| world.step()).and_then(|()| world.wait()).unwrap();
            let events = loaded.trigger_events(&world.take_events());
            assert!(matches!(events[..], [io::TriggerEvent { entered: false, trigger: 0, .. }]), "{events:?}");
        }
    }
}

/// The sample's bits came from the solver of its day, so it is read and written again, and not made again.
#[test]
fn each_sample_is_written_back_as_it_is() {
    fn again<T: Savable>(snapshot: &mut Snapshot) {
        for name in snapshot.names::<T>().map(String::from).collect::<Vec<_>>() {
            snapshot.put(&name, &snapshot.get::<T>(&name, &Backend::cpu()).unwrap()).unwrap();
        }
    }
    let written_back = |bytes: &[u8]| {
        let mut snapshot = Snapshot::from_bytes("sample", bytes).unwrap();
        [again::<World>, again::<Characters>, again::<Springs>, again::<Play>]
            .iter()
            .for_each(|again| again(&mut snapshot));
        #[cfg(feature = "gltf")]
        again::<io::Loaded>(&mut snapshot);
        snapshot.to_bytes()
    };
    assert!(written_back(&newest_sample()) == newest_sample(), "the format has changed, and needs a new version");

    // Version 1 has each manifold's twist apart from its other friction torque, and is written back with their sum.
    let old = std::fs::read(path_of(1)).unwrap();
    let (new, snapshot) = (written_back(&old), Snapshot::open(path_of(1)).unwrap());
    let contacts = |name| snapshot.get::<World>(name, &Backend::cpu()).unwrap().contacts().unwrap().len();
    let allowed = 4 * size_of::<f32>() * snapshot.names::<World>().map(contacts).sum::<usize>() + size_of::<u32>();
    assert!(new.len() == old.len() && new.iter().zip(&old).filter(|(a, b)| a != b).count() <= allowed);
    assert!(written_back(&new) == new);
}
