//! Saves body descriptions, and the slots of bodies, colliders and wheels. Restoring rebuilds the model from them.

use crate::snapshot::{Extended, Reader, Writer, each_once, filled, require, stored};
use crate::state::{Collider, EDITS, FREE, Model, NONE, Wheel};
use crate::world::colliders::ColliderIds;
use crate::world::constraints::wheel::registry::Vehicle;
use crate::world::registry::{Checked, Entry, LOWERED_TO_ZERO, NO_SHAPE, Registry, Slot};
use crate::{BodyDesc, BodyHandle, BodyKind, ColliderDesc, ColliderRef, Controls, Error, ForceVolume, Result, Shape};
use bytemuck::Zeroable;
use glam::Vec3;

struct Saved {
    desc: BodyDesc,
    /// The slots of the body's collider pieces, and of its wheels.
    pieces: Vec<u32>,
    wheels: Vec<u32>,
    controls: Option<Controls>,
}

stored!(Saved { desc, pieces, wheels, controls });

/// What a body needs only if it or a collider is disabled, a collider has been removed, or one has `Rules`.
struct Extension {
    enabled: bool,
    colliders_enabled: Vec<bool>,
    ids: Vec<u32>,
    rules: Vec<Rules>,
}

/// What version 1 lacks of a collider's description.
#[derive(Default, PartialEq)]
struct Rules {
    hit_events: Option<f32>,
    one_way: Option<Vec3>,
    max_impulse: Option<f32>,
    volume: Option<ForceVolume>,
}

stored!(Extension { enabled, colliders_enabled, ids, rules });
stored!(Rules { hit_events, one_way, max_impulse, volume });

impl Extension {
    fn of(Entry { desc, ids, .. }: &Entry) -> Option<Self> {
        let enabled = desc.colliders.iter().map(|collider| collider.enabled);
        let rules = desc.colliders.iter().map(|&ColliderDesc { hit_events, one_way, max_impulse, volume, .. }| Rules {
            hit_events,
            one_way,
            max_impulse,
            volume,
        });
        let has_no_rules = rules.clone().all(|rules| rules == Rules::default());
        let is_plain = desc.enabled && ids.0.is_empty() && has_no_rules && enabled.clone().all(|enabled| enabled);
        (!is_plain).then(|| Self {
            enabled: desc.enabled,
            colliders_enabled: enabled.collect(),
            ids: ids.0.clone(),
            rules: rules.collect(),
        })
    }

    fn restore(self, desc: &mut BodyDesc) -> Result<ColliderIds> {
        let (Self { enabled, colliders_enabled, ids, rules }, count) = (self, desc.colliders.len());
        let counts = [colliders_enabled.len(), rules.len()];
        require(counts == [count; 2], "the counts of flags and rules", counts, "that of the colliders")?;
        let are_valid = ids.is_empty() || ids.len() > count && ids.is_sorted_by(|a, b| a < b);
        require(are_valid, "a count of collider ids", ids.len(), "0, or more than the colliders, in rising order")?;
        desc.enabled = enabled;
        desc.colliders.iter_mut().zip(colliders_enabled).for_each(|(collider, enabled)| collider.enabled = enabled);
        for (it, Rules { hit_events, one_way, max_impulse, volume }) in desc.colliders.iter_mut().zip(rules) {
            (it.hit_events, it.one_way, it.max_impulse, it.volume) = (hit_events, one_way, max_impulse, volume);
        }
        Ok(ColliderIds(ids))
    }
}

