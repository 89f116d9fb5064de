//! The viewer in a window.

use super::Startup;
use super::graphics::Graphics;
use super::viewer::Viewer;
use crate::Outcome;
use crate::args::View;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wgpu::CurrentSurfaceTexture as Acquired;
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

/// The interval between retries when the window cannot be drawn to.
const RETRY: Duration = Duration::from_millis(100);

pub fn open(startup: Startup, options: &View) -> Outcome {
    let event_loop = connect().map_err(|why| {
        format!(
            "there is no display to open a window on ({why}); use `tumble3d run SCENE`, or `view --screenshot FILE.png`"
        )
    })?;
    let mut app = App { options, startup: Some(startup), screen: None, outcome: Ok(()) };
    event_loop.run_app(&mut app)?;
    app.outcome
}

/// Opens the event loop with readable errors: winit panics on a missing library, and its errors cite its own source.
fn connect() -> Result<EventLoop<()>, String> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let outcome = std::panic::catch_unwind(EventLoop::new);
    std::panic::set_hook(hook);
    let cause =
        |message: String| message.split_once(": ").map_or(&*message, |(_, cause)| cause).trim_end_matches('.').into();
    outcome.map_err(|_| "a library such as libxkbcommon-x11 is missing")?.map_err(|error| cause(error.to_string()))
}

struct App<'a> {
    options: &'a View,
    startup: Option<Startup>,
    screen: Option<Screen>,
    outcome: Outcome,
}

impl App<'_> {
    fn exit_if_done(&mut self, event_loop: &ActiveEventLoop, outcome: Outcome) {
        let ended = |screen: &Screen| screen.viewer.controls.quit || Some(screen.frames) == self.options.frames;
        if outcome.is_err() || self.screen.as_ref().is_some_and(ended) {
            (self.outcome, self.screen) = (outcome, None);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(startup) = self.startup.take() {
            let outcome = Screen::new(event_loop, startup, self.options).map(|screen| self.screen = Some(screen));
            self.exit_if_done(event_loop, outcome);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(screen) = &mut self.screen {
            let outcome = screen.handle(event, self.options.rehearse_faults);
            self.exit_if_done(event_loop, outcome);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(screen) = &self.screen else { return };
        if screen.next_frame <= Instant::now() {
            screen.window.request_redraw();
        }
        event_loop.set_control_flow(ControlFlow::WaitUntil(screen.next_frame.max(Instant::now() + RETRY)));
    }
}

struct Screen {
    /// `None` after the surface is lost.
    surface: Option<wgpu::Surface<'static>>,
    config: wgpu::SurfaceConfiguration,
    /// The surface must be reconfigured before the next frame.
    stale: bool,
    fake_loss: bool,
    viewer: Viewer,
    input: egui_winit::State,
    instance: wgpu::Instance,
    window: Arc<Window>,
    frames: u64,
    last_frame: Instant,
    next_frame: Instant,
}

impl Screen {
    fn new(event_loop: &ActiveEventLoop, startup: Startup, options: &View) -> Outcome<Self> {
        let size = LogicalSize::<u32>::from(options.size);
        let attributes = Window::default_attributes().with_title("tumble3d").with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        // Check the surface after the adapter: with no graphics API at all, the missing adapter is the clearer error.
        let surface = instance.create_surface(window.clone());
        let graphics = Graphics::open(&instance, surface.as_ref().ok())?;
        let surface = surface?;
        let mut config =
            surface.get_default_config(&graphics.adapter, 1, 1).ok_or("the adapter cannot draw in this window")?;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let formats = surface.get_capabilities(&graphics.adapter).formats;
        config.format = formats.into_iter().find(|format| plain.contains(format)).unwrap_or(config.format);
        config.present_mode = wgpu::PresentMode::AutoVsync;

        let viewer = Viewer::new(graphics, config.format, startup, options)?;
        let scale = Some(window.scale_factor() as f32);
        let input = egui_winit::State::new(viewer.egui.clone(), egui::ViewportId::ROOT, &window, scale, None, None);
        let (surface, now) = (Some(surface), Instant::now());
        let (stale, fake_loss, frames, last_frame, next_frame) = (true, false, 0, now, now);
        let mut screen =
            Self { surface, config, stale, fake_loss, viewer, input, instance, window, frames, last_frame, next_frame };
        screen.resize(screen.window.inner_size())?;
        Ok(screen)
    }

    fn handle(&mut self, event: WindowEvent, rehearse_faults: bool) -> Outcome {
        _ = self.input.on_window_event(&self.window, &event);
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.viewer.controls.quit = true,
            WindowEvent::Resized(size) => self.resize(size)?,
            WindowEvent::DroppedFile(path) => self.viewer.dropped = Some(path),
            WindowEvent::RedrawRequested => self.draw()?,
            WindowEvent::KeyboardInput { event, .. } if rehearse_faults && event.state.is_pressed() => {
                match event.logical_key {
                    Key::Named(NamedKey::F9) => self.resize(PhysicalSize::new(0, 0))?,
                    Key::Named(NamedKey::F10) => self.fake_loss = true,
                    Key::Named(NamedKey::F11) => self.viewer.graphics.device.destroy(),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn resize(&mut self, size: PhysicalSize<u32>) -> Outcome {
        let max = self.viewer.graphics.device.limits().max_texture_dimension_2d;
        (self.config.width, self.config.height, self.stale) = (size.width.min(max), size.height.min(max), true);
        self.viewer.controls.report("resize", json!({ "size": [size.width, size.height] }))
    }

    /// Acquires the next surface texture, or `None` if this frame must be skipped.
    fn acquire(&mut self) -> Outcome<Option<wgpu::SurfaceTexture>> {
        if self.config.width == 0 || self.config.height == 0 {
            return Ok(None);
        }
        let surface = match self.surface.take() {
            Some(surface) => surface,
            None => self.instance.create_surface(self.window.clone())?,
        };
        if self.stale {
            surface.configure(&self.viewer.graphics.device, &self.config);
        }
        let acquired = if std::mem::take(&mut self.fake_loss) { Acquired::Lost } else { surface.get_current_texture() };
        let lost = matches!(acquired, Acquired::Lost);
        self.surface = Some(surface).filter(|_| !lost);
        match acquired {
            Acquired::Success(texture) | Acquired::Suboptimal(texture) => return Ok(Some(texture)),
            Acquired::Timeout | Acquired::Occluded | Acquired::Validation => {}
            Acquired::Outdated | Acquired::Lost => self.resize(self.window.inner_size())?,
        }
        // A lost device also yields no frame, and may report the loss only when polled.
        self.viewer.graphics.device.poll(wgpu::PollType::Poll)?;
        self.viewer.graphics.check().map(|()| None)
    }

    fn draw(&mut self) -> Outcome {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.last_frame, now);
        let Some(texture) = self.acquire()? else {
            self.next_frame = now + RETRY;
            return Ok(());
        };
        let (input, view) =
            (self.input.take_egui_input(&self.window), texture.texture.create_view(&Default::default()));
        let output = self.viewer.frame(input, Some(elapsed), Some(&view))?;
        self.input.handle_platform_output(&self.window, output);
        self.window.pre_present_notify();
        self.viewer.graphics.queue.present(texture);
        self.frames += 1;
        if std::mem::take(&mut self.stale) {
            self.viewer.controls.report("drawn", json!({ "size": [self.config.width, self.config.height] }))?;
        }
        Ok(())
    }
}
