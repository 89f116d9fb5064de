//! The buffers and kernels that merge welded bodies, and find the welds' reactions.

use super::*;
use crate::state::{Body, Member, Spatial};
use glam::Vec3;

pub const PART: Part = Part {
    kind: None,
    shaders: shaders!("constraints/weld/merge" "constraints/weld/reactions"),
    constants: &[crate::state::weld::wgsl],
    records: layouts!(Member BodyRef WeldGroup Reaction),
    buffers: &[
        Spec::lasting::<Member>("members", |it| it.members),
        Spec::scratch::<BodyRef>("body_refs", |it| it.bodies * it.members.min(1)),
        Spec::scratch::<WeldGroup>("weld_groups", |it| it.members),
        Spec::scratch::<Reaction>("reactions", |it| it.members),
    ],
    kernels: &[
        (Stage::Merge, "merge_welds", |it| it.step.members),
        (Stage::Prepare, "prepare_groups", |it| it.step.members),
        (Stage::Reactions, "scatter_groups", |it| it.step.members),
        (Stage::Reactions, "start_reactions", |it| it.step.members),
        (Stage::Reactions, "sum_reactions", |it| it.step.members),
    ],
};

record! {
    /// A fused body's place in its whole.
    BodyRef {
        /// From the whole's centre of mass to its own.
        shift: Vec3,
        /// The head's slot.
        carrier: u32,
        /// The whole's.
        inverse_mass: f32,
        /// It counts only while the status has the same.
        tries: u32,
        /// Its own number among the members, and the head's.
        member: u32,
        head: u32,
    }
}

record! {
    /// Fused bodies as one. Its axes are in world space.
    WeldGroup {
        body: Body,
        velocity: Spatial,
        force: Spatial,
    }
}

record! {
    /// As in `src/cpu/constraints/weld/reactions.rs`.
    Reaction {
        load: Spatial,
        /// From the whole's centre of mass to the member's, and from there to its weld.
        arms: Spatial,
    }
}
