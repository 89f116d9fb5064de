//! Collects the convex pieces and triangles in an AABB, for callers that test the same few repeatedly.

use super::convex::{Convex, Core, Placed};
use super::gjk::Gap;
use super::sweep::Obstacle;
use super::{Filter, View};
use crate::geometry::probes::{BOX_SLACK, Moving};
use crate::shape::Surface;
use crate::state::{Collider, NONE, Pose};
use glam::{DMat3, DQuat, DVec3, Vec3};

/// A pose in `f64`.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    pub position: DVec3,
    pub rotation: DQuat,
}

impl Placement {
    pub fn of(Pose { position, rotation, .. }: Pose) -> Self {
        Self { position: position.as_dvec3(), rotation: rotation.as_dquat().normalize() }
    }

    pub fn to_world(self, point: DVec3) -> DVec3 {
        self.position + self.rotation * point
    }

    pub fn to_local(self, point: DVec3) -> DVec3 {
        self.rotation.conjugate() * (point - self.position)
    }
}

/// A capsule along the Y axis of `axes`.
#[derive(Clone, Copy)]
pub struct Capsule {
    pub axes: DMat3,
    pub radius: f64,
    pub half_height: f64,
}

impl Capsule {
    /// The capsule's extent from its centre along a unit vector.
    pub fn reach(&self, way: DVec3) -> f64 {
        self.radius + self.half_height * way.dot(self.axes.y_axis).abs()
    }

    /// The half extents of the capsule's AABB.
    pub fn half_extents(&self) -> DVec3 {
        self.radius + self.half_height * self.axes.y_axis.abs()
    }

    fn convex(&self) -> Convex<'static> {
        Convex { core: Core::Box(DVec3::Y * self.half_height), radius: self.radius }
    }
}

/// A convex solid, a plane or a triangle, with its world frame.
pub struct Piece<'a> {
    obstacle: Obstacle<'a>,
    position: DVec3,
    axes: DMat3,
}

impl Piece<'_> {
    pub fn capsule(capsule: &Capsule, middle: DVec3) -> Self {
        Self { obstacle: Obstacle::Convex(capsule.convex()), position: middle, axes: capsule.axes }
    }

    /// The signed gap to a capsule centred at `middle`, in world space, at any penetration depth.
    pub fn gap(&self, capsule: &Capsule, middle: DVec3) -> Gap {
        let back = self.axes.transpose();
        let (position, axes) = (back * (middle - self.position), back * capsule.axes);
        let gap = self.obstacle.signed_gap(&Placed { shape: capsule.convex(), position, axes });
        Gap { normal: self.axes * gap.normal, point: self.position + self.axes * gap.point, ..gap }
    }
}

impl<'a> View<'a> {
    /// Calls `found` with the slot, record and body pose of each non-sensor collider whose AABB overlaps this one.
    pub(crate) fn each_in_box(&self, middle: DVec3, half: DVec3, mut found: impl FnMut(u32, &Collider, Pose)) {
        let probe = Moving::new(middle.as_vec3(), Vec3::ZERO, half.as_vec3());
        self.each(&probe, &Filter::new(), NONE, &mut 0.0, |target, _| found(target.slot, target.collider, target.pose));
    }

    /// Calls `found` with each piece of a collider that may overlap an AABB, with the collider's body posed at `body`.
    pub(crate) fn each_piece(
        &self,
        slot: u32,
        body: Placement,
        middle: DVec3,
        half: DVec3,
        mut found: impl FnMut(Piece<'a>),
    ) {
        let (collider, shape) = (&self.model.colliders[slot as usize], &self.model.shapes[slot as usize]);
        let position = body.to_world(collider.position.as_dvec3());
        let axes = DMat3::from_quat(body.rotation * collider.rotation.as_dquat().normalize());
        let mut visit = |obstacle| found(Piece { obstacle, position, axes });
        let Some(surface) = shape.surface() else {
            return visit(Convex::of(shape).map_or(Obstacle::Plane, Obstacle::Convex));
        };
        let (middle, half) = (axes.transpose() * (middle - position), axes.transpose().abs() * half);
        let half = half + f64::from(BOX_SLACK) * middle.abs().max_element();
        surface.search((middle - half).as_vec3(), (middle + half).as_vec3(), &mut |part| {
            visit(match surface {
                Surface::Heightfield(_) => Obstacle::Ground(surface.corners(part)),
                Surface::Mesh(_) => Obstacle::Convex(Obstacle::triangle(surface.corners(part))),
            });
        });
    }
}
