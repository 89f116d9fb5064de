//! `tumble3d check`: cross-checks the GPU against the CPU.

use crate::args::Options;
use crate::cross_check::CrossCheck;
use crate::source::{Running, Source};
use crate::{Outcome, bones, output};
use serde::Serialize;
use tumble3d::Backend;

/// These scenes cover stacks, a high-degree body, impacts of every pair of shapes, hidden depth, restitution, sleep,
/// joints, wheels, spring bones, fast bodies, welds, breaks, sensors and contact events. The variations add edits,
/// faults and penalty contact.
pub const STANDARD: &[&str] = &[
    "wall:20",
    "tray:12",
    "pile:300",
    "mixed:300",
    "terrain:300",
    "shapes:36",
    "overlap:3",
    "bounce:50",
    "medley:15",
    "ragdolls:4",
    "traffic:16",
    "hair:100",
];

#[derive(Serialize)]
pub struct Report {
    pub scene: String,
    pub adapter: Option<String>,
    pub agrees: bool,
    pub steps_compared: u64,
    /// Compared steps in which every body was asleep, so that only the sleep state was compared.
    pub steps_asleep: u64,
    /// The largest velocity difference among the bodies that agree.
    pub velocity_difference_mm_s: f32,
    /// Results compared: in each compared step, one per awake body and one for the step's counts.
    pub results: usize,
    /// Results whose difference is explained by rounding. `excused_share` is their fraction of all results.
    pub sensitive_bodies: usize,
    pub excused_share: f64,
    pub bone_count: usize,
    pub bone_difference_mm: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_difference: Option<String>,
}

pub fn check(names: &[String], options: &Options) -> Outcome {
    let scenes = options.setup.scenes(names, STANDARD)?;
    if options.steps == 0 {
        return Err("--steps is 0, which leaves nothing to check".into());
    }
    let (gpu, cpu) = (Backend::gpu()?, options.setup.cpu()?);
    output::note(format_args!("checking the {gpu:?} against the cpu"));
    let mut differing = Vec::new();
    for (name, scene) in &scenes {
        let report = compare(name, scene, &gpu, &cpu, options)?;
        let Report { steps_compared, steps_asleep, velocity_difference_mm_s, results, sensitive_bodies, .. } = report;
        let bones = match report.bone_count {
            0 => String::new(),
            count => format!("; {count} bones agree within {:.4} mm", report.bone_difference_mm),
        };
        match &report.first_difference {
            _ if options.setup.json => output::json(&report)?,
            Some(what) => output::line(format_args!("{name:<12} DIFFERS {what}"))?,
            None => output::line(format_args!(
                "{name:<12} agrees within {velocity_difference_mm_s:.3} mm/s over {steps_compared} steps \
                 ({steps_asleep} asleep); rounding excuses {sensitive_bodies} of {results} results ({:.2}%){bones}",
                100.0 * report.excused_share
            ))?,
        }
        differing.extend((!report.agrees).then_some(name.as_str()));
    }
    if differing.is_empty() { Ok(()) } else { Err(format!("the back ends differ on {}", differing.join(", ")).into()) }
}

/// Cross-checks one scene, stopping at the first difference.
pub fn compare(name: &str, scene: &Source, gpu: &Backend, cpu: &Backend, options: &Options) -> Outcome<Report> {
    let (mut world, mut play) = options.setup.world(gpu, scene)?;
    let (mut check, mut bone_difference) = (CrossCheck::default(), 0f32);
    let bar = output::progress(name, options.steps);
    while check.steps < options.steps && check.first_difference.is_none() {
        bar.inc(1);
        let Some(cpu_play) = check.step(&mut world, &mut play, Running::drive, cpu)? else { continue };
        let gap = bones::max_tail_gap(&play, &cpu_play)?;
        bone_difference = bone_difference.max(gap);
        if !(..=bones::TOLERANCE).contains(&gap) {
            check.first_difference = Some(format!("in step {}: in a spring bone, by {:.3} mm", check.steps, 1e3 * gap));
        }
    }
    let first_difference = check.failure();
    Ok(Report {
        scene: name.into(),
        adapter: gpu.adapter().map(String::from),
        agrees: first_difference.is_none(),
        steps_compared: check.steps_compared,
        steps_asleep: check.steps_asleep,
        velocity_difference_mm_s: 1e3 * check.speed,
        results: check.results,
        sensitive_bodies: check.excused,
        excused_share: check.excused_share(),
        bone_count: bones::count(&play),
        bone_difference_mm: 1e3 * bone_difference,
        first_difference,
    })
}
