//! Depenetration: moves a capsule out of what it overlaps, but never through anything else.

use super::cache::Contact;
use super::clip::clip;
use super::mover::{MAX_SLIDES, Mover};
use crate::BodyHandle;
use glam::DVec3;

/// A dynamic body may penetrate the capsule by this fraction of the skin. The solver keeps no gap, so a character that
/// backed away from whatever leans on it would be shoved along for ever.
const PRESS: f64 = 0.5;
/// In a wedge, the correction may be up to this many times the penetration depth.
const WEDGE: f64 = 8.0;
/// A buried capsule looks for free space at intervals of this many radii.
const SEARCH_INTERVAL: f64 = 0.5;
/// The number of intervals tried in each direction. For a person they span more than its height.
const SEARCHES: u32 = 16;

impl Mover<'_> {
    /// Restores the skin gap. A dynamic body, unless it is the ground, is backed away from only if it penetrates.
    pub fn depenetrate(&mut self, ground: Option<BodyHandle>) {
        let dims = self.dims;
        let depth = |contact: &Contact| {
            let leans = contact.owner.dynamic && Some(contact.owner.collider.body) != ground;
            dims.skin * if leans { -PRESS } else { 1.0 } - contact.gap
        };
        let mut normals = Vec::new();
        for round in 0..MAX_SLIDES {
            let contacts = self.cache.contacts(self.center, dims.skin - dims.precision());
            let deepest = contacts.iter().max_by(|a, b| depth(a).total_cmp(&depth(b)));
            let Some(deepest) = deepest.filter(|contact| depth(contact) > dims.precision()) else { return };
            if round == 0 && deepest.gap <= -dims.capsule.radius && self.dig_out(deepest.normal) {
                continue;
            }
            let motion = clip(deepest.normal, &normals);
            let motion = motion * depth(deepest) / motion.length_squared().max(WEDGE.powi(-2));
            // A piece that the capsule is buried in has no meaningful normal.
            normals = self.slide(motion, |hit| hit.gap > -dims.capsule.radius, |_| false);
        }
    }

    /// Frees a capsule whose axis is inside something. A mesh's triangles each give a different normal, so this tries
    /// several directions, and moves to the nearest free position. Returns whether it found one.
    fn dig_out(&mut self, shortest: DVec3) -> bool {
        let (dims, start) = (self.dims, self.center);
        let [x, z] = [dims.capsule.axes.x_axis, dims.capsule.axes.z_axis];
        let buried: Vec<_> = self.cache.contacts(start, 0.0).iter().map(|contact| contact.owner.collider).collect();
        for interval in 1..=SEARCHES {
            for direction in [dims.up, shortest, x, -x, z, -z] {
                let motion = direction * (f64::from(interval) * SEARCH_INTERVAL * dims.capsule.radius);
                if self.cache.contacts(start + motion, 0.0).is_empty()
                    && self.cache.sweep(start, motion, |hit| !buried.contains(&hit.owner.collider)).1.is_none()
                {
                    self.center = start + motion;
                    self.advance(-motion, |_| true);
                    return true;
                }
            }
        }
        false
    }
}
