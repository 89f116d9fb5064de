//! The components of a rigid body.

use crate::forces::ForceQueue;
use bevy::prelude::*;

/// Makes an entity a rigid body. Its shape is its own [`Collider`](crate::Collider) and those of its descendants.
///
/// Writing the `Transform` teleports the body. A kinematic body that you have given no velocity instead moves there during
/// the next step, so it pushes and carries other bodies.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq, Default)]
#[reflect(Component, Default)]
#[require(Transform, LinearVelocity, AngularVelocity, ForceQueue)]
pub enum RigidBody {
    /// Moves under gravity, forces, contacts and joints.
    #[default]
    Dynamic,
    /// Never moves by itself. A collider with no body is static too.
    Static,
    /// Moves by its velocity or its `Transform`, and nothing pushes it.
    Kinematic,
}

/// The velocity of the centre of mass, m/s.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct LinearVelocity(pub Vec3);

/// The angular velocity, rad/s, in world space.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct AngularVelocity(pub Vec3);

/// The body's total mass, kg. Without it, the mass comes from the colliders' densities.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Deref, DerefMut)]
#[reflect(Component)]
pub struct Mass(pub f32);

/// The centre of mass in the body's frame, m, in place of the colliders' own.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct CenterOfMass(pub Vec3);

/// Multiplies the gravity on this body.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Deref, DerefMut)]
#[reflect(Component)]
pub struct GravityScale(pub f32);

/// The rate at which the linear velocity decays, 1/s.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct LinearDamping(pub f32);

/// The rate at which the angular velocity decays, 1/s.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct AngularDamping(pub f32);

/// The world axes along and about which a dynamic body cannot move.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq, Default)]
#[reflect(Component, Default)]
pub struct LockedAxes {
    /// Along X, Y and Z.
    pub translation: [bool; 3],
    /// About X, Y and Z.
    pub rotation: [bool; 3],
}

macro_rules! locks {
    ($($name:ident $field:ident $axis:literal)*) => {$(
        /// Locks this axis too.
        pub const fn $name(mut self) -> Self {
            self.$field[$axis] = true;
            self
        }
    )*};
}

impl LockedAxes {
    /// The body cannot move along any axis.
    pub const TRANSLATION_LOCKED: Self = Self { translation: [true; 3], ..Self::new() };
    /// The body cannot turn.
    pub const ROTATION_LOCKED: Self = Self { rotation: [true; 3], ..Self::new() };

    /// No axis is locked.
    pub const fn new() -> Self {
        Self { translation: [false; 3], rotation: [false; 3] }
    }

    locks! {
        lock_translation_x translation 0 lock_translation_y translation 1 lock_translation_z translation 2
        lock_rotation_x rotation 0 lock_rotation_y rotation 1 lock_rotation_z rotation 2
    }
}

/// Takes a body out of the simulation: it stops, touches nothing, and no query finds it. Bevy's `Disabled` does the same.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct RigidBodyDisabled;

/// Keeps a body awake, and with it everything that it touches.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct SleepingDisabled;

/// Marks a body that is asleep. The plugin inserts and removes it.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
#[component(storage = "SparseSet")]
pub struct Sleeping;
