//! Finds the seams between boxes that are static, or on one body: the edges across which another box continues a face.
//!
//! They are to boxes what adjacency is to a mesh. `src/cpu/narrow_phase/seams.rs` uses them against ghost collisions.

use super::registry::Registry;
use crate::geometry::{bvh::Bvh, probes::Moving};
use crate::parallel::Parallel;
use crate::portable::{PortableQuat, PortableVector};
use crate::state::*;
use glam::{Affine3A, Vec3, Vec3A};

/// An edge with more boxes along it counts as exposed, so that a heap of overlapping statics costs no quadratic time.
const MAX_NEIGHBORS: usize = 256;

/// A solid box, in the frame of its body or, if it is static, of the world, but seen from some box's middle.
#[derive(Clone, Copy)]
struct Tile {
    place: Affine3A,
    half: Vec3A,
    /// Boxes continue each other only if they collide with the same things.
    filter: [u32; 2],
}

impl Registry {
    /// Renews the seams of the static boxes that overlap these bounds.
    pub fn update_static_seams(&mut self, changed: &[Bounds]) {
        let (tree, mut slots) = (std::mem::take(&mut self.model.statics), Vec::new());
        for bounds in changed {
            tree.query(bounds, &mut |slot| slots.push(slot));
            if slots.len() > tree.len() {
                slots = (0..self.model.colliders.len() as u32)
                    .filter(|&it| self.model.colliders[it as usize].kind == STATIC)
                    .collect();
                break;
            }
        }
        slots.sort_unstable();
        slots.dedup();
        self.update_seams(&slots, &tree);
        self.model.statics = tree;
    }

    /// Renews the seams among the colliders of a kinematic or dynamic body.
    pub fn update_body_seams(&mut self, slots: &[u32]) {
        let mut tree = Bvh::default();
        if slots.len() > 1 {
            let bounds = |&slot: &u32| self.model.colliders[slot as usize].static_bounds(slot, &Pose::IDENTITY);
            tree.rebuild(Parallel::Serial, slots.iter().map(bounds));
        }
        self.update_seams(slots, &tree);
    }

    fn update_seams(&mut self, slots: &[u32], tree: &Bvh) {
        for &slot in slots {
            let middle = self.middle_of(slot);
            let Some(tile) = self.tile(slot, &middle) else { continue };
            let seams = if tree.len() > 1 { self.seams_of(slot, (&tile, &middle), tree) } else { 0 };
            if std::mem::replace(&mut self.model.colliders[slot as usize].data, seams) != seams {
                self.changes.colliders.push(slot);
            }
        }
    }

    fn middle_of(&self, slot: u32) -> Pose {
        let collider = &self.model.colliders[slot as usize];
        let pose = if collider.kind == STATIC { self.fixed_pose(collider.body) } else { Pose::IDENTITY };
        Pose { rotation: pose.rotation * collider.rotation, ..pose.shifted(pose.rotation.rotate(collider.position)) }
    }

    fn tile(&self, slot: u32, origin: &Pose) -> Option<Tile> {
        let collider = &self.model.colliders[slot as usize];
        collider.is_solid_box().then(|| {
            let middle = self.middle_of(slot);
            let place = Affine3A::from_rotation_translation(middle.rotation, middle.offset_from(origin));
            Tile { place, half: collider.half.into(), filter: [collider.layers, collider.mask] }
        })
    }

    /// A box's `Collider::data`.
    fn seams_of(&self, slot: u32, (tile, origin): (&Tile, &Pose), tree: &Bvh) -> u32 {
        let collider = &self.model.colliders[slot as usize];
        let (slop, mut seams, mut neighbors) = (collider.slop(), 0, Vec::new());
        for [first, second] in (0..6).flat_map(|face| (face / 2 * 2 + 2..6).map(move |other| [face, other])) {
            let along = 3 - first / 2 - second / 2;
            let middle = tile.place.transform_point3a((outward(first) + outward(second)) * tile.half);
            let half_edge = tile.place.matrix3.col(along as usize) * (tile.half[along as usize] - slop);
            let probe = Moving::new(
                origin.shifted((middle - half_edge).into()).position,
                half_edge.normalized().into(),
                Vec3::splat(slop),
            );
            neighbors.clear();
            tree.probe(&probe, &mut (2.0 * half_edge.length()), &mut |other, limit| {
                neighbors.extend(self.tile(other, origin).filter(|_| other != slot));
                *limit = if neighbors.len() > MAX_NEIGHBORS { -1.0 } else { *limit };
            });
            let is_crowded = neighbors.len() > MAX_NEIGHBORS;
            neighbors.retain(|other| other.filter == tile.filter && !is_crowded);
            for [face, side] in [[first, second], [second, first]].into_iter().filter(|_| !neighbors.is_empty()) {
                let [up, out] = [face, side].map(|face| tile.place.matrix3 * outward(face));
                let start = middle - half_edge + (out - up) * slop;
                if let Some(is_concave) = continuation(&neighbors, start, 2.0 * half_edge, [up, out], slop) {
                    seams |=
                        seam_bit(face, (side + 4 - face / 2 * 2) % 6) | if is_concave { CONCAVE << face } else { 0 };
                }
            }
        }
        seams
    }
}

fn outward(face: u32) -> Vec3A {
    Vec3A::AXES[face as usize / 2] * if face.is_multiple_of(2) { -1.0 } else { 1.0 }
}

/// Whether a face with the normal `up` rises as it goes on in the direction `out`. `None` if it ends, steps or bends down.
///
/// The segment lies `slop` beyond its edge and under its plane, and the neighbours must cover all of it.
fn continuation(neighbors: &[Tile], start: Vec3A, segment: Vec3A, [up, out]: [Vec3A; 2], slop: f32) -> Option<bool> {
    let cover = |other: &Tile| {
        let into = other.place.matrix3.transpose();
        let (from, along, up) = (into * (start - other.place.translation), into * segment, into * up);
        let (near, far) = ((-other.half - from) / along, (other.half - from) / along);
        let (enter, leave) = (near.min(far).max_element(), near.max(far).min_element());
        let top = up.abs().max_position();
        let fall = (into * out)[top] * up[top].signum();
        let depth = other.half[top] - (from + 0.5 * along)[top] * up[top].signum();
        let (is_concave, is_flush) = (fall < -ANGULAR_SLOP, fall < ANGULAR_SLOP && depth < 2.0 * slop);
        (enter.max(0.0) < leave.min(1.0) && (is_concave || is_flush)).then_some((enter, leave, is_concave))
    };
    let mut spans: Vec<_> = neighbors.iter().filter_map(cover).collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    // The neighbours may have hairline gaps between them too.
    let reached =
        spans.iter().fold(0.0, |end: f32, span| if span.0 <= end + TIE_TOLERANCE { end.max(span.1) } else { end });
    (reached >= 1.0 - TIE_TOLERANCE).then(|| spans.iter().any(|span| span.2))
}
