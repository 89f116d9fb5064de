//! Finds the body count at which the GPU overtakes the CPU.

use serde::Serialize;

/// The step times of a scene size that both back ends ran.
#[derive(Clone, Copy)]
pub struct Point {
    pub bodies: u32,
    pub gpu_ms: f64,
    pub cpu_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Crossover {
    /// The GPU is faster from about this size up to the largest that both ran.
    At { bodies: u32, between: [u32; 2] },
    /// The GPU is faster at every size.
    BelowSmallest { smallest: u32 },
    /// The GPU is not faster at the largest size that both ran.
    NotReached { largest: u32 },
    /// No size ran on both back ends.
    NotMeasured,
    /// The machine has no GPU, or only a software adapter.
    NoHardwareGpu,
}

impl Crossover {
    /// The points must be sorted by size. If the lead changes several times, the last change counts.
    pub fn of(points: &[Point]) -> Self {
        let Some(last_loss) = points.iter().rposition(|point| point.gpu_ms >= point.cpu_ms) else {
            return points.first().map_or(Self::NotMeasured, |first| Self::BelowSmallest { smallest: first.bodies });
        };
        let [loss, win, ..] = points[last_loss..] else {
            return Self::NotReached { largest: points[last_loss].bodies };
        };
        // Each back end's time is roughly a constant plus a cost per body, so interpolate their difference linearly.
        let (behind, ahead) = (loss.gpu_ms - loss.cpu_ms, win.cpu_ms - win.gpu_ms);
        let bodies = f64::from(loss.bodies) + f64::from(win.bodies - loss.bodies) * behind / (behind + ahead);
        Self::At { bodies: to_two_digits(bodies).clamp(loss.bodies, win.bodies), between: [loss.bodies, win.bodies] }
    }
}

/// Rounds to two significant digits, since the timings are no more precise.
fn to_two_digits(value: f64) -> u32 {
    let unit = 10_f64.powf(value.log10().floor() - 1.0);
    ((value / unit).round() * unit).round() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CPU takes 1 µs per body.
    fn crossover(gpu_times: &[(u32, f64)]) -> Crossover {
        let point = |&(bodies, gpu_ms): &(u32, f64)| Point { bodies, gpu_ms, cpu_ms: 1e-3 * f64::from(bodies) };
        Crossover::of(&gpu_times.iter().map(point).collect::<Vec<_>>())
    }

    #[test]
    fn it_is_where_the_two_lines_meet() {
        // 1.5 ms plus 0.1 µs per body equals the CPU's time at 1,667 bodies.
        let times = [100, 1000, 3000, 10_000].map(|bodies| (bodies, 1.5 + 1e-4 * f64::from(bodies)));
        assert_eq!(crossover(&times), Crossover::At { bodies: 1700, between: [1000, 3000] });
    }

    #[test]
    fn an_early_lead_that_is_lost_does_not_count() {
        let times = [(100, 0.05), (1000, 2.0), (3000, 2.0)];
        assert_eq!(crossover(&times), Crossover::At { bodies: 2000, between: [1000, 3000] });
        assert_eq!(crossover(&times[..2]), Crossover::NotReached { largest: 1000 });
    }

    #[test]
    fn none_is_stated_where_none_was_seen() {
        assert_eq!(crossover(&[]), Crossover::NotMeasured);
        assert_eq!(crossover(&[(100, 5.0), (1000, 1.0)]), Crossover::NotReached { largest: 1000 });
        assert_eq!(crossover(&[(100, 0.01), (1000, 0.02)]), Crossover::BelowSmallest { smallest: 100 });
    }
}
