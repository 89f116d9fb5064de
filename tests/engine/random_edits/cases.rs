//! Rare situations, each in a test of its own, so that no random seed has to hit it.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

on_both! {
    fn a_sleeping_car_detects_what_comes_under_a_wheel(backend) {
        for kind in [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic] {
            let mut world = grounded(backend, 0.6);
            let mounts = [[0.8, 0.0, 1.4], [-0.8, 0.0, 1.4], [0.8, 0.0, -1.4], [-0.8, 0.0, -1.4]];
            let wheels = mounts.map(|mount| WheelDesc::new(mount, 0.35).suspension(0.4, 3e4, 3e3));
            let car = BodyDesc::dynamic(Shape::cuboid(0.9, 0.1, 2.0)).mass(1200.0).position(0.65 * Vec3::Y);
            let car = add(&mut world, car.wheels(wheels));
            let slab = BodyDesc::new(kind).collider(Shape::cuboid(0.3, 0.05, 0.3)).can_sleep(false);
            let slab = add(&mut world, slab.position([5.0, 0.05, 0.0]));
            run(&mut world, 70);
            assert!(world.body(car).unwrap().asleep);
            world.set_position(slab, [0.8, 0.05, 1.4]).unwrap();
            run(&mut world, 1);
            assert!(!world.body(car).unwrap().asleep, "{kind:?}");
            assert_eq!(world.wheel_states(car).unwrap()[0].ground, Some(slab));
        }
    }

    fn a_still_sensor_sees_a_body_once_their_joint_lets_it(backend) {
        let mut world = World::on(backend);
        let [zone, lift] = [BodyDesc::fixed(cube().sensor()), BodyDesc::kinematic(cube())].map(|it| add(&mut world, it));
        let heard = |world: &mut World| {
            run(world, 3);
            world.wait().unwrap();
            world.take_events().sensors().iter().map(|event| event.entered).collect::<Vec<_>>()
        };
        let joint = world.add_joint(zone, lift, JointDesc::ball(Vec3::ZERO)).unwrap();
        assert!(heard(&mut world).is_empty());
        for collide in [true, false] {
            world.set_joint(joint, JointDesc::ball(Vec3::ZERO).collide(collide)).unwrap();
            assert_eq!(heard(&mut world), [collide]);
        }
        world.remove_joint(joint).unwrap();
        assert_eq!(heard(&mut world), [true]);
    }

    fn a_compound_that_touched_too_softly_is_reported_once_its_threshold_drops(backend) {
        let part = |x| Shape::cuboid(0.5, 0.5, 0.5).at([x, 0.0, 0.0], Quat::IDENTITY);
        let compound = |parts: &[f32]| ColliderDesc::new(Shape::compound(parts.iter().copied().map(part)).unwrap());
        let both = compound(&[0.0, 1.0]);
        for after in [both.clone().contact_events(0.0), compound(&[0.0]).contact_events(1.0)] {
            let mut world = grounded(backend, 0.6);
            let body = add(&mut world, BodyDesc::dynamic(both.clone().contact_events(1e6)).position(0.5 * Vec3::Y));
            let heard = |world: &mut World| {
                run(world, 5);
                world.wait().unwrap();
                world.take_events().contacts().iter().map(|event| event.began).collect::<Vec<_>>()
            };
            assert!(heard(&mut world).is_empty());
            world.set_colliders(body, [after]).unwrap();
            assert_eq!(heard(&mut world), [true]);
            world.remove_body(body).unwrap();
            assert_eq!(heard(&mut world), [false]);
        }
    }

    fn a_body_that_is_put_deep_into_triangles_has_a_contact(backend) {
        let mut rng = Rng::with_seed(1);
        let (mut world, locks) = (weightless(backend), LockedAxes::TRANSLATION | LockedAxes::ROTATION);
        let surfaces = surfaces(4.0, 8, |x, z| 0.1 * x.sin() * z.cos());
        let small = crate_mesh(Vec3::splat(0.2));
        let bodies: Vec<_> = (0..900)
            .map(|i| {
                let (origin, turn) = (8.0 * vec3((i % 30) as f32, 0.0, (i / 30) as f32), any_rotation(&mut rng));
                let mut place = any_vector(&mut rng, 1.0);
                let shape = match surfaces.get(i % 3) {
                    // The body's lowest point is 3 to 10 cm under the surface.
                    Some(surface) => {
                        add(&mut world, BodyDesc::fixed(surface.clone()).position(origin));
                        let shape = any_convex(&mut rng, i as u32 / 3, 0.9);
                        let pose = parry3d::math::Pose::from_parts(place.with_y(0.0), turn);
                        let low = oracle(&shape).as_support_map().unwrap().support_point(&pose, Vec3::NEG_Y);
                        place.y = 0.1 * low.x.sin() * low.z.cos() - low.y - between(&mut rng, 0.03, 0.1);
                        shape
                    }
                    // The body encloses most of a small mesh.
                    None => {
                        add(&mut world, BodyDesc::fixed(small.clone()).position(origin));
                        place *= 0.5;
                        Shape::cylinder(1.0, 1.0)
                    }
                };
                add(&mut world, BodyDesc::dynamic(shape).position(origin + place).rotation(turn).locked_axes(locks))
            })
            .collect();
        run(&mut world, 1);
        let lost: Vec<_> = (0..900).filter(|&i| world.contacts_of(bodies[i]).unwrap().is_empty()).collect();
        assert!(lost.is_empty(), "{lost:?}");
    }
}
