//! A steady step on the CPU allocates nothing.

use crate::support::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tumble3d::Backend;
use tumble3d::rayon::ThreadPoolBuilder;

thread_local!(static WATCHED: Cell<bool> = const { Cell::new(false) });
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counter;

// SAFETY: every call goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if WATCHED.get() {
            ALLOCATIONS.fetch_add(1, Relaxed);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System.alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static COUNTER: Counter = Counter;

#[test]
fn a_steady_step_allocates_nothing() {
    for (name, threads) in [("wall:10", 1), ("walls:30", 2), ("pile:400", 2)] {
        let pool = ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| WATCHED.set(true)).build().unwrap();
        // From inside the pool, since rayon's own queue for outside callers allocates now and then.
        pool.install(|| {
            let mut world = scene(&Backend::cpu(), name);
            run(&mut world, 900);
            let before = ALLOCATIONS.load(Relaxed);
            run(&mut world, 100);
            assert!(before > 0);
            assert_eq!(ALLOCATIONS.load(Relaxed), before, "{name}");
        });
    }
}
