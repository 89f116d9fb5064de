//! `tumble3d report`: checks and times this machine's back ends.
//!
//! This process plans the tasks and writes the report. Every world runs in a worker process, so that the report
//! survives a driver that crashes or hangs, and so that a task can be stopped when its time is up.

mod agreement;
mod budget;
mod crossover;
mod device;
mod machine;
mod markdown;
mod plan;
mod privacy;
mod repeatability;
mod results;
mod sample;
mod scaling;
mod startup;
mod summary;
mod supervisor;
mod task;
mod worker;

pub use plan::Arguments;

use crate::atomic_file::AtomicFile;
use crate::{Outcome, output};
use budget::Budget;
use plan::Plan;
use results::Report;
use std::{fs, time::Instant};
use supervisor::Supervisor;

const FILES: [&str; 2] = ["tumble3d-report.md", "tumble3d-report.json"];
/// The fraction of the remaining time that each part may use. The benchmark gets the rest.
const CROSS_CHECK_FRACTION: f64 = 0.5;
const REPEAT_FRACTION: f64 = 0.15;

pub fn report(arguments: &Arguments) -> Outcome {
    if arguments.worker {
        return worker::serve(arguments);
    }
    let plan = Plan::new(arguments)?;
    let folder = &arguments.out;
    fs::create_dir_all(folder).map_err(|error| format!("cannot write to the folder {}: {error}", folder.display()))?;
    let [markdown_path, json_path] = FILES.map(|name| folder.join(name));
    AtomicFile::rehearse(&markdown_path)?;
    AtomicFile::rehearse(&json_path)?;

    output::note(format_args!("this takes at most {} s; other busy programs would spoil the times", plan.seconds));
    let budget = Budget::new(plan.seconds as f64);
    let report = measure(&plan, Supervisor::new(arguments, budget)?, budget);
    output::file(&json_path, serde_json::to_string_pretty(&report)? + "\n")?;
    output::file(&markdown_path, markdown::render(&report))?;

    let printed = if arguments.json {
        output::json(&report)
    } else {
        summary::lines(&report).iter().try_for_each(|(topic, text)| output::line(format_args!("{topic:<16}{text}")))
    };
    output::note(format_args!("wrote {} and {}", markdown_path.display(), json_path.display()));
    // A failure takes priority over a closed pipe, which would exit with success.
    if report.passed { printed } else { Err(format!("failed: {}", report.failures().join("; ")).into()) }
}

fn measure(plan: &Plan, mut worker: Supervisor, budget: Budget) -> Report {
    let start = Instant::now();
    let machine = machine::describe(plan.threads);
    let (gpu, startup) = startup::measure(&mut worker, &budget);
    let (adapter, has_gpu) = (gpu.result(), gpu.result().is_some());
    let cross_check = agreement::check_all(&mut worker, plan, has_gpu, &budget.part(CROSS_CHECK_FRACTION));
    let repeatability = repeatability::test_all(&mut worker, plan, has_gpu, &budget.part(REPEAT_FRACTION));
    let benchmark = scaling::measure_all(&mut worker, plan, adapter, &budget);
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        debug_build: cfg!(debug_assertions),
        quick: plan.quick,
        budget_s: plan.seconds,
        elapsed_s: start.elapsed().as_secs_f64(),
        passed: true,
        machine,
        gpu,
        startup,
        cross_check,
        repeatability,
        benchmark,
    };
    Report { passed: report.failures().is_empty(), ..report }
}
