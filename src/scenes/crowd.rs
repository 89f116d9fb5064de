//! `crowd:N`: square plots on rolling ground, each with steps in its middle, and people and crates around them.

use super::Scene;
use super::random::Random;
use super::terrain::sampled;
use crate::character::CharacterDesc;
use crate::portable::rotation_about;
use crate::{BodyDesc, BodyKind, ColliderDesc, Result, Shape};
use glam::{Vec2, Vec3, vec2, vec3};

/// A plot's width, m.
const PLOT: f32 = 12.0;
/// The number of spawn points around a plot. One in every `SPAWNS_PER_CRATE` gets a crate, and the rest get people.
const SPAWNS: u32 = 12;
const SPAWNS_PER_CRATE: u32 = 4;
/// The width of the ground around the plots, m: more than any character wanders.
const MARGIN: f32 = 14.0;
/// The width of a heightfield cell, m.
const CELL: f32 = 1.0;
/// The number of steps on a plot, and each step's rise and tread, m.
const STEPS: u32 = 6;
const RISE: f32 = 0.2;
const TREAD: f32 = 0.4;
/// A crate's half width in m, and its mass in kg.
const CRATE: (f32, f32) = (0.4, 20.0);
/// Everything starts this far above the ground, m, which keeps a crate's corners out of a slope.
const CLEARANCE: f32 = 0.2;

pub fn crowd(n: u32) -> Scene {
    build(n).expect("the ground is valid at every size")
}

fn build(n: u32) -> Result<Scene> {
    let plots = n.div_ceil(SPAWNS - SPAWNS / SPAWNS_PER_CRATE);
    let side = (plots as f32).sqrt().ceil() as u32;
    let ground = sampled(PLOT * side as f32 + 2.0 * MARGIN, CELL, |at| on_ground(at).y)?;
    let mut scene = Scene::of([BodyDesc::fixed(ground)]);
    let mut random = Random::default();
    for plot in 0..plots {
        let center = PLOT * (vec2((plot % side) as f32, (plot / side) as f32) - 0.5 * (side - 1) as f32);
        scene.bodies.push(steps().position(on_ground(center)));
        for spawn in 0..SPAWNS {
            let around = Vec2::from_angle(std::f32::consts::TAU * spawn as f32 / SPAWNS as f32);
            let at = on_ground(center + around * PLOT * random.between(0.36, 0.44)) + Vec3::Y * CLEARANCE;
            if spawn % SPAWNS_PER_CRATE == 1 {
                let (half, mass) = CRATE;
                let body = BodyDesc::dynamic(Shape::cuboid(half, half, half)).mass(mass).position(at + Vec3::Y * half);
                scene.bodies.push(body.rotation(rotation_about(Vec3::Y, random.between(-1.0, 1.0))));
            } else if scene.characters.len() < n as usize {
                scene.characters.push(CharacterDesc::new(0.3, random.between(1.5, 1.9)).position(at));
            }
        }
    }
    Ok(scene)
}

/// The point on the ground at this X and Z. No slope exceeds 13 degrees.
fn on_ground(Vec2 { x, y: z }: Vec2) -> Vec3 {
    vec3(x, 0.9 * libm::sinf(0.15 * x + 0.5) * libm::cosf(0.13 * z) + 0.25 * libm::sinf(0.3 * z - 0.2 * x), z)
}

/// A stepped pyramid. Its lowest steps are buried on the uphill side.
fn steps() -> BodyDesc {
    (0..STEPS).fold(BodyDesc::new(BodyKind::Static), |body, step| {
        let (half, top) = (TREAD * (STEPS + 1 - step) as f32, RISE * (step as f32 - 1.0));
        body.collider(ColliderDesc::new(Shape::cuboid(half, 0.5, half)).position(Vec3::Y * (top - 0.5)))
    })
}