pub fn put(writer: &mut Writer, registry: &Registry) {
    let Registry {
        model,
        constraints,
        slots,
        free_bodies,
        free_colliders,
        origin: _,
        changes: _,
        body_edits: _,
        collider_edits: _,
        instances: _,
        owners: _,
        removed_bodies: _,
        statics: _,
        static_writes: _,
        moving_writes: _,
        has_stale_volume: _,
        most_bodies: _,
        retired_colliders: _,
        // These have a named section.
        retired_bodies: _,
    } = registry;
    let Model {
        colliders,
        ignored,
        // These have a named section.
        material_pairs: _,
        // The rest is derived from the descriptions.
        bodies: _,
        shapes: _,
        geometry: _,
        statics: _,
        moving_bodies: _,
        moving_colliders: _,
        kinematic_colliders: _,
        constraints: _,
        members: _,
        looped_structures: _,
        articulations: _,
        path_nodes: _,
        welded: _,
        volumes: _,
        features: _,
        epoch: _,
    } = model;
    writer.list((0..).zip(slots), |writer, (slot, Slot { generation, entry })| {
        let vehicle = constraints.wheels.vehicles.get(&slot).cloned();
        let (wheels, controls) = vehicle.map(|Vehicle { wheels, controls }| (wheels, controls)).unzip();
        let saved = entry.as_ref().map(|Entry { desc, colliders: pieces, mass: _, ids: _ }| Saved {
            desc: desc.clone(),
            pieces: pieces.clone(),
            wheels: wheels.unwrap_or_default(),
            controls,
        });
        writer.put(&(*generation, Extended(saved, entry.as_ref().and_then(Extension::of))));
    });
    [free_bodies, free_colliders, &constraints.wheels.free].into_iter().for_each(|free| writer.put(free));
    // Save how often each slot's manifolds were invalidated. How often its collider was replaced does not matter.
    colliders.iter().for_each(|collider| writer.put(&(collider.revision % EDITS)));
    let lowered = (0_u32..).zip(colliders).filter(|(_, collider)| collider.threshold == LOWERED_TO_ZERO);
    writer.list(lowered, |writer, (slot, _)| writer.put(&slot));
    let by_users = ignored.iter().filter(|&&[a, b, joint]| a < b && joint == NONE);
    writer.list(by_users, |writer, &[a, b, _]| writer.put(&[a, b]));
}

pub fn get(reader: &mut Reader<'_>) -> Result<Registry> {
    let bodies: Vec<(u32, Extended<Saved, Box<Extension>>)> = reader.get()?;
    let (free_bodies, free_colliders, free_wheels): (Vec<u32>, Vec<u32>, Vec<u32>) = reader.get()?;
    let slots = bodies.iter().map(|(_, saved)| saved.0.as_ref());
    let count = each_once("a body's slot", filled(slots.clone()).chain(free_bodies.iter().copied()))?;
    require(count == bodies.len(), "the number of free and used slots of bodies", count, "that of all")?;
    let pieces = slots.clone().flatten().flat_map(|saved| &saved.pieces);
    let pieces = each_once("a collider's slot", pieces.chain(&free_colliders).copied())?;
    let wheels = each_once("a wheel's slot", slots.flatten().flat_map(|it| &it.wheels).chain(&free_wheels).copied())?;

    let mut registry = empty_registry(bodies.iter().map(|&(generation, _)| generation), pieces, wheels);
    for collider in &mut registry.model.colliders {
        collider.revision = reader.get::<u32>()? % EDITS;
    }
    for (slot, (_, Extended(saved, extension))) in (0..).zip(bodies) {
        let Some(mut saved) = saved else { continue };
        let ids = extension.map(|extension| extension.restore(&mut saved.desc)).transpose()?;
        store(&mut registry, slot, saved, ids.unwrap_or_default())?;
    }
    (registry.free_bodies, registry.free_colliders) = (free_bodies, free_colliders);
    registry.constraints.wheels.free = free_wheels;
    for slot in reader.get::<Vec<usize>>()? {
        let collider = registry.model.colliders.get_mut(slot).filter(|it| it.kind != FREE && it.threshold == 0.0);
        let refusal = || Error::invalid("a piece whose least impulse was lowered", slot, "one that has none now");
        collider.ok_or_else(refusal)?.threshold = LOWERED_TO_ZERO;
    }
    for [a, b] in reader.get::<Vec<[u32; 2]>>()? {
        let are_there = a < b && registry.is_filled(a) && registry.is_filled(b);
        require(are_there, "an ignored pair", [a, b], "the slots of two bodies, the lower first")?;
        registry.model.ignored.extend([[a, b, NONE], [b, a, NONE]]);
    }
    Ok(registry)
}

