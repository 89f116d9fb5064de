//! The joints' handles and descriptions, kept in sync with the model.

use crate::state::{HAS_JOINT, Joint, NONE, Plans, slots::Slots};
use crate::world::{constraints::joint_changed, registry::Registry};
use crate::{BodyHandle, Error, JointDesc, JointHandle, Result};
use bytemuck::Zeroable;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Default)]
pub struct Joints {
    /// The joints, by slot.
    pub entries: Vec<Option<JointEntry>>,
    pub free: Vec<u32>,
    /// `[body slot, joint slot]` for each end of each joint.
    pub ends: BTreeSet<[u32; 2]>,
    /// The slots of joints that have ever been breakable. A break event may arrive after `set_joint` lifts the limit.
    pub once_breakable: Slots,
    /// Removed joints whose break events may still arrive, each with the first epoch in which it was gone.
    pub retired: BTreeMap<JointHandle, (JointEntry, u64)>,
    /// The bodies whose structures must be planned again, because a weld, a joint's rows or a body's kind changed.
    pub stale_bodies: BTreeSet<u32>,
    pub plans: Plans,
}

#[derive(Debug, Clone)]
pub struct JointEntry {
    pub bodies: (Option<BodyHandle>, BodyHandle),
    /// The description, with local frames.
    pub desc: JointDesc,
}

impl Joints {
    /// The slots of a body's joints.
    pub fn of_body(&self, body: u32) -> impl Iterator<Item = u32> {
        self.ends.range([body, 0]..=[body, NONE]).map(|end| end[1])
    }
}

impl Registry {
    pub fn joint(&self, handle: JointHandle) -> Result<&JointEntry> {
        let slot = handle.slot as usize;
        let record = self.model.constraints.joints.get(slot).filter(|joint| joint.generation == handle.generation);
        let record = record.filter(|_| self.origin.fits(handle.origin));
        record.and_then(|_| self.constraints.joints.entries[slot].as_ref()).ok_or(Error::StaleJoint(handle))
    }

    pub fn joint_handle(&self, slot: u32) -> JointHandle {
        JointHandle { slot, generation: self.model.constraints.joints[slot as usize].generation, origin: self.origin }
    }

    pub fn insert_joint(&mut self, entry: JointEntry) -> JointHandle {
        let slot = self.constraints.joints.free.pop().unwrap_or_else(|| {
            self.constraints.joints.entries.push(None);
            self.model.constraints.joints.push(Joint::zeroed());
            self.model.constraints.joints.len() as u32 - 1
        });
        let generation = self.constraints.next_generation();
        self.fill_joint(slot, generation, entry);
        self.joint_handle(slot)
    }

    /// Puts a joint into an empty slot.
    pub fn fill_joint(&mut self, slot: u32, generation: u32, entry: JointEntry) {
        self.store_joint(slot, generation, entry);
        self.attach_joint(slot, true);
    }

    /// Writes a joint's description and record. Returns whether that changes anything for the back end.
    pub fn store_joint(&mut self, slot: u32, generation: u32, entry: JointEntry) -> bool {
        let old = self.model.constraints.joints[slot as usize];
        let new = Joint::new([entry.bodies.0.map_or(NONE, BodyHandle::slot), entry.bodies.1.slot], &entry.desc);
        let is_disabled = self.is_joint_disabled(&entry);
        let new = if is_disabled { new.disabled() } else { new };
        // Warm-start forces are stored per joint axis, so a change of frames invalidates them.
        let revision =
            old.revision.wrapping_add((new.frames() != old.frames() || is_disabled != old.is_disabled()).into());
        let ignores = new.body_a != NONE && self.ignore(new.bodies(), slot, !entry.desc.collide && !is_disabled);
        self.constraints.joints.entries[slot as usize] = Some(entry);
        self.write_joint(slot, Joint { generation, revision, ..new }) | ignores
    }

    pub fn is_joint_disabled(&self, JointEntry { bodies, desc }: &JointEntry) -> bool {
        let is_disabled = |body: BodyHandle| self.model.bodies[body.slot as usize].disabled != 0;
        !desc.enabled || bodies.0.is_some_and(is_disabled) || is_disabled(bodies.1)
    }

    pub fn remove_joint(&mut self, slot: u32) {
        let (handle, joints) = (self.joint_handle(slot), &mut self.constraints.joints);
        let may_have_broken = joints.once_breakable.set(slot, false);
        let entry = joints.entries[slot as usize].take().filter(|_| may_have_broken);
        joints.retired.extend(entry.map(|entry| (handle, (entry, self.model.epoch))));
        joints.free.push(slot);
        self.ignore(self.model.constraints.joints[slot as usize].bodies(), slot, false);
        self.attach_joint(slot, false);
        self.write_joint(slot, Joint::zeroed());
    }

    fn attach_joint(&mut self, slot: u32, is_attached: bool) {
        let joints = &mut self.constraints.joints;
        for body in self.model.constraints.joints[slot as usize].bodies().into_iter().filter(|&body| body != NONE) {
            _ = if is_attached { joints.ends.insert([body, slot]) } else { joints.ends.remove(&[body, slot]) };
            let jointed = &mut self.model.bodies[body as usize].jointed;
            *jointed = if joints.of_body(body).next().is_some() { HAS_JOINT.max(*jointed) } else { 0 };
            self.changes.bodies.push(body);
            self.body_edits.push(body);
        }
    }

    /// Has the structures at both ends of a joint planned again.
    pub fn mark_stale(&mut self, joint: Joint) {
        let bodies = joint.bodies().into_iter().filter(|&body| body != NONE && joint.generation != 0);
        self.constraints.joints.stale_bodies.extend(bodies);
    }

    pub(super) fn write_joint(&mut self, slot: u32, new: Joint) -> bool {
        let record = &mut self.model.constraints.joints[slot as usize];
        let new = if new.generation == 0 {
            new
        } else {
            Joint { articulated: record.articulated, bounded: record.bounded, ..new }
        };
        let old = std::mem::replace(record, new);
        if new != old {
            let count = &mut self.model.features.breakable;
            *count = *count + usize::from(new.is_breakable()) - usize::from(old.is_breakable());
            let [before, after] = [old, new].map(|it| usize::from(it.is_breakable() && it.is_weld()));
            self.model.features.breakable_welds = self.model.features.breakable_welds + after - before;
            if new.is_breakable() {
                self.constraints.joints.once_breakable.set(slot, true);
            }
            let rows = |it: Joint| it.is_firm().then(|| (it.locks(), it.bounded_rows()));
            if old.is_weld() || new.is_weld() || rows(old) != rows(new) {
                self.mark_stale(old);
                self.mark_stale(new);
            }
            self.changes.constraints.joints.push(slot);
            joint_changed(self, slot);
        }
        new != old
    }
}
