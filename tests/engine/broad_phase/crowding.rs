//! Worlds in which very many AABBs overlap.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn lattice(side: u32) -> impl Iterator<Item = Vec3> {
    (0..side.pow(3)).map(move |i| 0.25 * vec3((i % side) as f32, (i / side % side) as f32, (i / side / side) as f32))
}

on_both! {
    fn bodies_that_fly_together_make_no_pairs(backend) {
        let (mut world, velocity) = (weightless(backend), vec3(60.0, -30.0, 70.0));
        for (start, velocity) in [(Vec3::ZERO, velocity), (Vec3::NEG_X * 9.0, -velocity), (Vec3::Y * 9.0, Vec3::ZERO)] {
            let ball = |place: Vec3| BodyDesc::dynamic(ball(0.1)).position(start + place).linear_velocity(velocity);
            world.add_bodies(lattice(6).map(ball)).unwrap();
        }
        for _ in 0..4 {
            world.step().and_then(|()| world.wait()).unwrap();
            assert_eq!(world.stats().pairs, 0);
        }
    }

    fn bodies_that_fly_together_still_collide(backend) {
        let speeds = [0.0, 300.0].map(|speed| {
            let mut world = weightless(backend);
            let [_, front] = [(0.0, 4.0), (0.5, 0.0)].map(|(x, own)| {
                add(&mut world, BodyDesc::dynamic(ball(0.1)).position(Vec3::X * x).linear_velocity(Vec3::X * (speed + own)))
            });
            run(&mut world, 10);
            world.body(front).unwrap().linear_velocity.x - speed
        });
        speeds.into_iter().for_each(|speed| assert_near!(speed, 2.0, 0.05));
    }

    fn thousands_of_bodies_at_one_point_are_an_error_that_loses_nothing(backend) {
        let crowds = if backend.is_gpu() { vec![(ball(0.5), 1440)] } else { vec![(cube(), 3000), (cube(), 20_000)] };
        for (collider, count) in crowds {
            let mut world = weightless(backend);
            let bystander = add(&mut world, BodyDesc::dynamic(cube()).linear_velocity(Vec3::X * 6.0));
            run(&mut world, 1);
            let crowd = world.add_bodies(vec![BodyDesc::dynamic(collider).position(Vec3::Y * 50.0); count]).unwrap();
            for _ in 0..if backend.is_gpu() { 1 } else { 2 } {
                let error = world.step().and_then(|()| world.wait()).unwrap_err();
                assert!(matches!(error, Error::TooManyPairs { .. }), "{error}");
            }
            assert!(world.stats().steps == 1 && world.stats().bytes < 600 << 20, "{:?}", world.stats());
            assert_near!(world.body(bystander).unwrap().position.x, 0.1, 1e-6);
            crowd[2..].iter().for_each(|&body| world.remove_body(body).unwrap());
            run(&mut world, 1);
            assert_eq!(world.contacts().unwrap().len(), 1);
            assert_near!(world.body(bystander).unwrap().position.x, 0.2, 1e-6);
        }
    }
}

#[test]
fn a_million_pairs_that_do_not_touch_are_no_error() {
    let (mut world, slant) = (weightless(&Backend::cpu()), Quat::from_rotation_arc(Vec3::Y, Vec3::ONE.normalize()));
    let place = |i: u32| slant * vec3((i % 40) as f32, 0.0, (i / 40) as f32) * 0.1;
    let rod = |i: u32| BodyDesc::dynamic(Shape::capsule(0.01, 10.0)).position(place(i)).rotation(slant);
    world.add_bodies((0..1600).map(rod)).unwrap();
    run(&mut world, 1);
    assert_eq!((world.stats().pairs, world.stats().contacts), (1600 * 1599 / 2, 0));
}
