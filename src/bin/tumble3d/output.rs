//! Results go to standard output; progress and messages go to standard error.

use crate::Outcome;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use std::io::{self, Write};
use std::{collections::HashMap, fmt::Display, time::Duration};
use tumble3d::{Backend, io::Warning};

/// Prints a result. Unlike `println!`, it does not panic when the reader has gone.
pub fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout().lock(), "{text}")?)
}

pub fn json(value: &impl Serialize) -> Outcome {
    line(serde_json::to_string(value)?)
}

pub fn note(text: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(io::stderr().lock(), "tumble3d: {text}");
}

/// A file may have the same fault on thousands of nodes, so each kind is given a few times and then counted.
pub fn warnings(warnings: &[Warning]) {
    const EACH: usize = 10;
    let mut counts = HashMap::new();
    for warning in warnings {
        // The end of a message names no node.
        let count = counts.entry(warning.message.rsplit(' ').take(3).collect::<Vec<_>>()).or_insert(0);
        *count += 1;
        if *count <= EACH {
            note(format_args!("warning: {warning}"));
        }
    }
    let more: usize = counts.values().map(|count| count.saturating_sub(EACH)).sum();
    if more > 0 {
        note(format_args!("warning: and {more} more like those"));
    }
}

/// A bar that is drawn on a terminal only, and leaves nothing behind.
pub fn progress(scene: &str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} steps, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(scene.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// Says why a world has left the GPU that it was on.
pub fn fallback(before: &Backend, now: &Backend) {
    if let Some(reason) = now.fallback_reason().filter(|_| before.is_gpu()) {
        note(format_args!("using the CPU, as {reason}"));
    }
}

pub fn backend_name(backend: &Backend) -> &'static str {
    if backend.is_gpu() { "gpu" } else { "cpu" }
}

/// The back end, for people.
pub fn place(adapter: Option<&str>, threads: usize) -> String {
    match adapter {
        Some(adapter) => format!("gpu ({adapter})"),
        None => format!("cpu ({threads} thread{})", if threads == 1 { "" } else { "s" }),
    }
}

/// Milliseconds for each of this many steps.
pub fn ms_each(total: Duration, steps: u64) -> f64 {
    total.as_secs_f64() * 1e3 / steps.max(1) as f64
}
