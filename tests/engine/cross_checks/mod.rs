//! The GPU against the CPU.

#[cfg(feature = "gpu")]
pub mod excuses;
#[cfg(feature = "gpu")]
pub mod planted_faults;

use crate::cross_check::CrossCheck;
use crate::difference::Difference;
use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::{Backend, BodyDesc, ColliderDesc, LockedAxes, Shape, World};

/// Runs the cross-check of `tumble3d check` on a GPU world. Returns why it fails, if it does.
pub fn failure_of<P: Clone>(
    world: &mut World,
    play: &mut P,
    drive: fn(&mut P, &mut World) -> tumble3d::Result<()>,
    steps: u64,
) -> Option<String> {
    let mut check = CrossCheck::default();
    while check.steps < steps && check.first_difference.is_none() {
        check.step(world, play, drive, &Backend::cpu()).unwrap();
    }
    check.failure()
}

/// As `failure_of`, which compares only one step in five, for a scene in which a single step matters.
pub fn failure_in_any_step(world: &mut World, steps: u64) -> Option<String> {
    (0..steps).find_map(|_| failure_of(world, &mut (), |(), _| Ok(()), 1))
}

/// Compares one step on two back ends, with no allowance for sensitive bodies.
fn assert_same_step(world: &mut World, other: &Backend, what: impl std::fmt::Display) {
    let mut copy = world.copy_to(other).unwrap();
    run(world, 1);
    run(&mut copy, 1);
    let difference = Difference::between(world, &copy).unwrap();
    assert!(difference.is_none(), "{what}: {difference}");
    assert_eq!(world.stats().contacts, copy.stats().contacts);
}

/// Steps a GPU world, and returns the number of results that were excused as rounding.
fn assert_same_but_for_rounding(world: &mut World, step: u32) -> usize {
    let start = world.copy_to(&Backend::cpu()).unwrap();
    run(world, 1);
    let difference = Difference::after_a_step(world, &start).unwrap();
    assert!(difference.is_none(), "step {step}: {difference}");
    difference.excused.len()
}

/// Short stacks of every shape on a ground, with as many contacts as moving bodies.
fn stacks(count: u32) -> World {
    let mut rng = fastrand::Rng::with_seed(count.into());
    let mut world = grounded(&Backend::cpu(), 0.6);
    for i in 0..count {
        let place = vec3((i / 3 % 64) as f32 * 2.0 - 64.0, 0.499 + 0.999 * (i % 3) as f32, (i / 192) as f32 * 2.0);
        let shape = if i % 3 < 2 {
            cube().shape
        } else {
            [Shape::sphere(0.5), Shape::capsule(0.3, 0.2)][i as usize % 2].clone()
        };
        let body = BodyDesc::dynamic(shape).position(place + any_vector(&mut rng, 0.1).with_y(0.0));
        add(&mut world, body.mass(between(&mut rng, 1.0, 5.0)).linear_velocity(any_vector(&mut rng, 0.05)));
    }
    world
}

#[test]
fn one_step_agrees_on_both_sides_of_every_boundary() {
    // The sizes of SIMD lanes, tiles, workgroups and blocks, sort digits and tasks, and sort segments. 512 contacts
    // fill a segment too, as each has two links.
    let boundaries = [8, 32, 64, 128, 256, 512, 1024];
    for count in boundaries.into_iter().flat_map(|size| size - 2..=size + 1).chain([0, 1, 2]) {
        let mut world = stacks(count);
        for _ in 0..2 {
            assert_same_step(&mut world, &gpu(), format_args!("{count} bodies"));
        }
        assert_eq!(world.stats().contacts, count as usize);
    }
}

#[test]
fn one_step_agrees_for_over_10_000_bodies() {
    let mut world = scene(&Backend::cpu(), "walls:200");
    assert_same_step(&mut world, &gpu(), "at the start");
    run(&mut world, 10);
    assert_same_step(&mut world, &gpu(), "under way");
    assert!(world.stats().bodies > 10_000);
}

