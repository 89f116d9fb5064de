//! Scenes in which one body touches very many, checked against the CPU. Also a GPU step's dispatches and memory.
//!
//! Mesa 22 ends a thread's loops after 65,535 iterations, so there these tests also show that no long search is left to
//! one thread.

use crate::difference::Difference;
use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::{
    Backend, BodyDesc, ColliderDesc, Heightfield, JointDesc, JointFrame, Shape, Spring, TriangleMesh, WheelDesc, World,
};

/// Takes a step on both back ends, which must find the same contacts in the same order. Returns both worlds.
fn assert_same_contacts(mut world: World, contacts: usize) -> [World; 2] {
    let mut twin = world.copy_to(&gpu()).unwrap();
    let [expected, found] = [&mut world, &mut twin].map(|world| {
        run(world, 1);
        world.contacts().unwrap().iter().map(|it| (it.colliders, it.triangle)).collect::<Vec<_>>()
    });
    assert_eq!((found.len(), twin.stats().pairs), (expected.len(), world.stats().pairs));
    assert!(found == expected && found.len() >= contacts, "{} contacts", found.len());
    [world, twin]
}

fn assert_same_step(world: World, contacts: usize) -> [World; 2] {
    let worlds = assert_same_contacts(world, contacts);
    let difference = Difference::between(&worlds[1], &worlds[0]).unwrap();
    assert!(difference.is_none(), "{difference}");
    worlds
}

/// A world with cheap steps: their accuracy hardly matters here, and a software adapter is slow.
fn hasty() -> World {
    let mut world = World::on(&Backend::cpu());
    world.set_settings(world.settings().substeps(2)).unwrap();
    world
}

pub fn grid(side: u32, pitch: f32, height: f32) -> impl Iterator<Item = Vec3> {
    let along = move |i: u32| (i as f32 - 0.5 * (side - 1) as f32) * pitch;
    (0..side * side).map(move |i| vec3(along(i % side), height, along(i / side)))
}

#[test]
fn a_huge_body_meets_every_static_under_it() {
    let mut world = hasty();
    world.add_bodies(grid(280, 1.0, -0.3).map(|place| BodyDesc::fixed(ball(0.3)).position(place))).unwrap();
    add(&mut world, BodyDesc::dynamic(Shape::cuboid(135.0, 0.5, 135.0)).position(0.5 * Vec3::Y));
    // These cubes are in the same workgroup as the huge body.
    world.add_bodies((0..9).map(|i| BodyDesc::dynamic(cube()).position([138.0, 0.5, 3.0 * i as f32]))).unwrap();
    assert_same_contacts(world, 270 * 270 + 9);
}

#[test]
fn a_large_box_meets_every_small_triangle_under_it() {
    let field = Heightfield::new([257; 2], [25.6; 2], vec![0.0; 257 * 257]).unwrap();
    let corners: Vec<_> = (0..field.triangle_count()).flat_map(|number| field.triangle(number).unwrap()).collect();
    let triangles: Vec<_> = (0..corners.len() as u32 / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    for ground in [Shape::from(field), TriangleMesh::new(corners, triangles).unwrap().into()] {
        let mut world = hasty();
        add(&mut world, BodyDesc::fixed(ground));
        for (half, x) in [(5.0, -6.02), (0.2, 0.53), (1.5, 4.07)] {
            let collider = ColliderDesc::new(Shape::cuboid(half, half, half)).contact_events(0.0);
            add(&mut world, BodyDesc::dynamic(collider).position([x, half, 0.04]));
        }
        let mut worlds = assert_same_contacts(world, 20_000);
        let large = worlds[0].handles().nth(1).unwrap();
        let [expected, found] = worlds.each_mut().map(|world| {
            world.set_position(large, Vec3::Y * 50.0).and_then(|()| world.step()).and_then(|()| world.wait()).unwrap();
            world.take_events().contacts().to_vec()
        });
        assert_eq!((found.len(), expected.len()), (4, 4));
        for (found, expected) in found.iter().zip(expected) {
            assert_eq!((found.began, found.colliders), (expected.began, expected.colliders));
            assert_near!(found.point, expected.point, 0.01);
            assert_near!(found.impulse, expected.impulse, 0.01 * expected.impulse);
        }
    }
}

#[test]
fn a_slab_carries_any_number_of_bodies() {
    // The slab is a high-degree body. In the larger case its sum is chunked, and its rows begin and end mid-chunk.
    for side in [100, 135] {
        let mut world = hasty();
        add(&mut world, BodyDesc::fixed(ground()).position(Vec3::NEG_Y));
        add(&mut world, BodyDesc::dynamic(ball(0.5)).position([150.0, 0.5, 0.0]));
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(105.0, 0.5, 105.0)).mass(1e5).position(0.5 * Vec3::Y));
        let falling = |place| BodyDesc::dynamic(ball(0.5)).mass(10.0).position(place).linear_velocity(Vec3::NEG_Y);
        world.add_bodies(grid(side, 1.5, 1.5).map(falling)).unwrap();
        assert_same_step(world, (side * side) as usize + 2);
    }
}

