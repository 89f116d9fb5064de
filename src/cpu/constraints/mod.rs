//! The *ties* of a step, which are its joints and wheels: which wake an island, which are solved, and which break.
//! `shaders/constraints/edges.wgsl` is its twin.

pub mod contact;
pub mod joint;
pub mod passes;
pub mod row;
pub mod weld;
pub mod wheel;

use super::Step;
use super::constraints::weld::Welds;
use super::islands::wake::Wake;
use super::solver::batch::Mobility;
use crate::memory::{bytes_of, fit_with};
use crate::state::*;
use bytemuck::Zeroable;
use glam::Vec3;

/// The solver's body that stands for one side of a constraint. For a body that is fused, it is the whole.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct BodyRef {
    pub index: u32,
    /// From that one's centre of mass to the body's own.
    pub shift: Vec3,
    pub inverse_mass: f32,
    /// Whether it takes the constraint's pushes.
    pub is_linked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct JointEdge {
    pub slot: u32,
    /// The first is `NONE` for the world, or for the air under a wheel.
    pub bodies: [u32; 2],
    pub body_refs: [BodyRef; 2],
    /// It keeps its bodies awake. A joint has this only in a step that finds islands.
    pub is_running: bool,
}

#[derive(Default)]
pub struct JointEdges {
    /// Those that are awake, with joints of a kind together. The fused welds are kept apart, and are not solved.
    pub joints: Vec<JointEdge>,
    pub merged: Vec<JointEdge>,
    pub wheels: Vec<JointEdge>,
    pub welds: Welds,
    /// By slot: a joint's place in `joints`, or `NONE`.
    pub numbers: Vec<u32>,
    /// `holding` has changed since the joints were listed.
    edited: bool,
    /// The joints that hold and have a dynamic body, each with its bodies and `rows`, so that a sleeping one costs next to nothing.
    holding: Vec<(u32, [u32; 2], u32)>,
}

/// What a tie multiplies each side's inverse mass by: the sum of the body's weights over this one's.
pub fn splits(body_refs: &[BodyRef; 2], mobility: &[Mobility]) -> [f32; 2] {
    let both = body_refs[0].inverse_mass + body_refs[1].inverse_mass;
    body_refs.map(|body_ref| {
        if body_ref.inverse_mass > 0.0 {
            mobility[body_ref.index as usize][1][3] * both / body_ref.inverse_mass
        } else {
            0.0
        }
    })
}

/// The island that an active body wakes by being tied to it.
pub fn wake_request(step: Step<'_>, motion: &Motion, bodies: [u32; 2]) -> Option<u32> {
    let rest = |body: u32| motion.velocities.get(body as usize).map_or(0, |velocity| velocity.rest);
    let (a, b) = (rest(bodies[0]), rest(bodies[1]));
    a.max(b).checked_sub(ASLEEP).filter(|_| a.min(b) == step.stamp && bodies[0] != NONE)
}

/// Whether a joint keeps its bodies awake.
fn runs(motion: &Motion, bodies: [u32; 2], rows: u32) -> bool {
    let creeps = || {
        let [a, b] = bodies.map(|body| motion.velocities.get(body as usize).unwrap_or(&Velocity::ZERO));
        a.linear.distance(b.linear).max(a.angular.distance(b.angular)) > CREEP_SPEED
    };
    rows & MOTOR_RUNNING != 0 || (rows & HAS_SPRING != 0 && creeps())
}

impl JointEdges {
    pub fn take_edits(&mut self, model: &Model, changes: &Changes, any_broke: bool, motion: &mut Motion) {
        motion.joint_caches.resize(model.joints.len(), Zeroable::zeroed());
        motion.wheel_contacts.resize(model.wheels.len(), Zeroable::zeroed());
        for slot in changes.joints.iter().map(|&slot| slot as usize) {
            motion.joint_caches[slot] = model.joints[slot].cache(motion.joint_caches.get(slot));
        }
        for slot in changes.wheels.iter().map(|&slot| slot as usize) {
            motion.wheel_contacts[slot] = model.wheels[slot].contact(motion.wheel_contacts.get(slot));
        }
        if !changes.joints.is_empty() || any_broke {
            let is_dynamic = |body: u32| model.is_dynamic(body);
            let joints = (0..).zip(&model.joints).zip(&motion.joint_caches);
            let joints = joints
                .filter(|((_, joint), cache)| joint.holds(Some(cache)) && joint.bodies().into_iter().any(is_dynamic));
            self.edited = true;
            self.holding.clear();
            self.holding.extend(joints.map(|((slot, joint), _)| (slot, joint.bodies(), joint.rows)));
            // A batch pays for every row that any of its lanes has.
            self.holding.sort_by_key(|&(.., rows)| rows);
        }
    }

