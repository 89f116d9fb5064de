//! Times start-up: opening the GPU, starting a first world, and compiling the remaining kernels.

use super::budget::Budget;
use super::device::{self, Adapter, CompiledKernel};
use super::privacy;
use super::supervisor::Supervisor;
use super::task::{Status, Task};
use crate::Outcome;
use serde::{Deserialize, Serialize};
use std::time::Instant;
use tumble3d::scenes::Scene;
use tumble3d::{Backend, World};

pub const SCENE: &str = "wall:20";
/// The fraction of the remaining time that each start-up task may use. It is large, as later tasks need the kernels.
const TIME_FRACTION: f64 = 0.5;

#[derive(Serialize)]
pub struct Startup {
    pub open_s: f64,
    pub first_world: Status<FirstWorld>,
    pub all_kernels: Status<AllKernels>,
}

#[derive(Serialize, Deserialize)]
pub struct FirstWorld {
    pub kernel_count: usize,
    pub compile_s: f64,
    /// Some drivers defer most compilation until a kernel first runs.
    pub first_step_s: f64,
}

#[derive(Serialize, Deserialize)]
pub struct AllKernels {
    /// The time to compile the kernels that the first world did not need.
    pub compile_s: f64,
    /// Every kernel, slowest to compile first.
    pub kernels: Vec<CompiledKernel>,
}

/// The adapter and the seconds taken to open it, or the reason that there is none.
type Opening = Result<(Adapter, f64), String>;

/// Having no GPU is not a failure, so the adapter's status is then `LeftOut`.
pub fn measure(worker: &mut Supervisor, budget: &Budget) -> (Status<Adapter>, Option<Startup>) {
    let mut open_s = None;
    let adapter = worker.run(&Task::Open, TIME_FRACTION * budget.left()).and_then(|opening: Opening| match opening {
        Ok((result, seconds)) => {
            open_s = Some(seconds);
            Status::Done { result }
        }
        Err(reason) => Status::LeftOut { reason },
    });
    let startup = open_s.map(|open_s| Startup {
        open_s,
        first_world: worker.run(&Task::FirstWorld, TIME_FRACTION * budget.left()),
        all_kernels: worker.run(&Task::CompileAll, TIME_FRACTION * budget.left()),
    });
    (adapter, startup)
}

pub fn open(open_gpu: impl FnOnce() -> tumble3d::Result<Backend>) -> Opening {
    let start = Instant::now();
    let gpu = open_gpu().map_err(|error| privacy::scrub(&error.to_string()))?;
    let seconds = start.elapsed().as_secs_f64();
    Ok((device::adapter(&gpu).ok_or("the back end has no device")?, seconds))
}

pub fn first_world(gpu: &Backend) -> Outcome<FirstWorld> {
    let mut world = World::on(gpu);
    Scene::named(SCENE)?.add_to(&mut world)?;
    let compile_s = seconds_for(|| device::compile_for(&mut world))?;
    let first_step_s = seconds_for(|| world.step().and_then(|()| world.wait()))?;
    Ok(FirstWorld { kernel_count: device::compiled_kernels(gpu).len(), compile_s, first_step_s })
}

pub fn compile_all(gpu: &Backend) -> Outcome<AllKernels> {
    let compile_s = seconds_for(|| device::compile_all(gpu))?;
    let mut kernels = device::compiled_kernels(gpu);
    kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    Ok(AllKernels { compile_s, kernels })
}

fn seconds_for(work: impl FnOnce() -> tumble3d::Result<()>) -> Outcome<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}
