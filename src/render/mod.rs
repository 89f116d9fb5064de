//! What a renderer needs of a world: poses, lists of instances, their meshes and debug lines.
//!
//! The layouts here are stable, and are the same in Rust and in [`WGSL`]. `docs/embedding.md` is the guide.

mod unit_mesh;

pub use crate::state::drawn::catalog::Geometry;
pub use crate::state::drawn::{BodyPose, Instance, ShapeKind};
pub use crate::world::{LineVertex, Overlays};
#[cfg(feature = "gpu")]
pub use crate::{gpu::InstanceBuffer, gpu::RenderBuffers, state::drawn::catalog::Batch};
pub use unit_mesh::{UnitMesh, UnitVertex};

/// WGSL for your own shaders: the structs `BodyPose`, `Instance` and `BodyForce`, and functions to draw with them.
///
/// It declares no binding. Put it in front of your own source.
///
/// ```wgsl
#[doc = include_str!("../../shaders/public/render.wgsl")]
/// ```
pub const WGSL: &str = include_str!("../../shaders/public/render.wgsl");
