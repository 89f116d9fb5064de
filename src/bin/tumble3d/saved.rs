//! Loading a snapshot as a `SCENE`, and saving one for `run --save`.

use crate::Outcome;
use crate::source::{Running, Source};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use tumble3d::character::Characters;
use tumble3d::io::{Loaded, Model};
use tumble3d::scenes::{Play, Scene, SceneJoint, SceneRig};
use tumble3d::spring::Springs;
use tumble3d::{Backend, Savable, Settings, Snapshot, World};

/// A loaded snapshot. If it has several parts of one type, the first is the one that runs.
pub struct Saved {
    pub path: PathBuf,
    snapshot: Snapshot,
    world: World,
    /// The saved world as a scene description, for the quality measures and the camera's framing.
    pub scene: Scene,
    pub model: Option<Model>,
}

/// Parts that another program saved with its world. Characters keep their last input, and rigs their poses.
#[derive(Clone)]
pub struct CustomParts {
    characters: Option<Characters>,
    pub springs: Option<Springs>,
}

/// Recognises a snapshot by its magic bytes or its extension, so that a damaged one is still reported as a snapshot.
pub fn is_snapshot(path: &Path) -> bool {
    let mut start = Vec::new();
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(Snapshot::MAGIC.len() as u64).read_to_end(&mut start));
    }
    let is_json = start.first() == Some(&b'{');
    (!start.is_empty() && Snapshot::MAGIC.starts_with(&start))
        || (path.extension().is_some_and(|it| it.eq_ignore_ascii_case("t3d")) && !is_json)
}

fn first<T: Savable>(snapshot: &Snapshot, backend: &Backend) -> tumble3d::Result<Option<T>> {
    snapshot.names::<T>().next().map(|name| snapshot.get(name, backend)).transpose()
}

fn running(snapshot: &Snapshot, backend: &Backend) -> Outcome<Running> {
    Ok(if let Some(loaded) = first::<Loaded>(snapshot, backend)? {
        Running::File(loaded.into())
    } else if let Some(play) = first::<Play>(snapshot, backend)? {
        Running::BuiltIn(play.into())
    } else {
        let parts = CustomParts { characters: first(snapshot, backend)?, springs: first(snapshot, backend)? };
        Running::Custom(parts.into())
    })
}

impl Saved {
    pub fn open(path: &Path) -> Outcome<Self> {
        let (snapshot, cpu) = (Snapshot::open(path)?, Backend::cpu());
        let (world, running) = (first(&snapshot, &cpu)?, running(&snapshot, &cpu)?);
        let world = world.unwrap_or_else(|| World::on(&cpu));
        let model = if let Running::File(loaded) = &running { Some(loaded.model().clone()) } else { None };
        Ok(Self { path: path.into(), scene: scene_of(&world, running.springs())?, snapshot, world, model })
    }

    pub fn settings(&self) -> Settings {
        self.world.settings()
    }

    /// Replaces an empty world with the saved one, keeping the empty world's back end and settings.
    pub fn start(&self, world: &mut World) -> Outcome<Running> {
        // Change the settings on the CPU first, as the new back end may lack the saved solver.
        let mut restored = self.world.copy_to(self.world.backend())?;
        restored.set_settings(world.settings())?;
        *world = restored.copy_to(world.backend())?;
        running(&self.snapshot, world.backend())
    }
}

fn scene_of(world: &World, springs: Option<&Springs>) -> Outcome<Scene> {
    let (mut scene, handles) = (Scene::default(), world.handles().collect::<Vec<_>>());
    scene.bodies = handles.iter().map(|&body| world.description(body)).collect::<Result<_, _>>()?;
    let index = |body| handles.partition_point(|&other| other < body);
    for joint in world.joints() {
        let (first, second) = world.joint_bodies(joint)?;
        scene.joints.push(SceneJoint::new(first.map(index), index(second), world.joint(joint)?.clone()));
    }
    for (springs, rig) in springs.into_iter().flat_map(|springs| springs.rigs().map(move |rig| (springs, rig))) {
        scene.rigs.push(SceneRig::new(springs.description(rig)?.clone()));
    }
    Ok(scene)
}

impl CustomParts {
    pub fn drive(&mut self, world: &mut World) -> tumble3d::Result<()> {
        self.springs.iter_mut().try_for_each(|springs| springs.keep_up_with(world))?;
        self.characters.iter_mut().try_for_each(|characters| characters.update(world))
    }
}

/// Snapshots a run. If it started from a snapshot, the parts keep their names, and unused parts are carried over.
pub fn snapshot(source: &Source, world: &World, running: &Running) -> Outcome<Snapshot> {
    fn put<T: Savable>(snapshot: &mut Snapshot, default_name: &str, part: &T) -> tumble3d::Result<()> {
        let name = snapshot.names::<T>().next().unwrap_or(default_name).to_owned();
        snapshot.put(&name, part)
    }
    let mut snapshot = if let Source::Saved(saved) = source { saved.snapshot.clone() } else { Snapshot::new() };
    put(&mut snapshot, "world", world)?;
    match running {
        Running::BuiltIn(play) => put(&mut snapshot, "scene", &**play)?,
        Running::File(loaded) => put(&mut snapshot, "scene", &**loaded)?,
        Running::Custom(custom) => {
            custom.characters.iter().try_for_each(|characters| put(&mut snapshot, "characters", characters))?;
            custom.springs.iter().try_for_each(|springs| put(&mut snapshot, "springs", springs))?;
        }
    }
    Ok(snapshot)
}
