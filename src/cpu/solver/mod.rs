//! The prepare, substeps and finish phases.

pub mod batch;
pub mod cache_tiles;
pub mod finish;
pub mod gyroscopic;
pub mod lcp;
pub mod prepare;
pub mod substeps;
