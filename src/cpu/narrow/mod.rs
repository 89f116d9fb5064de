//! Contact points between two shapes. `shaders/narrow.wgsl` is its twin.
//!
//! Wherever candidates may tie, the earlier one wins unless the later is better by a tolerance. Stacked boxes tie all
//! the time, and if rounding decided, the two back ends would pick different points.

mod boxes;
mod convex;
mod distance;
mod features;
mod round;
mod support;

pub use convex::{Rim, complete};
pub use distance::clearance;
pub use support::Placed;

use crate::state::constants::{self, CORNER_BIAS, CUBOID, KEEP_TURN, NO_POINT, POINT_SPACING, TIE, TINY};
use glam::{Vec3A, Vec4};

const MAX_POINTS: usize = constants::MAX_POINTS as usize;

/// How far to look.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    /// The pair's margin, which scales every tolerance.
    pub margin: f32,
    /// Shapes further apart than this do not touch.
    pub distance: f32,
    /// How far `b` moves against `a` in the rest of the step.
    pub travel: Vec3A,
    /// Whether the pair moves more than its margin in a step, and so cannot wait for the next to find a point.
    pub fast: bool,
    /// Whether the pair carries a load, and so has to stay in contact.
    pub loaded: bool,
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
}

/// Whether a pair has no routine of its own. Its touch then has one point, until it is completed.
pub fn is_general(a: &Placed, b: &Placed) -> bool {
    a.shape.max(b.shape) > CUBOID
}

pub fn touch(a: &Placed, b: &Placed, reach: &Reach) -> Option<Touch> {
    if is_general(a, b) {
        return distance::separate(a, b, reach);
    }
    match (a.shape == CUBOID, b.shape == CUBOID) {
        (true, true) => boxes::box_box(a, b, reach),
        (true, false) => round::box_round(a, b, reach),
        (false, true) => {
            let touch = round::box_round(b, a, &Reach { travel: -reach.travel, ..*reach })?;
            Some(Touch { normal: -touch.normal, ..touch })
        }
        (false, false) => round::round_round(a, b, reach),
    }
}

impl Touch {
    fn new(normal: Vec3A, separation: f32) -> Self {
        Self { normal, separation, points: [Vec4::ZERO; MAX_POINTS], count: 0 }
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
                if point.w < limit && *outside > POINT_SPACING * margin && lever - point.w > most + TIE * margin {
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
