//! `tumble3d view`. It uses the engine as any renderer would: see `docs/embedding.md`.

mod camera;
mod controls;
mod graph;
mod graphics;
mod hand;
mod meshes;
mod motorist;
mod paint;
mod panel;
mod pipelines;
mod player;
mod renderer;
mod screenshot;
mod session;
mod shapes;
mod toys;
mod viewer;
mod walker;
mod wheels;
mod window;

use crate::Outcome;
use crate::args::{self, View};

pub fn view(options: &View) -> Outcome {
    let scene = args::scene(&options.scene, options.setup.scale)?;
    match &options.screenshot {
        Some(path) => screenshot::take(scene, path, options),
        None => window::open(scene, options),
    }
}
