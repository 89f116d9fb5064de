//! `tumble3d report`. No test here depends on how fast the machine is.

use super::{assert_fails, command};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

/// Options for a small workload with a generous time limit.
const SMALL: &str = "--quick --max-bodies 110 --seconds 3000 --threads 2";
const FILES: [&str; 2] = ["tumble3d-report.md", "tumble3d-report.json"];

struct Run {
    output: Output,
    markdown: String,
    json: Value,
}

fn report(options: &str) -> Command {
    command(&format!("report {options}"))
}

/// No Unix or Windows build has a WebGPU back end, so this finds no adapter.
fn without_adapter(options: &str) -> Command {
    let mut command = report(options);
    command.env("WGPU_BACKEND", "webgpu");
    command
}

fn run(mut command: Command) -> Run {
    let folder = tempfile::Builder::new().prefix("private name").tempdir().unwrap();
    let output = command.current_dir(&folder).output().unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap_or_else(|_| panic!("{output:?}"));
    let [markdown, json] = FILES.map(read);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), FILES.len());
    assert!(!markdown.contains("private") && !json.contains("private"), "{json}");
    Run { output, markdown, json: serde_json::from_str(&json).unwrap() }
}

fn statuses(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["status"].as_str().unwrap()).collect()
}

fn is_positive(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number > 0.0)
}

#[cfg(feature = "gpu")]
#[test]
fn both_files_have_every_part_and_the_gpu_opens_again_after_it_is_lost() {
    let options = format!("{SMALL} --scenes drop:1,wall:3 --rehearse drop:1=loss --rehearse mixed:100=limit --json");
    let Run { output, markdown, json } = run(report(&options));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), json);
    assert_eq!((output.status.code(), &json["passed"]), (Some(1), &false.into()));

    let (adapter, backend) = (&json["gpu"]["result"], tumble3d::Backend::gpu().unwrap());
    assert_eq!(adapter["name"].as_str(), backend.adapter());
    assert!(adapter["driver"].is_string() && is_positive(&json["startup"]["open_s"]));
    let kernels = json["startup"]["all_kernels"]["result"]["kernels"].as_array().unwrap().len();
    let first = json["startup"]["first_world"]["result"]["kernel_count"].as_u64().unwrap();
    assert!((1..kernels).contains(&(first as usize)), "{first} of {kernels}");

    let checks = &json["cross_check"];
    assert_eq!(statuses(checks), ["failed", "done"]);
    assert!(checks[0]["reason"].as_str().unwrap().contains("lost"), "{checks}");
    assert!(checks[1]["result"]["agrees"] == true && checks[1]["steps"] == 120, "{checks}");
    let repeated = &json["repeatability"][3];
    assert!(repeated["backend"] == "gpu" && repeated["result"]["repeats"] == true, "{repeated}");

    let walls = &json["benchmark"][0];
    let [gpu, cpu] = ["gpu", "cpu"].map(|side| &walls["sizes"][0][side]["result"]);
    assert!(
        [gpu, cpu].iter().all(|it| is_positive(&it["ms_per_step"]) && is_positive(&it["contact_count"])),
        "{walls}"
    );
    assert!(is_positive(&cpu["phases_ms"]["substeps"]));
    if adapter["timestamps"] == true {
        let kernel = gpu["kernels"].as_array().unwrap().iter().find(|kernel| kernel["phase"] == "substeps").unwrap();
        assert!(is_positive(&kernel["ms"]) && is_positive(&gpu["phases_ms"]["substeps"]));
        assert!(markdown.contains(&format!("| {} | substeps |", kernel["name"].as_str().unwrap())), "{markdown}");
    }
    let is_software = adapter["kind"] == "software";
    assert_eq!(walls["crossover"]["kind"] == "no_hardware_gpu", is_software);
    assert_eq!(markdown.contains("none of these times is a GPU's"), is_software);
    for words in ["## Start-up", "| drop:1 | 20 |", "FAILED: the cross-check of drop:1", "| agrees |", "too large: "] {
        assert!(markdown.contains(words), "no {words:?} in {markdown}");
    }
}

