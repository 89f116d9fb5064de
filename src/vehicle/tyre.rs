//! How a tyre's force follows from its slip.

use crate::{Combine, Error, Result, limits};

/// The most points of a slip curve.
pub(crate) const CURVE_POINTS: usize = 7;
/// A curve's points lie at least this far apart in slip, and at least this high, so that its slopes stay moderate.
const LEAST_STEP: f32 = 1e-3;

/// A tyre's grip, and how much of it each slip calls up.
///
/// *Slip* is the speed at which the tread slides over the ground, as a share of the wheel's speed over it or of its rim's
/// speed, whichever is greater. It is 0 for pure rolling and 1 for a locked wheel. Driving, braking and cornering make
/// one slip and one force against it, so they share the grip.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Tyre {
    /// Its friction, which is combined with the surface's just as a collider's is.
    pub grip: f32,
    /// `None` leaves the rule to the surface, and is [`Combine::GeometricMean`] if that has none either.
    pub combine: Option<Combine>,
    /// One to seven points, each a slip and the share of the grip there, by rising slip up to 1. Straight lines join
    /// them, from no force at no slip. After the last, the curve is level.
    pub curve: Vec<[f32; 2]>,
    /// The slope on which the wheel just keeps rolling. The larger of this and the surface's counts.
    pub rolling_resistance: f32,
}

impl Tyre {
    /// Your own, with no rolling resistance yet.
    pub fn new(grip: f32, curve: impl IntoIterator<Item = [f32; 2]>) -> Self {
        Self { grip, combine: None, curve: curve.into_iter().collect(), rolling_resistance: 0.0 }
    }

    /// Grip 1, all of it from a slip of 0.1 on. It lets go gently.
    pub fn road() -> Self {
        Self::new(1.0, [[0.04, 0.75], [0.1, 1.0]]).rolling_resistance(0.012)
    }

    /// Grip 1.6 and a sharp response, but it loses a quarter of that in a slide.
    pub fn sport() -> Self {
        Self::new(1.6, [[0.025, 0.75], [0.06, 1.0], [0.15, 1.0], [0.5, 0.75]]).rolling_resistance(0.015)
    }

    /// Grip 0.8 and a vague response. It digs in: its grip is averaged with the surface's, so it keeps more on mud and snow.
    pub fn off_road() -> Self {
        Self::new(0.8, [[0.08, 0.6], [0.3, 1.0]]).rolling_resistance(0.03).combine(Combine::Average)
    }

    /// Sets its grip.
    pub fn grip(self, grip: f32) -> Self {
        Self { grip, ..self }
    }

    /// Sets how its grip is combined with a surface's friction.
    pub fn combine(self, rule: Combine) -> Self {
        Self { combine: Some(rule), ..self }
    }

    /// Sets its rolling resistance.
    pub fn rolling_resistance(self, rolling_resistance: f32) -> Self {
        Self { rolling_resistance, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("a tyre's grip", self.grip, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("a tyre's rolling resistance", self.rolling_resistance, 0.0..=1.0)?;
        if !(1..=CURVE_POINTS).contains(&self.curve.len()) {
            let expected = format!("from 1 to {CURVE_POINTS}");
            return Err(Error::invalid("the number of points on a slip curve", self.curve.len(), expected));
        }
        let mut before = 0.0;
        for &[slip, share] in &self.curve {
            limits::in_range("the next slip on a slip curve", slip, before + LEAST_STEP..=1.0)?;
            limits::in_range("a share of the grip on a slip curve", share, LEAST_STEP..=1.0)?;
            before = slip;
        }
        Ok(())
    }

    /// The curve as ramps that add up: the slip at which each begins, and its slope.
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
