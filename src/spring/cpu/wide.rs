//! SIMD frames and rotations for bones. Everything is `#[inline(always)]`, for the reason given in [`crate::simd`].

use crate::simd::{LANES, Quad, Wide, Wide3, gather, quat::Turn, splat};
use crate::spring::records::{MAX_SQUARE, MIN_SQUARE, OPPOSITE};
use fearless_simd::{mask32x8, prelude::*};
use glam::{Affine3A, Vec3};

#[inline(always)]
pub fn splat3<S: Simd>(simd: S, v: Vec3) -> Wide3<S> {
    Wide3::new(splat(simd, v.x), splat(simd, v.y), splat(simd, v.z))
}

#[inline(always)]
pub fn has_direction<S: Simd>(simd: S, square: Wide<S>) -> mask32x8<S> {
    square.simd_gt(splat(simd, MIN_SQUARE)) & square.simd_lt(splat(simd, MAX_SQUARE))
}

#[inline(always)]
pub fn unit_or<S: Simd>(simd: S, v: Wide3<S>, otherwise: Wide3<S>) -> Wide3<S> {
    let square = v.dot(v);
    (v * (splat(simd, 1.0) / square.sqrt())).or(has_direction(simd, square), otherwise)
}

/// A unit vector perpendicular to `v`.
#[inline(always)]
pub fn perpendicular<S: Simd>(simd: S, v: Wide3<S>) -> Wide3<S> {
    let zero = splat(simd, 0.0);
    let side = Wide3::new(-v.y, v.x, zero).or(v.x.abs().simd_gt(splat(simd, 0.6)), Wide3::new(zero, -v.z, v.y));
    unit_or(simd, side, splat3(simd, Vec3::X))
}

/// The shortest arc between two unit vectors. Their sum stays accurate near a half turn, where a cosine does not.
#[inline(always)]
pub fn shortest_arc<S: Simd>(simd: S, from: Wide3<S>, to: Wide3<S>) -> Turn<S> {
    let half = from + to;
    let square = half.dot(half);
    let (v, w) = (from.cross(half), square * splat(simd, 0.5));
    let opposite = square.simd_lt(splat(simd, OPPOSITE));
    let v = if opposite.any_true() { perpendicular(simd, from).or(opposite, v) } else { v };
    Turn { v, w }.normalize(simd)
}

#[inline(always)]
pub fn nlerp<S: Simd>(simd: S, from: Turn<S>, to: Turn<S>, t: f32) -> Turn<S> {
    let apart = from.w.mul_add(to.w, from.v.dot(to.v)).simd_lt(splat(simd, 0.0));
    let (stay, go) = (splat(simd, 1.0 - t), apart.select(splat(simd, -t), splat(simd, t)));
    Turn { v: (from.v * stay).add_scaled(to.v, go), w: to.w.mul_add(go, from.w * stay) }.normalize(simd)
}

/// Cheaper than [`Turn::rotate`], and rounds differently.
#[inline(always)]
pub fn rotate<S: Simd>(rotation: Turn<S>, v: Wide3<S>) -> Wide3<S> {
    let twice = rotation.v.cross(v + v);
    v.add_scaled(twice, rotation.w).add_cross(rotation.v, twice)
}

/// An affine matrix per lane.
#[derive(Clone, Copy)]
pub struct Frame<S: Simd> {
    pub axes: [Wide3<S>; 3],
    pub origin: Wide3<S>,
}

impl<S: Simd> Frame<S> {
    #[inline(always)]
    pub fn gather(simd: S, frames: [&Affine3A; LANES]) -> Self {
        let mut quads = [[[0.0; 4]; 4]; LANES];
        for lane in 0..LANES {
            let Affine3A { matrix3: m, translation } = *frames[lane];
            let columns = [m.x_axis.extend(0.0), m.y_axis.extend(0.0), m.z_axis.extend(0.0), translation.extend(0.0)];
            quads[lane] = bytemuck::cast(columns);
        }
        let records: [&[Quad; 4]; LANES] = quads.each_ref();
        let mut columns = [Wide3::zero(simd); 4];
        for (i, column) in columns.iter_mut().enumerate() {
            *column = Wide3::split(gather(simd, &records, i)).0;
        }
        Self { axes: [columns[0], columns[1], columns[2]], origin: columns[3] }
    }

    #[inline(always)]
    pub fn point(&self, v: Wide3<S>) -> Wide3<S> {
        self.origin.add_scaled(self.axes[0], v.x).add_scaled(self.axes[1], v.y).add_scaled(self.axes[2], v.z)
    }

    /// Transforms a direction into this frame, up to a positive scale.
    #[inline(always)]
    pub fn direction_within(&self, simd: S, v: Wide3<S>) -> Wide3<S> {
        let [x, y, z] = self.axes;
        let rows = [y.cross(z), z.cross(x), x.cross(y)];
        let within = v.along(rows);
        (-within).or(x.dot(rows[0]).simd_lt(splat(simd, 0.0)), within)
    }
}
