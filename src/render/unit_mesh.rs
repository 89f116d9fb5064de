//! Triangle meshes to draw the primitive shapes with.

use super::ShapeKind;
use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

const SECTORS: u32 = 20;
/// Bands from the equator to each pole.
const BANDS: u32 = 5;
/// A sharp rim shows its corners more than a sphere does.
const RIM_SECTORS: u32 = 32;

/// A vertex of a [`UnitMesh`]: 24 bytes. In an instance's frame it is at `corner · half_extents + normal · radius`.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct UnitVertex {
    /// The position in a box that spans -1 to 1.
    pub corner: Vec3,
    /// The unit normal. For a cone, divide it by the instance's half extents.
    pub normal: Vec3,
}

/// One mesh for every [`Instance`](super::Instance) of a primitive shape, whatever its size.
///
/// ```
/// use tumble3d::render::{ShapeKind, UnitMesh};
/// assert_eq!(UnitMesh::of(ShapeKind::Cuboid).indices.len(), 36);
/// ```
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct UnitMesh {
    /// The vertices.
    pub vertices: Vec<UnitVertex>,
    /// Three for each triangle, anticlockwise from outside.
    pub indices: Vec<u32>,
}

impl UnitMesh {
    /// The mesh of a kind of shape. It is empty for the kinds that have a [`Geometry`](super::Geometry).
    pub fn of(kind: ShapeKind) -> Self {
        let mut mesh = Self::default();
        match kind {
            ShapeKind::Sphere | ShapeKind::Capsule => mesh.capsule(),
            ShapeKind::Cuboid => {
                (0..3).for_each(|axis| [1.0, -1.0].into_iter().for_each(|side| mesh.square(axis, side, 1.0)))
            }
            ShapeKind::Cylinder => mesh.frustum(1.0),
            ShapeKind::Cone => mesh.frustum(0.0),
            ShapeKind::Plane => mesh.square(1, 1.0, 0.0),
            _ => {}
        }
        mesh
    }

    fn vertex(&mut self, corner: Vec3, normal: Vec3) -> u32 {
        self.vertices.push(UnitVertex { corner, normal });
        self.vertices.len() as u32 - 1
    }

    /// Here and below, corners are anticlockwise, seen from outside.
    fn quad(&mut self, [a, b, c, d]: [u32; 4]) {
        self.indices.extend([a, b, c, a, c, d]);
    }

    /// Adds a square that faces along an axis, at distance `out` from the origin.
    fn square(&mut self, axis: usize, side: f32, out: f32) {
        let (normal, u, v) = (side * Vec3::AXES[axis], side * Vec3::AXES[(axis + 1) % 3], Vec3::AXES[(axis + 2) % 3]);
        let corners = [-u - v, u - v, u + v, v - u].map(|offset| self.vertex(out * normal + offset, normal));
        self.quad(corners);
    }

    /// Revolves an outline about Y. The outline runs upwards, with a position and a normal per ring, as (radial, up).
    fn lathe(&mut self, sectors: u32, outline: impl IntoIterator<Item = [Vec2; 2]>) {
        for (ring, [corner, normal]) in outline.into_iter().enumerate() {
            let first = self.vertices.len() as u32;
            for sector in 0..sectors {
                let (x, z) = (TAU * sector as f32 / sectors as f32).sin_cos();
                let revolved = |flat: Vec2| vec3(x * flat.x, flat.y, z * flat.x);
                let (here, next) = (self.vertex(revolved(corner), revolved(normal)), first + (sector + 1) % sectors);
                if ring > 0 {
                    self.quad([here - sectors, next - sectors, next, here]);
                }
            }
        }
    }

    /// Two hemispheres, which close up into a sphere when the extents are zero.
    fn capsule(&mut self) {
        let rings = (0..=BANDS).map(|band| (-1.0, BANDS - band)).chain((0..=BANDS).map(|band| (1.0, band)));
        let ring = |(side, band): (f32, u32)| {
            [side * Vec2::Y, Vec2::from_angle(side * FRAC_PI_2 * band as f32 / BANDS as f32)]
        };
        self.lathe(SECTORS, rings.map(ring));
    }

    /// A frustum with a base of radius 1 and a top of radius `top`.
    fn frustum(&mut self, top: f32) {
        let outline = [Vec2::NEG_Y, Vec2::new(1.0, -1.0), Vec2::new(top, 1.0), Vec2::Y];
        for ends in outline.windows(2).filter(|ends| ends[0] != ends[1]) {
            let normal = (ends[0] - ends[1]).perp().normalize();
            self.lathe(RIM_SECTORS, [[ends[0], normal], [ends[1], normal]]);
        }
    }
}
