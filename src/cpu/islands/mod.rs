//! Waking, the constraint graph, and sleep.

pub mod graph;
pub mod sleep;
pub mod wake;
