//! GJK and its uses: the separating axis of two convex shapes, near misses, and the time of impact for CCD.

use super::support::{Placed, gap_along};
use super::{Reach, Touch, side_of};
use crate::portable::PortableVector;
use crate::state::*;
use glam::Vec3A;

/// The cores of two shapes (the shapes without their radii), each scaled along its own axes.
struct Cores<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    scales: [Vec3A; 2],
    /// `b` is translated by this, and then swept along `sweep`.
    shift: Vec3A,
    sweep: Vec3A,
}

#[derive(Clone, Copy)]
struct Nearest {
    /// The unit direction from `a` to `b`.
    axis: Vec3A,
    /// The cores' separation along `axis`, which is their distance unless they overlap.
    apart: f32,
    /// The closest point on the core of `b`, before its shift.
    witness: Vec3A,
}

/// A point of the Minkowski difference `b - a`, and the point of `b` that it came from.
#[derive(Clone, Copy, Default)]
struct Vertex {
    point: Vec3A,
    on_b: Vec3A,
}

/// The vertices that span the closest point to the origin.
#[derive(Default)]
struct Simplex {
    vertices: [Vertex; 3],
    count: usize,
}

impl<'a> Cores<'a> {
    fn new(a: &'a Placed<'a>, b: &'a Placed<'a>) -> Self {
        Self { a, b, scales: [Vec3A::ONE; 2], shift: Vec3A::ZERO, sweep: Vec3A::ZERO }
    }

    /// The GJK distance algorithm. It stops early once the cores are known to be `enough` apart.
    ///
    /// Overlapping cores make it stall with `apart` at zero or below, so it needs no tetrahedron case.
    fn gjk(&self, start: Vec3A, tolerance: f32, enough: f32) -> Nearest {
        let mut best = Nearest { axis: start, apart: -NO_POINT, witness: self.b.position };
        let mut simplex = Simplex::default();
        let (mut axis, mut distance) = (start, NO_POINT);
        for _ in 0..GJK_ITERATIONS {
            let on_b = self.b.support(self.scales[1], -axis);
            let moved = self.shift + if self.sweep.dot(axis) < 0.0 { self.sweep } else { Vec3A::ZERO };
            let point = on_b + moved - self.a.support(self.scales[0], axis);
            if point.dot(axis) > best.apart {
                (best.axis, best.apart) = (axis, point.dot(axis));
            }
            if best.apart >= enough || distance - best.apart < tolerance {
                break;
            }
            let nearest = simplex.add(Vertex { point, on_b });
            let length = nearest.point.length();
            // Near a long edge, real progress is smaller than a length's rounding, so only a clear loss is a stall.
            if length > distance + ROUNDING * point.length() {
                break;
            }
            best.witness = nearest.on_b;
            if length < tolerance || nearest.point.distance(axis * length) < ROUNDING * length {
                break;
            }
            (axis, distance) = (nearest.point / length, length);
        }
        best
    }
}

impl Simplex {
    /// Adds a vertex and returns the closest point to the origin. Only features with the new vertex can be closer.
    #[inline(always)]
    fn add(&mut self, new: Vertex) -> Vertex {
        let (mut best, mut min_square, mut kept, mut count) = (new, new.point.length_squared(), [0; 2], 1);
        let mut offer = |vertices: [usize; 2], vertex_count: usize, nearest: Vertex| {
            if nearest.point.length_squared() < min_square {
                (best, min_square, kept, count) = (nearest, nearest.point.length_squared(), vertices, vertex_count);
            }
        };
        for (i, &first) in self.vertices[..self.count].iter().enumerate() {
            let edge = first.point - new.point;
            let t = -new.point.dot(edge) / edge.length_squared().max(TINY);
            if t > 0.0 && t <= 1.0 {
                let point = new.point + edge * t;
                // Project again, or the rounding of a long edge would tilt a short vector.
                let point = point - edge * (point.dot(edge) / edge.length_squared().max(TINY));
                offer([i, i], 2, Vertex { point, on_b: new.on_b.lerp(first.on_b, t) });
            }
            for (j, &second) in self.vertices[..i].iter().enumerate() {
                let other = second.point - new.point;
                let normal = edge.cross3(other);
                let square = normal.length_squared();
                let (u, v) = (other.cross3(new.point).dot(normal), new.point.cross3(edge).dot(normal));
                if u > 0.0 && v > 0.0 && u + v < square && square > TINY {
                    let on_b =
                        new.on_b + (first.on_b - new.on_b) * (u / square) + (second.on_b - new.on_b) * (v / square);
                    offer([i, j], 3, Vertex { point: normal * (normal.dot(new.point) / square), on_b });
                }
            }
        }
        *self = Self { vertices: [new, self.vertices[kept[0]], self.vertices[kept[1]]], count };
        best
    }
}

