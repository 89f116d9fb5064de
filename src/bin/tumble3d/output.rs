//! Results go to standard output; progress and messages go to standard error.

use crate::{Outcome, atomic_file::AtomicFile};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use std::io::{self, Write};
use std::{collections::HashMap, fmt::Display, path::Path, time::Duration};
use tumble3d::{Backend, io::Warning};

/// Prints a result. Unlike `println!`, it does not panic on a closed pipe.
pub fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout().lock(), "{}", printable(text))?)
}

/// Escapes the control characters that a terminal would act on, which may come from a file's name.
fn printable(text: impl Display) -> String {
    let escaped = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() };
    text.to_string().chars().map(escaped).collect()
}

pub fn json(value: &impl Serialize) -> Outcome {
    Ok(writeln!(io::stdout().lock(), "{}", serde_json::to_string(value)?)?)
}

pub fn file(path: &Path, contents: impl AsRef<[u8]>) -> Outcome {
    let mut file = AtomicFile::create(path)?;
    file.write(contents.as_ref())?;
    Ok(file.finish()?)
}

/// Begins a file that is written throughout the run. Ctrl-C removes the unfinished part.
pub fn long_file(path: &Path) -> Outcome<AtomicFile> {
    let file = AtomicFile::create(path)?;
    if let Some(part) = file.temporary().map(Path::to_owned) {
        ctrlc::set_handler(move || {
            let _ = std::fs::remove_file(&part);
            // Die of the signal, so that a shell's loop stops too.
            let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT);
        })?;
    }
    Ok(file)
}

pub fn note(text: impl Display) {
    // If standard error fails, there is nowhere to report it.
    let _ = writeln!(io::stderr().lock(), "tumble3d: {}", printable(text));
}

/// Prints the first few warnings of each kind and counts the rest, since thousands of nodes may have the same problem.
pub fn warnings(warnings: &[Warning]) {
    const EACH: usize = 10;
    let mut counts = HashMap::new();
    for warning in warnings {
        // The last three words identify the kind of warning, since they name no node.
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

/// A progress bar that is drawn only on a terminal, and cleared when it finishes.
pub fn progress(scene: &str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} steps, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(printable(scene))
        .with_finish(ProgressFinish::AndClear)
}

/// Prints the reason if a world has fallen back from the GPU to the CPU.
pub fn fallback(before: &Backend, now: &Backend) {
    if let Some(reason) = now.fallback_reason().filter(|_| before.is_gpu()) {
        note(format_args!("using the CPU, as {reason}"));
    }
}

pub fn backend_name(backend: &Backend) -> &'static str {
    if backend.is_gpu() { "gpu" } else { "cpu" }
}

/// A readable description of the back end.
pub fn backend_label(adapter: Option<&str>, threads: usize) -> String {
    match adapter {
        Some(adapter) => format!("gpu ({adapter})"),
        None => format!("cpu ({threads} thread{})", if threads == 1 { "" } else { "s" }),
    }
}

/// Mean milliseconds per step.
pub fn ms_each(total: Duration, steps: u64) -> f64 {
    total.as_secs_f64() * 1e3 / steps.max(1) as f64
}
