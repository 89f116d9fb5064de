//! The step response of a spring chain: how its tip follows a sudden move of its root, simulated on an isolated copy.

use tumble3d::glam::Vec3;
use tumble3d::spring::{ChainDesc, RigDesc, STEPS_PER_SECOND, Springs, Tuning};
use tumble3d::{Backend, Result};

/// The number of steps plotted, and the number that the chain gets to settle first.
pub const STEPS: usize = 240;
const SETTLING: usize = 180;
/// The root's displacement, as a fraction of the chain's length.
const MOVE: f32 = 0.1;
/// The settling band: the tip is at rest within this fraction of the displacement.
pub const BAND: f32 = 0.05;
/// Longer chains are truncated, to keep the sliders responsive.
const MAX_BONES: usize = 64;

/// One chain with its ancestor nodes, and no colliders.
pub struct TestChain(RigDesc);

pub struct StepResponse {
    /// The tip's offset from its rest position at each step, as a fraction of the displacement. It starts at -1.
    pub curve: Vec<f32>,
    /// The number of overshoots.
    pub swings: usize,
    /// The settling time, s, if the tip settles within the plot.
    pub settles: Option<f32>,
}

impl TestChain {
    /// Extracts the rig's longest chain. A branching chain is followed along its first children.
    pub fn of(rig: &RigDesc) -> Option<Self> {
        let mut first_child = vec![None; rig.nodes.len()];
        for (node, parent) in rig.nodes.iter().enumerate().rev().filter_map(|(i, node)| Some((i, node.parent?))) {
            first_child[parent] = Some(node);
        }
        let joints_of = |chain: &ChainDesc| {
            let mut joints: Vec<_> = chain.joints.iter().map(|joint| (joint.node, joint.tuning)).collect();
            while let Some(&(node, tuning)) = joints.last().filter(|_| chain.branches) {
                let Some(child) = first_child[node] else { break };
                joints.push((child, tuning));
            }
            joints.truncate(MAX_BONES);
            joints
        };
        let chains = rig.chains.iter().rev().map(|chain| (chain, joints_of(chain)));
        let (chain, joints) = chains.max_by_key(|(_, joints)| joints.len())?;
        let path: Vec<_> = std::iter::successors(Some(joints.last()?.0), |&node| rig.nodes[node].parent).collect();
        let mut alone = RigDesc::new().rotation(rig.rotation).scale(rig.scale);
        for (index, &node) in path.iter().rev().enumerate() {
            alone.add_node(index.checked_sub(1), rig.nodes[node].pose);
        }
        let placed =
            |&(node, tuning): &(usize, Tuning)| Some((path.iter().rev().position(|&own| own == node)?, tuning));
        alone.add_chain(ChainDesc::tuned(joints.iter().filter_map(placed)).start(chain.start).end(chain.end));
        Some(Self(alone))
    }

    /// Simulates the response. `change` maps each bone's original tuning to the one to test.
    pub fn simulate(&self, cpu: &Backend, change: impl Fn(Tuning) -> Tuning) -> Result<StepResponse> {
        // A second copy stays in place as a reference, so that the difference excludes any remaining sag.
        let mut springs = Springs::on(cpu);
        let copies = [springs.add(&self.0)?, springs.add(&self.0)?];
        let own: Vec<_> = springs.tunings(copies[0])?.map(|(node, tuning)| (node, change(tuning))).collect();
        let tune = |springs: &mut Springs, drag: Option<f32>| {
            let mut bones = copies.iter().flat_map(|&rig| own.iter().map(move |&(node, tuning)| (rig, node, tuning)));
            let with_drag = |tuning: Tuning| tuning.drag_force(drag.unwrap_or(tuning.drag_force));
            bones.try_for_each(|(rig, node, tuning)| springs.set_tuning(rig, node, with_drag(tuning)))
        };
        tune(&mut springs, Some(Tuning::default().drag_force / 2.0))?;
        (0..SETTLING).try_for_each(|_| springs.step())?;
        tune(&mut springs, None)?;

        let bones = springs.transforms(copies[0])?;
        let length: f32 = own.iter().map(|&(node, _)| bones[node].position().distance(bones[node].tail)).sum();
        let (Some(&(first, _)), Some(&(last, _))) = (own.first(), own.last()) else {
            return Ok(StepResponse::of(vec![]));
        };
        let across = (bones[last].tail - bones[first].position()).normalize_or_zero().cross(Vec3::Y);
        let shift = MOVE * length * if across.length() > 0.1 { across.normalize() } else { Vec3::X };
        springs.set_root(copies[0], shift, self.0.rotation)?;
        let mut curve = vec![-1.0];
        while curve.len() <= STEPS && length > 0.0 {
            springs.step()?;
            let offset = springs.transforms(copies[0])?[last].tail - springs.transforms(copies[1])?[last].tail;
            curve.push(offset.dot(shift) / shift.length_squared() - 1.0);
        }
        Ok(StepResponse::of(curve))
    }
}

impl StepResponse {
    fn of(curve: Vec<f32>) -> Self {
        let mut sides: Vec<_> = curve.iter().filter(|away| away.abs() > BAND).map(|&away| away > 0.0).collect();
        sides.dedup();
        let moving = curve.iter().rposition(|away| away.abs() > BAND).map_or(0, |last| last + 1);
        // Near the end of the plot, the tip may only be passing through the band.
        let settles = (moving < STEPS * 7 / 8).then_some(moving as f32 / STEPS_PER_SECOND);
        Self { swings: sides.len().saturating_sub(1), settles, curve }
    }
}
