//! The five LCP solvers on the problems of built-in scenes.

use crate::support::{run, scene};
use tumble3d::Backend;
use tumble3d::lcp::{Bounds, Method, Options, Problem, Status};

fn problem(name: &str, steps: u32) -> Problem {
    let mut world = scene(&Backend::cpu(), name);
    world.set_settings(world.settings().sleep(false)).unwrap();
    run(&mut world, steps);
    world.problem().unwrap()
}

#[test]
fn direct_solvers_are_exact_on_stacks_and_piles() {
    let stacks = [("column:20", 0), ("column:20", 60), ("mass:1000", 0), ("mass:1000", 60), ("mass:1000000", 0)];
    for (name, steps) in
        stacks.into_iter().chain([("wall:4", 30), ("slope:35", 30), ("pile:20", 200), ("chain:20", 30)])
    {
        let problem = problem(name, steps);
        for method in [Method::Lemke, Method::Dantzig] {
            let solution = problem.solve(method, &Options::default()).unwrap();
            assert!(solution.iterations > 0, "{name} has nothing to solve");
            assert!(
                solution.status == Status::Converged && solution.residual <= 1e-9,
                "{method} on {name}: {}",
                solution.residual
            );
        }
    }
}

#[test]
fn the_contacts_of_a_column_carry_the_cubes_above_them() {
    let problem = problem("column:20", 0);
    for method in [Method::Lemke, Method::Dantzig, Method::ConjugateGradient] {
        let impulses = problem.solve(method, &Options::default()).unwrap().impulses;
        let pushes = impulses.iter().zip(problem.bounds()).filter(|(_, bounds)| **bounds == Bounds::NON_NEGATIVE);
        // The exact total is the weight of 20 + 19 + … + 1 cubes of 1000 kg, over one step.
        let (total, exact) = (pushes.map(|push| push.0).sum::<f64>(), 210.0 * 1000.0 * 9.81 / 60.0);
        assert!((total / exact - 1.0).abs() < 1e-3, "{method}: {total}");
    }
}

#[test]
fn gauss_seidel_needs_fewer_iterations_than_jacobi_on_a_column() {
    for (name, tolerance) in [("column:5", 1e-6), ("column:10", 1e-2), ("column:10", 1e-4), ("column:20", 1e-4)] {
        let (problem, options) = (problem(name, 0), Options::default().iterations(100_000).tolerance(tolerance));
        let [seidel, jacobi] =
            [Method::GaussSeidel, Method::Jacobi].map(|method| problem.solve(method, &options).unwrap());
        assert_eq!([seidel.status, jacobi.status], [Status::Converged; 2]);
        assert!(seidel.iterations < jacobi.iterations, "{name}: {} and {}", seidel.iterations, jacobi.iterations);
    }
}

#[test]
fn a_heavy_load_is_slow_but_not_stalled() {
    for name in ["column:20", "mass:1000", "mass:1000000"] {
        for &method in Method::ALL {
            let status = problem(name, 0).solve(method, &Options::default().iterations(3000)).unwrap().status;
            assert!(matches!(status, Status::Converged | Status::IterationLimit), "{method} on {name}: {status}");
        }
    }
}

#[test]
fn a_sandwich_has_no_solution() {
    let problem = problem("sandwich:1", 0);
    for &method in Method::ALL {
        let solution = problem.solve(method, &Options::default()).unwrap();
        assert_eq!(solution.status, if method.is_direct() { Status::NoSolution } else { Status::Stalled }, "{method}");
        assert!(solution.iterations < 200 && solution.conflicts.len() >= 2, "{method}: {solution:?}");
    }
}

#[test]
fn the_overlaps_of_a_squeeze_shrink_with_each_iteration() {
    let problem = problem("squeeze:1", 0);
    let deepest = |impulses: &[f64]| {
        let rows = problem.velocities(impulses).unwrap().into_iter().zip(problem.bounds());
        rows.filter(|(_, bounds)| **bounds == Bounds::NON_NEGATIVE).fold(0.0, |most: f64, row| most.max(-row.0))
    };
    for method in [Method::GaussSeidel, Method::Jacobi] {
        let solution = problem.solve(method, &Options::default()).unwrap();
        assert!(solution.status == Status::Converged && solution.iterations > 5, "{method}: {solution:?}");
        assert!(solution.overlaps.is_sorted_by(|a, b| b < a), "{method}: {:?}", solution.overlaps);
        let third = problem.solve(method, &Options::default().iterations(3)).unwrap();
        assert!((deepest(&third.impulses) / solution.overlaps[2] - 1.0).abs() < 1e-9);
    }
    for &method in Method::ALL {
        let left = deepest(&problem.solve(method, &Options::default()).unwrap().impulses);
        assert!(left < 2e-6 * deepest(&vec![0.0; problem.rows()]), "{method}: {left}");
    }
}
