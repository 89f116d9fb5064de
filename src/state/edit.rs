//! Edits to a body's motion. The back end that holds the state applies them, so the host need not read it back.

use super::{Body, MAX_SPEED, MAX_SPIN, Motion, ON_TARGET, Pose, SLEEP_NOW, Spatial, Velocity, stamp};
use crate::memory::{cut, fit_with};
use crate::portable::PortableQuat;
use glam::{Quat, Vec3};

/// An edit that changes anything wakes its body, but only `Position` and `Stop` re-enable a disabled one. The GPU
/// version is `shaders/runtime/edits.wgsl`.
#[derive(Debug, Clone, Copy)]
pub enum Edit {
    /// A position and its residual. With none, a body that already has this position keeps its own.
    Position(Vec3, Option<Vec3>),
    Rotation(Quat),
    LinearVelocity(Vec3),
    AngularVelocity(Vec3),
    /// Multiplies the linear and angular velocity by these masks of ones and zeros.
    Restrict(Vec3, Vec3),
    /// Zeroes the body's velocities and pending forces.
    Stop,
    /// Wakes the body, and through it everything that it touches.
    Wake,
    /// Stops a body, and asks for its island to sleep after the next step.
    Sleep,
    /// Sets the velocities that bring a kinematic body to this pose in this time.
    Aim(Pose, f32),
    Force(Push),
    Impulse(Push),
}

impl Edit {
    pub fn teleport(pose: &Pose) -> [Self; 2] {
        [Self::Position(pose.position, Some(pose.residual)), Self::Rotation(pose.rotation)]
    }
}

/// A force and torque, or a linear and angular impulse.
#[derive(Debug, Clone, Copy)]
pub struct Push {
    pub linear: Vec3,
    pub angular: Vec3,
    /// The world-space point at which `linear` acts. `None` is the centre of mass.
    pub point: Option<Vec3>,
    /// A copy of the body's record at the time of the edit, since its mass may change again before the step.
    pub body: Body,
}

impl Push {
    fn torque(&self, pose: &Pose) -> Vec3 {
        let arm = self
            .point
            .map_or(Vec3::ZERO, |point| pose.span_to(pose.rotation.rotate(self.body.center), &Pose::IDENTITY, point));
        self.angular + arm.cross(self.linear)
    }
}

impl Motion {
    /// Grows the arrays to at least this many slots.
    pub fn grow(&mut self, slots: usize) {
        if slots > self.poses.len() {
            fit_with(&mut self.poses, slots, Pose::IDENTITY);
            fit_with(&mut self.previous, slots, Pose::IDENTITY);
            fit_with(&mut self.velocities, slots, Velocity::ZERO);
            fit_with(&mut self.sleep_tests, slots, bytemuck::Zeroable::zeroed());
            fit_with(&mut self.forces, slots, Spatial::ZERO);
        }
    }

    pub fn truncate(&mut self, slots: usize) {
        let Self { poses, previous, velocities, forces, sleep_tests, caches: _, steps: _ } = self;
        cut(poses, slots);
        cut(previous, slots);
        cut(velocities, slots);
        cut(forces, slots);
        cut(sleep_tests, slots);
    }

    /// Adds the external forces that a user's shader wrote, skipping any that are out of range.
    #[cfg(feature = "gpu")]
    pub fn take_forces(&mut self, bodies: &[Body], given: &[Spatial]) {
        let in_range = |push: Vec3| push.abs().cmple(Vec3::splat(crate::limits::MAX_PUSH)).all();
        let slots = self.forces.iter_mut().zip(&mut self.velocities).zip(bodies);
        for (((force, velocity), body), given) in slots.zip(given) {
            let can_move = body.inverse_mass > 0.0 && !velocity.is_disabled();
            let is_nonzero = given.linear != Vec3::ZERO || given.angular != Vec3::ZERO;
            if can_move && is_nonzero && in_range(given.linear) && in_range(given.angular) {
                (velocity.sleep_timer, velocity.rest) = (0.0, stamp(self.steps));
                (force.linear, force.angular) = (force.linear + given.linear, force.angular + given.angular);
            }
        }
    }

