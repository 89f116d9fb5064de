//! Tests running out of memory by making each allocation of a run fail in turn, which a real shortage cannot do.

use super::access::out_of_memory;
use crate::query::{Filter, Ray};
use crate::scenes::Scene;
use crate::{Backend, BodyDesc, ColliderDesc, Error, Result, Shape, World};
use std::cell::Cell;

thread_local! {
    /// How many more allocations succeed before one fails.
    static LEFT: Cell<Option<u32>> = const { Cell::new(None) };
}

pub fn allocate() -> Result<()> {
    match LEFT.replace(LEFT.get().and_then(|left| left.checked_sub(1))) {
        Some(0) => Err(out_of_memory(std::io::Error::from(std::io::ErrorKind::OutOfMemory))),
        _ => Ok(()),
    }
}

fn assert_is_shortage(error: Error) {
    assert!(
        matches!(&error, Error::Gpu(cause) if cause.kind == crate::GpuErrorKind::OutOfMemory && cause.message.contains("out of memory for the")),
        "{error}"
    );
}

/// Retries once after an error, as a program would after freeing some memory.
fn retry<T>(mut call: impl FnMut() -> Result<T>) -> T {
    call().unwrap_or_else(|error| {
        assert_is_shortage(error);
        call().unwrap()
    })
}

/// A run that grows buffers, replays a step, reports events, takes backups, casts rays and reads the state.
fn eventful_run(backend: &Backend, is_drawn: bool) -> (u64, crate::Events) {
    let mut world = World::on(backend);
    world.set_settings(world.settings().substeps(2)).unwrap();
    Scene::named("wall:2").unwrap().add_to(&mut world).unwrap();
    world.back_up_every(2);
    if is_drawn {
        retry(|| world.force_buffer());
    }
    for step in 1..=3 {
        let ball = BodyDesc::dynamic(ColliderDesc::new(Shape::sphere(0.5)).contact_events(0.0));
        let heap = (0..12).map(|i| ball.clone().position([9.0 + 0.01 * i as f32, 0.5, 0.0]));
        world.add_bodies(heap.filter(|_| step == 2)).unwrap();
        // A step that fails may have been queued, or may be left out.
        while retry(|| world.wait().map(|()| world.stats().steps)) < step {
            world.step().unwrap_or_else(assert_is_shortage);
        }
    }
    retry(|| world.cast_rays(&[Ray::new([0.0, 9.0, 0.0], [0.0, -1.0, 0.0], 20.0)], &Filter::new()));
    assert!(world.stats().steps == 3 && world.stats().replays > 0);
    (retry(|| world.state_hash()), world.take_events())
}

#[test]
fn a_shortage_at_any_allocation_loses_nothing() {
    let backend = Backend::gpu().unwrap();
    for is_drawn in [false, true] {
        let expected = eventful_run(&backend, is_drawn);
        let allocations = (0..).find(|&left| {
            LEFT.set(Some(left));
            assert_eq!(eventful_run(&backend, is_drawn), expected, "after {left} allocations");
            LEFT.take().is_some()
        });
        assert!(allocations > Some(100));
    }
}
