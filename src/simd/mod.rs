//! SIMD types that process eight constraints or bodies at a time, one per lane.
//!
//! Everything here is `#[inline(always)]`, so that it is compiled into the function that run-time dispatch picks, with
//! that function's instruction set.

mod prefetch;
pub mod quat;

pub use prefetch::{prefetch_all, prefetch_next};

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::Vec3;
use std::ops::{Add, Mul, Neg, Sub};

pub const LANES: usize = 8;

/// One `f32` per lane, in a register.
pub type Wide<S> = f32x8<S>;

/// Four consecutive `f32`s of one record.
pub type Quad = [f32; 4];

/// A record viewed as quads, for [`gather`].
pub type Quads<const N: usize> = [Quad; N];

pub const fn quad_count<T>() -> usize {
    size_of::<T>() / size_of::<Quad>()
}

/// The index of the quad that starts at this field of a record.
macro_rules! quad {
    ($record:ty, $field:ident) => {
        std::mem::offset_of!($record, $field) / size_of::<$crate::simd::Quad>()
    };
}
pub(crate) use quad;

/// Eight `f32`s in memory: one per lane, or the linear and angular quads of one record.
#[derive(Debug, Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Row(pub [f32; LANES]);

impl Row {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> Wide<S> {
        Wide::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, value: Wide<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn quads(&self) -> &[Quad; 2] {
        bytemuck::cast_ref(self)
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Wide<S> {
    Wide::splat(simd, value)
}

#[inline(always)]
pub fn get_all<S: Simd, const N: usize>(simd: S, rows: &[Row; N]) -> [Wide<S>; N] {
    let mut values = [splat(simd, 0.0); N];
    for i in 0..N {
        values[i] = rows[i].get(simd);
    }
    values
}

pub type Mask<S> = fearless_simd::mask32x8<S>;

#[inline(always)]
pub fn dot4<S: Simd>(a: [Wide<S>; 4], b: [Wide<S>; 4]) -> Wide<S> {
    a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
}

#[inline(always)]
pub fn set_all<S: Simd, const N: usize>(rows: &mut [Row; N], values: [Wide<S>; N]) {
    for i in 0..N {
        rows[i].set(values[i]);
    }
}

#[inline(always)]
pub fn set_lane<const N: usize>(rows: &mut [Row; N], lane: usize, values: impl Into<[f32; N]>) {
    rows.iter_mut().zip(values.into()).for_each(|(row, value)| row.0[lane] = value);
}

/// Loads one quad from each of eight records, and transposes them (AoS to SoA).
#[inline(always)]
pub fn gather<S: Simd, const N: usize>(simd: S, records: &[&[Quad; N]; LANES], quad: usize) -> [Wide<S>; 4] {
    let mut pairs = [splat(simd, 0.0); 4];
    for i in 0..4 {
        let low = f32x4::load_array_ref(simd, &records[i][quad]);
        pairs[i] = low.combine(f32x4::load_array_ref(simd, &records[i + 4][quad]));
    }
    transpose_halves(simd, pairs)
}

/// Transposes back (SoA to AoS): writes each lane's linear and angular vectors to that lane's row.
#[inline(always)]
pub fn scatter<S: Simd>(simd: S, rows: &mut [Row; LANES], linear: Wide3<S>, angular: Wide3<S>) {
    let zero = splat(simd, 0.0);
    scatter_quads(simd, rows, linear.extend(zero), angular.extend(zero));
}

#[inline(always)]
pub fn scatter_quads<S: Simd>(simd: S, rows: &mut [Row; LANES], linear: [Wide<S>; 4], angular: [Wide<S>; 4]) {
    let (linear, angular) = (transpose_halves(simd, linear), transpose_halves(simd, angular));
    for i in 0..4 {
        let (linear, angular) = (linear[i].split(), angular[i].split());
        rows[i].set(linear.0.combine(angular.0));
        rows[i + 4].set(linear.1.combine(angular.1));
    }
}

/// Transposes the 4 x 4 block in the low halves, and the one in the high halves.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn transpose_halves<S: Simd>(simd: S, rows: [Wide<S>; 4]) -> [Wide<S>; 4] {
    // Portable shuffles cross the halves, which costs three instructions each on AVX2.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let rows = avx::transpose_halves(avx2, bytemuck::cast(arrays(rows)));
        return get_all(simd, &bytemuck::cast(rows));
    }
    let [a, b, c, d] = [rows[0].split(), rows[1].split(), rows[2].split(), rows[3].split()];
    let (low, high) = (transpose([a.0, b.0, c.0, d.0]), transpose([a.1, b.1, c.1, d.1]));
    [low[0].combine(high[0]), low[1].combine(high[1]), low[2].combine(high[2]), low[3].combine(high[3])]
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let (p, q, r, s) = (a.zip_low(c), b.zip_low(d), a.zip_high(c), b.zip_high(d));
    [p.zip_low(q), p.zip_high(q), r.zip_low(s), r.zip_high(s)]
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn arrays<S: Simd>(values: [Wide<S>; 4]) -> [Row; 4] {
    let mut rows = [Row::default(); 4];
    set_all(&mut rows, values);
    rows
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::{__m256, _mm256_shuffle_ps, _mm256_unpackhi_ps, _mm256_unpacklo_ps};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn transpose_halves(avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
            let [a, b, c, d] = rows;
            let (p, q) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
            let (r, s) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
            [
                _mm256_shuffle_ps::<0x44>(p, q),
                _mm256_shuffle_ps::<0xee>(p, q),
                _mm256_shuffle_ps::<0x44>(r, s),
                _mm256_shuffle_ps::<0xee>(r, s),
            ]
        }
    );
}

/// A 3D vector per lane.
#[derive(Clone, Copy)]
pub struct Wide3<S: Simd> {
    pub x: Wide<S>,
    pub y: Wide<S>,
    pub z: Wide<S>,
}

impl<S: Simd> Wide3<S> {
    #[inline(always)]
    pub fn new(x: Wide<S>, y: Wide<S>, z: Wide<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::new(splat(simd, 0.0), splat(simd, 0.0), splat(simd, 0.0))
    }

