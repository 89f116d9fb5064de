//! `traffic:N`: a grid of cars on rolling ground, inside a bank.

use super::random::Random;
use super::terrain::sampled;
use super::{Scene, car};
use crate::BodyDesc;
use crate::portable::rotation_about;
use glam::{Vec2, Vec3, vec2, vec3};
use std::f32::consts::PI;

/// The distance between cars, m: about the diameter of the circles that they drive.
const SPACING: f32 = 16.0;
/// The width of the rolling ground around the cars, m.
const MARGIN: f32 = 20.0;
/// The width and the height of the bank beyond that, m. Its top is too steep to drive up, and too high to coast up.
const BANK: Vec2 = vec2(24.0, 12.0);
/// The width of a heightfield cell, m.
const CELL: f32 = 2.0;
/// The wheels' top speed, m/s. The drivers do not read their speed, so the drive torque has to limit it.
const TOP_SPEED: f32 = 7.0;
/// Cars start this far above the ground, m, which keeps their wheels out of a slope.
const CLEARANCE: f32 = 0.3;

pub fn traffic(n: u32) -> Scene {
    let side = (n as f32).sqrt().ceil() as u32;
    let inside = 0.5 * SPACING * (side - 1) as f32 + MARGIN;
    let height = |at: Vec2| hills(at) + BANK.y * ((at.abs().max_element() - inside).max(0.0) / BANK.x).powi(2);
    let ground = sampled(2.0 * (inside + BANK.x), CELL, height).expect("the ground is valid at every size");
    let (mut car, mut random) = (car(), Random::default());
    car.wheels.iter_mut().for_each(|wheel| wheel.top_speed = TOP_SPEED);
    let cars = (0..n).map(|i| {
        let at = SPACING * (vec2((i % side) as f32, (i / side) as f32) - 0.5 * (side - 1) as f32);
        let place = car.position + vec3(at.x, hills(at), at.y) + Vec3::Y * CLEARANCE;
        car.clone().position(place).rotation(rotation_about(Vec3::Y, random.between(-PI, PI)))
    });
    Scene { driven: (1..=n as usize).collect(), ..Scene::of(std::iter::once(BodyDesc::fixed(ground)).chain(cars)) }
}

/// The ground's height at this X and Z. No slope exceeds 10 degrees.
fn hills(Vec2 { x, y: z }: Vec2) -> f32 {
    1.5 * libm::sinf(0.07 * x + 0.5) * libm::cosf(0.06 * z) + 0.25 * libm::sinf(0.2 * z - 0.15 * x)
}
