//! The CPU sorts a large group by island, which must change no result.

use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::scenes::Scene;
use tumble3d::*;

#[test]
fn sorting_shuffled_walls_by_island_changes_no_bit() {
    let mut bodies = Scene::named("walls:200").unwrap().bodies;
    fastrand::Rng::with_seed(1).shuffle(&mut bodies);
    let [sorted, unsorted] = [false, true].map(|has_joint| {
        let mut world = World::on(&threads(2));
        let handles = world.add_bodies(bodies.clone()).unwrap();
        let lamp = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y * 99.0));
        // A world with a joint is never sorted.
        if has_joint {
            world.add_joint(None, lamp, JointDesc::ball(Vec3::Y * 100.0)).unwrap();
        }
        let dynamic = handles.iter().zip(&bodies).filter(|(_, desc)| desc.kind == BodyKind::Dynamic);
        let mut dynamic = dynamic.map(|(&body, desc)| (body, desc.position));
        for step in 0..60 {
            let (body, place) = dynamic.next().unwrap();
            match step {
                2 | 5 | 45 => world.set_linear_velocity(body, vec3(3.0, 1.0, 9.0)).unwrap(),
                8 => world.set_min_substeps(body, 80).unwrap(),
                9 | 50 => world.set_position(body, place + 30.0 * Vec3::Y).unwrap(),
                11 => _ = add(&mut world, BodyDesc::dynamic(ball(0.3)).position(place + 0.2 * Vec3::Z)),
                _ => {}
            }
            run(&mut world, 1);
        }
        assert!((1..2000).contains(&world.stats().awake));
        let states: Vec<_> = handles.iter().map(|&body| world.body(body).unwrap()).collect();
        (states, format!("{:?}", world.contacts().unwrap()))
    });
    assert!(sorted == unsorted);
}
