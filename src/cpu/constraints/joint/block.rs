//! A block solver for a joint's six rows. GPU version: `shaders/constraints/joint/block.wgsl`.
//!
//! The locked rows are solved exactly, and each limit or motor is then solved subject to them. Row by row, a motor on a
//! pendulum would feel only the bob's own inertia.

use crate::simd::{Symmetric, Wide, Wide3, splat};
use crate::state::{MIN_PIVOT, TINY};
use fearless_simd::prelude::*;

/// Velocities or impulses on the three linear rows and the three angular rows.
pub type Six<S> = [Wide3<S>; 2];

/// A row's effective mass. Its inverse effective mass was `whole`, and is `left` after eliminating the locked rows.
///
/// A body's locked axes can leave a row unable to move. The row is then measured against `floor`, and dropped if
/// negligible. Otherwise `floor` is zero, and a row that is lost in rounding only gets softer.
#[inline(always)]
pub fn pivot<S: Simd>(simd: S, left: Wide<S>, whole: Wide<S>, floor: Wide<S>) -> Wide<S> {
    let (zero, least) = (splat(simd, 0.0), whole.max(floor) * MIN_PIVOT);
    let left = floor.simd_eq(zero).select(left.max(least), left.simd_gt(least).select(left, zero));
    left.simd_gt(splat(simd, TINY)).select(splat(simd, 1.0) / left, zero)
}

/// The `L·D·Lᵀ` factors of a symmetric 3 x 3 matrix, restricted to some of its rows.
#[derive(Clone, Copy)]
pub struct Factor<S: Simd> {
    /// The entries yx, zx and zy of `L`.
    lower: Wide3<S>,
    pivots: Wide3<S>,
}

impl<S: Simd> Factor<S> {
    /// Factors the matrix. `rows` is one for each row to include, and otherwise zero.
    #[inline(always)]
    pub fn new(
        simd: S,
        Symmetric { diagonal, off }: Symmetric<S>,
        whole: Wide3<S>,
        rows: Wide3<S>,
        floor: Wide<S>,
    ) -> Self {
        let first = pivot(simd, diagonal.x, whole.x, floor) * rows.x;
        let (yx, zx) = (off.z * first, off.y * first);
        let second = pivot(simd, diagonal.y - yx * off.z, whole.y, floor) * rows.y;
        let across = off.x - yx * off.y;
        let zy = across * second;
        let third = pivot(simd, diagonal.z - zx * off.y - zy * across, whole.z, floor) * rows.z;
        Self { lower: Wide3::new(yx, zx, zy), pivots: Wide3::new(first, second, third) }
    }

    /// Factors all three rows.
    #[inline(always)]
    pub fn whole(simd: S, matrix: Symmetric<S>) -> Self {
        let one = splat(simd, 1.0);
        Self::new(simd, matrix, matrix.diagonal, Wide3::new(one, one, one), splat(simd, 0.0))
    }

    #[inline(always)]
    pub fn solve(&self, given: Wide3<S>) -> Wide3<S> {
        let Self { lower, pivots } = *self;
        let y = given.y - lower.x * given.x;
        let z = (given.z - lower.y * given.x - lower.z * y) * pivots.z;
        let y = y * pivots.y - lower.z * z;
        Wide3::new(given.x * pivots.x - lower.x * y - lower.y * z, y, z)
    }
}

/// The 6 x 6 inverse effective mass matrix of a joint's rows.
#[derive(Clone, Copy)]
pub struct Block<S: Simd> {
    pub lengths: Symmetric<S>,
    /// The linear rows' response to an impulse on each angular row.
    pub across: [Wide3<S>; 3],
    pub angles: Symmetric<S>,
}

/// A block with its locked rows factored.
pub struct Locks<S: Simd> {
    pub block: Block<S>,
    pub factors: [Factor<S>; 2],
    /// The impulse that the locked linear rows absorb from a unit impulse on each angular row.
    pub taken: [Wide3<S>; 3],
    /// The angular block after eliminating the locked linear rows (the Schur complement).
    pub turns: Symmetric<S>,
    /// The pivot floors of the linear and the angular rows.
    pub floors: [Wide<S>; 2],
}

impl<S: Simd> Block<S> {
    #[inline(always)]
    pub fn times(&self, [linear, angular]: Six<S>) -> Six<S> {
        [self.lengths * linear + angular.out_of(self.across), self.angles * angular + linear.along(self.across)]
    }

    #[inline(always)]
    pub fn lock(self, simd: S, linear: Wide3<S>, angular: Option<Wide3<S>>, floor: Wide<S>) -> Locks<S> {
        let Self { lengths, across, angles } = self;
        let first = Factor::new(simd, lengths, lengths.diagonal, linear, floor);
        let taken = [first.solve(across[0]), first.solve(across[1]), first.solve(across[2])];
        let lost = Symmetric::of(across, taken);
        let left = Symmetric { diagonal: angles.diagonal - lost.diagonal, off: angles.off - lost.off };
        let trace = angles.diagonal.x + angles.diagonal.y + angles.diagonal.z;
        let floors = [floor, floor.simd_gt(splat(simd, 0.0)).select(trace, floor)];
        let second = match angular {
            Some(locked) => Factor::new(simd, left, angles.diagonal, locked, floors[1]),
            None => Factor { lower: Wide3::zero(simd), pivots: Wide3::zero(simd) },
        };
        Locks { block: self, factors: [first, second], taken, turns: left, floors }
    }
}

impl<S: Simd> Locks<S> {
    /// The impulses on the locked rows that would give them these velocities.
    #[inline(always)]
    pub fn solve(&self, [linear, angular]: Six<S>) -> Six<S> {
        let turn = self.factors[1].solve(angular - linear.along(self.taken));
        [self.factors[0].solve(linear) - turn.out_of(self.taken), turn]
    }
}
