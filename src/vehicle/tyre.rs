//! The tyre model: friction force as a function of slip.

use crate::setters::setters;
use crate::{Combine, Error, Result, limits};

/// The maximum number of points on a slip curve.
pub(crate) const CURVE_POINTS: usize = 7;
/// The minimum spacing in slip of a curve's points, and their minimum height. This keeps the slopes moderate.
const MIN_SPACING: f32 = 1e-3;

/// A tyre's friction coefficient and slip curve.
///
/// *Slip* is the tyre's sliding speed over the ground, divided by the greater of the wheel's ground speed and its rim
/// speed. It is 0 for pure rolling and 1 for a locked wheel. Driving, braking and cornering add up to one combined
/// slip, with one force against it, so they share the grip (a friction circle).
#[doc(alias = "tire")]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Tyre {
    /// The friction coefficient. It is combined with the ground's in the same way as a collider's.
    pub grip: f32,
    /// The combine rule for friction. `None` defers to the ground, and then to [`Combine::GeometricMean`].
    pub combine: Option<Combine>,
    /// One to seven points `[slip, fraction of grip]`, in ascending order of slip up to 1. The curve is piecewise
    /// linear, starts at `[0, 0]`, and is constant after the last point.
    pub curve: Vec<[f32; 2]>,
    /// The rolling resistance: the slope on which the wheel just keeps rolling. The ground's is used if it is larger.
    pub rolling_resistance: f32,
}

impl Tyre {
    /// A custom tyre, with no rolling resistance.
    pub fn new(grip: f32, curve: impl IntoIterator<Item = [f32; 2]>) -> Self {
        Self { grip, combine: None, curve: curve.into_iter().collect(), rolling_resistance: 0.0 }
    }

    /// A road tyre: grip 1, reached at a slip of 0.1 and kept in a slide.
    pub fn road() -> Self {
        Self::new(1.0, [[0.04, 0.75], [0.1, 1.0]]).rolling_resistance(0.012)
    }

    /// A sports tyre: grip 1.6 and a sharp response, but it loses a quarter of its grip in a slide.
    pub fn sport() -> Self {
        Self::new(1.6, [[0.025, 0.75], [0.06, 1.0], [0.15, 1.0], [0.5, 0.75]]).rolling_resistance(0.015)
    }

    /// An off-road tyre: grip 0.8 and a soft response. Grip is averaged with the ground's, which helps on mud and snow.
    pub fn off_road() -> Self {
        Self::new(0.8, [[0.08, 0.6], [0.3, 1.0]]).rolling_resistance(0.03).combine(Combine::Average)
    }

    setters! {
        /// Sets the friction coefficient.
        grip: f32,
        /// Sets the rolling resistance.
        rolling_resistance: f32,
    }

    /// Sets how the grip is combined with the ground's friction.
    pub fn combine(self, rule: Combine) -> Self {
        Self { combine: Some(rule), ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("a tyre's grip", self.grip, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("a tyre's rolling resistance", self.rolling_resistance, 0.0..=1.0)?;
        if !(1..=CURVE_POINTS).contains(&self.curve.len()) {
            let expected = format!("from 1 to {CURVE_POINTS}");
            return Err(Error::invalid("the number of points on a slip curve", self.curve.len(), expected));
        }
        let mut before = 0.0;
        for &[slip, fraction] in &self.curve {
            limits::in_range("the next slip on a slip curve", slip, before + MIN_SPACING..=1.0)?;
            limits::in_range("a share of the grip on a slip curve", fraction, MIN_SPACING..=1.0)?;
            before = slip;
        }
        Ok(())
    }

    /// The curve as a sum of ramp functions: the slip at which each ramp starts, and its slope.
    pub(crate) fn ramps(&self) -> [[f32; CURVE_POINTS + 1]; 2] {
        let (mut starts, mut slopes, mut last) = ([0.0; CURVE_POINTS + 1], [0.0; CURVE_POINTS + 1], [0.0; 2]);
        for (i, &point) in self.curve.iter().enumerate() {
            let slope = (point[1] - last[1]) / (point[0] - last[0]);
            slopes[i] += slope;
            (starts[i + 1], slopes[i + 1], last) = (point[0], -slope, point);
        }
        [starts, slopes]
    }
}
