//! Checkpoints. The random edits roll back too.

use crate::support::*;
use tumble3d::glam::Vec3;
use tumble3d::*;

/// Takes some steps with edits, and returns all that a user can see of them.
fn play(world: &mut World, seed: u64) -> Vec<(BodyHandle, u64, Events)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let frame = |_| {
        let victim = rng.choice(world.handles().collect::<Vec<_>>()).unwrap();
        match rng.u32(..4) {
            0 => world.remove_body(victim).unwrap(),
            1 => world.set_position(victim, any_vector(&mut rng, 3.0) + 4.0 * Vec3::Y).unwrap(),
            _ => world.wake(victim).unwrap(),
        }
        let shot = BodyDesc::dynamic(ball(0.2).hit_events(1.0).contact_events(0.0)).linear_velocity(-30.0 * Vec3::Y);
        let shot = add(world, shot.position(any_vector(&mut rng, 2.0).with_y(1.5)));
        world.step().and_then(|()| world.wait()).unwrap();
        (shot, world.state_hash().unwrap(), world.take_events())
    };
    (0..8).map(frame).collect()
}

on_both! {
    fn redone_steps_are_the_same_whatever_came_between(backend) {
        for name in ["medley:2", "shapes:9"] {
            let (mut world, mut checkpoints) = (scene(backend, name), [Checkpoint::new(), Checkpoint::new()]);
            for round in 0..if backend.is_gpu() { 2 } else { 10 } {
                run(&mut world, 5);
                let mut unbroken = world.copy_to(backend).unwrap();
                world.save_checkpoint(&mut checkpoints[0]).unwrap();
                play(&mut world, 100 + round);
                world.save_checkpoint(&mut checkpoints[1]).unwrap();
                let sequel = play(&mut world, 200 + round);
                world.roll_back(&checkpoints[0]).unwrap();
                assert_eq!(world.stats().steps, checkpoints[0].steps());
                assert_eq!(play(&mut world, round), play(&mut unbroken, round), "{name} {round}");
                world.roll_back(&checkpoints[1]).unwrap();
                assert_eq!(play(&mut world, 200 + round), sequel, "{name} {round}");
            }
        }
    }
}

#[test]
fn a_chain_that_was_cut_is_whole_again() {
    for (cut, saves_early) in (0..6).flat_map(|cut| [(cut, false), (cut, true)]) {
        let (mut world, mut checkpoint) = (World::on(&Backend::cpu()), Checkpoint::new());
        let link = |i: u8| BodyDesc::dynamic(ball(0.2)).position(f32::from(i) * Vec3::X);
        let mut bodies = vec![add(&mut world, BodyDesc::fixed(ball(0.2)))];
        bodies.extend((1..7).map(|i| add(&mut world, link(i))));
        let joints: Vec<_> = (0..6)
            .map(|i| world.add_joint(bodies[i], bodies[i + 1], JointDesc::ball(i as f32 * Vec3::X)).unwrap())
            .collect();
        if saves_early {
            world.save_checkpoint(&mut checkpoint).unwrap();
        }
        run(&mut world, 3);
        world.save_checkpoint(&mut checkpoint).unwrap();
        let mut unbroken = world.copy_to(&Backend::cpu()).unwrap();
        world.remove_joint(joints[cut]).unwrap();
        run(&mut world, 3);
        world.roll_back(&checkpoint).unwrap();
        [&mut world, &mut unbroken].into_iter().for_each(|world| run(world, 20));
        assert_eq!(world.state_hash(), unbroken.state_hash(), "{cut} {saves_early}");
    }
}

#[test]
fn a_checkpoint_outlasts_any_number_of_edits() {
    let (mut world, mut checkpoint) = (scene(&Backend::cpu(), "wall:4"), Checkpoint::new());
    run(&mut world, 3);
    world.save_checkpoint(&mut checkpoint).unwrap();
    let expected = play(&mut world, 1);
    let last = world.handles().last().unwrap();
    (0..100_000).for_each(|data| world.set_user_data(last, data).and(world.wake(last)).unwrap());
    world.roll_back(&checkpoint).unwrap();
    assert_eq!(play(&mut world, 1), expected);
}

#[test]
fn another_worlds_checkpoint_is_refused_but_can_be_reused() {
    let (mut world, mut checkpoint) = (scene(&Backend::cpu(), "wall:4"), Checkpoint::new());
    assert!(world.roll_back(&checkpoint).is_err());
    scene(&Backend::cpu(), "wall:9").save_checkpoint(&mut checkpoint).unwrap();
    assert!(world.roll_back(&checkpoint).unwrap_err().to_string().contains("another world"));
    world.save_checkpoint(&mut checkpoint).unwrap();
    let expected = play(&mut world, 1);
    world.roll_back(&checkpoint).unwrap();
    assert_eq!(play(&mut world, 1), expected);
}
