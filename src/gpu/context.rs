//! A device with the compiled kernels, shared by every world on it.

use super::access::{Access, Scopes};
use super::layout::SORT_BYTES;
use super::rays;
use super::source::{Resource, Source};
use crate::{Error, Result, spring};
use std::{collections::HashMap, sync::OnceLock};

/// The values that a kernel's `argument` can take: the bytes of two passes of the sort.
const ARGUMENTS: u32 = SORT_BYTES * SORT_BYTES;

pub struct Context {
    pub name: String,
    pub access: Access,
    kernels: HashMap<String, Kernel>,
    /// Compiled on first use, since most programs cast no batch of rays.
    rays: OnceLock<rays::Kernels>,
    /// Likewise.
    springs: OnceLock<spring::gpu::Kernels>,
    /// Each value of `argument`, at a multiple of `argument_stride`.
    arguments: wgpu::Buffer,
    argument_stride: u32,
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
        let context = Self::on(Access::new(&device, &queue)).await?;
        context.access.listen_for_loss();
        Ok(context)
    }

    pub async fn on(access: Access) -> Result<Self> {
        let device = &access.device;
        access.probe()?;
        check_limits(&device.limits())?;
        let source = Source::new();
        let used = source.kernels().map_err(Error::Gpu)?;
        let scopes = Scopes::push(device);
        let kernels = compile(device, &source, used);

        let argument_stride = device.limits().min_uniform_buffer_offset_alignment;
        let words: Vec<u32> = (0..ARGUMENTS * argument_stride / 4).map(|word| 4 * word / argument_stride).collect();
        let arguments = access.filled("arguments", bytemuck::cast_slice(&words), wgpu::BufferUsages::UNIFORM);
        scopes.pop().await?;
        let (name, rays, springs) = (device.adapter_info().name, OnceLock::new(), OnceLock::new());
        Ok(Self { name, access, kernels, rays, springs, arguments: arguments?, argument_stride })
    }

    pub fn kernel(&self, name: &str) -> &Kernel {
        &self.kernels[name]
    }

    pub fn ray_kernels(&self) -> Result<&rays::Kernels> {
        compiled(&self.rays, || rays::Kernels::compile(&self.access))
    }

    pub fn spring_kernels(&self) -> Result<&spring::gpu::Kernels> {
        compiled(&self.springs, || spring::gpu::Kernels::compile(&self.access))
    }

    pub fn argument(&self, value: u32) -> wgpu::BindingResource<'_> {
        let offset = (value * self.argument_stride).into();
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.arguments,
            offset,
            size: wgpu::BufferSize::new(16),
        })
    }
}

/// A failure is not kept, since memory may come free.
fn compiled<T>(kept: &OnceLock<T>, compile: impl FnOnce() -> Result<T>) -> Result<&T> {
    kept.get().map_or_else(|| compile().map(|kernels| kept.get_or_init(|| kernels)), Ok)
}

/// Those that do not depend on a world's size.
fn check_limits(have: &wgpu::Limits) -> Result<()> {
    let need = wgpu::Limits::defaults();
    macro_rules! check {
        ($($limit:ident)*) => {$(
            if have.$limit < need.$limit {
                let (name, need, have) = (stringify!($limit), need.$limit, have.$limit);
                return Err(Error::Gpu(format!("the shaders need {need} for the limit `{name}`, not {have}")));
            }
        )*};
    }
    check! {
        max_storage_buffers_per_shader_stage max_compute_invocations_per_workgroup max_compute_workgroup_size_x
        max_compute_workgroups_per_dimension
    }
    Ok(())
}

/// `used` is from [`Source::kernels`].
pub fn compile(device: &wgpu::Device, source: &Source, used: Vec<(String, Vec<u32>)>) -> HashMap<String, Kernel> {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("tumble3d"),
        source: wgpu::ShaderSource::Wgsl(source.text.as_str().into()),
    });
    let kernel = |(name, bindings): (String, Vec<u32>)| {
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
    used.into_iter().map(kernel).collect()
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
