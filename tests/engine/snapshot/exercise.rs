//! Uses a snapshot's contents in every way that a program might. Errors are fine here, but panics are not.
//!
//! The fuzzer includes this module too.

use tumble3d::character::Characters;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::render::Overlays;
use tumble3d::scenes::Play;
use tumble3d::spring::{RigDesc, Springs};
use tumble3d::{Backend, BodyDesc, BodyKind, Controls, JointDesc, Savable, Shape, Snapshot, World};

/// Corrects a snapshot's length and checksum.
pub fn seal(bytes: &mut [u8]) {
    let length = bytes.len();
    if length >= 24 {
        bytes[12..20].copy_from_slice(&(length as u64).to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..length - 4]);
        bytes[length - 4..].copy_from_slice(&checksum.to_le_bytes());
    }
}

/// Loads the first part of type `T`. A part that is accepted must be accepted again after it has been saved.
fn part<T: Savable>(snapshot: &Snapshot, backend: &Backend) -> Option<T> {
    let part = snapshot.get(snapshot.names::<T>().next()?, backend).ok()?;
    let mut again = Snapshot::new();
    again.put("", &part).unwrap();
    again.get::<T>("", &Backend::cpu()).map(drop).unwrap();
    Some(part)
}

/// Returns whether the bytes hold a world that was accepted.
pub fn exercise(bytes: &[u8], backend: &Backend) -> bool {
    let Ok(snapshot) = Snapshot::from_bytes("input", bytes) else { return false };
    let saved: Option<World> = part(&snapshot, backend);
    let (is_accepted, mut world) = (saved.is_some(), saved.unwrap_or_else(|| World::on(backend)));
    // A user may ask for any number of iterations, so a slow step is not a bug.
    let settings = world.settings();
    let options = settings.solver_options.iterations(settings.solver_options.most_iterations().min(10));
    _ = world.set_settings(settings.substeps(settings.substeps.min(4)).solver_options(options));
    let (mut characters, mut springs) = (part::<Characters>(&snapshot, backend), part::<Springs>(&snapshot, backend));
    let mut play = part::<Play>(&snapshot, backend);
    #[cfg(feature = "gltf")]
    let mut loaded = part::<tumble3d::io::Loaded>(&snapshot, backend);
    read(&mut world);
    for round in 0..3 {
        characters.iter_mut().for_each(|characters| _ = characters.update(&mut world));
        springs.iter_mut().for_each(|springs| swing(springs, &world, round));
        play.iter_mut().for_each(|play| _ = play.drive(&mut world));
        #[cfg(feature = "gltf")]
        if let Some(loaded) = &mut loaded {
            _ = (loaded.drive(&mut world), loaded.pose(&world), loaded.trigger_events(&world.take_events()));
        }
        _ = world.step();
        edit(&mut world, round);
    }
    _ = world.step();
    read(&mut world);
    is_accepted
}

fn read(world: &mut World) {
    _ = (world.take_events(), world.contacts(), world.latest(), world.poses().map(drop));
    _ = world.debug_lines(Overlays::default().contacts().bounds().velocities().joints());
    for body in world.handles() {
        _ = (world.description(body), world.wheel_states(body), world.overlaps_of(body));
    }
    if let Ok(view) = world.query() {
        _ = view.cast_ray_all(Ray::new([0.1, 9.0, 0.1], Vec3::NEG_Y, 20.0), &Filter::default());
        _ = view.nearest(Vec3::ONE, 20.0, &Filter::default());
    }
}

fn edit(world: &mut World, round: usize) {
    let new = world.add_body(BodyDesc::dynamic(Shape::cuboid(0.3, 0.3, 0.3)).position(Vec3::Y)).unwrap();
    for (number, body) in world.handles().enumerate().collect::<Vec<_>>() {
        _ = match (number + 3 * round) % 11 {
            0 => world.wake(body),
            1 => world.apply_impulse(body, Vec3::ONE),
            2 => world.set_controls(body, Controls::default().throttle(1.0)),
            3 => world.add_joint(body, new, JointDesc::weld(Vec3::ZERO)).map(drop),
            4 => world.set_colliders(body, [Shape::sphere(0.4)]),
            5 => world.set_kind(body, BodyKind::Static),
            6 => world.set_position(body, Vec3::Y),
            7 => world.is_enabled(body).and_then(|enabled| world.set_enabled(body, !enabled)),
            8 => world.add_collider(body, Shape::sphere(0.2)).map(drop),
            9 => world.colliders_of(body).unwrap().into_iter().try_for_each(|it| world.remove_collider(it)),
            _ => world.remove_body(body),
        };
    }
}

fn swing(springs: &mut Springs, world: &World, round: usize) {
    _ = (springs.follow(world), springs.update(std::time::Duration::from_millis(25)));
    for rig in springs.rigs().collect::<Vec<_>>() {
        let desc: RigDesc = springs.description(rig).unwrap().clone();
        (0..desc.nodes.len()).for_each(|node| _ = springs.swung_pose(rig, node));
        _ = match round {
            0 => springs.teleport(rig, Vec3::X, Quat::IDENTITY),
            _ => springs.remove(rig).and_then(|()| springs.add(&desc).map(drop)),
        };
    }
}
