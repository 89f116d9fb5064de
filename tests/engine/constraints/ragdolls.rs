//! The ragdoll builder.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::ragdoll::{Bone, RagdollDesc};
use tumble3d::*;

fn person() -> RagdollDesc {
    RagdollDesc::humanoid(1.8, 75.0).unwrap()
}

/// The largest violation of any joint's angular limit, rad.
fn overreach(world: &World) -> f32 {
    let of = |joint| {
        let (desc, state) = (world.joint(joint).unwrap(), world.joint_state(joint).unwrap());
        JointAxis::ANGULAR.into_iter().chain([JointAxis::Cone]).filter_map(move |axis| {
            desc.limit_of(axis).map(|limit| (state.position(axis) - limit.max).max(limit.min - state.position(axis)))
        })
    };
    world.joints().flat_map(of).fold(0.0, f32::max)
}

/// The centres of a capsule's two caps, and its radius.
fn capsule(world: &World, body: BodyHandle) -> ([Vec3; 2], f32) {
    let Shape::Capsule { radius, half_height } = world.colliders(body).unwrap()[0].shape else { panic!("no capsule") };
    let state = world.body(body).unwrap();
    ([-half_height, half_height].map(|y| state.position + state.rotation * Vec3::Y * y), radius)
}

on_both! {
    fn it_lands_and_falls_asleep_with_its_limits_held(backend) {
        for turn in [vec3(0.2, 0.0, 0.1), vec3(-1.4, 0.5, 0.0), vec3(0.3, 1.0, 2.8)] {
            let mut world = grounded(backend, 0.6);
            let falling = person().position([0.0, 2.5, 0.0]).rotation(Quat::from_scaled_axis(turn));
            let ragdoll = falling.linear_velocity([1.0, 0.0, 0.0]).add_to(&mut world).unwrap();
            let asleep = (0..20).any(|_| {
                run(&mut world, 30);
                ragdoll.bodies().iter().all(|&body| world.body(body).unwrap().asleep)
            });
            assert!(asleep, "{turn} is awake after 10 s");
            assert!(overreach(&world) < 1f32.to_radians(), "{turn}: {}", overreach(&world));
            assert!(world.joints().all(|joint| world.joint_state(joint).unwrap().gap < 0.002));
            for &body in ragdoll.bodies() {
                let (ends, radius) = capsule(&world, body);
                assert!(ends.iter().all(|end| (radius - 0.005..0.8).contains(&end.y)), "{turn}: {ends:?}");
            }
        }
    }
}

#[test]
fn a_humanoid_has_its_height_and_mass_and_starts_without_strain() {
    for (height, mass) in [(1.8, 75.0), (0.05, 0.001), (100.0, 1e8)] {
        let mut world = weightless(&Backend::cpu());
        let ragdoll = RagdollDesc::humanoid(height, mass).unwrap().add_to(&mut world).unwrap();
        let (mut low, mut high, mut total, mut moment) = (f32::MAX, f32::MIN, 0.0, Vec3::ZERO);
        for &body in ragdoll.bodies() {
            let (([a, b], radius), part) = (capsule(&world, body), world.mass_properties(body).unwrap().unwrap().mass);
            (low, high) = (low.min(a.y.min(b.y) - radius), high.max(a.y.max(b.y) + radius));
            (total, moment) = (total + part, moment + part * a.midpoint(b));
        }
        assert_near!(vec3(low / height, high / height, total / mass), vec3(0.0, 1.0, 1.0), 1e-5);
        // A standing adult's centre of mass is a little over halfway up.
        assert_near!(moment / total / height, Vec3::Y * 0.56, 0.03);
        assert!(world.body(ragdoll.body("left foot").unwrap()).unwrap().position.x > 0.0);
        run(&mut world, 10);
        assert!(world.bodies().unwrap().iter().all(|(_, body)| body.linear_velocity.length() < 1e-3 * height));
    }
}

