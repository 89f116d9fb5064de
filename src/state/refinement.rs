//! The rule that gives each island its substeps. An island's *refinement* is how often they are doubled.
//!
//! A contact gives way by the same length at any size, and each doubling quarters that. At the end of a step, each
//! manifold notes the refinement that its load needs. In the next step, an island takes what all but a few of them need,
//! and the least that any of them, or of its bodies, insists on. A heavy body's landing cannot wait for that, and is foreseen.

use super::{Body, KEEP_SLIDE, LINEAR_SLOP, Manifold, Model, Motion, REVISION_UNIT};
use crate::wgsl::constants;
use glam::Vec3;

constants! {
    /// The most doublings, which make a contact 64 times as stiff.
    MAX_REFINEMENT: u32 = 3;
    /// A load may press a contact in by this fraction of the thinner body's thickness. A stack then loses at
    /// most half as much of its height.
    MAX_STRAIN: f32 = 0.04;
    /// A contact needs fewer substeps again only once they would strain it by under this part of that.
    STRAIN_HYSTERESIS: f32 = 0.5;
    /// An island may have under one contact over that for this many bodies. One with four times the strain counts four times.
    /// Any large pile has a few, often wedged, and then no stiffness would part them.
    BODIES_PER_STRAINED: u32 = 8;
    /// But a steady load may not crush even one: press it in by more than the first length, m, or less at a body that
    /// is thinner than the second, by the square of the ratio. Thin things are stacked by the dozen, and their errors add up.
    CRUSHING_DEPTH: f32 = 0.04;
    CRUSHING_THICKNESS: f32 = 0.1;
    /// That load counts up to this acceleration of the contact's heavier dynamic body, m/s², or 20 times its weight.
    /// More than that is a force chain or a wedge in a pile.
    MAX_CRUSHING_LOAD: f32 = 200.0;
    /// A body that lands on a lighter one presses it in by about this times its travel in a substep, times the square root
    /// of the mass ratio. Measured, it is 1.5 to 2.6.
    LANDING_DEPTH: f32 = 2.0;
    /// A count of strained contacts is cut to this, so that their weighted sum fits a word.
    MAX_STRAINED: u32 = 1 << 27;
    /// A contact's need falls only once in this many steps, and by one. A stack that sways is unloaded for a moment, and
    /// would sink in as its load comes back.
    REFINEMENT_INTERVAL: u32 = 32;
    /// The offsets in `Manifold::state` of the refinement at which it was last solved, of the one that it needs, and of the
    /// least that keeps it from being crushed.
    LAST_REFINEMENT: u32 = 5;
    NEEDED_REFINEMENT: u32 = 7;
    LEAST_REFINEMENT: u32 = 9;
    REFINEMENT_BITS: u32 = REVISION_UNIT - (1 << LAST_REFINEMENT);
}

/// A body with a smaller reach, m, counts as thinner, by the square root of the ratio. Its load builds up within a step or
/// two, and grains that are pressed in before their substeps rise stay wedged.
pub const SMALL_REACH: f32 = 0.25;

/// The number of substep counts that one step can have.
pub const REFINEMENTS: usize = MAX_REFINEMENT as usize + 1;

/// The refinement that a contact needs, if the refinement `now` leaves it this `strain`.
#[inline]
fn refinement_for(strain: f32, now: u32) -> u32 {
    let unrefined = strain * (1 << (2 * now)) as f32;
    let limit = |own: u32| MAX_STRAIN * (1 << (2 * own)) as f32 * if own < now { STRAIN_HYSTERESIS } else { 1.0 };
    (0..MAX_REFINEMENT).filter(|&own| unrefined > limit(own)).count() as u32
}

/// What the parts of an island ask for.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Needs {
    /// The number of its contacts that need each refinement.
    pub contacts: [u32; REFINEMENTS],
    /// Its dynamic bodies.
    pub bodies: u32,
    /// The highest of its contacts' and its bodies' least refinements.
    pub least: u32,
}

impl Needs {
    pub fn refinement(&self) -> u32 {
        let strained =
            |own: usize| self.contacts[own + 1..].iter().rfold(0, |sum, count| 4 * sum + MAX_STRAINED.min(*count));
        let is_soft = |&own: &usize| strained(own) > self.bodies.saturating_sub(1) / BODIES_PER_STRAINED;
        self.least.max((0..REFINEMENTS - 1).filter(is_soft).count() as u32)
    }
}

