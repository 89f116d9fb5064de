//! A persistent constraint's entry in the constraint graph.

use crate::cpu::solver::bodies::Mobility;
use crate::cpu::{Step, constraints::weld::Welds, islands::wake::Wake};
use crate::state::*;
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
    pub refs: [BodyRef; 2],
    /// It keeps its bodies awake. A joint has this only in a step that finds islands.
    pub is_running: bool,
}

/// What a tie multiplies each side's inverse mass by: the sum of the body's weights over this one's.
pub fn splits(refs: &[BodyRef; 2], mobility: &[Mobility]) -> [f32; 2] {
    let both = refs[0].inverse_mass + refs[1].inverse_mass;
    refs.map(
        |end| {
            if end.inverse_mass > 0.0 { mobility[end.index as usize][1][3] * both / end.inverse_mass } else { 0.0 }
        },
    )
}

/// The island that an active body wakes by being tied to it.
pub fn wake_request(step: Step<'_>, motion: &Motion, bodies: [u32; 2]) -> Option<u32> {
    let rest = |body: u32| motion.velocities.get(body as usize).map_or(0, |velocity| velocity.rest);
    let (a, b) = (rest(bodies[0]), rest(bodies[1]));
    a.max(b).checked_sub(ASLEEP).filter(|_| a.min(b) == step.stamp && bodies[0] != NONE)
}

impl JointEdge {
    /// `None` unless a body is awake and neither is disabled.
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

    /// From each body's centre of mass to a point that is given in the second body's frame.
    pub fn arms_to(&self, step: Step<'_>, motion: &Motion, point: Vec3) -> [Vec3; 2] {
        let own = motion.pose(self.bodies[1]);
        self.bodies.map(|body| {
            let (pose, center) = (motion.pose(body), step.model.center(body));
            (own.position - pose.position) + (own.rotation * point - pose.rotation * center)
        })
    }
}
