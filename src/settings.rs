//! World-wide simulation settings.

use crate::lcp::{Method, Options};
use crate::setters::setters;
use crate::state::{FeatureCounts, MAX_REFINEMENT};
use crate::{Error, Penalty, Result, limits};
use glam::Vec3;

/// A world's settings. They may change between any two steps.
///
/// ```
/// # fn main() -> tumble3d::Result<()> {
/// let mut world = tumble3d::World::on(&tumble3d::Backend::cpu());
/// world.set_settings(world.settings().gravity([0.0, -1.62, 0.0]).time_step(1.0 / 120.0))?;
/// # Ok(()) }
/// ```
#[doc(alias("IntegrationParameters", "PhysicsSettings", "WorldDef"))]
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Settings {
    /// The acceleration of gravity, m/s². Default 9.81 along −Y.
    pub gravity: Vec3,
    /// The duration of a step, s, from 1 µs to 1 s. Default 1/60 s.
    pub time_step: f32,
    /// An ordinary island's substeps per step, from 1 to 1000. Default 20. Doubling them doubles the solver's time and quarters the sag.
    #[doc(alias = "solver_iterations")]
    pub substeps: u32,
    /// An island takes 2, 4 or 8 times the substeps while its loads would crush a body, but no more than this many. At
    /// `substeps` or under, all islands take the same. From 1 to 1000. Default 160.
    pub max_substeps: u32,
    /// The restitution threshold: slower impacts do not bounce, so that bouncy bodies come to rest. Default 0.1 m/s.
    #[doc(alias = "restitution_threshold")]
    pub min_bounce_speed: f32,
    /// Whether islands (groups of touching or jointed bodies) fall asleep once they are at rest. Default true.
    pub sleep: bool,
    /// An LCP solver that steps the world island by island, on the CPU only. Default `None`: the averaged Jacobi solver
    /// with substeps, which is far faster and runs on both back ends. `docs/choosing-a-solver.md` compares them.
    pub solver: Option<Method>,
    /// The iteration count and tolerance for the chosen `solver`.
    pub solver_options: Options,
    /// Penalty (spring) contact, for the default solver only. Default `None`: contact by impulses.
    pub penalty: Option<Penalty>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gravity: Vec3::new(0.0, -9.81, 0.0),
            time_step: 1.0 / 60.0,
            substeps: 20,
            max_substeps: 160,
            min_bounce_speed: 0.1,
            sleep: true,
            solver: None,
            solver_options: Options::default(),
            penalty: None,
        }
    }
}

impl Settings {
    setters! {
        /// Sets the gravity.
        gravity: impl Into<Vec3>,
        /// Sets the duration of a step, s.
        time_step: f32,
        /// Sets the number of substeps per step.
        substeps: u32,
        /// Sets the most substeps that an island may take.
        max_substeps: u32,
        /// Sets the restitution threshold, m/s.
        min_bounce_speed: f32,
        /// Sets whether bodies fall asleep.
        sleep: bool,
        /// Chooses a solver, or the default one with `None`.
        solver: impl Into<Option<Method>>,
        /// Sets the chosen solver's iteration count and tolerance.
        solver_options: Options,
        /// Chooses penalty contact, or impulses with `None`.
        penalty: impl Into<Option<Penalty>>,
    }

    pub(crate) fn substep(&self) -> f32 {
        self.time_step / self.substeps as f32
    }

    /// How often an island's substeps may be doubled.
    pub(crate) fn max_refinement(&self) -> u32 {
        let allowed = (self.max_substeps / self.substeps).max(1).ilog2().min(MAX_REFINEMENT);
        if self.solver.is_some() { 0 } else { allowed }
    }

    /// Whether the restitution phase (`bounce`) runs. Penalty contact needs none, because its spring rebounds.
    pub(crate) fn bounces(&self, features: FeatureCounts) -> bool {
        features.bouncy > 0 && self.penalty.is_none()
    }

    /// The gap at which a contact starts to push, m.
    pub(crate) fn standoff(&self) -> f32 {
        self.penalty.map_or(0.0, |penalty| penalty.distance)
    }

    /// Extra speculative distance beyond `MARGIN`, m: the fall during a very long step, plus the penalty distance.
    pub(crate) fn drop(&self) -> f32 {
        let margin = crate::state::MARGIN;
        (0.5 * self.gravity.length() * self.time_step * self.time_step - 0.25 * margin).max(0.0) + self.standoff()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::within("gravity", self.gravity, limits::MAX_COEFFICIENT)?;
        limits::in_range("time step", self.time_step, limits::TIME_STEP)?;
        limits::count("substeps", self.substeps, limits::SUBSTEPS)?;
        limits::count("maximum substeps", self.max_substeps, limits::SUBSTEPS)?;
        self.solver_options.validate()?;
        self.penalty.iter().try_for_each(Penalty::validate)?;
        if let (Some(method), Some(_)) = (self.solver, self.penalty) {
            return Err(Error::invalid("the solver", method, "the default one, with penalty contact"));
        }
        limits::in_range("minimum bounce speed", self.min_bounce_speed, 0.0..=limits::MAX_SPEED)
    }
}
