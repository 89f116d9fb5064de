//! The constants that the rows of all constraints share.

use crate::wgsl::constants;

constants! {
    /// The share of a carried impulse that is given up in each substep.
    SOFTNESS: f32 = 0.06;
    /// The leak sets in over this much gap, m. A point that lands ends at no gap, where a jump would let rounding decide.
    SOFTNESS_RAMP: f32 = 2e-4;
    /// The rate of position correction, as a share of the leak. An unconverged solve is stable only well below 1.
    BAUMGARTE: f32 = 0.5;
    /// A row that locked axes leave less than this share of the pair's inverse mass cannot move, and is dropped.
    MIN_MOBILITY: f32 = 1e-4;
    /// A row that the locks before it leave less than this share of its mobility is lost in rounding.
    MIN_PIVOT: f32 = 4e-6;
    /// A stiffness or a damping that stands for infinity: far over any that is accepted.
    RIGID: f32 = 1e20;
    /// The fastest that a joint is pushed back inside a hard limit, m/s or rad/s. It keeps that speed afterwards.
    MAX_RETURN_SPEED: f32 = 1.0;
}
