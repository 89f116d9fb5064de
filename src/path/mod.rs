//! A path joint's public description and state.

mod curve;

pub use curve::Path;

use crate::limits::{self, MAX_PUSH, MAX_SPEED};
use crate::{Result, setters::setters};
use glam::Vec3;

/// How a body on a path may rotate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum PathRotation {
    /// Freely, as a bead on a wire or a cabin on a cable does.
    #[default]
    Free,
    /// The joint's second X axis points along the path, and the body may roll about it.
    Tangent,
    /// The joint's second frame keeps the path's own orientation, as a car on rails does.
    Locked,
}

/// Holds a joint's second anchor to a [`Path`] in its first frame. See [`World::set_path`](crate::World::set_path).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[doc(alias("PathConstraint", "spline", "rail"))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct PathDesc {
    /// The curve, which any number of joints can share.
    pub path: Path,
    /// How the body may rotate.
    pub rotation: PathRotation,
    /// The motor's speed along the path, m/s. At zero it is a brake, or dry friction.
    pub speed: f32,
    /// The motor's largest force, N. Zero by default, and it may be infinite.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub max_force: f32,
    /// Where the anchor is on the path, m from its start. With `None` it stays where it is on the same path, and
    /// takes the nearest point of a new one.
    pub start: Option<f32>,
}

impl PathDesc {
    /// A body that slides freely along this path.
    pub fn new(path: Path) -> Self {
        Self { path, rotation: PathRotation::Free, speed: 0.0, max_force: 0.0, start: None }
    }

    setters! {
        /// Sets how the body may rotate.
        rotation: PathRotation,
        /// Sets [where the anchor starts](Self::start).
        start: impl Into<Option<f32>>,
    }

    /// Drives the body along the path at `speed`, with up to `max_force`.
    pub fn motor(self, speed: f32, max_force: f32) -> Self {
        Self { speed, max_force, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("a path motor's speed", self.speed, -MAX_SPEED..=MAX_SPEED)?;
        if self.max_force != f32::INFINITY {
            limits::in_range("a path motor's force", self.max_force, 0.0..=MAX_PUSH)?;
        }
        self.start.map_or(Ok(()), |start| limits::in_range("the start on a path", start, 0.0..=self.path.length()))
    }
}

/// A body's place on its path and the path's reaction, in the last step in which the body was awake.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PathState {
    /// The distance from the path's start in the last substep, m. On a closed path it wraps round.
    pub distance: f32,
    /// The mean force on the second body, N, which includes the motor's.
    pub force: Vec3,
    /// The mean torque on the second body about its anchor, N·m.
    pub torque: Vec3,
}
