//! What users say about a body, and what they read back.

use crate::{ColliderDesc, Error, Mass, MassProperties, Result, WheelDesc, limits};
use glam::{Quat, Vec3};
use std::ops::BitOr;

/// What moves a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum BodyKind {
    /// Nothing: it stays where it is put.
    Static,
    /// Its own velocity alone. It pushes dynamic bodies, and nothing pushes it.
    Kinematic,
    /// Gravity, forces and contacts.
    #[default]
    Dynamic,
}

/// World axes along or about which a dynamic body cannot move. Combine them with `|`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct LockedAxes(pub(crate) u8);

impl LockedAxes {
    /// Free in every way.
    pub const NONE: Self = Self(0);
    /// No movement along X.
    pub const TRANSLATION_X: Self = Self(1);
    /// No movement along Y.
    pub const TRANSLATION_Y: Self = Self(2);
    /// No movement along Z.
    pub const TRANSLATION_Z: Self = Self(4);
    /// The centre of mass stays where it is.
    pub const TRANSLATION: Self = Self(7);
    /// No turning about X.
    pub const ROTATION_X: Self = Self(8);
    /// No turning about Y.
    pub const ROTATION_Y: Self = Self(16);
    /// No turning about Z.
    pub const ROTATION_Z: Self = Self(32);
    /// No turning at all.
    pub const ROTATION: Self = Self(56);

    /// Whether every axis of `other` is locked here.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for LockedAxes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Where a body is and how it moves, in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BodyState {
    /// The body's origin, m.
    pub position: Vec3,
    /// Its orientation.
    pub rotation: Quat,
    /// The velocity of its centre of mass, m/s. A kinematic body's centre is its origin.
    pub linear_velocity: Vec3,
    /// In rad/s.
    pub angular_velocity: Vec3,
    /// Whether it is dynamic and asleep: still, and left out of the steps until something wakes it.
    pub asleep: bool,
    /// Why it is disabled, if it is.
    pub fault: Option<crate::Fault>,
}

/// Describes a body. The default is dynamic, at rest at the origin, and has no collider yet.
///
/// ```
/// use tumble3d::{BodyDesc, LockedAxes, Shape};
/// let player = BodyDesc::dynamic(Shape::capsule(0.3, 0.6))
///     .position([0.0, 1.0, 0.0])
///     .mass(80.0)
///     .locked_axes(LockedAxes::ROTATION);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct BodyDesc {
    /// What moves it.
    pub kind: BodyKind,
    /// What it collides with. A body's own colliders never touch each other.
    pub colliders: Vec<ColliderDesc>,
    /// Its origin, m.
    pub position: Vec3,
    /// Its orientation.
    pub rotation: Quat,
    /// The velocity of its centre of mass, m/s.
    pub linear_velocity: Vec3,
    /// In rad/s.
    pub angular_velocity: Vec3,
    /// Where its mass comes from while it is dynamic.
    pub mass: Mass,
    /// Multiplies the world's gravity. Default 1.
    pub gravity_scale: f32,
    /// In 1/s: left alone, linear velocity falls as `exp(-damping·t)`. Default 0.
    pub linear_damping: f32,
    /// The same for angular velocity.
    pub angular_damping: f32,
    /// The ways in which it cannot move while it is dynamic.
    pub locked_axes: LockedAxes,
    /// Whether it may fall asleep. If not, nor does anything that it touches. Default true.
    pub can_sleep: bool,
    /// Yours, such as an entity id. The engine never looks at it.
    pub user_data: u64,
    /// What it rolls on while it is dynamic. Drive them with [`World::set_controls`](crate::World::set_controls).
    pub wheels: Vec<WheelDesc>,
}

impl Default for BodyDesc {
    fn default() -> Self {
        Self {
            kind: BodyKind::Dynamic,
            colliders: Vec::new(),
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            linear_velocity: Vec3::ZERO,
            angular_velocity: Vec3::ZERO,
            mass: Mass::FromDensity,
            gravity_scale: 1.0,
            linear_damping: 0.0,
            angular_damping: 0.0,
            locked_axes: LockedAxes::NONE,
            can_sleep: true,
            user_data: 0,
            wheels: Vec::new(),
        }
    }
}

