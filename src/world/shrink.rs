//! Gives memory back after most bodies have been removed.
//!
//! A step sorts the free lists, so that the lowest slots are reused first. The free slots after the last used one can then be
//! *retired*: only their counters are kept, and they come back in the same order as if they had stayed. So shrinking changes no result.

use super::World;
use super::{registry::Registry, statics::Statics};
use crate::Result;
use crate::memory::cut;
use crate::state::{Carried, NONE, STATIC};

/// A step shrinks the world once at least this many bodies have gone, about 10 MB's worth, and this many for each that is left.
const MIN_GONE: usize = 4096;
const GONE_FOR_EACH: usize = 3;

/// # Memory
impl World {
    /// Frees the memory that removed bodies have left behind, once a step has followed their removal. It changes no handle
    /// and no result. On a GPU it waits for the queued steps.
    ///
    /// A step does this by itself when three quarters of a large world have gone, except on a GPU with render buffers. A
    /// slot below that of some body keeps about 1 KB, and so do all slots once the world has saved a checkpoint.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        self.engine.wait()?;
        self.read_event_buffers();
        let mut carried = self.engine.carried()?;
        // The seams beside a removed box are found from its place in the static BVH.
        self.registry.update_statics();
        let slots = self.registry.retire_free_slots(&carried);
        carried.motion.truncate(slots);
        (self.registry.most_bodies, self.poses, self.trees) = (self.registry.len(), Vec::new(), Default::default());
        self.watched = None;
        self.start_from(carried);
        Ok(())
    }

    /// Shrinks the world before a step, if its bodies have become few and that needs no wait in a renderer's frame.
    pub(super) fn shrink_if_sparse(&mut self) -> Result<()> {
        #[cfg(feature = "gpu")]
        if self.backend.is_gpu() && self.stage.is_some() {
            return Ok(());
        }
        // The bodies that have just been removed still count, since this step has to end their contacts.
        let bodies = self.registry.len() + self.registry.changes.bodies.len();
        let gone = self.registry.most_bodies.saturating_sub(bodies);
        if gone >= MIN_GONE.max(GONE_FOR_EACH * bodies) { self.shrink_to_fit() } else { Ok(()) }
    }
}

impl Registry {
    pub fn sort_free_slots(&mut self) {
        for free in [&mut self.free_bodies, &mut self.free_colliders] {
            // A stable sort only merges the few new slots in, but allocates.
            if !free.is_sorted_by(|a, b| a > b) {
                free.sort_by(|a, b| b.cmp(a));
            }
        }
    }

    /// Retires the last slots that are free, next in line, and named by nothing. Returns the number of body slots left.
    fn retire_free_slots(&mut self, Carried { motion, manifolds, .. }: &Carried) -> usize {
        if self.body_edits.is_marked() {
            return self.slots.len();
        }
        let wheels = motion.caches.wheels.iter().filter(|it| it.ground != NONE).map(|it| [it.ground, it.collider]);
        // A renderer's buffers have yet to learn of an edited body.
        let edited = self.changes.bodies.iter().map(|&body| [body, 0]);
        let named = manifolds.iter().map(|it| [it.body_a.max(it.body_b), it.a.max(it.b)]).chain(wheels).chain(edited);
        let [bodies, colliders] = named.fold([0; 2], |ends, slots| [0, 1].map(|i| ends[i].max(slots[i] as usize + 1)));
        let end = |free: &mut Vec<u32>, count: usize, least: usize| {
            let retired =
                free.iter().zip((least..count).rev()).take_while(|&(&slot, last)| slot as usize == last).count();
            *free = free[retired..].to_vec();
            count - retired
        };
        let bodies = end(&mut self.free_bodies, self.slots.len(), bodies);
        let colliders = end(&mut self.free_colliders, self.model.colliders.len(), colliders);
        self.retired_bodies.extend(self.slots.drain(bodies..).rev().map(|slot| slot.generation));
        self.retired_colliders.extend(self.model.colliders.drain(colliders..).rev().map(|it| it.revision));
        self.slots.shrink_to_fit();
        self.model.colliders.shrink_to_fit();
        cut(&mut self.model.bodies, bodies);
        cut(&mut self.model.shapes, colliders);
        self.owners.truncate(colliders);
        self.instances.truncate(colliders);
        // The static BVH may have empty boxes that name retired slots.
        let fixed = (0..colliders as u32).filter(|&slot| self.model.colliders[slot as usize].kind == STATIC);
        self.statics = Statics::default();
        self.statics.stale.extend(fixed);
        self.model.statics = Default::default();
        bodies
    }
}
