//! Memory stays level while bodies, shapes, joints and events come and go.

use super::allocation::heap;
use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use std::collections::VecDeque;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::*;

/// The same objects recur after this many steps, each with its own data, so every round needs the same capacity.
const ROUND: u32 = 250;
const BODIES: usize = 12;
/// wgpu's pools grow with the peak number of steps in flight. Without this cap, that would depend on machine load.
const IN_FLIGHT: u32 = 3;

/// Adds a body on top of the others, and joins it to the previous one.
fn add_one(world: &mut World, rng: &mut Rng, last: Option<BodyHandle>, serial: u64) -> BodyHandle {
    let hull = any_convex(rng, 5, 0.5);
    let mut body = match rng.u32(..8) {
        0 => BodyDesc::fixed(crate_mesh(any_vector(rng, 0.3).abs() + 0.1)),
        1 => BodyDesc::fixed(Shape::from(field(2.0, rng.usize(1..4), |x, _| 0.1 * x))),
        2 => BodyDesc::kinematic(ColliderDesc::new(hull).sensor()),
        3 => BodyDesc::dynamic(hull).wheels([WheelDesc::new(Vec3::ZERO, 0.3)]),
        4 => {
            let parts = [hull, any_convex(rng, 5, 0.5)].map(|it| it.at(any_vector(rng, 0.3), Quat::IDENTITY));
            BodyDesc::dynamic(ColliderDesc::new(Shape::compound(parts).unwrap()).contact_events(20.0))
        }
        _ => BodyDesc::dynamic(ColliderDesc::new(hull).contact_events(0.0)),
    };
    body.colliders[0].user_data = serial;
    let place = any_vector(rng, 1.5).with_y(0.5 * rng.f32());
    let body = add(world, body.position(place).user_data(serial));
    match (rng.u32(..4), last) {
        (0, Some(last)) => world.set_ignored(last, body, true).unwrap(),
        (choice, _) => {
            let joint = if choice == 1 { JointDesc::weld(place) } else { JointDesc::rope(place, place, 3.0) };
            let joint = joint.local(Vec3::ZERO, 0.5 * Vec3::X).breaks_at(500.0 * rng.f32(), 1e3);
            world.add_joint(last, body, joint).unwrap();
        }
    }
    if world.kind(body).unwrap() == BodyKind::Kinematic {
        world.set_target(body, place + 0.1 * Vec3::X, Quat::IDENTITY).unwrap();
    }
    body
}

/// The size in bytes of a list of events, and its number of events of each kind.
fn weigh(events: &Events) -> (isize, [usize; 3]) {
    let (contacts, sensors, breaks) = (events.contacts(), events.sensors(), events.breaks());
    let bytes = size_of_val(contacts) + size_of_val(sensors) + size_of_val(breaks);
    (bytes as isize, [contacts.len(), sensors.len(), breaks.len()])
}

/// Events accumulate until they are taken. For a caller who never takes them, they must be all that grows. A world
/// whose events are taken is also backed up. The first quarter of the run sets the baseline, so it must be long enough
/// to include the buffers' busiest step.
fn soak(backend: &Backend, steps: u32, takes_events: bool) {
    let (mut live, mut serial, mut heard) = (VecDeque::with_capacity(BODIES + 1), 0, [0; 3]);
    let mut take = |world: &mut World| {
        let (bytes, counts) = weigh(&world.take_events());
        (0..3).for_each(|kind| heard[kind] += counts[kind]);
        bytes
    };
    let (rounds, start) = (steps / ROUND, heap());
    let (mut world, mut early) = (grounded(backend, 0.6), (0, 0));
    world.set_settings(world.settings().substeps(2)).unwrap();
    world.watch(Watch::Everything).unwrap();
    world.back_up_every(if takes_events { 7 } else { 0 });
    for round in 0..rounds {
        let mut rng = Rng::with_seed(8);
        for step in 0..ROUND {
            if step % 2 == 0 {
                serial += 1;
                live.push_back(add_one(&mut world, &mut rng, live.back().copied(), serial));
                live.drain(..live.len().saturating_sub(BODIES)).for_each(|old| world.remove_body(old).unwrap());
            }
            run(&mut world, 1);
            if takes_events {
                take(&mut world);
            }
            if step % IN_FLIGHT == 0 {
                world.wait().unwrap();
            }
        }
        world.wait().unwrap();
        if round < rounds / 4 {
            take(&mut world);
            early = (early.0.max(heap() - start), early.1.max(world.stats().bytes));
        }
    }
    let (held, events) = (heap() - start, take(&mut world));
    let late = (heap() - start, world.stats().bytes);
    println!("heap and buffers: {early:?} early, {late:?} late; {held} with {events} of events; heard {heard:?}");
    assert!(heard.iter().all(|&count| count > rounds as usize));
    // Rounds differ a little because their slots do, so a rare peak of contacts may still grow a buffer by half.
    assert!(late.0 <= early.0 + early.0 / 16 && late.1 <= early.1 + early.1 / 4);
    // A list's capacity is up to twice its length.
    assert!(held - late.0 <= 2 * events + 1024);
}

#[test]
#[cfg(feature = "gpu")]
fn memory_stays_level_with_backups() {
    soak(&gpu(), 10_000, true);
}

on_both! {
    fn memory_stays_level(backend) {
        soak(backend, 10_000, false);
    }

    #[ignore = "a quarter of an hour on a software adapter"]
    fn memory_stays_level_for_100_000_steps(backend) {
        soak(backend, 100_000, true);
    }

    #[ignore = "a quarter of an hour on a software adapter"]
    fn events_that_are_never_taken_are_all_that_grows_in_100_000_steps(backend) {
        soak(backend, 100_000, false);
    }
}