#[test]
fn one_step_agrees_where_slots_need_three_bytes() {
    let mut world = stacks(30);
    let first: Vec<_> = world.handles().skip(1).map(|body| world.description(body).unwrap()).collect();
    let far = |i: u32| BodyDesc::fixed(ball(0.1)).position([(i % 256) as f32, -9.0, (i / 256) as f32]);
    world.add_bodies((0..65_490).map(far)).unwrap();
    world.add_bodies(first.into_iter().map(|body| body.clone().position(body.position + 5.0 * Vec3::Z))).unwrap();
    assert_same_step(&mut world, &gpu(), "65,551 bodies");
    assert_eq!(world.stats().contacts, 60);
}

#[test]
fn one_step_agrees_on_both_sides_of_a_high_degree_bodys_chunk_sizes() {
    for links in [64, 65, 1024, 1025, 2049] {
        let mut world = grounded(&Backend::cpu(), 0.6);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(40.0, 0.5, 40.0)).mass(2e4).position(0.5 * Vec3::Y));
        for i in 1..links {
            // Every seventh cube starts too deep, so that the slab also sums depenetration shifts.
            let place =
                vec3((i % 50) as f32 * 1.5 - 37.0, if i % 7 == 0 { 1.45 } else { 1.5 }, (i / 50) as f32 * 1.5 - 37.0);
            add(&mut world, BodyDesc::dynamic(cube().restitution(0.3)).position(place).linear_velocity(Vec3::NEG_Y));
        }
        assert_same_step(&mut world, &gpu(), format_args!("{links} links"));
        assert_eq!(world.stats().contacts, links);
    }
}

#[test]
fn every_step_of_the_small_scenes_agrees() {
    for name in ["jenga:6", "mass:1000", "overlap:3", "drop:5", "corner:5", "graze:30", "bounce:50", "slope:35"] {
        let mut world = scene(&gpu(), name);
        (0..90).for_each(|step| assert_same_step(&mut world, &Backend::cpu(), format_args!("{name}, step {step}")));
    }
}

#[test]
fn every_step_of_a_crash_with_every_feature_agrees() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut world = grounded(&gpu(), 0.6);
    add(
        &mut world,
        BodyDesc::kinematic(Shape::cuboid(4.0, 0.5, 0.2)).position(0.5 * Vec3::Y).angular_velocity(Vec3::Y),
    );
    for i in 0..120 {
        let mut part = |kind| {
            let collider = ColliderDesc::new(any_shape(&mut rng, kind, 0.6)).position(any_vector(&mut rng, 0.2));
            collider.rotation(any_rotation(&mut rng)).friction(rng.f32()).restitution(0.5 * rng.f32())
        };
        let mut body =
            if i % 4 == 0 { BodyDesc::dynamic(part(i)).collider(part(i + 1)) } else { BodyDesc::dynamic(part(i)) };
        let locks = [LockedAxes::ROTATION_X, LockedAxes::TRANSLATION_Z | LockedAxes::ROTATION];
        body.locked_axes = locks.get(i as usize % 10).copied().unwrap_or_default();
        let cell = vec3((i % 4) as f32 - 1.5, (i / 16) as f32 + 1.0, (i / 4 % 4) as f32 - 1.5);
        let body = body.position(1.5 * cell).damping(0.1 * rng.f32(), rng.f32()).gravity_scale(0.5 + rng.f32());
        add(&mut world, body.angular_velocity(any_vector(&mut rng, 3.0)));
    }
    let sensitive: usize = (0..150).map(|step| assert_same_but_for_rounding(&mut world, step)).sum();
    assert!(sensitive < 150 * 120 / 200, "{sensitive} results were left out");
}

