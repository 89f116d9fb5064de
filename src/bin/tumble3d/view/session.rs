//! The viewer's running world, with its back ends and its clock.

use super::graphics::Graphics;
use super::live_scene::LiveScene;
use super::player::{Player, Steering};
use crate::args::{Choice, Setup, cached};
use crate::source::Source;
use crate::{Outcome, output};
use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;
use tumble3d::glam::Vec3;
use tumble3d::render::Overlays;
use tumble3d::{Backend, Budget, Clock, Diagnosis, Recorded, Settings, Stats, World};

/// A typical game's physics budget per frame.
pub const BUDGET: Duration = Duration::from_millis(5);
/// The number of frames that the timing graph shows.
pub const HISTORY: usize = 120;
const SLOW_MOTION: u32 = 5;
/// Steps between diagnoses, since each costs as much as a few steps.
const DIAGNOSIS_STEPS: u64 = 15;

pub struct Session {
    pub world: World,
    pub scene: LiveScene,
    pub player: Option<Box<dyn Player>>,
    pub steering: Steering,
    setup: Setup,
    /// The AABB to frame, and the width of a typical moving body in m.
    pub region: [Vec3; 2],
    pub unit: f32,
    cpu: Backend,
    /// Opened on first use.
    gpu: Option<Backend>,
    clock: Clock,
    pub paused: bool,
    pub slow: bool,
    /// Take one step although paused.
    pub single_step: bool,
    pub budget: Option<Budget>,
    pub overlays: Overlays,
    /// Whether to draw the bone overlay, and whether to draw colliders instead of a file's meshes.
    pub shows_bones: bool,
    pub shows_colliders: bool,
    /// The latest diagnosis and its step, while diagnosis is on.
    pub diagnosis: Option<(Diagnosis, u64)>,
    pub history: VecDeque<Stats>,
}

impl Session {
    pub fn new(graphics: &Graphics, name: &str, source: Source, setup: &Setup) -> Outcome<Self> {
        let cpu = setup.cpu()?.with_device(&graphics.device, &graphics.queue);
        let gpu = choose_gpu(graphics, setup.backend)?;
        let needs_cpu = setup.backend == Choice::Auto && setup.needs_cpu(&source);
        let mut world = setup.empty_world(gpu.as_ref().filter(|_| !needs_cpu).unwrap_or(&cpu), &source)?;
        let mut session = Self {
            scene: LiveScene::start(name, source, &mut world, !setup.files.no_animation, None)?,
            world,
            player: None,
            steering: Steering::default(),
            setup: setup.clone(),
            region: [Vec3::ZERO; 2],
            unit: 1.0,
            cpu,
            gpu,
            clock: Clock::new(),
            paused: false,
            slow: false,
            single_step: false,
            budget: None,
            overlays: Overlays::default(),
            shows_bones: false,
            shows_colliders: false,
            diagnosis: None,
            history: VecDeque::new(),
        };
        session.measure()?;
        Ok(session)
    }

    /// Opens a built-in scene or a file. If that fails, the current scene keeps running.
    pub fn load(&mut self, name: &str) -> Outcome {
        self.replace(name, Source::open(name, &self.setup)?)
    }

    /// Opens a file, whatever its name. `as_scenery` loads a file without physics as static meshes.
    pub fn open(&mut self, path: &Path, as_scenery: bool) -> Outcome {
        let mut setup = self.setup.clone();
        setup.files.static_meshes |= as_scenery;
        self.replace(&path.to_string_lossy(), Source::file(path, &setup)?)
    }

    fn replace(&mut self, name: &str, source: Source) -> Outcome {
        let mut settings = self.world.settings();
        if self.scene.source.gltf().is_some_and(|model| model.gravity().is_some()) {
            settings.gravity = Settings::default().gravity;
        }
        // A snapshot's settings apply only while it is loaded.
        if [&source, &self.scene.source].iter().any(|source| matches!(source, Source::Saved(_))) {
            settings = self.setup.empty_world(&self.cpu, &source)?.settings();
        }
        let mut world = World::on(if settings.solver.is_some() { &self.cpu } else { self.world.backend() });
        world.set_settings(settings)?;
        let scene = LiveScene::start(name, source, &mut world, !self.setup.files.no_animation, None)?;
        if let Some(mut penalty) = settings.penalty {
            penalty.stiffness = penalty.stiffness.min(world.stiffest_penalty());
            world.set_settings(world.settings().penalty(penalty))?;
        }
        self.begin(world, scene)
    }

    /// Starts the scene again, with the same settings and back end.
    pub fn reset(&mut self) -> Outcome {
        let (mut world, LiveScene { name, source, .. }) = (World::on(self.world.backend()), &self.scene);
        // Set twice: other settings would wake a snapshot's bodies as it starts, and a file's start overwrites gravity.
        world.set_settings(self.world.settings())?;
        let scene =
            LiveScene::start(name, source.clone(), &mut world, !self.setup.files.no_animation, Some(&self.scene))?;
        world.set_settings(self.world.settings())?;
        self.begin(world, scene)
    }

