//! How one row of a tie answers in a substep: as a spring, or as a hard stop. `shaders/constraints/row.wgsl` is its twin.

use crate::simd::{Wide, splat};
use crate::state::*;
use fearless_simd::prelude::*;

/// One row, as the rows before it have left it.
#[derive(Clone, Copy)]
pub struct RowState<S: Simd> {
    /// The inverse of its mobility, or zero if it cannot move.
    pub mass: Wide<S>,
    pub rate: Wide<S>,
    /// The leak, as a rate: `SOFTNESS` of what the tie's whole impulse adds to this row's rate.
    pub lag: Wide<S>,
}

impl<S: Simd> RowState<S> {
    /// The next impulse of a spring and a damper. `mobility` is what its gains are measured against.
    ///
    /// A soft spring loses no energy. A stiffer one gains damping, until it is a lock: the passes could not hold one that is
    /// stiffer than that. A damper alone needs no leak, so a brake does not creep.
    #[inline(always)]
    pub fn spring(
        self,
        simd: S,
        h: f32,
        mobility: Wide<S>,
        [error, speed, stiffness, damping]: [Wide<S>; 4],
        impulse: Wide<S>,
    ) -> Wide<S> {
        let (zero, rigid) = (splat(simd, 0.0), splat(simd, RIGID));
        let firm = stiffness.simd_lt(rigid).select((stiffness * (mobility * (h * h))).min(rigid), rigid);
        let thick = damping.simd_lt(rigid).select((damping * (mobility * h)).min(rigid), rigid);
        let is_soft = stiffness.simd_gt(zero);
        let both = is_soft
            .select(firm.min(splat(simd, 1.0 / SOFTNESS)).mul_add(firm, thick).min(splat(simd, 1.0 / SOFTNESS)), thick);
        let share = splat(simd, 1.0) / (both + 1.0);
        let (hold, pull) = (both * share, firm.min(splat(simd, BAUMGARTE)) * share * (1.0 / h));
        let excess =
            hold * (self.rate + is_soft.select(self.lag, zero)) + pull * error - thick.min(both) * share * speed;
        impulse * hold * is_soft.select(splat(simd, 1.0 + SOFTNESS), splat(simd, 1.0)) - excess * self.mass
    }

    /// The next impulse of a stop that keeps a gap from closing. It is a contact point's, with a cap of its own.
    #[inline(always)]
    pub fn stop(self, simd: S, h: f32, gap: Wide<S>, impulse: Wide<S>) -> Wide<S> {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let closeness = gap.mul_add(-1.0 / SOFTNESS_RAMP, one).max(zero).min(one);
        let bias = gap * gap.simd_gt(zero).select(splat(simd, 1.0 / h), splat(simd, BAUMGARTE * SOFTNESS / h));
        let excess = (self.rate + self.lag.mul_add(closeness, bias)) / closeness.mul_add(SOFTNESS, one);
        (impulse - excess.max(self.rate - MAX_RETURN_SPEED) * self.mass).max(zero)
    }
}
