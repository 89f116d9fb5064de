//! Articulations: the structures of joints whose rows are solved together, by sparse elimination.
//!
//! The host finds them, and plans each elimination. A *node* is a joint's three linear rows or its three angular rows. A
//! *cell* is a 3 x 3 block of the matrix `K`, which couples two nodes if their joints share a body.

mod search;

pub use search::articulations;

use crate::memory::bytes_of;
use crate::state::NONE;
use crate::wgsl::constants;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

/// The most nodes that a node may be coupled to when it is eliminated. Its cost goes as the square of this count.
const MAX_COUPLED: usize = 32;
/// The most cell updates in any articulation. The longest chain of hinges takes half as many.
const MAX_WORK: usize = 48 * 1024;
/// The most cell updates for each node, on average, in a structure with loops. A chain takes under 3. This keeps out nets,
/// which would take twenty times as long, and which spread their loads well enough without.
const MAX_UPDATES: usize = 20;

constants! {
    /// A joint in a closed loop yields like any other under a light load, but hardens so as to open by no more than this,
    /// in m or rad. If it were always hard, rounding would strain the loop. In a tree, a smaller error is corrected gently.
    ARTICULATION_GAP: f32 = 1e-4;
    /// The softness that is left in a joint of a closed loop, and what it gains for each m and each rad of error, up to
    /// an ordinary joint's. So a loop that does not fit yields, and its forces stay bounded.
    LOOP_SOFTNESS: f32 = 2e-4;
    LOOP_YIELD: f32 = 0.5;
    LOOP_ANGLE_YIELD: f32 = 5.0;
    /// The factor on that softness along a chain in a loop, which fits unless it is too short. Its light links would
    /// otherwise take a heavy load for a misfit.
    CHAIN_SOFTNESS: f32 = 0.02;
    /// A link's least moment of inertia, over `h·Σ(impulse·arm)`. At 1, a rope that snaps taut stretches four times as far.
    TENSION_INERTIA: f32 = 2.0;
    /// A link that mass splitting divides by no more than this holds nothing else. Its tension is passed on as negative.
    MAX_LONE_SPLIT: f32 = 1.00001;
    /// The most solves in a substep. The last holds every limit and motor at the impulse that it has got to.
    ARTICULATION_SOLVES: u32 = 16;
    /// Pivoting can cycle, so after this many solves a held row stays held. That adds no energy, and soon ends.
    PIVOTING_SOLVES: u32 = 10;
    /// A row is held at an impulse by this much compliance, over its own inverse effective mass. With much more, its
    /// solution would not tell its rate.
    HELD_COMPLIANCE: f32 = 1e4;
    /// The rounding error in a held row's solution, over its impulse.
    HELD_ROUNDING: f32 = 1e-6;
    /// The part of its gap that a limit lets close in a substep. Closing all of it would turn rounding into a jolt.
    LIMIT_APPROACH: f32 = 0.25;
    /// No axis moves farther in a substep, m or rad. It stands for an unbounded limit, which would overflow.
    FARTHEST_LIMIT: f32 = 1e6;
}

#[derive(Debug, Clone)]
pub struct Articulation {
    pub joints: Vec<u32>,
    /// Each one's `Joint::bounded`.
    pub bounded: Vec<u32>,
    /// One of its dynamic bodies.
    pub body: u32,
    /// Articulations of the same build share this.
    pub plan: Arc<Plan>,
}

/// An order of elimination, with the cells that it needs. Cell `k` is on the diagonal at node `k`.
#[derive(Debug, Default)]
pub struct Plan {
    /// In the order of elimination. A joint's nodes are adjacent.
    pub nodes: Vec<PlanNode>,
    /// The two nodes of each cell, the earlier first.
    pub cells: Vec<[u32; 2]>,
    /// For each node, and each of its `PlanNode::pairs`: the cell that its elimination updates.
    pub updates: Vec<u32>,
    /// Differs from that of any other plan of the world.
    pub number: u64,
    /// The updates in the order in which a GPU runs them, once it has needed them.
    #[cfg(feature = "gpu")]
    pub rounds: std::sync::OnceLock<Vec<Vec<glam::UVec4>>>,
}

/// The plans that are in use, by build.
#[derive(Debug, Clone, Default)]
pub struct Plans {
    by_build: HashMap<Vec<Edge>, Weak<Plan>>,
    made: u64,
}

impl Plans {
    fn get(&mut self, build: Vec<Edge>) -> Option<Arc<Plan>> {
        self.by_build.get(&build).and_then(Weak::upgrade).or_else(|| {
            self.made += 1;
            let plan = Arc::new(Plan { number: self.made, ..Plan::new(&build)? });
            self.by_build.insert(build, Arc::downgrade(&plan));
            Some(plan)
        })
    }
}

#[derive(Debug, Clone)]
pub struct PlanNode {
    /// An index into `Articulation::joints`.
    pub joint: u32,
    pub is_angular: bool,
    /// Whether it locks all three linear axes. Its Jacobian rows are then the world's axes.
    pub is_ball: bool,
    pub is_in_loop: bool,
    /// Whether one of its bodies hangs between two others, by just two joints that lock no angle.
    pub is_in_chain: bool,
    /// The cells that couple it to later nodes.
    pub later: std::ops::Range<usize>,
}

