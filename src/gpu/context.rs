//! A device with its kernels, shared by every world on it.

use super::{Access, Compiler, Source, layout::SORT_BYTES};
use crate::{Error, Result};

/// The number of values that a kernel's `argument` can take. The sort needs the most: two byte indices.
const ARGUMENTS: u32 = SORT_BYTES * SORT_BYTES;

pub struct Context {
    pub name: String,
    pub access: Access,
    pub compiler: Compiler,
    /// Each value of `argument`, at a multiple of `argument_stride`.
    arguments: wgpu::Buffer,
    argument_stride: u32,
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
        // These limits and features are requested where the adapter offers them. None is required.
        let wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, .. } = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("tumble3d"),
            required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE),
            required_limits: wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, ..Default::default() },
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        let context = Self::on(Access::new(&device, &queue), Vec::new())?;
        context.access.listen_for_loss();
        Ok(context)
    }

    pub fn on(access: Access, edited: Vec<Source>) -> Result<Self> {
        let limits = access.device.limits();
        access.probe()?;
        check_limits(&limits)?;
        let argument_stride = limits.min_uniform_buffer_offset_alignment;
        let words: Vec<u32> = (0..ARGUMENTS * argument_stride / 4).map(|word| 4 * word / argument_stride).collect();
        let arguments = access.filled("arguments", bytemuck::cast_slice(&words), wgpu::BufferUsages::UNIFORM)?;
        let (name, compiler) = (access.device.adapter_info().name, Compiler::new(access.clone(), edited));
        Ok(Self { name, access, compiler, arguments, argument_stride })
    }

    pub fn argument(&self, value: u32) -> wgpu::BindingResource<'_> {
        let (offset, size) = ((value * self.argument_stride).into(), wgpu::BufferSize::new(16));
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.arguments, offset, size })
    }
}

/// Checks the limits that do not depend on a world's size.
fn check_limits(have: &wgpu::Limits) -> Result<()> {
    let need = wgpu::Limits::defaults();
    macro_rules! check {
        ($($limit:ident)*) => {$(
            if have.$limit < need.$limit {
                let (name, need, have) = (stringify!($limit), need.$limit, have.$limit);
                return Err(super::access::failure(format!("the shaders need {need} for the limit `{name}`, not {have}")));
            }
        )*};
    }
    check! {
        max_storage_buffers_per_shader_stage max_compute_invocations_per_workgroup max_compute_workgroup_size_x
        max_compute_workgroups_per_dimension
    }
    Ok(())
}

/// Orders adapters by preference. Lower is better.
fn rank(info: &wgpu::AdapterInfo) -> (u8, bool) {
    let kind = match info.device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    };
    (kind, info.backend == wgpu::Backend::Gl)
}
