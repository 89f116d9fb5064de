//! Collects the convex pieces and triangles in an AABB, for callers that test the same few repeatedly.

use super::convex::{Convex, Core, Placed};
use super::gjk::Gap;
use super::sweep::Obstacle;
use super::{Filter, View};
use crate::geometry::probes::{BOX_SLACK, Moving};
use crate::state::{Collider, NONE, Pose};
use glam::{DMat3, DQuat, DVec3, Vec3};

/// A pose in `f64`.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    pub position: DVec3,
    pub rotation: DQuat,
}

impl Placement {
    pub fn of(pose: Pose) -> Self {
        Self { position: pose.position_f64(), rotation: pose.rotation.as_dquat().normalize() }
    }

    pub fn to_world(self, point: DVec3) -> DVec3 {
        self.position + self.rotation * point
    }

    pub fn to_local(self, point: DVec3) -> DVec3 {
        self.rotation.conjugate() * (point - self.position)
    }
}

/// A collider's centre and axes in world space.
#[derive(Clone, Copy)]
pub struct Frame {
    pub position: DVec3,
    pub axes: DMat3,
}

impl Frame {
    pub fn of(collider: &Collider, body: Placement) -> Self {
        let axes = DMat3::from_quat(body.rotation * collider.rotation.as_dquat().normalize());
        Self { position: body.to_world(collider.position.as_dvec3()), axes }
    }

    pub fn to_local(self, Placed { shape, position, axes }: Placed<'_>) -> Placed<'_> {
        let inverse = self.axes.transpose();
        Placed { shape, position: inverse * (position - self.position), axes: inverse * axes }
    }

    pub fn to_world(self, gap: Gap) -> Gap {
        Gap { normal: self.axes * gap.normal, point: self.position + self.axes * gap.point, ..gap }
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
    pub fn reach(&self, dir: DVec3) -> f64 {
        self.radius + self.half_height * dir.dot(self.axes.y_axis).abs()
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
    frame: Frame,
}

impl Piece<'_> {
    pub fn capsule(capsule: &Capsule, center: DVec3) -> Self {
        Self { obstacle: Obstacle::Convex(capsule.convex()), frame: Frame { position: center, axes: capsule.axes } }
    }

    /// The signed gap to a capsule centred at `center`, in world space, at any penetration depth.
    pub fn gap(&self, capsule: &Capsule, center: DVec3) -> Gap {
        let placed = self.frame.to_local(Placed { shape: capsule.convex(), position: center, axes: capsule.axes });
        self.frame.to_world(self.obstacle.signed_gap(&placed))
    }
}

impl<'a> View<'a> {
    /// Calls `found` with the slot, record and body pose of each non-sensor collider whose AABB overlaps this one.
    /// They come in slot order, since the BVH's depends on earlier edits.
    pub(crate) fn each_in_box(&self, center: DVec3, half: DVec3, mut found: impl FnMut(u32, &Collider, Pose)) {
        let probe = Moving::new(center.as_vec3(), Vec3::ZERO, half.as_vec3());
        let mut near = Vec::new();
        self.each(&probe, &Filter::new(), NONE, &mut 0.0, |target, _| near.push((target.slot, target.pose)));
        near.sort_unstable_by_key(|&(slot, _)| slot);
        near.into_iter().for_each(|(slot, pose)| found(slot, &self.model.colliders[slot as usize], pose));
    }

    /// Calls `found` with each piece of a collider that may overlap an AABB, with the collider's body posed at `body`.
    pub(crate) fn each_piece(
        &self,
        slot: u32,
        body: Placement,
        center: DVec3,
        half: DVec3,
        mut found: impl FnMut(Piece<'a>),
    ) {
        let (collider, shape) = (&self.model.colliders[slot as usize], &self.model.shapes[slot as usize]);
        let frame @ Frame { position, axes } = Frame::of(collider, body);
        let mut visit = |obstacle| found(Piece { obstacle, frame });
        let Some(surface) = shape.surface() else { return visit(Obstacle::solid(shape)) };
        let (center, half) = (axes.transpose() * (center - position), axes.transpose().abs() * half);
        let half = half + f64::from(BOX_SLACK) * center.abs().max_element();
        let (low, high) = ((center - half).as_vec3(), (center + half).as_vec3());
        surface.search(low, high, &mut |part| visit(Obstacle::triangle(surface, part)));
    }
}
