//! Walking: over ground, along walls, and up and down steps.

use super::cache::Contact;
use super::clip::clip;
use super::mover::{MAX_SLIDES, Mover};
use glam::DVec3;

/// A walk is split into strides of at most this many radii, as each stride climbs only one stair.
const STRIDE: f64 = 0.5;
/// The maximum number of strides, which bounds the cost. Beyond it the strides get longer.
const MAX_STRIDES: f64 = 32.0;
/// A ceiling and a floor that converge by less than this, rad, count as parallel.
const FLAT: f64 = 1e-6;

impl Mover<'_> {
    /// Walks a horizontal displacement, following the ground while it is supported. Returns the walls that blocked it.
    pub fn walk(&mut self, motion: DVec3) -> Vec<Contact> {
        let strides = (motion.length() / (STRIDE * self.dims.capsule.radius)).ceil().clamp(1.0, MAX_STRIDES);
        (0..strides as u32).flat_map(|_| self.stride(motion / strides)).collect()
    }

    fn stride(&mut self, motion: DVec3) -> Vec<Contact> {
        let (dims, start) = (self.dims, self.center);
        let Some(support) = self.support else { return self.glide(motion) };
        let (base, length) = (dims.height_of(support.point), motion.length());
        let (lowest, highest) = (base - dims.snap - dims.rise_over(length), base + dims.step_height);

        let walls = self.glide(motion);
        let treads = walls.iter().filter_map(|wall| self.find_tread(wall, highest));
        let top = treads.map(|tread| dims.height_of(tread.point)).reduce(f64::max);
        self.snap_to_ground(lowest, highest, length);
        let Some(top) = top else { return walls };

        let plain = (self.center, self.support);
        self.center = start;
        self.advance(dims.up * (top + dims.skin - self.feet_height()).max(0.0), |_| true);
        let walls_above = self.glide(motion);
        self.snap_to_ground(lowest, highest, length);
        let gained = (self.center - plain.0).dot(motion) > dims.precision() * length;
        // It may have continued up a slope, but must not have climbed a second step.
        let highest = highest.max(top + dims.rise_over(length)) + dims.tolerance();
        if gained && self.support.is_some_and(|support| dims.height_of(support.point) <= highest) {
            return walls_above;
        }
        (self.center, self.support) = plain;
        walls
    }

    /// Slides a horizontal displacement. Walkable ground lifts the capsule without changing its heading. Every other
    /// surface deflects it as a vertical wall would, so nothing steep is climbed. Returns those walls.
    fn glide(&mut self, mut desired: DVec3) -> Vec<Contact> {
        let dims = self.dims;
        let (mut floors, mut walls) = (Vec::<DVec3>::new(), Vec::<Contact>::new());
        let mut motion = desired;
        for _ in 0..MAX_SLIDES {
            let Some((remaining, hit)) = self.advance(motion, |_| true) else { break };
            if dims.can_stand_on(hit.normal) {
                floors.push(hit.normal);
            } else {
                walls.push(hit);
            }
            let mut normals = Vec::new();
            for &Contact { normal, .. } in &walls {
                normals.extend(dims.horizontal(normal).try_normalize());
                // Ground that rises towards a ceiling ends in a wall too.
                let wedge = |floor: &DVec3| normal - floor * (dims.height_of(normal) / dims.height_of(*floor));
                let wedges = floors.iter().filter(|_| dims.height_of(normal) < 0.0).map(wedge);
                normals.extend(wedges.filter(|wedge| wedge.length() > FLAT).map(DVec3::normalize));
            }
            desired *= remaining;
            let horizontal = clip(desired, &normals);
            let rise = floors.iter().map(|&floor| -horizontal.dot(floor) / dims.height_of(floor)).fold(0.0, f64::max);
            motion = horizontal + rise * dims.up;
        }
        walls
    }
}
