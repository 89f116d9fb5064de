//! Real-time 3D rigid-body physics.

mod backend;
mod body;
mod collider;
mod cpu;
mod error;
#[cfg(feature = "gpu")]
mod gpu;
mod limits;
mod mass;
pub mod scenes;
mod settings;
mod shape;
mod spread;
mod state;
mod stats;
mod world;

pub use backend::Backend;
pub use body::{BodyDesc, BodyHandle, BodyKind, BodyState, LockedAxes};
pub use collider::{ColliderDesc, Combine, Material};
pub use error::{Error, Result};
pub use mass::{Mass, MassProperties};
pub use settings::Settings;
pub use shape::Shape;
pub use stats::{Phase, Stats};
#[cfg(feature = "gpu")]
pub use wgpu;
pub use world::{Contact, ContactPoint, World};
pub use {glam, rayon};
