//! Moving kinematic bodies to target poses.

use super::World;
use crate::state::{Edit, Pose};
use crate::{BodyHandle, BodyKind, Error, Result, limits};
use glam::{DVec3, Quat, Vec3};
use std::{collections::BTreeMap, ops::RangeInclusive};

const ZERO_VELOCITY: Edit = Edit::Restrict(Vec3::ZERO, Vec3::ZERO);

/// The kinematic bodies' targets, by body slot.
#[derive(Default, Clone)]
pub struct Targets {
    /// Each body's target for the next steps. `None` means that it has arrived, and still has to be stopped.
    pub next: BTreeMap<u32, Option<Pose>>,
    /// Targets, with their step numbers, whose step a GPU may still drop because a buffer cannot grow.
    pub sent: BTreeMap<u32, (u64, Pose)>,
}

impl Targets {
    /// Forgets a body's target. Returns whether the body still had to be moved or stopped.
    pub fn remove(&mut self, slot: u32) -> bool {
        self.sent.remove(&slot);
        self.next.remove(&slot).is_some()
    }

    /// Marks the targets as sent to the back end. `steps` runs from the steps finished to the steps started.
    pub fn note_sent(&mut self, steps: RangeInclusive<u64>) {
        self.next.retain(|&slot, target| {
            if let Some(pose) = target.filter(|_| steps.start() < steps.end()) {
                self.sent.insert(slot, (*steps.end(), pose));
            }
            target.take().is_some()
        });
    }

    /// Forgets the sent targets that were reached, and restores those whose steps were dropped.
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
    /// Sets a kinematic body's velocities so that it reaches this pose in the next step, and then stops.
    ///
    /// Unlike [`set_position`](Self::set_position), this pushes what is in the way and carries what rests on the body.
    /// A recording of several steps spreads the move over all of them. Setting a velocity cancels the target.
    #[doc(alias("MoveKinematic", "set_next_kinematic_position"))]
    pub fn set_target(&mut self, body: BodyHandle, position: impl Into<Vec3>, rotation: Quat) -> Result<()> {
        self.set_target_f64(body, position.into().as_dvec3(), rotation)
    }

    /// Like [`set_target`](Self::set_target), in full precision. Far out, a target in `f32` would move in jerks.
    pub fn set_target_f64(&mut self, body: BodyHandle, position: impl Into<DVec3>, rotation: Quat) -> Result<()> {
        let position = position.into();
        limits::within("target position", position.as_vec3(), limits::MAX_COORDINATE)?;
        let target = Pose::new(position, limits::unit_rotation("target rotation", rotation)?);
        match self.kind(body)? {
            BodyKind::Kinematic if !self.is_enabled(body)? => Ok(()),
            BodyKind::Kinematic => Ok(_ = self.targets.next.insert(body.slot, Some(target))),
            kind => Err(Error::invalid("the kind of a body with a target", format!("{kind:?}"), "Kinematic")),
        }
    }

    /// Turns the targets into velocity edits. Calling it again before a step changes nothing.
    pub(super) fn aim(&mut self, steps: u32) {
        self.targets.settle(self.engine.steps());
        for (&slot, target) in self.targets.next.iter().filter(|_| steps > 0) {
            let time = self.settings.time_step * steps as f32;
            let edit = target.map_or(ZERO_VELOCITY, |target| Edit::Aim(target, time));
            self.engine.edit(slot, edit);
        }
    }

    /// Cancels a body's target, and zeroes the velocities that were set to reach it.
    pub(super) fn cancel_target(&mut self, body: BodyHandle) {
        if self.targets.remove(body.slot) {
            self.engine.edit(body.slot, ZERO_VELOCITY);
        }
    }
}
