//! Divides the run's time budget among its tasks. All times are in seconds.

use std::time::{Duration, Instant};

/// Safety factor on time estimates, since a task that is stopped wastes all its work.
pub const MARGIN: f64 = 1.5;
/// Time reserved for stopping a worker and writing the files.
const RESERVE: f64 = 1.0;

#[derive(Clone, Copy)]
pub struct Budget {
    end: Instant,
}

impl Budget {
    pub fn new(seconds: f64) -> Self {
        Self::ending_in(seconds - RESERVE)
    }

    fn ending_in(seconds: f64) -> Self {
        Self { end: Instant::now() + Duration::from_secs_f64(seconds.max(0.0)) }
    }

    pub fn left(&self) -> f64 {
        self.end.saturating_duration_since(Instant::now()).as_secs_f64()
    }

    /// A budget of this fraction of the remaining time. Whatever it does not use stays in the parent budget.
    pub fn part(&self, fraction: f64) -> Self {
        Self::ending_in(fraction * self.left())
    }
}

pub fn fits(estimate: f64, left: f64) -> bool {
    MARGIN * estimate <= left
}

/// The number of steps that fit in the remaining time, at most `wanted`.
pub fn steps_within(left: f64, step_estimate: f64, wanted: u64) -> u64 {
    wanted.min((left / (MARGIN * step_estimate)) as u64)
}

/// A task's time limit. It may overrun its estimate, but if it hangs, half the spare time remains for other tasks.
pub fn limit(estimate: f64, left: f64) -> f64 {
    let planned = left.min(MARGIN * estimate);
    planned + 0.5 * (left - planned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_fits_only_with_its_margin() {
        assert!(fits(10.0, 15.0) && !fits(10.0, 14.9) && !fits(0.1, 0.0));
    }

    #[test]
    fn a_slow_device_takes_fewer_steps_and_a_fast_one_no_more_than_are_wanted() {
        assert_eq!([0.0, 0.001, 0.25, 100.0].map(|step| steps_within(30.0, step, 600)), [600, 600, 80, 0]);
        assert_eq!(steps_within(0.0, 0.0, 600), 0);
    }

    #[test]
    fn tasks_that_all_hang_stay_within_the_budget_and_each_gets_time() {
        let mut left = 100.0;
        for _ in 0..4 {
            let limit = limit(2.0, left);
            assert!((3.0..left).contains(&limit), "{limit} of {left}");
            left -= limit;
        }
        assert_eq!(limit(1000.0, left), left);
    }

    #[test]
    fn a_part_ends_before_the_whole_and_an_empty_budget_has_nothing_left() {
        let whole = Budget::new(1e5);
        assert!(whole.part(0.25).left() <= 0.25e5 && whole.part(0.25).end < whole.end);
        assert_eq!(Budget::new(RESERVE).part(0.5).left(), 0.0);
    }
}
