//! Finds each island's refinement, in the wake phase. `src/state/refinement.rs` has the rule. The GPU version is
//! `shaders/islands/refinement.wgsl`.
//!
//! Most steps have nothing to refine, and find no islands. A kinematic body joins an island through its joints, which
//! read its pose in every substep. Contacts read only its velocity, so it is a *guest* in the groups of those islands.

use super::sleep::Forest;
use crate::cpu::{Step, constraints::Constraints, fit, narrow_phase::Contacts};
use crate::memory::bytes_of;
use crate::state::*;

#[derive(Default)]
pub struct Refinements {
    /// By body slot: its refinement, and a mask of the others in which it is a guest. Empty if no island is refined.
    by_slot: Vec<[u8; 2]>,
    /// A mask of the refinements above zero that some island has.
    used: u8,
    forest: Forest,
    /// By the slot of an island's root.
    needs: Vec<Needs>,
    /// Touching bodies: a kinematic and a dynamic one.
    guests: Vec<[u32; 2]>,
}

impl Refinements {
    /// `most` is the cap. `has_woken` says whether any island has just woken.
    pub fn run(
        &mut self,
        step: Step<'_>,
        motion: &Motion,
        (contacts, constraints): (&Contacts, &Constraints),
        (most, has_woken): (u32, bool),
    ) {
        let model = step.model;
        let is_moved = |body: u32| model.is_dynamic(body) && motion.velocities[body as usize].rest == step.stamp;
        let is_solved = |it: &&Manifold| it.state & SENSOR == 0 && (is_moved(it.body_a) || is_moved(it.body_b));
        let own_need = |body: u32| model.bodies[body as usize].needed_refinement(step.settings.substeps);
        let has_own_need = || model.moving_bodies.iter().any(|body| is_moved(body) && own_need(body) > 0);
        let blocks = contacts.blocks.iter().filter(|block| block.has_strain && (has_woken || !block.quiet));
        let need = |it: &Manifold| it.refinements()[1].max(step.landing_refinement(it, motion));
        let mut strained =
            blocks.flat_map(|block| &block.manifolds).filter(|it| need(it) > 0 && is_solved(it)).peekable();
        self.by_slot.clear();
        self.used = 0;
        if most == 0 || !(strained.peek().is_some() || model.features.min_substeps > 0 && has_own_need()) {
            return;
        }

        self.forest.reset(model.bodies.len());
        self.guests.clear();
        let kind = |body: u32| model.bodies.get(body as usize).map_or(STATIC, |body| body.kind);
        for Manifold { body_a: a, body_b: b, .. } in contacts.manifolds().filter(is_solved) {
            match [*a, *b].map(kind) {
                [DYNAMIC, DYNAMIC] => self.forest.join([*a, *b]),
                [KINEMATIC, _] => self.guests.push([*a, *b]),
                [_, KINEMATIC] => self.guests.push([*b, *a]),
                _ => {}
            }
        }
        constraints.couples(step, motion, |ends| {
            let can_move = |body: u32| kind(body) > STATIC && !motion.is_disabled(body);
            if ends.into_iter().all(can_move) && (ends.into_iter().any(is_moved) || ends.map(kind) == [KINEMATIC; 2]) {
                self.forest.join(ends);
            }
        });
        self.needs.clear();
        fit(&mut self.needs, model.bodies.len());
        for manifold in strained {
            let body = if is_moved(manifold.body_b) { manifold.body_b } else { manifold.body_a };
            let needs = &mut self.needs[self.forest.root(body) as usize];
            needs.contacts[need(manifold) as usize] += 1;
            needs.least = needs.least.max(manifold.refinements()[2]);
        }
        for body in model.moving_bodies.iter().filter(|&body| is_moved(body)) {
            let needs = &mut self.needs[self.forest.root(body) as usize];
            (needs.bodies, needs.least) = (needs.bodies + 1, needs.least.max(own_need(body)));
        }
        fit(&mut self.by_slot, model.bodies.len());
        for body in model.moving_bodies.iter() {
            // A root comes before the rest of its island.
            let root = self.forest.root(body) as usize;
            let own = if root == body as usize {
                self.needs[root].refinement().min(most) as u8
            } else {
                self.by_slot[root][0]
            };
            (self.by_slot[body as usize], self.used) = ([own, 0], self.used | 1 << own);
        }
        if self.used <= 1 {
            return self.by_slot.clear();
        }
        for &[guest, host] in &self.guests {
            self.by_slot[guest as usize][1] |= 1 << self.by_slot[host as usize][0];
        }
    }

    pub fn is_used(&self, refinement: u32) -> bool {
        refinement == 0 || self.used >> refinement & 1 != 0
    }

    pub fn is_uniform(&self) -> bool {
        self.by_slot.is_empty()
    }

    pub fn of(&self, body: u32) -> u32 {
        self.by_slot.get(body as usize).map_or(0, |own| own[0].into())
    }

    /// Whether a body is in the group with this refinement, as a member or as a guest.
    pub fn lists(&self, body: u32, refinement: u32) -> bool {
        self.by_slot.get(body as usize).is_none_or(|&[own, hosts]| (1 << own | hosts) >> refinement & 1 != 0)
    }

    /// The refinement of a constraint. Its dynamic body decides, since the other may be a guest.
    pub fn of_pair(&self, model: &Model, [a, b]: [u32; 2]) -> u32 {
        if self.is_uniform() { 0 } else { self.of(if model.is_dynamic(a) { a } else { b }) }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.by_slot) + bytes_of(&self.guests) + bytes_of(&self.needs) + self.forest.bytes()
    }
}
