//! Bad input gets an error that names the value, and leaves the world as it was.

use crate::support::*;
use tumble3d::glam::{Mat3, Quat, Vec3, vec3};
use tumble3d::scenes::Scene;
use tumble3d::{BodyDesc, BodyKind, LockedAxes, Mass, MassProperties, Result, Shape};

const NAN: f32 = f32::NAN;

fn assert_names<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}

fn bad_bodies() -> Vec<(BodyDesc, &'static str)> {
    let good = || BodyDesc::dynamic(cube());
    let given = |inertia| good().mass_properties(MassProperties { mass: 1.0, center: Vec3::ZERO, inertia });
    vec![
        (BodyDesc::dynamic(Shape::sphere(0.0)), "sphere radius is 0.0"),
        (BodyDesc::dynamic(Shape::capsule(NAN, 1.0)), "capsule radius is NaN"),
        (BodyDesc::dynamic(Shape::capsule(1.0, -2.0)), "capsule half height is -2.0"),
        (BodyDesc::fixed(Shape::cuboid(1.0, f32::INFINITY, 1.0)), "cuboid half extent is inf"),
        (BodyDesc::dynamic(cube().density(-1.0)), "density is -1.0"),
        (BodyDesc::dynamic(cube().friction(-0.1)), "friction is -0.1"),
        (BodyDesc::dynamic(cube().restitution(1.5)), "restitution is 1.5"),
        (BodyDesc::dynamic(cube().position(Vec3::NAN)), "collider position is [NaN"),
        (BodyDesc::new(BodyKind::Dynamic), "collider count is 0"),
        (good().mass(0.0), "mass is 0.0"),
        (BodyDesc::kinematic(cube()).mass(NAN), "mass is NaN"),
        (given(Mat3::from_diagonal(vec3(1.0, -1.0, 1.0))), "inertia is -1.0"),
        (given(Mat3::NAN), "inertia is"),
        (good().position([0.0, NAN, 0.0]), "position is [0.0, NaN, 0.0]"),
        (good().position([1e30, 0.0, 0.0]), "position is [1e30"),
        (good().rotation(Quat::from_xyzw(0.0, 0.0, 0.0, 0.0)), "rotation is [0.0"),
        (good().linear_velocity(Vec3::INFINITY), "linear velocity is [inf"),
        (good().angular_velocity(Vec3::NAN), "angular velocity is [NaN"),
        (BodyDesc::fixed(cube()).linear_velocity(Vec3::X), "static body"),
        (good().gravity_scale(NAN), "gravity scale is NaN"),
        (good().damping(-1.0, 0.0), "linear damping is -1.0"),
    ]
}

on_both! {
    fn refused_calls_change_nothing(backend) {
        let (mut world, mut untouched) = (scene(backend, "wall:3"), scene(backend, "wall:3"));
        let [body, stale] = [2, 6].map(|i| twin(world.handles().nth(i).unwrap()));
        for world in [&mut world, &mut untouched] {
            run(world, 3);
            world.remove_body(stale).unwrap();
        }

        for (bad, words) in bad_bodies() {
            assert_names(world.add_body(bad.clone()), words);
            assert_names(world.add_bodies([BodyDesc::dynamic(cube()), bad]), words);
        }
        assert_names(world.set_position(body, Vec3::NAN), "position is [NaN");
        assert_names(world.set_rotation(body, Quat::NAN), "rotation is [NaN");
        assert_names(world.set_linear_velocity(body, Vec3::NAN), "linear velocity is [NaN");
        assert_names(world.set_angular_velocity(body, 1e9 * Vec3::X), "angular velocity is [1000000000.0");
        assert_names(world.set_mass(body, Mass::Total(-3.0)), "mass is -3.0");
        assert_names(world.set_colliders(body, [Shape::sphere(1.0), Shape::sphere(-1.0)]), "sphere radius is -1.0");
        assert_names(world.set_colliders(body, Vec::<Shape>::new()), "collider count is 0");
        assert_names(world.set_damping(body, 1.0, NAN), "angular damping is NaN");
        assert_names(world.apply_force(body, Vec3::NAN), "force is [NaN");
        assert_names(world.apply_torque(body, Vec3::INFINITY), "torque is [inf");
        assert_names(world.apply_impulse_at(body, Vec3::X, Vec3::NAN), "point is [NaN");
        let settings = world.settings();
        assert_names(world.set_settings(settings.time_step(0.0)), "time step is 0.0");
        assert_names(world.set_settings(settings.gravity(Vec3::ZERO).time_step(NAN)), "time step is NaN");
        assert_names(world.set_settings(settings.substeps(0)), "substeps is 0");
        assert_names(world.set_settings(settings.gravity(Vec3::NAN)), "gravity is [NaN");
        let gone = "stale handle: body 6";
        assert_names(world.body(stale), gone);
        assert_names(world.remove_body(stale), gone);
        assert_names(world.set_position(stale, Vec3::ZERO), gone);
        assert_names(world.set_linear_velocity(stale, Vec3::X), gone);
        assert_names(world.set_kind(stale, BodyKind::Static), gone);
        assert_names(world.set_locked_axes(stale, LockedAxes::ROTATION), gone);
        assert_names(world.apply_impulse(stale, Vec3::X), gone);

        run(&mut world, 5);
        run(&mut untouched, 5);
        assert_eq!((world.bodies(), world.settings()), (untouched.bodies(), untouched.settings()));
        assert_eq!(world.description(body), untouched.description(body));
    }
}

#[test]
fn bad_scene_names_are_quoted() {
    assert_names(Scene::named("tower:3"), "unknown scene \"tower:3\"");
    for name in ["wall:0", "wall:-1", "wall:x", "wall:", "wall:99999999999", "walls:4000000"] {
        assert_names(Scene::named(name), &format!("{name:?}"));
    }
}

#[test]
fn a_handle_from_another_world_is_refused_but_copies_and_snapshots_share_them() {
    use tumble3d::character::{CharacterDesc, Characters};
    use tumble3d::{Backend, BodyDesc, BodyHandle, Error, JointDesc, Shape, Watch, World};
    let [(mut world, body, joint, characters, _), (other, foreign, foreign_joint, _, stranger)] = [(); 2].map(|()| {
        let (mut world, mut characters) = (World::on(&Backend::cpu()), Characters::new());
        let body = world.add_body(BodyDesc::dynamic(Shape::sphere(0.5))).unwrap();
        let joint = world.add_joint(None, body, JointDesc::ball([0.0, 1.0, 0.0])).unwrap();
        let character = characters.add(&mut world, CharacterDesc::default()).unwrap();
        (world, body, joint, characters, character)
    });
    assert_eq!((body, joint), (foreign, foreign_joint));
    assert_eq!(world.remove_body(foreign), Err(Error::StaleBody(foreign)));
    assert_eq!(world.remove_joint(foreign_joint), Err(Error::StaleJoint(foreign_joint)));
    assert!(world.collider(other.colliders_of(foreign).unwrap()[0]).is_err() && characters.state(stranger).is_err());
    world.watch(Watch::Everything).unwrap();
    assert_eq!([body, foreign].map(|it| world.latest().unwrap().body(it).is_some()), [true, false]);
    assert!(world.contains(BodyHandle::from_bits(foreign.to_bits())));

    let restored = World::from_bytes(&world.to_bytes().unwrap(), &Backend::cpu()).unwrap();
    for copy in [world.copy_to(&Backend::cpu()).unwrap(), restored] {
        assert!(copy.contains(body) && copy.joint(joint).is_ok() && copy.handles().all(|it| world.contains(it)));
    }
}
