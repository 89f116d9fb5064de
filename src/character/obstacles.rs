//! Which pieces of the world are in one character's way, and where they will be.
//!
//! A character is moved before the step in which its body follows, so it is measured against the world as that step will
//! leave it. Dynamic bodies are the exception. One that seems to be getting out of the way may be stopped, and the
//! character's body would then crush it, so they count as where they were last seen.

use super::Character;
use super::build::Build;
use crate::query::piece::{Piece, Placement};
use crate::query::prediction::Prediction;
use crate::state::{Collider, DYNAMIC, Pose, STATIC};
use crate::{BodyHandle, ColliderRef};
use glam::DVec3;

/// Whose a piece is.
#[derive(Debug, Clone, Copy)]
pub struct Owner {
    pub collider: ColliderRef,
    pub dynamic: bool,
    /// Where its body counts as being, if that moves.
    pub placement: Option<Placement>,
    /// How fast its surface slides, in world space.
    pub belt: DVec3,
}

/// Another character of the same set.
pub struct Neighbour {
    pub collider: ColliderRef,
    pub build: Build,
    pub middle: DVec3,
}

#[derive(Clone, Copy)]
pub struct Obstacles<'a> {
    pub prediction: &'a Prediction<'a>,
    /// The whole set, by handle. Their bodies are left out of the view, which may be behind them.
    pub characters: &'a [Character],
    pub neighbours: &'a [Neighbour],
    pub own: &'a Character,
    /// Whether moving bodies count as where the step will leave them, or as where it finds them.
    pub ahead: bool,
    /// What the character stands on, and how far that takes it in the step.
    pub ground: Option<BodyHandle>,
    pub carry: DVec3,
}

impl<'a> Obstacles<'a> {
    /// Calls `found` with each piece that may meet a box.
    pub fn each(&self, middle: DVec3, half: DVec3, mut found: impl FnMut(Piece<'a>, Owner)) {
        let view = &self.prediction.view;
        let mut visit = |slot: u32, collider: &Collider, pose: Pose| {
            if let Some((owner, placement)) = self.place(slot, collider, pose) {
                view.each_piece(slot, placement, middle, half, |piece| found(piece, owner));
            }
        };
        let carrier = self.ground.and_then(|ground| Some((ground.slot, self.prediction.course(ground)?)));
        let carries = |collider: &Collider| carrier.as_ref().is_some_and(|(slot, _)| *slot == collider.body);
        view.each_in_box(middle, half, |slot, collider, pose| {
            if !carries(collider) {
                visit(slot, collider, pose);
            }
        });
        if let Some((_, course)) = &carrier {
            // The view has it where it was, which may be far behind.
            let (middle, half) = (course.seen.to_world(course.end.to_local(middle)), DVec3::splat(half.length()));
            view.each_in_box(middle, half, |slot, collider, pose| {
                if carries(collider) {
                    visit(slot, collider, pose);
                }
            });
        }
        for Neighbour { collider, build, middle } in self.neighbours {
            let owner = Owner { collider: *collider, dynamic: false, placement: None, belt: DVec3::ZERO };
            found(Piece::capsule(&build.capsule, *middle), owner);
        }
    }

    fn place(&self, slot: u32, collider: &Collider, pose: Pose) -> Option<(Owner, Placement)> {
        let name = self.prediction.view.names.owner(slot);
        let is_character = || self.characters.binary_search_by_key(&name.body, |it| it.body).is_ok();
        if !self.own.meets(self.prediction, name.body, collider.layers, collider.mask) || is_character() {
            return None;
        }
        let dynamic = collider.kind == DYNAMIC;
        let moving = if collider.kind == STATIC { None } else { Some(self.prediction.course(name.body)?) };
        let moving = moving.map(|course| {
            if !self.ahead {
                course.start
            } else if !dynamic || self.ground == Some(name.body) {
                course.end
            } else {
                // A crate on the same platform goes along with it.
                let travel = course.end.position - course.seen.position;
                let most = self.prediction.lag + 1.0;
                let share =
                    (travel.dot(self.carry) / self.carry.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, most);
                Placement { position: course.seen.position + share * self.carry, ..course.seen }
            }
        });
        let placement = moving.unwrap_or_else(|| Placement::of(pose));
        let belt = placement.rotation * collider.surface.as_dvec3();
        Some((Owner { collider: name, dynamic, placement: moving, belt }, placement))
    }
}
