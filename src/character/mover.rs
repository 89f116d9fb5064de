//! Sliding and falling. `walk.rs`, `footing.rs` and `overlap.rs` add the other ways in which a capsule moves.

use super::build::Build;
use super::clip::clip;
use super::footing::Footing;
use super::obstacles::Obstacles;
use super::space::{Contact, Space};
use glam::DVec3;

/// The most surfaces that one move turns at. What is left of it then is dropped.
pub const TURNS: usize = 8;

/// One character's capsule during an update.
pub struct Mover<'a> {
    pub space: Space<'a>,
    pub build: &'a Build,
    pub middle: DVec3,
    pub footing: Option<Footing>,
}

impl<'a> Mover<'a> {
    pub fn new(obstacles: Obstacles<'a>, middle: DVec3) -> Self {
        Self { space: Space::new(obstacles), build: &obstacles.own.build, middle, footing: None }
    }

    pub fn feet_height(&self) -> f64 {
        self.build.height_of(self.middle - self.build.to_middle())
    }

    /// Moves as far along a way as it can, and says what stopped it, with the share of the way that is left.
    pub fn advance(&mut self, way: DVec3, blocks: impl Fn(&Contact) -> bool) -> Option<(f64, Contact)> {
        let (middle, hit) = self.space.sweep(self.middle, way, blocks);
        self.middle = middle;
        hit.map(|(share, contact)| (1.0 - share, contact))
    }

    /// Moves along a way, and along whatever `blocks` it, until it is `done` at a hit. Returns the normals that it met.
    pub fn slide(
        &mut self,
        mut wish: DVec3,
        blocks: impl Fn(&Contact) -> bool,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> Vec<DVec3> {
        let mut normals = Vec::new();
        while normals.len() < TURNS
            && let Some((left, hit)) = self.advance(clip(wish, &normals), &blocks)
        {
            wish *= left;
            normals.push(hit.normal);
            if done(self) {
                break;
            }
        }
        normals
    }

    /// Slides until it finds footing, which on an edge is no higher than `highest`. Returns the normals that it met.
    pub fn fall(&mut self, way: DVec3, highest: f64) -> Vec<DVec3> {
        self.footing = None;
        let landed = |mover: &mut Self| {
            mover.footing = mover.find_footing(highest);
            mover.footing.is_some()
        };
        self.slide(way, |_| true, landed)
    }

    /// Drops onto ground that lies between two heights and at most `aside` to one side. If there is none, it stays.
    pub fn settle(&mut self, lowest: f64, highest: f64, aside: f64) {
        let (build, start) = (self.build, self.middle);
        let lowest = lowest - build.touch();
        // On a slope the feet are below the point of contact, so they never have to drop further than a radius under it.
        let drop = (self.feet_height() - lowest + build.capsule.radius).max(build.touch());
        self.fall(-drop * build.up, highest);
        let near = build.level(self.middle - start).length() <= aside + build.touch();
        self.footing = self.footing.filter(|footing| near && build.height_of(footing.point) >= lowest);
        if self.footing.is_none() {
            self.middle = start;
        }
    }
}
