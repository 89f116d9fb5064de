//! Articulations: the structures of joints whose locked rows are solved together, by sparse elimination.
//!
//! The host finds them, and plans each elimination. A *node* is a joint's three linear rows or its three angular rows. A
//! *cell* is a 3 x 3 block of the matrix `K`, which couples two nodes if their joints share a body.

use crate::memory::bytes_of;
use crate::state::{AXIS_BITS, Body, DYNAMIC, Joint, LOCKED, Member, NONE};
use crate::wgsl::constants;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

/// The most joints in an articulation, since one workgroup solves each.
const MAX_JOINTS: usize = 1024;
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
    /// One of its dynamic bodies.
    pub body: u32,
    /// Articulations of the same build share this.
    pub plan: Arc<Plan>,
    /// Whether it solves limits and motors too. A cone has no row in the block, so a ragdoll would gain little for the time.
    pub is_bounded: bool,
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
    /// The cells that couple it to later nodes.
    pub later: std::ops::Range<usize>,
}

/// A joint as the plan sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    /// `NONE` for a body that is not dynamic. Welded bodies count as one.
    bodies: [u32; 2],
    locks: [u32; 2],
    is_in_loop: bool,
}

impl Articulation {
    /// Its own bytes, and its share of its plan's.
    pub fn bytes(&self) -> u64 {
        let plan = bytes_of(&self.plan.nodes) + bytes_of(&self.plan.cells) + bytes_of(&self.plan.updates);
        bytes_of(&self.joints) + plan / Arc::strong_count(&self.plan) as u64
    }
}

impl Joint {
    /// The masks of its locked linear axes, and of its locked angles.
    pub fn locks(&self) -> [u32; 2] {
        [LOCKED, LOCKED + 4].map(|first| self.rows >> first & AXIS_BITS)
    }
}

/// Finds the articulations. A structure that is too large or too dense gets none.
pub fn articulations(bodies: &[Body], joints: &[Joint], members: &[Member], plans: &mut Plans) -> Vec<Articulation> {
    plans.by_build.retain(|_, plan| plan.strong_count() > 0);
    let (mut roots, mut is_anchor): (Vec<u32>, _) = ((0..).take(bodies.len()).collect(), BTreeSet::from([NONE]));
    for tree in members.chunk_by(|_, next| next.parent != NONE) {
        tree.iter().for_each(|member| roots[member.body as usize] = tree[0].body);
        is_anchor.extend((tree[0].joint != NONE).then_some(tree[0].body));
    }
    let is_dynamic = |body: u32| bodies.get(body as usize).is_some_and(|body| body.kind == DYNAMIC);
    let root_of = |body: u32| if is_dynamic(body) { roots[body as usize] } else { NONE };
    let edge_of = |joint: &Joint| Edge { bodies: joint.bodies().map(root_of), locks: joint.locks(), is_in_loop: true };
    let mut edges: Vec<_> = joints.iter().map(edge_of).collect();
    for weld in members.iter().filter(|member| member.joint != NONE) {
        edges[weld.joint as usize].locks = [0; 2];
    }
    let mut by_body = vec![Vec::new(); bodies.len()];
    for (slot, edge) in (0..).zip(&edges).filter(|(_, it)| it.locks != [0; 2] && it.bodies[0] != it.bodies[1]) {
        edge.bodies.into_iter().filter(|&body| body != NONE).for_each(|body| by_body[body as usize].push(slot));
    }
    peel(&mut edges, &by_body, &is_anchor);

    let (mut found, mut is_taken) = (Vec::new(), vec![false; joints.len()]);
    let mut numbers = vec![NONE; by_body.len()];
    for first in 0..by_body.len() as u32 {
        if numbers[first as usize] != NONE || by_body[first as usize].is_empty() {
            continue;
        }
        let (mut bodies, mut slots, mut next) = (vec![first], Vec::new(), 0);
        numbers[first as usize] = 0;
        while let Some(&body) = bodies.get(next) {
            for &slot in &by_body[body as usize] {
                slots.extend((!std::mem::replace(&mut is_taken[slot as usize], true)).then_some(slot));
                for other in edges[slot as usize].bodies {
                    if numbers.get(other as usize) == Some(&NONE) {
                        numbers[other as usize] = bodies.len() as u32;
                        bodies.push(other);
                    }
                }
            }
            next += 1;
        }
        if slots.len() <= MAX_JOINTS {
            let number_of = |body: u32| numbers.get(body as usize).copied().unwrap_or(NONE);
            let own = slots.iter().map(|&slot| edges[slot as usize]);
            let build: Vec<_> = own.map(|edge| Edge { bodies: edge.bodies.map(number_of), ..edge }).collect();
            let own = || slots.iter().map(|&slot| &joints[slot as usize]);
            let is_bounded = own().any(|it| it.bounded_rows() != 0) && !own().any(Joint::has_cone);
            found.extend(plans.get(build).map(|plan| Articulation { joints: slots, body: first, plan, is_bounded }));
        }
    }
    found
}

/// Clears `is_in_loop` in the joints that hang from a loop or an anchor, by taking off one leaf after another.
fn peel(edges: &mut [Edge], by_body: &[Vec<u32>], is_anchor: &BTreeSet<u32>) {
    let mut degrees: Vec<_> = by_body.iter().map(Vec::len).collect();
    for mut body in 0..by_body.len() as u32 {
        while degrees.get(body as usize) == Some(&1) && !is_anchor.contains(&body) {
            let Some(&slot) = by_body[body as usize].iter().find(|&&it| edges[it as usize].is_in_loop) else { break };
            let edge = &mut edges[slot as usize];
            edge.is_in_loop = false;
            edge.bodies.into_iter().filter(|&it| it != NONE).for_each(|it| degrees[it as usize] -= 1);
            body = edge.bodies[usize::from(edge.bodies[0] == body)];
        }
    }
}

impl Plan {
    /// `None` if the elimination would cost too much.
    fn new(edges: &[Edge]) -> Option<Self> {
        let (mut plan, mut nodes_of) = (Self::default(), vec![0..0; edges.len()]);
        let order = order_of(edges)?;
        for &(joint, _) in &order {
            let (Edge { locks, is_in_loop, .. }, start) = (edges[joint as usize], plan.nodes.len() as u32);
            let kinds = [false, true].into_iter().filter(|&is_angular| locks[usize::from(is_angular)] != 0);
            let is_ball = locks[0] == AXIS_BITS;
            plan.nodes.extend(kinds.map(|is_angular| PlanNode {
                joint,
                is_angular,
                is_ball: is_ball && !is_angular,
                is_in_loop,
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
