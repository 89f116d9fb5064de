//! BVH probes: lower bounds on the distance from a ray, swept box or point to a node's boxes.

use super::bvh::{Boxes, Probe};
use glam::{Vec3, Vec4};

/// Boxes are padded by this fraction of the lengths in a test: about 16 rounding errors, well over a triangle's `SEAM`.
pub const BOX_SLACK: f32 = 2e-6;
/// The minimum magnitude of a unit direction's component, so that its inverse times any length is finite.
pub const LEAST_SLOPE: f32 = 1e-20;

/// An AABB swept along a ray. The GPU version is `enters_box` in `shaders/query/surfaces.wgsl`.
pub struct Moving {
    origin: Vec3,
    inverse: Vec3,
    half: Vec3,
}

/// A point, for closest-point queries.
pub struct Around(pub Vec3);

/// A probe of boxes that are yet to be scaled by these factors.
pub struct Scaled<'a, P>(pub &'a P, pub Vec3);

impl<P: Probe> Probe for Scaled<'_, P> {
    #[inline]
    fn distances(&self, boxes: &Boxes) -> Vec4 {
        let scaled = |sides: [Vec4; 3]| [sides[0] * self.1.x, sides[1] * self.1.y, sides[2] * self.1.z];
        let distances = self.0.distances(&Boxes { low: scaled(boxes.low), high: scaled(boxes.high) });
        Vec4::select(boxes.low[0].cmple(boxes.high[0]), distances, Vec4::INFINITY)
    }
}

/// A probe whose coordinates are from this position, which has this residual.
pub struct Relative<'a, P>(pub &'a P, pub Vec3, pub Vec3);

impl<P: Probe> Probe for Relative<'_, P> {
    #[inline]
    fn distances(&self, boxes: &Boxes) -> Vec4 {
        let shifted = |sides: [Vec4; 3]| [0, 1, 2].map(|axis| sides[axis] - self.1[axis] - self.2[axis]);
        self.0.distances(&Boxes { low: shifted(boxes.low), high: shifted(boxes.high) })
    }
}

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
            let (pad, inverse) = (slack + self.half[axis], self.inverse[axis]);
            let (near, far) = if inverse > 0.0 { (low - pad, high + pad) } else { (high + pad, low - pad) };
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Heightfield, Shape};
    use std::cell::Cell;

    struct Counted<'a, P>(P, &'a Cell<u32>);

    impl<P: Probe> Probe for Counted<'_, P> {
        fn distances(&self, boxes: &Boxes) -> Vec4 {
            self.1.set(self.1.get() + 1);
            self.0.distances(boxes)
        }
    }

    /// Counts the box groups and triangles that a probe visits. Each triangle lowers the limit to its first corner.
    fn cost(shape: &Shape, probe: impl Probe, from: Vec3, mut limit: f32) -> u32 {
        let (surface, count) = (shape.surface().unwrap(), Cell::new(0));
        let mut found = false;
        surface.probe(&Counted(probe, &count), &mut limit, &mut |part, limit| {
            count.set(count.get() + 1);
            (*limit, found) = (limit.min(surface.corners(part)[0].distance(from)), true);
        });
        assert!(found);
        count.get()
    }

    fn hills(side: usize) -> Heightfield {
        let heights: Vec<_> =
            (0..side * side).map(|i| ((i % side) as f32 * 0.1).sin() + ((i / side) as f32 * 0.1).sin()).collect();
        Heightfield::new([side; 2], [side as f32 - 1.0; 2], heights).unwrap()
    }

    #[test]
    fn a_query_on_millions_of_triangles_looks_at_a_few_hundred() {
        let small = hills(709);
        let corners = (0..small.triangle_count()).flat_map(|number| small.triangle(number).unwrap());
        let mesh = Shape::mesh(corners, (0..small.triangle_count() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]));
        for shape in [hills(2049).into(), mesh.unwrap()] {
            let (eye, direction) = (Vec3::new(-340.0, 60.0, -300.0), Vec3::new(1.0, -0.1, 0.9).normalize());
            let costs = [
                cost(&shape, Moving::new(eye, direction, Vec3::ZERO), eye, 1e7),
                cost(&shape, Moving::new(eye, direction, Vec3::ONE), eye, 1e7),
                cost(&shape, Moving::new(Vec3::ZERO, Vec3::ZERO, Vec3::splat(2.0)), Vec3::ZERO, 0.0),
                cost(&shape, Around(eye), eye, 1e7),
            ];
            assert!(costs.iter().all(|&cost| cost < 500), "{costs:?}");
        }
    }
}
