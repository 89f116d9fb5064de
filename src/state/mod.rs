//! The records and constants that both back ends share, and the host's side of the state.

mod body;
mod ccd;
mod collider;
pub mod constraints;
pub mod drawn;
mod edit;
mod events;
pub mod geometry;
mod model;
mod narrow_phase;
mod sleep;
pub mod slots;

pub use crate::fault::{BLOWUP_SPEED, NOT_FINITE, OUT_OF_RANGE};
pub use crate::geometry::Bounds;
pub use crate::limits::{MAX_COORDINATE, MAX_SPEED, MAX_SPIN};
pub use crate::material::{AVERAGE, GEOMETRIC_MEAN, MAXIMUM, MINIMUM, MULTIPLY, PRIORITY_STEP, RULE_BITS};
pub use crate::{constants::*, shape::kind::*};
pub use edit::{Edit, Push, limit};
pub use model::{Changes, FeatureCounts, Model};
pub use {body::*, ccd::*, collider::*, constraints::*, events::*, narrow_phase::*, sleep::*};

/// The WGSL of the constants that are re-exported here, but for those of each kind of constraint.
#[cfg(feature = "gpu")]
pub fn constants_wgsl() -> String {
    let general = [crate::constants::wgsl, crate::fault::wgsl, crate::limits::wgsl, crate::material::wgsl];
    let shapes = [crate::shape::kind::wgsl, classes_wgsl];
    let own = [body::wgsl, ccd::wgsl, collider::wgsl, row::wgsl, events::wgsl, narrow_phase::wgsl, sleep::wgsl];
    general.iter().chain(&shapes).chain(&own).map(|declare| declare()).collect()
}

/// How the bodies move, by slot. The back end owns this; the host changes it through an [`Edit`].
#[derive(Debug, Clone, Default)]
pub struct Motion {
    pub poses: Vec<Pose>,
    /// The poses as the last step began, for renderers.
    pub previous: Vec<Pose>,
    pub velocities: Vec<Velocity>,
    /// For the next step only, about the centre of mass.
    pub forces: Vec<Spatial>,
    pub sleep_tests: Vec<SleepTest>,
    pub caches: Caches,
    /// The steps that lie behind it.
    pub steps: u64,
}

impl Motion {
    /// `NONE` is the world.
    pub fn pose(&self, slot: u32) -> &Pose {
        self.poses.get(slot as usize).unwrap_or(&Pose::IDENTITY)
    }

    /// `NONE` is the world, which never is.
    pub fn is_disabled(&self, slot: u32) -> bool {
        self.velocities.get(slot as usize).is_some_and(Velocity::is_disabled)
    }

    pub fn state(&self, slot: u32) -> crate::BodyState {
        self.poses[slot as usize].with(&self.velocities[slot as usize])
    }
}

/// All that a back end carries from step to step, in a form that the other can take over.
#[derive(Debug, Clone, Default)]
pub struct Carried {
    pub motion: Motion,
    /// In the order of [`Manifold::key`], and then of their parts.
    pub manifolds: Vec<Manifold>,
    /// Those that the world has not taken yet.
    pub event_buffers: Vec<StepEvents>,
}

/// What a body pass does, and what it leaves for the constraints to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Publish {
    /// Moves nothing, and predicts the velocity after the first substep.
    FirstPrediction,
    /// Takes a substep, and predicts the velocity after the next.
    Prediction,
    /// Takes the last substep, and publishes the velocity itself.
    Velocity,
    /// Adds the pushes alone, in no time, and publishes the velocity.
    Impulse,
}

/// FNV-1a. The standard library's hashers may change between releases.
pub fn hash(words: impl Iterator<Item = u32>) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    words.flat_map(u32::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, mix)
}
