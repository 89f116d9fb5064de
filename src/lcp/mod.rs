//! Boxed linear complementarity problems, and five solvers for them, in `f64` on the CPU.
//!
//! A [`Problem`] asks for impulses λ, each within its [`Bounds`], such that every velocity in `w = Aλ + b` is not
//! negative where λ is at its lower bound, not positive where it is at its upper bound, and zero in between.
//!
//! ```
//! use tumble3d::lcp::{Bounds, Method, Options, Problem, Status};
//!
//! # fn main() -> tumble3d::Result<()> {
//! // A mass of 1 kg meets the floor at 2 m/s while it slides at 3 m/s.
//! let bounds = [Bounds::NON_NEGATIVE, Bounds::friction(0.5, 0..1)];
//! let problem = Problem::dense(&[[1.0, 0.0], [0.0, 1.0]], [-2.0, 3.0], bounds)?;
//! for &method in Method::ALL {
//!     let solution = problem.solve(method, &Options::default())?;
//!     assert_eq!(solution.status, Status::Converged);
//!     assert!((solution.impulses[0] - 2.0).abs() < 1e-5 && (solution.impulses[1] + 1.0).abs() < 1e-5);
//! }
//! # Ok(()) }
//! ```
//!
//! The solvers are made for a matrix that is symmetric and positive semidefinite, as those of contacts and joints are.
//! Any other square matrix is accepted and tried: the direct solvers need no symmetry, and the iterative ones may
//! diverge. Whatever the matrix, [`Status::Converged`] is reported only once [`Problem::residual`] has confirmed it.
//!
//! `docs/choosing-a-solver.md` compares them.

mod basis;
mod bodies;
mod bounds;
mod conflict;
mod direct;
mod factor;
mod gradient;
mod infeasibility;
mod iterate;
mod matrix;
mod method;
mod path;
mod problem;
mod relax;
mod solution;
mod sparse;
mod walks;

pub(crate) use bodies::LcpRow;
pub use bounds::Bounds;
pub use method::{MAX_DIRECT_ROWS, Method, Options};
pub use problem::Problem;
pub use solution::{Solution, Status};
