//! Trades stiffness for time.

use crate::{Error, Result, World, limits};
use std::ops::RangeInclusive;
use std::time::Duration;

/// Steps between two changes. A stack settles into each change before the next, so they do not add up to a jump.
const SETTLE_STEPS: u64 = 20;
/// A substep is given back only if a step would then take under this share of the budget, or the count would flicker.
const HEADROOM: f64 = 0.9;

/// Keeps a step within a time by lowering the substeps, and restores them when there is time again.
///
/// It moves by one substep in 20 steps, and goes by the median time of those, so a single slow step changes nothing.
/// Fewer substeps make stacks softer: half as many sag four times as far.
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
    /// The times since the last decision, the step count then, and that at the last call.
    times: Vec<Duration>,
    decided_at: u64,
    seen: u64,
    can_be_met: bool,
}

impl Budget {
    /// A budget of this time for each step, which may use from 10 to 20 substeps.
    pub fn new(time: Duration) -> Self {
        Self { time, substeps: 10..=20, times: Vec::new(), decided_at: 0, seen: 0, can_be_met: true }
    }

    /// Sets the fewest and the most substeps. A world that has a count outside them is brought in one at a time.
    pub fn substeps(self, substeps: RangeInclusive<u32>) -> Result<Self> {
        if substeps.is_empty() || [substeps.start(), substeps.end()].iter().any(|n| !limits::SUBSTEPS.contains(n)) {
            let expected = format!("a range within {:?}", limits::SUBSTEPS);
            return Err(Error::invalid("the budget's substeps", format!("{substeps:?}"), expected));
        }
        Ok(Self { substeps, ..self })
    }

    /// Takes the time of the newest finished step, and may change the world's substeps. Call it once in a frame.
    ///
    /// The time is [`Stats::step_time`](crate::Stats::step_time), or your own measurement where that has none.
    pub fn adjust(&mut self, world: &mut World, step_time: Duration) -> Result<()> {
        let steps = world.stats().steps;
        if steps < self.seen || self.seen == 0 {
            // This is a world that it has not seen.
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
        let usual = self.times[self.times.len() / 2];
        self.times.clear();
        self.decided_at = steps;

        let (now, (least, most)) = (world.settings().substeps, self.substeps.clone().into_inner());
        // As if all of the time went into substeps, which errs on the safe side.
        let with_one_more = usual.as_secs_f64() * f64::from(now + 1) / f64::from(now);
        let over = usual > self.time;
        self.can_be_met = !over || now > least;
        if now > most || (over && now > least) {
            world.set_settings(world.settings().substeps(now - 1))
        } else if now < least || (now < most && with_one_more < HEADROOM * self.time.as_secs_f64()) {
            world.set_settings(world.settings().substeps(now + 1))
        } else {
            Ok(())
        }
    }

    /// False while steps take too long even with the fewest substeps.
    pub fn can_be_met(&self) -> bool {
        self.can_be_met
    }
}
