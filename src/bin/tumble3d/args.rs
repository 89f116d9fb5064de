//! The command line's grammar.

use crate::Outcome;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::{path::PathBuf, sync::Arc};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyHandle, World};

/// More threads than any machine has cores; a slip of the keyboard must not start a million.
const MAX_THREADS: i64 = 1024;

/// Real-time 3D rigid-body physics, on any GPU or on the CPU.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in scenes
    Scenes {
        /// Print a line of JSON for each
        #[arg(long)]
        json: bool,
    },
    /// Simulate without a window and print a summary
    Run {
        /// A built-in scene, as NAME:N
        scene: String,
        /// Write every body's state to FILE after each step, as a line of JSON
        #[arg(long, value_name = "FILE")]
        trace: Option<PathBuf>,
        #[command(flatten)]
        options: Options,
    },
    /// Time each phase of a step
    Bench {
        /// Built-in scenes, as NAME:N [default: the standard set]
        scenes: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Cross-check this machine's GPU against the CPU; exit 1 if they differ
    Check {
        /// Built-in scenes, as NAME:N [default: the standard set]
        scenes: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub struct Options {
    /// Steps of 1/60 s to take
    #[arg(long, value_name = "N", default_value_t = 600)]
    pub steps: u64,
    /// Where the steps run
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    pub backend: Choice,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
    /// Solver passes in a step [default: 20]
    #[arg(long, value_name = "N")]
    pub substeps: Option<u32>,
    /// Keep every body awake (bodies never sleep at present)
    #[arg(long)]
    pub no_sleep: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Choice {
    /// A hardware GPU, and otherwise the CPU
    Auto,
    /// The CPU
    Cpu,
    /// A GPU, or else a software adapter
    Gpu,
}

impl Options {
    pub fn thread_count(&self) -> usize {
        self.threads.map_or_else(rayon::current_num_threads, usize::from)
    }

    pub fn cpu(&self) -> Outcome<Backend> {
        let Some(threads) = self.threads else { return Ok(Backend::cpu()) };
        Ok(Backend::cpu_on(Arc::new(rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build()?)))
    }

    pub fn open_backend(&self) -> Outcome<Backend> {
        match self.backend {
            Choice::Cpu => self.cpu(),
            Choice::Gpu => Ok(Backend::gpu()?),
            Choice::Auto => {
                let backend = Backend::auto();
                if let Some(reason) = backend.fallback_reason() {
                    crate::output::note(format_args!("using the CPU, as {reason}"));
                    return self.cpu();
                }
                crate::output::note(format_args!("using the {backend:?}, the best hardware adapter"));
                Ok(backend)
            }
        }
    }

    pub fn world(&self, backend: &Backend, scene: &Scene) -> Outcome<(World, Vec<BodyHandle>)> {
        let mut world = World::on(backend);
        if let Some(substeps) = self.substeps {
            world.set_settings(world.settings().substeps(substeps))?;
        }
        let handles = scene.add_to(&mut world)?;
        Ok((world, handles))
    }
}

/// Builds every scene before any runs, so that a bad name costs no time.
pub fn scenes(names: &[String], standard: &[&str]) -> Outcome<Vec<(String, Scene)>> {
    let names = if names.is_empty() { standard.iter().map(ToString::to_string).collect() } else { names.to_vec() };
    names.into_iter().map(|name| Ok((name.clone(), Scene::named(&name)?))).collect()
}
