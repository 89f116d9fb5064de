//! The joints' working records, eight to a batch, and how they are filled and read back.

use crate::cpu::Step;
use crate::cpu::constraints::Tie;
use crate::cpu::solver::batch::{Mobility, lane};
use crate::cpu::solver::finish::{sound, sound_quad};
use crate::simd::quat::Turn;
use crate::simd::{LANES, Quads, Row, Wide, Wide3, gather, quad, quad_count, set_all, set_lane, splat};
use crate::state::constants::*;
use crate::state::slots::bits;
use crate::state::{Joint, Motion, Pose, Strain, used};
use bytemuck::{Pod, Zeroable, cast_ref};
use fearless_simd::prelude::*;
use glam::{Quat, Vec3, Vec4};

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

    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        gimbals: &mut Gimbals,
        step: Step<'_>,
        motion: &Motion,
        ties: &[Tie],
        mobility: &[Mobility],
    ) {
        let zero = splat(simd, 0.0);
        let sources = Sources::new(step, motion, ties, mobility, self);
        let h = sources.substeps.get(simd);
        let mut anchors = [Wide3::zero(simd); 2];
        let (mut positions, mut linear, mut masses, mut shares) = (anchors, anchors, [zero; 2], [zero; 2]);
        for side in 0..2 {
            positions[side] = Wide3::split(gather(simd, &sources.poses[side], quad!(Pose, position))).0;
            let turn = Turn::of(gather(simd, &sources.poses[side], quad!(Pose, rotation)));
            anchors[side] = turn.rotate(Wide3::split(gather(simd, &sources.joints, quad!(Joint, anchor_a) + side)).0);
            let center = turn.rotate(Wide3::get(simd, &sources.centers[side]));
            (anchors[side] - center + Wide3::get(simd, &self.arms[side])).store(&mut self.arms[side]);
            (linear[side], masses[side]) = Wide3::split(gather(simd, &sources.mobility[side], 0));
            shares[side] = gather(simd, &sources.mobility[side], 1)[3];
        }
        let mut splits = [zero; 2];
        for side in 0..2 {
            splits[side] =
                masses[side].simd_gt(zero).select(shares[side] * (masses[0] + masses[1]) / masses[side], zero);
        }
        set_all(&mut self.splits, splits);
        ((positions[1] - positions[0]) + (anchors[1] - anchors[0])).store(&mut self.gap);
        (linear[0] * splits[0] + linear[1] * splits[1]).store(&mut self.linear);
        self.floor.set((masses[0] * splits[0] + masses[1] * splits[1]) * self.floor.get(simd));
        let locked = sources.axes(simd, LOCKED);
        locked.store(&mut self.locked);
        let loads = Wide3::split(gather(simd, &sources.strains, quad!(Strain, limits))).0;
        (loads.times(locked) * h).store(&mut self.impulses);
        Wide3::zero(simd).store(&mut self.impulse);
        if !self.is_plain() {
            (linear[0] + linear[1]).store(&mut gimbals.own_linear);
            gimbals.fill(simd, self, &sources);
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
        let force = |impulse: Vec4| sound_quad(impulse * per_substep);
        (strain.limits, strain.motors) = ([force(limits[0]), force(limits[1])], [force(motors[0]), force(motors[1])]);
    }
}

