//! Triangle contacts, using adjacency to avoid internal edges. Most nearby triangles are settled here, without GJK.

use super::features::{Feature, feature_contacts};
use super::support::{Placed, gap_along};
use super::{Reach, Touch, best_axis, off_edge, side_of};
use crate::portable::PortableVector;
use crate::shape::Surface;
use crate::state::*;
use glam::{Mat3A, Vec3A};

/// A triangle's position in its mesh or heightfield, from which its neighbours are found.
pub struct TriangleInfo<'a> {
    pub surface: Surface<'a>,
    pub part: u32,
    /// The surface's axes, and the triangle's first corner in the surface's frame.
    pub axes: Mat3A,
    pub first: Vec3A,
    /// A heightfield's up direction, or zero for a mesh.
    pub up: Vec3A,
}

pub enum Verdict {
    Apart,
    Face(Touch),
    /// An edge or a corner may be closest. GJK can start from this axis.
    Unknown(Vec3A),
}

/// Tries to settle a triangle `a` against `b` without GJK. `tri` is `None` for a sensor, which needs only the distance.
pub fn classify(a: &Placed, b: &Placed, tri: Option<&TriangleInfo>, reach: &Reach) -> Verdict {
    let front = a.normal;
    let face = front * side_of(front.dot(b.position - a.position));
    let lowest = b.support(Vec3A::ONE, -face);
    let (apart, closing) = (face.dot(lowest - a.position) - b.radius, -face.dot(reach.travel));
    if apart - closing.max(0.0) >= reach.pad {
        return Verdict::Apart;
    }
    // If the lowest point is over the face, and further from the edges than it is deep, the face is the best axis.
    let inwards = a.inwards();
    let insets = a.insets(inwards, lowest);
    // Beyond a ridge the centre of `b` can be behind the plane, so a deep point may just be on the other side.
    let is_sure = apart >= -reach.margin || tri.is_some_and(|tri| tri.up != Vec3A::ZERO && face == front);
    if is_sure && insets.min_element() >= (-apart).max(0.0) {
        return Verdict::Face(Touch::witnessed(face, apart, lowest, b.radius));
    }

    // Most other triangles are separated by an axis tilted over the edge that `b` is furthest outside, as for a sphere.
    let edge = best_axis(-insets, 0.0);
    let lean = insets[edge].min(0.0) / (b.half.length() + b.radius);
    let axis = (face + inwards.col(edge) * lean).normalized();
    if gap_along(a, b, axis) + axis.dot(reach.travel).min(0.0) >= reach.pad {
        return Verdict::Apart;
    }

    // An edge can be the closest feature only while the lowest point over each of its two faces lies beyond it.
    let ends = a.insets(inwards, lowest + reach.travel);
    let is_blunt = |tri: &TriangleInfo, edge: usize| {
        insets[edge].min(ends[edge]) >= 0.0 || tri.leaves_to_neighbour(a, b, face, edge, reach.travel)
    };
    let stays_out = insets.max(ends).min_element() < 0.0;
    // A shape that runs into a hollow is deflected onto this face, even if its straight path passes behind it.
    let is_entered = |tri: &TriangleInfo| (0..3).any(|edge| insets[edge] < 0.0 && tri.is_in_hollow(a, b, face, edge));
    let in_hollow = reach.fast && is_sure && !stays_out && closing > apart && tri.is_some_and(is_entered);
    if !in_hollow && (!stays_out || !is_sure || !tri.is_some_and(|tri| (0..3).all(|edge| is_blunt(tri, edge)))) {
        return Verdict::Unknown(face);
    }

    // The remaining case is that other points of `b` land on the face.
    let time =
        if in_hollow { 0.0 } else { ((apart - reach.standoff - reach.margin) / closing.max(TINY)).clamp(0.0, 1.0) };
    let landed = Placed { position: b.position + reach.travel * time, ..*b };
    let [from_a, from_b] = Feature::of_both(a, &landed, face, reach);
    let mut touch = Touch { on_face: true, in_hollow, ..Touch::new(face, apart) };
    feature_contacts(&from_a, &from_b, 0.0, reach.margin, &mut touch);
    // If `b` dips under the plane elsewhere, as a plank does across a ridge, the plane would trip it.
    let max_gap = if -from_b.normal.dot(face) > 1.0 - PARALLEL {
        reach.distance
    } else {
        apart - closing * time + reach.dip(face)
    };
    match touch.deepest() {
        _ if in_hollow => Verdict::Face(touch),
        deepest if deepest < -reach.margin => Verdict::Unknown(face),
        deepest if deepest > max_gap => Verdict::Apart,
        _ => Verdict::Face(touch),
    }
}

impl TriangleInfo<'_> {
    /// The far corner of the neighbour across an edge, in the same frame as the triangle's own corners.
    fn beyond(&self, edge: usize) -> Option<Vec3A> {
        self.surface.beyond(self.part, edge).map(|far| self.axes * (Vec3A::from(far) - self.first))
    }

    pub fn has_boundary_edge(&self) -> bool {
        (0..3).any(|edge| self.surface.beyond(self.part, edge).is_none())
    }

    /// Whether an edge is concave, and the centre of `b` is on that side of the neighbour too.
    fn is_in_hollow(&self, a: &Placed, b: &Placed, face: Vec3A, edge: usize) -> bool {
        let (from, outwards) = (a.axes.col(edge), -a.inwards().col(edge));
        let (far, center) = (self.beyond(edge).unwrap_or(from) - from, b.position - a.position - from);
        let (rise, run) = (face.dot(far), outwards.dot(far));
        rise > ANGULAR_SLOP * run.abs() && face.dot(center) * run > outwards.dot(center) * rise
    }

    /// Whether an edge is flat or concave, or `b` is closer to the neighbouring face throughout its travel.
    fn leaves_to_neighbour(&self, a: &Placed, b: &Placed, face: Vec3A, edge: usize, travel: Vec3A) -> bool {
        let Some(far) = self.beyond(edge) else { return false };
        let (from, to) = (a.axes.col(edge), a.axes.col((edge + 1) % 3));
        let along = (to - from).normalized();
        let onwards = (far - from - along * along.dot(far - from)).normalized();
        if face.dot(onwards) >= 0.0 {
            return true;
        }
        let normal = along.cross3(onwards) * side_of(along.cross3(face).dot(a.axes.col((edge + 2) % 3) - from));
        let lowest = b.support(Vec3A::ONE, -normal);
        (lowest - a.position - from).dot(onwards) + travel.dot(onwards).min(0.0) > 0.0
    }

    /// Whether a contact is on a convex or boundary edge or corner (an active edge), and no neighbour is closer.
    pub fn is_on_active_edge(&self, a: &Placed, face: Vec3A, spot: Vec3A, normal: Vec3A, graze: f32) -> bool {
        let (spot, mut stands_out) = (spot - a.position, false);
        for edge in 0..3 {
            let (from, to) = (a.axes.col(edge), a.axes.col((edge + 1) % 3));
            if off_edge(spot, from, to) > graze {
                continue;
            }
            let Some(far) = self.beyond(edge) else {
                stands_out = true;
                continue;
            };
            let lean = ANGULAR_SLOP * (far - from).cross3((to - from).normalized()).length();
            if normal.dot(far - spot) > lean {
                return false;
            }
            stands_out |= face.dot(far - from) < -0.5 * lean;
        }
        stands_out
    }
}
