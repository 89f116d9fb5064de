//! Ground detection: whether a capsule's contacts support it.
//!
//! The round foot meets the edge of a step with a normal as steep as a cliff's. To tell them apart, a small probe
//! sphere (the *toe*) is swept forward at step height and then down. On a step it lands on the tread, the walkable top.

use super::cache::Contact;
use super::clip::clip;
use super::mover::Mover;
use super::obstacles::Owner;
use crate::query::piece::Capsule;
use glam::DVec3;

/// The toe's radius, in character radii. A narrower ledge does not count as a tread.
const TOE: f64 = 0.25;
/// How far past a contact the toe is lowered, in radii. The first finds sharp edges, the rest bevels and pipes.
const INSETS: [f64; 3] = [0.0, 0.33, 0.67];
/// A normal whose upward component is less than this belongs to a wall, and gives no support.
const UPRIGHT: f64 = 1e-3;

/// The contact that a character stands on.
#[derive(Debug, Clone, Copy)]
pub struct Support {
    pub point: DVec3,
    pub normal: DVec3,
    pub owner: Owner,
}

impl Mover<'_> {
    /// Finds walkable ground, or else a crease between steep faces, or the edge of a tread no higher than `highest`.
    pub fn find_support(&mut self, highest: f64) -> Option<Support> {
        let dims = self.dims;
        let mut contacts = self.cache.contacts(self.center, dims.skin + dims.tolerance());
        contacts.sort_by(|a, b| dims.height_of(b.normal).total_cmp(&dims.height_of(a.normal)));
        let on = |contact: &Contact, normal| Support { point: contact.point, normal, owner: contact.owner };
        let best = contacts.first()?;
        if dims.can_stand_on(best.normal) {
            return Some(on(best, best.normal));
        }
        // Together the contacts act as one slope, whose normal is the part that they remove from a downward motion.
        let normals: Vec<_> = contacts.iter().map(|contact| contact.normal).collect();
        let combined = (clip(-dims.up, &normals) + dims.up).normalize_or_zero();
        if dims.can_stand_on(combined) {
            return Some(on(best, combined));
        }
        let mut below = contacts.iter().filter(|contact| dims.height_of(contact.normal) > UPRIGHT);
        below.find_map(|contact| Some(on(contact, self.find_tread(contact, highest)?.normal)))
    }

    /// Finds walkable ground just behind a steep contact, no lower than the contact and no higher than `highest`.
    pub fn find_tread(&mut self, contact: &Contact, highest: f64) -> Option<Contact> {
        let dims = self.dims;
        let toe = Capsule { radius: TOE * dims.capsule.radius, half_height: 0.0, ..dims.capsule };
        let (lowest, highest) = (dims.height_of(contact.point) - dims.tolerance(), highest + dims.tolerance());
        let inwards = -dims.horizontal(contact.normal).try_normalize().filter(|_| lowest < highest)?;
        let raised = |point: DVec3| dims.horizontal(point) + dims.up * (highest + toe.radius);
        let mut position = raised(self.center);
        for inset in INSETS {
            let motion = raised(contact.point) + inset * dims.capsule.radius * inwards - position;
            let (reached, wall) = self.cache.sweep_with(&toe, 0.0, position, motion, |_| true);
            position = reached;
            let (_, hit) = self.cache.sweep_with(&toe, 0.0, position, dims.up * (lowest - highest), |_| true);
            let tread = hit.map(|(_, hit)| hit).filter(|hit| dims.can_stand_on(hit.normal));
            let tread = tread.filter(|tread| dims.height_of(tread.point) <= highest);
            if tread.is_some() || wall.is_some() {
                return tread;
            }
        }
        None
    }
}
