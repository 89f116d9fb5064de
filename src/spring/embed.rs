//! The device buffer of bone transforms, and updates recorded into the application's encoder.

use super::plan::Plan;
use super::timing::Timing;
use super::{BoneTransform, Engine, Springs, gpu};
use crate::backend::Place;
use crate::gpu::{Access, Need, Readback, Ticket, fitted, next_generation};
use crate::{Error, Recorded, Result};
use std::time::Duration;

/// An update waits for the queue once this many are in flight, as each holds its upload buffers until it finishes.
const MAX_AHEAD: usize = 256;

/// The buffer that a renderer binds, from [`Springs::buffer`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BoneBuffer {
    /// A [`BoneTransform`] for each slot. It may be used as storage, as a vertex buffer or as the source of a copy.
    pub buffer: wgpu::Buffer,
    /// The number of slots, up to the last that has been used. The buffer may be longer.
    pub count: u32,
    /// Changes when the buffer is replaced by a larger one, and differs between sets. Make new bind groups then.
    pub generation: u64,
}

pub struct DeviceOutput {
    pub access: Access,
    pub buffer: wgpu::Buffer,
    generation: u64,
    /// The number of slots that the last recording filled, or `None` before the first.
    pub count: Option<u32>,
    /// The bytes that the last recording uploaded.
    pub uploaded: u64,
    /// Recordings that are not known to have finished.
    tickets: Vec<Ticket>,
}

impl DeviceOutput {
    fn new(access: Access) -> Result<Self> {
        let buffer = fitted::<BoneTransform>(&access, "bone transforms", None, 0)?;
        Ok(Self { access, buffer, generation: next_generation(), count: None, uploaded: 0, tickets: Vec::new() })
    }

    fn reserve_for(&mut self, slots: usize) -> Result<()> {
        self.tickets.retain(|ticket| !ticket.is_finished() && !ticket.is_dropped());
        if self.tickets.len() >= MAX_AHEAD { self.access.wait(None) } else { self.access.poll() }?;
        let buffer = fitted::<BoneTransform>(&self.access, "bone transforms", Some(&self.buffer), slots)?;
        if buffer != self.buffer {
            (self.buffer, self.generation) = (buffer, next_generation());
        }
        Ok(())
    }

    fn check_submitted(&self) -> Result<()> {
        self.access.check()?;
        if self.tickets.iter().any(Ticket::is_open) { Err(Error::Unsubmitted) } else { Ok(()) }
    }

    pub fn wait(&self) -> Result<()> {
        self.check_submitted()?;
        self.access.wait(None)?;
        self.access.probe()
    }

    /// Reads back up to `count` items from the start of a buffer, after every recording so far.
    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer, count: usize) -> Result<Vec<T>> {
        let count = (buffer.size() / size_of::<T>() as u64).min(count as u64);
        self.check_submitted()?;
        if count == 0 {
            return Ok(Vec::new());
        }
        Readback::start::<T>(&self.access, buffer, 0..count)?.finish(&self.access)
    }
}

/// # Inside a renderer
///
/// These need a back end with a device: a GPU, or the CPU [`with_device`](crate::Backend::with_device).
impl Springs {
    /// [`update`](Self::update), in your encoder. The CPU back end takes the steps now, and records their upload.
    ///
    /// Submit the encoder to the back end's queue, and then call [`Recorded::submitted`]. Until then you may record
    /// again, but a call that would submit or wait returns [`Error::Unsubmitted`]. Dropping the encoder loses no edit,
    /// but on a GPU its steps are skipped, and a rig that was teleported in it restarts from rest.
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Duration) -> Result<Recorded> {
        self.record_update(encoder, &Timing::of_frame(self.clock.clone(), frame))
    }

    /// The buffer to draw from, as the last update left it. Call this again after each update. It never waits.
    ///
    /// The CPU back end fills it from the first call on.
    pub fn buffer(&mut self) -> Result<BoneBuffer> {
        if self.output.as_ref().is_none_or(|output| output.count.is_none()) {
            self.run_and_submit(&Timing::still(self.shown))?;
        }
        let DeviceOutput { buffer, count, generation, .. } = self.output.as_ref().ok_or(Error::NoDevice)?;
        Ok(BoneBuffer { buffer: buffer.clone(), count: count.unwrap_or(0), generation: *generation })
    }

    pub(super) fn run_and_submit(&mut self, timing: &Timing) -> Result<()> {
        let access = self.backend.access.clone().ok_or(Error::NoDevice)?;
        self.output.as_ref().map_or(Ok(()), DeviceOutput::check_submitted)?;
        let mut encoder = access.encoder()?;
        let recorded = self.record_update(&mut encoder, timing)?;
        access.submit(encoder)?;
        recorded.submitted();
        Ok(())
    }

    fn record_update(&mut self, encoder: &mut wgpu::CommandEncoder, timing: &Timing) -> Result<Recorded> {
        self.compile()?;
        let output = match &mut self.output {
            Some(output) => output,
            none => none.insert(DeviceOutput::new(self.backend.access.clone().ok_or(Error::NoDevice)?)?),
        };
        output.reserve_for(self.model.nodes.len())?;
        if let Engine::Gpu(gpu) = &mut self.engine {
            gpu.recover(&mut self.model);
        }
        self.begin(timing);
        let (output, recorded) = (self.output.as_mut().ok_or(Error::NoDevice)?, Recorded::new(encoder));
        output.uploaded = match &mut self.engine {
            Engine::Gpu(gpu) => gpu.record(encoder, &recorded, &self.model, timing, &output.buffer)?,
            Engine::Cpu(cpu) => {
                cpu.run(&self.model, timing);
                gpu::upload(&output.access, encoder, bytemuck::cast_slice(&cpu.transforms), &output.buffer)?
            }
        };
        output.count = Some(self.model.nodes.len() as u32);
        output.tickets.push(recorded.ticket());
        self.model.clear_changes();
        Ok(recorded)
    }

    /// Compiles the kernels. If that fails, the set moves to the CPU, provided that its back end allows the fallback.
    pub(super) fn compile(&mut self) -> Result<()> {
        let Place::Gpu(context) = &self.backend.place else { return Ok(()) };
        if let Err(error) = context.compiler.compile(Need::Modules(&[gpu::MODULE])) {
            *self = self.copy_to(&self.backend.fallback(&error).ok_or(error)?)?;
        }
        Ok(())
    }

    /// Refuses a rig whose buffers would exceed the device's size limit.
    pub(super) fn check_limits(&self, plan: &Plan) -> Result<()> {
        let Some(limit) = self.backend.access.as_ref().map(|access| access.limit) else { return Ok(()) };
        let (model, gpu) = (&self.model, usize::from(self.backend.is_gpu()));
        let slots = model.nodes.next_range(plan.nodes.len()).end as usize;
        let sizes = [
            ("bone inputs", gpu * slots * size_of::<super::records::Input>()),
            ("bone transforms", slots * size_of::<BoneTransform>()),
            ("bone lists", gpu * model.lists.next_range(plan.lists.len()).end as usize * size_of::<glam::UVec4>()),
        ];
        match sizes.into_iter().find(|&(_, needed)| needed as u64 > limit) {
            Some((buffer, needed)) => Err(Error::DeviceLimit { buffer, needed: needed as u64, limit }),
            None => Ok(()),
        }
    }
}
