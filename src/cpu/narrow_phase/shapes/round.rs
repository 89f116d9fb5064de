//! Spheres and capsules, against each other and boxes. Each is a core segment with a radius; a sphere's has no length.

use super::{Placed, Reach, Touch, best_axis, side_of};
use crate::portable::PortableVector;
use crate::state::{ALIGNED, CAPSULE, HEAD_ON, LINEAR_SLOP, PARALLEL, TIE_TOLERANCE, TINY, TOI_ITERATIONS};
use glam::{Vec3, Vec3A};

/// The points `middle + axis·t`, for `t` in `-half..=half`.
#[derive(Clone, Copy)]
struct Segment {
    middle: Vec3A,
    axis: Vec3A,
    half: f32,
}

impl Segment {
    fn of(shape: &Placed) -> Self {
        Self { middle: shape.position, axis: shape.axes.y_axis, half: shape.half.y }
    }

    fn at(&self, t: f32) -> Vec3A {
        self.middle + self.axis * t
    }

    fn nearest(&self, point: Vec3A) -> Vec3A {
        self.at((point - self.middle).dot(self.axis).max(-self.half).min(self.half))
    }
}

impl Touch {
    /// Adds the contact point between two core points, each with a radius around it.
    fn add_between(&mut self, on_a: Vec3A, radius_a: f32, on_b: Vec3A, radius_b: f32) {
        let gap = (on_b - on_a).dot(self.normal) - radius_a - radius_b;
        self.add(on_b - self.normal * (radius_b + 0.5 * gap), gap);
    }

    /// Adds a point only if the core points line up with the normal, and so can carry a force. The gap is their true
    /// distance: measured along the normal, a point beside the closest one would seem just as deep.
    fn add_if_facing(&mut self, on_a: Vec3A, radius_a: f32, on_b: Vec3A, radius_b: f32) {
        let distance = on_a.distance(on_b);
        if (on_b - on_a).dot(self.normal) >= ALIGNED * distance {
            let gap = distance - radius_a - radius_b;
            self.add(on_b - (on_b - on_a) / distance.max(TINY) * (radius_b + 0.5 * gap), gap);
        }
    }
}

pub fn round_round(a: &Placed, b: &Placed, reach: &Reach) -> Option<Touch> {
    let tie = TIE_TOLERANCE * reach.margin;
    let (core_a, core_b) = (Segment::of(a), Segment::of(b));
    let across = core_a.axis.cross3(core_b.axis);
    // The closest point between the two lines. The cross product stays precise when they are nearly parallel.
    let t =
        (b.position - a.position).cross3(core_b.axis).dot(across) / across.length_squared().max(PARALLEL * PARALLEL);
    let on_b = core_b.nearest(core_a.at(t.max(-core_a.half).min(core_a.half)));
    let on_a = core_a.nearest(on_b);
    let distance = on_a.distance(on_b);
    let separation = distance - a.radius - b.radius;
    if separation >= reach.distance {
        return None;
    }

    let normal = if distance > tie {
        (on_b - on_a) / distance
    } else if across.length_squared() > PARALLEL && a.shape == CAPSULE && b.shape == CAPSULE {
        across.normalized()
    } else if a.shape == CAPSULE {
        a.axes.x_axis
    } else if b.shape == CAPSULE {
        b.axes.x_axis
    } else {
        Vec3A::Y
    };
    let mut touch = Touch::new(normal, separation);
    if a.shape == CAPSULE && b.shape == CAPSULE {
        // Parallel capsules rest on the two ends of the interval that they share.
        for end in [-1.0, 1.0] {
            let (end_a, end_b) = (core_a.at(end * core_a.half), core_b.at(end * core_b.half));
            for (from, to) in [(end_a, core_b.nearest(end_a)), (core_a.nearest(end_b), end_b)] {
                touch.add_if_facing(from, a.radius, to, b.radius);
            }
        }
    }
    if separation < touch.deepest() - tie {
        touch.add_between(on_a, a.radius, on_b, b.radius);
    }
    Some(touch)
}

/// The normal points from the box to the round shape.
pub fn box_round(cuboid: &Placed, round: &Placed, reach: &Reach) -> Option<Touch> {
    let tie = TIE_TOLERANCE * reach.margin;
    // Vectors use the box's axes, with the origin at the round shape's centre.
    let into_box = cuboid.axes.transpose();
    let offset = into_box * (round.position - cuboid.position);
    let (low, high) = (-cuboid.half - offset, cuboid.half - offset);
    let core = Segment { middle: Vec3A::ZERO, axis: into_box * round.axes.y_axis, half: round.half.y };
    let mut nearest = core.at(nearest_to_box(&core, low, high));
    let away = nearest - nearest.clamp(low, high);
    let distance = away.length();
    if distance - round.radius >= reach.distance {
        return None;
    }

    let outside = distance > tie;
    let (normal, apart) =
        if outside { (away / distance, distance) } else { min_penetration(&core, cuboid.half, offset, tie) };
    let travel = into_box * reach.travel;
    let closing = -travel.dot(normal);
    if outside && !reach.is_loaded(cuboid.axes * normal) && closing > 0.0 && closing < HEAD_ON * travel.length() {
        // A grazed face has the right normal, and may be all that keeps the body off the next edge.
        let slop = if normal.abs().max_element() < 1.0 - PARALLEL { LINEAR_SLOP } else { 0.0 };
        let min_distance = round.radius - slop * reach.margin.min(round.radius);
        if skims(&core, [low, high], travel, Vec3::new(0.0, distance, -closing), min_distance, tie) {
            return None;
        }
    }
    if !outside {
        // Every point of the core inside the box is equally close, so take the middle, whatever the rounding.
        let ends = interval_beside(&core, low - 2.0 * tie, high + 2.0 * tie, Vec3A::ZERO);
        nearest = ends.reduce(f32::midpoint).map_or(nearest, |t| core.at(t));
    }
    let mut touch = Touch::new(normal, apart - round.radius);
    if round.shape == CAPSULE {
        for t in interval_beside(&core, low, high, normal) {
            let point = core.at(t);
            let face = best_axis(normal.abs(), TIE_TOLERANCE);
            if outside {
                touch.add_if_facing(point.clamp(low, high), 0.0, point, round.radius);
            } else if normal[face].abs() == 1.0 {
                touch.add_between(if normal[face] > 0.0 { high } else { low }, 0.0, point, round.radius);
            }
        }
    }
    if touch.separation < touch.deepest() - tie {
        touch.add_between(nearest - normal * apart, 0.0, nearest, round.radius);
    }

    for point in &mut touch.points[..touch.count] {
        *point = (round.position + cuboid.axes * Vec3A::from_vec4(*point)).extend(point.w);
    }
    Some(Touch { normal: cuboid.axes * normal, ..touch })
}

