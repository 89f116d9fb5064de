//! Loads the physics of glTF files (`.gltf`, `.glb` and `.vrm`), and bakes their motion back.
//!
//! ```
//! use tumble3d::{Backend, World, io};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! let mut loaded = io::load(&mut world, "examples/assets/skittles.gltf", &io::Options::default())?;
//! for _ in 0..60 {
//!     loaded.drive(&mut world)?;
//!     world.step()?;
//! }
//! let ball = loaded.body("Ball").expect("the file has a node of that name");
//! println!("{}", world.body(ball)?.position);
//! # Ok(()) }
//! ```
//!
//! [`load`] is three steps in one. A [`Document`] is an opened file, with its nodes and what a renderer needs. A
//! [`Model`] is its physics, and [`Loaded`] is a model in a world. `docs/gltf.md` says what is read, and the limits.

mod accessor;
mod animation;
mod bake;
mod container;
mod document;
mod draco;
mod files;
mod instancing;
mod json;
mod limits;
mod mesh;
mod meshopt;
mod node;
mod options;
mod pack;
mod paint;
mod physics;
mod pose;
mod report;
mod skin;
mod transform;
mod vrm;

pub use animation::Animation;
pub use bake::Baked;
pub use document::Document;
pub use mesh::{Mesh, Primitive};
pub use node::Node;
pub use options::Options;
pub use paint::{AlphaMode, Paint};
pub use physics::{Loaded, Model, NodeRef, TriggerEvent, load};
pub use pose::Pose;
pub use report::Warning;
pub use skin::Skin;
pub use transform::Transform;
pub use vrm::Avatar;