    fn begin(&mut self, world: World, scene: LiveScene) -> Outcome {
        (self.world, self.scene, self.player) = (world, scene, None);
        self.history.clear();
        self.measure()
    }

    /// Whether drawing needs data from the world beyond its pose buffer.
    pub fn needs_readback(&self) -> bool {
        let is_posed = self.scene.file.as_ref().is_some_and(|file| file.needs_readback());
        self.has_overlays() || is_posed
    }

    fn has_overlays(&self) -> bool {
        self.overlays != Overlays::default() || self.shows_bones
    }

    /// Applies settings, first moving the world to the CPU if they select a reference solver.
    pub fn set_settings(&mut self, settings: Settings) -> Outcome {
        if settings.solver.is_some() && self.world.backend().is_gpu() {
            self.switch(false)?;
        }
        Ok(self.world.set_settings(settings)?)
    }

    pub fn toggle_diagnosis(&mut self) -> Outcome {
        if self.diagnosis.take().is_none() {
            self.diagnosis = Some((self.world.diagnose()?, self.world.stats().steps));
        }
        Ok(())
    }

    /// Refreshes a stale diagnosis. While paused, it always describes the step on screen.
    pub fn refresh_diagnosis(&mut self) -> Outcome {
        let (steps, interval) = (self.world.stats().steps, if self.paused { 1 } else { DIAGNOSIS_STEPS });
        let old = self.diagnosis.take_if(|(_, step)| !(*step..*step + interval).contains(&steps));
        old.map_or(Ok(()), |_| self.toggle_diagnosis())
    }

    /// Moves the running world to the GPU or to the CPU.
    pub fn switch(&mut self, to_gpu: bool) -> Outcome {
        if let Some((device, queue)) = self.cpu.device().filter(|_| to_gpu && self.gpu.is_none()) {
            self.gpu = Some(cached(Backend::gpu_on(device, queue)?));
        }
        let mut world = self.world.copy_to(self.gpu.as_ref().filter(|_| to_gpu).unwrap_or(&self.cpu))?;
        world.compile_kernels()?;
        self.world = world;
        Ok(())
    }

    /// Records the steps for a frame of this duration, or exactly one step for `None`.
    pub fn advance(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Option<Duration>) -> Outcome<Recorded> {
        let before = self.world.backend().clone();
        self.record(encoder, frame).inspect(|_| output::fallback(&before, self.world.backend()))
    }

    fn record(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Option<Duration>) -> Outcome<Recorded> {
        let stats = self.world.stats();
        if stats.steps > self.history.back().map_or(0, |last| last.steps) {
            if let (Some(budget), Some(time)) = (&mut self.budget, stats.step_time()) {
                budget.adjust(&mut self.world, time).inspect_err(|_| self.budget = None)?;
            }
            self.history.drain(..self.history.len().saturating_sub(HISTORY - 1));
            self.history.push_back(stats);
        }
        let steps = match frame {
            _ if self.paused => std::mem::take(&mut self.single_step).into(),
            Some(frame) => self.clock.advance(frame / if self.slow { SLOW_MOTION } else { 1 }, &self.world.settings()),
            None => 1,
        };
        if steps == 0 || !(self.scene.is_driven() || self.player.is_some()) {
            return Ok(self.world.record(encoder, steps)?);
        }
        // Each step's input may depend on the step before, so only the last can go into the frame's encoder.
        for _ in 1..steps {
            self.drive()?;
            self.world.step()?;
        }
        self.drive()?;
        Ok(self.world.record(encoder, 1)?)
    }

    /// The player is driven last, so that it sees where the scene's characters are going.
    fn drive(&mut self) -> Outcome {
        self.scene.drive(&mut self.world)?;
        if let Some(player) = &mut self.player {
            player.drive(&mut self.world, &self.steering)?;
        }
        self.steering.jump = false;
        Ok(())
    }

    /// The interpolation factor. Overlays show the last step, so while any is on, bodies are not interpolated.
    pub fn blend(&self) -> f32 {
        if self.paused || self.has_overlays() { 1.0 } else { self.clock.blend() }
    }
}

fn choose_gpu(graphics: &Graphics, choice: Choice) -> Outcome<Option<Backend>> {
    let (adapter, open) =
        (graphics.adapter.get_info().name, || Backend::gpu_on(&graphics.device, &graphics.queue).map(cached));
    Ok(match choice {
        Choice::Cpu => None,
        Choice::Gpu => Some(open()?),
        Choice::Auto if graphics.is_software() => {
            output::note(format_args!("using the CPU, as {adapter} is a software adapter"));
            None
        }
        Choice::Auto => open()
            .map(Backend::or_cpu)
            .inspect(|_| output::note(format_args!("using the gpu ({adapter}), which also draws")))
            .inspect_err(|error| output::note(format_args!("using the CPU, as {error}")))
            .ok(),
    })
}
