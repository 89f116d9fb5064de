//! How far the host expects islands to be refined. It plans a step's dispatches before the device knows the loads.

use crate::state::MAX_REFINEMENT;

/// Passes are kept for this many steps after their last use, since a step that lacks them is replayed.
const HOLD_STEPS: u32 = 120;

#[derive(Default)]
pub struct Forecast {
    /// Whether any contact has been strained. From then on, steps find the islands' needs.
    pub has_strain: bool,
    /// For each doubling, the steps for which its passes are still kept.
    steps_left: [u32; MAX_REFINEMENT as usize],
}

impl Forecast {
    /// Takes in what the last of these steps found.
    pub fn note(&mut self, is_strained: bool, needed: u32, steps: u32) {
        // The first strain stops a step before it knows its needs. A guess may save a second replay.
        let needed = needed.max((is_strained && !self.has_strain).into());
        self.has_strain |= is_strained;
        for (refinement, left) in (1..).zip(&mut self.steps_left) {
            *left = if refinement <= needed { HOLD_STEPS } else { left.saturating_sub(steps) };
        }
    }

    pub fn refinement(&self) -> u32 {
        self.steps_left.iter().filter(|&&left| left > 0).count() as u32
    }
}
