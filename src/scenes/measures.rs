//! How well a scene stood.

use super::{Scene, SceneJoint};
use crate::{BodyKind, Result, World};
use glam::{Quat, Vec3};

/// Unrest is taken over this many steps at the end of a run.
const LAST_STEPS: u64 = 60;

/// The worst over all bodies that are not static, in SI units. A body that is not finite makes them NaN.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Measures {
    /// The largest drop from start to end.
    pub sag: f32,
    /// The largest horizontal shift from start to end.
    pub drift: f32,
    /// The highest speed in the last 60 steps.
    pub unrest: f32,
    /// The highest upward speed after any step.
    pub rebound: f32,
    /// The widest [gap](crate::JointState::gap) of a joint after any step. Joints that can break do not count.
    pub gap: f32,
}

/// Takes the [`Measures`] of a run, on this engine or any other.
#[derive(Debug, Clone)]
pub struct Meter {
    /// Where each body began, unless it is static.
    starts: Vec<Option<Vec3>>,
    /// With local frames.
    joints: Vec<SceneJoint>,
    steps_left: u64,
    measures: Measures,
}

impl Meter {
    /// For a run of this many steps.
    pub fn new(scene: &Scene, steps: u64) -> Self {
        let starts = scene.bodies.iter().map(|body| (body.kind != BodyKind::Static).then_some(body.position)).collect();
        let lasts = |joint: &&SceneJoint| joint.desc.break_force.min(joint.desc.break_torque) == f32::INFINITY;
        // A scene with a bad joint cannot be started, and says why then.
        let joints =
            scene.joints.iter().filter(lasts).filter_map(|joint| joint.localized(&scene.bodies).ok()).collect();
        Self { starts, joints, steps_left: steps, measures: Measures::default() }
    }

    /// Call after each step, with the position and linear velocity of every body of the scene, in its order.
    pub fn record(&mut self, bodies: impl IntoIterator<Item = (Vec3, Vec3)>) {
        let measures = &mut self.measures;
        (measures.sag, measures.drift) = (0.0, 0.0);
        for (start, (position, velocity)) in self.starts.iter().zip(bodies) {
            let Some(start) = *start else { continue };
            raise(&mut measures.sag, start.y - position.y);
            raise(&mut measures.drift, (position - start).with_y(0.0).length());
            raise(&mut measures.rebound, velocity.y);
            if self.steps_left <= LAST_STEPS {
                raise(&mut measures.unrest, velocity.length());
            }
        }
        self.steps_left = self.steps_left.saturating_sub(1);
    }

    /// Call this too for the gap, with the position and rotation of every body. A scene without joints reads none.
    pub fn record_poses(&mut self, poses: impl IntoIterator<Item = (Vec3, Quat)>) {
        if self.joints.is_empty() {
            return;
        }
        let poses: Vec<_> = poses.into_iter().collect();
        for joint in &self.joints {
            let state = joint.state(|index| poses.get(index).copied().unwrap_or((Vec3::NAN, Quat::NAN)));
            let is_finite = state.frames.iter().all(|frame| frame.position.is_finite());
            raise(&mut self.measures.gap, if is_finite { state.gap } else { f32::NAN });
        }
    }

    /// Both, for a world to which the scene was added first.
    pub fn record_world(&mut self, world: &World) -> Result<()> {
        let bodies = world.bodies()?;
        self.record(bodies.iter().map(|(_, body)| (body.position, body.linear_velocity)));
        self.record_poses(bodies.iter().map(|(_, body)| (body.position, body.rotation)));
        Ok(())
    }

    /// The measures so far.
    pub fn measures(&self) -> Measures {
        self.measures
    }
}

fn raise(worst: &mut f32, value: f32) {
    if value > *worst || value.is_nan() {
        *worst = value;
    }
}
