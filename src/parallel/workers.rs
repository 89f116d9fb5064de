//! A pool's threads, held for a whole step.
//!
//! A step has about 60 loops, most of them shorter than a thread's wake-up time. So one thread leads, and the helpers
//! spin until its next loop. A loop waits only for helpers that have joined it, so a busy pool cannot stall a loop. But
//! a step needs a free pool thread to start, and its end waits for any other job that an idle helper has taken up.

use rayon::{ThreadPool, Yield};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{RwLock, RwLockWriteGuard, TryLockError};
use std::time::{Duration, Instant};

/// Spin iterations before a thread starts to yield its core: a few microseconds.
const SPINS: u32 = 100;
/// After this long without a loop, a helper runs the pool's other jobs, or sleeps for this long.
const IDLE_TIME: Duration = Duration::from_micros(300);

/// The closure that each thread calls to work on a loop.
type Job<'a> = &'a (dyn Fn() + Sync);

pub struct Workers {
    pub threads: usize,
    /// The current loop. Helpers hold the read lock while they work.
    job: RwLock<Option<Job<'static>>>,
    is_busy: AtomicBool,
    signals: Signals,
}

/// The flags that idle helpers poll, on their own cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Signals {
    loops: AtomicUsize,
    is_done: AtomicBool,
}

/// A scope guard: calls a function when it is dropped, including during a panic.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Workers {
    pub fn start<T: Send>(pool: Option<&ThreadPool>, threads: usize, work: impl FnOnce(&Self) -> T + Send) -> T {
        let workers = Self { threads, job: RwLock::new(None), is_busy: false.into(), signals: Signals::default() };
        let lead = || {
            let _done = Finally(|| workers.signals.is_done.store(true, Relaxed));
            work(&workers)
        };
        let both = || rayon::join(lead, || workers.spawn_helpers(threads - 1)).0;
        match pool {
            Some(pool) => pool.install(both),
            None => both(),
        }
    }

    /// Runs `job` on the leader and on each helper that arrives in time. Returns once they have all finished.
    pub fn run(&self, job: Job<'_>) {
        if self.is_busy.swap(true, Acquire) {
            return job();
        }
        let _take_back = Finally(|| {
            *self.lock() = None;
            self.is_busy.store(false, Release);
        });
        // SAFETY: helpers use `job` only under the lock, and the guard clears it under the lock on every exit path.
        *self.lock() = Some(unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) });
        self.signals.loops.fetch_add(1, Release);
        job();
    }

    /// Spins for the write lock, as `RwLock::write` would put the leader to sleep.
    fn lock(&self) -> RwLockWriteGuard<'_, Option<Job<'static>>> {
        let mut rounds = 0;
        loop {
            match self.job.try_write() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(guard)) => return guard.into_inner(),
                Err(TryLockError::WouldBlock) => _ = pause(&mut rounds),
            }
        }
    }

    /// Spawns this many helper jobs on the pool.
    fn spawn_helpers(&self, count: usize) {
        match count {
            1 => self.help(),
            _ => _ = rayon::join(|| self.spawn_helpers(count / 2), || self.spawn_helpers(count.div_ceil(2))),
        }
    }

    fn help(&self) {
        let (mut seen, mut rounds, mut idle_since) = (0, 0, None);
        while !self.signals.is_done.load(Relaxed) {
            if seen != self.signals.loops.load(Acquire) {
                (seen, rounds, idle_since) = (self.signals.loops.load(Acquire), 0, None);
                // If the leader has the lock, that loop is over.
                if let Ok(job) = self.job.try_read() {
                    job.iter().for_each(|job| job());
                }
            } else if pause(&mut rounds)
                && idle_since.get_or_insert_with(Instant::now).elapsed() > IDLE_TIME
                && rayon::yield_now() != Some(Yield::Executed)
            {
                std::thread::sleep(IDLE_TIME);
            }
        }
    }
}

/// One iteration of a spin wait. Returns whether the wait has passed `SPINS`.
fn pause(rounds: &mut u32) -> bool {
    *rounds = rounds.saturating_add(1);
    if *rounds > SPINS {
        std::thread::yield_now()
    } else {
        std::hint::spin_loop()
    }
    *rounds > SPINS
}
