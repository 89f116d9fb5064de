//! The joint constraints, eight to a SIMD batch, and how they are filled and read back.

use crate::cpu::solver::{sanitize, sanitize_quad};
use crate::cpu::{Step, constraints::edge::JointEdge, solver::bodies::Mobility};
use crate::simd::quat::Turn;
use crate::simd::{LANES, Mask, Quads, Row, Wide, Wide3, gather, lane, quad, quad_count, set_all, set_lane, splat};
use crate::state::{slots::bits, *};
use bytemuck::{Pod, Zeroable, cast_ref};
use fearless_simd::prelude::*;
use glam::{Quat, Vec2, Vec3, Vec4};

/// The linear rows of a batch of joints. Ball joints need nothing else.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LinearRows {
    pub indices: [[u32; LANES]; 2],
    /// The first word is the union of the lanes' `Joint::rows`, and the second that of their `per_mass`. The third counts
    /// the lanes that are not articulated, and the fourth those that can break. The fifth is the union of `bounded`,
    /// and the sixth that of the other rows.
    pub rows: [u32; LANES],
    /// At the start of the step: the arm from each centre of mass to its anchor, and the offset between the anchors.
    pub arms: [[Row; 3]; 2],
    pub gap: [Row; 3],
    pub splits: [Row; 2],
    /// The sum of both split inverse masses, by axis.
    pub linear: [Row; 3],
    /// One where the joint is in an articulation, and otherwise zero.
    pub articulated: Row,
    /// The pivot floor: see `block::pivot`.
    pub floor: Row,
    /// One for each locked linear axis, and the impulse along it.
    pub locked: [Row; 3],
    pub impulses: [Row; 3],
    /// The velocity changes that the last impulse caused: see `BodyPair::effect`.
    pub last: [[Row; 3]; 3],
    /// The total linear impulse on `b` in the step so far.
    pub impulse: [Row; 3],
    /// Each lane's linear and angular budget, and one where it was spent in an earlier substep.
    pub budgets: [[BreakingImpulse; 2]; LANES],
    pub spent: Row,
    /// Each lane's `Joint::bounded`.
    pub bounded: [u32; LANES],
}

/// The angular rows, limits and motors of a batch of joints. A batch of ball joints never touches them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AngularRows {
    /// The joint frames' rotations in world space, at the start of the step.
    pub frames: [[Row; 4]; 2],
    /// The flags `FRAMED` and `CONE_COUNTS_TWIST`, as one or zero.
    pub framed: Row,
    pub cone_counts_twist: Row,
    pub distance_axes: [Row; 3],
    pub twist: Row,
    /// The angular counterparts of the three fields in `LinearRows`.
    pub locked: [Row; 3],
    pub impulses: [Row; 3],
    pub impulse: [Row; 3],
    /// `LinearRows::linear` without mass splitting.
    pub own_linear: [Row; 3],
    /// The limits and motors, by coordinate. Only those that some lane uses are filled.
    pub limits: [AxisRow; 8],
    pub motors: [AxisRow; 8],
}

/// A limit or a motor.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AxisRow {
    /// The four values of `Joint::limits` or `Joint::motors`.
    pub terms: [Row; 4],
    /// The maximum impulse. Zero in a lane that lacks this row.
    pub max_impulse: Row,
    /// The factor on the gains. For a spring given per unit mass, it is zero until the mass has been computed.
    pub scale: Row,
    pub impulse: Row,
}

impl LinearRows {
    /// Whether every lane has only linear locks, as a ball joint does.
    pub fn is_plain(&self) -> bool {
        self.rows[0] & !(AXIS_BITS << LOCKED) == 0
    }

    pub fn has_articulated(&self) -> bool {
        self.rows[2] < LANES as u32
    }

    /// Whether the constraint pass solves the locks of any lane.
    pub fn has_own(&self) -> bool {
        self.rows[2] > 0
    }

    pub fn locks_angles(&self) -> bool {
        self.rows[0] >> LOCKED & ANGLE_BITS != 0
    }

    /// The coordinates with a limit or a motor that an articulation solves in some lane.
    pub fn bounded_coordinates(&self) -> u32 {
        limited_or_motored(self.rows[4])
    }

    /// Whether any of those is linear (0), or angular (1).
    pub fn is_bounded_in(&self, group: usize) -> bool {
        self.bounded_coordinates() & group_bits(group) != 0
    }

