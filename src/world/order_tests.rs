//! The CPU sorts a large group by island. That must change no result, so only its private state shows that it did.

use super::{Engine, World};
use crate::scenes::Scene;
use crate::{Backend, BodyDesc, BodyHandle, BodyKind, JointDesc, Shape};
use glam::{Vec3, vec3};

fn is_sorted(world: &World) -> bool {
    matches!(&world.engine, Engine::Cpu(cpu) if cpu.is_sorted_by_island())
}

/// Also returns the dynamic bodies, with their places.
fn shuffled_walls() -> (World, Vec<(BodyHandle, Vec3)>) {
    let (mut world, mut bodies) = (World::on(&Backend::cpu()), Scene::named("walls:200").unwrap().bodies);
    fastrand::Rng::with_seed(1).shuffle(&mut bodies);
    let added = world.add_bodies(bodies.clone()).unwrap().into_iter().zip(bodies);
    (
        world,
        added.filter(|(_, desc)| desc.kind == BodyKind::Dynamic).map(|(body, desc)| (body, desc.position)).collect(),
    )
}

#[test]
fn sorting_shuffled_walls_by_island_changes_no_bit() {
    let [sorted, unsorted] = [false, true].map(|has_joint| {
        let (mut world, boxes) = shuffled_walls();
        let lamp = world.add_body(BodyDesc::dynamic(Shape::sphere(0.5)).position(Vec3::Y * 99.0)).unwrap();
        if has_joint {
            world.add_joint(None, lamp, JointDesc::ball(Vec3::Y * 100.0)).unwrap();
        }
        for (step, &(body, place)) in boxes[..60].iter().enumerate() {
            match step {
                2 | 5 | 45 => world.set_linear_velocity(body, vec3(3.0, 1.0, 9.0)),
                8 => world.set_min_substeps(body, 80),
                9 | 50 => world.set_position(body, place + 30.0 * Vec3::Y),
                11 => world.add_body(BodyDesc::dynamic(Shape::sphere(0.3)).position(place + 0.2 * Vec3::Z)).map(drop),
                _ => Ok(()),
            }
            .unwrap();
            world.step().unwrap();
            assert!(step > 15 || is_sorted(&world) != has_joint, "{step}");
        }
        assert!((1..2000).contains(&world.stats().awake));
        let states: Vec<_> = boxes.iter().map(|&(body, _)| world.body(body).unwrap()).collect();
        (states, format!("{:?}", world.contacts().unwrap()))
    });
    assert!(sorted == unsorted);
}

#[test]
fn a_weld_ends_the_sort_though_no_contact_changes() {
    let (mut world, boxes) = shuffled_walls();
    (0..10).for_each(|_| world.step().unwrap());
    assert!(is_sorted(&world));
    world.add_joint(boxes[0].0, boxes[1].0, JointDesc::weld(boxes[0].1)).unwrap();
    world.step().unwrap();
    assert!(!is_sorted(&world));
}