impl Manifold {
    /// The refinements in its state: the last, the needed and the least.
    pub fn refinements(&self) -> [u32; 3] {
        [LAST_REFINEMENT, NEEDED_REFINEMENT, LEAST_REFINEMENT].map(|offset| self.state >> offset & MAX_REFINEMENT)
    }

    pub fn set_refinements(&mut self, [last, needed, least]: [u32; 3]) {
        let bits = last << LAST_REFINEMENT | needed << NEEDED_REFINEMENT | least << LEAST_REFINEMENT;
        self.state = self.state & !REFINEMENT_BITS | bits;
    }

    pub fn last_refinement(&self) -> u32 {
        self.refinements()[0]
    }

    pub fn is_strained(&self) -> bool {
        self.refinements()[1] > 0
    }

    /// The refinement that this step needs, if the heavier body lands on the lighter. A sideways hit just moves that.
    #[inline]
    pub fn landing_refinement(
        &self,
        model: &Model,
        motion: &Motion,
        gravity: Vec3,
        [time_step, substep]: [f32; 2],
    ) -> u32 {
        let speed = self.closing_speed(motion);
        if speed <= KEEP_SLIDE {
            return 0;
        }
        let [a, b] = [self.body_a, self.body_b].map(|body| &model.bodies[body as usize]);
        let heavier = a.inverse_mass.min(b.inverse_mass);
        // A light body that runs into a heavy one is not pressed against anything.
        let (lander, side) = if a.inverse_mass == heavier { (self.body_a, 1.0) } else { (self.body_b, -1.0) };
        let own_speed = side * motion.velocities[lander as usize].linear.dot(self.normal);
        let rate = own_speed.max(0.0).min(speed) * a.inverse_thickness.max(b.inverse_thickness);
        // One step presses no further than it travels, and after it the load is known.
        if heavier == 0.0 || (rate * time_step).powi(2) <= MAX_STRAIN {
            return 0;
        }
        let downwards = self.normal.dot(gravity.normalize_or_zero());
        let excess_mass = ((b.inverse_mass - a.inverse_mass) * downwards / heavier).max(0.0);
        // A doubling only halves this depth, so the square of the strain stands in for it.
        refinement_for((LANDING_DEPTH * rate * substep).powi(2) * excess_mass, 0)
    }

    /// Notes a step at the refinement `now`, in which each newton of its load pressed it in by `compliance`, m.
    #[inline]
    pub fn note_strain(&mut self, [a, b]: [&Body; 2], compliance: f32, now: u32, steps: u64) {
        let (force, inverse_thickness) =
            (self.normal_forces.element_sum(), a.inverse_thickness.max(b.inverse_thickness));
        let steady = force.min(self.steady_force);
        // A bounce parts the bodies by itself, and would lose energy if the substep changed during it. But bodies that
        // are pressed together bounce over and over, which keeps the steady force low, and sink in.
        let load =
            if self.restitution > 0.0 && self.hidden_depth <= LINEAR_SLOP * self.margin { steady } else { force };
        let mut needs = [refinement_for(compliance * load * inverse_thickness, now), 0];
        if needs[0] > 0 {
            let mass_of = |body: &Body| if body.inverse_mass > 0.0 { body.inverse_mass.recip() } else { 0.0 };
            let depth = compliance * steady.min(MAX_CRUSHING_LOAD * mass_of(a).max(mass_of(b)));
            let crushed = depth / CRUSHING_DEPTH * (CRUSHING_THICKNESS * inverse_thickness).max(1.0).powi(2);
            needs[1] = refinement_for(MAX_STRAIN * crushed, now).min(needs[0]);
        }
        let fall = steps.is_multiple_of(REFINEMENT_INTERVAL.into()).into();
        let [_, needed, least] = self.refinements().map(|before| before.saturating_sub(fall));
        self.set_refinements([now, needs[0].max(needed), needs[1].max(least)]);
    }
}

impl Body {
    /// The refinement that turns a world's `substeps` into the least that this body asks for.
    pub fn needed_refinement(&self, substeps: u32) -> u32 {
        (0..MAX_REFINEMENT).filter(|own| substeps << own < self.min_substeps).count() as u32
    }
}
