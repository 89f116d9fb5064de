//! A pool's threads, held for a whole step.
//!
//! A step has about 60 loops, most of them shorter than the time that it takes to wake a thread. So one thread leads, and
//! the others watch for its next loop. It waits only for those that have begun on one, so a busy pool cannot stall it.

use rayon::{ThreadPool, Yield};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{RwLock, RwLockWriteGuard, TryLockError};
use std::time::{Duration, Instant};

/// Rounds of waiting before a thread offers its core to others: a few microseconds.
const SPINS: u32 = 100;
/// After this long with no loop, a helper takes the pool's other jobs, or naps for this long.
const PATIENCE: Duration = Duration::from_micros(300);

/// What each thread calls to take its part in a loop.
type Part<'a> = &'a (dyn Fn() + Sync);

pub struct Workers {
    pub threads: usize,
    /// Helpers hold this for reading while they work.
    part: RwLock<Option<Part<'static>>>,
    is_busy: AtomicBool,
    signals: Signals,
}

/// What idle helpers watch, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Signals {
    loops: AtomicUsize,
    is_dismissed: AtomicBool,
}

/// Calls a function as it is dropped, and so also in a panic.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Workers {
    pub fn hire<T: Send>(pool: Option<&ThreadPool>, threads: usize, work: impl FnOnce(&Self) -> T + Send) -> T {
        let workers = Self { threads, part: RwLock::new(None), is_busy: false.into(), signals: Signals::default() };
        let lead = || {
            let _dismiss = Finally(|| workers.signals.is_dismissed.store(true, Relaxed));
            work(&workers)
        };
        let both = || rayon::join(lead, || workers.offer(threads - 1)).0;
        match pool {
            Some(pool) => pool.install(both),
            None => both(),
        }
    }

    /// Has the leader, and each helper that comes in time, take a part. Returns once all of those are done.
    pub fn run(&self, part: Part<'_>) {
        if self.is_busy.swap(true, Acquire) {
            return part();
        }
        let _take_back = Finally(|| {
            *self.lock() = None;
            self.is_busy.store(false, Release);
        });
        // SAFETY: helpers use it only under the lock, and it is taken back under that before this call ends in any way.
        *self.lock() = Some(unsafe { std::mem::transmute::<Part<'_>, Part<'static>>(part) });
        self.signals.loops.fetch_add(1, Release);
        part();
    }

    /// `RwLock::write` would put the leader to sleep.
    fn lock(&self) -> RwLockWriteGuard<'_, Option<Part<'static>>> {
        let mut rounds = 0;
        loop {
            match self.part.try_write() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(guard)) => return guard.into_inner(),
                Err(TryLockError::WouldBlock) => _ = pause(&mut rounds),
            }
        }
    }

    /// Offers the pool this many places as a helper.
    fn offer(&self, places: usize) {
        match places {
            1 => self.help(),
            _ => _ = rayon::join(|| self.offer(places / 2), || self.offer(places.div_ceil(2))),
        }
    }

    fn help(&self) {
        let (mut seen, mut rounds, mut idle_since) = (0, 0, None);
        while !self.signals.is_dismissed.load(Relaxed) {
            if seen != self.signals.loops.load(Acquire) {
                (seen, rounds, idle_since) = (self.signals.loops.load(Acquire), 0, None);
                // If the leader has the lock, that loop is over.
                if let Ok(part) = self.part.try_read() {
                    part.iter().for_each(|part| part());
                }
            } else if pause(&mut rounds)
                && idle_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
                && rayon::yield_now() != Some(Yield::Executed)
            {
                std::thread::sleep(PATIENCE);
            }
        }
    }
}

/// One round of a wait. Returns whether that has grown long.
fn pause(rounds: &mut u32) -> bool {
    *rounds = rounds.saturating_add(1);
    if *rounds > SPINS {
        std::thread::yield_now()
    } else {
        std::hint::spin_loop()
    }
    *rounds > SPINS
}
