//! A joint's axes, and the limits, springs and motors that act on them.

use crate::limits::{self, MAX_COORDINATE, MAX_PUSH, MAX_SPEED};
use crate::{Error, Result};
use std::f32::consts::TAU;

/// A joint coordinate: a measure of the second frame relative to the first. Lengths are in m, and angles in rad.
///
/// The angles are a swing-twist decomposition. The *twist* is about the axis that the limits leave free, as in a hinge,
/// and counts whole turns. The two *swing* angles stay within half a turn. `docs/joints.md` has the full rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum JointAxis {
    /// Translation along the first frame's X axis. This is a slider's free axis.
    X,
    /// Translation along the first frame's Y axis.
    Y,
    /// Translation along the first frame's Z axis.
    Z,
    /// The distance between the frames' origins. See also [`distance_axes`](crate::JointDesc::distance_axes).
    Distance,
    /// Rotation about X. This is a hinge's free axis.
    AboutX,
    /// Rotation about Y.
    AboutY,
    /// Rotation about Z.
    AboutZ,
    /// The angle between the frames' X axes. See also [`cone_counts_twist`](crate::JointDesc::cone_counts_twist).
    Cone,
}

impl JointAxis {
    /// The three translation axes.
    pub const LINEAR: [Self; 3] = [Self::X, Self::Y, Self::Z];
    /// The three rotation axes.
    pub const ANGULAR: [Self; 3] = [Self::AboutX, Self::AboutY, Self::AboutZ];
}

/// A spring and a damper. The units are N/m and N·s/m on a linear axis, and N·m/rad and N·m·s/rad on an angular one.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Spring {
    /// The force per unit of position error. Infinity means as stiff as the solver can be.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub stiffness: f32,
    /// The force per unit of velocity error. It may be infinite.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub damping: f32,
    /// Whether both gains are multiplied by the effective mass (or inertia) of the joint's two bodies along the axis.
    pub per_mass: bool,
}

impl Spring {
    /// Infinite stiffness and damping: a hard constraint.
    pub const RIGID: Self = Self::new(f32::INFINITY, f32::INFINITY);

    /// A spring with gains in force units.
    pub const fn new(stiffness: f32, damping: f32) -> Self {
        Self { stiffness, damping, per_mass: false }
    }

    /// A spring with gains in acceleration units, 1/s² and 1/s, so that it behaves the same for any mass.
    pub const fn per_mass(stiffness: f32, damping: f32) -> Self {
        Self { stiffness, damping, per_mass: true }
    }

    /// A spring with this natural frequency for any mass. A damping ratio of 1 is critical damping.
    pub fn frequency(hertz: f32, damping_ratio: f32) -> Self {
        let rate = TAU * hertz;
        Self::per_mass(rate * rate.abs(), 2.0 * damping_ratio * rate)
    }

    fn validate(&self) -> Result<()> {
        check_strength("a spring's stiffness", self.stiffness)?;
        check_strength("a spring's damping", self.damping)
    }
}

/// The range in which an axis is free.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Limit {
    /// The lower bound. It may be minus infinity.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub min: f32,
    /// The upper bound. It may be infinity.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub max: f32,
    /// The spring that acts outside the range. Default [`Spring::RIGID`].
    pub spring: Spring,
}

impl Limit {
    /// Holds an axis at zero.
    pub const LOCKED: Self = Self::new(0.0, 0.0);

    /// A hard limit.
    pub const fn new(min: f32, max: f32) -> Self {
        Self { min, max, spring: Spring::RIGID }
    }

    /// A hard upper limit, for a distance or a cone angle, which are never negative.
    pub const fn at_most(max: f32) -> Self {
        Self::new(f32::NEG_INFINITY, max)
    }

    /// Makes the limit soft.
    pub fn spring(self, spring: Spring) -> Self {
        Self { spring, ..self }
    }

    pub(crate) fn is_lock(&self) -> bool {
        self.min == 0.0 && self.max == 0.0 && self.spring.stiffness == f32::INFINITY
    }

    pub(crate) fn validate(&self, axis: JointAxis) -> Result<()> {
        let is_bound = |bound: f32, open: f32| bound == open || bound.abs() <= MAX_COORDINATE;
        let expected = if !is_bound(self.min, f32::NEG_INFINITY) || !is_bound(self.max, f32::INFINITY) {
            format!("within {MAX_COORDINATE:?} of zero, or open at an end")
        } else if self.min > self.max {
            "in rising order".into()
        } else if self.max < 0.0 && matches!(axis, JointAxis::Distance | JointAxis::Cone) {
            "a range that reaches zero or more".into()
        } else {
            return self.spring.validate();
        };
        Err(Error::invalid("a joint's limit", format!("{:?} to {:?} on {axis:?}", self.min, self.max), expected))
    }
}

/// Drives an axis with the force `stiffness·(position − x) + damping·(velocity − v)`, clamped to a maximum.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Motor {
    /// The target position, m or rad.
    pub position: f32,
    /// The target velocity, m/s or rad/s. While it is not zero, the bodies stay awake.
    pub velocity: f32,
    /// The stiffness and damping gains.
    pub spring: Spring,
    /// The maximum force, N, or torque, N·m. It may be infinite.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub max_force: f32,
}

impl Motor {
    /// A velocity motor. With a target of zero it acts as a brake, or as dry joint friction.
    pub fn velocity(velocity: f32, max_force: f32) -> Self {
        Self { position: 0.0, velocity, spring: Spring::new(0.0, f32::INFINITY), max_force }
    }

    /// A position motor (a servo), with no force limit.
    pub fn position(position: f32, spring: Spring) -> Self {
        Self { position, velocity: 0.0, spring, max_force: f32::INFINITY }
    }

    /// Sets the maximum force or torque.
    pub fn max_force(self, max_force: f32) -> Self {
        Self { max_force, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("a motor's position", self.position, -MAX_COORDINATE..=MAX_COORDINATE)?;
        limits::in_range("a motor's velocity", self.velocity, -MAX_SPEED..=MAX_SPEED)?;
        check_strength("a motor's greatest force", self.max_force)?;
        self.spring.validate()
    }
}

/// Checks a force or a gain, which must not be negative but may be infinite.
pub(super) fn check_strength(name: &'static str, value: f32) -> Result<()> {
    if value == f32::INFINITY || (0.0..=MAX_PUSH).contains(&value) {
        return Ok(());
    }
    Err(Error::invalid(name, format!("{value:?}"), format!("from 0 to {MAX_PUSH:?}, or infinity")))
}
