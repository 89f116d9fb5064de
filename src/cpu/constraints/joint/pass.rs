//! The joints' part of a constraint pass (see `docs/solver.md`). GPU version: `shaders/constraints/joint/solve.wgsl`.
//!
//! A joint recomputes its arms and effective mass in each substep. With those of the step's start, chains explode.

use super::batch::{AngularRows, LinearRows};
use super::block::Six;
use super::bounded::warm_start;
use super::coordinates::{Coordinates, world_axes};
use super::pair::{BodyPair, Published};
use super::placed::PlacedRows;
use super::solve::{find_spring_masses, solve, solve_ball};
use crate::cpu::solver::bodies::{BodyImpulses, apply_at};
use crate::simd::{Row, Wide, Wide3, prefetch_next, quat::Turn, scatter, scatter_quads, splat};
use crate::state::{slots::bits, *};
use fearless_simd::prelude::*;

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
    let (mut placed, has_own) = (placed.filter(|_| batch.has_articulated()), batch.has_own());
    prefetch_next(batch, 0, 3);
    let mut pair = BodyPair::new(simd, batch, published);
    prefetch_next(batch, 1, 3);
    let mut in_block = [Wide3::get(simd, &batch.impulses), Wide3::zero(simd)];
    let mut stiffness = splat(simd, 0.0);
    let [mut linear, mut torque] = if batch.is_plain() {
        let no_torque = Wide3::zero(simd);
        if SOLVE && has_own {
            pair.follow_chords(simd, h, batch);
            pair.correct_prediction(simd, batch, [Wide3::get(simd, &batch.impulses), no_torque]);
            solve_ball(simd, h, &pair, batch);
        }
        if SOLVE && let Some(placed) = &mut placed {
            placed.place_balls(simd, batch, pair.gap);
        }
        [Wide3::get(simd, &batch.impulses), no_torque]
    } else {
        let coordinates = coordinates_of(simd, &mut pair, batch, angular);
        if SOLVE && (has_own || batch.own_coordinates() != 0) {
            let mut before = [Wide3::zero(simd); 2];
            if has_own {
                before = total(simd, &coordinates, batch, angular);
                pair.follow_chords(simd, h, batch);
                pair.correct_prediction(simd, batch, in_world(&coordinates, before));
            }
            solve(simd, h, &pair, (&coordinates, before), batch, angular);
        } else if !SOLVE && batch.rows[1] != 0 {
            find_spring_masses(simd, &pair, &coordinates, batch, angular);
        }
        if SOLVE && let Some(placed) = &mut placed {
            placed.place(simd, h, (&pair, published), &coordinates, (batch, angular));
        }
        if SOLVE && batch.has_breakable() {
            in_block = in_world(&coordinates, block_total(simd, &coordinates, batch, angular));
        }
        if placed.is_some() {
            stiffness = torque_stiffness(simd, &coordinates[1], batch, angular);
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
    let is_rope = batch.locked[0].get(simd).max(batch.locked[1].get(simd)).max(batch.locked[2].get(simd)).simd_eq(0.0);
    for (side, (linear, torque)) in [(-linear, -torque), (linear, torque)].into_iter().enumerate() {
        // A body on a rope can spin by itself, so it is no lone link.
        let (arm, holds_more) = (pair.arms[side], batch.splits[side].get(simd).simd_gt(MAX_LONE_SPLIT) | is_rope);
        let tension = linear.dot(linear).mul_add(arm.dot(arm), stiffness).sqrt();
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

/// The square of the impulse that the angular rows gain as the bodies turn by a radian. A narrow cone's row swings fast.
#[inline(always)]
fn torque_stiffness<S: Simd>(simd: S, angles: &Coordinates<S>, batch: &LinearRows, angular: &AngularRows) -> Wide<S> {
    let held = Wide3::get(simd, &angular.impulses);
    let on_cone = angular.impulse_on(simd, batch, 7) / angles.radius.max(splat(simd, ARTICULATION_GAP));
    on_cone.mul_add(on_cone, held.dot(held))
}

#[inline(always)]
fn in_world<S: Simd>(coordinates: &[Coordinates<S>; 2], [linear, angular]: Six<S>) -> Six<S> {
    [linear.out_of(coordinates[0].rows), angular.out_of(coordinates[1].rows)]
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
    if used(batch.rows[0]) & CONE_BIT != 0 {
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

/// The same from only the rows that an articulation solves.
#[inline(always)]
fn block_total<S: Simd>(
    simd: S,
    coordinates: &[Coordinates<S>; 2],
    batch: &LinearRows,
    angular: &AngularRows,
) -> Six<S> {
    let mut total = [Wide3::get(simd, &batch.impulses), Wide3::get(simd, &angular.impulses)];
    for j in bits(batch.bounded_coordinates().into()) {
        let direction = coordinates[j / 4].pick(simd, j % 4).1;
        total[j / 4] = total[j / 4].add_scaled(direction, warm_start(simd, batch, angular, j));
    }
    total
}
