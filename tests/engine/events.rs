//! Contact and sensor events.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use std::collections::HashSet;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{Backend, BodyDesc, ColliderDesc, ContactEvent, Events, SensorEvent, Shape, World};

fn all_events(world: &mut World) -> Events {
    world.wait().unwrap();
    world.take_events()
}

/// Bodies rain through a sensor onto terrain, and are removed and replaced while the steps are in flight.
fn churn(backend: &Backend, mut step: impl FnMut(&mut World, u32)) -> (Vec<ContactEvent>, Vec<SensorEvent>) {
    let (mut world, mut rng) = (World::on(backend), Rng::with_seed(11));
    add(&mut world, BodyDesc::fixed(field(12.0, 12, |x, z| 0.03 * (x * x + z * z))));
    add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::cylinder(2.0, 0.3)).sensor()).position(Vec3::Y * 1.5));
    let (mut live, mut contacts, mut sensors) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..=100 {
        if live.len() > 25 {
            world.remove_body(live.swap_remove(rng.usize(..live.len()))).unwrap();
        }
        let shape = ColliderDesc::new(any_convex(&mut rng, number, 0.5)).contact_events(0.0).user_data(number.into());
        let body =
            BodyDesc::dynamic(shape).position(any_vector(&mut rng, 2.0).with_y(2.5)).linear_velocity(Vec3::Y * -6.0);
        live.push(add(&mut world, body.user_data(1000 + u64::from(number))));
        if number == 100 {
            live.drain(..).for_each(|body| world.remove_body(body).unwrap());
        }
        step(&mut world, number);
        let events = if number == 100 { all_events(&mut world) } else { world.take_events() };
        contacts.extend_from_slice(events.contacts());
        sensors.extend_from_slice(events.sensors());
    }
    (contacts, sensors)
}

