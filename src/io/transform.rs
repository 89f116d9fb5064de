//! Decomposes matrices into translation, rotation and scale.

use glam::{Mat3, Mat4, Quat, Vec3};

pub use crate::spring::Transform;

impl Transform {
    /// Decomposes a matrix. A mirror becomes a negative scale along X, and any shear is lost.
    pub fn from_matrix(matrix: Mat4) -> Self {
        let linear = Mat3::from_mat4(matrix);
        let rotation = rotation_of(linear);
        let scale = diagonal(Mat3::from_quat(rotation.conjugate()) * linear);
        Self { translation: matrix.w_axis.truncate(), rotation, scale }
    }
}

pub(crate) fn diagonal(matrix: Mat3) -> Vec3 {
    Vec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z)
}

/// The rotation that keeps a matrix's Y axis and its YZ plane. Zero-length axes are replaced by orthogonal ones.
pub(crate) fn rotation_of(matrix: Mat3) -> Quat {
    let [x, y, z] = [0, 1, 2].map(|axis| matrix.col(axis).as_dvec3().normalize_or_zero().as_vec3());
    let across = |a: Vec3, b: Vec3| Some(a.cross(b)).filter(|c| c.length_squared() > 1e-10).map(Vec3::normalize);
    let some = |v: Vec3| (v != Vec3::ZERO).then_some(v);
    let any = || some(x + z).map(|v| v.normalize_or(Vec3::X).any_orthonormal_vector());
    let Some(y) = some(y).or_else(|| across(z, x)).or_else(any) else { return Quat::IDENTITY };
    let x = across(y, z).or_else(|| across(y, x.cross(y))).unwrap_or_else(|| y.any_orthonormal_vector());
    Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))).normalize()
}

/// -1 for each component that is negative, and otherwise 1.
pub(crate) fn signs(scale: Vec3) -> Vec3 {
    scale.map(|length| if length < 0.0 { -1.0 } else { 1.0 })
}

pub(crate) fn is_diagonal(matrix: Mat3) -> bool {
    matrix == Mat3::from_diagonal(diagonal(matrix))
}

/// A world transform split into a rigid frame and, within that frame, a scale that may mirror or shear.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    pub position: Vec3,
    pub rotation: Quat,
    pub scale: Mat3,
}

impl Frame {
    /// `chained` is the product of the nodes' local rotations. It is kept if the remaining scale is diagonal.
    pub fn new(world: Mat4, chained: Quat) -> Self {
        let with = |rotation: Quat| {
            let scale = Mat3::from_quat(rotation.conjugate()) * Mat3::from_mat4(world);
            let [x, y, z] = [0, 1, 2].map(|axis| without_noise(scale.col(axis)));
            Self { position: world.w_axis.truncate(), rotation, scale: Mat3::from_cols(x, y, z) }
        };
        let frame = with(chained);
        if is_diagonal(frame.scale) { frame } else { with(Self::rotation_in(world, Vec3::ONE)) }
    }

    /// The rotation of a transform whose scale has these signs.
    pub fn rotation_in(matrix: Mat4, signs: Vec3) -> Quat {
        rotation_of(Mat3::from_mat4(matrix) * Mat3::from_diagonal(signs))
    }

    /// Converts a world pose into this frame.
    pub fn localize(&self, position: Vec3, rotation: Quat) -> (Vec3, Quat) {
        let inverse = self.rotation.conjugate();
        (inverse * (position - self.position), (inverse * rotation).normalize())
    }
}

/// Rounds to 18 bits, so that equal scales stay equal through rotations, and shapes stay round and shared.
fn without_noise(axis: Vec3) -> Vec3 {
    let noise = 1e-5 * axis.abs().max_element();
    axis.map(|x| if x.abs() <= noise { 0.0 } else { f32::from_bits(x.to_bits().saturating_add(32) & !63) })
}
