//! The sleep thresholds, and the record of the position-based sleep test.

use super::KEEP_TURN;
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3};

constants! {
    /// Set in `Velocity::rest` for a sleeping body. The other bits then name its island.
    ASLEEP: u32 = 1 << 31;
    /// A body is *at rest* while no point of it is faster than this, m/s. For a body under `FULL_SIZE` the limit scales
    /// with the square root of its size, as the speed of toppling does.
    SLEEP_SPEED: f32 = 0.05;
    /// A body is *slow* while its centre is under this speed, m/s, times the square root of its relative size. A faster
    /// body's sleep timer is reset.
    SLOW_SPEED: f32 = 0.5;
    /// A body is *settling* once it has been slow for this long, s, so that a brief pause adds no rolling friction.
    SLOW_TIME: f32 = 1.5;
    /// The timer pauses while a body accelerates by more than this, m/s², as a ball on a slope of 0.05 degrees does.
    MIN_ACCELERATION: f32 = 0.005;
    /// A body that is not at rest, has several constraints and decelerates by more than this, m/s², is settling at
    /// once: it may be swinging in a hollow, never slow for long. Rolling friction could not hold it on such a slope.
    SWING_DECELERATION: f32 = 0.15;
    /// The timer runs this many times as fast towards `SLOW_TIME` for a body at rest, so that stacks sleep soon.
    SLEEP_TIMER_BOOST: f32 = 10.0;
    /// The minimum rolling friction coefficient of a settling body. Without it, one creeping ball keeps a pile awake.
    SLOW_ROLLING_FRICTION: f32 = 0.02;
    /// Its lever arm grows by this many steps of travel: a contact lags by half a step, which would feed rocking.
    SLOW_ARM_STEPS: f32 = 2.0;
    /// An island sleeps once all its bodies have been settling and at rest for this long, s, to outlast a brief pause.
    TIME_TO_SLEEP: f32 = 0.4;
    /// A settling body that stays in one spot for this long, s, also counts as at rest. Each rebuild of a manifold
    /// gives a small jolt, which keeps some bodies rocking for ever.
    STAY_TIME: f32 = 1.5;
    /// A body leaves its spot by moving as far as its slow speed takes it in this time, s: 2 cm for a 1 m cube.
    STAY_TRAVEL_TIME: f32 = 0.04;
    /// A body also leaves its spot by rotating this far, rad. Such rocking reaches `KEEP_TURN` to either side.
    STAY_TURN: f32 = 2.0 * KEEP_TURN;
    /// A body may stray up to this many times as far if it stays as many times as long, since a small body under load
    /// rocks further. A jointed body may not, or a hanging lamp would stop in mid-swing.
    STAY_LEEWAY: f32 = 4.0;
    /// Islands are built once in this many steps, since the CPU does it on a single thread.
    SLEEP_INTERVAL: u32 = 4;
}

record! {
    /// The pose near which a settling body has stayed.
    SleepTest {
        position: Vec3,
        /// How long it has stayed, s.
        time: f32,
        rotation: Quat,
    }
}
