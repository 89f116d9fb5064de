//! `ragdolls:N`: rows of people who are pushed down a flight of stairs. Rival engines are timed on the same layout.

use super::Scene;
use super::layouts::on_ground;
use super::random::Random;
use crate::assembly::Assembly;
use crate::portable::rotation_about;
use crate::ragdoll::RagdollDesc;
use crate::{BodyDesc, Result, Shape};
use glam::{Vec3, vec3};

/// A step's rise and tread, m. The slope is too steep for friction to hold, so bodies keep tumbling.
const RISE: f32 = 0.25;
const TREAD: f32 = 0.3;
/// The number of steps below the first row, and between rows.
const RUN_OUT: u32 = 12;
const STEPS_PER_ROW: u32 = 4;
/// The distance between people in a row, and the width of the stairs beyond the row's ends, m.
const SPACING: f32 = 1.4;
const MARGIN: f32 = 3.0;
/// People start this far above their step, m, which keeps their heels out of the next step.
const CLEARANCE: f32 = 0.3;
/// The range of their heights, m, and their body mass index, kg/m².
const HEIGHT: [f32; 2] = [1.55, 1.9];
const BMI: f32 = 24.0;
/// The range of their initial speeds, m/s.
const PUSH: [f32; 2] = [1.5, 3.0];

pub fn ragdolls(n: u32) -> Scene {
    build(n).expect("the stairs and the people are valid at every size")
}

fn build(n: u32) -> Result<Scene> {
    let columns = (2.0 * n as f32).sqrt().ceil().min(n as f32) as u32;
    let half_width = 0.5 * SPACING * (columns - 1) as f32;
    let flight = stairs(RUN_OUT + STEPS_PER_ROW * n.div_ceil(columns), half_width + MARGIN)?;
    let (mut scene, mut random) = (on_ground([BodyDesc::fixed(flight)]), Random::default());
    for i in 0..n {
        let step = (RUN_OUT + STEPS_PER_ROW * (i / columns)) as f32;
        let feet = vec3(SPACING * (i % columns) as f32 - half_width, RISE * step + CLEARANCE, TREAD * (0.5 - step));
        let height = random.between(HEIGHT[0], HEIGHT[1]);
        let person = RagdollDesc::humanoid(height, BMI * height * height)?
            .position(feet)
            .rotation(rotation_about(Vec3::X, 0.3) * rotation_about(Vec3::Y, random.between(-3.0, 3.0)))
            .linear_velocity(Vec3::Z * random.between(PUSH[0], PUSH[1]));
        let Assembly { bodies, joints } = person.assembly()?;
        scene.append(Scene { joints, ..Scene::of(bodies) });
    }
    Ok(scene)
}

/// Risers and treads that climb from the origin towards -Z.
fn stairs(steps: u32, half_width: f32) -> Result<Shape> {
    let edge =
        |i: u32| [-half_width, half_width].map(|x| vec3(x, RISE * i.div_ceil(2) as f32, -TREAD * (i / 2) as f32));
    let strip = |i: u32| [[0, 1, 2], [2, 1, 3]].map(|corners| corners.map(|corner| 2 * i + corner));
    Shape::mesh((0..=2 * steps).flat_map(edge), (0..2 * steps).flat_map(strip))
}
