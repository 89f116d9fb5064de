//! The running world, and the time in it.

use super::camera::Camera;
use super::graphics::Graphics;
use super::paint;
use super::player::{Player, Steering};
use crate::args::{self, Choice, Setup};
use crate::{Outcome, output};
use std::collections::VecDeque;
use std::time::Duration;
use tumble3d::glam::Vec3;
use tumble3d::render::{BodyPose, Overlays, ShapeKind};
use tumble3d::scenes::{Play, Scene};
use tumble3d::{Backend, BodyDesc, BodyHandle, BodyKind, Budget, Clock, Recorded, Shape, Stats, World};

/// What a game gives its physics.
pub const BUDGET: Duration = Duration::from_millis(5);
/// The frames that the graph shows.
pub const HISTORY: usize = 120;
const SLOW_MOTION: u32 = 5;
/// More bodies than this between walls are being poured into a bin.
const POURED_BODIES: usize = 200;
/// How much of a terrain the first picture frames, as half extents in widths of a body.
const TERRAIN_SHOWN: Vec3 = Vec3::new(14.0, 4.0, 14.0);

pub struct Session {
    pub world: World,
    pub name: String,
    scene: Scene,
    play: Play,
    /// The scene's bodies that have wheels.
    vehicles: Vec<BodyHandle>,
    pub player: Option<Box<dyn Player>>,
    pub steering: Steering,
    scale: Option<f32>,
    /// The box that holds what there is to see, and the width of a typical moving body.
    pub stage: [Vec3; 2],
    pub unit: f32,
    cpu: Backend,
    /// Opened on first use, as that compiles the shaders.
    gpu: Option<Backend>,
    clock: Clock,
    pub paused: bool,
    pub slow: bool,
    /// Take one step although paused.
    pub single_step: bool,
    pub budget: Option<Budget>,
    pub overlays: Overlays,
    pub history: VecDeque<Stats>,
}

impl Session {
    pub fn new(graphics: &Graphics, name: &str, scene: Scene, setup: &Setup) -> Outcome<Self> {
        let cpu = setup.cpu()?.with_device(&graphics.device, &graphics.queue);
        let mut session = Self {
            world: setup.empty_world(&cpu)?,
            name: name.into(),
            scene,
            play: Play::default(),
            vehicles: Vec::new(),
            player: None,
            steering: Steering::default(),
            scale: setup.scale,
            stage: [Vec3::ZERO; 2],
            unit: 1.0,
            cpu,
            gpu: None,
            clock: Clock::new(),
            paused: false,
            slow: false,
            single_step: false,
            budget: None,
            overlays: Overlays::default(),
            history: VecDeque::new(),
        };
        let adapter = graphics.adapter.get_info().name;
        match setup.backend {
            Choice::Cpu => {}
            Choice::Gpu => session.switch(true)?,
            Choice::Auto if graphics.is_software() => {
                output::note(format_args!("using the CPU, as {adapter} is a software adapter"));
            }
            Choice::Auto => match session.switch(true) {
                Ok(()) => output::note(format_args!("using the gpu ({adapter}), which also draws")),
                Err(error) => output::note(format_args!("using the CPU, as {error}")),
            },
        }
        session.reset()?;
        Ok(session)
    }

    pub fn load(&mut self, name: &str) -> Outcome {
        (self.scene, self.name) = (args::scene(name, self.scale)?, name.into());
        self.reset()
    }

    /// Starts the scene again, with the same settings and back end.
    pub fn reset(&mut self) -> Outcome {
        let mut world = World::on(self.world.backend());
        world.set_settings(self.world.settings())?;
        self.play = paint::painted(&self.scene).start(&mut world)?;
        (self.world, self.player) = (world, None);
        let has_wheels = |&body: &BodyHandle| self.world.wheels(body).is_ok_and(|wheels| !wheels.is_empty());
        self.vehicles = self.play.bodies().iter().copied().filter(has_wheels).collect();
        self.history.clear();
        // The world is new, so slots are in the scene's order, with its characters last.
        let mut widths = vec![0f32; self.scene.bodies.len()];
        for instance in ShapeKind::ALL.iter().flat_map(|&kind| self.world.instances(kind)) {
            let reach = (instance.position.abs() + instance.half_extents).max_element() + instance.radius;
            if let Some(width) = widths.get_mut(instance.body as usize) {
                *width = width.max(2.0 * reach);
            }
        }
        let mut kinds = self.scene.bodies.iter().map(|body| body.kind);
        widths.retain(|_| kinds.next() != Some(BodyKind::Static));
        widths.sort_unstable_by(f32::total_cmp);
        self.unit = widths.get(widths.len() / 2).copied().unwrap_or(1.0);
        self.stage = self.crowd(0.0)?;
        if widths.len() > POURED_BODIES && self.scene.bodies.iter().any(paint::is_cage) {
            // What is poured into a bin ends up far lower than it starts.
            self.stage[1].y = self.stage[0].y + 0.45 * (self.stage[1].y - self.stage[0].y);
        }
        if self.ground().is_none() || self.scene.joints.iter().any(|joint| joint.first.is_none()) {
            // What hangs near the origin swings as far to the other side, and down to any ground.
            let reach = self.stage[0].abs().max(self.stage[1].abs());
            self.stage = [-reach.with_y(self.ground().map_or(reach.max_element(), |_| 0.0)), reach];
        }
        if self.is_on_terrain() {
            // All of a wide rain would be specks, so the picture is of its middle, down where the bodies land.
            let middle = self.stage[0].midpoint(self.stage[1]).with_y(0.0);
            self.stage = [-1.0, 1.0].map(|side| middle + side * TERRAIN_SHOWN * self.unit);
        }
        Ok(())
    }

