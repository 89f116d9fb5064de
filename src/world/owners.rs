//! Maps collider slots to users' colliders, both now and for past steps whose events have not arrived yet.

use crate::ColliderRef;
use std::collections::BTreeMap;

/// A user's collider, and whether it is a sensor.
type Owner = (ColliderRef, bool);

#[derive(Debug, Clone, Default)]
pub struct Owners {
    /// Each slot's current owner. A free slot keeps its last one.
    now: Vec<Owner>,
    /// Former owners, by slot and by the first epoch in which they no longer owned it.
    former: BTreeMap<(u32, u64), Owner>,
}

impl Owners {
    pub fn now(&self, slot: u32) -> ColliderRef {
        self.now[slot as usize].0
    }

    pub fn during(&self, slot: u32, epoch: u64) -> Owner {
        let former = self.former.range((slot, epoch + 1)..=(slot, u64::MAX)).next();
        former.map_or(self.now[slot as usize], |(_, &owner)| owner)
    }

    pub fn set(&mut self, slot: u32, owner: Owner, epoch: u64) {
        self.now.resize(self.now.len().max(slot as usize + 1), owner);
        let old = std::mem::replace(&mut self.now[slot as usize], owner);
        if old != owner {
            self.former.entry((slot, epoch)).or_insert(old);
        }
    }

    pub fn truncate(&mut self, slots: usize) {
        crate::memory::cut(&mut self.now, slots);
    }

    /// Drops the owners that only epochs before this one could ask for.
    pub fn forget_before(&mut self, epoch: u64) {
        self.former.retain(|&(_, until), _| until > epoch);
    }
}
