//! Where an update's steps fall between two frames.

use super::STEPS_PER_SECOND;
use super::records::PassTime;
use crate::{Clock, Settings};
use std::time::Duration;

/// The work of one call: some steps, and then a pass that writes the transforms.
#[derive(Debug)]
pub struct Timing {
    pub steps: u32,
    pub shown: PassTime,
    /// Whether the call consumes the poses given since the last update.
    pub advances: bool,
    /// The time since the last step at the start of the frame, and the frame's length, both in steps.
    ahead: f32,
    span: f32,
    /// The fraction of the frame that the step cap did not drop. Root travel in the dropped time causes no sway.
    kept: f32,
    /// The set's clock after this call, if the call advances it.
    pub clock: Option<Clock>,
}

impl Timing {
    pub fn of_frame(mut clock: Clock, frame: Duration) -> Self {
        let (ahead, skipped) = (clock.blend(), clock.skipped());
        let steps = clock.advance(frame, &Settings::default().time_step(1.0 / STEPS_PER_SECOND));
        let span = steps as f32 + clock.blend() - ahead;
        let kept = if clock.skipped() == skipped { 1.0 } else { span / (frame.as_secs_f32() * STEPS_PER_SECOND) };
        let shown = PassTime::shown(1.0, clock.blend());
        Self { steps, shown, advances: true, ahead, span, kept, clock: Some(clock) }
    }

    pub fn of_step() -> Self {
        Self { steps: 1, advances: true, ..Self::still(PassTime::shown(1.0, 1.0)) }
    }

    pub fn still(shown: PassTime) -> Self {
        Self { steps: 0, shown, advances: false, ahead: 0.0, span: 1.0, kept: 1.0, clock: None }
    }

    /// The fraction of the frame that has passed after this many steps.
    fn fraction(&self, steps: u32) -> f32 {
        if steps == 0 { 0.0 } else { ((steps as f32 - self.ahead) / self.span.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0) }
    }

    pub fn step(&self, index: u32) -> PassTime {
        let input = self.fraction(index + 1);
        PassTime { input, blend: 1.0, stride: (input - self.fraction(index)) * self.kept, first: (index == 0).into() }
    }

    /// The fraction of the root's travel that comes after the last step.
    pub fn unstepped(&self) -> Option<f32> {
        self.advances.then(|| (1.0 - self.fraction(self.steps)) * self.kept)
    }
}
