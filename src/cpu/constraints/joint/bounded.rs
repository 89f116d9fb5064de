//! The limits and motors that an articulation solves with its locks. GPU version: `shaders/constraints/joint/bounded.wgsl`.
//!
//! They fill the free rows of their joint's nodes. An axis's impulse is a falling, piecewise linear function of its rate:
//! the lower limit, the motor at one bound, the motor between its bounds, at the other bound, and the upper limit. Block
//! principal pivoting solves with one piece for each axis, and moves the axes that left theirs on to the next.

use super::batch::{AngularRows, LinearRows};
use crate::simd::{Mask, Row, Wide, Wide3, get_all, set_all, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// An axis with a limit or a motor. Its impulses are changes from the warm start.
#[derive(Clone, Copy)]
pub struct Bounded<S: Simd> {
    /// The least and the greatest rate that the limits allow, and the motor's impulse at the greatest and at the least.
    rates: [Wide<S>; 2],
    impulses: [Wide<S>; 2],
    /// The motor wants its rate, plus `bias`, plus `compliance` times its impulse, to be zero.
    bias: Wide<S>,
    /// Zero in a lane with no limit or motor, or one that `is_fixed`.
    compliance: Wide<S>,
    /// The piece that the warm start is on: see `Axis::piece`.
    first_piece: Wide<S>,
}

/// `Bounded::to_array`, with each field for a node's three rows.
pub type Fields<S> = [Wide3<S>; 7];

impl<S: Simd> Bounded<S> {
    #[inline(always)]
    pub fn to_array(self) -> [Wide<S>; 7] {
        let ([slowest, fastest], [low, high]) = (self.rates, self.impulses);
        [slowest, fastest, low, high, self.bias, self.compliance, self.first_piece]
    }

    #[inline(always)]
    pub fn of_axis(fields: &Fields<S>, axis: usize) -> Self {
        let field = |i: usize| [fields[i].x, fields[i].y, fields[i].z][axis];
        let (rates, impulses) = ([field(0), field(1)], [field(2), field(3)]);
        Self { rates, impulses, bias: field(4), compliance: field(5), first_piece: field(6) }
    }

    /// A damper with no bounds and no warm start, whose impulse is `gain` times its rate. It exists if that is positive.
    #[inline(always)]
    pub fn damper(simd: S, gain: Wide<S>) -> Self {
        let (zero, far) = (splat(simd, 0.0), splat(simd, FARTHEST_LIMIT));
        let compliance = gain.simd_gt(TINY).select(splat(simd, 1.0) / gain, zero);
        Self { rates: [-far, far], impulses: [-far * gain, far * gain], bias: zero, compliance, first_piece: zero }
    }

    /// How far it is past a limit, up to where the correction is capped.
    #[inline(always)]
    pub fn violation(&self, simd: S, h: f32) -> Wide<S> {
        self.rates[0].max(-self.rates[1]).max(splat(simd, 0.0)) * (h / (BAUMGARTE * SOFTNESS))
    }

    #[inline(always)]
    pub fn exists(&self) -> Mask<S> {
        self.compliance.simd_gt(0.0)
    }

    /// Coordinate `j` of a batch, which has this `value`.
    #[inline(always)]
    pub fn new(simd: S, h: f32, batch: &LinearRows, angular: &AngularRows, j: usize, value: Wide<S>) -> Self {
        let (zero, one, limit, motor) = (splat(simd, 0.0), splat(simd, 1.0), &angular.limits[j], &angular.motors[j]);
        let (has_limit, has_motor) = (batch.is_bounded(simd, LIMITED, j), batch.is_bounded(simd, MOTORED, j));
        let (has_limit, warm_start) =
            (has_limit & !is_fixed(simd, batch, angular, j), warm_start(simd, batch, angular, j));
        let ([min, max, ..], far) = (get_all(simd, &limit.terms), splat(simd, FARTHEST_LIMIT));
        let mut rates = [value - min, max - value];
        for (gap, sign) in rates.iter_mut().zip([-1.0, 1.0]) {
            let own = has_limit.select(gap.min(far), far);
            let own = own * eased(own.abs(), scale_of(simd, j, value));
            *gap = ((own * LIMIT_APPROACH).max(own * (BAUMGARTE * SOFTNESS)) / h).max(-MAX_RETURN_SPEED) * sign;
        }
        let [position, speed, stiffness, damping] = get_all(simd, &motor.terms);
        // The spring is explicit, and long substeps add the damping that keeps it stable. A rigid servo has a lock's rate.
        let gain = has_motor.select(damping.max(stiffness * (2.0 * h)), one);
        let pull =
            stiffness.simd_lt(splat(simd, RIGID)).select(stiffness / gain, splat(simd, BAUMGARTE * SOFTNESS / h));
        let unloaded = has_motor.select(pull * (value - position) - damping / gain * speed, zero);
        let (gain, most) = ((gain * h).min(RIGID).max(TINY), has_motor.select(motor.max_impulse.get(simd), zero));
        let low = (-(rates[1] + unloaded) * gain).min(most).max(-most);
        let high = (-(rates[0] + unloaded) * gain).min(most).max(-most);
        let on_lower = has_limit & warm_start.simd_gt(high.abs().mul_add(HELD_ROUNDING, high));
        let on_upper = has_limit & warm_start.simd_lt(low.abs().mul_add(-HELD_ROUNDING, low));
        let (impulses, compliance) = ([low - warm_start, high - warm_start], one / gain);
        let (last, held) = (last_piece(simd, impulses), last_piece(simd, impulses) - 1.0);
        let within = warm_start.simd_ge(high).select(held, warm_start.simd_le(low).select(-held, zero));
        Self {
            rates,
            impulses,
            bias: compliance.mul_add(warm_start, unloaded),
            compliance: (has_limit | has_motor).select(compliance, zero),
            first_piece: on_lower.select(last, on_upper.select(-last, within)),
        }
    }
}

/// The lanes in which coordinate `j` has a bounded limit with no range, as a rod has. It is solved like a lock.
#[inline(always)]
pub fn is_fixed<S: Simd>(simd: S, batch: &LinearRows, angular: &AngularRows, j: usize) -> Mask<S> {
    let [min, max, ..] = get_all(simd, &angular.limits[j].terms);
    batch.is_bounded(simd, LIMITED, j) & min.simd_eq(max)
}

/// The impulse of the bounded limit and motor on coordinate `j`.
#[inline(always)]
pub fn warm_start<S: Simd>(simd: S, batch: &LinearRows, angular: &AngularRows, j: usize) -> Wide<S> {
    let zero = splat(simd, 0.0);
    batch.is_bounded(simd, LIMITED, j).select(angular.limits[j].impulse.get(simd), zero)
        + batch.is_bounded(simd, MOTORED, j).select(angular.motors[j].impulse.get(simd), zero)
}

/// The part of an error of this `size` that is corrected. The full gain would turn rounding into noise in the forces.
#[inline(always)]
pub fn eased<S: Simd>(size: Wide<S>, scale: Wide<S>) -> Wide<S> {
    size / (scale.mul_add(ARTICULATION_GAP, size) + TINY)
}

/// What the errors of coordinate `j` are measured against: a rope's length, or else 1 m or 1 rad.
#[inline(always)]
pub fn scale_of<S: Simd>(simd: S, j: usize, value: Wide<S>) -> Wide<S> {
    if 1 << j == DISTANCE_BIT { value.max(splat(simd, ARTICULATION_GAP)) } else { splat(simd, 1.0) }
}

/// The lower limit's piece. Where the motor has the same impulse at every allowed rate, its three pieces are one.
#[inline(always)]
fn last_piece<S: Simd>(simd: S, [low, high]: [Wide<S>; 2]) -> Wide<S> {
    low.simd_lt(high).select(splat(simd, 2.0), splat(simd, 1.0))
}

/// A row of a node, and its state from one solve to the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Axis {
    /// Those of its `Bounded`. The compliance is zero too where it cannot move.
    rates: [Row; 2],
    impulses: [Row; 2],
    bias: Row,
    compliance: Row,
    /// Its `Equation` with no compliance, and a limit's compliance.
    free: [Row; 2],
    least: Row,
    /// It rises with the impulse, and is zero in the middle.
    piece: Row,
    /// The solutions that are on this piece, and the impulses that it may apply.
    range: [Row; 2],
    bounds: [Row; 2],
}

