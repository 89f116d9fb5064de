//! A fixed time step for a variable frame rate.

use crate::Settings;
use crate::snapshot::{require, stored};
use std::time::Duration;

/// A fixed-step accumulator. It turns frame times into whole steps, and an interpolation factor for rendering.
///
/// ```
/// # use std::time::Duration;
/// let settings = tumble3d::Settings::default();
/// let mut clock = tumble3d::Clock::new();
/// assert_eq!(clock.advance(Duration::from_millis(25), &settings), 1);
/// assert!((clock.blend() - 0.5).abs() < 1e-3);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Clock {
    /// The accumulated time beyond the last step, as a fraction of a step.
    ahead: f64,
    max_steps: u32,
    skipped: u64,
}

stored!(Clock { ahead, skipped } without { max_steps: Clock::new().max_steps }
    check |it| require((0.0..1.0).contains(&it.ahead), "a clock's share of a step", it.ahead, "from 0 to under 1"));

impl Default for Clock {
    fn default() -> Self {
        Self { ahead: 0.0, max_steps: 4, skipped: 0 }
    }
}

impl Clock {
    /// A clock that allows at most 4 steps per frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the maximum steps per frame, at least 1. Without a cap, slow steps would call for ever more steps.
    #[must_use]
    pub fn max_steps(self, max_steps: u32) -> Self {
        Self { max_steps: max_steps.max(1), ..self }
    }

    /// Accumulates a frame's duration, and returns the number of steps to take now. Scale the duration for slow motion.
    pub fn advance(&mut self, frame: Duration, settings: &Settings) -> u32 {
        let ahead = self.ahead + frame.as_secs_f64() / f64::from(settings.time_step);
        // An invalid time step stops the clock.
        if !(ahead.is_finite() && ahead >= self.ahead) {
            return 0;
        }
        let due = ahead as u64;
        let steps = due.min(self.max_steps.into());
        (self.ahead, self.skipped) = (ahead.fract(), self.skipped.saturating_add(due - steps));
        steps as u32
    }

    /// The interpolation factor for rendering: 0 at the previous pose, and 1 at the current one.
    pub fn blend(&self) -> f32 {
        self.ahead as f32
    }

    /// The steps dropped so far because of the cap. While this grows, the world runs slower than real time.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }
}
