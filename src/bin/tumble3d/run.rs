//! `tumble3d run`: simulates without a window and prints a summary.

use crate::args::Options;
use crate::atomic_file::AtomicFile;
use crate::bones::{self, Bone};
use crate::diagnosis::Diagnosis;
use crate::source::{Running, Source, is_same_file};
use crate::{Outcome, output, saved, solving};
use serde::Serialize;
use std::path::Path;
use std::time::Duration;
use tumble3d::scenes::Meter;
use tumble3d::{BodyHandle, BodyKind, World};

#[derive(Serialize)]
struct Report<'a> {
    scene: &'a str,
    backend: &'static str,
    adapter: Option<&'a str>,
    steps: u64,
    ms_per_step: f64,
    state_hash: String,
    measures: Measures,
    bodies: Vec<Body>,
    bone_count: usize,
    springs_ms: f64,
    bones: Vec<Bone>,
    solver: &'static str,
    contact: &'static str,
    diagnosis: Option<Diagnosis>,
}

#[derive(Serialize)]
struct Measures {
    sag_mm: f32,
    drift_mm: f32,
    unrest_mm_s: f32,
    rebound_m_s: f32,
    joint_gap_mm: f32,
}

#[derive(Serialize)]
struct Body {
    name: String,
    position: [f32; 3],
    rotation: [f32; 4],
    linear_velocity: [f32; 3],
    angular_velocity: [f32; 3],
    asleep: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<String>,
}

#[derive(Serialize)]
struct TraceLine {
    step: u64,
    bodies: Vec<Body>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bones: Vec<Bone>,
}

pub fn run(name: &str, trace: Option<&Path>, save: Option<&Path>, diagnose: bool, options: &Options) -> Outcome {
    let source = Source::open(name, &options.setup)?;
    trace.map(|path| source.check_output(path)).transpose()?;
    save.map(|path| check_save(path, &source, trace)).transpose()?;
    let mut trace = trace.map(output::long_file).transpose()?;
    let backend = options.setup.open_backend([&source])?;
    let (mut world, mut play) = options.setup.world(&backend, &source)?;
    let backend = world.backend().clone();
    let handles: Vec<_> = world.handles().filter(|&body| world.kind(body) != Ok(BodyKind::Static)).collect();

    let mut meter = Meter::new(source.scene(), options.steps);
    let (mut time, mut springs_time) = (Duration::ZERO, Duration::ZERO);
    let bar = output::progress(name, options.steps);
    for step in 1..=options.steps {
        let (total, springs) = play.timed_step(&mut world)?;
        (time, springs_time) = (time + total, springs_time + springs);
        meter.record_world(&world)?;
        if let Some(trace) = &mut trace {
            let line = TraceLine { step, bodies: bodies(&world, &play, &handles)?, bones: bones::list(&play)? };
            let line = serde_json::to_string(&line)?;
            trace.write((line + "\n").as_bytes())?;
        }
        bar.inc(1);
    }
    drop(bar);
    output::fallback(&backend, world.backend());
    trace.map(AtomicFile::finish).transpose()?;
    if let Some(path) = save {
        saved::snapshot(&source, &world, &play)?.save(path)?;
    }

    let measures = meter.measures();
    let name_of = |body| Some(body_name(&play, handles.binary_search(&body).ok()?, body));
    let report = Report {
        scene: name,
        backend: output::backend_name(world.backend()),
        adapter: world.backend().adapter(),
        steps: options.steps,
        ms_per_step: output::ms_each(time, options.steps),
        state_hash: format!("{:016x}", bones::state_hash(&world, &play)?),
        measures: Measures {
            sag_mm: measures.sag * 1e3,
            drift_mm: measures.drift * 1e3,
            unrest_mm_s: measures.unrest * 1e3,
            rebound_m_s: measures.rebound,
            joint_gap_mm: measures.gap * 1e3,
        },
        bodies: bodies(&world, &play, &handles)?,
        bone_count: bones::count(&play),
        springs_ms: output::ms_each(springs_time, options.steps),
        bones: bones::list(&play)?,
        solver: solving::solver_name(world.settings().solver),
        contact: solving::contact_name(&world.settings()),
        diagnosis: Diagnosis::of(&world, diagnose, name_of)?,
    };
    warn_of_faults(&report.bodies);
    if options.setup.json { output::json(&report) } else { summary(&report, &world, options) }
}

/// Warns of disabled bodies, which would otherwise look like bodies at rest.
fn warn_of_faults(bodies: &[Body]) {
    let mut disabled = bodies.iter().filter_map(|body| Some((&body.name, body.fault.as_ref()?)));
    if let Some((name, fault)) = disabled.next() {
        let (count, all) = (disabled.count() + 1, bodies.len());
        output::note(format_args!("warning: body {name:?} is disabled, as {fault} ({count} of {all} are disabled)"));
    }
}

/// Checks the path of `--save` before the run. It may overwrite the snapshot that the run started from.
fn check_save(path: &Path, source: &Source, trace: Option<&Path>) -> Outcome {
    if trace.is_some_and(|trace| is_same_file(trace, path)) {
        return Err(format!("--save and --trace both name {}", path.display()).into());
    }
    if let Source::File(_) = source {
        source.check_output(path)?;
    }
    Ok(AtomicFile::rehearse(path)?)
}

fn summary(report: &Report<'_>, world: &World, options: &Options) -> Outcome {
    let Report { scene, steps, ms_per_step, state_hash, .. } = report;
    let Measures { sag_mm, drift_mm, unrest_mm_s, rebound_m_s, joint_gap_mm } = report.measures;
    let label = output::backend_label(report.adapter, options.setup.thread_count());
    let (bodies, contacts) = (report.bodies.len(), world.stats().contacts);
    let asleep = report.bodies.iter().filter(|body| body.asleep).count();
    let gap = world.joints().next().map_or(String::new(), |_| format!("gap      {joint_gap_mm:.1} mm\n"));
    let springs = match report.bone_count {
        0 => String::new(),
        bones => format!("springs  {bones} bones, in {:.3} ms of that\n", report.springs_ms),
    };
    let diagnosis = report.diagnosis.as_ref().map_or(String::new(), Diagnosis::to_string);
    output::line(format_args!(
        "{scene} on the {label}: {bodies} moving bodies, {contacts} contacts, {steps} steps\n\
         time     {ms_per_step:.3} ms a step\n\
         {springs}\
         sag      {sag_mm:.1} mm\n\
         drift    {drift_mm:.1} mm\n\
         unrest   {unrest_mm_s:.1} mm/s\n\
         rebound  {rebound_m_s:.2} m/s\n\
         {gap}{diagnosis}\
         asleep   {asleep} of {bodies}\n\
         hash     {state_hash}"
    ))
}

fn body_name(play: &Running, index: usize, body: BodyHandle) -> String {
    play.name_of(body).unwrap_or_else(|| index.to_string())
}

fn bodies(world: &World, play: &Running, handles: &[BodyHandle]) -> Outcome<Vec<Body>> {
    let body = |(index, &handle): (usize, &BodyHandle)| {
        let state = world.body(handle)?;
        Ok(Body {
            name: body_name(play, index, handle),
            position: state.position.into(),
            rotation: state.rotation.into(),
            linear_velocity: state.linear_velocity.into(),
            angular_velocity: state.angular_velocity.into(),
            asleep: state.asleep,
            fault: state.fault.map(|fault| fault.to_string()),
        })
    };
    handles.iter().enumerate().map(body).collect()
}
