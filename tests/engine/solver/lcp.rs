//! The five LCP solvers on problems given as matrices, against enumeration and closed forms.

use fastrand::Rng;
use tumble3d::Error;
use tumble3d::lcp::{Bounds, MAX_DIRECT_ROWS, Method, Options, Problem, Solution, Status};

const DIRECT: [Method; 2] = [Method::Lemke, Method::Dantzig];
const ITERATIVE: [Method; 3] = [Method::GaussSeidel, Method::Jacobi, Method::ConjugateGradient];
const PUSH: Bounds = Bounds::NON_NEGATIVE;

/// A problem as a dense matrix, so that the tests can check an answer independently.
#[derive(Debug, Clone)]
struct Case {
    matrix: Vec<Vec<f64>>,
    offsets: Vec<f64>,
    bounds: Vec<Bounds>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn thorough() -> Options {
    Options::default().iterations(300_000).tolerance(1e-9)
}

impl Case {
    fn new<const N: usize>(matrix: [[f64; N]; N], offsets: [f64; N], bounds: [Bounds; N]) -> Self {
        Self { matrix: matrix.map(Vec::from).into(), offsets: offsets.into(), bounds: bounds.into() }
    }

    /// A problem with the matrix `G Gᵀ`, where `G` is `factor`.
    fn of_factor(factor: &[Vec<f64>], offsets: Vec<f64>, bounds: Vec<Bounds>) -> Self {
        Self { matrix: factor.iter().map(|a| factor.iter().map(|b| dot(a, b)).collect()).collect(), offsets, bounds }
    }

    /// Up to ten rows with every kind of fixed bound. Small integers cause ties. A factor with few columns is singular.
    fn random(rng: &mut Rng, singular: bool) -> Self {
        let (rows, whole) = (rng.usize(1..=10), singular || rng.bool());
        let columns = if singular { rng.usize(1..=rows.min(4)) } else { rows + 6 };
        let number = |rng: &mut Rng| if whole { f64::from(rng.i8(-2..=2)) } else { 4.0 * rng.f64() - 2.0 };
        let factor: Vec<Vec<f64>> = (0..rows).map(|_| (0..columns).map(|_| number(rng)).collect()).collect();
        let bounds = |rng: &mut Rng| match (rng.u8(0..8), number(rng)) {
            (0, _) => Bounds::FREE,
            (1, hi) => Bounds::between(f64::NEG_INFINITY, hi),
            (2 | 3, lo) => Bounds::between(lo, lo + number(rng).abs()),
            _ => PUSH,
        };
        Self::of_factor(&factor, (0..rows).map(|_| number(rng)).collect(), (0..rows).map(|_| bounds(rng)).collect())
    }

    /// A stack of unit cubes with these masses, from the floor up, each on four points with friction. They fall at 1
    /// m/s, and `stir` gives each of their other velocity components.
    fn stack(masses: &[f64], friction: f64, mut stir: impl FnMut() -> f64) -> Self {
        let velocities: Vec<f64> = (0..6 * masses.len()).map(|k| if k % 6 == 1 { -1.0 } else { stir() }).collect();
        let (mut jacobian, mut bounds) = (Vec::new(), Vec::new());
        for cube in 0..masses.len() {
            // The Jacobian rows for a cube whose centre is this far below the contact.
            let axes = |y: f64| {
                let normal = |x: f64, z: f64| [0.0, 1.0, 0.0, -z, 0.0, x];
                let rubbing =
                    [[1.0, 0.0, 0.0, 0.0, 0.0, -y], [0.0, 0.0, 1.0, y, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]];
                [normal(0.5, 0.5), normal(-0.5, 0.5), normal(-0.5, -0.5), normal(0.5, -0.5)].into_iter().chain(rubbing)
            };
            for (k, (upper, lower)) in axes(-0.5).zip(axes(0.5)).enumerate() {
                let mut row = vec![0.0; velocities.len()];
                row[6 * cube..][..6].copy_from_slice(&upper);
                if cube > 0 {
                    row[6 * cube - 6..][..6].copy_from_slice(&lower.map(|part| -part));
                }
                jacobian.push(row);
                bounds.push(if k < 4 { PUSH } else { Bounds::friction(friction, 7 * cube..7 * cube + 4) });
            }
        }
        let weigh = |(k, part): (usize, &f64)| part * (if k % 6 < 3 { 1.0 } else { 6.0 } / masses[k / 6]);
        let weighed: Vec<Vec<f64>> = jacobian.iter().map(|row| row.iter().enumerate().map(weigh).collect()).collect();
        let matrix = weighed.iter().map(|a| jacobian.iter().map(|b| dot(a, b)).collect()).collect();
        Self { matrix, offsets: jacobian.iter().map(|row| dot(row, &velocities)).collect(), bounds }
    }

