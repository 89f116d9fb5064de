//! The components of a collider. One that a collider's entity lacks is taken from its body's entity.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use tumble3d::{ForceVolume, Result, Shape};

/// A shape that collides. It belongs to the nearest [`RigidBody`](crate::RigidBody) on or above its entity, and follows the
/// `Transform`s in between, with their scale. Sizes are whole lengths, as for Bevy's meshes.
#[derive(Component, Reflect, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[reflect(opaque, Component, Serialize, Deserialize, Clone)]
#[require(Transform)]
pub struct Collider {
    shape: Shape,
    rotation: Quat,
}

impl From<Shape> for Collider {
    fn from(shape: Shape) -> Self {
        Self { shape, rotation: Quat::IDENTITY }
    }
}

impl Collider {
    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Shape::sphere(radius).into()
    }

    /// A box with these edge lengths.
    pub fn cuboid(x_length: f32, y_length: f32, z_length: f32) -> Self {
        Shape::cuboid(x_length / 2.0, y_length / 2.0, z_length / 2.0).into()
    }

    /// A capsule along Y. `length` leaves out the round ends.
    pub fn capsule(radius: f32, length: f32) -> Self {
        Shape::capsule(radius, length / 2.0).into()
    }

    /// A cylinder along Y.
    pub fn cylinder(radius: f32, height: f32) -> Self {
        Shape::cylinder(radius, height / 2.0).into()
    }

    /// A cone with its tip up, centred on half its height.
    pub fn cone(radius: f32, height: f32) -> Self {
        Shape::cone(radius, height / 2.0).into()
    }

    /// Everything behind a plane through the origin. Not for a dynamic body.
    pub fn half_space(outward_normal: Vec3) -> Self {
        let rotation = outward_normal.try_normalize().map_or(Quat::NAN, |it| Quat::from_rotation_arc(Vec3::Y, it));
        Self { shape: Shape::Plane, rotation }
    }

    /// The convex hull of some points.
    pub fn convex_hull(points: impl IntoIterator<Item = Vec3>) -> Result<Self> {
        Shape::hull(points).map(Self::from)
    }

    /// A two-sided triangle mesh. A dynamic body uses its convex decomposition.
    pub fn trimesh(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>) -> Result<Self> {
        Shape::mesh(vertices, triangles).map(Self::from)
    }

    /// Terrain: see [`tumble3d::Heightfield::new`]. Not for a dynamic body.
    pub fn heightfield(samples: [usize; 2], size: Vec2, heights: Vec<f32>) -> Result<Self> {
        Shape::heightfield(samples, size, heights).map(Self::from)
    }

    /// Several shapes as one, each with a position and a rotation.
    pub fn compound(parts: impl IntoIterator<Item = (Vec3, Quat, Self)>) -> Result<Self> {
        let part = |(position, rotation, part): (Vec3, Quat, Self)| part.shape.at(position, rotation * part.rotation);
        Shape::compound(parts.into_iter().map(part)).map(Self::from)
    }

    /// The engine's shape, before any scale.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The shape's rotation in its entity's frame. Only a half-space has one.
    pub fn rotation(&self) -> Quat {
        self.rotation
    }
}

/// Makes a collider report overlaps, and push nothing.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct Sensor;

/// Makes a collider touch nothing, and hides it from queries. It keeps its mass. Only its own entity counts.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct ColliderDisabled;

/// The density, kg/m³. Without it, a collider has that of water.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Deref, DerefMut)]
#[reflect(Component)]
pub struct ColliderDensity(pub f32);

/// How two colliders' coefficients are combined. If their rules differ, the later in this list wins.
#[derive(Reflect, Debug, Clone, Copy, PartialEq, Eq)]
pub enum CoefficientCombine {
    /// `√(a·b)`, the default for friction.
    GeometricMean,
    /// `(a + b) / 2`.
    Average,
    /// The lower.
    Min,
    /// `a·b`.
    Multiply,
    /// The higher, the default for restitution.
    Max,
}

macro_rules! coefficient {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Component, Reflect, Debug, Clone, Copy, PartialEq)]
        #[reflect(Component)]
        pub struct $name {
            /// The coefficient.
            pub coefficient: f32,
            /// `None` leaves the rule to the other collider.
            pub combine_rule: Option<CoefficientCombine>,
        }

        impl $name {
            /// A coefficient of zero.
            pub const ZERO: Self = Self::new(0.0);

            /// This coefficient, with no rule of its own.
            pub const fn new(coefficient: f32) -> Self {
                Self { coefficient, combine_rule: None }
            }

            /// Sets the rule.
            pub const fn with_combine_rule(self, rule: CoefficientCombine) -> Self {
                Self { combine_rule: Some(rule), ..self }
            }
        }
    };
}

coefficient! {
    /// Coulomb friction. Without it, a collider has 0.6.
    Friction
}

coefficient! {
    /// The rebound speed over the approach speed, from 0 to 1. Without it, a collider has none.
    Restitution
}

/// The slope on which a round shape just keeps rolling. Without it, a ball on level ground never stops.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct RollingResistance(pub f32);

/// Makes a collider a conveyor, whose surface slides at this velocity in its own frame, m/s.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default, Deref, DerefMut)]
#[reflect(Component, Default)]
pub struct SurfaceVelocity(pub Vec3);

/// Makes a collider solid only for what comes from this direction, in its own frame.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Deref, DerefMut)]
#[reflect(Component)]
pub struct OneWay(pub Vec3);

/// Makes a convex collider a sensor that is filled with water, wind or a gravity of its own.
#[derive(Component, Reflect, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Deref, DerefMut)]
#[reflect(opaque, Component, Serialize, Deserialize, Clone)]
pub struct ColliderVolume(pub ForceVolume);

/// Two colliders collide only if each is a member of a layer in the other's filters. A layer is a bit.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq)]
#[reflect(Component, Default)]
pub struct CollisionLayers {
    /// The layers that it is on. By default the first.
    pub memberships: u32,
    /// The layers that it collides with. By default all.
    pub filters: u32,
}

impl CollisionLayers {
    /// From two masks.
    pub const fn new(memberships: u32, filters: u32) -> Self {
        Self { memberships, filters }
    }
}

impl Default for CollisionLayers {
    fn default() -> Self {
        Self::new(1, u32::MAX)
    }
}
