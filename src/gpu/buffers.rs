//! One world's GPU buffers. The table here also generates their WGSL declarations.

use super::capacity::{Capacity, batches, buckets, histograms, tiled};
use super::constraints::{PARTS, contact, edge_count};
use super::layout::*;
use super::{Access, backlog::Backlog};
use crate::Result;
use crate::state::{Body, Bounds, Collider, Pose, SleepTest, Spatial, Velocity};
use crate::wgsl::WgslType;
use glam::{IVec4, UVec2, UVec4, Vec4};
use std::collections::HashMap;
use wgpu::BufferUsages as Usage;

/// How a buffer is used.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// An array that persists from step to step, and so is copied when it grows.
    Lasting,
    /// An array that each job writes before it reads.
    Scratch,
    /// One record, which kernels read as a uniform.
    Single,
}

#[derive(Clone, Copy)]
pub struct Spec {
    pub name: &'static str,
    /// An element's type in WGSL.
    pub element: &'static str,
    pub kind: Kind,
    pub stride: usize,
    count: fn(Capacity) -> u64,
}

impl Spec {
    pub const fn scratch<T: WgslType>(name: &'static str, count: fn(Capacity) -> u64) -> Self {
        Self { name, element: T::WGSL, kind: Kind::Scratch, stride: size_of::<T>(), count }
    }

    pub const fn lasting<T: WgslType>(name: &'static str, count: fn(Capacity) -> u64) -> Self {
        Self { kind: Kind::Lasting, ..Self::scratch::<T>(name, count) }
    }
}

