//! The body registry: each handle's description, and the model's records, which it keeps in sync with them.

use super::colliders::ColliderIds;
use super::constraints::{self, ConstraintRegistry};
use super::owners::Owners;
use super::statics::Statics;
use crate::handle::Origin;
use crate::mass::Principal;
use crate::state::{Body, Changes, Collider, DYNAMIC, FREE, KINEMATIC, Model, NONE, Pose, REPLACEMENT, SENSOR, STATIC};
use crate::state::{EditLog, Volume, drawn::Instances, geometry::identity};
use crate::{BodyDesc, BodyHandle, BodyKind, ColliderRef, Error, Part, Result, Shape, limits};
use bytemuck::Zeroable;
use std::collections::BTreeMap;

/// The placeholder shape in a free collider slot.
pub const NO_SHAPE: Shape = Shape::Sphere { radius: 0.0 };
/// Stands for an event threshold that was lowered to zero. A compound's open pair may still be waiting for its begin
/// event, and the back ends report such a pair again only while the threshold is not exactly zero.
pub const LOWERED_TO_ZERO: f32 = -1.0;

#[derive(Debug, Clone, Default)]
pub struct Registry {
    pub origin: Origin,
    pub model: Model,
    pub changes: Changes,
    pub body_edits: EditLog,
    pub collider_edits: EditLog,
    pub instances: Instances,
    pub owners: Owners,
    pub constraints: ConstraintRegistry,
    /// Removed bodies' handles and user data, for fault events that arrive late. Keyed by slot and first epoch gone.
    pub removed_bodies: BTreeMap<(u32, u64), (BodyHandle, u64)>,
    pub statics: Statics,
    /// The numbers of writes to static and to moving colliders. Queries use them as cache keys for their BVHs.
    pub static_writes: u64,
    pub moving_writes: u64,
    /// Whether a volume has changed or gone. What slept in it must wake.
    pub has_stale_volume: bool,
    pub slots: Vec<Slot>,
    pub free_bodies: Vec<u32>,
    pub free_colliders: Vec<u32>,
    /// The generations and the revisions of the slots that `shrink` has retired, the highest slot first.
    pub retired_bodies: Vec<u32>,
    pub retired_colliders: Vec<u32>,
    /// The most bodies that there have been since the world last shrank.
    pub most_bodies: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Slot {
    pub generation: u32,
    pub entry: Option<Entry>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// The pose in here is current only for a static body, and the velocities never are: the back end owns those.
    pub desc: BodyDesc,
    /// `Some` exactly when the body is dynamic.
    pub mass: Option<Principal>,
    /// The slot of each piece of the body's enabled colliders.
    pub colliders: Vec<u32>,
    pub ids: ColliderIds,
}

/// A validated description, which can be stored without failing.
pub struct Checked {
    pub desc: BodyDesc,
    mass: Option<Principal>,
    /// Each enabled piece, with the index of its collider in the description.
    pieces: Vec<(u32, Part)>,
    ids: ColliderIds,
}

impl Checked {
    pub fn new(mut desc: BodyDesc) -> Result<Self> {
        desc.validate()?;
        let (dynamic, mut pieces) = (desc.kind == BodyKind::Dynamic, Vec::with_capacity(desc.colliders.len()));
        let mut disabled = 0;
        for (index, collider) in (0..).zip(&desc.colliders) {
            let is_enabled = desc.enabled && collider.enabled;
            collider
                .pieces(dynamic, &mut |piece| if is_enabled { pieces.push((index, piece)) } else { disabled += 1 })?;
            limits::count("the number of a body's disabled parts", disabled, 0..=limits::MAX_DISABLED_PIECES)?;
        }
        let mass = dynamic.then(|| desc.mass.resolve(&desc.colliders)).transpose()?;
        Ok(Self { desc, mass, pieces, ids: ColliderIds::default() })
    }

    pub fn with_ids(self, ids: ColliderIds) -> Self {
        Self { ids, ..self }
    }
}

impl Registry {
    pub fn len(&self) -> usize {
        self.slots.len() - self.free_bodies.len()
    }

    pub fn get(&self, handle: BodyHandle) -> Result<&Entry> {
        let is_own = |slot: &&Slot| slot.generation == handle.generation && self.origin.fits(handle.origin);
        let slot = self.slots.get(handle.slot as usize).filter(is_own);
        slot.and_then(|slot| slot.entry.as_ref()).ok_or(Error::StaleBody(handle))
    }

