//! The joints' working records, eight to a batch, and how they are filled and read back.

use super::Step;
use super::batch::{Mobility, lane};
use super::finish::{sound, sound_quad};
use super::lanes::{LANES, Row, set_lane};
use super::ties::{Seat, Tie, splits};
use crate::state::constants::*;
use crate::state::slots::bits;
use crate::state::{Joint, Motion, Pose, Strain, used};
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};

/// All that a ball joint needs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Linkages {
    pub places: [[u32; LANES]; 2],
    /// The first word is the union of the lanes' `rows`, and the second of their `per_mass`.
    pub rows: [u32; LANES],
    /// As the step began: from each centre of mass to its anchor, and from the first anchor to the second.
    pub arms: [[Row; 3]; 2],
    pub gap: [Row; 3],
    pub splits: [Row; 2],
    /// The sum of both split inverse masses, by axis.
    pub linear: [Row; 3],
    /// See `block::pivot`.
    pub floor: Row,
    /// One for each length that is locked, and its impulse.
    pub locked: [Row; 3],
    pub impulses: [Row; 3],
    /// What its last push did: see `Ends::effect`.
    pub last: [[Row; 3]; 3],
    /// On `b`, summed over the step so far.
    pub impulse: [Row; 3],
}

/// What any other joint needs as well. A batch of ball joints leaves it alone.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Gimbals {
    /// In world space, as the step began.
    pub frames: [[Row; 4]; 2],
    /// One where the flag is set.
    pub framed: Row,
    pub whole_turn: Row,
    pub distance_axes: [Row; 3],
    pub twist: Row,
    /// As in `Linkages`, for the angles.
    pub locked: [Row; 3],
    pub impulses: [Row; 3],
    pub impulse: [Row; 3],
    /// `linear` as if no mass were split.
    pub own_linear: [Row; 3],
    /// By coordinate. Only those that some lane has are filled.
    pub limits: [Gear; 8],
    pub motors: [Gear; 8],
}

/// A limit or a motor.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Gear {
    /// As in a `Joint`.
    pub terms: [Row; 4],
    /// The greatest impulse. Zero in a lane that has none.
    pub most: Row,
    /// What its gains are multiplied by. Until that is known, it is zero for a spring that is given per mass.
    pub scale: Row,
    pub impulse: Row,
}

impl Linkages {
    /// Whether every lane is a ball joint, or less.
    pub fn is_plain(&self) -> bool {
        self.rows[0] & !(AXIS_BITS << LOCKED) == 0
    }

    /// The coordinates at which some lane has the rows that begin at this bit.
    pub fn coordinates(&self, first_bit: u32) -> impl Iterator<Item = usize> + use<> {
        bits((self.rows[0] >> first_bit & COORDINATE_BITS).into())
    }

    pub fn fill(
        &mut self,
        gimbals: &mut Gimbals,
        step: Step<'_>,
        motion: &Motion,
        ties: &[Tie],
        mobility: &[Mobility],
    ) {
        let (h, joint) = (step.substep(), |tie: &Tie| &step.model.joints[tie.slot as usize]);
        *self = Self::zeroed();
        ties.iter().map(joint).for_each(|joint| {
            (self.rows[0], self.rows[1]) = (self.rows[0] | joint.rows, self.rows[1] | joint.per_mass)
        });
        if !self.is_plain() {
            gimbals.clear(self);
        }
        for (i, tie) in ties.iter().enumerate() {
            let (joint, strain) = (joint(tie), &motion.strains[tie.slot as usize]);
            let poses = tie.bodies.map(|body| motion.pose(body));
            let bodies = tie.bodies.map(|body| step.model.bodies.get(body as usize));
            let anchors = [poses[0].rotation * joint.anchor_a, poses[1].rotation * joint.anchor_b];
            let (splits, mut linear) = (splits(&tie.seats, mobility), [Vec3::ZERO; 2]);
            for (side, Seat { place, shift, .. }) in tie.seats.into_iter().enumerate() {
                let center = poses[side].rotation * step.model.center(tie.bodies[side]);
                set_lane(&mut self.arms[side], i, anchors[side] - center + shift);
                (self.places[side][i], self.splits[side].0[i]) = (place, splits[side]);
                linear[side] = Vec3::from_slice(&mobility[place as usize][0]);
            }
            set_lane(&mut self.gap, i, (poses[1].position - poses[0].position) + (anchors[1] - anchors[0]));
            set_lane(&mut self.linear, i, linear[0] * splits[0] + linear[1] * splits[1]);
            if bodies.into_iter().flatten().any(|body| body.locks != 0) {
                self.floor.0[i] = tie.seats[0].inverse_mass * splits[0] + tie.seats[1].inverse_mass * splits[1];
            }
            // One that has nothing to move must not hold on to its last load.
            let h = if tie.seats.iter().any(|seat| seat.is_linked) { h } else { 0.0 };
            let locked = ones(joint.rows >> LOCKED);
            set_lane(&mut self.locked, i, locked);
            set_lane(&mut self.impulses, i, strain.limits[0].truncate() * locked * h);
            if !self.is_plain() {
                set_lane(&mut gimbals.own_linear, i, linear[0] + linear[1]);
                gimbals.fill(i, h, joint, strain, poses);
            }
        }
    }

