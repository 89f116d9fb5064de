//! The wake phase: wakes the islands that were touched, and lists what the solver has to move.
//!
//! An island's manifolds were kept as it fell asleep, and nothing in it has moved since. So it takes part in this very
//! step, with its loads. `shaders/islands/wake.wgsl` is its twin.

use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Step, fit};
use crate::state::constants::{NONE, SENSOR};
use crate::state::{Motion, bytes_of};
use rayon::prelude::*;

#[derive(Default)]
pub struct Wake {
    /// The slot of each of the solver's bodies, in rising order. The first is `NONE`, and stands for all that are still.
    pub slots: Vec<u32>,
    /// Each slot's place in that list.
    pub places: Vec<u32>,
    /// Whether that list differs from the last step's.
    pub others: bool,
    /// Whether any constraint has slack.
    pub slack: bool,
    /// The islands that are to wake. The ties add theirs before this phase.
    pub alarms: Vec<u32>,
    before: Vec<u32>,
}

impl Wake {
    /// Returns whether the bodies or the constraints differ from the last step's.
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, contacts: &mut Contacts) -> bool {
        contacts.blocks.iter_mut().for_each(|block| self.alarms.append(&mut block.alarms));
        self.alarms.sort_unstable();
        std::mem::swap(&mut self.slots, &mut self.before);
        self.slots.clear();
        self.slots.push(NONE);
        for slot in step.model.moving_bodies.iter() {
            let velocity = &mut motion.velocities[slot as usize];
            if velocity.island().is_some_and(|island| self.alarms.binary_search(&island).is_ok()) {
                velocity.rest = step.stamp;
            }
            if velocity.rest == step.stamp {
                self.slots.push(slot);
            }
        }
        self.alarms.clear();

        let others = self.slots != self.before;
        self.others = others;
        fit(&mut self.places, step.model.bodies.len());
        if others {
            self.before.iter().skip(1).for_each(|&slot| self.places[slot as usize] = 0);
            (0..).zip(&self.slots).skip(1).for_each(|(place, &slot)| self.places[slot as usize] = place);
        }
        step.spread.each(contacts.blocks.par_iter_mut(), 4, |block| {
            if others || block.changed {
                let moves = |body: u32| self.places[body as usize] != 0;
                let mut place = 0;
                block.solved.clear();
                block.slack = false;
                for pair in block.manifolds.chunk_by(|x, y| x.key() == y.key()) {
                    let places = place..place + pair.len() as u32;
                    place = places.end;
                    if pair[0].state & SENSOR == 0 && (moves(pair[0].body_a) || moves(pair[0].body_b)) {
                        block.solved.extend(places.map(|place| (place, pair.len() as f32)));
                        block.slack |= pair.iter().any(|manifold| manifold.slack > 0.0);
                    }
                }
            }
        });
        contacts.number();
        self.slack = contacts.blocks.iter().any(|block| block.slack);
        others || contacts.blocks.iter().any(|block| block.changed)
    }

    /// Zero for a body that is still, and for `NONE`.
    pub fn place(&self, body: u32) -> u32 {
        self.places.get(body as usize).copied().unwrap_or(0)
    }

    /// The solver's bodies, less the one that stands for the rest.
    pub fn awake(&self) -> usize {
        self.slots.len().saturating_sub(1)
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.slots) + bytes_of(&self.places) + bytes_of(&self.before)
    }
}
