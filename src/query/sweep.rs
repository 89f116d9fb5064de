//! A query's shape against one convex piece, plane or triangle of a collider.

use super::convex::{Convex, Core, Placed};
use super::epa;
use super::gjk::{self, Gap};
use crate::{Error, Part, Result, Shape, limits};
use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

/// A cast that hits squarely takes a few advances. One that grazes halves its way with each.
const ADVANCES: usize = 48;
/// A cast has arrived once its gap is this share of its skin.
const ARRIVED: f64 = 0.01;

#[derive(Clone, Copy)]
pub enum Obstacle<'a> {
    Convex(Convex<'a>),
    /// All below `y = 0`.
    Plane,
    /// A heightfield's triangle, which sends a shape that has sunk through it back up.
    Ground([Vec3; 3]),
}

/// A convex piece of a query's shape.
#[derive(Clone, Copy)]
pub struct Visitor<'a> {
    pub placed: Placed<'a>,
    /// It may be this deep in an obstacle and only touch it. Otherwise a shape that a cast has put on a floor would
    /// start its next cast inside, and catch on the seams between triangles.
    pub skin: f64,
    inner: f64,
}

impl Obstacle<'_> {
    pub fn triangle(corners: [Vec3; 3]) -> Convex<'static> {
        Convex { core: Core::Triangle(corners), radius: 0.0 }
    }

    /// `None` if the overlap is too deep to be known cheaply.
    fn gap(&self, shape: &Placed<'_>) -> Option<Gap> {
        match self {
            Self::Convex(convex) => gjk::between(shape, convex),
            Self::Plane => Some(above(shape, DVec3::Y, 0.0)),
            Self::Ground(corners) => gjk::between(shape, &Self::triangle(*corners)),
        }
    }

    /// At any depth.
    pub fn signed_gap(&self, shape: &Placed<'_>) -> Gap {
        let of = |convex: &Convex<'_>| gjk::between(shape, convex).unwrap_or_else(|| epa::within(shape, convex));
        match self {
            Self::Convex(convex) => of(convex),
            Self::Plane => above(shape, DVec3::Y, 0.0),
            Self::Ground(corners) => {
                let (gap, [a, b, c]) = (of(&Self::triangle(*corners)), corners.map(|corner| corner.as_dvec3()));
                let up = (b - a).cross(c - a).normalize();
                // Only the triangle at the shape's middle may do this. One on the far side of a ridge would pull it through.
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

impl<'a> Visitor<'a> {
    pub fn point(point: Vec3) -> Self {
        let placed = Placed { shape: Convex::POINT, position: point.as_dvec3(), axes: DMat3::IDENTITY };
        Self { placed, skin: 0.0, inner: 0.0 }
    }

    /// Checks a user's shape, and calls `visit` with each of its pieces, in world space.
    pub fn each(shape: &'a Shape, position: Vec3, rotation: Quat, mut visit: impl FnMut(Self)) -> Result<()> {
        shape.validate()?;
        limits::within("a query's position", position, limits::MAX_COORDINATE)?;
        let rotation = limits::unit_rotation("a query's rotation", rotation)?.as_dquat().normalize();
        let Shape::Compound(compound) = shape else {
            return Self::new(shape, position.as_dvec3(), rotation).map(visit);
        };
        compound.parts().iter().try_for_each(|Part { shape, position: offset, rotation: turn }| {
            let position = position.as_dvec3() + rotation * offset.as_dvec3();
            Self::new(shape, position, rotation * turn.as_dquat().normalize()).map(&mut visit)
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
        let (placed, inner) =
            (Placed { shape: convex, position, axes: DMat3::from_quat(rotation) }, shape.inner_radius());
        Ok(Self { placed, skin: Convex::skin(inner.into(), position.abs().max_element()), inner: inner.into() })
    }

    /// How far it goes until it hits, or if it starts inside its negative depth.
    pub fn cast(&self, direction: DVec3, limit: f64, obstacle: &Obstacle<'_>) -> Option<Gap> {
        let (distance, _) = self.advance(&self.placed, direction, limit, obstacle)?;
        // It is a hit only if the shape would go on to cut in by more than its skin.
        let shrunk = Placed { shape: self.placed.shape.shrunk(self.skin, self.inner), ..self.placed };
        match self.advance(&shrunk.moved(direction * distance), direction, f64::MAX, obstacle)? {
            (_, Some([first, last])) => Some(Gap { distance, normal: last.normal, point: first.point }),
            (_, None) => {
                let gap = obstacle.signed_gap(&self.placed.moved(direction * distance));
                Some(if distance > 0.0 { Gap { distance, ..gap } } else { gap })
            }
        }
    }

    /// Moves a shape up to the plane that parts it from the obstacle, again and again. Returns how far it went, with the
    /// first gap and the last. There are none if it starts in overlap.
    fn advance(
        &self,
        shape: &Placed<'_>,
        direction: DVec3,
        limit: f64,
        obstacle: &Obstacle<'_>,
    ) -> Option<(f64, Option<[Gap; 2]>)> {
        let (mut distance, mut gaps) = (0.0, None::<[Gap; 2]>);
        for _ in 0..ADVANCES {
            let Some(gap) = obstacle.gap(&shape.moved(direction * distance)).filter(|gap| gap.distance > 0.0) else {
                break;
            };
            let closing = -gap.normal.dot(direction);
            distance += gap.distance / closing;
            if closing <= 0.0 || distance > limit.min(super::ray::FARTHEST.into()) {
                return None;
            }
            gaps = Some([gaps.map_or(gap, |[first, _]| first), gap]);
            if gap.distance <= ARRIVED * self.skin {
                break;
            }
        }
        Some((distance, gaps))
    }
}
