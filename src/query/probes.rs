//! How far a query is from the boxes of a tree.

use crate::state::tree::{Boxes, Probe};
use glam::{Vec3, Vec4};

/// Boxes are widened by this share of the lengths in a test: about 16 roundings, and well over a triangle's `SEAM`.
pub const BOX_SLACK: f32 = 2e-6;
/// A smaller component of a direction is taken as this, so that its inverse times any length is finite.
pub const LEAST_SLOPE: f32 = 1e-20;

/// A box that moves along a line. `enters_box` in `shaders/rays_surfaces.wgsl` is its twin.
pub struct Moving {
    origin: Vec3,
    inverse: Vec3,
    half: Vec3,
}

/// A point that looks in all directions.
pub struct Around(pub Vec3);

impl Moving {
    pub fn new(origin: Vec3, direction: Vec3, half: Vec3) -> Self {
        let inverse = direction.abs().max(Vec3::splat(LEAST_SLOPE)).copysign(direction).recip();
        Self { origin, inverse, half: half + BOX_SLACK * (origin.abs() + half).max_element() }
    }
}

impl Probe for Moving {
    fn distances(&self, boxes: &Boxes) -> Vec4 {
        let sides = [0, 1, 2].map(|axis| (boxes.low[axis] - self.origin[axis], boxes.high[axis] - self.origin[axis]));
        let slack = BOX_SLACK * sides.iter().fold(Vec4::ZERO, |most, &(low, high)| most.max(-low).max(high));
        let (mut enter, mut leave) = (Vec4::ZERO, Vec4::MAX);
        for (axis, (low, high)) in sides.into_iter().enumerate() {
            let (room, inverse) = (slack + self.half[axis], self.inverse[axis]);
            let (near, far) = if inverse > 0.0 { (low - room, high + room) } else { (high + room, low - room) };
            (enter, leave) = (enter.max(near * inverse), leave.min(far * inverse));
        }
        Vec4::select(enter.cmple(leave), enter, Vec4::INFINITY)
    }
}

impl Probe for Around {
    fn distances(&self, boxes: &Boxes) -> Vec4 {
        let gap = |axis: usize| (boxes.low[axis] - self.0[axis]).max(self.0[axis] - boxes.high[axis]).max(Vec4::ZERO);
        let squares: Vec4 = (0..3).map(|axis| gap(axis) * gap(axis)).sum();
        squares.map(f32::sqrt) * (1.0 - BOX_SLACK) - BOX_SLACK * self.0.abs().max_element()
    }
}
