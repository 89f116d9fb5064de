//! One frame of the viewer: input, steps and drawing. The window and the screenshot share it.

use super::Startup;
use super::controls::{Action, Controls};
use super::graphics::Graphics;
use super::messages::Failure;
use super::panel::Panel;
use super::renderer::{DrawList, Renderer};
use super::session::Session;
use crate::Outcome;
use crate::args::{Overlay, View};
use std::path::PathBuf;
use std::time::Duration;

pub struct Viewer {
    pub graphics: Graphics,
    pub egui: egui::Context,
    pub controls: Controls,
    /// A file to open in the next frame.
    pub dropped: Option<PathBuf>,
    session: Session,
    panel: Panel,
    renderer: Renderer,
    painter: egui_wgpu::Renderer,
}

impl Viewer {
    pub fn new(graphics: Graphics, format: wgpu::TextureFormat, startup: Startup, options: &View) -> Outcome<Self> {
        let mut session = Session::new(&graphics, &options.scene, startup.source, &options.setup)?;
        session.overlays.contacts = options.show.contains(&Overlay::Contacts);
        session.overlays.bounds = options.show.contains(&Overlay::Bounds);
        session.overlays.velocities = options.show.contains(&Overlay::Velocities);
        session.overlays.joints = options.show.contains(&Overlay::Joints);
        session.shows_bones = options.show.contains(&Overlay::Bones);
        session.shows_colliders = options.show.contains(&Overlay::Colliders);
        let egui = egui::Context::default();
        egui.set_theme(egui::Theme::Dark);
        egui.global_style_mut(|style| {
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(190);
            style.interaction.selectable_labels = false;
        });
        let mut viewer = Self {
            egui,
            controls: Controls::new(&session, options.size, options.setup.json),
            dropped: None,
            session,
            panel: Panel::new(&options.scene),
            renderer: Renderer::new(&graphics, format),
            painter: egui_wgpu::Renderer::new(&graphics.device, format, Default::default()),
            graphics,
        };
        startup.failure.map_or(Ok(()), |failure| viewer.controls.fail(failure))?;
        if options.play || options.drive {
            viewer.controls.toggle_player(&mut viewer.session, options.drive)?;
        }
        viewer.graphics.check()?;
        Ok(viewer)
    }

    /// Runs the few frames that the panels need to find their sizes, with the world paused.
    pub fn lay_out(&mut self, input: &egui::RawInput) -> Outcome {
        self.session.paused = true;
        (0..3).try_for_each(|_| self.frame(input.clone(), None, None).map(drop))?;
        self.session.paused = false;
        Ok(())
    }

    /// Runs a frame, `elapsed` after the previous one, or exactly one step after it for `None`.
    pub fn frame(
        &mut self,
        input: egui::RawInput,
        elapsed: Option<Duration>,
        target: Option<&wgpu::TextureView>,
    ) -> Outcome<egui::PlatformOutput> {
        self.graphics.check()?;
        let mut outcome = Ok(());
        let mut output = self.egui.clone().run_ui(input, |ui| outcome = self.take_input(ui));
        outcome.or_else(|error| self.controls.fail(Failure::new(&*error)))?;
        let Graphics { device, queue, .. } = &self.graphics;
        for (id, deltas) in output.textures_delta.set.drain() {
            deltas.iter().for_each(|delta| self.painter.update_texture(device, queue, id, delta));
        }
        let unused = std::mem::take(&mut output.textures_delta.free);

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut recorded = match self.session.advance(&mut encoder, elapsed) {
            Ok(recorded) => Some(recorded),
            // In a window, pause instead of exiting: the user can move a world that has outgrown the GPU to the CPU.
            Err(error) if elapsed.is_some() && !self.session.world.backend().is_lost() => {
                self.session.paused = true;
                self.controls.fail(Failure::new(&*error))?;
                None
            }
            Err(error) => return Err(error),
        };
        // Debug lines and a file's pose are read from the world, so its steps have to be submitted first.
        if let Some(recorded) = recorded.take_if(|_| self.session.needs_readback()) {
            let steps = std::mem::replace(&mut encoder, device.create_command_encoder(&Default::default()));
            queue.submit([steps.finish()]);
            recorded.submitted();
        }
        let blend = if elapsed.is_some() { self.session.blend() } else { 1.0 };
        if let Some(player) = &self.session.player {
            self.controls.camera.focus = player.focus(&self.session.world, blend)?;
        }
        if let Some(target) = target {
            self.draw(&mut encoder, target, blend)?;
            // egui panics on a lost device.
            self.graphics.check()?;
            self.paint_panels(&mut encoder, target, output.shapes, output.pixels_per_point);
        }
        self.graphics.queue.submit([encoder.finish()]);
        recorded.into_iter().for_each(tumble3d::Recorded::submitted);
        unused.iter().for_each(|id| self.painter.free_texture(id));
        self.graphics.check()?;
        Ok(output.platform_output)
    }

    fn take_input(&mut self, ui: &egui::Ui) -> Outcome {
        let Self { controls, panel, session, .. } = self;
        let mut actions = if controls.hidden { Vec::new() } else { panel.show(ui, session, &mut controls.failure) };
        actions.extend(self.dropped.take().map(|path| Action::Open { path, as_scenery: false }));
        controls.update(ui, session, actions)?;
        session.refresh_diagnosis()
    }

    fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::TextureView, blend: f32) -> Outcome {
        let session = &mut self.session;
        let mut read = || -> Outcome<_> {
            let bones = session.scene.interpolate(&session.world, blend, !session.shows_colliders)?;
            let mut lines = session.world.debug_lines(session.overlays)?;
            if session.shows_bones {
                lines.extend(session.scene.bone_lines(&session.world, 2.0 * session.unit)?);
            }
            Ok((bones, lines))
        };
        let (bones, lines) =
            read().or_else(|error| self.controls.fail(Failure::new(&*error)).map(|()| Default::default()))?;
        let file = session.scene.file.as_ref().filter(|_| !session.shows_colliders);
        let draws = DrawList {
            buffers: &session.world.render_buffers()?,
            lines: &lines,
            meshes: file.map(|file| (&*file.meshes, &file.transforms.buffer)),
            strands: session.scene.strands.as_ref().zip(bones.as_ref()),
            camera: &self.controls.camera,
            front: session.front(),
            blend,
            unit: session.unit,
            held: self.controls.grab.as_ref().map(|grab| grab.body.slot()),
        };
        self.renderer.draw(encoder, target, &draws);
        Ok(())
    }

    fn paint_panels(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        view: &wgpu::TextureView,
        shapes: Vec<egui::epaint::ClippedShape>,
        pixels_per_point: f32,
    ) {
        let size_in_pixels = [view.texture().width(), view.texture().height()];
        let screen = egui_wgpu::ScreenDescriptor { size_in_pixels, pixels_per_point };
        let meshes = self.egui.tessellate(shapes, pixels_per_point);
        // This returns command buffers only for paint callbacks, and there are none.
        self.painter.update_buffers(&self.graphics.device, &self.graphics.queue, encoder, &meshes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let color = [Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        let pass =
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments: &color, ..Default::default() });
        self.painter.render(&mut pass.forget_lifetime(), &meshes, &screen);
    }
}
