//! Waking, the constraint graph, and sleep.

pub mod graph;
pub mod refinement;
pub mod sleep;
pub mod wake;
