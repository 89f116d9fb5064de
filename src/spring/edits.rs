//! Edits between updates: animation, tuning and collider placement.

use super::records::{Input, Local};
use super::{Mount, RigHandle, Springs, Transform, Tuning, check};
use crate::{BodyHandle, BodyState, Error, Observation, Result, World};
use glam::{Quat, Vec3};

/// # Animation
impl Springs {
    /// Moves a rig's root. Its bones trail behind.
    pub fn set_root(&mut self, rig: RigHandle, position: impl Into<Vec3>, rotation: Quat) -> Result<()> {
        let root = self.model.get(rig)?.motion.root;
        let pose = check::placement(position.into(), rotation, self.model.given[root as usize].scale.x)?;
        self.model.give(root, Local::new(pose, Vec3::ZERO));
        Ok(())
    }

    /// Animates a node, in its parent's frame. For a spring bone, this is the pose that it is pulled back to.
    pub fn set_pose(&mut self, rig: RigHandle, node: usize, pose: Transform) -> Result<()> {
        check::index("the node", node, self.model.get(rig)?.links.len())?;
        self.model.set_pose(rig, node, pose.validated()?)
    }

    /// Moves a rig's root together with its bones and their velocities, so that the jump causes no sway.
    pub fn teleport(&mut self, rig: RigHandle, position: impl Into<Vec3>, rotation: Quat) -> Result<()> {
        let scale = self.root(rig)?.scale.x;
        self.jump(rig, check::placement(position.into(), rotation, scale)?)
    }

    /// Changes the model scale about the root, with no sway. The rig's motion scales with it.
    pub fn set_scale(&mut self, rig: RigHandle, scale: f32) -> Result<()> {
        let root = self.root(rig)?;
        self.jump(rig, check::placement(root.translation, root.rotation, scale)?)
    }

    /// Teleports and rescales: transforms the root's input history too, so that the step sees no jump.
    fn jump(&mut self, rig: RigHandle, new: Transform) -> Result<()> {
        let old = self.root(rig)?;
        let (rotation, growth) = (new.rotation * old.rotation.inverse(), new.scale.x / old.scale.x);
        let moved = |local: Local| {
            let position = new.translation + rotation * (local.translation - old.translation) * growth;
            let pose = Transform::at(position).rotation((rotation * local.rotation).normalize()).scale(new.scale);
            Local::new(pose, Vec3::ZERO)
        };
        let motion = &mut self.model.get_mut(rig)?.motion;
        (motion.rotation, motion.growth) = ((rotation * motion.rotation).normalize(), growth * motion.growth);
        motion.lag = rotation * motion.lag * growth;
        let root = motion.root;
        let input = self.model.inputs.edit(root);
        *input = Input { before: moved(input.before), now: moved(input.now) };
        self.model.give(root, Local::new(new, Vec3::ZERO));
        Ok(())
    }

    /// Stops a rig's bones. The next update starts from rest, in the pose that the rig has then.
    pub fn reset(&mut self, rig: RigHandle) -> Result<()> {
        self.model.get_mut(rig)?.motion.resets = 1;
        Ok(())
    }
}

/// # Tuning
///
/// The bones keep their motion.
impl Springs {
    /// Changes one bone's tuning. A chain's first joint shares its tuning with its virtual start.
    pub fn set_tuning(&mut self, rig: RigHandle, node: usize, tuning: Tuning) -> Result<()> {
        tuning.validate()?;
        for bone in self.bones_at(rig, node)?.into_iter().flatten() {
            self.model.nodes.edit(bone).tune(tuning);
        }
        Ok(())
    }

    /// Retunes every bone of a rig, or none if any result is invalid. `change` gets a bone's node and current tuning.
    pub fn tune(&mut self, rig: RigHandle, mut change: impl FnMut(usize, Tuning) -> Tuning) -> Result<()> {
        let changed: Vec<_> = self.tunings(rig)?.map(|(node, old)| (node, change(node, old))).collect();
        changed.iter().try_for_each(|(_, tuning)| tuning.validate())?;
        changed.into_iter().try_for_each(|(node, tuning)| self.set_tuning(rig, node, tuning))
    }

    /// [`Model::bones_at`](super::model::Model::bones_at), with errors for a bad index or a node that is not a bone.
    fn bones_at(&self, handle: RigHandle, node: usize) -> Result<[Option<u32>; 2]> {
        let rig = self.model.get(handle)?;
        check::index("the node", node, rig.links.len())?;
        match self.model.bones_at(rig, node) {
            [None, None] => Err(Error::invalid("the node", node, "a spring bone")),
            bones => Ok(bones),
        }
    }
}

/// # Colliders off the rig
impl Springs {
    /// Moves the frame of a collider whose mount is [`Mount::World`]. That frame starts as the identity.
    pub fn move_collider(
        &mut self,
        rig: RigHandle,
        collider: usize,
        position: impl Into<Vec3>,
        rotation: Quat,
    ) -> Result<()> {
        let rig = self.model.get(rig)?;
        check::index("the collider", collider, rig.mounts.len())?;
        if rig.mounts[collider].0 != Mount::World {
            return Err(Error::invalid("the collider", collider, "one whose mount is the world"));
        }
        let pose = check::placement(position.into(), rotation, 1.0)?;
        self.model.give(self.model.obstacles.part(&rig.obstacles)[collider].node, Local::new(pose, Vec3::ZERO));
        Ok(())
    }

    /// Moves each body-mounted collider to its body's current pose, or turns it off if the body is removed or disabled.
    ///
    /// With such colliders, this waits for a GPU world's steps. [`follow_latest`](Self::follow_latest) does not.
    pub fn follow(&mut self, world: &World) -> Result<()> {
        self.follow_with(|body| world.contains(body).then(|| world.body(body)).transpose())
    }

    /// Like [`follow`](Self::follow), but from [`World::latest`]. A collider whose body is missing there is turned off.
    pub fn follow_latest(&mut self, latest: &Observation) -> Result<()> {
        self.follow_with(|body| Ok(latest.body(body)))
    }

    fn follow_with(&mut self, state: impl Fn(BodyHandle) -> Result<Option<BodyState>>) -> Result<()> {
        for index in 0..self.model.obstacles.len() as u32 {
            let obstacle = *self.model.obstacles.at(index);
            let rig = self.model.rigs[obstacle.rig as usize].as_ref().filter(|rig| rig.obstacles.contains(&index));
            let mount = rig.map(|rig| rig.mounts[(index - rig.obstacles.start) as usize]);
            let Some((Mount::Body(body), kind)) = mount else { continue };
            let state = state(body)?.filter(|state| state.fault.is_none());
            let local = state.map(|b| Local::new(Transform::at(b.position).rotation(b.rotation), Vec3::ZERO));
            let kind = if local.is_some() { kind } else { 0 };
            if kind != obstacle.solid.kind {
                self.model.obstacles.edit(index).solid.kind = kind;
            }
            let Some(now) = local else { continue };
            self.model.give(obstacle.node, now);
            if obstacle.solid.kind == 0 {
                // A re-enabled collider appears in place, with no sweep from its last pose.
                *self.model.inputs.edit(obstacle.node) = Input { before: now, now };
            }
        }
        Ok(())
    }
}