#[test]
fn resting_scenes_agree_within_a_millimetre_after_600_steps() {
    for name in ["wall:20", "column:20", "dice:20", "jenga:18", "tray:12", "mass:100"] {
        let [on_cpu, on_gpu] = [Backend::cpu(), gpu()].map(|backend| {
            let mut world = scene(&backend, name);
            run(&mut world, 600);
            world.bodies().unwrap()
        });
        on_cpu.iter().zip(&on_gpu).for_each(|((_, a), (_, b))| assert_near!(a.position, b.position, 1e-3));
    }
}

#[test]
#[ignore = "half a minute on a software adapter"]
fn walls_2000_runs_at_default_limits() {
    let (device, queue) = device(Default::default());
    let mut world = scene(&Backend::gpu_on(&device, &queue).unwrap(), "walls:2000");
    run(&mut world, 4);
    assert_same_step(&mut world, &Backend::cpu(), "walls:2000");
    assert!(world.stats().bodies > 110_000 && world.stats().dispatches <= 150);
}

#[test]
fn bodies_that_start_deep_inside_each_other_agree() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut world = weightless(&Backend::cpu());
    for i in 0..900 {
        for kind in [i, i / 3] {
            let place = 5.0 * vec3((i % 10) as f32, (i / 10 % 10) as f32, (i / 100) as f32) + any_vector(&mut rng, 0.1);
            let body = BodyDesc::dynamic(any_shape(&mut rng, kind, 1.0)).rotation(any_rotation(&mut rng));
            add(&mut world, body.position(place));
        }
    }
    assert_same_step(&mut world, &gpu(), "deep overlaps");
}

#[test]
fn every_step_of_every_shape_on_terrain_agrees() {
    use crate::narrow_phase::solids::*;
    let mut rng = fastrand::Rng::with_seed(14);
    let mut world = World::on(&gpu());
    let [mesh, heights] = surfaces(8.0, 10, |x, z| 0.3 * x.sin() * z.cos() + 0.04 * z * z);
    let belt = ColliderDesc::new(mesh).surface_velocity(Vec3::NEG_X).rolling_resistance(0.05);
    add(&mut world, BodyDesc::kinematic(belt).position(4.0 * Vec3::X).angular_velocity(0.05 * Vec3::Y));
    add(&mut world, BodyDesc::fixed(heights).position(-4.0 * Vec3::X));
    add(&mut world, BodyDesc::fixed(Shape::Plane).position(-0.2 * Vec3::Y));
    add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::cone(3.0, 1.0)).sensor()).position(Vec3::Y));
    for i in 0..72 {
        let place = vec3((i % 6) as f32 * 1.5 - 4.0, (i / 24) as f32 * 1.3 + 1.3, (i / 6 % 4) as f32 * 1.5 - 2.0);
        let body = BodyDesc::dynamic(ColliderDesc::new(any_convex(&mut rng, i + i / 24, 0.5)).contact_events(1.0));
        add(
            &mut world,
            body.position(place).rotation(any_rotation(&mut rng)).angular_velocity(any_vector(&mut rng, 2.0)),
        );
    }
    let (mut sensitive, mut events) = (0, 0);
    for step in 0..200 {
        sensitive += assert_same_but_for_rounding(&mut world, step);
        events += world.take_events().contacts().len();
    }
    assert!(events > 100 && sensitive < 200 * 72 / 100, "{sensitive} results were left out");
}

#[test]
fn steps_agree_with_penalty_contact() {
    let mut world = stacks(100);
    let penalty = tumble3d::Penalty::new(0.5 * world.stiffest_penalty()).damping(0.4).distance(0.002);
    world.set_settings(world.settings().penalty(penalty)).unwrap();
    for step in 0..6 {
        assert_same_step(&mut world, &gpu(), format_args!("step {step}"));
        run(&mut world, 4);
    }
}

