//! The rule that gives each island its substeps. An island's *refinement* is how often they are doubled.
//!
//! A contact gives way by the same length at any size, and each doubling quarters that. At the end of a step, each
//! manifold notes the refinement that its load needs. In the next step, an island takes what all but a few of them need.

use super::{Body, Manifold};
use crate::wgsl::constants;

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
    /// A count of strained contacts is cut to this, so that their weighted sum fits a word.
    MAX_STRAINED: u32 = 1 << 27;
    /// A contact's need falls only once in this many steps, and by one. A stack that sways is unloaded for a moment, and
    /// would sink in as its load comes back.
    REFINEMENT_INTERVAL: u32 = 32;
    /// The offsets in `Manifold::state` of the refinement at which it was last solved, and of the one that it needs.
    LAST_REFINEMENT: u32 = 5;
    NEEDED_REFINEMENT: u32 = 7;
    REFINEMENT_BITS: u32 = MAX_REFINEMENT << LAST_REFINEMENT | MAX_REFINEMENT << NEEDED_REFINEMENT;
}

/// A body with a smaller reach, m, counts as thinner, by the square root of the ratio. Its load builds up within a step or
/// two, and grains that are pressed in before their substeps rise stay wedged.
pub const SMALL_REACH: f32 = 0.25;

/// The strained contacts of a body that is thinner than this, m, have more votes, by the cube of the ratio.
/// Otherwise a large pile would outvote the coins that lie on it.
const ONE_VOTE_THICKNESS: f32 = 0.05;
/// The votes of all the contacts that a GPU can hold fit a word.
const MAX_VOTES: u32 = 256;

pub fn votes_for(inverse_thickness: f32) -> u32 {
    ((ONE_VOTE_THICKNESS * inverse_thickness).powi(3) as u32).clamp(1, MAX_VOTES)
}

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
    /// The votes of its contacts that need each refinement.
    pub contacts: [u32; REFINEMENTS],
    /// Its dynamic bodies.
    pub bodies: u32,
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
    pub fn last_refinement(&self) -> u32 {
        self.state >> LAST_REFINEMENT & MAX_REFINEMENT
    }

    pub fn needed_refinement(&self) -> u32 {
        self.state >> NEEDED_REFINEMENT & MAX_REFINEMENT
    }

    /// Notes a step at the refinement `now`, which has left it this `strain`.
    #[inline]
    pub fn note_strain(&mut self, strain: f32, now: u32, steps: u64) {
        let before = self.needed_refinement().saturating_sub(steps.is_multiple_of(REFINEMENT_INTERVAL.into()).into());
        self.set_refinements(now, refinement_for(strain, now).max(before));
    }

    pub fn is_strained(&self) -> bool {
        self.needed_refinement() > 0
    }

    pub fn set_refinements(&mut self, last: u32, needed: u32) {
        self.state = self.state & !REFINEMENT_BITS | last << LAST_REFINEMENT | needed << NEEDED_REFINEMENT;
    }
}

impl Body {
    /// The refinement that turns a world's `substeps` into the least that this body asks for.
    pub fn needed_refinement(&self, substeps: u32) -> u32 {
        (0..MAX_REFINEMENT).filter(|own| substeps << own < self.min_substeps).count() as u32
    }
}
