//! The report's options, and the plan of work that follows from them.

use crate::args::MAX_THREADS;
use crate::{Outcome, check};
use clap::{Args, value_parser};
use std::path::PathBuf;
use tumble3d::scenes::Scene;

const MAX_BODIES: u32 = 1_000_000;
/// The body count of the benchmark's smallest `walls` scene.
const MIN_BODIES: i64 = 110;
const SECONDS_IN_A_DAY: u64 = 86_400;

/// The repeatability scenes cover a high-degree body, joints, wheels, spring bones and hulls. The last is large enough
/// for the CPU to use its threads. The slowest come last, to get the time that the others leave.
const REPEATED: &[&str] = &["tray:12", "ragdolls:4", "traffic:16", "hair:100", "terrain:300", "mixed:1500"];

#[derive(Args)]
pub struct Arguments {
    /// The folder for tumble3d-report.md and tumble3d-report.json
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// Take fewer steps, stop at 100,000 bodies, and finish within 100 s
    #[arg(long)]
    quick: bool,
    /// Finish within N seconds, and list what did not fit [default: 450]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=SECONDS_IN_A_DAY))]
    seconds: Option<u64>,
    /// The largest body count in the benchmark [default: 1000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(MIN_BODIES..=MAX_BODIES.into()))]
    max_bodies: Option<u32>,
    /// Built-in scenes for the cross-check and the repeatability test [default: the standard sets]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    scenes: Vec<String>,
    /// CPU threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
    /// Print the JSON instead of the summary
    #[arg(long)]
    pub json: bool,
    /// Run as the worker process of another `tumble3d report`
    #[arg(long, hide = true)]
    pub worker: bool,
    /// For tests: inject a fault into the worker on a scene. The faults are error, limit, panic, crash, hang and loss
    #[arg(long, hide = true, value_name = "SCENE=FAULT")]
    pub rehearse: Vec<String>,
}

pub struct Plan {
    pub quick: bool,
    pub seconds: u64,
    pub threads: usize,
    pub checked_scenes: Vec<String>,
    pub repeated_scenes: Vec<String>,
    /// Steps for each checked or repeated scene, if time allows.
    pub steps: u64,
    pub max_bodies: u32,
    /// How long each size is timed, unless its minimum number of steps takes longer.
    pub timing_seconds: f64,
}

impl Plan {
    pub fn new(arguments: &Arguments) -> Outcome<Self> {
        // Only built-in scenes are allowed, since a file's path would appear in the report.
        arguments.scenes.iter().try_for_each(|name| Scene::named(name).map(drop))?;
        let scenes_or = |standard: &[&str]| match arguments.scenes.as_slice() {
            [] => standard.iter().map(ToString::to_string).collect(),
            named => named.to_vec(),
        };
        let (seconds, steps, max_bodies, timing_seconds) =
            if arguments.quick { (100, 120, 100_000, 0.3) } else { (450, 600, MAX_BODIES, 1.5) };
        Ok(Self {
            quick: arguments.quick,
            seconds: arguments.seconds.unwrap_or(seconds),
            threads: arguments.threads.map_or_else(rayon::current_num_threads, usize::from),
            checked_scenes: scenes_or(check::STANDARD),
            repeated_scenes: scenes_or(REPEATED),
            steps,
            max_bodies: arguments.max_bodies.unwrap_or(max_bodies),
            timing_seconds,
        })
    }
}
