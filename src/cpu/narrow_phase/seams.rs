//! Keeps a fast shape from hitting a box's edge where another box continues the face. GPU version: `seams.wgsl`.
//!
//! A fast pair's contact is found along a straight path. That path goes on through the first box of a wall or a lane, and
//! would meet the hidden side of the next, whose plane would then block the deflected path.

use super::shapes::{Placed, gap_along, side_of};
use crate::state::*;
use glam::Vec3A;

/// A box, extended across its seams to lie under `other`. `None` if `other` lands on a neighbour instead.
///
/// A concave face is extended wherever `other` lands, since its neighbours deflect `other` onto it.
pub fn across_seams<'a>(collider: &Collider, tile: &Placed<'a>, other: &Placed, travel: Vec3A) -> Option<Placed<'a>> {
    let (offset, travel, slop) = (tile.local(other.position - tile.position), tile.local(travel), collider.slop());
    // A round shape touches a face under its core, and a cylinder or a cone under its axis.
    let core = if has_rim(other.shape) { other.half * Vec3A::Y } else { other.half };
    let footprint = (tile.axes.transpose() * other.axes).abs() * core;
    let mut growth = [Vec3A::ZERO; 2];
    for up in 0..3 {
        let (face, rise) = (2 * up as u32 + u32::from(offset[up] >= 0.0), side_of(offset[up]));
        let gap = gap_along(tile, other, tile.axes.col(up) * rise);
        let landing = travel * (gap / (-rise * travel[up]).max(TINY)).clamp(0.0, 1.0);
        let is_seam = |side: &u32| side / 2 != face / 2 && collider.data & seam_bit(face, *side) != 0;
        for side in (0..6).filter(|side| gap > -CORE_SCALE * other.inner && is_seam(side)) {
            let (out, end) = (side as usize / 2, side as usize % 2);
            let sign = [-1.0, 1.0][end];
            let beyond = sign * offset[out] - footprint[out] - tile.half[out];
            let mut length = beyond + (sign * landing[out]).max(0.0);
            if collider.data & CONCAVE << face != 0 {
                // A path that misses this box may be on the neighbour's other side, as one over a roof's ridge is.
                let time = (beyond - other.radius).max(0.0) / (-sign * travel[out]).max(TINY);
                let meets = (offset[up] + travel[up] * time) * rise + tile.half[up] + other.inner > 0.0;
                length = (beyond + 2.0 * footprint[out] + travel.length()) * f32::from(meets);
            } else if beyond + sign * landing[out] > slop && (beyond > 0.0 || gap > collider.margin) {
                // A shape that already slides on this box keeps it, since the next may not expect it yet.
                return None;
            }
            growth[end][out] = growth[end][out].max(length.max(0.0) + slop);
        }
    }
    let [low, high] = growth.map(|growth| 0.5 * growth);
    Some(Placed { position: tile.position + tile.axes * (high - low), half: tile.half + high + low, ..*tile })
}
