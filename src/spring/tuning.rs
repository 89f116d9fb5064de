//! A bone's parameters: stiffness, drag, external force and collision radius.

use super::STEPS_PER_SECOND;
use crate::setters::setters;
use crate::{Result, limits};
use glam::Vec3;

/// How a bone moves. Forces are displacements, in metres per step of 1/60 s; there is no mass.
///
/// A bone that hangs free settles along `stiffness_force` times its rest direction, plus `spring_force`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// **Stiffness Force** pulls the bone back to its rest direction. The default is 0.01.
    pub stiffness_force: f32,
    /// **Drag Force** is the fraction of its velocity that the tail loses per step, from 0 to 1. The default is 0.4.
    pub drag_force: f32,
    /// **Spring Force** is a vector in world space: gravity or wind. The default is 0.0001 downward.
    pub spring_force: Vec3,
    /// The radius of the collision sphere around the tail, m. The default is 0.05.
    pub radius: f32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::new(0.01, 0.4, [0.0, -0.0001, 0.0])
    }
}

impl Tuning {
    /// A tuning with this Stiffness Force, Drag Force and Spring Force, and the default radius.
    pub fn new(stiffness_force: f32, drag_force: f32, spring_force: impl Into<Vec3>) -> Self {
        Self { stiffness_force, drag_force, spring_force: spring_force.into(), radius: 0.05 }
    }

    /// Converts VRM's `stiffness`, `dragForce`, `gravityPower` and `gravityDir`. The radius is 0, as in VRM's default.
    pub fn vrm(stiffness: f32, drag_force: f32, gravity_power: f32, gravity_dir: impl Into<Vec3>) -> Self {
        let gravity = gravity_dir.into() * gravity_power;
        Self::new(stiffness / STEPS_PER_SECOND, drag_force, gravity / STEPS_PER_SECOND).radius(0.0)
    }

    setters! {
        /// Sets Stiffness Force.
        #[must_use]
        stiffness_force: f32,
        /// Sets Drag Force.
        #[must_use]
        drag_force: f32,
        /// Sets Spring Force.
        #[must_use]
        spring_force: impl Into<Vec3>,
        /// Sets the tail's radius.
        #[must_use]
        radius: f32,
    }

    pub(super) fn validate(&self) -> Result<()> {
        limits::in_range("Stiffness Force", self.stiffness_force, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("Drag Force", self.drag_force, 0.0..=1.0)?;
        limits::within("Spring Force", self.spring_force, limits::MAX_COEFFICIENT)?;
        limits::in_range("a bone's radius", self.radius, 0.0..=limits::MAX_COORDINATE)
    }
}
