//! What a joint can do along one axis: stop at a limit, and drive.

use crate::limits::{self, MAX_COORDINATE, MAX_PUSH, MAX_SPEED};
use crate::{Error, Result};
use std::f32::consts::TAU;

/// A measure of where a joint's second frame is, as seen from its first. Lengths are in m, and angles in rad.
///
/// One of the three angles is the *twist*, which counts whole turns. It is the one that the limits leave free, as in a
/// hinge. The other two are the *swing* of that axis, and stay within half a turn. `docs/joints.md` has the whole rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JointAxis {
    /// Along the first frame's X axis. A slider moves this way.
    X,
    /// Along its Y axis.
    Y,
    /// Along its Z axis.
    Z,
    /// The distance between the frames' origins. See also [`JointDesc::distance_axes`](crate::JointDesc::distance_axes).
    Distance,
    /// About X. A hinge turns this way.
    AboutX,
    /// About Y.
    AboutY,
    /// About Z.
    AboutZ,
    /// The angle between the two frames' X axes. See also [`JointDesc::cone_counts_twist`](crate::JointDesc::cone_counts_twist).
    Cone,
}

impl JointAxis {
    /// X, Y and Z.
    pub const LINEAR: [Self; 3] = [Self::X, Self::Y, Self::Z];
    /// About X, Y and Z.
    pub const ANGULAR: [Self; 3] = [Self::AboutX, Self::AboutY, Self::AboutZ];
}

/// A spring and a damper. Along a length they are in N/m and N·s/m, and about an angle in N·m/rad and N·m·s/rad.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Spring {
    /// The force for each unit of error. Infinity is as stiff as the solver can be.
    pub stiffness: f32,
    /// The force for each unit of speed. It may be infinite too.
    pub damping: f32,
    /// Whether both are to be multiplied by the mass or inertia that the joint's own two bodies show along the axis.
    pub per_mass: bool,
}

impl Spring {
    /// No give at all.
    pub const RIGID: Self = Self::new(f32::INFINITY, f32::INFINITY);

    /// In physical units.
    pub const fn new(stiffness: f32, damping: f32) -> Self {
        Self { stiffness, damping, per_mass: false }
    }

    /// In 1/s² and 1/s, so that it acts alike on any mass.
    pub const fn per_mass(stiffness: f32, damping: f32) -> Self {
        Self { stiffness, damping, per_mass: true }
    }

    /// One that swings this often in a second on any mass. At a damping ratio of 1 it just does not overshoot.
    pub fn frequency(hertz: f32, damping_ratio: f32) -> Self {
        let rate = TAU * hertz;
        Self::per_mass(rate * rate.abs(), 2.0 * damping_ratio * rate)
    }

    fn validate(&self) -> Result<()> {
        strength("a spring's stiffness", self.stiffness)?;
        strength("a spring's damping", self.damping)
    }
}

/// The range in which an axis is free.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Limit {
    /// It may be minus infinity.
    pub min: f32,
    /// It may be infinity.
    pub max: f32,
    /// What pushes back outside the range. Default [`Spring::RIGID`].
    pub spring: Spring,
}

impl Limit {
    /// Holds an axis at zero.
    pub const LOCKED: Self = Self::new(0.0, 0.0);

    /// A hard limit.
    pub const fn new(min: f32, max: f32) -> Self {
        Self { min, max, spring: Spring::RIGID }
    }

    /// A hard limit for a distance or a cone, which are never negative.
    pub const fn at_most(max: f32) -> Self {
        Self::new(f32::NEG_INFINITY, max)
    }

    /// Makes it soft.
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

/// Drives an axis with `stiffness·(position − x) + damping·(velocity − v)`, up to a greatest force.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Motor {
    /// Where the stiffness pulls.
    pub position: f32,
    /// The speed that the damping pulls towards. While it is not zero, the bodies stay awake.
    pub velocity: f32,
    /// The two gains.
    pub spring: Spring,
    /// In N, or N·m about an angle. It may be infinite.
    pub max_force: f32,
}

impl Motor {
    /// Holds a speed with all its force. At a speed of zero it is a brake, or dry friction.
    pub fn velocity(velocity: f32, max_force: f32) -> Self {
        Self { position: 0.0, velocity, spring: Spring::new(0.0, f32::INFINITY), max_force }
    }

    /// A servo, with no cap on its force yet.
    pub fn position(position: f32, spring: Spring) -> Self {
        Self { position, velocity: 0.0, spring, max_force: f32::INFINITY }
    }

    /// Sets its greatest force or torque.
    pub fn max_force(self, max_force: f32) -> Self {
        Self { max_force, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("a motor's position", self.position, -MAX_COORDINATE..=MAX_COORDINATE)?;
        limits::in_range("a motor's velocity", self.velocity, -MAX_SPEED..=MAX_SPEED)?;
        strength("a motor's greatest force", self.max_force)?;
        self.spring.validate()
    }
}

/// Checks a force or a gain that may be infinite.
pub(super) fn strength(name: &'static str, value: f32) -> Result<()> {
    if value == f32::INFINITY || (0.0..=MAX_PUSH).contains(&value) {
        return Ok(());
    }
    Err(Error::invalid(name, format!("{value:?}"), format!("from 0 to {MAX_PUSH:?}, or infinity")))
}
