//! Sleep and waking.

pub mod sleep;
