//! A gear's record, its cache and its solver row.
//!
//! Its one row keeps `q₁ − ratio·q₀` constant, where each `q` is a joint's angle, offset or length. It has three joint
//! edges: one per joint, and a *bridge* between the joints, which carries no impulse and keeps them in one island.

use super::RowEnd;
use crate::wgsl::{constants, record};
use bytemuck::Zeroable;
use glam::{Quat, UVec2, UVec4, Vec2, Vec3, Vec4};

constants! {
    GEAR_EDGES: u32 = 3;
    GEAR_BRIDGE: u32 = 2;
    /// What a gear measures of a joint: a hinge's angle, a slider's offset or a rope's length.
    GEAR_ANGLE: u32 = 0;
    GEAR_OFFSET: u32 = 1;
    GEAR_LENGTH: u32 = 2;
}

record! {
    /// A copy of one joint's bodies and frames. The frames are turned so that the coupled axis is X.
    GearSide {
        anchor_a: Vec3,
        /// `NONE` for the world.
        body_a: u32,
        anchor_b: Vec3,
        body_b: u32,
        frame_a: Quat,
        frame_b: Quat,
        joint: u32,
        /// `GEAR_ANGLE`, `GEAR_OFFSET` or `GEAR_LENGTH`.
        coordinate: u32,
        /// One while the joint is disabled. It may move meanwhile, so the gear meshes afresh.
        disabled: u32,
        spare: u32,
    }

    Gear {
        first: GearSide,
        second: GearSide,
        ratio: f32,
        /// Zero in a free slot. It changes with the gear in the slot, and with its joints' frames.
        generation: u32,
        /// Changes with each edit that voids the cached forces.
        revision: u32,
        /// With a rope, which only pulls: the sign that the impulse on the second joint must have. Otherwise zero.
        sign: f32,
    }

    /// A gear's state between steps: its joints' positions, its error and its forces.
    GearCache {
        /// Each joint's `q` in the last substep. An angle is within half a turn of zero.
        positions: Vec2,
        /// The accumulated change of `q₁ − ratio·q₀`. It stays small and so precise, unlike a total angle.
        error: f32,
        /// The force on the second joint, N or N·m: in the last substep (the warm start), and the step's mean.
        force: f32,
        mean_force: f32,
        /// Zero until a step has measured `positions`.
        is_started: u32,
        generation: u32,
        revision: u32,
    }

    /// A gear's row, which lives for one step.
    GearRow {
        /// Sides `a` and `b` of the first joint, and then of the second.
        ends: [RowEnd; 4],
        /// For each joint: the offset between its anchors as the step began, and its `GearSide::coordinate`.
        gaps: [Vec4; 2],
        /// On the GPU, the rows of the body impulses: those of the four ends, and those of the bridge.
        rows: UVec4,
        bridge_rows: UVec2,
        positions: Vec2,
        error: f32,
        ratio: f32,
        /// The impulse on the second joint: in the last substep, and summed over the step so far.
        impulse: f32,
        total: f32,
        is_started: u32,
        /// On the GPU, zero if this step does not solve the gear. The other fields are then stale.
        is_live: u32,
        sign: f32,
        /// On the GPU, that of its island.
        refinement: u32,
    }
}

#[cfg(feature = "gpu")]
impl crate::wgsl::WgslType for [RowEnd; 4] {
    const WGSL: &'static str = "array<RowEnd, 4>";
}

impl GearSide {
    pub fn bodies(&self) -> [u32; 2] {
        [self.body_a, self.body_b]
    }
}

impl Gear {
    pub fn sides(&self) -> [&GearSide; 2] {
        [&self.first, &self.second]
    }

    /// The part of the slot's old cache that is still valid. An edit voids its forces, but it stays in mesh.
    pub fn cache(&self, kept: Option<&GearCache>) -> GearCache {
        let Self { generation, revision, .. } = *self;
        let kept = kept.copied().filter(|kept| kept.generation == generation).unwrap_or_else(GearCache::zeroed);
        let [force, mean_force] = if kept.revision == revision { [kept.force, kept.mean_force] } else { [0.0; 2] };
        GearCache { force, mean_force, generation, revision, ..kept }
    }
}
