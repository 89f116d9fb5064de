//! A body's pose, whose position is as precise far from the origin as near it. The GPU version is
//! `shaders/runtime/pose.wgsl`.
//!
//! A GPU has no `f64`, so a position is a *double-float*: the nearest `f32`, and the *residual* that rounding left out.
//! A step works with the offsets between positions, which are small enough for an `f32`.

use super::Velocity;
use crate::portable::PortableQuat;
use crate::wgsl::{constants, record};
use crate::{BodyState, JointDesc, JointFrame, JointState};
use glam::{DVec3, Quat, Vec3, Vec3A};
use std::ops::{Add, Sub};

constants! {
    /// The unit of `Pose::lost_turn`, rad. A signed byte of these holds two roundings of a quaternion.
    LOST_TURN_UNIT: f32 = 2e-9;
    /// The most that one rounding changes an `f32`, as a fraction of it.
    HALF_ULP: f32 = 0.5 * f32::EPSILON;
}

record! {
    /// A body's origin and orientation.
    Pose {
        position: Vec3,
        /// The rotation that rounding has dropped so far, as a signed byte of `LOST_TURN_UNIT`s per axis. Without it, a
        /// resting body can spin too slowly to change its quaternion, and so never stop rolling.
        lost_turn: u32,
        rotation: Quat,
        residual: Vec3,
        spare: u32,
    }
}

/// `x + y + small` as a double-float, by Knuth's two-sum. Only `small` is rounded.
#[inline(always)]
pub fn two_sum<T: Add<Output = T> + Sub<Output = T> + Copy>(x: T, y: T, small: T) -> [T; 2] {
    let sum = x + y;
    let added = sum - x;
    let lost = ((x - (sum - added)) + (y - added)) + small;
    let nearest = sum + lost;
    [nearest, lost - (nearest - sum)]
}

/// The offset from one point to another. Each is a position, its residual and an arm, and the arm may be as long as the
/// position: a joint to the world has its anchor there.
#[inline(always)]
pub fn span_between<T: Add<Output = T> + Sub<Output = T> + std::ops::Neg<Output = T> + Copy>(
    [from, to]: [[T; 3]; 2],
) -> T {
    let [origins, residual] = two_sum(to[0], -from[0], to[1] - from[1]);
    let [arms, residual] = two_sum(to[2], -from[2], residual);
    (origins + arms) + residual
}

impl Pose {
    pub const IDENTITY: Self =
        Self { position: Vec3::ZERO, lost_turn: 0, rotation: Quat::IDENTITY, residual: Vec3::ZERO, spare: 0 };

    pub fn new(position: DVec3, rotation: Quat) -> Self {
        let [position, residual] = crate::body::split(position);
        Self { position, rotation, residual, ..Self::IDENTITY }
    }

    pub fn position_f64(&self) -> DVec3 {
        self.position.as_dvec3() + self.residual.as_dvec3()
    }

    #[inline(always)]
    pub fn offset_from(&self, other: &Self) -> Vec3 {
        (self.position - other.position) + (self.residual - other.residual)
    }

    /// The offset from the end of this body's arm to the end of another's. Both arms are in world space.
    #[inline]
    pub fn span_to(&self, arm: Vec3, other: &Self, other_arm: Vec3) -> Vec3 {
        span_between([[self.position, self.residual, arm], [other.position, other.residual, other_arm]])
    }

    #[inline(always)]
    pub fn shifted(&self, shift: Vec3) -> Self {
        let [position, residual] = two_sum(Vec3A::from(self.position), shift.into(), self.residual.into());
        Self { position: position.into(), residual: residual.into(), ..*self }
    }

    /// Transforms a frame from body space to world space.
    fn place(&self, frame: JointFrame) -> JointFrame {
        let position = self.shifted(self.rotation.rotate(frame.position)).position;
        JointFrame { position, rotation: self.rotation * frame.rotation }
    }

    pub fn with(&self, velocity: &Velocity) -> BodyState {
        let (Self { position, rotation, residual, .. }, Velocity { linear, angular, .. }) = (*self, *velocity);
        let (asleep, fault) = (velocity.island().is_some(), velocity.fault());
        BodyState { position, residual, rotation, linear_velocity: linear, angular_velocity: angular, asleep, fault }
    }
}

impl JointState {
    /// [`measure`](Self::measure), for a joint with local frames between bodies at these poses.
    pub(crate) fn between(desc: &JointDesc, [a, b]: [Pose; 2], near: f32) -> Self {
        let [first, second] = desc.frames;
        let span = a.span_to(a.rotation.rotate(first.position), &b, b.rotation.rotate(second.position));
        Self::measure(desc, [a.place(first), b.place(second)], span, near)
    }
}

impl From<&BodyState> for Pose {
    fn from(&BodyState { position, residual, rotation, .. }: &BodyState) -> Self {
        Self { position, residual, rotation, ..Self::IDENTITY }
    }
}

impl From<&crate::BodyDesc> for Pose {
    fn from(&crate::BodyDesc { position, residual, rotation, .. }: &crate::BodyDesc) -> Self {
        Self { position, residual, rotation, ..Self::IDENTITY }
    }
}