    pub fn apply(&mut self, slot: u32, edit: &Edit) {
        let slot = slot as usize;
        self.grow(slot + 1);
        let (pose, velocity, force) = (&mut self.poses[slot], &mut self.velocities[slot], &mut self.forces[slot]);
        let before = (pose.position, pose.residual, pose.rotation, *velocity, *force);
        let is_disabled = velocity.is_disabled();
        match *edit {
            Edit::Force(_) | Edit::Impulse(_) | Edit::Aim(..) if is_disabled => {}
            Edit::Position(position, residual) => {
                let residual = residual.unwrap_or(if position == pose.position { pose.residual } else { Vec3::ZERO });
                (pose.position, pose.residual) = (position, residual);
                (self.previous[slot].position, self.previous[slot].residual) = (position, residual);
            }
            Edit::Sleep => {
                if !is_disabled && velocity.island().is_none() {
                    *velocity = Velocity { sleep_timer: SLEEP_NOW, rest: stamp(self.steps), ..Velocity::ZERO };
                    *force = Spatial::ZERO;
                }
            }
            Edit::Rotation(rotation) => {
                (pose.rotation, pose.lost_turn, self.previous[slot].rotation) = (rotation, 0, rotation)
            }
            Edit::LinearVelocity(linear) => velocity.linear = linear,
            Edit::AngularVelocity(angular) => velocity.angular = angular,
            Edit::Restrict(linear, angular) => {
                (velocity.linear, velocity.angular) = (velocity.linear * linear, velocity.angular * angular);
            }
            Edit::Stop => {
                (*velocity, *force, self.previous[slot]) = (Velocity::ZERO, Spatial::ZERO, *pose);
                self.sleep_tests[slot] = bytemuck::Zeroable::zeroed();
            }
            Edit::Wake => {}
            Edit::Aim(target, time) => {
                let (offset, delta) = (target.offset_from(pose), target.rotation * pose.rotation.conjugate());
                let tolerance = target.position.abs().min(Vec3::ONE) * ON_TARGET;
                let offset = Vec3::select(offset.abs().cmpgt(tolerance), offset, Vec3::ZERO);
                let sine = delta.xyz().length();
                let angle = if sine > ON_TARGET { 2.0 * libm::atan2f(sine, delta.w.abs()) / sine } else { 0.0 };
                velocity.linear = limit(offset / time, MAX_SPEED);
                velocity.angular = limit(delta.xyz() * (angle.copysign(delta.w) / time), MAX_SPIN);
            }
            Edit::Force(ref push) => {
                force.linear += push.linear;
                force.angular += push.torque(pose);
            }
            Edit::Impulse(ref push) => {
                let linear = push.linear * push.body.free_linear() * push.body.inverse_mass;
                let angular = push.body.world_inverse_inertia(pose.rotation) * push.torque(pose);
                velocity.linear = limit(velocity.linear + linear, MAX_SPEED);
                velocity.angular = limit(velocity.angular + angular, MAX_SPIN);
            }
        }
        let wakes = match edit {
            Edit::Stop => true,
            _ if is_disabled => matches!(edit, Edit::Position(..)),
            Edit::Wake => true,
            Edit::Sleep => false,
            _ => before != (pose.position, pose.residual, pose.rotation, *velocity, *force),
        };
        if wakes {
            (velocity.sleep_timer, velocity.rest) = (0.0, stamp(self.steps));
        }
    }
}

/// Scales a vector down until no component exceeds `max`. Unlike a length, the largest component cannot overflow.
pub fn limit(vector: Vec3, max: f32) -> Vec3 {
    let largest = vector.abs().max_element();
    if largest > max { (vector * (max / largest)).clamp(Vec3::splat(-max), Vec3::splat(max)) } else { vector }
}
