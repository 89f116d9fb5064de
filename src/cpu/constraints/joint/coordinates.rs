//! A joint's coordinates and their Jacobian rows. GPU version: `shaders/constraints/joint/coordinates.wgsl`.

use crate::simd::{Wide, Wide3, quat::Turn, splat};
use crate::state::{MIN_SWING_DIVISOR, TAU, TINY};
use fearless_simd::prelude::*;

/// Three linear coordinates and the distance, or three angles and the cone angle. The fourth value is `radius`.
#[derive(Clone, Copy)]
pub struct Coordinates<S: Simd> {
    /// The world-space Jacobian rows: the relative velocity along each is the rate of one of the three `values`.
    pub rows: [Wide3<S>; 3],
    pub values: Wide3<S>,
    pub radius: Wide<S>,
    /// The gradient of `radius` with respect to `values`.
    pub outward: Wide3<S>,
}

impl<S: Simd> Coordinates<S> {
    #[inline(always)]
    pub fn lengths(simd: S, rows: [Wide3<S>; 3], gap: Wide3<S>, counted: Wide3<S>) -> Self {
        let values = gap.along(rows);
        let offset = values.times(counted);
        let radius = offset.dot(offset).max(splat(simd, TINY)).sqrt();
        Self { rows, values, radius, outward: offset * (splat(simd, 1.0) / radius) }
    }

    /// `axes` are the first frame's, and `turn` rotates that frame to the second. The twist is unwrapped near `before`.
    #[inline(always)]
    pub fn angles(simd: S, axes: [Wide3<S>; 3], turn: Turn<S>, before: Wide<S>) -> Self {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let (swung, divisor) = swing(simd, turn);
        let twist = double_angle(simd, turn.w.simd_lt(zero).select(-turn.v.x, turn.v.x), turn.w.abs());
        let twist = ((before - twist) * (1.0 / TAU) + 0.5).floor().mul_add(TAU, twist);
        let values = Wide3::new(twist, double_angle(simd, -swung.z, divisor), double_angle(simd, swung.y, divisor));
        let two = splat(simd, 2.0);
        let rows = [
            (Wide3::new(divisor, swung.y, swung.z) * (one / divisor)).out_of(axes),
            (swung.cross(Wide3::new(swung.z, zero, -divisor)) * (two / divisor.mul_add(divisor, swung.z * swung.z)))
                .out_of(axes),
            (swung.cross(Wide3::new(-swung.y, divisor, zero)) * (two / divisor.mul_add(divisor, swung.y * swung.y)))
                .out_of(axes),
        ];
        Self { rows, values, radius: zero, outward: Wide3::zero(simd) }
    }

    /// Adds the cone angle. `whole` is one where the cone includes the twist, and otherwise zero.
    #[inline(always)]
    pub fn add_cone(&mut self, simd: S, turn: Turn<S>, whole: Wide<S>) {
        let (zero, tiny) = (splat(simd, 0.0), splat(simd, TINY));
        let (swung, divisor) = swing(simd, turn);
        let (y, z, divisor) = (swung.y * swung.y, swung.z * swung.z, divisor * divisor);
        let scale = splat(simd, 1.0) / ((y + z).max(tiny).sqrt() * (divisor + y + z));
        // The sine and cosine of half the swing, and then of half the cone angle.
        let sine = turn.v.y.mul_add(turn.v.y, turn.v.z * turn.v.z).sqrt();
        let cosine = turn.v.x.mul_add(turn.v.x, turn.w * turn.w).max(tiny).sqrt();
        let twist = turn.w.simd_lt(zero).select(-turn.v.x, turn.v.x) * whole;
        let (out, kept) =
            (sine.mul_add(sine, twist * twist).max(tiny).sqrt(), whole.simd_gt(zero).select(turn.w.abs(), cosine));
        let scale = scale * (sine * kept / (cosine * out));
        self.radius = double_angle(simd, out, kept);
        self.outward = Wide3::new(twist / out, -swung.z * (divisor + z) * scale, swung.y * (divisor + y) * scale);
    }

    /// The value of coordinate `number`, from 0 to 3, and its gradient with respect to `values`.
    #[inline(always)]
    pub fn pick(&self, simd: S, number: usize) -> (Wide<S>, Wide3<S>) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        match number {
            0 => (self.values.x, Wide3::new(one, zero, zero)),
            1 => (self.values.y, Wide3::new(zero, one, zero)),
            2 => (self.values.z, Wide3::new(zero, zero, one)),
            _ => (self.radius, self.outward),
        }
    }
}

#[inline(always)]
pub fn world_axes<S: Simd>(simd: S) -> [Wide3<S>; 3] {
    let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
    [Wide3::new(one, zero, zero), Wide3::new(zero, one, zero), Wide3::new(zero, zero, one)]
}

/// The second frame's X axis in the first frame, and one plus the cosine of the swing.
#[inline(always)]
fn swing<S: Simd>(simd: S, turn: Turn<S>) -> (Wide3<S>, Wide<S>) {
    let swung = turn.axes(simd)[0];
    (swung, (swung.x + 1.0).max(splat(simd, MIN_SWING_DIVISOR)))
}

/// `2·atan2(y, x)` for `x ≥ 0`, by two halvings of the angle and then the arc tangent's series.
#[inline(always)]
fn double_angle<S: Simd>(simd: S, y: Wide<S>, x: Wide<S>) -> Wide<S> {
    let x = x + x.mul_add(x, y.mul_add(y, splat(simd, TINY))).sqrt();
    let tangent = y / (x + x.mul_add(x, y * y).sqrt());
    let (square, mut sum) = (tangent * tangent, splat(simd, 0.0));
    for term in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = (-square).mul_add(sum, 8.0 / term);
    }
    sum * tangent
}