impl BodyDesc {
    /// A body of this kind with no collider yet.
    pub fn new(kind: BodyKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// A dynamic body with one collider or shape.
    pub fn dynamic(collider: impl Into<ColliderDesc>) -> Self {
        Self { colliders: vec![collider.into()], ..Self::default() }
    }

    /// A kinematic body with one collider or shape.
    pub fn kinematic(collider: impl Into<ColliderDesc>) -> Self {
        Self { kind: BodyKind::Kinematic, ..Self::dynamic(collider) }
    }

    /// A static body with one collider or shape.
    pub fn fixed(collider: impl Into<ColliderDesc>) -> Self {
        Self { kind: BodyKind::Static, ..Self::dynamic(collider) }
    }

    /// Adds a collider.
    pub fn collider(mut self, collider: impl Into<ColliderDesc>) -> Self {
        self.colliders.push(collider.into());
        self
    }

    /// Sets its origin.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets its orientation.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets the velocity of its centre of mass.
    pub fn linear_velocity(self, velocity: impl Into<Vec3>) -> Self {
        Self { linear_velocity: velocity.into(), ..self }
    }

    /// Sets its angular velocity.
    pub fn angular_velocity(self, velocity: impl Into<Vec3>) -> Self {
        Self { angular_velocity: velocity.into(), ..self }
    }

    /// Sets its mass in kg. The inertia still follows the colliders.
    pub fn mass(self, mass: f32) -> Self {
        Self { mass: Mass::Total(mass), ..self }
    }

    /// Sets its mass, centre of mass and inertia tensor.
    pub fn mass_properties(self, properties: MassProperties) -> Self {
        Self { mass: Mass::Given(properties), ..self }
    }

    /// Sets how much of the world's gravity it feels.
    pub fn gravity_scale(self, gravity_scale: f32) -> Self {
        Self { gravity_scale, ..self }
    }

    /// Sets its linear and angular damping, in 1/s.
    pub fn damping(self, linear: f32, angular: f32) -> Self {
        Self { linear_damping: linear, angular_damping: angular, ..self }
    }

    /// Sets the ways in which it cannot move.
    pub fn locked_axes(self, locked_axes: LockedAxes) -> Self {
        Self { locked_axes, ..self }
    }

    /// Sets whether it may fall asleep.
    pub fn can_sleep(self, can_sleep: bool) -> Self {
        Self { can_sleep, ..self }
    }

    /// Sets your own value.
    pub fn user_data(self, user_data: u64) -> Self {
        Self { user_data, ..self }
    }

    /// Adds wheels.
    pub fn wheels(mut self, wheels: impl IntoIterator<Item = WheelDesc>) -> Self {
        self.wheels.extend(wheels);
        self
    }

    /// Checks every value, and brings the rotations to unit length.
    pub(crate) fn validate(&mut self) -> Result<()> {
        self.colliders.iter_mut().try_for_each(ColliderDesc::validate)?;
        if self.wheels.len() > limits::MAX_WHEELS {
            let expected = format!("at most {}", limits::MAX_WHEELS);
            return Err(Error::invalid("the number of a body's wheels", self.wheels.len(), expected));
        }
        self.wheels.iter_mut().try_for_each(WheelDesc::validate)?;
        limits::within("position", self.position, limits::MAX_COORDINATE)?;
        self.rotation = limits::unit_rotation("rotation", self.rotation)?;
        self.kind.allows("linear velocity", self.linear_velocity, limits::MAX_SPEED)?;
        self.kind.allows("angular velocity", self.angular_velocity, limits::MAX_SPIN)?;
        self.mass.validate()?;
        limits::in_range("gravity scale", self.gravity_scale, -limits::MAX_COEFFICIENT..=limits::MAX_COEFFICIENT)?;
        limits::in_range("linear damping", self.linear_damping, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("angular damping", self.angular_damping, 0.0..=limits::MAX_COEFFICIENT)
    }
}

impl BodyKind {
    /// Checks a velocity for a body of this kind.
    pub(crate) fn allows(self, name: &'static str, velocity: Vec3, limit: f32) -> Result<()> {
        limits::within(name, velocity, limit)?;
        if self == Self::Static && velocity != Vec3::ZERO {
            return Err(Error::invalid(name, velocity, "zero on a static body; make it kinematic to move it"));
        }
        Ok(())
    }
}
