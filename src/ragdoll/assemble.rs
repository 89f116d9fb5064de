//! Builds a ragdoll's bodies and joints from its bones and its pose.

use super::{RagdollDesc, find};
use crate::assembly::{Assembly, SceneJoint};
use crate::portable::PortableQuat;
use crate::{BodyDesc, Error, JointAxis, Motor, Result, Settings, limits};
use glam::{Quat, Vec3};

/// How far a pose may exceed a joint limit, rad. This allows for rounding only.
const POSE_TOLERANCE: f32 = 1e-3;

impl RagdollDesc {
    /// A body for each bone, and a joint for each bone that has a parent, in bone order.
    pub(crate) fn assembly(&self) -> Result<Assembly> {
        let names: Vec<_> = self.bones.iter().map(|bone| bone.name.as_str()).collect();
        let mut assembly = self.at_rest(&names)?;
        self.add_friction(&mut assembly)?;
        self.pose(&mut assembly, &names)?;
        assembly.joints.iter().try_for_each(|joint| check_limits(joint, &assembly.bodies, names[joint.second]))?;
        let rotation = limits::unit_rotation("a ragdoll's rotation", self.rotation)?;
        for body in &mut assembly.bodies {
            transform(body, self.position, rotation);
            body.linear_velocity += self.linear_velocity;
        }
        Ok(assembly)
    }

    fn at_rest(&self, names: &[&str]) -> Result<Assembly> {
        if self.bones.is_empty() {
            return Err(Error::invalid("the number of a ragdoll's bones", 0, "at least 1"));
        }
        let bodies = self.bones.iter().map(|bone| bone.body.clone()).collect();
        let mut assembly = Assembly { bodies, joints: Vec::new() };
        assembly.bodies.iter_mut().try_for_each(BodyDesc::validate)?;
        for (i, bone) in self.bones.iter().enumerate() {
            if names[..i].contains(&names[i]) {
                return Err(Error::invalid("a bone's name", format!("{:?} twice", bone.name), "its own"));
            }
            if let Some((parent, joint)) = &bone.parent {
                let parent = find("a bone's parent", parent, &names[..i])?;
                assembly.joints.push(SceneJoint::new(parent, i, joint.clone()).localized(&assembly.bodies)?);
            }
        }
        Ok(assembly)
    }

    fn add_friction(&self, Assembly { bodies, joints, .. }: &mut Assembly) -> Result<()> {
        limits::in_range("a ragdoll's joint friction", self.joint_friction, 0.0..=limits::MAX_COEFFICIENT)?;
        if self.joint_friction == 0.0 {
            return Ok(());
        }
        let gravity = Settings::default().gravity.length();
        for i in 0..joints.len() {
            let (pivot, mut torque) = (pivot(&joints[i], bodies), 0.0);
            for body in subtree(&joints[i..]).into_iter().map(|index| &bodies[index]) {
                let mass = body.mass.resolve(&body.colliders)?;
                torque += gravity * mass.mass * pivot.distance(body.position + body.rotation.rotate(mass.center));
            }
            let desc = &mut joints[i].desc;
            for axis in JointAxis::ANGULAR {
                if !desc.limit_of(axis).is_some_and(|limit| limit.is_lock()) {
                    desc.motors[axis as usize].get_or_insert(Motor::velocity(0.0, self.joint_friction * torque));
                }
            }
        }
        Ok(())
    }

    fn pose(&self, Assembly { bodies, joints, .. }: &mut Assembly, names: &[&str]) -> Result<()> {
        let jointed: Vec<_> = joints.iter().map(|joint| names[joint.second]).collect();
        let mut bends = vec![None; joints.len()];
        for (name, bend) in &self.bends {
            bends[find("a bent bone", name, &jointed)?] = Some(limits::unit_rotation("a bone's bend", *bend)?);
        }
        // From the leaves to the root, so that each joint is still in its rest pose when it is bent.
        for (i, bend) in bends.into_iter().enumerate().rev().filter_map(|(i, bend)| Some((i, bend?))) {
            let pivot = pivot(&joints[i], bodies);
            subtree(&joints[i..])
                .into_iter()
                .for_each(|body| transform(&mut bodies[body], pivot - bend.rotate(pivot), bend));
        }
        Ok(())
    }
}

/// Rotates a body about the origin, and then translates it.
fn transform(body: &mut BodyDesc, shift: Vec3, rotation: Quat) {
    (body.position, body.rotation) = (shift + rotation.rotate(body.position), rotation * body.rotation);
    (body.linear_velocity, body.angular_velocity) =
        (rotation.rotate(body.linear_velocity), rotation.rotate(body.angular_velocity));
}

fn pivot(joint: &SceneJoint, bodies: &[BodyDesc]) -> Vec3 {
    let body = &bodies[joint.second];
    body.position + body.rotation.rotate(joint.desc.frames[1].position)
}

/// The child body of the first of these joints, and all its descendants.
fn subtree(joints: &[SceneJoint]) -> Vec<usize> {
    let mut bodies = vec![joints[0].second];
    for joint in &joints[1..] {
        if joint.first.is_some_and(|parent| bodies.contains(&parent)) {
            bodies.push(joint.second);
        }
    }
    bodies
}

/// Rejects a joint that starts outside a hard limit, as the solver would fling its limb.
fn check_limits(joint: &SceneJoint, bodies: &[BodyDesc], name: &str) -> Result<()> {
    let state = joint.state(|index| (bodies[index].position, bodies[index].rotation));
    for axis in JointAxis::ANGULAR.into_iter().chain([JointAxis::Cone]) {
        let Some(limit) = joint.desc.limit_of(axis).filter(|limit| limit.spring.stiffness == f32::INFINITY) else {
            continue;
        };
        let angle = state.position(axis);
        if (angle - angle.clamp(limit.min, limit.max)).abs() > POSE_TOLERANCE {
            let value = format!("{angle:.3} rad on {axis:?} for {name:?}");
            return Err(Error::invalid("a ragdoll's pose", value, format!("from {:?} to {:?}", limit.min, limit.max)));
        }
    }
    Ok(())
}
