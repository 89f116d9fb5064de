//! A persistent constraint's entry in the constraint graph.

use crate::cpu::{Step, constraints::weld::Welds, islands::wake::Wake, solver::bodies::Mobility};
use crate::state::*;
use glam::Vec3;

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
        is_awake.then(|| Self { slot, bodies, refs: welds.refs(step, wake, bodies), is_running: false })
    }

    /// The arms from each body's centre of mass to a point, which is given in the second body's frame.
    pub fn arms_to(&self, step: Step<'_>, motion: &Motion, point: Vec3) -> [Vec3; 2] {
        let own = motion.pose(self.bodies[1]);
        self.bodies.map(|body| {
            let (pose, center) = (motion.pose(body), step.model.center(body));
            (own.position - pose.position) + (own.rotation * point - pose.rotation * center)
        })
    }
}
