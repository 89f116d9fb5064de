//! Handles, and the description behind each. It keeps the model in step with the descriptions.

use crate::mass::Principal;
use crate::spread::Spread;
use crate::state::constants::{FREE, STATIC};
use crate::state::drawn::Instances;
use crate::state::{Body, Changes, Collider, Model, Pose, Spatial};
use crate::{BodyDesc, BodyHandle, BodyKind, Error, Result};
use bytemuck::Zeroable;

#[derive(Debug, Clone, Default)]
pub struct Registry {
    pub model: Model,
    pub changes: Changes,
    pub instances: Instances,
    /// The tree of statics is behind the colliders.
    stale_statics: bool,
    slots: Vec<Slot>,
    free_bodies: Vec<u32>,
    free_colliders: Vec<u32>,
}

#[derive(Debug, Clone, Default)]
struct Slot {
    generation: u32,
    entry: Option<Entry>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// Its pose is current only while the body is static, and its velocities never are: the back end has those.
    pub desc: BodyDesc,
    /// There exactly when the body is dynamic.
    pub mass: Option<Principal>,
    colliders: Vec<u32>,
}

/// A description that has passed every check, so that storing it cannot fail.
pub struct Checked {
    pub desc: BodyDesc,
    mass: Option<Principal>,
}

impl Checked {
    pub fn new(mut desc: BodyDesc) -> Result<Self> {
        desc.validate()?;
        let mass = (desc.kind == BodyKind::Dynamic).then(|| desc.mass.resolve(&desc.colliders)).transpose()?;
        Ok(Self { desc, mass })
    }
}

impl Registry {
    pub fn len(&self) -> usize {
        self.slots.len() - self.free_bodies.len()
    }

    pub fn get(&self, handle: BodyHandle) -> Result<&Entry> {
        let slot = self.slots.get(handle.slot as usize).filter(|slot| slot.generation == handle.generation);
        slot.and_then(|slot| slot.entry.as_ref()).ok_or(Error::StaleBody(handle))
    }

    /// The handle of the body that a slot holds now.
    pub fn handle(&self, slot: u32) -> BodyHandle {
        BodyHandle { slot, generation: self.slots[slot as usize].generation }
    }

    pub fn handles(&self) -> impl Iterator<Item = BodyHandle> {
        (0..).zip(&self.slots).filter(|(_, slot)| slot.entry.is_some()).map(|(slot, _)| self.handle(slot))
    }

    pub fn reserve(&mut self, bodies: usize) {
        // A hint that cannot be met is no error.
        let _ = self.slots.try_reserve(bodies);
        let _ = self.model.bodies.try_reserve(bodies);
        let _ = self.model.colliders.try_reserve(bodies);
    }

    pub fn insert(&mut self, body: Checked) -> BodyHandle {
        let slot = self.free_bodies.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.model.bodies.push(Body::zeroed());
            self.slots.len() as u32 - 1
        });
        self.store(slot, body);
        self.handle(slot)
    }

    pub fn remove(&mut self, handle: BodyHandle) -> Result<()> {
        let colliders = self.get(handle)?.colliders.clone();
        self.free(&colliders);
        self.slots[handle.slot as usize] = Slot { generation: handle.generation.wrapping_add(1), entry: None };
        self.model.bodies[handle.slot as usize] = Body::zeroed();
        self.changes.bodies.push(handle.slot);
        self.free_bodies.push(handle.slot);
        Ok(())
    }

    /// Puts a description into a slot, new or not, and notes what that changes for the back end.
    pub fn store(&mut self, slot: u32, Checked { desc, mass }: Checked) {
        let old = self.slots[slot as usize].entry.take();
        let moved =
            old.as_ref().is_some_and(|old| (old.desc.position, old.desc.rotation) != (desc.position, desc.rotation));
        let mut colliders = old.map(|old| old.colliders).unwrap_or_default();
        self.free(&colliders.split_off(desc.colliders.len().min(colliders.len())));
        colliders.resize_with(desc.colliders.len(), || self.new_collider());

        let body = Body::new(&desc, mass);
        let before = std::mem::replace(&mut self.model.bodies[slot as usize], body);
        if before != body {
            self.changes.bodies.push(slot);
        }
        // Forces that were carried for another mass would kick the body.
        let inertial =
            |body: &Body| (body.kind, body.inverse_mass, body.inverse_inertia, body.axes, body.center, body.locks);
        let geometry = |collider: &Collider| (collider.position, collider.rotation, collider.half, collider.radius);
        for (&collider_slot, collider) in colliders.iter().zip(&desc.colliders) {
            let old = self.model.colliders[collider_slot as usize];
            let mut new = Collider::new(collider, slot, &body, old.revision);
            if old.kind == FREE || inertial(&before) != inertial(&body) || geometry(&old) != geometry(&new) {
                new.revision = old.revision.wrapping_add(1);
            }
            self.instances.set(collider_slot, &new, desc.user_data);
            if new != old || (moved && new.kind == STATIC) {
                self.write(collider_slot, new);
            }
        }
        self.slots[slot as usize].entry = Some(Entry { desc, mass, colliders });
    }

    fn new_collider(&mut self) -> u32 {
        self.free_colliders.pop().unwrap_or_else(|| {
            self.model.colliders.push(Collider::zeroed());
            self.model.colliders.len() as u32 - 1
        })
    }

    fn free(&mut self, colliders: &[u32]) {
        for &slot in colliders {
            let revision = self.model.colliders[slot as usize].revision.wrapping_add(1);
            self.write(slot, Collider { revision, ..Collider::zeroed() });
            self.instances.remove(slot);
            self.free_colliders.push(slot);
        }
    }

    fn write(&mut self, slot: u32, new: Collider) {
        let old = std::mem::replace(&mut self.model.colliders[slot as usize], new);
        self.model.bouncy = self.model.bouncy + usize::from(new.restitution > 0.0) - usize::from(old.restitution > 0.0);
        self.stale_statics |= old.kind == STATIC || new.kind == STATIC;
        self.changes.colliders.push(slot);
    }

    /// Rebuilds the tree of static colliders, if any has changed.
    pub fn update_statics(&mut self) {
        if !std::mem::take(&mut self.stale_statics) {
            return;
        }
        self.changes.statics = true;
        let statics = (0..).zip(&self.model.colliders).filter(|(_, collider)| collider.kind == STATIC);
        let bounds = statics.filter_map(|(slot, collider)| {
            let desc = &self.slots[collider.body as usize].entry.as_ref()?.desc;
            let pose = Pose { position: desc.position, rotation: desc.rotation, ..Pose::IDENTITY };
            Some(collider.swept_bounds(slot, &pose, &Spatial::ZERO, 0.0))
        });
        self.model.statics.rebuild(Spread::Serial, bounds);
    }
}
