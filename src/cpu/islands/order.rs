//! Sorts a large group's bodies and contacts by island, so that a cache tile holds whole islands.
//!
//! The sort is stable, so each body sums its impulses in the same order as without it, and no bit of the result changes.

use super::sleep::Forest;
use crate::cpu::narrow_phase::{Contacts, Order};
use crate::cpu::{Step, fit};
use crate::memory::bytes_of;

/// With fewer contacts, about 10 MB, the whole group stays in the cache anyway.
const MIN_CONTACTS: usize = 24_000;
/// Cache tiles work unsorted if no contact spans more solver indices than this.
const MAX_SPAN: u32 = 256;
/// A group that is mostly one island gains nothing, and is left unsorted for this many of its changes.
const PAUSE: u32 = 64;

#[derive(Default)]
pub struct IslandOrder {
    forest: Forest,
    /// For each contact in the blocks' order, the solver index of one of its dynamic bodies.
    members: Vec<u32>,
    /// By root: where its island's next body or contact goes.
    cursors: Vec<u32>,
    pause: u32,
}

impl IslandOrder {
    /// Only the default solver has cache tiles, and only for contacts. A weld group's sums would depend on the sort.
    pub fn is_allowed(step: Step<'_>) -> bool {
        let constraints = &step.model.constraints;
        step.settings.solver.is_none() && constraints.joints.is_empty() && constraints.wheels.is_empty()
    }

    /// Whether sorting may be worth its time.
    pub fn may_help(&mut self, step: Step<'_>, contacts: &Contacts) -> bool {
        self.pause = self.pause.saturating_sub(1);
        self.pause == 0
            && contacts.constraints(step) >= MIN_CONTACTS
            && Self::is_allowed(step)
            && contacts.blocks.iter().any(|block| block.solved(step).span > MAX_SPAN)
    }

    /// Sorts the bodies from `listed` into `slots`, and numbers the contacts to match. `indices` are those in `listed`.
    pub fn sort(
        &mut self,
        step: Step<'_>,
        (listed, indices): (&[u32], &[u32]),
        slots: &mut [u32],
        contacts: &mut Contacts,
    ) {
        self.forest.reset(listed.len());
        self.members.clear();
        for (manifold, _) in contacts.starting_at(step, 0) {
            let [a, b] = [manifold.body_a, manifold.body_b]
                .map(|body| indices[body as usize] * u32::from(step.model.is_dynamic(body)));
            if a.min(b) > 0 {
                self.forest.join([a, b]);
            }
            self.members.push(a.max(b));
        }
        let bodies = 0..listed.len() as u32;
        if 2 * count_by_root(&mut self.forest, &mut self.cursors, listed.len(), bodies.clone()) > listed.len() {
            self.pause = PAUSE;
            return;
        }
        for (index, &slot) in bodies.zip(listed) {
            slots[next_place(&mut self.forest, &mut self.cursors, index)] = slot;
        }
        count_by_root(&mut self.forest, &mut self.cursors, listed.len(), self.members.iter().copied());
        let Contacts { blocks, orders, .. } = contacts;
        let Order { places, numbers } = &mut orders[step.refinement as usize];
        let entries =
            (0..).zip(&*blocks).flat_map(|(i, block)| (0..block.solved(step).list.len() as u32).map(move |j| [i, j]));
        for (place, &member) in entries.zip(&self.members) {
            let number = next_place(&mut self.forest, &mut self.cursors, member);
            places[number] = place;
            numbers.push(number as u32);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.forest.bytes() + bytes_of(&self.members) + bytes_of(&self.cursors)
    }
}

/// The first half of a counting sort of things that belong to these bodies. Returns the most in one island.
fn count_by_root(
    forest: &mut Forest,
    cursors: &mut Vec<u32>,
    bodies: usize,
    members: impl Iterator<Item = u32>,
) -> usize {
    cursors.clear();
    fit(cursors, bodies);
    members.for_each(|member| cursors[forest.root(member) as usize] += 1);
    let (mut total, mut most) = (0, 0);
    for cursor in cursors {
        most = most.max(*cursor);
        total += std::mem::replace(cursor, total);
    }
    most as usize
}

fn next_place(forest: &mut Forest, cursors: &mut [u32], member: u32) -> usize {
    let cursor = &mut cursors[forest.root(member) as usize];
    std::mem::replace(cursor, *cursor + 1) as usize
}
