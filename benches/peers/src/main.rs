//! Times tumble3d's CPU back end against Rapier and Box3D, on the same scenes and at the same time.

mod builds;
mod engines;
mod report;
mod worker;

use clap::{Parser, value_parser};
use engines::Engine;
use report::{Race, Report};
use std::io::{self, Write};
use std::process::ExitCode;
use tumble3d::scenes::Scene;
use worker::{Job, Worker};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const STANDARD: [&str; 10] = [
    "wall:100",
    "pyramid:15",
    "pile:1000",
    "walls:196",
    "mixed:5000",
    "silo:5000",
    "terrain:2000",
    "net:100",
    "ragdolls:200",
    "demolition:2000",
];
/// Box3D's limit on worker threads.
const MAX_THREADS: i64 = 32;

/// Times tumble3d's CPU back end against Rapier and Box3D
#[derive(Parser)]
struct Args {
    /// Any of tumble3d's built-in scenes
    #[arg(value_name = "SCENE", default_values = STANDARD)]
    scenes: Vec<String>,
    /// Steps of 1/60 s in each run
    #[arg(long, value_name = "N", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    steps: u32,
    /// The thread counts to run each scene on
    #[arg(long, value_name = "N,..", default_value = "1,2", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_THREADS))]
    threads: Vec<u32>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Run as the child process for this engine
    #[arg(long, hide = true)]
    worker: Option<Engine>,
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Outcome {
    if let Some(engine) = args.worker {
        return worker::serve(engine, Job { scene: &args.scenes[0], threads: args.threads[0], steps: args.steps });
    }
    // Check the scene names first, so that a typo does not cost a build of the rivals.
    for name in &args.scenes {
        Scene::named(name)?;
    }
    let (ours, rivals) = (builds::ours()?, builds::rivals()?);
    let mut report = Report::new(args.steps);
    let mut out = io::stdout();
    if !args.json {
        report.write_header(&mut out)?;
    }
    for scene in &args.scenes {
        for &threads in &args.threads {
            let job = Job { scene, threads, steps: args.steps };
            let start = |engine| Worker::start(if engine == Engine::Tumble3d { &ours } else { &rivals }, engine, job);
            let mut workers = Engine::ALL.into_iter().map(start).collect::<Outcome<Vec<_>>>()?;
            // Interleaving the engines spreads timing noise equally over them.
            for _ in 0..job.slices() {
                workers.iter_mut().try_for_each(Worker::advance)?;
            }
            let race = Race::new(job, workers.into_iter().map(Worker::finish).collect::<Outcome<_>>()?);
            if !args.json {
                race.write(&mut out)?;
            }
            report.add(race);
        }
    }
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        report.write_summary(&mut out)?;
    }
    Ok(())
}
