//! A loaded file's spring bones. They are stepped after its animations and bodies, and affect neither.

use super::rig::Rig;
use super::{Loaded, NodeRef};
use crate::io::{Document, Pose, Transform, Warning};
use crate::spring::{Mount, RigDesc, RigHandle, Springs};
use crate::{Error, Result, World};

/// If a looping animation's start and end are further apart than this, m, the bones are reset at the loop point.
const SEAM: f32 = 0.01;

/// The nodes whose transforms the spring bones depend on.
pub fn anchors(desc: &RigDesc) -> impl Iterator<Item = usize> {
    let chains = desc.chains.iter().flat_map(|chain| chain.joints.iter().map(|joint| joint.node).chain(chain.center));
    chains.chain(desc.colliders.iter().filter_map(|c| if let Mount::Node(node) = c.mount { Some(node) } else { None }))
}

/// Warns of each rigid-body collider that is on or below a spring bone.
pub fn check_colliders(document: &Document, desc: &RigDesc, rig: &Rig, warnings: &mut Vec<Warning>) -> Result<()> {
    let mut is_swung = vec![false; document.nodes().len()];
    desc.chains.iter().for_each(|chain| is_swung[chain.joints[0].node] = true);
    for &node in document.order() {
        is_swung[node] |= document.nodes()[node].parent.is_some_and(|parent| is_swung[parent]);
    }
    for node in rig.bodies.iter().flat_map(|body| &body.parts).map(|part| part.node).filter(|&node| is_swung[node]) {
        let message = format!("{} is on a spring bone, but its collider does not swing", document.label(node));
        warnings.push(document.node_json(node)?.warning(message));
    }
    Ok(())
}

/// # Spring bones
impl Loaded {
    /// The file's spring bones, if it has any: one rig, whose nodes have the file's indices.
    pub fn springs(&self) -> Option<&Springs> {
        self.play.springs()
    }

    /// The spring bones, mutably, to tune or reset them, or to bind their buffer.
    pub fn springs_mut(&mut self) -> Option<&mut Springs> {
        self.play.springs_mut()
    }

    /// The handle of the file's rig in [`springs`](Self::springs).
    pub fn rig(&self) -> Option<RigHandle> {
        self.play.rigs().first().copied().filter(|&rig| self.springs().is_some_and(|springs| springs.contains(rig)))
    }

    /// Overrides a node's local transform, and any animation of it. `None` removes the override.
    ///
    /// It shows in [`pose`](Self::pose), and spring bones react from the next [`drive`](Self::drive). No body moves.
    pub fn set_local<'a>(&mut self, node: impl Into<NodeRef<'a>>, local: Option<Transform>) -> Result<()> {
        let node = node.into();
        let index = self.index(node).ok_or_else(|| Error::invalid("the node", format!("{node:?}"), "in the file"))?;
        match local {
            Some(local) => self.posed.insert(index, local.validated()?),
            None => self.posed.remove(&index),
        };
        Ok(())
    }

    /// The pose from the animations and [`set_local`](Self::set_local), plus the spring bones' rotations if `swings`.
    pub(super) fn posed_at(&self, time: f64, swings: bool) -> Result<Pose> {
        let document = self.model().document();
        let mut locals = self.model().rig.locals_in_lap(document, time, time);
        self.posed.iter().for_each(|(&node, &local)| locals[node] = local);
        let stepped = self.springs().filter(|springs| swings && springs.stats().steps > 0);
        if let Some((springs, rig)) = stepped.zip(self.rig()) {
            for (node, _) in springs.tunings(rig)? {
                locals[node].rotation = springs.swung_pose(rig, node)?.rotation;
            }
        }
        Ok(Pose::new(document, locals))
    }

    /// Steps the spring bones from the current animation time to `next`.
    pub(super) fn step_springs(&mut self, world: &World, next: f64) -> Result<()> {
        let Some(rig) = self.rig() else { return Ok(()) };
        let (mut pose, jumps) = (self.posed_at(next, false)?, self.jumps_before(next));
        if self.needs.poses_for_springs {
            self.read_bodies(world, &mut pose)?;
        }
        let Some(springs) = self.play.springs_mut() else { return Ok(()) };
        for (node, &local) in pose.locals().iter().enumerate() {
            let set = springs.set_pose(rig, node, local);
            set.or_else(|error| Err(self.model.document.node_json(node)?.error(error)))?;
        }
        if jumps {
            springs.reset(rig)?;
        }
        springs.keep_up_with(world)
    }

    /// Whether an animation loops before `next`, and makes an anchor of the spring bones jump.
    fn jumps_before(&self, next: f64) -> bool {
        let (rig, document) = (&self.model.rig, &*self.model.document);
        if !rig.laps_between(document, self.time, next) {
            return false;
        }
        let (end, start) = (rig.pose_in_lap(document, next, self.time), rig.pose_in_lap(document, self.time, next));
        let mut anchors = self.model.avatar.rig.iter().flat_map(anchors);
        anchors.any(|node| end.worlds[node].w_axis.distance(start.worlds[node].w_axis) > SEAM)
    }
}
