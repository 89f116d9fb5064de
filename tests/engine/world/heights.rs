//! Patches of a heightfield, against one that is built with the same heights.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::*;

/// Flat land with a sample at each metre.
fn land(backend: &Backend, side: usize) -> (World, ColliderHandle) {
    let (mut world, size) = (World::on(backend), side as f32 - 1.0);
    let field = Shape::heightfield([side; 2], [size; 2], vec![0.0; side * side]).unwrap();
    let body = add(&mut world, BodyDesc::fixed(field));
    let collider = world.colliders_of(body).unwrap()[0];
    (world, collider)
}

fn heights_of(world: &World, collider: ColliderHandle) -> &[f32] {
    let Shape::Heightfield(field) = &world.collider(collider).unwrap().shape else { panic!() };
    field.heights()
}

on_both! {
    fn a_crater_drops_what_is_on_it_and_disturbs_nothing_else(backend) {
        let (mut world, ground) = land(backend, 33);
        let [dropped, beside, far] =
            [0.0, 4.0, 12.0].map(|x| add(&mut world, BodyDesc::dynamic(cube().contact_events(0.0)).position([x, 0.5, 0.0])));
        run(&mut world, 60);
        world.wait().unwrap();
        assert_eq!(world.take_events().contacts().len(), 3);
        world.set_heights(ground, [14, 14], [5, 5], &[-1.0; 25]).unwrap();
        run(&mut world, 1);
        assert_eq!([dropped, beside, far].map(|body| world.body(body).unwrap().asleep), [false, false, true]);
        run(&mut world, 80);
        assert_near!(world.body(dropped).unwrap().position, -0.5 * Vec3::Y, 0.005);
        assert_near!(world.body(beside).unwrap().position, [4.0, 0.5, 0.0].into(), 0.005);
        let events = world.take_events();
        assert_eq!(events.contacts().len(), 2, "one end, and one beginning");
        assert!(events.contacts().iter().all(|event| event.colliders.iter().any(|it| it.body == dropped)));
    }

    fn a_parked_car_sinks_with_the_ground_under_its_wheels(backend) {
        let (mut world, ground) = land(backend, 33);
        let chassis = BodyDesc::dynamic(Shape::cuboid(0.9, 0.1, 2.0)).mass(1000.0).position([0.0, 0.7, 0.0]);
        let wheels = [[-0.9, -1.5], [0.9, -1.5], [-0.9, 1.5], [0.9, 1.5]].map(|[x, z]| WheelDesc::new([x, 0.0, z], 0.35));
        let car = add(&mut world, chassis.wheels(wheels));
        run(&mut world, 200);
        let before = world.body(car).unwrap();
        assert!(before.asleep);
        world.set_heights(ground, [12, 12], [9, 9], &[-0.05; 81]).unwrap();
        run(&mut world, 100);
        assert_near!(world.body(car).unwrap().position.y, before.position.y - 0.05, 0.005);
    }

    fn patches_give_the_terrain_that_their_heights_would(backend) {
        let mut rng = fastrand::Rng::with_seed(1);
        for side in [2, 5, 30] {
            let ((mut world, ground), mut heights) = (land(backend, side), vec![0.0; side * side]);
            let turned = world.collider(ground).unwrap().clone().rotation(Quat::from_rotation_y(0.5));
            world.set_collider(ground, turned).unwrap();
            for round in 0..12 {
                let first = [0; 2].map(|_| rng.usize(..side));
                let samples = first.map(|first| rng.usize(1..=(side - first).min(7)));
                let patch: Vec<_> = (0..samples[0] * samples[1]).map(|_| between(&mut rng, -1.0, 1.0) * round as f32).collect();
                // A clone, and a collider that is disabled, take other paths.
                let kept = (round % 4 == 1).then(|| (world.collider(ground).unwrap().clone(), heights.clone()));
                world.set_collider_enabled(ground, round % 4 != 2).unwrap();
                world.set_heights(ground, first, samples, &patch).unwrap();
                world.set_collider_enabled(ground, true).unwrap();
                for (z, row) in (first[1]..).zip(patch.chunks(samples[0])) {
                    heights[z * side + first[0]..][..samples[0]].copy_from_slice(row);
                }
                let shape = |heights| Shape::heightfield([side; 2], [side as f32 - 1.0; 2], heights).unwrap();
                kept.into_iter().for_each(|(kept, before)| assert_eq!(kept.shape, shape(before)));
                let desc = world.collider(ground).unwrap().clone();
                assert_eq!(desc.shape, shape(heights.clone()));
                let mut fresh = world_with(backend, [BodyDesc::fixed(ColliderDesc::new(shape(heights.clone())).rotation(desc.rotation))]);
                let rays: Vec<_> =
                    (0..200).map(|_| Ray::new(any_vector(&mut rng, 0.6 * side as f32).with_y(20.0), Vec3::NEG_Y, 40.0)).collect();
                let [found, expected] = [&mut world, &mut fresh].map(|world| {
                    let hits = world.cast_rays(&rays, &Filter::new()).unwrap();
                    hits.into_iter().map(|hit| hit.map(|hit| hit.distance)).collect::<Vec<_>>()
                });
                assert!(found == expected && found.iter().any(Option::is_some), "{side}, round {round}");
            }
        }
    }

    fn a_patch_copies_and_uploads_only_itself(backend) {
        let (mut world, ground) = land(backend, 513);
        run(&mut world, 1);
        let (address, geometry) = (heights_of(&world, ground).as_ptr(), world.geometries().next().unwrap().id());
        world.set_heights(ground, [100, 100], [8, 8], &[-1.0; 64]).unwrap();
        run(&mut world, 1);
        world.wait().unwrap();
        assert!(world.stats().bytes_uploaded < 4096, "{:?}", world.stats());
        assert_eq!(heights_of(&world, ground).as_ptr(), address);
        assert_ne!(world.geometries().next().unwrap().id(), geometry);
    }

    fn a_rollback_fills_a_crater(backend) {
        let ((mut world, ground), mut checkpoint) = (land(backend, 9), Checkpoint::new());
        let body = add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 0.5, 0.0]));
        run(&mut world, 5);
        world.save_checkpoint(&mut checkpoint).unwrap();
        let hashes = [true, false, true].map(|digs| {
            if digs {
                world.set_heights(ground, [3, 3], [3, 3], &[-1.0; 9]).unwrap();
            }
            run(&mut world, 20);
            assert_eq!(world.body(body).unwrap().position.y < 0.4, digs);
            let hash = world.state_hash().unwrap();
            world.roll_back(&checkpoint).map(|()| hash).unwrap()
        });
        assert_eq!(hashes[0], hashes[2]);
    }
}

#[test]
fn a_bad_patch_is_named_and_changes_nothing() {
    let (mut world, ground) = land(&Backend::cpu(), 5);
    let body = add(&mut world, BodyDesc::fixed(cube()));
    let solid = world.colliders_of(body).unwrap()[0];
    for (collider, first, samples, heights, words) in [
        (solid, [0, 0], [1, 1], &[1.0][..], "a heightfield"),
        (ground, [4, 0], [2, 1], &[1.0; 2], "within the heightfield's 5 x 5"),
        (ground, [0, usize::MAX], [1, 2], &[1.0; 2], "within"),
        (ground, [0, 0], [0, 1], &[], "at least one"),
        (ground, [0, 0], [2, 2], &[1.0; 3], "the number of heights"),
        (ground, [0, 0], [2, 1], &[1.0, f32::NAN], "(x 1, z 0)"),
    ] {
        let error = world.set_heights(collider, first, samples, heights).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(heights_of(&world, ground), [0.0; 25]);
}