    /// The handle of the body that a slot holds now.
    pub fn handle(&self, slot: u32) -> BodyHandle {
        BodyHandle { slot, generation: self.slots[slot as usize].generation, origin: self.origin }
    }

    /// The body that a slot held in an epoch, and its user data as last set.
    pub fn body_during(&self, slot: u32, epoch: u64) -> Option<(BodyHandle, u64)> {
        let now = || self.slots.get(slot as usize)?.entry.as_ref().map(|it| (self.handle(slot), it.desc.user_data));
        self.removed_bodies.range((slot, epoch + 1)..=(slot, u64::MAX)).next().map(|(_, &body)| body).or_else(now)
    }

    pub fn handles(&self) -> impl Iterator<Item = BodyHandle> {
        (0..).zip(&self.slots).filter(|(_, slot)| slot.entry.is_some()).map(|(slot, _)| self.handle(slot))
    }

    pub fn reserve(&mut self, bodies: usize) {
        // Reserving is only a hint, so a failure is not an error.
        let _ = self.slots.try_reserve(bodies);
        let _ = self.model.bodies.try_reserve(bodies);
        let _ = self.model.colliders.try_reserve(bodies);
        let _ = self.model.shapes.try_reserve(bodies);
    }

    pub fn insert(&mut self, body: Checked) -> BodyHandle {
        let slot = self.free_bodies.pop().unwrap_or_else(|| {
            self.slots.push(Slot { generation: self.retired_bodies.pop().unwrap_or(0), entry: None });
            self.model.bodies.push(Body::zeroed());
            self.slots.len() as u32 - 1
        });
        self.store(slot, body);
        self.most_bodies = self.most_bodies.max(self.len());
        self.handle(slot)
    }

    pub fn remove(&mut self, handle: BodyHandle) -> Result<()> {
        let (user_data, slot) = (self.get(handle)?.desc.user_data, handle.slot);
        self.removed_bodies.entry((slot, self.model.epoch)).or_insert((handle, user_data));
        self.vacate(slot, handle.generation.wrapping_add(1));
        constraints::body_changed(self, slot, false);
        let filters: Vec<_> = self.model.ignored.range([slot, 0, 0]..=[slot, NONE, NONE]).copied().collect();
        filters.into_iter().for_each(|[a, b, joint]| _ = self.ignore([a, b], joint, false));
        self.free_bodies.push(slot);
        Ok(())
    }

    /// Empties a body's slot, and frees those of its colliders.
    pub fn vacate(&mut self, slot: u32, generation: u32) {
        let old = std::mem::replace(&mut self.slots[slot as usize], Slot { generation, entry: None });
        self.free(&old.entry.map(|entry| entry.colliders).unwrap_or_default());
        self.write_body(slot, Body::zeroed());
    }

    /// Adds or removes a pair's collision filter, owned by a joint or (`NONE`) by the user. Returns whether it changed.
    pub fn ignore(&mut self, [a, b]: [u32; 2], joint: u32, ignored: bool) -> bool {
        let set = &mut self.model.ignored;
        let update = |pair| if ignored { set.insert(pair) } else { set.remove(&pair) };
        let [changed, _] = [[a, b, joint], [b, a, joint]].map(update);
        if changed {
            self.changes.ignored = true;
            // Mark their colliders as changed, so that the broad phase finds their pairs again.
            let entries = [a, b].into_iter().filter_map(|slot| self.slots[slot as usize].entry.as_ref());
            let moving = entries.filter(|entry| entry.desc.kind != BodyKind::Static);
            self.changes.colliders.extend(moving.flat_map(|entry| &entry.colliders));
        }
        changed
    }

