//! Sends tasks to a worker process, kills it when its time is up, and starts a new one when needed.

use super::budget::Budget;
use super::plan::Arguments;
use super::task::{Reply, Status, Task};
use crate::{Outcome, output};
use serde::de::{DeserializeOwned, IgnoredAny};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// A task is not started with less time than this, s.
const MIN_SECONDS: f64 = 0.25;
/// How long to wait for a worker to exit, since one that is stuck in a driver may never do so.
const EXIT_WAIT: Duration = Duration::from_millis(500);
/// The start of the message that Rust prints when an allocation fails.
const ALLOCATION_FAILURE: &str = "memory allocation of";

pub struct Supervisor {
    command: Command,
    worker: Option<Worker>,
    /// The time budget of the whole run.
    budget: Budget,
    /// Whether compiling all kernels has succeeded before, in which case each new worker compiles them first.
    compiles: bool,
    /// The last task's duration, excluding any compilation before it.
    pub last_seconds: f64,
}

struct Worker {
    process: Child,
    messages: Receiver<Message>,
    has_kernels: bool,
}

enum Message {
    Reply(Reply),
    OutOfMemory,
}

impl Supervisor {
    pub fn new(arguments: &Arguments, budget: Budget) -> Outcome<Self> {
        let program = std::env::current_exe().map_err(|error| format!("cannot find this program's file: {error}"))?;
        let mut command = Command::new(program);
        command.args(["report", "--worker"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(arguments.threads.map(|threads| format!("--threads={threads}")));
        command.args(arguments.rehearse.iter().map(|fault| format!("--rehearse={fault}")));
        Ok(Self { command, worker: None, budget, compiles: false, last_seconds: 0.0 })
    }

    /// Runs a task, stopping it after `limit` seconds or when the run's budget ends.
    pub fn run<T: DeserializeOwned>(&mut self, task: &Task, limit: f64) -> Status<T> {
        // Compile separately, or a slow compiler would use up the task's time and get this worker killed too.
        let is_new = !self.worker.as_ref().is_some_and(|worker| worker.has_kernels);
        if is_new && self.compiles && task.needs_kernels() && limit >= MIN_SECONDS {
            let status = self.run_alone::<IgnoredAny>(&Task::CompileAll, self.budget.left() - limit);
            self.compiles = status.result().is_some();
        }
        let start = Instant::now();
        let status = self.run_alone(task, limit.min(self.budget.left()));
        self.last_seconds = start.elapsed().as_secs_f64();
        status
    }

    fn run_alone<T: DeserializeOwned>(&mut self, task: &Task, limit: f64) -> Status<T> {
        if limit < MIN_SECONDS {
            return Status::left_out("no time was left");
        }
        output::note(task);
        let failed = |error| Status::Failed { reason: format!("the worker process could not be reached: {error}") };
        let reply = self.ask(task, limit).unwrap_or_else(failed);
        let status = reply.and_then(|value| match serde_json::from_value(value) {
            Ok(result) => Status::Done { result },
            Err(error) => Status::Failed { reason: format!("its result is not valid: {error}") },
        });
        if let Err(why) = status.explained() {
            output::note(why);
        }
        status
    }

    fn ask(&mut self, task: &Task, limit: f64) -> io::Result<Status<serde_json::Value>> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&mut self.command), Ok)?;
        let line = serde_json::to_string(task)? + "\n";
        // If the worker has exited, the wait below reports how.
        _ = worker.process.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
        Ok(match worker.messages.recv_timeout(Duration::from_secs_f64(limit)) {
            Ok(Message::Reply(Reply { status, needs_restart })) => {
                worker.has_kernels |= matches!((task, &status), (Task::CompileAll, Status::Done { .. }));
                self.compiles |= worker.has_kernels;
                self.worker = (!needs_restart).then_some(worker);
                status
            }
            Ok(Message::OutOfMemory) => Status::TooLarge { reason: "the host is out of memory".into() },
            Err(RecvTimeoutError::Timeout) => Status::TimedOut { reason: format!("it was stopped after {limit:.1} s") },
            Err(RecvTimeoutError::Disconnected) => {
                let how = worker.exit_status().map_or(String::new(), |status| format!(" ({status})"));
                Status::Failed { reason: format!("the worker process ended{how}") }
            }
        })
    }
}

impl Worker {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (sender, messages) = mpsc::channel();
        let mut process = command.spawn()?;
        let (replies, errors, error_sender) = (process.stdout.take(), process.stderr.take(), sender.clone());
        // Some drivers print to standard output, so lines that are not replies are ignored.
        for_each_line(replies, move |line| _ = serde_json::from_str(line).map(|it| sender.send(Message::Reply(it))));
        for_each_line(errors, move |line| {
            _ = writeln!(io::stderr().lock(), "{line}");
            if line.starts_with(ALLOCATION_FAILURE) {
                _ = error_sender.send(Message::OutOfMemory);
            }
        });
        Ok(Self { process, messages, has_kernels: false })
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.process.try_wait() {
                Ok(None) if start.elapsed() < EXIT_WAIT => thread::sleep(EXIT_WAIT / 100),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill();
        self.exit_status();
    }
}

/// Reads lines on a new thread until the pipe closes.
fn for_each_line(pipe: Option<impl Read + Send + 'static>, mut take: impl FnMut(&str) + Send + 'static) {
    let lines = pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n').map_while(Result::ok));
    thread::spawn(move || lines.for_each(|line| take(&String::from_utf8_lossy(&line))));
}
