//! Solves a path joint's rows. `shaders/constraints/path/solve.wgsl` is the GPU version.
//!
//! The angular rows measure the spin less the path's own turning at the anchor's speed. So a body that follows a curve
//! draws its spin from its speed, and keeps its energy.

use crate::cpu::Step;
use crate::cpu::constraints::edge::BodyNow;
use crate::cpu::constraints::joint::block::{Block, Six, pivot};
use crate::cpu::constraints::row::RowState;
use crate::cpu::solver::bodies::Bodies;
use crate::portable::PortableQuat;
use crate::simd::{Row, Symmetric, Wide, Wide3, splat};
use crate::state::*;
use fearless_simd::{dispatch, prelude::*};
use glam::{Mat3, Vec3, Vec4, Vec4Swizzles};

/// One substep's problem, in the path's frame.
#[derive(Clone, Copy)]
struct Problem {
    /// The linear, mixed and angular parts of the inverse effective mass.
    block: [Mat3; 3],
    rates: [Vec3; 2],
    errors: [Vec3; 2],
    /// The distance to the nearer end, and the direction away from it. That is zero on a closed path.
    end_gap: f32,
    end_side: f32,
}

/// Returns the impulse on each body. Without `solves` it only applies the warm start.
pub fn pass(step: Step<'_>, path: &PathJoint, rows: &mut PathRows, bodies: &Bodies, solves: bool) -> [Spatial; 2] {
    let [a, b] = [&rows.a, &rows.b].map(|end| BodyNow::of(end, bodies));
    let nodes = &step.model.path_nodes[path.first_node as usize..][..path.nodes as usize];
    let offset = rows.gap + (b.shift - a.shift);
    let anchor = a.frame.conjugate().rotate(offset);
    let point = PathPoint::near(nodes, path.is_closed != 0, rows.distance, anchor);
    let (frame, arms) = (a.frame * point.rotation, [a.arm + offset, b.arm]);
    // Each column is the linear impulse, or the torque about the anchor, of a unit impulse on one row.
    let axes = Mat3::from_quat(frame);
    let drags = Mat3::from_cols(axes.x_axis * -point.turn.x, axes.x_axis * -point.turn.y, axes.x_axis * -point.turn.z);
    let in_world = |[linear, angular]: [Vec4; 2]| {
        let (force, torque) =
            (axes * (linear.xyz() + Vec3::X * linear.w) + drags * angular.xyz(), axes * angular.xyz());
        [force, torque + arms[0].cross(force), torque + arms[1].cross(force), torque]
    };
    if solves {
        // The predicted velocities assume the last impulse, whose directions have turned since.
        let gained: [Vec3; 3] = std::array::from_fn(|i| in_world(rows.impulses)[i] - rows.last[i].xyz());
        let (mut block, mut rates) = ([Mat3::ZERO; 3], [Vec3::ZERO; 2]);
        for (side, (body, end)) in [(&a, &rows.a), (&b, &rows.b)].into_iter().enumerate() {
            let (mass, inertia) = (Mat3::from_diagonal(end.inverse_mass), body.inverse_inertia * end.split);
            let crossed = |it: Mat3| {
                Mat3::from_cols(arms[side].cross(it.x_axis), arms[side].cross(it.y_axis), arms[side].cross(it.z_axis))
            };
            let (pushes, levers, sign) = ([axes, drags], [crossed(axes), axes + crossed(drags)], [-1.0, 1.0][side]);
            for (part, [i, j]) in block.iter_mut().zip([[0, 0], [0, 1], [1, 1]]) {
                *part += pushes[i].transpose() * mass * pushes[j] + levers[i].transpose() * inertia * levers[j];
            }
            let linear = body.velocity.linear * sign + mass * gained[0];
            let angular = body.velocity.angular * sign + inertia * gained[1 + side];
            (0..2).for_each(|i| rates[i] += pushes[i].transpose() * linear + levers[i].transpose() * angular);
        }
        let (error, twist) = (point.rotation.conjugate().rotate(anchor - point.position), frame.conjugate() * b.frame);
        let has_roll_lock = path.locks >> (LOCKED + 4) & 1 != 0;
        let angles =
            if has_roll_lock { twist.xyz() * 2f32.copysign(twist.w) } else { Vec3::X.cross(twist.rotate(Vec3::X)) };
        let gaps = [point.distance + error.x, (nodes[nodes.len() - 1].distance - point.distance) - error.x];
        let end_side = if gaps[0] <= gaps[1] { 1.0 } else { -1.0 } * f32::from(path.is_closed == 0);
        let problem = Problem { block, rates, errors: [error, angles], end_gap: gaps[0].min(gaps[1]), end_side };
        dispatch!(step.level, simd => solve(simd, step.substep(), path, &problem, rows));
    }
    let [force, on_a, on_b, torque] = in_world(rows.impulses);
    if solves {
        (rows.total, rows.total_turn) = (rows.total + force, rows.total_turn + torque);
    }
    (rows.distance, rows.last) = (point.distance, [force, on_a, on_b].map(|part| part.extend(0.0)));
    [Spatial::new(-force, -on_a), Spatial::new(force, on_b)]
}