    /// The lanes whose articulation solves the limit or the motor of coordinate `j`.
    #[inline(always)]
    pub fn is_bounded<S: Simd>(&self, simd: S, first_bit: u32, j: usize) -> Mask<S> {
        Row(self.bounded.map(|mask| (mask >> first_bit >> j & 1) as f32)).get(simd).simd_gt(0.0)
    }

    /// The coordinates with a limit or a motor that the constraint pass solves in some lane.
    pub fn own_coordinates(&self) -> u32 {
        limited_or_motored(self.rows[5])
    }

    pub fn has_breakable(&self) -> bool {
        self.rows[3] > 0
    }

    /// Lane `i`'s total linear and angular impulse in the step so far.
    pub fn sums(&self, angular: &AngularRows, i: usize) -> [Vec3; 2] {
        [lane(&self.impulse, i), if self.is_plain() { Vec3::ZERO } else { lane(&angular.impulse, i) }]
    }

    /// The fraction of each lane's next impulse that the joint can pass on before it breaks.
    pub fn unbroken_part(&mut self, angular: &AngularRows, impulses: &[[Row; 3]; 2]) -> Row {
        Row(std::array::from_fn(|i| {
            let (budgets, sums) = (self.budgets[i], self.sums(angular, i));
            let is_spent = budgets[0].is_spent(sums[0]) || budgets[1].is_spent(sums[1]);
            self.spent.0[i] = is_spent.into();
            let allowed = |part: usize| budgets[part].allows(sums[part], lane(&impulses[part], i));
            if is_spent { 0.0 } else { allowed(0).min(allowed(1)) }
        }))
    }

    /// The coordinates that some lane has in the mask at `first_bit`.
    pub fn coordinates(&self, first_bit: u32) -> impl Iterator<Item = usize> + use<> {
        bits((self.rows[0] >> first_bit & COORDINATE_BITS).into())
    }

    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        angular: &mut AngularRows,
        step: Step<'_>,
        motion: &Motion,
        edges: &[JointEdge],
        mobility: &[Mobility],
    ) {
        let zero = splat(simd, 0.0);
        let sources = Sources::new(step, motion, edges, mobility, self);
        let h = sources.substeps.get(simd);
        let mut anchors = [Wide3::zero(simd); 2];
        let (mut ends, mut linear, mut masses, mut weight_sums) = ([[anchors[0]; 3]; 2], anchors, [zero; 2], [zero; 2]);
        for side in 0..2 {
            let position = Wide3::split(gather(simd, &sources.poses[side], quad!(Pose, position))).0;
            let residual = Wide3::split(gather(simd, &sources.poses[side], quad!(Pose, residual))).0;
            let turn = Turn::of(gather(simd, &sources.poses[side], quad!(Pose, rotation)));
            anchors[side] = turn.rotate(Wide3::split(gather(simd, &sources.joints, quad!(Joint, anchor_a) + side)).0);
            ends[side] = [position, residual, anchors[side]];
            let center = turn.rotate(Wide3::get(simd, &sources.centers[side]));
            (anchors[side] - center + Wide3::get(simd, &self.arms[side])).store(&mut self.arms[side]);
            (linear[side], masses[side]) = Wide3::split(gather(simd, &sources.mobility[side], 0));
            weight_sums[side] = gather(simd, &sources.mobility[side], 1)[3];
        }
        let mut splits = [zero; 2];
        for side in 0..2 {
            splits[side] =
                masses[side].simd_gt(zero).select(weight_sums[side] * (masses[0] + masses[1]) / masses[side], zero);
        }
        set_all(&mut self.splits, splits);
        span_between(ends).store(&mut self.gap);
        (linear[0] * splits[0] + linear[1] * splits[1]).store(&mut self.linear);
        self.floor.set((masses[0] * splits[0] + masses[1] * splits[1]) * self.floor.get(simd));
        let locked = sources.axes(simd, LOCKED);
        locked.store(&mut self.locked);
        let loads = Wide3::split(gather(simd, &sources.joint_caches, quad!(JointCache, limits))).0;
        (loads.times(locked) * h).store(&mut self.impulses);
        Wide3::zero(simd).store(&mut self.impulse);
        if !self.is_plain() {
            (linear[0] + linear[1]).store(&mut angular.own_linear);
            angular.fill(simd, self, &sources);
        }
    }

    /// Writes lane `i`'s forces and twist to the joint's cache.
    pub fn store(&self, angular: &AngularRows, i: usize, step: Step<'_>, joint: &Joint, cache: &mut JointCache) {
        let (per_substep, per_step) = (step.substep().recip(), step.settings.time_step.recip());
        let (mut limits, mut motors) = ([lane(&self.impulses, i).extend(0.0), Vec4::ZERO], [Vec4::ZERO; 2]);
        [cache.force, cache.torque] = self.sums(angular, i).map(|sum| sanitize(sum * per_step));
        cache.error = Vec2::ZERO;
        if !self.is_plain() {
            limits[1] = lane(&angular.impulses, i).extend(0.0);
            self.coordinates(LIMITED).for_each(|j| limits[j / 4][j % 4] += angular.limits[j].impulse.0[i]);
            self.coordinates(MOTORED).for_each(|j| motors[j / 4][j % 4] = angular.motors[j].impulse.0[i]);
        }
        if joint.rows & 1 << (LOCKED + 4) != 0 {
            cache.twist = 0.0;
        } else if used(joint.rows) & ANGLE_BITS != 0 && angular.twist.0[i].abs() <= HUGE {
            cache.twist = angular.twist.0[i];
        }
        let force = |impulse: Vec4| sanitize_quad(impulse * per_substep);
        (cache.limits, cache.motors) = ([force(limits[0]), force(limits[1])], [force(motors[0]), force(motors[1])]);
    }
}

