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
use crate::state::constants::*;
use crate::state::{Changes, Model, Motion, Notice, Velocity, bytes_of, fit_with};
use bytemuck::Zeroable;
use glam::Vec3;

/// The solver's body that stands for one side of a constraint. For a body that is fused, it is the whole.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Seat {
    pub place: u32,
    /// From that one's centre of mass to the body's own.
    pub shift: Vec3,
    pub inverse_mass: f32,
    /// Whether it takes the constraint's pushes.
    pub is_linked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Tie {
    pub slot: u32,
    /// The first is `NONE` for the world, or for the air under a wheel.
    pub bodies: [u32; 2],
    pub seats: [Seat; 2],
    /// It keeps its bodies awake. A joint has this only in a step that finds islands.
    pub is_running: bool,
}

#[derive(Default)]
pub struct Ties {
    /// Those that are awake, with joints of a kind together. The fused welds are kept apart, and are not solved.
    pub joints: Vec<Tie>,
    pub fused: Vec<Tie>,
    pub wheels: Vec<Tie>,
    pub welds: Welds,
    /// By slot: a joint's place in `joints`, or `NONE`.
    pub numbers: Vec<u32>,
    /// `holding` has changed since the joints were listed.
    edited: bool,
    /// The joints that hold and have a dynamic body, each with its bodies and `rows`, so that a sleeping one costs next to nothing.
    holding: Vec<(u32, [u32; 2], u32)>,
}

/// What a tie multiplies each side's inverse mass by: the sum of the body's weights over this one's.
pub fn splits(seats: &[Seat; 2], mobility: &[Mobility]) -> [f32; 2] {
    let both = seats[0].inverse_mass + seats[1].inverse_mass;
    seats.map(|seat| {
        if seat.inverse_mass > 0.0 { mobility[seat.place as usize][1][3] * both / seat.inverse_mass } else { 0.0 }
    })
}

/// The island that an active body wakes by being tied to it.
pub fn alarm(step: Step<'_>, motion: &Motion, bodies: [u32; 2]) -> Option<u32> {
    let rest = |body: u32| motion.velocities.get(body as usize).map_or(0, |velocity| velocity.rest);
    let (a, b) = (rest(bodies[0]), rest(bodies[1]));
    a.max(b).checked_sub(ASLEEP).filter(|_| a.min(b) == step.stamp && bodies[0] != NONE)
}

/// Whether a joint keeps its bodies awake.
fn runs(motion: &Motion, bodies: [u32; 2], rows: u32) -> bool {
    let creeps = || {
        let [a, b] = bodies.map(|body| motion.velocities.get(body as usize).unwrap_or(&Velocity::ZERO));
        a.linear.distance(b.linear).max(a.angular.distance(b.angular)) > CREEP
    };
    rows & RUNNING != 0 || (rows & SPRUNG != 0 && creeps())
}

impl Ties {
    pub fn take_edits(&mut self, model: &Model, changes: &Changes, any_broke: bool, motion: &mut Motion) {
        motion.strains.resize(model.joints.len(), Zeroable::zeroed());
        motion.treads.resize(model.wheels.len(), Zeroable::zeroed());
        for slot in changes.joints.iter().map(|&slot| slot as usize) {
            motion.strains[slot] = model.joints[slot].strain(motion.strains.get(slot));
        }
        for slot in changes.wheels.iter().map(|&slot| slot as usize) {
            motion.treads[slot] = model.wheels[slot].tread(motion.treads.get(slot));
        }
        if !changes.joints.is_empty() || any_broke {
            let is_dynamic = |body: u32| model.is_dynamic(body);
            let joints = (0..).zip(&model.joints).zip(&motion.strains);
            let joints = joints
                .filter(|((_, joint), strain)| joint.holds(Some(strain)) && joint.bodies().into_iter().any(is_dynamic));
            self.edited = true;
            self.holding.clear();
            self.holding.extend(joints.map(|((slot, joint), _)| (slot, joint.bodies(), joint.rows)));
            // A batch pays for every row that any of its lanes has.
            self.holding.sort_by_key(|&(.., rows)| rows);
        }
    }

    pub fn ring(&self, step: Step<'_>, motion: &Motion, alarms: &mut Vec<u32>) {
        alarms.extend(self.holding.iter().filter_map(|&(_, bodies, _)| alarm(step, motion, bodies)));
    }

    /// Lists the ties that are awake, and fuses the welds. Returns whether they may differ from the last step's.
    pub fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, bodies_edited: bool) -> bool {
        let had_any = !self.fused.is_empty() || !self.wheels.is_empty();
        let tie = |slot, bodies| Tie { slot, bodies, seats: Default::default(), is_running: false };
        let is_awake = |tie: &Tie| {
            tie.bodies.iter().any(|&body| wake.place(body) != 0)
                && !tie.bodies.iter().any(|&body| motion.is_disabled(body))
        };
        self.welds.fuse(step, motion, wake);
        let seated = |tie: Tie| Tie { seats: self.welds.seats(step, wake, tie.bodies), ..tie };

        self.wheels.clear();
        let wheels = (0..).zip(&step.model.wheels).zip(&motion.treads).filter(|((_, wheel), _)| wheel.tenant != 0);
        let wheels = wheels.map(|((slot, wheel), tread)| {
            let is_running = wheel.drive.abs() > wheel.brake || tread.surface != Vec3::ZERO;
            Tie { is_running, ..tie(slot, [tread.ground, wheel.body]) }
        });
        self.wheels.extend(wheels.filter(is_awake).map(seated));

        // The seats of fused bodies change as they turn.
        let is_stale = std::mem::take(&mut self.edited) || bodies_edited || wake.others || !self.fused.is_empty();
        if is_stale {
            self.joints.clear();
            self.joints.extend(self.holding.iter().map(|&(slot, bodies, _)| tie(slot, bodies)).filter(is_awake));
            self.fused.clear();
            self.fused.extend(self.joints.extract_if(.., |tie| self.welds.is_fused(tie.slot)));
            self.numbers.clear();
            fit_with(&mut self.numbers, step.model.joints.len(), NONE);
            for (number, tie) in (0..).zip(&mut self.joints) {
                (*tie, self.numbers[tie.slot as usize]) = (seated(*tie), number);
            }
        }
        if step.finds_islands(motion) {
            for tie in self.joints.iter_mut().chain(&mut self.fused) {
                tie.is_running = runs(motion, tie.bodies, step.model.joints[tie.slot as usize].rows);
            }
        }
        is_stale || had_any || !self.wheels.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Tie> {
        self.joints.iter().chain(&self.fused).chain(&self.wheels)
    }

    /// Breaks the joints whose loads were too great.
    pub fn snap(&self, model: &Model, motion: &mut Motion, breaks: &mut Vec<Notice>) {
        for tie in self.joints.iter().chain(&self.fused) {
            let (joint, strain) = (&model.joints[tie.slot as usize], &mut motion.strains[tie.slot as usize]);
            if strain.force.length() > joint.break_force || strain.torque.length() > joint.break_torque {
                strain.broken = 1;
                let (point, normal) = (strain.force, strain.torque);
                breaks.push(Notice { point, a: tie.slot, normal, b: joint.tenant, flags: BROKE, ..Notice::zeroed() });
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.joints)
            + bytes_of(&self.fused)
            + bytes_of(&self.wheels)
            + bytes_of(&self.holding)
            + bytes_of(&self.numbers)
            + self.welds.bytes()
    }
}
