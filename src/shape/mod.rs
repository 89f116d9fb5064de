//! The geometry of a collider.

mod compound;
#[cfg(feature = "serde")]
mod forms;
mod heightfield;
mod hull;
pub(crate) mod kind;
mod mesh;
mod quadtree;
mod quickhull;
pub(crate) mod rays;
mod scale;
mod surface;

pub use compound::{Compound, Part};
pub use heightfield::Heightfield;
pub(crate) use heightfield::Patch;
pub use hull::Hull;
pub(crate) use hull::HullData;
pub use mesh::TriangleMesh;
pub(crate) use surface::{Paint, Surface};

use crate::{Result, limits};
use glam::{DMat3, DVec3, Quat, Vec2, Vec3};
use std::f64::consts::PI;

/// A collider's geometry, in the collider's frame. Lengths are in metres, from 0.1 mm to 100 km.
///
/// A clone of a hull, heightfield, mesh or compound shares its data, on the host and on the GPU.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub enum Shape {
    /// A sphere.
    Sphere {
        /// The radius.
        radius: f32,
    },
    /// A cylinder along Y with a hemisphere on each end.
    Capsule {
        /// The radius of the cylinder and its ends.
        radius: f32,
        /// Half the length of the straight part.
        half_height: f32,
    },
    /// A box.
    Cuboid {
        /// Half the length of each edge.
        half_extents: Vec3,
    },
    /// A round cylinder along Y.
    Cylinder {
        /// The radius.
        radius: f32,
        /// Half the length.
        half_height: f32,
    },
    /// A round cone with its base at `-half_height` on Y, and its tip at `half_height`.
    Cone {
        /// The radius of the base.
        radius: f32,
        /// Half the distance from the base to the tip.
        half_height: f32,
    },
    /// The convex hull of some points.
    Hull(Hull),
    /// The half-space below `y = 0`. Rotate the collider or its body to tilt it. Not for a dynamic body.
    #[doc(alias = "HalfSpace")]
    Plane,
    /// Terrain. Not for a dynamic body.
    Heightfield(Heightfield),
    /// A two-sided triangle mesh. A dynamic body uses its [`TriangleMesh::decomposition`] instead.
    Mesh(TriangleMesh),
    /// Several shapes as one.
    Compound(Compound),
}

/// The mass properties of a convex shape at unit density.
pub(crate) struct Solid {
    pub volume: f64,
    pub center: DVec3,
    /// The inertia tensor about `center`.
    pub inertia: DMat3,
}

impl Shape {
    /// A sphere.
    #[doc(alias = "ball")]
    pub fn sphere(radius: f32) -> Self {
        Self::Sphere { radius }
    }

    /// A capsule along Y, whose straight part is twice `half_height` long.
    pub fn capsule(radius: f32, half_height: f32) -> Self {
        Self::Capsule { radius, half_height }
    }

    /// A box, from half the length of each edge.
    #[doc(alias = "box")]
    pub fn cuboid(half_x: f32, half_y: f32, half_z: f32) -> Self {
        Self::Cuboid { half_extents: Vec3::new(half_x, half_y, half_z) }
    }

    /// A cylinder along Y.
    pub fn cylinder(radius: f32, half_height: f32) -> Self {
        Self::Cylinder { radius, half_height }
    }

    /// A cone along Y, with its tip up.
    pub fn cone(radius: f32, half_height: f32) -> Self {
        Self::Cone { radius, half_height }
    }

    /// The convex hull of some points: see [`Hull::new`].
    pub fn hull(points: impl IntoIterator<Item = impl Into<Vec3>>) -> Result<Self> {
        Hull::new(points).map(Self::Hull)
    }

    /// Terrain from a grid of heights: see [`Heightfield::new`].
    pub fn heightfield(samples: [usize; 2], size: impl Into<Vec2>, heights: impl Into<Vec<f32>>) -> Result<Self> {
        Heightfield::new(samples, size, heights).map(Self::Heightfield)
    }

    /// A triangle mesh: see [`TriangleMesh::new`].
    pub fn mesh(
        vertices: impl IntoIterator<Item = impl Into<Vec3>>,
        triangles: impl IntoIterator<Item = [u32; 3]>,
    ) -> Result<Self> {
        TriangleMesh::new(vertices, triangles).map(Self::Mesh)
    }

    /// Several shapes as one: see [`Compound::new`].
    pub fn compound(parts: impl IntoIterator<Item = Part>) -> Result<Self> {
        Compound::new(parts).map(Self::Compound)
    }

    /// Makes this shape a part of a compound, at a local pose.
    pub fn at(self, position: impl Into<Vec3>, rotation: Quat) -> Part {
        Part { shape: self, position: position.into(), rotation }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let size = |name, value| limits::in_range(name, value, limits::SIZE);
        match *self {
            Self::Sphere { radius } => size("sphere radius", radius),
            Self::Capsule { radius, half_height } => {
                size("capsule radius", radius).and(size("capsule half height", half_height))
            }
            Self::Cuboid { half_extents } => {
                half_extents.to_array().into_iter().try_for_each(|half| size("cuboid half extent", half))
            }
            Self::Cylinder { radius, half_height } => {
                size("cylinder radius", radius).and(size("cylinder half height", half_height))
            }
            Self::Cone { radius, half_height } => {
                size("cone radius", radius).and(size("cone half height", half_height))
            }
            // The other shapes were validated by their constructors.
            _ => Ok(()),
        }
    }

