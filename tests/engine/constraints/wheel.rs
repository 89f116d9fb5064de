//! Wheels, suspension and tyres against closed forms.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

const MASS: f32 = 1200.0;
const HEIGHT: f32 = 1.0 - MASS * G / (4.0 * 30_000.0);

fn tyre() -> Tyre {
    Tyre::road().rolling_resistance(0.0)
}

/// A car at rest on its suspension, with massless wheels to which `change` has been applied.
fn car(change: impl Fn(WheelDesc) -> WheelDesc) -> BodyDesc {
    let mounts = [[0.8, -0.25, 1.4], [-0.8, -0.25, 1.4], [0.8, -0.25, -1.4], [-0.8, -0.25, -1.4]];
    let wheel = |mount| WheelDesc::new(mount, 0.35).suspension(0.4, 30_000.0, 3000.0).inertia(0.0).tyre(tyre());
    let chassis = BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0)).mass(MASS).position(Vec3::Y * HEIGHT);
    chassis.wheels(mounts.map(wheel).map(change))
}

fn drive(world: &mut World, car: BodyDesc, controls: Controls) -> BodyHandle {
    let car = add(world, car);
    world.set_controls(car, controls).unwrap();
    car
}

fn sleepless(mut world: World) -> World {
    world.set_settings(world.settings().sleep(false)).unwrap();
    world
}

fn braking() -> Controls {
    Controls::default().brake(1.0)
}

