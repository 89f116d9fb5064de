//! Saves and restores the carried state in place, at a cost that follows the moving bodies.

use super::Cpu;
use crate::state::{Carried, LogMark, Model, Motion};

/// Copies all but the bodies that are not in `slots`. A slot that `from` lacks becomes empty.
fn copy(from: &Motion, to: &mut Motion, slots: impl Iterator<Item = u32>) {
    let mut empty = Motion::default();
    empty.grow(1);
    to.grow(from.poses.len());
    for slot in slots.map(|slot| slot as usize) {
        let (from, own) = if slot < from.poses.len() { (from, slot) } else { (&empty, 0) };
        let Motion { poses, previous, velocities, forces, sleep_tests, caches: _, steps: _ } = from;
        (to.poses[slot], to.previous[slot], to.velocities[slot]) = (poses[own], previous[own], velocities[own]);
        (to.forces[slot], to.sleep_tests[slot]) = (forces[own], sleep_tests[own]);
    }
    to.caches.clone_from(&from.caches);
    to.steps = from.steps;
}

impl Cpu {
    /// Updates a state that was saved at `mark`, and returns its new mark.
    pub fn save(&self, model: &Model, carried: &mut Carried, mark: LogMark) -> LogMark {
        if !self.edits.has(mark) {
            carried.motion = Motion::default();
        }
        let edited = self.edits.since(mark, self.motion.poses.len());
        copy(&self.motion, &mut carried.motion, edited.into_iter().chain(model.moving_bodies.iter()));
        carried.manifolds.clear();
        self.contacts.blocks.iter().for_each(|block| carried.manifolds.extend_from_slice(&block.manifolds));
        self.edits.mark()
    }

    /// The model has been restored already. The next step must renew every moving collider.
    pub fn restore(&mut self, model: &Model, carried: &Carried, mark: LogMark) {
        let edited = self.edits.since(mark, self.motion.poses.len());
        edited.iter().for_each(|&slot| self.edits.push(slot));
        copy(&carried.motion, &mut self.motion, edited.into_iter().chain(model.moving_bodies.iter()));
        self.contacts.replace(&carried.manifolds);
        (self.groups, self.adjacency, self.event_buffers, self.residual) = Default::default();
        self.stats.steps = self.motion.steps;
    }
}
