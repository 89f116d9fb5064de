//! The joints' part of a constraint pass (see `docs/solver.md`). GPU version: `shaders/constraints/joint/solve.wgsl`.
//!
//! A joint recomputes its arms and effective mass in each substep. With those of the step's start, chains explode.

use super::batch::{AngularRows, AxisRow, LinearRows};
use super::block::{Block, Factor, Locks, Six, pivot};
use super::coordinates::Coordinates;
use crate::cpu::constraints::row::RowState;
use crate::cpu::solver::bodies::{BodyImpulses, apply_at, gather_rows};
use crate::cpu::solver::gyroscopic::Rotations;
use crate::simd::quat::Turn;
use crate::simd::{LANES, Row, Symmetric, Wide, Wide3, get_all, splat};
use crate::state::slots::bits;
use crate::state::*;
use fearless_simd::prelude::*;

/// The bodies' state that the last body pass published.
#[derive(Clone, Copy)]
pub struct Published<'a> {
    pub velocities: &'a [Row],
    pub rotations: &'a [Rotations],
}

/// The current state of a joint's two bodies.
struct Ends<S: Simd> {
    velocities: [Six<S>; 2],
    turns: [Turn<S>; 2],
    inertias: [Symmetric<S>; 2],
    arms: [Wide3<S>; 2],
    gap: Wide3<S>,
}

impl<S: Simd> Ends<S> {
    #[inline(always)]
    fn new(simd: S, batch: &LinearRows, published: Published<'_>) -> Self {
        let (zero, gap) = (Wide3::zero(simd), Wide3::get(simd, &batch.gap));
        let (turn, inertia) = (Turn { v: zero, w: zero.x }, Symmetric { diagonal: zero, off: zero });
        let mut ends =
            Self { velocities: [[zero; 2]; 2], turns: [turn; 2], inertias: [inertia; 2], arms: [zero; 2], gap };
        let mut moves = [zero; 2];
        for (side, indices) in batch.indices.iter().enumerate() {
            let bearing =
                |part: usize| move |index: usize| &published.rotations[index / LANES].bearings[part][index % LANES];
            let [linear, angular] = gather_rows(simd, indices, |index| &published.velocities[index]);
            let ([shift, turn], [diagonal, off]) =
                (gather_rows(simd, indices, bearing(0)), gather_rows(simd, indices, bearing(1)));
            ends.velocities[side] = [Wide3::split(linear).0, Wide3::split(angular).0];
            ends.inertias[side] = Symmetric { diagonal: Wide3::split(diagonal).0, off: Wide3::split(off).0 };
            ends.turns[side] = Turn::of(turn);
            let arm = Wide3::get(simd, &batch.arms[side]);
            let swung = ends.turns[side].shift(arm);
            (ends.arms[side], moves[side]) = (arm + swung, Wide3::split(shift).0 + swung);
        }
        ends.gap = gap + (moves[1] - moves[0]);
        ends
    }

    /// An impulse's effect on the split masses: the spin that `a` loses, the spin that `b` gains, and the linear
    /// velocity.
    #[inline(always)]
    fn effect(&self, simd: S, batch: &LinearRows, [linear, angular]: Six<S>) -> [Wide3<S>; 3] {
        let mut effect = [linear.times(Wide3::get(simd, &batch.linear)); 3];
        for (side, spin) in effect.iter_mut().enumerate().take(2) {
            *spin = self.inertias[side] * angular.add_cross(self.arms[side], linear) * batch.splits[side].get(simd);
        }
        effect
    }

    /// Corrects the predicted velocities, which assume the last impulse on the old arms, for the bodies' rotation
    /// since. Without this, a small bob on a long arm gains energy.
    #[inline(always)]
    fn renew(&mut self, simd: S, batch: &LinearRows, impulse: Six<S>) {
        let ([_, a], [linear, b]) = (self.velocities[0], self.velocities[1]);
        let now = self.effect(simd, batch, impulse);
        self.velocities[0][1] = a - (now[0] - Wide3::get(simd, &batch.last[0]));
        self.velocities[1] =
            [linear + (now[2] - Wide3::get(simd, &batch.last[2])), b + (now[1] - Wide3::get(simd, &batch.last[1]))];
    }

