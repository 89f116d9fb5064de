//! One engine's run of one scene, in a child process that steps only when it is told to.
//!
//! The child writes an empty line when it is ready. It answers each line that it reads with an empty line after a slice
//! of steps, and with its [`Figures`] in JSON once no steps are left.

use crate::Outcome;
use crate::engines::Engine;
use serde::{Deserialize, Deserializer, Serialize};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;
use tumble3d::rayon::ThreadPoolBuilder;
use tumble3d::scenes::{Measures, Meter, Scene};

/// Steps per turn: few enough to spread noise evenly, and enough that the first step's cold caches hardly matter.
pub const SLICE: u32 = 20;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub scene: &'a str,
    pub threads: u32,
    pub steps: u32,
}

impl Job<'_> {
    pub fn slices(self) -> u32 {
        self.steps.div_ceil(SLICE)
    }
}

/// One run's timings and quality measures. The measures are in SI units.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    pub engine: Engine,
    pub ms_per_step: f64,
    pub ms_p99: f64,
    /// The 99th-percentile step time divided by the mean, in the second half of the run, when the scene is under way.
    pub unevenness: f64,
    #[serde(deserialize_with = "null_as_nan")]
    pub sag: f32,
    #[serde(deserialize_with = "null_as_nan")]
    pub drift: f32,
    #[serde(deserialize_with = "null_as_nan")]
    pub unrest: f32,
    #[serde(deserialize_with = "null_as_nan")]
    pub rebound: f32,
    #[serde(deserialize_with = "null_as_nan")]
    pub gap: f32,
}

/// A scene that blew up has measures that JSON can only write as null.
fn null_as_nan<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f32::NAN))
}

/// The main loop of the child process.
pub fn serve(engine: Engine, job: Job<'_>) -> Outcome {
    let scene = Scene::named(job.scene)?;
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(job.threads as usize).build()?);
    // Box3D's caller is one of its workers. Calling from inside the pool saves the other engines a thread switch too.
    pool.install(|| {
        let mut world = engine.load(&scene, &pool)?;
        let mut meter = Meter::new(&scene, job.steps.into());
        let mut times = Vec::new();
        for step in 0..job.steps {
            if step % SLICE == 0 {
                await_turn()?;
            }
            let start = Instant::now();
            world.step()?;
            times.push(1e3 * start.elapsed().as_secs_f64());
            world.record(&mut meter)?;
        }
        await_turn()?;
        let [(ms_per_step, ms_p99), (late_mean, late_p99)] = [&times, &times[times.len() / 2..]].map(mean_and_p99);
        let Measures { sag, drift, unrest, rebound, gap, .. } = meter.measures();
        let figures =
            Figures { engine, ms_per_step, ms_p99, unevenness: late_p99 / late_mean, sag, drift, unrest, rebound, gap };
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&figures)?)?)
    })
}

fn mean_and_p99(times: &[f64]) -> (f64, f64) {
    let mut times = times.to_vec();
    times.sort_unstable_by(f64::total_cmp);
    (times.iter().sum::<f64>() / times.len() as f64, times[(times.len() * 99).div_ceil(100) - 1])
}

fn await_turn() -> Outcome {
    writeln!(io::stdout())?;
    match io::stdin().read_line(&mut String::new())? {
        0 => Err("the comparison ended before this engine's run did".into()),
        _ => Ok(()),
    }
}

/// The parent's handle to a child process.
pub struct Worker {
    engine: Engine,
    child: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    /// Returns once the scene is set up, so that the set-up does not overlap any timing.
    pub fn start(program: &Path, engine: Engine, job: Job<'_>) -> Outcome<Self> {
        let mut child = Command::new(program)
            .args([job.scene, "--worker", engine.name()])
            .args(["--threads", &job.threads.to_string(), "--steps", &job.steps.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        let (orders, answers) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let mut worker = Self { engine, child, orders, answers: BufReader::new(answers) };
        worker.answer()?;
        Ok(worker)
    }

    pub fn advance(&mut self) -> Outcome {
        self.ask().map(drop)
    }

    pub fn finish(mut self) -> Outcome<Figures> {
        Ok(serde_json::from_str(&self.ask()?)?)
    }

    fn ask(&mut self) -> Outcome<String> {
        writeln!(self.orders).map_err(|error| format!("{} stopped early ({error})", self.engine.name()))?;
        self.answer()
    }

    fn answer(&mut self) -> Outcome<String> {
        let mut line = String::new();
        match self.answers.read_line(&mut line)? {
            0 => Err(format!("{} stopped early ({})", self.engine.name(), self.child.wait()?).into()),
            _ => Ok(line),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The child must exit before the next timing. These calls fail only if it already has.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
