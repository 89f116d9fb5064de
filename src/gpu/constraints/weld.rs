//! The buffers and kernels that merge welded bodies, and find the welds' reactions.

use super::*;
use crate::gpu::layout::WORKGROUP;
use crate::state::{Body, LoopedStructure, Member, PUSH_HOPS, SharingWeld, Spatial};
use crate::wgsl::constants;
use glam::{UVec4, Vec2, Vec3, Vec4, uvec4};

constants! {
    /// The words that each body has in the buffer `pushes`.
    PUSH_WORDS: u32 = PUSH_HOPS + 4;
}

pub const PART: Part = Part {
    kind: None,
    shaders: shaders! {
        "constraints/weld/merge" "constraints/weld/release" "constraints/weld/reactions" "constraints/weld/sharing"
    },
    constants: &[crate::state::weld::wgsl, wgsl],
    records: layouts!(Member BodyRef WeldGroup Threat Reaction SharingWeld Share),
    buffers: &[
        Spec::lasting::<Member>("members", |it| it.members),
        Spec::scratch::<BodyRef>("body_refs", |it| it.bodies * it.members.min(1)),
        Spec::scratch::<WeldGroup>("weld_groups", |it| it.members),
        Spec::scratch::<Reaction>("reactions", |it| it.members),
        Spec::scratch::<Threat>("threats", |it| it.bodies * it.members.min(1)),
        Spec::scratch::<u32>("pushes", |it| it.bodies * it.members.min(1) * u64::from(PUSH_WORDS)),
        Spec::lasting::<SharingWeld>("sharing_welds", |it| it.sharing_welds),
        Spec::scratch::<Share>("shares", |it| it.sharing_welds),
    ],
    kernels: &[
        (Stage::Merge, "merge_welds", |it| it.step.members),
        (Stage::Threats, "start_threats", |it| it.step.bodies),
        (Stage::Hop, "spread_threats", |it| it.contacts + it.step.slots.joints),
        (Stage::Release, "release_welds", |it| it.step.members),
        (Stage::Prepare, "prepare_groups", |it| it.step.members),
        (Stage::Reactions, "scatter_groups", |it| it.step.members),
        (Stage::Reactions, "sum_reactions", |it| it.step.members),
        (Stage::Reactions, "share_loads", |it| it.step.looped_structures * u64::from(WORKGROUP)),
    ],
};

/// The contents of `sharing_welds`. A header for each structure gives its first weld's index, and its two counts.
pub fn encode(structures: &[LoopedStructure]) -> Vec<UVec4> {
    let mut quads = vec![UVec4::ZERO; structures.len()];
    for (number, LoopedStructure { welds, loops, .. }) in structures.iter().enumerate() {
        quads[number] = uvec4(quads.len() as u32, welds.len() as u32, *loops as u32, 0);
        quads.extend(welds.iter().map(|&weld| bytemuck::cast::<_, UVec4>(weld)));
    }
    quads
}

record! {
    /// A welded body's position within its weld group.
    BodyRef {
        /// The offset from the group's centre of mass to the body's, m.
        shift: Vec3,
        /// The slot of the group's head, which is the body that the solver moves.
        carrier: u32,
        /// The group's inverse mass.
        inverse_mass: f32,
        /// This record is valid only while this equals `Status::tries`.
        tries: u32,
        /// The body's index among the weld members, with the flag `LINK_BIT`, and the head's.
        member: u32,
        head: u32,
    }

    /// Welded bodies merged into one rigid body. Its principal axes are in world space.
    WeldGroup {
        body: Body,
        velocity: Spatial,
        force: Spatial,
    }

    /// The GPU version of `Threat` in `src/cpu/constraints/weld/release.rs`.
    Threat {
        linear: Vec3,
        inverse_mass: f32,
        angular: Vec3,
        carrier: u32,
        amounts: Vec2,
        moments: Vec2,
        /// The body's own key as a pusher, or zero.
        pusher: u32,
        acceleration: f32,
        /// The member that heads its weld group, or `NONE`.
        head: u32,
        applied: f32,
    }

    /// The GPU version of `Share` in `src/cpu/constraints/weld/sharing.rs`, with two places of the tour.
    Share {
        anchor: Vec3,
        merged: f32,
        load: Spatial,
        direction: Spatial,
        tour: [Vec4; 4],
    }

    /// The GPU version of `Reaction` in `src/cpu/constraints/weld/reactions.rs`.
    Reaction {
        load: Spatial,
        /// The offsets from the group's centre of mass to the member's, and from there to its weld, m.
        arms: Spatial,
    }
}
