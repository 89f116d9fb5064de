//! Formats the report as Markdown.

use super::agreement::Agreement;
use super::repeatability::Repetition;
use super::results::Report;
use super::sample::{Kernel, Sample};
use super::scaling::{Benchmark, Size};
use super::startup::{SCENE, Startup};
use super::summary::{self, count, figure, label};
use super::task::Side;
use tumble3d::Phase;

/// The number of slowest kernels listed. The JSON lists all kernels.
const SLOWEST_TO_COMPILE: usize = 10;
const MIB: f64 = (1 << 20) as f64;

type Row = Vec<String>;

/// A Markdown document. Only headings and notes are markup; cells are escaped, since they may hold a driver's text.
#[derive(Default)]
struct Page(String);

impl Page {
    fn markup(&mut self, block: impl AsRef<str>) {
        self.0 += if self.0.is_empty() { "" } else { "\n" };
        self.0 += block.as_ref();
        self.0 += "\n";
    }

    fn table<S: AsRef<str>>(&mut self, head: impl IntoIterator<Item = S>, rows: impl IntoIterator<Item = Row>) {
        let line = |row: &Row| row.iter().fold("|".to_owned(), |line, cell| format!("{line} {} |", escape(cell)));
        let head: Row = head.into_iter().map(|cell| cell.as_ref().into()).collect();
        let rows: Vec<_> = rows.into_iter().map(|row| line(&row)).collect();
        if !rows.is_empty() {
            self.markup(format!("{}\n|{}\n{}", line(&head), "---|".repeat(head.len()), rows.join("\n")));
        }
    }
}

/// Escapes Markdown, except underscores inside a word: they are not markup, and kernel names read better without `\`.
fn escape(text: &str) -> String {
    let letters: Vec<_> = text.chars().collect();
    let is_in_word =
        |i: usize| i > 0 && [i - 1, i + 1].iter().all(|&i| letters.get(i).is_some_and(|it| it.is_alphanumeric()));
    let escaped = |(i, &letter): (usize, &char)| match letter {
        '_' if is_in_word(i) => "_".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' | '#' | '@' => format!("\\{letter}"),
        _ if letter.is_control() => " ".into(),
        _ => letter.to_string(),
    };
    letters.iter().enumerate().map(escaped).collect()
}

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    page.markup("# tumble3d report");
    page.table(["Topic", "Summary"], summary::lines(report).into_iter().map(|(topic, text)| vec![topic, text]));
    machine(&mut page, report);
    report.startup.iter().for_each(|it| startup(&mut page, it));
    cross_check(&mut page, &report.cross_check);
    repeatability(&mut page, report);
    page.markup("## Benchmark");
    page.markup(
        "Times are in ms a step, with sleep off, after compiling and warming up. *In flight* is the wall time when \
         steps are queued without waiting, as in a game, and decides the crossover. *Waited for* adds the trip there \
         and back. *Timestamps* is the device's own time in the phases. Timing each kernel slows a step, so the \
         kernels' times come from further steps.",
    );
    report.benchmark.iter().for_each(|it| benchmark(&mut page, report, it));
    page.0
}

fn machine(page: &mut Page, report: &Report) {
    let Report { version, machine, elapsed_s, budget_s, .. } = report;
    let build = if report.debug_build { ", with debug assertions, which slow it" } else { "" };
    let run = if report.quick { "quick" } else { "full" };
    let mut rows = vec![
        ("tumble3d", format!("{version}{build}")),
        ("Run", format!("{run}, in {elapsed_s:.0} s of the {budget_s} s allowed")),
        ("System", format!("{}, {}", machine.os, machine.architecture)),
        ("CPU", machine.cpu.clone().unwrap_or("unknown".into())),
        ("Threads", machine.threads.to_string()),
        ("Memory", machine.memory_bytes.map_or("unknown".into(), |it| format!("{:.0} GiB", it as f64 / MIB / 1024.0))),
    ];
    if let Some(adapter) = report.gpu.result() {
        let kind = format!("{} (vendor {:#06x}, device {:#06x})", adapter.kind, adapter.vendor_id, adapter.device_id);
        rows.extend([
            ("Adapter", adapter.name.clone()),
            ("Kind", kind),
            ("API", adapter.api.clone()),
            ("Driver", adapter.driver.clone()),
            ("Timestamps", if adapter.timestamps { "yes" } else { "no, so phases and kernels are not timed" }.into()),
            ("Largest binding", format!("{:.0} MiB", adapter.max_binding_bytes as f64 / MIB)),
        ]);
    }
    page.markup("## Machine");
    page.table(["Part", "Value"], rows.into_iter().map(|(part, value)| vec![part.into(), value]));
}

