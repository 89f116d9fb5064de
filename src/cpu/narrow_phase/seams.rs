//! Keeps a fast shape from hitting a box's edge where another box continues the face. GPU version: `seams.wgsl`.
//!
//! A fast pair's contact is found along a straight path. That path goes on through the first box of a wall or a lane, and
//! would meet the hidden side of the next, whose plane would then block the deflected path.

use super::manifold::Pair;
use super::shapes::{Placed, side_of};
use crate::state::*;
use glam::Vec3A;

/// How far a box's lower and upper faces are moved along its own axes, m.
#[derive(Clone, Copy, Default)]
pub struct Extension([Vec3A; 2]);

impl Extension {
    /// The extension of each side, for a fast pair with this travel. `None` if the pair needs no contact.
    pub fn of_both(Pair { a, b, offset, .. }: &Pair<'_>, travel: Vec3A) -> Option<[Self; 2]> {
        if a.collider.has_seams() {
            Some([across_seams(a.collider, &a.placed(-*offset), &b.placed(Vec3A::ZERO), travel)?, Self::default()])
        } else if b.collider.has_seams() && has_volume(a.collider.shape) {
            Some([Self::default(), across_seams(b.collider, &b.placed(Vec3A::ZERO), &a.placed(-*offset), -travel)?])
        } else {
            Some([Self::default(); 2])
        }
    }

    pub fn applied<'a>(&self, shape: &Placed<'a>) -> Placed<'a> {
        let [low, high] = self.0;
        Placed {
            position: shape.position + shape.axes * low.midpoint(high),
            half: shape.half + 0.5 * (high - low),
            ..*shape
        }
    }
}

/// Extends a box across the seams of the face that `other` lands on. `None` if it lands on a neighbour instead.
///
/// A concave face is extended wherever `other` lands, since its neighbours deflect `other` onto it.
fn across_seams(collider: &Collider, tile: &Placed, other: &Placed, travel: Vec3A) -> Option<Extension> {
    let (offset, travel, slop) = (tile.local(other.position - tile.position), tile.local(travel), collider.slop());
    let other = Placed { position: offset, axes: tile.axes.transpose() * other.axes, ..*other };
    let turn = other.axes.abs();
    let extent = turn * other.half + other.radius;
    let (mut extension, mut widest) = (Extension::default(), -NO_POINT);
    for up in 0..3 {
        let (face, rise) = (2 * up as u32 + u32::from(offset[up] >= 0.0), side_of(offset[up]));
        let lowest = other.support(Vec3A::ONE, Vec3A::AXES[up] * -rise);
        let gap = lowest[up] * rise - tile.half[up] - other.radius;
        // A round shape touches a face under its core, and so does a cylinder or a cone that lies on its side.
        let upright = if has_rim(other.shape) { turn.y_axis[up] } else { 1.0 };
        let footprint = turn * (other.half * Vec3A::new(upright, 1.0, upright));
        // A neighbour may be a little higher or lower, and the two must not each leave the landing to the other.
        let [early, late] = [-slop, slop].map(|step| ((gap + step) / (-rise * travel[up]).max(TINY)).clamp(0.0, 1.0));
        let is_concave = collider.data & CONCAVE << face != 0;
        // A body in a bend is pressed into it, the more the faster it goes.
        let mut lands = gap > -slop - if is_concave { STEEP * travel.length() } else { 0.0 };
        let (mut is_hidden, mut low, mut high) = (false, Vec3A::ZERO, Vec3A::ZERO);
        for side in 0..4 {
            let (out, end) = ((up + 1 + side / 2) % 3, [-1.0, 1.0][side % 2]);
            let beyond = (end * offset[out] - footprint[out]).min(end * lowest[out]) - tile.half[out];
            let [first, last] = [early, late].map(|time| beyond + end * travel[out] * time);
            let lands_beyond = first.min(last);
            if collider.data & seam_bit(face, side as u32) == 0 {
                lands &= lands_beyond <= 0.0;
                continue;
            }
            let length = if is_concave {
                // A path that misses this box may be on the neighbour's other side, as one over a roof's ridge is.
                let time = (end * offset[out] - extent[out] - tile.half[out]).max(0.0) / (-end * travel[out]).max(TINY);
                lands &= (offset[up] + travel[up] * time.min(1.0)) * rise + tile.half[up] + other.inner > 0.0;
                is_hidden |= time > 1.0;
                beyond.max(0.0) + travel.length()
            } else {
                // A shape that already slides on this box keeps it, since the next may not expect it yet.
                is_hidden |= lands_beyond > slop && (beyond > 0.0 || gap > collider.margin);
                beyond.max(last)
            };
            let shift = Vec3A::AXES[out] * end * (length.max(0.0) + slop);
            (low, high) = (low.min(shift), high.max(shift));
        }
        if lands && is_hidden {
            return None;
        }
        // Only one face is extended, since that moves the others.
        if lands && low != high && gap > widest {
            (extension, widest) = (Extension([low, high]), gap);
        }
    }
    Some(extension)
}
