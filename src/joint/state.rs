//! A joint's coordinates and reaction, as users read them back.

use super::{AXES, JointAxis, JointDesc, JointFrame};
use crate::portable::PortableQuat;
use glam::{BVec3, Vec3};
use libm::{atan2f, hypotf};
use std::f32::consts::TAU;

/// A joint's current coordinates, and its reaction in the last step in which its bodies were awake.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct JointState {
    /// Whether the joint has broken. It then applies no forces, and stays broken until it is removed.
    pub is_broken: bool,
    /// The mean force on the second body, motors included, in world space, N. The first gets the opposite.
    pub force: Vec3,
    /// The mean torque on the second body, about the second frame's origin, N·m.
    pub torque: Vec3,
    /// Both frames, in world space.
    pub frames: [JointFrame; 2],
    /// The position error: how far the anchors are outside their hard limits, m. Zero for a broken joint.
    pub gap: f32,
    values: [f32; AXES],
}

impl JointState {
    /// The joint's coordinate on an axis, m or rad.
    pub fn position(&self, axis: JointAxis) -> f32 {
        self.values[axis as usize]
    }

    /// The state of an unbroken joint with no reaction, from its world frames and the `span` between their origins. The
    /// twist is unwrapped to within half a turn of `near`.
    pub(crate) fn measure(desc: &JointDesc, frames: [JointFrame; 2], span: Vec3, near: f32) -> Self {
        let inverse = frames[0].rotation.conjugate();
        let (offset, q) = (inverse.rotate(span), inverse * frames[1].rotation);
        let distance = (offset * Vec3::from(BVec3::from(desc.distance_axes))).length();
        let mut values = [offset.x, offset.y, offset.z, distance, 0.0, 0.0, 0.0, 0.0];

        let [i, j, k] = [0, 1, 2].map(|step| (desc.twist_axis() + step) % 3);
        let (twist, swung) = (2.0 * atan2f(q.xyz()[i], q.w), q.rotate(Vec3::AXES[i]));
        values[4 + i] = twist + TAU * ((near - twist) / TAU).round();
        values[4 + j] = 2.0 * atan2f(-swung[k], 1.0 + swung[i]);
        values[4 + k] = 2.0 * atan2f(swung[j], 1.0 + swung[i]);
        let (x, cosine) = if desc.cone_counts_twist { (q.x, q.w.abs()) } else { (0.0, hypotf(q.w, q.x)) };
        values[7] = 2.0 * atan2f(q.xyz().with_x(x).length(), cosine);

        let hard = desc.limits.map(|limit| limit.filter(|limit| limit.spring.stiffness == f32::INFINITY));
        let [x, y, z, radial] = [0, 1, 2, 3]
            .map(|axis| hard[axis].map_or(0.0, |limit| values[axis] - values[axis].clamp(limit.min, limit.max)));
        let gap = Vec3::new(x, y, z).length().max(radial.abs());
        Self { is_broken: false, force: Vec3::ZERO, torque: Vec3::ZERO, frames, gap, values }
    }
}
