//! Stability measures of a simulated scene.

use super::{Scene, SceneJoint};
use crate::{BodyKind, Result, World};
use glam::{Quat, Vec3};

/// `Measures::unrest` is taken over this many steps at the end of a run.
const LAST_STEPS: u64 = 60;

/// Stability measures, each the worst over all non-static bodies, in SI units. A non-finite body makes them NaN.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Measures {
    /// The largest drop from start to end.
    pub sag: f32,
    /// The largest horizontal shift from start to end.
    pub drift: f32,
    /// The highest speed in the last 60 steps: the residual jitter.
    pub unrest: f32,
    /// The highest upward speed after any step.
    pub rebound: f32,
    /// The widest [gap](crate::JointState::gap) of a joint after any step. Joints that can break do not count.
    pub gap: f32,
}

/// Takes the [`Measures`] of a run, on this engine or any other.
#[derive(Debug, Clone)]
pub struct Meter {
    /// Each body's initial position, or `None` if it is static.
    starts: Vec<Option<Vec3>>,
    /// The unbreakable joints, with local frames.
    joints: Vec<SceneJoint>,
    steps_left: u64,
    measures: Measures,
}

impl Meter {
    /// A meter for a run of this many steps.
    pub fn new(scene: &Scene, steps: u64) -> Self {
        let starts = scene.bodies.iter().map(|body| (body.kind != BodyKind::Static).then_some(body.position)).collect();
        let joints = scene.joints.iter().filter(|it| it.desc.break_force.min(it.desc.break_torque) == f32::INFINITY);
        // Invalid joints are skipped here, since starting the scene reports them.
        let joints = joints.filter_map(|joint| joint.localized(&scene.bodies).ok()).collect();
        Self { starts, joints, steps_left: steps, measures: Measures::default() }
    }

    /// Call after each step, with the position and linear velocity of every body, in the scene's order.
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

    /// Call this too to measure joint gaps, with every body's position and rotation. Without joints it reads nothing.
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

    /// Calls [`record`](Self::record) and [`record_poses`](Self::record_poses). The scene must be the world's first.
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
