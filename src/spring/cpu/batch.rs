//! A SIMD batch: eight strands of the same rig and level, one per lane.

use crate::simd::{self, LANES, Row, quat::quat_lane, set_lane};
use crate::spring::records::{BoneState, BoneTransform, Local, NODE_USED, Node, Strand};
use crate::spring::{Transform, model::Model};
use crate::state::NONE;
use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

/// One node of each strand, all at the same depth. Lanes whose strand has ended hold an inert node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WideNode {
    pub translation: [Row; 3],
    pub rotation: [Row; 4],
    pub scale: [Row; 3],
    pub tail: [Row; 3],
    pub force: [Row; 3],
    /// The stiffness, the fraction of velocity left after drag, and the radius.
    pub tuning: [Row; 3],
    /// The tails and swings after the last step (index 0) and the one before (index 1).
    pub tails: [[Row; 3]; 2],
    pub swings: [[Row; 4]; 2],
    /// Each lane's slot in the transform buffer, or `NONE`.
    pub slots: [u32; LANES],
    /// Each lane's flags, as `f32` bits.
    pub flags: Row,
}

pub struct Batch {
    pub nodes: Vec<WideNode>,
    /// Each strand's parent node, and its centre's index in the rig's spaces. Space 0 means no centre.
    pub parents: [u32; LANES],
    pub spaces: [usize; LANES],
    /// A collider's index in the rig, and a mask with 1 in each lane that it affects.
    pub colliders: Vec<(usize, Row)>,
}

impl WideNode {
    fn idle() -> Self {
        let mut wide = Self { slots: [NONE; LANES], ..Self::zeroed() };
        for lane in 0..LANES {
            wide.set_pose(lane, &Local::new(Transform::IDENTITY, Vec3::ZERO));
            wide.swings.iter_mut().for_each(|swing| set_lane(swing, lane, Quat::IDENTITY));
        }
        wide
    }

    pub fn set_pose(&mut self, lane: usize, local: &Local) {
        set_lane(&mut self.translation, lane, local.translation);
        set_lane(&mut self.rotation, lane, local.rotation);
        set_lane(&mut self.scale, lane, local.scale);
        set_lane(&mut self.tail, lane, local.tail);
    }

    pub fn set_tuning(&mut self, lane: usize, node: &Node) {
        set_lane(&mut self.force, lane, node.force);
        set_lane(&mut self.tuning, lane, [node.stiffness, 1.0 - node.drag, node.radius]);
    }

    fn set_state(&mut self, lane: usize, state: &BoneState) {
        self.tails.iter_mut().zip([state.tail, state.tail_before]).for_each(|(rows, tail)| set_lane(rows, lane, tail));
        self.swings.iter_mut().zip([state.swing, state.swing_before]).for_each(|(rows, q)| set_lane(rows, lane, q));
    }

    pub fn state(&self, lane: usize) -> BoneState {
        let [tail, tail_before] = self.tails.each_ref().map(|rows| simd::lane(rows, lane));
        let [swing, swing_before] = [0, 1].map(|age| self.swing(age, lane));
        BoneState { tail, tail_before, swing, swing_before, ..BoneState::zeroed() }
    }

    pub fn swing(&self, age: usize, lane: usize) -> Quat {
        quat_lane(&self.swings[age], lane)
    }
}

pub fn nodes_of(model: &Model, strand: &Strand) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(strand.first), |&node| Some(model.nodes.at(node).next).filter(|&next| next != NONE))
}

impl Batch {
    /// `base` is the rig's first obstacle. `states` may be empty. New centre nodes are appended to `centers`.
    pub fn new(model: &Model, strands: &[Strand], base: u32, states: &[BoneState], centers: &mut Vec<u32>) -> Self {
        let length = strands.iter().map(|strand| nodes_of(model, strand).count()).max().unwrap_or(0);
        let (nodes, parents) = (vec![WideNode::idle(); length], [model.nodes.at(strands[0].first).parent; LANES]);
        let mut batch = Self { nodes, parents, spaces: [0; LANES], colliders: Vec::new() };
        for (lane, strand) in strands.iter().enumerate() {
            for (wide, index) in batch.nodes.iter_mut().zip(nodes_of(model, strand)) {
                let node = model.nodes.at(index);
                wide.set_pose(lane, &model.inputs.at(index).at(1.0));
                wide.set_tuning(lane, node);
                states.get(index as usize).into_iter().for_each(|state| wide.set_state(lane, state));
                wide.slots[lane] = if node.flags & BoneTransform::LIVE != 0 { index } else { NONE };
                wide.flags.0[lane] = f32::from_bits(node.flags & !NODE_USED);
            }
            let Node { parent, center, .. } = *model.nodes.at(strand.first);
            batch.parents[lane] = parent;
            batch.spaces[lane] = centers.iter().position(|&known| known == center).unwrap_or_else(|| {
                centers.push(center);
                centers.len() - 1
            });
            let alike = |other: &Strand| (other.list, other.count) == (strand.list, strand.count);
            if !strands[..lane].iter().any(alike) {
                let lanes = Row(std::array::from_fn(|i| f32::from(strands.get(i).is_some_and(alike))));
                let list = model.lists.part(&(strand.list..strand.list + strand.count));
                batch.colliders.extend(list.iter().map(|entry| ((entry.x - base) as usize, lanes)));
            }
        }
        batch
    }
}