    pub fn request_wake(&self, step: Step<'_>, motion: &Motion, wake_requests: &mut Vec<u32>) {
        wake_requests.extend(self.holding.iter().filter_map(|&(_, bodies, _)| wake_request(step, motion, bodies)));
    }

    /// Lists the ties that are awake, and fuses the welds. Returns whether they may differ from the last step's.
    pub fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, bodies_edited: bool) -> bool {
        let had_any = !self.merged.is_empty() || !self.wheels.is_empty();
        let edge = |slot, bodies| JointEdge { slot, bodies, body_refs: Default::default(), is_running: false };
        let is_awake = |edge: &JointEdge| {
            edge.bodies.iter().any(|&body| wake.index(body) != 0)
                && !edge.bodies.iter().any(|&body| motion.is_disabled(body))
        };
        self.welds.merge(step, motion, wake);
        let resolved = |edge: JointEdge| JointEdge { body_refs: self.welds.body_refs(step, wake, edge.bodies), ..edge };

        self.wheels.clear();
        let wheels =
            (0..).zip(&step.model.wheels).zip(&motion.wheel_contacts).filter(|((_, wheel), _)| wheel.generation != 0);
        let wheels = wheels.map(|((slot, wheel), contact)| {
            let is_running = wheel.drive.abs() > wheel.brake || contact.surface != Vec3::ZERO;
            JointEdge { is_running, ..edge(slot, [contact.ground, wheel.body]) }
        });
        self.wheels.extend(wheels.filter(is_awake).map(resolved));

        // The seats of fused bodies change as they turn.
        let is_stale = std::mem::take(&mut self.edited) || bodies_edited || wake.others || !self.merged.is_empty();
        if is_stale {
            self.joints.clear();
            self.joints.extend(self.holding.iter().map(|&(slot, bodies, _)| edge(slot, bodies)).filter(is_awake));
            self.merged.clear();
            self.merged.extend(self.joints.extract_if(.., |edge| self.welds.is_merged(edge.slot)));
            self.numbers.clear();
            fit_with(&mut self.numbers, step.model.joints.len(), NONE);
            for (number, edge) in (0..).zip(&mut self.joints) {
                (*edge, self.numbers[edge.slot as usize]) = (resolved(*edge), number);
            }
        }
        if step.finds_islands(motion) {
            for edge in self.joints.iter_mut().chain(&mut self.merged) {
                edge.is_running = runs(motion, edge.bodies, step.model.joints[edge.slot as usize].rows);
            }
        }
        is_stale || had_any || !self.wheels.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &JointEdge> {
        self.joints.iter().chain(&self.merged).chain(&self.wheels)
    }

    /// Breaks the joints whose loads were too great.
    pub fn snap(&self, model: &Model, motion: &mut Motion, breaks: &mut Vec<RawEvent>) {
        for edge in self.joints.iter().chain(&self.merged) {
            let (joint, cache) = (&model.joints[edge.slot as usize], &mut motion.joint_caches[edge.slot as usize]);
            if cache.force.length() > joint.break_force || cache.torque.length() > joint.break_torque {
                cache.broken = 1;
                let (point, normal) = (cache.force, cache.torque);
                breaks.push(RawEvent {
                    point,
                    a: edge.slot,
                    normal,
                    b: joint.generation,
                    flags: JOINT_BROKE,
                    ..RawEvent::zeroed()
                });
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.joints)
            + bytes_of(&self.merged)
            + bytes_of(&self.wheels)
            + bytes_of(&self.holding)
            + bytes_of(&self.numbers)
            + self.welds.bytes()
    }
}
