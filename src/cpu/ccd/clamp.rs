//! Moves a body back to its worst hit. The GPU version is `shaders/ccd/clamp.wgsl`.

use crate::cpu::Step;
use crate::portable::PortableQuat;
use crate::state::*;
use glam::{Quat, Vec3};

/// Leaves a body only `kept` of its motion relative to an obstacle's body, which is `NONE` for a static one.
pub fn clamp_motion(step: Step<'_>, motion: &mut Motion, slot: u32, kept: f32, obstacle: u32) {
    let (mut before, slot) = (start_on(step, motion, slot, obstacle), slot as usize);
    let (body, after) = (&step.model.bodies[slot], motion.poses[slot]);
    if body.eccentricity * turn_between(before.rotation, after.rotation) < MIN_CORE_SCALE {
        // The rotation moves no collider's centre, so it may stand. A thin body that lost it could never lie down.
        before = with_rotation(&before, after.rotation, body.center);
    }
    motion.poses[slot] = clamped(&before, &after, body.center, kept);
    let drift = shift(&motion.previous[slot], &before, body.center) / step.settings.time_step;
    // Rotating the angular velocity back with the body preserves its kinetic energy.
    let (velocity, damping) = (&mut motion.velocities[slot], if kept * CCD_STEPS < 0.5 { STUCK_LOSS } else { 1.0 });
    velocity.angular =
        motion.poses[slot].rotation.rotate(after.rotation.conjugate().rotate(velocity.angular)) * damping;
    velocity.linear = velocity.linear * damping + drift * (1.0 - damping);
    // A sleeping body wakes, and its contacts wake its island in the next step.
    velocity.rest = stamp(motion.steps + 1);
}

/// Where a body would be with none of its motion relative to an obstacle's. None carries it along a locked axis.
pub fn start_on(step: Step<'_>, motion: &Motion, slot: u32, obstacle: u32) -> Pose {
    let (start, body) = (motion.previous[slot as usize], &step.model.bodies[slot as usize]);
    if obstacle == NONE {
        return start;
    }
    let unlocked = carried(motion, &start, obstacle);
    let moved = start.shifted(shift(&start, &unlocked, body.center) * body.free_linear());
    with_rotation(&moved, if body.locks >> 3 == 0 { unlocked.rotation } else { start.rotation }, body.center)
}

/// A pose with another rotation about the centre of mass.
fn with_rotation(pose: &Pose, rotation: Quat, center: Vec3) -> Pose {
    Pose { rotation, ..pose.shifted(pose.rotation.rotate(center) - rotation.rotate(center)) }
}

/// The pose after only `kept` of a body's motion.
pub fn clamped(before: &Pose, after: &Pose, center: Vec3, kept: f32) -> Pose {
    let rotation = before.rotation.nlerp(after.rotation, if spins_fast(before, after) { 0.0 } else { kept });
    with_rotation(&before.shifted(shift(before, after, center) * kept), rotation, center)
}

/// Where a pose from the start of the step would now be, had it moved with another body.
pub fn carried(motion: &Motion, start: &Pose, body: u32) -> Pose {
    let (before, after) = (&motion.previous[body as usize], &motion.poses[body as usize]);
    let local = before.rotation.conjugate().rotate(start.offset_from(before));
    let rotation = after.rotation * before.rotation.conjugate() * start.rotation;
    Pose { rotation, ..start.shifted(shift(before, after, local)) }
}

pub fn spins_fast(before: &Pose, after: &Pose) -> bool {
    turn_between(before.rotation, after.rotation) > FAST_TURN
}

/// The displacement of a body-space point between two poses.
#[inline(always)]
pub fn shift(before: &Pose, after: &Pose, point: Vec3) -> Vec3 {
    let turned = if point == Vec3::ZERO { point } else { after.rotation.rotate(point) - before.rotation.rotate(point) };
    after.offset_from(before) + turned
}
