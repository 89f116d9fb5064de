//! Finds the merged welds that this step's hits may overload. GPU version: `shaders/constraints/weld/release.wgsl`.
//!
//! A weld group is rigid, so it would stop whatever hits it, however weak its welds. A *released* weld is solved as an
//! ordinary joint for one step, and passes on no more than it breaks at. One that is released in vain simply
//! holds. One that is missed still breaks at the end of the step.

use super::{Welds, holds};
use crate::cpu::{Step, fit, islands::wake::Wake, narrow_phase::Contacts};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::state::*;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3, vec2};

#[derive(Default)]
pub struct Release {
    /// By solver index.
    threats: Vec<Threat>,
    /// The contacts and joints between bodies that are not merged.
    couplings: Vec<Coupling>,
}

/// What may load one body in this step.
#[derive(Clone, Copy, Zeroable)]
struct Threat {
    /// The velocity at the body's centre, the inverse mass and the solver index: its weld group's, or its own.
    linear: Vec3,
    angular: Vec3,
    inverse_mass: f32,
    carrier: u32,
    /// The key of the body with the most momentum that pushes this one, after each hop. See `PUSHER_RANK`.
    pushers: [u32; PUSH_HOPS as usize + 1],
    /// The largest impulse of a hit, N·s.
    hit: f32,
    /// The largest impulse and speed of the hits on its subtree in which one side cannot move.
    immovable: Vec2,
    /// The force of the user's forces and impulses, N.
    applied: f32,
    /// The number of its unbroken welds, less those to its children.
    supports: u32,
    /// The force on its subtree and that subtree's mass, and the moments of both about its weld.
    amounts: Vec2,
    moments: Vec2,
    acceleration: f32,
    /// The least mass of the group that it heads, kg. See `BALLAST`.
    ballast: f32,
}

/// A contact or a joint, through which one body can push another.
struct Coupling {
    ends: [usize; 2],
    /// From the first body to the second. Zero for a joint.
    normal: Vec3,
    /// The least speed that closes the gap in this step, and the speed of the bodies' own hit or zero, m/s.
    slack: f32,
    speed: f32,
}

impl Release {
    /// Estimates the hits on the bodies of the weld groups.
    pub fn find_threats(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, contacts: &Contacts, welds: &Welds) {
        fit(&mut self.threats, wake.slots.len());
        for (index, (threat, &slot)) in (0..).zip(self.threats.iter_mut().zip(&wake.slots)).skip(1) {
            *threat = Threat::new(step, motion, welds, index, slot as usize);
        }
        self.couplings.clear();
        for (manifold, _) in contacts.starting_at(step, 0) {
            let ends = [manifold.body_a, manifold.body_b].map(|body| wake.index(body) as usize);
            let ([a, b], normal) = (ends.map(|end| &self.threats[end]), manifold.normal);
            let slack = |gap: f32| gap.max(0.0) / step.settings.time_step;
            let hit_at = |point: &glam::Vec4| {
                let turning = a.angular.cross(point.truncate() + manifold.offset) - b.angular.cross(point.truncate());
                Some(normal.dot(a.linear - b.linear + turning)).filter(|&speed| speed > slack(point.w))
            };
            let speed = manifold.points[..manifold.point_count()].iter().filter_map(hit_at).fold(0.0, f32::max);
            self.couplings.push(Coupling { ends, normal, slack: slack(manifold.least_gap()), speed });
        }
        for (_, joint) in (0..).zip(&step.model.constraints.joints).filter(|&(slot, _)| holds(step, motion, slot)) {
            let ends = joint.bodies().map(|body| wake.index(body) as usize);
            ends.iter().for_each(|&end| self.threats[end].supports += u32::from(joint.is_weld()));
            self.couplings.push(Coupling { ends, normal: Vec3::ZERO, slack: 0.0, speed: 0.0 });
        }
        self.couplings.retain(|it| self.threats[it.ends[0]].carrier != self.threats[it.ends[1]].carrier);
        for hop in 0..=PUSH_HOPS as usize {
            for coupling in &self.couplings {
                let [a, b] = coupling.ends;
                push(&mut self.threats, coupling, [a, b], coupling.normal, hop);
                push(&mut self.threats, coupling, [b, a], -coupling.normal, hop);
            }
        }
    }

