//! Hit events.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn hits_in(world: &mut World, steps: u32) -> Vec<HitEvent> {
    run(world, steps);
    world.wait().unwrap();
    let events = world.take_events();
    assert_eq!(events.contacts(), [], "hit events must not turn contact events on");
    events.hits().to_vec()
}

on_both! {
    fn a_hit_has_its_speed_and_whole_impulse_wherever_it_falls_in_a_step(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).hit_events(1.0)));
        let bodies = (0..60).map(|i| {
            let collider = if i % 2 == 0 { cube() } else { ball(0.5).restitution(0.5) };
            let at = vec3(2.0 * i as f32, 0.6 + 0.1 * i as f32 / 59.0, 0.0);
            BodyDesc::dynamic(collider).mass(2.0).position(at).linear_velocity(-6.0 * Vec3::Y).user_data(i)
        });
        world.add_bodies(bodies).unwrap();
        let hits = hits_in(&mut world, 10);
        assert_eq!(hits.len(), 60);
        for hit in hits {
            let i = hit.colliders[1].body_data;
            assert_near!(hit.speed, 6.0, 1e-3);
            assert_near!(hit.impulse, if i % 2 == 0 { 12.0 } else { 18.0 }, 0.3);
            assert_near!(hit.point, vec3(2.0 * i as f32, 0.0, 0.0), 0.06);
            assert_eq!(hit.normal, Vec3::Y);
        }
    }

    fn resting_makes_no_hit_but_a_slam_does(backend) {
        let mut world = grounded(backend, 0.6);
        let legs = Shape::compound([-1.0, 1.0].map(|x| cube().shape.at(x * Vec3::X, Quat::IDENTITY))).unwrap();
        let block = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(legs).hit_events(0.0)).position(0.5 * Vec3::Y));
        add(&mut world, BodyDesc::dynamic(ball(0.5).hit_events(0.0)).position([0.0, 0.5, 5.0]).linear_velocity(5.0 * Vec3::Z));
        assert_eq!(hits_in(&mut world, 60), []);
        for _ in 0..2 {
            world.apply_impulse(block, -8000.0 * Vec3::Y).unwrap();
            let [hit] = hits_in(&mut world, 20)[..] else { panic!("not one hit") };
            assert_near!(hit.speed, 4.0, 0.01);
            assert_near!(hit.impulse, 8000.0 + 2000.0 * G * STEP, 200.0);
        }
    }

    fn a_toppling_pillar_hits_the_ground_that_it_touches(backend) {
        let mut world = grounded(backend, 1.0);
        let pillar = ColliderDesc::new(Shape::cuboid(0.1, 1.5, 0.1)).friction(1.0).hit_events(2.0);
        let turn = Quat::from_rotation_z(-0.2);
        let pillar = add(&mut world, BodyDesc::dynamic(pillar).rotation(turn).position(turn * vec3(-0.1, 1.5, 0.0)));
        let tip_speed = |_| {
            let state = (run(&mut world, 1), world.body(pillar).unwrap()).1;
            -(state.linear_velocity + state.angular_velocity.cross(state.rotation * vec3(0.1, 1.5, 0.0))).y
        };
        let fastest = (0..150).map(tip_speed).fold(0.0, f32::max);
        let [hit] = world.take_events().hits()[..] else { panic!("not one hit") };
        assert!(fastest > 8.0);
        assert_near!(hit.speed, fastest, 0.1);
        assert!(hit.point.x > 2.5 && hit.impulse > 120.0 * 0.45 * hit.speed, "{hit:?}");
    }

    fn a_snapshot_keeps_a_hit_that_is_under_way(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).hit_events(1.0)));
        add(&mut world, BodyDesc::dynamic(cube()).position(0.55 * Vec3::Y).linear_velocity(-6.0 * Vec3::Y));
        let copies = [(); 3].map(|()| (run(&mut world, 1), world.to_bytes().unwrap()).1);
        let expected = hits_in(&mut world, 1);
        assert_eq!(expected.len(), 1);
        for bytes in copies {
            assert_eq!(hits_in(&mut World::from_bytes(&bytes, backend).unwrap(), 3), expected);
        }
    }
}