    /// Stores a description in a new or an occupied slot. Returns whether that changes anything for the back end.
    pub fn store(&mut self, slot: u32, Checked { desc, mass, pieces, ids }: Checked) -> bool {
        let changes = |registry: &Self| registry.changes.bodies.len() + registry.changes.colliders.len();
        let (old, changes_before) = (self.slots[slot as usize].entry.take(), changes(self));
        let moved = old.as_ref().is_some_and(|old| Pose::from(&old.desc) != Pose::from(&desc));
        let old_slots = old.map(|old| old.colliders).unwrap_or_default();
        let colliders = self.assign_slots(old_slots, pieces.iter().map(|&(index, _)| ids.of(index)));

        let solid = pieces.iter().filter(|(index, _)| !desc.colliders[*index as usize].sensor);
        let (before, body) = (self.model.bodies[slot as usize], Body::new(&desc, mass, solid.map(|(_, piece)| piece)));
        let listed = |index: usize| colliders.get(index).copied().filter(|_| body.kind == DYNAMIC).unwrap_or(NONE);
        let body = Body { jointed: before.jointed, first_collider: listed(0), ..body };
        for joint in self.constraints.joints.of_body(slot).filter(|_| body.kind != before.kind).collect::<Vec<_>>() {
            self.mark_stale(self.model.constraints.joints[joint as usize]);
        }
        if before != body {
            self.write_body(slot, body);
        }
        let inertial = |b: &Body| (b.kind, b.inverse_mass, b.inverse_inertia, b.axes, b.center, b.locks, b.disabled);
        let has_new_mass = inertial(&before) != inertial(&body);
        let geometry = |c: &Collider| (c.position, c.rotation, c.half, c.radius, c.shape, c.one_way);
        let mut counts = vec![0; desc.colliders.len()];
        pieces.iter().for_each(|&(index, _)| counts[index as usize] += 1);
        for ((&collider_slot, (index, piece)), next) in colliders.iter().zip(pieces).zip((1..).map(listed)) {
            let (old, collider) = (self.model.colliders[collider_slot as usize], &desc.colliders[index as usize]);
            let mut new = Collider::new(collider, &piece, slot, &body);
            (new.revision, new.data, new.pieces, new.next) = (old.revision, old.data, counts[index as usize], next);
            let (body_data, collider_data) = (desc.user_data, collider.user_data);
            let owner = ColliderRef { body: self.handle(slot), index, body_data, collider_data, id: ids.of(index) };
            // An equal shape does not count as a replacement: a restored world has its own copies of the user's shapes.
            let old_shape = &self.model.shapes[collider_slot as usize];
            let replaced = old.kind == FREE
                || (identity(old_shape) != identity(&piece.shape) && *old_shape != piece.shape)
                || self.owners.now(collider_slot).collider_data != collider_data
                || (old.pieces > 1 && new.pieces == 1);
            if new.threshold == 0.0 && old.threshold != 0.0 && !replaced {
                new.threshold = LOWERED_TO_ZERO;
            }
            if replaced || (old.flags ^ new.flags) & SENSOR != 0 {
                new.revision = old.revision.wrapping_add(REPLACEMENT);
            } else if has_new_mass || geometry(&old) != geometry(&new) {
                new.revision = old.edited_revision();
            }
            self.owners.set(collider_slot, (owner, collider.sensor), self.model.epoch);
            let volume =
                collider.volume.as_ref().map(|volume| Volume::new(collider_slot, volume, piece.shape.middle()));
            if self.set_volume(collider_slot, volume, moved || new != old)
                || new != old
                || (moved && new.kind == STATIC)
            {
                self.write_collider(collider_slot, new, piece.shape.clone());
            }
            self.instances.set(
                collider_slot,
                &self.model.colliders[collider_slot as usize],
                &piece,
                [body_data, collider_data],
            );
        }
        if body.kind != STATIC && changes(self) > changes_before {
            self.update_body_seams(&colliders);
        }
        self.body_edits.push(slot);
        self.slots[slot as usize].entry = Some(Entry { desc, mass, colliders, ids });
        constraints::body_changed(self, slot, has_new_mass) | (changes(self) > changes_before)
    }

    /// Sets the volume of a collider, which may itself have changed. Returns whether the volume's record differs.
    fn set_volume(&mut self, slot: u32, new: Option<Volume>, has_changed: bool) -> bool {
        let Model { volumes, colliders, .. } = &mut self.model;
        let is_own = |volume: &Volume| volume.collider == slot;
        let old =
            (colliders[slot as usize].flags & SENSOR != 0).then(|| volumes.iter().copied().find(is_own)).flatten();
        self.has_stale_volume |= old.is_some() && (has_changed || old != new);
        if old != new {
            volumes.retain(|volume| !is_own(volume));
            new.into_iter().for_each(|new| volumes.insert(volumes.partition_point(|it| it.order() < new.order()), new));
            self.renew_table();
        }
        old != new
    }

    /// Sets or clears the values of the pair of materials with this key. Returns whether they differ.
    pub fn set_material_pair(&mut self, key: u32, new: Option<(f32, f32)>) -> bool {
        let Model { material_pairs, features, .. } = &mut self.model;
        let old = material_pairs.remove(&key);
        material_pairs.extend(new.map(|new| (key, new)));
        let bounces =
            |values: Option<(f32, f32)>| usize::from(values.is_some_and(|(_, restitution)| restitution > 0.0));
        features.bouncy = features.bouncy + bounces(new) - bounces(old);
        self.renew_table();
        old != new
    }

