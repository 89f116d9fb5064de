//! A scene's joints, reduced to the features that both rival engines support.

use crate::Outcome;
use tumble3d::glam::Vec3;
use tumble3d::scenes::{Scene, SceneJoint};
use tumble3d::{JointAxis, JointDesc, JointFrame, Limit, Motor};

/// A weld, a hinge or a ball joint. The X axis of its frames is the hinge axis, or the cone's axis.
pub struct Joint {
    /// The first body's index. `None` is the world.
    pub first: Option<usize>,
    pub second: usize,
    /// The joint frames, each relative to its body.
    pub frames: [JointFrame; 2],
    /// The number of free rotation axes: none, X or all.
    pub free_axes: usize,
    /// The twist limits about X, and the cone's half angle, rad.
    pub twist: Option<[f32; 2]>,
    pub cone: Option<f32>,
    /// The friction torque about each free axis, N·m.
    pub friction: Option<f32>,
    /// The force, N, and the torque, N·m, at which it breaks.
    pub strength: [f32; 2],
}

/// Refuses a joint with a feature that is not passed to the rivals, since they would simulate a different scene.
pub fn joints(scene: &Scene) -> Outcome<Vec<Joint>> {
    scene.joints.iter().map(|joint| Joint::new(joint.localized(&scene.bodies)?)).collect()
}

impl Joint {
    fn new(SceneJoint { first, second, desc, .. }: SceneJoint) -> Outcome<Self> {
        let is_locked = |axis| desc.limit_of(axis).is_some_and(|limit| limit.min == limit.max);
        let joint = Self {
            first,
            second,
            frames: desc.frames,
            free_axes: JointAxis::ANGULAR.into_iter().filter(|&axis| !is_locked(axis)).count(),
            twist: desc.limit_of(JointAxis::AboutX).map(|limit| [limit.min, limit.max]),
            cone: desc.limit_of(JointAxis::Cone).map(|limit| limit.max),
            friction: desc.motor_of(JointAxis::AboutX).map(|motor| motor.max_force),
            strength: [desc.break_force, desc.break_torque],
        };
        let is_supported = joint.desc() == desc && (joint.free_axes == 0 || !joint.can_break());
        if is_supported { Ok(joint) } else { Err(format!("the rivals are not set up for {desc:?}").into()) }
    }

    pub fn can_break(&self) -> bool {
        self.strength != [f32::INFINITY; 2]
    }

    fn desc(&self) -> JointDesc {
        let (free, locked) = JointAxis::ANGULAR.split_at(self.free_axes);
        let limited = JointDesc::ball(Vec3::ZERO)
            .local(self.frames[0], self.frames[1])
            .breaks_at(self.strength[0], self.strength[1])
            .lock(locked.iter().copied())
            .limit(JointAxis::AboutX, self.twist.map(|[min, max]| Limit::new(min, max)))
            .limit(JointAxis::Cone, self.cone.filter(|_| self.free_axes == 3).map(Limit::at_most));
        free.iter().fold(limited, |desc, &axis| desc.motor(axis, self.friction.map(|most| Motor::velocity(0.0, most))))
    }
}
