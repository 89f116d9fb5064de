//! A shape with a material, placed on a body.

use crate::{Result, Shape, limits};
use glam::{Quat, Vec3};

/// How two colliders' friction or restitution become one value. Where their rules differ, the later in this list wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combine {
    /// `√(a·b)`, the default for friction: ice is slippery against anything.
    GeometricMean,
    /// `(a + b) / 2`.
    Average,
    /// The smaller.
    Min,
    /// `a·b`.
    Multiply,
    /// The larger, which is what [`Material`] takes for restitution unless a collider names a rule.
    Max,
}

/// How a surface grips and bounces.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Coulomb friction, zero or more. Default 0.6.
    pub friction: f32,
    /// The share of the approach speed that a hit gives back, from 0 to 1. Default 0.
    pub restitution: f32,
    /// `None` leaves the rule to the other collider, and is [`Combine::GeometricMean`] if that has none either.
    pub friction_combine: Option<Combine>,
    /// `None` leaves the rule to the other collider, and is [`Combine::Max`] if that has none either.
    pub restitution_combine: Option<Combine>,
}

impl Default for Material {
    fn default() -> Self {
        Self { friction: 0.6, restitution: 0.0, friction_combine: None, restitution_combine: None }
    }
}

/// Describes a collider. A [`Shape`] converts into one with the defaults.
///
/// ```
/// use tumble3d::{ColliderDesc, Combine, Shape};
/// let rubber = ColliderDesc::new(Shape::sphere(0.1)).restitution(0.8).friction_combine(Combine::Max);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct ColliderDesc {
    /// Its geometry.
    pub shape: Shape,
    /// Its centre in the body's frame, m.
    pub position: Vec3,
    /// Its orientation in the body's frame.
    pub rotation: Quat,
    /// In kg/m³. Default 1000.
    pub density: f32,
    /// Its surface.
    pub material: Material,
}

impl ColliderDesc {
    /// A collider at its body's origin.
    pub fn new(shape: Shape) -> Self {
        Self { shape, position: Vec3::ZERO, rotation: Quat::IDENTITY, density: 1000.0, material: Material::default() }
    }

    /// Sets its centre in the body's frame.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets its orientation in the body's frame.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets its density.
    pub fn density(self, density: f32) -> Self {
        Self { density, ..self }
    }

    /// Sets [`Material::friction`].
    pub fn friction(mut self, friction: f32) -> Self {
        self.material.friction = friction;
        self
    }

    /// Sets [`Material::restitution`].
    pub fn restitution(mut self, restitution: f32) -> Self {
        self.material.restitution = restitution;
        self
    }

    /// Sets [`Material::friction_combine`].
    pub fn friction_combine(mut self, rule: Combine) -> Self {
        self.material.friction_combine = Some(rule);
        self
    }

    /// Sets [`Material::restitution_combine`].
    pub fn restitution_combine(mut self, rule: Combine) -> Self {
        self.material.restitution_combine = Some(rule);
        self
    }

    /// Checks every value, and brings the rotation to unit length.
    pub(crate) fn validate(&mut self) -> Result<()> {
        self.shape.validate()?;
        limits::within("collider position", self.position, *limits::SIZE.end())?;
        self.rotation = limits::unit_rotation("collider rotation", self.rotation)?;
        limits::in_range("density", self.density, limits::MASS)?;
        limits::in_range("friction", self.material.friction, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("restitution", self.material.restitution, 0.0..=1.0)
    }
}

impl From<Shape> for ColliderDesc {
    fn from(shape: Shape) -> Self {
        Self::new(shape)
    }
}
