//! Which passes a step gets, for the islands that no batch can take. The host plans them before the device has found
//! the islands.

use super::capacity::Capacity;
use super::constraints::edge_count;
use super::jobs::Step;
use super::layout::{BATCH_BODIES, BATCH_CONTACTS, REFINEMENTS, Status};

/// Passes are kept for this many steps after the last sign of a need, since a step that lacks them is replayed.
const HOLD_STEPS: u32 = 120;

#[derive(Default)]
pub struct Forecast {
    /// For each refinement, the steps for which its passes are still kept.
    steps_left: [u32; REFINEMENTS as usize],
    /// The same for a change in the world, after which islands may merge or wake.
    unsteady_steps: u32,
    /// The last step's pairs.
    pairs: Option<u32>,
}

impl Forecast {
    /// Takes in the `Params::passes` that the last of these steps needed.
    pub fn note_passes(&mut self, passes: u32, steps: u32) {
        for (refinement, left) in (0..).zip(&mut self.steps_left) {
            *left = if refinement < passes { HOLD_STEPS } else { left.saturating_sub(steps) };
        }
    }

    /// Takes in what the last of these finished steps found.
    pub fn note(&mut self, status: &Status, steps: u32) {
        self.note_passes(status.found_passes, steps);
        let has_changed = self.pairs.replace(status.found_pairs).is_some_and(|pairs| pairs != status.found_pairs);
        let is_steady = !has_changed && status.awake.element_sum() == status.bodies;
        self.unsteady_steps = if is_steady { self.unsteady_steps.saturating_sub(steps) } else { HOLD_STEPS };
    }

    /// A step's `Params::passes`. `is_edited` says whether any edit is yet to be reported on.
    pub fn passes(&self, step: &Step, capacity: Capacity, is_edited: bool) -> u32 {
        let fits_a_batch = step.moving_bodies <= BATCH_BODIES.into()
            && capacity.contacts <= BATCH_CONTACTS.into()
            && edge_count(step.slots) + capacity.high_degree == 0;
        let may_need = !fits_a_batch && (is_edited || self.unsteady_steps > 0);
        let held = self.steps_left.iter().filter(|&&left| left > 0).count() as u32;
        held.max(may_need.into()).min(step.settings.max_refinement() + 1)
    }
}
