//! The geometry of a collider.

use crate::{Result, limits};
use glam::{DVec3, Vec3};
use std::f64::consts::PI;

/// A solid, centred on its collider's origin. Lengths are in metres, from 0.1 mm to 100 km.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f32,
    },
    /// A cylinder along Y with a half ball on each end.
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
}

impl Shape {
    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Self::Sphere { radius }
    }

    /// A capsule along Y, whose straight part is twice `half_height` long.
    pub fn capsule(radius: f32, half_height: f32) -> Self {
        Self::Capsule { radius, half_height }
    }

    /// A box, from half the length of each edge.
    pub fn cuboid(half_x: f32, half_y: f32, half_z: f32) -> Self {
        Self::Cuboid { half_extents: Vec3::new(half_x, half_y, half_z) }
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
        }
    }

    /// The volume, and the moments of inertia about the shape's axes at unit density.
    pub(crate) fn volume_and_moments(&self) -> (f64, DVec3) {
        let ball = |radius: f64| 4.0 / 3.0 * PI * radius.powi(3);
        match *self {
            Self::Sphere { radius } => {
                let r = f64::from(radius);
                (ball(r), DVec3::splat(0.4 * ball(r) * r * r))
            }
            Self::Capsule { radius, half_height } => {
                let (r, h) = (f64::from(radius), f64::from(half_height));
                let (tube, ends) = (2.0 * PI * r * r * h, ball(r));
                let along = (0.5 * tube + 0.4 * ends) * r * r;
                let across = tube * (r * r / 4.0 + h * h / 3.0) + ends * (0.4 * r * r + h * h + 0.75 * h * r);
                (tube + ends, DVec3::new(across, along, across))
            }
            Self::Cuboid { half_extents } => {
                let half = half_extents.as_dvec3();
                let (volume, s) = (8.0 * half.element_product(), half * half);
                (volume, DVec3::new(s.y + s.z, s.x + s.z, s.x + s.y) * volume / 3.0)
            }
        }
    }
}
