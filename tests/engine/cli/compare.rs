//! `tumble3d compare`, as a script would use it.

use super::{assert_fails, command};
use serde_json::Value;
use std::process::Output;

fn compare(line: &str) -> Output {
    command(&format!("compare --backend cpu {line}")).output().unwrap()
}

fn report(line: &str) -> Value {
    let output = compare(&format!("{line} --json"));
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn column<'a>(lines: &'a Value, key: &str) -> Vec<&'a Value> {
    lines.as_array().unwrap().iter().map(|line| &line[key]).collect()
}

#[test]
fn every_solver_is_reported() {
    let column_report = report("column:3");
    let solvers = &column_report["solvers"];
    assert!(column_report["step"] == 0 && column_report["rows"].as_u64() >= Some(12));
    assert_eq!(column(solvers, "name"), ["lemke", "dantzig", "gauss-seidel", "jacobi", "cg"]);
    assert_eq!(column(solvers, "status"), ["converged"; 5]);
    assert!(column(solvers, "residual").iter().all(|residual| residual.as_f64().unwrap() <= 1e-6));
    assert!(["iterations", "ms"].iter().flat_map(|key| column(solvers, key)).all(|value| value.as_f64() > Some(0.0)));
    let statuses = ["no-solution", "no-solution", "stalled", "stalled", "stalled"];
    assert_eq!(column(&report("sandwich:1")["solvers"], "status"), statuses);
    let table = String::from_utf8(compare("sandwich:1").stdout).unwrap();
    assert!(table.lines().any(|line| line.starts_with("dantzig") && line.contains("no-solution")), "{table}");
}

#[test]
fn options_reach_the_solvers() {
    let capped = &report("column:10 --iterations 7")["solvers"];
    assert_eq!(column(capped, "status")[..4], ["converged", "converged", "iteration-limit", "iteration-limit"]);
    assert_eq!(capped[3]["iterations"], 7);
    let rough = &report("column:10 --solver gauss-seidel --tolerance 0.01")["solvers"][0];
    assert!(rough["status"] == "converged" && (0.005..=0.01).contains(&rough["residual"].as_f64().unwrap()));
    assert_eq!(report("column:10 --solver jacobi --no-averaging")["solvers"][0]["status"], "diverged");
}

#[test]
fn a_scene_with_nothing_to_solve_runs_until_it_has() {
    assert_eq!(report("drop:1 --steps 5")["rows"], 0);
    let landed = report("drop:1 --iterations 10");
    assert!(landed["step"].as_u64() > Some(50) && landed["rows"].as_u64() >= Some(4), "{landed}");
}

#[test]
fn a_refusal_leaves_the_other_solvers_running() {
    let large = report("wall:20 --iterations 3");
    assert_eq!(column(&large["refused"], "name"), ["lemke", "dantzig"]);
    assert_eq!(column(&large["solvers"], "name"), ["gauss-seidel", "jacobi", "cg"]);
    assert_fails(compare("wall:20 --solver lemke"), 1, "use an iterative one");
}

#[test]
fn the_plot_has_a_line_for_each_solver_in_each_panel() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plot.svg");
    let plot = |line: &str| {
        assert!(command(&format!("compare --backend cpu {line} --plot")).arg(&path).output().unwrap().status.success());
        std::fs::read_to_string(&path).unwrap()
    };
    let svg = plot("squeeze:1");
    assert!(
        ["squeeze:1", "gauss-seidel", "time in ms", "deepest overlap", "</svg>"].iter().all(|text| svg.contains(text))
    );
    assert_eq!(svg.matches("<circle").count(), 15);
    assert!(plot("mass:1000000").len() < 200_000);
    assert!(plot("drop:1 --steps 0").contains("0 rows"));
}

#[test]
fn bad_arguments_are_named() {
    assert_fails(compare("nothing:1"), 1, "unknown scene");
    assert_fails(compare("column:2 --solver newton"), 2, "gauss-seidel");
    assert_fails(compare("column:2 --iterations 0"), 2, "--iterations");
    assert_fails(compare("column:2 --tolerance -1e-3"), 1, "the tolerance is -0.001");
    assert_fails(compare("column:2 --plot no/such/folder.svg"), 1, "cannot write");
}