/// References to each lane's source records.
struct Sources<'a> {
    joints: [&'a Quads<{ quad_count::<Joint>() }>; LANES],
    joint_caches: [&'a Quads<{ quad_count::<JointCache>() }>; LANES],
    poses: [[&'a Quads<{ quad_count::<Pose>() }>; LANES]; 2],
    mobility: [[&'a Mobility; LANES]; 2],
    centers: [[Row; 3]; 2],
    /// Each joint's `rows`, and its `per_mass`.
    rows: [[u32; LANES]; 2],
    /// The substep, s. It is zero for a joint that can move neither body, so that its cached forces are dropped.
    substeps: Row,
}

impl<'a> Sources<'a> {
    /// Also sets the batch's `indices` and `rows`, starts its `arms` at each body reference's shift, and sets `floor`
    /// to one where a body has locked axes. Unused lanes repeat the first joint, with no bodies.
    #[inline(always)]
    fn new(
        step: Step<'a>,
        motion: &'a Motion,
        edges: &[JointEdge],
        mobility: &'a [Mobility],
        batch: &mut LinearRows,
    ) -> Self {
        let (spare, model) = (JointEdge { refs: Default::default(), ..edges[0] }, step.model);
        let mut sources = Self {
            joints: [cast_ref(&model.constraints.joints[0]); LANES],
            joint_caches: [cast_ref(&motion.caches.joints[0]); LANES],
            poses: [[cast_ref(&Pose::IDENTITY); LANES]; 2],
            mobility: [[&mobility[0]; LANES]; 2],
            centers: Zeroable::zeroed(),
            rows: Zeroable::zeroed(),
            substeps: Zeroable::zeroed(),
        };
        (batch.rows, batch.floor, batch.spent) = Zeroable::zeroed();
        for i in 0..LANES {
            let edge = edges.get(i).unwrap_or(&spare);
            let joint = &model.constraints.joints[edge.slot as usize];
            (sources.joints[i], sources.joint_caches[i]) =
                (cast_ref(joint), cast_ref(&motion.caches.joints[edge.slot as usize]));
            (sources.rows[0][i], sources.rows[1][i]) = (joint.rows, joint.per_mass);
            (batch.rows[0], batch.rows[1]) = (batch.rows[0] | joint.rows, batch.rows[1] | joint.per_mass);
            (batch.articulated.0[i], batch.rows[2]) = (joint.articulated as f32, batch.rows[2] + 1 - joint.articulated);
            batch.budgets[i] = BreakingImpulse::of(joint, step.settings.time_step);
            (batch.bounded[i], batch.rows[4]) = (joint.bounded, batch.rows[4] | joint.bounded);
            batch.rows[5] |= joint.rows & !joint.bounded;
            batch.rows[3] += u32::from(joint.is_breakable());
            sources.substeps.0[i] = if edge.refs[0].is_linked || edge.refs[1].is_linked { step.substep() } else { 0.0 };
            for (side, end) in edge.refs.iter().enumerate() {
                (batch.indices[side][i], sources.mobility[side][i]) = (end.index, &mobility[end.index as usize]);
                set_lane(&mut batch.arms[side], i, end.shift);
                if let Some(body) = model.bodies.get(edge.bodies[side] as usize) {
                    sources.poses[side][i] = cast_ref(motion.pose(edge.bodies[side]));
                    set_lane(&mut sources.centers[side], i, body.center);
                    batch.floor.0[i] = if body.locks != 0 { 1.0 } else { batch.floor.0[i] };
                }
            }
        }
        sources
    }

    /// One in each lane that has any of `bits`, in its `rows` (`word` 0) or its `per_mass` (`word` 1).
    #[inline(always)]
    fn has<S: Simd>(&self, simd: S, word: usize, bits: u32) -> Wide<S> {
        let mut ones = Row::default();
        for i in 0..LANES {
            ones.0[i] = if self.rows[word][i] & bits != 0 { 1.0 } else { 0.0 };
        }
        ones.get(simd)
    }

    /// Three consecutive bits of each lane's `rows`, as ones and zeros.
    #[inline(always)]
    fn axes<S: Simd>(&self, simd: S, first_bit: u32) -> Wide3<S> {
        let x = 1 << first_bit;
        Wide3::new(self.has(simd, 0, x), self.has(simd, 0, x << 1), self.has(simd, 0, x << 2))
    }
}

impl AngularRows {
    /// The impulse of the limit and the motor on coordinate `j`.
    #[inline(always)]
    pub fn impulse_on<S: Simd>(&self, simd: S, batch: &LinearRows, j: usize) -> Wide<S> {
        let mut sum = splat(simd, 0.0);
        for (row, first_bit) in [(&self.limits[j], LIMITED), (&self.motors[j], MOTORED)] {
            if batch.rows[0] >> first_bit >> j & 1 != 0 {
                sum += row.impulse.get(simd);
            }
        }
        sum
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, batch: &LinearRows, sources: &Sources<'_>) {
        let Sources { joints, joint_caches, .. } = sources;
        let (zero, h) = (splat(simd, 0.0), sources.substeps.get(simd));
        for (side, poses) in sources.poses.iter().enumerate() {
            for i in 0..LANES {
                let [rotation, frame] = [poses[i][quad!(Pose, rotation)], joints[i][quad!(Joint, frame_a) + side]];
                set_lane(&mut self.frames[side], i, Quat::from_array(rotation) * Quat::from_array(frame));
            }
        }
        Wide3::split(gather(simd, joints, quad!(Joint, distance_axes))).0.store(&mut self.distance_axes);
        self.framed.set(sources.has(simd, 0, FRAMED));
        self.cone_counts_twist.set(sources.has(simd, 0, CONE_COUNTS_TWIST));
        self.twist.set(gather(simd, joint_caches, quad!(JointCache, force))[3]);
        let locked = sources.axes(simd, LOCKED + 4);
        locked.store(&mut self.locked);
        (Wide3::split(gather(simd, joint_caches, quad!(JointCache, limits) + 1)).0.times(locked) * h)
            .store(&mut self.impulses);
        Wide3::zero(simd).store(&mut self.impulse);

        let limits = (&mut self.limits, LIMITED, quad!(Joint, limits), quad!(JointCache, limits));
        let motors = (&mut self.motors, MOTORED, quad!(Joint, motors), quad!(JointCache, motors));
        for (axis_rows, first_bit, terms, loads) in [limits, motors] {
            for j in batch.coordinates(first_bit) {
                let (row, bit) = (&mut axis_rows[j], 1 << first_bit << j);
                let (has, terms) = (sources.has(simd, 0, bit).simd_gt(zero), gather(simd, joints, terms + j));
                for (out, term) in row.terms.iter_mut().zip(terms) {
                    out.set(has.select(term, zero));
                }
                let strength = gather(simd, joints, quad!(Joint, strengths) + j / 4)[j % 4];
                row.max_impulse
                    .set(has.select(if first_bit == MOTORED { strength } else { splat(simd, HUGE) } * h, zero));
                row.impulse.set(has.select(gather(simd, joint_caches, loads + j / 4)[j % 4] * h, zero));
                row.scale.set(has.select(splat(simd, 1.0) - sources.has(simd, 1, bit), zero));
            }
        }
    }
}
