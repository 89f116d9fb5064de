//! Ray batches recorded into the application's encoder, with hits that stay on the device.

use super::gpu::{BatchFilter, Caster, ReadbackQueue};
use super::{Ray, RayHit};
use crate::gpu::{Access, Context, Gpu, Recorded};
use crate::{Backend, Error, Result};
use bytemuck::{Zeroable, cast_slice};
use std::fmt;
use wgpu::CommandEncoder;

/// Where a batch's rays come from. A slice, an array, a vector and a `wgpu::BufferSlice` each convert into it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Rays<'a> {
    /// Rays in host memory.
    Slice(&'a [Ray]),
    /// Whole [`Ray`]s, in a buffer with the usage `COPY_SRC`. They are read at this point of the encoder.
    Buffer(wgpu::BufferSlice<'a>),
}

impl<'a, T: AsRef<[Ray]> + ?Sized> From<&'a T> for Rays<'a> {
    fn from(rays: &'a T) -> Self {
        Self::Slice(rays.as_ref())
    }
}

impl<'a> From<wgpu::BufferSlice<'a>> for Rays<'a> {
    fn from(rays: wgpu::BufferSlice<'a>) -> Self {
        Self::Buffer(rays)
    }
}

impl Rays<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Slice(rays) => rays.len(),
            Self::Buffer(rays) => (rays.size() / size_of::<Ray>() as u64) as usize,
        }
    }
}

/// Device buffers for rays and their hits. Keep the batch, and pass it to
/// [`World::record_rays`](crate::World::record_rays) in each frame.
///
/// ```no_run
/// # use tumble3d::{World, query::{Filter, Ray, RayBatch}};
/// # fn frame(world: &mut World, device: &wgpu::Device, queue: &wgpu::Queue, rays: &[Ray]) -> tumble3d::Result<()> {
/// let mut lidar = RayBatch::new(world.backend(), 100_000)?;
/// // In each frame:
/// let mut encoder = device.create_command_encoder(&Default::default());
/// let recorded = world.record_rays(&mut encoder, &mut lidar, rays, &Filter::new())?;
/// // Bind `lidar.hits()` here.
/// queue.submit([encoder.finish()]);
/// recorded.submitted();
/// # Ok(()) }
/// ```
pub struct RayBatch {
    access: Access,
    caster: Caster,
    /// Readbacks of the application's ray buffer, for the CPU back end to cast.
    ray_copies: ReadbackQueue<Ray>,
    copies: Option<ReadbackQueue<RayHit>>,
}

impl RayBatch {
    /// A batch for up to `capacity` rays, for worlds on this back end.
    ///
    /// # Errors
    /// [`Error::NoDevice`] unless the back end is a GPU or the CPU [`with_device`](Backend::with_device), and
    /// [`Error::DeviceLimit`] if the device cannot bind that many hits. wgpu's default limits allow two million.
    pub fn new(backend: &Backend, capacity: usize) -> Result<Self> {
        let access = backend.access.clone().ok_or(Error::NoDevice)?;
        Ok(Self { caster: Caster::new(&access, capacity)?, access, ray_copies: ReadbackQueue::default(), copies: None })
    }

    /// Also copies the hits of each recording to the host, for [`latest`](Self::latest).
    #[must_use]
    pub fn with_readback(self) -> Self {
        Self { copies: Some(ReadbackQueue::default()), ..self }
    }

    /// A [`RayHit`] for each ray, in ray order. The buffer is never replaced, so your bind groups stay valid.
    ///
    /// It may be used as storage, as a vertex buffer or as the source of a copy.
    pub fn hits(&self) -> &wgpu::Buffer {
        &self.caster.hits
    }

    /// The hits of the newest recording that has finished. This never waits.
    ///
    /// `None` until the first arrives, and always without [`with_readback`](Self::with_readback).
    pub fn latest(&mut self) -> Result<Option<&[RayHit]>> {
        self.copies.as_mut().map_or(Ok(None), |copies| copies.newest(&self.access))
    }

    /// Validates everything that an encoder would report late, or by a panic. Returns the number of rays.
    pub(crate) fn admit(&self, access: &Access, rays: &Rays<'_>) -> Result<usize> {
        if !access.is(&self.access) {
            return Err(Error::invalid("a batch's back end", "another", "the world's, or a clone of it"));
        }
        if rays.len() > self.caster.capacity {
            return Err(Error::invalid("the number of rays", rays.len(), format!("at most {}", self.caster.capacity)));
        }
        match rays {
            Rays::Slice(rays) => Ray::check_all(rays)?,
            Rays::Buffer(rays) => {
                let (usage, start, end) = (rays.buffer().usage(), rays.offset(), rays.offset() + rays.size());
                if !usage.contains(wgpu::BufferUsages::COPY_SRC) {
                    return Err(Error::invalid("a ray buffer's usage", format!("{usage:?}"), "one with COPY_SRC"));
                }
                let is_aligned = start.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
                if !is_aligned || !rays.size().is_multiple_of(size_of::<Ray>() as u64) {
                    let expected = "whole rays of 32 bytes, from a multiple of 4";
                    return Err(Error::invalid("a ray buffer's range", format!("{start}..{end}"), expected));
                }
            }
        }
        Ok(rays.len())
    }

    pub(crate) fn record(
        &mut self,
        encoder: &mut CommandEncoder,
        context: &Context,
        gpu: &Gpu,
        rays: &Rays<'_>,
        batch_filter: &BatchFilter<'_>,
    ) -> Result<()> {
        self.caster.record(encoder, context, gpu, rays, batch_filter)
    }

    /// CPU back end: casts the rays with `answer`, and records the hits' upload. A ray buffer uses its newest readback.
    pub(crate) fn upload(
        &mut self,
        encoder: &mut CommandEncoder,
        recorded: &Recorded,
        rays: &Rays<'_>,
        answer: impl FnOnce(&[Ray]) -> Vec<RayHit>,
    ) -> Result<()> {
        let mut hits = match rays {
            Rays::Slice(rays) => {
                self.ray_copies = ReadbackQueue::default();
                answer(rays)
            }
            Rays::Buffer(slice) => {
                self.ray_copies.request(&self.access, encoder, recorded, slice.buffer(), slice.offset(), rays.len())?;
                answer(self.ray_copies.newest(&self.access)?.unwrap_or_default())
            }
        };
        hits.resize(rays.len(), RayHit::zeroed());
        if !hits.is_empty() {
            let upload = self.access.upload(cast_slice(&hits))?;
            encoder.copy_buffer_to_buffer(&upload, 0, &self.caster.hits, 0, upload.size());
        }
        Ok(())
    }

    pub(crate) fn send_back(&mut self, encoder: &mut CommandEncoder, recorded: &Recorded, count: usize) -> Result<()> {
        let Some(copies) = &mut self.copies else { return Ok(()) };
        copies.request(&self.access, encoder, recorded, &self.caster.hits, 0, count)
    }
}

impl fmt::Debug for RayBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RayBatch").field("capacity", &self.caster.capacity).finish_non_exhaustive()
    }
}
