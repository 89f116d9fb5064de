//! The constants of CCD, which clamps the motion of fast bodies.

use crate::wgsl::constants;

constants! {
    /// A fast collider is stopped if its core, the shape scaled by this factor about its centre, would hit an obstacle.
    /// The whole shape would stop at every surface that it slides on.
    CCD_CORE: f32 = 0.5;
    /// The core's scale factor if the usual core already overlaps, so that the centre still cannot pass through.
    CCD_MIN_CORE: f32 = 0.05;
    /// The most iterations of conservative advancement for the core. Running out only stops the body early.
    CCD_ITERATIONS: u32 = 8;
    /// A hit on a moving collider is rounded to this many steps of the path, so that on the GPU it fits in one word
    /// with that body's slot.
    CCD_STEPS: f32 = 255.0;
    /// A dynamic body stops another if it is this many times as large. Bodies of like size would push each other about.
    MIN_OBSTACLE_SIZE: f32 = 2.0;
    /// Above this rotation per step, rad, a collider's path is too curved to sweep as one straight line.
    FAST_TURN: f32 = 0.8;
    /// A body that can make less than this fraction of its motion has a contact that failed to stop it.
    STUCK: f32 = 0.01;
    /// Such a body keeps only this fraction of its velocity, which would otherwise build up for ever.
    STUCK_LOSS: f32 = 0.5;
}