    /// Keeps one lane's loads.
    pub fn keep(&self, gimbals: &Gimbals, i: usize, step: Step<'_>, joint: &Joint, strain: &mut Strain) {
        let (per_substep, per_step) = (step.substep().recip(), step.settings.time_step.recip());
        let (mut limits, mut motors) = ([lane(&self.impulses, i).extend(0.0), Vec4::ZERO], [Vec4::ZERO; 2]);
        (strain.force, strain.torque) = (sound(lane(&self.impulse, i) * per_step), Vec3::ZERO);
        if !self.is_plain() {
            limits[1] = lane(&gimbals.impulses, i).extend(0.0);
            self.coordinates(LIMITED).for_each(|j| limits[j / 4][j % 4] += gimbals.limits[j].impulse.0[i]);
            self.coordinates(MOTORED).for_each(|j| motors[j / 4][j % 4] = gimbals.motors[j].impulse.0[i]);
            strain.torque = sound(lane(&gimbals.impulse, i) * per_step);
        }
        if joint.rows & 1 << (LOCKED + 4) != 0 {
            strain.twist = 0.0;
        } else if used(joint.rows) & ANGLE_BITS != 0 && gimbals.twist.0[i].abs() <= BLOWN_UP {
            strain.twist = gimbals.twist.0[i];
        }
        [strain.limits, strain.motors] = [limits, motors].map(|quads| quads.map(|quad| sound_quad(quad * per_substep)));
    }
}

/// One for each of the lowest three bits that is set.
fn ones(bits: u32) -> Vec3 {
    Vec3::from([0, 1, 2].map(|bit| (bits >> bit & 1) as f32))
}

impl Gimbals {
    fn clear(&mut self, batch: &Linkages) {
        (self.frames, self.framed, self.whole_turn, self.distance_axes, self.twist) = Zeroable::zeroed();
        (self.locked, self.impulses, self.impulse, self.own_linear) = Zeroable::zeroed();
        self.frames.iter_mut().for_each(|frame| frame[3] = Row([1.0; LANES]));
        batch.coordinates(LIMITED).for_each(|j| self.limits[j] = Gear::zeroed());
        batch.coordinates(MOTORED).for_each(|j| self.motors[j] = Gear::zeroed());
    }

    fn fill(&mut self, i: usize, h: f32, joint: &Joint, strain: &Strain, poses: [&Pose; 2]) {
        set_lane(&mut self.frames[0], i, poses[0].rotation * joint.frame_a);
        set_lane(&mut self.frames[1], i, poses[1].rotation * joint.frame_b);
        set_lane(&mut self.distance_axes, i, joint.distance_axes);
        self.framed.0[i] = f32::from(joint.rows & FRAMED != 0);
        self.whole_turn.0[i] = f32::from(joint.rows & WHOLE_TURN != 0);
        self.twist.0[i] = strain.twist;
        let locked = ones(joint.rows >> (LOCKED + 4));
        set_lane(&mut self.locked, i, locked);
        set_lane(&mut self.impulses, i, strain.limits[1].truncate() * locked * h);
        for bit in bits((joint.rows & (COORDINATE_BITS << LIMITED | COORDINATE_BITS << MOTORED)).into()) {
            let j = bit % 8;
            let (gear, terms, most, load) = if bit < MOTORED as usize {
                (&mut self.limits[j], joint.limits[j], BLOWN_UP, strain.limits[j / 4][j % 4])
            } else {
                (&mut self.motors[j], joint.motors[j], joint.strengths[j / 4][j % 4], strain.motors[j / 4][j % 4])
            };
            set_lane(&mut gear.terms, i, terms);
            (gear.most.0[i], gear.impulse.0[i]) = (most * h, load * h);
            gear.scale.0[i] = f32::from(joint.per_mass >> bit & 1 == 0);
        }
    }
}
