//! Runs the engine on Bevy's device, and draws swarms from its pose buffer.
//!
//! Bevy draws one frame while it updates the next. So a frame's steps are recorded, and submitted at extraction, when
//! neither side runs. The same submission copies each swarm's poses to a buffer that the next frame's steps leave alone.

mod material;
mod placement;
mod surface_gate;
mod visual;

pub use visual::SwarmVisual;

use crate::{PhysicsDevice, PhysicsWorld};
use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::{ExtractSchedule, MainWorld, RenderApp};
use tumble3d::{Backend, Error, Recorded, wgpu};

/// What has been recorded since the last extraction.
#[derive(Default)]
pub struct Frame {
    open: Option<(wgpu::CommandEncoder, wgpu::Queue, Vec<Recorded>)>,
    /// Whether a swarm has been drawn. Until then, the CPU back end leaves the device alone.
    pub draws: bool,
}

impl Frame {
    pub fn record(&mut self, engine: &mut tumble3d::World, steps: u32) -> tumble3d::Result<()> {
        let (encoder, _, tokens) = self.open(engine.backend())?;
        engine.record(encoder, steps).map(|token| tokens.push(token))
    }

    fn open(&mut self, backend: &Backend) -> tumble3d::Result<&mut (wgpu::CommandEncoder, wgpu::Queue, Vec<Recorded>)> {
        let (device, queue) = backend.device().ok_or(Error::NoDevice)?;
        Ok(self.open.get_or_insert_with(|| (device.create_command_encoder(&default()), queue.clone(), Vec::new())))
    }

    pub fn submit(&mut self) {
        if let Some((encoder, queue, tokens)) = self.open.take() {
            queue.submit([encoder.finish()]);
            tokens.into_iter().for_each(Recorded::submitted);
        }
    }
}

pub fn plugin(app: &mut App) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    render_app.add_systems(ExtractSchedule, |mut main: ResMut<MainWorld>| main.resource_mut::<PhysicsWorld>().submit());
    app.world_mut().resource_mut::<PhysicsWorld>().has_renderer = true;
    // Nothing is extracted while the renderer is stopped.
    let submit_leftovers = |mut physics: ResMut<PhysicsWorld>| physics.submit();
    app.add_plugins(surface_gate::plugin)
        .add_systems(PreStartup, share_device)
        .add_systems(First, (submit_leftovers, share_device).chain());
    if app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
        app.add_plugins(material::plugin)
            .add_systems(RunFixedMainLoop, visual::draw.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop));
    }
}

/// Also follows the renderer to a new device, after it has lost one.
fn share_device(
    mut commands: Commands,
    device: If<Res<RenderDevice>>,
    queue: If<Res<RenderQueue>>,
    shared: Option<Res<PhysicsDevice>>,
) {
    let device = device.wgpu_device();
    if shared.is_none_or(|shared| shared.0.device().is_none_or(|(own, _)| own != device)) {
        let backend = Backend::gpu_on(device, &queue).unwrap_or_else(|error| {
            warn!("physics cannot run on the renderer's device: {error}");
            Backend::cpu().with_device(device, &queue)
        });
        commands.insert_resource(PhysicsDevice(backend));
    }
}
