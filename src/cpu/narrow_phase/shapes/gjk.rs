//! The axis that parts two convex shapes best, from their furthest points alone.

use super::support::{Placed, apart_along};
use super::{Reach, Touch, side_of};
use crate::state::*;
use glam::Vec3A;

/// Two cores, each scaled along its own axes.
struct Cores<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    scales: [Vec3A; 2],
    /// `b` is moved by this, and then smeared along `sweep`.
    shift: Vec3A,
    sweep: Vec3A,
}

#[derive(Clone, Copy)]
struct Nearest {
    /// From `a` to `b`.
    axis: Vec3A,
    /// How far apart the cores are along it: their distance, unless they overlap.
    apart: f32,
    /// On the core of `b`, where it was before its shift.
    witness: Vec3A,
}

/// A point of `b` less one of `a`, and that point of `b`.
#[derive(Clone, Copy, Default)]
struct Corner {
    way: Vec3A,
    on_b: Vec3A,
}

/// The corners that are nearest to the origin.
#[derive(Default)]
struct Simplex {
    corners: [Corner; 3],
    count: usize,
}

impl<'a> Cores<'a> {
    fn new(a: &'a Placed<'a>, b: &'a Placed<'a>) -> Self {
        Self { a, b, scales: [Vec3A::ONE; 2], shift: Vec3A::ZERO, sweep: Vec3A::ZERO }
    }

    /// Gilbert, Johnson and Keerthi's descent. It stops early once the cores are known to be `enough` apart.
    ///
    /// Cores that overlap make it stall, with `apart` at zero or under, so it needs no test for a tetrahedron.
    fn nearest(&self, start: Vec3A, tolerance: f32, enough: f32) -> Nearest {
        let mut best = Nearest { axis: start, apart: -NO_POINT, witness: self.b.position };
        let mut simplex = Simplex::default();
        let (mut axis, mut distance) = (start, NO_POINT);
        for _ in 0..GJK_ITERATIONS {
            let on_b = self.b.furthest(self.scales[1], -axis);
            let moved = self.shift + if self.sweep.dot(axis) < 0.0 { self.sweep } else { Vec3A::ZERO };
            let way = on_b + moved - self.a.furthest(self.scales[0], axis);
            if way.dot(axis) > best.apart {
                (best.axis, best.apart) = (axis, way.dot(axis));
            }
            if best.apart >= enough || distance - best.apart < tolerance {
                break;
            }
            let nearest = simplex.add(Corner { way, on_b });
            let length = nearest.way.length();
            // Beside a long edge, a real gain is smaller than the rounding of a length. So only a clear loss is a stall.
            if length > distance + GJK_STALL * way.length() {
                break;
            }
            best.witness = nearest.on_b;
            if length < tolerance || nearest.way.distance(axis * length) < GJK_STALL * length {
                break;
            }
            (axis, distance) = (nearest.way / length, length);
        }
        best
    }
}

impl Simplex {
    /// Returns the nearest point between the corners. Only the edges and triangles that have the new one can be nearer.
    #[inline(always)]
    fn add(&mut self, new: Corner) -> Corner {
        let (mut best, mut least, mut kept, mut count) = (new, new.way.length_squared(), [0; 2], 1);
        let mut offer = |corners: [usize; 2], corner_count: usize, nearest: Corner| {
            if nearest.way.length_squared() < least {
                (best, least, kept, count) = (nearest, nearest.way.length_squared(), corners, corner_count);
            }
        };
        for (i, &first) in self.corners[..self.count].iter().enumerate() {
            let edge = first.way - new.way;
            let t = -new.way.dot(edge) / edge.length_squared().max(TINY);
            if t > 0.0 && t <= 1.0 {
                let way = new.way + edge * t;
                // Once more, or the rounding of a long edge would tilt a short way.
                let way = way - edge * (way.dot(edge) / edge.length_squared().max(TINY));
                offer([i, i], 2, Corner { way, on_b: new.on_b.lerp(first.on_b, t) });
            }
            for (j, &second) in self.corners[..i].iter().enumerate() {
                let other = second.way - new.way;
                let normal = edge.cross(other);
                let square = normal.length_squared();
                let (u, v) = (other.cross(new.way).dot(normal), new.way.cross(edge).dot(normal));
                if u > 0.0 && v > 0.0 && u + v < square && square > TINY {
                    let on_b =
                        new.on_b + (first.on_b - new.on_b) * (u / square) + (second.on_b - new.on_b) * (v / square);
                    offer([i, j], 3, Corner { way: normal * (normal.dot(new.way) / square), on_b });
                }
            }
        }
        *self = Self { corners: [new, self.corners[kept[0]], self.corners[kept[1]]], count };
        best
    }
}

