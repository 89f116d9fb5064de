//! Merges the coplanar manifolds of a hit. The GPU version is `shaders/constraints/contact/merge.wgsl`.
//!
//! Each manifold stops its own share of the mass. One that lies to a side of the body spins that share, and no later
//! pass can take its impulse back. So in a hit each is solved on the points of all, and together they act as one.

use crate::cpu::{Step, islands::graph::Graph, narrow_phase::Contacts};
use crate::state::*;
use glam::{Vec3, Vec4, Vec4Swizzles};

const MOST_POINTS: usize = 4 * (SAMPLED_LINKS as usize + 1);

/// A manifold as one of its bodies sees it.
struct View {
    /// The other body, or `NONE` for any that stands still.
    other: u32,
    /// The normal towards the body.
    normal: Vec3,
    /// What turns a point's lever arm into the body's.
    offset: Vec4,
}

/// A contact's manifold with the points of all that it merges with, if there are any.
pub fn merged(
    step: Step<'_>,
    motion: &Motion,
    contacts: &Contacts,
    graph: &Graph,
    constraint: usize,
) -> Option<Manifold> {
    let mut others = graph.parallel_contacts(constraint).peekable();
    let own = others.peek().map(|_| contacts.manifold(step, constraint))?;
    let body = if step.model.is_dynamic(own.body_b) { own.body_b } else { own.body_a };
    let view = View::of(step, motion, own, body)?;
    let (mut points, mut count) = ([Vec4::ZERO; MOST_POINTS], 0);
    // The contact's own points come last, so that ties fall alike for all the manifolds.
    for manifold in others.map(|other| contacts.manifold(step, other)).chain([own]) {
        let Some(its) = View::of(step, motion, manifold, body) else { continue };
        let is_coplanar = its.normal.distance_squared(view.normal) < PARALLEL
            && (manifold.least_gap() - own.least_gap()).abs() < LINEAR_SLOP * own.margin;
        let material = |it: &Manifold| (it.friction, it.restitution, it.surface);
        if its.other == view.other && is_coplanar && material(manifold) == material(own) {
            for point in &manifold.points[..manifold.point_count()] {
                (points[count], count) = (point + its.offset, count + 1);
            }
        }
    }
    (count > own.point_count()).then(|| {
        let points = outline(&points[..count], view.normal, own.margin).map(|point| point - view.offset);
        // The last step's hit acted at other points, so only the steady part of its forces is a fair guess.
        let kept = (own.steady_force / own.normal_forces.element_sum().max(TINY)).clamp(0.0, 1.0);
        let [friction_force, friction_torque] = [own.friction_force, own.friction_torque].map(|force| force * kept);
        Manifold {
            points,
            normal_forces: spread(own.normal_forces * kept, &points),
            friction_force,
            friction_torque,
            ..*own
        }
    })
}

/// A manifold's forces after the solve, in which a merge may have given it more points than it has.
#[inline(always)]
pub fn own_forces(manifold: &Manifold) -> Vec4 {
    let forces = manifold.normal_forces;
    let is_stray =
        manifold.points.iter().zip(forces.to_array()).any(|(point, force)| point.w == NO_POINT && force != 0.0);
    if is_stray { spread(forces, &manifold.points) } else { forces }
}

/// Shares the sum of `forces` equally among the points in use.
fn spread(forces: Vec4, points: &[Vec4; 4]) -> Vec4 {
    let used = Vec4::from(points.map(|point| f32::from(point.w < NO_POINT)));
    used * (forces.element_sum() / used.element_sum())
}

impl View {
    /// `None` if the manifold is that of another body in the same weld group.
    fn of(step: Step<'_>, motion: &Motion, manifold: &Manifold, body: u32) -> Option<Self> {
        let (other, normal, offset) = if manifold.body_b == body {
            (manifold.body_a, manifold.normal, Vec4::ZERO)
        } else {
            (manifold.body_a == body).then_some((manifold.body_b, -manifold.normal, manifold.offset.extend(0.0)))?
        };
        let stands = !step.model.is_dynamic(other) && motion.velocities[other as usize].is_still();
        Some(Self { other: if stands { NONE } else { other }, normal, offset })
    }
}

/// Up to four points that span the others. As in manifold reduction, each is the one that could sink deepest.
fn outline(points: &[Vec4], normal: Vec3, margin: f32) -> [Vec4; 4] {
    let mut taken = [Vec4::W * NO_POINT; 4];
    for pick in 0..4 {
        let [first, second, third, _] = taken.map(|point| point.xyz());
        let up = normal * (second - first).cross(third - first).dot(normal).signum();
        let outwards = [second - first, third - second, first - third].map(|edge| edge.cross(up).normalize_or_zero());
        let mut best_score = -NO_POINT;
        for &point in points {
            let (from_first, from_third) = (point.xyz() - first, point.xyz() - third);
            let outside = match pick {
                0 | 1 => from_first.cross(normal).length(),
                2 => from_first.dot(outwards[0]).abs(),
                _ => from_first.dot(outwards[0]).max(from_third.dot(outwards[1])).max(from_third.dot(outwards[2])),
            };
            let score = KEEP_TURN * outside - point.w;
            if (pick == 0 || outside > LINEAR_SLOP * margin) && score > best_score + TIE_TOLERANCE * margin {
                (taken[pick], best_score) = (point, score);
            }
        }
        if best_score == -NO_POINT {
            break;
        }
    }
    taken
}
