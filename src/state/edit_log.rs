//! A log of edited slots, from which a checkpoint learns what has changed since it was saved.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The log is emptied once it has this many entries. A checkpoint from before that copies every slot.
const MAX_ENTRIES: usize = 1 << 16;

#[derive(Debug)]
pub struct EditLog {
    /// Where `slots` begins.
    start: LogMark,
    slots: Vec<u32>,
    /// Until a mark has been taken, nothing can ask for the entries, so none is kept.
    is_marked: AtomicBool,
}

/// A place in one log. The default is in none.
#[derive(Debug, Clone, Copy, Default)]
pub struct LogMark {
    log: u64,
    entries: u64,
}

impl EditLog {
    pub fn push(&mut self, slot: u32) {
        if self.slots.len() == MAX_ENTRIES {
            self.start = self.mark();
            self.slots.clear();
        }
        self.slots.extend(self.is_marked.get_mut().then_some(slot));
    }

    pub fn mark(&self) -> LogMark {
        self.is_marked.store(true, Relaxed);
        LogMark { entries: self.start.entries + self.slots.len() as u64, ..self.start }
    }

    pub fn is_marked(&self) -> bool {
        self.is_marked.load(Relaxed)
    }

    pub fn has(&self, mark: LogMark) -> bool {
        mark.log == self.start.log
    }

    /// The slots that have been edited since a mark, in rising order. If that is not known, all `count` of them.
    pub fn since(&self, mark: LogMark, count: usize) -> Vec<u32> {
        let Some(skipped) = mark.entries.checked_sub(self.start.entries).filter(|_| self.has(mark)) else {
            return (0..count as u32).collect();
        };
        let mut slots = self.slots[skipped as usize..].to_vec();
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}

impl Default for EditLog {
    fn default() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let start = LogMark { log: LAST.fetch_add(1, Relaxed) + 1, entries: 0 };
        Self { start, slots: Vec::new(), is_marked: false.into() }
    }
}

/// A copy of a world has a history of its own.
impl Clone for EditLog {
    fn clone(&self) -> Self {
        Self::default()
    }
}
