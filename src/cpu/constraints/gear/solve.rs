//! Fills and solves a gear's row. `shaders/constraints/gear/solve.wgsl` is the GPU version.

use crate::cpu::Step;
use crate::cpu::constraints::edge::{BodyNow, JointEdge, row_ends};
use crate::cpu::solver::bodies::Bodies;
use crate::portable::PortableQuat;
use crate::state::*;
use bytemuck::Zeroable;
use glam::{Quat, Vec3, Vec4, Vec4Swizzles};

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Applies the cached impulse, and solves nothing.
    WarmStart,
    /// No body has moved since the warm start.
    First,
    Later,
}

/// `ends` has the solver body of each of its four bodies, and the offset from that.
pub fn prepare(
    step: Step<'_>,
    motion: &Motion,
    bodies: &Bodies,
    edges: &[JointEdge],
    ends: &[(u32, Vec3); 4],
) -> GearRow {
    let slot = edges[0].slot as usize;
    let gear = &step.model.constraints.gears[slot];
    let GearCache { positions, error, force, is_started, .. } = motion.caches.gears[slot];
    let impulse = force * step.substep();
    let mut row =
        GearRow { positions, error, ratio: gear.ratio, sign: gear.sign, impulse, is_started, ..GearRow::zeroed() };
    for (i, (side, edge)) in gear.sides().into_iter().zip(edges).enumerate() {
        let (frames, carriers) =
            ([(side.anchor_a, side.frame_a), (side.anchor_b, side.frame_b)], [ends[2 * i], ends[2 * i + 1]]);
        let (own, gap) = row_ends(step, motion, bodies, (side.bodies(), &edge.refs), frames, carriers);
        row.ends[2 * i..][..2].copy_from_slice(&own);
        row.gaps[i] = gap.extend(side.coordinate as f32);
    }
    row
}

/// One joint's angle, offset or length, with its Jacobian, at its bodies' current poses.
struct Coordinate {
    position: f32,
    /// The coordinate's rate of change, from the predicted velocities.
    rate: f32,
    /// The change of that rate for a unit impulse on the split masses.
    mobility: f32,
    /// The Jacobian rows: the impulses on sides `a` and `b` per unit impulse on the coordinate.
    jacobians: [Spatial; 2],
}

/// The direction along or about which a gear acts on a joint, from its first frame and the offset between its anchors.
pub fn axis_of(coordinate: u32, frame: Quat, offset: Vec3) -> Vec3 {
    if coordinate == GEAR_LENGTH { offset / offset.length_squared().max(TINY).sqrt() } else { frame.rotate(Vec3::X) }
}

fn coordinate(ends: &[RowEnd], gap: Vec4, bodies: &Bodies) -> Coordinate {
    let [a, b] = [&ends[0], &ends[1]].map(|end| BodyNow::of(end, bodies));
    let (coordinate, offset) = (gap.w as u32, gap.xyz() + (b.shift - a.shift));
    let axis = axis_of(coordinate, a.frame, offset);
    let (position, jacobians) = if coordinate != GEAR_ANGLE {
        // The axis turns with `a`, so its arm reaches to the second anchor.
        (offset.dot(axis), [Spatial::new(-axis, axis.cross(a.arm + offset)), Spatial::new(axis, b.arm.cross(axis))])
    } else {
        let turn = a.frame.conjugate() * b.frame;
        let angle = 2.0 * libm::atan2f(if turn.w < 0.0 { -turn.x } else { turn.x }, turn.w.abs());
        (angle, [Spatial::new(Vec3::ZERO, -axis), Spatial::new(Vec3::ZERO, axis)])
    };
    let (mut rate, mut mobility) = (0.0, 0.0);
    for ((body, end), Spatial { linear, angular, .. }) in [a, b].iter().zip(ends).zip(jacobians) {
        rate += linear.dot(body.velocity.linear) + angular.dot(body.velocity.angular);
        mobility += linear.dot(linear * end.inverse_mass) + angular.dot(body.inverse_inertia * angular) * end.split;
    }
    Coordinate { position, rate, mobility, jacobians }
}

/// Returns the impulse on each of the four ends.
pub fn pass(row: &mut GearRow, bodies: &Bodies, h: f32, pass: Pass) -> [Spatial; 4] {
    let sides = [0, 1].map(|i| coordinate(&row.ends[2 * i..][..2], row.gaps[i], bodies));
    let (scales, elapsed) = ([-row.ratio, 1.0], if pass == Pass::First { 0.0 } else { h });
    let (mut travel, mut rate, mut mobility) = (0.0, 0.0, 0.0);
    for (i, (side, scale)) in sides.iter().zip(scales).enumerate() {
        let change = side.position - std::mem::replace(&mut row.positions[i], side.position);
        // Unwrap the angle: the measured change omits whole turns, so its rate supplies their number.
        let turns = ((side.rate * elapsed - change) * (1.0 / TAU) + 0.5).floor()
            * f32::from(row.gaps[i].w as u32 == GEAR_ANGLE);
        travel += scale * (change + TAU * turns);
        rate += scale * side.rate;
        mobility += scale * scale * side.mobility;
    }
    row.error += travel * std::mem::replace(&mut row.is_started, 1) as f32;
    if mobility <= TINY {
        row.impulse = 0.0;
    } else if pass != Pass::WarmStart {
        // A soft lock, as in a joint. A rope may take up its slack, as a contact may close its gap.
        let slack = (row.sign * row.error).max(0.0);
        let softness = SOFTNESS * (1.0 - slack * (1.0 / SOFTNESS_RAMP)).max(0.0);
        let firmness = if slack > 0.0 { 1.0 } else { BAUMGARTE * SOFTNESS };
        let excess = (rate + softness * mobility * row.impulse + firmness * row.error / h) / (1.0 + softness);
        // After a teleport, `MAX_RETURN_SPEED` caps the faster joint's correction.
        let most = if slack > 0.0 { HUGE } else { MAX_RETURN_SPEED * row.ratio.abs().min(1.0) };
        let wanted = row.impulse - excess.max(rate - most).min(rate + most) / mobility;
        row.impulse = if row.sign * wanted < 0.0 { 0.0 } else { wanted };
        row.total += row.impulse;
    }
    std::array::from_fn(|end| {
        let (jacobian, impulse) = (sides[end / 2].jacobians[end % 2], scales[end / 2] * row.impulse);
        Spatial::new(jacobian.linear * impulse, jacobian.angular * impulse)
    })
}
