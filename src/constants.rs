//! Constants that have no single owner.

use crate::wgsl::constants;

constants! {
    /// An index that points at nothing.
    NONE: u32 = u32::MAX;
    /// Keeps a divisor above zero. Far below any inverse mass, and below the square of any impulse that matters.
    TINY: f32 = 1e-30;
    /// Stands for infinity. A force over this, which moved no body, is stored as zero so that the state stays finite.
    HUGE: f32 = 1e30;
    TAU: f32 = std::f32::consts::TAU;
}
