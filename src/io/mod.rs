//! Reads glTF files: `.gltf`, `.glb` and `.vrm`. `docs/gltf.md` says what is read, and states the limits.
//!
//! A [`Document`] is an opened file, with its nodes and what a renderer needs of it.

// The physics and VRM readers use the rest.
#![allow(dead_code)]

mod accessor;
mod animation;
mod container;
mod document;
mod files;
mod json;
mod limits;
mod mesh;
mod node;
mod options;
mod paint;
mod report;
mod skin;
mod transform;
mod vrm;

pub use animation::Animation;
pub use document::Document;
pub use mesh::{Mesh, Primitive};
pub use node::Node;
pub use options::Options;
pub use paint::{AlphaMode, Paint};
pub use report::Warning;
pub use skin::Skin;
pub use transform::Transform;
pub use vrm::Avatar;