/// Where each lane's records are.
struct Sources<'a> {
    joints: [&'a Quads<{ quad_count::<Joint>() }>; LANES],
    strains: [&'a Quads<{ quad_count::<Strain>() }>; LANES],
    poses: [[&'a Quads<{ quad_count::<Pose>() }>; LANES]; 2],
    mobility: [[&'a Mobility; LANES]; 2],
    centers: [[Row; 3]; 2],
    /// Each joint's `rows`, and its `per_mass`.
    rows: [[u32; LANES]; 2],
    /// Zero for a joint that has nothing to move, which must not hold on to its last load.
    substeps: Row,
}

impl<'a> Sources<'a> {
    /// Also sets the batch's places and rows. Its arms get each seat's shift, and its floor a one where a body has locks.
    ///
    /// The lanes that are left over repeat the first joint, with no seats.
    #[inline(always)]
    fn new(step: Step<'a>, motion: &'a Motion, ties: &[Tie], mobility: &'a [Mobility], batch: &mut Linkages) -> Self {
        let (spare, model) = (Tie { seats: Default::default(), ..ties[0] }, step.model);
        let mut sources = Self {
            joints: [cast_ref(&model.joints[0]); LANES],
            strains: [cast_ref(&motion.strains[0]); LANES],
            poses: [[cast_ref(&Pose::IDENTITY); LANES]; 2],
            mobility: [[&mobility[0]; LANES]; 2],
            centers: Zeroable::zeroed(),
            rows: Zeroable::zeroed(),
            substeps: Zeroable::zeroed(),
        };
        (batch.rows, batch.floor) = Zeroable::zeroed();
        for i in 0..LANES {
            let tie = ties.get(i).unwrap_or(&spare);
            let joint = &model.joints[tie.slot as usize];
            (sources.joints[i], sources.strains[i]) = (cast_ref(joint), cast_ref(&motion.strains[tie.slot as usize]));
            (sources.rows[0][i], sources.rows[1][i]) = (joint.rows, joint.per_mass);
            (batch.rows[0], batch.rows[1]) = (batch.rows[0] | joint.rows, batch.rows[1] | joint.per_mass);
            sources.substeps.0[i] = if tie.seats[0].is_linked || tie.seats[1].is_linked { step.substep() } else { 0.0 };
            for (side, seat) in tie.seats.iter().enumerate() {
                (batch.places[side][i], sources.mobility[side][i]) = (seat.place, &mobility[seat.place as usize]);
                set_lane(&mut batch.arms[side], i, seat.shift);
                if let Some(body) = model.bodies.get(tie.bodies[side] as usize) {
                    sources.poses[side][i] = cast_ref(motion.pose(tie.bodies[side]));
                    set_lane(&mut sources.centers[side], i, body.center);
                    batch.floor.0[i] = if body.locks != 0 { 1.0 } else { batch.floor.0[i] };
                }
            }
        }
        sources
    }

    /// One in the lanes whose `rows`, or for a `word` of one whose `per_mass`, has any of these bits.
    #[inline(always)]
    fn has<S: Simd>(&self, simd: S, word: usize, bits: u32) -> Wide<S> {
        let mut ones = Row::default();
        for i in 0..LANES {
            ones.0[i] = if self.rows[word][i] & bits != 0 { 1.0 } else { 0.0 };
        }
        ones.get(simd)
    }

    /// The same for three bits of `rows`.
    #[inline(always)]
    fn axes<S: Simd>(&self, simd: S, first_bit: u32) -> Wide3<S> {
        Wide3::new(
            self.has(simd, 0, 1 << first_bit),
            self.has(simd, 0, 2 << first_bit),
            self.has(simd, 0, 4 << first_bit),
        )
    }
}

impl Gimbals {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, batch: &Linkages, sources: &Sources<'_>) {
        let Sources { joints, strains, .. } = sources;
        let (zero, h) = (splat(simd, 0.0), sources.substeps.get(simd));
        for (side, poses) in sources.poses.iter().enumerate() {
            for i in 0..LANES {
                let [rotation, frame] = [poses[i][quad!(Pose, rotation)], joints[i][quad!(Joint, frame_a) + side]];
                set_lane(&mut self.frames[side], i, Quat::from_array(rotation) * Quat::from_array(frame));
            }
        }
        Wide3::split(gather(simd, joints, quad!(Joint, distance_axes))).0.store(&mut self.distance_axes);
        self.framed.set(sources.has(simd, 0, FRAMED));
        self.whole_turn.set(sources.has(simd, 0, WHOLE_TURN));
        self.twist.set(gather(simd, strains, quad!(Strain, force))[3]);
        let locked = sources.axes(simd, LOCKED + 4);
        locked.store(&mut self.locked);
        (Wide3::split(gather(simd, strains, quad!(Strain, limits) + 1)).0.times(locked) * h).store(&mut self.impulses);
        Wide3::zero(simd).store(&mut self.impulse);

        let limits = (&mut self.limits, LIMITED, quad!(Joint, limits), quad!(Strain, limits));
        let motors = (&mut self.motors, MOTORED, quad!(Joint, motors), quad!(Strain, motors));
        for (gears, first_bit, terms, loads) in [limits, motors] {
            for j in batch.coordinates(first_bit) {
                let (gear, bit) = (&mut gears[j], 1 << first_bit << j);
                let (has, terms) = (sources.has(simd, 0, bit).simd_gt(zero), gather(simd, joints, terms + j));
                for (row, term) in gear.terms.iter_mut().zip(terms) {
                    row.set(has.select(term, zero));
                }
                let strength = gather(simd, joints, quad!(Joint, strengths) + j / 4)[j % 4];
                gear.most
                    .set(has.select(if first_bit == MOTORED { strength } else { splat(simd, BLOWN_UP) } * h, zero));
                gear.impulse.set(has.select(gather(simd, strains, loads + j / 4)[j % 4] * h, zero));
                gear.scale.set(has.select(splat(simd, 1.0) - sources.has(simd, 1, bit), zero));
            }
        }
    }
}