/// Solves the locks, and then the motor and the end stop subject to them. The joints' block solver does it in every lane.
#[inline(always)]
fn solve<S: Simd>(simd: S, h: f32, path: &PathJoint, problem: &Problem, rows: &mut PathRows) {
    let wide = |vector: Vec3| Wide3::new(splat(simd, vector.x), splat(simd, vector.y), splat(simd, vector.z));
    let narrow = |lanes: Wide<S>| {
        let mut values = Row::default();
        values.set(lanes);
        values.0[0]
    };
    let plain = |six: Six<S>| six.map(|Wide3 { x, y, z }| Vec3::from([x, y, z].map(narrow)));
    let [lengths, across, angles] = problem.block.map(|it| [it.x_axis, it.y_axis, it.z_axis].map(wide));
    let symmetric =
        |[x, y, z]: [Wide3<S>; 3]| Symmetric { diagonal: Wide3::new(x.x, y.y, z.z), off: Wide3::new(z.y, z.x, y.x) };
    let locked = [LOCKED, LOCKED + 4].map(|first| wide(1.0 - free_axes(path.locks >> first)));
    let block = Block { lengths: symmetric(lengths), across, angles: symmetric(angles) };
    let locks = block.lock(simd, locked[0], Some(locked[1]), splat(simd, rows.floor));
    let (times, take) =
        (|it: [Vec3; 2]| plain(block.times(it.map(wide))), |it: [Vec3; 2]| plain(locks.solve(it.map(wide))));

    let ([linear, angular], Problem { rates, errors, end_gap, end_side, .. }) = (rows.impulses, *problem);
    let applied = times([linear.xyz() + Vec3::X * linear.w, angular.xyz()]);
    // A soft lock, as in a joint. `MAX_RETURN_SPEED` caps the correction of a body that is far off its path.
    let taken = take([0, 1].map(|i| {
        let wanted = (applied[i] - rates[i] + errors[i] * (BAUMGARTE / h)) * (SOFTNESS / (1.0 + SOFTNESS));
        rates[i] + wanted.clamp_length_max(MAX_RETURN_SPEED)
    }));
    let (slowed, free) = (times(taken)[0].x, times([Vec3::X, Vec3::ZERO]));
    let back = take(free);
    let mobility = times([Vec3::X - back[0], -back[1]])[0].x.max(0.0);
    let mass = narrow(pivot(simd, splat(simd, mobility), splat(simd, free[0].x), locks.floors[0]));
    let most = if mass > 0.0 { path.max_force * h } else { 0.0 };
    let motor = (linear.x - (rates[0].x - slowed - path.speed) * mass).max(-most).min(most);
    let gain = (motor - linear.x) * mobility - slowed;
    let [mass, rate, lag] =
        [mass, (rates[0].x + gain) * end_side, (applied[0].x + gain) * SOFTNESS * end_side].map(|it| splat(simd, it));
    let stop = end_side
        * narrow(RowState { mass, rate, lag }.stop(simd, h, splat(simd, end_gap), splat(simd, linear.w * end_side)));
    let change = (motor - linear.x) + (stop - linear.w);
    let kept = [0, 1].map(|i| rows.impulses[i].xyz() - taken[i] - back[i] * change);
    rows.impulses = [kept[0].with_x(motor).extend(stop), kept[1].extend(0.0)];
}
