//! The rotation of fast rollers. The GPU version is `shaders/solver/rollers.wgsl`.
//!
//! A roller's contacts keep their lever arms for the whole step, so they would take any tilt of its spin for a fast
//! swing. It is therefore solved in its Résal frame, which swings with its axis but does not twist. There the axis and
//! the inertia are constant, and the swing nutates about the axis.

use super::bodies::BodyBatch;
use crate::portable::PortableQuat;
use crate::simd::{Row, Wide3, get_all, splat};
use crate::state::{Body, HEAD_ON, MAX_WOBBLE};
use fearless_simd::prelude::*;
use glam::{Quat, Vec3, Vec3Swizzles, Vec4};

/// A fast body's axis, and its moment about that over its moment across, if it spins about a level axis of symmetry.
pub fn roller_of(body: &Body, rotation: Quat, turn: Vec3, gravity: Vec3) -> Option<Vec4> {
    let (axes, inverse) = (rotation * body.axes, body.inverse_inertia);
    let turn = axes.conjugate().rotate(turn).abs();
    let i = turn.max_position();
    let (axis, first, second) = (axes.rotate(Vec3::AXES[i]), inverse.yzx()[i], inverse.zxy()[i]);
    let wobble = Vec3::new(turn[i] * (first - second) / (first + second), turn.yzx()[i], turn.zxy()[i]);
    let is_level = axis.dot(gravity).abs() <= HEAD_ON * gravity.length();
    (is_level && wobble.length() < MAX_WOBBLE).then(|| axis.extend(0.5 * (first + second) / inverse[i]))
}

/// The change of each roller's angular velocity in a substep, by the implicit midpoint rule. The constraints add `pushed`.
#[inline(always)]
pub fn nutation<S: Simd>(simd: S, h: f32, rollers: &[Row; 4], batch: &BodyBatch, pushed: Wide3<S>) -> Wide3<S> {
    let (axis, ratio) = Wide3::split(get_all(simd, rollers));
    let pushed = pushed + Wide3::get(simd, &batch.drive[1]);
    let spin = Wide3::get(simd, &batch.velocity[1]).add_scaled(pushed, splat(simd, 0.5));
    let half = axis * (spin.dot(axis) * ratio * (0.5 * h));
    let across = half.cross(spin);
    across.add_cross(half, across) * (splat(simd, 2.0) / (half.dot(half) + 1.0))
}
