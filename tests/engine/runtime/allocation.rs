//! A steady step on the CPU allocates nothing.

use crate::support::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tumble3d::Backend;
use tumble3d::rayon::ThreadPoolBuilder;

thread_local!(static WATCHED: Cell<bool> = const { Cell::new(false) });
thread_local!(static HEAP: Cell<isize> = const { Cell::new(0) });
thread_local!(static PEAK: Cell<isize> = const { Cell::new(0) });
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
/// The tests share the allocation count, so they run one at a time.
static ALONE: std::sync::Mutex<()> = std::sync::Mutex::new(());

/// The bytes that this thread has allocated, less those that it has freed.
pub fn heap() -> isize {
    HEAP.get()
}

/// The peak number of bytes that `work` holds on this thread.
pub fn peak_of(work: impl FnOnce()) -> usize {
    let before = heap();
    PEAK.set(before);
    work();
    (PEAK.get() - before) as usize
}

struct Counter;

// SAFETY: every call goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if WATCHED.get() {
            ALLOCATIONS.fetch_add(1, Relaxed);
        }
        HEAP.set(HEAP.get() + layout.size() as isize);
        PEAK.set(PEAK.get().max(HEAP.get()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.set(HEAP.get() - layout.size() as isize);
        // SAFETY: the pointer came from `System.alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static COUNTER: Counter = Counter;

#[test]
fn a_steady_step_allocates_nothing() {
    let _alone = ALONE.lock();
    for (name, threads) in [("wall:10", 1), ("walls:30", 2), ("pile:400", 2)] {
        let pool = ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| WATCHED.set(true)).build().unwrap();
        // Run inside the pool, since rayon's queue for outside callers allocates now and then.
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

#[test]
fn a_steady_update_of_spring_bones_allocates_nothing() {
    let _alone = ALONE.lock();
    let pool = ThreadPoolBuilder::new().num_threads(2).start_handler(|_| WATCHED.set(true)).build().unwrap();
    pool.install(|| {
        let mut springs = tumble3d::spring::Springs::on(&Backend::cpu());
        let desc = &tumble3d::scenes::Scene::named("hair:400").unwrap().rigs[0].desc;
        let rigs = [(); 2].map(|()| springs.add(desc).unwrap());
        let mut frames = |frames: std::ops::Range<u32>| {
            for (frame, rig) in frames.zip(rigs.into_iter().cycle()) {
                let place = [0.0, 0.001 * frame as f32, 0.0];
                springs.set_root(rig, place, Default::default()).unwrap();
                springs.set_pose(rig, 2, tumble3d::spring::Transform::at(place)).unwrap();
                springs.update(std::time::Duration::from_millis(5 * u64::from(frame % 9))).unwrap();
            }
            ALLOCATIONS.load(Relaxed)
        };
        assert_eq!(frames(0..10), frames(10..100));
    });
}
