//! Times one scene on one back end.

use super::device;
use crate::bench::Timings;
use crate::source::{Running, Source};
use crate::{Outcome, output};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyKind, Phase, World};

/// Each of the three measurements takes at least this many steps.
const MIN_STEPS: u64 = 3;
/// Queued steps are timed in this many batches, with one wait at the end of each.
const BATCHES: u64 = 3;
/// Steps per measurement are capped: a pile changes as it settles, so a fast back end must not get far ahead.
const MAX_STEPS: u64 = 100;
/// The total number of steps after the warm-up, however slow they are.
pub const MIN_TIMED_STEPS: u64 = (BATCHES + 2) * MIN_STEPS;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    pub contact_count: usize,
    pub bytes: u64,
    /// The time to build the world and warm it up, excluding kernel compilation.
    pub setup_s: f64,
    /// Wall time per step with steps queued as in a game, from the median batch.
    pub ms_per_step: f64,
    /// Median wall time per step when waiting for each.
    pub ms_waited: f64,
    /// The sum of the phase times. `None` on a GPU without timestamp queries.
    pub ms_in_phases: Option<f64>,
    pub phases_ms: Map<String, Value>,
    pub dispatches: u32,
    /// Replays during the timed steps.
    pub replays: u64,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub phase: String,
    pub name: String,
    /// This field and `ms` are means per step.
    pub dispatches: f64,
    pub ms: f64,
}

pub fn measure(name: &str, backend: &Backend, warm_up_steps: u32, seconds: f64) -> Outcome<Sample> {
    let start = Instant::now();
    let (mut world, mut play, bodies) = build(name, backend)?;
    let building = start.elapsed();
    device::compile_for(&mut world)?;
    let start = Instant::now();
    (1..warm_up_steps).try_for_each(|_| world.step())?;
    world.wait()?;
    let (step, _) = play.timed_step(&mut world)?;
    let setup_s = (building + start.elapsed()).as_secs_f64();

    let steps = ((seconds / (BATCHES + 2) as f64 / step.as_secs_f64()) as u64).clamp(MIN_STEPS, MAX_STEPS);
    let replays_before = world.stats().replays;
    let ms_per_step = time_in_flight(&mut world, steps)?;
    let waited = Timings::of(&mut world, &mut play, steps, &ProgressBar::hidden())?;
    let stats = world.stats();
    // A device that skips its work would otherwise look fast.
    if stats.awake != bodies || stats.contacts == 0 {
        return Err(format!("it moved {} of {bodies} bodies, with {} contacts", stats.awake, stats.contacts).into());
    }
    let phases = waited.phases_ms();
    Ok(Sample {
        contact_count: stats.contacts,
        bytes: stats.bytes,
        setup_s,
        ms_per_step,
        ms_waited: waited.percentile_ms(50),
        ms_in_phases: phases.iter().map(|(_, ms)| *ms).reduce(|sum, ms| sum + ms),
        phases_ms: phases.into_iter().map(|(phase, ms)| (phase.into(), ms.into())).collect(),
        dispatches: stats.dispatches,
        replays: stats.replays - replays_before,
        kernels: if backend.is_gpu() { time_kernels(&mut world, steps)? } else { Vec::new() },
    })
}

/// Builds the world and counts its dynamic bodies. The scene description is freed before the first step.
fn build(name: &str, backend: &Backend) -> Outcome<(World, Running, usize)> {
    let source = Source::BuiltIn(Scene::named(name)?);
    let mut world = World::on(backend);
    world.set_settings(world.settings().sleep(false))?;
    let play = source.start(&mut world)?;
    Ok((world, play, source.scene().bodies.iter().filter(|body| body.kind == BodyKind::Dynamic).count()))
}

fn time_in_flight(world: &mut World, steps: u64) -> Outcome<f64> {
    let batch = |_| {
        let start = Instant::now();
        (0..steps).try_for_each(|_| world.step())?;
        world.wait().map(|()| start.elapsed())
    };
    let mut batches = (0..BATCHES).map(batch).collect::<Result<Vec<Duration>, _>>()?;
    batches.sort_unstable();
    Ok(output::ms_each(batches[batches.len() / 2], steps))
}

/// Per-kernel timing slows the step, so call this last. The result is empty without timestamp queries.
fn time_kernels(world: &mut World, steps: u64) -> Outcome<Vec<Kernel>> {
    device::time_kernels(world);
    let mut totals: Vec<(Phase, &str, u32, Duration)> = Vec::new();
    for _ in 0..steps {
        world.step()?;
        world.wait()?;
        for kernel in world.stats().kernel_times() {
            match totals.iter_mut().find(|(phase, name, ..)| (*phase, *name) == (kernel.phase, kernel.name)) {
                Some((.., count, time)) => (*count, *time) = (*count + kernel.dispatches, *time + kernel.time),
                None => totals.push((kernel.phase, kernel.name, kernel.dispatches, kernel.time)),
            }
        }
    }
    let mean = |(phase, name, dispatches, time): (Phase, &str, u32, Duration)| Kernel {
        phase: phase.name().into(),
        name: name.into(),
        dispatches: f64::from(dispatches) / steps as f64,
        ms: output::ms_each(time, steps),
    };
    Ok(totals.into_iter().map(mean).collect())
}
