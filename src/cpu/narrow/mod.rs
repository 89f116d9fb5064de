//! Contact points between two shapes. `shaders/narrow.wgsl` is its twin.
//!
//! Wherever candidates may tie, the earlier one wins unless the later is better by a tolerance. Stacked boxes tie all
//! the time, and if rounding decided, the two back ends would pick different points.

mod boxes;
mod round;

use crate::state::constants::{self, CORNER_BIAS, CUBOID, NO_POINT, POINT_SPACING, TIE};
use glam::{Mat3A, Vec3A, Vec4};

const MAX_POINTS: usize = constants::MAX_POINTS as usize;

/// A shape in world orientation, near the origin for precision.
#[derive(Debug, Clone, Copy)]
pub struct Placed {
    pub position: Vec3A,
    pub axes: Mat3A,
    pub half: Vec3A,
    pub radius: f32,
    pub shape: u32,
}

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

pub fn touch(a: &Placed, b: &Placed, reach: &Reach) -> Option<Touch> {
    match (a.shape == CUBOID, b.shape == CUBOID) {
        (true, true) => boxes::box_box(a, b, reach),
        (true, false) => round::box_round(a, b, reach),
        (false, true) => round::box_round(b, a, reach).map(|touch| Touch { normal: -touch.normal, ..touch }),
        (false, false) => round::round_round(a, b, reach),
    }
}

impl Touch {
    fn new(normal: Vec3A, separation: f32) -> Self {
        Self { normal, separation, points: [Vec4::ZERO; MAX_POINTS], count: 0 }
    }

    fn add(&mut self, spot: Vec3A, gap: f32) {
        self.points[self.count] = spot.extend(gap);
        self.count += 1;
    }

    pub fn deepest(&self) -> f32 {
        self.points[..self.count].iter().fold(NO_POINT, |deepest, point| deepest.min(point.w))
    }

    /// Of the points with a gap under `limit`: the deepest, then up to three more, each furthest from those taken.
    pub fn reduce(&self, limit: f32, margin: f32) -> [Vec4; 4] {
        let points = &self.points[..self.count];
        let distance = |a: Vec4, b: Vec4| Vec3A::from_vec4(a - b).length();
        let middle = points.iter().sum::<Vec4>() / self.count as f32;
        let mut scores = [-NO_POINT; MAX_POINTS];
        for (score, point) in scores.iter_mut().zip(points).filter(|(_, point)| point.w < limit) {
            *score = CORNER_BIAS * distance(*point, middle) - point.w;
        }
        let mut taken = [Vec4::new(0.0, 0.0, 0.0, NO_POINT); 4];
        for (round, place) in taken.iter_mut().enumerate() {
            let best =
                (1..self.count).fold(0, |best, i| if scores[i] > scores[best] + TIE * margin { i } else { best });
            if round > 0 && scores[best] <= POINT_SPACING * margin {
                break;
            }
            *place = points[best];
            for (score, point) in scores.iter_mut().zip(points).filter(|(_, point)| point.w < limit) {
                *score = distance(*point, *place).min(if round == 0 { NO_POINT } else { *score });
            }
        }
        taken
    }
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
