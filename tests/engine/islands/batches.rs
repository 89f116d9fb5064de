//! Small islands, which a GPU solves in batches, against the passes that solve large ones.

use super::crushing::{add_coins, add_stack};
use super::refinement::every_feature;
use crate::cross_checks::failure_in_any_step;
use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

fn edited(old: &str, new: &str) -> Backend {
    assert!(shaders::modules().iter().any(|module| module.1.contains(old)), "{old}");
    gpu().edit_shaders(|wgsl| wgsl.replace(old, new)).unwrap()
}

fn step(world: &mut World) -> Stats {
    world.step().and_then(|()| world.wait()).unwrap();
    world.stats()
}

/// Two courses of cubes that form one island, with three contacts for every two cubes.
fn add_wall(world: &mut World, cubes: u32, z: f32) -> Vec<BodyHandle> {
    let place = |i: u32| vec3(0.55 * (i as f32 - 0.5 * cubes as f32), 0.5 + (i % 2) as f32, z);
    (0..cubes).map(|i| add(world, BodyDesc::dynamic(cube()).position(place(i)))).collect()
}

fn floor(backend: &Backend) -> World {
    let mut world = grounded(backend, 0.6);
    world.set_settings(world.settings().sleep(false)).unwrap();
    world
}

#[test]
fn batches_and_passes_agree_within_rounding() {
    let unbatched = edited("if size.x > BATCH_BODIES ||", "if size.x > 0u ||");
    let mut worlds = Vec::from(every_feature(&gpu()));
    worlds.extend(["mixed:40", "bounce:50", "wall:6", "wall:6"].map(|name| scene(&gpu(), name)));
    add_coins(&mut worlds[5], 9.0 * Vec3::Z, 10);
    let penalty = worlds[6].settings().penalty(Penalty::new(1e6));
    worlds[6].set_settings(penalty).unwrap();
    let mut mostly_batched = 0;
    for mut world in worlds {
        world.set_settings(world.settings().sleep(false)).unwrap();
        for _ in 0..4 {
            run(&mut world, 9);
            let mut copy = world.copy_to(&unbatched).unwrap();
            mostly_batched += u32::from(step(&mut copy).bytes_moved > 2 * step(&mut world).bytes_moved);
            for ((_, own), (_, other)) in world.bodies().unwrap().into_iter().zip(copy.bodies().unwrap()) {
                assert_near!(own.position, other.position, 1e-5);
                assert_near!(own.linear_velocity, other.linear_velocity, 1e-4);
                assert_near!(own.angular_velocity, other.angular_velocity, 1e-3);
            }
        }
    }
    assert!(mostly_batched >= 12, "{mostly_batched}");
}

#[test]
fn an_island_keeps_its_bits_whatever_shares_its_batch() {
    let [alone, among] = [0, 90].map(|others| {
        let (mut world, mut rng) = (floor(&gpu()), fastrand::Rng::with_seed(3));
        let mut wall = Vec::new();
        for i in 0..=others {
            if i == others / 2 {
                wall = add_wall(&mut world, 9, -5.0);
            }
            let stack = add_stack(&mut world, vec3(0.0, 0.0, 2.0 * i as f32), &cube().shape, 1.0, rng.u32(1..12));
            world.set_min_substeps(stack[0], 20 << rng.u32(..4)).unwrap();
        }
        add_wall(&mut world, 2 * others, -9.0);
        world.set_linear_velocity(wall[3], Vec3::Z).unwrap();
        run(&mut world, 4);
        assert_eq!(failure_in_any_step(&mut world.copy_to(&gpu()).unwrap(), 1), None);
        wall.iter().map(|&body| world.body(body).unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(alone, among);
}

/// Steps a wall while its middle cube comes and goes. Returns the first failure, and each step's traffic.
fn cross_check_around_the_limit(backend: &Backend, cubes: u32) -> (Option<String>, Vec<u64>) {
    let mut world = floor(backend);
    let link = add_wall(&mut world, cubes, 0.0)[(cubes as usize / 2) | 1];
    let (home, mut failure) = (world.body(link).unwrap().position, None);
    let traffic = [0.0, 5.0, 0.0, 5.0].map(|aside| {
        world.set_position(link, home + aside * Vec3::Z).unwrap();
        failure = failure.take().or(failure_in_any_step(&mut world, 2));
        step(&mut world).bytes_moved
    });
    (failure, traffic.into())
}

#[test]
fn the_back_ends_agree_while_an_island_crosses_the_size_of_a_batch() {
    // 127 cubes have 190 contacts, and 129 have 193.
    for (cubes, is_large) in [(127, false), (129, true)] {
        let (failure, traffic) = cross_check_around_the_limit(&gpu(), cubes);
        assert_eq!(failure, None, "{cubes}");
        assert_eq!([traffic[0] > 2 * traffic[1], traffic[2] > 2 * traffic[3]], [is_large; 2], "{traffic:?}");
    }
    let faulty = edited("batch_impulses[place.y] = body_impulses[row];", "batch_impulses[place.y] = Spatial();");
    assert!(cross_check_around_the_limit(&faulty, 129).0.is_some());
}

#[test]
fn a_batch_takes_exactly_128_bodies_and_192_contacts() {
    for (bodies, contacts, is_batched) in [(128, 192, true), (129, 128, false), (97, 193, false)] {
        let mut world = restless(&gpu(), 0.0);
        let place = |i: usize| Vec3::X * (i as f32 - 64.0);
        let pushed = |i: usize| BodyDesc::dynamic(ball(0.5)).position(place(i)).linear_velocity(-0.001 * place(i));
        let post = |i: usize| BodyDesc::fixed(ball(0.5)).position(place(i) + Vec3::Y);
        world.add_bodies((0..bodies).map(pushed).chain((0..contacts + 1 - bodies).map(post))).unwrap();
        assert_eq!(failure_in_any_step(&mut world, 2), None);
        let stats = step(&mut world);
        assert_eq!(stats.contacts, contacts);
        assert_eq!(stats.bytes_moved < 5000 * (bodies + contacts) as u64, is_batched, "{stats:?}");
    }
}

#[test]
fn a_large_island_that_comes_with_no_warning_is_replayed() {
    let mut world = restless(&gpu(), 0.0);
    let place = |i: u32| BodyDesc::dynamic(ball(0.5)).position(Vec3::X * (i as f32 * 1.001 + 0.6 * (i / 100) as f32));
    let closing = |i: u32| place(i).linear_velocity(Vec3::X * if i < 100 { 5.0 } else { 0.0 });
    world.add_bodies((0..200).map(closing)).unwrap();
    let before = (0..3).map(|_| step(&mut world)).last().unwrap();
    // A copy's first job has edits, so it gets the passes.
    let mut copy = world.copy_to(&gpu()).unwrap();
    for _ in 0..8 {
        step(&mut world);
        copy = copy.copy_to(&gpu()).unwrap();
        step(&mut copy);
    }
    assert!(before.dispatches <= 50 && world.stats().dispatches > 80 && world.stats().replays > before.replays);
    assert_eq!(world.state_hash(), copy.state_hash());
}

#[test]
fn walls_take_50_dispatches_and_move_14_kb_for_each_box() {
    let mut world = scene(&gpu(), "walls:200");
    world.set_settings(world.settings().sleep(false)).unwrap();
    let stats = (0..4).map(|_| step(&mut world)).last().unwrap();
    let each = stats.bytes_moved / stats.awake as u64;
    assert!(stats.dispatches <= 50 && (5_000..=14_000).contains(&each), "{} and {each}", stats.dispatches);
}
