//! Steps as a compute stage in a host's renderer.

use super::World;
use super::engine::{Engine, lock};
use super::registry::Registry;
use crate::gpu::{Recorded, Stage};
use crate::render::RenderBuffers;
use crate::state::drawn;
use crate::{Backend, Error, Result, limits};

/// # Inside a renderer
///
/// These need a back end with a device: a GPU, or the CPU [`with_device`](Backend::with_device).
impl World {
    /// Records the edits so far and this many steps into your encoder, and then fills the
    /// [`render_buffers`](Self::render_buffers). With no steps it only shows the edits. This never waits, unless the
    /// device is 256 recordings behind.
    ///
    /// Submit the encoder to the back end's queue, and then call [`Recorded::submitted`]. Until then, a call that would
    /// wait for these steps gets [`Error::Unsubmitted`]. You may record again in the meantime.
    ///
    /// The CPU back end takes the steps now, and records only the upload of their result.
    ///
    /// ```no_run
    /// # fn frame(world: &mut tumble3d::World, device: &wgpu::Device, queue: &wgpu::Queue) -> tumble3d::Result<()> {
    /// let mut encoder = device.create_command_encoder(&Default::default());
    /// let recorded = world.record(&mut encoder, 1)?;
    /// let buffers = world.render_buffers()?;
    /// // Draw from `buffers` here.
    /// queue.submit([encoder.finish()]);
    /// recorded.submitted();
    /// # Ok(()) }
    /// ```
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder, steps: u32) -> Result<Recorded> {
        if steps > limits::MAX_RECORDED_STEPS {
            return Err(Error::invalid(
                "the steps to record",
                steps,
                format!("at most {}", limits::MAX_RECORDED_STEPS),
            ));
        }
        self.get_ready(steps);
        let Self { backend, engine, registry, settings, poses, stage, .. } = self;
        let Registry { model, changes, instances, .. } = registry;
        let stage = stage_of(stage, backend)?;
        stage.fit(model.bodies.len(), instances)?;
        let recorded = Recorded::new(encoder);
        match engine {
            Engine::Gpu(gpu) => {
                let mut gpu = lock(gpu);
                let copies = if steps > 0 { stage.force_copies()? } else { Vec::new() };
                gpu.add_steps(model, changes, settings, steps, copies.clone())?;
                stage.copy_forces(encoder, &copies);
                gpu.record(encoder, &recorded, stage.poses())?;
            }
            Engine::Cpu(cpu) => {
                if steps > 0 {
                    stage
                        .exchange_forces(encoder, &recorded)?
                        .iter()
                        .for_each(|forces| cpu.motion.take_forces(&model.bodies, forces));
                }
                for _ in 0..steps {
                    cpu.step(model, changes, settings);
                    changes.clear();
                }
                drawn::publish(model, &cpu.motion, cpu.steps(), poses);
                stage.upload_poses(encoder, poses)?;
            }
        }
        let uploaded = stage.upload_instances(encoder, instances, &recorded);
        self.note_steps(steps);
        uploaded.map(|()| recorded)
    }

    /// The buffers to draw from, as the last [`record`](Self::record) left them. Ask again after each.
    ///
    /// From the first call on, [`step`](Self::step) fills them too.
    pub fn render_buffers(&mut self) -> Result<RenderBuffers> {
        Ok(stage_of(&mut self.stage, &self.backend)?.buffers())
    }

    /// A storage buffer with a `BodyForce` (see [`WGSL`](crate::render::WGSL)) for each slot, for your shaders to write.
    ///
    /// The next step that is recorded applies what it holds, and clears it. A body's force and torque are ignored if
    /// either is not finite or is out of range. The CPU back end has to read the buffer back, and so applies it a frame
    /// or two late.
    ///
    /// Ask again after adding bodies: this call replaces a buffer that is too short, and changes
    /// [`RenderBuffers::generation`]. What the old one holds still counts.
    pub fn force_buffer(&mut self) -> Result<wgpu::Buffer> {
        stage_of(&mut self.stage, &self.backend)?.forces(self.registry.model.bodies.len())
    }

    /// A step in an encoder of our own.
    pub(super) fn step_and_publish(&mut self) -> Result<()> {
        let stage = stage_of(&mut self.stage, &self.backend)?;
        if stage.has_unsubmitted() {
            return Err(Error::Unsubmitted);
        }
        let access = stage.access.clone();
        let mut encoder = access.device.create_command_encoder(&Default::default());
        let recorded = self.record(&mut encoder, 1)?;
        access.guarded(|| Ok(access.queue.submit([encoder.finish()])))?;
        recorded.submitted();
        Ok(())
    }
}

fn stage_of<'a>(stage: &'a mut Option<Stage>, backend: &Backend) -> Result<&'a mut Stage> {
    match stage {
        Some(stage) => Ok(stage),
        None => Ok(stage.insert(Stage::new(backend.access.clone().ok_or(Error::NoDevice)?)?)),
    }
}
