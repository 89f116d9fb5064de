//! What a renderer needs of a world: poses, lists of instances, their geometries and debug lines.
//!
//! The layouts here are stable, and are the same in Rust and in [`WGSL`]. See `docs/embedding.md` for the whole story.

#[cfg(feature = "gpu")]
pub use crate::state::drawn::catalog::Batch;
pub use crate::state::drawn::catalog::Geometry;
pub use crate::state::drawn::{BodyPose, Instance, ShapeKind};
pub use crate::world::{LineVertex, Overlays};

/// WGSL for your own shaders: the structs `BodyPose`, `Instance` and `BodyForce`, and functions to draw with them.
///
/// It declares no binding. Put it in front of your own source.
///
/// ```wgsl
#[doc = include_str!("../shaders/public/render.wgsl")]
/// ```
pub const WGSL: &str = include_str!("../shaders/public/render.wgsl");

/// The buffers that a renderer binds, from [`World::render_buffers`](crate::World::render_buffers).
///
/// Each may be used as storage, as a vertex buffer or as the source of a copy.
#[cfg(feature = "gpu")]
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RenderBuffers {
    /// A [`BodyPose`] for each slot. It may be longer than the slots in use; the rest are not live.
    pub poses: wgpu::Buffer,
    /// A list for each kind of shape, in the order of [`ShapeKind::ALL`].
    pub instances: Vec<InstanceBuffer>,
    /// Changes when a buffer is replaced by a larger one, and differs between worlds. Make new bind groups then.
    pub generation: u64,
}

#[cfg(feature = "gpu")]
impl RenderBuffers {
    /// The list for one kind of shape.
    pub fn instances(&self, kind: ShapeKind) -> &InstanceBuffer {
        &self.instances[kind as usize]
    }
}

/// The colliders of one kind of shape, to be drawn with one call, or with one for each batch.
#[cfg(feature = "gpu")]
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InstanceBuffer {
    /// Their kind of shape.
    pub kind: ShapeKind,
    /// An [`Instance`] for each, in no set order but that of the batches.
    pub buffer: wgpu::Buffer,
    /// How many there are. The buffer may be longer.
    pub count: u32,
    /// For hulls, heightfields and meshes, the run of instances that each geometry has. Empty for other kinds.
    ///
    /// A geometry that you have not seen is new, and one that is in no batch has gone for good.
    pub batches: std::sync::Arc<[Batch]>,
}
