//! Edits, bad input and frames.

pub mod bad_input;
pub mod colliders;
pub mod edits;
pub mod frames;
mod heights;
mod large;
pub mod pooling;
pub mod ranges;
mod rollback;
pub mod scaling;
#[cfg(feature = "serde")]
pub mod serde;
pub mod shape_input;
mod shrinking;
#[cfg(feature = "tracing")]
pub mod spans;
pub mod statics;
