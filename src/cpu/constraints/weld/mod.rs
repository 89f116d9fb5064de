//! Fuses welded bodies for the solver, and moves them with their whole afterwards. `shaders/constraints/weld/merge.wgsl` is its twin.
//!
//! A *whole* is the members of a tree that unbroken welds hold together. It takes the place of its *head*, which is the one
//! nearest to the root. A whole on a base has no inverse mass, and moves as its base does.

pub mod reactions;

use super::Seat;
use crate::cpu::islands::wake::Wake;
use crate::cpu::solver::batch::lane;
use crate::cpu::solver::finish::sound_turn;
use crate::cpu::{Solver, Step};
use crate::simd::quat::quat_lane;
use crate::simd::{LANES, set_lane};
use crate::state::constants::*;
use crate::state::constraints::weld::Member;
use crate::state::{Body, Motion, Spatial, bytes_of};
use bytemuck::Zeroable;
use glam::{Mat3, Quat, Vec3};

#[derive(Default)]
pub struct Welds {
    pub wholes: Vec<Whole>,
    /// The numbers of their members: one whole after another, each with parents first.
    pub members: Vec<u32>,
    /// By place: the whole that it is a member of, or `NONE`, and its shift. Empty while there is no whole.
    by_place: Vec<(u32, Vec3)>,
    /// By the slot of the joint.
    fused: Vec<bool>,
}

pub struct Whole {
    /// Its run of `Welds::members`.
    pub members: std::ops::Range<usize>,
    pub place: u32,
    pub is_based: bool,
    /// Its axes are in world space.
    pub body: Body,
    pub velocity: Spatial,
    pub force: Spatial,
}

impl Welds {
    pub fn fuse(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake) {
        let members = &step.model.members;
        self.fused.clear();
        self.wholes.clear();
        self.members.clear();
        self.by_place.clear();
        let holds = |slot: usize| {
            let joint = step.model.joints.get(slot).filter(|joint| joint.holds(motion.strains.get(slot)));
            joint.is_some_and(|joint| !joint.bodies().iter().any(|&body| motion.is_disabled(body)))
        };
        for member in members.iter().filter(|member| wake.place(member.body) != 0 && holds(member.joint as usize)) {
            self.fused.resize(step.model.joints.len(), false);
            self.fused[member.joint as usize] = true;
        }
        if self.fused.is_empty() {
            return;
        }
        for (number, head) in (0..).zip(members) {
            let is_based = self.is_fused(head.joint);
            if is_based && head.parent != NONE {
                continue;
            }
            let (start, mut next) = (self.members.len(), number);
            while next < head.end {
                let is_in = next == number || self.is_fused(members[next as usize].joint);
                self.members.extend(is_in.then_some(next));
                next = if is_in { next + 1 } else { members[next as usize].end };
            }
            if is_based || self.members.len() > start + 1 {
                self.by_place.resize(wake.slots.len(), (NONE, Vec3::ZERO));
                self.gather(step, motion, wake, start, is_based);
            } else {
                self.members.pop();
            }
        }
    }

    /// Makes a whole of the members from `start` on.
    fn gather(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, start: usize, is_based: bool) {
        let (model, numbers) = (step.model, &self.members[start..]);
        let head = &model.members[numbers[0] as usize];
        let origin = motion.poses[head.body as usize].position;
        let slots = numbers.iter().map(|&number| model.members[number as usize].body as usize);
        let center_of = |slot: usize| {
            motion.poses[slot].position - origin + motion.poses[slot].rotation * model.bodies[slot].center
        };
        let moving_base = model.bodies.get(head.base as usize).filter(|base| is_based && base.kind == KINEMATIC);
        let mut whole = Whole {
            members: start..self.members.len(),
            place: wake.place(head.body),
            is_based,
            body: Body {
                axes: Quat::IDENTITY,
                kind: DYNAMIC,
                jointed: 1,
                locks: model.bodies[head.body as usize].locks,
                ..Body::zeroed()
            },
            velocity: Spatial::ZERO,
            force: Spatial::ZERO,
        };
        let center = if moving_base.is_some() {
            let velocity = &motion.velocities[head.base as usize];
            whole.velocity = Spatial::new(velocity.linear, velocity.angular);
            center_of(head.base as usize)
        } else {
            let weighted = slots.clone().map(|slot| center_of(slot).extend(1.0) / model.bodies[slot].inverse_mass);
            let sum: glam::Vec4 = weighted.sum();
            sum.truncate() / sum.w
        };
        for slot in slots.clone() {
            self.by_place[wake.places[slot] as usize] = (self.wholes.len() as u32, center_of(slot) - center);
        }
        if !is_based {
            whole.add_up(step, motion, slots.map(|slot| (slot, center_of(slot) - center)));
        }
        self.wholes.push(whole);
    }

