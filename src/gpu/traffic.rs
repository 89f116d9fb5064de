//! Estimates a step's memory traffic, from the kernels that it ran, their records and its counts.
//!
//! A record counts once for each kernel that uses it: other threads that need it are nearby, and hit the cache. Searches,
//! shape data, edits, and the work for only a few items are left out.

use super::constraints::{contact::*, persistent};
use super::jobs::Step;
use super::layout::*;
use super::phases::Dispatch;
use crate::Phase;
use crate::state::{Body, Bounds, Collider, Manifold, Pose, Spatial, Velocity};
use Count::*;

const WORD: usize = 4;
/// An item of a sort.
const ITEM: usize = 2 * WORD;
const QUAD: usize = 4 * WORD;
/// The smallest memory transaction, which even a read of one field costs.
const SECTOR: usize = 2 * QUAD;
const POSE: usize = size_of::<Pose>();
const VELOCITY: usize = size_of::<Velocity>();
const SPATIAL: usize = size_of::<Spatial>();
const BODY: usize = size_of::<Body>();
const COLLIDER: usize = size_of::<Collider>();
const BOUNDS: usize = size_of::<Bounds>();
const MANIFOLD: usize = size_of::<Manifold>();
const SPAN: usize = size_of::<Span>();
const SOLVER_BODY: usize = BODY_QUADS as usize * QUAD;
const FRAME: usize = FRAME_QUADS as usize * QUAD;
const CONTACT_STATE: usize = STATE_QUADS as usize * QUAD;
/// What a substep reads and writes of a body, and of a contact without its impulses.
const BODY_SUBSTEP: usize = SPAN + SOLVER_BODY + 4 * QUAD + SPATIAL;
const CONTACT_SUBSTEP: usize = FRAME + 2 * CONTACT_STATE;

/// The things that a kernel moves bytes for.
#[derive(Clone, Copy)]
enum Count {
    Bodies,
    Awake,
    Colliders,
    Pairs,
    Candidates,
    /// The manifolds that are built anew, and those that change their place.
    Built,
    Moved,
    Contacts,
    Constraints,
    Links,
    BatchedBodies,
    BatchedContacts,
    /// What is outside the batches, times its substeps over the world's.
    PassBodies,
    PassContacts,
    /// The bytes in the buffers of the persistent constraints, plain and weighted in the same way.
    Persistent,
    PassPersistent,
}

/// The bytes that a step moves for each thing of every [`Count`].
#[derive(Default)]
pub struct Traffic([usize; PassPersistent as usize + 1]);

impl Traffic {
    pub fn of(plan: &[Dispatch]) -> Self {
        let mut traffic = Self::default();
        // The passes of refined islands are in the counts.
        let is_counted = |it: &&Dispatch| it.phase != Phase::Substeps || it.call.argument < PASS_MODES;
        for Dispatch { phase, call, .. } in plan.iter().filter(is_counted) {
            let mut add = |&(count, bytes): &(Count, usize)| traffic.0[count as usize] += bytes;
            let sorted = match phase {
                Phase::Pairs => Pairs,
                Phase::Contacts => Candidates,
                Phase::Wake => Contacts,
                _ => Links,
            };
            match call.kernel {
                "count_digits" => add(&(sorted, ITEM)),
                "move_by_digit" => add(&(sorted, 2 * ITEM + WORD)),
                kernel => bytes_of(*phase, kernel).iter().for_each(add),
            }
        }
        traffic
    }

    pub fn bytes(&self, step: &Step, status: &Status) -> u64 {
        let awake = status.awake.element_sum();
        let unbatched = awake.saturating_sub(status.batched_bodies);
        let passes = f64::from(unbatched + status.extra_passes) / f64::from(unbatched.max(1));
        let slot_bytes = |buffers: &[super::buffers::Spec]| buffers.iter().map(|spec| spec.stride as u64).sum::<u64>();
        let persistent: u64 = persistent().map(|(own, buffers)| own.kind.of(&step.slots) * slot_bytes(buffers)).sum();
        // On average, half of the manifolds come after the first that is added or dropped.
        let is_shifted = status.found_manifolds - status.built != status.contacts;
        let counts = [
            (Bodies, status.bodies),
            (Awake, awake),
            (Colliders, status.colliders),
            (Pairs, status.pairs),
            (Candidates, status.candidates),
            (Built, status.built),
            (Moved, status.built.max(status.contacts / 2 * u32::from(is_shifted))),
            (Contacts, status.contacts),
            (Constraints, status.constraints),
            (Links, 2 * (status.constraints + status.edges)),
            (BatchedBodies, status.batched_bodies),
            (BatchedContacts, status.batched_contacts),
        ];
        let weighted = [
            (PassBodies, passes * f64::from(unbatched)),
            (PassContacts, passes * f64::from(status.constraints.saturating_sub(status.batched_contacts))),
            (Persistent, persistent as f64),
            (PassPersistent, passes * persistent as f64),
        ];
        let counts = counts.into_iter().map(|(count, number)| (count, number.into())).chain(weighted);
        counts.map(|(count, number)| self.0[count as usize] as f64 * number).sum::<f64>() as u64
    }
}

