//! The report in a few lines, for the terminal and for the top of the Markdown.

use super::crossover::Crossover;
use super::results::Report;
use super::scaling::Benchmark;
use super::task::{Side, Status};
use indicatif::HumanCount;

/// The summary, as pairs of topic and text.
pub fn lines(report: &Report) -> Vec<(String, String)> {
    let mut lines = vec![("Result".into(), result(report)), ("GPU".into(), gpu(report))];
    if let Some(startup) = &report.startup {
        let first = startup.first_world.explained().map(|first| startup.open_s + first.compile_s + first.first_step_s);
        let text = first.map_or_else(|why| why, |seconds| format!("{seconds:.1} s to the end of a first step"));
        lines.push(("Start-up".into(), text));
    }
    lines.push(("Cross-check".into(), cross_check(report)));
    let repeats = report.repeatability.iter().filter(|test| test.status.result().is_some_and(|runs| runs.repeats));
    let (repeats, all) = (repeats.count(), report.repeatability.len());
    lines.push(("Repeatability".into(), format!("{repeats} of {all} pairs of runs gave the same bits")));
    for benchmark in &report.benchmark {
        let text = format!("{}; {}", largest(report, benchmark), crossover(benchmark.crossover));
        lines.push((format!("Speed, {}", benchmark.family), text));
    }
    lines
}

fn result(report: &Report) -> String {
    let endings = report.endings();
    let count = |is: fn(&Status<()>) -> bool| endings.iter().filter(|(_, ending)| is(ending)).count();
    let verdict = match report.failures().as_slice() {
        [] if count(|ending| ending.result().is_some()) == 0 => "nothing was measured".into(),
        [] => "nothing failed".into(),
        failures => format!("FAILED: {}", failures.join("; ")),
    };
    let timed_out = count(|ending| matches!(ending, Status::TimedOut { .. }));
    let left_out = count(|ending| matches!(ending, Status::LeftOut { .. }));
    match timed_out + left_out {
        0 => verdict,
        _ => format!("{verdict}; of {} tasks, {timed_out} timed out and {left_out} were left out", endings.len()),
    }
}

fn gpu(report: &Report) -> String {
    match report.gpu.explained() {
        Ok(adapter) if adapter.is_software() => {
            format!("{} is a software adapter, which runs on the CPU: none of these times is a GPU's", adapter.name)
        }
        Ok(adapter) => format!("{} ({}, {})", adapter.name, adapter.api, adapter.driver),
        Err(why) => why,
    }
}

fn cross_check(report: &Report) -> String {
    let checks = &report.cross_check;
    if checks.is_empty() {
        return "left out: it needs a GPU".into();
    }
    let agreeing = checks.iter().filter(|check| check.agrees()).count();
    let shortened = match checks.iter().filter(|check| check.shortened.is_some()).count() {
        0 => String::new(),
        count => format!("; {count} had time for only some of their steps"),
    };
    format!("{agreeing} of {} scenes agree with the CPU{shortened}", checks.len())
}

/// The name of a back end in tables of times.
pub fn label(report: &Report, side: Side) -> &'static str {
    match side {
        Side::Cpu => "CPU",
        Side::Gpu if report.gpu.result().is_some_and(|adapter| adapter.is_software()) => "Software adapter",
        Side::Gpu => "GPU",
    }
}

fn largest(report: &Report, benchmark: &Benchmark) -> String {
    let on = |&side: &Side| {
        let largest = benchmark.sizes.iter().rev().find_map(|size| Some((size.body_count, size.sample(side)?)));
        let text =
            largest.map(|(bodies, sample)| format!("{} bodies in {} ms", count(bodies), figure(sample.ms_per_step)));
        format!("{}: {}", label(report, side), text.as_deref().unwrap_or("not timed"))
    };
    Side::all(report.gpu.result().is_some()).iter().map(on).collect::<Vec<_>>().join("; ")
}

fn crossover(crossover: Crossover) -> String {
    match crossover {
        Crossover::At { bodies, between: [below, above] } => {
            let [bodies, below, above] = [bodies, below, above].map(count);
            format!("the GPU overtakes the CPU at about {bodies} bodies, between the sizes {below} and {above}")
        }
        Crossover::BelowSmallest { smallest } => {
            format!("the GPU is the faster at every size, from {} bodies", count(smallest))
        }
        Crossover::NotReached { largest } => {
            format!("no crossover, as the CPU is the faster at {} bodies, the most that both ran", count(largest))
        }
        Crossover::NotMeasured => "no crossover, as no size ran on both".into(),
        Crossover::NoHardwareGpu => "no crossover without a hardware GPU".into(),
    }
}

pub fn count(number: impl Into<u64>) -> String {
    HumanCount(number.into()).to_string()
}

/// Formats to three significant digits, with at most three decimals.
pub fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}