#[test]
fn a_body_meets_all_of_a_heap_in_one_cell() {
    let (mut world, mut rng) = (hasty(), fastrand::Rng::with_seed(3));
    let ghost = ball(0.5).layers(2).mask(1);
    world.add_bodies((0..1500).map(|_| BodyDesc::dynamic(ghost.clone()).position(any_vector(&mut rng, 0.1)))).unwrap();
    for radius in [0.1, 0.5, 3.0] {
        add(&mut world, BodyDesc::dynamic(ball(radius).layers(1).mask(2)).position([0.0, 0.3, 0.0]));
    }
    assert_same_contacts(world, 4000);
}

#[test]
fn a_step_has_at_most_150_dispatches_and_7_more_for_breakable_welds() {
    let mut world = World::on(&gpu());
    world.add_bodies(grid(260, 1.0, -9.0).map(|place| BodyDesc::fixed(ball(0.1)).position(place))).unwrap();
    add(&mut world, BodyDesc::fixed(Heightfield::new([65; 2], [6.4; 2], vec![0.0; 65 * 65]).unwrap()));
    add(&mut world, BodyDesc::dynamic(Shape::cuboid(2.0, 0.5, 2.0)).position(0.5 * Vec3::Y));
    let loud = ColliderDesc::new(Shape::cone(0.3, 0.3)).restitution(0.5).contact_events(0.0);
    let [a, b] = [1.3, 3.0].map(|y| add(&mut world, BodyDesc::dynamic(loud.clone()).position(Vec3::Y * y)));
    let frame = JointFrame { position: 2.0 * Vec3::Y, rotation: Default::default() };
    let weld = world.add_joint(a, b, JointDesc::weld(frame)).unwrap();
    world
        .add_joint(None, b, JointDesc::spring(Vec3::ZERO, Vec3::ZERO, 0.0, Spring::new(1.0, 0.0)).breaks_at(1e9, 1e9))
        .unwrap();
    let car =
        add(&mut world, BodyDesc::dynamic(cube()).position([9.0, 2.0, 0.0]).wheels([WheelDesc::new(Vec3::ZERO, 0.3)]));
    add(&mut world, BodyDesc::kinematic(cube()).position([-9.0, 2.0, 0.0]));
    // With this many pairs, each sort takes as many passes as for a million bodies.
    world.reserve(0, 40_000);
    world.force_buffer().unwrap();
    let [_, plain, breakable] = [1e9, f32::INFINITY, 1e9].map(|strength| {
        world.set_joint(weld, JointDesc::weld(frame).breaks_at(strength, strength)).unwrap();
        world.apply_force(car, Vec3::X).and_then(|()| world.step()).and_then(|()| world.wait()).unwrap();
        world.stats().dispatches
    });
    assert!(world.stats().contacts > 3000 && plain <= 150 && breakable <= plain + 7, "{plain} and {breakable}");
}

fn bytes_for_each_body(name: &str, steps: u32) -> f64 {
    let mut world = scene(&gpu(), name);
    world.set_settings(world.settings().sleep(false)).unwrap();
    (0..steps).for_each(|_| world.step().and_then(|()| world.wait()).unwrap());
    assert_eq!(world.stats().replays, 0);
    world.stats().bytes as f64 / world.stats().bodies as f64
}

#[test]
fn a_stacked_box_takes_under_2_5_kib() {
    let bytes = bytes_for_each_body("walls:200", 12);
    assert!(bytes < 2560.0, "{bytes}");
}

#[test]
#[ignore = "minutes on a software adapter"]
fn ten_times_the_boxes_take_no_more_each() {
    let [few, many] = [("walls:200", 120), ("walls:2000", 6)].map(|(name, steps)| bytes_for_each_body(name, steps));
    println!("{few:.0} and {many:.0} bytes for each body");
    assert!(few.max(many) < 2560.0 && many < 1.3 * few);
}

#[test]
#[ignore = "it needs a device that binds 700 MiB, which no software adapter does"]
fn a_million_boxes_step() {
    let mut world = scene(&gpu(), "walls:18182");
    let before = world.bodies().unwrap();
    run(&mut world, 2);
    let moved =
        world.bodies().unwrap().into_iter().zip(before).map(|(now, was)| now.1.position.distance(was.1.position));
    assert!(moved.fold(0.0, f32::max) < 0.003);
    println!("{:?}", world.stats());
    assert!(world.stats().contacts == 18182 * 145 && world.stats().dispatches <= 150);
}
