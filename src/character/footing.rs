//! Whether what a capsule touches holds it up.
//!
//! Its round foot meets the edge of a step with a normal as steep as a cliff's. The two are told apart by a small ball, the
//! *toe*, which is put forward at the greatest height of a step and lowered. On a step it finds a *tread*.

use super::clip::clip;
use super::mover::Mover;
use super::obstacles::Owner;
use super::space::Contact;
use crate::query::piece::Capsule;
use glam::DVec3;

/// The toe's radius, in radii of the character. A ledge that is narrower is no tread.
const TOE: f64 = 0.25;
/// How far past a contact the toe is lowered, in radii. The first finds sharp edges, and the others bevels and pipes.
const INSETS: [f64; 3] = [0.0, 0.33, 0.67];
/// A normal that points up by less than this is a wall's, which holds nothing.
const UPRIGHT: f64 = 1e-3;

/// Where a character is held up.
#[derive(Debug, Clone, Copy)]
pub struct Footing {
    pub point: DVec3,
    pub normal: DVec3,
    pub owner: Owner,
}

impl Mover<'_> {
    /// Ground that is level enough, or else a crease between steep faces, or the edge of a tread no higher than `highest`.
    pub fn find_footing(&mut self, highest: f64) -> Option<Footing> {
        let build = self.build;
        let mut contacts = self.space.contacts(self.middle, build.skin + build.touch());
        contacts.sort_by(|a, b| build.height_of(b.normal).total_cmp(&build.height_of(a.normal)));
        let on = |contact: &Contact, normal| Footing { point: contact.point, normal, owner: contact.owner };
        let best = contacts.first()?;
        if build.can_stand_on(best.normal) {
            return Some(on(best, best.normal));
        }
        // What the contacts together take out of a fall is the normal of the slope that they act as.
        let normals: Vec<_> = contacts.iter().map(|contact| contact.normal).collect();
        let joint = (clip(-build.up, &normals) + build.up).normalize_or_zero();
        if build.can_stand_on(joint) {
            return Some(on(best, joint));
        }
        let mut below = contacts.iter().filter(|contact| build.height_of(contact.normal) > UPRIGHT);
        below.find_map(|contact| Some(on(contact, self.find_tread(contact, highest)?.normal)))
    }

    /// Ground just behind a steep contact, no lower than it and no higher than `highest`.
    pub fn find_tread(&mut self, contact: &Contact, highest: f64) -> Option<Contact> {
        let build = self.build;
        let toe = Capsule { radius: TOE * build.capsule.radius, half_height: 0.0, ..build.capsule };
        let (lowest, highest) = (build.height_of(contact.point) - build.touch(), highest + build.touch());
        let inwards = -build.level(contact.normal).try_normalize().filter(|_| lowest < highest)?;
        let raised = |point: DVec3| build.level(point) + build.up * (highest + toe.radius);
        let mut place = raised(self.middle);
        for inset in INSETS {
            let way = raised(contact.point) + inset * build.capsule.radius * inwards - place;
            let (reached, wall) = self.space.sweep_with(&toe, 0.0, place, way, |_| true);
            place = reached;
            let (_, hit) = self.space.sweep_with(&toe, 0.0, place, build.up * (lowest - highest), |_| true);
            let tread = hit.map(|(_, hit)| hit).filter(|hit| build.can_stand_on(hit.normal));
            let tread = tread.filter(|tread| build.height_of(tread.point) <= highest);
            if tread.is_some() || wall.is_some() {
                return tread;
            }
        }
        None
    }
}
