//! Large piles lose no body when their storage grows, and repeat bit for bit from one process to the next.

use crate::support::*;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::{Backend, BodyDesc, ColliderDesc, Shape, World};

/// Alternating cubes and balls of 1 kg, in a centred lattice whose lowest layer is at y = 1. `shift` moves odd layers.
fn lattice(side: u32, layers: u32, pitch: f32, shift: Vec3) -> impl Iterator<Item = BodyDesc> {
    (0..side * side * layers).map(move |i| {
        let (x, z, y, middle) = (i % side, i / side % side, i / side / side, (side - 1) as f32 / 2.0);
        let place = vec3(x as f32 - middle, y as f32, z as f32 - middle) * pitch + Vec3::Y + shift * (y % 2) as f32;
        BodyDesc::dynamic(if i % 2 == 0 { cube() } else { ball(0.5) }.friction(0.5)).mass(1.0).position(place)
    })
}

/// A shift that makes the lattice tumble. Without one it lands as columns, which stay up.
const TUMBLING: Vec3 = vec3(0.05, 0.0, 0.03);

/// Drops a lattice into a tight pit: once with the default capacity, once with about one contact per body.
fn pile_in_a_pit(backend: &Backend, side: u32, layers: u32, shift: Vec3, steps: u32) {
    let (half, count) = (0.6 * side as f32, (side * side * layers) as usize);
    let [usual, small] = [0, count * 1024 / 1000].map(|room| {
        let mut world = grounded(backend, 0.5);
        world.reserve(0, room);
        for out in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
            let size = vec3(half + 1.0, 20.0, half + 1.0) - out.abs() * (half + 0.5);
            let wall = ColliderDesc::new(Shape::cuboid(size.x, size.y, size.z)).friction(0.5);
            add(&mut world, BodyDesc::fixed(wall).position(out * (half + 0.5) + 20.0 * Vec3::Y));
        }
        let bodies = world.add_bodies(lattice(side, layers, 1.15, shift)).unwrap();
        run(&mut world, 1);
        world.wait().unwrap();
        let first = world.stats();
        run(&mut world, steps - 1);
        for body in bodies {
            let place = world.body(body).unwrap().position;
            assert!(place.x.abs() < half && place.z.abs() < half && (0.45..40.0).contains(&place.y), "{body}: {place}");
        }
        let last = world.stats();
        println!("from room for {room} contacts and {} bytes: {last:?}", first.bytes);
        assert!(room == 0 || last.bytes > first.bytes);
        (first.bytes, world.bodies().unwrap(), world.contacts().unwrap())
    });
    // The CPU never preallocates, so the two runs' capacities need not differ there.
    assert!(small.0 < usual.0 || !backend.is_gpu());
    assert!(small.1 == usual.1 && small.2 == usual.2);
}

/// A hash of the poses, the velocities and the events in their order, for each step.
fn trace(backend: &Backend, side: u32, steps: u32) -> Vec<String> {
    let mut world: World = grounded(backend, 0.5);
    let mut bodies: Vec<_> = lattice(side, side, 1.5, vec3(0.3, 0.0, 0.2)).collect();
    bodies.iter_mut().for_each(|body| body.colliders[0].contact_events = Some(0.0));
    let (count, mut heard) = (world.add_bodies(bodies).unwrap().len(), 0);
    let line = |_| {
        run(&mut world, 1);
        let (state, events) = (world.state_hash().unwrap(), world.take_events());
        heard += events.contacts().len();
        format!("{state:x} {:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{events:?}")))
    };
    let lines = (0..steps).map(line).collect();
    assert!(heard > count);
    lines
}

/// The calling test reruns itself in fresh processes. This variable gives each the file for its trace.
const TRACE: &str = "TUMBLE3D_TEST_TRACE";
const THREADS: &str = "TUMBLE3D_TEST_THREADS";

fn repeats_in_fresh_processes(backend: &Backend, side: u32, steps: u32, gpu_runs: usize) {
    if let (Some(file), Ok(count)) = (std::env::var_os(TRACE), std::env::var(THREADS)) {
        let backend = if backend.is_gpu() { backend.clone() } else { threads(count.parse().unwrap()) };
        return std::fs::write(file, trace(&backend, side, steps).join("\n")).unwrap();
    }
    let (folder, test, mut first) = (tempfile::tempdir().unwrap(), std::thread::current(), None);
    for (run, count) in if backend.is_gpu() { vec![1; gpu_runs] } else { vec![1, 4, 16] }.into_iter().enumerate() {
        let file = folder.path().join(run.to_string());
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([test.name().unwrap(), "--exact", "--include-ignored"]);
        let output = child.env(TRACE, &file).env(THREADS, count.to_string()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        let trace = std::fs::read_to_string(file).unwrap();
        assert_eq!(trace.lines().count(), steps as usize);
        let parting = first.get_or_insert_with(|| trace.clone()).lines().zip(trace.lines()).position(|(a, b)| a != b);
        assert_eq!(parting, None, "the step in which run {run} left the first");
        println!("run {run} ends in {}", trace.lines().last().unwrap());
    }
}

#[test]
#[ignore = "takes about an hour on a software adapter"]
fn ten_thousand_bodies_that_tumble_stay_in_their_pit() {
    pile_in_a_pit(&Backend::cpu(), 25, 16, TUMBLING, 1200);
    #[cfg(feature = "gpu")]
    pile_in_a_pit(&gpu(), 25, 16, TUMBLING, 1200);
}

on_both! {
    fn a_small_pile_stays_in_its_pit(backend) {
        pile_in_a_pit(backend, 7, 6, TUMBLING, 80);
    }

    #[ignore = "a minute and a half on a software adapter"]
    fn ten_thousand_body_pile(backend) {
        pile_in_a_pit(backend, 25, 16, Vec3::ZERO, 1200);
    }

    fn short_runs_repeat_exactly(backend) {
        repeats_in_fresh_processes(backend, 4, 100, 2);
    }

    #[ignore = "a quarter of an hour on a software adapter"]
    fn runs_repeat_exactly(backend) {
        repeats_in_fresh_processes(backend, 10, 1000, 10);
    }
}
