//! Changes to how a body moves. They are applied where the state lives, so the host need not know it.

use super::constants::{MAX_SPEED, MAX_SPIN};
use super::{Body, Motion, Pose, Spatial};
use glam::{Quat, Vec3};

/// `shaders/edits.wgsl` applies the same edits on the GPU.
#[derive(Debug, Clone, Copy)]
pub enum Edit {
    Position(Vec3),
    Rotation(Quat),
    LinearVelocity(Vec3),
    AngularVelocity(Vec3),
    /// Keeps only the marked axes of the linear and angular velocity.
    Restrict(Vec3, Vec3),
    /// Stops the body and forgets its forces.
    Stop,
    Force(Push),
    Impulse(Push),
}

/// A force and torque, or a linear and angular impulse.
#[derive(Debug, Clone, Copy)]
pub struct Push {
    pub linear: Vec3,
    pub angular: Vec3,
    /// Where in the world `linear` acts, if not at the centre of mass.
    pub point: Option<Vec3>,
    /// The body as it was then, since its mass may change again before the step.
    pub body: Body,
}

impl Push {
    fn torque(&self, pose: &Pose) -> Vec3 {
        let arm = self.point.map_or(Vec3::ZERO, |point| point - pose.position - pose.rotation * self.body.center);
        self.angular + arm.cross(self.linear)
    }
}

impl Motion {
    /// Makes room for this many slots.
    pub fn grow(&mut self, slots: usize) {
        if slots > self.poses.len() {
            self.poses.resize(slots, Pose::IDENTITY);
            self.previous.resize(slots, Pose::IDENTITY);
            self.velocities.resize(slots, Spatial::ZERO);
            self.forces.resize(slots, Spatial::ZERO);
        }
    }

    /// Adds the forces that a host's shader wrote, but for those that are out of range.
    #[cfg(feature = "gpu")]
    pub fn take_forces(&mut self, given: &[Spatial]) {
        let in_range = |push: Vec3| push.abs().cmple(Vec3::splat(super::constants::MAX_PUSH)).all();
        for (force, given) in self.forces.iter_mut().zip(given) {
            if in_range(given.linear) && in_range(given.angular) {
                *force = Spatial::new(force.linear + given.linear, force.angular + given.angular);
            }
        }
    }

    pub fn apply(&mut self, slot: u32, edit: &Edit) {
        let slot = slot as usize;
        self.grow(slot + 1);
        let (pose, velocity, force) = (&mut self.poses[slot], &mut self.velocities[slot], &mut self.forces[slot]);
        match *edit {
            Edit::Position(position) => (pose.position, self.previous[slot].position) = (position, position),
            Edit::Rotation(rotation) => {
                (pose.rotation, pose.lost_turn, self.previous[slot].rotation) = (rotation, 0, rotation)
            }
            Edit::LinearVelocity(linear) => velocity.linear = linear,
            Edit::AngularVelocity(angular) => velocity.angular = angular,
            Edit::Restrict(linear, angular) => {
                *velocity = Spatial::new(velocity.linear * linear, velocity.angular * angular);
            }
            Edit::Stop => (*velocity, *force) = (Spatial::ZERO, Spatial::ZERO),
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
    }
}

/// Shortens a vector until no component is over `most`. Unlike a length, the largest component cannot overflow.
pub fn limit(vector: Vec3, most: f32) -> Vec3 {
    let largest = vector.abs().max_element();
    if largest > most { (vector * (most / largest)).clamp(Vec3::splat(-most), Vec3::splat(most)) } else { vector }
}
