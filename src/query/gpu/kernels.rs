//! The shader module for batches of rays.

use crate::gpu::{ModuleDesc, Resource, Source, shaders};
use crate::query::ray;
use crate::wgsl::{constants, record};

pub const MODULE: ModuleDesc = ModuleDesc { index: 1, name: "rays", source };

const SHADERS: &str = shaders! {
    "public/render" "public/query" "runtime/math" "runtime/sort" "narrow_phase/shapes/support" "narrow_phase/shapes/surface"
    "query/solids" "query/surfaces" "query/target" "query/bvh" "query/rays"
};

constants! {
    RAY_FARTHEST: f32 = ray::FARTHEST;
    RAY_LONGEST_DIRECTION: f32 = ray::LONGEST_DIRECTION;
    /// The bits of each coordinate in one half of a sort key. Two halves still part a pile into metres when one body
    /// has fallen to the end of the world.
    KEY_BITS: u32 = 10;
}

record! {
    /// What the host tells one batch.
    Volley {
        rays: u32,
        /// These four are a filter's.
        mask: u32,
        kinds: u32,
        barred: u32,
        skips_inside: u32,
        /// How many bodies it excludes.
        excluded: u32,
        /// The newest job, and the moving colliders that it leaves.
        job: u32,
        moving: u32,
        /// The last move into the buffers that the batch is bound to.
        moved: u32,
        /// The roster's room, and the shape of the tree over it.
        listed: u32,
        first_leaf: u32,
        nodes: u32,
    }
}

/// The buffers of a batch that the step's kernels have no name for.
#[derive(Debug, Clone, Copy)]
pub enum Own {
    Volley,
    Excluded,
    Extent,
    Tree,
    Hits,
}

const OWN: [(Own, &str); 7] = [
    (Own::Volley, "<uniform> volley: Volley"),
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
    Source::of(SHADERS, &wgsl(), &[Volley::LAYOUT], OWN.map(|(_, declaration)| declaration))
}