    /// Clears the flags in `merged` of a group's threatened welds. Returns whether there are any.
    pub fn release(&mut self, step: Step<'_>, wake: &Wake, numbers: &[u32], merged: &mut [bool]) -> bool {
        let (model, threats, mut has_released) = (step.model, &mut self.threats, false);
        let members = numbers.iter().map(|&number| &model.members[number as usize]);
        let index_of = |member: &Member| wake.index(member.body) as usize;
        let is_merged = |merged: &[bool], member: &Member| merged.get(member.joint as usize) == Some(&true);
        let strength_of = |member: &Member| model.constraints.joints[member.joint as usize].strength();
        let anchor_of = |member: &Member| member.position + member.rotation.rotate(member.anchor);
        // A hit loads the welds on the way to the root, as far as they can pass it on.
        for member in members.clone().rev() {
            let (body, own) = (&model.bodies[member.body as usize], &mut threats[index_of(member)]);
            let added = vec2(own.hit / step.settings.time_step, body.inverse_mass.recip());
            let at_center = added + Vec2::X * own.applied;
            own.amounts += at_center;
            own.moments += at_center * member.anchor.distance(body.center) + added * body.reach;
            let Threat { mut amounts, mut moments, immovable, .. } = *own;
            if let Some(parent) = model.members.get(member.parent as usize).filter(|_| is_merged(merged, member)) {
                [amounts.x, moments.x] =
                    vec2(amounts.x, moments.x).min(strength_of(member) * (1.0 + BREAK_EXCESS)).to_array();
                let above = &mut threats[index_of(parent)];
                (above.amounts, above.immovable) = (above.amounts + amounts, above.immovable.max(immovable));
                above.supports -= 1;
                above.moments += moments + amounts * anchor_of(member).distance(anchor_of(parent));
            }
        }
        // A part that is free to move then loads the welds of whatever it must take with it.
        for member in members {
            let Threat { amounts, moments, immovable, supports, .. } = threats[index_of(member)];
            let mut acceleration = amounts.x / amounts.y;
            if is_merged(merged, member) {
                let given =
                    model.members.get(member.parent as usize).map_or(0.0, |it| threats[index_of(it)].acceleration);
                let (strength, inertia) = (strength_of(member), vec2(amounts.y, moments.y));
                let is_released =
                    vec2(amounts.x, moments.x).max(inertia * given).min(Vec2::splat(HUGE)).cmpgt(strength).any();
                let bearable = strength.min(inertia * given) / inertia.max(Vec2::splat(TINY));
                acceleration = if is_released { acceleration.max(bearable.min_element()) } else { given };
                let breaking_force = strength.x.min(strength.y.min(moments.x) / moments.x.max(TINY) * amounts.x);
                let breaking_impulse = breaking_force * step.settings.time_step;
                // Ballast takes momentum out of the world, so a hit with an immovable side must be the main cause.
                if is_released && immovable.x > 0.5 * breaking_impulse {
                    threats[index_of(member)].ballast = BALLAST * breaking_impulse * supports as f32 / immovable.y;
                }
                merged[member.joint as usize] = !is_released;
                has_released |= is_released;
            }
            threats[index_of(member)].acceleration = acceleration;
        }
        has_released
    }

    /// The least mass of the group that the body at a solver index heads.
    pub fn ballast(&self, index: u32) -> f32 {
        self.threats.get(index as usize).map_or(0.0, |threat| threat.ballast)
    }

    pub fn clear(&mut self) {
        self.threats.clear();
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.threats) + bytes_of(&self.couplings)
    }
}

impl Threat {
    /// A user's impulse shows as a difference between the body's velocity and its group's.
    fn new(step: Step<'_>, motion: &Motion, welds: &Welds, index: u32, slot: usize) -> Self {
        let (body, Velocity { linear, angular, .. }) = (&step.model.bodies[slot], motion.velocities[slot]);
        let mut threat = Self { linear, angular, inverse_mass: body.inverse_mass, carrier: index, ..Self::zeroed() };
        if let Some((group, shift)) = welds.group_of(index) {
            let (own, per_step) = (group.velocity, step.settings.time_step.recip());
            (threat.linear, threat.angular) = (own.linear + own.angular.cross(shift), own.angular);
            let momentum = (linear - threat.linear) / body.inverse_mass;
            let spin = body.world_inertia(motion.poses[slot].rotation) * (angular - own.angular);
            threat.applied = (momentum * per_step + motion.forces[slot].linear).length();
            threat.moments.x = (spin * per_step + motion.forces[slot].angular).length();
            (threat.inverse_mass, threat.carrier) = (group.body.inverse_mass, group.index);
        }
        if threat.linear.length() > KEEP_SLIDE {
            let exponent = (threat.linear.length() / threat.inverse_mass.max(LEAST_INVERSE_MASS)).to_bits() >> 23;
            threat.pushers[0] = (exponent.clamp(65, 191) - 64) * PUSHER_RANK + index;
        }
        threat
    }
}

/// Passes a body's pusher on to the next body. After the last hop, it estimates the hit on that body instead.
fn push(threats: &mut [Threat], coupling: &Coupling, [from, to]: [usize; 2], normal: Vec3, hop: usize) {
    let key = threats[threats[from].carrier as usize].pushers[..=hop].iter().copied().fold(0, u32::max);
    let (pusher, target) = (&threats[(key % BY_CONTACT) as usize], &threats[to]);
    let is_joint = normal == Vec3::ZERO;
    if hop < PUSH_HOPS as usize {
        let pushes = pusher.linear.dot(normal) > coupling.slack.max(PUSH_COSINE * pusher.linear.length());
        if key != 0 && target.inverse_mass > 0.0 && (is_joint || pushes) {
            let known = &mut threats[target.carrier as usize].pushers[hop + 1];
            *known = (*known).max(if is_joint { key } else { key | BY_CONTACT });
        }
        return;
    }
    // A body that only swings on a joint hits nothing.
    let relative = if key == 0 { Vec3::ZERO } else { pusher.linear - target.linear };
    let across_joint = if key & BY_CONTACT != 0 { relative.length() } else { 0.0 };
    let speed = if is_joint { across_joint } else { relative.dot(normal) };
    let hits = [(pusher.inverse_mass, speed), (threats[from].inverse_mass, coupling.speed)];
    let target = &mut threats[to];
    for (inverse_mass, speed) in hits.into_iter().filter(|hit| hit.1 > coupling.slack.max(CREEP_SPEED)) {
        let impulse = speed / (inverse_mass + target.inverse_mass).max(LEAST_INVERSE_MASS);
        target.hit = target.hit.max(impulse);
        if inverse_mass.min(target.inverse_mass) == 0.0 {
            target.immovable = target.immovable.max(vec2(impulse, speed));
        }
    }
}
