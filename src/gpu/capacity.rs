//! The buffers' capacities, and the policy for growing them.

use super::constraints::{
    edge_count, persistent,
    weld::{Share, WeldGroup},
};
use super::layout::*;
use crate::state::{Bounds, ByKind, Collider, ConstraintKind, Manifold};

/// The initial pairs and contacts per moving collider, before any are counted: a little more than a stack needs.
const PAIRS_EACH: u64 = 4;
const CONTACTS_EACH: u64 = 3;
/// Counts arrive up to this many steps late.
const LAG: u64 = 16;
/// A count over this is steadier, so its buffer may get fuller and grows by a smaller fraction.
const LARGE: u64 = 8192;
/// The most high-degree bodies or overflow tasks that a hint reserves, as each costs a workgroup in every step.
pub const MAX_HINTED_GROUPS: u64 = 1024;
/// A workgroup of the sort takes at least this many items, to be worth its set-up.
const SEGMENT_ITEMS: u64 = 4 * DIGITS as u64;
/// Each workgroup of the sort reads the histograms of all, so more than this many would cost more than they save.
const MAX_SEGMENTS: u64 = 256;

/// A count of each thing that buffers are sized by.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Capacity {
    pub bodies: u64,
    pub colliders: u64,
    /// Entries in the static BVH.
    pub statics: u64,
    /// Quads (16 bytes each) of shape data.
    pub geometry: u64,
    /// Ignored pairs of bodies, each both ways round.
    pub ignored: u64,
    /// Bodies and colliders that are not static.
    pub moving_bodies: u64,
    pub moving_colliders: u64,
    /// Quads of one job's edits.
    pub edits: u64,
    /// Broad-phase pairs, and also narrow-phase candidates.
    pub pairs: u64,
    pub contacts: u64,
    /// The last step's manifolds and this one's new ones.
    pub manifolds: u64,
    pub high_degree: u64,
    /// A flag, 0 or 1: some body has needed a chunked sum.
    pub chunked: u64,
    pub overflow_tasks: u64,
    /// A flag: a contact may have needed its extra quads, for rolling friction or penalty contact.
    pub extras: u64,
    /// A flag: a contact may have had a turning frame or a fast-spinning body. A large world of stacks has neither.
    pub turning: u64,
    /// A flag: some collider has had restitution.
    pub bouncy: u64,
    /// The slots of each persistent kind of constraint.
    pub slots: ByKind<u64>,
    pub members: u64,
    /// The welds of the looped structures, and one more for each structure.
    pub sharing_welds: u64,
    pub path_nodes: u64,
    /// Quads of the articulations' programs, and of their cells.
    pub articulation_quads: u64,
    pub articulation_cells: u64,
}

impl Capacity {
    /// The largest capacity that fits in buffers of `limit` bytes.
    pub fn at_limit(limit: u64) -> Self {
        let of = |size: usize| limit / size as u64 / u64::from(TILE) * u64::from(TILE);
        let manifolds = of(size_of::<Manifold>());
        Self {
            bodies: of(16 * BODY_QUADS as usize),
            colliders: of(size_of::<Collider>()),
            statics: of(size_of::<Bounds>()),
            geometry: of(16),
            ignored: of(16),
            moving_bodies: of(16),
            moving_colliders: of(size_of::<Bounds>()),
            edits: of(16),
            pairs: of(16),
            contacts: manifolds,
            manifolds,
            high_degree: manifolds / u64::from(HIGH_DEGREE / 4),
            chunked: 1,
            overflow_tasks: of(2 * size_of::<[u32; OVERFLOW_WORDS as usize]>()),
            extras: 1,
            turning: 1,
            bouncy: 1,
            slots: ConstraintKind::each(|kind| {
                let buffers = persistent().filter(|(own, _)| own.kind == kind).flat_map(|(_, buffers)| buffers);
                of(buffers.map(|spec| spec.stride).fold(1, usize::max))
            }),
            members: of(size_of::<WeldGroup>()),
            sharing_welds: of(size_of::<Share>()),
            path_nodes: of(size_of::<crate::state::PathNode>()),
            articulation_quads: of(16),
            articulation_cells: of(16),
        }
    }

