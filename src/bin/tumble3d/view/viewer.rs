//! One frame: input, steps and the picture. A window and a screenshot share it.

use super::controls::Controls;
use super::graphics::Graphics;
use super::panel::Panel;
use super::renderer::{Picture, Renderer};
use super::session::Session;
use super::wheels;
use crate::Outcome;
use crate::args::{Overlay, View};
use std::time::Duration;
use tumble3d::scenes::Scene;

pub struct Viewer {
    pub graphics: Graphics,
    pub egui: egui::Context,
    pub controls: Controls,
    session: Session,
    panel: Panel,
    renderer: Renderer,
    painter: egui_wgpu::Renderer,
}

impl Viewer {
    pub fn new(graphics: Graphics, format: wgpu::TextureFormat, scene: Scene, options: &View) -> Outcome<Self> {
        let mut session = Session::new(&graphics, &options.scene, scene, &options.setup)?;
        session.overlays.contacts = options.show.contains(&Overlay::Contacts);
        session.overlays.bounds = options.show.contains(&Overlay::Bounds);
        session.overlays.velocities = options.show.contains(&Overlay::Velocities);
        session.overlays.joints = options.show.contains(&Overlay::Joints);
        let egui = egui::Context::default();
        egui.set_theme(egui::Theme::Dark);
        egui.global_style_mut(|style| {
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(190);
            style.interaction.selectable_labels = false;
        });
        let mut viewer = Self {
            egui,
            controls: Controls::new(&session, options.size, options.setup.json),
            session,
            panel: Panel::new(&options.scene),
            renderer: Renderer::new(&graphics, format),
            painter: egui_wgpu::Renderer::new(&graphics.device, format, Default::default()),
            graphics,
        };
        if options.play || options.drive {
            viewer.controls.toggle_player(&mut viewer.session, options.drive)?;
        }
        viewer.graphics.check()?;
        Ok(viewer)
    }

    /// Lets the panels find their sizes, which takes them a few frames, while the world stands still.
    pub fn lay_out(&mut self, input: &egui::RawInput) -> Outcome {
        self.session.paused = true;
        (0..3).try_for_each(|_| self.frame(input.clone(), None, None).map(drop))?;
        self.session.paused = false;
        Ok(())
    }

    /// Runs a frame that comes this long after the last, or with no time exactly one step after it.
    pub fn frame(
        &mut self,
        input: egui::RawInput,
        elapsed: Option<Duration>,
        target: Option<&wgpu::TextureView>,
    ) -> Outcome<egui::PlatformOutput> {
        let mut output = self.egui.clone().run_ui(input, |ui| {
            let actions = if self.controls.hidden { Ok(Vec::new()) } else { self.panel.show(ui, &mut self.session) };
            if let Err(error) = actions.and_then(|actions| self.controls.update(ui, &mut self.session, actions)) {
                self.panel.error = Some(error.to_string());
            }
        });
        let Graphics { device, queue, .. } = &self.graphics;
        for (id, deltas) in output.textures_delta.set.drain() {
            deltas.iter().for_each(|delta| self.painter.update_texture(device, queue, id, delta));
        }
        let unused = std::mem::take(&mut output.textures_delta.free);

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut recorded = match self.session.advance(&mut encoder, elapsed) {
            Ok(recorded) => Some(recorded),
            // With someone at the controls, a world that has outgrown the GPU can still be moved to the CPU.
            Err(error) if elapsed.is_some() => {
                (self.panel.error, self.session.paused) = (Some(error.to_string()), true);
                None
            }
            Err(error) => return Err(error),
        };
        // Debug lines and wheels are read from the world, so its steps have to be submitted first.
        if let Some(recorded) = recorded.take_if(|_| self.session.is_read()) {
            queue
                .submit([std::mem::replace(&mut encoder, device.create_command_encoder(&Default::default())).finish()]);
            recorded.submitted();
        }
        let blend = if elapsed.is_some() { self.session.blend() } else { 1.0 };
        if let Some(player) = &self.session.player {
            self.controls.camera.focus = player.focus(&self.session.world, blend)?;
        }
        if let Some(target) = target {
            let Session { world, overlays, .. } = &self.session;
            let read = world
                .debug_lines(*overlays)
                .and_then(|lines| Ok((lines, wheels::instances(world, self.session.vehicles())?)));
            let (lines, wheels) = read.unwrap_or_else(|error| {
                self.panel.error = Some(error.to_string());
                Default::default()
            });
            let picture = Picture {
                buffers: &self.session.world.render_buffers()?,
                lines: &lines,
                wheels: &wheels,
                camera: &self.controls.camera,
                blend,
                unit: self.session.unit,
                held: self.controls.hand.as_ref().map(|hand| hand.body.slot()),
            };
            self.renderer.draw(&mut encoder, target, &picture);
            self.paint_panels(&mut encoder, target, output.shapes, output.pixels_per_point);
        }
        self.graphics.queue.submit([encoder.finish()]);
        recorded.into_iter().for_each(tumble3d::Recorded::submitted);
        unused.iter().for_each(|id| self.painter.free_texture(id));
        self.graphics.check()?;
        Ok(output.platform_output)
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
        // It returns commands only for paint callbacks, and there are none.
        self.painter.update_buffers(&self.graphics.device, &self.graphics.queue, encoder, &meshes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let color = [Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        let pass =
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments: &color, ..Default::default() });
        self.painter.render(&mut pass.forget_lifetime(), &meshes, &screen);
    }
}
