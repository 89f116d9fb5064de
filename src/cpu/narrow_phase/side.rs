//! One side of a pair: a collider, its body's motion and its placed shape. The GPU version is `side.wgsl`.
//!
//! A `center` argument is the position of the body's centre of mass in the pair's working frame.

use super::shapes::{Placed, TriangleInfo};
use crate::Shape;
use crate::portable::{PortableQuat, PortableVector};
use crate::shape::Surface;
use crate::state::*;
use glam::{Mat3A, Quat, Vec3, Vec3A};

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub slot: u32,
    pub collider: &'a Collider,
    pub shape: &'a Shape,
    pub pose: &'a Pose,
    pub velocity: &'a Velocity,
}

impl<'a> Side<'a> {
    #[inline(always)]
    pub fn new(slot: u32, model: &'a Model, motion: &'a Motion) -> Self {
        let (collider, shape) = (&model.colliders[slot as usize], &model.shapes[slot as usize]);
        let body = collider.body as usize;
        Self { slot, collider, shape, pose: &motion.poses[body], velocity: &motion.velocities[body] }
    }

    /// The world-space offset from the body's origin to its centre of mass.
    #[inline(always)]
    pub fn center(&self) -> Vec3A {
        let center = self.collider.center;
        if center == Vec3::ZERO { Vec3A::ZERO } else { self.pose.rotation.rotate(Vec3A::from(center)) }
    }

    /// From this side's centre of mass to the other's, as a double-float. A terrain's may be far from the body on it.
    #[inline(always)]
    pub fn offset_to(&self, other: &Self) -> [Vec3A; 2] {
        let small = Vec3A::from(other.pose.residual - self.pose.residual) + (other.center() - self.center());
        two_sum(other.pose.position.into(), -Vec3A::from(self.pose.position), small)
    }

    /// The rotation since `built`, in a form that gives exactly the identity for a body that has not rotated.
    #[inline(always)]
    pub fn turn_since(&self, built: Quat) -> Quat {
        (self.pose.rotation - built) * built.conjugate() + Quat::IDENTITY
    }

    /// How far rotation may move the surface outwards in a step, m. A cylinder's or cone's axial spin does not count.
    #[inline]
    pub fn swing(&self, time_step: f32) -> f32 {
        let (collider, spin) = (self.collider, self.velocity.angular);
        let max_swing = collider.swing * self.turn(time_step);
        if !has_rim(collider.shape) {
            return max_swing;
        }
        let spin = self.pose.rotation.conjugate().rotate(spin);
        let tilt = spin.cross(collider.rotation.rotate(Vec3::Y)).length() * collider.size;
        max_swing.min((spin.cross(collider.position - collider.center).length() + tilt) * time_step)
    }

    /// How far rotation moves a point at unit distance in a step: at most its circle's diameter.
    pub fn turn(&self, time_step: f32) -> f32 {
        (self.velocity.angular.length() * time_step).min(2.0)
    }

    /// Whether it has a flat face with this outward normal. Any contact with a plane or a triangle counts.
    pub fn is_flat_towards(&self, normal: Vec3A) -> bool {
        !has_volume(self.collider.shape) || self.placed(Vec3A::ZERO).has_face(normal)
    }

    #[inline(always)]
    pub fn placed(&self, center: Vec3A) -> Placed<'a> {
        let Collider { position, rotation, half, radius, shape, inner, .. } = *self.collider;
        // Most colliders are alone on their bodies, and so neither offset nor turned.
        let offset = position - self.collider.center;
        let position =
            if offset == Vec3::ZERO { center } else { center + self.pose.rotation.rotate(Vec3A::from(offset)) };
        let hull = match (shape, self.shape) {
            (HULL, Shape::Hull(hull)) => Some(&*hull.0),
            _ => None,
        };
        let axes = Mat3A::from_quat(if rotation == Quat::IDENTITY {
            self.pose.rotation
        } else {
            self.pose.rotation * rotation
        });
        Placed { position, axes, half: half.into(), normal: Vec3A::ZERO, corner_tie: 0.0, radius, shape, hull, inner }
    }

    #[inline(always)]
    pub fn place_all(&self, [center, residual]: [Vec3A; 2]) -> PlacedCollider<'a> {
        let placed = self.placed(Vec3A::ZERO);
        let [position, residual] = two_sum(center, placed.position, residual);
        let surface = if has_triangles(self.collider.shape) { self.shape.surface() } else { None };
        PlacedCollider { placed: Placed { position, ..placed }, residual, surface }
    }
}

/// A placed shape of any kind, which yields convex parts.
pub struct PlacedCollider<'a> {
    placed: Placed<'a>,
    /// That of its position.
    residual: Vec3A,
    surface: Option<Surface<'a>>,
}

impl<'a> PlacedCollider<'a> {
    /// A convex stand-in for one part, valid within `reach` of a point. A plane becomes a box under that point, and a
    /// triangle comes with its adjacency.
    #[inline(always)]
    pub fn part(&self, part: u32, point: Vec3A, reach: f32) -> (Placed<'a>, Option<TriangleInfo<'a>>) {
        let whole = self.placed;
        if has_volume(whole.shape) {
            return (whole, None);
        }
        let Some(surface) = self.surface else {
            let local = whole.local(point - whole.position);
            let depth = reach + 2.0 * (-local.y).max(0.0);
            let (position, half) = (point - whole.axes.y_axis * (local.y + depth), Vec3A::new(2.0, 1.0, 2.0) * depth);
            return (Placed { position, half, shape: CUBOID, inner: depth, ..whole }, None);
        };
        let [first, second, third] = surface.corners(part);
        let (first, second, third) = (Vec3A::from(first), Vec3A::from(second), Vec3A::from(third));
        let axes = Mat3A::from_cols(Vec3A::ZERO, whole.axes * (second - first), whole.axes * (third - first));
        let position = whole.axes * (first + whole.local(whole.position)) + self.residual;
        let normal = axes.y_axis.normalized().cross3(axes.z_axis);
        let (half, normal) = (Vec3A::ZERO, normal.normalized());
        let corner_tie = ROUNDING * (axes.y_axis.abs() + axes.z_axis.abs()).max_element();
        let triangle = Placed { position, axes, half, normal, corner_tie, shape: TRIANGLE, inner: NO_POINT, ..whole };
        (triangle, Some(TriangleInfo { surface, part, axes: whole.axes, first, up: self.up() }))
    }

    /// A heightfield's up direction, or zero for any other shape.
    #[inline]
    pub fn up(&self) -> Vec3A {
        if self.placed.shape == HEIGHTFIELD { self.placed.axes.y_axis } else { Vec3A::ZERO }
    }

    /// Calls `found` with each part that `other`, scaled about its centre, may come within `pad` of during `travel`.
    pub fn search(&self, (other, scale): (&Placed<'_>, f32), travel: Vec3A, pad: f32, found: &mut impl FnMut(u32)) {
        let Some(surface) = self.surface else { return found(0) };
        let Placed { position, axes, .. } = self.placed;
        let pad = pad + ROUNDING * position.abs().max_element();
        let reach =
            |axis: Vec3A| axis.dot(other.support(Vec3A::splat(scale), axis) - position) + axis.dot(travel).max(0.0);
        let side = |sign: f32| {
            let reaches = Vec3::new(reach(axes.x_axis * sign), reach(axes.y_axis * sign), reach(axes.z_axis * sign));
            (reaches + (other.radius * scale + pad)) * sign
        };
        surface.search(side(-1.0), side(1.0), found);
    }
}