/// A joint as the plan sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    /// `NONE` for a body that is not dynamic. Welded bodies count as one.
    bodies: [u32; 2],
    /// Whether it has a linear and an angular node.
    nodes: [bool; 2],
    is_ball: bool,
    is_in_loop: bool,
    is_in_chain: bool,
}

impl Articulation {
    /// Its own bytes, and its share of its plan's.
    pub fn bytes(&self) -> u64 {
        let plan = bytes_of(&self.plan.nodes) + bytes_of(&self.plan.cells) + bytes_of(&self.plan.updates);
        bytes_of(&self.joints) + bytes_of(&self.bounded) + plan / Arc::strong_count(&self.plan) as u64
    }
}

impl Plan {
    /// `None` if the elimination would cost too much.
    fn new(edges: &[Edge]) -> Option<Self> {
        let (mut plan, mut nodes_of) = (Self::default(), vec![0..0; edges.len()]);
        let order = order_of(edges)?;
        for &(joint, _) in &order {
            let (Edge { nodes, is_ball, is_in_loop, is_in_chain, .. }, start) =
                (edges[joint as usize], plan.nodes.len() as u32);
            let kinds = [false, true].into_iter().filter(|&is_angular| nodes[usize::from(is_angular)]);
            plan.nodes.extend(kinds.map(|is_angular| PlanNode {
                joint,
                is_angular,
                is_ball: is_ball && !is_angular,
                is_in_loop,
                is_in_chain,
                later: 0..0,
            }));
            nodes_of[joint as usize] = start..plan.nodes.len() as u32;
        }
        plan.cells.extend((0..plan.nodes.len() as u32).map(|node| [node; 2]));
        for (joint, neighbors) in &order {
            let mut others: Vec<_> = neighbors.iter().flat_map(|&it| nodes_of[it as usize].clone()).collect();
            others.sort_unstable();
            for node in nodes_of[*joint as usize].clone() {
                let start = plan.cells.len();
                let later = (node + 1..nodes_of[*joint as usize].end).chain(others.iter().copied());
                plan.cells.extend(later.map(|other| [node, other]));
                plan.nodes[node as usize].later = start..plan.cells.len();
            }
        }
        let counts = || plan.nodes.iter().map(|node| node.later.len());
        let updates: usize = counts().map(|count| count * (count + 1) / 2).sum();
        let is_net = edges.iter().any(|edge| edge.is_in_loop) && updates > MAX_UPDATES * plan.nodes.len();
        if is_net || updates > MAX_WORK || counts().any(|count| count > MAX_COUPLED) {
            return None;
        }
        let numbers: HashMap<_, _> = plan.cells.iter().copied().zip(0..).collect();
        let pairs = plan.nodes.iter().flat_map(PlanNode::pairs);
        plan.updates = pairs.map(|pair| numbers[&pair.map(|cell| plan.cells[cell][1])]).collect();
        Some(plan)
    }
}

impl PlanNode {
    /// The pairs of its later cells. The second of a pair falls from the last, and the first rises to it.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let start = self.later.start;
        self.later.clone().rev().flat_map(move |second| (start..=second).map(move |first| [first, second]))
    }
}

/// Orders the joints by multiple minimum degree, each with the neighbours that it has when it is eliminated.
///
/// Each round takes joints that are not neighbours. So a GPU's threads can share it, and a chain takes `log₂ n` rounds.
fn order_of(edges: &[Edge]) -> Option<Vec<(u32, BTreeSet<u32>)>> {
    let mut ends: Vec<_> = (0..).zip(edges).flat_map(|(joint, edge)| edge.bodies.map(|body| (body, joint))).collect();
    ends.sort_unstable();
    let mut neighbors = vec![BTreeSet::new(); edges.len()];
    let couple = |neighbors: &mut [BTreeSet<u32>], joints: &BTreeSet<u32>| {
        for &joint in joints {
            neighbors[joint as usize].extend(joints.iter().filter(|&&other| other != joint));
        }
    };
    for ends in ends.chunk_by(|a, b| a.0 == b.0).filter(|ends| ends[0].0 != NONE) {
        (ends.len() <= MAX_COUPLED + 1).then(|| couple(&mut neighbors, &ends.iter().map(|end| end.1).collect()))?;
    }
    let (mut order, mut left): (_, Vec<u32>) = (Vec::new(), (0..edges.len() as u32).collect());
    while !left.is_empty() {
        left.sort_by_key(|&joint| (neighbors[joint as usize].len(), joint));
        let (least, mut touched) = (neighbors[left[0] as usize].len(), BTreeSet::new());
        if least > MAX_COUPLED {
            return None;
        }
        left.retain(|&joint| {
            if neighbors[joint as usize].len() > 2 * least || touched.contains(&joint) {
                return true;
            }
            let own = std::mem::take(&mut neighbors[joint as usize]);
            own.iter().for_each(|&other| _ = neighbors[other as usize].remove(&joint));
            couple(&mut neighbors, &own);
            touched.extend(own.iter().copied());
            order.push((joint, own));
            false
        });
    }
    Some(order)
}
