//! Solves a joint's own rows in a constraint pass. GPU version: `shaders/constraints/joint/solve.wgsl`.

use super::batch::{AngularRows, AxisRow, LinearRows};
use super::block::{Block, Factor, Locks, Six, pivot};
use super::coordinates::Coordinates;
use super::pair::BodyPair;
use crate::cpu::constraints::row::RowState;
use crate::simd::{Symmetric, Wide, Wide3, get_all, splat};
use crate::state::{slots::bits, *};
use fearless_simd::prelude::*;

/// The fast path of `solve`, for joints with no angular row, limit or motor.
#[inline(always)]
pub fn solve_ball<S: Simd>(simd: S, h: f32, pair: &BodyPair<S>, batch: &mut LinearRows) {
    let mut mobility = Symmetric { diagonal: Wide3::get(simd, &batch.linear), off: Wide3::zero(simd) };
    for side in 0..2 {
        mobility = mobility + pair.inertias[side].at_arm(pair.arms[side]).scaled(batch.splits[side].get(simd));
    }
    let factor = Factor::new(simd, mobility, mobility.diagonal, Wide3::get(simd, &batch.locked), batch.floor.get(simd));
    let change = factor.solve(pair.relative()[0].add_scaled(pair.gap, splat(simd, BAUMGARTE * SOFTNESS / h)));
    let (old, is_own) = (Wide3::get(simd, &batch.impulses), batch.articulated.get(simd).simd_eq(0.0));
    ((old - change) * splat(simd, 1.0 / (1.0 + SOFTNESS))).or(is_own, old).store(&mut batch.impulses);
}

#[inline(always)]
fn lock<S: Simd>(simd: S, block: Block<S>, batch: &LinearRows, angular: &AngularRows) -> Locks<S> {
    let angles = if batch.locks_angles() { Some(Wide3::get(simd, &angular.locked)) } else { None };
    block.lock(simd, Wide3::get(simd, &batch.locked), angles, batch.floor.get(simd))
}

/// The response to a unit impulse on one coordinate, with the locked rows enforced.
struct Response<S: Simd> {
    /// The impulses that the locked rows absorb.
    taken: Six<S>,
    rates: Six<S>,
    mobility: Wide<S>,
    mass: Wide<S>,
}

#[inline(always)]
fn response_to<S: Simd>(simd: S, locks: &Locks<S>, group: usize, direction: Wide3<S>) -> Response<S> {
    let mut unit = [Wide3::zero(simd); 2];
    unit[group] = direction;
    let free = locks.block.times(unit);
    let taken = locks.solve(free);
    let net = [unit[0] - taken[0], unit[1] - taken[1]];
    let rates = locks.block.times(net);
    let mobility = (net[0].dot(rates[0]) + net[1].dot(rates[1])).max(splat(simd, 0.0));
    Response { taken, rates, mobility, mass: pivot(simd, mobility, direction.dot(free[group]), locks.floors[group]) }
}

/// Computes the effective masses that scale the springs which are given per unit mass.
#[inline(always)]
pub fn find_spring_masses<S: Simd>(
    simd: S,
    pair: &BodyPair<S>,
    coordinates: &[Coordinates<S>; 2],
    batch: &LinearRows,
    angular: &mut AngularRows,
) {
    let (linear, rows) = (Wide3::get(simd, &angular.own_linear), [coordinates[0].rows, coordinates[1].rows]);
    let locks = lock(simd, pair.block(simd, linear, [splat(simd, 1.0); 2], rows), batch, angular);
    for bit in bits(batch.rows[1].into()) {
        let j = bit % 8;
        let mass = response_to(simd, &locks, j / 4, coordinates[j / 4].pick(simd, j % 4).1).mass;
        let scale = if bit < MOTORED as usize { &mut angular.limits[j].scale } else { &mut angular.motors[j].scale };
        scale.set(scale.get(simd).simd_gt(splat(simd, 0.0)).select(scale.get(simd), mass));
    }
}

