//! `terrain:N`: bodies raining on a heightfield. Rival engines are timed on the same layout, so it never changes.

use super::Scene;
use super::random::Random;
use crate::portable::rotation_about;
use crate::{BodyDesc, ColliderDesc, Result, Shape};
use glam::{Quat, Vec2, Vec3, vec2, vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

/// Height samples along each side.
const SAMPLES: usize = 256;
/// The range of the bodies' bounding radii, m.
const REACH: [f32; 2] = [0.15, 1.0];
/// The spacing of the spawn grid, m. What is left after two bounding radii is used to scatter the bodies.
const SPACING: f32 = 3.0;
/// The number of layers of bodies. More bodies cover more ground instead, so that they never fall further.
const LAYERS: u32 = 4;
/// The rim starts at this fraction of the distance from the centre to the edge. All bodies start inside it.
const BASIN: f32 = 0.7;
/// The maximum height of a hill and depth of a hollow, m.
const HILLS: f32 = 4.0;
/// The height of the edge, m: well over where any body starts, so that none has the energy to climb out.
const RIM: f32 = 1.5 * (HILLS + SPACING * LAYERS as f32);
/// The ground's rolling resistance. With none, a cylinder would roll to and fro between two hills for ever.
const SOIL: f32 = 0.1;
/// The number of distinct hulls, and of compounds, that the bodies share, as a game's props do.
const MODELS: usize = 32;

pub fn terrain(n: u32) -> Scene {
    build(n).expect("the terrain's shapes are valid at every size")
}

fn build(n: u32) -> Result<Scene> {
    let mut random = Random::default();
    let rocks = (0..MODELS).map(|_| rock(random.between(REACH[0], REACH[1]), &mut random));
    let rocks: Vec<_> = rocks.collect::<Result<_>>()?;
    // At the smallest radius a prop's thinnest parts would be wires, so props start at twice that.
    let props = (0..MODELS).map(|model| prop(model, random.between(2.0 * REACH[0], REACH[1])));
    let props: Vec<_> = props.collect::<Result<_>>()?;
    let side = (n as f32 / LAYERS as f32).sqrt().ceil() as u32;
    // Cells are 1 m wide, or wider if the bodies need it.
    let ground = hills((SPACING * side as f32 / BASIN).max((SAMPLES - 1) as f32))?;
    let rain = (0..n).map(|i| {
        let model = random.between(0.0, MODELS as f32) as usize;
        let shape = match i % 3 {
            0 => rocks[model].clone(),
            1 => {
                let (reach, slant) = (random.between(REACH[0], REACH[1]), random.between(0.45, 1.2));
                Shape::cylinder(reach * libm::cosf(slant), reach * libm::sinf(slant))
            }
            _ => props[model].clone(),
        };
        let across = |i: u32| (i % side) as f32 - 0.5 * (side - 1) as f32;
        let cell = vec3(across(i), 0.5 + (i / (side * side)) as f32, across(i / side));
        let scatter = random.vector(-1.0, 1.0) * (0.5 * SPACING - REACH[1]);
        BodyDesc::dynamic(shape).position(cell * SPACING + Vec3::Y * HILLS + scatter).rotation(random.rotation())
    });
    Ok(Scene::of(std::iter::once(BodyDesc::fixed(ColliderDesc::new(ground).rolling_resistance(SOIL))).chain(rain)))
}

fn hills(width: f32) -> Result<Shape> {
    let height = |sample: usize| {
        let unit = 2.0 * vec2((sample % SAMPLES) as f32, (sample / SAMPLES) as f32) / (SAMPLES - 1) as f32 - 1.0;
        let Vec2 { x, y: z } = 0.5 * width * unit;
        let waves = 0.6 * libm::sinf(0.13 * x + 0.5) * libm::cosf(0.11 * z)
            + 0.3 * libm::sinf(0.19 * z - 0.08 * x + 1.0)
            + 0.1 * libm::sinf(0.47 * x) * libm::sinf(0.53 * z + 2.0);
        let rise = ((unit.abs().max_element() - BASIN) / (1.0 - BASIN)).max(0.0).powi(2);
        HILLS * waves * (1.0 - rise) + RIM * rise
    };
    Shape::heightfield([SAMPLES; 2], [width; 2], (0..SAMPLES * SAMPLES).map(height).collect::<Vec<_>>())
}

/// A square heightfield sampled from `height`. Its cells are about `cell` wide, or wider if that would take too many.
pub fn sampled(width: f32, cell: f32, height: impl Fn(Vec2) -> f32) -> Result<Shape> {
    const MAX_SAMPLES: usize = 2049;
    let samples = ((width / cell) as usize + 1).min(MAX_SAMPLES);
    let place = |i: usize| width * (vec2((i % samples) as f32, (i / samples) as f32) / (samples - 1) as f32 - 0.5);
    Shape::heightfield([samples; 2], [width; 2], (0..samples * samples).map(place).map(height).collect::<Vec<_>>())
}

/// The hull of 8 to 24 points on an ellipsoid. They loosely follow a spiral, so that no rock is a sliver.
pub fn rock(reach: f32, random: &mut Random) -> Result<Shape> {
    let axes = random.vector(0.5, 1.0);
    let count = random.between(8.0, 25.0) as u32;
    Shape::hull((0..count).map(|i| {
        let up = 2.0 * (i as f32 + random.between(0.2, 0.8)) / count as f32 - 1.0;
        let around = Vec2::from_angle(TAU * (0.382 * i as f32 + random.between(0.0, 0.1))) * (1.0 - up * up).sqrt();
        vec3(around.x, up, around.y) * axes * (reach / axes.max_element())
    }))
}

/// A dumbbell, a mallet, a stool or a rocket, with a bounding radius of at most `r`.
pub fn prop(model: usize, r: f32) -> Result<Shape> {
    let upright = |shape: Shape, x: f32, y: f32, z: f32| shape.at(vec3(x, y, z) * r, Quat::IDENTITY);
    let cylinder = |radius: f32, half_height: f32| Shape::cylinder(radius * r, half_height * r);
    let cuboid = |x: f32, y: f32, z: f32| Shape::cuboid(x * r, y * r, z * r);
    match model % 4 {
        0 => Shape::compound([
            upright(Shape::capsule(0.14 * r, 0.3 * r), 0.0, 0.0, 0.0),
            upright(Shape::sphere(0.35 * r), 0.0, 0.65, 0.0),
            upright(Shape::sphere(0.35 * r), 0.0, -0.65, 0.0),
        ]),
        1 => Shape::compound([
            upright(cuboid(0.12, 0.6, 0.12), 0.0, -0.3, 0.0),
            cylinder(0.27, 0.45).at(Vec3::Y * 0.55 * r, rotation_about(Vec3::Z, FRAC_PI_2)),
        ]),
        2 => {
            let legs = [[0.44, 0.0], [-0.22, 0.38], [-0.22, -0.38]];
            let legs = legs.map(|[x, z]| upright(cuboid(0.1, 0.45, 0.1), x, -0.15, z));
            Shape::compound(legs.into_iter().chain([upright(cylinder(0.65, 0.12), 0.0, 0.42, 0.0)]))
        }
        _ => Shape::compound([
            upright(cylinder(0.3, 0.55), 0.0, -0.25, 0.0),
            upright(Shape::cone(0.42 * r, 0.35 * r), 0.0, 0.65, 0.0),
        ]),
    }
}
