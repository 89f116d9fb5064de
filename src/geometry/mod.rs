//! Bounding boxes, the BVH, and rays against shapes.

pub mod bvh;
pub mod probes;

use crate::wgsl::record;
use glam::Vec3;

record! {
    /// A collider's box in world space.
    Bounds {
        low: Vec3,
        collider: u32,
        high: Vec3,
        /// One more than the next collider in its bucket of the GPU's grid, or zero.
        next: u32,
    }
}

impl Bounds {
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.low.cmple(other.high) & other.low.cmple(self.high)).all()
    }
}
