//! The sleep thresholds, and the record of the position-based sleep test.

use super::{KEEP_TURN, Pose};
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3, Vec3A};

constants! {
    /// Set in `Velocity::rest` for a sleeping body. The other bits then name its island.
    ASLEEP: u32 = 1 << 31;
    /// A body is *at rest* while no point of it is faster than this, m/s. For a body under `FULL_SIZE` the limit scales
    /// with the square root of its size, as the speed of toppling does.
    SLEEP_SPEED: f32 = 0.05;
    /// The sleep timer pauses while a body gains speed faster than this, m/s², as a ball on a slope of 0.05 degrees does.
    MIN_ACCELERATION: f32 = 0.005;
    /// An island sleeps once all its bodies have been at rest for this long, s, to outlast a brief pause.
    TIME_TO_SLEEP: f32 = 0.5;
    /// A body that stays in one spot for this long, s, also counts as at rest, since a rebuild can jolt it. The spot is as
    /// large as its sleep speed covers in `TIME_TO_SLEEP`, so a ball that turns round on a slope of 0.2 degrees leaves it.
    STAY_TIME: f32 = 3.0;
    /// A body also leaves its spot by rotating this far, rad. Such jolts rock it by `KEEP_TURN` to either side.
    STAY_TURN: f32 = 2.0 * KEEP_TURN;
    /// A spot's position is kept modulo this, m, so that an `f32` holds it anywhere. It is a power of two, and further
    /// than a body at rest can move between two tests.
    SPOT_PERIOD: f32 = 64.0;
    /// A body that touches only a fluid is at rest under this part of its sleep speed. Any faster, and a current carries it,
    /// or it sinks, and would go on doing so.
    FLOAT_SLEEP_FRACTION: f32 = 0.02;
    /// The sleep timer of a body that the user has put to sleep, until the end of the next step.
    SLEEP_NOW: f32 = 1e30;
    /// The votes of an island's bodies. It sleeps at a regular test if none is restless, and in any step if one asks to
    /// and none moves.
    RESTLESS: u32 = 1;
    ASKS_TO_SLEEP: u32 = 2;
    MOVES: u32 = 4;
    /// Islands are built once in this many steps, since the CPU does it on a single thread.
    SLEEP_INTERVAL: u32 = 4;
}

record! {
    /// The pose near which a body has stayed.
    SleepTest {
        /// Modulo `SPOT_PERIOD`.
        position: Vec3,
        /// How long it has stayed, s.
        time: f32,
        rotation: Quat,
    }
}

fn wrapped(position: Vec3) -> Vec3 {
    position - Vec3::from((Vec3A::from(position) * SPOT_PERIOD.recip() + 0.5).floor()) * SPOT_PERIOD
}

impl SleepTest {
    pub fn at(pose: &Pose) -> Self {
        Self { position: wrapped(pose.position) + pose.residual, time: 0.0, rotation: pose.rotation }
    }

    pub fn offset_to(&self, pose: &Pose) -> Vec3 {
        wrapped(Self::at(pose).position - self.position)
    }
}
