//! The broad phase: which colliders are paired.

mod crowding;
pub mod filters;
