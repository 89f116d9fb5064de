//! An array that is allocated in ranges, and tracks which entries have changed.

use bytemuck::Pod;
use std::ops::{Deref, Range};

/// A set of indices, in insertion order.
#[derive(Debug, Clone, Default)]
pub struct IndexSet {
    list: Vec<u32>,
    marked: Vec<bool>,
}

impl IndexSet {
    pub fn mark(&mut self, index: u32) {
        self.marked.resize(self.marked.len().max(index as usize + 1), false);
        if !std::mem::replace(&mut self.marked[index as usize], true) {
            self.list.push(index);
        }
    }

    pub fn has(&self, index: usize) -> bool {
        self.marked.get(index) == Some(&true)
    }

    pub fn clear(&mut self) {
        self.list.drain(..).for_each(|index| self.marked[index as usize] = false);
    }

    pub fn forget(&mut self, range: &Range<u32>) {
        self.list.extract_if(.., |index| range.contains(index)).for_each(|index| self.marked[index as usize] = false);
    }

    pub fn list(&self) -> &[u32] {
        &self.list
    }
}

/// A first-fit range allocator over a vector. Free entries are zeroed, and the vector never shrinks.
#[derive(Debug, Clone)]
pub struct Table<T> {
    items: Vec<T>,
    /// The free ranges: sorted, and never adjacent.
    free: Vec<Range<u32>>,
    pub changed: IndexSet,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { items: Vec::new(), free: Vec::new(), changed: IndexSet::default() }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Pod> Table<T> {
    /// The range that [`insert`](Self::insert) would use for this many items.
    pub fn next_range(&self, count: usize) -> Range<u32> {
        let end = self.items.len() as u32;
        let gap = self.free.iter().find(|gap| gap.len() >= count || gap.end == end);
        let start = gap.map_or(end, |gap| gap.start);
        start..start + count as u32
    }

    pub fn insert(&mut self, items: impl ExactSizeIterator<Item = T>) -> Range<u32> {
        let range = self.next_range(items.len());
        self.free.retain_mut(|gap| {
            gap.start = if gap.start == range.start { range.end } else { gap.start };
            gap.start < gap.end
        });
        self.items.resize(self.items.len().max(range.end as usize), T::zeroed());
        range.clone().zip(items).for_each(|(index, item)| *self.edit(index) = item);
        range
    }

    pub fn remove(&mut self, range: Range<u32>) {
        if range.is_empty() {
            return;
        }
        range.clone().for_each(|index| *self.edit(index) = T::zeroed());
        self.free.insert(self.free.partition_point(|gap| gap.start < range.start), range);
        self.free.dedup_by(|later, earlier| {
            let touch = earlier.end == later.start;
            earlier.end = if touch { later.end } else { earlier.end };
            touch
        });
    }

    pub fn at(&self, index: u32) -> &T {
        &self.items[index as usize]
    }

    pub fn part(&self, range: &Range<u32>) -> &[T] {
        &self.items[range.start as usize..range.end as usize]
    }

    pub fn edit(&mut self, index: u32) -> &mut T {
        self.changed.mark(index);
        &mut self.items[index as usize]
    }

    pub fn bytes(&self) -> u64 {
        crate::memory::bytes_of(&self.items)
    }
}