/// A row of the system: its diagonal without compliance, and the velocity to remove.
#[derive(Clone, Copy)]
pub struct Equation<S: Simd> {
    pub diagonal: Wide<S>,
    pub excess: Wide<S>,
}

impl Axis {
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, (own, moves): (Bounded<S>, Mask<S>), free: Equation<S>, least: Wide<S>) {
        set_all(&mut self.rates, own.rates);
        set_all(&mut self.impulses, own.impulses);
        set_all(&mut self.free, [free.diagonal, free.excess]);
        self.bias.set(own.bias);
        self.compliance.set(moves.select(own.compliance, splat(simd, 0.0)));
        self.least.set(least);
        self.piece.set(own.first_piece);
    }

    /// The equation of the current piece, or the `locked` one in a lane with no limit or motor. In a loop, a limit yields.
    #[inline(always)]
    pub fn equation<S: Simd>(&mut self, simd: S, locked: Equation<S>, is_in_loop: bool, round: u32) -> Equation<S> {
        let ([slowest, fastest], [low, high]) = (get_all(simd, &self.rates), get_all(simd, &self.impulses));
        let (bias, compliance, least) = (self.bias.get(simd), self.compliance.get(simd), self.least.get(simd));
        let free = Equation { diagonal: self.free[0].get(simd), excess: self.free[1].get(simd) };
        let (zero, huge) = (splat(simd, 0.0), splat(simd, HUGE));
        let (is_own, piece) = (compliance.simd_gt(zero), self.piece.get(simd));
        let (last, is_high, is_low) = (last_piece(simd, [low, high]), piece.simd_gt(zero), piece.simd_lt(zero));
        let (on_limit, mut is_held) = (piece.abs().simd_eq(last), piece.abs().simd_eq(last - 1.0));
        let (mut edge, firm) = (is_high.select(high, low), free.diagonal * HELD_COMPLIANCE);
        let yielded = if is_in_loop { least * edge } else { zero };
        let excess = on_limit.select(-is_high.select(slowest, fastest) - yielded, bias);
        let own = [on_limit.select(is_high.select(high, -huge), low), on_limit.select(is_high.select(huge, low), high)];
        // A held row's solution strays from its impulse in proportion to its rate.
        let (motor_rate, rounding) = (-compliance.mul_add(edge, bias), edge.abs() * HELD_ROUNDING);
        let mut range = [
            is_held.select(edge - rounding - is_high.select(motor_rate, fastest) / firm, own[0]),
            is_held.select(edge + rounding - is_low.select(motor_rate, slowest) / firm, own[1]),
        ];
        if round >= PIVOTING_SOLVES {
            range = [is_held.select(-huge, range[0]), is_held.select(huge, range[1])];
        }
        if round + 1 == ARTICULATION_SOLVES {
            (edge, is_held, range) = (self.bounds[0].get(simd), is_own, [-huge, huge]);
        }
        for (i, outermost) in [-huge, huge].into_iter().enumerate() {
            self.range[i].set(is_own.select(range[i], outermost));
            self.bounds[i].set(is_own.select(is_held.select(edge, own[i]), outermost));
        }
        let compliance = is_held.select(firm, on_limit.select(least, least + compliance));
        Equation {
            diagonal: is_own.select(free.diagonal + compliance, locked.diagonal),
            excess: is_own.select(free.excess + is_held.select(-edge * firm, excess), locked.excess),
        }
    }

    /// Clamps a solution to its piece's impulses. Returns the lanes in which it lies on another piece.
    #[inline(always)]
    pub fn pivot<S: Simd>(&mut self, simd: S, change: &mut Wide<S>) -> Mask<S> {
        let ([from, to], [low, high]) = (get_all(simd, &self.range), get_all(simd, &self.bounds));
        let (is_above, is_below, piece) = (change.simd_gt(to), change.simd_lt(from), self.piece.get(simd));
        self.piece.set(is_above.select(piece + 1.0, is_below.select(piece - 1.0, piece)));
        *change = change.simd_lt(low).select(low, change.simd_gt(high).select(high, *change));
        self.bounds[0].set(*change);
        is_above | is_below
    }
}

/// Adds a node's change of impulse on its free axes. An axis's motor holds all of its impulse, or else its limit does.
#[inline(always)]
pub fn add<S: Simd>(simd: S, (batch, angular): (&LinearRows, &mut AngularRows), group: usize, change: Wide3<S>) {
    for (j, change) in (4 * group..).zip([change.x, change.y, change.z, change.y]) {
        if batch.bounded_coordinates() >> j & 1 != 0 {
            let mut left = warm_start(simd, batch, angular, j) + change;
            for (row, first_bit) in [(&mut angular.motors[j], MOTORED), (&mut angular.limits[j], LIMITED)] {
                let is_bounded = batch.is_bounded(simd, first_bit, j);
                row.impulse.set(is_bounded.select(left, row.impulse.get(simd)));
                left = is_bounded.select(splat(simd, 0.0), left);
            }
        }
    }
}
