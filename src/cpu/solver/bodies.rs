//! The solver's bodies, eight to a batch, and the impulses that constraints put on them. They live for one step.

use super::gyroscopic::Rotations;
use crate::memory::bytes_of;
use crate::simd::{LANES, Quad, Row, Wide, Wide3, gather, scatter};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// Batches of bodies for one task: a few microseconds of work.
pub const BODY_GRAIN: usize = 8;

/// Each array is by batch, in the order of `Wake::slots`.
#[derive(Default)]
pub struct Bodies {
    pub batches: Vec<BodyBatch>,
    pub mobility: Vec<[Mobility; LANES]>,
    /// The velocity that the last body pass published for each body.
    pub published: Vec<[Row; LANES]>,
    /// Empty in a world with no joints.
    pub rotations: Vec<Rotations>,
}

impl Bodies {
    pub fn bytes(&self) -> u64 {
        bytes_of(&self.batches) + bytes_of(&self.mobility) + bytes_of(&self.published) + bytes_of(&self.rotations)
    }
}

/// What a batch of constraints puts on its bodies: a row for each lane, for side `a` and then for side `b`.
pub type BodyImpulses = [[Row; LANES]; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BodyBatch {
    /// Zero along a locked axis.
    pub inverse_mass: [Row; 3],
    /// The diagonal, and the entries off it.
    pub inverse_inertia: [[Row; 3]; 2],
    /// The linear and angular velocity that gravity and forces add in a substep.
    pub drive: [[Row; 3]; 2],
    /// The share of each that damping takes in a substep.
    pub loss: [Row; 2],
    pub velocity: [[Row; 3]; 2],
    /// The displacement and turn since the step began.
    pub moved: [[Row; 3]; 2],
}

/// What a constraint needs to know of a body: quads of the inverse mass by axis and unlocked, the inverse inertia's
/// diagonal and the sum of the body's weights, and the entries off that diagonal with a one if it is jointed.
pub type Mobility = [Quad; 3];

/// Puts an impulse at the end of each arm, and a torque: on `b` as they are, and on `a` reversed.
#[inline(always)]
pub fn apply_at<S: Simd>(
    simd: S,
    arms: [Wide3<S>; 2],
    linear: Wide3<S>,
    angular: Wide3<S>,
    body_impulses: &mut BodyImpulses,
) {
    scatter(simd, &mut body_impulses[0], -linear, -angular.add_cross(arms[0], linear));
    scatter(simd, &mut body_impulses[1], linear, angular.add_cross(arms[1], linear));
}

/// The two quads of a row for each lane's body.
#[inline(always)]
pub fn gather_rows<'a, S: Simd>(simd: S, indices: &[u32; LANES], row: impl Fn(usize) -> &'a Row) -> [[Wide<S>; 4]; 2] {
    let mut rows = [row(0).quads(); LANES];
    for (quads, &index) in rows.iter_mut().zip(indices) {
        *quads = row(index as usize).quads();
    }
    [gather(simd, &rows, 0), gather(simd, &rows, 1)]
}
