//! Bodies, and joints that refer to them by index. Scenes and ragdolls are both built this way.

use crate::portable::PortableQuat;
use crate::state::Pose;
use crate::{BodyDesc, BodyHandle, Error, JointDesc, JointHandle, Result, World, limits};
use glam::{Quat, Vec3};

/// A joint between two of [`Scene::bodies`](crate::scenes::Scene::bodies). World frames refer to the starting poses.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SceneJoint {
    /// The index of its first body, or `None` for the world.
    pub first: Option<usize>,
    /// The index of its second body.
    pub second: usize,
    /// The joint.
    pub desc: JointDesc,
}

impl SceneJoint {
    /// Joins the second body to the first, or to the world if that is `None`.
    pub fn new(first: impl Into<Option<usize>>, second: usize, desc: JointDesc) -> Self {
        Self { first: first.into(), second, desc }
    }

    /// A validated copy, with each joint frame in its body's local space.
    ///
    /// # Errors
    /// If an index is not among these bodies, or if a world would refuse the joint.
    pub fn localized(&self, bodies: &[BodyDesc]) -> Result<Self> {
        if self.first == Some(self.second) {
            return Err(Error::invalid("a joint's pair", format!("body {} twice", self.second), "two bodies"));
        }
        let mut desc = self.desc.clone();
        desc.validate()?;
        for (frame, end) in desc.frames.iter_mut().zip(self.ends()) {
            let Some(body) = end.map(|index| body_at(bodies, "a joint's body", index)).transpose()? else { continue };
            if !desc.is_local {
                limits::within("position", body.position, limits::MAX_COORDINATE)?;
                let undo = limits::unit_rotation("rotation", body.rotation)?.conjugate();
                (frame.position, frame.rotation) =
                    (undo.rotate(frame.position - body.position - body.residual), undo * frame.rotation);
            }
        }
        desc.is_local = true;
        desc.validate().map(|()| Self { desc, ..*self })
    }

    fn ends(&self) -> [Option<usize>; 2] {
        [self.first, Some(self.second)]
    }

    /// The state of a localized joint when the bodies have these poses.
    pub(crate) fn state(&self, pose_of: impl Fn(usize) -> (Vec3, Quat)) -> crate::JointState {
        let poses = self.ends().map(|end| {
            let (position, rotation) = end.map_or((Vec3::ZERO, Quat::IDENTITY), &pose_of);
            Pose { position, rotation, ..Pose::IDENTITY }
        });
        crate::JointState::between(&self.desc, poses, 0.0)
    }
}

pub fn body_at<'a>(bodies: &'a [BodyDesc], name: &'static str, index: usize) -> Result<&'a BodyDesc> {
    bodies.get(index).ok_or_else(|| Error::invalid(name, index, format!("an index under {}", bodies.len())))
}

pub struct Assembly {
    pub bodies: Vec<BodyDesc>,
    pub joints: Vec<SceneJoint>,
}

/// Adds all these bodies and joints to a world, or none if one is refused.
pub fn assemble(
    world: &mut World,
    bodies: &[BodyDesc],
    joints: &[SceneJoint],
) -> Result<(Vec<BodyHandle>, Vec<JointHandle>)> {
    // Once validated, the joints cannot be refused. Adding joints with local frames does not wait for a GPU.
    let joints = joints.iter().map(|joint| joint.localized(bodies)).collect::<Result<Vec<_>>>()?;
    let bodies = world.add_bodies(bodies.iter().cloned())?;
    let joints = joints.into_iter().map(|joint| (joint.first.map(|i| bodies[i]), bodies[joint.second], joint.desc));
    let joints = world.add_joints(joints)?;
    Ok((bodies, joints))
}
