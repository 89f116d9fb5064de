//! The joints' part of a constraint pass (see `docs/solver.md`). GPU version: `shaders/constraints/joint/solve.wgsl`.
//!
//! A joint recomputes its arms and effective mass in each substep. With those of the step's start, chains explode.

use super::articulation::Articulations;
use super::batch::{AngularRows, AxisRow, LinearRows, PlacedRows};
use super::block::{Block, Factor, Locks, Six, pivot};
use super::bounded;
use super::coordinates::Coordinates;
use crate::cpu::constraints::row::RowState;
use crate::cpu::solver::bodies::{BodyImpulses, apply_at, gather_rows};
use crate::cpu::solver::gyroscopic::Rotations;
use crate::simd::{
    LANES, Row, Symmetric, Wide, Wide3, get_all, prefetch_next, quat::Turn, scatter, scatter_quads, splat,
};
use crate::state::{slots::bits, *};
use fearless_simd::prelude::*;

/// The bodies' state that the last body pass published.
#[derive(Clone, Copy)]
pub struct Published<'a> {
    pub velocities: &'a [Row],
    pub rotations: &'a [Rotations],
}

/// The current state of a joint's two bodies.
struct BodyPair<S: Simd> {
    velocities: [Six<S>; 2],
    turns: [Turn<S>; 2],
    inertias: [Symmetric<S>; 2],
    arms: [Wide3<S>; 2],
    gap: Wide3<S>,
}

impl<S: Simd> BodyPair<S> {
    #[inline(always)]
    fn new(simd: S, batch: &LinearRows, published: Published<'_>) -> Self {
        let (zero, gap) = (Wide3::zero(simd), Wide3::get(simd, &batch.gap));
        let (turn, inertia) = (Turn { v: zero, w: zero.x }, Symmetric { diagonal: zero, off: zero });
        let mut pair =
            Self { velocities: [[zero; 2]; 2], turns: [turn; 2], inertias: [inertia; 2], arms: [zero; 2], gap };
        let mut moves = [zero; 2];
        for (side, indices) in batch.indices.iter().enumerate() {
            let bearing =
                |part: usize| move |index: usize| &published.rotations[index / LANES].bearings[part][index % LANES];
            let [linear, angular] = gather_rows(simd, indices, |index| &published.velocities[index]);
            let ([shift, turn], [diagonal, off]) =
                (gather_rows(simd, indices, bearing(0)), gather_rows(simd, indices, bearing(1)));
            pair.velocities[side] = [Wide3::split(linear).0, Wide3::split(angular).0];
            pair.inertias[side] = Symmetric { diagonal: Wide3::split(diagonal).0, off: Wide3::split(off).0 };
            pair.turns[side] = Turn::of(turn);
            let arm = Wide3::get(simd, &batch.arms[side]);
            let swung = pair.turns[side].shift(arm);
            (pair.arms[side], moves[side]) = (arm + swung, Wide3::split(shift).0 + swung);
        }
        pair.gap = gap + (moves[1] - moves[0]);
        pair
    }

    /// An impulse's effect on the split masses: `a`'s loss of spin, `b`'s gain of spin, and the linear velocity.
    #[inline(always)]
    fn effect(&self, simd: S, batch: &LinearRows, [linear, angular]: Six<S>) -> [Wide3<S>; 3] {
        let mut effect = [linear.times(Wide3::get(simd, &batch.linear)); 3];
        for (side, spin) in effect.iter_mut().enumerate().take(2) {
            *spin = self.inertias[side] * angular.add_cross(self.arms[side], linear) * batch.splits[side].get(simd);
        }
        effect
    }

    /// Corrects the predicted velocities, which assume the last impulse on the old arms, for the bodies' rotation
    /// since. Without this, a small bob on a long arm gains energy. In an articulation, other joints undo that effect.
    #[inline(always)]
    fn correct_prediction(&mut self, simd: S, batch: &LinearRows, impulse: Six<S>) {
        let ([_, a], [linear, b]) = (self.velocities[0], self.velocities[1]);
        let (mut gained, is_own) = (self.effect(simd, batch, impulse), batch.articulated.get(simd).simd_eq(0.0));
        for (gained, last) in gained.iter_mut().zip(&batch.last) {
            *gained = (*gained - Wide3::get(simd, last)).or(is_own, Wide3::zero(simd));
        }
        (self.velocities[0][1], self.velocities[1]) = (a - gained[0], [linear + gained[2], b + gained[1]]);
    }

