//! The ray record, shared by the host and the shaders.

use crate::limits::{self, MAX_COORDINATE};
use crate::{BodyHandle, Error, Result};
use glam::Vec3;

/// Ray and search distances are clamped to this, m. It exceeds the distance between any two points of a world.
pub(crate) const MAX_DISTANCE: f32 = 10.0 * MAX_COORDINATE;
/// A direction's largest component must lie between this and its inverse, so its square cannot overflow or underflow.
pub(crate) const MAX_DIRECTION: f32 = 1e18;

/// A ray, or the path of a shape cast. Its 32 bytes have the same layout in WGSL.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[non_exhaustive]
#[must_use]
pub struct Ray {
    /// The start point, in world space.
    pub origin: Vec3,
    /// The ray's length, m. Zero or more, and it may be infinite.
    pub max_distance: f32,
    /// The direction, of any non-zero length. Distances are in metres whatever its length.
    pub direction: Vec3,
    /// The [slot](BodyHandle::slot) of a body that the ray ignores, or `u32::MAX`.
    pub ignored_slot: u32,
}

impl Ray {
    /// A ray that ignores no body.
    pub fn new(origin: impl Into<Vec3>, direction: impl Into<Vec3>, max_distance: f32) -> Self {
        Self { origin: origin.into(), max_distance, direction: direction.into(), ignored_slot: u32::MAX }
    }

    /// Ignores whichever body has this handle's slot, so that each ray of a batch can skip its own caster.
    pub fn ignoring(self, body: BodyHandle) -> Self {
        Self { ignored_slot: body.slot, ..self }
    }

    /// Validates, normalizes and clamps the ray. The GPU version is `read_ray` in `shaders/query/rays.wgsl`.
    pub(crate) fn checked(self) -> Result<Self> {
        limits::within("a ray's origin", self.origin, MAX_COORDINATE)?;
        limits::within("a ray's direction", self.direction, MAX_DIRECTION)?;
        if self.direction.abs().max_element() <= MAX_DIRECTION.recip() {
            let value = format!("{:?}", self.direction.to_array());
            return Err(Error::invalid("a ray's direction", value, "longer than zero"));
        }
        Ok(Self { direction: self.direction.normalize(), max_distance: checked_distance(self.max_distance)?, ..self })
    }

    /// Validates every ray. The error names the index of the first invalid one.
    pub(crate) fn check_all(rays: &[Self]) -> Result<()> {
        rays.iter().enumerate().try_for_each(|(number, ray)| match ray.checked() {
            Err(Error::Invalid { name, value, expected }) => {
                Err(Error::invalid(name, format!("{value} (ray {number})"), expected))
            }
            other => other.map(drop),
        })
    }

    pub(crate) fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }
}

pub(crate) fn checked_distance(distance: f32) -> Result<f32> {
    limits::in_range("a query's greatest distance", distance, 0.0..=f32::INFINITY)?;
    Ok(distance.min(MAX_DISTANCE))
}