    pub fn is_fused(&self, joint: u32) -> bool {
        self.fused.get(joint as usize) == Some(&true)
    }

    /// The whole that the body at a place is a member of, and its shift.
    pub fn whole_of(&self, place: u32) -> Option<(&Whole, Vec3)> {
        let &(whole, shift) = self.by_place.get(place as usize)?;
        Some((self.wholes.get(whole as usize)?, shift))
    }

    /// The place that takes the pushes for this one.
    pub fn carrier(&self, place: u32) -> u32 {
        self.whole_of(place).map_or(place, |(whole, _)| whole.place)
    }

    /// A constraint within one whole, or between two that cannot move, gets no seats.
    #[inline]
    pub fn seats(&self, step: Step<'_>, wake: &Wake, bodies: [u32; 2]) -> [Seat; 2] {
        let seat = |body: u32| {
            let (place, inverse_mass) =
                (wake.place(body), step.model.bodies.get(body as usize).map_or(0.0, |body| body.inverse_mass));
            let own = Seat { place, shift: Vec3::ZERO, inverse_mass, is_linked: inverse_mass > 0.0 };
            self.whole_of(place).map_or(own, |(whole, shift)| Seat {
                place: whole.place,
                shift,
                inverse_mass: whole.body.inverse_mass,
                ..own
            })
        };
        let (a, b) = (seat(bodies[0]), seat(bodies[1]));
        if a.place == b.place || a.inverse_mass + b.inverse_mass == 0.0 { Default::default() } else { [a, b] }
    }

