//! The engine inside a host's renderer.

#[cfg(feature = "gpu")]
pub mod embedding;
#[cfg(feature = "gpu")]
mod game_loop;
#[cfg(feature = "gpu")]
pub mod host;
#[cfg(feature = "gpu")]
pub mod instances;
