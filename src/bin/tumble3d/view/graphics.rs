//! The wgpu device that the viewer creates and draws with.

use crate::Outcome;
use std::sync::{Arc, OnceLock};

pub struct Graphics {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    failure: Arc<OnceLock<String>>,
}

impl Graphics {
    pub fn open(instance: &wgpu::Instance, surface: Option<&wgpu::Surface<'_>>) -> Outcome<Self> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: surface,
            ..Default::default()
        };
        let advice = "install a Vulkan driver (Debian: mesa-vulkan-drivers), or simulate with `tumble3d run SCENE`";
        let adapter = pollster::block_on(instance.request_adapter(&options))
            .map_err(|_| format!("there is no GPU adapter to draw with; {advice}"))?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| format!("{} did not open ({error}); {advice}", adapter.get_info().name))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, message| _ = on_loss.set(format!("the device was lost. {message}")));
        Ok(Self { adapter, device, queue, failure })
    }

    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Fails with the first error that wgpu has reported, if any.
    pub fn check(&self) -> Outcome {
        let one_line = |failure: &String| failure.split_whitespace().collect::<Vec<_>>().join(" ");
        self.failure.get().map_or(Ok(()), |failure| Err(format!("drawing failed: {}", one_line(failure)).into()))
    }
}
