//! A persistent constraint's entry in the constraint graph.

use crate::cpu::solver::bodies::{Bodies, Mobility};
use crate::cpu::{Step, constraints::weld::Welds, islands::wake::Wake};
use crate::portable::PortableQuat;
use crate::simd::LANES;
use crate::state::*;
use bytemuck::cast;
use glam::{Mat3, Quat, Vec3, Vec4, Vec4Swizzles};

/// The solver body that stands for one side of a constraint. For a merged body, that is its weld group.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct BodyRef {
    pub index: u32,
    /// The offset from the solver body's centre of mass to the body's own.
    pub shift: Vec3,
    pub inverse_mass: f32,
    /// Whether the solver body receives the constraint's impulses.
    pub is_linked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct JointEdge {
    pub slot: u32,
    /// The body slots. The first is `NONE` for the world, or for a wheel in the air.
    pub bodies: [u32; 2],
    pub refs: [BodyRef; 2],
    /// Whether the constraint keeps its bodies awake. Joints update this only in a step that finds islands.
    pub is_running: bool,
}

/// The mass-splitting factor on each side's inverse mass: the sum of the body's weights over this edge's weight.
pub fn splits(refs: &[BodyRef; 2], mobility: &[Mobility]) -> [f32; 2] {
    let both = refs[0].inverse_mass + refs[1].inverse_mass;
    let weight_sum = |end: BodyRef| mobility[end.index as usize][1][3];
    refs.map(|end| if end.inverse_mass > 0.0 { weight_sum(end) * both / end.inverse_mass } else { 0.0 })
}

/// The island to wake, if the constraint joins an active body to a sleeping one.
pub fn wake_request(step: Step<'_>, motion: &Motion, bodies: [u32; 2]) -> Option<u32> {
    let rest = |body: u32| motion.velocities.get(body as usize).map_or(0, |velocity| velocity.rest);
    let (a, b) = (rest(bodies[0]), rest(bodies[1]));
    a.max(b).checked_sub(ASLEEP).filter(|_| a.min(b) == step.stamp && bodies[0] != NONE)
}

impl JointEdge {
    /// Returns `None` unless at least one body is awake and neither is disabled.
    pub fn new(
        step: Step<'_>,
        motion: &Motion,
        wake: &Wake,
        welds: &Welds,
        slot: u32,
        bodies: [u32; 2],
    ) -> Option<Self> {
        let is_awake =
            bodies.iter().any(|&body| wake.index(body) != 0) && !bodies.iter().any(|&body| motion.is_disabled(body));
        (is_awake && step.solves(bodies)).then(|| Self {
            slot,
            bodies,
            refs: welds.refs(step, wake, bodies),
            is_running: false,
        })
    }

    /// The arms from each body's centre of mass to a point, which is given in the second body's frame.
    pub fn arms_to(&self, step: Step<'_>, motion: &Motion, point: Vec3) -> [Vec3; 2] {
        let own = motion.pose(self.bodies[1]);
        self.bodies.map(|body| {
            let (pose, center) = (motion.pose(body), step.model.center(body));
            pose.span_to(pose.rotation.rotate(center), own, own.rotation.rotate(point))
        })
    }
}

/// The two ends of an edge for a scalar solver, and the offset between their anchors. `carriers` has the solver body
/// that each moves with, and its offset from that.
pub fn row_ends(
    step: Step<'_>,
    motion: &Motion,
    bodies: &Bodies,
    (slots, refs): ([u32; 2], &[BodyRef; 2]),
    frames: [(Vec3, Quat); 2],
    carriers: [(u32, Vec3); 2],
) -> ([RowEnd; 2], Vec3) {
    let (poses, mobility) = (slots.map(|body| motion.pose(body)), bodies.mobility.as_flattened());
    let (anchors, splits) = ([0, 1].map(|side| poses[side].rotation.rotate(frames[side].0)), splits(refs, mobility));
    let end = |side: usize| {
        let (rotation, (body, shift)) = (poses[side].rotation, carriers[side]);
        RowEnd {
            arm: anchors[side] - rotation.rotate(step.model.center(slots[side])) + shift,
            body,
            frame: rotation * frames[side].1,
            inverse_mass: Vec3::from_slice(&mobility[body as usize][0]) * splits[side],
            split: splits[side],
        }
    };
    ([0, 1].map(end), poses[0].span_to(anchors[0], poses[1], anchors[1]))
}

/// The state of a `RowEnd`'s body, after the last body pass.
pub struct BodyNow {
    pub arm: Vec3,
    /// How far its anchor has moved in this step.
    pub shift: Vec3,
    pub frame: Quat,
    pub inverse_inertia: Mat3,
    pub velocity: Spatial,
}

impl BodyNow {
    pub fn of(end: &RowEnd, bodies: &Bodies) -> Self {
        let (batch, lane) = (end.body as usize / LANES, end.body as usize % LANES);
        let [[shift, turn], [diagonal, off]]: [[Vec4; 2]; 2] =
            bodies.rotations[batch].bearings.map(|rows| cast(rows[lane]));
        let turn = Quat::from_vec4(turn);
        let arm = turn.rotate(end.arm);
        let inverse_inertia =
            Mat3::from_cols_array(&[diagonal.x, off.z, off.y, off.z, diagonal.y, off.x, off.y, off.x, diagonal.z]);
        let velocity = cast(bodies.published[batch][lane]);
        Self { arm, shift: shift.xyz() + (arm - end.arm), frame: turn * end.frame, inverse_inertia, velocity }
    }
}
