//! Running steps as a compute stage of a host's renderer.

use super::engine::{Engine, lock};
use super::{World, registry::Registry};
use crate::backend::Place;
use crate::gpu::{Need, Recorded, RenderBuffers, RenderStage};
use crate::query::gpu::{BatchFilter, cast_now};
use crate::query::{Filter, Hit, Ray, RayBatch, RayHit, Rays};
use crate::state::drawn;
use crate::{Backend, Error, Result, limits};

/// # Inside a renderer
///
/// These need a back end with a device: a GPU, or the CPU [`with_device`](Backend::with_device).
impl World {
    /// Records the edits so far and this many steps into your encoder, and then fills the
    /// [`render_buffers`](Self::render_buffers). With zero steps it only applies the edits. This never waits, unless
    /// the device is 256 recordings behind or a kernel is [yet to be compiled](Backend::compile_kernels).
    ///
    /// Submit the encoder to the back end's queue, and then call [`Recorded::submitted`]. In the meantime you may record
    /// again, edit and read, but [`step`](Self::step) gets [`Error::Unsubmitted`]. On a GPU, a call that waits for these
    /// steps submits them itself. The encoder then skips them, and all its passes, rays too, see the newest state.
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
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder, steps: u32) -> Result<Recorded> {
        if steps > limits::MAX_RECORDED_STEPS {
            let allowed = format!("at most {}", limits::MAX_RECORDED_STEPS);
            return Err(Error::invalid("the steps to record", steps, allowed));
        }
        self.check_new_bodies()?;
        stage_of(&mut self.stage, &self.backend)?;
        self.get_ready(steps)?;
        let Self { backend, engine, registry, settings, poses, stage, render_origin, .. } = self;
        let Registry { model, changes, instances, .. } = registry;
        let stage = stage_of(stage, backend)?;
        stage.access.check()?;
        stage.fit(model, instances)?;
        let recorded = Recorded::new(encoder);
        // From here on an error drops the token, and so counts as a dropped encoder.
        let published = match engine {
            Engine::Gpu(gpu) => {
                let mut gpu = lock(gpu);
                let mut add_steps = |forces| gpu.add_steps(model, changes, settings, steps, forces);
                if steps > 0 {
                    stage.copy_forces(encoder, &recorded, add_steps)?
                } else {
                    add_steps(Vec::new())?
                }
                gpu.record(encoder, &recorded, &stage.buffers, render_origin)
            }
            Engine::Cpu(cpu) => {
                if steps > 0 {
                    for forces in stage.exchange_forces(encoder, &recorded)? {
                        cpu.motion.take_forces(&model.bodies, &forces);
                    }
                }
                for taken in 0..steps {
                    if let Err(error) = cpu.step(model, changes, settings) {
                        self.note_steps(taken);
                        return Err(error);
                    }
                    changes.clear();
                }
                drawn::publish(model, &cpu.motion, (cpu.steps(), render_origin), poses);
                let wheels = model.constraints.wheels.iter().enumerate();
                let wheels =
                    wheels.map(|(slot, wheel)| drawn::Instance::of_wheel(wheel, cpu.motion.caches.wheels.get(slot)));
                stage.upload_motion(encoder, poses, &wheels.collect::<Vec<_>>())
            }
        };
        let uploaded = published.and_then(|()| stage.upload_instances(encoder, instances, &recorded));
        self.note_steps(steps);
        uploaded.map(|()| recorded)
    }

    /// The buffers to draw from, as the last [`record`](Self::record) left them. Call this again after each recording.
    ///
    /// Once this has been called, [`step`](Self::step) fills the buffers too.
    pub fn render_buffers(&mut self) -> Result<RenderBuffers> {
        Ok(stage_of(&mut self.stage, &self.backend)?.buffers.clone())
    }

    /// A storage buffer for your shaders to write: one `BodyForce` (see [`WGSL`](crate::render::WGSL)) per slot.
    ///
    /// The next recorded step applies the buffer's forces, and clears it. A body's force and torque are ignored if
    /// either is not finite or is out of range. The CPU back end has to read the buffer back, and so applies it a frame
    /// or two late.
    ///
    /// Call this again after adding bodies: it replaces a buffer that is too short, and changes
    /// [`RenderBuffers::generation`]. Forces in the old buffer are still applied.
    pub fn force_buffer(&mut self) -> Result<wgpu::Buffer> {
        stage_of(&mut self.stage, &self.backend)?.forces(self.registry.model.bodies.len())
    }

    /// Takes a step and fills the render buffers, in an encoder of our own.
    pub(super) fn step_and_publish(&mut self) -> Result<()> {
        let stage = stage_of(&mut self.stage, &self.backend)?;
        stage.access.check()?;
        if stage.has_unsubmitted() {
            return Err(Error::Unsubmitted);
        }
        let access = stage.access.clone();
        let mut encoder = access.encoder()?;
        let recorded = self.record(&mut encoder, 1)?;
        let submission = access.submit(encoder)?;
        recorded.submitted();
        if let Engine::Gpu(gpu) = &self.engine {
            lock(gpu).note_submission(submission);
        }
        Ok(())
    }
}

