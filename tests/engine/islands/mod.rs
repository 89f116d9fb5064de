//! Sleep and waking, and each island's substeps.

mod crushing;
mod refinement;
pub mod sleep;
