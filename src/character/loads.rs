//! The forces that a character puts on dynamic bodies.

use super::Character;
use super::footing::Footing;
use super::space::Contact;
use crate::query::prediction::{Course, Prediction};
use crate::{BodyHandle, limits};
use glam::DVec3;

/// The most acceleration that a character's weight gives what is under it, m/s². A pebble that bore all of a person
/// would be shot out from under them.
const MOST_TRAMPLING: f64 = 200.0;
/// A normal that points up or down by less than this meets the straight part of the capsule.
const SIDEWAYS: f64 = 1e-3;

/// A force at a point, for the next step.
#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub body: BodyHandle,
    pub force: DVec3,
    pub point: DVec3,
}

impl Character {
    /// Pushes each dynamic body that held it back, so that it gives way at this velocity if the character is strong enough.
    pub(super) fn push(
        &self,
        prediction: &Prediction<'_>,
        middle: DVec3,
        walls: &[Contact],
        velocity: DVec3,
    ) -> Vec<Load> {
        let (build, mut loads) = (&self.build, Vec::<Load>::new());
        for wall in walls.iter().filter(|wall| wall.owner.dynamic) {
            let body = wall.owner.collider.body;
            let Some(course) = prediction.course(body).filter(|_| loads.iter().all(|load| load.body != body)) else {
                continue;
            };
            let (way, mut point) = (-build.level(wall.normal).normalize_or_zero(), wall.point);
            if build.height_of(wall.normal).abs() < SIDEWAYS {
                // Any height is as near as any other, and that of its centre topples it least.
                let half = build.capsule.half_height;
                let height = build.height_of(course.center() - middle).clamp(-half, half);
                point += build.up * (height - build.height_of(point - middle));
            }
            let (lack, mobility) = ((velocity - course.velocity_at(point)).dot(way), course.mobility(point, way));
            if lack > 0.0 && mobility > 0.0 {
                loads.push(Load { body, force: way * (lack / mobility / response_time(prediction)), point });
            }
        }
        let (total, most) = (loads.iter().map(|load| load.force.length()).sum::<f64>(), self.desc.push_force.into());
        if total > most {
            loads.iter_mut().for_each(|load| load.force *= most / total);
        }
        loads
    }

    /// Whether a body is dynamic and smaller than its foot. A real foot would lie flat on that, and not spin it.
    pub(super) fn covers(&self, course: &Course<'_>) -> bool {
        course.body.inverse_mass > 0.0 && course.welded.is_none() && course.body.reach < self.desc.radius
    }

    /// Its weight on dynamic ground. `sinking` is the speed at which its mass would be going down.
    ///
    /// That mass and the ground meet as in a collision without bounce. So ground that holds bears `m g`, and the blow of a
    /// landing, while ground that gives way falls no faster than the two would together.
    pub(super) fn weigh(&self, prediction: &Prediction<'_>, footing: &Footing, sinking: &mut f64) -> Option<Load> {
        let (body, down) = (footing.owner.collider.body, -self.build.up);
        let course = prediction.course(body).filter(|_| footing.owner.dynamic)?;
        let point = if self.covers(&course) { course.center() } else { footing.point };
        let (mass, mobility, time) =
            (f64::from(self.desc.mass), course.mobility(point, down), response_time(prediction));
        let ground_speed = course.velocity_at(point).dot(down);
        *sinking = sinking.min(ground_speed + MOST_TRAMPLING * time * (1.0 + 1.0 / (mass * mobility)));
        let force = ((*sinking - ground_speed) / (mobility + 1.0 / mass) / time).clamp(0.0, limits::MAX_PUSH.into());
        *sinking -= force * prediction.time_step / mass;
        Some(Load { body, force: force * down, point })
    }
}

/// How long it takes until a force shows in what is known of a body. One that aimed to act sooner would overshoot.
fn response_time(prediction: &Prediction<'_>) -> f64 {
    (prediction.lag + 1.0) * prediction.time_step
}
