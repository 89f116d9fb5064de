//! Contact constraints: normal impulses, friction and restitution.

pub mod penalty;
pub mod restitution;
