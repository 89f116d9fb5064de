//! Joints: locks, limits and motors.

pub mod batch;
pub mod block;
pub mod coordinates;
pub mod solve;
