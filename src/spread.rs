//! Loops that run on rayon, or on the calling thread where that is faster. No result depends on which.

use rayon::{ThreadPool, prelude::*};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    Serial,
    /// On the rayon pool that the caller is in.
    Parallel,
}

impl Spread {
    /// Runs `work` in a pool, or in rayon's own for `None`, if that is worth it and there is more than one thread.
    ///
    /// Entering the pool once spares every pass a trip through its queue.
    pub fn enter<T: Send>(pool: Option<&ThreadPool>, worth_it: bool, work: impl FnOnce(Self) -> T + Send) -> T {
        if !worth_it || pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads) == 1 {
            return work(Self::Serial);
        }
        match pool {
            Some(pool) => pool.install(|| work(Self::Parallel)),
            None => rayon::scope(|_| work(Self::Parallel)),
        }
    }

    pub fn only_if(self, worth_it: bool) -> Self {
        if worth_it { self } else { Self::Serial }
    }

    /// Calls `work` for each item, with at least `grain` items to a task.
    pub fn each<I: IndexedParallelIterator>(self, items: I, grain: usize, work: impl Fn(I::Item) + Sync + Send) {
        items.with_min_len(if self == Self::Parallel { grain } else { usize::MAX }).for_each(work);
    }

    pub fn join(self, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
        match self {
            Self::Serial => (first(), second()),
            Self::Parallel => rayon::join(first, second),
        };
    }

    pub fn threads(self) -> usize {
        if self == Self::Parallel { rayon::current_num_threads() } else { 1 }
    }
}
