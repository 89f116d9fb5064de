//! `tumble3d bake`: simulates a glTF file and writes the motion back as an animation.

use crate::args::Options;
use crate::source::Source;
use crate::{Outcome, output};
use std::path::Path;

pub fn bake(input: &Path, path: &Path, options: &Options) -> Outcome {
    let (model, steps) = (Source::model(input, &options.setup)?, options.steps);
    let source = Source::File(model.clone());
    let mut world = options.setup.empty_world(&options.setup.open_backend([&source])?, &source)?;
    let (scene, file) = (input.display().to_string(), path.display().to_string());
    let bar = output::progress(&scene, steps);
    let baked = model.bake(&mut world, steps, path, || bar.inc(1))?;
    drop(bar);
    output::warnings(&baked.warnings);
    let nodes = baked.nodes.len();
    if options.setup.json {
        return output::json(&serde_json::json!({ "scene": scene, "file": file, "steps": steps, "node_count": nodes }));
    }
    output::line(format_args!("{file}: {steps} steps of {nodes} moving node{}", if nodes == 1 { "" } else { "s" }))
}
