//! A scene, file or snapshot as it runs in the viewer's world.

use super::demo_animation::DemoAnimation;
use super::file_scene::FileScene;
use super::spring_tuner::{Knobs, SpringTuner};
use super::strands::Strands;
use super::{bone_overlay, colors, node_transforms};
use crate::Outcome;
use crate::source::{Running, Source};
use tumble3d::World;
use tumble3d::glam::Vec3;
use tumble3d::render::LineVertex;
use tumble3d::spring::{RigDesc, RigHandle, Springs};

pub struct LiveScene {
    pub name: String,
    pub source: Source,
    running: Running,
    pub file: Option<FileScene>,
    pub strands: Option<Strands>,
    pub tuner: Option<SpringTuner>,
}

impl LiveScene {
    /// Starts a source in an empty world. It keeps the meshes, slider values and dance switch of `last`, if given.
    pub fn start(name: &str, source: Source, world: &mut World, animates: bool, last: Option<&Self>) -> Outcome<Self> {
        let mut running = match &source {
            Source::BuiltIn(scene) => Source::BuiltIn(colors::painted(scene)).start(world)?,
            Source::File(_) | Source::Saved(_) => source.start(world)?,
        };
        if let (Source::Saved(saved), None) = (&source, source.gltf()) {
            let painted: Vec<_> = world.handles().zip(colors::by_height(&saved.scene.bodies)).collect();
            painted.into_iter().try_for_each(|(body, desc)| world.set_user_data(body, desc.user_data))?;
        }
        let last_file = last.and_then(|last| last.file.as_ref());
        let meshes = last_file.map(|it| it.meshes.clone());
        let file = match &mut running {
            Running::File(loaded) => Some(FileScene::new(loaded, world, meshes, animates)?),
            Running::BuiltIn(_) | Running::Custom(_) => None,
        };
        let mut scene = Self { name: name.into(), source, running, file, strands: None, tuner: None };
        if let Some(dance) = scene.dance() {
            dance.is_on = last_file.and_then(|file| file.dance.as_ref()).is_none_or(|dance| dance.is_on);
        }
        if let Some((springs, (device, _))) = scene.running.springs().zip(world.backend().device()) {
            let rigs = scene.rigs();
            (scene.strands, scene.tuner) = (Strands::new(device, springs, &rigs)?, SpringTuner::new(springs, &rigs)?);
        }
        last.and_then(|last| last.tuner.as_ref()).map_or(Ok(()), |tuner| scene.tune(tuner.knobs))?;
        Ok(scene)
    }

    fn rigs(&self) -> Vec<(RigHandle, &RigDesc)> {
        let handles = self.running.springs().into_iter().flat_map(Springs::rigs);
        handles.zip(self.source.scene().rigs.iter().map(|rig| &rig.desc)).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = &dyn std::fmt::Display> {
        let own = self.source.gltf().map_or(&[][..], |model| model.warnings());
        let images = self.file.iter().flat_map(|file| &file.meshes.warnings);
        own.iter().map(|warning| warning as _).chain(images.map(|warning| warning as _))
    }

    pub fn dance(&mut self) -> Option<&mut DemoAnimation> {
        self.file.as_mut()?.dance.as_mut()
    }

    pub fn tune(&mut self, knobs: Knobs) -> Outcome {
        let Some((tuner, springs)) = self.tuner.as_mut().zip(self.running.springs_mut()) else { return Ok(()) };
        Ok(tuner.set(knobs, springs)?)
    }

    /// The last spring bone's tail. On a GPU this waits.
    pub fn tip(&self) -> Outcome<Option<[f32; 3]>> {
        let bones = self.running.springs().map(Springs::all_transforms).transpose()?.unwrap_or_default();
        Ok(bones.iter().rfind(|bone| bone.swings()).map(|bone| bone.tail.into()))
    }

    /// The AABB of the spring bones, with a margin for their swing. `None` if there are none.
    pub fn bone_bounds(&self) -> Outcome<Option<[Vec3; 2]>> {
        let bones = self.running.springs().map(Springs::all_transforms).transpose()?.unwrap_or_default();
        let around = node_transforms::bounds(bones.iter().filter(|bone| bone.swings()).map(|bone| bone.tail));
        Ok(around.map(|[low, high]| [low - 0.2 * (high.y - low.y), high + 0.2 * (high.y - low.y)]))
    }

    pub fn is_driven(&self) -> bool {
        match &self.running {
            Running::BuiltIn(play) => play.is_driven(),
            Running::Custom(_) => true,
            // Even an animation that moves no body needs its time advanced.
            Running::File(_) => self.file.as_ref().is_some_and(FileScene::needs_readback),
        }
    }

    pub fn drive(&mut self, world: &mut World) -> Outcome {
        if let (Some(file), Running::File(loaded)) = (&mut self.file, &mut self.running) {
            file.drive(loaded, world.settings().time_step)?;
        }
        Ok(self.running.drive(world)?)
    }

    /// Interpolates the nodes and bones by `blend`, and returns the bone buffer if strands are to be drawn.
    pub fn interpolate(&mut self, world: &World, blend: f32, shows_meshes: bool) -> Outcome<Option<wgpu::Buffer>> {
        if let (Some(file), Running::File(loaded), Some((_, queue))) =
            (self.file.as_mut().filter(|_| shows_meshes), &self.running, world.backend().device())
        {
            file.interpolate(queue, loaded, world, blend)?;
            if !file.meshes.is_empty() {
                return Ok(None);
            }
        }
        let Some(springs) = self.running.springs_mut() else { return Ok(None) };
        // A file's pose is read from its bones, so they must stay at the last step.
        if self.file.is_none() {
            springs.show(blend)?;
        }
        Ok(Some(springs.buffer()?.buffer))
    }

    /// The lines of the bone overlay. `reach` is the radius at which a plane collider is drawn.
    pub fn bone_lines(&self, world: &World, reach: f32) -> Outcome<Vec<[LineVertex; 2]>> {
        let mut lines = bone_overlay::Lines::default();
        if let Running::File(loaded) = &self.running {
            lines.skeletons(loaded.model().document(), loaded.pose(world)?.worlds());
        }
        if let Some(springs) = self.running.springs() {
            self.rigs().into_iter().try_for_each(|(rig, desc)| lines.rig(springs, rig, desc, reach))?;
        }
        Ok(lines.0)
    }
}
