//! Finds a certificate of infeasibility (Farkas): evidence that rows contradict each other.
//!
//! The certificate is a ray of impulses `y` that no bound stops, that moves nothing (`Aᵀy = 0`), and that the offsets
//! demand (`b·y < 0`). Then `y·w < 0` for any λ, while the rows that `y` uses require `y·w ≥ 0`.

use super::Problem;
use super::bounds::clamp;
use super::matrix::{Matrix, largest};

/// The tolerances that a certificate must meet.
pub(super) struct Standard {
    /// The fraction of the impulses on a body that may fail to cancel.
    on_bodies: f64,
    /// The tolerance for a matrix with no bodies. It is far smaller, as a mass ratio of 1/x there looks like x.
    in_matrix: f64,
    /// Whether friction may take part. A wedge that friction jams stops a solver, but proves nothing.
    friction: bool,
}

/// The standard for `Status::NoSolution`. Rounding poses to `f32` leaves parallel walls about 1e-7 rad apart.
pub(super) const PROOF: Standard = Standard { on_bodies: 1e-6, in_matrix: 1e-12, friction: false };
/// The standard for `Status::Stalled`. A solution would need speeds of 10,000 times the offsets.
pub(super) const SIGN: Standard = Standard { on_bodies: 1e-4, in_matrix: 1e-10, friction: true };

/// Noise cut-offs to try in turn, as fractions of the largest impulse. They drop rows that are not in the conflict.
const NOISE: [f64; 3] = [1e-3, 1e-6, 1e-12];

/// A contradiction must account for this fraction of the residual. A smaller one is not what stalls the solver.
const BLAME: f64 = 0.01;

/// The rows in conflict, if the growth of a solver's impulses meets the standard and explains its residual.
pub(super) fn find(problem: &Problem, growth: &[f64], residual: f64, standard: &Standard) -> Option<Vec<usize>> {
    let size = |row: usize| growth[row].abs() * problem.diagonal[row].sqrt();
    let most = largest((0..growth.len()).map(size));
    if !most.is_normal() {
        return None;
    }
    let (mut ray, mut last_count) = (vec![0.0; growth.len()], 0);
    NOISE.iter().find_map(|noise| {
        for (row, part) in ray.iter_mut().enumerate() {
            *part = if size(row) > noise * most { growth[row] / most } else { 0.0 };
        }
        keep_unbounded(problem, &mut ray, standard.friction);
        let rows = || (0..ray.len()).filter(|&row| ray[row] != 0.0);
        let changed = std::mem::replace(&mut last_count, rows().count()) != last_count;
        (changed && holds(problem, &ray, residual, standard)).then(|| rows().collect())
    })
}

/// Zeroes the parts of the ray that a bound would stop.
fn keep_unbounded(problem: &Problem, ray: &mut [f64], friction: bool) {
    let open = |bound: f64| if bound.is_finite() { 0.0 } else { bound };
    for (part, bounds) in ray.iter_mut().zip(&problem.bounds) {
        if let Some((lo, hi)) = bounds.as_fixed() {
            *part = clamp(*part, (open(lo), open(hi)));
        }
    }
    for (row, bounds) in problem.bounds.iter().enumerate().filter(|(_, bounds)| bounds.is_friction()) {
        ray[row] = if friction { clamp(ray[row], bounds.at(ray)) } else { 0.0 };
    }
}

fn holds(problem: &Problem, ray: &[f64], residual: f64, standard: &Standard) -> bool {
    let least = BLAME * residual * problem.scale * ray.iter().map(|part| part.abs()).sum::<f64>();
    let terms = || ray.iter().zip(&problem.offsets).map(|(y, b)| y * b);
    let (demand, size) = (-terms().sum::<f64>(), terms().map(f64::abs).sum::<f64>());
    match &problem.matrix {
        Matrix::Bodies(bodies) => demand > least + standard.on_bodies * size && bodies.cancels(ray, standard.on_bodies),
        Matrix::Sparse(sparse) => {
            // For a general matrix `Aᵀy` need not vanish: it is enough that no λ within the bounds makes up for b.
            let most_of = |((slope, size), bounds): ((f64, f64), &super::Bounds)| {
                let (lo, hi) = bounds.as_fixed().unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
                if slope.abs() <= standard.in_matrix * size { 0.0 } else { slope * if slope > 0.0 { hi } else { lo } }
            };
            let supply: f64 = sparse.transposed_product(ray).into_iter().zip(&problem.bounds).map(most_of).sum();
            demand - supply > least + standard.in_matrix * (size + supply.abs())
        }
    }
}
