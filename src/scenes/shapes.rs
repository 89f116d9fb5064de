//! `shapes:N`, which has every kind of shape.

use super::Scene;
use super::random::Random;
use super::terrain::{prop, rock};
use crate::{BodyDesc, ColliderDesc, Heightfield, Result, Shape};
use glam::{Vec3, vec3};

/// The distance between bodies, m. No body's bounding radius exceeds 1 m.
const SPACING: f32 = 2.2;
/// The Z of each row of bodies: one each over the heightfield, the plane and the mesh.
const ROWS: [f32; 3] = [5.0, 0.0, -5.0];
/// Bodies in a row.
const ROW: u32 = 6;
/// Half the length of the heightfield and of the mesh, m.
const HALF_LENGTH: f32 = 8.0;

pub fn shapes(n: u32) -> Scene {
    build(n).expect("the shapes do not depend on the size")
}

fn build(n: u32) -> Result<Scene> {
    let mut random = Random::default();
    let solids: [Shape; ROW as usize + 1] = [
        Shape::sphere(0.6),
        Shape::capsule(0.4, 0.5),
        Shape::cuboid(0.6, 0.4, 0.5),
        Shape::cylinder(0.55, 0.6),
        Shape::cone(0.65, 0.7),
        rock(0.9, &mut random)?,
        prop(2, 1.0)?,
    ];
    let scenery = [
        BodyDesc::fixed(Shape::Plane),
        BodyDesc::fixed(dunes()?).position(Vec3::Z * ROWS[0]),
        BodyDesc::fixed(trough()?).position(Vec3::Z * ROWS[2]),
        BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(2.0, 1.0, 1.5)).sensor()).position([0.0, 1.01, ROWS[1]]),
    ];
    let bodies = (0..n).map(|i| {
        let (row, layer) = (i / ROW % ROWS.len() as u32, i / ROW / ROWS.len() as u32);
        let cell = vec3((i % ROW) as f32 - 0.5 * (ROW - 1) as f32, 1.5 + layer as f32, 0.0);
        let body = BodyDesc::dynamic(solids[i as usize % solids.len()].clone());
        body.position(cell * SPACING + Vec3::Z * ROWS[row as usize]).rotation(random.rotation())
    });
    Ok(Scene::of(scenery.into_iter().chain(bodies)))
}

/// Waves of up to 1.7 m, with a hole of 2 m by 2 m.
fn dunes() -> Result<Heightfield> {
    const SAMPLES: [usize; 2] = [33, 11];
    let height = |i: usize| {
        let (x, z) = ((i % SAMPLES[0]) as f32, (i / SAMPLES[0]) as f32);
        0.9 + 0.3 * libm::sinf(0.6 * x) + 0.02 * (z - 5.0).powi(2)
    };
    let heights: Vec<_> = (0..SAMPLES[0] * SAMPLES[1]).map(height).collect();
    Heightfield::new(SAMPLES, [2.0 * HALF_LENGTH, 5.0], heights)?.with_holes((0..16).map(|i| [14 + i % 4, 3 + i / 4]))
}

/// A trough of four strips, open at both ends.
fn trough() -> Result<Shape> {
    let section = [[1.2, -2.2], [0.4, -1.2], [0.1, 0.0], [0.4, 1.2], [1.2, 2.2]];
    let vertices = section.into_iter().flat_map(|[y, z]| [-HALF_LENGTH, HALF_LENGTH].map(|x| [x, y, z]));
    Shape::mesh(vertices, (0..8).map(|i| [i, i + 1, i + 2]))
}
