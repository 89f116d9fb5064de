//! What queries find.

use crate::ColliderRef;
use crate::state::NONE;
use glam::Vec3;
use std::cmp::Ordering;

/// Where a ray or a shape meets a collider, or the point of one that is nearest. All is in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// What was hit.
    pub collider: ColliderRef,
    /// How far the ray or shape went, or how far away the nearest point is, m.
    pub distance: f32,
    /// On the collider's surface. For a ray or a point that is `inside`, it is where that is.
    pub point: Vec3,
    /// A unit vector out of the collider. On a triangle it is on the query's side.
    ///
    /// For a ray that is `inside` it points back along the ray. For a shape or a point it is the shortest way out.
    pub normal: Vec3,
    /// The triangle's number in a [mesh](crate::TriangleMesh::triangles) or a
    /// [heightfield](crate::Heightfield::triangle). A dynamic body's mesh is hulls, and has none.
    pub triangle: Option<u32>,
    /// The query began in the collider, and the distance is zero.
    pub inside: bool,
}

/// A collider that a shape overlaps, where it does so most deeply.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Overlap {
    /// What is overlapped.
    pub collider: ColliderRef,
    /// How far the shape has to move along the normal to be clear of it, m: of that one part or triangle, if it has many.
    pub depth: f32,
    /// On the collider's surface, in world space.
    pub point: Vec3,
    /// A unit vector out of the collider.
    pub normal: Vec3,
    /// As in a [`Hit`].
    pub triangle: Option<u32>,
}

/// A hit on one piece of a collider.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found {
    pub slot: u32,
    /// Or `NONE`.
    pub triangle: u32,
    /// Negative inside, and the more so the deeper.
    pub distance: f32,
    pub point: Vec3,
    pub normal: Vec3,
}

impl Found {
    /// Ties go by number, so that no answer depends on the shape of a tree.
    pub fn order(&self, other: &Self) -> Ordering {
        let numbers = || (self.slot, self.triangle).cmp(&(other.slot, other.triangle));
        self.distance.partial_cmp(&other.distance).unwrap_or(Ordering::Equal).then_with(numbers)
    }

    /// Keeps the better in `best`, and lowers the limit to it.
    pub fn offer(self, best: &mut Option<Self>, limit: &mut f32) {
        if self.distance <= *limit && best.is_none_or(|best| self.order(&best).is_lt()) {
            (*best, *limit) = (Some(self), self.distance.max(0.0));
        }
    }

    pub fn hit(self, collider: ColliderRef) -> Hit {
        let Self { distance, point, normal, triangle, .. } = self;
        let triangle = (triangle != NONE).then_some(triangle);
        Hit { collider, distance: distance.max(0.0).abs(), point, normal, triangle, inside: distance < 0.0 }
    }

    pub fn overlap(self, collider: ColliderRef) -> Overlap {
        let Hit { point, normal, triangle, .. } = self.hit(collider);
        Overlap { collider, depth: -self.distance, point, normal, triangle }
    }
}
