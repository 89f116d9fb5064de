//! Chooses the CPU or the GPU, and takes the step.

use crate::{Physics, PhysicsTime, PhysicsWorld, Swarm};
use bevy::prelude::*;
use std::time::Duration;
use tumble3d::{Backend, Error};

/// Where the steps run. It may change at any time, and the world moves over with its contacts.
#[derive(Resource, Reflect, Debug, Clone, Copy, PartialEq, Eq, Default)]
#[reflect(Resource, Default)]
pub enum PhysicsBackend {
    /// The CPU, until [`AUTO_GPU_BODIES`](Self::AUTO_GPU_BODIES) bodies can move. From then on a hardware GPU, if there is one.
    #[default]
    Auto,
    /// The CPU, on rayon's global pool.
    Cpu,
    /// A GPU, even a software adapter. Without one, it logs an error and uses the CPU.
    Gpu,
}

impl PhysicsBackend {
    /// About as many awake bodies as a desktop's CPU steps in 5 ms. Fewer are not worth a GPU's latency.
    pub const AUTO_GPU_BODIES: usize = 10_000;
}

/// The GPU to use. It is the renderer's if there is one. Otherwise the plugin opens one when needed, unless you insert one.
#[derive(Resource, Debug, Clone)]
pub struct PhysicsDevice(pub Backend);

impl PhysicsDevice {
    fn is_hardware(&self) -> bool {
        #[cfg(feature = "gpu")]
        if let Some((device, _)) = self.0.device() {
            return self.0.is_gpu() && device.adapter_info().device_type != tumble3d::wgpu::DeviceType::Cpu;
        }
        false
    }

    /// The CPU back end that can draw on this device.
    fn cpu(&self) -> Backend {
        #[cfg(feature = "gpu")]
        if let Some((device, queue)) = self.0.device().filter(|_| !self.0.is_lost()) {
            return Backend::cpu().with_device(device, queue);
        }
        Backend::cpu()
    }
}

/// Whether a tick on a GPU waits for its step. The CPU's results are always current.
#[derive(Resource, Reflect, Debug, Clone, Copy, PartialEq, Eq, Default)]
#[reflect(Resource, Default)]
pub enum PoseReadback {
    /// `Latest` in an app with a renderer, and `Wait` in one without.
    #[default]
    Auto,
    /// Each tick sees its own results and events, as on the CPU.
    Wait,
    /// Each tick takes the newest results that have arrived, which are a frame or two old. It still waits while the game keeps
    /// rewriting one body's velocity or pose, since the next write would be based on a stale value.
    Latest,
}

pub(crate) fn choose(
    mut commands: Commands,
    mut physics: ResMut<PhysicsWorld>,
    setting: Res<PhysicsBackend>,
    device: Option<Res<PhysicsDevice>>,
    swarms: Query<&Swarm>,
) {
    let has_new_device = device.as_ref().is_some_and(Res::is_changed);
    physics.has_gpu_failed &= !setting.is_changed() && !has_new_device;
    let is_on_gpu = physics.backend().is_gpu();
    let bodies = physics.links.watched.len() + swarms.iter().map(|swarm| swarm.members().len()).sum::<usize>();
    let is_large = *setting == PhysicsBackend::Auto && (is_on_gpu || bodies >= PhysicsBackend::AUTO_GPU_BODIES);
    let wants_gpu = (*setting == PhysicsBackend::Gpu || is_large) && !physics.has_gpu_failed;
    if wants_gpu == is_on_gpu && !has_new_device {
        return;
    }
    let device = match device {
        Some(device) => Ok(device.clone()),
        None => Backend::gpu().map(PhysicsDevice).inspect(|device| commands.insert_resource(device.clone())),
    };
    let gpu = device.as_ref().ok().filter(|it| wants_gpu && it.0.is_gpu() && (!is_large || it.is_hardware()));
    if wants_gpu && gpu.is_none() {
        physics.has_gpu_failed = true;
        if *setting == PhysicsBackend::Gpu {
            let cause = device.as_ref().err().map_or("the device cannot run it".into(), Error::to_string);
            error!("PhysicsBackend::Gpu: {cause}; physics runs on the CPU");
        }
    }
    let cpu = || device.as_ref().map_or(Backend::cpu(), PhysicsDevice::cpu);
    physics.move_to(&gpu.map_or_else(cpu, |device| device.0.clone()));
}

pub(crate) fn step(
    mut physics: ResMut<PhysicsWorld>,
    mut time: ResMut<Time<Physics>>,
    readback: Res<PoseReadback>,
    device: Option<Res<PhysicsDevice>>,
    mut last_error: Local<Option<Error>>,
) {
    physics.update_watch();
    physics.choose_tracking();
    let waits = match *readback {
        PoseReadback::Auto => !physics.has_renderer,
        readback => readback == PoseReadback::Wait,
    };
    let (steps, waits) = (u32::from(!time.is_paused()), std::mem::take(&mut physics.links.needs_wait) || waits);
    let started = physics.advance(steps);
    physics.has_stepped = steps > 0 && started.is_ok();
    physics.steps += u64::from(physics.has_stepped);
    time.advance_by(Duration::from_secs_f32(physics.settings().time_step * f32::from(physics.has_stepped)));

    let error = started.and_then(|()| if waits { physics.wait() } else { Ok(()) }).err();
    match &error {
        Some(error @ (Error::Gpu(_) | Error::DeviceLimit { .. })) => {
            error!("{error}; physics goes on on the CPU");
            physics.has_gpu_failed = true;
            physics.move_to(&device.map_or(Backend::cpu(), |device| device.cpu()));
        }
        Some(error) => {
            if last_error.as_ref() != Some(error) {
                error!("physics cannot step: {error}");
            }
            // A GPU skips the steps that were queued behind the one that failed.
            physics.submit();
            _ = physics.wait();
            physics.steps = physics.stats().steps;
        }
        None => {}
    }
    *last_error = error;
}

impl PhysicsWorld {
    /// Takes one step or none. On a renderer's device it is recorded for the end of the frame.
    fn advance(&mut self, steps: u32) -> tumble3d::Result<()> {
        #[cfg(feature = "render")]
        if self.has_renderer && (self.backend().is_gpu() || self.frame.draws) && self.backend().device().is_some() {
            return self.frame.record(&mut self.engine, steps);
        }
        (0..steps).try_for_each(|_| self.engine.step())
    }

    /// Submits what has been recorded.
    pub(crate) fn submit(&mut self) {
        #[cfg(feature = "render")]
        self.frame.submit();
    }

    fn move_to(&mut self, backend: &Backend) {
        self.submit();
        match self.engine.recover(backend) {
            Ok(steps) => {
                // A lost device takes its steps with it, but the components still hold their results.
                if self.links.restart_from(steps) {
                    self.links.resend(&mut self.engine);
                }
                self.steps = steps;
                #[cfg(feature = "render")]
                (self.frame = default());
            }
            Err(error) => {
                error!("physics cannot move to {backend:?}: {error}");
                self.has_gpu_failed = true;
            }
        }
    }
}
