//! A convex shape as GJK and clipping see it: its support function and its flat faces.

use super::best_axis;
use crate::portable::PortableVector;
use crate::shape::HullData;
use crate::state::*;
use glam::{Mat3A, Vec3A};

/// A convex shape in world orientation, positioned near the origin for precision.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub position: Vec3A,
    /// The shape's axes. For a triangle, its corners relative to `position`.
    pub axes: Mat3A,
    pub half: Vec3A,
    /// A triangle's unit normal. For a heightfield it points up.
    pub normal: Vec3A,
    /// The tie tolerance among a triangle's corners, m. Along the normal, rounding would pick the support point.
    pub corner_tie: f32,
    pub radius: f32,
    pub shape: u32,
    pub hull: Option<&'a HullData>,
    pub inner: f32,
}

impl Placed<'_> {
    /// Rotates a world direction into the shape's frame.
    #[inline(always)]
    pub fn local(&self, direction: Vec3A) -> Vec3A {
        // Faster than three dot products.
        self.axes.transpose() * direction
    }

    /// The support point of the core, scaled along its own axes.
    #[inline(always)]
    pub fn support(&self, scale: Vec3A, direction: Vec3A) -> Vec3A {
        let local = self.local(direction) * scale;
        let corner = Vec3A::select(local.cmplt(Vec3A::ZERO), -self.half, self.half);
        let point = match (self.shape, self.hull) {
            (TRIANGLE, _) => return self.position + self.axes.col(best_axis(local, self.corner_tie)),
            (_, Some(hull)) => hull.support(local),
            (CYLINDER, _) => (outwards(local) * self.half.x).with_y(corner.y),
            (CONE, _) => {
                let rim = outwards(local) * self.half.x;
                let is_tip = 2.0 * self.half.y * local.y > rim.dot(local);
                if is_tip { Vec3A::Y * self.half.y } else { rim.with_y(-self.half.y) }
            }
            _ => corner,
        };
        self.position + self.axes * (point * scale)
    }

    /// The scale that moves the core's sides inwards by `depth`.
    pub fn eroded(&self, depth: f32) -> Vec3A {
        let solid = !is_round(self.shape) && self.shape != TRIANGLE;
        if solid { 1.0 - depth / self.half.max(Vec3A::splat(depth)) } else { Vec3A::ONE }
    }

    /// Each flat face's normal and distance from the centre, in the shape's frame.
    pub fn face_planes(&self) -> impl Iterator<Item = (Vec3A, f32)> {
        let count = match self.shape {
            CUBOID => 6,
            CYLINDER => 2,
            CONE => 1,
            _ => self.hull.map_or(0, |hull| hull.faces.len()),
        };
        (0..count).map(|face| match (self.hull, (face / 2 + 1) % 3) {
            (Some(hull), _) => (hull.faces[face].normal, hull.faces[face].distance),
            (None, axis) => (Vec3A::AXES[axis] * if face % 2 == 0 { -1.0 } else { 1.0 }, self.half[axis]),
        })
    }

    /// Whether one of those faces has this outward normal.
    pub fn has_face(&self, normal: Vec3A) -> bool {
        let local = self.local(normal);
        self.face_planes().any(|(face, _)| face.dot(local) > 1.0 - PARALLEL)
    }

    /// The inward unit normal of each of a triangle's edges, in its plane.
    #[inline]
    pub fn inwards(&self) -> Mat3A {
        let Mat3A { x_axis: a, y_axis: b, z_axis: c } = self.axes;
        let inward = |edge: Vec3A| self.normal.cross3(edge).normalized();
        Mat3A::from_cols(inward(b - a), inward(c - b), inward(a - c))
    }

    /// How far a point's projection lies inside each of a triangle's edges.
    #[inline]
    pub fn insets(&self, inwards: Mat3A, point: Vec3A) -> Vec3A {
        let inside = |edge: usize| inwards.col(edge) * (point - self.position - self.axes.col(edge));
        let terms = Mat3A::from_cols(inside(0), inside(1), inside(2)).transpose();
        terms.x_axis + terms.y_axis + terms.z_axis
    }

    /// Crops a box to within `reach` of a point along each of its axes. `None` if nothing is left.
    ///
    /// Otherwise, rounding at the far corners of a floor would swamp the contact of a pebble on it.
    #[inline]
    pub fn near(&self, point: Vec3A, reach: f32) -> Option<Self> {
        if self.shape != CUBOID {
            return Some(*self);
        }
        let middle = self.local(self.position - point);
        let (low, high) =
            ((middle - self.half).max(Vec3A::splat(-reach)), (middle + self.half).min(Vec3A::splat(reach)));
        let position = point + self.axes * low.midpoint(high);
        low.cmplt(high).all().then_some(Self { position, half: 0.5 * (high - low), ..*self })
    }
}

/// The unit direction away from the Y axis.
#[inline]
pub fn outwards(direction: Vec3A) -> Vec3A {
    let level = direction.with_y(0.0);
    if level.length_squared() > TINY { level.normalized() } else { Vec3A::X }
}

/// The separation of `b` from `a` along an axis, negative in overlap.
pub fn gap_along(a: &Placed, b: &Placed, axis: Vec3A) -> f32 {
    (b.support(Vec3A::ONE, -axis) - a.support(Vec3A::ONE, axis)).dot(axis) - a.radius - b.radius
}
