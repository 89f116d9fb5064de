//! Resolves a `SCENE` argument to a built-in scene, a glTF file or a snapshot.

use crate::args::Setup;
use crate::saved::{self, CustomParts, Saved};
use crate::{Outcome, output};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tumble3d::io::{Loaded, Model};
use tumble3d::scenes::{Play, Scene};
use tumble3d::spring::Springs;
use tumble3d::{BodyHandle, Settings, World};

const EXTENSIONS: [&str; 3] = ["gltf", "glb", "vrm"];

#[derive(Clone)]
pub enum Source {
    BuiltIn(Scene),
    File(Model),
    Saved(Rc<Saved>),
}

/// A source that has been added to a world.
#[derive(Clone)]
pub enum Running {
    BuiltIn(Box<Play>),
    File(Box<Loaded>),
    Custom(Box<CustomParts>),
}

impl Source {
    /// A name with a dot or a slash before its colon is always a file. A file's warnings go to standard error.
    pub fn open(name: &str, setup: &Setup) -> Outcome<Self> {
        let path = Path::new(name);
        let is_gltf = path.extension().is_some_and(|ext| EXTENSIONS.iter().any(|it| ext.eq_ignore_ascii_case(it)));
        let family = name.split(':').next().unwrap_or(name);
        let is_built_in = tumble3d::scenes::families().iter().any(|known| known.name == family);
        if is_gltf || family.contains(['.', '/', '\\']) || (!is_built_in && path.is_file()) {
            let source = Self::file(path, setup)?;
            if matches!(source, Self::Saved(_)) && setup.files.options() != Default::default() {
                output::note(format_args!("{name} is a snapshot, so the options for glTF files have no effect"));
            }
            return Ok(source);
        }
        Ok(Self::BuiltIn(crate::args::scene(name, setup.scale)?))
    }

    /// Opens a snapshot or a glTF file, whichever the file turns out to be.
    pub fn file(path: &Path, setup: &Setup) -> Outcome<Self> {
        match (saved::is_snapshot(path), setup.scale) {
            (false, _) => Ok(Self::File(Self::model(path, setup)?)),
            (true, None) => Ok(Self::Saved(Saved::open(path)?.into())),
            (true, Some(_)) => Err(format!("{} is a snapshot, which cannot have --scale", path.display()).into()),
        }
    }

    pub fn model(path: &Path, setup: &Setup) -> Outcome<Model> {
        if saved::is_snapshot(path) {
            return Err(format!("{} is a snapshot, and not a glTF or VRM file", path.display()).into());
        }
        let model = Model::open(path, &setup.files.options())?;
        output::warnings(model.warnings());
        let Some(scale) = setup.scale else { return Ok(model) };
        Ok(model.scaled(scale).map_err(|error| format!("{} cannot have --scale {scale}: {error}", path.display()))?)
    }

    pub fn scene(&self) -> &Scene {
        match self {
            Self::BuiltIn(scene) => scene,
            Self::File(model) => model.scene(),
            Self::Saved(saved) => &saved.scene,
        }
    }

    /// The glTF model, if the source is one or is a snapshot that holds one.
    pub fn gltf(&self) -> Option<&Model> {
        match self {
            Self::BuiltIn(_) => None,
            Self::File(model) => Some(model),
            Self::Saved(saved) => saved.model.as_ref(),
        }
    }

    /// The source's settings, before any flag overrides them.
    pub fn settings(&self) -> Settings {
        if let Self::Saved(saved) = self { saved.settings() } else { Settings::default() }
    }

    pub fn start(&self, world: &mut World) -> Outcome<Running> {
        Ok(match self {
            Self::BuiltIn(scene) => Running::BuiltIn(scene.start(world)?.into()),
            Self::File(model) => Running::File(model.start(world)?.into()),
            Self::Saved(saved) => saved.start(world)?,
        })
    }

    /// Fails if writing to `path` would overwrite one of the source's files.
    pub fn check_output(&self, path: &Path) -> Outcome {
        if matches!(self, Self::Saved(saved) if is_same_file(&saved.path, path)) {
            return Err(format!("{}: writing it would overwrite the snapshot that is run", path.display()).into());
        }
        Ok(self.gltf().map_or(Ok(()), |model| model.document().check_output(path))?)
    }
}

/// Also works for a file that does not exist yet. Only regular files are opened, since opening a pipe has effects.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    std::path::absolute(a).ok() == std::path::absolute(b).ok()
        || (a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false))
}

impl Running {
    /// Applies the scene's input, such as animations and characters. Call before each step.
    pub fn drive(&mut self, world: &mut World) -> tumble3d::Result<()> {
        match self {
            Self::BuiltIn(play) => play.drive(world),
            Self::File(loaded) => loaded.drive(world),
            Self::Custom(custom) => custom.drive(world),
        }
    }

    /// The name of a body's glTF node, or the node's index if it is unnamed.
    pub fn name_of(&self, body: BodyHandle) -> Option<String> {
        let Self::File(loaded) = self else { return None };
        self.name_of_node(loaded.node_of_body(body)?)
    }

    pub fn name_of_node(&self, node: usize) -> Option<String> {
        let Self::File(loaded) = self else { return None };
        Some(loaded.model().document().nodes().get(node)?.name.clone().unwrap_or_else(|| node.to_string()))
    }

    pub fn springs(&self) -> Option<&Springs> {
        match self {
            Self::BuiltIn(play) => play.springs(),
            Self::File(loaded) => loaded.springs(),
            Self::Custom(custom) => custom.springs.as_ref(),
        }
    }

    #[cfg(feature = "viewer")]
    pub fn springs_mut(&mut self) -> Option<&mut Springs> {
        match self {
            Self::BuiltIn(play) => play.springs_mut(),
            Self::File(loaded) => loaded.springs_mut(),
            Self::Custom(custom) => custom.springs.as_mut(),
        }
    }

    /// Drives, steps and waits. Returns the total time, and the part spent driving any spring bones.
    pub fn timed_step(&mut self, world: &mut World) -> tumble3d::Result<(Duration, Duration)> {
        let start = Instant::now();
        self.drive(world)?;
        let springs = self.springs().map(|springs| springs.wait().map(|()| start.elapsed())).transpose()?;
        world.step()?;
        world.wait()?;
        Ok((start.elapsed(), springs.unwrap_or_default()))
    }
}
