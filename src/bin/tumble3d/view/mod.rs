//! `tumble3d view`. It uses the engine as any renderer would: see `docs/embedding.md`.

mod bone_overlay;
mod camera;
mod colors;
mod controls;
mod demo_animation;
mod file_meshes;
mod file_scene;
mod framing;
mod grab;
mod graphics;
mod live_scene;
mod messages;
mod node_transforms;
mod panel;
mod pipelines;
mod player;
mod renderer;
mod screenshot;
mod session;
mod shape_buffers;
mod shape_meshes;
mod solver_panel;
mod spring_tuner;
mod step_response;
mod strands;
mod textures;
mod timing_graph;
mod tools;
mod viewer;
mod window;

pub use pipelines::wgsl;

use crate::Outcome;
use crate::args::View;
use crate::source::Source;
use messages::Failure;
use tumble3d::scenes::Scene;

/// The scene that the viewer starts with.
pub struct Startup {
    source: Source,
    /// The error that kept the requested scene from opening, if any.
    failure: Option<Failure>,
}

pub fn view(options: &View) -> Outcome {
    let opened = Source::open(&options.scene, &options.setup);
    if let Some(path) = &options.screenshot {
        let source = opened?;
        source.check_output(path)?;
        return screenshot::take(Startup { source, failure: None }, path, options);
    }
    let startup = match opened {
        Ok(source) => Startup { source, failure: None },
        // Start with bare ground, and let the panel offer to open the file as scenery.
        Err(error) if messages::is_missing_physics(&*error) => {
            crate::output::note(&error);
            let mut ground = Scene::named("wall:1")?;
            ground.bodies.retain(|body| body.kind == tumble3d::BodyKind::Static);
            let failure = Failure::of_file(options.scene.as_ref(), &*error);
            Startup { source: Source::BuiltIn(ground), failure: Some(failure) }
        }
        Err(error) => return Err(error),
    };
    window::open(startup, options)
}