    /// A guess for colliders whose contacts have not been counted yet.
    pub fn guess(moving_colliders: u64) -> Self {
        let contacts = CONTACTS_EACH * moving_colliders;
        // A few bodies may all roll, and then each of their manifolds is new in every step.
        let manifolds = contacts + contacts.min(LARGE / 4);
        let turning = (contacts < LARGE).into();
        Self { pairs: PAIRS_EACH * moving_colliders, contacts, manifolds, turning, ..Self::default() }
    }

    /// The counts that a step reported.
    pub fn found(status: &Status) -> Self {
        Self {
            pairs: status.found_pairs.max(status.found_candidates).into(),
            contacts: status.found_contacts.into(),
            manifolds: status.found_manifolds.into(),
            high_degree: status.found_high_degree.into(),
            chunked: status.found_chunked.into(),
            turning: status.found_turning.into(),
            overflow_tasks: status.found_overflow_tasks.into(),
            ..Self::default()
        }
    }

    /// A larger capacity for each count that nearly fills this one, or soon will at its rate since `before`. Else zero.
    pub fn ahead_of(self, found: Self, before: Self) -> Self {
        let rise = found.zip(before, |now, before| if before > LARGE { now.saturating_sub(before) } else { 0 });
        let margin = found.zip(rise, |now, rise| (now.min(LARGE) / 6).max(now / 16).max((LAG * rise).min(now / 2)));
        let soon = found.zip(margin, |now, margin| now + margin);
        self.zip(soon, |have, soon| if soon > have { soon } else { 0 })
            .zip(found, |soon, now| if soon > 0 { soon.max(step_up(now) + 1) } else { 0 })
    }

    /// This capacity, grown to hold `need`, and `desired` as far as `max` allows.
    pub fn grown(self, need: Self, desired: Self, max: Self) -> Self {
        let wanted = self.zip(need.max(desired), |have, want| if want > have { want.max(step_up(have)) } else { 0 });
        wanted.zip(max, u64::min).max(need).max(self)
    }

    pub fn max(self, other: Self) -> Self {
        self.zip(other, u64::max)
    }

    fn zip(self, other: Self, f: impl Fn(u64, u64) -> u64) -> Self {
        let slots = ConstraintKind::each(|kind| f(*kind.of(&self.slots), *kind.of(&other.slots)));
        macro_rules! zipped {
            ($($field:ident)*) => { Self { slots, $($field: f(self.$field, other.$field)),* } };
        }
        zipped! {
            bodies colliders statics geometry ignored moving_bodies moving_colliders edits pairs
            contacts manifolds high_degree chunked overflow_tasks extras turning bouncy members
            sharing_welds path_nodes articulation_quads articulation_cells
        }
    }

    /// The size of a solver body. Only a world with room for joints or turning pays for the quads that track a rotation.
    pub fn body_quads(self) -> u32 {
        if self.slots.joints + self.turning > 0 { JOINTED_BODY_QUADS } else { BODY_QUADS }
    }

    pub fn constraints(self) -> u64 {
        self.contacts + edge_count(self.slots)
    }

    /// The length of the longest list that is sorted.
    pub fn sorted(self) -> u64 {
        self.pairs.max(2 * self.constraints())
    }
}

/// The minimum size that a capacity grows to.
fn step_up(count: u64) -> u64 {
    count + (count.min(LARGE) / 2).max(count / 4)
}

/// The number of hash buckets in the grid: enough that most cells have one to themselves.
pub fn buckets(colliders: u64) -> u64 {
    // The load factor is at most three quarters.
    (4 * colliders).div_ceil(3).next_power_of_two()
}

/// The most batches that these can take. Any two in a row together overfill one, unless a workgroup's packing ends there.
pub fn batches(bodies: u64, contacts: u64) -> u64 {
    let full = bodies.div_ceil(BATCH_BODIES.into()) + contacts.div_ceil(BATCH_CONTACTS.into());
    bodies.min(2 * full + u64::from(REFINEMENTS) * bodies.div_ceil(SUM_THREADS.into()))
}

/// The number of workgroups that sort a list.
pub fn segments(items: u64) -> u64 {
    items.div_ceil(SEGMENT_ITEMS).clamp(1, MAX_SEGMENTS)
}

/// The words in those workgroups' histograms.
pub fn histograms(items: u64) -> u64 {
    segments(items) * u64::from(SORT_BYTES * DIGITS)
}

/// The quads that this many solver records take.
pub fn tiled(records: u64, quads: u32) -> u64 {
    records.next_multiple_of(TILE.into()) * u64::from(quads)
}