    pub fn renew_table(&mut self) {
        self.model.geometry.renew_table(self.model.table_quads(), &mut self.changes.geometry);
    }

    /// Sets a restored body's minimum substeps.
    pub fn restore_min_substeps(&mut self, slot: u32, substeps: u32) -> Result<()> {
        let Some(Entry { desc, .. }) = &mut self.slots[slot as usize].entry else { return Ok(()) };
        desc.min_substeps = BodyDesc::check_min_substeps(substeps).map(|()| substeps)?;
        if self.model.is_dynamic(slot) {
            self.write_body(slot, Body { min_substeps: substeps, ..self.model.bodies[slot as usize] });
        }
        Ok(())
    }

    /// Finds a slot for each piece, given its collider's id. A collider keeps its `old` slots, and the rest are freed.
    fn assign_slots(&mut self, old: Vec<u32>, ids: impl Iterator<Item = u32>) -> Vec<u32> {
        let (mut old, mut unused) = (old.into_iter().peekable(), Vec::new());
        let kept = |id: u32| {
            unused.extend(std::iter::from_fn(|| old.next_if(|&slot| self.owners.now(slot).id < id)));
            old.next_if(|&slot| self.owners.now(slot).id == id).unwrap_or(NONE)
        };
        let mut slots: Vec<_> = ids.map(kept).collect();
        unused.extend(old);
        self.free(&unused);
        slots.iter_mut().filter(|slot| **slot == NONE).for_each(|slot| *slot = self.new_collider());
        slots
    }

    fn new_collider(&mut self) -> u32 {
        self.free_colliders.pop().unwrap_or_else(|| {
            self.model
                .colliders
                .push(Collider { revision: self.retired_colliders.pop().unwrap_or(0), ..Collider::zeroed() });
            self.model.shapes.push(NO_SHAPE);
            self.model.colliders.len() as u32 - 1
        })
    }

    fn free(&mut self, colliders: &[u32]) {
        for &slot in colliders {
            self.set_volume(slot, None, true);
            let revision = self.model.colliders[slot as usize].revision.wrapping_add(REPLACEMENT);
            self.write_collider(slot, Collider { revision, ..Collider::zeroed() }, NO_SHAPE);
            self.instances.remove(slot);
            self.free_colliders.push(slot);
        }
    }

    pub fn write_body(&mut self, slot: u32, body: Body) {
        let old = std::mem::replace(&mut self.model.bodies[slot as usize], body);
        let count = &mut self.model.features.min_substeps;
        *count = *count + usize::from(body.min_substeps > 0) - usize::from(old.min_substeps > 0);
        self.changes.moving |= self.model.moving_bodies.set(slot, body.kind > STATIC);
        self.changes.bodies.push(slot);
        self.body_edits.push(slot);
    }

    pub fn write_collider(&mut self, slot: u32, mut new: Collider, shape: Shape) {
        let Self { model, changes, .. } = self;
        new.data = model.geometry.acquire(&shape, &mut changes.geometry);
        model.features.count(&new, &shape, 1);
        let old = std::mem::replace(&mut model.colliders[slot as usize], new);
        let old_shape = std::mem::replace(&mut model.shapes[slot as usize], shape);
        model.geometry.release(&old_shape);
        model.features.count(&old, &old_shape, -1);
        changes.moving |= model.moving_colliders.set(slot, new.kind > STATIC);
        changes.moving |= model.kinematic_colliders.set(slot, new.kind == KINEMATIC);
        changes.colliders.push(slot);
        self.collider_edits.push(slot);
        self.static_writes += u64::from(old.kind == STATIC || new.kind == STATIC);
        self.moving_writes += u64::from(old.kind.max(new.kind) > STATIC);
        self.statics.stale.extend((old.kind == STATIC || new.kind == STATIC).then_some(slot));
        let is_box = [old, new].iter().any(|it| it.kind == STATIC && it.is_solid_box());
        self.statics.stale_boxes.extend(is_box.then_some(slot));
    }

    /// A static body's pose.
    pub fn fixed_pose(&self, slot: u32) -> Pose {
        let desc = self.slots[slot as usize].entry.as_ref().map(|entry| &entry.desc);
        desc.map_or(Pose::IDENTITY, Pose::from)
    }
}