    /// Splits a quad into its xyz vector and its w component.
    #[inline(always)]
    pub fn split([x, y, z, w]: [Wide<S>; 4]) -> (Self, Wide<S>) {
        (Self { x, y, z }, w)
    }

    #[inline(always)]
    pub fn extend(self, w: Wide<S>) -> [Wide<S>; 4] {
        [self.x, self.y, self.z, w]
    }

    /// Selects `self` in the marked lanes, and `other` in the rest.
    #[inline(always)]
    pub fn or(self, marked: Mask<S>, other: Self) -> Self {
        Self::new(marked.select(self.x, other.x), marked.select(self.y, other.y), marked.select(self.z, other.z))
    }

    /// The dot product with each axis. For orthonormal axes, this converts from world to local coordinates.
    #[inline(always)]
    pub fn along(self, axes: [Self; 3]) -> Self {
        Self::new(self.dot(axes[0]), self.dot(axes[1]), self.dot(axes[2]))
    }

    /// The sum of the axes, weighted by the components of `self`: converts from local to world coordinates.
    #[inline(always)]
    pub fn out_of(self, axes: [Self; 3]) -> Self {
        (axes[0] * self.x).add_scaled(axes[1], self.y).add_scaled(axes[2], self.z)
    }

    #[inline(always)]
    pub fn get(simd: S, rows: &[Row; 3]) -> Self {
        Self::new(rows[0].get(simd), rows[1].get(simd), rows[2].get(simd))
    }

    #[inline(always)]
    pub fn store(self, rows: &mut [Row; 3]) {
        set_all(rows, [self.x, self.y, self.z]);
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y.mul_sub(other.z, self.z * other.y),
            self.z.mul_sub(other.x, self.x * other.z),
            self.x.mul_sub(other.y, self.y * other.x),
        )
    }

