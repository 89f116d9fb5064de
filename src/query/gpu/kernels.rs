//! The shader module for batches of rays.

use crate::gpu::{ModuleDesc, Resource, Source, shaders};
use crate::query::ray;
use crate::wgsl::{constants, record};

pub const MODULE: ModuleDesc = ModuleDesc { index: 1, name: "rays", source };

const SHADERS: &str = shaders! {
    "public/render" "public/query" "runtime/math" "runtime/pose" "runtime/sort" "narrow_phase/shapes/support"
    "narrow_phase/shapes/surface" "query/solids" "query/surfaces" "query/target" "query/bvh" "query/rays"
};

constants! {
    RAY_MAX_DISTANCE: f32 = ray::MAX_DISTANCE;
    RAY_MAX_DIRECTION: f32 = ray::MAX_DIRECTION;
    /// Bits per coordinate in each half of a sort key. Two halves still resolve a pile to metres when one body has
    /// fallen to the edge of the world.
    KEY_BITS: u32 = 10;
}

record! {
    /// The uniform arguments of one batch.
    RayArgs {
        rays: u32,
        /// `mask` to `skips_inside` are copied from the `Filter`.
        mask: u32,
        kinds: u32,
        skipped_flags: u32,
        skips_inside: u32,
        /// The number of excluded bodies.
        excluded: u32,
        /// The number of the newest job, and the count of moving colliders after it.
        job: u32,
        moving: u32,
        /// The number of the last move of the state into the buffers that this batch binds.
        moved: u32,
        /// The capacity of the moving-collider list, and the layout of the BVH over it.
        listed: u32,
        first_leaf: u32,
        nodes: u32,
    }
}

/// The bindings that only ray batches have. The others are shared with the step's kernels.
#[derive(Debug, Clone, Copy)]
pub enum Own {
    Args,
    Excluded,
    Extent,
    Tree,
    Hits,
}

const OWN: [(Own, &str); 7] = [
    (Own::Args, "<uniform> args: RayArgs"),
    (Own::Excluded, "<storage> excluded_bodies: array<u32>"),
    (Own::Extent, "<storage, read_write> extent_atomic: array<atomic<u32>, 6>"),
    (Own::Extent, "<storage> extent: array<u32, 6>"),
    (Own::Tree, "<storage, read_write> tree_mut: array<Bounds>"),
    (Own::Tree, "<storage> tree: array<Bounds>"),
    (Own::Hits, "<storage, read_write> ray_hits_mut: array<RayHit>"),
];

impl Own {
    pub fn of(resource: Resource) -> Option<Self> {
        if let Resource::Own(place) = resource { Some(OWN[place].0) } else { None }
    }
}

fn source() -> Source {
    Source::of(SHADERS, &wgsl(), &[RayArgs::LAYOUT], OWN.map(|(_, declaration)| declaration))
}
