//! Adding, changing, reading and removing joints.

mod kind;
pub mod registry;
mod structures;

use crate::portable::PortableQuat;
use crate::state::{Edit, Motion};
use crate::world::World;
use crate::{BodyHandle, BodyKind, Error, JointAxis, JointDesc, JointFrame, JointHandle, JointState, Motor, Result};
use registry::JointEntry;

/// # Joints
impl World {
    /// Joins the second body to the first, or to the world if that is `None`.
    ///
    /// World-space frames need the bodies' poses, so on a GPU they wait for the queued steps. Local frames never wait.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, JointDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// let lamp = world.add_body(BodyDesc::dynamic(Shape::sphere(0.2)).mass(2.0).position([0.0, 2.0, 0.0]))?;
    /// let cord = world.add_joint(None, lamp, JointDesc::ball([0.0, 3.0, 0.0]))?;
    /// for _ in 0..10 {
    ///     world.step()?;
    /// }
    /// assert!((world.joint_state(cord)?.force.y - 2.0 * 9.81).abs() < 0.01);
    /// # Ok(()) }
    /// ```
    pub fn add_joint(
        &mut self,
        first: impl Into<Option<BodyHandle>>,
        second: BodyHandle,
        desc: JointDesc,
    ) -> Result<JointHandle> {
        let entry = self.check_joint((first.into(), second), desc)?;
        Ok(self.insert_joint(entry))
    }

    /// Adds several joints, and returns their handles in order. If one is invalid, none is added.
    pub fn add_joints(
        &mut self,
        joints: impl IntoIterator<Item = (Option<BodyHandle>, BodyHandle, JointDesc)>,
    ) -> Result<Vec<JointHandle>> {
        let entries = joints.into_iter().map(|(first, second, desc)| self.check_joint((first, second), desc));
        Ok(entries.collect::<Result<Vec<_>>>()?.into_iter().map(|entry| self.insert_joint(entry)).collect())
    }

    /// Validates a joint, and converts its frames to body space.
    fn check_joint(&self, bodies: (Option<BodyHandle>, BodyHandle), mut desc: JointDesc) -> Result<JointEntry> {
        let ends = [bodies.0, Some(bodies.1)];
        ends.into_iter().flatten().try_for_each(|body| self.registry.get(body).map(drop))?;
        if ends[0] == ends[1] {
            return Err(Error::invalid("a joint's pair", format!("{} twice", bodies.1), "two bodies"));
        }
        desc.validate()?;
        if !std::mem::replace(&mut desc.is_local, true) {
            for (frame, body) in desc.frames.iter_mut().zip(ends) {
                let Some(pose) = body.map(|body| self.body(body)).transpose()? else { continue };
                let inverse = pose.rotation.conjugate();
                let (position, rotation) =
                    (inverse.rotate(frame.position - pose.position - pose.residual), inverse * frame.rotation);
                *frame = JointFrame { position, rotation: rotation.normalized() };
            }
        }
        Ok(JointEntry { bodies, desc })
    }

    fn insert_joint(&mut self, entry: JointEntry) -> JointHandle {
        self.wake_ends(entry.bodies);
        self.registry.insert_joint(entry)
    }

    /// Wakes a joint's dynamic bodies. Waking a floor or a resting platform would wake everything on it.
    pub(super) fn wake_ends(&mut self, (first, second): (Option<BodyHandle>, BodyHandle)) {
        // With no dynamic end, a joint still filters sensor overlaps between its bodies, so wake the kinematic ones.
        let is_dynamic = |body| self.kind(body) == Ok(BodyKind::Dynamic);
        let is_idle = first.is_some_and(|first| !is_dynamic(first) && !is_dynamic(second));
        for body in first.into_iter().chain([second]) {
            if self.kind(body) == Ok(if is_idle { BodyKind::Kinematic } else { BodyKind::Dynamic }) {
                self.engine.edit(body.slot, Edit::Wake);
            }
        }
    }

