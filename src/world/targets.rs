//! Kinematic bodies that move by target poses.

use super::World;
use crate::state::Edit;
use crate::{BodyHandle, BodyKind, Error, Result, limits};
use glam::{Quat, Vec3};
use std::{collections::BTreeMap, ops::RangeInclusive};

/// By slot.
#[derive(Default, Clone)]
pub struct Targets {
    /// Where a body is to be after the next steps, or `None` once it has got there and is yet to be stopped.
    pub next: BTreeMap<u32, Option<(Vec3, Quat)>>,
    /// Those whose step a GPU may yet leave out for want of room, each with that step's number.
    pub sent: BTreeMap<u32, (u64, (Vec3, Quat))>,
}

impl Targets {
    /// Returns whether the body is still to be moved or stopped.
    pub fn remove(&mut self, slot: u32) -> bool {
        self.sent.remove(&slot);
        self.next.remove(&slot).is_some()
    }

    pub fn note_sent(&mut self, steps: RangeInclusive<u64>) {
        self.next.retain(|&slot, target| {
            if let Some(pose) = target.filter(|_| steps.start() < steps.end()) {
                self.sent.insert(slot, (*steps.end(), pose));
            }
            target.take().is_some()
        });
    }

    /// Forgets those that were reached, and takes back those whose steps were left out.
    pub fn settle(&mut self, steps: RangeInclusive<u64>) {
        self.sent.retain(|&slot, &mut (step, pose)| {
            if step > *steps.end() {
                self.next.entry(slot).or_default().get_or_insert(pose);
            }
            step > *steps.start() && step <= *steps.end()
        });
    }
}

/// # Moving kinematic bodies
impl World {
    /// Gives a kinematic body the velocities that take it to this pose in the next step, where it then stops.
    ///
    /// Unlike [`set_position`](Self::set_position), this pushes what is in its way and carries what rests on it. A
    /// recording of several steps spreads the move over them all. Setting a velocity cancels it.
    pub fn set_target(&mut self, body: BodyHandle, position: impl Into<Vec3>, rotation: Quat) -> Result<()> {
        let position = position.into();
        limits::within("target position", position, limits::MAX_COORDINATE)?;
        let rotation = limits::unit_rotation("target rotation", rotation)?;
        match self.kind(body)? {
            BodyKind::Kinematic => Ok(_ = self.targets.next.insert(body.slot, Some((position, rotation)))),
            kind => Err(Error::invalid("the kind of a body with a target", format!("{kind:?}"), "Kinematic")),
        }
    }

    /// Turns the targets into edits. Doing so again before a step changes nothing.
    pub(super) fn aim(&mut self, steps: u32) {
        self.targets.settle(self.engine.steps());
        for (&slot, target) in self.targets.next.iter().filter(|_| steps > 0) {
            let time = self.settings.time_step * steps as f32;
            let clamp_motion = Edit::Restrict(Vec3::ZERO, Vec3::ZERO);
            self.engine
                .edit(slot, target.map_or(clamp_motion, |(position, rotation)| Edit::Aim(position, rotation, time)));
        }
    }

    /// A velocity that only served to reach a target ends here too.
    pub(super) fn cancel_target(&mut self, body: BodyHandle) {
        if self.targets.remove(body.slot) {
            self.engine.edit(body.slot, Edit::Restrict(Vec3::ZERO, Vec3::ZERO));
        }
    }
}