/// # Rays inside a renderer
impl World {
    /// Records the edits so far and then a batch of rays into your encoder. The rays see the steps recorded before
    /// them, and fill [`RayBatch::hits`] from its start. This waits no more than [`record`](Self::record) does, and its
    /// token is used in the same way. Rays in a dropped encoder are not cast again.
    ///
    /// The CPU back end casts the rays now, and records the upload of the hits. It has to read a buffer of rays back,
    /// so it casts the rays that the buffer held a frame or two ago.
    ///
    /// # Errors
    /// If the rays do not fit the batch, if the filter has a predicate, or if a ray in a slice is invalid. An invalid
    /// ray in a buffer gets a hit with the flag [`RayHit::INVALID`].
    pub fn record_rays<'a>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        batch: &mut RayBatch,
        rays: impl Into<Rays<'a>>,
        filter: &Filter<'_>,
    ) -> Result<Recorded> {
        let rays = rays.into();
        filter.check_for_batch()?;
        let count = batch.admit(self.backend.access.as_ref().ok_or(Error::NoDevice)?, &rays)?;
        self.get_ready_for_rays()?;
        let recorded = if self.backend.is_gpu() { self.record(encoder, 0)? } else { Recorded::new(encoder) };
        match (&self.engine, &self.backend.place) {
            (Engine::Gpu(gpu), Place::Gpu(context)) => {
                batch.record(encoder, context, &lock(gpu), &rays, &self.batch_filter(filter))?;
            }
            _ => {
                let view = self.query()?;
                let answer = |rays: &[Ray]| self.map_rays(rays, |ray| RayHit::answer(&view, ray, filter));
                batch.upload(encoder, &recorded, &rays, answer)?;
            }
        }
        batch.send_back(encoder, &recorded, count)?;
        Ok(recorded)
    }

    /// Turns a batch's raw hit into a [`Hit`] that names its collider. `None` for a miss, or if the collider has since
    /// been removed or given another shape or mass.
    pub fn resolve_hit(&self, hit: &RayHit) -> Option<Hit> {
        let found = hit.found(&self.registry.model)?;
        Some(found.hit(self.registry.owners.now(found.slot)))
    }

    /// Prepares a GPU world for casting rays. If a kernel fails to compile, the world may move to the CPU.
    pub(super) fn get_ready_for_rays(&mut self) -> Result<()> {
        if self.backend.is_gpu() {
            self.check_new_bodies()?;
            self.get_ready(0)?;
        }
        self.compile(Need::Modules(&[crate::query::gpu::MODULE]))
    }

    pub(super) fn cast_rays_on_device(&mut self, rays: &[Ray], filter: &Filter<'_>) -> Result<Vec<Option<Hit>>> {
        let (Engine::Gpu(gpu), Place::Gpu(context)) = (&self.engine, &self.backend.place) else {
            return Err(Error::NoDevice);
        };
        if rays.is_empty() {
            return Ok(Vec::new());
        }
        let mut gpu = lock(gpu);
        gpu.add_steps(&self.registry.model, &mut self.registry.changes, &self.settings, 0, Vec::new())?;
        gpu.wait()?;
        let hits = cast_now(context, &gpu, rays, &self.batch_filter(filter))?;
        Ok(hits.iter().map(|hit| self.resolve_hit(hit)).collect())
    }

    fn batch_filter<'a>(&self, filter: &'a Filter<'_>) -> BatchFilter<'a> {
        let excluded = filter.excluded.iter().filter(|&&body| self.contains(body)).map(|body| body.slot).collect();
        BatchFilter { filter, excluded, moving: self.registry.model.moving_colliders.len() as u32 }
    }
}

fn stage_of<'a>(stage: &'a mut Option<RenderStage>, backend: &Backend) -> Result<&'a mut RenderStage> {
    match stage {
        Some(stage) => Ok(stage),
        None => Ok(stage.insert(RenderStage::new(backend.access.clone().ok_or(Error::NoDevice)?)?)),
    }
}
