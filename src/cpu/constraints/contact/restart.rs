//! The restart, which makes hits plastic. The GPU version is `shaders/constraints/contact/restart.wgsl`.
//!
//! The warm start acts as momentum: once a hit has been stopped, its impulse would go on to throw the bodies apart. So a
//! contact that is about to open falls back to its *steady* impulse, which is what a lasting load accounts for.

use super::batch::{ContactBatch, ENTRY};
use crate::simd::{Mask, Wide, Wide3, get_all, splat};
use crate::state::*;
use fearless_simd::prelude::*;

impl ContactBatch {
    /// Restarts the lanes that need it, and those that are `bouncing`, whose last bounce impulse was `bounce`. Returns
    /// the normal part of the velocity to solve from. `total` is the sum of the impulses, and is kept so.
    #[inline(always)]
    pub fn restart<S: Simd>(
        &mut self,
        simd: S,
        (h, refinement): (f32, u32),
        predicted: Wide3<S>,
        total: &mut Wide3<S>,
        (bouncing, bounce): (Mask<S>, Wide<S>),
    ) -> Wide3<S> {
        let (zero, one, tiny) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, TINY));
        let (actual, steady) = (Wide3::get(simd, &self.normal_part), self.steady.get(simd));
        // The separating speeds are means over the points, times the load.
        let (load, now, next) = (total.x, total.dot(actual), total.dot(predicted));
        let soon = (next - now).max(zero).mul_add(RESTART_LOOKAHEAD, next);
        let excess = load.mul_add(-RESTART_SPEED, soon);
        let opens = excess.min(next).simd_gt(zero) & load.simd_gt(steady) & !bouncing;
        let mut velocity = predicted;
        if (opens | bouncing).any_true() {
            let opens = opens & excess.simd_gt((self.hidden_depth.get(simd) * self.rise.get(simd)).sqrt() * load);
            let kept = (opens | bouncing).select((steady / load.max(tiny)).min(one), one);
            self.hide_unneeded_depth(simd, h, kept, opens);
            for row in self.impulses.iter_mut().chain(&mut self.friction_impulse) {
                row.set(row.get(simd) * kept);
            }
            *total = *total * kept;
            // The neighbours restart too, so the prediction is wrong in the share of the impulse that is dropped.
            let dropped = (one - kept).mul_add(load, bounce) / (load + bounce).max(tiny);
            velocity = predicted.add_scaled(actual - predicted, (opens | bouncing).select(dropped, zero));
        }
        // A bounce that cannot stop the bodies is up against a lasting load too.
        let closing = (-now).min(bouncing.select(zero, now) - next);
        let overload = (closing / (load * STEADY_RAMP).max(tiny)).max(zero).min(one);
        let mut usual = splat(simd, STEADY_RATE);
        if refinement > 0 {
            let least_gap = self.gaps.iter().fold(zero, |least, gaps| least.min(gaps.get(simd)));
            usual = least_gap.simd_lt(splat(simd, -MARGIN)).select(usual / (1 << refinement) as f32, usual);
        }
        let rate =
            (load + bounce).simd_gt(steady).select(overload, zero).mul_add(splat(simd, STEADY_RISE) - usual, usual);
        self.steady.set((load + bounce - steady).mul_add(rate, steady));
        velocity
    }

    /// In the `marked` lanes, hides as much depth as all loaded points can spare and still carry `kept` of their impulses.
    #[inline(always)]
    pub fn hide_unneeded_depth<S: Simd>(&mut self, simd: S, h: f32, kept: Wide<S>, marked: Mask<S>) {
        let (zero, k, mut depth) = (splat(simd, 0.0), get_all(simd, &self.coupling), splat(simd, NO_POINT));
        for (i, [a, b, c, d]) in ENTRY.into_iter().enumerate() {
            let (impulse, mobility) = (self.impulses[i].get(simd), k[ENTRY[i][i]].max((k[a] + k[b]) + (k[c] + k[d])));
            let needed = mobility * impulse * kept * (h / BAUMGARTE);
            depth = impulse.simd_gt(zero).select(depth.min(-self.gaps[i].get(simd) - needed), depth);
        }
        for row in self.gaps.iter_mut().chain([&mut self.hidden_depth]) {
            row.set(row.get(simd) + marked.select(depth.max(zero), zero));
        }
    }
}
