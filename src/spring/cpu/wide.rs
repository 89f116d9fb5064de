//! SIMD frames and rotations for bones. Everything is `#[inline(always)]`, for the reason given in [`crate::simd`].

use crate::simd::{LANES, Quad, Row, Wide, Wide3, gather, get_all, set_all, splat};
use crate::spring::records::{LEAST_SQUARE, MOST_SQUARE, OPPOSITE};
use fearless_simd::{mask32x8, prelude::*};
use glam::{Affine3A, Vec3};

#[inline(always)]
pub fn splat3<S: Simd>(simd: S, v: Vec3) -> Wide3<S> {
    Wide3::new(splat(simd, v.x), splat(simd, v.y), splat(simd, v.z))
}

#[inline(always)]
pub fn has_direction<S: Simd>(simd: S, square: Wide<S>) -> mask32x8<S> {
    square.simd_gt(splat(simd, LEAST_SQUARE)) & square.simd_lt(splat(simd, MOST_SQUARE))
}

#[inline(always)]
pub fn unit_or<S: Simd>(simd: S, v: Wide3<S>, otherwise: Wide3<S>) -> Wide3<S> {
    let square = v.dot(v);
    (v * (splat(simd, 1.0) / square.sqrt())).or(has_direction(simd, square), otherwise)
}

/// A unit vector perpendicular to `v`.
#[inline(always)]
pub fn across<S: Simd>(simd: S, v: Wide3<S>) -> Wide3<S> {
    let zero = splat(simd, 0.0);
    let side = Wide3::new(-v.y, v.x, zero).or(v.x.abs().simd_gt(splat(simd, 0.6)), Wide3::new(zero, -v.z, v.y));
    unit_or(simd, side, splat3(simd, Vec3::X))
}

/// A quaternion for each lane.
#[derive(Clone, Copy)]
pub struct Turn<S: Simd> {
    axis: Wide3<S>,
    w: Wide<S>,
}

impl<S: Simd> Turn<S> {
    #[inline(always)]
    pub fn identity(simd: S) -> Self {
        Self { axis: Wide3::zero(simd), w: splat(simd, 1.0) }
    }

    #[inline(always)]
    pub fn get(simd: S, rows: &[Row; 4]) -> Self {
        let (axis, w) = Wide3::split(get_all(simd, rows));
        Self { axis, w }
    }

    #[inline(always)]
    pub fn store(self, rows: &mut [Row; 4]) {
        set_all(rows, self.axis.extend(self.w));
    }

    /// The shortest arc between two unit vectors. Their sum keeps its precision near a half turn, where a cosine does not.
    #[inline(always)]
    pub fn arc(simd: S, from: Wide3<S>, to: Wide3<S>) -> Self {
        let half = from + to;
        let square = half.dot(half);
        let (axis, w) = (from.cross(half), square * splat(simd, 0.5));
        let opposite = square.simd_lt(splat(simd, OPPOSITE));
        let axis = if opposite.any_true() { across(simd, from).or(opposite, axis) } else { axis };
        Self { axis, w }.normalized(simd)
    }

    #[inline(always)]
    fn normalized(self, simd: S) -> Self {
        let scale = splat(simd, 1.0) / self.w.mul_add(self.w, self.axis.dot(self.axis)).sqrt();
        Self { axis: self.axis * scale, w: self.w * scale }
    }

    #[inline(always)]
    pub fn blended(self, simd: S, to: Self, share: f32) -> Self {
        let apart = self.w.mul_add(to.w, self.axis.dot(to.axis)).simd_lt(splat(simd, 0.0));
        let (stay, go) = (splat(simd, 1.0 - share), apart.select(splat(simd, -share), splat(simd, share)));
        Self { axis: (self.axis * stay).add_scaled(to.axis, go), w: to.w.mul_add(go, self.w * stay) }.normalized(simd)
    }

    #[inline(always)]
    pub fn after(self, first: Self) -> Self {
        let axis = (first.axis * self.w).add_scaled(self.axis, first.w).add_cross(self.axis, first.axis);
        Self { axis, w: self.w.mul_sub(first.w, self.axis.dot(first.axis)) }
    }

    #[inline(always)]
    pub fn rotate(self, v: Wide3<S>) -> Wide3<S> {
        let twice = self.axis.cross(v + v);
        v.add_scaled(twice, self.w).add_cross(self.axis, twice)
    }

    #[inline(always)]
    pub fn axes(self, simd: S) -> [Wide3<S>; 3] {
        let (twice, one) = (self.axis + self.axis, splat(simd, 1.0));
        let (x, y, z, w) = (twice * self.axis.x, twice * self.axis.y, twice * self.axis.z, twice * self.w);
        [
            Wide3::new(one - (y.y + z.z), x.y + w.z, x.z - w.y),
            Wide3::new(x.y - w.z, one - (x.x + z.z), y.z + w.x),
            Wide3::new(x.z + w.y, y.z - w.x, one - (x.x + y.y)),
        ]
    }
}

/// An affine matrix for each lane.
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