/// Solves the rows that no articulation does. `total` is the joints' impulse so far, if any is outside an articulation.
#[inline(always)]
pub fn solve<S: Simd>(
    simd: S,
    h: f32,
    pair: &BodyPair<S>,
    (coordinates, total): (&[Coordinates<S>; 2], Six<S>),
    batch: &mut LinearRows,
    angular: &mut AngularRows,
) {
    let rows = [coordinates[0].rows, coordinates[1].rows];
    let (linear, splits) = (Wide3::get(simd, &batch.linear), get_all(simd, &batch.splits));
    let mut rates = pair.relative();
    let block = if batch.rows[0] & FRAMED == 0 {
        pair.plain_block(simd, linear, splits, rows[1])
    } else {
        rates[0] = rates[0].along(rows[0]);
        pair.block(simd, linear, splits, rows)
    };
    rates[1] = rates[1].along(rows[1]);
    let (locks, is_own) = (lock(simd, block, batch, angular), batch.articulated.get(simd).simd_eq(0.0));
    let [mut taken, mut applied] = [[Wide3::zero(simd); 2]; 2];
    // An articulation keeps the velocities in agreement with its locks.
    if batch.has_own() {
        // Softness applies to the joint's total impulse, so a load on a motor or a limit does not pull the anchors apart.
        let (mut excess, none) = (rates, Wide3::zero(simd));
        applied = block.times([total[0].or(is_own, none), total[1].or(is_own, none)]);
        for i in 0..2 {
            let softened = rates[i].add_scaled(applied[i], splat(simd, SOFTNESS));
            let corrected = softened.add_scaled(coordinates[i].values, splat(simd, BAUMGARTE * SOFTNESS / h));
            excess[i] = (corrected * splat(simd, 1.0 / (1.0 + SOFTNESS))).or(is_own, none);
        }
        taken = locks.solve(excess);
        let slowed = block.times(taken);
        for i in 0..2 {
            (rates[i], applied[i]) = (rates[i] - slowed[i], applied[i] - slowed[i]);
        }
    }

    let active = batch.own_coordinates();
    for j in bits((active & !ANGLE_BITS).into()) {
        let (value, direction) = coordinates[0].pick(simd, j);
        let response = response_to(simd, &locks, 0, direction);
        let state =
            RowState { mass: response.mass, rate: rates[0].dot(direction), lag: applied[0].dot(direction) * SOFTNESS };
        let change = solve_coordinate(simd, h, state, [response.mobility, value], batch, j, angular);
        for i in 0..2 {
            taken[i] = taken[i].add_scaled(response.taken[i], change);
            (rates[i], applied[i]) =
                (rates[i].add_scaled(response.rates[i], change), applied[i].add_scaled(response.rates[i], change));
        }
    }
    // No linear row follows, so only the angular block is updated. The locked linear rows respond once, at the end.
    let (mut turned, mut gained) = (Wide3::zero(simd), Wide3::zero(simd));
    for j in bits((active & ANGLE_BITS).into()) {
        let (value, direction) = coordinates[1].pick(simd, j - 4);
        let back =
            if batch.locks_angles() { locks.factors[1].solve(locks.turns * direction) } else { Wide3::zero(simd) };
        let (net, gain) = (direction - back, gained.dot(direction));
        let response = locks.turns * net;
        let mobility = net.dot(response).max(splat(simd, 0.0));
        let mass = pivot(simd, mobility, direction.dot(block.angles * direction), locks.floors[1]);
        let state =
            RowState { mass, rate: rates[1].dot(direction) + gain, lag: (applied[1].dot(direction) + gain) * SOFTNESS };
        let change = solve_coordinate(simd, h, state, [mobility, value], batch, j, angular);
        (taken[1], turned, gained) =
            (taken[1].add_scaled(back, change), turned.add_scaled(net, change), gained.add_scaled(response, change));
    }
    if batch.has_own() {
        let old = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular.impulses)];
        (old[0] - taken[0] - turned.out_of(locks.taken)).or(is_own, old[0]).store(&mut batch.impulses);
        (old[1] - taken[1]).or(is_own, old[1]).store(&mut angular.impulses);
    }
}