/// Whether a core's path passes a box's edge no closer than `min_distance`. A speculative contact with that edge
/// would block the path, and throw a ball into the air at the seam between two tiles.
///
/// A sample is (time, distance, slope). Distance is convex in time, so the tangents at two samples on either side of
/// the closest approach cross at a lower bound on it.
fn skims(core: &Segment, [low, high]: [Vec3A; 2], travel: Vec3A, start: Vec3, min_distance: f32, tie: f32) -> bool {
    let sample = |time: f32| {
        let (low, high) = (low - travel * time, high - travel * time);
        let nearest = core.at(nearest_to_box(core, low, high));
        let away = nearest - nearest.clamp(low, high);
        Vec3::new(time, away.length(), travel.dot(away) / away.length().max(TINY))
    };
    let (mut before, mut after) = (start, sample(1.0));
    // When the core approaches a face, the contact plane is exact.
    if after.y - (start.y + start.z) < tie {
        return false;
    }
    for _ in 0..TOI_ITERATIONS {
        if after.z <= 0.0 || before.y.min(after.y) < min_distance {
            return before.y.min(after.y) >= min_distance;
        }
        let time = before.x + (before.y - after.y + after.z * (after.x - before.x)) / (after.z - before.z);
        if before.y + before.z * (time - before.x) >= min_distance {
            return true;
        }
        let between = sample(time);
        *(if between.z < 0.0 { &mut before } else { &mut after }) = between;
    }
    false
}

/// The parameter at which a segment through the origin is closest to a box.
///
/// The slope of the squared distance rises along the segment, and is linear between crossings of the face planes. So
/// interpolating between the two crossings that bracket zero is exact.
fn nearest_to_box(core: &Segment, low: Vec3A, high: Vec3A) -> f32 {
    let slope = |t: f32| core.axis.dot(core.at(t) - core.at(t).clamp(low, high));
    let (mut before, mut after) = ((-core.half, slope(-core.half)), (core.half, slope(core.half)));
    if before.1 >= 0.0 {
        return before.0;
    }
    if after.1 <= 0.0 {
        return after.0;
    }
    for axis in (0..3).filter(|&axis| core.axis[axis].abs() > PARALLEL * PARALLEL) {
        for t in [low[axis] / core.axis[axis], high[axis] / core.axis[axis]] {
            if before.0 < t && t < after.0 {
                *(if slope(t) < 0.0 { &mut before } else { &mut after }) = (t, slope(t));
            }
        }
    }
    before.0 + (after.0 - before.0) * (before.1 / (before.1 - after.1))
}

/// The axis of minimum penetration for a core inside a box, and the (negative) separation along it.
fn min_penetration(core: &Segment, half: Vec3A, offset: Vec3A, tie: f32) -> (Vec3A, f32) {
    let faces = offset.abs() - half - core.axis.abs() * core.half;
    let face = best_axis(faces, tie);
    let (mut normal, mut separation) = (Vec3A::AXES[face], faces[face]);
    for across in Vec3A::AXES.map(|edge| edge.cross3(core.axis)) {
        if across.length_squared() > PARALLEL && core.half > 0.0 {
            let axis = across.normalized();
            let apart = offset.dot(axis).abs() - half.dot(axis.abs());
            if apart > separation + tie {
                (normal, separation) = (axis, apart);
            }
        }
    }
    (normal * side_of(normal.dot(offset)), separation)
}

/// The ends of the segment's interval that lies beside the face or edge with this normal, if there is one.
fn interval_beside(core: &Segment, low: Vec3A, high: Vec3A, normal: Vec3A) -> impl Iterator<Item = f32> {
    let (mut from, mut to) = (-core.half, core.half);
    for axis in 0..3 {
        if normal[axis] * normal[axis] < 1.0 - ALIGNED * ALIGNED && core.axis[axis].abs() > PARALLEL {
            let (enter, leave) = (low[axis] / core.axis[axis], high[axis] / core.axis[axis]);
            (from, to) = (from.max(enter.min(leave)), to.min(enter.max(leave)));
        }
    }
    [from, to].into_iter().filter(move |_| from <= to)
}