    /// The linear and angular velocity of the second anchor relative to the first body.
    #[inline(always)]
    fn relative(&self) -> Six<S> {
        let ([a, spin_a], [b, spin_b]) = (self.velocities[0], self.velocities[1]);
        [b.add_cross(spin_b, self.arms[1]) - a.add_cross(spin_a, self.arms[0]), spin_b - spin_a]
    }

    /// Adds `inward_drift` to the velocities. It must precede `correct_prediction`, which gives a small bob a wild spin.
    #[inline(always)]
    fn follow_chords(&mut self, simd: S, h: f32) {
        for ([linear, spin], arm) in self.velocities.iter_mut().zip(self.arms) {
            *linear = *linear + inward_drift(simd, h, *spin, arm);
        }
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

/// An anchor's velocity along a substep's chord, less that along the tangent. Without it, a joint would brake an orbit.
/// With fewer terms of the cosine and the sine, it would drive a fast one.
#[inline(always)]
pub fn inward_drift<S: Simd>(simd: S, h: f32, spin: Wide3<S>, arm: Wide3<S>) -> Wide3<S> {
    let (tangent, square) = (spin.cross(arm), (spin.dot(spin) * (h * h)).min(splat(simd, 1.0)));
    let inward = square.mul_add(square.mul_add(1.0 / 720.0, -1.0 / 24.0), 0.5) * h;
    (spin.cross(tangent) * inward).add_scaled(tangent, square * square.mul_add(1.0 / 120.0, -1.0 / 6.0))
}

/// Runs one pass over a batch. Without `SOLVE` it only initialises the batch and applies the warm-start impulses.
#[inline(always)]
pub fn pass<S: Simd, const SOLVE: bool>(
    simd: S,
    h: f32,
    published: Published<'_>,
    (batch, angular): (&mut LinearRows, &mut AngularRows),
    placed: Option<&mut PlacedRows>,
    out: &mut BodyImpulses,
) {
    let (mut placed, has_own) = (placed.filter(|_| batch.has_articulated()), batch.rows[2] > 0);
    prefetch_next(batch, 0, 3);
    let mut pair = BodyPair::new(simd, batch, published);
    prefetch_next(batch, 1, 3);
    let mut in_block = [Wide3::get(simd, &batch.impulses), Wide3::zero(simd)];
    let [mut linear, mut torque] = if batch.is_plain() {
        let no_torque = Wide3::zero(simd);
        if SOLVE && has_own {
            pair.follow_chords(simd, h);
            pair.correct_prediction(simd, batch, [Wide3::get(simd, &batch.impulses), no_torque]);
            solve_ball(simd, h, &pair, batch);
        }
        if let Some(placed) = &mut placed {
            place(
                simd,
                (placed, batch.rows[0], 0),
                (world_axes(simd), pair.gap),
                [&batch.locked, &batch.impulses],
                None,
            );
        }
        [Wide3::get(simd, &batch.impulses), no_torque]
    } else {
        let coordinates = coordinates_of(simd, &mut pair, batch, angular);
        if SOLVE && (has_own || batch.own_coordinates() != 0) {
            pair.follow_chords(simd, h);
            let before = total(simd, &coordinates, batch, angular);
            if has_own {
                pair.correct_prediction(simd, batch, in_world(&coordinates, before));
            }
            solve(simd, h, &pair, (&coordinates, before), batch, angular);
        } else if !SOLVE && batch.rows[1] != 0 {
            find_spring_masses(simd, &pair, &coordinates, batch, angular);
        }
        if let Some(placed) = &mut placed {
            for (group, Coordinates { rows, values, .. }) in coordinates.into_iter().enumerate() {
                let own = if batch.any_bounded() != 0 {
                    Some(bounded::fields(simd, h, (batch, angular), group, values))
                } else {
                    None
                };
                let locks = [[&batch.locked, &batch.impulses], [&angular.locked, &angular.impulses]][group];
                place(simd, (placed, batch.rows[0], group), (rows, values), locks, own);
            }
        }
        if SOLVE && batch.has_breakable() {
            in_block = in_world(&coordinates, block_total(simd, batch, angular));
        }
        in_world(&coordinates, total(simd, &coordinates, batch, angular))
    };
    if SOLVE {
        if batch.has_breakable() {
            // An articulation has yet to correct the impulses of its rows, so it limits those itself.
            let (mut impulses, is_linked) = ([[Row::default(); 3]; 2], batch.articulated.get(simd).simd_gt(0.0));
            let in_block = [in_block[0].or(is_linked, Wide3::zero(simd)), in_block[1].or(is_linked, Wide3::zero(simd))];
            let own = [linear - in_block[0], torque - in_block[1]];
            own[0].store(&mut impulses[0]);
            own[1].store(&mut impulses[1]);
            let part = batch.unbroken_part(angular, &impulses).get(simd);
            let holds = splat(simd, 1.0) - batch.spent.get(simd);
            (linear, torque) =
                ((own[0] * part).add_scaled(in_block[0], holds), (own[1] * part).add_scaled(in_block[1], holds));
        }
        if !batch.is_plain() {
            (Wide3::get(simd, &angular.impulse) + torque).store(&mut angular.impulse);
        }
        (Wide3::get(simd, &batch.impulse) + linear).store(&mut batch.impulse);
    }
    if has_own {
        for (part, rows) in pair.effect(simd, batch, [linear, torque]).into_iter().zip(&mut batch.last) {
            part.store(rows);
        }
    }
    prefetch_next(batch, 2, 3);
    let Some(placed) = placed else { return apply_at(simd, pair.arms, linear, torque, out) };
    let held = if batch.is_plain() { Wide3::zero(simd) } else { Wide3::get(simd, &angular.impulses) };
    for (side, (linear, torque)) in [(-linear, -torque), (linear, torque)].into_iter().enumerate() {
        let (arm, holds_more) = (pair.arms[side], batch.splits[side].get(simd).simd_gt(MAX_LONE_SPLIT));
        let tension = linear.dot(linear).mul_add(arm.dot(arm), held.dot(held)).sqrt();
        let tension = holds_more.select(tension, -tension) * batch.articulated.get(simd);
        scatter_quads(
            simd,
            &mut out[side],
            linear.extend(splat(simd, 0.0)),
            torque.add_cross(arm, linear).extend(tension),
        );
        arm.store(&mut placed.arms[side]);
    }
    scatter(simd, &mut placed.by_joint[0], pair.arms[0], pair.arms[1]);
}

/// Stores the linear (0) or the angular (1) locks of a batch with these `bits`, and the bounded rows beside them.
#[inline(always)]
fn place<S: Simd>(
    simd: S,
    (placed, bits, group): (&mut PlacedRows, u32, usize),
    ([x, y, z], values): ([Wide3<S>; 3], Wide3<S>),
    [locked, impulses]: [&[Row; 3]; 2],
    bounded: Option<bounded::Fields<S>>,
) {
    if bits >> (LOCKED as usize + 4 * group) & AXIS_BITS == 0 {
        return;
    }
    let (mut locked, mut impulses) = (Wide3::get(simd, locked), Wide3::get(simd, impulses));
    let (errors, parts) = (values.times(locked), &mut placed.by_joint[1 + 3 * group..]);
    if let Some(fields) = bounded {
        for (rows, pair) in placed.bounded[group].iter_mut().zip(fields.chunks(2)) {
            scatter(simd, rows, pair[0], pair[1]);
        }
        for (axis, (locked, impulse)) in
            [(&mut locked.x, &mut impulses.x), (&mut locked.y, &mut impulses.y), (&mut locked.z, &mut impulses.z)]
                .into_iter()
                .enumerate()
        {
            let own = bounded::Bounded::of_axis(&fields, axis);
            (*locked, *impulse) = (own.exists().select(splat(simd, 1.0), *locked), *impulse + own.warm_start);
        }
    }
    scatter(simd, &mut parts[0], errors, impulses);
    // Three linear locks use the world's axes.
    if group == 1 || bits & FRAMED != 0 {
        scatter(simd, &mut parts[1], x * locked.x, y * locked.y);
        scatter(simd, &mut parts[2], z * locked.z, Wide3::zero(simd));
    }
}

/// Adds the articulations' solutions for the joints from index `first` on.
#[inline(always)]
pub fn add_changes<S: Simd>(
    simd: S,
    (articulations, first): (&Articulations, usize),
    placed: &PlacedRows,
    (batch, angular): (&mut LinearRows, &mut AngularRows),
    out: &mut BodyImpulses,
) {
    let (mut total, count) = ([Wide3::zero(simd); 2], if batch.rows[0] >> LOCKED & ANGLE_BITS == 0 { 1 } else { 2 });
    for (group, total) in total.iter_mut().enumerate().take(count) {
        let lanes = std::array::from_fn(|i| (first + i) as u32);
        let [change, in_world] = gather_rows(simd, &lanes, |index| articulations.change(index, group));
        let mut change = Wide3::split(change).0;
        if batch.any_bounded() != 0 {
            let on_locks = change.times(Wide3::get(simd, [&batch.locked, &angular.locked][group]));
            bounded::add(simd, (batch, angular), group, change - on_locks);
            change = on_locks;
        }
        let (locks, sum) = if group == 0 {
            (&mut batch.impulses, &mut batch.impulse)
        } else {
            (&mut angular.impulses, &mut angular.impulse)
        };
        *total = Wide3::split(in_world).0;
        (Wide3::get(simd, locks) + change).store(locks);
        (Wide3::get(simd, sum) + *total).store(sum);
    }
    let (mut more, [a, b]) = (BodyImpulses::default(), &placed.arms);
    apply_at(simd, [Wide3::get(simd, a), Wide3::get(simd, b)], total[0], total[1], &mut more);
    for (row, more) in out.as_flattened_mut().iter_mut().zip(more.as_flattened()) {
        row.set(row.get(simd) + more.get(simd));
    }
}

#[inline(always)]
pub fn world_axes<S: Simd>(simd: S) -> [Wide3<S>; 3] {
    let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
    [Wide3::new(one, zero, zero), Wide3::new(zero, one, zero), Wide3::new(zero, zero, one)]
}

#[inline(always)]
fn in_world<S: Simd>(coordinates: &[Coordinates<S>; 2], [linear, angular]: Six<S>) -> Six<S> {
    [linear.out_of(coordinates[0].rows), angular.out_of(coordinates[1].rows)]
}

/// The fast path of `solve`, for joints with no angular row, limit or motor.
#[inline(always)]
fn solve_ball<S: Simd>(simd: S, h: f32, pair: &BodyPair<S>, batch: &mut LinearRows) {
    let mut mobility = Symmetric { diagonal: Wide3::get(simd, &batch.linear), off: Wide3::zero(simd) };
    for side in 0..2 {
        mobility = mobility + pair.inertias[side].at_arm(pair.arms[side]).scaled(batch.splits[side].get(simd));
    }
    let factor = Factor::new(simd, mobility, mobility.diagonal, Wide3::get(simd, &batch.locked), batch.floor.get(simd));
    let change = factor.solve(pair.relative()[0].add_scaled(pair.gap, splat(simd, BAUMGARTE * SOFTNESS / h)));
    let (old, is_own) = (Wide3::get(simd, &batch.impulses), batch.articulated.get(simd).simd_eq(0.0));
    ((old - change) * splat(simd, 1.0 / (1.0 + SOFTNESS))).or(is_own, old).store(&mut batch.impulses);
}

/// Computes the coordinates. Linear axes that rotate with the first body extend its arm to the second anchor.
#[inline(always)]
fn coordinates_of<S: Simd>(
    simd: S,
    pair: &mut BodyPair<S>,
    batch: &LinearRows,
    angular: &mut AngularRows,
) -> [Coordinates<S>; 2] {
    let (zero, framed) = (splat(simd, 0.0), angular.framed.get(simd));
    let first = pair.turns[0] * Turn::get(simd, &angular.frames[0]);
    let turn = first.conjugate() * (pair.turns[1] * Turn::get(simd, &angular.frames[1]));
    let axes = first.axes(simd);
    let mut rows = world_axes(simd);
    for i in 0..3 {
        rows[i] = axes[i].or(framed.simd_gt(zero), rows[i]);
    }
    pair.arms[0] = pair.arms[0].add_scaled(pair.gap, framed);
    let mut angles = Coordinates::angles(simd, axes, turn, angular.twist.get(simd));
    angular.twist.set(angles.values.x);
    if used(batch.rows[0]) >> 7 != 0 {
        angles.add_cone(simd, turn, angular.cone_counts_twist.get(simd));
    }
    [Coordinates::lengths(simd, rows, pair.gap, Wide3::get(simd, &angular.distance_axes)), angles]
}

/// The total impulses on the six rows, from the locks, the limits and the motors.
#[inline(always)]
fn total<S: Simd>(simd: S, coordinates: &[Coordinates<S>; 2], batch: &LinearRows, angular: &AngularRows) -> Six<S> {
    let mut total = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular.impulses)];
    for (axis_rows, first_bit) in [(&angular.limits, LIMITED), (&angular.motors, MOTORED)] {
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

/// The same from only the rows that an articulation would solve.
#[inline(always)]
fn block_total<S: Simd>(simd: S, batch: &LinearRows, angular: &AngularRows) -> Six<S> {
    let mut total = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular.impulses)];
    for (group, Wide3 { x, y, z }) in total.iter_mut().enumerate() {
        for (j, sum) in (4 * group..).zip([x, y, z]) {
            *sum += bounded::warm_start(simd, batch, angular, j);
        }
    }
    total
}

