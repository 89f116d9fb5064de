//! The records and constants that both back ends share, and the host's side of the state.

mod adjacency;
mod body;
mod ccd;
mod collider;
pub mod constraints;
pub mod drawn;
mod edit;
mod edit_log;
mod events;
pub mod geometry;
mod model;
mod narrow_phase;
mod pose;
mod refinement;
mod sleep;
pub mod slots;
mod volume;

pub use crate::fault::{BLOWUP_SPEED, NOT_FINITE, OUT_OF_RANGE};
pub use crate::geometry::Bounds;
pub use crate::limits::{MAX_COORDINATE, MAX_SPEED, MAX_SPIN};
pub use crate::material::{AVERAGE, GEOMETRIC_MEAN, MAXIMUM, MINIMUM, MULTIPLY, PRIORITY_STEP, RULE_BITS};
pub use crate::material::{MATERIAL_ID_SHIFT, material_key};
pub use crate::{constants::*, shape::kind::*};
pub use adjacency::Adjacency;
pub use edit::{Edit, Push, limit};
pub use edit_log::{EditLog, LogMark};
pub use model::{Changes, FeatureCounts, Model};
pub use {
    body::*, ccd::*, collider::*, constraints::*, events::*, narrow_phase::*, pose::*, refinement::*, sleep::*,
    volume::*,
};

/// The WGSL declarations of the constants re-exported here, except those that belong to one kind of constraint.
#[cfg(feature = "gpu")]
pub fn constants_wgsl() -> String {
    let general = [crate::constants::wgsl, crate::fault::wgsl, crate::limits::wgsl, crate::material::wgsl];
    let shapes = [crate::shape::kind::wgsl, classes_wgsl];
    let own = [body::wgsl, ccd::wgsl, collider::wgsl, row::wgsl, events::wgsl, narrow_phase::wgsl, volume::wgsl];
    let rest = [pose::wgsl, refinement::wgsl, sleep::wgsl, drawn::wgsl];
    general.iter().chain(&shapes).chain(&own).chain(&rest).map(|declare| declare()).collect()
}

/// The state that steps change, by body slot. The back end owns it, and the host changes it with an [`Edit`].
#[derive(Debug, Clone, Default)]
pub struct Motion {
    pub poses: Vec<Pose>,
    /// The poses at the start of the last step, for render interpolation.
    pub previous: Vec<Pose>,
    pub velocities: Vec<Velocity>,
    /// The external force and torque about the centre of mass, for the next step only.
    pub forces: Vec<Spatial>,
    pub sleep_tests: Vec<SleepTest>,
    pub caches: Caches,
    /// The number of steps taken.
    pub steps: u64,
}

impl Motion {
    /// A body's pose. `NONE` is the world, which has the identity pose.
    pub fn pose(&self, slot: u32) -> &Pose {
        self.poses.get(slot as usize).unwrap_or(&Pose::IDENTITY)
    }

    /// Whether a fault has disabled a body. `NONE` is the world, which is never disabled.
    pub fn is_disabled(&self, slot: u32) -> bool {
        self.velocities.get(slot as usize).is_some_and(Velocity::is_disabled)
    }

    pub fn state(&self, slot: u32) -> crate::BodyState {
        self.poses[slot as usize].with(&self.velocities[slot as usize])
    }
}

/// Everything that a back end carries from step to step, in a form that the other back end can take over.
#[derive(Debug, Clone, Default)]
pub struct Carried {
    pub motion: Motion,
    /// Sorted by [`Manifold::key`], and then by part.
    pub manifolds: Vec<Manifold>,
    /// The event buffers that the world has not read yet.
    pub event_buffers: Vec<StepEvents>,
}

/// The mode of a body pass: what it integrates, and which velocity it publishes for the constraint pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Publish {
    /// Integrates nothing, and publishes the velocity that this substep would give each jointed body.
    Trial,
    /// Integrates nothing, and publishes the velocity predicted for after the first substep.
    FirstPrediction,
    /// Integrates a substep, and publishes the velocity predicted for after the next.
    Prediction,
    /// Integrates the last substep, and publishes the actual velocity.
    Velocity,
    /// Applies the summed impulses without advancing time, and publishes the actual velocity.
    Impulse,
}

impl Publish {
    pub fn integrates(self) -> bool {
        !matches!(self, Self::Trial | Self::FirstPrediction)
    }
}

/// FNV-1a. The standard library's hashers may change between releases.
pub fn hash(words: impl Iterator<Item = u32>) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    words.flat_map(u32::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, mix)
}