on_both! {
    fn sensor_overlap_survives_sleep(backend) {
        let mut world = grounded(backend, 0.5);
        let zone = add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(2.0, 1.5, 2.0)).sensor()).position(Vec3::Y * 1.6));
        let body = add(&mut world, BodyDesc::dynamic(cube()).collider(ball(0.75).sensor()).mass(1.0).position(Vec3::Y * 6.0));
        assert_near!(world.mass_properties(body).unwrap().unwrap().inertia.x_axis.x, 1.0 / 6.0, 1e-6);
        let watched = |world: &mut World| {
            let of_pair = |event: &&SensorEvent| (event.sensor.body, event.visitor.body, event.visitor.index) == (zone, body, 1);
            all_events(world).sensors().iter().filter(of_pair).map(|event| (event.entered, event.step)).collect::<Vec<_>>()
        };
        run(&mut world, 600);
        assert!(matches!(watched(&mut world)[..], [(true, 38..=42)]));
        assert!(world.body(body).unwrap().asleep);
        assert_near!(world.body(body).unwrap().position.y, 0.5, 0.001);
        let listed = world.overlaps_of(zone).unwrap();
        assert_eq!(listed.iter().map(|[sensor, visitor]| (sensor.body, visitor.index)).collect::<HashSet<_>>(), [(zone, 0), (zone, 1)].into());
        assert_eq!(world.contacts_of(body).unwrap().len(), 1);
        world.set_position(body, [20.0, 0.5, 0.0]).unwrap();
        run(&mut world, 10);
        assert_eq!(watched(&mut world), [(false, 601)]);
        assert!(world.overlaps_of(zone).unwrap().is_empty());
    }

    fn a_kinematic_body_passes_through_sensors_of_every_shape(backend) {
        let mut world = World::on(backend);
        let half = Vec3::splat(0.5);
        let pair = [-0.25, 0.25].map(|x| Shape::sphere(0.25).at([x, 0.0, 0.0], Quat::IDENTITY));
        let zones = [Shape::sphere(0.5), Shape::capsule(0.5, 1.0), Shape::cuboid(0.5, 0.5, 0.5), Shape::cylinder(0.5, 1.0), Shape::cone(1.0, 50.0), brick(half), Shape::compound(pair).unwrap()];
        for (i, zone) in (0..).zip(&zones) {
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(zone.clone()).sensor().user_data(i)).position(Vec3::X * 3.0 * i as f32));
        }
        // The ball moves 10 cm per step, so it is first inside after 10 steps and last after 20.
        add(&mut world, BodyDesc::kinematic(ball(0.05)).position(Vec3::X * -1.5).linear_velocity(Vec3::X * 6.0));
        run(&mut world, 220);
        let seen: Vec<_> = all_events(&mut world).sensors().iter().map(|e| (e.sensor.collider_data, e.entered, e.step)).collect();
        assert_eq!(seen, (0..7).flat_map(|i| [(i, true, 11 + 30 * i), (i, false, 22 + 30 * i)]).collect::<Vec<_>>());
    }

    fn sensors_agree_with_parry(backend) {
        use parry3d::math::Pose;
        let (mut world, mut rng) = (World::on(backend), Rng::with_seed(16));
        let cases: Vec<_> = (0..3600).map(|i| {
            let place = 10.0 * vec3((i % 15) as f32, (i / 15 % 15) as f32, (i / 225) as f32);
            let mut placed = |kind, size, off| (any_convex(&mut rng, kind, size), Pose::from_parts(place + any_vector(&mut rng, off), any_rotation(&mut rng)));
            let [(zone, here), (visitor, there)] = [placed(i, 2.5, 0.0), placed(i / CONVEX_KINDS, 0.6, 1.5)];
            let apart = parry3d::query::contact(&here, &*oracle(&zone), &there, &*oracle(&visitor), 10.0).unwrap();
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(zone).sensor()).position(here.translation).rotation(here.rotation));
            (add(&mut world, BodyDesc::kinematic(visitor).position(there.translation).rotation(there.rotation)), apart)
        }).collect();
        run(&mut world, 1);
        let inside: HashSet<_> = all_events(&mut world).sensors().iter().map(|event| event.visitor.body).collect();
        assert!((1000..2600).contains(&inside.len()));
        for (body, apart) in cases.into_iter().filter_map(|(body, contact)| Some((body, contact?.dist))) {
            assert!(apart.abs() < 1e-3 || inside.contains(&body) == (apart < 0.0), "{body} is {apart} away");
        }
    }

    fn a_hit_reports_its_point_normal_and_impulse(backend) {
        let feet = [-0.3, 0.3].map(|x| Shape::sphere(0.5).at([x, 0.0, 0.0], Quat::IDENTITY));
        let shapes = [Shape::sphere(0.5), Shape::cuboid(0.5, 0.5, 0.5), Shape::compound(feet).unwrap()];
        for ((floor, top), shape) in floors(1.0).into_iter().flat_map(|floor| shapes.clone().map(|shape| (floor.clone(), shape))) {
            let mut world = weightless(backend);
            let floor = add(&mut world, BodyDesc::fixed(floor).position(Vec3::Y * -top).user_data(1));
            let shot = ColliderDesc::new(shape).restitution(0.5).contact_events(0.0).user_data(3);
            let shot = add(&mut world, BodyDesc::dynamic(shot).mass(2.0).position([1.0, 1.25, 2.0]).linear_velocity(Vec3::Y * -10.0).user_data(2));
            run(&mut world, 20);
            let events = all_events(&mut world);
            let [began, ended] = events.contacts() else { panic!("{events:?}") };
            assert_eq!(began.colliders.map(|c| (c.body, c.body_data, c.collider_data)), [(floor, 1, 0), (shot, 2, 3)]);
            assert_eq!((began.began, began.step, ended.began, ended.colliders), (true, 5, false, began.colliders));
            assert!(ended.step <= 8 && ended.impulse == 0.0);
            assert_near!(began.impulse, 2.0 * (10.0 + world.body(shot).unwrap().linear_velocity.y), 0.01);
            assert_near!(began.impulse, 30.0, 1.5);
            // A compound's contact ends when its last foot leaves, so the end event's point may be further off.
            for (event, off) in [(began, 0.15), (ended, 0.45)] {
                assert_near!(event.point, vec3(1.0, 0.0, 2.0), off);
                assert_near!(event.normal, Vec3::Y, 0.01);
            }
        }
    }

    fn events_are_opt_in_and_keep_to_their_threshold(backend) {
        let mut world = grounded(backend, 0.5);
        // From 1.25 m the balls land with 4.95 N·s. At rest they press with 0.16 N·s per step.
        let bodies = [(0.0, ball(0.5)), (2.0, ball(0.5).contact_events(4.5)), (4.0, ball(0.5).contact_events(5.5))];
        let [_, reported, _] = bodies.map(|(x, shape)| add(&mut world, BodyDesc::dynamic(shape).mass(1.0).position([x, 1.75, 0.0])));
        run(&mut world, 200);
        let seen = |world: &mut World| all_events(world).contacts().iter().map(|e| (e.colliders[1].body, e.began)).collect::<Vec<_>>();
        assert_eq!(seen(&mut world), [(reported, true)]);
        assert_near!(world.contacts_of(reported).unwrap()[0].impulse, G * STEP, 0.002);
        world.set_colliders(reported, [ball(0.5)]).unwrap();
        run(&mut world, 2);
        assert_eq!(seen(&mut world), [(reported, false)]);
    }

    fn a_threshold_applies_to_all_of_a_compound_and_outlasts_a_change_of_mass(backend) {
        let mut world = grounded(backend, 0.5);
        let feet = corners(Vec3::splat(0.4)).filter(|corner| corner.y > 0.0).map(|corner| Shape::sphere(0.1).at(corner.with_y(0.0), Quat::IDENTITY));
        let stool = ColliderDesc::new(Shape::compound(feet).unwrap());
        // Both stools rest at first. When one is knocked down with 50 N·s, no foot takes over a third of that.
        let [heard, _] = [(0.0, 40.0), (3.0, 80.0)].map(|(x, least)| add(&mut world, BodyDesc::dynamic(stool.clone().contact_events(least)).mass(10.0).position([x, 0.1, 0.0])));
        run(&mut world, 60);
        world.handles().collect::<Vec<_>>().into_iter().for_each(|body| world.apply_impulse(body, Vec3::Y * -50.0).unwrap());
        run(&mut world, 60);
        let events = all_events(&mut world);
        assert_eq!(events.contacts().iter().filter(|e| e.began).map(|e| (e.step, e.colliders[1].body)).collect::<Vec<_>>(), [(61, heard)]);

        let crate_ = add(&mut world, BodyDesc::dynamic(cube().contact_events(1.0)).mass(1.0).position([6.0, 1.0, 0.0]));
        run(&mut world, 40);
        world.set_mass(crate_, tumble3d::Mass::Total(2.0)).unwrap();
        run(&mut world, 5);
        assert_eq!(all_events(&mut world).contacts().iter().map(|event| event.began).collect::<Vec<_>>(), [true]);
    }

    fn a_collider_that_takes_anothers_place_has_its_own_events(backend) {
        let mut world = World::on(backend);
        let zones = [1, 2].map(|data| cube().sensor().user_data(data));
        let holder = add(&mut world, BodyDesc::fixed(zones[0].clone()).collider(zones[1].clone()));
        add(&mut world, BodyDesc::kinematic(ball(0.1)));
        run(&mut world, 1);
        world.set_colliders(holder, [zones[1].clone()]).unwrap();
        run(&mut world, 1);
        let events = all_events(&mut world);
        let inside = |data| events.sensors().iter().filter(|e| e.sensor.collider_data == data).map(|e| if e.entered { 1 } else { -1 }).sum::<i32>();
        assert_eq!([inside(1), inside(2)], [0, 1]);
    }

    fn a_body_that_crosses_many_triangles_touches_once(backend) {
        for floor in surfaces(16.0, 32, |_, _| 0.0) {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(floor).friction(0.0).contact_events(0.0)));
            for (shape, z) in [(ball(0.5), 0.1), (cube(), 3.0)] {
                add(&mut world, BodyDesc::dynamic(shape).position([-7.0, 0.5, z]).linear_velocity([10.0, 0.0, 1.0]));
            }
            run(&mut world, 120);
            let events = all_events(&mut world);
            assert_eq!(events.contacts().iter().map(|event| event.began).collect::<Vec<_>>(), [true, true, false, false]);
            events.contacts()[2..].iter().for_each(|end| assert_near!(end.point.x, 8.0, 0.6));
        }
    }

    fn every_beginning_has_one_end_however_far_the_steps_run_ahead(backend) {
        let (contacts, sensors) = churn(backend, |world, _| run(world, 1));
        let waited = churn(backend, |world, _| { run(world, 1); world.wait().unwrap() });
        assert!(contacts == waited.0 && sensors == waited.1);
        let sensors = sensors.iter().map(|event| (event.step, event.entered, [event.sensor, event.visitor]));
        for events in [contacts.iter().map(|event| (event.step, event.began, event.colliders)).collect::<Vec<_>>(), sensors.collect()] {
            assert!(events.len() > 100 && events.is_sorted_by_key(|event| event.0));
            let mut open = HashSet::new();
            for (step, began, pair) in events {
                assert!(if began { open.insert(pair) } else { open.remove(&pair) }, "{pair:?} in step {step}");
                // An event must name the body that had the slot in its step, not a later one.
                assert!(pair.iter().all(|c| c.collider_data < step && (c.body_data == 0 || c.body_data == 1000 + c.collider_data)));
            }
            assert!(open.is_empty(), "{open:?}");
        }
    }

    fn a_burst_of_events_arrives_whole_and_survives_a_copy(backend) {
        let mut world = World::on(backend);
        let floor = add(&mut world, BodyDesc::fixed(ground().contact_events(0.0)).position(Vec3::NEG_Y));
        let place = |i: u32| vec3((i % 50) as f32, 0.25, (i / 50) as f32);
        let bodies = world.add_bodies((0..2500).map(|i| BodyDesc::dynamic(ball(0.2)).position(place(i)))).unwrap();
        run(&mut world, 12);
        let mut copy = world.copy_to(&Backend::cpu()).unwrap().copy_to(backend).unwrap();
        for world in [&mut world, &mut copy] {
            world.remove_body(floor).unwrap();
            run(world, 3);
            let seen: Vec<_> = all_events(world).contacts().iter().map(|e| (e.began, e.colliders[1].body)).collect();
            assert!(seen.into_iter().eq([true, false].into_iter().flat_map(|began| bodies.iter().map(move |&body| (began, body)))));
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn no_event_is_lost_with_a_hosts_encoder() {
    let (device, queue) = device(Default::default());
    let (backend, mut rng) = (Backend::gpu_on(&device, &queue).unwrap(), Rng::with_seed(12));
    let unruly = churn(&backend, |world, number| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let recorded = world.record(&mut encoder, 1).unwrap();
        // An encoder may be dropped, or be submitted and then reported as dropped.
        let fate = if number == 100 { 1 } else { rng.u32(..4) };
        if fate > 0 {
            queue.submit([encoder.finish()]);
        }
        if fate > 1 {
            recorded.submitted();
        }
    });
    assert!(unruly == churn(&backend, |world, _| run(world, 1)));
}
