//! Box against box: the separating axis test (SAT), then the incident face clipped against the reference face.

use super::features::Polygon;
use super::{MAX_POINTS, Placed, Reach, Touch, best_axis, side_of};
use crate::portable::PortableVector;
use crate::state::{LINEAR_SLOP, PARALLEL, TIE_TOLERANCE};
use glam::{Mat3A, Vec3A, Vec4};

pub fn box_box(a: &Placed, b: &Placed, reach: &Reach) -> Option<Touch> {
    let tie = TIE_TOLERANCE * reach.margin;
    let into_a = a.axes.transpose();
    let (turn, offset) = (into_a * b.axes, into_a * (b.position - a.position));
    let back = turn.transpose();
    let faces_a = offset.abs() - a.half - turn.abs() * b.half;
    let faces_b = (back * offset).abs() - b.half - back.abs() * a.half;
    if faces_a.max(faces_b).max_element() >= reach.distance {
        return None;
    }

    // The axis is in the frame of `a`.
    let (face_a, face_b) = (best_axis(faces_a, tie), best_axis(faces_b, tie));
    let mut on_b = faces_b[face_b] > faces_a[face_a] + tie;
    let (mut axis, mut separation) =
        if on_b { (turn.col(face_b), faces_b[face_b]) } else { (Vec3A::AXES[face_a], faces_a[face_a]) };
    for edge_b in [turn.x_axis, turn.y_axis, turn.z_axis] {
        // The cross products of this edge with the three edges of `a`, as the rows of a matrix.
        let rows =
            Mat3A::from_cols(edge_b.cross3(Vec3A::X), edge_b.cross3(Vec3A::Y), edge_b.cross3(Vec3A::Z)).transpose();
        let squares = rows.x_axis * rows.x_axis + rows.y_axis * rows.y_axis + rows.z_axis * rows.z_axis;
        let apart = (rows * offset).abs() - rows.abs() * a.half - (rows * turn).abs() * b.half;
        let apart = apart / squares.max(Vec3A::splat(PARALLEL)).sqrt();
        for i in 0..3 {
            if squares[i] > PARALLEL && apart[i] > separation + tie {
                (axis, separation, on_b) = (rows.row(i) / squares[i].sqrt(), apart[i], false);
            }
        }
    }
    if separation >= reach.distance {
        return None;
    }

    let axis = axis * side_of(axis.dot(offset));
    let mut touch = Touch::new(a.axes * axis, separation);
    if on_b {
        clip_faces(b, a, -(back * axis), &Reach { travel: -reach.travel, ..*reach }, &mut touch);
    } else {
        clip_faces(a, b, axis, reach, &mut touch);
    }
    Some(touch)
}

/// Clips the incident face of `other` against the reference face of `base`, projected along the normal. For crossed
/// edges that gives the crossing and the nearby corners, so the manifold survives a small rotation.
///
/// The normal points away from `base`. All vectors use the axes of `base`, with the origin at the centre of `other`.
fn clip_faces(base: &Placed, other: &Placed, normal: Vec3A, reach: &Reach, touch: &mut Touch) {
    let into_base = base.axes.transpose();
    let (turn, offset) = (into_base * other.axes, into_base * (other.position - base.position));
    let face = best_axis(normal.abs(), TIE_TOLERANCE);
    let sideways = [(face + 1) % 3, (face + 2) % 3];

    let end = offset + into_base * reach.travel;
    let nearest = Vec3A::ZERO.clamp(offset.min(end), offset.max(end)).abs();
    let overlap = base.half + turn.abs() * other.half - nearest;
    // A thin plate overlaps by no more than its thickness, which must not be mistaken for a graze.
    let graze = LINEAR_SLOP * reach.margin.min(base.half.min(other.half).min_element());
    if sideways.iter().any(|&axis| overlap[axis] < graze) {
        return;
    }

    let facing = turn.transpose() * normal;
    let incident = best_axis(facing.abs(), TIE_TOLERANCE);
    let edge = |axis: usize| turn.col(axis % 3) * other.half[axis % 3];
    let (middle, u, v) = (edge(incident) * -side_of(facing[incident]), edge(incident + 1), edge(incident + 2));
    let plane = side_of(normal[face]) * base.half[face] - offset[face];
    // Project each corner onto the reference face, and keep its gap in `w`.
    let corners = [middle + u + v, middle - u + v, middle - u - v, middle + u - v].map(|corner| {
        let gap = (corner[face] - plane) / normal[face];
        (corner - normal * gap).extend(gap)
    });

    let (low, high) = (-base.half - offset, base.half - offset);
    let mut polygon = Polygon { corners: [Vec4::ZERO; MAX_POINTS], count: 4 };
    polygon.corners[..4].copy_from_slice(&corners);
    for axis in sideways {
        polygon.clip(TIE_TOLERANCE * reach.margin, |corner| corner[axis] - high[axis]);
        polygon.clip(TIE_TOLERANCE * reach.margin, |corner| -(corner[axis] - low[axis]));
    }
    if polygon.count == 0 && reach.fast {
        // The faces do not overlap yet, but will meet corner first later in this step.
        let shadow = Vec3A::from_vec4(corners[0] + corners[2]) * 0.5;
        (polygon.corners[0], polygon.count) = (shadow.clamp(low, high).extend(touch.separation), 1);
    }
    for corner in &polygon.corners[..polygon.count] {
        touch.add(other.position + base.axes * (Vec3A::from_vec4(*corner) + normal * (0.5 * corner.w)), corner.w);
    }
}
