//! Each remedy in `docs/troubleshooting.md` works as described. With `--nocapture` these tests print its figures.

use crate::support::*;
use crate::world::ranges::*;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::*;

fn world_with(settings: Settings) -> World {
    let mut world = World::on(&Backend::cpu());
    world.set_settings(settings).unwrap();
    world
}

/// Checks that each remedy leaves at most its given fraction of the error.
fn helps<const N: usize>(fault: &str, before: f32, remedies: [(&str, f32, f32); N]) {
    for (remedy, after, share) in remedies {
        println!("{fault}: {before}, and {after} with {remedy}");
        assert!(before > 0.0 && after <= share * before, "{fault}: {remedy}");
    }
}

/// A body's maximum speed during the fifth second.
fn unrest(mut world: World, body: BodyHandle) -> f32 {
    run(&mut world, 240);
    let speeds = (0..60).map(|_| (run(&mut world, 1), world.body(body).unwrap().linear_velocity.length()).1);
    speeds.fold(0.0, f32::max)
}

#[test]
fn sinking() {
    let usual = Settings::default();
    let sunk = |settings, lower| sag(world_with(settings), Vec3::ZERO, 1.0, &[lower, 1000.0]);
    let remedies = [
        ("40 substeps", sunk(usual.substeps(40), 10.0), 0.3),
        ("a heavier support", sunk(usual, 100.0), 0.15),
        ("an exact solver", sunk(usual.solver(lcp::Method::Dantzig), 10.0), 0.05),
    ];
    helps("sinking", sunk(usual, 10.0), remedies);
    let small = |settings| sag(world_with(settings), Vec3::ZERO, 0.0005, &[1e-4; 5]);
    helps("small cubes", small(usual), [("240 steps a second", small(usual.time_step(1.0 / 240.0)), 0.1)]);
}

#[test]
fn stretching() {
    let stretch = |substeps, link: f32, has_rope| {
        let mut world = world_with(Settings::default().substeps(substeps));
        let (mut load, mut place) = (None, Vec3::ZERO);
        for mass in [link; 10].into_iter().chain([1000.0]) {
            let (top, body) = (place, BodyDesc::dynamic(ball(0.1)).mass(mass));
            place -= Vec3::Y * 0.5;
            let body = add(&mut world, body.position(place));
            world
                .add_joint(load.replace(body), body, JointDesc::spring(top, place, 0.5, Spring::new(1e9, 0.0)))
                .unwrap();
        }
        let load = load.unwrap();
        if has_rope {
            world.add_joint(None, load, JointDesc::rope(Vec3::ZERO, place, place.length())).unwrap();
        }
        strayed(&mut world, &[(load, place)])
    };
    let remedies = [
        ("40 substeps", stretch(40, 1.0, false), 0.3),
        ("heavier links", stretch(20, 10.0, false), 0.15),
        ("a rope to the load", stretch(20, 1.0, true), 0.01),
    ];
    helps("stretching", stretch(20, 1.0, false), remedies);
}

#[test]
fn jitter() {
    let awake = Settings::default().sleep(false);
    let tall = |settings| {
        let mut world = world_with(settings);
        let top = column(&mut world, Vec3::ZERO, 1.0, &[1.0; 40])[39].0;
        unrest(world, top)
    };
    helps(
        "a tall stack",
        tall(awake),
        [("sleep", tall(awake.sleep(true)), 0.0), ("40", tall(awake.substeps(40)), 0.5)],
    );

    // The first and the last of three joined bodies overlap.
    let fighting = |ignored| {
        let mut world = weightless(&Backend::cpu());
        let [a, b, c] = [0.0, 0.4, 0.8].map(|x| add(&mut world, BodyDesc::dynamic(cube()).position([x, 0.1 * x, 0.0])));
        let joint = world.add_joint(a, b, JointDesc::hinge(0.2 * Vec3::X, Vec3::Z)).unwrap();
        world.add_joint(b, c, JointDesc::hinge(0.6 * Vec3::X, Vec3::Z)).unwrap();
        world.set_ignored(a, c, ignored).unwrap();
        run(&mut world, 60);
        world.joint_state(joint).unwrap().force.length()
    };
    helps("joined bodies that overlap", fighting(false), [("an ignored pair", fighting(true), 1e-6)]);
}

#[test]
fn rolling_and_bouncing() {
    let rolling = |resistance| {
        let mut world = grounded(&Backend::cpu(), 0.6);
        let body = BodyDesc::dynamic(ball(0.5).rolling_resistance(resistance)).position(0.5 * Vec3::Y);
        let body = add(&mut world, body.linear_velocity(2.0 * Vec3::X));
        unrest(world, body)
    };
    helps("rolling", rolling(0.0), [("resistance", rolling(0.05), 0.05)]);
    let lost = |speed| {
        let mut world = grounded(&Backend::cpu(), 0.6);
        world.set_settings(Settings::default().min_bounce_speed(speed)).unwrap();
        let body = add(&mut world, BodyDesc::dynamic(ball(0.01).restitution(1.0)).position(0.02 * Vec3::Y));
        (0.02 * G - (run(&mut world, 30), energy(&world)).1 / world.mass_properties(body).unwrap().unwrap().mass).abs()
    };
    helps("no bounce", lost(0.5), [("a lower least speed", lost(0.1), 0.3)]);
}

#[test]
fn a_platform_that_leaves_its_load() {
    let lag = |by_target| {
        let mut world = World::on(&Backend::cpu());
        let platform = add(&mut world, BodyDesc::kinematic(Shape::cuboid(5.0, 0.5, 5.0)));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y));
        for place in (1..=120).map(|step| step as f32 * STEP * Vec3::X) {
            let moved = if by_target {
                world.set_target(platform, place, Quat::IDENTITY)
            } else {
                world.set_position(platform, place)
            };
            moved.and_then(|()| world.step()).unwrap();
        }
        2.0 - world.body(load).unwrap().position.x
    };
    helps("left behind", lag(false), [("targets", lag(true), 0.1)]);
}

#[test]
fn too_many_contacts() {
    let contacts = |cells| {
        let mut world = World::on(&Backend::cpu());
        add(&mut world, BodyDesc::fixed(Shape::from(crate::narrow_phase::solids::field(4.0, cells, |_, _| 0.0))));
        add(&mut world, BodyDesc::dynamic(cube()).position([0.3, 0.5, 0.2]));
        run(&mut world, 1);
        world.stats().contacts as f32
    };
    helps("cells of 5 cm", contacts(80), [("cells of 1 m", contacts(4), 0.02)]);
}
