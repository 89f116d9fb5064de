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
        (Stage::Reactions, "sum_reactions", |it| it.step.members),
    ],
};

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
        /// The body's index among the weld members, and the head's.
        member: u32,
        head: u32,
    }

    /// Welded bodies merged into one rigid body. Its principal axes are in world space.
    WeldGroup {
        body: Body,
        velocity: Spatial,
        force: Spatial,
    }

    /// The GPU version of `Reaction` in `src/cpu/constraints/weld/reactions.rs`.
    Reaction {
        load: Spatial,
        /// The offsets from the group's centre of mass to the member's, and from there to its weld, m.
        arms: Spatial,
    }
}