    /// The linear and angular velocity of the second anchor relative to the first body.
    #[inline(always)]
    fn relative(&self) -> Six<S> {
        let ([a, spin_a], [b, spin_b]) = (self.velocities[0], self.velocities[1]);
        [b.add_cross(spin_b, self.arms[1]) - a.add_cross(spin_a, self.arms[0]), spin_b - spin_a]
    }

    #[inline(always)]
    fn block(
        &self,
        simd: S,
        linear: Wide3<S>,
        splits: [Wide<S>; 2],
        [lengths, angles]: [[Wide3<S>; 3]; 2],
    ) -> Block<S> {
        let moves = [lengths[0].times(linear), lengths[1].times(linear), lengths[2].times(linear)];
        let (mut mobility, mut across, mut turned) =
            (Symmetric::of(lengths, moves), [Wide3::zero(simd); 3], [Wide3::zero(simd); 3]);
        for (side, split) in splits.into_iter().enumerate() {
            let (inertia, arm) = (self.inertias[side].scaled(split), self.arms[side]);
            let torques = [arm.cross(lengths[0]), arm.cross(lengths[1]), arm.cross(lengths[2])];
            let spins = [inertia * torques[0], inertia * torques[1], inertia * torques[2]];
            mobility = mobility + Symmetric::of(torques, spins);
            for i in 0..3 {
                (across[i], turned[i]) = (across[i] + angles[i].along(spins), turned[i] + inertia * angles[i]);
            }
        }
        Block { lengths: mobility, across, angles: Symmetric::of(angles, turned) }
    }
}

/// Runs one pass over a batch. Without `SOLVE` it only initialises the batch and applies the warm-start impulses.
#[inline(always)]
pub fn pass<S: Simd, const SOLVE: bool>(
    simd: S,
    h: f32,
    published: Published<'_>,
    (batch, angular_rows): (&mut LinearRows, &mut AngularRows),
    body_impulses: &mut BodyImpulses,
) {
    let mut ends = Ends::new(simd, batch, published);
    let [linear, angular] = if batch.is_plain() {
        let no_torque = Wide3::zero(simd);
        if SOLVE {
            ends.renew(simd, batch, [Wide3::get(simd, &batch.impulses), no_torque]);
            solve_balls(simd, h, &ends, batch);
        }
        [Wide3::get(simd, &batch.impulses), no_torque]
    } else {
        let coordinates = locate(simd, &mut ends, batch, angular_rows);
        if SOLVE {
            let before = total(simd, &coordinates, batch, angular_rows);
            ends.renew(simd, batch, in_world(&coordinates, before));
            solve(simd, h, &ends, (&coordinates, before), batch, angular_rows);
        } else if batch.rows[1] != 0 {
            weigh(simd, &ends, &coordinates, batch, angular_rows);
        }
        let impulse = in_world(&coordinates, total(simd, &coordinates, batch, angular_rows));
        if SOLVE {
            (Wide3::get(simd, &angular_rows.impulse) + impulse[1]).store(&mut angular_rows.impulse);
        }
        impulse
    };
    if SOLVE {
        (Wide3::get(simd, &batch.impulse) + linear).store(&mut batch.impulse);
    }
    for (part, rows) in ends.effect(simd, batch, [linear, angular]).into_iter().zip(&mut batch.last) {
        part.store(rows);
    }
    apply_at(simd, ends.arms, linear, angular, body_impulses);
}

#[inline(always)]
fn in_world<S: Simd>(coordinates: &[Coordinates<S>; 2], [linear, angular]: Six<S>) -> Six<S> {
    [linear.out_of(coordinates[0].rows), angular.out_of(coordinates[1].rows)]
}

