//! Times the five reference solvers on one step of ever larger scenes, to show at what size the direct ones lose.
//!
//! `cargo bench --bench solvers`. It fails if a direct solver cannot solve about 500 rows within a second.

use std::process::ExitCode;
use std::time::{Duration, Instant};
use tumble3d::lcp::{Method, Options, Problem, Status};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, Error, Result, World};

/// Each scene's name, and the steps that it takes before its problem is extracted.
const SCENES: [(&str, u32); 14] = [
    ("mass:1000", 0),
    ("column:5", 0),
    ("column:20", 0),
    ("column:72", 0),
    ("column:200", 0),
    ("wall:3", 60),
    ("wall:5", 60),
    ("wall:7", 60),
    ("wall:10", 60),
    ("wall:30", 60),
    ("pile:20", 300),
    ("pile:50", 300),
    ("pile:100", 300),
    ("pile:1000", 300),
];
/// The tolerance of the iterative solvers: good enough to look right. The direct solvers are exact.
const ROUGH: f64 = 1e-3;
/// An iterative solver's iteration limit is `WORK / rows`, which takes a few seconds.
const WORK: usize = 100_000_000;
/// A time is the best of this many runs, or of as many as start within this time.
const RUNS: usize = 5;
const RERUN_TIME: Duration = Duration::from_secs(2);
/// The rows and time promised for the direct solvers. The row count is a little over 500, to cover the nearest scenes.
const PROMISE: (usize, Duration) = (550, Duration::from_secs(1));

fn main() -> Result<ExitCode> {
    println!("In ms from zero impulses: to a residual of 1e-9 for lemke and dantzig, and of {ROUGH:e} for the others.");
    println!("A time after > did not get there, and - is a refusal.");
    let methods: String = Method::ALL.iter().map(|method| format!("{method:>14}")).collect();
    println!("{:<12}{:>7}{methods}", "scene", "rows");
    let mut kept = true;
    for (name, steps) in SCENES {
        let problem = problem(name, steps)?;
        print!("{name:<12}{:>7}", problem.rows());
        for &method in Method::ALL {
            let Some((time, converged)) = time(&problem, method)? else {
                print!("{:>14}", "-");
                continue;
            };
            print!("{:>14}", format!("{}{:.2}", if converged { "" } else { ">" }, time.as_secs_f64() * 1e3));
            kept &= !method.is_direct() || problem.rows() > PROMISE.0 || converged && time <= PROMISE.1;
        }
        println!();
    }
    let verdict = if kept { "solve" } else { "FAIL to solve" };
    println!("The direct solvers {verdict} up to {} rows within {:?}.", PROMISE.0, PROMISE.1);
    Ok(if kept { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn problem(name: &str, steps: u32) -> Result<Problem> {
    let mut world = World::on(&Backend::cpu());
    world.set_settings(world.settings().sleep(false))?;
    Scene::named(name)?.add_to(&mut world)?;
    (0..steps).try_for_each(|_| world.step())?;
    world.problem()
}

/// The best time, and whether the solver converged. `None` if the solver refuses a problem of this size.
fn time(problem: &Problem, method: Method) -> Result<Option<(Duration, bool)>> {
    let options = Options::default().iterations((WORK / problem.rows().max(1)) as u32);
    let options = if method.is_direct() { options } else { options.tolerance(ROUGH) };
    let (began, mut runs) = (Instant::now(), Vec::new());
    while runs.len() < RUNS && began.elapsed() < RERUN_TIME {
        let start = Instant::now();
        match problem.solve(method, &options) {
            Err(Error::TooManyRows { .. }) => break,
            solution => runs.push((start.elapsed(), solution?.status == Status::Converged)),
        }
    }
    Ok(runs.into_iter().min())
}