/// Solves a coordinate's motor and then its limit, so that the limit wins. Returns the change of their impulses.
#[inline(always)]
fn solve_coordinate<S: Simd>(
    simd: S,
    h: f32,
    mut state: RowState<S>,
    [mobility, value]: [Wide<S>; 2],
    batch: &LinearRows,
    j: usize,
    angular: &mut AngularRows,
) -> Wide<S> {
    let (mut change, own) = (splat(simd, 0.0), angular.impulse_on(simd, batch, j));
    // In an articulation, softness applies to the coordinate's own impulse, or the load on the locks would make a brake creep.
    state.lag = (own * mobility).mul_add(batch.articulated.get(simd) * SOFTNESS, state.lag);
    if batch.rows[5] >> MOTORED >> j & 1 != 0 {
        let wanted = solve_motor(simd, h, state, [mobility, value], (batch, &angular.motors[j]));
        change = store_clamped(simd, state, wanted, (batch, MOTORED, j), &mut angular.motors[j]);
        (state.rate, state.lag) =
            (change.mul_add(mobility, state.rate), (change * mobility).mul_add(SOFTNESS, state.lag));
    }
    if batch.rows[5] >> LIMITED >> j & 1 != 0 {
        let wanted = solve_limit(simd, h, state, [mobility, value], (batch, &angular.limits[j]));
        change += store_clamped(simd, state, wanted, (batch, LIMITED, j), &mut angular.limits[j]);
    }
    change
}

#[inline(always)]
fn solve_motor<S: Simd>(
    simd: S,
    h: f32,
    state: RowState<S>,
    [mobility, value]: [Wide<S>; 2],
    (batch, motor): (&LinearRows, &AxisRow),
) -> Wide<S> {
    let [position, speed, stiffness, damping] = get_all(simd, &motor.terms);
    if batch.rows[0] & HAS_SPRING == 0 {
        return motor.impulse.get(simd) - (state.rate - speed) * state.mass;
    }
    let terms = [value - position, speed, stiffness, damping];
    state.spring(simd, h, mobility * motor.scale.get(simd), terms, motor.impulse.get(simd))
}

#[inline(always)]
fn solve_limit<S: Simd>(
    simd: S,
    h: f32,
    state: RowState<S>,
    [mobility, value]: [Wide<S>; 2],
    (batch, limit): (&LinearRows, &AxisRow),
) -> Wide<S> {
    let ([min, max, stiffness, damping], zero) = (get_all(simd, &limit.terms), splat(simd, 0.0));
    // At the upper bound, all signs are mirrored.
    let lower = (value - min).simd_le(max - value);
    let (sign, gap) = (lower.select(splat(simd, 1.0), splat(simd, -1.0)), (value - min).min(max - value));
    let (mirrored, old) =
        (RowState { rate: state.rate * sign, lag: state.lag * sign, ..state }, limit.impulse.get(simd) * sign);
    let hard = mirrored.stop(simd, h, gap, old);
    if batch.rows[0] & HAS_SPRING == 0 && !(min.simd_eq(max) & stiffness.simd_gt(zero)).any_true() {
        return hard * sign;
    }
    let sprung = mirrored.spring(simd, h, mobility * limit.scale.get(simd), [gap, zero, stiffness, damping], old);
    let soft = gap.simd_gt(zero).select(zero, sprung.max(zero));
    let one_way = stiffness.simd_lt(splat(simd, RIGID)).select(soft, hard);
    min.simd_eq(max).select(sprung, one_way) * sign
}

#[inline(always)]
fn store_clamped<S: Simd>(
    simd: S,
    state: RowState<S>,
    wanted: Wide<S>,
    (batch, first_bit, j): (&LinearRows, u32, usize),
    row: &mut AxisRow,
) -> Wide<S> {
    let (old, zero) = (row.impulse.get(simd), splat(simd, 0.0));
    let max_impulse = state.mass.simd_gt(zero).select(row.max_impulse.get(simd), zero);
    let mut new = max_impulse.simd_gt(zero).select(wanted.min(max_impulse).max(-max_impulse), zero);
    if batch.bounded_coordinates() != 0 {
        new = batch.is_bounded(simd, first_bit, j).select(old, new);
    }
    row.impulse.set(new);
    new - old
}
