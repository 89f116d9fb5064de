//! The events of bodies that move, fall asleep and wake.

use crate::support::*;
use tumble3d::glam::Vec3;
use tumble3d::*;

on_both! {
    fn move_events_keep_a_copy_of_every_pose_current(backend) {
        let mut world = scene(backend, "wall:8");
        world.track_moves(true);
        let dropped = add(&mut world, BodyDesc::dynamic(ball(0.5)).position([0.0, 40.0, 0.0]).user_data(5));
        let mut copy: std::collections::BTreeMap<_, _> = world.bodies().unwrap().into_iter().collect();
        let (mut wakes, mut sleeps) = (0, 0);
        for round in 0..8 {
            run(&mut world, 25);
            if round == 2 {
                world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
            }
            world.wait().unwrap();
            let events = world.take_events();
            for event in events.moves() {
                let state = copy.get_mut(&event.body).unwrap();
                assert_eq!(event.woke, state.asleep || event.step == 1, "{event:?}");
                assert_eq!(event.user_data == 5, event.body == dropped);
                (state.position, state.rotation, state.asleep) = (event.position, event.rotation, event.fell_asleep);
                (wakes, sleeps) = (wakes + u32::from(event.woke && event.step > 1), sleeps + u32::from(event.fell_asleep));
            }
            assert!(round != 3 || events.moves().len() == 25, "only the ball is awake");
            for (body, now) in world.bodies().unwrap() {
                assert_eq!((now.position, now.rotation, now.asleep), (copy[&body].position, copy[&body].rotation, copy[&body].asleep));
            }
        }
        assert!(wakes >= 36 && sleeps >= 36, "{wakes} {sleeps}");
        world.track_moves(false);
        world.apply_impulse(dropped, Vec3::Y).unwrap();
        run(&mut world, 1);
        world.wait().unwrap();
        assert_eq!(world.take_events().moves(), []);
    }
}
