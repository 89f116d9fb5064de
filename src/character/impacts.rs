//! The hits of dynamic bodies on a character.
//!
//! In the step, a character's body has infinite mass. So the update gives it the velocity that the two would share after
//! an inelastic collision. The step's contact then slows the other body to that, and so takes the right momentum from it.

use super::obstacles::Obstacles;
use super::{Character, Impact};
use crate::ColliderRef;
use crate::query::piece::Piece;
use crate::query::prediction::Course;
use crate::state::{DYNAMIC, KEEP_SLIDE};
use glam::DVec3;

/// Bodies are looked for as far as they come at this speed, m/s. A faster one may be stopped by the character's body.
const MAX_APPROACH: f64 = 60.0;
/// Steps of conservative advancement. A body that needs more only grazes the capsule.
const ADVANCES: usize = 8;
/// The ground takes a hit from above or below, unless the horizontal part of its normal is this long.
const MIN_SIDEWAYS: f64 = 0.5;

impl Character {
    /// The hardest hit in the next step, and its time from the start of that, s. `drift` is the character's velocity without its walking.
    pub(super) fn impact(&self, obstacles: Obstacles<'_>, center: DVec3, drift: DVec3) -> Option<(Impact, f64)> {
        let (prediction, mut hardest) = (obstacles.prediction, None::<(Impact, f64)>);
        if self.desc.mass == 0.0 {
            return None;
        }
        let half = self.dims.capsule.half_extents() + MAX_APPROACH * (prediction.lag + 1.0) * prediction.time_step;
        prediction.view.each_in_box(center, half, |slot, collider, _| {
            let owner @ ColliderRef { body, .. } = prediction.view.names.owner(slot);
            let is_loose = collider.kind == DYNAMIC && obstacles.ground != Some(body);
            let Some(course) = is_loose.then(|| prediction.course(body)).flatten() else { return };
            let reach = f64::from(course.body.reach) + self.dims.capsule.half_extents().max_element();
            let travel = (course.velocity_at(center) - drift).length() * prediction.time_step;
            let may_hit = course.center().distance(center) < reach + travel && travel > 0.0;
            if may_hit && collider.one_way == 0 && self.collides_with(prediction, body, collider.layers, collider.mask)
            {
                prediction.view.each_piece(slot, course.start, center, half, |piece| {
                    let own = self.impact_of(obstacles, (owner, &piece, &course), center, drift);
                    hardest = own
                        .filter(|own| hardest.is_none_or(|it| own.0.impulse.length() > it.0.impulse.length()))
                        .or(hardest);
                });
            }
        });
        hardest
    }

    fn impact_of(
        &self,
        obstacles: Obstacles<'_>,
        (collider, piece, course): (ColliderRef, &Piece<'_>, &Course<'_>),
        center: DVec3,
        drift: DVec3,
    ) -> Option<(Impact, f64)> {
        let (dims, time_step, mut time) = (&self.dims, obstacles.prediction.time_step, 0.0);
        let mut gap = piece.gap(&dims.capsule, center);
        let velocity = course.velocity_at(gap.point);
        // Walking towards the body is blocked by it, and what the character itself runs into is no hit.
        let approach = velocity - drift - if self.walk.dot(gap.normal) > 0.0 { self.walk } else { DVec3::ZERO };
        let is_coming = |normal| (velocity - obstacles.carry / time_step).dot(normal) > KEEP_SLIDE.into();
        for _ in 0..ADVANCES {
            let closing = Some(approach.dot(gap.normal)).filter(|&closing| closing > 0.0 && is_coming(gap.normal))?;
            time = Some(time + gap.distance.max(0.0) / closing).filter(|&time| time < time_step)?;
            if gap.distance < dims.tolerance() {
                let axis = if obstacles.ground.is_some() { dims.horizontal(gap.normal) } else { gap.normal };
                let mobility =
                    axis.length_squared() / f64::from(self.desc.mass) + course.mobility(gap.point, gap.normal);
                let impact =
                    Impact { collider, speed: closing as f32, impulse: (axis * (closing / mobility)).as_vec3() };
                return (axis.length() > MIN_SIDEWAYS).then_some((impact, time));
            }
            gap = piece.gap(&dims.capsule, center - approach * time);
        }
        None
    }
}
