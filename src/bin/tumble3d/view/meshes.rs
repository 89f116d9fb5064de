//! One mesh for each kind of shape. A vertex is `corner · half_extents + normal · radius`, so it serves every size.

use std::f32::consts::{FRAC_PI_2, TAU};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::render::ShapeKind;

const SECTORS: u16 = 20;
/// Bands from the equator to each pole.
const BANDS: u16 = 5;

#[derive(Default)]
pub struct Mesh {
    /// A corner and a normal.
    pub vertices: Vec<[Vec3; 2]>,
    pub indices: Vec<u16>,
}

impl Mesh {
    pub fn of(kind: ShapeKind) -> Self {
        if kind == ShapeKind::Cuboid { Self::cuboid() } else { Self::capsule() }
    }

    fn cuboid() -> Self {
        let mut mesh = Self::default();
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let (normal, u, v) =
                (side * Vec3::AXES[axis], side * Vec3::AXES[(axis + 1) % 3], Vec3::AXES[(axis + 2) % 3]);
            let first = mesh.vertices.len() as u16;
            mesh.vertices.extend([-u - v, u - v, u + v, v - u].map(|offset| [normal + offset, normal]));
            mesh.quad([0, 1, 2, 3].map(|i| first + i));
        }
        mesh
    }

    /// Two half balls. With no extents they close up into a sphere.
    fn capsule() -> Self {
        let mut mesh = Self::default();
        let rings = (0..=BANDS).map(|band| (-1.0, BANDS - band)).chain((0..=BANDS).map(|band| (1.0, band)));
        for (ring, (side, band)) in (0..).zip(rings) {
            let (height, spread) = (FRAC_PI_2 * f32::from(band) / f32::from(BANDS)).sin_cos();
            for sector in 0..SECTORS {
                let (x, z) = (TAU * f32::from(sector) / f32::from(SECTORS)).sin_cos();
                mesh.vertices.push([side * Vec3::Y, vec3(x * spread, side * height, z * spread)]);
                if ring > 0 {
                    let [here, next] = [sector, (sector + 1) % SECTORS].map(|sector| ring * SECTORS + sector);
                    mesh.quad([here - SECTORS, next - SECTORS, next, here]);
                }
            }
        }
        mesh
    }

    /// Anticlockwise, seen from outside.
    fn quad(&mut self, [a, b, c, d]: [u16; 4]) {
        self.indices.extend([a, b, c, a, c, d]);
    }
}
