//! SIMD quaternions.

use super::{Row, Wide, Wide3, get_all, set_all, splat};
use fearless_simd::prelude::*;
use glam::Quat;
use std::ops::Mul;

/// A unit quaternion per lane.
#[derive(Clone, Copy)]
pub struct Turn<S: Simd> {
    pub v: Wide3<S>,
    pub w: Wide<S>,
}

#[inline]
pub fn quat_lane(rows: &[Row; 4], lane: usize) -> Quat {
    Quat::from_xyzw(rows[0].0[lane], rows[1].0[lane], rows[2].0[lane], rows[3].0[lane])
}

impl<S: Simd> Turn<S> {
    #[inline(always)]
    pub fn of(quad: [Wide<S>; 4]) -> Self {
        let (v, w) = Wide3::split(quad);
        Self { v, w }
    }

    #[inline(always)]
    pub fn get(simd: S, rows: &[Row; 4]) -> Self {
        Self::of(get_all(simd, rows))
    }

    #[inline(always)]
    pub fn store(self, rows: &mut [Row; 4]) {
        set_all(rows, self.v.extend(self.w));
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { v: -self.v, w: self.w }
    }

    #[inline(always)]
    pub fn normalize(self, simd: S) -> Self {
        let scale = splat(simd, 1.0) / self.w.mul_add(self.w, self.v.dot(self.v)).sqrt();
        Self { v: self.v * scale, w: self.w * scale }
    }

    /// The displacement that the rotation gives a vector: `rotate(vector) - vector`.
    #[inline(always)]
    pub fn shift(self, vector: Wide3<S>) -> Wide3<S> {
        let across = (self.v + self.v).cross(vector);
        (across * self.w).add_cross(self.v, across)
    }

    /// Rotates a vector with glam's rounding, so that a joint's position error matches the one that the host measures.
    #[inline(always)]
    pub fn rotate(self, vector: Wide3<S>) -> Wide3<S> {
        let (Self { v, w }, Wide3 { x, y, z }) = (self, vector);
        let across = Wide3::new(v.y * z - v.z * y, v.z * x - v.x * z, v.x * y - v.y * x);
        let (square, along) = (v.x * v.x + v.y * v.y + v.z * v.z, x * v.x + y * v.y + z * v.z);
        vector * (w * w - square) + v * (along * 2.0) + across * (w * 2.0)
    }

    /// The columns of the rotation matrix.
    #[inline(always)]
    pub fn axes(self, simd: S) -> [Wide3<S>; 3] {
        let (twice, one) = (self.v + self.v, splat(simd, 1.0));
        let (x, y, z, w) = (twice * self.v.x, twice * self.v.y, twice * self.v.z, twice * self.w);
        [
            Wide3::new(one - (y.y + z.z), x.y + w.z, x.z - w.y),
            Wide3::new(x.y - w.z, one - (x.x + z.z), y.z + w.x),
            Wide3::new(x.z + w.y, y.z - w.x, one - (x.x + y.y)),
        ]
    }
}

impl<S: Simd> Mul for Turn<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let v = (other.v * self.w).add_scaled(self.v, other.w).add_cross(self.v, other.v);
        Self { v, w: self.w.mul_sub(other.w, self.v.dot(other.v)) }
    }
}
