//! Merges welded bodies for the solver, and moves them afterwards. GPU version: `shaders/constraints/weld/merge.wgsl`.
//!
//! A *weld group* is a part of a tree that unbroken welds hold together. It uses the solver index of its *head*, the
//! member nearest the root. A group on a static or kinematic *base* has zero inverse mass, and moves with the base.

pub mod reactions;
mod release;
mod sharing;

use super::edge::BodyRef;
use crate::cpu::{Step, islands::wake::Wake, narrow_phase::Contacts, solver::bodies::Bodies, solver::sanitize_turn};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::simd::{LANES, lane, quat::quat_lane, set_lane};
use crate::state::*;
use bytemuck::Zeroable;
use glam::{Mat3, Quat, Vec3};

#[derive(Default)]
pub struct Welds {
    pub groups: Vec<WeldGroup>,
    /// Indices into `Model::members`: one group after another, each with parents first.
    pub members: Vec<u32>,
    /// By solver index: the group or `NONE`, and the offset from its centre of mass. Empty if there is no group.
    by_index: Vec<(u32, Vec3)>,
    /// By joint slot: whether the weld is merged. One that closes a loop is, if its bodies cannot move apart.
    merged: Vec<bool>,
    /// By solver index.
    reactions: Vec<reactions::Reaction>,
    release: release::Release,
    sharing: sharing::Sharing,
}

pub struct WeldGroup {
    /// The group's range in `Welds::members`.
    pub members: std::ops::Range<usize>,
    pub index: u32,
    pub is_based: bool,
    /// The combined mass properties. The principal axes are in world space.
    pub body: Body,
    pub velocity: Spatial,
    pub force: Spatial,
}

impl Welds {
    pub fn merge(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, contacts: &Contacts) {
        let joints = &step.model.constraints.joints;
        self.merged.clear();
        self.release.clear();
        for member in step.model.members.iter().filter(|it| wake.index(it.body) != 0 && holds(step, motion, it.joint)) {
            self.merged.resize(joints.len(), false);
            self.merged[member.joint as usize] = true;
        }
        self.find_groups(step, motion, wake);
        if self.groups.is_empty() {
            return;
        }
        if step.model.features.breakable_welds > 0 {
            let (mut release, mut has_released) = (std::mem::take(&mut self.release), false);
            release.find_threats(step, motion, wake, contacts, self);
            for group in &self.groups {
                has_released |= release.release(step, wake, &self.members[group.members.clone()], &mut self.merged);
            }
            self.release = release;
            if has_released {
                self.find_groups(step, motion, wake);
            }
        }
        for weld in step.model.looped_structures.iter().flat_map(|it| &it.welds[..it.loops]) {
            let bodies = joints[weld.joint as usize].bodies();
            let is_awake = bodies.iter().any(|&body| wake.index(body) != 0)
                && step.solves(bodies)
                && holds(step, motion, weld.joint);
            self.merged[weld.joint as usize] = is_awake && self.refs(step, wake, bodies).iter().all(|it| !it.is_linked);
        }
    }

    fn find_groups(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake) {
        let members = &step.model.members;
        self.groups.clear();
        self.members.clear();
        self.by_index.clear();
        if self.merged.is_empty() {
            return;
        }
        for (number, head) in (0..).zip(members) {
            let is_based = self.is_merged(head.joint);
            if is_based && head.parent != NONE {
                continue;
            }
            let (start, mut next) = (self.members.len(), number);
            while next < head.end {
                let is_in = next == number || self.is_merged(members[next as usize].joint);
                self.members.extend(is_in.then_some(next));
                next = if is_in { next + 1 } else { members[next as usize].end };
            }
            let ballast = self.release.ballast(wake.index(head.body));
            if is_based || self.members.len() > start + 1 || ballast > 0.0 {
                self.by_index.resize(wake.slots.len(), (NONE, Vec3::ZERO));
                self.gather(step, motion, wake, start, is_based);
            } else {
                self.members.pop();
            }
        }
    }

