//! Solves one row of a persistent constraint, as a spring or a hard stop. GPU version: `shaders/constraints/row.wgsl`.

use crate::simd::{Wide, splat};
use crate::state::*;
use fearless_simd::prelude::*;

/// The state of one row, after the rows before it have been solved.
#[derive(Clone, Copy)]
pub struct RowState<S: Simd> {
    /// The effective mass, or zero if the row cannot move.
    pub mass: Wide<S>,
    pub rate: Wide<S>,
    /// The softness (CFM) term: `SOFTNESS` times the velocity that the constraint's total impulse gives this row.
    pub lag: Wide<S>,
}

impl<S: Simd> RowState<S> {
    /// The next impulse of a spring and damper. `mobility` is the inverse effective mass that scales its gains.
    ///
    /// A soft spring loses no energy. A stiffer one gains damping until it acts as a lock, the stiffest that the passes
    /// can hold. A pure damper has no softness, so a brake does not creep.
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

    /// The next impulse of a one-sided stop. It follows a contact point's rule, but is capped by `MAX_RETURN_SPEED`.
    #[inline(always)]
    pub fn stop(self, simd: S, h: f32, gap: Wide<S>, impulse: Wide<S>) -> Wide<S> {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let closeness = gap.mul_add(-1.0 / SOFTNESS_RAMP, one).max(zero).min(one);
        let bias = gap * gap.simd_gt(zero).select(splat(simd, 1.0 / h), splat(simd, BAUMGARTE * SOFTNESS / h));
        let excess = (self.rate + self.lag.mul_add(closeness, bias)) / closeness.mul_add(SOFTNESS, one);
        (impulse - excess.max(self.rate - MAX_RETURN_SPEED) * self.mass).max(zero)
    }
}