#[test]
fn a_wedged_body_sleeps_once_its_hidden_depth_is_gone() {
    let force_after = |backend: &Backend, steps: u32| {
        let mut world = weightless(backend);
        world.add_bodies([-0.9, 0.9].map(|x| BodyDesc::fixed(cube()).position(x * Vec3::X))).unwrap();
        let wedged = add(&mut world, BodyDesc::dynamic(cube()));
        add(&mut world, BodyDesc::dynamic(cube()).position(9.0 * Vec3::Y).linear_velocity(Vec3::Y));
        run(&mut world, 100);
        assert!(!world.body(wedged).unwrap().asleep);
        run(&mut world, steps);
        assert!(world.body(wedged).unwrap().asleep);
        world.set_settings(world.settings().sleep(false)).unwrap();
        run(&mut world, 1);
        world.contacts_of(wedged).unwrap()[0].points.iter().map(|point| point.force).sum::<f32>()
    };
    let expected = force_after(&Backend::cpu(), 260);
    assert!(expected > 0.0);
    assert_near!(force_after(&gpu(), 300), expected, 0.01 * expected);
}

#[test]
fn every_step_of_a_fall_on_a_slab_that_is_welded_to_the_world_agrees() {
    let mut world = World::on(&Backend::cpu());
    let slab = add(&mut world, BodyDesc::dynamic(Shape::cuboid(3.0, 0.5, 3.0)));
    world.add_joint(None, slab, tumble3d::JointDesc::weld(tumble3d::JointFrame::default())).unwrap();
    let falling = |y: f32| BodyDesc::dynamic(cube()).position(y * Vec3::Y).linear_velocity(-5.0 * Vec3::Y);
    world.add_bodies([1.1, 2.1, 3.1].map(falling)).unwrap();
    (0..12).for_each(|step| assert_same_step(&mut world, &gpu(), format_args!("step {step}")));
}

#[test]
fn a_harbour_with_every_contact_rule_and_volume_agrees() {
    let (mut world, mut rng) = (World::on(&gpu()), fastrand::Rng::with_seed(3));
    crate::volumes::add_volume(&mut world, tumble3d::ForceVolume::water().flow([0.5, 0.0, 0.0]));
    let gust = ball(4.0).volume(tumble3d::ForceVolume::wind([0.0, 0.0, 20.0]));
    let well = ball(3.0).volume(tumble3d::ForceVolume::point_gravity(5.0, 1.0).overrides(false));
    add(&mut world, BodyDesc::kinematic(gust).collider(well).angular_velocity(Vec3::Y));
    let slab = |x: f32| ColliderDesc::new(Shape::cuboid(1.5, 0.05, 5.0)).position([x, 0.5, 0.0]).material_id(1);
    add(&mut world, BodyDesc::fixed(slab(-3.0).one_way(Vec3::Y)).collider(slab(3.0).max_impulse(30.0)));
    world.set_material_pair([1, 2], Some((0.1, 0.4))).unwrap();
    for i in 0..30 {
        let shape =
            crate::narrow_phase::solids::any_convex(&mut rng, i % crate::narrow_phase::solids::CONVEX_KINDS, 0.4);
        let collider = ColliderDesc::new(shape).density(between(&mut rng, 100.0, 1200.0)).material_id(i as u16 % 3);
        let at = vec3(1.5 * (i % 6) as f32 - 3.75, between(&mut rng, -1.0, 2.0), 1.5 * (i / 6) as f32 - 3.0);
        add(&mut world, BodyDesc::dynamic(collider).position(at).rotation(any_rotation(&mut rng)));
    }
    assert_eq!(failure_of(&mut world, &mut (), |(), _| Ok(()), 100), None);
    for fault in [
        ("- displaced * gravity),\n        before.weight", "- 1.02 * displaced * gravity),\n        before.weight"),
        ("most / total", "1.1 * most / total"),
    ] {
        let faulty = gpu().edit_shaders(|text| text.replace(fault.0, fault.1)).unwrap();
        let mut copy = world.copy_to(&faulty).unwrap();
        add(&mut copy, BodyDesc::dynamic(cube()).position([3.0, 1.05, 4.4]));
        assert_ne!(failure_of(&mut copy, &mut (), |(), _| Ok(()), 10), None, "{fault:?}");
    }
}
