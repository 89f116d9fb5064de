//! Finds the convex pieces that may block one character, and predicts their poses.
//!
//! A character is moved before the step in which its body follows, so it collides with the world as predicted for the
//! end of that step. Dynamic bodies are the exception: one that seems to be moving away may be stopped, and the
//! character's body would then crush it, so they are taken at their last observed pose.

use super::Character;
use super::dimensions::Dimensions;
use crate::query::piece::{Piece, Placement};
use crate::query::prediction::Prediction;
use crate::state::{Collider, DYNAMIC, Pose, STATIC};
use crate::{BodyHandle, ColliderRef};
use glam::DVec3;

/// The collider that a piece belongs to.
#[derive(Debug, Clone, Copy)]
pub struct Owner {
    pub collider: ColliderRef,
    pub dynamic: bool,
    /// The pose assumed for its body. `None` for a static body or another character.
    pub placement: Option<Placement>,
    /// Its surface (conveyor) velocity in world space, m/s.
    pub belt: DVec3,
    /// The direction from which it is solid. Zero unless it is one-way.
    pub solid_side: DVec3,
    /// How far it moves towards that side in the step, m.
    pub rise: f64,
}

/// Another character of the same set.
pub struct Neighbour {
    pub collider: ColliderRef,
    pub dims: Dimensions,
    pub center: DVec3,
}

#[derive(Clone, Copy)]
pub struct Obstacles<'a> {
    pub prediction: &'a Prediction<'a>,
    /// The whole set, sorted by handle. Their bodies are skipped in the view, which may lag behind them.
    pub characters: &'a [Character],
    pub neighbours: &'a [Neighbour],
    pub own: &'a Character,
    /// Whether moving bodies are taken at their pose at the end of the step, or else at its start.
    pub ahead: bool,
    /// The body that the character stands on, and the displacement by which it carries the character in the step.
    pub ground: Option<BodyHandle>,
    pub carry: DVec3,
    pub gravity: DVec3,
}

impl<'a> Obstacles<'a> {
    /// Calls `found` with each piece that may overlap the AABB of this centre and these half extents.
    pub fn each(&self, center: DVec3, half: DVec3, mut found: impl FnMut(Piece<'a>, Owner)) {
        let view = &self.prediction.view;
        let mut visit = |slot: u32, collider: &Collider, pose: Pose| {
            if let Some((owner, placement)) = self.resolve(slot, collider, pose) {
                view.each_piece(slot, placement, center, half, |piece| found(piece, owner));
            }
        };
        let carrier = self.ground.and_then(|ground| Some((ground.slot, self.prediction.course(ground)?)));
        let carries = |collider: &Collider| carrier.as_ref().is_some_and(|(slot, _)| *slot == collider.body);
        view.each_in_box(center, half, |slot, collider, pose| {
            if !carries(collider) {
                visit(slot, collider, pose);
            }
        });
        if let Some((_, course)) = &carrier {
            // The view has the ground at its last observed pose, which may be far behind, so move the query box there.
            let (center, half) = (course.seen.to_world(course.end.to_local(center)), DVec3::splat(half.length()));
            view.each_in_box(center, half, |slot, collider, pose| {
                if carries(collider) {
                    visit(slot, collider, pose);
                }
            });
        }
        for Neighbour { collider, dims, center } in self.neighbours {
            let owner = Owner {
                collider: *collider,
                dynamic: false,
                placement: None,
                belt: DVec3::ZERO,
                solid_side: DVec3::ZERO,
                rise: 0.0,
            };
            found(Piece::capsule(&dims.capsule, *center), owner);
        }
    }

    /// The owner and the assumed pose of a collider, or `None` if the character ignores it.
    fn resolve(&self, slot: u32, collider: &Collider, pose: Pose) -> Option<(Owner, Placement)> {
        let id = self.prediction.view.names.owner(slot);
        let is_character = || self.characters.binary_search_by_key(&id.body, |it| it.body).is_ok();
        let weight = f64::from(self.own.desc.mass) * self.gravity.length();
        let gives_way = f64::from(collider.max_impulse) < weight * self.prediction.time_step;
        if !self.own.collides_with(self.prediction, id.body, collider.layers, collider.mask)
            || gives_way
            || is_character()
        {
            return None;
        }
        let dynamic = collider.kind == DYNAMIC;
        let moving = if collider.kind == STATIC { None } else { Some(self.prediction.course(id.body)?) };
        let travel = moving.as_ref().map_or(DVec3::ZERO, |course| course.end.position - course.start.position);
        let moving = moving.map(|course| {
            if !self.ahead {
                course.start
            } else if !dynamic || self.ground == Some(id.body) {
                course.end
            } else {
                // A crate on the same platform moves along with the character.
                let travel = course.end.position - course.seen.position;
                let (carry, max) = (self.carry, self.prediction.lag + 1.0);
                let steps = (travel.dot(carry) / carry.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, max);
                Placement { position: course.seen.position + steps * carry, ..course.seen }
            }
        });
        let placement = moving.unwrap_or_else(|| Placement::of(pose));
        let belt = placement.rotation * collider.surface.as_dvec3();
        let solid_side = collider.solid_side(placement.rotation.as_quat()).as_dvec3();
        Some((
            Owner { collider: id, dynamic, placement: moving, belt, solid_side, rise: solid_side.dot(travel).max(0.0) },
            placement,
        ))
    }
}
