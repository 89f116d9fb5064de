//! The loads of the fused welds, in the finish phase. `shaders/constraints/weld/reactions.wgsl` is its twin.
//!
//! A member's *burden* is what its change of momentum took, less all that acted on it from outside. A weld bears the
//! burdens of its branch.

use crate::cpu::constraints::JointEdges;
use crate::cpu::islands::wake::Wake;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::solver::batch::lane;
use crate::cpu::solver::finish::sanitize;
use crate::cpu::{Solver, Step, fit};
use crate::simd::LANES;
use crate::simd::quat::quat_lane;
use crate::state::*;
use glam::{Vec3, Vec4, Vec4Swizzles};

/// Mean forces over the step, with arms as they were halfway through it.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Reaction {
    force: Vec3,
    /// About the member's centre of mass.
    torque: Vec3,
    /// From the whole's centre of mass to the member's, and from there to its weld.
    arm: Vec3,
    anchor: Vec3,
}

/// It runs once the members have their motion and the constraints their loads, and before any body moves.
pub fn run(
    step: Step<'_>,
    motion: &mut Motion,
    wake: &Wake,
    contacts: &Contacts,
    edges: &JointEdges,
    solver: &mut Solver,
) {
    let (welds, members) = (&edges.welds, &step.model.members);
    if welds.groups.is_empty() {
        return;
    }
    let mut reactions = std::mem::take(&mut solver.reactions);
    fit(&mut reactions, wake.slots.len());
    for member in welds.members.iter().map(|&number| &members[number as usize]) {
        let index = wake.index(member.body);
        let shift = welds.group_of(index).map_or(Vec3::ZERO, |(_, shift)| shift);
        reactions[index as usize] = reaction(step, motion, solver, member, index as usize, shift);
    }

    // `arms` reach from each centre of mass to where the force acts.
    let mut relieve = |bodies: [u32; 2], arms: [Vec3; 2], force: Vec3, torque: Vec3| {
        for (side, sign) in [(0, -1.0), (1, 1.0)] {
            let reaction = &mut reactions[wake.index(bodies[side]) as usize];
            reaction.force -= force * sign;
            reaction.torque -= (torque + arms[side].cross(force)) * sign;
        }
    };
    for (manifold, _) in contacts.starting_at(0) {
        let (arm, force) =
            (center_of_pressure(manifold), manifold.normal * (manifold.impulse / step.settings.time_step));
        let torque = manifold.normal * manifold.twist + manifold.rolling_torque;
        relieve(
            [manifold.body_a, manifold.body_b],
            [arm + manifold.offset, arm],
            force + manifold.friction_force,
            torque,
        );
    }
    let arms = |bodies: [u32; 2], point: Vec3| {
        let own = &motion.poses[bodies[1] as usize];
        bodies.map(|body| {
            let (pose, center) = (motion.pose(body), step.model.center(body));
            (own.position - pose.position) + (own.rotation * point - pose.rotation * center)
        })
    };
    for edge in &edges.joints {
        let (joint, cache) = (&step.model.joints[edge.slot as usize], &motion.joint_caches[edge.slot as usize]);
        relieve(edge.bodies, arms(edge.bodies, joint.anchor_b), cache.force, cache.torque);
    }
    for edge in &edges.wheels {
        let (wheel, contact) = (&step.model.wheels[edge.slot as usize], &motion.wheel_contacts[edge.slot as usize]);
        relieve(edge.bodies, arms(edge.bodies, wheel.foot(contact)), contact.force, Vec3::ZERO);
    }

    for member in welds
        .members
        .iter()
        .rev()
        .map(|&number| &members[number as usize])
        .filter(|member| welds.is_merged(member.joint))
    {
        let Reaction { force, torque, arm, anchor } = reactions[wake.index(member.body) as usize];
        let cache = &mut motion.joint_caches[member.joint as usize];
        (cache.force, cache.torque) =
            (sanitize(force * member.side), sanitize((torque - anchor.cross(force)) * member.side));
        cache.limits = [Vec4::ZERO; 2];
        if let Some(parent) = members.get(member.parent as usize) {
            let parent = &mut reactions[wake.index(parent.body) as usize];
            parent.force += force;
            parent.torque += torque + (arm - parent.arm).cross(force);
        }
    }
    solver.reactions = reactions;
}

/// Before the constraints.
fn reaction(step: Step<'_>, motion: &Motion, solver: &Solver, member: &Member, index: usize, shift: Vec3) -> Reaction {
    let (slot, per_step) = (member.body as usize, step.settings.time_step.recip());
    let (body, before, applied) = (&step.model.bodies[slot], &motion.velocities[slot], &motion.forces[slot]);
    let [linear, angular] =
        solver.solver_bodies[index / LANES].velocity.each_ref().map(|part| lane(part, index % LANES));
    let (turn, rotation) =
        (quat_lane(&solver.rotations[index / LANES].turn, index % LANES), motion.poses[slot].rotation);
    let gain =
        (linear - before.linear) * per_step + linear * body.linear_damping - step.settings.gravity * body.gravity_scale;
    let momentum = body.world_inertia(turn * rotation) * angular;
    let torque =
        (momentum - body.world_inertia(rotation) * before.angular) * per_step + momentum * body.angular_damping;
    let halfway = |arm: Vec3| 0.5 * (arm + turn * arm);
    Reaction {
        force: gain / body.inverse_mass - applied.linear,
        torque: torque - applied.angular,
        arm: halfway(shift),
        anchor: halfway(rotation * (member.anchor - body.center)),
    }
}

/// From the centre of mass of `b`. A hit may have left no load, and then the points count alike.
fn center_of_pressure(manifold: &Manifold) -> Vec3 {
    let weight = |i: usize| {
        if manifold.normal_forces == Vec4::ZERO {
            f32::from(manifold.points[i].w < NO_POINT)
        } else {
            manifold.normal_forces[i]
        }
    };
    let sum: Vec4 = (0..4).map(|i| manifold.points[i].xyz().extend(1.0) * weight(i)).sum();
    sum.xyz() / sum.w.max(TINY)
}
