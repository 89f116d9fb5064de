//! The choice of a solver, and its options.

use crate::{Error, Result};
use std::{fmt, str::FromStr};

/// The most rows that a direct solver accepts. Its time grows with their cube, and is 1 to 30 s at this size.
pub const MAX_DIRECT_ROWS: usize = 1500;

/// The defaults of `Options`. The tolerances are relative to the largest `|b|`.
const DEFAULT_ITERATIONS: u32 = 1000;
const DEFAULT_DIRECT_TOLERANCE: f64 = 1e-9;
const DEFAULT_ITERATIVE_TOLERANCE: f64 = 1e-6;

/// An LCP solver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Method {
    /// Lemke's direct method. It relaxes every row at once, and pivots while it removes the relaxation.
    Lemke,
    /// Dantzig's direct method. It adds one row at a time, and pivots to keep the earlier ones solved.
    Dantzig,
    /// Projected Gauss-Seidel. Solves each row in turn, so their order matters.
    #[doc(alias = "PGS")]
    GaussSeidel,
    /// Averaged Jacobi. Solves every row from the same velocities, so their order does not matter.
    Jacobi,
    /// Preconditioned conjugate gradient with projections, and friction in an outer loop.
    ConjugateGradient,
}

impl Method {
    /// Every solver, the direct ones first.
    pub const ALL: &'static [Self] =
        &[Self::Lemke, Self::Dantzig, Self::GaussSeidel, Self::Jacobi, Self::ConjugateGradient];

    /// The solver's name on the command line, which `parse` reads back.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Lemke => "lemke",
            Self::Dantzig => "dantzig",
            Self::GaussSeidel => "gauss-seidel",
            Self::Jacobi => "jacobi",
            Self::ConjugateGradient => "cg",
        }
    }

    /// Whether the solver pivots to an exact answer, and so accepts at most [`MAX_DIRECT_ROWS`] rows.
    pub const fn is_direct(self) -> bool {
        matches!(self, Self::Lemke | Self::Dantzig)
    }

    pub(crate) fn check_rows(self, rows: usize) -> Result<()> {
        let fits = !self.is_direct() || rows <= MAX_DIRECT_ROWS;
        if fits { Ok(()) } else { Err(Error::TooManyRows { solver: self.name(), rows, limit: MAX_DIRECT_ROWS }) }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|method| method.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|method| method.name()).collect();
            Error::invalid("the solver", format!("{name:?}"), format!("one of {}", names.join(", ")))
        })
    }
}

/// A solver's iteration limit and tolerance.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Options {
    /// The iteration limit of an iterative solver, at least 1. Default 1000. A direct solver ignores it, since stopping
    /// between pivots gives no approximate answer.
    pub iterations: Option<u32>,
    /// The residual that counts as converged, finite and not negative. Default 1e-9 for a direct solver, and 1e-6 for
    /// an iterative one.
    pub tolerance: Option<f64>,
    /// Whether Jacobi averages the steps of coupled rows. Default true. Without it, Jacobi often diverges.
    pub averaging: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { iterations: None, tolerance: None, averaging: true }
    }
}

impl Options {
    /// Sets the iteration limit.
    pub fn iterations(self, iterations: u32) -> Self {
        Self { iterations: Some(iterations), ..self }
    }

    /// Sets the residual that counts as converged.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets whether Jacobi averages.
    pub fn averaging(self, averaging: bool) -> Self {
        Self { averaging, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match (self.iterations, self.tolerance) {
            (Some(0), _) => Err(Error::invalid("the number of iterations", 0, "at least 1")),
            (_, Some(tolerance)) if !(0.0..f64::INFINITY).contains(&tolerance) => {
                Err(Error::invalid("the tolerance", format!("{tolerance:?}"), "finite and not negative"))
            }
            _ => Ok(()),
        }
    }

    /// The iteration limit of an iterative solver, with the default filled in.
    pub fn most_iterations(&self) -> u32 {
        self.iterations.unwrap_or(DEFAULT_ITERATIONS)
    }

    /// The tolerance for a solver, with its default filled in.
    pub fn tolerance_for(&self, method: Method) -> f64 {
        if method.is_direct() { self.direct_tolerance() } else { self.iterative_tolerance() }
    }

    pub(super) fn direct_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_DIRECT_TOLERANCE)
    }

    pub(super) fn iterative_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_ITERATIVE_TOLERANCE)
    }
}
