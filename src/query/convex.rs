//! A convex shape as its furthest point in each direction. It is in `f64`, so that a small shape on a large one is exact.

use crate::Shape;
use glam::{DMat3, DVec3, Vec3, Vec3A};

/// A shape that is this share of its inner radius into another only touches it.
const SKIN: f64 = 1e-4;
/// So does one that is this share of its coordinates into it: a few roundings of an `f32`.
const FAR_SKIN: f64 = 1e-6;
/// But never one that is in by more than this share of its inner radius.
const THICKEST_SKIN: f64 = 0.1;
/// A cone or a hull is shrunk by scaling, which takes most from its long axis. So it loses at most this share.
const MOST_SCALING: f64 = 1e-3;

#[derive(Clone, Copy)]
pub enum Core<'a> {
    /// Half extents. With zeros among them it is a point or a segment.
    Box(DVec3),
    /// The radius and half the height.
    Cylinder(f64, f64),
    Cone(f64, f64),
    /// Points, and their scale.
    Hull(&'a [Vec3A], f64),
    Triangle([Vec3; 3]),
}

/// A core with a radius around it, measured from the shape's middle.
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

    /// `None` unless it is convex and bounded.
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

    /// How deep it may lie in another shape and only touch it, given its largest coordinate.
    pub fn skin(inner: f64, coordinate: f64) -> f64 {
        (SKIN * inner).max(FAR_SKIN * coordinate).min(THICKEST_SKIN * inner)
    }

    pub fn shrunk(self, skin: f64, inner: f64) -> Self {
        let scale = 1.0 - (skin / inner).min(MOST_SCALING);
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

    /// The normal of a cylinder's or cone's side, where that faces a point.
    pub fn side_towards(&self, point: DVec3) -> Option<DVec3> {
        let out = point.with_y(0.0).normalize_or(DVec3::X);
        match self.core {
            Core::Cylinder(..) => Some(out),
            Core::Cone(radius, half_height) => Some(out.with_y(0.5 * radius / half_height).normalize()),
            _ => None,
        }
    }

    /// The furthest point of its core.
    pub fn support(&self, way: DVec3) -> DVec3 {
        let rim = |radius: f64| way.with_y(0.0).normalize_or_zero() * radius;
        let further = |a: DVec3, b: DVec3| if b.dot(way) > a.dot(way) { b } else { a };
        match self.core {
            Core::Box(half) => half.copysign(way),
            Core::Cylinder(radius, half_height) => rim(radius).with_y(half_height.copysign(way.y)),
            Core::Cone(radius, half_height) => further(DVec3::Y * half_height, rim(radius).with_y(-half_height)),
            Core::Hull(points, scale) => {
                points.iter().map(|p| p.as_dvec3()).reduce(further).unwrap_or_default() * scale
            }
            Core::Triangle([a, b, c]) => further(further(a.as_dvec3(), b.as_dvec3()), c.as_dvec3()),
        }
    }
}

impl Placed<'_> {
    /// The furthest point of its core.
    pub fn support(&self, way: DVec3) -> DVec3 {
        self.position + self.axes * self.shape.support(self.axes.transpose() * way)
    }

    pub fn moved(&self, by: DVec3) -> Self {
        Self { position: self.position + by, ..*self }
    }

    /// The middle and half extents of its box.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        let side = |sign: f64| DVec3::from(DVec3::AXES.map(|axis| self.support(axis * sign).dot(axis)));
        let (low, high) = (side(-1.0), side(1.0));
        (low.midpoint(high).as_vec3(), (0.5 * (high - low) + self.shape.radius).as_vec3())
    }
}
