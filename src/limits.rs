//! The valid ranges of input. They keep a single body's numbers well inside the range of `f32`.

use crate::portable::PortableQuat;
use crate::wgsl::constants;
use crate::{Error, Result};
use glam::{Quat, Vec3};
use std::ops::RangeInclusive;

/// Radii and half extents, m.
pub(crate) const SIZE: RangeInclusive<f32> = 1e-4..=1e5;
/// A hull's input points, and a mesh's vertices. This allows three per triangle, as in files that share no vertices.
pub(crate) const MAX_POINTS: usize = 3 * MAX_TRIANGLES;
/// A mesh's triangles. This many take 1.3 GB on a GPU, near the largest buffer that a kernel can bind.
pub(crate) const MAX_TRIANGLES: usize = 1 << 24;
/// A heightfield's samples.
pub(crate) const MAX_SAMPLES: usize = 8193 * 8193;
/// A compound's parts. Each is a separate entry in the broad phase.
pub(crate) const MAX_PARTS: usize = 4096;
/// The hulls in a dynamic mesh's convex decomposition.
pub(crate) const MAX_DECOMPOSED: u32 = 64;
/// A body's wheels. Each wheel's steering angle depends on all the others, so the cost is quadratic.
pub(crate) const MAX_WHEELS: usize = 256;
/// Masses in kg, and densities in kg/m³.
pub(crate) const MASS: RangeInclusive<f32> = 1e-9..=1e15;
/// Principal moments of inertia, kg·m².
pub(crate) const INERTIA: RangeInclusive<f32> = 1e-15..=1e25;
/// Friction, damping, gravity and gravity scale.
pub(crate) const MAX_COEFFICIENT: f32 = 1e6;
/// The time step, s.
pub(crate) const TIME_STEP: RangeInclusive<f32> = 1e-6..=1.0;
/// Substeps per step.
pub(crate) const SUBSTEPS: RangeInclusive<u32> = 1..=1000;
/// Penalty contact: the stiffness in N/m, the damping ratio, and the gap at which the force starts in m.
pub(crate) const PENALTY_STIFFNESS: RangeInclusive<f32> = 1e-9..=1e18;
pub(crate) const PENALTY_DAMPING: RangeInclusive<f32> = 0.0..=100.0;
pub(crate) const PENALTY_DISTANCE: RangeInclusive<f32> = 0.0..=10.0;
/// Steps in one call of `World::record`. The host keeps each step's inputs, and the encoder keeps its commands.
#[cfg(feature = "gpu")]
pub(crate) const MAX_RECORDED_STEPS: u32 = 256;

constants! {
    /// Any coordinate, m. An `f32` resolves 6 cm here, so useful worlds are far smaller.
    MAX_COORDINATE: f32 = 1e6;
    /// Any component of a force, torque or impulse, in SI units.
    MAX_PUSH: f32 = 1e15;
    /// Linear speed, m/s. Faster input is rejected, and a body that gets faster is clamped to this.
    MAX_SPEED: f32 = 1000.0;
    /// Angular speed, rad/s. It is enforced in the same way as `MAX_SPEED`.
    MAX_SPIN: f32 = 1000.0;
}

/// The most pieces in one body's disabled colliders. They have no slots, so a snapshot's size does not bound them.
pub(crate) const MAX_DISABLED_PIECES: u32 = 1 << 20;

/// The most pairs that may touch in a step, in a world with this many collider slots. A dense pile has under 8 for each.
pub(crate) fn max_touching(colliders: usize) -> usize {
    1_000_000 + 16 * colliders
}

/// The most candidates of the CPU's broad phase. They are far smaller than manifolds, and heaps of rods have many.
pub(crate) fn max_candidates(colliders: usize) -> usize {
    32_000_000 + 64 * colliders
}

pub(crate) fn in_range(name: &'static str, value: f32, range: RangeInclusive<f32>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let sign = if *range.start() > 0.0 { "positive, " } else { "" };
    Err(Error::invalid(name, format!("{value:?}"), format!("{sign}from {:?} to {:?}", range.start(), range.end())))
}

pub(crate) fn within(name: &'static str, value: Vec3, limit: f32) -> Result<()> {
    if value.abs().cmple(Vec3::splat(limit)).all() {
        return Ok(());
    }
    Err(Error::invalid(name, format!("{:?}", value.to_array()), format!("finite, with no component over {limit:?}")))
}

/// Normalizes a rotation. A unit quaternion keeps its bits, so that reading one and writing it back is exact.
pub(crate) fn unit_rotation(name: &'static str, value: Quat) -> Result<Quat> {
    let square = value.dot4(value);
    if !square.is_normal() {
        return Err(Error::invalid(name, format!("{:?}", value.to_array()), "a finite quaternion that is not zero"));
    }
    Ok(if (square - 1.0).abs() < 1e-6 { value } else { value.normalized() })
}

pub(crate) fn count(name: &'static str, value: u32, range: RangeInclusive<u32>) -> Result<()> {
    let expected = || format!("from {} to {}", range.start(), range.end());
    if range.contains(&value) { Ok(()) } else { Err(Error::invalid(name, value, expected())) }
}
