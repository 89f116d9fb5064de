//! Rigid bodies: the description that creates one, and the state that is read back.

use crate::setters::setters;
use crate::{ColliderDesc, Error, Mass, MassProperties, Result, WheelDesc, limits};
use glam::{DVec3, Quat, Vec3};
use std::ops::BitOr;

/// A body's motion type: static, kinematic or dynamic.
#[doc(alias("BodyType", "RigidBodyType", "MotionType"))]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum BodyKind {
    /// Never moves by itself, and has infinite mass.
    Static,
    /// Moves at the velocity that you set. It pushes dynamic bodies, and nothing pushes it.
    Kinematic,
    /// Moves under gravity, forces, contacts and joints.
    #[default]
    Dynamic,
}

/// World axes along or about which a dynamic body cannot move. Combine them with `|`.
#[doc(alias("AllowedDOFs", "MotionLocks"))]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct LockedAxes(pub(crate) u8);

impl LockedAxes {
    /// No axis is locked.
    pub const NONE: Self = Self(0);
    /// Locks translation along X.
    pub const TRANSLATION_X: Self = Self(1);
    /// Locks translation along Y.
    pub const TRANSLATION_Y: Self = Self(2);
    /// Locks translation along Z.
    pub const TRANSLATION_Z: Self = Self(4);
    /// Locks all translation of the centre of mass.
    pub const TRANSLATION: Self = Self(7);
    /// Locks rotation about X.
    pub const ROTATION_X: Self = Self(8);
    /// Locks rotation about Y.
    pub const ROTATION_Y: Self = Self(16);
    /// Locks rotation about Z.
    pub const ROTATION_Z: Self = Self(32);
    /// Locks all rotation.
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

/// A body's pose and velocities, in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BodyState {
    /// The body's origin, m. See also [`position_f64`](Self::position_f64).
    pub position: Vec3,
    pub(crate) residual: Vec3,
    /// The body's orientation.
    pub rotation: Quat,
    /// The velocity of the centre of mass, m/s. A kinematic body's centre of mass is its origin.
    pub linear_velocity: Vec3,
    /// The angular velocity, rad/s.
    pub angular_velocity: Vec3,
    /// Whether the body is asleep: at rest, and not simulated until something wakes it. Only dynamic bodies sleep.
    pub asleep: bool,
    /// The fault that disabled the body, if any.
    pub fault: Option<crate::Fault>,
}

impl BodyState {
    /// The body's origin in full precision, m.
    pub fn position_f64(&self) -> DVec3 {
        self.position.as_dvec3() + self.residual.as_dvec3()
    }
}

/// A position's nearest `f32`, and the residual that this leaves out.
pub(crate) fn split(position: DVec3) -> [Vec3; 2] {
    let nearest = position.as_vec3();
    [nearest, (position - nearest.as_dvec3()).as_vec3()]
}

/// Whether a residual is no more than a rounding of this position, or of a length of 1 m that was added to it.
pub(crate) fn is_residual_of(position: Vec3, residual: Vec3) -> bool {
    residual.abs().cmple(position.abs().max(Vec3::ONE) * f32::EPSILON).all()
}

/// Describes a rigid body. The default is dynamic, at rest at the origin, and has no collider.
///
/// ```
/// use tumble3d::{BodyDesc, LockedAxes, Shape};
/// let player = BodyDesc::dynamic(Shape::capsule(0.3, 0.6))
///     .position([0.0, 1.0, 0.0])
///     .mass(80.0)
///     .locked_axes(LockedAxes::ROTATION);
/// ```
#[doc(alias("BodyDef", "RigidBodyBuilder", "BodyCreationSettings"))]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct BodyDesc {
    /// Static, kinematic or dynamic.
    pub kind: BodyKind,
    /// The body's colliders. They never collide with each other.
    pub colliders: Vec<ColliderDesc>,
    /// The body's origin in world space, m. See also [`position_f64`](Self::position_f64).
    pub position: Vec3,
    /// What `position` lacks of the one in `f64`.
    pub(crate) residual: Vec3,
    /// The body's orientation.
    pub rotation: Quat,
    /// The velocity of the centre of mass, m/s.
    pub linear_velocity: Vec3,
    /// The angular velocity, rad/s.
    pub angular_velocity: Vec3,
    /// The source of the mass properties. Used only while the body is dynamic.
    pub mass: Mass,
    /// Multiplies the world's gravity. Default 1.
    pub gravity_scale: f32,
    /// Linear damping, 1/s: with no forces, the velocity decays as `exp(-damping·t)`. Default 0.
    pub linear_damping: f32,
    /// Angular damping, 1/s, with the same exponential decay. Default 0.
    pub angular_damping: f32,
    /// The locked degrees of freedom. Used only while the body is dynamic.
    pub locked_axes: LockedAxes,
    /// Whether the body may sleep. If not, it keeps its whole island awake. Default true.
    pub can_sleep: bool,
    /// The fewest substeps that the body's island takes, up to [`Settings::max_substeps`](crate::Settings::max_substeps).
    /// The world's substeps are doubled, at most three times, until they reach it. Default 0.
    #[doc(alias = "additional_solver_iterations")]
    pub min_substeps: u32,
    /// A value for your own use, such as an entity id. The engine does not interpret it.
    pub user_data: u64,
    /// Ray-cast wheels, active while the body is dynamic. See [`World::set_controls`](crate::World::set_controls).
    pub wheels: Vec<WheelDesc>,
    /// Whether the body takes part in the world: see [`World::set_enabled`](crate::World::set_enabled). Default true.
    pub enabled: bool,
}

