//! Convex shapes as support functions. They use `f64`, so that a small shape against a large one stays accurate.

use crate::{Shape, geometry::probes::Moving};
use glam::{DMat3, DVec3, Vec3, Vec3A};

/// The skin, or penetration that counts as touching, as a fraction of a shape's inner radius.
const SKIN: f64 = 1e-4;
/// The skin's lower bound, as a fraction of the shape's largest coordinate: a few `f32` roundings.
const FAR_SKIN: f64 = 1e-6;
/// The skin's upper bound, as a fraction of the inner radius.
const MAX_SKIN: f64 = 0.1;
/// The largest fraction that a cone or a hull shrinks by. They shrink by scaling, which takes most from the long axis.
const MAX_SCALING: f64 = 1e-3;

#[derive(Clone, Copy)]
pub enum Core<'a> {
    /// A box's half extents. Zero extents give a segment or a point.
    Box(DVec3),
    /// The radius and half the height.
    Cylinder(f64, f64),
    Cone(f64, f64),
    /// A hull's vertices, and a scale factor for them.
    Hull(&'a [Vec3A], f64),
    Triangle([Vec3; 3]),
}

/// A core shape inflated by a radius, with its origin at the shape's centre.
#[derive(Clone, Copy)]
pub struct Convex<'a> {
    pub core: Core<'a>,
    pub radius: f64,
}

/// A convex shape in the frame of another.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub shape: Convex<'a>,
    pub position: DVec3,
    pub axes: DMat3,
}

impl<'a> Convex<'a> {
    pub const POINT: Self = Self { core: Core::Box(DVec3::ZERO), radius: 0.0 };

    pub fn triangle(corners: [Vec3; 3]) -> Self {
        Self { core: Core::Triangle(corners), radius: 0.0 }
    }

    /// `None` unless the shape is convex and bounded.
    pub fn of(shape: &'a Shape) -> Option<Self> {
        let (core, radius) = match *shape {
            Shape::Sphere { radius } => (Core::Box(DVec3::ZERO), radius),
            Shape::Capsule { radius, half_height } => (Core::Box(DVec3::Y * f64::from(half_height)), radius),
            Shape::Cuboid { half_extents } => (Core::Box(half_extents.as_dvec3()), 0.0),
            Shape::Cylinder { radius, half_height } => (Core::Cylinder(radius.into(), half_height.into()), 0.0),
            Shape::Cone { radius, half_height } => (Core::Cone(radius.into(), half_height.into()), 0.0),
            Shape::Hull(ref hull) => (Core::Hull(&hull.0.points, 1.0), 0.0),
            _ => return None,
        };
        Some(Self { core, radius: radius.into() })
    }

    /// The penetration that counts as touching, m, for a shape with this inner radius and largest coordinate.
    pub fn skin(inner: f64, coordinate: f64) -> f64 {
        (SKIN * inner).max(FAR_SKIN * coordinate).min(MAX_SKIN * inner)
    }

    pub fn shrunk(self, skin: f64, inner: f64) -> Self {
        let scale = 1.0 - (skin / inner).min(MAX_SCALING);
        let core = match self.core {
            _ if self.radius > 0.0 => return Self { radius: self.radius - skin, ..self },
            Core::Box(half) => Core::Box(half - skin),
            Core::Cylinder(radius, half_height) => Core::Cylinder(radius - skin, half_height - skin),
            Core::Cone(radius, half_height) => Core::Cone(radius * scale, half_height * scale),
            Core::Hull(points, _) => Core::Hull(points, scale),
            Core::Triangle(_) => self.core,
        };
        Self { core, ..self }
    }

    /// The normal of a cylinder's or cone's side, where it faces a point.
    pub fn side_normal(&self, point: DVec3) -> Option<DVec3> {
        let out = point.with_y(0.0).normalize_or(DVec3::X);
        match self.core {
            Core::Cylinder(..) => Some(out),
            Core::Cone(radius, half_height) => Some(out.with_y(0.5 * radius / half_height).normalize()),
            _ => None,
        }
    }

    /// The core's support point.
    pub fn support(&self, dir: DVec3) -> DVec3 {
        let rim = |radius: f64| dir.with_y(0.0).normalize_or_zero() * radius;
        let further = |a: DVec3, b: DVec3| if b.dot(dir) > a.dot(dir) { b } else { a };
        match self.core {
            Core::Box(half) => half.copysign(dir),
            Core::Cylinder(radius, half_height) => rim(radius).with_y(half_height.copysign(dir.y)),
            Core::Cone(radius, half_height) => further(DVec3::Y * half_height, rim(radius).with_y(-half_height)),
            Core::Hull(points, scale) => {
                points.iter().map(|p| p.as_dvec3()).reduce(further).unwrap_or_default() * scale
            }
            Core::Triangle([a, b, c]) => further(further(a.as_dvec3(), b.as_dvec3()), c.as_dvec3()),
        }
    }
}

impl Placed<'_> {
    /// The core's support point.
    pub fn support(&self, dir: DVec3) -> DVec3 {
        self.position + self.axes * self.shape.support(self.axes.transpose() * dir)
    }

    pub fn moved(&self, by: DVec3) -> Self {
        Self { position: self.position + by, ..*self }
    }

    /// A BVH probe for the shape's AABB, swept along `direction`.
    pub fn probe(&self, direction: Vec3) -> Moving {
        let side = |sign: f64| DVec3::from(DVec3::AXES.map(|axis| self.support(axis * sign).dot(axis)));
        let (low, high) = (side(-1.0), side(1.0));
        Moving::new(low.midpoint(high).as_vec3(), direction, (0.5 * (high - low) + self.shape.radius).as_vec3())
    }
}
