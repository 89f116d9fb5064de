//! The gears' descriptions, kept in sync with the model and with their joints.

use crate::portable::rotation_arc;
use crate::state::{GEAR_ANGLE, GEAR_LENGTH, GEAR_OFFSET, Gear, GearSide};
use crate::world::registry::Registry;
use crate::{Error, GearDesc, JointAxis, JointDesc, JointHandle, Result};
use bytemuck::Zeroable;
use glam::Vec3;
use std::collections::BTreeMap;

/// The axes that a gear can couple are three linear ones, three angular ones, and last a rope's length.
pub const ROPE: u32 = 6;

#[derive(Debug, Clone, Default)]
pub struct Gears {
    /// By slot.
    pub entries: Vec<Option<GearEntry>>,
    pub free: Vec<u32>,
    /// The slot of the gear between two joints' slots, each pair both ways round.
    pub by_joints: BTreeMap<[u32; 2], u32>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GearEntry {
    pub joints: [u32; 2],
    /// Each joint's coupled axis: see `ROPE`. It stays if the joint is changed later.
    pub axes: [u32; 2],
    pub desc: GearDesc,
}

impl GearEntry {
    pub fn validate(&self) -> Result<()> {
        self.desc.validate()?;
        if self.axes == [ROPE; 2] && self.desc.ratio > 0.0 {
            let expected = "negative, since one rope shortens as the other lengthens";
            return Err(Error::invalid(
                "the ratio of a gear between two ropes",
                format!("{:?}", self.desc.ratio),
                expected,
            ));
        }
        Ok(())
    }

    /// See `Gear::sign`.
    fn sign(&self) -> f32 {
        match self.axes {
            [_, ROPE] => -1.0,
            [ROPE, _] => self.desc.ratio.signum(),
            _ => 0.0,
        }
    }
}

impl Gears {
    /// For each gear on a joint: the other joint's slot, and the gear's slot.
    pub fn of_joint(&self, joint: u32) -> Vec<(u32, u32)> {
        self.by_joints.range([joint, 0]..=[joint, u32::MAX]).map(|(&[_, other], &slot)| (other, slot)).collect()
    }

    pub fn between(&self, first: u32, second: u32) -> Option<usize> {
        self.by_joints.get(&[first, second]).map(|&slot| slot as usize)
    }
}

/// The one axis that a hinge or a slider leaves unlocked, or `ROPE` for a joint that locks none and gives its length a range.
pub fn free_axis(handle: JointHandle, desc: &JointDesc) -> Result<u32> {
    let (limits, axes) = (desc.plain_limits(), JointAxis::LINEAR.into_iter().chain(JointAxis::ANGULAR));
    let free: Vec<_> =
        (0..ROPE).zip(axes).filter(|&(_, axis)| !limits[axis as usize].is_some_and(|it| it.is_lock())).collect();
    let is_rope =
        limits[JointAxis::Distance as usize].is_some_and(|it| it.min < it.max) && desc.distance_axes == [true; 3];
    match free[..] {
        [(axis, _)] => Ok(axis),
        [_, _, _, _, _, _] if is_rope => Ok(ROPE),
        _ => {
            let found = format!("{handle}, with {} axes unlocked", free.len());
            Err(Error::invalid("a gear's joint", found, "a hinge or a slider, with one, or a rope"))
        }
    }
}

impl Registry {
    /// Adds, replaces or removes the gear between two joints. Returns whether that is a change.
    pub fn set_gear(&mut self, [first, second]: [u32; 2], entry: Option<GearEntry>) -> bool {
        let gears = &mut self.constraints.gears;
        let old = gears.between(first, second);
        if old.and_then(|slot| gears.entries[slot]) == entry {
            return false;
        }
        if let Some(slot) = old {
            _ = [[first, second], [second, first]].map(|pair| gears.by_joints.remove(&pair));
            gears.entries[slot] = None;
            gears.free.push(slot as u32);
            if gears.by_joints.is_empty() {
                // A snapshot leaves out a section with no gear, and its world then hands out slots from zero.
                gears.free.sort_unstable_by(|a, b| b.cmp(a));
            }
            self.write_gear(slot as u32, Gear::zeroed());
        }
        if let Some(entry) = entry {
            let slot = self.constraints.gears.free.pop().unwrap_or_else(|| {
                self.constraints.gears.entries.push(None);
                self.model.constraints.gears.push(Gear::zeroed());
                self.model.constraints.gears.len() as u32 - 1
            });
            let generation = self.constraints.next_generation();
            self.fill_gear(slot, generation, entry);
        }
        true
    }

    /// Writes a gear's record from its joints as they are now.
    pub fn fill_gear(&mut self, slot: u32, generation: u32, entry: GearEntry) {
        let [first, second] = self.gear_sides(entry);
        // What voids a joint's cached forces, such as another mass, voids the gear's too.
        let [a, b] = entry.joints.map(|joint| self.model.constraints.joints[joint as usize].revision);
        let (gears, revision) = (&mut self.constraints.gears, a.wrapping_add(b));
        gears.by_joints.extend([([first.joint, second.joint], slot), ([second.joint, first.joint], slot)]);
        gears.entries[slot as usize] = Some(entry);
        self.write_gear(
            slot,
            Gear { first, second, ratio: entry.desc.ratio, generation, revision, sign: entry.sign() },
        );
    }

    pub fn gear_sides(&self, entry: GearEntry) -> [GearSide; 2] {
        [0, 1].map(|side| self.gear_side(entry.joints[side], entry.axes[side]))
    }

    fn gear_side(&self, joint: u32, axis: u32) -> GearSide {
        let record = &self.model.constraints.joints[joint as usize];
        let ([body_a, body_b], disabled) = (record.bodies(), record.is_disabled().into());
        let entry = self.constraints.joints.entries[joint as usize].as_ref();
        let [a, b] = entry.map(|entry| entry.desc.frames).unwrap_or_default();
        let to_axis = rotation_arc(Vec3::X, Vec3::AXES[axis as usize % 3]);
        let coordinate = [GEAR_OFFSET, GEAR_ANGLE, GEAR_LENGTH][axis as usize / 3];
        let (frame_a, frame_b) = (a.rotation * to_axis, b.rotation * to_axis);
        let (anchor_a, anchor_b) = (a.position, b.position);
        GearSide { anchor_a, body_a, anchor_b, body_b, frame_a, frame_b, joint, coordinate, disabled, spare: 0 }
    }

    fn write_gear(&mut self, slot: u32, gear: Gear) {
        if std::mem::replace(&mut self.model.constraints.gears[slot as usize], gear) != gear {
            self.changes.constraints.gears.push(slot);
        }
    }
}