/// The bytes that one dispatch reads and writes. Where several kernels share a job, the one that always runs has it all.
fn bytes_of(phase: Phase, kernel: &str) -> &'static [(Count, usize)] {
    match kernel {
        // The buffers that are cleared before it.
        "begin_job" => &[(Bodies, SPATIAL + CCD_WORDS as usize * WORD), (Colliders, 6 * WORD)],
        "sweep_bounds" => &[(Colliders, WORD + COLLIDER + VELOCITY + POSE + BOUNDS + 2 * QUAD)],
        "fill_grid" => &[(Colliders, BOUNDS + 2 * QUAD + 3 * WORD)],
        "find_pairs" => &[(Colliders, BOUNDS + 3 * QUAD + COLLIDER), (Pairs, ITEM)],
        "list_candidates" => &[(Colliders, SECTOR), (Pairs, ITEM), (Candidates, QUAD)],
        "keep_manifolds" => {
            &[(Colliders, COLLIDER + POSE + VELOCITY), (Candidates, QUAD + ITEM), (Contacts, MANIFOLD + 8 * QUAD)]
        }
        "collide_boxes" => &[(Built, WORD + QUAD + ITEM + 2 * MANIFOLD + COLLIDER + POSE + VELOCITY)],
        "request_wakes" => &[(Bodies, VELOCITY), (Contacts, 2 * SECTOR), (Built, 2 * SECTOR)],
        "wake_in_volumes" => &[(Bodies, WORD + VELOCITY)],
        "add_volume_forces" => &[(Bodies, WORD + VELOCITY), (Awake, BODY + POSE + COLLIDER + 2 * SPATIAL)],
        "list_constraints" => &[(Bodies, VELOCITY + 2 * SECTOR), (Contacts, 2 * ITEM + 3 * SECTOR)],
        "list_links" => &[(Awake, 2 * SECTOR + 2 * SPATIAL), (Constraints, ITEM + SECTOR), (Links, ITEM + WORD)],
        "find_spans" => &[(Bodies, WORD + VELOCITY + SPAN + SPATIAL), (Links, ITEM)],
        "pack_islands" => &[(Bodies, SPAN + SPATIAL), (Links, ITEM + 2 * WORD + SPATIAL)],
        "tag_islands" => &[(Bodies, SPAN + SPATIAL + QUAD + WORD), (Constraints, 2 * ITEM + SECTOR + WORD)],
        "prepare_bodies" => {
            &[(Bodies, SPAN + BODY + POSE + VELOCITY + 2 * SPATIAL + QUAD + SOLVER_BODY), (Links, SPATIAL)]
        }
        "occlude_contacts" => &[(Constraints, ITEM), (Links, ITEM)],
        "prepare_contacts" => {
            &[(Awake, 5 * QUAD), (Constraints, 2 * ITEM + MANIFOLD + FRAME + CONTACT_STATE + 2 * SPATIAL)]
        }
        "prepare_turning" => &[(Constraints, QUAD)],
        "solve_batches" => {
            &[(BatchedBodies, WORD + BODY_SUBSTEP), (BatchedContacts, WORD + CONTACT_SUBSTEP + 2 * SPATIAL)]
        }
        "contact_pass" => &[(PassBodies, SPATIAL), (PassContacts, CONTACT_SUBSTEP + 2 * SPATIAL)],
        "body_pass" if phase == Phase::Bounce => &[(Awake, BODY_SUBSTEP), (Links, SPATIAL)],
        "body_pass" => &[(PassBodies, BODY_SUBSTEP), (PassContacts, 2 * SPATIAL)],
        "restitution_pass" => &[(Constraints, QUAD), (Links, WORD + SPATIAL)],
        "solve_joints_wheels" | "solve_articulations" if phase == Phase::Substeps => &[(PassPersistent, 1)],
        "list_joints_wheels" | "cache_joints_wheels" => &[(Persistent, 1)],
        "write_contact_forces" => &[(Constraints, ITEM + CONTACT_STATE + MANIFOLD + SECTOR)],
        "contact_events" => &[(Contacts, ITEM + SECTOR)],
        "find_faults" => &[(Awake, SPAN + VELOCITY + 4 * QUAD + POSE + WORD)],
        "cache_contacts" => &[(Awake, SECTOR), (Constraints, ITEM + CONTACT_STATE + 6 * SECTOR + 6 * QUAD)],
        "move_bodies" => &[(Awake, SPAN + BODY + 3 * POSE + 8 * QUAD + 2 * VELOCITY)],
        "restore_momentum" => &[(Awake, QUAD), (Links, ITEM)],
        "mark_fast_colliders" => &[(Colliders, BOUNDS + COLLIDER + 2 * POSE + SECTOR + WORD)],
        "sweep_primitives" | "sweep_general" => &[(Colliders, WORD)],
        "finish_contacts" => &[(Contacts, 2 * ITEM)],
        "finish_bodies" => &[(Bodies, SPAN + SECTOR)],
        "settle_bodies" => &[(Bodies, SPAN), (Awake, SPATIAL)],
        "stage_manifolds" | "store_manifolds" => &[(Contacts, ITEM), (Moved, 2 * MANIFOLD)],
        _ => &[],
    }
}

#[test]
fn every_kernel_with_an_estimate_exists() {
    let kernels = super::Source::step().kernels().unwrap();
    let source = include_str!("traffic.rs").split("#[test]").next().unwrap();
    let named: Vec<_> = source.split('"').skip(1).step_by(2).collect();
    assert!(named.len() > 30);
    for name in named {
        assert!(kernels.iter().any(|(kernel, _)| kernel == name), "{name}");
    }
}