/// The normal and the separation, with one point.
///
/// The descent needs a gap to see. So it first runs on eroded cores. Then `b` is lifted clear along the axis that it
/// found, and it runs again, which can only improve the axis. That finds the way out of an overlap with no polytope
/// to expand, and a touch at no distance has as good a normal as any other.
pub fn separate(a: &Placed<'_>, b: &Placed<'_>, mut axis: Vec3A, reach: &Reach) -> Option<Touch> {
    let (tie, radii) = (TIE_TOLERANCE * reach.margin, a.radius + b.radius);
    let depth = EROSION * a.inner.min(b.inner);
    let mut cores = Cores { scales: [a.eroded(depth), b.eroded(depth)], ..Cores::new(a, b) };
    let (mut separation, mut witness) = (-NO_POINT, b.position);
    for round in 0..GJK_RUNS {
        let enough = reach.distance + radii + if round == 0 { 4.0 * depth } else { cores.shift.length() };
        let found = cores.nearest(
            axis,
            if round == 0 { EROSION_TOLERANCE * depth } else { GJK_TOLERANCE * reach.margin },
            enough,
        );
        let (mut best, mut apart) = (found.axis, apart_along(a, b, found.axis));
        // Cores that overlap too may give any axis, and one of the shapes' own may be better.
        for own in (0..6).filter(|_| round == 0 && found.apart <= 0.0) {
            let own = if own < 3 && a.shape == TRIANGLE { axis } else { [a, b][own / 3].axes.col(own % 3) };
            let own = own * side_of(own.dot(b.position - a.position));
            let along = apart_along(a, b, own);
            (best, apart) = if along > apart + tie { (own, along) } else { (best, apart) };
        }
        let (gain, exact) = (apart - separation, round > 0 && cores.shift == Vec3A::ZERO);
        (axis, separation, witness) = (best, apart, found.witness);
        if separation >= reach.distance {
            return None;
        }
        if exact || gain < MIN_GAIN * reach.margin {
            break;
        }
        cores =
            Cores { shift: axis * (GJK_SEPARATION * reach.margin - separation - radii).max(0.0), ..Cores::new(a, b) };
    }
    Some(Touch::witnessed(axis, separation, witness, b.radius))
}

/// Whether `b` would cross the plane of a touch, though its path misses `a` or only grazes it. That plane would deflect
/// a near miss, and throw a roller into the air at a seam.
pub fn passes_by(a: &Placed<'_>, b: &Placed<'_>, reach: &Reach, touch: &Touch) -> bool {
    let (tie, graze) = (TIE_TOLERANCE * reach.margin, reach.graze(a, b));
    let by_plane = touch.separation + reach.travel.dot(touch.normal);
    // Points on a face may carry a slider, or be those that a turn brings down, of which the path knows nothing.
    let supports = touch.on_face && (by_plane > -graze || reach.turn.length() * b.half.length() > graze);
    if supports || reach.bears(touch.normal) || by_plane >= tie || touch.separation <= -graze {
        return false;
    }
    let cores = Cores { scales: [Vec3A::ONE, b.eroded(graze)], sweep: reach.travel, ..Cores::new(a, b) };
    let axis = cores.nearest(touch.normal, GJK_TOLERANCE * reach.margin, NO_POINT).axis;
    apart_along(a, b, axis) + reach.travel.dot(axis).min(0.0) > (by_plane + MIN_GAIN * reach.margin).max(-graze)
}

/// How much of its travel `b` may make, if all of it would sink its core in `a`, and the normal there.
///
/// A core, since a body touches what it slides on. One that is sunk already has a smaller core, so that no centre passes.
pub fn clearance(a: &Placed<'_>, b: &Placed<'_>, travel: Vec3A, margin: f32) -> Option<(f32, Vec3A)> {
    let (tolerance, mut scale) = (TIE_TOLERANCE * margin.min(b.inner), CCD_CORE);
    let (mut time, mut axis) = (0.0, (b.position - a.position).normalize_or(Vec3A::Y));
    for _ in 0..CCD_ITERATIONS {
        let cores = Cores { scales: [Vec3A::ONE, Vec3A::splat(scale)], shift: travel * time, ..Cores::new(a, b) };
        let radii = a.radius + b.radius * scale;
        let found = cores.nearest(axis, tolerance, radii + travel.length());
        let (gap, closing) = (found.apart - radii, -travel.dot(found.axis));
        if gap < GJK_SEPARATION * margin.min(b.inner) && time > 0.0 {
            break;
        }
        if gap < tolerance && scale == CCD_CORE {
            scale = CCD_MIN_CORE;
            continue;
        }
        if gap < tolerance || closing * (1.0 - time) <= gap {
            return None;
        }
        (time, axis) = (time + gap / closing, found.axis);
    }
    // The whole shape stops on the plane that the core has reached.
    let free = (apart_along(a, b, axis) + MAX_INITIAL_DEPTH * margin) / (-travel.dot(axis)).max(TINY);
    Some((free.min(time).max(0.0), axis))
}
