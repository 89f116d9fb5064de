//! One world's buffers. The table here also makes their declarations in WGSL.

use super::access::Access;
use super::backlog::Backlog;
use super::capacity::{Room, buckets, histograms, tiled};
use super::constraints::*;
use super::layout::*;
use crate::Result;
use crate::state::constraints::weld::Member;
use crate::state::{
    Anchor, Body, Bounds, Collider, Joint, Manifold, Pose, Spatial, Strain, Tread, Velocity, WgslType, Wheel,
};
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
    count: fn(Room) -> u64,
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

    Poses "poses": Lasting Pose = |room| room.bodies;
    Previous "previous": Lasting Pose = |room| room.bodies;
    Velocities "velocities": Lasting Velocity = |room| room.bodies;
    Forces "forces": Lasting Spatial = |room| room.bodies;
    Anchors "anchors": Lasting Anchor = |room| room.bodies;
    Bodies "bodies": Lasting Body = |room| room.bodies;
    Colliders "colliders": Lasting Collider = |room| room.colliders;
    Statics "statics": Lasting Bounds = |room| room.statics;
    Geometry "geometry": Lasting UVec4 = |room| room.geometry;
    /// Sorted: two bodies, a joint or `NONE`, and whether that joint has broken.
    Ignored "ignored": Lasting UVec4 = |room| room.ignored;
    /// See `Rosters`.
    MovingBodies "moving_bodies": Lasting u32 = |room| room.moving_bodies;
    MovingColliders "moving_colliders": Lasting u32 = |room| room.moving_colliders;
    /// Sorted by pair, and then by part. A step's new ones follow in any order, until it finishes.
    Manifolds "manifolds": Lasting Manifold = |room| room.drafts;
    Joints "joints": Lasting Joint = |room| room.joints;
    Strains "strains": Lasting Strain = |room| room.joints;
    Members "members": Lasting Member = |room| room.members;
    Wheels "wheels": Lasting Wheel = |room| room.wheels;
    Treads "treads": Lasting Tread = |room| room.wheels;

    Edits "edits": Scratch UVec4 = |room| room.edits;
    Tallies "tallies": Scratch u32 = |room| u64::from(TALLIES) + room.hubs + room.errands * u64::from(ERRAND_WORDS);

    Bounds "bounds": Scratch Bounds = |room| room.moving_colliders;
    /// Each moving collider's cell and level.
    Cells "cells": Scratch IVec4 = |room| room.moving_colliders;
    /// The bits of each level's largest extent, and then a mask of the levels in use.
    Levels "levels": Scratch u32 = |_| u64::from(LEVELS) + 1;
    /// For each bucket, one more than its first collider or zero, and its count. Then the count and the list of those
    /// that no chain had room for.
    Buckets "buckets": Scratch u32 = |room| 2 * buckets(room.moving_colliders) + 1 + room.moving_colliders;
    /// Colliders `a` and `b`.
    Pairs "pairs": Scratch UVec2 = |room| room.pairs;

    Candidates "candidates": Scratch UVec4 = |room| room.pairs;
    /// The counts, and then a list for each kind of pair, of the candidates whose manifolds have to be built.
    Builds "builds": Scratch u32 = |room| u64::from(BUILD_COUNTS) + 2 * room.pairs;
    Touching "touching": Scratch Contact = |room| room.pairs;
    /// Each constraint, which is a contact that is solved: how many manifolds its pair has, and its draft.
    Solved "solved": Scratch UVec2 = |room| room.contacts;

    Ties "ties": Scratch Tie = |room| room.joints + room.wheels;
    StrainDrafts "strain_drafts": Scratch Strain = |room| room.joints;
    TreadDrafts "tread_drafts": Scratch Tread = |room| room.wheels;
    Casts "casts": Scratch Cast = |room| room.wheels;
    Linkages "linkages": Scratch Linkage = |room| room.joints;
    Struts "struts": Scratch Strut = |room| room.wheels;
    Seats "seats": Scratch Seat = |room| room.bodies * room.members.min(1);
    /// By member.
    Wholes "wholes": Scratch Whole = |room| room.members;
    Burdens "burdens": Scratch Burden = |room| room.members;

    /// The counts and the lists of fast colliders, and then the bits of the share of its travel that each body loses.
    Halts "halts": Scratch u32 = |room| u64::from(FAST_COUNTS) + room.moving_colliders + room.bodies;
    /// The `guilt_of` each moving body that is awake.
    Guilts "guilts": Scratch u32 = |room| room.moving_bodies;
    /// By island: the last job that woke it.
    Alarms "alarms": Scratch u32 = |room| room.bodies;
    /// See `parent_at` and `restless_at`.
    Islands "islands": Scratch u32 = |room| 2 * room.bodies;

    /// A body, and an end: twice a constraint's number, plus one for side `b`.
    Links "links": Scratch UVec2 = |room| 2 * room.constraints();
    /// Each end's row of the pushes.
    Rows "rows": Scratch u32 = |room| 2 * room.constraints();
    Spans "spans": Scratch Span = |room| room.moving_bodies;

    /// The sort's second list.
    Spare "spare": Scratch UVec2 = Room::sorted;
    Histograms "histograms": Scratch u32 = |room| histograms(room.sorted());

    Movers "movers": Scratch Vec4 = |room| tiled(room.bodies, room.mover_quads());
    /// What the last body pass published for each body.
    Published "published": Scratch Spatial = |room| room.bodies;
    Frames "frames": Scratch UVec4 = |room| tiled(room.contacts, FRAME_QUADS);
    Loads "loads": Scratch Vec4 = |room| tiled(room.contacts, LOAD_QUADS + EXTRA_QUADS * room.extras as u32);
    Hits "hits": Scratch Vec4 = |room| tiled(room.contacts * room.bouncy, HIT_QUADS);
    Pushes "pushes": Scratch Spatial = |room| 2 * room.constraints();
}

