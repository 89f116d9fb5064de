//! AABBs, the BVH, and the probes that traverse it.

pub mod bvh;
pub mod probes;

use crate::wgsl::record;
use glam::Vec3;

record! {
    /// A collider's AABB in world space.
    Bounds {
        low: Vec3,
        collider: u32,
        high: Vec3,
        /// The next entry in this bucket of the GPU's hash grid, plus one. Zero ends the chain.
        next: u32,
    }
}

impl Bounds {
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.low.cmple(other.high) & other.low.cmple(self.high)).all()
    }
}
