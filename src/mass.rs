//! Mass properties: given by the user, or computed from a body's colliders.

use crate::portable::rotation_by;
use crate::{ColliderDesc, Error, Result, limits};
use glam::{DMat3, DQuat, DVec3, Mat3, Quat, Vec3};

/// Where a dynamic body's mass comes from.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Mass {
    /// Computed from each collider's shape and density. Volume where colliders overlap counts twice.
    #[default]
    FromDensity,
    /// This total mass, kg, distributed in proportion to the colliders' densities.
    Total(f32),
    /// Explicit mass properties. The colliders are ignored.
    Given(MassProperties),
}

/// A body's mass, centre of mass and inertia, in the body's frame.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct MassProperties {
    /// The mass, kg.
    pub mass: f32,
    /// The centre of mass, m.
    pub center: Vec3,
    /// The inertia tensor about the centre of mass, kg·m². Symmetric and positive definite.
    pub inertia: Mat3,
}

/// Validated mass properties, with the inertia as principal moments and axes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Principal {
    pub mass: f32,
    pub center: Vec3,
    pub moments: Vec3,
    /// The rotation from the principal axes to the body's frame.
    pub axes: Quat,
}

impl Mass {
    /// Checks all that does not depend on colliders, so that a body cannot hold a bad value while it is not dynamic.
    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::FromDensity => Ok(()),
            Self::Total(mass) => limits::in_range("mass", mass, limits::MASS),
            Self::Given(_) => self.resolve(&[]).map(drop),
        }
    }

    pub(crate) fn resolve(self, colliders: &[ColliderDesc]) -> Result<Principal> {
        let (mass, center, inertia) = match self {
            Self::Given(MassProperties { mass, center, inertia }) => {
                let largest = inertia.to_cols_array().into_iter().map(f32::abs).fold(0.0, f32::max);
                if !inertia.is_finite() || !inertia.abs_diff_eq(inertia.transpose(), 1e-4 * largest) {
                    return Err(Error::invalid("inertia", inertia, "finite and symmetric"));
                }
                (mass, center.as_dvec3(), (inertia.as_dmat3() + inertia.as_dmat3().transpose()) * 0.5)
            }
            _ if colliders.is_empty() => {
                return Err(Error::invalid("a dynamic body's collider count", 0, "at least 1 without `Mass::Given`"));
            }
            Self::FromDensity => {
                let (mass, center, inertia) = sum(colliders)?;
                (mass as f32, center, inertia)
            }
            Self::Total(total) => {
                let (mass, center, inertia) = sum(colliders)?;
                (total, center, inertia * (f64::from(total) / mass))
            }
        };
        limits::in_range("mass", mass, limits::MASS)?;
        limits::within("centre of mass", center.as_vec3(), *limits::SIZE.end())?;
        let (moments, axes) = diagonalize(inertia);
        for moment in moments.as_vec3().to_array() {
            limits::in_range("a principal moment of inertia", moment, limits::INERTIA)?;
        }
        Ok(Principal { mass, center: center.as_vec3(), moments: moments.as_vec3(), axes: axes.as_quat() })
    }
}

impl From<Principal> for MassProperties {
    fn from(principal: Principal) -> Self {
        let axes = Mat3::from_quat(principal.axes);
        let inertia = axes * Mat3::from_diagonal(principal.moments) * axes.transpose();
        Self { mass: principal.mass, center: principal.center, inertia }
    }
}

/// The colliders' mass, centre of mass, and inertia about that centre.
fn sum(colliders: &[ColliderDesc]) -> Result<(f64, DVec3, DMat3)> {
    let only_sensors = colliders.iter().all(|collider| collider.sensor);
    let mut parts = Vec::new();
    for collider in colliders.iter().filter(|collider| only_sensors || !collider.sensor) {
        let density = f64::from(collider.density);
        collider.pieces(true, &mut |piece| {
            let rotation = DMat3::from_quat(piece.rotation.as_dquat().normalize());
            parts.extend(piece.shape.solid().map(|solid| {
                let center = piece.position.as_dvec3() + rotation * solid.center;
                (solid.volume * density, center, rotation * (solid.inertia * density) * rotation.transpose())
            }));
        })?;
    }
    let mass: f64 = parts.iter().map(|part| part.0).sum();
    let center: DVec3 = parts.iter().map(|part| part.1 * (part.0 / mass)).sum();
    let about_center = |&(mass, own_center, inertia): &(f64, DVec3, DMat3)| {
        let arm = own_center - center;
        let outer = DMat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z);
        inertia + (DMat3::IDENTITY * arm.length_squared() - outer) * mass
    };
    Ok((mass, center, parts.iter().map(about_center).sum()))
}

/// The eigenvalues and eigenvectors of a symmetric matrix, by Jacobi rotations.
fn diagonalize(mut matrix: DMat3) -> (DVec3, DQuat) {
    // Convergence is quadratic, so a few sweeps reach the precision of `f64`.
    const SWEEPS: usize = 8;
    let mut axes = DQuat::IDENTITY;
    for axis in (0..3).cycle().take(3 * SWEEPS) {
        let (p, q) = ((axis + 1) % 3, (axis + 2) % 3);
        let (pp, qq, pq) = (matrix.col(p)[p], matrix.col(q)[q], matrix.col(p)[q]);
        if pq.abs() > 1e-12 * (pp * qq).abs().sqrt() {
            let rotation = rotation_by(DVec3::AXES[axis] * 0.5 * libm::atan(2.0 * pq / (pp - qq)));
            matrix = DMat3::from_quat(rotation).transpose() * matrix * DMat3::from_quat(rotation);
            axes *= rotation;
        }
    }
    (DVec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z), axes)
}
