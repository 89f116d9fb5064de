//! The reactions of merged welds, in the finish phase. GPU version: `shaders/constraints/weld/reactions.wgsl`.
//!
//! The force that a member needs from its welds is its rate of change of momentum, less all external forces. A weld's
//! reaction is the sum of those forces over its subtree.

use super::Welds;
use crate::cpu::solver::{bodies::Bodies, sanitize};
use crate::cpu::{Solver, Step, constraints::Force, fit, islands::wake::Wake, narrow_phase::Contacts};
use crate::portable::PortableQuat;
use crate::simd::{LANES, lane, quat::quat_lane};
use crate::state::*;
use glam::{Vec2, Vec3};

/// The mean force and torque that a member needs over the step, with its arms at the middle of the step.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Reaction {
    force: Vec3,
    /// The torque about the member's centre of mass.
    torque: Vec3,
    /// The offset from the group's centre of mass to the member's, and from there to its weld's anchor.
    arm: Vec3,
    anchor: Vec3,
}

/// Computes the reactions. It runs after `Welds::scatter` and the caching of forces, and before any body moves.
pub fn run(step: Step<'_>, motion: &mut Motion, wake: &Wake, contacts: &Contacts, welds: &mut Welds, solver: &Solver) {
    let members = &step.model.members;
    if welds.groups.is_empty() {
        return;
    }
    let mut reactions = std::mem::take(&mut welds.reactions);
    fit(&mut reactions, wake.slots.len());
    for member in welds.members.iter().map(|&number| &members[number as usize]) {
        let index = wake.index(member.body);
        let shift = welds.group_of(index).map_or(Vec3::ZERO, |(_, shift)| shift);
        reactions[index as usize] = reaction(step, motion, &solver.bodies, member, index as usize, shift);
    }

    solver.constraints.forces(step, motion, contacts, |Force { bodies, arms, force, torque }| {
        for (side, sign) in [(0, -1.0), (1, 1.0)] {
            let reaction = &mut reactions[wake.index(bodies[side]) as usize];
            reaction.force -= force * sign;
            reaction.torque -= (torque + arms[side].cross(force)) * sign;
        }
    });

    let leaves_first = welds.members.iter().rev().map(|&number| &members[number as usize]);
    for member in leaves_first.filter(|member| welds.is_merged(member.joint)) {
        let Reaction { force, torque, arm, anchor } = reactions[wake.index(member.body) as usize];
        let cache = &mut motion.caches.joints[member.joint as usize];
        (cache.force, cache.torque) =
            (sanitize(force * member.side), sanitize((torque - anchor.cross(force)) * member.side));
        cache.error = Vec2::ZERO;
        if let Some(parent) = members.get(member.parent as usize) {
            let parent = &mut reactions[wake.index(parent.body) as usize];
            parent.force += force;
            parent.torque += torque + (arm - parent.arm).cross(force);
        }
    }
    welds.reactions = reactions;
    let mut sharing = std::mem::take(&mut welds.sharing);
    sharing.run(step, motion, welds);
    welds.sharing = sharing;
    // A merged weld's reaction is its warm start, should it be solved as a joint in the next step.
    let welded = step.model.constraints.joints.iter().zip(&mut motion.caches.joints).zip(&welds.merged);
    for ((joint, cache), _) in welded.filter(|(_, is_merged)| **is_merged) {
        let frame = motion.poses[joint.body_b as usize].rotation * joint.frame_b;
        let kept = f32::from(step.model.features.breakable > 0);
        cache.limits = [cache.force, frame.conjugate().rotate(cache.torque)].map(|part| part.extend(0.0) * kept);
    }
}

/// A member's reaction before the forces of its other constraints are subtracted.
fn reaction(step: Step<'_>, motion: &Motion, bodies: &Bodies, member: &Member, index: usize, shift: Vec3) -> Reaction {
    let (slot, per_step) = (member.body as usize, step.settings.time_step.recip());
    let (body, before, applied) =
        (&step.model.bodies[slot].with_drag(&motion.forces[slot]), &motion.velocities[slot], &motion.forces[slot]);
    let [linear, angular] = bodies.batches[index / LANES].velocity.each_ref().map(|part| lane(part, index % LANES));
    let (turn, rotation) =
        (quat_lane(&bodies.rotations[index / LANES].turn, index % LANES), motion.poses[slot].rotation);
    let gain =
        (linear - before.linear) * per_step + linear * body.linear_damping - step.settings.gravity * body.gravity_scale;
    let momentum = body.world_inertia(turn * rotation) * angular;
    let torque =
        (momentum - body.world_inertia(rotation) * before.angular) * per_step + momentum * body.angular_damping;
    let halfway = |arm: Vec3| 0.5 * (arm + turn.rotate(arm));
    Reaction {
        force: gain / body.inverse_mass - applied.linear,
        torque: torque - applied.angular,
        arm: halfway(shift),
        anchor: halfway(rotation.rotate(member.anchor - body.center)),
    }
}
