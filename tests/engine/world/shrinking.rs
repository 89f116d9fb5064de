//! A world's memory and snapshots, after most of its bodies have gone.

use crate::support::*;
use tumble3d::glam::vec3;
use tumble3d::*;

fn add_balls(world: &mut World, count: usize) -> Vec<BodyHandle> {
    let at = |i: usize| vec3((i % 100) as f32, 2.0 + (i / 10_000) as f32, (i / 100 % 100) as f32 + 3.0);
    world.add_bodies((0..count).map(|i| BodyDesc::dynamic(ball(0.2)).position(at(i)))).unwrap()
}

/// Ten cubes that land on the ground.
fn few(backend: &Backend) -> World {
    let mut world = grounded(backend, 0.5);
    world
        .add_bodies((0..10).map(|i| BodyDesc::dynamic(cube().contact_events(0.0)).position([2.0 * i as f32, 0.6, 0.0])))
        .unwrap();
    world
}

fn sizes(world: &mut World) -> [usize; 2] {
    run(world, 3);
    world.wait().unwrap();
    [world.stats().bytes as usize, world.to_bytes().unwrap().len()]
}

on_both! {
    fn a_world_is_small_again_once_its_crowd_has_gone(backend) {
        let (count, mut world) = (if backend.is_gpu() { 5000 } else { 100_000 }, few(backend));
        let crowd = add_balls(&mut world, count);
        run(&mut world, 1);
        crowd.iter().for_each(|&body| world.remove_body(body).unwrap());
        let (after, plain) = (sizes(&mut world), sizes(&mut few(backend)));
        assert!(after[0] <= 2 * plain[0] && after[1] <= 2 * plain[1] + 4 * count, "{after:?} and {plain:?}");

        let restored = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        for mut world in [world, restored] {
            let again = add_balls(&mut world, 20);
            assert!(again.iter().map(|body| body.slot()).eq(11..31));
            assert!(crowd.iter().all(|&old| !world.contains(old)));
        }
    }

    fn shrinking_changes_no_handle_motion_or_event(backend) {
        let [shrunk, kept] = [false, true].map(|keeps_slots| {
            let mut world = few(backend);
            if keeps_slots {
                world.save_checkpoint(&mut Checkpoint::new()).unwrap();
            }
            let mut crowd = add_balls(&mut world, 4500);
            crowd.push(add(&mut world, BodyDesc::fixed(cube()).position([0.0, 0.5, 1.0])));
            run(&mut world, 1);
            // One in the middle stays.
            crowd.remove(100);
            fastrand::Rng::with_seed(1).shuffle(&mut crowd);
            crowd.iter().for_each(|&body| world.remove_body(body).unwrap());
            let [bytes, stored] = sizes(&mut world);
            assert!(stored < 20_000 + 20 * 4500, "{stored}");
            let again: Vec<_> = add_balls(&mut world, 300).into_iter().map(BodyHandle::to_bits).collect();
            run(&mut world, 20);
            let hash = world.state_hash().unwrap();
            (bytes, (again, hash, format!("{:?}", world.take_events())))
        });
        assert!(shrunk.0 < kept.0 / 4 && shrunk.1 == kept.1, "{} and {}", shrunk.0, kept.0);
    }

    fn a_rollback_gives_the_same_handles_around_a_shrink_or_a_crowd(backend) {
        let (mut world, mut checkpoint) = (few(backend), Checkpoint::new());
        let gone = add_balls(&mut world, 5);
        let holes = [3, 7].map(|slot| world.handles().nth(slot).unwrap());
        gone.iter().for_each(|&body| world.remove_body(body).unwrap());
        run(&mut world, 1);
        world.shrink_to_fit().unwrap();
        holes.into_iter().for_each(|body| world.remove_body(body).unwrap());
        world.save_checkpoint(&mut checkpoint).unwrap();
        let [first, second] = [(); 2].map(|()| {
            run(&mut world, 1);
            let added = add_balls(&mut world, 5000);
            assert!(gone.iter().all(|&old| !world.contains(old)));
            world.roll_back(&checkpoint).map(|()| added).unwrap()
        });
        assert_eq!(first, second);
    }

    fn shrinking_leaves_no_seam_beside_a_removed_tile(backend) {
        let hashes = [false, true].map(|shrinks| {
            let tiles = [0.0, 1.0, 2.0].map(|x| BodyDesc::fixed(cube()).position([x, 0.0, 0.0]));
            let mut world = world_with(backend, tiles);
            run(&mut world, 1);
            let middle = world.handles().nth(1).unwrap();
            world.remove_body(middle).unwrap();
            if shrinks {
                world.shrink_to_fit().unwrap();
            }
            add(&mut world, BodyDesc::dynamic(ball(0.2)).position([1.0, 0.6, 0.0]).linear_velocity([20.0, 0.0, 0.0]));
            run(&mut world, 5);
            world.state_hash().unwrap()
        });
        assert_eq!(hashes[0], hashes[1]);
    }

    fn shrinking_by_hand_keeps_what_the_next_step_needs(backend) {
        let mut world = few(backend);
        let support = add(&mut world, BodyDesc::fixed(cube()).position([0.0, 2.5, 9.0]));
        let first = world.handles().nth(1).unwrap();
        world.set_position(first, [0.0, 3.5, 9.0]).unwrap();
        run(&mut world, 60);
        assert!(world.body(first).unwrap().asleep);
        world.remove_body(support).unwrap();
        for _ in 0..2 {
            world.shrink_to_fit().unwrap();
            run(&mut world, 10);
        }
        assert!(world.body(first).unwrap().position.y < 3.0);
        assert_eq!(world.poses().unwrap().len(), 11);
    }
}
