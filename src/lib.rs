//! Real-time 3D rigid-body physics. The whole step runs in WGSL on any GPU through [wgpu](https://wgpu.rs), and the same
//! solver runs on the CPU with rayon and SIMD.
//!
//! ```
//! use tumble3d::{BodyDesc, Shape, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! // A hardware GPU if there is one, and otherwise the CPU.
//! let mut world = World::new();
//! world.add_body(BodyDesc::fixed(Shape::cuboid(50.0, 1.0, 50.0)).position([0.0, -1.0, 0.0]))?;
//! let cube = world.add_body(BodyDesc::dynamic(Shape::cuboid(0.5, 0.5, 0.5)).position([0.0, 3.0, 0.0]))?;
//! for _ in 0..120 {
//!     world.step()?;
//! }
//! assert!((world.body(cube)?.position.y - 0.5).abs() < 0.001);
//! # Ok(()) }
//! ```
//!
//! Units are SI, Y is up, and a step is 1/60 s unless [`Settings`] say otherwise.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | add, change, push and read bodies | [`World`] |
//! | describe a body | [`BodyDesc`], [`ColliderDesc`], [`Shape`], [`Mass`] |
//! | add, change or remove one collider | [`World::add_collider`], [`ColliderHandle`] |
//! | pool bodies, or switch off a collider or a joint | [`World::set_enabled`] |
//! | make hulls, terrain, meshes and compounds | [`Hull`], [`Heightfield`], [`TriangleMesh`], [`Compound`] |
//! | join bodies with hinges, ropes, motors and welds | [`JointDesc`], [`World::add_joint`] |
//! | couple two joints by a ratio: gears, a rack and pinion, a pulley, a winch | [`World::set_gear`] |
//! | hold a body to a rail, a wire or a cable | [`Path`], [`World::set_path`] |
//! | give a body wheels, and drive it | [`WheelDesc`], [`World::set_controls`] |
//! | make a one-way floor, breakable glass, or skis that grip all but snow | [`ColliderDesc::one_way`], [`ColliderDesc::max_impulse`], [`World::set_material_pair`] |
//! | add water, wind, local gravity or an explosion | [`ForceVolume`], [`World::explode`] |
//! | hear of hits and sensors | [`World::take_events`], [`Events`] |
//! | hear which bodies moved, fell asleep or woke | [`World::track_moves`] |
//! | cast rays and shapes, and find overlaps | [`World::query`], [`query`] |
//! | walk a player or a crowd | [`character`] |
//! | build a ragdoll | [`ragdoll`] |
//! | swing hair, ropes and strips of cloth | [`spring`] |
//! | choose the GPU, the CPU or your own thread pool | [`Backend`] |
//! | compile the shaders on a loading screen | `Backend::compile_kernels`, and `docs/shaders.md` |
//! | set gravity, the time step and the solver's effort | [`Settings`] |
//! | solve a contact problem exactly, or compare solvers | [`lcp`] |
//! | make contact by springs, or see how well constraints are met | [`Penalty`], [`World::diagnose`] |
//! | see counts, memory and the time of each phase | [`Stats`] |
//! | draw the bodies, or step inside your renderer's encoder | [`render`], and `docs/embedding.md` |
//! | read bodies without waiting for the GPU | [`World::watch`], [`World::latest`] |
//! | go on after a lost device, or hear of a body that blew up | [`World::recover`], [`Fault`], and `docs/faults.md` |
//! | fit steps into frames | [`Clock`], [`Budget`] |
//! | roll back and redo some steps | [`Checkpoint`] |
//! | save and restore | [`World::save`], [`World::load`], [`Snapshot`] |
//! | load a glTF or VRM file | `io`, and `docs/gltf.md` |
//! | run a built-in scene | [`scenes`] |
//!
//! # What holds
//!
//! - No contact is dropped. Buffers grow by themselves, and a GPU step that runs out of room is replayed.
//! - Runs repeat bit for bit on one GPU, and on one CPU for any number of threads. Back ends agree within rounding.
//! - A refused call returns an [`Error`] that names the value, and leaves the world as it was.
//!
//! # Features
//!
//! All are on by default.
//!
//! - `gpu`: the GPU back end. Without it the crate does not depend on wgpu.
//! - `gltf`: the module `io`, which reads glTF and VRM files.
//! - `serde`: `Serialize` and `Deserialize` for shapes, [`Settings`], and the descriptions of bodies, colliders, joints, gears,
//!   paths, wheels and characters. A file may leave out the fields of a body, a collider, a joint, a material, a
//!   character or the settings that have a default. Unknown fields are errors. In text, infinity is `"inf"`. Each use of a
//!   shape is written in full, so for a whole world use a [`Snapshot`].
//! - `tracing`: spans for `step`, `record`, `wait` and `compile_kernels`, and on the CPU a span `phase` for each [`Phase`].
//! - `cli`: the `tumble3d` binary, and `viewer`: its window. A library needs neither, so depend on this crate with
//!   `default-features = false, features = ["gpu", "gltf"]`.

mod assembly;
mod atomic_file;
mod backend;
mod body;
mod budget;
pub mod character;
mod clock;
mod collider;
mod constants;
mod cpu;
mod error;
mod event;
mod fault;
mod gear;
mod geometry;
#[cfg(feature = "gpu")]
mod gpu;
mod handle;
#[cfg(feature = "gltf")]
pub mod io;
mod joint;
pub mod lcp;
mod limits;
mod mass;
mod material;
mod memory;
mod parallel;
mod path;
mod penalty;
mod portable;
pub mod query;
pub mod ragdoll;
pub mod render;
pub mod scenes;
mod setters;
mod settings;
#[cfg(feature = "gpu")]
pub mod shaders;
mod shape;
mod simd;
mod snapshot;
pub mod spring;
mod state;
mod stats;
#[cfg(feature = "serde")]
mod unbounded;
mod vehicle;
mod volume;
mod watch;
mod wgsl;
mod world;

pub use backend::Backend;
pub use body::{BodyDesc, BodyKind, BodyState, LockedAxes};
pub use budget::Budget;
pub use clock::Clock;
pub use collider::ColliderDesc;
pub use error::{Error, GpuError, GpuErrorKind, Result};
pub use event::{BreakEvent, ColliderRef, ContactEvent, Events, FaultEvent, HitEvent, MoveEvent, SensorEvent};
pub use fault::Fault;
pub use gear::{GearDesc, GearState};
#[cfg(feature = "gpu")]
pub use gpu::Recorded;
pub use handle::{BodyHandle, ColliderHandle, JointHandle};
pub use joint::{JointAxis, JointDesc, JointFrame, JointState, Limit, Motor, Spring};
pub use mass::{Mass, MassProperties};
pub use material::{Combine, Material};
pub use path::{Path, PathDesc, PathRotation, PathState};
pub use penalty::Penalty;
pub use settings::Settings;
pub use shape::{Compound, Heightfield, Hull, Part, Shape, TriangleMesh};
pub use snapshot::{Savable, Snapshot};
pub use stats::{KernelTime, Phase, Stats};
pub use vehicle::{Controls, Tyre, WheelDesc, WheelState};
pub use volume::ForceVolume;
pub use watch::{Observation, Watch};
#[cfg(feature = "gpu")]
pub use wgpu;
#[doc(hidden)]
pub use world::{Amount, Deviation, Subject};
pub use world::{Checkpoint, Contact, ContactPoint, Diagnosis, World};
pub use {glam, rayon};
