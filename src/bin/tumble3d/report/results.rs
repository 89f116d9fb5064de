//! The complete report, in the shape of its JSON.

use super::agreement::Agreement;
use super::device::Adapter;
use super::machine::Machine;
use super::repeatability::Repetition;
use super::scaling::Benchmark;
use super::startup::Startup;
use super::task::{Side, Status};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub debug_build: bool,
    pub quick: bool,
    pub budget_s: u64,
    pub elapsed_s: f64,
    /// No task that ran has failed.
    pub passed: bool,
    pub machine: Machine,
    pub gpu: Status<Adapter>,
    pub startup: Option<Startup>,
    pub cross_check: Vec<Agreement>,
    pub repeatability: Vec<Repetition>,
    pub benchmark: Vec<Benchmark>,
}

impl Report {
    /// Each task's description and final status.
    pub fn endings(&self) -> Vec<(String, Status<()>)> {
        let mut all = vec![("opening the GPU".into(), self.gpu.ending())];
        if let Some(Startup { first_world, all_kernels, .. }) = &self.startup {
            all.push(("the first world".into(), first_world.ending()));
            all.push(("compiling all kernels".into(), all_kernels.ending()));
        }
        for check in &self.cross_check {
            let difference = check.difference().map(|place| Status::Failed { reason: format!("they differ {place}") });
            all.push((format!("the cross-check of {}", check.scene), difference.unwrap_or(check.status.ending())));
        }
        // One scene may be too slow for its time limit, but a GPU that finishes none has most likely hung.
        let statuses = || self.cross_check.iter().map(|check| &check.status);
        if statuses().any(|it| matches!(it, Status::TimedOut { .. })) && statuses().all(|it| it.result().is_none()) {
            all.push(("the cross-check".into(), Status::Failed { reason: "no scene finished in its time".into() }));
        }
        for Repetition { scene, backend, status } in &self.repeatability {
            let differing = status.result().filter(|runs| !runs.repeats);
            let difference = differing.map(|_| Status::Failed { reason: "two runs differ".into() });
            all.push((format!("repeating {scene} on the {backend}"), difference.unwrap_or(status.ending())));
        }
        for size in self.benchmark.iter().flat_map(|benchmark| &benchmark.sizes) {
            let ending = |side| Some((format!("timing {} on the {side}", size.scene), size.status(side)?.ending()));
            all.extend([Side::Gpu, Side::Cpu].into_iter().filter_map(ending));
        }
        all
    }

    /// The descriptions of the tasks that failed.
    pub fn failures(&self) -> Vec<String> {
        let failure = |(what, ending): (String, Status<()>)| ending.failure().map(|_| what);
        self.endings().into_iter().filter_map(failure).collect()
    }
}

#[test]
fn back_ends_that_differ_and_runs_that_do_not_repeat_are_failures() {
    use super::{machine, markdown, repeatability::Runs};
    let check = |scene: &str, result| Agreement {
        scene: scene.into(),
        steps: 1,
        shortened: None,
        status: Status::Done { result },
    };
    let repetition = |backend, repeats| {
        let result = Runs { repeats, steps: 1, steps_wanted: 1, state_hashes: ["1", "2"].map(String::from) };
        Repetition { scene: "c".into(), backend, status: Status::Done { result } }
    };
    let report = Report {
        version: "",
        debug_build: false,
        quick: false,
        budget_s: 1,
        elapsed_s: 1.0,
        passed: false,
        machine: machine::describe(1),
        gpu: Status::left_out(""),
        startup: None,
        cross_check: vec![
            check("a", serde_json::json!({ "agrees": true })),
            check("b", serde_json::json!({ "agrees": false, "first_difference": "in step 1" })),
        ],
        repeatability: vec![repetition(Side::Cpu, true), repetition(Side::Gpu, false)],
        benchmark: Vec::new(),
    };
    assert_eq!(report.failures(), ["the cross-check of b", "repeating c on the GPU back end"]);
    let page = markdown::render(&report);
    assert!(page.contains("DIFFERS in step 1") && page.contains("DIFFERS: 1 and 2"), "{page}");

    let hung = || Agreement { status: Status::TimedOut { reason: String::new() }, ..check("a", 0.into()) };
    let mut report = Report { cross_check: vec![hung(), hung()], repeatability: Vec::new(), ..report };
    assert_eq!(report.failures(), ["the cross-check"]);
    report.cross_check.push(check("b", serde_json::json!({ "agrees": true })));
    assert!(report.failures().is_empty());
}
