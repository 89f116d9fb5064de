//! Wheels: the suspension ray, and the suspension and tyre rows.

pub mod batch;
pub mod casts;
