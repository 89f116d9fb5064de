//! What a `SCENE` stands for: a built-in scene, or a file.

use crate::args::Setup;
use crate::{Outcome, output};
use std::path::Path;
use std::time::{Duration, Instant};
use tumble3d::io::{Loaded, Model};
use tumble3d::scenes::{Play, Scene};
use tumble3d::spring::Springs;
use tumble3d::{BodyHandle, World};

const EXTENSIONS: [&str; 3] = ["gltf", "glb", "vrm"];

#[derive(Clone)]
pub enum Source {
    BuiltIn(Scene),
    File(Model),
}

/// A source in a world.
#[derive(Clone)]
pub enum Running {
    BuiltIn(Box<Play>),
    File(Box<Loaded>),
}

impl Source {
    /// No built-in scene has a dot or a slash before its colon. A file's warnings go to standard error.
    pub fn open(name: &str, setup: &Setup) -> Outcome<Self> {
        let path = Path::new(name);
        let is_gltf =
            path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
        if is_gltf || name.split(':').next().is_some_and(|family| family.contains(['.', '/', '\\'])) {
            return Ok(Self::File(Self::model(path, setup)?));
        }
        Ok(Self::BuiltIn(crate::args::scene(name, setup.scale)?))
    }

    pub fn model(path: &Path, setup: &Setup) -> Outcome<Model> {
        let model = Model::open(path, &setup.files.options())?;
        output::warnings(model.warnings());
        let Some(scale) = setup.scale else { return Ok(model) };
        Ok(model.scaled(scale).map_err(|error| format!("{} cannot have --scale {scale}: {error}", path.display()))?)
    }

    pub fn scene(&self) -> &Scene {
        match self {
            Self::BuiltIn(scene) => scene,
            Self::File(model) => model.scene(),
        }
    }

    pub fn start(&self, world: &mut World) -> Outcome<Running> {
        Ok(match self {
            Self::BuiltIn(scene) => Running::BuiltIn(scene.start(world)?.into()),
            Self::File(model) => Running::File(model.start(world)?.into()),
        })
    }

    /// Fails if writing to `path` would destroy a part of it.
    pub fn check_output(&self, path: &Path) -> Outcome {
        match self {
            Self::BuiltIn(_) => Ok(()),
            Self::File(model) => Ok(model.document().check_output(path)?),
        }
    }
}

impl Running {
    /// Call before each step.
    pub fn drive(&mut self, world: &mut World) -> tumble3d::Result<()> {
        match self {
            Self::BuiltIn(play) => play.drive(world),
            Self::File(loaded) => loaded.drive(world),
        }
    }

    /// The name of a body's node, or the index of one that has none.
    pub fn name_of(&self, body: BodyHandle) -> Option<String> {
        let Self::File(loaded) = self else { return None };
        self.name_of_node(loaded.node_of_body(body)?)
    }

    pub fn name_of_node(&self, node: usize) -> Option<String> {
        let Self::File(loaded) = self else { return None };
        Some(loaded.model().document().nodes()[node].name.clone().unwrap_or_else(|| node.to_string()))
    }

    pub fn springs(&self) -> Option<&Springs> {
        match self {
            Self::BuiltIn(play) => play.springs(),
            Self::File(loaded) => loaded.springs(),
        }
    }

    #[cfg(feature = "viewer")]
    pub fn springs_mut(&mut self) -> Option<&mut Springs> {
        match self {
            Self::BuiltIn(play) => play.springs_mut(),
            Self::File(loaded) => loaded.springs_mut(),
        }
    }

    /// Drives and steps, and waits for both. Returns the time of it all, and that of any spring bones with their input.
    pub fn timed_step(&mut self, world: &mut World) -> tumble3d::Result<(Duration, Duration)> {
        let start = Instant::now();
        self.drive(world)?;
        let springs = self.springs().map(|springs| springs.wait().map(|()| start.elapsed())).transpose()?;
        world.step()?;
        world.wait()?;
        Ok((start.elapsed(), springs.unwrap_or_default()))
    }
}
