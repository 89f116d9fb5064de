//! Adapts the substep count to a time budget, trading stiffness for speed.

use crate::{Error, Result, World, limits};
use std::ops::RangeInclusive;
use std::time::Duration;

/// Steps between adjustments. A stack settles after each one, so that they do not add up to a jump.
const SETTLE_STEPS: u64 = 20;
/// To stop flicker, a substep is added only if a step would then take under this fraction of the budget.
const HEADROOM: f64 = 0.9;

/// Keeps the step time within a budget by removing substeps, and adds them back when there is time to spare.
///
/// The count changes by at most one every 20 steps, based on their median time, so one slow step changes nothing. Fewer
/// substeps make stacks softer: with half as many they sag four times as far. If the fewest still take too long, it halves
/// those of the islands that take the most, by lowering [`Settings::max_substeps`](crate::Settings::max_substeps).
///
/// ```
/// # use std::time::Duration;
/// # fn main() -> tumble3d::Result<()> {
/// # let mut world = tumble3d::World::on(&tumble3d::Backend::cpu());
/// let mut budget = tumble3d::Budget::new(Duration::from_millis(5));
/// world.step()?;
/// if let Some(time) = world.stats().step_time() {
///     budget.adjust(&mut world, time)?;
/// }
/// assert!(budget.can_be_met());
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    time: Duration,
    substeps: RangeInclusive<u32>,
    /// The step times since the last decision, the step count at that decision, and the count at the last call.
    times: Vec<Duration>,
    decided_at: u64,
    seen: u64,
    can_be_met: bool,
    /// The world's `max_substeps` before the budget lowered it, and the value that it set.
    lowered: Option<[u32; 2]>,
}

impl Budget {
    /// A budget of `time` per step, with 10 to 20 substeps.
    pub fn new(time: Duration) -> Self {
        Self { time, substeps: 10..=20, times: Vec::new(), decided_at: 0, seen: 0, can_be_met: true, lowered: None }
    }

    /// Sets the range of substep counts. A count outside the range is moved towards it one substep at a time.
    pub fn substeps(self, substeps: RangeInclusive<u32>) -> Result<Self> {
        if substeps.is_empty() || [substeps.start(), substeps.end()].iter().any(|n| !limits::SUBSTEPS.contains(n)) {
            let expected = format!("a range within {:?}", limits::SUBSTEPS);
            return Err(Error::invalid("the budget's substeps", format!("{substeps:?}"), expected));
        }
        Ok(Self { substeps, ..self })
    }

    /// Records the time of the latest finished step, and may change the world's substep count. Call it once per frame.
    ///
    /// Pass [`Stats::step_time`](crate::Stats::step_time), or your own measurement where that is `None`.
    pub fn adjust(&mut self, world: &mut World, step_time: Duration) -> Result<()> {
        let stats = world.stats();
        let steps = stats.steps;
        if steps < self.seen || self.seen == 0 {
            // This is the first call, or another world.
            self.decided_at = steps.saturating_sub(1);
            self.times.clear();
        }
        if std::mem::replace(&mut self.seen, steps) != steps {
            self.times.push(step_time);
        }
        if steps - self.decided_at < SETTLE_STEPS {
            return Ok(());
        }
        self.times.sort_unstable();
        let median = self.times[self.times.len() / 2];
        self.times.clear();
        self.decided_at = steps;

        let (now, (min, max)) = (world.settings().substeps, self.substeps.clone().into_inner());
        // Assume that substeps take all of the time, which overestimates the cost of one more.
        let with_one_more = median.as_secs_f64() * f64::from(now + 1) / f64::from(now);
        let over = median > self.time;
        let (settings, fits) = (world.settings(), |time: f64| time < HEADROOM * self.time.as_secs_f64());
        let most = stats.substeps().last().map_or(now, |&(substeps, _)| substeps.min(settings.max_substeps));
        // A value that the user has set since then stands.
        self.lowered = self.lowered.filter(|&[own, set]| set == settings.max_substeps && set < own);
        self.can_be_met = !over || now > min || most >= 2 * now;
        if now > max || (over && now > min) {
            world.set_settings(settings.substeps(now - 1))
        } else if over && now == min && most >= 2 * now {
            self.lowered = Some([self.lowered.map_or(settings.max_substeps, |[own, _]| own), most / 2]);
            world.set_settings(settings.max_substeps(most / 2))
        } else if let Some([own, set]) = self.lowered.as_mut().filter(|_| fits(2.0 * median.as_secs_f64())) {
            *set = (2 * *set).min(*own);
            world.set_settings(settings.max_substeps(*set))
        } else if now < min || (now < max && fits(with_one_more)) {
            world.set_settings(settings.substeps(now + 1))
        } else {
            Ok(())
        }
    }

    /// False while steps exceed the budget even at the minimum substep count.
    pub fn can_be_met(&self) -> bool {
        self.can_be_met
    }
}