#[test]
fn bends_add_up_along_a_limb() {
    let (mut world, quarter) = (World::on(&Backend::cpu()), std::f32::consts::FRAC_PI_2);
    let seated =
        person().bend("left shin", Quat::from_rotation_x(quarter)).bend("left thigh", Quat::from_rotation_x(-quarter));
    let ragdoll = seated.rotation(Quat::from_rotation_y(quarter)).position([5.0, 0.0, 0.0]).add_to(&mut world).unwrap();
    let [[hip, knee], [top, ankle]] =
        ["left thigh", "left shin"].map(|name| capsule(&world, ragdoll.body(name).unwrap()).0);
    assert_near!((knee - hip).normalize(), Vec3::X, 1e-4);
    assert_near!((ankle - top).normalize(), Vec3::NEG_Y, 1e-4);
    assert_near!(top, knee, 1e-4);
    assert_near!(hip.x, 5.0, 1e-4);
    let joint = world.joint_state(ragdoll.joint("left shin").unwrap()).unwrap();
    assert_near!(joint.position(JointAxis::AboutX), quarter, 1e-4);

    world.remove_body(ragdoll.body("head").unwrap()).unwrap();
    ragdoll.remove(&mut world).unwrap();
    assert_eq!((world.handles().count(), world.joints().count()), (0, 0));
}

#[test]
fn a_friction_of_one_just_holds_a_limb_of_your_own_level() {
    let bones = [
        Bone::new("wall", BodyDesc::fixed(ball(0.01))),
        Bone::capsule("arm", Vec3::ZERO, Vec3::X, 0.05, 2.0).joined_to("wall", JointDesc::hinge(Vec3::ZERO, Vec3::Z)),
        Bone::capsule("hand", Vec3::X, Vec3::X * 1.5, 0.05, 1.0).joined_to("arm", JointDesc::hinge(Vec3::X, Vec3::Y)),
    ];
    for (friction, holds) in [(1.05, true), (0.95, false)] {
        let mut world = World::on(&Backend::cpu());
        let ragdoll = RagdollDesc::new(bones.clone()).joint_friction(friction).add_to(&mut world).unwrap();
        run(&mut world, 60);
        let height = world.body(ragdoll.body("hand").unwrap()).unwrap().position.y;
        assert_eq!(height > -0.05, holds, "{height}");
    }
}

#[test]
fn a_bad_ragdoll_is_refused_and_adds_nothing() {
    let mut world = World::on(&Backend::cpu());
    let bone = |name| Bone::capsule(name, Vec3::ZERO, Vec3::Y, 0.1, 1.0);
    let hung = |joint| RagdollDesc::new([bone("a"), bone("b").joined_to("a", joint)]);
    for (desc, words) in [
        (RagdollDesc::new([]), "at least 1"),
        (RagdollDesc::new([bone("a"), bone("a")]), "\"a\" twice"),
        (RagdollDesc::new([bone("a").joined_to("b", JointDesc::ball(Vec3::ZERO)), bone("b")]), "parent is \"b\""),
        (RagdollDesc::new([Bone::capsule("a", Vec3::ZERO, Vec3::Y, -0.1, 1.0)]), "radius"),
        (hung(JointDesc::ball(Vec3::ZERO).limit(JointAxis::AboutX, Limit::new(1.0, -1.0))), "rising order"),
        (person().bend("tail", Quat::IDENTITY), "\"tail\""),
        (person().bend("head", Quat::NAN), "bend"),
        (person().bend("left shin", Quat::from_rotation_x(-0.5)), "\"left shin\""),
        (person().position(Vec3::NAN), "position"),
        (person().joint_friction(-1.0), "friction"),
    ] {
        let message = desc.add_to(&mut world).unwrap_err().to_string();
        assert!(message.contains(words) && world.handles().count() == 0, "{message}");
    }
    for (height, mass) in [(0.0, 70.0), (f32::NAN, 70.0), (1.8, -1.0)] {
        assert!(RagdollDesc::humanoid(height, mass).is_err());
    }
    let ragdoll = person().add_to(&mut world).unwrap();
    assert!(ragdoll.body("tail").is_err() && ragdoll.joint("pelvis").is_err());
}