    /// Whether the ground is a heightfield.
    fn is_on_terrain(&self) -> bool {
        let mut ground = self.ground().into_iter().flat_map(|ground| &ground.colliders);
        ground.any(|collider| matches!(collider.shape, Shape::Heightfield(_)))
    }

    fn ground(&self) -> Option<&BodyDesc> {
        let is_peg = |index| self.scene.joints.iter().any(|joint| joint.first == Some(index));
        let mut bodies = self.scene.bodies.iter().enumerate();
        bodies.find(|&(index, body)| body.kind == BodyKind::Static && !is_peg(index)).map(|(_, body)| body)
    }

    /// Every body that has wheels.
    pub fn vehicles(&self) -> impl Iterator<Item = BodyHandle> {
        self.vehicles.iter().copied().chain(self.player.as_ref().and_then(|player| player.vehicle()))
    }

    /// Whether a picture needs more of the world than its pose buffer.
    pub fn is_read(&self) -> bool {
        self.overlays != Overlays::default() || self.vehicles().next().is_some()
    }

    /// A box from the ground up around the moving bodies, without this share of strays on each side.
    pub fn crowd(&mut self, strays: f32) -> Outcome<[Vec3; 2]> {
        let moving = |pose: &&BodyPose| pose.flags & (BodyPose::DYNAMIC | BodyPose::KINEMATIC) != 0;
        let places: Vec<_> = self.world.poses()?.iter().filter(moving).map(|pose| pose.position).collect();
        let (mut low, mut high) = (Vec3::ZERO, Vec3::ZERO);
        let skipped = (strays * places.len() as f32) as usize;
        for axis in (0..3).filter(|_| !places.is_empty()) {
            let mut values: Vec<_> = places.iter().map(|place| place[axis]).collect();
            values.sort_unstable_by(f32::total_cmp);
            (low[axis], high[axis]) =
                (values[skipped] - 0.5 * self.unit, values[values.len() - 1 - skipped] + 0.5 * self.unit);
        }
        low.y = low.y.min(0.0);
        let room = (6.0 * self.unit - (high - low)).max(Vec3::ZERO);
        Ok([low - 0.5 * room.with_y(0.0), high + 0.5 * room])
    }

    /// A camera that has this box in a picture of this shape.
    pub fn camera(&self, around: [Vec3; 2], aspect: f32) -> Camera {
        let mut camera =
            Camera::framing(around, aspect, self.ground().map_or(Vec3::Y, |ground| ground.rotation * Vec3::Y));
        if self.is_on_terrain() {
            camera.look_over_hills();
        }
        camera
    }

    /// Moves the running world to the GPU or to the CPU.
    pub fn switch(&mut self, to_gpu: bool) -> Outcome {
        if let Some((device, queue)) = self.cpu.device().filter(|_| to_gpu && self.gpu.is_none()) {
            self.gpu = Some(Backend::gpu_on(device, queue)?);
        }
        self.world = self.world.copy_to(self.gpu.as_ref().filter(|_| to_gpu).unwrap_or(&self.cpu))?;
        Ok(())
    }

    /// Records the steps of a frame that took this long. With no time, that is one step.
    pub fn advance(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Option<Duration>) -> Outcome<Recorded> {
        let stats = self.world.stats();
        if stats.steps > self.history.back().map_or(0, |last| last.steps) {
            if let (Some(budget), Some(time)) = (&mut self.budget, stats.step_time()) {
                budget.adjust(&mut self.world, time)?;
            }
            self.history.drain(..self.history.len().saturating_sub(HISTORY - 1));
            self.history.push_back(stats);
        }
        let steps = match frame {
            _ if self.paused => std::mem::take(&mut self.single_step).into(),
            Some(frame) => self.clock.advance(frame / if self.slow { SLOW_MOTION } else { 1 }, &self.world.settings()),
            None => 1,
        };
        if steps == 0 || !(self.play.is_driven() || self.player.is_some()) {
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

    /// The player comes last, so that it knows where the scene's characters are going.
    fn drive(&mut self) -> Outcome {
        self.play.drive(&mut self.world)?;
        if let Some(player) = &mut self.player {
            player.drive(&mut self.world, &self.steering)?;
        }
        self.steering.jump = false;
        Ok(())
    }

    /// Overlays belong to the last step, so while they show, the bodies are drawn there too.
    pub fn blend(&self) -> f32 {
        if self.paused || self.overlays != Overlays::default() { 1.0 } else { self.clock.blend() }
    }
}
