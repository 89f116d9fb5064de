//! The command-line arguments, and the back end and world that they select.

use crate::Outcome;
use crate::solving::Solving;
use crate::source::{Running, Source};
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::{path::PathBuf, sync::Arc};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, World, io};

/// More threads than any machine has cores, so that a typo cannot start a million.
pub const MAX_THREADS: i64 = 1024;
/// The longest texture side that wgpu's default limits allow, in pixels.
const MAX_SIDE: u32 = 8192;

/// Real-time 3D rigid-body physics, on any GPU or on the CPU.
///
/// With no command it opens the viewer.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show a scene in an interactive window
    View(View),
    /// List the built-in scenes
    Scenes {
        /// Print one line of JSON per scene
        #[arg(long)]
        json: bool,
    },
    /// Simulate without a window and print a summary
    Run {
        /// A built-in scene as NAME:N, a .gltf, .glb or .vrm file, or a snapshot
        scene: String,
        /// Write every body's state to FILE after each step, as a line of JSON
        #[arg(long, value_name = "FILE")]
        trace: Option<PathBuf>,
        /// Write a snapshot to FILE at the end, from which a later run can continue
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
        /// Report the last step's residual, overlap and conflicting constraints, even in a large scene
        #[arg(long)]
        diagnose: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Time each phase of a step
    Bench {
        /// Built-in scenes as NAME:N, .gltf, .glb or .vrm files, or snapshots [default: the standard set]
        scenes: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Simulate a glTF or VRM file and write the motion as an animation
    Bake {
        /// A .gltf, .glb or .vrm file
        #[arg(value_name = "IN")]
        input: PathBuf,
        /// The file to write: the input plus the baked animation, with its buffers and images embedded
        #[arg(value_name = "OUT.glb")]
        output: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Write the shaders as drivers receive them: in WGSL, SPIR-V, HLSL and Metal
    Shaders {
        /// The folder to write to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Compare the reference solvers on one step's contact problem
    Compare(crate::compare::Compare),
    /// Cross-check this machine's GPU against the CPU; exit 1 if they differ
    Check {
        /// Built-in scenes as NAME:N, .gltf, .glb or .vrm files, or snapshots [default: the standard set]
        scenes: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Check and time this machine's GPU and CPU, and write the results as Markdown and JSON
    Report(crate::report::Arguments),
}

#[derive(Args)]
pub struct Options {
    /// The number of steps, each 1/60 s
    #[arg(long, value_name = "N", default_value_t = 600)]
    pub steps: u64,
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Parser)]
pub struct View {
    /// A built-in scene as NAME:N, a .gltf, .glb or .vrm file, or a snapshot
    #[arg(default_value = "pyramid:15")]
    pub scene: String,
    /// Exit after this many frames [default with --screenshot: 60]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub frames: Option<u64>,
    /// Render without a window, one step per frame, and save the last frame as a PNG
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// The size of the window or screenshot, in pixels
    #[arg(long, value_name = "WxH", default_value = "1440x810", value_parser = size)]
    pub size: [u32; 2],
    /// Overlays to turn on at the start
    #[arg(long, value_enum, value_delimiter = ',', value_name = "LIST")]
    pub show: Vec<Overlay>,
    /// Start with a character to steer
    #[arg(long)]
    pub play: bool,
    /// Start with a car to drive
    #[arg(long, conflicts_with = "play")]
    pub drive: bool,
    /// For tests: F9 simulates a resize to zero, F10 a lost surface, and F11 a lost device
    #[arg(long, hide = true)]
    pub rehearse_faults: bool,
    #[command(flatten)]
    pub setup: Setup,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Overlay {
    Contacts,
    Bounds,
    Velocities,
    Joints,
    Bones,
    Colliders,
}

fn size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let size = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or_else(|| format!("expected a size such as 1280x720, with sides from 1 to {MAX_SIDE}"))
}

#[derive(Args, Clone)]
pub struct Setup {
    /// The back end that runs the simulation
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    pub backend: Choice,
    /// CPU threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
    /// Solver substeps per step, for an ordinary island [default: 20]
    #[arg(long, value_name = "N")]
    pub substeps: Option<u32>,
    /// The most substeps for an island whose loads would crush a body [default: 160]
    #[arg(long, value_name = "N")]
    pub max_substeps: Option<u32>,
    /// Multiply every length in the scene by X
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    pub scale: Option<f32>,
    /// Keep every body awake
    #[arg(long)]
    pub no_sleep: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub solving: Solving,
}

#[derive(Args, Clone)]
pub struct Files {
    /// Load the meshes of a file that has no physics as static scenery
    #[arg(long)]
    pub static_meshes: bool,
    /// Let a file refer to buffers and images outside its own folder
    #[arg(long)]
    allow_outside: bool,
    /// Play only this animation of a file, given by name or index
    #[arg(long, value_name = "NAME")]
    animation: Option<String>,
    /// Play none of a file's animations
    #[arg(long, conflicts_with = "animation")]
    pub no_animation: bool,
    /// Loop a file's animations
    #[arg(long)]
    repeat: bool,
    /// Treat a file's joint limits with a stiffness of 1 or less as hard [default: true for OMI files from Godot]
    #[arg(long, value_name = "BOOL")]
    harden_limits: Option<bool>,
}

impl Files {
    pub fn options(&self) -> io::Options {
        let options = io::Options::default().static_meshes(self.static_meshes).allow_outside(self.allow_outside);
        let options = self.animation.iter().fold(options.no_animation(self.no_animation), io::Options::animation);
        self.harden_limits.into_iter().fold(options.repeat(self.repeat), io::Options::harden_limits)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Choice {
    /// A hardware GPU if there is one, and otherwise the CPU
    Auto,
    /// The CPU
    Cpu,
    /// A GPU, or a software adapter if there is none
    Gpu,
}

impl Setup {
    pub fn thread_count(&self) -> usize {
        self.threads.map_or_else(rayon::current_num_threads, usize::from)
    }

    pub fn cpu(&self) -> Outcome<Backend> {
        let Some(threads) = self.threads else { return Ok(Backend::cpu()) };
        Ok(Backend::cpu_on(Arc::new(rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build()?)))
    }

    pub fn open_backend<'a>(&self, sources: impl IntoIterator<Item = &'a Source>) -> Outcome<Backend> {
        match self.backend {
            Choice::Cpu => self.cpu(),
            Choice::Gpu => Ok(cached(Backend::gpu()?)),
            Choice::Auto if sources.into_iter().any(|source| self.needs_cpu(source)) => {
                crate::output::note("using the CPU, as that solver runs nowhere else");
                self.cpu()
            }
            Choice::Auto => {
                let backend = Backend::auto();
                if let Some(reason) = backend.fallback_reason() {
                    crate::output::note(format_args!("using the CPU, as {reason}"));
                    return self.cpu();
                }
                crate::output::note(format_args!("using the {backend:?}, the best hardware adapter"));
                Ok(cached(backend))
            }
        }
    }

    pub fn needs_cpu(&self, source: &Source) -> bool {
        self.solving.method_for(source.settings()).is_some()
    }

    /// Creates an empty world with the source's settings, overridden by the flags.
    pub fn empty_world(&self, backend: &Backend, source: &Source) -> Outcome<World> {
        let (mut world, settings) = (World::on(backend), source.settings());
        let settings = settings.sleep(settings.sleep && !self.no_sleep);
        let settings = settings.substeps(self.substeps.unwrap_or(settings.substeps));
        let settings = settings.max_substeps(self.max_substeps.unwrap_or(settings.max_substeps));
        world.set_settings(self.solving.apply(settings, source.scene())?)?;
        Ok(world)
    }

    pub fn world(&self, backend: &Backend, source: &Source) -> Outcome<(World, Running)> {
        let mut world = self.empty_world(backend, source)?;
        let play = source.start(&mut world)?;
        // Compile now, to keep it out of the first step's time.
        #[cfg(feature = "gpu")]
        world.compile_kernels()?;
        crate::output::fallback(backend, world.backend());
        Ok((world, play))
    }

    /// Builds every scene before any runs, so that a bad name fails at once.
    pub fn scenes(&self, names: &[String], standard: &[&str]) -> Outcome<Vec<(String, Source)>> {
        let names = if names.is_empty() { standard.iter().map(ToString::to_string).collect() } else { names.to_vec() };
        names.into_iter().map(|name| Ok((name.clone(), Source::open(&name, self)?))).collect()
    }
}

/// Keeps a GPU's compiled kernels in the user's cache folder.
pub fn cached(backend: Backend) -> Backend {
    #[cfg(feature = "gpu")]
    if let Some(Err(error)) = dirs::cache_dir().map(|folder| backend.cache_kernels_in(folder.join("tumble3d"))) {
        crate::output::note(format_args!("warning: kernels are not cached: {error}"));
    }
    backend
}

pub fn scene(name: &str, scale: Option<f32>) -> Outcome<Scene> {
    let scene = Scene::named(name)?;
    let Some(scale) = scale else { return Ok(scene) };
    Ok(scene.scaled(scale).map_err(|error| format!("{name} cannot have --scale {scale}: {error}"))?)
}