    /// `self + a × b`
    #[inline(always)]
    pub fn add_cross(self, a: Self, b: Self) -> Self {
        Self::new(
            a.y.mul_add(b.z, (-a.z).mul_add(b.y, self.x)),
            a.z.mul_add(b.x, (-a.x).mul_add(b.z, self.y)),
            a.x.mul_add(b.y, (-a.y).mul_add(b.x, self.z)),
        )
    }

    /// `self + other·scale`
    #[inline(always)]
    pub fn add_scaled(self, other: Self, scale: Wide<S>) -> Self {
        Self::new(other.x.mul_add(scale, self.x), other.y.mul_add(scale, self.y), other.z.mul_add(scale, self.z))
    }

    /// A unit vector at right angles to this unit vector, with no branch and no singular direction (Duff and others, 2017).
    #[inline(always)]
    pub fn tangent(self, simd: S) -> Self {
        let one = splat(simd, 1.0);
        let sign = self.z.simd_lt(splat(simd, 0.0)).select(-one, one);
        let lean = -self.x / (sign + self.z);
        Self::new((sign * lean).mul_add(self.x, one), sign * lean * self.y, -sign * self.x)
    }

    /// The component-wise product.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
    }
}

impl<S: Simd> Add for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl<S: Simd> Sub for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl<S: Simd> Neg for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

impl<S: Simd> Mul<Wide<S>> for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: Wide<S>) -> Self {
        Self::new(self.x * scale, self.y * scale, self.z * scale)
    }
}

/// A symmetric 3 x 3 matrix per lane.
#[derive(Clone, Copy)]
pub struct Symmetric<S: Simd> {
    pub diagonal: Wide3<S>,
    /// The entries yz, zx and xy.
    pub off: Wide3<S>,
}

impl<S: Simd> Symmetric<S> {
    /// The matrix product of `rows` and `columns`, which the caller knows to be symmetric.
    #[inline(always)]
    pub fn of(rows: [Wide3<S>; 3], columns: [Wide3<S>; 3]) -> Self {
        Self {
            diagonal: Wide3::new(rows[0].dot(columns[0]), rows[1].dot(columns[1]), rows[2].dot(columns[2])),
            off: Wide3::new(rows[1].dot(columns[2]), rows[0].dot(columns[2]), rows[0].dot(columns[1])),
        }
    }

    #[inline(always)]
    pub fn scaled(self, scale: Wide<S>) -> Self {
        Self { diagonal: self.diagonal * scale, off: self.off * scale }
    }

    /// For an inverse inertia I⁻¹, the angular part of the inverse effective mass at lever arm r: `-[r]× I⁻¹ [r]×`.
    #[inline(always)]
    pub fn at_arm(self, arm: Wide3<S>) -> Self {
        let (d, o) = (self.diagonal, self.off);
        let [x, y, z] = [Wide3::new(d.x, o.z, o.y), Wide3::new(o.z, d.y, o.x), Wide3::new(o.y, o.x, d.z)];
        let spins = [y * arm.z - z * arm.y, z * arm.x - x * arm.z, x * arm.y - y * arm.x];
        let [x, y, z] = [spins[0].cross(arm), spins[1].cross(arm), spins[2].cross(arm)];
        Self { diagonal: Wide3::new(x.x, y.y, z.z), off: Wide3::new(z.y, z.x, y.x) }
    }
}

impl<S: Simd> Add for Symmetric<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { diagonal: self.diagonal + other.diagonal, off: self.off + other.off }
    }
}

impl<S: Simd> Mul<Wide3<S>> for Symmetric<S> {
    type Output = Wide3<S>;

    #[inline(always)]
    fn mul(self, v: Wide3<S>) -> Wide3<S> {
        let (d, o) = (self.diagonal, self.off);
        Wide3::new(Wide3::new(d.x, o.z, o.y).dot(v), Wide3::new(o.z, d.y, o.x).dot(v), Wide3::new(o.y, o.x, d.z).dot(v))
    }
}

#[inline]
pub fn lane(rows: &[Row; 3], lane: usize) -> Vec3 {
    Vec3::new(rows[0].0[lane], rows[1].0[lane], rows[2].0[lane])
}
