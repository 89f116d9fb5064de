//! A device with the compiled kernels, shared by every world on it.

use super::source::{Resource, Source};
use crate::{Error, Result};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use wgpu::util::DeviceExt;

/// Kernels count quads in 32 bits, and some drivers count bytes in 31.
const MAX_BUFFER_BYTES: u64 = (1 << 31) - 256;
/// The values that a kernel's `argument` can take: the bytes of two words.
const ARGUMENTS: u32 = 8;

pub struct Context {
    pub name: String,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The largest buffer that a kernel can bind, in bytes.
    pub limit: u64,
    kernels: HashMap<String, Kernel>,
    /// Each value of `argument`, at a multiple of `argument_stride`.
    arguments: wgpu::Buffer,
    argument_stride: u32,
    /// Why the device was lost. Only a device that was opened here can tell.
    lost: Arc<OnceLock<String>>,
}

pub struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub bindings: Vec<(u32, Resource)>,
}

impl Context {
    /// Opens the best adapter that meets wgpu's default limits.
    pub async fn open(allow_software: bool) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let mut adapters = instance.enumerate_adapters(wgpu::Backends::all()).await;
        adapters.sort_by_key(|adapter| rank(&adapter.get_info()));
        let mut reasons = Vec::new();
        for adapter in adapters {
            let info = adapter.get_info();
            if info.device_type == wgpu::DeviceType::Cpu && !allow_software {
                reasons.push(format!("{} is a software adapter", info.name));
                continue;
            }
            match Self::open_adapter(&adapter).await {
                Ok(context) => return Ok(context),
                Err(error) => reasons.push(format!("{} did not open ({error})", info.name)),
            }
        }
        Err(Error::NoGpu(if reasons.is_empty() { "no adapter was found".into() } else { reasons.join("; ") }))
    }

    async fn open_adapter(adapter: &wgpu::Adapter) -> Result<Self, Box<dyn std::error::Error>> {
        // Both are taken where they are offered, and neither is needed.
        let wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, .. } = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("tumble3d"),
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, ..Default::default() },
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        let context = Self::on(device, queue).await?;
        let lost = context.lost.clone();
        context.device.set_device_lost_callback(move |_, message| _ = lost.set(message));
        Ok(context)
    }

    pub async fn on(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let source = Source::new();
        let used = source.kernels().map_err(Error::Gpu)?;
        let scopes = Scopes::push(&device);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("tumble3d"),
            source: wgpu::ShaderSource::Wgsl(source.text.as_str().into()),
        });
        let compile = |(name, bindings): (String, Vec<u32>)| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&name),
                layout: None,
                module: &module,
                entry_point: Some(&name),
                // Every kernel writes its workgroup memory before it reads it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            let bindings = bindings.into_iter().map(|number| (number, source.resources[number as usize])).collect();
            (name, Kernel { pipeline, bindings })
        };
        let kernels = used.into_iter().map(compile).collect();

        let limits = device.limits();
        let argument_stride = limits.min_uniform_buffer_offset_alignment;
        let words: Vec<u32> = (0..ARGUMENTS * argument_stride / 4).map(|word| 4 * word / argument_stride).collect();
        let arguments = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some("arguments"),
            contents: bytemuck::cast_slice(&words),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        scopes.pop().await?;
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MAX_BUFFER_BYTES);
        let name = device.adapter_info().name;
        Ok(Self { name, device, queue, limit, kernels, arguments, argument_stride, lost: Arc::default() })
    }

    pub fn kernel(&self, name: &str) -> &Kernel {
        &self.kernels[name]
    }

    pub fn argument(&self, value: u32) -> wgpu::BindingResource<'_> {
        let offset = (value * self.argument_stride).into();
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.arguments,
            offset,
            size: wgpu::BufferSize::new(16),
        })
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

/// Lower is better.
fn rank(info: &wgpu::AdapterInfo) -> (u8, bool) {
    let kind = match info.device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    };
    (kind, info.backend == wgpu::Backend::Gl)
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
