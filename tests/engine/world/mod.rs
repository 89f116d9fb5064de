//! Edits, bad input and frames.

pub mod bad_input;
pub mod edits;
pub mod frames;
pub mod ranges;
pub mod shape_input;
pub mod statics;