    fn problem(&self) -> Problem {
        Problem::dense(&self.matrix, self.offsets.clone(), self.bounds.clone()).unwrap()
    }

    fn velocities(&self, impulses: &[f64]) -> Vec<f64> {
        self.matrix.iter().zip(&self.offsets).map(|(row, offset)| dot(row, impulses) + offset).collect()
    }

    fn limits(&self, row: usize, impulses: &[f64]) -> (f64, f64) {
        self.bounds[row].as_fixed().unwrap_or_else(|| {
            let (friction, normals) = self.bounds[row].as_friction().unwrap();
            let most = friction * impulses[normals].iter().sum::<f64>();
            (-most, most)
        })
    }

    /// Checks the complementarity conditions, row by row.
    fn is_solved_by(&self, impulses: &[f64], slack: f64) -> bool {
        self.velocities(impulses).iter().zip(impulses).enumerate().all(|(row, (&velocity, &impulse))| {
            let (lo, hi) = self.limits(row, impulses);
            (lo - slack..=hi + slack).contains(&impulse)
                && (velocity <= slack || impulse <= lo + slack)
                && (velocity >= -slack || impulse >= hi - slack)
        })
    }

    /// Solves, and checks the invariants that every solution has, whatever its status.
    #[track_caller]
    fn solve_from(&self, method: Method, options: &Options, start: &[f64]) -> Solution {
        let problem = self.problem();
        let solution = problem.solve_from(method, options, start).unwrap();
        assert_eq!(solution.residual, problem.residual(&solution.impulses).unwrap());
        let lengths = [solution.residuals.len(), solution.times.len(), solution.overlaps.len()];
        assert_eq!(lengths, [solution.iterations as usize; 3]);
        for (row, impulse) in solution.impulses.iter().enumerate() {
            let (lo, hi) = self.limits(row, &solution.impulses);
            assert!((lo..=hi).contains(impulse), "{method}: row {row} of {self:?}");
        }
        if solution.status == Status::Converged {
            let scale = self.offsets.iter().fold(1.0, |most: f64, offset| most.max(offset.abs()));
            let slack = 2.0 * options.tolerance.unwrap_or(1e-6) * scale + 1e-12;
            assert!(self.is_solved_by(&solution.impulses, slack), "{method} is wrong about {self:?}");
        }
        assert_eq!(solution.conflicts.is_empty(), !matches!(solution.status, Status::Stalled | Status::NoSolution));
        solution
    }

    #[track_caller]
    fn solve(&self, method: Method, options: &Options) -> Solution {
        self.solve_from(method, options, &vec![0.0; self.offsets.len()])
    }

    /// Tries each row at each of its bounds and between them, and returns the velocities of a solution.
    fn enumerate(&self) -> Option<Vec<f64>> {
        let choices = |bounds: &Bounds| -> Vec<_> {
            let (lo, hi) = bounds.as_fixed().unwrap();
            [lo, hi].into_iter().filter(|bound| bound.is_finite()).map(Some).chain([None]).collect()
        };
        let choices: Vec<_> = self.bounds.iter().map(choices).collect();
        (0..choices.iter().map(Vec::len).product()).find_map(|mut code: usize| {
            let mut pick = |among: &Vec<_>| {
                among[{
                    let rest = code / among.len();
                    std::mem::replace(&mut code, rest)
                } % among.len()]
            };
            let impulses = self.with_active_set(&choices.iter().map(&mut pick).collect::<Vec<_>>());
            self.is_solved_by(&impulses, 1e-9).then(|| self.velocities(&impulses))
        })
    }