    /// Makes a group of the members from `start` on.
    fn gather(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, start: usize, is_based: bool) {
        let (model, numbers) = (step.model, &self.members[start..]);
        let head = &model.members[numbers[0] as usize];
        let origin = &motion.poses[head.body as usize];
        let slots = numbers.iter().map(|&number| model.members[number as usize].body as usize);
        let center_of = |slot: usize| {
            motion.poses[slot].offset_from(origin) + motion.poses[slot].rotation.rotate(model.bodies[slot].center)
        };
        let moving_base = model.bodies.get(head.base as usize).filter(|base| is_based && base.kind == KINEMATIC);
        let locks = model.bodies[head.body as usize].locks;
        let mut group = WeldGroup {
            members: start..self.members.len(),
            index: wake.index(head.body),
            is_based,
            body: Body { axes: Quat::IDENTITY, kind: DYNAMIC, jointed: HAS_JOINT, locks, ..Body::zeroed() },
            velocity: Spatial::ZERO,
            force: Spatial::ZERO,
        };
        let center = if moving_base.is_some() {
            let velocity = &motion.velocities[head.base as usize];
            group.velocity = Spatial::new(velocity.linear, velocity.angular);
            center_of(head.base as usize)
        } else {
            let weighted = slots.clone().map(|slot| center_of(slot).extend(1.0) / model.bodies[slot].inverse_mass);
            let sum: glam::Vec4 = weighted.sum();
            sum.truncate() / sum.w
        };
        for slot in slots.clone() {
            self.by_index[wake.indices[slot] as usize] = (self.groups.len() as u32, center_of(slot) - center);
        }
        if !is_based {
            group.add_up(step, motion, slots.map(|slot| (slot, center_of(slot) - center)));
            // Ballast adds inertia, but no weight.
            let scale = (self.release.ballast(group.index) * group.body.inverse_mass).max(1.0);
            group.body.inverse_inertia /= scale;
            group.body.inverse_mass /= scale;
            group.body.gravity_scale /= scale;
        }
        self.groups.push(group);
    }

    pub fn is_merged(&self, joint: u32) -> bool {
        self.merged.get(joint as usize) == Some(&true)
    }

    /// The group of the body at a solver index, and the body's offset from the group's centre of mass.
    pub fn group_of(&self, index: u32) -> Option<(&WeldGroup, Vec3)> {
        let &(group, shift) = self.by_index.get(index as usize)?;
        Some((self.groups.get(group as usize)?, shift))
    }

    /// The solver index that receives this body's impulses: its group's, or its own.
    pub fn carrier(&self, index: u32) -> u32 {
        self.group_of(index).map_or(index, |(group, _)| group.index)
    }

    /// A constraint's body references. They are null within one group, or between two bodies that cannot move.
    #[inline]
    pub fn refs(&self, step: Step<'_>, wake: &Wake, bodies: [u32; 2]) -> [BodyRef; 2] {
        let end = |body: u32| {
            let (index, inverse_mass) =
                (wake.index(body), step.model.bodies.get(body as usize).map_or(0.0, |body| body.inverse_mass));
            let own = BodyRef { index, shift: Vec3::ZERO, inverse_mass, is_linked: inverse_mass > 0.0 };
            self.group_of(index).map_or(own, |(group, shift)| BodyRef {
                index: group.index,
                shift,
                inverse_mass: group.body.inverse_mass,
                ..own
            })
        };
        let (a, b) = (end(bodies[0]), end(bodies[1]));
        if a.index == b.index || a.inverse_mass + b.inverse_mass == 0.0 { Default::default() } else { [a, b] }
    }

