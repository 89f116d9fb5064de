//! The thresholds of sleep, and the record of its test by position.

use super::KEEP_TURN;
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3};

constants! {
    /// The bit of `Velocity::rest` that says that the rest of it is an island.
    ASLEEP: u32 = 1 << 31;
    /// A body is calm while no point of it is faster than this, m/s. For a body under `FULL_SIZE` it shrinks with the
    /// root of the size, as the speed of toppling does.
    SLEEP_SPEED: f32 = 0.05;
    /// It is slow while its centre is slower than this, m/s, which goes with the root of any size.
    SLOW_SPEED: f32 = 0.5;
    /// It is drowsy once it has been slow for this long, s.
    SLOW_TIME: f32 = 1.5;
    /// Time does not count while it gathers more speed than this, m/s²: a ball on a slope of 0.05 degrees does.
    MIN_ACCELERATION: f32 = 0.005;
    /// One that is not calm yet, has several constraints and loses more speed than this, m/s², is drowsy at once. It may be
    /// swinging in a hollow, where it is never slow for long. The drowsy resistance could not hold it on such a slope.
    SWING_DECELERATION: f32 = 0.15;
    /// A calm body gets there this many times as fast.
    SLEEP_TIMER_BOOST: f32 = 10.0;
    /// The least rolling resistance of a drowsy body. Without it, one ball that creeps keeps a whole pile awake.
    SLOW_ROLLING_FRICTION: f32 = 0.02;
    /// Its arm grows by this many steps' travel. A contact lags its bodies by half a step, which drives a rocking one on.
    SLOW_ARM_STEPS: f32 = 2.0;
    /// An island falls asleep once all its bodies have been drowsy and calm for this long, s.
    TIME_TO_SLEEP: f32 = 0.4;
    /// A drowsy body that stays this long, s, on one spot counts as calm too.
    /// Each rebuild of a manifold is a small kick, and some bodies rock on those for good.
    STAY_TIME: f32 = 1.5;
    /// It has left the spot once it has gone as far as it would in this time at its slow speed, s: 2 cm for a 1 m cube.
    STAY_TRAVEL_TIME: f32 = 0.04;
    /// Or once it has turned this far, rad. Such rocking goes as far as a manifold is kept, to either side.
    STAY_TURN: f32 = 2.0 * KEEP_TURN;
    /// It may stray up to this many times as far if it stays as many times as long, since a small body under a load rocks
    /// further. A jointed one may not, or a lamp would stop in mid-swing.
    STAY_LEEWAY: f32 = 4.0;
    /// Islands are found once in this many steps, since on the CPU one thread does it.
    SLEEP_INTERVAL: u32 = 4;
}

record! {
    /// Where a drowsy body has stayed.
    SleepTest {
        position: Vec3,
        /// For how long, s.
        time: f32,
        rotation: Quat,
    }
}