    /// Gauss-Jordan elimination of the rows that are not held at a bound. A linearly dependent row gets no impulse.
    fn with_active_set(&self, held: &[Option<f64>]) -> Vec<f64> {
        let mut impulses: Vec<f64> = held.iter().map(|bound| bound.unwrap_or(0.0)).collect();
        let (mut rows, mut sides) = (self.matrix.clone(), self.velocities(&impulses));
        let mut pivots = Vec::new();
        for k in (0..held.len()).filter(|&k| held[k].is_none()) {
            if rows[k][k] > 1e-9 {
                let (pivot, side) = (rows[k].clone(), sides[k]);
                for i in (0..held.len()).filter(|&i| i != k) {
                    let factor = rows[i][k] / pivot[k];
                    rows[i].iter_mut().zip(&pivot).for_each(|(entry, part)| *entry -= factor * part);
                    sides[i] -= factor * side;
                }
                pivots.push(k);
            }
        }
        pivots.into_iter().for_each(|k| impulses[k] = -sides[k] / rows[k][k]);
        impulses
    }
}

#[test]
fn all_five_agree_with_enumeration() {
    let (mut rng, mut contradictions) = (Rng::with_seed(1), 0);
    for number in 0..600 {
        let case = Case::random(&mut rng, number % 2 == 0);
        let exact = case.enumerate();
        contradictions += usize::from(exact.is_none());
        let guess: Vec<f64> = case.offsets.iter().map(|_| if number % 3 == 0 { rng.f64() } else { 0.0 }).collect();
        for &method in Method::ALL {
            let solution = case.solve_from(method, &thorough(), &guess);
            let Some(exact) = &exact else {
                let expected = if method.is_direct() { Status::NoSolution } else { Status::Stalled };
                assert_eq!(solution.status, expected, "{method} on {case:?}");
                continue;
            };
            assert_eq!(solution.status, Status::Converged, "{method} on {case:?}");
            assert!(distance(&case.velocities(&solution.impulses), exact) < 1e-6, "{method} on {case:?}");
        }
    }
    assert!((50..250).contains(&contradictions), "{contradictions}");
}

#[test]
fn direct_solvers_carry_the_weight_of_a_stack() {
    for masses in [vec![1e3; 20], vec![1e3, 1e6], vec![1.0, 1e6]] {
        for method in DIRECT {
            let solution = Case::stack(&masses, 0.6, || 0.0).solve(method, &Options::default());
            assert!(solution.status == Status::Converged && solution.residual <= 1e-9, "{method}: {solution:?}");
            for (cube, contact) in solution.impulses.chunks(7).enumerate() {
                let (carried, weight) = (contact[..4].iter().sum::<f64>(), masses[cube..].iter().sum::<f64>());
                assert!((carried / weight - 1.0).abs() < 1e-8, "{method}: {carried} for {weight}");
            }
        }
    }
}

#[test]
fn friction_ends_consistent_with_the_normals() {
    let (mut rng, mut sliding) = (Rng::with_seed(2), 0);
    for _ in 0..60 {
        let masses: Vec<f64> = (0..rng.usize(1..=4)).map(|_| 0.5 + rng.f64()).collect();
        let case = Case::stack(&masses, rng.f64(), || 4.0 * rng.f64() - 2.0);
        for &method in Method::ALL {
            let solution = case.solve(method, &thorough());
            assert_eq!(solution.status, Status::Converged, "{method} on {masses:?}");
            sliding += usize::from(case.velocities(&solution.impulses)[4].abs() > 0.01);
        }
    }
    assert!((30..270).contains(&sliding), "{sliding}");
}

#[test]
fn direct_solvers_cope_with_strong_friction_and_mixed_masses() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..60 {
        let masses: Vec<f64> = (0..rng.usize(1..=8)).map(|_| 1e4f64.powf(rng.f64())).collect();
        let case = Case::stack(&masses, 5.0 * rng.f64(), || 4.0 * rng.f64() - 2.0);
        for method in DIRECT {
            assert_eq!(case.solve(method, &thorough()).status, Status::Converged, "{method} on {masses:?}");
        }
    }
}

