//! The wake phase: wakes the islands that were touched, and lists what the solver has to move.
//!
//! An island's manifolds were kept as it fell asleep, and nothing in it has moved since. So it takes part in this very
//! step, with its loads. `shaders/islands/wake.wgsl` is its twin.

use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Step, fit};
use crate::memory::bytes_of;
use crate::state::{Motion, NONE, SENSOR};
use rayon::prelude::*;

#[derive(Default)]
pub struct Wake {
    /// The slot of each of the solver's bodies, in rising order. The first is `NONE`, and stands for all that are still.
    pub slots: Vec<u32>,
    /// Each slot's place in that list.
    pub indices: Vec<u32>,
    /// Whether that list differs from the last step's.
    pub others: bool,
    /// Whether any constraint has slack.
    pub hidden_depth: bool,
    /// The islands that are to wake. The ties add theirs before this phase.
    pub requests: Vec<u32>,
    before: Vec<u32>,
}

impl Wake {
    /// Returns whether the bodies or the constraints differ from the last step's.
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, contacts: &mut Contacts) -> bool {
        contacts.blocks.iter_mut().for_each(|block| self.requests.append(&mut block.requests));
        self.requests.sort_unstable();
        std::mem::swap(&mut self.slots, &mut self.before);
        self.slots.clear();
        self.slots.push(NONE);
        for slot in step.model.moving_bodies.iter() {
            let velocity = &mut motion.velocities[slot as usize];
            if velocity.island().is_some_and(|island| self.requests.binary_search(&island).is_ok()) {
                velocity.rest = step.stamp;
            }
            if velocity.rest == step.stamp {
                self.slots.push(slot);
            }
        }
        self.requests.clear();

        let others = self.slots != self.before;
        self.others = others;
        fit(&mut self.indices, step.model.bodies.len());
        if others {
            self.before.iter().skip(1).for_each(|&slot| self.indices[slot as usize] = 0);
            (0..).zip(&self.slots).skip(1).for_each(|(index, &slot)| self.indices[slot as usize] = index);
        }
        step.parallel.for_each(contacts.blocks.par_iter_mut(), 4, |block| {
            if others || block.changed {
                let moves = |body: u32| self.indices[body as usize] != 0;
                let mut index = 0;
                block.solved.clear();
                block.hidden_depth = false;
                for pair in block.manifolds.chunk_by(|x, y| x.key() == y.key()) {
                    let indices = index..index + pair.len() as u32;
                    index = indices.end;
                    if pair[0].state & SENSOR == 0 && (moves(pair[0].body_a) || moves(pair[0].body_b)) {
                        block.solved.extend(indices.map(|index| (index, pair.len() as f32)));
                        block.hidden_depth |= pair.iter().any(|manifold| manifold.hidden_depth > 0.0);
                    }
                }
            }
        });
        contacts.number();
        self.hidden_depth = contacts.blocks.iter().any(|block| block.hidden_depth);
        others || contacts.blocks.iter().any(|block| block.changed)
    }

    /// Zero for a body that is still, and for `NONE`.
    pub fn index(&self, body: u32) -> u32 {
        self.indices.get(body as usize).copied().unwrap_or(0)
    }

    /// The solver's bodies, less the one that stands for the rest.
    pub fn awake(&self) -> usize {
        self.slots.len().saturating_sub(1)
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.slots) + bytes_of(&self.indices) + bytes_of(&self.before)
    }
}