impl Default for BodyDesc {
    fn default() -> Self {
        Self {
            kind: BodyKind::Dynamic,
            colliders: Vec::new(),
            position: Vec3::ZERO,
            residual: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            linear_velocity: Vec3::ZERO,
            angular_velocity: Vec3::ZERO,
            mass: Mass::FromDensity,
            gravity_scale: 1.0,
            linear_damping: 0.0,
            angular_damping: 0.0,
            locked_axes: LockedAxes::NONE,
            can_sleep: true,
            min_substeps: 0,
            user_data: 0,
            wheels: Vec::new(),
            enabled: true,
        }
    }
}

impl BodyDesc {
    /// A body of this kind with no collider.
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

    /// Sets the position of the origin.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), residual: Vec3::ZERO, ..self }
    }

    /// Sets the position of the origin in full precision. At 100 km, an `f32` is up to 4 mm off.
    pub fn position_f64(self, position: impl Into<DVec3>) -> Self {
        let [position, residual] = split(position.into());
        Self { position, residual, ..self }
    }

    setters! {
        /// Sets the orientation.
        rotation: Quat,
        /// Sets the velocity of the centre of mass.
        linear_velocity: impl Into<Vec3>,
        /// Sets the angular velocity.
        angular_velocity: impl Into<Vec3>,
        /// Sets the multiplier on the world's gravity.
        gravity_scale: f32,
        /// Sets the locked axes.
        locked_axes: LockedAxes,
        /// Sets whether the body may sleep.
        can_sleep: bool,
        /// Sets the fewest substeps that the body's island takes.
        min_substeps: u32,
        /// Sets the user data.
        user_data: u64,
        /// Sets whether the body is enabled.
        enabled: bool,
    }

    /// Sets the total mass, kg. The centre of mass and the inertia still come from the colliders.
    pub fn mass(self, mass: f32) -> Self {
        Self { mass: Mass::Total(mass), ..self }
    }

    /// Sets the mass, centre of mass and inertia tensor.
    pub fn mass_properties(self, properties: MassProperties) -> Self {
        Self { mass: Mass::Given(properties), ..self }
    }

    /// Sets the linear and angular damping, 1/s.
    pub fn damping(self, linear: f32, angular: f32) -> Self {
        Self { linear_damping: linear, angular_damping: angular, ..self }
    }

    /// Adds wheels.
    pub fn wheels(mut self, wheels: impl IntoIterator<Item = WheelDesc>) -> Self {
        self.wheels.extend(wheels);
        self
    }

    /// Checks every value, and normalizes the rotations.
    pub(crate) fn validate(&mut self) -> Result<()> {
        self.colliders.iter_mut().try_for_each(ColliderDesc::validate)?;
        if self.wheels.len() > limits::MAX_WHEELS {
            let expected = format!("at most {}", limits::MAX_WHEELS);
            return Err(Error::invalid("the number of a body's wheels", self.wheels.len(), expected));
        }
        self.wheels.iter_mut().try_for_each(WheelDesc::validate)?;
        limits::within("position", self.position, limits::MAX_COORDINATE)?;
        if !is_residual_of(self.position, self.residual) {
            // It was that of a position which has since been overwritten.
            self.residual = Vec3::ZERO;
        }
        self.rotation = limits::unit_rotation("rotation", self.rotation)?;
        self.kind.check_velocity("linear velocity", self.linear_velocity, limits::MAX_SPEED)?;
        self.kind.check_velocity("angular velocity", self.angular_velocity, limits::MAX_SPIN)?;
        self.mass.validate()?;
        let every_axis = LockedAxes::TRANSLATION | LockedAxes::ROTATION;
        limits::count("the bits of the locked axes", self.locked_axes.0.into(), 0..=every_axis.0.into())?;
        Self::check_min_substeps(self.min_substeps)?;
        limits::in_range("gravity scale", self.gravity_scale, -limits::MAX_COEFFICIENT..=limits::MAX_COEFFICIENT)?;
        limits::in_range("linear damping", self.linear_damping, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("angular damping", self.angular_damping, 0.0..=limits::MAX_COEFFICIENT)
    }

    pub(crate) fn check_min_substeps(substeps: u32) -> Result<()> {
        limits::count("a body's minimum substeps", substeps, 0..=*limits::SUBSTEPS.end())
    }
}

impl BodyKind {
    /// Checks that a velocity is in range, and that it is zero for a static body.
    pub(crate) fn check_velocity(self, name: &'static str, velocity: Vec3, limit: f32) -> Result<()> {
        limits::within(name, velocity, limit)?;
        if self == Self::Static && velocity != Vec3::ZERO {
            return Err(Error::invalid(name, velocity, "zero on a static body; make it kinematic to move it"));
        }
        Ok(())
    }
}