#[test]
fn a_good_guess_saves_iterations() {
    let mut rng = Rng::with_seed(4);
    let case = Case::stack(&[1.0; 4], 0.6, || 0.2 * rng.f64());
    let later = Case { offsets: case.offsets.iter().map(|offset| 1.0001 * offset).collect(), ..case.clone() };
    for &method in Method::ALL {
        let options = thorough().tolerance(1e-6);
        let guess = case.solve(method, &options).impulses;
        let (cold, warm) = (later.solve(method, &options), later.solve_from(method, &options, &guess));
        assert_eq!(warm.status, Status::Converged);
        assert!(warm.iterations < cold.iterations, "{method}: {} against {}", warm.iterations, cold.iterations);
    }
}

#[test]
fn direct_solvers_do_not_cycle() {
    // Kostreva's example, on which Lemke's method cycles if it breaks ties by the lowest row.
    let cyclic = Case::new([[1.0, 2.0, 0.0], [0.0, 1.0, 2.0], [2.0, 0.0, 1.0]], [-1.0; 3], [PUSH; 3]);
    // Every row ties with every other at each pivot.
    let flat = Case::new([[1.0; 12]; 12], [-1.0; 12], [PUSH; 12]);
    for method in DIRECT {
        let solution = cyclic.solve(method, &Options::default());
        assert!(distance(&solution.impulses, &[1.0 / 3.0; 3]) < 1e-12 && solution.iterations < 12, "{solution:?}");
        let solution = flat.solve(method, &Options::default());
        assert!(
            (solution.impulses.iter().sum::<f64>() - 1.0).abs() < 1e-12 && solution.iterations < 36,
            "{solution:?}"
        );
    }
}

#[test]
fn the_order_of_rows_matters_to_gauss_seidel_but_not_to_jacobi() {
    let mut rng = Rng::with_seed(5);
    let case = Case::stack(&[1.0, 2.0, 3.0, 1.0], 0.6, || rng.f64());
    // A contact's normal rows stay adjacent, since its friction rows refer to them as a range.
    let mut blocks: Vec<_> =
        (0..4).flat_map(|c| [0..4, 4..5, 5..6, 6..7].map(|r| 7 * c + r.start..7 * c + r.end)).collect();
    rng.shuffle(&mut blocks);
    let order: Vec<usize> = blocks.into_iter().flatten().collect();
    let moved = |bounds: Bounds| {
        let first = |normal| order.iter().position(|&row| row == normal).unwrap();
        bounds
            .as_friction()
            .map_or(bounds, |(friction, old)| Bounds::friction(friction, first(old.start)..first(old.start) + 4))
    };
    let shuffle = |values: &[f64]| -> Vec<f64> { order.iter().map(|&row| values[row]).collect() };
    let shuffled = Case {
        matrix: order.iter().map(|&row| shuffle(&case.matrix[row])).collect(),
        offsets: shuffle(&case.offsets),
        bounds: order.iter().map(|&row| moved(case.bounds[row])).collect(),
    };
    for iterations in [1, 3, 20] {
        let change = |method| {
            let options = Options::default().iterations(iterations);
            distance(&shuffle(&case.solve(method, &options).impulses), &shuffled.solve(method, &options).impulses)
        };
        assert!(change(Method::GaussSeidel) > 1e-2 && change(Method::Jacobi) < 1e-13);
    }
}

#[test]
fn gauss_seidel_beats_jacobi_on_a_stack_and_conjugate_gradient_beats_both() {
    let mut rng = Rng::with_seed(9);
    let case = Case::stack(&[1.0; 6], 0.6, || 0.05 * rng.f64());
    let [seidel, jacobi, gradient] = ITERATIVE.map(|method| case.solve(method, &thorough().tolerance(1e-6)));
    assert!([&seidel, &jacobi, &gradient].iter().all(|solution| solution.status == Status::Converged));
    assert!(gradient.iterations < seidel.iterations && seidel.iterations < jacobi.iterations);
}

