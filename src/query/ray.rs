//! A ray, as the host and the shaders both hold it.

use crate::limits::{self, MAX_COORDINATE};
use crate::{BodyHandle, Error, Result};
use glam::Vec3;

/// Longer rays and searches are cut to this, m: further than any two points of a world lie apart.
pub(crate) const FARTHEST: f32 = 10.0 * MAX_COORDINATE;
/// A direction's largest component lies between this and its inverse, so that its square neither overflows nor vanishes.
pub(crate) const LONGEST_DIRECTION: f32 = 1e18;

/// A line from a point. It is also the path of a shape that is cast. Its 32 bytes have the same layout in WGSL.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[non_exhaustive]
#[must_use]
pub struct Ray {
    /// Where it starts, in world space.
    pub origin: Vec3,
    /// How far it goes, m. Zero or more, and it may be infinite.
    pub max_distance: f32,
    /// Of any length but zero. Distances are in metres whatever its length.
    pub direction: Vec3,
    /// The [slot](BodyHandle::slot) of a body that it passes through, or `u32::MAX`.
    pub ignored_slot: u32,
}

impl Ray {
    /// A ray that ignores no body.
    pub fn new(origin: impl Into<Vec3>, direction: impl Into<Vec3>, max_distance: f32) -> Self {
        Self { origin: origin.into(), max_distance, direction: direction.into(), ignored_slot: u32::MAX }
    }

    /// Lets it pass through whichever body has this one's slot. So each ray of a batch can leave out its own caster.
    pub fn ignoring(self, body: BodyHandle) -> Self {
        Self { ignored_slot: body.slot, ..self }
    }

    /// With a unit direction and a finite length. `read_ray` in `shaders/query/rays.wgsl` is its twin.
    pub(crate) fn checked(self) -> Result<Self> {
        limits::within("a ray's origin", self.origin, MAX_COORDINATE)?;
        limits::within("a ray's direction", self.direction, LONGEST_DIRECTION)?;
        if self.direction.abs().max_element() <= LONGEST_DIRECTION.recip() {
            return Err(Error::invalid(
                "a ray's direction",
                format!("{:?}", self.direction.to_array()),
                "longer than zero",
            ));
        }
        Ok(Self { direction: self.direction.normalize(), max_distance: checked_distance(self.max_distance)?, ..self })
    }

    /// Refuses the first bad ray, by its number.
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
    Ok(distance.min(FARTHEST))
}
