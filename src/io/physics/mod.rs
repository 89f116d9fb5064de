//! Rigid bodies from a file: read into a description, built into a scene, and mapped to the nodes by a rig.

mod build;
mod description;
mod loaded;
mod read;
mod rig;
mod snapshot;
mod springs;
mod triggers;

pub use loaded::{Loaded, NodeRef};
pub use triggers::TriggerEvent;

use super::{Avatar, Document, Options, Warning};
use crate::scenes::{Scene, SceneRig};
use crate::{Result, World};
use glam::Vec3;
use rig::Rig;
use std::{path::Path, sync::Arc};

/// Adds a file's bodies, colliders and joints to a world and sets its gravity, or does nothing if it fails.
///
/// # Errors
/// [`Error::File`](crate::Error::File), with the location of the problem.
pub fn load(world: &mut World, path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    Model::open(path, options)?.start(world)
}

/// A file's physics, ready to be added to any number of worlds. Clones share the data.
#[derive(Debug, Clone)]
pub struct Model {
    document: Arc<Document>,
    scene: Arc<Scene>,
    rig: Arc<Rig>,
    avatar: Arc<Avatar>,
    warnings: Arc<[Warning]>,
    gravity: Option<Vec3>,
    options: Arc<Options>,
    /// World length units per metre of the file.
    unit: f32,
}

impl Model {
    /// Opens a file and reads its physics.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        Self::new(Document::open(path, options)?, options)
    }

    /// Reads the physics of an opened file.
    ///
    /// # Errors
    /// If the physics is invalid, uses an old draft extension, or is absent while [`Options::static_meshes`] is off.
    pub fn new(document: impl Into<Arc<Document>>, options: &Options) -> Result<Self> {
        let document: Arc<Document> = document.into();
        let mut warnings = document.warnings().to_vec();
        let description = read::read(&document, options, &mut warnings)?;
        let mut rig = Rig::new(&document, options, &mut warnings)?;
        let mut scene = build::build(&document, &description, &mut rig, &mut warnings)?;
        rig.check_scales(&document, &mut warnings)?;
        let avatar = Arc::new(Avatar::read(&document)?);
        warnings.extend_from_slice(&avatar.warnings);
        if let Some(desc) = &avatar.rig {
            springs::check_colliders(&document, desc, &rig, &mut warnings)?;
            scene.rigs.push(SceneRig::new(desc.clone()));
        } else if scene.bodies.is_empty() {
            let message =
                "the file has no physics: no node in its scene has a body, a collider, a trigger or a spring bone";
            warnings.push(document.root().warning(message));
        }
        let gravity = options.gravity.or(description.gravity);
        drop(description);
        let (scene, rig, warnings, options) = (scene.into(), rig.into(), warnings.into(), options.clone().into());
        Ok(Self { document, scene, rig, avatar, warnings, gravity, options, unit: 1.0 })
    }

    /// The file.
    pub fn document(&self) -> &Arc<Document> {
        &self.document
    }

    /// The contents of the file's VRM extensions.
    pub fn avatar(&self) -> &Avatar {
        &self.avatar
    }

    /// Its bodies, parents first, its joints and its spring bones.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The gravity that it sets, m/s². With `None`, the world's gravity is left unchanged.
    pub fn gravity(&self) -> Option<Vec3> {
        self.gravity
    }

    /// What is ignored, or is not simulated exactly as the file says. This includes the document's own warnings.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// A copy with every length multiplied by `factor`, as by [`Scene::scaled`].
    pub fn scaled(&self, factor: f32) -> Result<Self> {
        Ok(Self { scene: self.scene.scaled(factor)?.into(), unit: self.unit * factor, ..self.clone() })
    }

    /// Adds the model to a world and sets the gravity, or does nothing if it fails.
    pub fn start(&self, world: &mut World) -> Result<Loaded> {
        let settings = world.settings().gravity(self.gravity.unwrap_or(world.settings().gravity));
        settings.validate()?;
        let play = self.scene.start(world)?;
        world.set_settings(settings)?;
        Ok(Loaded::new(self.clone(), play))
    }
}
