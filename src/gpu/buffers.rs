//! One world's buffers. The table here also makes their declarations in WGSL.

use super::access::Access;
use super::backlog::Backlog;
use super::capacity::{Capacity, buckets, histograms, tiled};
use super::constraints::*;
use super::layout::*;
use crate::Result;
use crate::state::{
    Body, Bounds, Collider, Joint, JointCache, Manifold, Member, Pose, SleepTest, Spatial, Velocity, Wheel,
    WheelContact,
};
use crate::wgsl::WgslType;
use glam::{IVec4, UVec2, UVec4, Vec4};
use wgpu::BufferUsages as Usage;

/// How a buffer is used.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// An array that lasts from step to step, and so is copied when it grows.
    Lasting,
    /// An array that each job writes before it reads.
    Scratch,
    /// One record, which kernels read as a uniform.
    Single,
}

pub struct Spec {
    pub name: &'static str,
    /// An element's type in WGSL.
    pub element: &'static str,
    pub kind: Kind,
    stride: usize,
    count: fn(Capacity) -> u64,
}

macro_rules! buffers {
    ($($(#[$meta:meta])* $variant:ident $name:literal: $kind:ident $type:ty = $count:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Name { $($(#[$meta])* $variant,)* }

        impl Name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn spec(self) -> Spec {
                match self {$(
                    Self::$variant => Spec {
                        name: $name,
                        element: <$type>::WGSL,
                        kind: Kind::$kind,
                        stride: size_of::<$type>(),
                        count: $count,
                    },
                )*}
            }
        }
    };
}

buffers! {
    Params "params": Single Params = |_| 1;
    Status "status": Single Status = |_| 1;

    Poses "poses": Lasting Pose = |capacity| capacity.bodies;
    Previous "previous": Lasting Pose = |capacity| capacity.bodies;
    Velocities "velocities": Lasting Velocity = |capacity| capacity.bodies;
    Forces "forces": Lasting Spatial = |capacity| capacity.bodies;
    SleepTests "sleep_tests": Lasting SleepTest = |capacity| capacity.bodies;
    Bodies "bodies": Lasting Body = |capacity| capacity.bodies;
    Colliders "colliders": Lasting Collider = |capacity| capacity.colliders;
    Statics "statics": Lasting Bounds = |capacity| capacity.statics;
    Geometry "geometry": Lasting UVec4 = |capacity| capacity.geometry;
    /// Sorted: two bodies, a joint or `NONE`, and whether that joint has broken.
    Ignored "ignored": Lasting UVec4 = |capacity| capacity.ignored;
    /// See `Rosters`.
    MovingBodies "moving_bodies": Lasting u32 = |capacity| capacity.moving_bodies;
    MovingColliders "moving_colliders": Lasting u32 = |capacity| capacity.moving_colliders;
    /// Sorted by pair, and then by part. A step's new ones follow in any order, until it finishes.
    Manifolds "manifolds": Lasting Manifold = |capacity| capacity.manifolds;
    Joints "joints": Lasting Joint = |capacity| capacity.joints;
    JointCaches "joint_caches": Lasting JointCache = |capacity| capacity.joints;
    Members "members": Lasting Member = |capacity| capacity.members;
    Wheels "wheels": Lasting Wheel = |capacity| capacity.wheels;
    WheelContacts "wheel_contacts": Lasting WheelContact = |capacity| capacity.wheels;

    Edits "edits": Scratch UVec4 = |capacity| capacity.edits;
    Counters "counters": Scratch u32 = |capacity| u64::from(COUNTERS) + capacity.high_degree + capacity.overflow_tasks * u64::from(OVERFLOW_WORDS);

    Bounds "bounds": Scratch Bounds = |capacity| capacity.moving_colliders;
    /// Each moving collider's cell and level.
    Cells "cells": Scratch IVec4 = |capacity| capacity.moving_colliders;
    /// The bits of each level's largest extent, and then a mask of the levels in use.
    Levels "levels": Scratch u32 = |_| u64::from(LEVELS) + 1;
    /// For each bucket, one more than its first collider or zero, and its count. Then the count and the list of those
    /// that no chain had room for.
    Buckets "buckets": Scratch u32 = |capacity| 2 * buckets(capacity.moving_colliders) + 1 + capacity.moving_colliders;
    /// Colliders `a` and `b`.
    Pairs "pairs": Scratch UVec2 = |capacity| capacity.pairs;

    Candidates "candidates": Scratch UVec4 = |capacity| capacity.pairs;
    /// The counts, and then a list for each kind of pair, of the candidates whose manifolds have to be built.
    Builds "builds": Scratch u32 = |capacity| u64::from(BUILD_COUNTS) + 2 * capacity.pairs;
    Touching "touching": Scratch Contact = |capacity| capacity.pairs;
    /// Each constraint, which is a contact that is solved: how many manifolds its pair has, and its draft.
    Solved "solved": Scratch UVec2 = |capacity| capacity.contacts;

    JointEdges "edges": Scratch JointEdge = |capacity| capacity.joints + capacity.wheels;
    PendingJointCaches "pending_joint_caches": Scratch JointCache = |capacity| capacity.joints;
    PendingWheelContacts "pending_wheel_contacts": Scratch WheelContact = |capacity| capacity.wheels;
    Casts "casts": Scratch Cast = |capacity| capacity.wheels;
    JointRows "joint_rows": Scratch JointRows = |capacity| capacity.joints;
    Suspensions "suspensions": Scratch Suspension = |capacity| capacity.wheels;
    BodyRefs "body_refs": Scratch BodyRef = |capacity| capacity.bodies * capacity.members.min(1);
    /// By member.
    WeldGroups "weld_groups": Scratch WeldGroup = |capacity| capacity.members;
    Reactions "reactions": Scratch Reaction = |capacity| capacity.members;

    /// The counts and the lists of fast colliders, and then the bits of the share of its travel that each body loses.
    Ccd "ccd": Scratch u32 = |capacity| u64::from(FAST_COUNTS) + capacity.moving_colliders + capacity.bodies;
    /// The `blowup_rank_of` each moving body that is awake.
    BlowupRanks "blowup_ranks": Scratch u32 = |capacity| capacity.moving_bodies;
    /// By island: the last job that woke it.
    WakeRequests "wake_requests": Scratch u32 = |capacity| capacity.bodies;
    /// See `parent_at` and `restless_at`.
    Islands "islands": Scratch u32 = |capacity| 2 * capacity.bodies;

    /// A body, and an end: twice a constraint's number, plus one for side `b`.
    Graph "links": Scratch UVec2 = |capacity| 2 * capacity.constraints();
    /// Each end's row of the pushes.
    Rows "rows": Scratch u32 = |capacity| 2 * capacity.constraints();
    Spans "spans": Scratch Span = |capacity| capacity.moving_bodies;

    /// The sort's second list.
    Spare "spare": Scratch UVec2 = Capacity::sorted;
    Histograms "histograms": Scratch u32 = |capacity| histograms(capacity.sorted());

    SolverBodies "solver_bodies": Scratch Vec4 = |capacity| tiled(capacity.bodies, capacity.body_quads());
    /// What the last body pass published for each body.
    Published "published": Scratch Spatial = |capacity| capacity.bodies;
    Frames "frames": Scratch UVec4 = |capacity| tiled(capacity.contacts, FRAME_QUADS);
    ContactStates "contact_states": Scratch Vec4 = |capacity| tiled(capacity.contacts, STATE_QUADS + EXTRA_QUADS * capacity.extras as u32);
    Hits "hits": Scratch Vec4 = |capacity| tiled(capacity.contacts * capacity.bouncy, HIT_QUADS);
    BodyImpulses "body_impulses": Scratch Spatial = |capacity| 2 * capacity.constraints();
}

impl Name {
    /// The buffer that it lives in. What is done with before the prepare phase lodges in the solver's.
    pub fn home(self) -> Self {
        match self {
            Self::Edits | Self::Spare => Self::Frames,
            Self::Pairs | Self::Builds => Self::ContactStates,
            Self::Candidates | Self::Histograms => Self::BodyImpulses,
            own => own,
        }
    }

    /// The bytes that its elements take.
    pub fn used(self, capacity: Capacity) -> u64 {
        (self.spec().count)(capacity) * self.spec().stride as u64
    }

    /// A binding may not be empty, and some kernels see it as quads.
    fn bytes(self, capacity: Capacity) -> u64 {
        self.used(capacity).max(self.spec().stride as u64).next_multiple_of(16)
    }
}

#[derive(Default)]
pub struct Buffers {
    /// In the order of [`Name::ALL`]. Empty until the first job.
    all: Vec<wgpu::Buffer>,
    pub capacity: Capacity,
    pub moves: Backlog<Move>,
}

/// A copy of a lasting buffer into its successor.
pub struct Move {
    pub old: wgpu::Buffer,
    pub new: wgpu::Buffer,
}

impl Buffers {
    /// Makes the buffers hold `capacity`, or leaves them as they were. Returns whether any was replaced.
    pub fn resize(&mut self, access: &Access, capacity: Capacity) -> Result<bool> {
        if capacity == self.capacity && !self.all.is_empty() {
            return Ok(false);
        }
        Name::ALL.iter().try_for_each(|name| access.admit(name.spec().name, name.bytes(capacity), Usage::STORAGE))?;
        let fitted = |&name: &Name| {
            let lodgers = Name::ALL.iter().filter(|lodger| lodger.home() == name);
            // One that lodges elsewhere gets an empty buffer, which is never bound.
            let (spec, size) = (name.spec(), lodgers.map(|lodger| lodger.bytes(capacity)).max().unwrap_or(0));
            let uniform = if spec.kind == Kind::Single { Usage::UNIFORM } else { Usage::empty() };
            let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST | uniform;
            let old = self.all.get(name as usize).filter(|old| old.size() == size);
            old.cloned().map_or_else(|| access.buffer(spec.name, size, usage), Ok)
        };
        let new: Vec<_> = Name::ALL.iter().map(fitted).collect::<Result<_>>()?;
        for ((name, old), new) in Name::ALL.iter().zip(&self.all).zip(&new) {
            if name.spec().kind == Kind::Lasting && old != new {
                self.moves.push(Move { old: old.clone(), new: new.clone() });
            }
        }
        (self.all, self.capacity) = (new, capacity);
        Ok(true)
    }

    pub fn get(&self, name: Name) -> &wgpu::Buffer {
        &self.all[name.home() as usize]
    }

    pub fn bytes(&self) -> u64 {
        self.all.iter().map(wgpu::Buffer::size).sum()
    }
}
