//! `tumble3d check`

use crate::args::Options;
use crate::difference::Difference;
use crate::source::Source;
use crate::{Outcome, bones, output};
use serde::Serialize;
use tumble3d::Backend;

/// Between them they have stacks, a hub, impacts of every pair of shapes, slack, restitution, sleep, joints,
/// wheels and spring bones.
pub const STANDARD: &[&str] = &[
    "wall:20",
    "tray:12",
    "pile:300",
    "mixed:300",
    "terrain:300",
    "shapes:36",
    "overlap:3",
    "bounce:50",
    "ragdolls:4",
    "traffic:16",
    "hair:100",
];
/// Steps from one comparison to the next. Each copies the whole world.
const INTERVAL: u64 = 5;

#[derive(Serialize, Default)]
pub struct Report<'a> {
    scene: &'a str,
    adapter: Option<&'a str>,
    agrees: bool,
    steps_compared: u64,
    /// Those of them in which every body slept, and so only the sleep was compared.
    steps_asleep: u64,
    /// Among the bodies that agree.
    velocity_difference_mm_s: f32,
    /// Summed over the steps.
    sensitive_bodies: usize,
    bone_count: usize,
    bone_difference_mm: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_difference: Option<String>,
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
        let Report { steps_compared, steps_asleep, velocity_difference_mm_s, sensitive_bodies, .. } = report;
        let bones = match report.bone_count {
            0 => String::new(),
            count => format!("; {count} bones agree within {:.4} mm", report.bone_difference_mm),
        };
        match &report.first_difference {
            _ if options.setup.json => output::json(&report)?,
            Some(what) => output::line(format_args!("{name:<12} DIFFERS {what}"))?,
            None => output::line(format_args!(
                "{name:<12} agrees within {velocity_difference_mm_s:.3} mm/s over {steps_compared} steps \
                 ({steps_asleep} asleep); {sensitive_bodies} results were too sensitive to compare{bones}"
            ))?,
        }
        differing.extend((!report.agrees).then_some(name.as_str()));
    }
    if differing.is_empty() { Ok(()) } else { Err(format!("the back ends differ on {}", differing.join(", ")).into()) }
}

pub fn compare<'a>(
    name: &'a str,
    scene: &Source,
    gpu: &'a Backend,
    cpu: &Backend,
    options: &Options,
) -> Outcome<Report<'a>> {
    let (mut world, mut play) = options.setup.world(gpu, scene)?;
    let mut report = Report {
        scene: name,
        adapter: gpu.adapter(),
        agrees: true,
        bone_count: bones::count(&play),
        ..Report::default()
    };
    let bar = output::progress(name, options.steps);
    for step in 0..options.steps {
        bar.inc(1);
        if step % INTERVAL != 0 {
            play.drive(&mut world)?;
            world.step()?;
            continue;
        }
        let apart = bones::drive_and_compare(&mut world, &mut play, cpu)?;
        report.bone_difference_mm = report.bone_difference_mm.max(1e3 * apart);
        if !(..=bones::TOLERANCE).contains(&apart) {
            let what = format!("in step {}: in a spring bone, by {:.3} mm", step + 1, 1e3 * apart);
            return Ok(Report { agrees: false, first_difference: Some(what), ..report });
        }
        let difference = Difference::over_a_step(&mut world, cpu)?;
        report.steps_compared += 1;
        report.steps_asleep += u64::from(world.stats().awake == 0);
        report.sensitive_bodies += difference.sensitive;
        report.velocity_difference_mm_s = report.velocity_difference_mm_s.max(1e3 * difference.speed);
        if !difference.is_none() {
            let Difference { pairs, bodies, .. } = difference;
            let what = format!("in step {}: in {} bodies, and by {pairs} pairs", step + 1, bodies.len());
            return Ok(Report { agrees: false, first_difference: Some(what), ..report });
        }
    }
    Ok(report)
}