impl Name {
    /// The buffer that it lives in. What is done with before the prepare phase lodges in the solver's.
    pub fn home(self) -> Self {
        match self {
            Self::Edits | Self::Spare => Self::Frames,
            Self::Pairs | Self::Builds => Self::Loads,
            Self::Candidates | Self::Histograms => Self::Pushes,
            own => own,
        }
    }

    /// The bytes that its elements take.
    pub fn used(self, room: Room) -> u64 {
        (self.spec().count)(room) * self.spec().stride as u64
    }

    /// A binding may not be empty, and some kernels see it as quads.
    fn bytes(self, room: Room) -> u64 {
        self.used(room).max(self.spec().stride as u64).next_multiple_of(16)
    }
}

#[derive(Default)]
pub struct Buffers {
    /// In the order of [`Name::ALL`]. Empty until the first job.
    all: Vec<wgpu::Buffer>,
    pub room: Room,
    pub moves: Backlog<Move>,
}

/// A copy of a lasting buffer into its successor.
pub struct Move {
    pub old: wgpu::Buffer,
    pub new: wgpu::Buffer,
}

impl Buffers {
    /// Makes the buffers hold `room`, or leaves them as they were. Returns whether any was replaced.
    pub fn resize(&mut self, access: &Access, room: Room) -> Result<bool> {
        if room == self.room && !self.all.is_empty() {
            return Ok(false);
        }
        Name::ALL.iter().try_for_each(|name| access.admit(name.spec().name, name.bytes(room), Usage::STORAGE))?;
        let fitted = |&name: &Name| {
            let lodgers = Name::ALL.iter().filter(|lodger| lodger.home() == name);
            // One that lodges elsewhere gets an empty buffer, which is never bound.
            let (spec, size) = (name.spec(), lodgers.map(|lodger| lodger.bytes(room)).max().unwrap_or(0));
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
        (self.all, self.room) = (new, room);
        Ok(true)
    }

    pub fn get(&self, name: Name) -> &wgpu::Buffer {
        &self.all[name.home() as usize]
    }

    pub fn bytes(&self) -> u64 {
        self.all.iter().map(wgpu::Buffer::size).sum()
    }
}
