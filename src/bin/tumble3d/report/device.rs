//! The report's calls to wgpu and to the GPU-only API, with stubs for builds without the feature `gpu`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Adapter {
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: String,
    pub api: String,
    pub driver: String,
    pub vendor_id: u32,
    pub device_id: u32,
    pub timestamps: bool,
    pub max_binding_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct CompiledKernel {
    pub module: String,
    pub name: String,
    pub seconds: f64,
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.kind == "software"
    }

    pub fn has_own_memory(&self) -> bool {
        self.kind == "discrete"
    }
}

pub use calls::*;

#[cfg(feature = "gpu")]
mod calls {
    use super::{Adapter, CompiledKernel};
    use tumble3d::wgpu::{self, DeviceType};
    use tumble3d::{Backend, Result, World};

    pub fn adapter(backend: &Backend) -> Option<Adapter> {
        let (device, _) = backend.device()?;
        let (info, limits) = (device.adapter_info(), device.limits());
        let kind = match info.device_type {
            DeviceType::DiscreteGpu => "discrete",
            DeviceType::IntegratedGpu => "integrated",
            DeviceType::VirtualGpu => "virtual",
            DeviceType::Cpu => "software",
            DeviceType::Other => "other",
        };
        Some(Adapter {
            name: info.name,
            kind: kind.into(),
            api: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
            vendor_id: info.vendor,
            device_id: info.device,
            timestamps: device.features().contains(wgpu::Features::TIMESTAMP_QUERY),
            max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        })
    }

    pub fn compile_for(world: &mut World) -> Result<()> {
        world.compile_kernels()
    }

    pub fn compile_all(backend: &Backend) -> Result<()> {
        backend.compile_kernels()
    }

    pub fn compiled_kernels(backend: &Backend) -> Vec<CompiledKernel> {
        let kernels = backend.compiled_kernels().into_iter();
        kernels
            .map(|it| CompiledKernel { module: it.module.into(), name: it.name, seconds: it.time.as_secs_f64() })
            .collect()
    }

    pub fn time_kernels(world: &mut World) {
        world.time_kernels(true);
    }

    /// wgpu frees dropped buffers only when polled, so the previous world's would take memory from the next.
    pub fn free_dropped_buffers(backend: &Backend) {
        _ = backend.device().map(|(device, _)| device.poll(wgpu::PollType::wait_indefinitely()));
    }

    pub fn destroy(backend: &Backend) {
        backend.device().inspect(|(device, _)| device.destroy());
    }
}

#[cfg(not(feature = "gpu"))]
mod calls {
    use super::{Adapter, CompiledKernel};
    use tumble3d::{Backend, Result, World};

    pub fn adapter(_: &Backend) -> Option<Adapter> {
        None
    }

    pub fn compile_for(_: &mut World) -> Result<()> {
        Ok(())
    }

    pub fn compile_all(_: &Backend) -> Result<()> {
        Ok(())
    }

    pub fn compiled_kernels(_: &Backend) -> Vec<CompiledKernel> {
        Vec::new()
    }

    pub fn time_kernels(_: &mut World) {}

    pub fn free_dropped_buffers(_: &Backend) {}

    pub fn destroy(_: &Backend) {}
}