#[test]
fn more_iterations_or_a_lower_tolerance_buy_accuracy() {
    let mut rng = Rng::with_seed(10);
    let case = Case::stack(&[1.0; 6], 0.6, || 0.05 * rng.f64());
    for method in ITERATIVE {
        let capped = [3, 20, 3000].map(|count| case.solve(method, &thorough().iterations(count)));
        assert!(capped.is_sorted_by(|a, b| b.residual < a.residual), "{method}");
        assert_eq!((capped[0].status, capped[0].iterations), (Status::IterationLimit, 3));
        assert_eq!(capped[1].residuals.last(), Some(&capped[1].residual));
        assert_eq!(capped[1].residuals[..2], capped[0].residuals[..2]);
        let strict = [1e-2, 1e-5, 1e-10].map(|tolerance| case.solve(method, &thorough().tolerance(tolerance)));
        assert!(strict.is_sorted_by(|a, b| b.residual < a.residual && b.iterations > a.iterations), "{method}");
    }
}

#[test]
fn jacobi_diverges_without_averaging() {
    let plain = thorough().averaging(false);
    let coupled = |by: f64, bounds| Case::new([[1.0, by, by], [by, 1.0, by], [by, by, 1.0]], [-1.0; 3], [bounds; 3]);
    // Bounds turn the divergence into an endless oscillation.
    for case in [
        coupled(0.9, Bounds::FREE),
        coupled(0.51, Bounds::FREE),
        coupled(0.9, PUSH),
        Case::stack(&[1.0; 5], 0.6, || 0.0),
    ] {
        let solution = case.solve(Method::Jacobi, &plain);
        assert!(solution.status == Status::Diverged && solution.iterations < 500, "{solution:?}");
        assert_eq!(case.solve(Method::Jacobi, &thorough()).status, Status::Converged);
    }
    // This case overshoots in every iteration too, but by less each time.
    assert_eq!(coupled(0.499, Bounds::FREE).solve(Method::Jacobi, &plain).status, Status::Converged);
}

#[test]
fn conjugate_gradient_ends_within_n_iterations() {
    let mut rng = Rng::with_seed(6);
    for number in 0..150 {
        let rows = 1 + number % 10;
        let entry = |rng: &mut Rng, own: bool| if own { 2.0 } else { 0.3 * rng.f64() - 0.15 };
        let factor: Vec<Vec<f64>> = (0..rows).map(|i| (0..rows).map(|j| entry(&mut rng, i == j)).collect()).collect();
        let bounds = [Bounds::FREE, Bounds::between(-100.0, 100.0), PUSH][number % 3];
        let mut case = Case::of_factor(&factor, vec![0.0; rows], vec![bounds; rows]);
        let exact: Vec<f64> = (0..rows).map(|_| 1.0 + rng.f64()).collect();
        case.offsets = case.velocities(&exact).iter().map(|velocity| -velocity).collect();
        let solution = case.solve(Method::ConjugateGradient, &thorough().tolerance(1e-13).iterations(rows as u32));
        assert!(solution.status == Status::Converged && distance(&solution.impulses, &exact) < 1e-11, "{case:?}");
    }
}

#[test]
fn a_contradiction_is_found_and_its_rows_are_named() {
    // Rows 1 and 2 are walls that push a mass towards each other. Row 0 is not in conflict, and row 3 is friction.
    let factor = [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].map(Vec::from);
    let case =
        Case::of_factor(&factor, vec![-1.0, -3.0, -3.0, 2.0], vec![PUSH, PUSH, PUSH, Bounds::friction(0.6, 1..2)]);
    // A row of zeros cannot correct its own velocity.
    let locked = Case::new([[2.0, 0.0], [0.0, 0.0]], [-1.0, -1.0], [PUSH; 2]);
    for (case, rows) in [(case, vec![1, 2]), (locked, vec![1])] {
        for &method in Method::ALL {
            let solution = case.solve(method, &thorough());
            assert_eq!(solution.status, if method.is_direct() { Status::NoSolution } else { Status::Stalled });
            assert!(solution.conflicts == rows && solution.iterations <= 128, "{method}: {solution:?}");
        }
    }
}

