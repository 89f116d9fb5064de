//! Holds a frame back while the renderer resizes a window. wgpu fails that if another thread submits meanwhile, as a
//! blocking read of the engine does, and Bevy then quits.

use crate::PhysicsWorld;
use bevy::ecs::schedule::MainThreadExecutor;
use bevy::prelude::*;
use bevy::render::view::window::{create_surfaces, prepare_windows};
use bevy::render::{Extract, ExtractSchedule, Render, RenderApp};
use bevy::tasks::IoTaskPool;
use bevy::window::PresentMode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A renderer that has stopped never opens the gate.
const MAX_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

#[derive(Resource, Clone, Default)]
struct IsResizing(Arc<AtomicBool>);

pub fn plugin(app: &mut App) {
    let gate = IsResizing::default();
    let open = |gate: Res<IsResizing>| gate.0.store(false, SeqCst);
    app.insert_resource(gate.clone()).add_systems(First, wait);
    app.sub_app_mut(RenderApp)
        .insert_resource(gate)
        .add_systems(ExtractSchedule, close)
        .add_systems(Render, open.after(create_surfaces).after(prepare_windows));
}

fn close(
    gate: Res<IsResizing>,
    windows: Extract<Query<(Entity, &Window)>>,
    mut last: Local<Vec<(Entity, UVec2, PresentMode)>>,
) {
    let now: Vec<_> = windows.iter().map(|(entity, it)| (entity, it.physical_size(), it.present_mode)).collect();
    gate.0.store(std::mem::replace(&mut *last, now) != *last, SeqCst);
}

/// It is exclusive, so it runs on the main thread. That must go on running the renderer's tasks, since macOS resizes there.
fn wait(world: &mut World) {
    let (gate, start) = (world.resource::<IsResizing>(), Instant::now());
    if !gate.0.load(SeqCst) || !world.resource::<PhysicsWorld>().backend().is_gpu() {
        return;
    }
    let main_thread = world.get_resource::<MainThreadExecutor>().map(|executor| &*executor.0);
    IoTaskPool::get().scope_with_executor(false, main_thread, |scope| {
        scope.spawn(async {
            while gate.0.load(SeqCst) && start.elapsed() < MAX_WAIT {
                std::thread::sleep(POLL_INTERVAL);
            }
        });
    });
}
