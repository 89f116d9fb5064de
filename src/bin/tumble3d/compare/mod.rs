//! `tumble3d compare`: runs the reference solvers on one step's problem.

mod plot;

use crate::args::Setup;
use crate::atomic_file::AtomicFile;
use crate::source::{Running, Source};
use crate::{Outcome, output};
use clap::Args;
use serde::Serialize;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tumble3d::lcp::{Method, Options, Problem, Solution};
use tumble3d::{Error, World};

/// If a scene has nothing to solve at first, it is searched for this many steps, checking at this interval.
const SEARCH_STEPS: u64 = 300;
const SEARCH_STRIDE: u64 = 10;
/// The default iteration limit is `WORK / rows`, about a second per solver, clamped to the range below.
const WORK: usize = 30_000_000;
const MIN_ITERATIONS: usize = 100;
const MAX_ITERATIONS: usize = 100_000;
/// A solver's time is the best of this many runs, or of as many as start within this time.
const RUNS: usize = 5;
const RERUN_TIME: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Compare {
    /// A built-in scene as NAME:N, a .gltf, .glb or .vrm file, or a snapshot
    scene: String,
    /// Steps to take first [default: 0, or if there is nothing to solve yet, the step up to 300 with the most rows]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Plot the residual against iterations and time, and the deepest overlap, as an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
}

struct Run {
    method: Method,
    solution: Solution,
    time: Duration,
}

#[derive(Serialize)]
struct Report<'a> {
    scene: &'a str,
    step: u64,
    rows: usize,
    solvers: Vec<Line>,
    refused: Vec<Refusal>,
}

#[derive(Serialize)]
struct Line {
    name: &'static str,
    status: &'static str,
    iterations: u32,
    residual: f64,
    ms: f64,
}

#[derive(Serialize)]
struct Refusal {
    name: &'static str,
    reason: String,
}

pub fn compare(arguments: &Compare) -> Outcome {
    let source = Source::open(&arguments.scene, &arguments.setup)?;
    arguments.plot.iter().try_for_each(|path| source.check_output(path))?;
    arguments.plot.as_deref().map(AtomicFile::rehearse).transpose()?;
    // Solving an empty problem rejects a bad tolerance before any step is taken.
    Problem::sparse([], [], [])?.solve(Method::Jacobi, &arguments.options(0))?;
    let (solving, chosen) = (arguments.setup.solving.without_solver(), arguments.setup.solving.method());
    let setup = Setup { solving, no_sleep: true, ..arguments.setup.clone() };
    let (mut world, play) = setup.world(&setup.open_backend([&source])?, &source)?;
    let (step, problem) = arguments.problem(&mut world, play)?;

    let (mut runs, mut refused) = (Vec::new(), Vec::new());
    for method in Method::ALL.iter().copied().filter(|&method| chosen.is_none_or(|chosen| chosen == method)) {
        match best_run(&problem, method, &arguments.options(problem.rows())) {
            Ok(run) => runs.push(run),
            Err(e @ Error::TooManyRows { .. }) => refused.push(Refusal { name: method.name(), reason: e.to_string() }),
            Err(error) => return Err(error.into()),
        }
    }
    if let ([], [refusal, ..]) = (&runs[..], &refused[..]) {
        return Err(refusal.reason.clone().into());
    }
    let solvers = runs.iter().map(line).collect();
    let report = Report { scene: &arguments.scene, step, rows: problem.rows(), solvers, refused };
    if let Some(path) = &arguments.plot {
        output::file(path, plot::draw(&title(&report), &runs, world.settings().time_step.into())?)?;
    }
    if arguments.setup.json { output::json(&report) } else { table(&report) }
}

impl Compare {
    fn options(&self, rows: usize) -> Options {
        let affordable = (WORK / rows.max(1)).clamp(MIN_ITERATIONS, MAX_ITERATIONS) as u32;
        let options = self.setup.solving.options();
        options.iterations(options.iterations.unwrap_or(affordable))
    }

    /// Returns the number of steps taken before the chosen problem, and that problem.
    fn problem(&self, world: &mut World, mut play: Running) -> Outcome<(u64, Problem)> {
        let has_work = |it: &Problem| it.residual(&vec![0.0; it.rows()]).is_ok_and(|residual| residual > 0.0);
        let mut chosen = (0, world.problem()?);
        let steps = self.steps.unwrap_or(if has_work(&chosen.1) { 0 } else { SEARCH_STEPS });
        let bar = output::progress(&self.scene, steps);
        for step in 1..=steps {
            play.drive(world)?;
            world.step()?;
            bar.inc(1);
            if self.steps == Some(step) {
                chosen = (step, world.problem()?);
            } else if self.steps.is_none() && step % SEARCH_STRIDE == 0 {
                let problem = world.problem()?;
                if has_work(&problem) && (chosen.0 == 0 || problem.rows() > chosen.1.rows()) {
                    chosen = (step, problem);
                }
            }
        }
        Ok(chosen)
    }
}

fn best_run(problem: &Problem, method: Method, options: &Options) -> tumble3d::Result<Run> {
    let once = || {
        let start = Instant::now();
        problem.solve(method, options).map(|solution| Run { method, solution, time: start.elapsed() })
    };
    let (start, mut best) = (Instant::now(), once()?);
    for _ in (1..RUNS).take_while(|_| start.elapsed() < RERUN_TIME) {
        best = std::cmp::min_by_key(best, once()?, |run| run.time);
    }
    Ok(best)
}

fn line(Run { method, solution, time }: &Run) -> Line {
    let (name, status, ms) = (method.name(), solution.status.name(), time.as_secs_f64() * 1e3);
    Line { name, status, iterations: solution.iterations, residual: solution.residual, ms }
}

fn title(Report { scene, step, rows, .. }: &Report<'_>) -> String {
    let when = if *step == 0 { "at the start".to_owned() } else { format!("after step {step}") };
    format!("{} {when}: {rows} rows", scene.replace(char::is_control, "\u{fffd}"))
}

fn table(report: &Report<'_>) -> Outcome {
    output::line(title(report))?;
    output::line(format_args!("{:<14}{:<17}{:>10}{:>10}{:>11}", "solver", "status", "iterations", "residual", "ms"))?;
    for Line { name, status, iterations, residual, ms } in &report.solvers {
        output::line(format_args!("{name:<14}{status:<17}{iterations:>10}{residual:>10.1e}{ms:>11.3}"))?;
    }
    report.refused.iter().try_for_each(|it| output::line(format_args!("{:<14}refused: {}", it.name, it.reason)))
}