#[inline(always)]
fn lock<S: Simd>(simd: S, block: Block<S>, batch: &LinearRows, angular: &AngularRows) -> Locks<S> {
    block.lock(simd, [Wide3::get(simd, &batch.locked), Wide3::get(simd, &angular.locked)], batch.floor.get(simd))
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
fn find_spring_masses<S: Simd>(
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

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    h: f32,
    pair: &BodyPair<S>,
    (coordinates, total): (&[Coordinates<S>; 2], Six<S>),
    batch: &mut LinearRows,
    angular: &mut AngularRows,
) {
    let rows = [coordinates[0].rows, coordinates[1].rows];
    let block = pair.block(simd, Wide3::get(simd, &batch.linear), get_all(simd, &batch.splits), rows);
    let (locks, relative) = (lock(simd, block, batch, angular), pair.relative());
    // Softness applies to the joint's total impulse, so a load on a motor or a limit does not pull the anchors apart.
    let mut rates = [relative[0].along(rows[0]), relative[1].along(rows[1])];
    let mut applied = block.times(total);
    // An articulation's locks keep their impulses here. They are held without softness, so that no motor feels their load.
    let (mut excess, is_own) = (rates, batch.articulated.get(simd).simd_eq(0.0));
    for i in 0..2 {
        let softened = rates[i].add_scaled(applied[i], splat(simd, SOFTNESS));
        let corrected = softened.add_scaled(coordinates[i].values, splat(simd, BAUMGARTE * SOFTNESS / h));
        excess[i] = (corrected * splat(simd, 1.0 / (1.0 + SOFTNESS))).or(is_own, rates[i]);
    }
    let mut taken = locks.solve(excess);
    let slowed = block.times(taken);
    let held = if batch.has_articulated() { block.times(locks.solve(applied)) } else { slowed };
    for i in 0..2 {
        (rates[i], applied[i]) = (rates[i] - slowed[i], applied[i] - slowed[i].or(is_own, held[i]));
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
        let back = locks.factors[1].solve(locks.turns * direction);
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
    let old = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular.impulses)];
    (old[0] - taken[0] - turned.out_of(locks.taken)).or(is_own, old[0]).store(&mut batch.impulses);
    (old[1] - taken[1]).or(is_own, old[1]).store(&mut angular.impulses);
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
    let mut change = splat(simd, 0.0);
    if batch.rows[5] >> MOTORED >> j & 1 != 0 {
        let wanted = solve_motor(simd, h, state, [mobility, value], &angular.motors[j]);
        change = store_clamped(simd, state, wanted, (batch, MOTORED, j), &mut angular.motors[j]);
        (state.rate, state.lag) =
            (change.mul_add(mobility, state.rate), (change * mobility).mul_add(SOFTNESS, state.lag));
    }
    if batch.rows[5] >> LIMITED >> j & 1 != 0 {
        let wanted = solve_limit(simd, h, state, [mobility, value], &angular.limits[j]);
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
    motor: &AxisRow,
) -> Wide<S> {
    let [position, speed, stiffness, damping] = get_all(simd, &motor.terms);
    let terms = [value - position, speed, stiffness, damping];
    state.spring(simd, h, mobility * motor.scale.get(simd), terms, motor.impulse.get(simd))
}

#[inline(always)]
fn solve_limit<S: Simd>(
    simd: S,
    h: f32,
    state: RowState<S>,
    [mobility, value]: [Wide<S>; 2],
    limit: &AxisRow,
) -> Wide<S> {
    let ([min, max, stiffness, damping], zero) = (get_all(simd, &limit.terms), splat(simd, 0.0));
    // At the upper bound, all signs are mirrored.
    let lower = (value - min).simd_le(max - value);
    let (sign, gap) = (lower.select(splat(simd, 1.0), splat(simd, -1.0)), (value - min).min(max - value));
    let (mirrored, old) =
        (RowState { rate: state.rate * sign, lag: state.lag * sign, ..state }, limit.impulse.get(simd) * sign);
    let sprung = mirrored.spring(simd, h, mobility * limit.scale.get(simd), [gap, zero, stiffness, damping], old);
    let soft = gap.simd_gt(zero).select(zero, sprung.max(zero));
    let one_way = stiffness.simd_lt(splat(simd, RIGID)).select(soft, mirrored.stop(simd, h, gap, old));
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
    if batch.any_bounded() != 0 {
        new = batch.is_bounded(simd, first_bit, j).select(old, new);
    }
    row.impulse.set(new);
    new - old
}
