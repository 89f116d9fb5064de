//! The constants and records that the rows of several kinds of constraint share.

use crate::wgsl::{constants, record};
use glam::{Quat, Vec3};

constants! {
    /// The softness (CFM): the fraction of an accumulated impulse that is given up in each substep. It damps the solve.
    SOFTNESS: f32 = 0.06;
    /// Softness fades in over this gap, m. A point that lands ends at zero gap, where a jump would let rounding decide.
    SOFTNESS_RAMP: f32 = 2e-4;
    /// The position correction rate, as a fraction of the softness. An unconverged solve is stable only well below 1.
    BAUMGARTE: f32 = 0.5;
    /// If locked axes leave a row under this fraction of the pair's inverse mass, it cannot move and is dropped.
    MIN_MOBILITY: f32 = 1e-4;
    /// If earlier locked rows leave a row under this fraction of its inverse effective mass, the rest is rounding.
    MIN_PIVOT: f32 = 4e-6;
    /// The stiffness or damping that stands for infinity. It is far above any accepted value.
    RIGID: f32 = 1e20;
    /// The cap on position correction at a hard limit, m/s or rad/s, since the bodies keep that speed afterwards.
    MAX_RETURN_SPEED: f32 = 1.0;
}

record! {
    /// One of the bodies of a gear or a path joint, as the step began.
    RowEnd {
        /// From the solver body's centre of mass to the anchor.
        arm: Vec3,
        /// The solver body from which this end's motion is read.
        body: u32,
        /// The joint's frame in world space.
        frame: Quat,
        /// The split inverse mass, by axis.
        inverse_mass: Vec3,
        /// The mass-splitting factor on the inverse mass and inertia.
        split: f32,
    }
}
