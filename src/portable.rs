//! Vector maths that gives the same bits on every processor.
//!
//! Where glam's NEON code fuses a multiplication or groups a sum differently, these stand in for its methods, and for
//! `Quat * Vec3`. Sines and the like come from `libm`, since each platform's own differ in the last bit.
//! `scripts/test-aarch64` checks the result.

use glam::{DQuat, DVec3, Quat, Vec3, Vec3A, Vec3Swizzles, Vec4, Vec4Swizzles};

pub trait PortableVector {
    fn cross3(self, other: Self) -> Self;
    fn normalized(self) -> Self;
}

impl PortableVector for Vec3A {
    #[inline(always)]
    fn cross3(self, other: Self) -> Self {
        (self.zxy() * other - self * other.zxy()).zxy()
    }

    #[inline(always)]
    fn normalized(self) -> Self {
        self / self.length()
    }
}

pub trait PortableQuat {
    fn rotate<V: Into<Vec3A> + From<Vec3A>>(self, vector: V) -> V;
    fn dot4(self, other: Self) -> f32;
    fn normalized(self) -> Self;
    /// A linear blend the short way round, normalized.
    fn nlerp(self, end: Self, fraction: f32) -> Self;
}

impl PortableQuat for Quat {
    #[inline(always)]
    fn rotate<V: Into<Vec3A> + From<Vec3A>>(self, vector: V) -> V {
        let (vector, axis, w) =
            (vector.into(), Vec3A::from_vec4(self.into()), Vec3A::from_vec4(Vec4::from(self).wwww()));
        let along = vector * (w * w - axis.dot_into_vec(axis)) + axis * (vector.dot_into_vec(axis) * 2.0);
        (along + axis.cross3(vector) * (w * 2.0)).into()
    }

    #[inline(always)]
    fn dot4(self, other: Self) -> f32 {
        let products = Vec4::from(self) * Vec4::from(other);
        let pairs = products + products.zwxy();
        pairs.x + pairs.y
    }

    #[inline(always)]
    fn normalized(self) -> Self {
        self / self.dot4(self).sqrt()
    }

    #[inline]
    fn nlerp(self, end: Self, fraction: f32) -> Self {
        (self * (1.0 - fraction) + end * fraction * 1f32.copysign(self.dot4(end))).normalized()
    }
}

/// The rotation about a vector, by its length in rad.
pub fn rotation_by(turn: DVec3) -> DQuat {
    let (sine, cosine) = libm::sincos(0.5 * turn.length());
    DQuat::from_vec4((turn.normalize_or_zero() * sine).extend(cosine))
}

/// The rotation about a unit vector by an angle, rad.
pub fn rotation_about(axis: Vec3, angle: f32) -> Quat {
    rotation_by(axis.as_dvec3() * f64::from(angle)).as_quat()
}

/// The least rotation that takes one unit vector to another.
pub fn rotation_arc(from: Vec3, to: Vec3) -> Quat {
    let [from, to] = [from, to].map(|it| it.as_dvec3().normalize());
    // The half-way vector of opposite ones is all rounding, and any that is square to them will do.
    let halfway =
        Some(from + to).filter(|sum| sum.length() > 1e-9).map_or(from.any_orthonormal_vector(), DVec3::normalize);
    DQuat::from_vec4(from.cross(halfway).extend(from.dot(halfway))).as_quat()
}

#[test]
fn they_agree_with_glam() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let [a, b, c] = [0; 3].map(|_| Vec3::from([0; 3].map(|_| 4.0 * rng.f32() - 2.0)));
        let [p, q] = [a, b].map(Quat::from_scaled_axis);
        assert!(
            p.rotate(c).abs_diff_eq(p * c, 1e-5)
                && Vec3A::from(a).cross3(b.into()).abs_diff_eq(a.cross(b).into(), 1e-5)
        );
        assert!(
            p.nlerp(-q, 0.3).abs_diff_eq(p.lerp(-q, 0.3), 1e-6) && rotation_by(a.into()).as_quat().abs_diff_eq(p, 1e-6)
        );
        for to in [b.normalize(), a.normalize(), -a.normalize()] {
            assert!((rotation_arc(a.normalize(), to) * a.normalize()).abs_diff_eq(to, 1e-6));
        }
    }
}
