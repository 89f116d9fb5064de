//! Determinism: equal input gives equal bits, and the order of creation hardly matters.

use crate::support::*;
use tumble3d::scenes::Scene;
use tumble3d::{Backend, World};

fn hash_after(backend: &Backend, name: &str, steps: u32) -> u64 {
    let mut world = scene(backend, name);
    run(&mut world, steps);
    world.state_hash().unwrap()
}

#[test]
fn the_cpu_gives_the_same_bits_on_any_number_of_threads() {
    for (name, steps) in [("mixed:1500", 120), ("tray:40", 30), ("terrain:1000", 120)] {
        let alone = hash_after(&threads(1), name, steps);
        assert_ne!(alone, hash_after(&threads(1), name, steps - 1));
        for count in [2, 3, 8] {
            assert_eq!(hash_after(&threads(count), name, steps), alone, "{name} on {count} threads");
        }
    }
}

#[test]
fn a_world_can_be_shared_and_sent_between_threads() {
    let mut world = scene(&Backend::cpu(), "wall:5");
    let expected = hash_after(&Backend::cpu(), "wall:5", 10);
    let world = std::thread::spawn(move || (run(&mut world, 10), world).1).join().unwrap();
    std::thread::scope(|scope| assert_eq!(scope.spawn(|| world.state_hash()).join().unwrap(), Ok(expected)));
}

on_both! {
    fn runs_repeat_bit_for_bit_whether_or_not_they_are_watched(backend) {
        let mut watched = scene(backend, "mixed:300");
        for _ in 0..150 {
            run(&mut watched, 1);
            watched.bodies().unwrap();
            watched.contacts().unwrap();
        }
        assert_eq!(watched.state_hash().unwrap(), hash_after(backend, "mixed:300", 150));
    }

    fn a_copy_goes_on_exactly_as_the_original(backend) {
        let mut world = scene(backend, "pile:60");
        run(&mut world, 70);
        let bodies: Vec<_> = world.handles().collect();
        world.apply_impulse_at(bodies[20], [300.0, 700.0, 100.0], [0.1, 0.2, 0.3]).unwrap();
        world.apply_force(bodies[21], [9e3, 0.0, 0.0]).unwrap();
        world.remove_body(bodies[22]).unwrap();
        let mut copy = world.copy_to(backend).unwrap();
        run(&mut world, 40);
        run(&mut copy, 40);
        assert_eq!(copy.state_hash(), world.state_hash());
        assert_eq!(copy.stats().steps, 110);
    }

    fn the_order_of_creation_moves_no_body_by_a_millimetre(backend) {
        let bodies = Scene::named("wall:20").unwrap().bodies;
        let settle = |order: &[usize]| {
            let mut world = World::on(backend);
            let handles = world.add_bodies(order.iter().map(|&i| bodies[i].clone())).unwrap();
            run(&mut world, 600);
            let mut places: Vec<_> = order.iter().zip(handles).map(|(&i, body)| (i, world.body(body).unwrap())).collect();
            places.sort_by_key(|(i, _)| *i);
            places
        };
        let mut order: Vec<_> = (0..bodies.len()).collect();
        let plain = settle(&order);
        for seed in 0..2 {
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
            for ((_, shuffled), (_, plain)) in settle(&order).iter().zip(&plain) {
                assert_near!(shuffled.position, plain.position, 1e-3);
            }
        }
    }
}

/// A world this large is solved in cache tiles, whose size depends on the thread count. With 16 there is one tile.
#[test]
fn cache_tiles_change_no_bit() {
    let mut scene = Scene::named("walls:400").unwrap();
    // Some bodies touch others whose slots are far from theirs, and one is not dynamic.
    scene.bodies.swap(15_000, 21_000);
    scene.bodies[10_000].kind = tumble3d::BodyKind::Kinematic;
    scene.bodies[10_000].linear_velocity.z = 1.0;
    let after = |threads: usize| {
        let pool = tumble3d::rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut world = World::on(&Backend::cpu_on(pool.into()));
        scene.add_to(&mut world).unwrap();
        run(&mut world, 4);
        world.bodies().unwrap()
    };
    let whole = after(16);
    assert!(whole == after(1) && whole == after(5));
}