#[test]
fn a_slow_problem_is_not_called_stalled() {
    for masses in [vec![1.0; 20], vec![1.0, 1e3], vec![1.0, 1e6]] {
        for method in ITERATIVE {
            let status = Case::stack(&masses, 0.6, || 0.0).solve(method, &Options::default()).status;
            assert!(matches!(status, Status::Converged | Status::IterationLimit), "{method}: {status}");
        }
    }
}

#[test]
fn no_status_lies_about_a_matrix_that_is_not_positive_semidefinite() {
    let (mut rng, mut seen) = (Rng::with_seed(7), std::collections::HashSet::new());
    for _ in 0..300 {
        let mut case = Case::random(&mut rng, false);
        case.matrix.iter_mut().flatten().for_each(|entry| *entry = 2.0 * rng.f64() - 1.0);
        // The problem is built from a known solution.
        let exact: Vec<f64> =
            case.bounds.iter().map(|of| of.as_fixed().unwrap()).map(|(lo, hi)| rng.f64().clamp(lo, hi)).collect();
        case.offsets = case.matrix.iter().map(|row| -dot(row, &exact)).collect();
        seen.extend(Method::ALL.iter().map(|&method| case.solve(method, &Options::default()).status));
    }
    assert!(
        seen.contains(&Status::Converged) && seen.contains(&Status::Diverged) && !seen.contains(&Status::NoSolution)
    );
    let backward = Case::new([[-1.0]], [-1.0], [PUSH]);
    assert_eq!(DIRECT.map(|method| backward.solve(method, &thorough()).status), [Status::NoSolution; 2]);
}

#[test]
fn every_solver_ends_on_extreme_numbers_and_on_a_tolerance_of_zero() {
    let mut rng = Rng::with_seed(8);
    for number in 0..100 {
        let mut case = Case::random(&mut rng, number % 2 == 0);
        let [a, b] = [(); 2].map(|()| [1e-300, 1e-20, 1.0, 1e20, 1e300][rng.usize(..5)]);
        case.matrix.iter_mut().flatten().for_each(|entry| *entry *= a);
        case.offsets.iter_mut().for_each(|offset| *offset *= b);
        for &method in Method::ALL {
            let solution = case.problem().solve(method, &Options::default().tolerance(0.0)).unwrap();
            assert_eq!(solution.status == Status::Converged, case.problem().residual(&solution.impulses) == Ok(0.0));
            assert!(solution.impulses.iter().all(|impulse| impulse.is_finite()));
        }
    }
    let empty = Case::new([], [], []);
    assert!(Method::ALL.iter().all(|&method| empty.solve(method, &thorough()).status == Status::Converged));
}

#[test]
fn the_residual_cannot_be_fooled() {
    let walls = Case::new([[1.0, -1.0], [-1.0, 1.0]], [-1.0, -1.0], [PUSH; 2]).problem();
    assert_eq!(walls.residual(&[1e30, 1e30]), Ok(1.0));
    // Summed in order, the 1 would be lost between the large terms.
    let hidden = Case::new([[1.0, 1.0, -1.0], [0.0; 3], [0.0; 3]], [0.0; 3], [Bounds::FREE; 3]).problem();
    assert_eq!(hidden.residual(&[1e30, 1.0, 1e30]), Ok(1.0));
    let single = Case::new([[2.0]], [-4.0], [Bounds::between(0.0, 1.0)]).problem();
    assert_eq!([1.0, 0.75, 3.0].map(|impulse| single.residual(&[impulse]).unwrap()), [0.0, 0.0625, 0.5]);
}

