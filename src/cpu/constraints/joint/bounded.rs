//! The limits and motors that an articulation solves with its locks. GPU version: `shaders/constraints/joint/bounded.wgsl`.
//!
//! The constraint pass chooses the active set: a limit that pushes, or else a motor that is within its force. Those rows
//! fill the free axes of their joint's nodes, with bounds on how far their impulses may change.

use super::batch::{AngularRows, LinearRows};
use crate::simd::{LANES, Row, Wide, Wide3, get_all, splat};
use crate::state::*;
use fearless_simd::prelude::*;

/// The active rows on a node's three axes. All is zero on any other axis.
#[derive(Clone, Copy)]
pub struct Bounded<S: Simd> {
    /// One for a limit, and one for a limit or a motor.
    pub on_limit: Wide3<S>,
    pub active: Wide3<S>,
    /// A limit's impulse, under which it yields as a lock does.
    pub load: Wide3<S>,
    /// The row wants its rate, plus `bias`, plus `compliance` times the change of its impulse, to be zero.
    pub bias: Wide3<S>,
    pub compliance: Wide3<S>,
    pub bounds: [Wide3<S>; 2],
}

impl<S: Simd> Bounded<S> {
    /// The linear (0) or the angular (1) rows of a batch, whose coordinates have these `values`.
    #[inline(always)]
    pub fn new(
        simd: S,
        h: f32,
        (batch, angular): (&LinearRows, &mut AngularRows),
        group: usize,
        values: Wide3<S>,
    ) -> Self {
        let axes = [
            axis(simd, h, batch, angular, 4 * group, values.x),
            axis(simd, h, batch, angular, 4 * group + 1, values.y),
            axis(simd, h, batch, angular, 4 * group + 2, values.z),
        ];
        let part = |i: usize| Wide3::new(axes[0][i], axes[1][i], axes[2][i]);
        Self {
            on_limit: part(0),
            active: part(1),
            load: part(2),
            bias: part(3),
            compliance: part(4),
            bounds: [part(5), part(6)],
        }
    }
}

/// The fields of `Bounded` for one coordinate.
#[inline(always)]
fn axis<S: Simd>(
    simd: S,
    h: f32,
    batch: &LinearRows,
    angular: &mut AngularRows,
    j: usize,
    value: Wide<S>,
) -> [Wide<S>; 7] {
    let (zero, one, huge) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, HUGE));
    let has = |first_bit: u32| Row(batch.bounded.map(|mask| (mask >> first_bit >> j & 1) as f32));
    let mut fields = [zero; 7];
    if batch.any_bounded() >> MOTORED >> j & 1 != 0 {
        let (motor, limit) = (&mut angular.motors[j], &mut angular.limits[j]);
        let ([position, speed, stiffness, damping], most) = (get_all(simd, &motor.terms), motor.max_impulse.get(simd));
        // The spring is explicit, and long substeps add the damping that keeps it stable. A rigid servo has a lock's rate.
        let gain = damping.max(stiffness * (2.0 * h));
        let pull =
            stiffness.simd_lt(splat(simd, RIGID)).select(stiffness / gain, splat(simd, BAUMGARTE * SOFTNESS / h));
        let (compliance, unloaded) =
            (one / (gain * h).max(splat(simd, TINY)), pull * (value - position) - damping / gain * speed);
        let (has_motor, mut impulse) = (has(MOTORED).get(simd).simd_gt(zero), motor.impulse.get(simd));
        // A motor that can lift the load off its limit takes that load over.
        let load = has(LIMITED).get(simd).simd_gt(zero).select(limit.impulse.get(simd), zero);
        let lifts =
            (compliance.mul_add(impulse + load, unloaded) * load).simd_lt(zero) & (impulse + load).abs().simd_lt(most);
        let taken = (lifts & has_motor).select(load, zero);
        impulse += taken;
        motor.impulse.set(impulse);
        limit.impulse.set(limit.impulse.get(simd) - taken);
        let (bias, is_on) = (compliance.mul_add(impulse, unloaded), has_motor & impulse.abs().simd_lt(most));
        for (field, own) in fields.iter_mut().zip([zero, one, zero, bias, compliance, -most - impulse, most - impulse])
        {
            *field = is_on.select(own, zero);
        }
    }
    if batch.any_bounded() >> LIMITED >> j & 1 != 0 {
        let ([min, max, ..], impulse) = (get_all(simd, &angular.limits[j].terms), angular.limits[j].impulse.get(simd));
        let is_lower = impulse.simd_gt(zero);
        let gap = is_lower.select(value - min, max - value);
        let speed = (gap * gap.simd_gt(zero).select(one, splat(simd, BAUMGARTE * SOFTNESS)) / h).max(-MAX_RETURN_SPEED);
        let (low, high) = (is_lower.select(-impulse, -huge), is_lower.select(huge, -impulse));
        let is_on = has(LIMITED).get(simd).simd_gt(zero) & impulse.abs().simd_gt(zero);
        for (field, own) in fields.iter_mut().zip([one, one, impulse, is_lower.select(speed, -speed), zero, low, high])
        {
            *field = is_on.select(own, *field);
        }
    }
    fields
}

/// Adds a node's change of impulse on its free axes to their limits or motors.
#[inline(always)]
pub fn add<S: Simd>(
    simd: S,
    (batch, angular): (&LinearRows, &mut AngularRows),
    group: usize,
    on_limit: Wide3<S>,
    change: Wide3<S>,
) {
    let to_limit = change.times(on_limit);
    for (axis_rows, first_bit, part) in
        [(&mut angular.limits, LIMITED, to_limit), (&mut angular.motors, MOTORED, change - to_limit)]
    {
        for (j, part) in (4 * group..).zip([part.x, part.y, part.z]) {
            if batch.any_bounded() >> first_bit >> j & 1 != 0 {
                axis_rows[j].impulse.set(axis_rows[j].impulse.get(simd) + part);
            }
        }
    }
}

/// Clamps a node's solution to its `bounds`, and holds the rows that left them there. Returns the lanes that have any.
#[inline(always)]
pub fn clamp<S: Simd>(
    simd: S,
    change: &mut Wide3<S>,
    [low, high]: &mut [[Row; 3]; 2],
    holds_all: bool,
) -> [bool; LANES] {
    let mut left = Row::default();
    for ((change, low), high) in [&mut change.x, &mut change.y, &mut change.z].into_iter().zip(low).zip(high) {
        let (from, to) = (low.get(simd), high.get(simd));
        let clamped = change.max(from).min(to);
        let has_left = from.simd_lt(to) & (*change - clamped).abs().simd_gt(0.0);
        let is_held =
            has_left | (splat(simd, f32::from(holds_all)).simd_gt(0.0) & (from.simd_gt(-HUGE) | to.simd_lt(HUGE)));
        left.set(has_left.select(splat(simd, 1.0), left.get(simd)));
        low.set(is_held.select(clamped, from));
        high.set(is_held.select(clamped, to));
        *change = clamped;
    }
    left.0.map(|it| it > 0.0)
}
