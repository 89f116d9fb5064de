//! Where an update's steps fall between two frames.

use super::STEPS_PER_SECOND;
use super::records::Moment;
use crate::{Clock, Settings};
use std::time::Duration;

/// What one call asks of a back end: some steps, and then the transforms.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub steps: u32,
    pub shown: Moment,
    /// Whether it takes in the poses that were given.
    pub advances: bool,
    /// The time since the last step as the frame began, and the frame's length, in steps.
    ahead: f32,
    span: f32,
    /// The share of the frame that the cap has left. A root's travel in the rest is not felt.
    kept: f32,
    /// The time by which the set's clock goes on.
    pub frame: Option<Duration>,
}

impl Pace {
    pub fn of_frame(clock: &mut Clock, frame: Duration) -> Self {
        let (ahead, skipped) = (clock.blend(), clock.skipped());
        let steps = clock.advance(frame, &Settings::default().time_step(1.0 / STEPS_PER_SECOND));
        let span = steps as f32 + clock.blend() - ahead;
        let kept = if clock.skipped() == skipped { 1.0 } else { span / (frame.as_secs_f32() * STEPS_PER_SECOND) };
        Self { steps, shown: Moment::shown(1.0, clock.blend()), advances: true, ahead, span, kept, frame: Some(frame) }
    }

    pub fn of_step() -> Self {
        Self { steps: 1, advances: true, ..Self::still(Moment::shown(1.0, 1.0)) }
    }

    pub fn still(shown: Moment) -> Self {
        Self { steps: 0, shown, advances: false, ahead: 0.0, span: 1.0, kept: 1.0, frame: None }
    }

    /// How far through the frame this many steps are done.
    fn share(&self, steps: u32) -> f32 {
        if steps == 0 { 0.0 } else { ((steps as f32 - self.ahead) / self.span.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0) }
    }

    pub fn step(&self, number: u32) -> Moment {
        let input = self.share(number + 1);
        Moment { input, blend: 1.0, stride: (input - self.share(number)) * self.kept, first: (number == 0).into() }
    }

    /// The share of a root's travel that lies after the last step.
    pub fn unstepped(&self) -> Option<f32> {
        self.advances.then(|| (1.0 - self.share(self.steps)) * self.kept)
    }
}
