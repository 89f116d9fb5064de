//! `tumble3d view`. It uses the engine as any renderer would: see `docs/embedding.md`.

mod bones;
mod camera;
mod controls;
mod dance;
mod file;
mod graph;
mod graphics;
mod hand;
mod meshes;
mod motorist;
mod notices;
mod paint;
mod panel;
mod pipelines;
mod places;
mod player;
mod props;
mod renderer;
mod response;
mod screenshot;
mod session;
mod shapes;
mod show;
mod solvers;
mod stage;
mod strands;
mod textures;
mod toys;
mod tuner;
mod viewer;
mod walker;
mod wheels;
mod window;

pub use pipelines::wgsl;

use crate::Outcome;
use crate::args::View;
use crate::source::Source;
use notices::Fault;
use tumble3d::scenes::Scene;

/// The scene that the viewer starts with.
pub struct Opening {
    source: Source,
    /// The error that kept the requested scene from opening, if any.
    fault: Option<Fault>,
}

pub fn view(options: &View) -> Outcome {
    let opened = Source::open(&options.scene, &options.setup);
    if let Some(path) = &options.screenshot {
        let source = opened?;
        source.check_output(path)?;
        return screenshot::take(Opening { source, fault: None }, path, options);
    }
    let opening = match opened {
        Ok(source) => Opening { source, fault: None },
        // Start with bare ground, and let the panel offer to open the file as scenery.
        Err(error) if notices::is_for_want_of_physics(&*error) => {
            crate::output::note(&error);
            let mut ground = Scene::named("wall:1")?;
            ground.bodies.retain(|body| body.kind == tumble3d::BodyKind::Static);
            let fault = Fault::of_file(options.scene.as_ref(), &*error);
            Opening { source: Source::BuiltIn(ground), fault: Some(fault) }
        }
        Err(error) => return Err(error),
    };
    window::open(opening, options)
}
