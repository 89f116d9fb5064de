//! Which colliders are paired.

pub mod filters;
