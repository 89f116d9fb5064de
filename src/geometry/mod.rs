//! Bounding boxes, the BVH, and rays against shapes.

pub mod bvh;
pub mod probes;
