//! The wake phase: wakes the islands that were touched, and lists the bodies and manifolds for the solver.
//!
//! A sleeping island keeps its manifolds, and nothing in it moves. So it is solved in the very step that wakes it, with
//! its warm-start forces. The GPU version is `shaders/islands/wake.wgsl`.

use crate::cpu::{Step, fit, narrow_phase::Contacts};
use crate::memory::bytes_of;
use crate::state::{Motion, NONE, SENSOR};
use rayon::prelude::*;

#[derive(Default)]
pub struct Wake {
    /// The slot of each solver body, in ascending order. Entry 0 is `NONE`, and stands for all motionless bodies.
    pub slots: Vec<u32>,
    /// The solver index of each body slot.
    pub indices: Vec<u32>,
    /// Whether `slots` differs from the last step's.
    pub slots_changed: bool,
    /// Whether any solved manifold has hidden depth.
    pub hidden_depth: bool,
    /// The islands to wake. Persistent constraints add their requests before this phase.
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

        self.slots_changed = self.slots != self.before;
        fit(&mut self.indices, step.model.bodies.len());
        if self.slots_changed {
            self.before.iter().skip(1).for_each(|&slot| self.indices[slot as usize] = 0);
            (0..).zip(&self.slots).skip(1).for_each(|(index, &slot)| self.indices[slot as usize] = index);
        }
        step.parallel.for_each(contacts.blocks.par_iter_mut(), 4, |block| {
            if self.slots_changed || block.changed {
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
        self.slots_changed || contacts.blocks.iter().any(|block| block.changed)
    }

    /// A body's solver index: zero for a body that is not moving, and for `NONE`.
    pub fn index(&self, body: u32) -> u32 {
        self.indices.get(body as usize).copied().unwrap_or(0)
    }

    /// The number of solver bodies, not counting entry 0.
    pub fn awake(&self) -> usize {
        self.slots.len().saturating_sub(1)
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.slots) + bytes_of(&self.indices) + bytes_of(&self.before)
    }
}
