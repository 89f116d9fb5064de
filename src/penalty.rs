//! Penalty contact: spring forces in place of impulses.

use crate::setters::setters;
use crate::state::{Body, PENALTY_LIMIT};
use crate::{Error, Result, limits};

/// Penalty contact: a spring and a damper, on both back ends. See [`Settings::penalty`](crate::Settings::penalty).
///
/// A contact whose gap is `d` less than [`distance`](Self::distance) pushes with `stiffness · d`, however many points
/// or triangles it has. Friction uses the materials' coefficients, and is bounded by that force.
///
/// ```
/// use tumble3d::{Backend, Penalty, World};
/// # fn main() -> tumble3d::Result<()> {
/// let mut world = World::on(&Backend::cpu());
/// world.set_settings(world.settings().penalty(Penalty::new(1e5).distance(0.01)))?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Penalty {
    /// The spring's stiffness, N/m. At most [`World::stiffest_penalty`](crate::World::stiffest_penalty).
    pub stiffness: f32,
    /// The damping ratio, from 0 to 100, where 1 is critical for the two bodies' masses. Default 1. In a contact with
    /// restitution, it is capped at the ratio that gives about that rebound.
    pub damping: f32,
    /// The gap at which the force starts, from 0 to 10 m. Default 0.
    pub distance: f32,
}

impl Penalty {
    /// Penalty contact with this stiffness, N/m.
    pub fn new(stiffness: f32) -> Self {
        Self { stiffness, damping: 1.0, distance: 0.0 }
    }

    setters! {
        /// Sets the damping ratio.
        damping: f32,
        /// Sets the gap at which the force starts.
        distance: f32,
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("penalty stiffness", self.stiffness, limits::PENALTY_STIFFNESS)?;
        limits::in_range("penalty damping", self.damping, limits::PENALTY_DAMPING)?;
        limits::in_range("penalty distance", self.distance, limits::PENALTY_DISTANCE)
    }

    /// The largest stiffness that a substep can integrate for these bodies, N/m.
    pub(crate) fn stiffest<'a>(bodies: impl Iterator<Item = &'a Body>, substep: f32) -> f32 {
        let lightest = bodies.map(|body| body.inverse_mass).fold(0.0, f32::max);
        // A cube's inverse effective mass is 4 times higher at a corner, and 8 times that again among four neighbours.
        (PENALTY_LIMIT / (32.0 * substep * substep * lightest)).min(*limits::PENALTY_STIFFNESS.end())
    }

    pub(crate) fn check<'a>(&self, bodies: impl Iterator<Item = &'a Body>, substep: f32) -> Result<()> {
        let largest = Self::stiffest(bodies, substep);
        if self.stiffness <= largest { Ok(()) } else { Err(Error::TooStiff { stiffness: self.stiffness, largest }) }
    }
}
