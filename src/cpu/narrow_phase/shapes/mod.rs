//! Contact points between two shapes. `shaders/narrow_phase/shapes/pair.wgsl` is its twin.
//!
//! Wherever candidates may tie, the earlier one wins unless the later is better by a tolerance. Stacked boxes tie all
//! the time, and if rounding decided, the two back ends would pick different points.

mod boxes;
mod convex;
mod features;
mod gjk;
mod round;
mod support;
mod triangle;

pub use convex::complete;
pub use gjk::{clearance, passes_by};
pub use support::Placed;
pub use triangle::Rim;

use crate::state;
use crate::state::*;
use glam::{Vec3A, Vec4};
use triangle::Verdict;

const MAX_POINTS: usize = state::MAX_POINTS as usize;

/// How far to look.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    /// The gap at which the two begin to push each other.
    pub standoff: f32,
    /// The pair's margin, which scales every tolerance.
    pub margin: f32,
    /// Shapes further apart than this do not touch.
    pub distance: f32,
    /// The same without the travel.
    pub slop: f32,
    /// How far `b` moves against `a` in the rest of the step.
    pub travel: Vec3A,
    /// How far `b` turns against `a` in the step.
    pub turn: Vec3A,
    /// Whether the pair moves more than its margin in a step, and so cannot wait for the next to find a point.
    pub fast: bool,
    /// The normal along which the pair carries a load, or zero.
    pub loaded: Vec3A,
}

#[derive(Debug, Clone, Copy)]
pub struct Touch {
    /// From `a` to `b`.
    pub normal: Vec3A,
    /// The distance along the normal, negative in overlap. For two boxes that are apart it may be under the true one.
    pub separation: f32,
    /// Each point halfway between the surfaces, and its gap.
    points: [Vec4; MAX_POINTS],
    count: usize,
    /// The points are complete already, and on a triangle's face.
    on_face: bool,
}

impl Reach {
    /// How far above its lowest point a point of `b` may be, and still come down on a face in this step: by the spin
    /// that `b` has, or that the hit gives it.
    fn dip(&self, face: Vec3A) -> f32 {
        self.slop + (-self.travel.dot(face)).max(0.0)
    }

    /// Whether a touch carries a load already, and so has to stay.
    fn bears(&self, normal: Vec3A) -> bool {
        self.loaded.dot(normal) > ALIGNED
    }

    /// An overlap under this is a graze. A thin plate overlaps by no more than its thickness, and must not pass for one.
    fn graze(&self, a: &Placed, b: &Placed) -> f32 {
        GRAZE * self.margin.min(a.inner).min(b.inner)
    }
}

/// Whether a pair has no routine of its own. Its touch then has one point, until it is completed.
pub fn is_general(a: &Placed, b: &Placed) -> bool {
    !is_primitive(a.shape) || !is_primitive(b.shape)
}

pub fn touch(a: &Placed, b: &Placed, rim: Option<&Rim>, reach: &Reach) -> Option<Touch> {
    if a.shape == TRIANGLE {
        return match triangle::judge(a, b, rim, reach) {
            Verdict::Apart => None,
            Verdict::Face(touch) => Some(touch),
            Verdict::Unknown(axis) => gjk::separate(a, b, axis, reach),
        };
    }
    if is_general(a, b) {
        return gjk::separate(a, b, (b.position - a.position).normalize_or(Vec3A::Y), reach);
    }
    match (a.shape == CUBOID, b.shape == CUBOID) {
        (true, true) => boxes::box_box(a, b, reach),
        (true, false) => round::box_round(a, b, reach),
        (false, true) => {
            let touch = round::box_round(b, a, &Reach { travel: -reach.travel, loaded: -reach.loaded, ..*reach })?;
            Some(Touch { normal: -touch.normal, ..touch })
        }
        (false, false) => round::round_round(a, b, reach),
    }
}

impl Touch {
    fn new(normal: Vec3A, separation: f32) -> Self {
        Self { normal, separation, points: [Vec4::ZERO; MAX_POINTS], count: 0, on_face: false }
    }

    /// With one point, from the nearest point of the core of `b`.
    fn witnessed(normal: Vec3A, separation: f32, on_b: Vec3A, radius: f32) -> Self {
        let mut touch = Self::new(normal, separation);
        touch.add(on_b - normal * (radius + 0.5 * separation), separation);
        touch
    }

    fn add(&mut self, spot: Vec3A, gap: f32) {
        self.points[self.count] = spot.extend(gap);
        self.count += 1;
    }

    pub fn deepest(&self) -> f32 {
        self.points[..self.count].iter().fold(NO_POINT, |deepest, point| deepest.min(point.w))
    }

    /// Of the points with a gap under `limit`: the deepest, then up to three more.
    ///
    /// A point that is left out sinks unseen when the bodies tip towards it, and kicks them back once it is found. So
    /// the next to be taken is the one that could sink deepest while the manifold is kept.
    pub fn reduce(&self, limit: f32, margin: f32) -> [Vec4; 4] {
        let (points, xyz) = (&self.points[..self.count], Vec3A::from_vec4);
        let middle = points.iter().sum::<Vec4>() / self.count as f32;
        let mut taken = [Vec4::new(0.0, 0.0, 0.0, NO_POINT); 4];
        // How far each point lies outside those that are taken.
        let mut outside = [NO_POINT; MAX_POINTS];
        for round in 0..4 {
            let (mut best, mut most) = (None, -NO_POINT);
            for (&point, outside) in points.iter().zip(&mut outside) {
                let lever = if round == 0 {
                    CORNER_BIAS * Vec3A::from_vec4(point - middle).length()
                } else {
                    let edges = taken[..(round - 1).max(1)].iter();
                    *outside = edges
                        .fold(*outside, |least, &end| least.min(off_edge(xyz(point), xyz(taken[round - 1]), xyz(end))));
                    KEEP_TURN * *outside
                };
                if point.w < limit
                    && *outside > POINT_SPACING * margin
                    && lever - point.w > most + TIE_TOLERANCE * margin
                {
                    (best, most) = (Some(point), lever - point.w);
                }
            }
            let Some(best) = best else { break };
            taken[round] = best;
        }
        taken
    }
}

/// A point's distance from the segment between two others, which may be the same.
fn off_edge(point: Vec3A, start: Vec3A, end: Vec3A) -> f32 {
    let (edge, to_point) = (end - start, point - start);
    to_point.distance(edge * (to_point.dot(edge) / edge.length_squared().max(TINY)).clamp(0.0, 1.0))
}

/// The axis with the highest score, where a later one must lead by `tie`.
fn best_axis(scores: Vec3A, tie: f32) -> usize {
    let best = usize::from(scores.y > scores.x + tie);
    if scores.z > scores[best] + tie { 2 } else { best }
}

/// One for zero too, on every back end.
fn side_of(value: f32) -> f32 {
    if value < 0.0 { -1.0 } else { 1.0 }
}
