//! A pool's threads, held for a whole step.
//!
//! A step has about 60 loops, most of them shorter than a thread's wake-up time. So one thread leads, and the helpers
//! spin until its next loop. The caller leads, and a loop waits only for helpers that have joined it, so a busy pool
//! cannot stall a step. Only a caller inside the pool waits at the end, for any other job that an idle helper has taken up.

use rayon::{ThreadPool, Yield};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard, TryLockError};
use std::time::{Duration, Instant};
use std::{any::Any, ops::Range};

/// Spin iterations before a thread starts to yield its core: a few microseconds.
const SPINS: u32 = 100;
/// After this long without a loop, a helper runs the pool's other jobs, or sleeps for this long.
const IDLE_TIME: Duration = Duration::from_micros(300);

/// The closure that each thread calls with its number, to work on a loop. The leader's is zero.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
pub struct Workers {
    pub threads: usize,
    /// The current loop. Helpers hold the read lock while they work.
    job: RwLock<Option<Job<'static>>>,
    is_busy: AtomicBool,
    /// A helper's panic, which the leader resumes. A spawned job that unwinds would abort the process.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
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
        let workers = Self { threads, ..Self::default() };
        let lead = |workers: &Self| {
            let _done = Finally(|| workers.signals.is_done.store(true, Relaxed));
            work(workers)
        };
        // A join allocates nothing, but from outside the pool it would wait for a free thread.
        if pool.map_or_else(rayon::current_thread_index, ThreadPool::current_thread_index).is_some() {
            return rayon::join(|| lead(&workers), || workers.spawn_helpers(1..threads)).0;
        }
        let workers = Arc::new(workers);
        let helpers = Arc::clone(&workers);
        let help = move || helpers.spawn_helpers(1..threads);
        match pool {
            Some(pool) => pool.spawn(help),
            None => rayon::spawn(help),
        }
        lead(&workers)
    }

    /// Runs `job` on the leader and on each helper that arrives in time. Returns once they have all finished.
    pub fn run(&self, job: Job<'_>) {
        if self.is_busy.swap(true, Acquire) {
            return job(0);
        }
        let take_back = Finally(|| {
            *self.lock() = None;
            self.is_busy.store(false, Release);
        });
        // SAFETY: helpers use `job` only under the lock, and the guard clears it under the lock on every exit path.
        *self.lock() = Some(unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) });
        self.signals.loops.fetch_add(1, Release);
        job(0);
        drop(take_back);
        if let Some(panic) = self.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
            resume_unwind(panic);
        }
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

    /// Spawns the helpers with these numbers on the pool.
    fn spawn_helpers(&self, numbers: Range<usize>) {
        let middle = numbers.start.midpoint(numbers.end);
        match numbers.len() {
            1 => self.help(numbers.start),
            _ => {
                _ = rayon::join(
                    || self.spawn_helpers(numbers.start..middle),
                    || self.spawn_helpers(middle..numbers.end),
                )
            }
        }
    }

    fn help(&self, number: usize) {
        let (mut seen, mut rounds, mut idle_since) = (0, 0, None);
        while !self.signals.is_done.load(Relaxed) {
            if seen != self.signals.loops.load(Acquire) {
                (seen, rounds, idle_since) = (self.signals.loops.load(Acquire), 0, None);
                // If the leader has the lock, that loop is over.
                if let Ok(job) = self.job.try_read()
                    && let Err(panic) = catch_unwind(AssertUnwindSafe(|| job.iter().for_each(|job| job(number))))
                {
                    *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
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
