//! The broad phase: which colliders are paired.

pub mod filters;
