//! A queue of numbered work that the device does once and in order. Items stay until they are known to be done.

use std::collections::VecDeque;

pub struct Backlog<T> {
    items: VecDeque<T>,
    /// How many of the items have been recorded into an encoder.
    recorded: usize,
    /// The number of the last finished item. Numbers count from one, and wrap round.
    done: u32,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), recorded: 0, done: 0 }
    }
}

impl<T> Backlog<T> {
    pub fn push(&mut self, item: T) {
        self.items.push_back(item);
    }

    /// The number of the newest item.
    pub fn last(&self) -> u32 {
        self.done.wrapping_add(self.items.len() as u32)
    }

    pub fn done(&self) -> u32 {
        self.done
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.items.iter_mut()
    }

    /// The items that are still to be recorded, each with its number.
    pub fn unrecorded(&self) -> impl ExactSizeIterator<Item = (u32, &T)> {
        self.items.iter().enumerate().skip(self.recorded).map(|(i, item)| (self.done.wrapping_add(i as u32 + 1), item))
    }

    pub fn mark_recorded(&mut self) {
        self.recorded = self.items.len();
    }

    /// Marks every item as unrecorded, so that it is recorded again.
    pub fn rewind(&mut self) {
        self.recorded = 0;
    }

    /// Removes and returns the items up to number `done`, each with its number. A stale `done` changes nothing.
    pub fn finish(&mut self, done: u32) -> impl Iterator<Item = (u32, T)> {
        let before = self.done;
        let count = Some(done.wrapping_sub(self.done) as usize).filter(|&count| count <= self.items.len()).unwrap_or(0);
        (self.done, self.recorded) = (self.done.wrapping_add(count as u32), self.recorded.saturating_sub(count));
        (1..).map(move |i| before.wrapping_add(i)).zip(self.items.drain(..count))
    }
}
