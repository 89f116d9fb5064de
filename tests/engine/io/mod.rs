//! glTF and VRM files.

#[cfg(feature = "gltf")]
pub mod bake;
#[cfg(feature = "gltf")]
pub mod bodies;
#[cfg(feature = "gltf")]
pub mod compressed;
#[cfg(feature = "gltf")]
pub mod document;
#[cfg(feature = "gltf")]
pub mod files;
#[cfg(feature = "gltf")]
pub mod joints;
#[cfg(feature = "gltf")]
pub mod samples;
#[cfg(feature = "gltf")]
pub mod support;
#[cfg(feature = "gltf")]
pub mod vrm;
