//! The limits of a row's impulse.

use crate::{Error, Result};
use std::ops::Range;

/// The limits of a row's impulse. They are checked when a [`Problem`](super::Problem) is made from them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds(pub(super) Kind);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Fixed { lo: f64, hi: f64 },
    Friction { coefficient: f64, first: usize, end: usize },
}

impl Bounds {
    /// An impulse that only pushes, as a contact's normal does.
    pub const NON_NEGATIVE: Self = Self::between(0.0, f64::INFINITY);
    /// Any impulse, which makes the row an equation.
    pub const FREE: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);

    /// An impulse from `lo` to `hi`. Either side may be infinite.
    pub const fn between(lo: f64, hi: f64) -> Self {
        Self(Kind::Fixed { lo, hi })
    }

    /// At most `coefficient` times the summed impulses of the rows `normals`, in either direction. Those rows must
    /// have fixed bounds that are not negative.
    pub const fn friction(coefficient: f64, normals: Range<usize>) -> Self {
        Self(Kind::Friction { coefficient, first: normals.start, end: normals.end })
    }

    /// The lower and upper bound, if they are fixed.
    pub fn as_fixed(&self) -> Option<(f64, f64)> {
        match self.0 {
            Kind::Fixed { lo, hi } => Some((lo, hi)),
            Kind::Friction { .. } => None,
        }
    }

    /// The coefficient and the normal rows, if this is friction.
    pub fn as_friction(&self) -> Option<(f64, Range<usize>)> {
        match self.0 {
            Kind::Fixed { .. } => None,
            Kind::Friction { coefficient, first, end } => Some((coefficient, first..end)),
        }
    }

    pub(super) fn is_friction(&self) -> bool {
        matches!(self.0, Kind::Friction { .. })
    }

    /// The lower and upper bound, given every row's impulse.
    #[inline]
    pub(super) fn at(&self, impulses: &[f64]) -> (f64, f64) {
        match self.0 {
            Kind::Fixed { lo, hi } => (lo, hi),
            Kind::Friction { coefficient, first, end } => {
                let most = (coefficient * impulses[first..end].iter().sum::<f64>()).max(0.0);
                (-most, most)
            }
        }
    }

    pub(super) fn validate(&self, row: usize, all: &[Bounds]) -> Result<()> {
        let refuse =
            |name, value: String, expected: &str| Err(Error::invalid(name, format!("{value} in row {row}"), expected));
        match self.0 {
            Kind::Fixed { lo, hi } if lo <= hi && lo < f64::INFINITY && hi > f64::NEG_INFINITY => Ok(()),
            Kind::Fixed { lo, hi } => refuse(
                "a pair of bounds",
                format!("{lo:?} to {hi:?}"),
                "a lower bound and then an upper one, with a finite number between them",
            ),
            Kind::Friction { coefficient, .. } if !(0.0..f64::INFINITY).contains(&coefficient) => {
                refuse("a friction coefficient", format!("{coefficient:?}"), "finite and not negative")
            }
            Kind::Friction { first, end, .. } => {
                let pushes = |normal: &Bounds| normal.as_fixed().is_some_and(|(lo, _)| lo >= 0.0);
                let expected = match all.get(first..end) {
                    None | Some([]) => format!("one or more of the rows 0..{}", all.len()),
                    Some(normals) if normals.iter().all(pushes) => return Ok(()),
                    Some(_) => "rows with fixed bounds that are not negative".to_owned(),
                };
                refuse("friction's range of normal rows", format!("{first}..{end}"), &expected)
            }
        }
    }
}

/// Clamps a value. Unlike `f64::clamp` it cannot panic. NaN stays NaN.
#[inline]
pub(super) fn clamp(value: f64, (lo, hi): (f64, f64)) -> f64 {
    let raised = if value < lo { lo } else { value };
    if raised > hi { hi } else { raised }
}