const RETIRED: &str = "retired slots";

pub fn put_retired(writer: &mut Writer, registry: &Registry) {
    if !registry.retired_bodies.is_empty() {
        writer.begin_section(RETIRED);
        writer.put(&registry.retired_bodies);
    }
}

pub fn get_retired(reader: &mut Reader<'_>, registry: &mut Registry) -> Result<()> {
    if reader.has_section(RETIRED) {
        registry.retired_bodies = reader.get()?;
    }
    Ok(())
}

/// A registry with these numbers of slots, all empty.
fn empty_registry(generations: impl Iterator<Item = u32>, pieces: usize, wheels: usize) -> Registry {
    let mut registry = Registry::default();
    registry.slots.extend(generations.map(|generation| Slot { generation, entry: None }));
    registry.most_bodies = registry.slots.len();
    let model = &mut registry.model;
    model.bodies.resize(registry.slots.len(), Zeroable::zeroed());
    (model.colliders, model.shapes) = (vec![Collider::zeroed(); pieces], vec![NO_SHAPE; pieces]);
    model.constraints.wheels = vec![Wheel::zeroed(); wheels];
    let nobody = ColliderRef { body: BodyHandle::from_bits(u64::MAX), index: 0, body_data: 0, collider_data: 0, id: 0 };
    (0..pieces as u32).for_each(|slot| registry.owners.set(slot, (nobody, false), 0));
    registry
}

/// Restores a body. The free lists are primed, so that it gets the same collider and wheel slots as before.
fn store(
    registry: &mut Registry,
    slot: u32,
    Saved { desc, pieces, wheels, controls }: Saved,
    ids: ColliderIds,
) -> Result<()> {
    // A few bytes can refer to a huge shape many times, so count the pieces before creating any.
    let mut count = 0;
    for collider in &desc.colliders {
        let own = piece_count(&collider.shape, desc.kind == BodyKind::Dynamic)?;
        count += if desc.enabled && collider.enabled { own } else { 0 };
        require(count <= pieces.len(), "the number of a body's pieces", count, "that of its slots")?;
    }
    require(count == pieces.len(), "the number of a body's pieces", count, "that of its slots")?;
    let are_consistent = wheels.len() == desc.wheels.len() && controls.is_some() != wheels.is_empty();
    require(are_consistent, "the number of a body's wheels", desc.wheels.len(), "that of its slots, with controls")?;

    registry.free_colliders.extend(pieces.iter().rev());
    registry.constraints.wheels.free.extend(wheels.iter().rev());
    registry.store(slot, Checked::new(desc)?.with_ids(ids));
    registry.owners.forget_before(0);
    controls.into_iter().for_each(|controls| _ = registry.drive(slot, controls));
    Ok(())
}

fn piece_count(shape: &Shape, is_dynamic: bool) -> Result<usize> {
    match shape {
        Shape::Compound(compound) => compound.parts().iter().map(|part| piece_count(&part.shape, is_dynamic)).sum(),
        Shape::Mesh(mesh) if is_dynamic => (mesh.known_decomposition().map(|hulls| hulls.parts().len()))
            .ok_or_else(|| Error::invalid("a dynamic mesh's decomposition", "missing", "there")),
        _ => Ok(1),
    }
}

impl Registry {
    pub fn is_filled(&self, slot: u32) -> bool {
        self.slots.get(slot as usize).is_some_and(|slot| slot.entry.is_some())
    }
}
