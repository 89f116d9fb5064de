//! `tumble3d bench`: times each phase of a step.

use crate::args::Options;
use crate::source::{Running, Source};
use crate::{Outcome, output};
use indicatif::ProgressBar;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::time::Duration;
use tumble3d::{Backend, BodyKind, Phase, World};

const STANDARD: &[&str] = &[
    "wall:100",
    "pyramid:15",
    "walls:196",
    "pile:1000",
    "mixed:2000",
    "terrain:2000",
    "crowd:500",
    "net:100",
    "ragdolls:200",
    "wreck:2000",
    "traffic:1000",
    "hair:10000",
];

#[derive(Serialize)]
struct Report<'a> {
    scene: &'a str,
    backend: &'static str,
    adapter: Option<&'a str>,
    threads: usize,
    steps: u64,
    sleep: bool,
    solver: &'static str,
    contact: &'static str,
    body_count: usize,
    /// Awake bodies in the last step. `awake_mean` is the mean over the timed steps.
    awake_count: usize,
    awake_mean: f64,
    /// The awake bodies of the last step, by their island's substeps.
    bodies_by_substeps: BTreeMap<u32, usize>,
    contact_count: usize,
    bone_count: usize,
    ms_per_step: f64,
    ms_p99: f64,
    /// Mean time per phase. A GPU without timestamp queries reports only `springs`.
    #[serde(serialize_with = "in_order")]
    phases_ms: Vec<(&'static str, f64)>,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dispatches: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_read_back: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_moved: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replays: Option<u64>,
}

fn in_order<S: Serializer>(entries: &[(&'static str, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().copied())
}

pub fn bench(names: &[String], options: &Options) -> Outcome {
    let scenes = options.setup.scenes(names, STANDARD)?;
    let backend = options.setup.open_backend(scenes.iter().map(|(_, source)| source))?;
    for (i, (name, scene)) in scenes.iter().enumerate() {
        let report = measure(name, scene, &backend, options)?;
        if options.setup.json {
            output::json(&report)?;
            continue;
        }
        if i == 0 {
            let label = output::backend_label(report.adapter, report.threads);
            let phases: String = report.phases_ms.iter().map(|(phase, _)| format!("{phase:>9}")).collect();
            let sleep = if report.sleep { "on, so the times are of the bodies awake (see --no-sleep)" } else { "off" };
            output::line(format_args!("{} steps on the {label}; times in ms a step", options.steps))?;
            output::line(format_args!("Sleep is {sleep}. The count of those awake is the mean."))?;
            output::line(format_args!(
                "scene            bodies    awake contacts    bones     MiB     mean      p99{phases}"
            ))?;
        }
        let Report { body_count, awake_mean, contact_count, bone_count, ms_per_step, ms_p99, .. } = report;
        let mib = report.bytes as f64 / f64::from(1 << 20);
        let phases: String = report.phases_ms.iter().map(|(_, ms)| format!("{ms:>9.3}")).collect();
        output::line(format_args!(
            "{name:<14}{body_count:>9}{awake_mean:>9.0}{contact_count:>9}{bone_count:>9}{mib:>8.1}\
             {ms_per_step:>9.3}{ms_p99:>9.3}{phases}"
        ))?;
    }
    Ok(())
}

fn measure<'a>(name: &'a str, source: &Source, backend: &'a Backend, options: &Options) -> Outcome<Report<'a>> {
    let (mut world, mut play) = options.setup.world(backend, source)?;
    let scene = source.scene();
    let timings = Timings::of(&mut world, &mut play, options.steps, &output::progress(name, options.steps))?;
    let (stats, gpu) = (world.stats(), world.backend().is_gpu());
    let springs = play.springs().map(|springs| springs.stats()).unwrap_or_default();
    let springs_ms = ("springs", output::ms_each(timings.springs, options.steps));
    Ok(Report {
        scene: name,
        backend: output::backend_name(world.backend()),
        adapter: backend.adapter().filter(|_| gpu),
        threads: options.setup.thread_count(),
        steps: options.steps,
        sleep: world.settings().sleep,
        solver: crate::solving::solver_name(world.settings().solver),
        contact: crate::solving::contact_name(&world.settings()),
        body_count: scene.bodies.iter().filter(|body| body.kind != BodyKind::Static).count() + scene.characters.len(),
        awake_count: stats.awake,
        awake_mean: timings.awake as f64 / options.steps.max(1) as f64,
        bodies_by_substeps: stats.substeps().into_iter().collect(),
        contact_count: stats.contacts,
        bone_count: springs.bones,
        ms_per_step: output::ms_each(timings.steps.iter().sum(), options.steps),
        ms_p99: timings.percentile_ms(99),
        phases_ms: timings.phases_ms().into_iter().chain([springs_ms]).collect(),
        bytes: stats.bytes + springs.bytes,
        dispatches: gpu.then_some(stats.dispatches + springs.dispatches),
        bytes_read_back: gpu.then_some(stats.bytes_read_back),
        bytes_moved: gpu.then_some(stats.bytes_moved),
        replays: gpu.then_some(stats.replays),
    })
}

/// The times of a run of steps, waiting for each to finish.
pub struct Timings {
    /// Each step's wall time, fastest first.
    steps: Vec<Duration>,
    /// This field and the next two are sums over the steps.
    phases: Vec<Option<Duration>>,
    springs: Duration,
    awake: u64,
}

impl Timings {
    pub fn of(world: &mut World, play: &mut Running, steps: u64, bar: &ProgressBar) -> Outcome<Self> {
        let phases = vec![Some(Duration::ZERO); Phase::ALL.len()];
        let mut timings = Self { steps: Vec::new(), phases, springs: Duration::ZERO, awake: 0 };
        for _ in 0..steps {
            let (total, springs) = play.timed_step(world)?;
            timings.steps.push(total);
            timings.springs += springs;
            let stats = world.stats();
            timings.awake += stats.awake as u64;
            for (total, &phase) in timings.phases.iter_mut().zip(Phase::ALL) {
                *total = total.zip(stats.time(phase)).map(|(total, time)| total + time);
            }
            bar.inc(1);
        }
        timings.steps.sort_unstable();
        Ok(timings)
    }

    pub fn percentile_ms(&self, percent: usize) -> f64 {
        let rank = (self.steps.len() * percent).div_ceil(100).saturating_sub(1);
        output::ms_each(self.steps.get(rank).copied().unwrap_or_default(), 1)
    }

    /// Each phase's mean time. Empty on a GPU without timestamp queries.
    pub fn phases_ms(&self) -> Vec<(&'static str, f64)> {
        let totals = Phase::ALL.iter().zip(&self.phases).filter_map(|(phase, total)| Some((phase.name(), (*total)?)));
        totals.map(|(phase, total)| (phase, output::ms_each(total, self.steps.len() as u64))).collect()
    }
}
