//! Colliders for the tails of spring bones.

use super::records::{HALF_SPACE, INSIDE, OUTSIDE, Solid};
use crate::{BodyHandle, Error, Result, limits};
use glam::Vec3;

/// A shape in the frame of its [`Mount`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum ColliderShape {
    /// A sphere.
    #[non_exhaustive]
    Sphere {
        /// The centre.
        center: Vec3,
        /// The radius, m.
        radius: f32,
    },
    /// A capsule: every point within a radius of a segment.
    #[non_exhaustive]
    Capsule {
        /// The segment's ends.
        ends: [Vec3; 2],
        /// The radius, m.
        radius: f32,
    },
    /// The half-space behind an infinite plane.
    #[non_exhaustive]
    Plane {
        /// Any point on the plane.
        point: Vec3,
        /// The normal, toward the free side.
        normal: Vec3,
    },
}

/// What a collider is attached to.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Mount {
    /// A node of the rig. Its scale moves the collider's points, but only the model scale changes the radius.
    Node(usize),
    /// The world. Only [`Springs::move_collider`](super::Springs::move_collider) moves the collider; the rig does not.
    World,
    /// A rigid body. The collider is off until [`Springs::follow`](super::Springs::follow) finds that body.
    Body(BodyHandle),
}

/// A shape that keeps the tails of bones out, or in. The coupling is one-way: bones never push back.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Collider {
    /// The geometry.
    pub shape: ColliderShape,
    /// Whether it keeps tails inside. For a plane, inside means behind it.
    pub inside: bool,
    /// What it is attached to. The default is the world.
    pub mount: Mount,
}

impl Collider {
    fn of(shape: ColliderShape) -> Self {
        Self { shape, inside: false, mount: Mount::World }
    }

    /// A sphere.
    pub fn sphere(center: impl Into<Vec3>, radius: f32) -> Self {
        Self::of(ColliderShape::Sphere { center: center.into(), radius })
    }

    /// A capsule about the segment from `a` to `b`.
    pub fn capsule(a: impl Into<Vec3>, b: impl Into<Vec3>, radius: f32) -> Self {
        Self::of(ColliderShape::Capsule { ends: [a.into(), b.into()], radius })
    }

    /// A plane, whose normal points to the free side.
    pub fn plane(point: impl Into<Vec3>, normal: impl Into<Vec3>) -> Self {
        Self::of(ColliderShape::Plane { point: point.into(), normal: normal.into() })
    }

    /// Makes it keep tails inside.
    #[must_use]
    pub fn inside(self) -> Self {
        Self { inside: true, ..self }
    }

    /// Attaches it to a node of the rig.
    #[must_use]
    pub fn on_node(self, node: usize) -> Self {
        Self { mount: Mount::Node(node), ..self }
    }

    /// Attaches it to a rigid body.
    #[must_use]
    pub fn on_body(self, body: BodyHandle) -> Self {
        Self { mount: Mount::Body(body), ..self }
    }

    /// Multiplies every length by `factor`.
    pub(crate) fn scaled(mut self, factor: f32) -> Self {
        match &mut self.shape {
            ColliderShape::Sphere { center, radius } => (*center, *radius) = (*center * factor, *radius * factor),
            ColliderShape::Capsule { ends, radius } => {
                (*ends, *radius) = (ends.map(|end| end * factor), *radius * factor)
            }
            ColliderShape::Plane { point, .. } => *point *= factor,
        }
        self
    }

    pub(super) fn solid(&self) -> Result<Solid> {
        let round = if self.inside { INSIDE } else { OUTSIDE };
        let (point, end, radius) = match self.shape {
            ColliderShape::Sphere { center, radius } => (center, center, radius),
            ColliderShape::Capsule { ends: [a, b], radius } => (a, b, radius),
            ColliderShape::Plane { point, .. } => (point, point, 0.0),
        };
        [point, end].into_iter().try_for_each(|p| limits::within("a collider's point", p, limits::MAX_COORDINATE))?;
        limits::in_range("a collider's radius", radius, 0.0..=limits::MAX_COORDINATE)?;
        let ColliderShape::Plane { normal, .. } = self.shape else {
            return Ok(Solid { point, radius, axis: end - point, kind: round });
        };
        let refusal = || Error::invalid("a plane's normal", format!("{:?}", normal.to_array()), "finite, and not zero");
        let normal = normal.try_normalize().ok_or_else(refusal)?;
        Ok(Solid { point, radius, axis: if self.inside { -normal } else { normal }, kind: HALF_SPACE })
    }
}
