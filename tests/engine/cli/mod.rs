//! The command-line tool, as a script would use it.

#[cfg(feature = "cli")]
pub mod compare;
#[cfg(feature = "cli")]
pub mod report;
#[cfg(feature = "cli")]
pub mod snapshots;

use serde_json::Value;
use std::process::{Command, Output};

pub fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tumble3d"));
    command.args(line.split_whitespace());
    command
}

/// No Unix or Windows build has a WebGPU back end, so this finds no adapter.
fn without_adapter(line: &str) -> Output {
    command(line).env("WGPU_BACKEND", "webgpu").output().unwrap()
}

fn lines(text: &[u8]) -> Vec<Value> {
    std::str::from_utf8(text).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn json(line: &str) -> Vec<Value> {
    let output = command(line).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    lines(&output.stdout)
}

pub fn assert_fails(output: Output, code: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && message.contains(words) && output.stdout.is_empty(), "{output:?}");
}

fn assert_keys(object: &Value, keys: &str) {
    keys.split(' ').for_each(|key| assert!(object.get(key).is_some(), "no {key} in {object}"));
}

on_both! {
    fn run_reports_every_moving_body(backend) {
        let name = if backend.is_gpu() { "gpu" } else { "cpu" };
        let report = &json(&format!("run drop:2 --steps 30 --backend {name} --json"))[0];
        assert_keys(report, "scene backend adapter steps ms_per_step state_hash measures bodies");
        assert_keys(&report["measures"], "sag_mm drift_mm unrest_mm_s rebound_m_s joint_gap_mm");
        assert_keys(&report["bodies"][1], "name position rotation linear_velocity angular_velocity asleep");
        assert_eq!((report["backend"].as_str(), report["adapter"].as_str()), (Some(name), backend.adapter()));
        assert_eq!(report["bodies"].as_array().unwrap().len(), 2);
        assert_near!(report["bodies"][0]["linear_velocity"][1].as_f64().unwrap() as f32, -4.905, 1e-3);

        let mut world = crate::support::scene(backend, "drop:2");
        crate::support::run(&mut world, 30);
        assert_eq!(report["state_hash"], format!("{:016x}", world.state_hash().unwrap()));
    }

    fn bench_prints_a_line_for_each_scene(backend) {
        let name = if backend.is_gpu() { "gpu" } else { "cpu" };
        let reports = json(&format!("bench wall:4 column:3 --steps 5 --backend {name} --threads 1 --json"));
        assert_keys(&reports[0], "scene backend adapter threads ms_per_step ms_p99 phases_ms bytes");
        assert_eq!((reports[0]["body_count"].as_u64(), reports[1]["contact_count"].as_u64()), (Some(10), Some(3)));
        for (flags, substeps) in [("", "80"), ("--max-substeps 79", "40")] {
            let reports = json(&format!("bench mass:10000 --steps 11 --backend {name} --json {flags}"));
            assert_eq!(reports[0]["bodies_by_substeps"], serde_json::json!({ substeps: 2 }));
        }
        if backend.is_gpu() {
            assert_keys(&reports[0], "dispatches bytes_read_back bytes_moved");
        } else {
            assert_keys(&reports[0]["phases_ms"], "edits pairs contacts links prepare substeps bounce finish");
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn shaders_writes_each_module_and_each_kernel_in_every_language() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new folder");
    assert!(command("shaders --out").arg(&out).output().unwrap().status.success());
    for (module, wgsl) in tumble3d::shaders::modules() {
        assert_eq!(std::fs::read_to_string(out.join(format!("{module}.wgsl"))).unwrap(), wgsl);
        assert_eq!(std::fs::read_dir(out.join(module)).unwrap().count(), 4 * wgsl.matches("@compute").count());
    }
    let read = |extension| std::fs::read(out.join(format!("step/body_pass.{extension}"))).unwrap();
    assert!(read("spv").starts_with(&0x0723_0203_u32.to_le_bytes()));
    for (extension, start) in [("fxc.hlsl", "void"), ("dxc.hlsl", "void"), ("metal", "kernel void")] {
        assert!(String::from_utf8(read(extension)).unwrap().contains(&format!("{start} body_pass(")), "{extension}");
    }
    assert_fails(command("shaders --out").arg(out.join("step.wgsl")).output().unwrap(), 1, "cannot write");
}

#[test]
fn run_and_bench_say_what_sleeps() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    for (option, sleeps) in [("", true), ("--no-sleep", false)] {
        let line = format!("wall:2 --steps 150 --backend cpu --json {option}");
        let report = lines(&command(&format!("run {line} --trace")).arg(&path).output().unwrap().stdout).remove(0);
        let trace = lines(&std::fs::read(&path).unwrap());
        assert_eq!(
            [&trace[0], &trace[149], &report].map(|at| at["bodies"][2]["asleep"] == true),
            [false, sleeps, sleeps]
        );

        let report = &json(&format!("bench {line}"))[0];
        assert!(report["sleep"] == sleeps && report["awake_count"] == if sleeps { 0 } else { 3 }, "{report}");
        let mean = report["awake_mean"].as_f64().unwrap();
        assert!(if sleeps { mean > 0.0 && mean < 3.0 } else { mean == 3.0 }, "{report}");
    }
}

#[test]
fn a_scene_can_be_scaled() {
    let report = &json("run drop:1 --scale 0.25 --steps 0 --backend cpu --json")[0];
    assert_eq!(report["bodies"][0]["position"][1], 5.5 * 0.25);
}

#[test]
fn run_reports_the_widest_gap_of_a_joint() {
    let mut world = crate::support::scene(&tumble3d::Backend::cpu(), "net:7");
    let mut widest = 0f32;
    for _ in 0..90 {
        world.step().unwrap();
        widest = world.joints().map(|joint| 1e3 * world.joint_state(joint).unwrap().gap).fold(widest, f32::max);
    }
    let report = &json("run net:7 --steps 90 --backend cpu --json")[0];
    assert!(widest > 0.1);
    assert_near!(report["measures"]["joint_gap_mm"].as_f64().unwrap() as f32, widest, 0.01);
}

#[test]
fn every_listed_scene_can_be_built() {
    let scenes = json("scenes --json");
    assert!(scenes.len() > 10);
    for scene in scenes {
        tumble3d::scenes::Scene::named(scene["scene"].as_str().unwrap()).unwrap();
    }
}

#[test]
#[cfg(feature = "gpu")]
fn check_compares_each_scene() {
    let reports = json("check wall:4 bounce:50 --steps 20 --json");
    assert_eq!(reports.len(), 2);
    assert!(reports.iter().all(|report| report["agrees"] == true && report["steps_compared"] == 4));
}

#[test]
#[cfg(feature = "gpu")]
fn check_counts_the_steps_that_had_only_sleep_to_compare() {
    for (option, expected) in [("", 1..30), ("--no-sleep", 0..1)] {
        let report = &json(&format!("check wall:2 --steps 150 --json {option}"))[0];
        assert!(report["agrees"] == true && expected.contains(&report["steps_asleep"].as_u64().unwrap()), "{report}");
    }
}

#[test]
fn with_no_adapter_auto_takes_the_cpu_and_says_why() {
    let output = without_adapter("run wall:2 --steps 1 --json");
    assert_eq!(lines(&output.stdout)[0]["backend"], "cpu");
    assert!(String::from_utf8_lossy(&output.stderr).contains("using the CPU, as no GPU"), "{output:?}");
    assert_fails(without_adapter("run wall:2 --backend gpu"), 1, "no GPU is available");
    assert_fails(without_adapter("check"), 1, "no GPU is available");
}

#[test]
fn bad_input_exits_1_and_bad_usage_2() {
    for (line, code, words) in [
        ("run tower:3", 1, "unknown scene \"tower:3\""),
        ("bench wall:2 wall:x", 1, "\"wall:x\""),
        ("run crash:fancy", 1, "crash:simple or crash:detailed"),
        ("run wall:2 --substeps 0 --backend cpu", 1, "substeps is 0"),
        ("run wall:2 --scale -1", 1, "positive"),
        ("bench wall:2 --scale 1e-9", 1, "wall:2 cannot have --scale"),
        ("run wall:2 --backend tpu", 2, "tpu"),
        ("run wall:2 --threads 0", 2, "--threads"),
        ("run", 2, "SCENE"),
    ] {
        assert_fails(command(line).output().unwrap(), code, words);
    }
}

#[test]
fn a_trace_is_whole_or_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my trace.jsonl");
    let trace = |line: &str, path: &std::path::Path| command(line).arg("--trace").arg(path).output().unwrap();
    assert!(trace("run wall:2 --steps 3 --backend cpu", &path).status.success());
    let written = std::fs::read(&path).unwrap();
    assert_eq!(lines(&written).iter().map(|line| line["step"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 2, 3]);

    assert_fails(trace("run wall:2 --substeps 0 --backend cpu", &path), 1, "substeps");
    assert_fails(trace("run wall:2", &folder.path().join("missing/trace")), 1, "missing/trace");
    assert_eq!(std::fs::read(&path).unwrap(), written);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn flags_choose_the_solver() {
    let report = &json("run mass:1000000 --solver dantzig --steps 60 --json")[0];
    assert_eq!([&report["solver"], &report["contact"], &report["backend"]], ["dantzig", "impulse", "cpu"]);
    assert!(report["measures"]["sag_mm"].as_f64().unwrap() < 0.1);
    let residual = |flags: &str| {
        let line = format!("run column:5 --solver gauss-seidel --steps 1 --json {flags}");
        json(&line)[0]["diagnosis"]["residual"].as_f64().unwrap()
    };
    assert!(residual("--iterations 2") > 0.1 && residual("--iterations 100000") <= 1e-6);
    assert!((1e-3..=1e-2).contains(&residual("--tolerance 0.01")));
    assert_eq!(json("bench column:2 --solver cg --steps 2 --json")[0]["solver"], "cg");
    assert_fails(command("run wall:20 --solver lemke").output().unwrap(), 1, "use an iterative one");
    assert_fails(command("run wall:2 --solver cg --tolerance -1").output().unwrap(), 1, "tolerance");
    assert_fails(command("run wall:2 --solver newton").output().unwrap(), 2, "dantzig");
    #[cfg(feature = "gpu")]
    assert_fails(command("run wall:2 --solver lemke --backend gpu").output().unwrap(), 1, "only on the CPU");
}

on_both! {
    fn flags_choose_penalty_contact_and_a_run_names_its_conflicts(backend) {
        let place = if backend.is_gpu() { "--backend gpu" } else { "--backend cpu" };
        let flags = "--contact penalty --stiffness 1e6 --distance 0.002 --damping 0.9";
        let report = &json(&format!("run column:1 --steps 60 --json {place} {flags}"))[0];
        assert_near!(report["measures"]["sag_mm"].as_f64().unwrap() as f32, 9.81 - 2.0, 0.02);
        let stiff = command(&format!("run column:1 {place} --contact penalty --stiffness 1e12")).output().unwrap();
        assert_fails(stiff, 1, &format!("{:e} N/m", crate::support::scene(backend, "column:1").stiffest_penalty()));

        let report = &json(&format!("run sandwich:1 --steps 5 --json {place}"))[0];
        assert_eq!(report["diagnosis"]["conflicts"], serde_json::json!(["0"]));
        assert_near!(report["diagnosis"]["deepest_overlap_mm"].as_f64().unwrap() as f32, 50.0, 0.1);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_no_part_of_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = command("run wall:5 --backend cpu --steps 1000000 --trace out.jsonl");
    let mut child = run.current_dir(&folder).spawn().unwrap();
    let files = || std::fs::read_dir(&folder).unwrap().map(Result::unwrap);
    crate::support::eventually(|| files().any(|file| file.metadata().unwrap().len() > 0));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!((std::os::unix::process::ExitStatusExt::signal(&child.wait().unwrap()), files().count()), (Some(2), 0));
}

#[cfg(unix)]
#[test]
fn an_escape_in_the_name_of_a_file_never_reaches_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("\u{1b}[2J.gltf"), r#"{"asset": {"version": "2.0"}}"#).unwrap();
    for line in ["run NAME.gltf", "bench NAME.gltf", "bake NAME.gltf NAME.glb", "run wall:2 --trace NAME/out"] {
        let line = line.replace("NAME", "\u{1b}[2J") + " --backend cpu --steps 1";
        let output = command(&line).current_dir(&folder).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("\\u{1b}[2J") && !text.contains('\u{1b}'), "{text:?}");
    }
}