    /// Removes a joint, broken or not. Its handle is stale from now on.
    pub fn remove_joint(&mut self, joint: JointHandle) -> Result<()> {
        self.wake_ends(self.registry.joint(joint)?.bodies);
        super::release_joint(self, joint);
        self.registry.remove_joint(joint.slot);
        Ok(())
    }

    /// Replaces a joint's description, but not its bodies. To change one field, edit a copy of [`joint`](Self::joint).
    pub fn set_joint(&mut self, joint: JointHandle, desc: JointDesc) -> Result<()> {
        let bodies = self.registry.joint(joint)?.bodies;
        let entry = self.check_joint(bodies, desc)?;
        if self.registry.store_joint(joint.slot, joint.generation, entry) {
            self.wake_joint(joint);
        }
        Ok(())
    }

    /// Disables or enables a joint: see [`JointDesc::enabled`]. Once enabled, it pulls its bodies back into place.
    pub fn set_joint_enabled(&mut self, joint: JointHandle, enabled: bool) -> Result<()> {
        self.set_joint(joint, self.joint(joint)?.clone().enabled(enabled))
    }

    /// Wakes the bodies of a changed joint. A disabled one passes on no wake, so the joints geared to it need their own.
    pub(in crate::world) fn wake_joint(&mut self, joint: JointHandle) {
        let geared = self.registry.constraints.gears.of_joint(joint.slot).into_iter().map(|(other, _)| other);
        for slot in geared.chain([joint.slot]) {
            if let Some(entry) = &self.registry.constraints.joints.entries[slot as usize] {
                self.wake_ends(entry.bodies);
            }
        }
    }

    /// Sets one of a joint's motors, or removes it with `None`. This never waits.
    pub fn set_motor(&mut self, joint: JointHandle, axis: JointAxis, motor: impl Into<Option<Motor>>) -> Result<()> {
        self.set_joint(joint, self.joint(joint)?.clone().motor(axis, motor))
    }

    /// A joint's description, with local frames.
    pub fn joint(&self, joint: JointHandle) -> Result<&JointDesc> {
        Ok(&self.registry.joint(joint)?.desc)
    }

    /// A joint's two bodies. The first is `None` for the world.
    pub fn joint_bodies(&self, joint: JointHandle) -> Result<(Option<BodyHandle>, BodyHandle)> {
        Ok(self.registry.joint(joint)?.bodies)
    }

    /// Every joint. Until one is removed, they are in the order in which they were added.
    pub fn joints(&self) -> impl Iterator<Item = JointHandle> {
        let slots = 0..self.registry.model.constraints.joints.len() as u32;
        slots.map(|slot| self.registry.joint_handle(slot)).filter(|handle| handle.generation != 0)
    }

    /// The joints attached to a body.
    pub fn joints_of(&self, body: BodyHandle) -> Result<Vec<JointHandle>> {
        self.registry.get(body)?;
        Ok(self.registry.constraints.joints.of_body(body.slot).map(|slot| self.registry.joint_handle(slot)).collect())
    }

    /// A joint's coordinates and reaction, after every step and edit so far. On a GPU this waits for the queued steps.
    pub fn joint_state(&self, joint: JointHandle) -> Result<JointState> {
        let desc = self.joint(joint)?;
        self.engine.read_caches(|motion| self.measure(motion, joint.slot, desc))
    }

    fn measure(&self, motion: &Motion, slot: u32, desc: &JointDesc) -> JointState {
        let joint = &self.registry.model.constraints.joints[slot as usize];
        let cache = joint.cache(motion.caches.joints.get(slot as usize));
        let mut state = JointState::between(desc, joint.bodies().map(|body| *motion.pose(body)), cache.twist);
        if cache.broken != 0 {
            (state.is_broken, state.gap) = (true, 0.0);
        } else if joint.is_disabled() {
            state.gap = 0.0;
        } else if !joint.bodies().iter().any(|&body| motion.is_disabled(body)) {
            (state.force, state.torque) = (cache.force, cache.torque);
        }
        state
    }
}
