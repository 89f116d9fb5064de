//! The constants of CCD, which clamps the motion of fast bodies.

use crate::wgsl::constants;

constants! {
    /// A fast collider is halted where this share of it, about its middle, would sink into a static one.
    CCD_CORE: f32 = 0.5;
    /// The share that counts if that much is sunk already.
    CCD_MIN_CORE: f32 = 0.05;
    /// Rounds of conservative advancement for that core.
    CCD_ITERATIONS: u32 = 8;
    /// A body that turns more than this in a step, rad, whirls.
    FAST_TURN: f32 = 0.8;
    /// A body that can make less than this share of its travel has a contact that failed to stop it. It keeps only
    /// this share of its velocity, which would otherwise build up for good.
    STUCK: f32 = 0.01;
    STUCK_LOSS: f32 = 0.5;
}