#[test]
fn sparse_entries_are_summed_and_read_back() {
    let problem = Problem::sparse([(1, 1, 1.0), (0, 1, 3.0), (1, 1, 1.5)], [1.0, 2.0], [PUSH, Bounds::FREE]).unwrap();
    assert_eq!(
        [(0, 0), (0, 1), (1, 1), (2, 0)].map(|(i, j)| problem.entry(i, j)),
        [Some(0.0), Some(3.0), Some(2.5), None]
    );
    assert_eq!(problem.velocities(&[1.0, 2.0]), Ok(vec![7.0, 7.0]));
    assert!(Method::ALL.iter().all(|method| method.name().parse() == Ok(*method)));
}

#[test]
fn only_the_direct_solvers_refuse_a_large_problem() {
    let rows = MAX_DIRECT_ROWS + 1;
    let problem = Problem::sparse((0..rows).map(|row| (row, row, 2.0)), vec![-1.0; rows], vec![PUSH; rows]).unwrap();
    for method in DIRECT {
        let error = problem.solve(method, &Options::default()).unwrap_err();
        assert!(matches!(error, Error::TooManyRows { .. }) && error.to_string().contains("gauss-seidel, jacobi or cg"));
    }
    for method in ITERATIVE {
        assert!(distance(&problem.solve(method, &Options::default()).unwrap().impulses, &vec![0.5; rows]) < 1e-6);
    }
}

#[test]
fn bad_input_is_named() {
    #[track_caller]
    fn refused<T: std::fmt::Debug>(result: tumble3d::Result<T>, words: &str) {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let unit = [[1.0, 0.0], [0.0, 1.0]];
    let bounded = |first, second| Problem::dense(&unit, [0.0; 2], [first, second]);
    refused(Problem::dense(&[[1.0, 0.0, 0.0]; 2], [0.0; 2], [PUSH; 2]), "must be square");
    refused(Problem::dense(&[vec![1.0, 0.0], vec![1.0]], [0.0; 2], [PUSH; 2]), "in row 1, but must be square");
    refused(Problem::dense(&[[1.0, f64::NAN], [0.0, 1.0]], [0.0; 2], [PUSH; 2]), "NaN in row 0, column 1");
    refused(Problem::sparse([(0, 0, f64::MAX); 2], [0.0], [PUSH]), "inf in row 0, column 0");
    refused(Problem::sparse([(0, 1, 1.0)], [0.0], [PUSH]), "row 0, column 1, but must be inside");
    refused(Problem::dense(&unit, [0.0, f64::INFINITY], [PUSH; 2]), "an offset is inf in row 1");
    refused(Problem::dense(&unit, [0.0; 3], [PUSH; 2]), "offsets is 3");
    refused(Problem::dense(&unit, [0.0; 2], [PUSH]), "bounds is 1");
    refused(bounded(PUSH, Bounds::between(1.0, -1.0)), "1.0 to -1.0 in row 1");
    refused(bounded(PUSH, Bounds::between(f64::NAN, 1.0)), "NaN to 1.0");
    refused(bounded(PUSH, Bounds::between(f64::INFINITY, f64::INFINITY)), "inf to inf");
    refused(bounded(PUSH, Bounds::friction(-0.5, 0..1)), "coefficient is -0.5");
    refused(bounded(PUSH, Bounds::friction(0.5, 0..3)), "0..3 in row 1");
    refused(bounded(PUSH, Bounds::friction(0.5, 0..0)), "one or more");
    refused(bounded(PUSH, Bounds::friction(0.5, 0..2)), "fixed bounds");
    refused(bounded(Bounds::FREE, Bounds::friction(0.5, 0..1)), "not negative");
    let (problem, options) = (bounded(PUSH, PUSH).unwrap(), Options::default());
    refused(problem.solve(Method::Jacobi, &options.iterations(0)), "iterations is 0");
    refused(problem.solve(Method::Lemke, &options.tolerance(f64::NAN)), "tolerance is NaN");
    refused(problem.solve_from(Method::Lemke, &options, &[0.0]), "impulses is 1");
    refused(problem.residual(&[0.0, f64::NAN]), "NaN in row 1");
    refused("newton".parse::<Method>(), "lemke, dantzig, gauss-seidel, jacobi, cg");
}
