//! The records and constants of each kind of constraint.

pub mod contact;
pub mod joint;
pub mod row;
pub mod weld;
pub mod wheel;

pub use {contact::*, joint::*, row::*, weld::*, wheel::*};