fn startup(page: &mut Page, Startup { open_s, first_world, all_kernels }: &Startup) {
    let mut rows = vec![vec!["Opening the device".into(), figure(*open_s)]];
    match first_world.explained() {
        Ok(first) => rows.extend([
            vec![format!("Compiling the {} kernels of {SCENE}", first.kernel_count), figure(first.compile_s)],
            vec!["Its first step".into(), figure(first.first_step_s)],
        ]),
        Err(why) => rows.push(vec![format!("The first world, {SCENE}"), why]),
    }
    let others = all_kernels.explained().map_or_else(|why| why, |all| figure(all.compile_s));
    rows.push(vec!["Compiling all other kernels".into(), others]);
    page.markup("## Start-up");
    page.markup("No pipeline cache is used, but a driver may have one of its own, which shortens a second run.");
    page.table(["Part", "Seconds"], rows);
    let slowest = all_kernels.result().into_iter().flat_map(|all| &all.kernels).take(SLOWEST_TO_COMPILE);
    let rows = slowest.map(|kernel| vec![kernel.name.clone(), kernel.module.clone(), figure(kernel.seconds)]);
    page.table(["Slowest to compile", "Module", "Seconds"], rows);
}

fn cross_check(page: &mut Page, checks: &[Agreement]) {
    if checks.is_empty() {
        return;
    }
    let row = |check: &Agreement| {
        let verdict = match (check.status.explained(), check.difference(), &check.shortened) {
            (Err(why), ..) => why,
            (_, Some(place), _) => format!("DIFFERS {place}"),
            (_, _, Some(why)) => format!("agrees; {why}"),
            _ => "agrees".into(),
        };
        let number = |key: &str| check.status.result().and_then(|report| report[key].as_f64());
        let difference = number("velocity_difference_mm_s").map(figure).unwrap_or_default();
        let excused = number("sensitive_bodies").map(|results| count(results as u64)).unwrap_or_default();
        vec![check.scene.clone(), count(check.steps), difference, excused, verdict]
    };
    page.markup("## Cross-check");
    page.markup("As `tumble3d check` runs it: the CPU repeats some of the steps from the same state.");
    page.table(["Scene", "Steps", "Largest difference, mm/s", "Results excused", "Verdict"], checks.iter().map(row));
}

fn repeatability(page: &mut Page, report: &Report) {
    let row = |Repetition { scene, backend, status }: &Repetition| {
        let steps = status.result().map_or(String::new(), |runs| match runs.steps < runs.steps_wanted {
            true => format!("{}, as {} would not fit in the time", runs.steps, runs.steps_wanted),
            false => runs.steps.to_string(),
        });
        let verdict = match status.explained() {
            Ok(runs) if runs.repeats => format!("repeats: {}", runs.state_hashes[0]),
            Ok(runs) => format!("DIFFERS: {}", runs.state_hashes.join(" and ")),
            Err(why) => why,
        };
        vec![scene.clone(), label(report, *backend).into(), steps, verdict]
    };
    page.markup("## Repeatability");
    page.markup(
        "Two runs must end with the same state hash: on the CPU with one thread and with several, and on the GPU back \
         end with each step waited for and with steps in flight.",
    );
    page.table(["Scene", "Back end", "Steps", "Verdict"], report.repeatability.iter().map(row));
}