macro_rules! buffers {
    ($($(#[$meta:meta])* $variant:ident $name:literal: $kind:ident $type:ty = $count:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Name {
            $($(#[$meta])* $variant,)*
            /// A buffer that a kind of constraint declares.
            Of(&'static str),
        }

        impl Name {
            pub fn all() -> impl Iterator<Item = (Self, Spec)> + Clone {
                let own = [$((Self::$variant, Spec { kind: Kind::$kind, ..Spec::scratch::<$type>($name, $count) })),*];
                own.into_iter().chain(PARTS.iter().flat_map(|part| part.buffers).map(|&spec| (Self::Of(spec.name), spec)))
            }
        }
    };
}

buffers! {
    Params "params": Single Params = |_| 1;
    Status "status": Single Status = |_| 1;

    Poses "poses": Lasting Pose = |it| it.bodies;
    Previous "previous": Lasting Pose = |it| it.bodies;
    Velocities "velocities": Lasting Velocity = |it| it.bodies;
    Forces "forces": Lasting Spatial = |it| it.bodies;
    SleepTests "sleep_tests": Lasting SleepTest = |it| it.bodies;
    Bodies "bodies": Lasting Body = |it| it.bodies;
    Colliders "colliders": Lasting Collider = |it| it.colliders;
    Statics "statics": Lasting Bounds = |it| it.statics;
    Geometry "geometry": Lasting UVec4 = |it| it.geometry;
    /// Body pairs that do not collide, sorted: two bodies, a joint or `NONE`, and whether that joint has broken.
    Ignored "ignored": Lasting UVec4 = |it| it.ignored;
    /// See `MovingLists`.
    MovingBodies "moving_bodies": Lasting u32 = |it| it.moving_bodies;
    MovingColliders "moving_colliders": Lasting u32 = |it| it.moving_colliders;

    Edits "edits": Scratch UVec4 = |it| it.edits;
    Counters "counters": Scratch u32 = |it| u64::from(COUNTERS) + it.high_degree + it.overflow_tasks * u64::from(OVERFLOW_WORDS);

    Bounds "bounds": Scratch Bounds = |it| it.moving_colliders;
    /// Each moving collider's cell and level in the broad phase's grid, and then each one's travel.
    Cells "cells": Scratch IVec4 = |it| 2 * it.moving_colliders;
    /// Each grid level's largest extent, as float bits, followed by a mask of the levels in use.
    Levels "levels": Scratch u32 = |_| u64::from(LEVELS) + 1;
    /// For each hash bucket, its first collider plus one (zero if empty) and its count. The count and the list of the
    /// colliders that overflowed their chains follow.
    Buckets "buckets": Scratch u32 = |it| 2 * buckets(it.moving_colliders) + 1 + it.moving_colliders;
    /// The broad phase's pairs, each as the `pair_key` of its colliders.
    Pairs "pairs": Scratch UVec2 = |it| it.pairs;

    Candidates "candidates": Scratch UVec4 = |it| it.pairs;
    /// The candidates whose manifolds have to be rebuilt: the counts, followed by a list for each kind of pair.
    Builds "builds": Scratch u32 = |it| u64::from(BUILD_COUNTS) + 2 * it.pairs;
    Touching "touching": Scratch Contact = |it| it.pairs;
    /// For each contact to solve: how many manifolds its pair has with its flags and tag, and the index of its pending manifold.
    Solved "solved": Scratch UVec2 = |it| it.contacts;

    JointEdges "edges": Scratch JointEdge = |it| edge_count(it.slots);

    /// A mark for each moving collider, and each body's three worst hits and its slide.
    Ccd "ccd": Scratch u32 = |it| u64::from(CCD_HEADER) + it.moving_colliders + u64::from(CCD_WORDS) * it.bodies;
    /// The `blowup_rank_of` each moving body that is awake.
    BlowupRanks "blowup_ranks": Scratch u32 = |it| it.moving_bodies;
    /// For each island, the last job that woke it.
    WakeRequests "wake_requests": Scratch u32 = |it| it.bodies;
    /// See `shaders/islands/batches.wgsl`.
    Batches "batches": Scratch u32 = |it| it.moving_bodies + it.contacts + u64::from(HEADER_WORDS) * batches(it.moving_bodies, it.contacts);

    /// The constraint graph's links: a body, and a constraint end (twice the constraint's index, plus one for `b`).
    Graph "links": Scratch UVec2 = |it| 2 * it.constraints();
    /// Each constraint end's row in `body_impulses`.
    Rows "rows": Scratch u32 = |it| 2 * it.constraints();
    Spans "spans": Scratch Span = |it| it.moving_bodies;

    /// The radix sort's ping-pong buffer.
    Spare "spare": Scratch UVec2 = Capacity::sorted;
    Histograms "histograms": Scratch u32 = |it| histograms(it.sorted());

    SolverBodies "solver_bodies": Scratch Vec4 = |it| tiled(it.bodies, it.body_quads());
    /// What the last body pass published for each body. See also `shaders/islands/forest.wgsl`.
    Published "published": Scratch Spatial = |it| it.bodies;
    BodyImpulses "body_impulses": Scratch Spatial = |it| 2 * it.constraints();
}

impl Name {
    /// The buffer that backs this array. Arrays that are dead before a later phase alias its buffers.
    pub fn backing(self) -> Self {
        match self {
            Self::Edits | Self::Spare => contact::FRAMES,
            Self::Pairs | Self::Builds => contact::STATES,
            Self::Candidates | Self::Histograms => Self::BodyImpulses,
            Self::Cells => Self::Graph,
            Self::Batches => Self::Ccd,
            own => own,
        }
    }

    /// The bytes that this array's elements take at a given capacity.
    pub fn used(self, capacity: Capacity) -> u64 {
        Self::all().find(|&(name, _)| name == self).map_or(0, |(_, spec)| (spec.count)(capacity) * spec.stride as u64)
    }
}

#[derive(Default)]
pub struct Buffers {
    /// Empty until the first job.
    all: HashMap<Name, wgpu::Buffer>,
    pub capacity: Capacity,
    pub moves: Backlog<Move>,
}

/// A pending copy of a lasting buffer into its larger replacement.
pub struct Move {
    pub old: wgpu::Buffer,
    pub new: wgpu::Buffer,
}

impl Buffers {
    /// Sizes the buffers for `capacity`, or changes nothing on an error. Returns whether the capacity changed.
    pub fn resize(&mut self, access: &Access, capacity: Capacity) -> Result<bool> {
        if capacity == self.capacity && !self.all.is_empty() {
            return Ok(false);
        }
        // A binding may not be empty, and some kernels view it as quads (16 bytes each).
        let bytes = |spec: Spec| ((spec.count)(capacity).max(1) * spec.stride as u64).next_multiple_of(16);
        Name::all().try_for_each(|(_, spec)| access.admit(spec.name, bytes(spec), Usage::STORAGE))?;
        let (mut new, mut moves) = (HashMap::new(), Vec::new());
        for (name, spec) in Name::all().filter(|&(name, _)| name.backing() == name) {
            let size = Name::all().filter(|it| it.0.backing() == name).map(|it| bytes(it.1)).max().unwrap_or(0);
            let uniform = if spec.kind == Kind::Single { Usage::UNIFORM } else { Usage::empty() };
            let (usage, old) = (Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST | uniform, self.all.get(&name));
            let kept = old.filter(|old| old.size() == size).cloned();
            let buffer = kept.map_or_else(|| access.buffer(spec.name, size, usage), Ok)?;
            let outgrown = old.filter(|&old| spec.kind == Kind::Lasting && *old != buffer);
            moves.extend(outgrown.map(|old| Move { old: old.clone(), new: buffer.clone() }));
            new.insert(name, buffer);
        }
        moves.into_iter().for_each(|it| self.moves.push(it));
        (self.all, self.capacity) = (new, capacity);
        Ok(true)
    }

    pub fn get(&self, name: Name) -> &wgpu::Buffer {
        &self.all[&name.backing()]
    }

    pub fn bytes(&self) -> u64 {
        self.all.values().map(wgpu::Buffer::size).sum()
    }
}
