//! Collide-and-slide, and falling. `walk.rs`, `support.rs` and `overlap.rs` add the capsule's other moves.

use super::cache::{Contact, PieceCache};
use super::clip::clip;
use super::dimensions::Dimensions;
use super::obstacles::Obstacles;
use super::support::Support;
use glam::DVec3;

/// The maximum number of surfaces that one move slides along. Any motion that remains is dropped.
pub const MAX_SLIDES: usize = 8;

/// One character's capsule during an update.
pub struct Mover<'a> {
    pub cache: PieceCache<'a>,
    pub dims: &'a Dimensions,
    pub center: DVec3,
    pub support: Option<Support>,
}

impl<'a> Mover<'a> {
    pub fn new(obstacles: Obstacles<'a>, center: DVec3) -> Self {
        Self { cache: PieceCache::new(obstacles), dims: &obstacles.own.dims, center, support: None }
    }

    pub fn feet_height(&self) -> f64 {
        self.dims.height_of(self.center - self.dims.to_center())
    }

    /// Moves until the first blocking hit. Returns the fraction of the motion that remains, and the hit.
    pub fn advance(&mut self, motion: DVec3, blocks: impl Fn(&Contact) -> bool) -> Option<(f64, Contact)> {
        let (center, hit) = self.cache.sweep(self.center, motion, blocks);
        self.center = center;
        hit.map(|(fraction, contact)| (1.0 - fraction, contact))
    }

    /// Moves, sliding along whatever `blocks` it, until `done` is true after a hit. Returns the normals of the hits.
    pub fn slide(
        &mut self,
        mut desired: DVec3,
        blocks: impl Fn(&Contact) -> bool,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> Vec<DVec3> {
        let mut normals = Vec::new();
        while normals.len() < MAX_SLIDES
            && let Some((remaining, hit)) = self.advance(clip(desired, &normals), &blocks)
        {
            desired *= remaining;
            normals.push(hit.normal);
            if done(self) {
                break;
            }
        }
        normals
    }

    /// Slides until it finds support. A step's edge counts only up to `highest`. Returns the normals of the hits.
    pub fn fall(&mut self, motion: DVec3, highest: f64) -> Vec<DVec3> {
        self.support = None;
        let landed = |mover: &mut Self| {
            mover.support = mover.find_support(highest);
            mover.support.is_some()
        };
        self.slide(motion, |_| true, landed)
    }

    /// Drops onto ground that lies between two heights and at most `aside` to one side. Without any, it stays put.
    pub fn snap_to_ground(&mut self, lowest: f64, highest: f64, aside: f64) {
        let (dims, start) = (self.dims, self.center);
        let lowest = lowest - dims.tolerance();
        // On a slope the feet are below the contact point, but never by more than a radius.
        let drop = (self.feet_height() - lowest + dims.capsule.radius).max(dims.tolerance());
        self.fall(-drop * dims.up, highest);
        let near = dims.horizontal(self.center - start).length() <= aside + dims.tolerance();
        self.support = self.support.filter(|support| near && dims.height_of(support.point) >= lowest);
        if self.support.is_none() {
            self.center = start;
        }
    }
}
