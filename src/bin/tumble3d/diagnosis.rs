//! The solver diagnosis that `run` prints for the last step.

use crate::Outcome;
use serde::Serialize;
use std::fmt;
use tumble3d::{BodyHandle, World};

/// A world with more bodies or constraints than this is diagnosed only on request, since that may take seconds.
const AUTO_DIAGNOSE_LIMIT: usize = 2000;
/// The maximum number of bodies that the summary names.
const MAX_LISTED: usize = 10;

#[derive(Serialize)]
pub struct Diagnosis {
    residual: f64,
    deepest_overlap_mm: f32,
    /// The names of the bodies whose constraints cannot all be satisfied.
    conflicts: Vec<String>,
}

impl Diagnosis {
    pub fn of(world: &World, asked: bool, name: impl Fn(BodyHandle) -> Option<String>) -> Outcome<Option<Self>> {
        let stats = world.stats();
        if !asked && stats.bodies.max(stats.contacts + world.joints().count()) > AUTO_DIAGNOSE_LIMIT {
            return Ok(None);
        }
        let found = world.diagnose()?;
        let conflicts = found.conflicts.into_iter().filter_map(name).collect();
        Ok(Some(Self { residual: found.residual, deepest_overlap_mm: found.deepest_overlap * 1e3, conflicts }))
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "residual {:.1e}\noverlap  {:.1} mm", self.residual, self.deepest_overlap_mm)?;
        if self.conflicts.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = self.conflicts.iter().take(MAX_LISTED).map(|name| format!("{name:?}")).collect();
        let more = self.conflicts.len() - names.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        writeln!(f, "conflict the constraints on {}{more} cannot be met", names.join(", "))
    }
}