on_both! {
    fn car_parked_across_slope(backend) {
        let (mut world, tilt) = (sleepless(World::on(backend)), Quat::from_rotation_z(15f32.to_radians()));
        add(&mut world, BodyDesc::fixed(ground().friction(1.0)).rotation(tilt).position(tilt * Vec3::NEG_Y));
        let car = drive(&mut world, car(|wheel| wheel.brake(2000.0)).rotation(tilt).position(tilt * Vec3::Y * 0.9), braking());
        run(&mut world, 180);
        let start = world.body(car).unwrap().position;
        run(&mut world, 3600);
        assert_near!(world.body(car).unwrap().position, start, 0.005);
        let grip: f32 = world.wheel_states(car).unwrap().iter().map(|wheel| wheel.force.dot(tilt * Vec3::X)).sum();
        assert_near!(grip, 3047.0, 0.02 * 3047.0);
    }

    fn braked_car_stands_still(backend) {
        let mut world = sleepless(grounded(backend, 1.0));
        let car = drive(&mut world, car(|wheel| wheel.brake(525.0)).linear_velocity(Vec3::Z * 10.0), braking());
        run(&mut world, 60);
        assert_near!(world.body(car).unwrap().linear_velocity.z, 5.0, 0.05);
        run(&mut world, 239);
        for _ in 300..=600 {
            run(&mut world, 1);
            let state = world.body(car).unwrap();
            assert!(state.linear_velocity.length() < 0.001 && (state.position.y - 0.902).abs() < 0.005, "{state:?}");
        }
        assert_near!(world.body(car).unwrap().position.z, 10.0, 0.3);
    }

    fn wheels_ignore_sensors(backend) {
        let [with, without] = [true, false].map(|has_sensor| {
            let mut world = grounded(backend, 1.0);
            let car = add(&mut world, car(|wheel| wheel).linear_velocity(Vec3::Z * 10.0));
            let sensor = BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(2.0, 0.2, 2.0)).sensor()).position([0.0, 0.2, 15.0]);
            world.add_bodies(has_sensor.then_some(sensor)).unwrap();
            (0..180).map(|_| { run(&mut world, 1); world.body(car).unwrap().position }).collect::<Vec<_>>()
        });
        assert!(with.iter().zip(&without).all(|(a, b)| a.distance(*b) < 0.001 && (a.y - 0.902).abs() < 0.005));
        assert_near!(with[179].z, 30.0, 0.1);
    }

    fn a_locked_wheel_stop_takes_its_distance(backend) {
        // Each case is a tyre, a surface's friction (asphalt or snow), and the expected sliding friction.
        let cases = [
            (tyre(), 1.0, 1.0), (tyre(), 0.16, 0.4), (Tyre::sport(), 0.9, 1.2 * 0.75), (Tyre::off_road(), 0.16, 0.48),
            (Tyre::new(0.64, [[0.1, 1.0], [1.0, 0.5]]), 1.0, 0.8 * 0.5),
        ];
        let mut world = World::on(backend);
        let cars: Vec<_> = (0..).zip(&cases).map(|(lane, (tyre, surface, _))| {
            let x = Vec3::X * 10.0 * lane as f32;
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(5.0, 1.0, 200.0)).friction(*surface)).position(x - Vec3::Y));
            let car = car(|wheel| wheel.inertia(1.0).brake(20_000.0).tyre(tyre.clone())).position(x + Vec3::Y * HEIGHT);
            drive(&mut world, car.linear_velocity(Vec3::Z * 15.0), braking())
        }).collect();
        run(&mut world, 30);
        assert!(world.wheel_states(cars[0]).unwrap().iter().all(|wheel| wheel.spin == 0.0 && wheel.skid > 9.0));
        run(&mut world, 330);
        for (car, (.., grip)) in cars.into_iter().zip(cases) {
            let expected = 15.0 * 15.0 / (2.0 * grip * G);
            assert_near!(world.body(car).unwrap().position.z, expected, 0.02 * expected);
            assert!(world.body(car).unwrap().asleep);
        }
    }

    fn the_top_cornering_speed_follows_from_the_grip(backend) {
        for grip in [0.4, 0.7] {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).friction(grip)));
            let wheel = |wheel: WheelDesc| {
                let steering = if wheel.position.z > 0.0 { 0.11 } else { 0.0 };
                wheel.inertia(1.0).steering(steering).drive(90.0).tyre(tyre().grip(grip))
            };
            let car = car(wheel).linear_velocity(Vec3::Z * 0.7 * (grip * G * 25.0).sqrt());
            let car = drive(&mut world, car, Controls::default().steering(1.0).throttle(1.0));
            // For each second, divide the speed by the speed at which the circle driven would use all the friction.
            let best = (0..12).map(|_| {
                let before = world.body(car).unwrap().linear_velocity;
                run(&mut world, 60);
                let after = world.body(car).unwrap().linear_velocity;
                assert!(before.cross(after).y > 0.0);
                let speed = 0.5 * (before.length() + after.length());
                speed / (grip * G * speed / before.angle_between(after)).sqrt()
            }).fold(0.0, f32::max);
            assert!((0.95..1.005).contains(&best), "{best}");
        }
    }

    fn a_slow_car_circles_as_its_geometry_says(backend) {
        let mut world = grounded(backend, 1.0);
        let steered = |wheel: WheelDesc| if wheel.position.z > 0.0 { wheel.steering(0.6) } else { wheel };
        let car = drive(&mut world, car(steered).linear_velocity(Vec3::Z * 2.0), Controls::default().steering(-1.0));
        run(&mut world, 60);
        let early = world.body(car).unwrap();
        run(&mut world, 180);
        let late = world.body(car).unwrap();
        assert_near!(late.linear_velocity.length() / -late.angular_velocity.y, (2.8 / 0.6f32.tan()).hypot(1.4), 0.05);
        assert_near!(late.linear_velocity.length(), early.linear_velocity.length(), 0.03);
    }

    fn diameter_inertia_and_grip_set_the_acceleration(backend) {
        let cases = [(0.25, 0.0, 200.0), (0.5, 0.0, 200.0), (0.5, 40.0, 200.0), (0.35, 1.0, 5000.0)];
        let mut world = grounded(backend, 0.25);
        let cars: Vec<_> = (0..).zip(cases).map(|(lane, (radius, inertia, torque))| {
            let car = car(|mut wheel| { wheel.radius = radius; wheel.inertia(inertia).drive(torque) });
            drive(&mut world, car.position([5.0 * lane as f32, HEIGHT - 0.35 + radius, 0.0]), Controls::default().throttle(1.0))
        }).collect();
        run(&mut world, 120);
        for (car, (radius, inertia, torque)) in cars.into_iter().zip(cases) {
            let expected = 2.0 * (4.0 * torque / radius / (MASS + 4.0 * inertia / (radius * radius))).min(0.5 * G);
            assert_near!(world.body(car).unwrap().linear_velocity.z, expected, 0.015 * expected);
        }
    }

    fn driving_takes_grip_from_cornering(backend) {
        let turns = [0.0, 1.0].map(|throttle| {
            let mut world = grounded(backend, 0.25);
            let front = |wheel: WheelDesc| if wheel.position.z > 0.0 { wheel.inertia(1.0).steering(0.1).drive(3000.0) } else { wheel };
            let car = drive(&mut world, car(front).linear_velocity(Vec3::Z * 10.0), Controls::default().steering(1.0).throttle(throttle));
            run(&mut world, 60);
            for wheel in world.wheel_states(car).unwrap() {
                assert!(wheel.force.with_y(0.0).length() < 0.501 * wheel.force.y);
            }
            world.body(car).unwrap().angular_velocity.y
        });
        assert!(turns[0] > 0.3 && turns[1] < 0.7 * turns[0], "{turns:?}");
    }

    fn wheels_push_back_on_what_they_stand_on(backend) {
        let mut world = grounded(backend, 0.0);
        let raft = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(3.0, 0.1, 8.0)).friction(1.0)).mass(600.0).position(Vec3::Y * 0.1));
        let car = drive(&mut world, car(|wheel| wheel.drive(200.0)).position(Vec3::Y * (HEIGHT + 0.2)), Controls::default());
        run(&mut world, 90);
        let weight: f32 = world.contacts_of(raft).unwrap().iter().map(|contact| contact.impulse / STEP).sum();
        assert_near!(weight, 1800.0 * G, 20.0);
        assert!(world.body(raft).unwrap().asleep && world.wheel_states(car).unwrap().iter().all(|wheel| wheel.ground == Some(raft)));
        world.set_controls(car, Controls::default().throttle(1.0)).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(raft).unwrap().linear_velocity.z, -800.0 / 0.35 / 600.0, 0.02);
        assert_near!(momentum(&world).0.z, 0.0, 1.0);
        world.remove_body(raft).unwrap();
        assert!(world.wheel_states(car).unwrap().iter().all(|wheel| wheel.ground.is_none()));
    }

    fn a_car_bounces_at_its_frequency_and_lands_on_its_stops(backend) {
        let mut world = grounded(backend, 1.0);
        let soft = add(&mut world, car(|wheel| wheel.suspension(0.4, 30_000.0, 0.0)).position(Vec3::Y * (HEIGHT + 0.05)));
        let dropped = add(&mut world, car(|wheel| wheel).position([5.0, 2.0, 0.0]).linear_velocity(Vec3::NEG_Y * 15.0));
        for step in 1..=90 {
            run(&mut world, 1);
            assert_near!(world.body(soft).unwrap().position.y, HEIGHT + 0.05 * (10.0 * step as f32 * STEP).cos(), 0.004);
            assert!(world.body(dropped).unwrap().position.y > 0.59);
        }
    }

    fn a_sleeping_car_wakes_when_its_ground_changes(backend) {
        let mut world = grounded(backend, 1.0);
        let lift = add(&mut world, BodyDesc::kinematic(Shape::cuboid(2.0, 0.1, 3.0)).position(Vec3::NEG_Y * 0.2));
        let car = drive(&mut world, car(|wheel| wheel.brake(500.0)), braking());
        run(&mut world, 60);
        assert!(world.body(car).unwrap().asleep);
        world.set_linear_velocity(lift, Vec3::Y * 0.5).unwrap();
        run(&mut world, 132);
        world.set_linear_velocity(lift, Vec3::ZERO).unwrap();
        run(&mut world, 150);
        assert!(world.body(car).unwrap().asleep && (world.body(car).unwrap().position.y - 1.0 - HEIGHT).abs() < 0.005);
        world.remove_body(lift).unwrap();
        run(&mut world, 180);
        assert_near!(world.body(car).unwrap().position.y, HEIGHT, 0.005);
    }

    fn wheels_feel_triangles_materials_belts_and_masks(backend) {
        let mut world = World::on(backend);
        let corners = [[-3.0, 0.0, -9.0], [-3.0, 0.0, 99.0], [60.0, 0.0, -9.0], [-3.1, 0.0, -9.0], [-60.0, 0.0, -9.0], [-3.1, 0.0, 99.0]];
        let mesh = TriangleMesh::new(corners, [[0, 1, 2], [3, 4, 5]]).unwrap();
        add(&mut world, BodyDesc::fixed(Shape::from(mesh.with_materials(&[Material::new(1.0, 0.0), Material::new(0.04, 0.0)], &[0, 1]).unwrap())));
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(5.0, 1.0, 9.0)).surface_velocity(Vec3::Z)).position([90.0, -1.0, 0.0]));
        let [dry, icy, carried, ghost] = [(0.0, 5.0, 1), (-6.0, 5.0, 1), (90.0, 0.0, 1), (6.0, 0.0, 2)].map(|(x, speed, mask)| {
            let car = car(|mut wheel| { wheel.mask = mask; wheel.brake(5000.0) });
            drive(&mut world, car.position([x, HEIGHT, 0.0]).linear_velocity(Vec3::Z * speed), braking())
        });
        run(&mut world, 120);
        assert_near!(world.body(dry).unwrap().position.z, 12.5 / G, 0.1);
        assert_near!(world.body(icy).unwrap().linear_velocity.z, 5.0 - 0.4 * G, 0.03);
        assert_near!(world.body(carried).unwrap().linear_velocity, Vec3::Z, 0.01);
        assert_near!(world.body(ghost).unwrap().position.y, 0.25, 0.005);
    }

    fn a_wheel_in_the_air_spins_up_and_turns_its_car_back(backend) {
        let mut world = weightless(backend);
        let car = drive(&mut world, car(|wheel| wheel.inertia(2.0).drive(100.0)), Controls::default().throttle(1.0));
        run(&mut world, 30);
        let wheel = world.wheel_states(car).unwrap()[0];
        assert_near!(wheel.spin, 25.0, 0.01);
        assert_near!(world.body(car).unwrap().angular_velocity.x, -200.0 / (MASS * 16.25 / 12.0), 1e-3);
        assert_near!(wheel.position, world.body(car).unwrap().position + world.body(car).unwrap().rotation * vec3(0.8, -0.65, 1.4), 1e-4);
    }
}

