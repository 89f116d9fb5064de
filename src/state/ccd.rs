//! The constants of CCD, which clamps the motion of fast bodies.

use crate::wgsl::constants;

constants! {
    /// Of two static hits at the same time, the one whose normal is further along this counts. The BVH's order depends
    /// on earlier edits, so it must not decide. No two faces of a box tie along it.
    HIT_ORDER: glam::Vec3 = glam::vec3(3.0, 7.0, 1.0);
    /// What takes the place of `CORE_SCALE` if that core already overlaps, so that the centre still cannot pass through.
    MIN_CORE_SCALE: f32 = 0.05;
    /// How deep a jointed body may end a step in a static collider, in its inner radii. Its load presses it in, and moving it
    /// back opens its joints, so only its smallest core is guarded. This stays clear of that core.
    MAX_JOINTED_DEPTH: f32 = 1.0 - 2.0 * MIN_CORE_SCALE;
    /// A hit on a moving collider is rounded to this many steps of the path, so that on the GPU it fits in one word
    /// with that body's slot.
    CCD_STEPS: f32 = 255.0;
    /// A dynamic body stops or carries another if it is this many times as large. Those of like size push each other about.
    MIN_OBSTACLE_SIZE: f32 = 2.0;
    /// The same ratio by mass.
    MIN_OBSTACLE_MASS: f32 = MIN_OBSTACLE_SIZE * MIN_OBSTACLE_SIZE * MIN_OBSTACLE_SIZE;
    /// Above this rotation per step, rad, a collider's path is too curved to sweep as one straight line.
    FAST_TURN: f32 = 0.8;
    /// A body that cannot make one of the `CCD_STEPS` is stuck. It keeps this fraction of its velocity, which would build up for ever.
    STUCK_LOSS: f32 = 0.5;
}
