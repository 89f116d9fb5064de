//! The command's options, and how much work they ask for.

use crate::args::MAX_THREADS;
use crate::{Outcome, check};
use clap::{Args, value_parser};
use std::path::PathBuf;
use tumble3d::scenes::Scene;

const MOST_BODIES: u32 = 1_000_000;
/// Those of the benchmark's smallest `walls`.
const FEWEST_BODIES: i64 = 110;
const SECONDS_IN_A_DAY: u64 = 86_400;

/// They have a hub, joints, wheels, spring bones and hulls. The last is large enough for the CPU to use its threads.
/// The slowest come last, to get the time that the others leave.
const REPEATED: &[&str] = &["tray:12", "ragdolls:4", "traffic:16", "hair:100", "terrain:300", "mixed:1500"];

#[derive(Args)]
pub struct Arguments {
    /// The folder for tumble3d-report.md and tumble3d-report.json
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// Take fewer steps, stop at 100,000 bodies, and end within 100 s
    #[arg(long)]
    quick: bool,
    /// End within N seconds, and say what did not fit [default: 450]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=SECONDS_IN_A_DAY))]
    seconds: Option<u64>,
    /// The most bodies in the benchmark [default: 1000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(FEWEST_BODIES..=MOST_BODIES.into()))]
    max_bodies: Option<u32>,
    /// Built-in scenes for the cross-check and the repeatability test [default: the standard sets]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    scenes: Vec<String>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
    /// Print the JSON in place of the summary
    #[arg(long)]
    pub json: bool,
    /// Be the worker process of another `tumble3d report`
    #[arg(long, hide = true)]
    pub worker: bool,
    /// For tests: has the worker meet a fault in a scene. The faults are error, limit, panic, crash, hang and loss
    #[arg(long, hide = true, value_name = "SCENE=FAULT")]
    pub rehearse: Vec<String>,
}

pub struct Plan {
    pub quick: bool,
    pub seconds: u64,
    pub threads: usize,
    pub checked_scenes: Vec<String>,
    pub repeated_scenes: Vec<String>,
    /// Of each scene in those two, if there is time.
    pub steps: u64,
    pub max_bodies: u32,
    /// For how long each size is timed, if its fewest steps take less.
    pub timing_seconds: f64,
}

impl Plan {
    pub fn new(arguments: &Arguments) -> Outcome<Self> {
        // A file would put its path into the report.
        arguments.scenes.iter().try_for_each(|name| Scene::named(name).map(drop))?;
        let scenes_or = |standard: &[&str]| match arguments.scenes.as_slice() {
            [] => standard.iter().map(ToString::to_string).collect(),
            named => named.to_vec(),
        };
        let (seconds, steps, max_bodies, timing_seconds) =
            if arguments.quick { (100, 120, 100_000, 0.3) } else { (450, 600, MOST_BODIES, 1.5) };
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
