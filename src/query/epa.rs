//! Penetration depth and normal of two convex shapes whose cores overlap, by the expanding polytope algorithm (EPA).

use super::convex::{Convex, Placed};
use super::gjk::{self, Gap, NOISE};
use glam::DVec3;

/// Only round rims reach this limit, as many directions there give nearly the same depth.
const MAX_ITERATIONS: usize = 96;
/// The search ends once the depth is known to this fraction of the shapes' size.
const TOLERANCE: f64 = 1e-9;

struct Face {
    corners: [usize; 3],
    normal: DVec3,
    /// Negative while the origin is outside the face. Such faces expand first, so the polytope may start anywhere.
    distance: f64,
}

pub fn within(shape: &Placed<'_>, obstacle: &Convex<'_>) -> Gap {
    let support = |dir: DVec3| obstacle.support(dir) - shape.support(-dir);
    let (ends, size) = widest(DVec3::AXES, support);
    let normal = match tetrahedron(ends, size, support) {
        Ok(corners) => expand(corners, size, support),
        Err(across) => across,
    };
    // Near a cylinder's or cone's axis all radial exits are about as deep and the iterations run out, so try the side.
    let own_side = shape.shape.side_normal(shape.axes.transpose() * -shape.position).map(|side| shape.axes * -side);
    let dirs = [own_side, obstacle.side_normal(shape.position)].into_iter().flatten();
    let with_depth = |dir: DVec3| (dir, dir.dot(support(dir)));
    let (normal, depth) = dirs.map(with_depth).fold(with_depth(normal), |a, b| if b.1 < a.1 { b } else { a });
    // The contact point is the closest point once the shape has been moved just clear.
    let clear = gjk::between(&shape.moved(normal * (depth + TOLERANCE * size)), obstacle);
    let point = clear.map_or(obstacle.support(normal), |gap| gap.point - gap.normal * obstacle.radius);
    Gap { distance: -depth - shape.shape.radius - obstacle.radius, normal, point: point + normal * obstacle.radius }
}

/// The two extreme points of the Minkowski difference along the widest of these directions, and that width.
fn widest<const N: usize>(dirs: [DVec3; N], support: impl Fn(DVec3) -> DVec3) -> ([DVec3; 2], f64) {
    let span = |dir: DVec3| {
        let ends = [support(dir), support(-dir)];
        (ends, dir.dot(ends[0] - ends[1]))
    };
    dirs.into_iter().map(span).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// Builds the initial tetrahedron. If the Minkowski difference is flat, as for two capsules, `Err` holds its normal.
fn tetrahedron([a, b]: [DVec3; 2], size: f64, support: impl Fn(DVec3) -> DVec3) -> Result<[DVec3; 4], DVec3> {
    let along = (b - a).try_normalize().ok_or(DVec3::Y)?;
    let (across, other) = along.any_orthonormal_pair();
    let (ends, width) = widest([across, other], &support);
    if width <= NOISE * size {
        return Err(across);
    }
    let spread = |point: DVec3| along.cross(point - a).length_squared();
    let c = if spread(ends[0]) > spread(ends[1]) { ends[0] } else { ends[1] };
    let normal = along.cross(c - a).normalize();
    match widest([normal], &support) {
        (_, thickness) if thickness <= TOLERANCE * size => Err(normal),
        ([above, below], _) if normal.dot(above - a) > normal.dot(a - below) => Ok([a, c, b, above]),
        ([_, below], _) => Ok([a, b, c, below]),
    }
}

/// Expands the polytope, and returns the normal of least depth. The first three corners are anticlockwise from outside.
fn expand(corners: [DVec3; 4], size: f64, support: impl Fn(DVec3) -> DVec3) -> DVec3 {
    let face = |points: &[DVec3], corners: [usize; 3]| {
        let [a, b, c] = corners.map(|corner| points[corner]);
        (b - a).cross(c - a).try_normalize().map(|normal| Face { corners, normal, distance: normal.dot(a) })
    };
    let mut points = corners.to_vec();
    let mut faces: Vec<_> =
        [[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]].into_iter().filter_map(|corners| face(&points, corners)).collect();
    let (mut min_depth, mut best, mut edges) = (f64::MAX, DVec3::Y, Vec::new());
    for _ in 0..MAX_ITERATIONS {
        let Some(nearest) = faces.iter().min_by(|a, b| a.distance.total_cmp(&b.distance)) else { break };
        let apex = support(nearest.normal);
        if nearest.normal.dot(apex) < min_depth {
            (min_depth, best) = (nearest.normal.dot(apex), nearest.normal);
        }
        if min_depth - nearest.distance <= TOLERANCE * size {
            break;
        }
        let visible = faces.extract_if(.., |face| face.normal.dot(apex) - face.distance > NOISE * size);
        edges.clear();
        edges.extend(visible.flat_map(|Face { corners: [a, b, c], .. }| [[a, b], [b, c], [c, a]]));
        points.push(apex);
        let horizon = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from]));
        faces.extend(horizon.filter_map(|&[from, to]| face(&points, [from, to, points.len() - 1])));
    }
    best
}
