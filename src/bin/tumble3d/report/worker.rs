//! The worker process that runs the worlds. It reads tasks from standard input, and keeps its GPU open between them.

use super::plan::Arguments;
use super::task::{Reply, Side, Status, Task};
use super::{device, privacy, repeatability, sample, startup};
use crate::args::Options;
use crate::source::Source;
use crate::{Outcome, check, output};
use clap::Parser;
use serde::Serialize;
use serde_json::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{error::Error, io, process, sync::mpsc, thread};
use tumble3d::Backend;
use tumble3d::scenes::Scene;
use tumble3d::{GpuError, GpuErrorKind};

struct Worker {
    /// The default options of the other commands.
    options: Options,
    cpu: Backend,
    gpu: Option<Backend>,
}

#[derive(Parser)]
struct Defaults {
    #[command(flatten)]
    options: Options,
}

pub fn serve(arguments: &Arguments) -> Outcome {
    let mut options = Defaults::parse_from(["report"]).options;
    options.setup.threads = arguments.threads;
    let mut worker = Worker { cpu: options.setup.cpu()?, options, gpu: None };
    for line in input_lines() {
        let task: Task = serde_json::from_str(&line)?;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            worker.rehearse(&task, &arguments.rehearse)?;
            worker.perform(&task)
        }));
        let needs_restart = outcome.is_err() || worker.gpu.as_ref().is_some_and(Backend::is_lost);
        let status = match outcome {
            Ok(Ok(result)) => Status::Done { result },
            Ok(Err(error)) => status_of(&*error),
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Status::Failed { reason: privacy::scrub(&format!("it panicked: {}", message.unwrap_or("no message"))) }
            }
        };
        // The empty line terminates any partial line that a driver has printed.
        output::line("")?;
        output::json(&Reply { status, needs_restart })?;
    }
    Ok(())
}

/// Exits the process when its input closes, even during a task, so that it never outlives a killed supervisor.
fn input_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        process::exit(0)
    });
    lines
}

fn status_of(error: &(dyn Error + 'static)) -> Status<Value> {
    let reason = privacy::scrub(&error.to_string());
    match error.downcast_ref() {
        Some(tumble3d::Error::DeviceLimit { .. }) => Status::TooLarge { reason },
        Some(tumble3d::Error::Gpu(why)) if why.kind == GpuErrorKind::OutOfMemory => Status::TooLarge { reason },
        _ => Status::Failed { reason },
    }
}

/// Converts through text, so that an `f32` keeps its short decimal form.
fn value(result: impl Serialize) -> Outcome<Value> {
    Ok(serde_json::from_str(&serde_json::to_string(&result)?)?)
}

impl Worker {
    fn backend(&mut self, side: Side) -> tumble3d::Result<Backend> {
        if side == Side::Cpu {
            return Ok(self.cpu.clone());
        }
        let gpu = self.gpu.take().map_or_else(Backend::gpu, Ok)?;
        Ok(self.gpu.insert(gpu).clone())
    }

    fn perform(&mut self, task: &Task) -> Outcome<Value> {
        self.gpu.iter().for_each(device::free_dropped_buffers);
        match *task {
            Task::Open => value(startup::open(|| self.backend(Side::Gpu))),
            Task::FirstWorld => value(startup::first_world(&self.backend(Side::Gpu)?)?),
            Task::CompileAll => value(startup::compile_all(&self.backend(Side::Gpu)?)?),
            Task::CrossCheck { ref scene, steps } => {
                let (gpu, source) = (self.backend(Side::Gpu)?, Source::BuiltIn(Scene::named(scene)?));
                self.options.steps = steps;
                value(check::compare(scene, &source, &gpu, &self.cpu, &self.options)?)
            }
            Task::Repeat { ref scene, side, steps, seconds } => {
                value(repeatability::repeat(scene, &self.backend(side)?, &self.options.setup, steps, seconds)?)
            }
            Task::Time { ref scene, side, warm_up_steps, seconds } => {
                value(sample::measure(scene, &self.backend(side)?, warm_up_steps, seconds)?)
            }
        }
    }

    /// Injects the fault that `--rehearse` names for the task's scene.
    fn rehearse(&mut self, task: &Task, faults: &[String]) -> Outcome {
        let fault = task.scene().and_then(|name| faults.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')));
        match fault {
            None => Ok(()),
            Some("error") => Err(format!("a rehearsed error in {}", std::env::current_dir()?.display()).into()),
            Some("limit") => Err(tumble3d::Error::Gpu(GpuError::new(
                GpuErrorKind::OutOfMemory,
                "it is out of memory, in a rehearsal",
            ))
            .into()),
            Some("panic") => panic!("a rehearsed panic"),
            Some("crash") => process::exit(3),
            Some("hang") => loop {
                thread::park();
            },
            Some("loss") => self.backend(Side::Gpu).map(|gpu| device::destroy(&gpu)).map_err(Into::into),
            Some(other) => Err(format!("there is no fault named {other:?} to rehearse").into()),
        }
    }
}
