//! Query results.

use crate::ColliderRef;
use crate::state::NONE;
use glam::Vec3;
use std::cmp::Ordering;

/// Where a ray or a shape hits a collider, or a collider's closest point. Everything is in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// What was hit.
    pub collider: ColliderRef,
    /// The distance that the ray or shape travelled, or the distance to the closest point, m.
    pub distance: f32,
    /// A point on the collider's surface. For a ray or point that is `inside`, the query's own origin.
    pub point: Vec3,
    /// A unit vector out of the collider. On a triangle it faces the query.
    ///
    /// For a ray that is `inside` it points back along the ray. For a shape or a point it is the shortest way out.
    pub normal: Vec3,
    /// The triangle's index in a [mesh](crate::TriangleMesh::triangles) or a
    /// [heightfield](crate::Heightfield::triangle). A dynamic body's mesh collides as convex hulls, and gives `None`.
    pub triangle: Option<u32>,
    /// Whether the query started inside the collider. The distance is then zero.
    pub inside: bool,
}

/// A collider that a shape overlaps, at the deepest penetration.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Overlap {
    /// What is overlapped.
    pub collider: ColliderRef,
    /// The penetration depth along the normal, m. For a compound or a mesh, the depth in that one part or triangle.
    pub depth: f32,
    /// A point on the collider's surface, in world space.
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
    /// The triangle's index, or `NONE`.
    pub triangle: u32,
    /// Negative inside the collider: the deeper, the lower.
    pub distance: f32,
    pub point: Vec3,
    pub normal: Vec3,
}

impl Found {
    /// Orders by distance. Ties break by slot and triangle, so that no result depends on the BVH's layout.
    pub fn order(&self, other: &Self) -> Ordering {
        let numbers = || (self.slot, self.triangle).cmp(&(other.slot, other.triangle));
        self.distance.partial_cmp(&other.distance).unwrap_or(Ordering::Equal).then_with(numbers)
    }

    /// Replaces `best` if this hit is closer, and lowers the limit to its distance.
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