/// Finds the normal, the separation and one witness point, starting from `axis`.
///
/// GJK needs a gap, so it first runs on eroded cores. Then `b` is moved clear along the axis found, and GJK runs again,
/// which can only improve the axis. This resolves penetration without EPA, and gives shapes that just touch as good a
/// normal as any others.
pub fn separate(a: &Placed, b: &Placed, mut axis: Vec3A, reach: &Reach) -> Option<Touch> {
    let (tie, radii) = (TIE_TOLERANCE * reach.margin, a.radius + b.radius);
    let depth = (1.0 - CORE_SCALE) * a.inner.min(b.inner);
    let mut cores = Cores { scales: [a.eroded(depth), b.eroded(depth)], ..Cores::new(a, b) };
    let (mut separation, mut witness) = (-NO_POINT, b.position);
    for run in 0..GJK_RUNS {
        let enough = reach.distance + radii + if run == 0 { 4.0 * depth } else { cores.shift.length() };
        let tolerance = if run == 0 { TIE_TOLERANCE * depth } else { GJK_TOLERANCE * reach.margin };
        let found = cores.gjk(axis, tolerance, enough);
        let (mut best, mut apart) = (found.axis, gap_along(a, b, found.axis));
        // If even the eroded cores overlap, the axis is arbitrary, and one of the shapes' own axes may be better.
        for own in (0..6).filter(|_| run == 0 && found.apart <= 0.0) {
            let own = if own < 3 && a.shape == TRIANGLE { axis } else { [a, b][own / 3].axes.col(own % 3) };
            let own = own * side_of(own.dot(b.position - a.position));
            let along = gap_along(a, b, own);
            (best, apart) = if along > apart + tie { (own, along) } else { (best, apart) };
        }
        let (gain, exact) = (apart - separation, run > 0 && cores.shift == Vec3A::ZERO);
        (axis, separation, witness) = (best, apart, found.witness);
        if separation >= reach.distance {
            return None;
        }
        if exact || gain < MIN_GAIN * reach.margin {
            break;
        }
        let shift = axis * (LINEAR_SLOP * reach.margin - separation - radii).max(0.0);
        cores = Cores { shift, ..Cores::new(a, b) };
    }
    Some(Touch::witnessed(axis, separation, witness, b.radius))
}

/// Whether `b` would cross the contact plane although its path misses or only grazes `a`. Such a speculative contact is
/// a ghost collision: it would deflect a near miss, or throw a rolling body into the air at a seam.
pub fn passes_by(a: &Placed, b: &Placed, reach: &Reach, touch: &Touch) -> bool {
    let (tie, graze) = (TIE_TOLERANCE * reach.margin, reach.graze(a, b));
    let by_plane = touch.separation + reach.travel.dot(touch.normal);
    // Points on a face may support a sliding body, or be brought down by rotation, which the linear path ignores.
    let supports =
        touch.on_face && (touch.in_hollow || by_plane > -graze || reach.turn.length() * b.half.length() > graze);
    if supports || reach.is_loaded(touch.normal) || by_plane >= tie || touch.separation <= -graze {
        return false;
    }
    let cores = Cores { scales: [Vec3A::ONE, b.eroded(graze)], sweep: reach.travel, ..Cores::new(a, b) };
    let axis = cores.gjk(touch.normal, GJK_TOLERANCE * reach.margin, NO_POINT).axis;
    let gap = gap_along(a, b, axis) + reach.travel.dot(axis).min(0.0);
    // A grazed face has the right normal, and may be all that keeps the body off the next edge.
    let skims =
        || gap < 0.0 && axis.dot(touch.normal) > ALIGNED && (a.has_face(touch.normal) || b.has_face(-touch.normal));
    gap > (by_plane + MIN_GAIN * reach.margin).max(-graze) && !skims()
}

/// Conservative advancement: if the core of `b` hits `a`, returns the free fraction of `travel` and the normal.
///
/// The core is used since a body touches what it slides on. If it already overlaps, a smaller core guards the centre,
/// and if rotation has taken that one in too, the centre itself. A jointed body starts with the smaller one.
pub fn clearance(a: &Placed, b: &Placed, travel: Vec3A, margin: f32, is_jointed: bool) -> Option<(f32, Vec3A)> {
    let (mut scale, depth) =
        if is_jointed { (MIN_CORE_SCALE, MAX_JOINTED_DEPTH * b.inner) } else { (CORE_SCALE, LINEAR_SLOP * margin) };
    let tolerance = TIE_TOLERANCE * margin.min(b.inner);
    let (mut time, mut axis) = (0.0, (b.position - a.position).normalize_or(Vec3A::Y));
    for _ in 0..TOI_ITERATIONS {
        let cores = Cores { scales: [Vec3A::ONE, Vec3A::splat(scale)], shift: travel * time, ..Cores::new(a, b) };
        let radii = a.radius + b.radius * scale;
        let found = cores.gjk(axis, tolerance, radii + travel.length());
        let (gap, closing) = (found.apart - radii, -travel.dot(found.axis));
        if gap < LINEAR_SLOP * margin.min(b.inner) && time > 0.0 {
            break;
        }
        if gap < tolerance && scale > 0.0 {
            scale = if scale == CORE_SCALE { MIN_CORE_SCALE } else { 0.0 };
            continue;
        }
        if gap < tolerance || closing * (1.0 - time) <= gap {
            return None;
        }
        (time, axis) = (time + gap / closing, found.axis);
    }
    // Stop the whole shape at the plane that the core has reached.
    let free = (gap_along(a, b, axis) + depth) / (-travel.dot(axis)).max(TINY);
    Some((free.min(time).max(0.0), axis))
}
