//! Spheres and capsules, against each other and against boxes. Each is a segment with a radius; a sphere's has no length.

use super::{Placed, Reach, Touch, best_axis, side_of};
use crate::state::{ALIGNED, CAPSULE, GRAZE, HEAD_ON, PARALLEL, TIE_TOLERANCE, TINY, TOI_ITERATIONS};
use glam::{Vec3, Vec3A};

/// The points `middle + axis·t`, for `t` up to `half` either way.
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
    /// Adds the point between two cores, each with a radius around it.
    fn add_between(&mut self, on_a: Vec3A, radius_a: f32, on_b: Vec3A, radius_b: f32) {
        let gap = (on_b - on_a).dot(self.normal) - radius_a - radius_b;
        self.add(on_b - self.normal * (radius_b + 0.5 * gap), gap);
    }

    /// The same, if the two face each other nearly along the normal, and so can carry a load. The gap is their own:
    /// along the normal, a point beside the true one would seem just as deep.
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
    let across = core_a.axis.cross(core_b.axis);
    // Where the two lines are nearest. The cross product keeps its precision when they are close to parallel.
    let t = (b.position - a.position).cross(core_b.axis).dot(across) / across.length_squared().max(PARALLEL * PARALLEL);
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
        across.normalize()
    } else if a.shape == CAPSULE {
        a.axes.x_axis
    } else if b.shape == CAPSULE {
        b.axes.x_axis
    } else {
        Vec3A::Y
    };
    let mut touch = Touch::new(normal, separation);
    if a.shape == CAPSULE && b.shape == CAPSULE {
        // Side by side, they rest on the two ends of the stretch that they share.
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
    // The work is in the box's frame, measured from the round shape's centre.
    let into_box = cuboid.axes.transpose();
    let offset = into_box * (round.position - cuboid.position);
    let (low, high) = (-cuboid.half - offset, cuboid.half - offset);
    let core = Segment { middle: Vec3A::ZERO, axis: into_box * round.axes.y_axis, half: round.half.y };
    let mut nearest = core.at(nearest_to_box(&core, low, high));
    let on_box = nearest.clamp(low, high);
    let distance = nearest.distance(on_box);
    if distance - round.radius >= reach.distance {
        return None;
    }

    let outside = distance > tie;
    let (normal, apart) =
        if outside { ((nearest - on_box) / distance, distance) } else { way_out(&core, cuboid.half, offset, tie) };
    let travel = into_box * reach.travel;
    let closing = -travel.dot(normal);
    if outside && !reach.bears(cuboid.axes * normal) && closing > 0.0 && closing < HEAD_ON * travel.length() {
        let least = round.radius - GRAZE * reach.margin.min(round.radius);
        if skims(&core, [low, high], travel, Vec3::new(0.0, distance, -closing), least, tie) {
            return None;
        }
    }
    if !outside {
        // All of the stretch inside is as near as can be, and rounding must not choose between its ends.
        let ends = stretch_beside(&core, low - 2.0 * tie, high + 2.0 * tie, Vec3A::ZERO);
        nearest = ends.reduce(f32::midpoint).map_or(nearest, |t| core.at(t));
    }
    let mut touch = Touch::new(normal, apart - round.radius);
    if round.shape == CAPSULE {
        for t in stretch_beside(&core, low, high, normal) {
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

/// Whether a core's path rounds an edge of a box, and comes no closer to it than `least`. The plane of that edge would
/// stand in its way, and throw a ball into the air at the seam between two tiles.
///
/// A sample is a time, the distance then, and its slope. The distance is convex in time, so two samples on either side
/// of the closest approach bound it from below where their tangents cross.
fn skims(core: &Segment, [low, high]: [Vec3A; 2], travel: Vec3A, start: Vec3, least: f32, tie: f32) -> bool {
    let sample = |time: f32| {
        let (low, high) = (low - travel * time, high - travel * time);
        let nearest = core.at(nearest_to_box(core, low, high));
        let away = nearest - nearest.clamp(low, high);
        Vec3::new(time, away.length(), travel.dot(away) / away.length().max(TINY))
    };
    let (mut before, mut after) = (start, sample(1.0));
    // Towards a face the plane is the truth.
    if after.y - (start.y + start.z) < tie {
        return false;
    }
    for _ in 0..TOI_ITERATIONS {
        if after.z <= 0.0 || before.y.min(after.y) < least {
            return before.y.min(after.y) >= least;
        }
        let time = before.x + (before.y - after.y + after.z * (after.x - before.x)) / (after.z - before.z);
        if before.y + before.z * (time - before.x) >= least {
            return true;
        }
        let between = sample(time);
        *(if between.z < 0.0 { &mut before } else { &mut after }) = between;
    }
    false
}

/// Where a segment through the origin is nearest to a box.
///
/// The slope of the squared distance rises along the segment, and is linear between the places where it crosses the
/// planes of the faces. So the two such places that bracket zero give the answer exactly.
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

/// The shortest way out for a core that is inside a box, and its (negative) separation.
fn way_out(core: &Segment, half: Vec3A, offset: Vec3A, tie: f32) -> (Vec3A, f32) {
    let faces = offset.abs() - half - core.axis.abs() * core.half;
    let face = best_axis(faces, tie);
    let (mut normal, mut separation) = (Vec3A::AXES[face], faces[face]);
    for across in Vec3A::AXES.map(|edge| edge.cross(core.axis)) {
        if across.length_squared() > PARALLEL && core.half > 0.0 {
            let axis = across.normalize();
            let apart = offset.dot(axis).abs() - half.dot(axis.abs());
            if apart > separation + tie {
                (normal, separation) = (axis, apart);
            }
        }
    }
    (normal * side_of(normal.dot(offset)), separation)
}

/// The ends of the part of a segment that lies beside the face or edge with this normal, if any does.
fn stretch_beside(core: &Segment, low: Vec3A, high: Vec3A, normal: Vec3A) -> impl Iterator<Item = f32> {
    let (mut from, mut to) = (-core.half, core.half);
    for axis in 0..3 {
        if normal[axis] * normal[axis] < 1.0 - ALIGNED * ALIGNED && core.axis[axis].abs() > PARALLEL {
            let (enter, leave) = (low[axis] / core.axis[axis], high[axis] / core.axis[axis]);
            (from, to) = (from.max(enter.min(leave)), to.min(enter.max(leave)));
        }
    }
    [from, to].into_iter().filter(move |_| from <= to)
}
