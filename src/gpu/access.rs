//! A wrapper round a device and its queue, which turns wgpu's errors into results.

use crate::{Error, GpuError, GpuErrorKind, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};
use wgpu::BufferUsages as Usage;

/// Kernels count quads in 32 bits, and some drivers count bytes in 31.
const MAX_BUFFER_BYTES: u64 = (1 << 31) - 256;

#[derive(Clone)]
pub struct Access {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The largest buffer that a shader can bind, in bytes.
    pub limit: u64,
    /// The largest buffer of any other kind, in bytes.
    largest: u64,
    /// Why the device was lost, once that is known.
    lost: Arc<OnceLock<String>>,
}

impl Access {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let limits = device.limits();
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MAX_BUFFER_BYTES);
        let largest = limits.max_buffer_size;
        Self { device: device.clone(), queue: queue.clone(), limit, largest, lost: Arc::default() }
    }

    /// Whether one is a clone of the other. Comparing devices would not do: devices of two instances may be equal.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lost, &other.lost)
    }

    /// Sets the device-lost callback. A device has only one, so do not call this on a host's device.
    pub fn listen_for_loss(&self) {
        let lost = self.lost.clone();
        self.device.set_device_lost_callback(move |_, message| _ = lost.set(message));
    }

    /// Marks the device as lost. Only the first reason is kept.
    pub fn report_loss(&self, reason: &str) {
        _ = self.lost.set(reason.into());
    }

    /// Fails if the device is known to be lost.
    pub fn check(&self) -> Result<()> {
        let lost = |message: &str| Err(Error::Gpu(GpuError::new(GpuErrorKind::Lost, message)));
        match self.lost.get().map(|reason| reason.trim()) {
            None => Ok(()),
            Some("") => lost("the device was lost"),
            Some(reason) => lost(&format!("the device was lost: {reason}")),
        }
    }

    /// Tests the device for a loss. wgpu reports one only to the device-lost callback, but only a lost device fails to
    /// map a new buffer without raising an error.
    pub fn probe(&self) -> Result<()> {
        self.check()?;
        let scopes = Scopes::push(&self.device);
        // Vulkan requires some usage besides mapping.
        let (label, size, usage) = (Some("probe"), wgpu::COPY_BUFFER_ALIGNMENT, Usage::MAP_WRITE | Usage::COPY_SRC);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: true });
        if pollster::block_on(scopes.pop()).is_ok() && buffer.get_mapped_range_mut(..).is_err() {
            self.report_loss("");
        }
        self.check()
    }

    /// Fails if a buffer of this size and usage would exceed the device's limits.
    pub fn admit(&self, buffer: &'static str, needed: u64, usage: Usage) -> Result<()> {
        let limit = if usage.contains(Usage::STORAGE) { self.limit } else { self.largest };
        if needed > limit { Err(Error::DeviceLimit { buffer, needed, limit }) } else { Ok(()) }
    }

    /// Every buffer is created and checked here, so that no invalid one gets into a host's encoder and fails there.
    fn create(&self, name: &'static str, size: u64, usage: Usage, mapped_at_creation: bool) -> Result<wgpu::Buffer> {
        self.admit(name, size, usage)?;
        let descriptor = wgpu::BufferDescriptor { label: Some(name), size, usage, mapped_at_creation };
        let made = self.guarded(|| {
            #[cfg(test)]
            super::shortage::allocate()?;
            Ok(self.device.create_buffer(&descriptor))
        });
        made.map_err(|error| match error {
            Error::Gpu(cause) if cause.kind == GpuErrorKind::OutOfMemory => {
                Error::Gpu(GpuError { message: format!("{} for the {size} bytes of `{name}`", cause.message), ..cause })
            }
            other => other,
        })
    }

    pub fn buffer(&self, name: &'static str, size: u64, usage: Usage) -> Result<wgpu::Buffer> {
        self.create(name, size, usage, false)
    }

    /// Creates a buffer with these contents. With `MAP_WRITE` they bypass the queue's staging memory.
    pub fn filled(&self, name: &'static str, bytes: &[u8], usage: Usage) -> Result<wgpu::Buffer> {
        let buffer = self.create(name, bytes.len() as u64, usage, true)?;
        self.guarded(|| {
            buffer.get_mapped_range_mut(..).map_err(caused_by)?.copy_from_slice(bytes);
            buffer.unmap();
            Ok(buffer)
        })
    }

    /// Creates a staging buffer to copy from. `write_buffer` would give all uses in one submission the last value.
    pub fn upload(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        self.filled("upload", bytes, Usage::MAP_WRITE | Usage::COPY_SRC)
    }

    pub fn encoder(&self) -> Result<wgpu::CommandEncoder> {
        self.guarded(|| Ok(self.device.create_command_encoder(&Default::default())))
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> Result<wgpu::SubmissionIndex> {
        self.guarded(|| self.catch_loss(|| self.queue.submit([encoder.finish()])))
    }

    /// Calls the callbacks that are due.
    pub fn poll(&self) -> Result<()> {
        self.guarded(|| self.catch_loss(|| self.device.poll(wgpu::PollType::Poll))?.map(drop).map_err(caused_by))
    }

    /// Blocks until a submission has finished, or with `None` all of them.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        // wgpu can panic if a wait times out while another thread polls. Only OpenGL has a timeout of its own.
        let until = wgpu::PollType::Wait { submission_index, timeout: None };
        let has_finished = || match self.catch_loss(|| self.device.poll(until.clone()))? {
            Err(wgpu::PollError::Timeout) => Ok(false),
            outcome => outcome.map(|_| true).map_err(caused_by),
        };
        while !self.guarded(has_finished)? {}
        Ok(())
    }

    /// Turns wgpu's panic on a device loss into an error. Any other panic is from a host's callback, and is resumed.
    fn catch_loss<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call)).map_err(|panic| self.probe().err().unwrap_or_else(|| resume_unwind(panic)))
    }

    /// Runs `work` in error scopes, and returns the errors that wgpu would panic on or pass to a host's callback.
    pub fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let scopes = Scopes::push(&self.device);
        let result = work();
        // This does not block: a native device answers at once.
        let result = pollster::block_on(scopes.pop()).and(result);
        // After a loss, wgpu says only that some object is invalid, so probe for the real cause.
        if matches!(result, Err(Error::Gpu(_))) { self.probe() } else { self.check() }.and(result)
    }
}