/// The fast path of `solve`, for joints with no angular row, limit or motor.
#[inline(always)]
fn solve_balls<S: Simd>(simd: S, h: f32, ends: &Ends<S>, batch: &mut LinearRows) {
    let mut mobility = Symmetric { diagonal: Wide3::get(simd, &batch.linear), off: Wide3::zero(simd) };
    for side in 0..2 {
        mobility = mobility + ends.inertias[side].at_arm(ends.arms[side]).scaled(batch.splits[side].get(simd));
    }
    let factor = Factor::new(simd, mobility, mobility.diagonal, Wide3::get(simd, &batch.locked), batch.floor.get(simd));
    let change = factor.solve(ends.relative()[0].add_scaled(ends.gap, splat(simd, BAUMGARTE * SOFTNESS / h)));
    ((Wide3::get(simd, &batch.impulses) - change) * splat(simd, 1.0 / (1.0 + SOFTNESS))).store(&mut batch.impulses);
}

/// Computes the coordinates. Linear axes that rotate with the first body extend its arm to the second anchor.
#[inline(always)]
fn locate<S: Simd>(
    simd: S,
    ends: &mut Ends<S>,
    batch: &LinearRows,
    angular_rows: &mut AngularRows,
) -> [Coordinates<S>; 2] {
    let (zero, one, framed) = (splat(simd, 0.0), splat(simd, 1.0), angular_rows.framed.get(simd));
    let first = ends.turns[0] * Turn::get(simd, &angular_rows.frames[0]);
    let turn = first.conjugate() * (ends.turns[1] * Turn::get(simd, &angular_rows.frames[1]));
    let axes = first.axes(simd);
    let mut rows = [Wide3::new(one, zero, zero), Wide3::new(zero, one, zero), Wide3::new(zero, zero, one)];
    for i in 0..3 {
        rows[i] = axes[i].or(framed.simd_gt(zero), rows[i]);
    }
    ends.arms[0] = ends.arms[0].add_scaled(ends.gap, framed);
    let mut angles = Coordinates::angles(simd, axes, turn, angular_rows.twist.get(simd));
    angular_rows.twist.set(angles.values.x);
    if used(batch.rows[0]) >> 7 != 0 {
        angles.add_cone(simd, turn, angular_rows.cone_counts_twist.get(simd));
    }
    [Coordinates::lengths(simd, rows, ends.gap, Wide3::get(simd, &angular_rows.distance_axes)), angles]
}

/// The total impulses on the six rows, from the locks, the limits and the motors.
#[inline(always)]
fn total<S: Simd>(
    simd: S,
    coordinates: &[Coordinates<S>; 2],
    batch: &LinearRows,
    angular_rows: &AngularRows,
) -> Six<S> {
    let mut total = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular_rows.impulses)];
    for (axis_rows, first_bit) in [(&angular_rows.limits, LIMITED), (&angular_rows.motors, MOTORED)] {
        for (group, (total, axis_rows)) in total.iter_mut().zip(axis_rows.chunks(4)).enumerate() {
            let used = batch.rows[0] >> first_bit >> (4 * group);
            for (j, sum) in [&mut total.x, &mut total.y, &mut total.z].into_iter().enumerate() {
                if used >> j & 1 != 0 {
                    *sum += axis_rows[j].impulse.get(simd);
                }
            }
            if used & 8 != 0 {
                *total = total.add_scaled(coordinates[group].outward, axis_rows[3].impulse.get(simd));
            }
        }
    }
    total
}

#[inline(always)]
fn lock<S: Simd>(simd: S, block: Block<S>, batch: &LinearRows, angular_rows: &AngularRows) -> Locks<S> {
    block.lock(simd, [Wide3::get(simd, &batch.locked), Wide3::get(simd, &angular_rows.locked)], batch.floor.get(simd))
}

/// The response to a unit impulse on one coordinate, with the locked rows enforced.
struct Reply<S: Simd> {
    /// The impulses that the locked rows absorb.
    taken: Six<S>,
    rates: Six<S>,
    mobility: Wide<S>,
    mass: Wide<S>,
}

