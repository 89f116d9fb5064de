//! Contact generation between two shapes. The GPU version is `shaders/narrow_phase/shapes/pair.wgsl`.
//!
//! Among near-equal candidates the earlier wins, unless the later is better by a tolerance, `tie`. Stacked boxes tie
//! all the time, and if rounding decided, the two back ends would pick different points.

mod boxes;
mod convex;
mod features;
mod gjk;
mod round;
mod support;
mod triangle;

pub use convex::complete;
pub use gjk::{clearance, passes_by};
pub use support::{Placed, gap_along};
pub use triangle::TriangleInfo;

use crate::state::*;
use glam::{Mat4, Vec3A, Vec4};
use triangle::Verdict;

const MAX_POINTS: usize = crate::state::MAX_POINTS as usize;

/// The speculative distances and the relative motion of a pair, which decide how far to look for contact.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reach {
    /// The gap, m, at which the shapes begin to push each other.
    pub standoff: f32,
    /// The pair's margin, m, which scales every tolerance.
    pub margin: f32,
    /// The speculative distance: shapes further apart than this have no contact.
    pub distance: f32,
    /// `distance` without the length of the step's travel.
    pub pad: f32,
    /// The displacement of `b` relative to `a` in the rest of the step.
    pub travel: Vec3A,
    /// The rotation vector of `b` relative to `a` over the step.
    pub turn: Vec3A,
    /// Whether the pair moves more than its margin per step, and so cannot wait for the next step to find a point.
    pub fast: bool,
    /// The old manifold's normal if that carries a force, or else zero.
    pub loaded: Vec3A,
}

#[derive(Debug, Clone, Copy)]
pub struct Touch {
    /// The unit normal, from `a` to `b`.
    pub normal: Vec3A,
    /// The distance along the normal, negative in overlap. For two separated boxes it may be an underestimate.
    pub separation: f32,
    /// Each contact point, halfway between the surfaces, with its gap in `w`.
    points: [Vec4; MAX_POINTS],
    count: usize,
    /// The contact is on a triangle's face, and its points need no more clipping.
    on_face: bool,
    /// Other triangles will deflect `b` onto that face, so its whole plane counts.
    in_hollow: bool,
}

impl Reach {
    /// How far above the lowest point of `b` another point may be and still land on a face in this step, through the
    /// spin that `b` has or gains from the impact.
    fn dip(&self, face: Vec3A) -> f32 {
        self.pad + (-self.travel.dot(face)).max(0.0)
    }

    /// Whether a contact with this normal already carries a force, and so must be kept.
    fn is_loaded(&self, normal: Vec3A) -> bool {
        self.loaded.dot(normal) > ALIGNED
    }

    /// The overlap below which a contact is a graze. It shrinks for thin shapes, which cannot overlap deeply.
    fn graze(&self, a: &Placed, b: &Placed) -> f32 {
        LINEAR_SLOP * self.margin.min(a.inner).min(b.inner)
    }
}

/// Whether a pair needs GJK, having no closed-form routine. Its `Touch` then has one point until `complete` runs.
pub fn is_general(a: &Placed, b: &Placed) -> bool {
    !is_primitive(a.shape) || !is_primitive(b.shape)
}

pub fn touch(a: &Placed, b: &Placed, tri: Option<&TriangleInfo>, reach: &Reach) -> Option<Touch> {
    if a.shape == TRIANGLE {
        return match triangle::classify(a, b, tri, reach) {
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
        Self { normal, separation, points: [Vec4::ZERO; MAX_POINTS], count: 0, on_face: false, in_hollow: false }
    }

    /// A contact with one point, from the witness point on the core of `b`.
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

    /// Manifold reduction: of the points with a gap under `limit`, picks the deepest and up to three more.
    ///
    /// An omitted point sinks unnoticed when the bodies tip towards it, and jolts them once it is found. So each pick
    /// is the point that could sink deepest if they `turn` that far, rad.
    pub fn reduce(&self, limit: f32, turn: f32, margin: f32) -> [Vec4; 4] {
        let (points, xyz) = (&self.points[..self.count], Vec3A::from_vec4);
        let mut taken = [Vec4::new(0.0, 0.0, 0.0, NO_POINT); 4];
        if let [only] = *points {
            taken[0] = only;
            return taken;
        }
        // The points as two SIMD halves of each coordinate, and their distances from the edges between those picked.
        let halves = self.points.as_chunks::<4>().0[..self.count.div_ceil(4)].iter();
        let (mut columns, mut outside) = ([Mat4::ZERO; MAX_POINTS / 4], [Vec4::splat(NO_POINT); MAX_POINTS / 4]);
        columns.iter_mut().zip(halves).for_each(|(own, &[a, b, c, d])| *own = Mat4::from_cols(a, b, c, d).transpose());
        for round in 0..4 {
            for (columns, outside) in columns[..self.count.div_ceil(4)].iter().zip(&mut outside) {
                for &end in &taken[..if round > 1 { round - 1 } else { round }] {
                    *outside = outside.min(off_edge_of_four(columns, xyz(taken[round - 1]), xyz(end)));
                }
            }
            let (mut best, mut best_score, turn) = (None, -NO_POINT, if round == 0 { 0.0 } else { turn });
            for (&point, &outside) in points.iter().zip(bytemuck::cast_slice::<_, f32>(&outside)) {
                let (score, is_spaced) = (turn * outside - point.w, outside > LINEAR_SLOP * margin);
                if point.w < limit && is_spaced && score > best_score + TIE_TOLERANCE * margin {
                    (best, best_score) = (Some(point), score);
                }
            }
            let Some(best) = best else { break };
            taken[round] = best;
        }
        taken
    }
}

/// A point's distance from the segment between two others, which may be the same.
pub fn off_edge(point: Vec3A, start: Vec3A, end: Vec3A) -> f32 {
    let (edge, to_point) = (end - start, point - start);
    to_point.distance(edge * (to_point.dot(edge) / edge.length_squared().max(TINY)).clamp(0.0, 1.0))
}

/// `off_edge` for four points, whose coordinates are the first three `columns`.
#[inline(always)]
fn off_edge_of_four(columns: &Mat4, start: Vec3A, end: Vec3A) -> Vec4 {
    let (edge, x, y, z) = (end - start, columns.x_axis - start.x, columns.y_axis - start.y, columns.z_axis - start.z);
    let along = (x * edge.x + y * edge.y + z * edge.z) / edge.length_squared().max(TINY);
    let along = along.clamp(Vec4::ZERO, Vec4::ONE);
    let (x, y, z) = (x - along * edge.x, y - along * edge.y, z - along * edge.z);
    (x * x + y * y + z * z).sqrt()
}

/// The axis with the highest score. A later axis must lead by `tie`.
fn best_axis(scores: Vec3A, tie: f32) -> usize {
    let best = usize::from(scores.y > scores.x + tie);
    if scores.z > scores[best] + tie { 2 } else { best }
}

/// The sign of a value, with +1 for zero on every back end.
pub fn side_of(value: f32) -> f32 {
    if value < 0.0 { -1.0 } else { 1.0 }
}