/// Dispatches any number of workgroups, in rows within the default limit. `index_of` in WGSL flattens them again.
pub fn dispatch(pass: &mut wgpu::ComputePass<'_>, groups: u32) {
    let rows = groups.div_ceil(wgpu::Limits::defaults().max_compute_workgroups_per_dimension).max(1);
    pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
}

struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    fn push(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        // Running out of memory causes validation errors too, so it is popped and reported first.
        let [outer, middle, inner] = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
        Self([inner, middle, outer])
    }

    fn pop(self) -> impl Future<Output = Result<()>> {
        let popped = self.0.map(wgpu::ErrorScopeGuard::pop);
        async {
            for error in popped {
                match error.await {
                    Some(error @ wgpu::Error::OutOfMemory { .. }) => return Err(out_of_memory(error)),
                    Some(error) => return Err(caused_by(error)),
                    None => {}
                }
            }
            Ok(())
        }
    }
}

pub fn failure(message: impl ToString) -> Error {
    Error::Gpu(GpuError::new(GpuErrorKind::Other, message))
}

pub fn caused_by(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    let plain = GpuError::new(GpuErrorKind::Other, &error);
    Error::Gpu(GpuError { source: Some(Arc::new(error)), ..plain })
}

pub fn out_of_memory(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    let plain = GpuError::new(GpuErrorKind::OutOfMemory, "it is out of memory");
    Error::Gpu(GpuError { source: Some(Arc::new(error)), ..plain })
}
