//! A node's place, and how a matrix comes apart into one.

use glam::{Mat3, Mat4, Quat, Vec3};

/// A scale, then a rotation, then a translation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    /// In m.
    pub translation: Vec3,
    /// At unit length.
    pub rotation: Quat,
    /// Along each of its own axes. It may be zero or negative.
    pub scale: Vec3,
}

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// Takes a matrix apart. A mirror becomes a negative scale along X, and a shear is lost.
    pub fn from_matrix(matrix: Mat4) -> Self {
        let linear = Mat3::from_mat4(matrix);
        let rotation = rotation_of(linear);
        let scale = diagonal(Mat3::from_quat(rotation.conjugate()) * linear);
        Self { translation: matrix.w_axis.truncate(), rotation, scale }
    }

    /// As one matrix.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

pub(crate) fn diagonal(matrix: Mat3) -> Vec3 {
    Vec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z)
}

/// The rotation that keeps a matrix's Y axis and its YZ plane. Axes that have no length are made up.
pub(crate) fn rotation_of(matrix: Mat3) -> Quat {
    let [x, y, z] = [0, 1, 2].map(|axis| matrix.col(axis).as_dvec3().normalize_or_zero().as_vec3());
    let across = |a: Vec3, b: Vec3| Some(a.cross(b)).filter(|c| c.length_squared() > 1e-10).map(Vec3::normalize);
    let some = |v: Vec3| (v != Vec3::ZERO).then_some(v);
    let Some(y) = some(y)
        .or_else(|| across(z, x))
        .or_else(|| some(x + z).map(|v| v.normalize_or(Vec3::X).any_orthonormal_vector()))
    else {
        return Quat::IDENTITY;
    };
    let x = across(y, z).or_else(|| across(y, x.cross(y))).unwrap_or_else(|| y.any_orthonormal_vector());
    Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))).normalize()
}