fn benchmark(page: &mut Page, report: &Report, benchmark: &Benchmark) {
    let (sizes, sides) = (&benchmark.sizes, Side::all(report.gpu.result().is_some()));
    page.markup(format!("### `{}`: {}", benchmark.family, benchmark.summary));
    steps(page, report, sizes, sides);
    let gaps = sides.iter().flat_map(|&side| {
        let gap = move |size: &Size| Some((size.body_count, size.status(side)?.explained().err()?));
        let gaps: Vec<_> = sizes.iter().filter_map(gap).collect();
        let row = |alike: &[(u32, String)]| {
            let bodies: Vec<_> = alike.iter().map(|(bodies, _)| count(*bodies)).collect();
            vec![bodies.join("; "), label(report, side).into(), alike[0].1.clone()]
        };
        gaps.chunk_by(|a, b| a.1 == b.1).map(row).collect::<Vec<_>>()
    });
    page.table(["Bodies", "Back end", "Why it has no time"], gaps);
    for &side in sides {
        let samples: Vec<_> = sizes.iter().filter_map(|size| Some((size.body_count, size.sample(side)?))).collect();
        phases(page, label(report, side), &samples);
        kernels(page, label(report, side), &samples);
    }
}

fn steps(page: &mut Page, report: &Report, sizes: &[Size], sides: &[Side]) {
    type Column = (&'static str, fn(&Sample) -> Option<f64>);
    const GPU: &[Column] = &[
        ("in flight", |it| Some(it.ms_per_step)),
        ("waited for", |it| Some(it.ms_waited)),
        ("timestamps", |it| it.ms_in_phases),
        ("MiB", |it| Some(it.bytes as f64 / MIB)),
    ];
    const CPU: &[Column] = &[("ms", |it| Some(it.ms_per_step)), ("MiB", |it| Some(it.bytes as f64 / MIB))];
    let columns =
        || sides.iter().flat_map(|&side| (if side == Side::Gpu { GPU } else { CPU }).iter().map(move |it| (side, it)));
    let head = columns().map(|(side, (name, _))| format!("{}, {name}", label(report, side)));
    let row = |size: &Size| {
        let contacts = sides.iter().find_map(|&side| size.sample(side))?.contact_count;
        let cells =
            columns().map(|(side, (_, value))| size.sample(side).and_then(value).map(figure).unwrap_or_default());
        Some([count(size.body_count), count(contacts as u64)].into_iter().chain(cells).collect())
    };
    page.table(["Bodies".into(), "Contacts".into()].into_iter().chain(head), sizes.iter().filter_map(row));
}

/// A header row: the cells of `first`, and then one column per size.
fn head_by_size(first: &[&str], samples: &[(u32, &Sample)]) -> Row {
    first.iter().map(ToString::to_string).chain(samples.iter().map(|(bodies, _)| count(*bodies))).collect()
}

fn phases(page: &mut Page, label: &str, samples: &[(u32, &Sample)]) {
    let row = |phase: &Phase| {
        let times = samples.iter().map(|(_, sample)| sample.phases_ms.get(phase.name())?.as_f64().map(figure));
        [Some(phase.name().into())].into_iter().chain(times).collect::<Option<Row>>().filter(|_| !samples.is_empty())
    };
    page.table(head_by_size(&[&format!("{label}: phase, by bodies")], samples), Phase::ALL.iter().filter_map(row));
}

/// The table of kernel times, sorted with the slowest at the largest size first.
fn kernels(page: &mut Page, label: &str, samples: &[(u32, &Sample)]) {
    let is_same = |a: &Kernel, b: &Kernel| (&a.phase, &a.name) == (&b.phase, &b.name);
    let mut all: Vec<&Kernel> = Vec::new();
    for (_, sample) in samples.iter().rev() {
        let mut new: Vec<_> = sample.kernels.iter().filter(|it| !all.iter().any(|known| is_same(known, it))).collect();
        new.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        all.extend(new);
    }
    let row = |kernel: &Kernel| {
        let times = samples.iter().map(|(_, sample)| sample.kernels.iter().find(|it| is_same(it, kernel)));
        let times = times.map(|timed| timed.map_or(String::new(), |it| figure(it.ms)));
        [kernel.name.clone(), kernel.phase.clone()].into_iter().chain(times).collect()
    };
    page.table(head_by_size(&[&format!("{label}: kernel, by bodies"), "Phase"], samples), all.into_iter().map(row));
}

#[test]
fn a_drivers_words_stay_text_in_their_cell() {
    let mut page = Page::default();
    page.table(["Adapter"], [vec!["A|B\n# <img src=x> [c](d) `e` *f* _g_ body_pass \\".into()]]);
    let cell = r"A\|B \# \<img src=x\> \[c\](d) \`e\` \*f\* \_g\_ body_pass \\";
    assert_eq!(page.0, format!("| Adapter |\n|---|\n| {cell} |\n"));
}
