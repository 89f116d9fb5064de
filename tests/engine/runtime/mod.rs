//! Buffers, kernels, devices and memory.

pub mod allocation;
#[cfg(feature = "gpu")]
pub mod growth;
#[cfg(feature = "gpu")]
pub mod kernels;
#[cfg(feature = "gpu")]
pub mod recovery;
#[cfg(feature = "gpu")]
pub mod scale;
pub mod soak;
#[cfg(feature = "gpu")]
pub mod thread_order;
