//! The contacts' buffers and kernels.

use super::*;
use crate::gpu::capacity::tiled;
use crate::state::Manifold;
use crate::wgsl::constants;
use glam::{UVec4, Vec4};

constants! {
    /// The size in quads of each contact record. `shaders/constraints/contact/batch.wgsl` lays them out.
    FRAME_QUADS: u32 = 11;
    STATE_QUADS: u32 = 4;
    TURNING_QUADS: u32 = 3;
    EXTRA_QUADS: u32 = 2;
    HIT_QUADS: u32 = 3;
    MANIFOLD_QUADS: u32 = (size_of::<Manifold>() / 16) as u32;
}

pub const MANIFOLDS: Name = Name::Of("manifolds");
pub const FRAMES: Name = Name::Of("frames");
pub const STATES: Name = Name::Of("contact_states");

pub const PART: Part = Part {
    kind: None,
    shaders: shaders! {
        "constraints/contact/batch" "constraints/contact/prepare" "constraints/contact/solve" "constraints/contact/penalty"
        "constraints/contact/restitution" "constraints/contact/depenetration" "constraints/contact/store"
        "constraints/contact/turning" "constraints/contact/restart" "constraints/contact/merge" "constraints/contact/occlusion"
    },
    constants: &[crate::state::contact::wgsl, wgsl],
    records: layouts!(Manifold),
    buffers: &[
        // Sorted by pair, then by part. Until a step finishes, its new manifolds follow in any order.
        Spec::lasting::<Manifold>("manifolds", |it| it.manifolds),
        Spec::scratch::<UVec4>("frames", |it| tiled(it.contacts, FRAME_QUADS)),
        Spec::scratch::<Vec4>("contact_states", |it| {
            let optional = [(TURNING_QUADS, it.turning), (EXTRA_QUADS, it.extras), (HIT_QUADS, it.bouncy)];
            tiled(it.contacts, optional.iter().fold(STATE_QUADS, |sum, &(quads, flag)| sum + quads * flag as u32))
        }),
    ],
    kernels: &[
        (Stage::Wake, "request_wakes", |it| it.manifolds.max(edge_count(it.step.slots))),
        (Stage::Prepare, "occlude_contacts", |it| 2 * it.constraints()),
        (Stage::Prepare, "prepare_contacts", |it| it.contacts),
        (Stage::Prepare, "prepare_turning", |it| if it.turning { it.contacts } else { 0 }),
        (Stage::Solve, "contact_pass", |it| it.contacts),
        (Stage::Restitution, "restitution_pass", |it| it.constraints()),
        (Stage::Forces, "write_contact_forces", |it| if it.step.members > 0 || it.reports { it.contacts } else { 0 }),
        (Stage::Commit, "cache_contacts", |it| it.constraints()),
        (Stage::Store, "stage_manifolds", |it| it.contacts),
        (Stage::Store, "store_manifolds", |it| it.contacts.max(edge_count(it.step.slots))),
    ],
};
