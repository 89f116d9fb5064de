//! A collider with its body's motion, and its shape as the narrow phase takes it. `shaders/side.wgsl` is its twin.
//!
//! Each `center` is where the body's centre of mass is taken to be.

use super::narrow::{Placed, Rim};
use crate::Shape;
use crate::state::constants::*;
use crate::state::{Collider, Model, Motion, Pose, Velocity};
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

    /// From the body's origin to its centre of mass.
    #[inline(always)]
    pub fn center(&self) -> Vec3A {
        if self.collider.center == Vec3::ZERO {
            Vec3A::ZERO
        } else {
            self.pose.rotation * Vec3A::from(self.collider.center)
        }
    }

    /// The turn since a manifold was built. Written so that it is exactly none for a body that has not turned.
    pub fn turn_since(&self, built: Quat) -> Quat {
        (self.pose.rotation - built) * built.conjugate() + Quat::IDENTITY
    }

    /// How far the surface may move outwards in a step by turning. Spin about its own axis moves no cylinder or cone.
    pub fn swing(&self, time_step: f32) -> f32 {
        let (collider, spin) = (self.collider, self.velocity.angular);
        let most = collider.swing * self.turn(time_step);
        if collider.shape != CYLINDER && collider.shape != CONE {
            return most;
        }
        let spin = self.pose.rotation.conjugate() * spin;
        let tilt = spin.cross(collider.rotation * Vec3::Y).length() * collider.size;
        most.min((spin.cross(collider.position - collider.center).length() + tilt) * time_step)
    }

    /// How far a point at unit distance swings in a step: no further than across its circle.
    pub fn turn(&self, time_step: f32) -> f32 {
        (self.velocity.angular.length() * time_step).min(2.0)
    }

    pub fn placed(&self, center: Vec3A) -> Placed<'a> {
        let Collider { position, rotation, half, radius, shape, inner, .. } = *self.collider;
        let position = center + self.pose.rotation * Vec3A::from(position - self.collider.center);
        let hull = match (shape, self.shape) {
            (HULL, Shape::Hull(hull)) => Some(&*hull.0),
            _ => None,
        };
        Placed {
            position,
            axes: Mat3A::from_quat(self.pose.rotation * rotation),
            half: half.into(),
            radius,
            shape,
            hull,
            inner,
        }
    }

    /// A convex shape that stands for one part, within `reach` of a point. A plane becomes a box under that point.
    pub fn part(&self, center: Vec3A, part: u32, point: Vec3A, reach: f32) -> Placed<'a> {
        let whole = self.placed(center);
        if whole.shape < PLANE {
            return whole;
        }
        let local = whole.axes.mul_transpose_vec3a(point - whole.position);
        let Some(surface) = self.shape.surface() else {
            let depth = reach + 2.0 * (-local.y).max(0.0);
            let (position, half) = (point - whole.axes.y_axis * (local.y + depth), Vec3A::new(2.0, 1.0, 2.0) * depth);
            return Placed { position, half, shape: CUBOID, inner: depth, ..whole };
        };
        let [first, second, third] = surface.corners(part).map(Vec3A::from);
        let axes = whole.axes * Mat3A::from_cols(Vec3A::ZERO, second - first, third - first);
        let position = point + whole.axes * (first - local);
        Placed { position, axes, half: Vec3A::ZERO, shape: TRIANGLE, inner: NO_POINT, ..whole }
    }

    /// There if the part is a triangle.
    pub fn rim(&self, part: u32) -> Option<Rim<'a>> {
        let surface = (self.collider.shape > PLANE).then(|| self.shape.surface())??;
        let axes = Mat3A::from_quat(self.pose.rotation * self.collider.rotation);
        Some(Rim { surface, part, axes, first: surface.corners(part)[0].into(), up: self.up() })
    }

    /// The side of a heightfield that is solid, and zero for any other shape.
    pub fn up(&self) -> Vec3A {
        if self.collider.shape == HEIGHTFIELD {
            self.pose.rotation * self.collider.rotation * Vec3A::Y
        } else {
            Vec3A::ZERO
        }
    }

    /// Calls `found` with each part that a shape, scaled about its middle, may come within `room` of on its travel.
    pub fn search(
        &self,
        center: Vec3A,
        (other, scale): (&Placed<'_>, f32),
        travel: Vec3A,
        room: f32,
        found: &mut impl FnMut(u32),
    ) {
        let Some(surface) = self.shape.surface() else { return found(0) };
        let whole = self.placed(center);
        let side = |sign: f32| {
            let axes = [whole.axes.x_axis, whole.axes.y_axis, whole.axes.z_axis].map(|axis| axis * sign);
            let reach = |axis: Vec3A| {
                axis.dot(other.furthest(Vec3A::splat(scale), axis) - whole.position) + axis.dot(travel).max(0.0)
            };
            (Vec3::from(axes.map(reach)) + (other.radius * scale + room)) * sign
        };
        surface.search(side(-1.0), side(1.0), found);
    }
}
