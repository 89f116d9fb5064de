//! Sleep and waking, each island's substeps, and the GPU's batches of small islands.

#[cfg(feature = "gpu")]
mod batches;
mod crushing;
mod refinement;
pub mod sleep;
