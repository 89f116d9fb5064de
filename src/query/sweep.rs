//! Shape casts and distances of a query shape against one convex piece, plane or triangle of a collider.

use super::convex::{Convex, Placed};
use super::epa;
use super::gjk::{self, Gap};
use crate::{Error, Part, Result, Shape, limits, shape::Surface};
use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

/// The iteration limit of conservative advancement. A head-on cast takes a few; a grazing one halves its gap in each.
const MAX_ITERATIONS: usize = 48;
/// A cast has converged once its gap is at most this fraction of its skin.
const TOLERANCE: f64 = 0.01;

#[derive(Clone, Copy)]
pub enum Obstacle<'a> {
    Convex(Convex<'a>),
    /// The half-space below `y = 0`.
    Plane,
    /// A heightfield triangle. A shape that has sunk through it is pushed back up.
    Ground([Vec3; 3]),
}

/// A convex piece of a query's shape.
#[derive(Clone, Copy)]
pub struct QueryShape<'a> {
    pub placed: Placed<'a>,
    /// Penetration up to this depth counts as touching, m. Otherwise a shape that a cast has put on a floor would start
    /// its next cast inside, and catch on the seams between triangles.
    pub skin: f64,
    /// The shape's inner radius, m.
    pub inner: f64,
}

impl<'a> Obstacle<'a> {
    /// The obstacle for a shape that has no triangles.
    pub fn solid(shape: &'a Shape) -> Self {
        Convex::of(shape).map_or(Self::Plane, Self::Convex)
    }

    pub fn triangle(surface: Surface<'_>, part: u32) -> Self {
        match surface {
            Surface::Heightfield(_) => Self::Ground(surface.corners(part)),
            Surface::Mesh(_) => Self::Convex(Convex::triangle(surface.corners(part))),
        }
    }

    /// The gap by GJK alone. `None` if the cores overlap, which would need EPA.
    fn gap(&self, shape: &Placed<'_>) -> Option<Gap> {
        match self {
            Self::Convex(convex) => gjk::between(shape, convex),
            Self::Plane => Some(above(shape, DVec3::Y, 0.0)),
            Self::Ground(corners) => gjk::between(shape, &Convex::triangle(*corners)),
        }
    }

    /// The gap at any penetration depth.
    pub fn signed_gap(&self, shape: &Placed<'_>) -> Gap {
        let of = |convex: &Convex<'_>| gjk::between(shape, convex).unwrap_or_else(|| epa::within(shape, convex));
        match self {
            Self::Convex(convex) => of(convex),
            Self::Plane => above(shape, DVec3::Y, 0.0),
            Self::Ground(corners) => {
                let (gap, [a, b, c]) = (of(&Convex::triangle(*corners)), corners.map(|corner| corner.as_dvec3()));
                let up = (b - a).cross(c - a).normalize();
                // Only the triangle that spans the shape's centre may do so. One beyond a ridge would pull it through.
                let within = |from: DVec3, to: DVec3| (from - shape.position).cross(to - shape.position).y >= 0.0;
                let sunken = up.dot(shape.position - a) < 0.0 || gap.normal.dot(up) < 0.0;
                if gap.distance < 0.0 && sunken && within(a, b) && within(b, c) && within(c, a) {
                    Gap { point: gap.point, ..above(shape, up, up.dot(a)) }
                } else {
                    gap
                }
            }
        }
    }
}

fn above(shape: &Placed<'_>, normal: DVec3, height: f64) -> Gap {
    let lowest = shape.support(-normal);
    let distance = normal.dot(lowest) - height;
    Gap { distance: distance - shape.shape.radius, normal, point: lowest - normal * distance }
}

impl<'a> QueryShape<'a> {
    /// Validates a user's shape, and calls `visit` with each of its convex pieces, in world space.
    pub fn each(shape: &'a Shape, position: Vec3, rotation: Quat, mut visit: impl FnMut(Self)) -> Result<()> {
        shape.validate()?;
        limits::within("a query's position", position, limits::MAX_COORDINATE)?;
        let rotation = limits::unit_rotation("a query's rotation", rotation)?.as_dquat().normalize();
        let Shape::Compound(compound) = shape else {
            return Self::new(shape, position.as_dvec3(), rotation).map(visit);
        };
        compound.parts().iter().try_for_each(|Part { shape, position: offset, rotation: local }| {
            let position = position.as_dvec3() + rotation * offset.as_dvec3();
            Self::new(shape, position, rotation * local.as_dquat().normalize()).map(&mut visit)
        })
    }

    fn new(shape: &'a Shape, origin: DVec3, rotation: DQuat) -> Result<Self> {
        let convex = Convex::of(shape).ok_or_else(|| {
            let (name, hint) = match shape {
                Shape::Mesh(_) => ("a mesh", ", such as its `decomposition`"),
                Shape::Heightfield(_) => ("a heightfield", ""),
                _ => ("a plane", ""),
            };
            Error::invalid("a query's shape", name, format!("convex and bounded, or a compound of such shapes{hint}"))
        })?;
        let position = origin + rotation * shape.middle().as_dvec3();
        let placed = Placed { shape: convex, position, axes: DMat3::from_quat(rotation) };
        let inner = f64::from(shape.inner_radius());
        Ok(Self { placed, skin: Convex::skin(inner, position.abs().max_element()), inner })
    }

    /// Casts the shape. The gap's distance is the distance travelled, or minus the depth if the shape starts inside.
    pub fn cast(&self, direction: DVec3, limit: f64, obstacle: &Obstacle<'_>) -> Option<Gap> {
        let (distance, _) = self.advance(&self.placed, direction, limit, obstacle)?;
        // It is a hit only if the shape would go on to penetrate by more than its skin.
        let shrunk = Placed { shape: self.placed.shape.shrunk(self.skin, self.inner), ..self.placed };
        match self.advance(&shrunk.moved(direction * distance), direction, f64::MAX, obstacle)? {
            (_, Some([first, last])) => Some(Gap { distance, normal: last.normal, point: first.point }),
            (_, None) => {
                let gap = obstacle.signed_gap(&self.placed.moved(direction * distance));
                Some(if distance > 0.0 { Gap { distance, ..gap } } else { gap })
            }
        }
    }

    /// Conservative advancement: repeatedly moves a shape up to its separating plane. Returns the distance travelled,
    /// with the first and last gaps, which are `None` if the shape starts in overlap.
    fn advance(
        &self,
        shape: &Placed<'_>,
        direction: DVec3,
        limit: f64,
        obstacle: &Obstacle<'_>,
    ) -> Option<(f64, Option<[Gap; 2]>)> {
        let (mut distance, mut gaps) = (0.0, None::<[Gap; 2]>);
        for _ in 0..MAX_ITERATIONS {
            let Some(gap) = obstacle.gap(&shape.moved(direction * distance)).filter(|gap| gap.distance > 0.0) else {
                break;
            };
            let closing = -gap.normal.dot(direction);
            distance += gap.distance / closing;
            if closing <= 0.0 || distance > limit.min(super::ray::MAX_DISTANCE.into()) {
                return None;
            }
            gaps = Some([gaps.map_or(gap, |[first, _]| first), gap]);
            if gap.distance <= TOLERANCE * self.skin {
                break;
            }
        }
        Some((distance, gaps))
    }
}