    /// Gives each member the motion that takes it along with the whole, and towards its true place there.
    pub fn spread(&self, step: Step<'_>, motion: &Motion, wake: &Wake, solver: &mut Solver) {
        for whole in &self.wholes {
            let (batch, i) = (whole.place as usize / LANES, whole.place as usize % LANES);
            let [[velocity, spin], [shift, turned]] = [&solver.movers[batch].velocity, &solver.movers[batch].moved]
                .map(|parts| parts.each_ref().map(|part| lane(part, i)));
            let turn = sound_turn(quat_lane(&solver.tops[batch].turn, i));
            let members =
                self.members[whole.members.clone()].iter().map(|&number| &step.model.members[number as usize]);
            let head = &step.model.members[self.members[whole.members.start] as usize];
            let (pose, base) = (motion.pose(head.body), motion.pose(head.base));
            let frame = if whole.is_based { base.rotation } else { pose.rotation * head.rotation.conjugate() };
            let center_of =
                |member: &Member| member.position - head.position + member.rotation * step.model.center(member.body);
            // From the whole's centre of mass to where the head's origin belongs.
            let lead = if whole.is_based {
                let own = self.by_place[whole.place as usize].1 - pose.rotation * step.model.center(head.body);
                own + (base.position - pose.position) + frame * head.position
            } else {
                let moments = members
                    .clone()
                    .map(|member| center_of(member) / step.model.bodies[member.body as usize].inverse_mass);
                -(frame * (moments.sum::<Vec3>() * whole.body.inverse_mass))
            };
            for member in members {
                let (place, rotation) = (wake.place(member.body) as usize, motion.pose(member.body).rotation);
                let (before, error) = (self.by_place[place].1, frame * member.rotation * rotation.conjugate());
                let arm = turn * before.lerp(lead + frame * center_of(member), MENDING);
                let (movers, i) = (&mut solver.movers[place / LANES], place % LANES);
                set_lane(&mut movers.velocity[0], i, velocity + spin.cross(arm));
                set_lane(&mut movers.velocity[1], i, spin);
                set_lane(&mut movers.moved[0], i, shift + (arm - before));
                set_lane(&mut movers.moved[1], i, turned);
                set_lane(&mut solver.tops[place / LANES].turn, i, turn * Quat::IDENTITY.lerp(error, MENDING));
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.wholes) + bytes_of(&self.members) + bytes_of(&self.by_place) + bytes_of(&self.fused)
    }
}

impl Whole {
    /// Sums the members, each a slot and a shift. Velocities count against the head's, so that rounding adds no spin.
    fn add_up(&mut self, step: Step<'_>, motion: &Motion, members: impl Iterator<Item = (usize, Vec3)> + Clone) {
        let Some((head, lead)) = members.clone().next() else { return };
        let (spin, gravity_scale) = (motion.velocities[head].angular, step.model.bodies[head].gravity_scale);
        let velocity = motion.velocities[head].linear - spin.cross(lead);
        let (mut mass, mut inertia, mut least, mut damping) = (0.0, Mat3::ZERO, 0.0, glam::Vec2::ZERO);
        let (mut momentum, mut force) = ([Vec3::ZERO; 2], [Vec3::ZERO; 2]);
        for (slot, shift) in members {
            let (body, own) = (&step.model.bodies[slot], &motion.velocities[slot]);
            let (own_mass, own_inertia) = (body.inverse_mass.recip(), body.world_inertia(motion.poses[slot].rotation));
            let outer = Mat3::from_cols(shift * shift.x, shift * shift.y, shift * shift.z);
            inertia += own_inertia + (Mat3::IDENTITY * shift.length_squared() - outer) * own_mass;
            (mass, least) = (mass + own_mass, least + body.inverse_inertia.max_element().recip());
            damping += glam::vec2(body.linear_damping, body.angular_damping) * own_mass;
            let extra = (own.linear - velocity - spin.cross(shift)) * own_mass;
            momentum = [momentum[0] + extra, momentum[1] + own_inertia * (own.angular - spin) + shift.cross(extra)];
            let push =
                motion.forces[slot].linear + step.settings.gravity * ((body.gravity_scale - gravity_scale) * own_mass);
            force = [force[0] + push, force[1] + motion.forces[slot].angular + shift.cross(push)];
        }
        let (moments, axes) = principal(inertia);
        // Rounding may swamp the least moment of a long whole.
        let inverse_inertia = moments.max(Vec3::splat(least.max(MIN_PIVOT * moments.max_element()))).recip();
        let [linear_damping, angular_damping] = (damping / mass).to_array();
        self.body = Body {
            inverse_inertia,
            inverse_mass: mass.recip(),
            axes,
            gravity_scale,
            linear_damping,
            angular_damping,
            ..self.body
        };
        self.velocity = Spatial::new(
            velocity + momentum[0] / mass,
            spin + self.body.world_inverse_inertia(Quat::IDENTITY) * momentum[1],
        );
        self.force = Spatial::new(force[0], force[1]);
    }
}

/// The principal moments and axes of an inertia, by Jacobi rotations that need no sine, as in the shaders.
fn principal(inertia: Mat3) -> (Vec3, Quat) {
    let trace = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
    let (mut matrix, mut axes) = (inertia * trace.recip(), Quat::IDENTITY);
    for axis in (0..3).cycle().take(3 * AXES_SWEEPS as usize) {
        let (p, q) = ((axis + 1) % 3, (axis + 2) % 3);
        let (apart, across) = (matrix.col(p)[p] - matrix.col(q)[q], 2.0 * matrix.col(p)[q]);
        let tangent = if apart < 0.0 { -across } else { across }
            / (apart.abs() + (apart * apart + across * across + TINY).sqrt());
        let turn =
            Quat::from_vec4((Vec3::AXES[axis] * tangent).extend(1.0 + (1.0 + tangent * tangent).sqrt())).normalize();
        matrix = Mat3::from_quat(turn).transpose() * matrix * Mat3::from_quat(turn);
        axes *= turn;
    }
    (Vec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z) * trace, axes.normalize())
}
