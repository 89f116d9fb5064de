//! The registry's joints and wheels: their handles and descriptions, kept in step with the model.

pub mod joint;
pub mod snapshot;
pub mod wheel;

use super::registry::Registry;
use crate::state::constraints::weld;
use crate::state::{DYNAMIC, Joint, NONE, Wheel};
use crate::{BodyHandle, Controls, Error, JointDesc, JointHandle, Result};
use bytemuck::Zeroable;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Default)]
pub struct ConstraintRegistry {
    /// By slot.
    pub joints: Vec<Option<JointEntry>>,
    pub free_joints: Vec<u32>,
    /// A body's slot and a joint's, for each end.
    pub ends: BTreeSet<[u32; 2]>,
    /// Joints that were removed, each with the first epoch without it. Their events may still come.
    pub retired: BTreeMap<JointHandle, (JointEntry, u64)>,
    /// By the slot of the body.
    pub vehicles: BTreeMap<u32, Vehicle>,
    pub free_wheels: Vec<u32>,
    /// How many joints and wheels there have been. It wraps round, and skips zero.
    pub generations: u32,
    /// The trees of welds are behind the joints or the bodies.
    pub stale_welds: bool,
}

#[derive(Debug, Clone)]
pub struct JointEntry {
    pub bodies: (Option<BodyHandle>, BodyHandle),
    /// With local frames.
    pub desc: JointDesc,
}

#[derive(Debug, Clone, Default)]
pub struct Vehicle {
    /// The slot of each wheel.
    pub wheels: Vec<u32>,
    pub controls: Controls,
}

impl ConstraintRegistry {
    fn next_generation(&mut self) -> u32 {
        self.generations = self.generations.wrapping_add(1).max(1);
        self.generations
    }

    /// The slots of a body's joints.
    pub fn joints_of(&self, body: u32) -> impl Iterator<Item = u32> {
        self.ends.range([body, 0]..=[body, NONE]).map(|end| end[1])
    }
}

impl Registry {
    pub fn joint(&self, handle: JointHandle) -> Result<&JointEntry> {
        let slot = handle.slot as usize;
        let record = self.model.joints.get(slot).filter(|joint| joint.generation == handle.generation);
        record.and_then(|_| self.constraints.joints[slot].as_ref()).ok_or(Error::StaleJoint(handle))
    }

    pub fn joint_handle(&self, slot: u32) -> JointHandle {
        JointHandle { slot, generation: self.model.joints[slot as usize].generation }
    }

    pub fn insert_joint(&mut self, fitted: JointEntry) -> JointHandle {
        let slot = self.constraints.free_joints.pop().unwrap_or_else(|| {
            self.constraints.joints.push(None);
            self.model.joints.push(Joint::zeroed());
            self.model.joints.len() as u32 - 1
        });
        self.store_joint(slot, Some(fitted));
        self.joint_handle(slot)
    }

    pub fn remove_joint(&mut self, slot: u32) {
        self.store_joint(slot, None);
        self.constraints.free_joints.push(slot);
    }

    /// Fills, changes or empties a slot. Returns whether that changes anything for the back end.
    pub fn store_joint(&mut self, slot: u32, fitted: Option<JointEntry>) -> bool {
        let (old, handle) = (self.model.joints[slot as usize], self.joint_handle(slot));
        let new = fitted.as_ref().map_or(Joint::zeroed(), |JointEntry { bodies, desc }| {
            let new = Joint::new([bodies.0.map_or(NONE, BodyHandle::slot), bodies.1.slot], desc);
            let generation = if old.generation == 0 { self.constraints.next_generation() } else { old.generation };
            // Loads are kept by coordinate, and mean something else in other frames.
            let revision = old.revision.wrapping_add((new.frames() != old.frames()).into());
            Joint { generation, revision, ..new }
        });
        let (is_there, parts) = (fitted.is_some(), fitted.as_ref().is_some_and(|fitted| !fitted.desc.collide));
        let before = std::mem::replace(&mut self.constraints.joints[slot as usize], fitted);
        if let Some(before) = before.filter(|_| !is_there) {
            self.constraints.retired.insert(handle, (before, self.model.epoch));
        }

        let bodies = if is_there { new.bodies() } else { old.bodies() };
        let ignoring = bodies[0] != NONE && self.ignore(bodies, slot, parts);
        for body in bodies.into_iter().filter(|&body| body != NONE && old.generation != new.generation) {
            let ends = &mut self.constraints.ends;
            _ = if is_there { ends.insert([body, slot]) } else { ends.remove(&[body, slot]) };
            self.model.bodies[body as usize].jointed = self.constraints.joints_of(body).next().is_some().into();
            self.changes.bodies.push(body);
        }
        if new != old {
            self.model.joints[slot as usize] = new;
            self.model.features.breakable =
                self.model.features.breakable + usize::from(new.is_breakable()) - usize::from(old.is_breakable());
            self.constraints.stale_welds |= old.is_weld() || new.is_weld();
            self.changes.joints.push(slot);
        }
        ignoring || new != old
    }

    /// After a change of a body's kind, mass or locks. Forces that were carried for another mass would kick it.
    pub fn void_joints_of(&mut self, body: u32) {
        for slot in self.constraints.joints_of(body).collect::<Vec<_>>() {
            let joint = &mut self.model.joints[slot as usize];
            joint.revision = joint.revision.wrapping_add(1);
            self.constraints.stale_welds |= joint.is_weld();
            self.changes.joints.push(slot);
        }
    }

    pub fn update_welds(&mut self) {
        if std::mem::take(&mut self.constraints.stale_welds) {
            self.model.members = weld::members(&self.model.bodies, &self.model.joints);
            self.model.welded = weld::inverse_masses(&self.model.bodies, &self.model.members);
            self.changes.members = true;
        }
    }

    /// Brings a body's wheels up to date with its description, or with its removal. Returns whether any changed.
    pub fn store_wheels(&mut self, body: u32) -> bool {
        let descs = self.get(self.handle(body)).map(|entry| entry.desc.wheels.clone()).unwrap_or_default();
        let Vehicle { mut wheels, controls } = self.constraints.vehicles.remove(&body).unwrap_or_default();
        let (record, freed) = (self.model.bodies[body as usize], wheels.split_off(descs.len().min(wheels.len())));
        let mut changed = freed.iter().fold(false, |changed, &slot| self.write_wheel(slot, Wheel::zeroed()) | changed);
        self.constraints.free_wheels.extend(freed);
        wheels.resize_with(descs.len(), || {
            self.constraints.free_wheels.pop().unwrap_or_else(|| {
                self.model.wheels.push(Wheel::zeroed());
                self.model.wheels.len() as u32 - 1
            })
        });
        for (&slot, desc) in wheels.iter().zip(&descs) {
            let generation = match self.model.wheels[slot as usize].generation {
                _ if record.kind != DYNAMIC => 0,
                0 => self.constraints.next_generation(),
                generation => generation,
            };
            let wheel = Wheel { generation, ..Wheel::new(desc, body, &record) };
            changed |= self.write_wheel(slot, wheel.driven(&controls, desc, &descs));
        }
        if !wheels.is_empty() {
            self.constraints.vehicles.insert(body, Vehicle { wheels, controls });
        }
        changed
    }

    fn write_wheel(&mut self, slot: u32, wheel: Wheel) -> bool {
        let changed = std::mem::replace(&mut self.model.wheels[slot as usize], wheel) != wheel;
        self.changes.wheels.extend(changed.then_some(slot));
        changed
    }
}
