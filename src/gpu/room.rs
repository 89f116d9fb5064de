//! How much the buffers hold, and when they grow.

use super::layout::{DIGITS, JOINTED_MOVER_QUADS, MOVER_QUADS, Status, TILE};
use super::tie_layout::{Strut, Whole};
use crate::state::{Bounds, Collider, Joint, Manifold};

/// The pairs and contacts that each moving collider is given before any are counted: a little over a stack's.
const PAIRS_EACH: u64 = 4;
const CONTACTS_EACH: u64 = 3;
/// A buffer grows once it is this many percent full, since counts arrive a few steps late.
const NEARLY_FULL: u64 = 85;
/// A workgroup of the sort takes at least this many items, to be worth its set-up.
const SEGMENT_ITEMS: u64 = 4 * DIGITS as u64;
/// Each reads the histograms of all, so more than this would cost more than they share out.
const MAX_SEGMENTS: u64 = 256;

/// A count of each thing that buffers are sized by.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Room {
    pub bodies: u64,
    pub colliders: u64,
    /// Places in the tree of statics.
    pub statics: u64,
    /// Quads of shapes.
    pub geometry: u64,
    /// Ignored pairs of bodies, each both ways round.
    pub ignored: u64,
    /// Bodies and colliders that are not static.
    pub moving_bodies: u64,
    pub moving_colliders: u64,
    /// Quads of one job's edits.
    pub edits: u64,
    /// Pairs, and also candidates.
    pub pairs: u64,
    pub contacts: u64,
    /// Chunks of hubs' links.
    pub chunks: u64,
    /// One once any collider has had restitution.
    pub bouncy: u64,
    pub joints: u64,
    pub members: u64,
    pub wheels: u64,
}

impl Room {
    /// The most that fits in buffers of this many bytes.
    pub fn most(limit: u64) -> Self {
        let of = |size: usize| limit / size as u64 / u64::from(TILE) * u64::from(TILE);
        let manifolds = of(size_of::<Manifold>());
        Self {
            bodies: of(16 * MOVER_QUADS as usize),
            colliders: of(size_of::<Collider>()),
            statics: of(size_of::<Bounds>()),
            geometry: of(16),
            ignored: of(16),
            moving_bodies: of(16),
            moving_colliders: of(size_of::<Bounds>()),
            edits: of(16),
            pairs: manifolds,
            contacts: manifolds,
            chunks: manifolds,
            bouncy: 1,
            joints: of(size_of::<Joint>()),
            members: of(size_of::<Whole>()),
            wheels: of(size_of::<Strut>()),
        }
    }

    /// A guess for colliders whose contacts have not been counted yet.
    pub fn guess(moving_colliders: u64) -> Self {
        Self { pairs: PAIRS_EACH * moving_colliders, contacts: CONTACTS_EACH * moving_colliders, ..Self::default() }
    }

    /// What a step counted.
    pub fn found(status: &Status) -> Self {
        let [pairs, contacts, chunks] =
            [status.found_pairs.max(status.found_candidates), status.found_contacts, status.found_chunks]
                .map(u64::from);
        Self { pairs, contacts, chunks, ..Self::default() }
    }

    /// Half as much again of each count that nearly fills this room.
    pub fn ahead_of(self, found: Self) -> Self {
        self.zip(found, |have, found| if 100 * found > NEARLY_FULL * have { found + found / 2 + 1 } else { 0 })
    }

    /// This room, grown to hold `need`, and `wish` as far as `most` allows. What grows, grows by half at least.
    pub fn grown(self, need: Self, wish: Self, most: Self) -> Self {
        let wanted =
            self.zip(need.max(wish), |have, wanted| if wanted > have { wanted.max(have + have / 2) } else { 0 });
        wanted.zip(most, u64::min).max(need).max(self)
    }

    pub fn max(self, other: Self) -> Self {
        self.zip(other, u64::max)
    }

    fn zip(self, other: Self, f: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            bodies: f(self.bodies, other.bodies),
            colliders: f(self.colliders, other.colliders),
            statics: f(self.statics, other.statics),
            geometry: f(self.geometry, other.geometry),
            ignored: f(self.ignored, other.ignored),
            moving_bodies: f(self.moving_bodies, other.moving_bodies),
            moving_colliders: f(self.moving_colliders, other.moving_colliders),
            edits: f(self.edits, other.edits),
            pairs: f(self.pairs, other.pairs),
            contacts: f(self.contacts, other.contacts),
            chunks: f(self.chunks, other.chunks),
            bouncy: f(self.bouncy, other.bouncy),
            joints: f(self.joints, other.joints),
            members: f(self.members, other.members),
            wheels: f(self.wheels, other.wheels),
        }
    }

    /// Only a world that has had a joint pays for what those need.
    pub fn mover_quads(self) -> u32 {
        if self.joints > 0 { JOINTED_MOVER_QUADS } else { MOVER_QUADS }
    }

    pub fn constraints(self) -> u64 {
        self.contacts + self.joints + self.wheels
    }

    /// The longest list that is sorted.
    pub fn sorted(self) -> u64 {
        self.pairs.max(2 * self.constraints())
    }
}

/// The grid's buckets: enough that most cells have one to themselves.
pub fn buckets(colliders: u64) -> u64 {
    (2 * colliders).next_power_of_two()
}

/// The workgroups that sort a list.
pub fn segments(items: u64) -> u64 {
    items.div_ceil(SEGMENT_ITEMS).clamp(1, MAX_SEGMENTS)
}

/// The quads that this many solver records take.
pub fn tiled(records: u64, quads: u32) -> u64 {
    records.next_multiple_of(TILE.into()) * u64::from(quads)
}
