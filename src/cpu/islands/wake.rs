//! The wake phase: wakes the islands that were touched, and lists the bodies and manifolds for the solver.
//!
//! A sleeping island keeps its manifolds, and nothing in it moves. So it is solved in the very step that wakes it, with
//! its warm-start forces. The GPU version is `shaders/islands/wake.wgsl`.

use super::order::IslandOrder;
use crate::cpu::{Step, fit, narrow_phase::Contacts};
use crate::memory::bytes_of;
use crate::state::{Motion, NONE, SENSOR};
use rayon::prelude::*;

#[derive(Default)]
pub struct Wake {
    /// The slot of each solver body, ascending within each island. Entry 0 is `NONE`, and stands for all motionless bodies.
    pub slots: Vec<u32>,
    /// The solver index of each body slot.
    pub indices: Vec<u32>,
    /// Whether `slots` may differ from the last step's.
    pub slots_changed: bool,
    /// Whether any solved manifold has hidden depth.
    pub hidden_depth: bool,
    /// The same slots in ascending order, and the last step's.
    listed: Vec<u32>,
    before: Vec<u32>,
    /// The number of blocks when the order was made. It names them by position.
    blocks: usize,
    order: IslandOrder,
}

/// Wakes the islands that were touched, and those in `requests`, which it empties. Returns whether there were any.
pub fn wake_islands(step: Step<'_>, motion: &mut Motion, contacts: &mut Contacts, requests: &mut Vec<u32>) -> bool {
    contacts.blocks.iter_mut().for_each(|block| requests.append(&mut block.requests));
    requests.sort_unstable();
    for slot in step.model.moving_bodies.iter().take_while(|_| !requests.is_empty()) {
        let velocity = &mut motion.velocities[slot as usize];
        if velocity.island().is_some_and(|island| requests.binary_search(&island).is_ok()) {
            velocity.rest = step.stamp;
        }
    }
    requests.drain(..).len() > 0
}

impl Wake {
    /// Lists a group's bodies and manifolds. Returns whether they differ from the last step's.
    pub fn run(&mut self, step: Step<'_>, motion: &Motion, contacts: &mut Contacts) -> bool {
        std::mem::swap(&mut self.listed, &mut self.before);
        self.listed.clear();
        self.listed.push(NONE);
        let is_listed = |&slot: &u32| {
            motion.velocities[slot as usize].rest == step.stamp && step.refinements.lists(slot, step.refinement)
        };
        self.listed.extend(step.model.moving_bodies.iter().filter(is_listed));

        let was_sorted = !contacts.orders[step.refinement as usize].numbers.is_empty();
        let has_grown = std::mem::replace(&mut self.blocks, contacts.blocks.len()) != self.blocks;
        let contacts_changed = has_grown || contacts.blocks.iter().any(|block| block.changed);
        self.slots_changed =
            self.listed != self.before || was_sorted && (contacts_changed || !IslandOrder::is_allowed(step));
        fit(&mut self.indices, step.model.bodies.len());
        if self.slots_changed {
            self.before.iter().skip(1).for_each(|&slot| self.indices[slot as usize] = 0);
            self.slots.clone_from(&self.listed);
            self.number();
        }
        step.parallel.for_each(contacts.blocks.par_iter_mut(), 4, |block| {
            if self.slots_changed || block.changed {
                let moves = |body: u32| self.indices[body as usize] != 0;
                let mut index = 0;
                let solved = &mut block.solved[step.refinement as usize];
                solved.list.clear();
                (solved.hidden_depth, solved.span) = (false, 0);
                for pair in block.manifolds.chunk_by(|x, y| x.key() == y.key()) {
                    let indices = index..index + pair.len() as u32;
                    index = indices.end;
                    let bodies = [pair[0].body_a, pair[0].body_b];
                    if pair[0].state & SENSOR == 0 && bodies.into_iter().any(moves) && step.solves(bodies) {
                        solved.list.extend(indices.map(|index| (index, pair.len() as f32)));
                        solved.hidden_depth |= pair.iter().any(|manifold| manifold.hidden_depth > 0.0);
                        let [a, b] = bodies.map(|body| self.indices[body as usize]);
                        solved.span = solved.span.max(if a.min(b) > 0 { a.abs_diff(b) } else { 0 });
                    }
                }
            }
        });
        self.hidden_depth = contacts.blocks.iter().any(|block| block.solved(step).hidden_depth);
        let changed = self.slots_changed || contacts_changed;
        if changed {
            contacts.number(step);
        }
        if changed && self.order.may_help(step, contacts) {
            self.order.sort(step, (&self.listed, &self.indices), &mut self.slots, contacts);
            self.number();
            self.slots_changed = true;
        }
        changed
    }

    fn number(&mut self) {
        (0..).zip(&self.slots).skip(1).for_each(|(index, &slot)| self.indices[slot as usize] = index);
    }

    /// A body's solver index: zero for a body that is not moving, and for `NONE`.
    pub fn index(&self, body: u32) -> u32 {
        self.indices.get(body as usize).copied().unwrap_or(0)
    }

    /// The number of solver bodies, not counting entry 0.
    pub fn awake(&self) -> usize {
        self.slots.len().saturating_sub(1)
    }

    /// Those of them that are no guests.
    pub fn owned(&self, step: Step<'_>) -> usize {
        let own = self.slots.iter().skip(1).filter(|&&slot| step.owns(slot));
        if step.refinements.is_uniform() { self.awake() } else { own.count() }
    }

    pub fn bytes(&self) -> u64 {
        let lists = [&self.slots, &self.indices, &self.listed, &self.before];
        lists.into_iter().map(bytes_of).sum::<u64>() + self.order.bytes()
    }
}
