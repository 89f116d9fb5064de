//! The bodies' side of the solver: its prepare, substeps and finish phases.

pub mod bodies;
pub mod cache_tiles;
pub mod finish;
pub mod gyroscopic;
pub mod lcp;
pub mod momentum;
pub mod prepare;
mod rollers;
pub mod substeps;

use super::constraints::Constraints;
use crate::state::HUGE;
use bodies::{Bodies, BodyImpulses};
use glam::{Quat, Vec3, Vec4};

#[derive(Default)]
pub struct Solver {
    pub bodies: Bodies,
    pub constraints: Constraints,
    /// The impulses of each batch of constraints on its bodies: the contacts' first, and then each other kind's.
    pub impulses: Vec<BodyImpulses>,
}

/// Zeroes the huge or NaN parts of a force before it is cached. One that moved a body is caught by `faults` instead.
pub fn sanitize(result: Vec3) -> Vec3 {
    Vec3::select(result.abs().cmple(Vec3::splat(HUGE)), result, Vec3::ZERO)
}

pub fn sanitize_quad(result: Vec4) -> Vec4 {
    Vec4::select(result.abs().cmple(Vec4::splat(HUGE)), result, Vec4::ZERO)
}

pub fn sanitize_turn(turn: Quat) -> Quat {
    if turn.length_squared() > 0.5 { turn } else { Quat::IDENTITY }
}
