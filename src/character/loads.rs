//! The forces that a character applies to dynamic bodies.

use super::Character;
use super::cache::Contact;
use super::support::Support;
use crate::query::prediction::{Course, Prediction};
use crate::{BodyHandle, limits};
use glam::DVec3;

/// The maximum acceleration that a character's weight gives the body underfoot, m/s². A pebble that bore a person's
/// full weight would shoot out from under them.
const MAX_GROUND_ACCELERATION: f64 = 200.0;
/// A normal whose vertical component is less than this touches the capsule's cylindrical part.
const SIDEWAYS: f64 = 1e-3;

/// A force to apply at a world point in the next step.
#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub body: BodyHandle,
    pub force: DVec3,
    pub point: DVec3,
}

impl Character {
    /// Forces that bring each blocking dynamic body up to `velocity`. Their sum is limited to the push force.
    pub(super) fn push(
        &self,
        prediction: &Prediction<'_>,
        center: DVec3,
        walls: &[Contact],
        velocity: DVec3,
    ) -> Vec<Load> {
        let (dims, mut loads) = (&self.dims, Vec::<Load>::new());
        for wall in walls.iter().filter(|wall| wall.owner.dynamic) {
            let body = wall.owner.collider.body;
            let Some(course) = prediction.course(body).filter(|_| loads.iter().all(|load| load.body != body)) else {
                continue;
            };
            let (axis, mut point) = (-dims.horizontal(wall.normal).normalize_or_zero(), wall.point);
            if dims.height_of(wall.normal).abs() < SIDEWAYS {
                // The contact's height is arbitrary here, so push level with the centre of mass, to tip it least.
                let half = dims.capsule.half_height;
                let height = dims.height_of(course.center() - center).clamp(-half, half);
                point += dims.up * (height - dims.height_of(point - center));
            }
            let shortfall = (velocity - course.velocity_at(point)).dot(axis);
            let mobility = course.mobility(point, axis);
            if shortfall > 0.0 && mobility > 0.0 {
                loads.push(Load { body, force: axis * (shortfall / mobility / latency(prediction)), point });
            }
        }
        let (total, max) = (loads.iter().map(|load| load.force.length()).sum::<f64>(), self.desc.push_force.into());
        if total > max {
            loads.iter_mut().for_each(|load| load.force *= max / total);
        }
        loads
    }

    /// Whether a body is dynamic and smaller than the foot. A real foot would lie flat on such a body, and not spin it.
    pub(super) fn covers(&self, course: &Course<'_>) -> bool {
        course.body.inverse_mass > 0.0 && course.welded.is_none() && course.body.reach < self.desc.radius
    }

    /// The character's weight on dynamic ground. `sinking` is the downward speed that its mass would have, m/s.
    ///
    /// That mass and the ground meet in an inelastic collision. So firm ground bears `m g` plus the impact of a
    /// landing, while ground that gives way falls no faster than the two would together.
    pub(super) fn weight_on(&self, prediction: &Prediction<'_>, support: &Support, sinking: &mut f64) -> Option<Load> {
        let (body, down) = (support.owner.collider.body, -self.dims.up);
        let course = prediction.course(body).filter(|_| support.owner.dynamic)?;
        let point = if self.covers(&course) { course.center() } else { support.point };
        let (mass, mobility, time) = (f64::from(self.desc.mass), course.mobility(point, down), latency(prediction));
        let ground_speed = course.velocity_at(point).dot(down);
        *sinking = sinking.min(ground_speed + MAX_GROUND_ACCELERATION * time * (1.0 + 1.0 / (mass * mobility)));
        let force = ((*sinking - ground_speed) / (mobility + 1.0 / mass) / time).clamp(0.0, limits::MAX_PUSH.into());
        *sinking -= force * prediction.time_step / mass;
        Some(Load { body, force: force * down, point })
    }
}

/// The delay until a force shows in a body's observed state, s. Aiming to act sooner than this would overshoot.
fn latency(prediction: &Prediction<'_>) -> f64 {
    (prediction.lag + 1.0) * prediction.time_step
}
