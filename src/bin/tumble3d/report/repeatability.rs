//! Runs each scene twice on each back end, with different timing, and compares the state hashes.

use super::budget::{self, Budget};
use super::plan::Plan;
use super::supervisor::Supervisor;
use super::task::{Side, Status, Task};
use crate::args::Setup;
use crate::source::Source;
use crate::{Outcome, bones};
use serde::{Deserialize, Serialize};
use std::time::Instant;
use tumble3d::Backend;
use tumble3d::scenes::Scene;

#[derive(Serialize)]
pub struct Repetition {
    pub scene: String,
    pub backend: Side,
    #[serde(flatten)]
    pub status: Status<Runs>,
}

#[derive(Serialize, Deserialize)]
pub struct Runs {
    pub repeats: bool,
    pub steps: u64,
    /// More than `steps` if the time ran out.
    pub steps_wanted: u64,
    pub state_hashes: [String; 2],
}

pub fn test_all(worker: &mut Supervisor, plan: &Plan, has_gpu: bool, budget: &Budget) -> Vec<Repetition> {
    let sides = Side::all(has_gpu);
    // The CPU goes first: it usually finishes early, which leaves its spare time to the GPU.
    let tests: Vec<_> =
        sides.iter().rev().flat_map(|&side| plan.repeated_scenes.iter().map(move |it| (it, side))).collect();
    let test = |(done, &(scene, side)): (usize, &(&String, Side))| {
        let left = budget.left();
        let seconds = left / (tests.len() - done + 1) as f64;
        let task = Task::Repeat { scene: scene.clone(), side, steps: plan.steps, seconds };
        Repetition { scene: scene.clone(), backend: side, status: worker.run(&task, budget::limit(seconds, left)) }
    };
    tests.iter().enumerate().map(test).collect()
}

/// The first run uses one thread and waits for each step. The second uses several threads and queues its steps.
pub fn repeat(name: &str, backend: &Backend, setup: &Setup, steps_wanted: u64, seconds: f64) -> Outcome<Runs> {
    let source = Source::BuiltIn(Scene::named(name)?);
    let with_threads = |threads: usize| match backend.is_gpu() {
        true => Ok(backend.clone()),
        false => Setup { threads: threads.try_into().ok(), ..setup.clone() }.cpu(),
    };
    let (mut world, mut play) = setup.world(&with_threads(1)?, &source)?;
    // The first step is not timed, since a driver may still be compiling in it.
    play.timed_step(&mut world)?;
    let (start, mut steps) = (Instant::now(), 1);
    while steps < steps_wanted && start.elapsed().as_secs_f64() < 0.5 * seconds {
        play.timed_step(&mut world)?;
        steps += 1;
    }
    let first = bones::state_hash(&world, &play)?;

    let (mut world, mut play) = setup.world(&with_threads(setup.thread_count().max(2))?, &source)?;
    (0..steps).try_for_each(|_| play.drive(&mut world).and_then(|()| world.step()))?;
    let second = bones::state_hash(&world, &play)?;
    let state_hashes = [first, second].map(|it| format!("{it:016x}"));
    Ok(Runs { repeats: first == second, steps, steps_wanted, state_hashes })
}
