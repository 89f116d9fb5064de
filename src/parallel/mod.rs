//! Parallel for loops, on a rayon pool or on the calling thread where that is faster. Results never depend on which.

mod shares;
mod workers;

use rayon::{ThreadPool, prelude::*};
use workers::Workers;

#[derive(Clone, Copy)]
pub enum Parallel<'a> {
    Serial,
    Pool(&'a Workers),
}

impl Parallel<'_> {
    /// Runs `work` with the threads of `pool` (rayon's current pool for `None`), if `worth_it` and there are several.
    ///
    /// `work` must not wait on rayon: its thread could then pick up a helper job, and wait for itself.
    pub fn enter<T: Send>(pool: Option<&ThreadPool>, worth_it: bool, work: impl FnOnce(Parallel<'_>) -> T + Send) -> T {
        let threads = || pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads);
        if !worth_it || threads() == 1 {
            return work(Parallel::Serial);
        }
        Workers::start(pool, threads(), |workers| work(Parallel::Pool(workers)))
    }

    /// Calls `work` for each item, with at least `grain` items per task. Nested loops run serially.
    pub fn for_each<I: IndexedParallelIterator>(self, items: I, grain: usize, work: impl Fn(I::Item) + Sync) {
        let len = items.len();
        let workers = match self {
            Self::Pool(workers) if len >= 2 * grain => Some(workers),
            _ => None,
        };
        items.with_producer(shares::Loop { workers, len, grain, work });
    }

    /// Orders items by recursive halving: `split` partitions a run at an index, and `finish` orders one run serially.
    ///
    /// A run is split at the largest power of two below its length, while it exceeds `grain` and threads are idle.
    pub fn halve<T: Send>(
        self,
        items: &mut [T],
        grain: usize,
        split: impl Fn(&mut [T], usize) + Sync,
        finish: impl Fn(&mut [T]) + Sync,
    ) {
        let mut span = items.len().next_power_of_two();
        while span > grain && self.threads() > 1 && items.len() < 2 * span * self.threads() {
            let half = span / 2;
            self.for_each(items.par_chunks_mut(span), 1, |run| {
                if run.len() > half {
                    split(run, half);
                }
            });
            span = half;
        }
        self.for_each(items.par_chunks_mut(span), 1, finish);
    }

    pub fn threads(self) -> usize {
        match self {
            Self::Serial => 1,
            Self::Pool(workers) => workers.threads,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    fn pool(threads: usize) -> ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
    }

    #[test]
    fn every_item_is_visited_once_while_loops_nest_and_steps_share_a_pool() {
        for pool in [2, 3, 20].map(pool) {
            let run = |seed| {
                let mut rng = fastrand::Rng::with_seed(seed);
                Parallel::enter(Some(&pool), true, |parallel| {
                    for _ in 0..50 {
                        let counts: Vec<_> = (0..rng.usize(..500)).map(|_| AtomicU32::new(0)).collect();
                        parallel.for_each(counts.par_chunks(5), rng.usize(1..9), |counts| {
                            parallel.for_each(counts.par_iter(), 1, |count| _ = count.fetch_add(1, Relaxed));
                        });
                        assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
                    }
                });
            };
            run(0);
            pool.install(|| (1..9).into_par_iter().for_each(run));
        }
    }

    #[test]
    fn a_caller_does_the_work_itself_while_every_thread_is_busy() {
        let (pool, gate) = (pool(2), std::sync::Arc::new(std::sync::Barrier::new(3)));
        let shared = gate.clone();
        pool.spawn_broadcast(move |_| (0..2).for_each(|_| _ = shared.wait()));
        gate.wait();
        let count = AtomicU32::new(0);
        Parallel::enter(Some(&pool), true, |parallel| {
            parallel.for_each((0..100).into_par_iter(), 1, |_| _ = count.fetch_add(1, Relaxed));
        });
        gate.wait();
        assert_eq!(count.into_inner(), 100);
    }

    #[test]
    fn halving_sorts() {
        Parallel::enter(Some(&pool(3)), true, |parallel| {
            for len in [0, 1, 16, 17, 100, 1024, 1025, 3000] {
                let mut items: Vec<_> = (0..len).map(|i| i * 7919 % len).collect();
                parallel.halve(&mut items, 16, |run, half| _ = run.select_nth_unstable(half), <[_]>::sort_unstable);
                assert!(items.into_iter().eq(0..len));
            }
        });
    }

    #[test]
    fn a_helpers_panic_reaches_a_caller_outside_the_pool() {
        let both = std::sync::Barrier::new(2);
        let work = |_| {
            both.wait();
            assert!(rayon::current_thread_index().is_none());
        };
        let each = |parallel: Parallel<'_>| parallel.for_each((0..2).into_par_iter(), 1, work);
        assert!(catch_unwind(AssertUnwindSafe(|| Parallel::enter(Some(&pool(2)), true, each))).is_err());
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller() {
        let pool = pool(3);
        for bad in 0..60 {
            let each =
                |parallel: Parallel<'_>| parallel.for_each((0..60).into_par_iter(), 1, |item| assert_ne!(item, bad));
            assert!(catch_unwind(AssertUnwindSafe(|| Parallel::enter(Some(&pool), true, each))).is_err());
        }
    }
}