#[inline(always)]
fn reply<S: Simd>(simd: S, locks: &Locks<S>, group: usize, direction: Wide3<S>) -> Reply<S> {
    let mut unit = [Wide3::zero(simd); 2];
    unit[group] = direction;
    let free = locks.block.answer(unit);
    let taken = locks.solve(free);
    let net = [unit[0] - taken[0], unit[1] - taken[1]];
    let rates = locks.block.answer(net);
    let mobility = (net[0].dot(rates[0]) + net[1].dot(rates[1])).max(splat(simd, 0.0));
    Reply { taken, rates, mobility, mass: pivot(simd, mobility, direction.dot(free[group]), locks.floors[group]) }
}

/// Computes the effective masses that scale the springs which are given per unit mass.
#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    ends: &Ends<S>,
    coordinates: &[Coordinates<S>; 2],
    batch: &LinearRows,
    angular_rows: &mut AngularRows,
) {
    let (linear, rows) = (Wide3::get(simd, &angular_rows.own_linear), [coordinates[0].rows, coordinates[1].rows]);
    let locks = lock(simd, ends.block(simd, linear, [splat(simd, 1.0); 2], rows), batch, angular_rows);
    for bit in bits(batch.rows[1].into()) {
        let j = bit % 8;
        let mass = reply(simd, &locks, j / 4, coordinates[j / 4].pick(simd, j % 4).1).mass;
        let scale =
            if bit < MOTORED as usize { &mut angular_rows.limits[j].scale } else { &mut angular_rows.motors[j].scale };
        scale.set(scale.get(simd).simd_gt(splat(simd, 0.0)).select(scale.get(simd), mass));
    }
}

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    h: f32,
    ends: &Ends<S>,
    (coordinates, total): (&[Coordinates<S>; 2], Six<S>),
    batch: &mut LinearRows,
    angular_rows: &mut AngularRows,
) {
    let rows = [coordinates[0].rows, coordinates[1].rows];
    let block = ends.block(simd, Wide3::get(simd, &batch.linear), get_all(simd, &batch.splits), rows);
    let (locks, relative) = (lock(simd, block, batch, angular_rows), ends.relative());
    // Softness applies to the joint's total impulse, so a load on a motor or a limit does not pull the anchors apart.
    let mut rates = [relative[0].along(rows[0]), relative[1].along(rows[1])];
    let mut pushed = block.answer(total);
    let mut excess = rates;
    for i in 0..2 {
        let lagging = rates[i].add_scaled(pushed[i], splat(simd, SOFTNESS));
        excess[i] = lagging.add_scaled(coordinates[i].values, splat(simd, BAUMGARTE * SOFTNESS / h))
            * splat(simd, 1.0 / (1.0 + SOFTNESS));
    }
    let mut taken = locks.solve(excess);
    let slowed = block.answer(taken);
    for i in 0..2 {
        (rates[i], pushed[i]) = (rates[i] - slowed[i], pushed[i] - slowed[i]);
    }

    let geared = (batch.rows[0] >> LIMITED | batch.rows[0] >> MOTORED) & COORDINATE_BITS;
    for j in bits((geared & !ANGLE_BITS).into()) {
        let (value, direction) = coordinates[0].pick(simd, j);
        let reply = reply(simd, &locks, 0, direction);
        let slope =
            RowState { mass: reply.mass, rate: rates[0].dot(direction), lag: pushed[0].dot(direction) * SOFTNESS };
        let change = solve_gears(simd, h, slope, [reply.mobility, value], batch.rows[0], j, angular_rows);
        for i in 0..2 {
            taken[i] = taken[i].add_scaled(reply.taken[i], change);
            (rates[i], pushed[i]) =
                (rates[i].add_scaled(reply.rates[i], change), pushed[i].add_scaled(reply.rates[i], change));
        }
    }
    // No linear row follows, so only the angular block is updated. The locked linear rows respond once, at the end.
    let (mut turned, mut gained) = (Wide3::zero(simd), Wide3::zero(simd));
    for j in bits((geared & ANGLE_BITS).into()) {
        let (value, direction) = coordinates[1].pick(simd, j - 4);
        let back = locks.factors[1].solve(locks.turns * direction);
        let (net, gain) = (direction - back, gained.dot(direction));
        let reply = locks.turns * net;
        let mobility = net.dot(reply).max(splat(simd, 0.0));
        let mass = pivot(simd, mobility, direction.dot(block.angles * direction), locks.floors[1]);
        let slope =
            RowState { mass, rate: rates[1].dot(direction) + gain, lag: (pushed[1].dot(direction) + gain) * SOFTNESS };
        let change = solve_gears(simd, h, slope, [mobility, value], batch.rows[0], j, angular_rows);
        (taken[1], turned, gained) =
            (taken[1].add_scaled(back, change), turned.add_scaled(net, change), gained.add_scaled(reply, change));
    }
    (Wide3::get(simd, &batch.impulses) - taken[0] - turned.out_of(locks.taken)).store(&mut batch.impulses);
    (Wide3::get(simd, &angular_rows.impulses) - taken[1]).store(&mut angular_rows.impulses);
}

