//! A checkpoint's copy of the registry. Bodies and colliders are copied only if they have been edited, and the rest whole.

use crate::Result;
use crate::state::{Body, LogMark, Model};
use crate::world::constraints::ConstraintRegistry;
use crate::world::registry::{Checked, Registry, Slot};
use bytemuck::Zeroable;

#[derive(Clone, Default)]
pub struct SavedRegistry {
    body_edits: LogMark,
    collider_edits: LogMark,
    bodies: Vec<(Slot, Body)>,
    /// Each collider slot's revision and event threshold, which its description does not give.
    colliders: Vec<(u32, f32)>,
    free_bodies: Vec<u32>,
    free_colliders: Vec<u32>,
    retired_bodies: Vec<u32>,
    retired_colliders: Vec<u32>,
    constraints: ConstraintRegistry,
    /// Only what `copy_whole_parts` copies.
    model: Model,
}

/// Copies what does not follow from the bodies' descriptions.
fn copy_whole_parts(from: &Model, to: &mut Model) {
    #[rustfmt::skip]
    let Model {
        ignored, constraints, members, looped_structures, articulations, path_nodes, welded, material_pairs, features,
        bodies: _, colliders: _, shapes: _, geometry: _, statics: _, moving_bodies: _, moving_colliders: _,
        kinematic_colliders: _, volumes: _, epoch: _,
    } = from;
    to.ignored.clone_from(ignored);
    to.constraints.clone_from(constraints);
    to.members.clone_from(members);
    to.looped_structures.clone_from(looped_structures);
    to.articulations.clone_from(articulations);
    to.path_nodes.clone_from(path_nodes);
    to.welded.clone_from(welded);
    to.material_pairs.clone_from(material_pairs);
    to.features = *features;
}

/// A saved free list, after which the slots that have been added since are given out as new ones would be.
fn free_list(saved: &[u32], counts: std::ops::Range<usize>) -> Vec<u32> {
    counts.rev().map(|slot| slot as u32).chain(saved.iter().copied()).collect()
}

/// The generation or revision that a slot past the saved `count` of them started with.
fn counter_of(retired: &[u32], slot: u32, count: usize) -> u32 {
    retired.iter().rev().nth(slot as usize - count).copied().unwrap_or(0)
}

impl SavedRegistry {
    pub fn is_of(&self, registry: &Registry) -> bool {
        registry.body_edits.has(self.body_edits)
    }

    pub fn save(&mut self, registry: &Registry) {
        let Registry { model, slots, body_edits, collider_edits, .. } = registry;
        self.bodies.resize(slots.len(), (Slot::default(), Body::zeroed()));
        for slot in body_edits.since(self.body_edits, slots.len()).into_iter().map(|slot| slot as usize) {
            self.bodies[slot] = (slots[slot].clone(), model.bodies[slot]);
        }
        self.colliders.resize(model.colliders.len(), (0, 0.0));
        for slot in collider_edits.since(self.collider_edits, model.colliders.len()).into_iter().map(|it| it as usize) {
            self.colliders[slot] = (model.colliders[slot].revision, model.colliders[slot].threshold);
        }
        (self.body_edits, self.collider_edits) = (body_edits.mark(), collider_edits.mark());
        self.free_bodies.clone_from(&registry.free_bodies);
        self.free_colliders.clone_from(&registry.free_colliders);
        self.retired_bodies.clone_from(&registry.retired_bodies);
        self.retired_colliders.clone_from(&registry.retired_colliders);
        self.constraints.clone_from(&registry.constraints);
        copy_whole_parts(model, &mut self.model);
    }

    /// An error changes nothing.
    pub fn restore(&self, registry: &mut Registry) -> Result<()> {
        let mut edited = Vec::new();
        for slot in registry.body_edits.since(self.body_edits, registry.slots.len()) {
            let unused = || Slot { generation: counter_of(&self.retired_bodies, slot, self.bodies.len()), entry: None };
            let (Slot { generation, entry }, body) =
                self.bodies.get(slot as usize).cloned().unwrap_or_else(|| (unused(), Body::zeroed()));
            let stored = entry.map(|it| Checked::new(it.desc).map(|checked| (checked.with_ids(it.ids), it.colliders)));
            edited.push((slot, generation, stored.transpose()?, body));
        }
        // The constraints must not react to bodies that come and go.
        (registry.constraints, registry.model.constraints) = Default::default();
        edited.iter().for_each(|&(slot, generation, ..)| registry.vacate(slot, generation));
        for (slot, _, stored, body) in edited {
            let Some((checked, colliders)) = stored else { continue };
            registry.free_colliders = colliders.into_iter().rev().collect();
            registry.store(slot, checked);
            registry.write_body(slot, body);
        }
        for slot in registry.collider_edits.since(self.collider_edits, registry.model.colliders.len()) {
            let collider = &mut registry.model.colliders[slot as usize];
            let unused = || (counter_of(&self.retired_colliders, slot, self.colliders.len()), 0.0);
            (collider.revision, collider.threshold) = self.colliders.get(slot as usize).copied().unwrap_or_else(unused);
            registry.collider_edits.push(slot);
        }
        registry.free_bodies = free_list(&self.free_bodies, self.bodies.len()..registry.slots.len());
        registry.free_colliders = free_list(&self.free_colliders, self.colliders.len()..registry.model.colliders.len());
        (registry.constraints, registry.has_stale_volume) = (self.constraints.clone(), false);
        copy_whole_parts(&self.model, &mut registry.model);
        registry.renew_table();
        registry.changes.mark_all_that_moves(&registry.model);
        Ok(())
    }
}
