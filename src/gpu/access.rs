//! A device and its queue, with errors as results.

use crate::{Error, Result};
use std::sync::{Arc, OnceLock};

/// Kernels count quads in 32 bits, and some drivers count bytes in 31.
const MAX_BUFFER_BYTES: u64 = (1 << 31) - 256;

#[derive(Clone)]
pub struct Access {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The largest buffer that a shader can bind, in bytes.
    pub limit: u64,
    /// Why the device was lost. Only a device that was opened here can tell.
    lost: Arc<OnceLock<String>>,
}

impl Access {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let limits = device.limits();
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MAX_BUFFER_BYTES);
        Self { device: device.clone(), queue: queue.clone(), limit, lost: Arc::default() }
    }

    /// Whether one is a clone of the other. Comparing devices would not do: those of two instances may be equal.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lost, &other.lost)
    }

    /// A device has one such callback, so this is not for a host's.
    pub fn listen_for_loss(&self) {
        let lost = self.lost.clone();
        self.device.set_device_lost_callback(move |_, message| _ = lost.set(message));
    }

    /// A buffer that holds these bytes from the start. With `MAP_WRITE` they need no trip through the queue.
    pub fn filled(&self, label: &str, bytes: &[u8], usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let (label, size) = (Some(label), bytes.len() as u64);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: true });
        buffer.get_mapped_range_mut(..).map_err(failure)?.copy_from_slice(bytes);
        buffer.unmap();
        Ok(buffer)
    }

    /// Bytes to copy from, inside an encoder. `write_buffer` would give all uses in one submission the last value.
    pub fn upload(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        self.filled("upload", bytes, wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC)
    }

    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Turns the errors that wgpu would panic on, or hand to a host's callback, into a result.
    pub fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let scopes = Scopes::push(&self.device);
        let result = work();
        // A native device has the answer at once.
        let caught = pollster::block_on(scopes.pop());
        match self.lost.get() {
            Some(message) => Err(Error::Gpu(format!("the device was lost: {message}"))),
            None => caught.and(result),
        }
    }
}

pub struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    pub fn push(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        // Running out of memory causes validation errors too, so it is popped and reported first.
        let [outer, middle, inner] = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
        Self([inner, middle, outer])
    }

    pub fn pop(self) -> impl Future<Output = Result<()>> {
        let popped = self.0.map(wgpu::ErrorScopeGuard::pop);
        async {
            for error in popped {
                if let Some(error) = error.await {
                    return Err(failure(error));
                }
            }
            Ok(())
        }
    }
}

/// wgpu's messages take several lines, and ours take one.
pub fn failure(error: impl ToString) -> Error {
    Error::Gpu(error.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}