    /// The shape's origin in the back ends: a hull's centre of mass, or the centre of a mesh's or heightfield's AABB.
    pub(crate) fn middle(&self) -> Vec3 {
        match self {
            Self::Hull(hull) => hull.0.middle,
            _ => self.surface().map_or(Vec3::ZERO, Surface::middle),
        }
    }

    /// The radius of the inscribed sphere about `middle`. Zero unless the shape is convex and bounded.
    pub(crate) fn inner_radius(&self) -> f32 {
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => radius,
            Self::Cuboid { half_extents } => half_extents.min_element(),
            Self::Cylinder { radius, half_height } => radius.min(half_height),
            Self::Cone { radius, half_height } => radius * half_height / libm::hypotf(radius, 2.0 * half_height),
            Self::Hull(ref hull) => hull.0.faces.iter().map(|face| face.distance).fold(f32::MAX, f32::min),
            _ => 0.0,
        }
    }

    pub(crate) fn surface(&self) -> Option<Surface<'_>> {
        match self {
            Self::Heightfield(field) => Some(Surface::Heightfield(field)),
            Self::Mesh(mesh) => Some(Surface::Mesh(mesh)),
            _ => None,
        }
    }

    /// The mass properties at unit density. `None` unless the shape is convex and bounded.
    pub(crate) fn solid(&self) -> Option<Solid> {
        let ball = |radius: f64| 4.0 / 3.0 * PI * radius.powi(3);
        let round = |volume: f64, center: f64, along: f64, across: f64| Solid {
            volume,
            center: DVec3::Y * center,
            inertia: DMat3::from_diagonal(DVec3::new(across, along, across)),
        };
        Some(match *self {
            Self::Sphere { radius } => {
                let r = f64::from(radius);
                round(ball(r), 0.0, 0.4 * ball(r) * r * r, 0.4 * ball(r) * r * r)
            }
            Self::Capsule { radius, half_height } => {
                let (r, h) = (f64::from(radius), f64::from(half_height));
                let (tube, ends) = (2.0 * PI * r * r * h, ball(r));
                let across = tube * (r * r / 4.0 + h * h / 3.0) + ends * (0.4 * r * r + h * h + 0.75 * h * r);
                round(tube + ends, 0.0, (0.5 * tube + 0.4 * ends) * r * r, across)
            }
            Self::Cuboid { half_extents } => {
                let half = half_extents.as_dvec3();
                let (volume, s) = (8.0 * half.element_product(), half * half);
                let moments = DVec3::new(s.y + s.z, s.x + s.z, s.x + s.y) * volume / 3.0;
                Solid { volume, center: DVec3::ZERO, inertia: DMat3::from_diagonal(moments) }
            }
            Self::Cylinder { radius, half_height } => {
                let (r, h) = (f64::from(radius), f64::from(half_height));
                let volume = 2.0 * PI * r * r * h;
                round(volume, 0.0, 0.5 * volume * r * r, volume * (r * r / 4.0 + h * h / 3.0))
            }
            Self::Cone { radius, half_height } => {
                let (r, h) = (f64::from(radius), f64::from(half_height));
                let volume = 2.0 / 3.0 * PI * r * r * h;
                round(volume, -0.5 * h, 0.3 * volume * r * r, 0.15 * volume * (r * r + h * h))
            }
            Self::Hull(ref hull) => {
                Solid { volume: hull.0.volume, center: hull.0.middle.as_dvec3(), inertia: hull.0.inertia }
            }
            _ => return None,
        })
    }
}

macro_rules! shape_from {
    ($($type:ident => $variant:ident,)*) => {$(
        impl From<$type> for Shape {
            fn from(shape: $type) -> Self {
                Self::$variant(shape)
            }
        }
    )*};
}

shape_from! {
    Hull => Hull,
    Heightfield => Heightfield,
    TriangleMesh => Mesh,
    Compound => Compound,
}

/// Collects user input, and fails as soon as there are too many items.
fn at_most<T>(name: &'static str, max: usize, items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items = items.into_iter();
    let refuse = || Err(crate::Error::invalid(name, format!("over {max}"), format!("at most {max}")));
    if items.size_hint().0 > max {
        return refuse();
    }
    let items: Vec<_> = items.take(max + 1).collect();
    if items.len() > max { refuse() } else { Ok(items) }
}

/// Rejects the first point that is not finite or is out of range, naming its index.
fn check_points(name: &'static str, points: &[Vec3]) -> Result<()> {
    let max = *limits::SIZE.end();
    let Some(bad) = points.iter().position(|point| !point.abs().cmple(Vec3::splat(max)).all()) else { return Ok(()) };
    let value = format!("{:?} (number {bad})", points[bad].to_array());
    Err(crate::Error::invalid(name, value, format!("finite, with no component over {max:?}")))
}

/// The low and high corners of the AABB of some points.
fn box_around(points: impl IntoIterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.into_iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), point| (low.min(point), high.max(point)))
}
