//! Divides a loop's items among the workers, with work stealing.
//!
//! A thread starts on the same *share* in every loop, which keeps it cached. Then it steals from other shares' ends.

use super::workers::Workers;
use rayon::iter::plumbing::{Producer, ProducerCallback};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Shares live on the stack. With more workers than this, several threads start on the same share.
const MAX_SHARES: usize = 16;
/// A thread takes a share's remaining items divided by this, so all threads finish within one short task of each other.
const CHUNKS: usize = 4;

pub struct Loop<'a, F> {
    pub workers: Option<&'a Workers>,
    pub len: usize,
    pub grain: usize,
    pub work: F,
}

#[repr(align(128))]
struct Share<P> {
    /// The number of items left. It changes only under the lock.
    left: AtomicUsize,
    items: Mutex<Option<P>>,
}

impl<T, F: Fn(T) + Sync> ProducerCallback<T> for Loop<'_, F> {
    type Output = ();

    fn callback<P: Producer<Item = T>>(self, items: P) {
        let Some(workers) = self.workers else { return self.visit(items) };
        let count = workers.threads.min(MAX_SHARES);
        let mut rest = Some(items);
        let shares: [_; MAX_SHARES] = std::array::from_fn(|index| {
            let left = (index + 1) * self.len / count - index * self.len / count;
            let own;
            (own, rest) = rest.take().filter(|_| index < count).map(|rest| rest.split_at(left)).unzip();
            Share { left: left.into(), items: Mutex::new(own) }
        });
        workers.run(&|thread| {
            for other in 0..count {
                while let Some(items) = shares[(thread + other) % count].take(self.grain, other == 0) {
                    self.visit(items);
                }
            }
        });
    }
}

impl<F> Loop<'_, F> {
    #[inline(never)]
    fn visit<P: Producer>(&self, items: P)
    where
        F: Fn(P::Item),
    {
        items.into_iter().for_each(&self.work);
    }
}

impl<P: Producer> Share<P> {
    fn take(&self, grain: usize, from_start: bool) -> Option<P> {
        if self.left.load(Relaxed) == 0 {
            return None;
        }
        let mut items = self.items.lock().unwrap_or_else(PoisonError::into_inner);
        let had = self.left.load(Relaxed);
        let left = had.saturating_sub(grain.max(had / CHUNKS));
        self.left.store(left, Relaxed);
        let (start, end) = items.take()?.split_at(if from_start { had - left } else { left });
        let (taken, kept) = if from_start { (start, end) } else { (end, start) };
        *items = Some(kept).filter(|_| left > 0);
        Some(taken)
    }
}
