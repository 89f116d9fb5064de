//! The distance between two convex shapes, by GJK on their cores.

use super::convex::{Convex, Placed};
use glam::DVec3;

/// Polytopes take a few iterations. A round rim halves its angle in each, so this exceeds the precision of an `f64`.
const MAX_ITERATIONS: usize = 64;
/// The search ends once the distance is known to this relative tolerance.
const TOLERANCE: f64 = 1e-10;
/// Lengths below this fraction of the shapes' coordinates are rounding error.
pub const NOISE: f64 = 1e-13;

/// The separation of a shape from an obstacle, in the obstacle's frame.
#[derive(Clone, Copy)]
pub struct Gap {
    /// The signed distance along the normal: negative in overlap.
    pub distance: f64,
    /// A unit vector out of the obstacle.
    pub normal: DVec3,
    /// The closest point on the obstacle.
    pub point: DVec3,
}

/// A point of the Minkowski difference (shape minus obstacle), and its witness point on the obstacle.
#[derive(Clone, Copy, Default)]
struct Vertex {
    offset: DVec3,
    point: DVec3,
}

/// Up to three vertices, and their hull's closest point to the origin.
#[derive(Clone, Copy)]
struct Simplex {
    vertices: [Vertex; 3],
    count: usize,
    nearest: Vertex,
}

/// The gap between two shapes, or `None` if their cores touch.
pub fn between(shape: &Placed<'_>, obstacle: &Convex<'_>) -> Option<Gap> {
    let vertex = |dir: DVec3| {
        let point = obstacle.support(dir);
        Vertex { offset: shape.support(-dir) - point, point }
    };
    let mut simplex = Simplex::point(vertex(shape.position));
    let mut noise = NOISE * simplex.nearest.offset.abs().max_element();
    // The largest separation along any normal so far: a lower bound, unlike the closest point's distance.
    let (mut widest, mut normal) = (0.0, DVec3::ZERO);
    for _ in 0..MAX_ITERATIONS {
        let distance = simplex.nearest.offset.length();
        if distance <= noise {
            return None;
        }
        let dir = simplex.nearest.offset / distance;
        let new = vertex(dir);
        noise = noise.max(NOISE * new.offset.abs().max_element());
        if dir.dot(new.offset) > widest {
            (widest, normal) = (dir.dot(new.offset), dir);
        }
        if distance - dir.dot(new.offset) <= TOLERANCE * distance + noise {
            break;
        }
        let next = simplex.with(new)?;
        if next.square() >= simplex.square() {
            break;
        }
        simplex = next;
    }
    let (distance, point) = (widest - shape.shape.radius - obstacle.radius, simplex.nearest.point);
    (widest > 0.0).then_some(Gap { distance, normal, point: point + normal * obstacle.radius })
}

impl Simplex {
    fn square(&self) -> f64 {
        self.nearest.offset.length_squared()
    }

    fn nearer(self, other: Self) -> Self {
        if other.square() < self.square() { other } else { self }
    }

    /// Adds a vertex, and reduces to the closest sub-simplex that contains it. `None` if the origin is enclosed.
    fn with(&self, new: Vertex) -> Option<Self> {
        let [a, b, c] = self.vertices;
        match self.count {
            1 => Some(Self::segment(new, a)),
            2 => Some(Self::triangle(new, a, b)),
            _ => {
                let [p, q, r, s] = [a, b, c, new].map(|vertex| vertex.offset);
                let volume = |a: DVec3, b: DVec3, c: DVec3| a.dot((b - a).cross(c - a));
                let volumes = [volume(p, q, r), volume(q, p, s), volume(r, q, s), volume(p, r, s)];
                let enclosed = volumes.iter().all(|&v| v > 0.0) || volumes.iter().all(|&v| v < 0.0);
                let side = |from, to| Self::triangle(new, from, to);
                (!enclosed).then(|| side(a, b).nearer(side(b, c)).nearer(side(c, a)))
            }
        }
    }

    fn point(a: Vertex) -> Self {
        Self { vertices: [a; 3], count: 1, nearest: a }
    }

    fn segment(a: Vertex, b: Vertex) -> Self {
        let edge = b.offset - a.offset;
        let (along, square) = (-a.offset.dot(edge), edge.length_squared());
        if along <= 0.0 || along >= square {
            return Self::point(if along <= 0.0 { a } else { b });
        }
        // Cross products keep the offset perpendicular to the edge, however short the offset is.
        let offset = edge.cross(a.offset.cross(edge)) / square;
        Self { vertices: [a, b, b], count: 2, nearest: Vertex { offset, point: a.point.lerp(b.point, along / square) } }
    }

    fn triangle(a: Vertex, b: Vertex, c: Vertex) -> Self {
        let normal = (b.offset - a.offset).cross(c.offset - a.offset);
        let weight = |from: Vertex, to: Vertex| normal.dot(from.offset.cross(to.offset - from.offset));
        let weights = DVec3::new(weight(b, c), weight(c, a), weight(a, b));
        if weights.min_element() <= 0.0 {
            return Self::segment(a, b).nearer(Self::segment(a, c)).nearer(Self::segment(b, c));
        }
        let point = (a.point * weights.x + b.point * weights.y + c.point * weights.z) / weights.element_sum();
        let offset = normal * (normal.dot(a.offset) / normal.length_squared());
        Self { vertices: [a, b, c], count: 3, nearest: Vertex { offset, point } }
    }
}