#[test]
fn bad_wheels_and_controls_are_refused_and_change_nothing() {
    let mut world = World::on(&Backend::cpu());
    let (body, plain) = (add(&mut world, car(|wheel| wheel)), add(&mut world, BodyDesc::dynamic(cube())));
    let wheel = || WheelDesc::new(Vec3::ZERO, 0.3);
    for (wheels, cause) in [
        (vec![WheelDesc::new(Vec3::ZERO, 0.0)], "wheel's radius"),
        (vec![wheel(), wheel().inertia(f32::NAN)], "wheel's inertia"),
        (vec![wheel().steering(2.0)], "steering angle"),
        (vec![wheel().tyre(Tyre::new(1.0, []))], "points on a slip curve"),
        (vec![wheel().tyre(Tyre::new(1.0, [[0.2, 1.0], [0.1, 1.0]]))], "next slip"),
        (vec![wheel(); 257], "at most 256"),
    ] {
        let error = world.set_wheels(body, wheels).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(world.set_controls(body, braking().throttle(1.5)).unwrap_err().to_string().contains("throttle is 1.5"));
    assert!(world.set_controls(plain, braking()).unwrap_err().to_string().contains("wheels is 0"));
    assert_eq!(
        (world.wheels(body).unwrap(), world.controls(body)),
        (&car(|wheel| wheel).wheels[..], Ok(Controls::default()))
    );
}
