//! The solver bodies, eight to a SIMD batch, and the impulses that constraints apply to them. They live for one step.

use super::gyroscopic::Rotations;
use crate::memory::bytes_of;
use crate::simd::{LANES, Quad, Row, Wide, Wide3, gather, scatter};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// Body batches per parallel task: a few microseconds of work.
pub const BODY_GRAIN: usize = 8;

/// The solver bodies. Each array is indexed by batch, in the order of `Wake::slots`.
#[derive(Default)]
pub struct Bodies {
    pub batches: Vec<BodyBatch>,
    pub mobility: Vec<[Mobility; LANES]>,
    /// The velocity that the last body pass published for each body.
    pub published: Vec<[Row; LANES]>,
    /// The rotation state of jointed and fast-spinning bodies. Empty if there are none.
    pub rotations: Vec<Rotations>,
}

impl Bodies {
    pub fn bytes(&self) -> u64 {
        bytes_of(&self.batches) + bytes_of(&self.mobility) + bytes_of(&self.published) + bytes_of(&self.rotations)
    }
}

/// The impulses of a batch of constraints on their bodies: a row for each lane, for side `a` and then for side `b`.
pub type BodyImpulses = [[Row; LANES]; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BodyBatch {
    /// The inverse mass by axis. Zero along a locked axis.
    pub inverse_mass: [Row; 3],
    /// The world-space inverse inertia: its diagonal, and its off-diagonal entries.
    pub inverse_inertia: [[Row; 3]; 2],
    /// The linear and angular velocity that gravity and forces add in a substep.
    pub drive: [[Row; 3]; 2],
    /// The fraction of the linear and the angular velocity that damping removes in a substep.
    pub loss: [Row; 2],
    pub velocity: [[Row; 3]; 2],
    /// The displacement and the summed rotation vector since the start of the step.
    pub moved: [[Row; 3]; 2],
}

/// A body's mass data for constraints, in three quads: the inverse mass by axis, and ignoring locks; the inverse
/// inertia's diagonal, and the sum of the mass-splitting weights; and the off-diagonal entries, with a one
/// for a link of an articulation.
pub type Mobility = [Quad; 3];

/// Applies a linear impulse at the end of each arm, plus an angular impulse: to `b` as given, and to `a` negated.
#[inline(always)]
pub fn apply_at<S: Simd>(simd: S, arms: [Wide3<S>; 2], linear: Wide3<S>, angular: Wide3<S>, out: &mut BodyImpulses) {
    scatter(simd, &mut out[0], -linear, -angular.add_cross(arms[0], linear));
    scatter(simd, &mut out[1], linear, angular.add_cross(arms[1], linear));
}

/// Gathers the two quads of a `Row` for each lane's body.
#[inline(always)]
pub fn gather_rows<'a, S: Simd>(simd: S, indices: &[u32; LANES], row: impl Fn(usize) -> &'a Row) -> [[Wide<S>; 4]; 2] {
    let mut rows = [row(0).quads(); LANES];
    for (quads, &index) in rows.iter_mut().zip(indices) {
        *quads = row(index as usize).quads();
    }
    [gather(simd, &rows, 0), gather(simd, &rows, 1)]
}