#[test]
fn with_no_gpu_it_gives_the_reason_and_the_cpus_figures_and_a_limit_is_no_failure() {
    let options = "--quick --max-bodies 300 --seconds 3000 --scenes wall:3 --rehearse mixed:100=limit";
    let Run { output, markdown, json } = run(without_adapter(options));
    assert!(output.status.success() && json["passed"] == true, "{output:?}");
    assert!(json["gpu"]["reason"].as_str().unwrap().contains("no GPU is available"));
    assert!(markdown.contains("no GPU is available") && markdown.contains("no crossover"), "{markdown}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 of 1 pairs of runs gave the same bits"));

    let [walls, mixed] = [0, 1].map(|family| &json["benchmark"][family]["sizes"]);
    assert!(walls[0]["gpu"].is_null() && is_positive(&walls[0]["cpu"]["result"]["ms_per_step"]));
    assert_eq!([0, 1].map(|size| mixed[size]["cpu"]["status"].as_str().unwrap()), ["too_large", "left_out"]);
}

#[test]
fn an_error_a_panic_and_a_crash_are_recorded_and_the_rest_goes_on() {
    let faults = "--rehearse drop:1=error --rehearse drop:2=panic --rehearse drop:3=crash";
    let Run { output, markdown, json } =
        run(without_adapter(&format!("{SMALL} --scenes drop:1,drop:2,drop:3,drop:4 {faults}")));
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(statuses(&json["repeatability"]), ["failed", "failed", "failed", "done"]);
    assert_eq!(json["benchmark"][1]["sizes"][0]["cpu"]["status"], "done");
    for words in [r"a rehearsed error in \[path\]", "a rehearsed panic", "the worker process ended"] {
        assert!(markdown.contains(words), "no {words:?} in {markdown}");
    }
}

/// On a slow machine the scene may not even start. Either way the command must end and report that.
#[test]
fn a_scene_that_hangs_does_not_hold_up_the_report() {
    let options = "--quick --max-bodies 110 --seconds 4 --scenes drop:1 --rehearse drop:1=hang";
    let Run { output, markdown, json } = run(without_adapter(options));
    assert!(output.status.success(), "{output:?}");
    assert!(matches!(statuses(&json["repeatability"])[..], ["timed_out" | "left_out"]), "{json}");
    assert!(markdown.contains("0 of 1 pairs of runs"), "{markdown}");
}

#[test]
fn with_no_time_it_says_that_nothing_was_measured() {
    let Run { markdown, json, .. } = run(report("--seconds 1"));
    assert!(markdown.contains("nothing was measured") && markdown.contains("left out: no time was left"), "{markdown}");
    let sizes = json["benchmark"][1]["sizes"].as_array().unwrap();
    assert_eq!(
        [&sizes[0], &sizes[sizes.len() - 1]].map(|size| size["body_count"].as_u64()),
        [Some(100), Some(1_000_000)]
    );
}

#[test]
fn bad_paths_and_options_fail_before_anything_runs() {
    let folder = tempfile::tempdir().unwrap();
    let fails = |out: &Path, options: &str, code, words| {
        let output = report(options).arg("--out").arg(out).output().unwrap();
        assert!(!String::from_utf8_lossy(&output.stderr).contains("opening the GPU"), "{output:?}");
        assert_fails(output, code, words);
    };
    let [markdown, json] = FILES.map(|name| folder.path().join(name));
    fs::write(&markdown, "older").unwrap();
    fs::create_dir(&json).unwrap();
    fails(&markdown, "", 1, "cannot write to the folder");
    fails(folder.path(), "", 1, FILES[1]);
    fails(folder.path(), "--scenes wall:3,nothing", 1, "unknown scene");
    fails(folder.path(), "--max-bodies 1000001", 2, "--max-bodies");
    fails(folder.path(), "--seconds 0", 2, "--seconds");
    assert_eq!(fs::read_to_string(markdown).unwrap(), "older");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), FILES.len());
}
