//! Walking: over ground, along walls, and up and down steps.

use super::clip::clip;
use super::mover::{Mover, TURNS};
use super::space::Contact;
use glam::DVec3;

/// A walk is cut into strides of at most this many radii, as each climbs only one stair.
const STRIDE: f64 = 0.5;
/// Beyond this many they grow, which bounds the cost.
const MOST_STRIDES: f64 = 32.0;
/// A ceiling and a floor that close in by less than this, rad, are parallel.
const FLAT: f64 = 1e-6;

impl Mover<'_> {
    /// Goes along a level way, on the ground for as long as it has footing. Returns the walls that held it back.
    pub fn walk(&mut self, way: DVec3) -> Vec<Contact> {
        let strides = (way.length() / (STRIDE * self.build.capsule.radius)).ceil().clamp(1.0, MOST_STRIDES);
        (0..strides as u32).flat_map(|_| self.stride(way / strides)).collect()
    }

    fn stride(&mut self, way: DVec3) -> Vec<Contact> {
        let (build, start) = (self.build, self.middle);
        let Some(footing) = self.footing else { return self.glide(way) };
        let (base, length) = (build.height_of(footing.point), way.length());
        let (lowest, highest) = (base - build.snap - build.rise_over(length), base + build.step_height);

        let walls = self.glide(way);
        let treads = walls.iter().filter_map(|wall| self.find_tread(wall, highest));
        let top = treads.map(|tread| build.height_of(tread.point)).reduce(f64::max);
        self.settle(lowest, highest, length);
        let Some(top) = top else { return walls };

        let plain = (self.middle, self.footing);
        self.middle = start;
        self.advance(build.up * (top + build.skin - self.feet_height()).max(0.0), |_| true);
        let walls_above = self.glide(way);
        self.settle(lowest, highest, length);
        let gained = (self.middle - plain.0).dot(way) > build.precision() * length;
        // It may have gone on up a slope, but not up a second step.
        let highest = highest.max(top + build.rise_over(length)) + build.touch();
        if gained && self.footing.is_some_and(|footing| build.height_of(footing.point) <= highest) {
            return walls_above;
        }
        (self.middle, self.footing) = plain;
        walls
    }

    /// Goes along a level way. Ground lifts it and leaves its heading alone, and all else turns it as an upright wall does,
    /// so nothing steep is climbed. Returns those walls.
    fn glide(&mut self, mut wish: DVec3) -> Vec<Contact> {
        let build = self.build;
        let (mut floors, mut walls) = (Vec::<DVec3>::new(), Vec::<Contact>::new());
        let mut way = wish;
        for _ in 0..TURNS {
            let Some((left, hit)) = self.advance(way, |_| true) else { break };
            if build.can_stand_on(hit.normal) {
                floors.push(hit.normal);
            } else {
                walls.push(hit);
            }
            let mut normals = Vec::new();
            for &Contact { normal, .. } in &walls {
                normals.extend(build.level(normal).try_normalize());
                // Ground that rises towards a ceiling ends in a wall too.
                let wedge = |floor: &DVec3| normal - floor * (build.height_of(normal) / build.height_of(*floor));
                let wedges = floors.iter().filter(|_| build.height_of(normal) < 0.0).map(wedge);
                normals.extend(wedges.filter(|wedge| wedge.length() > FLAT).map(DVec3::normalize));
            }
            wish *= left;
            let level = clip(wish, &normals);
            let rise = floors.iter().map(|&floor| -level.dot(floor) / build.height_of(floor)).fold(0.0, f64::max);
            way = level + rise * build.up;
        }
        walls
    }
}
