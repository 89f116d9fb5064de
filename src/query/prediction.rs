//! Predicts where moving bodies will be during the next step.

use super::View;
use super::piece::Placement;
use crate::portable::rotation_by;
use crate::state::{Body, Pose, STATIC};
use crate::{BodyHandle, BodyState, Observation};
use glam::DVec3;
use std::collections::BTreeMap;

/// A view, with the velocities and kinematic targets that predict its moving bodies.
pub struct Prediction<'a> {
    pub view: View<'a>,
    pub states: Observation,
    /// The world's kinematic targets, by body slot.
    pub targets: &'a BTreeMap<u32, Option<Pose>>,
    /// The number of steps started since `states` was observed.
    pub lag: f64,
    pub time_step: f64,
}

/// One moving body's predicted motion over the next step.
pub struct Course<'a> {
    pub body: &'a Body,
    /// The last observed pose, and the predicted poses at the start and end of the step.
    pub seen: Placement,
    pub start: Placement,
    pub end: Placement,
    state: BodyState,
    /// The inverse mass of the body's weld group, if it is in one.
    pub welded: Option<f32>,
}

impl Prediction<'_> {
    /// `None` for a static body, and for a body that is not in `states`.
    pub fn course(&self, handle: BodyHandle) -> Option<Course<'_>> {
        let state = self.states.body(handle)?;
        let model = self.view.model;
        let body = model.bodies.get(handle.slot as usize).filter(|body| body.kind > STATIC)?;
        let (seen, center) = (Placement::of(Pose::from(&state)), body.center.as_dvec3());
        let after = |steps: f64| {
            let time = steps * self.time_step;
            let rotation = rotation_by(state.angular_velocity.as_dvec3() * time) * seen.rotation;
            let position = seen.to_world(center) + state.linear_velocity.as_dvec3() * time - rotation * center;
            Placement { position, rotation }
        };
        let start = after(self.lag);
        let end = match self.targets.get(&handle.slot) {
            Some(&Some(target)) => Placement::of(target),
            Some(None) => start,
            None => after(self.lag + 1.0),
        };
        Some(Course { body, seen, start, end, state, welded: model.welded.get(&handle.slot).copied() })
    }
}

impl Course<'_> {
    /// The centre of mass at the start of the step.
    pub fn center(&self) -> DVec3 {
        self.start.to_world(self.body.center.as_dvec3())
    }

    /// The velocity of a point on the body, from the last observed velocities.
    pub fn velocity_at(&self, point: DVec3) -> DVec3 {
        self.state.linear_velocity.as_dvec3() + self.state.angular_velocity.as_dvec3().cross(point - self.center())
    }

    /// The inverse effective mass at a point, along a unit vector, 1/kg.
    pub fn mobility(&self, point: DVec3, dir: DVec3) -> f64 {
        if let Some(inverse_mass) = self.welded {
            return inverse_mass.into();
        }
        let (lever, dir) = ((point - self.center()).cross(dir).as_vec3(), dir.as_vec3());
        let linear = self.body.inverse_mass * dir.dot(dir * self.body.free_linear());
        f64::from(linear + lever.dot(self.body.world_inverse_inertia(self.state.rotation) * lever))
    }
}