/// Solves a coordinate's motor and then its limit, so that the limit wins. Returns the change of their impulses.
#[inline(always)]
fn solve_gears<S: Simd>(
    simd: S,
    h: f32,
    mut slope: RowState<S>,
    [mobility, value]: [Wide<S>; 2],
    rows: u32,
    j: usize,
    angular_rows: &mut AngularRows,
) -> Wide<S> {
    let mut change = splat(simd, 0.0);
    if rows >> MOTORED >> j & 1 != 0 {
        change = drive(simd, h, slope, mobility, value, &mut angular_rows.motors[j]);
        (slope.rate, slope.lag) =
            (change.mul_add(mobility, slope.rate), (change * mobility).mul_add(SOFTNESS, slope.lag));
    }
    if rows >> LIMITED >> j & 1 != 0 {
        change += restrain(simd, h, slope, mobility, value, &mut angular_rows.limits[j]);
    }
    change
}

#[inline(always)]
fn drive<S: Simd>(
    simd: S,
    h: f32,
    slope: RowState<S>,
    mobility: Wide<S>,
    value: Wide<S>,
    motor: &mut AxisRow,
) -> Wide<S> {
    let [position, speed, stiffness, damping] = get_all(simd, &motor.terms);
    let terms = [value - position, speed, stiffness, damping];
    let wanted = slope.spring(simd, h, mobility * motor.scale.get(simd), terms, motor.impulse.get(simd));
    settle(simd, slope, wanted, motor)
}

#[inline(always)]
fn restrain<S: Simd>(
    simd: S,
    h: f32,
    slope: RowState<S>,
    mobility: Wide<S>,
    value: Wide<S>,
    limit: &mut AxisRow,
) -> Wide<S> {
    let ([min, max, stiffness, damping], zero) = (get_all(simd, &limit.terms), splat(simd, 0.0));
    // At the upper bound, all signs are mirrored.
    let lower = (value - min).simd_le(max - value);
    let (sign, gap) = (lower.select(splat(simd, 1.0), splat(simd, -1.0)), (value - min).min(max - value));
    let (mirrored, old) =
        (RowState { rate: slope.rate * sign, lag: slope.lag * sign, ..slope }, limit.impulse.get(simd) * sign);
    let sprung = mirrored.spring(simd, h, mobility * limit.scale.get(simd), [gap, zero, stiffness, damping], old);
    let soft = gap.simd_gt(zero).select(zero, sprung.max(zero));
    let one_way = stiffness.simd_lt(splat(simd, RIGID)).select(soft, mirrored.stop(simd, h, gap, old));
    settle(simd, slope, min.simd_eq(max).select(sprung, one_way) * sign, limit)
}

#[inline(always)]
fn settle<S: Simd>(simd: S, slope: RowState<S>, wanted: Wide<S>, row: &mut AxisRow) -> Wide<S> {
    let (old, zero) = (row.impulse.get(simd), splat(simd, 0.0));
    let most = slope.mass.simd_gt(zero).select(row.most.get(simd), zero);
    let new = most.simd_gt(zero).select(wanted.min(most).max(-most), zero);
    row.impulse.set(new);
    new - old
}
