//! Waking, the constraint graph, and sleep.

pub mod graph;
mod order;
pub mod refinement;
pub mod sleep;
pub mod wake;
