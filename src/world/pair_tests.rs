//! Tests the broad phase's pair count against a brute-force search, which needs the colliders' private AABBs.

use super::World;
use crate::state::{Bounds, FREE, MARGIN, Motion, STATIC};
use crate::{Backend, BodyDesc, BodyKind, ColliderDesc, JointDesc, Shape};
use fastrand::Rng;
use glam::{Quat, Vec3};

fn any_vector(rng: &mut Rng, max: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| max * (2.0 * rng.f32() - 1.0)))
}

/// A collider from 2 cm to 5 m in size, so that the grid has many levels.
fn any_collider(rng: &mut Rng) -> ColliderDesc {
    let half = (any_vector(rng, 1.0).abs() + 0.2) * 0.05 * 40f32.powf(rng.f32());
    let shapes = [Shape::sphere(half.x), Shape::capsule(half.x, half.y), Shape::Cuboid { half_extents: half }];
    let collider = ColliderDesc::new(rng.choice(shapes).unwrap()).position(any_vector(rng, 0.5));
    ColliderDesc { sensor: rng.u32(..6) == 0, ..collider.layers(rng.u32(1..4)).mask(rng.u32(1..4)) }
}

fn edit(world: &mut World, rng: &mut Rng) {
    let (bodies, point) = (world.handles().collect::<Vec<_>>(), any_vector(rng, 5.0));
    let kind = [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic][rng.usize(..6).min(2)];
    if bodies.len() < rng.usize(100..150) {
        let body = BodyDesc::new(kind).collider(any_collider(rng)).position(point).gravity_scale(0.0);
        world.add_body(body.rotation(Quat::from_scaled_axis(point)).damping(20.0, 20.0)).unwrap();
        return;
    }
    let (first, offset) = (rng.usize(..bodies.len()), rng.usize(1..bodies.len()));
    let (body, other) = (bodies[first], bodies[(first + offset) % bodies.len()]);
    let beside = world.body(other).unwrap().position + 0.05 * point;
    match rng.u32(..9) {
        // A swarm that flies together for a few steps.
        8 => bodies.iter().filter(|_| rng.bool()).try_for_each(|&body| {
            let is_dynamic = world.mass_properties(body)?.is_some();
            if is_dynamic { world.set_linear_velocity(body, point * 5.0) } else { Ok(()) }
        }),
        0 | 1 => world.remove_body(body),
        2 => world.set_position(body, point),
        3 => world.set_kind(body, kind),
        4 => world.set_colliders(body, (0..rng.u32(1..4)).map(|_| any_collider(rng))),
        5 => world.set_position(body, beside).and(world.set_ignored(body, other, true)),
        6 => world.set_position(body, beside).and(world.add_joint(body, other, JointDesc::free(beside)).map(drop)),
        _ => world.apply_impulse(body, point * 10.0 * world.mass_properties(body).unwrap().map_or(0.0, |it| it.mass)),
    }
    .unwrap();
}

/// Counts the pairs with every AABB grown by `padding`, which allows for each back end's own rounding.
fn count_pairs(world: &World, motion: &Motion, padding: f32) -> usize {
    let (model, settings) = (&world.registry.model, &world.settings);
    let colliders = model.colliders.iter().filter(|collider| collider.kind != FREE);
    let boxes = colliders.map(|collider| {
        let (pose, velocity) = (&motion.poses[collider.body as usize], &motion.velocities[collider.body as usize]);
        let bounds = collider.swept_bounds(0, pose, velocity, settings.time_step, 0.0);
        let padding = padding + if collider.kind == STATIC { 0.0 } else { settings.drop() };
        let bounds = Bounds { low: bounds.low - padding, high: bounds.high + padding, ..bounds };
        (collider, bounds, velocity.linear * settings.time_step)
    });
    let boxes: Vec<_> = boxes.collect();
    let pairs = boxes.iter().enumerate().flat_map(|(i, a)| boxes[..i].iter().map(move |b| (a, b)));
    // An AABB as an observer sees it who travels by `seen`.
    let relative = |bounds: &Bounds, own: Vec3, seen: Vec3| Bounds {
        low: bounds.low - own.min(Vec3::ZERO) + (own - seen).min(Vec3::ZERO) - 0.5 * MARGIN,
        high: bounds.high - own.max(Vec3::ZERO) + (own - seen).max(Vec3::ZERO) + 0.5 * MARGIN,
        ..*bounds
    };
    let near =
        pairs.filter(|((_, x, u), (_, y, v))| x.overlaps(y) && relative(x, *u, *u).overlaps(&relative(y, *v, *u)));
    near.filter(|((a, ..), (b, ..))| model.may_touch(a, b, &[])).count()
}

fn check(backend: &Backend, seeds: u64) {
    for seed in 0..seeds {
        let (mut world, mut rng, mut all) = (World::on(backend), Rng::with_seed(seed), 0);
        world.set_settings(world.settings().substeps(2)).unwrap();
        for step in 0..100 {
            let edits = if step == 0 { 100 } else { rng.u32(..12).saturating_sub(6) };
            (0..edits).for_each(|_| edit(&mut world, &mut rng));
            let counts = |motion: &Motion| count_pairs(&world, motion, -1e-5)..=count_pairs(&world, motion, 1e-5);
            let expected = world.engine.read(counts).unwrap();
            world.reserve(0, 1);
            world.step().and_then(|()| world.wait()).unwrap();
            let pairs = world.stats().pairs;
            assert!(expected.contains(&pairs), "seed {seed}, step {step}: {pairs} pairs, and not {expected:?}");
            all += pairs;
        }
        assert!(all > 1000);
    }
}

#[test]
fn the_cpu_finds_the_pairs_of_a_brute_force_search() {
    check(&Backend::cpu(), 20);
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_finds_the_pairs_of_a_brute_force_search() {
    check(&Backend::gpu().unwrap(), 3);
}
