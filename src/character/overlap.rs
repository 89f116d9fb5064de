//! Getting out of what a capsule is in. It never does so by passing through anything else.

use super::clip::clip;
use super::mover::{Mover, TURNS};
use super::space::Contact;
use crate::BodyHandle;
use glam::DVec3;

/// A dynamic body may press this share of the skin into the capsule. The solver keeps no gap, so a character that backed
/// away from whatever leans on it would be shoved for good.
const PRESS: f64 = 0.5;
/// In a wedge the way out is up to this many times as long as the overlap is deep.
const WEDGE: f64 = 8.0;
/// A buried capsule looks for room at intervals of this many radii.
const SEARCH_INTERVAL: f64 = 0.5;
/// And at this many of them in each direction, which for a person is over its height.
const SEARCHES: u32 = 16;

impl Mover<'_> {
    /// Restores its skin. That to dynamic bodies is left alone, unless it stands on them.
    pub fn get_clear(&mut self, ground: Option<BodyHandle>) {
        let build = self.build;
        let depth = |contact: &Contact| {
            let leans = contact.owner.dynamic && Some(contact.owner.collider.body) != ground;
            build.skin * if leans { -PRESS } else { 1.0 } - contact.gap
        };
        let mut normals = Vec::new();
        for round in 0..TURNS {
            let contacts = self.space.contacts(self.middle, build.skin - build.precision());
            let deepest = contacts.iter().max_by(|a, b| depth(a).total_cmp(&depth(b)));
            let Some(deepest) = deepest.filter(|contact| depth(contact) > build.precision()) else { return };
            if round == 0 && deepest.gap <= -build.capsule.radius && self.dig_out(deepest.normal) {
                continue;
            }
            let way = clip(deepest.normal, &normals);
            let way = way * depth(deepest) / way.length_squared().max(WEDGE.powi(-2));
            // A piece that it is buried in has no telling normal.
            normals = self.slide(way, |hit| hit.gap > -build.capsule.radius, |_| false);
        }
    }

    /// For a capsule whose axis is in something. The triangles of a mesh each name another way out, so it tries several
    /// directions, and moves to the nearest place that is free. Returns whether there is one.
    fn dig_out(&mut self, shortest: DVec3) -> bool {
        let (build, start) = (self.build, self.middle);
        let [x, z] = [build.capsule.axes.x_axis, build.capsule.axes.z_axis];
        let buried: Vec<_> = self.space.contacts(start, 0.0).iter().map(|contact| contact.owner.collider).collect();
        for interval in 1..=SEARCHES {
            for direction in [build.up, shortest, x, -x, z, -z] {
                let way = direction * (f64::from(interval) * SEARCH_INTERVAL * build.capsule.radius);
                if self.space.contacts(start + way, 0.0).is_empty()
                    && self.space.sweep(start, way, |hit| !buried.contains(&hit.owner.collider)).1.is_none()
                {
                    self.middle = start + way;
                    self.advance(-way, |_| true);
                    return true;
                }
            }
        }
        false
    }
}