    /// Gives each member its group's motion, plus a correction towards its exact pose in the group.
    pub fn scatter(&self, step: Step<'_>, motion: &Motion, wake: &Wake, bodies: &mut Bodies) {
        for group in &self.groups {
            let (batch, i) = (group.index as usize / LANES, group.index as usize % LANES);
            let [[velocity, spin], [shift, turned]] = [&bodies.batches[batch].velocity, &bodies.batches[batch].moved]
                .map(|parts| parts.each_ref().map(|part| lane(part, i)));
            let turn = sanitize_turn(quat_lane(&bodies.rotations[batch].turn, i));
            let members =
                self.members[group.members.clone()].iter().map(|&number| &step.model.members[number as usize]);
            let head = &step.model.members[self.members[group.members.start] as usize];
            let (pose, base) = (motion.pose(head.body), motion.pose(head.base));
            let frame = if group.is_based { base.rotation } else { pose.rotation * head.rotation.conjugate() };
            let center_of = |member: &Member| {
                (member.position - head.position)
                    + (member.residual - head.residual)
                    + member.rotation.rotate(step.model.center(member.body))
            };
            // The offset from the group's centre of mass to the correct position of the head's origin.
            let lead = if group.is_based {
                let own = self.by_index[group.index as usize].1 - pose.rotation.rotate(step.model.center(head.body));
                own + pose.span_to(Vec3::ZERO, base, frame.rotate(head.position)) + frame.rotate(head.residual)
            } else {
                let weighted =
                    |it: &Member| center_of(it).extend(1.0) / step.model.bodies[it.body as usize].inverse_mass;
                let sum: glam::Vec4 = members.clone().map(weighted).sum();
                -frame.rotate(sum.truncate() / sum.w)
            };
            for member in members {
                let (index, rotation) = (wake.index(member.body) as usize, motion.pose(member.body).rotation);
                let (before, error) = (self.by_index[index].1, frame * member.rotation * rotation.conjugate());
                let arm = turn.rotate(before.lerp(lead + frame.rotate(center_of(member)), WELD_CORRECTION));
                let (batch, i) = (&mut bodies.batches[index / LANES], index % LANES);
                set_lane(&mut batch.velocity[0], i, velocity + spin.cross(arm));
                set_lane(&mut batch.velocity[1], i, spin);
                set_lane(&mut batch.moved[0], i, shift + (arm - before));
                set_lane(&mut batch.moved[1], i, turned);
                let corrected = turn * Quat::IDENTITY.nlerp(error, WELD_CORRECTION);
                set_lane(&mut bodies.rotations[index / LANES].turn, i, corrected);
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        let lists = bytes_of(&self.groups) + bytes_of(&self.members) + bytes_of(&self.by_index);
        lists + bytes_of(&self.merged) + self.release.bytes() + self.sharing.bytes()
    }
}

/// Whether a joint is unbroken, and has no disabled body.
fn holds(step: Step<'_>, motion: &Motion, slot: u32) -> bool {
    let (joint, cache) = (step.model.constraints.joints.get(slot as usize), motion.caches.joints.get(slot as usize));
    joint.is_some_and(|joint| joint.holds(cache) && !joint.bodies().iter().any(|&body| motion.is_disabled(body)))
}

impl WeldGroup {
    /// Sums the members, given as slots and offsets. Velocities are relative to the head's, so rounding adds no spin.
    fn add_up(&mut self, step: Step<'_>, motion: &Motion, members: impl Iterator<Item = (usize, Vec3)> + Clone) {
        let Some((head, lead)) = members.clone().next() else { return };
        let (spin, gravity_scale) = (motion.velocities[head].angular, step.model.bodies[head].gravity_scale);
        let velocity = motion.velocities[head].linear - spin.cross(lead);
        let (mut mass, mut inertia, mut min_moment, mut damping) = (0.0, Mat3::ZERO, 0.0, glam::Vec2::ZERO);
        let (mut momentum, mut force) = ([Vec3::ZERO; 2], [Vec3::ZERO; 2]);
        for (slot, shift) in members {
            let (body, own) = (&step.model.bodies[slot], &motion.velocities[slot]);
            let (own_mass, own_inertia) = (body.inverse_mass.recip(), body.world_inertia(motion.poses[slot].rotation));
            let outer = Mat3::from_cols(shift * shift.x, shift * shift.y, shift * shift.z);
            inertia += own_inertia + (Mat3::IDENTITY * shift.length_squared() - outer) * own_mass;
            (mass, min_moment) = (mass + own_mass, min_moment + body.inverse_inertia.max_element().recip());
            self.body.jointed = self.body.jointed.max(body.jointed);
            let Body { linear_damping, angular_damping, .. } = body.with_drag(&motion.forces[slot]);
            damping += glam::vec2(linear_damping, angular_damping) * own_mass;
            let extra = (own.linear - velocity - spin.cross(shift)) * own_mass;
            momentum = [momentum[0] + extra, momentum[1] + own_inertia * (own.angular - spin) + shift.cross(extra)];
            let applied =
                motion.forces[slot].linear + step.settings.gravity * ((body.gravity_scale - gravity_scale) * own_mass);
            force = [force[0] + applied, force[1] + motion.forces[slot].angular + shift.cross(applied)];
        }
        let (moments, axes) = principal(inertia);
        // Rounding may swamp the smallest moment of a long group.
        let inverse_inertia = moments.max(Vec3::splat(min_moment.max(MIN_PIVOT * moments.max_element()))).recip();
        let [linear_damping, angular_damping] = (damping / mass).to_array();
        let inverse_mass = mass.recip();
        self.body =
            Body { inverse_inertia, inverse_mass, axes, gravity_scale, linear_damping, angular_damping, ..self.body };
        let more_spin = self.body.world_inverse_inertia(Quat::IDENTITY) * momentum[1];
        self.velocity = Spatial::new(velocity + momentum[0] / mass, spin + more_spin);
        self.force = Spatial::new(force[0], force[1]);
    }
}

/// The principal moments and axes of an inertia tensor, by Jacobi rotations that need no sine, as on the GPU.
fn principal(inertia: Mat3) -> (Vec3, Quat) {
    let trace = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
    let (mut matrix, mut axes) = (inertia * trace.recip(), Quat::IDENTITY);
    for axis in (0..3).cycle().take(3 * AXES_SWEEPS as usize) {
        let (p, q) = ((axis + 1) % 3, (axis + 2) % 3);
        let (apart, across) = (matrix.col(p)[p] - matrix.col(q)[q], 2.0 * matrix.col(p)[q]);
        let tangent = if apart < 0.0 { -across } else { across }
            / (apart.abs() + (apart * apart + across * across + TINY).sqrt());
        let turn =
            Quat::from_vec4((Vec3::AXES[axis] * tangent).extend(1.0 + (1.0 + tangent * tangent).sqrt())).normalized();
        matrix = Mat3::from_quat(turn).transpose() * matrix * Mat3::from_quat(turn);
        axes *= turn;
    }
    (Vec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z) * trace, axes.normalized())
}
