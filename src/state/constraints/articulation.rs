//! Articulations: the structures of joints whose rows are solved together, by sparse elimination.
//!
//! The host finds them, and plans each elimination. A *node* is a joint's three linear rows or its three angular rows. A
//! *cell* is a 3 x 3 block of the matrix `K`, which couples two nodes if their joints share a body.

use crate::memory::bytes_of;
use crate::state::*;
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

impl Joint {
    /// The masks of its locked linear axes, and of its locked angles.
    pub fn locks(&self) -> [u32; 2] {
        [LOCKED, LOCKED + 4].map(|first| self.rows >> first & AXIS_BITS)
    }

    /// Whether it joins its bodies into an articulation: by a lock, or as a rope or a rod does.
    pub fn is_firm(&self) -> bool {
        self.locks() != [0; 2] || self.bounded_rows() & DISTANCE_BIT << LIMITED != 0
    }
}

/// Finds the articulations. A structure that is too large or too dense is tried without the nodes that have only limits
/// and motors, and then without its ropes. Otherwise it gets none.
pub fn articulations(bodies: &[Body], joints: &[Joint], members: &[Member], plans: &mut Plans) -> Vec<Articulation> {
    plans.by_build.retain(|_, plan| plan.strong_count() > 0);
    let (mut roots, mut is_anchor): (Vec<u32>, _) = ((0..).take(bodies.len()).collect(), BTreeSet::from([NONE]));
    for tree in members.chunk_by(|_, next| next.parent != NONE) {
        tree.iter().for_each(|member| roots[member.body as usize] = tree[0].body);
        is_anchor.extend((tree[0].joint != NONE).then_some(tree[0].body));
    }
    let is_dynamic = |body: u32| bodies.get(body as usize).is_some_and(|body| body.kind == DYNAMIC);
    let root_of = |body: u32| if is_dynamic(body) { roots[body as usize] } else { NONE };
    let ends: Vec<_> = joints.iter().map(|joint| joint.bodies().map(root_of)).collect();
    let mut is_firm: Vec<_> = joints.iter().zip(&ends).map(|(joint, [a, b])| joint.is_firm() && a != b).collect();
    members.iter().filter(|member| member.joint != NONE).for_each(|weld| is_firm[weld.joint as usize] = false);
    let is_rope = |slot: u32| joints[slot as usize].locks() == [0; 2];
    let [by_locks, by_all] = [false, true].map(|with_ropes| {
        let mut by_body = vec![Vec::new(); bodies.len()];
        for (slot, ends) in
            (0..).zip(&ends).filter(|&(slot, _)| is_firm[slot as usize] && (with_ropes || !is_rope(slot)))
        {
            ends.iter().filter(|&&body| body != NONE).for_each(|&body| by_body[body as usize].push(slot));
        }
        by_body
    });
    // A rope yields for the whole loop that it closes, so a slack one does not soften the locks.
    let is_in_loop = [&by_locks, &by_all].map(|by_body| peel(&ends, by_body, &is_anchor));
    let (without_ropes, mut bounded) =
        (components(&ends, &by_locks), joints.iter().map(Joint::bounded_rows).collect::<Vec<_>>());
    // A crowded cone stays outside, so a ragdoll would gain little from the time that its other rows take.
    for own in without_ropes.iter().filter(|it| it.joints.iter().any(|&slot| joints[slot as usize].has_crowded_cone()))
    {
        own.joints.iter().for_each(|&slot| bounded[slot as usize] = 0);
    }
    let is_chain_link = |body: u32| {
        let slots = by_all.get(body as usize).into_iter().flatten().map(|&slot| slot as usize);
        let mut own = slots
            .filter(|&slot| is_in_loop[1][slot])
            .map(|slot| (joints[slot].locks()[1], ends[slot][0] ^ ends[slot][1]));
        matches!([own.next(), own.next(), own.next()], [Some((0, first)), Some((0, second)), None] if first != second)
    };
    let mut plan = |own: &Component, adds_nodes: bool| {
        let rows_of = |&slot: &u32| {
            let locks = joints[slot as usize].locks();
            let kept =
                if adds_nodes { COORDINATE_BITS } else { groups_of([locks[0] != 0 || is_rope(slot), locks[1] != 0]) };
            bounded[slot as usize] & (kept << LIMITED | kept << MOTORED)
        };
        let bounded: Vec<_> = own.joints.iter().map(rows_of).collect();
        let build = own.joints.iter().zip(&own.ends).zip(&bounded).map(|((&slot, &bodies), &bounded)| {
            let (locks, rows) = (joints[slot as usize].locks(), limited_or_motored(bounded));
            let nodes = [locks[0] | rows & !ANGLE_BITS != 0, locks[1] | rows & ANGLE_BITS != 0];
            let is_in_loop = is_in_loop[usize::from(is_rope(slot))][slot as usize];
            let is_in_chain = is_in_loop && ends[slot as usize].into_iter().any(is_chain_link);
            Edge { bodies, nodes, is_ball: locks[0] == AXIS_BITS, is_in_loop, is_in_chain }
        });
        let plan = (own.joints.len() <= MAX_JOINTS).then(|| plans.get(build.collect()))??;
        Some(Articulation { joints: own.joints.clone(), bounded, body: own.body, plan })
    };
    let (mut found, mut is_left) = (Vec::new(), vec![true; joints.len()]);
    let with_ropes = components(&ends, &by_all).into_iter().filter(|it| it.joints.iter().copied().any(is_rope));
    for own in with_ropes.chain(without_ropes) {
        let has_bounded = own.joints.iter().any(|&slot| bounded[slot as usize] != 0);
        if is_left[own.joints[0] as usize]
            && let Some(new) = plan(&own, true).or_else(|| has_bounded.then(|| plan(&own, false))?)
        {
            own.joints.iter().for_each(|&slot| is_left[slot as usize] = false);
            found.push(new);
        }
    }
    found.sort_by_key(|it| it.body);
    found
}

/// The mask of the linear coordinates, of the angles, of both or of neither.
fn groups_of([linear, angular]: [bool; 2]) -> u32 {
    (COORDINATE_BITS - ANGLE_BITS) * u32::from(linear) + ANGLE_BITS * u32::from(angular)
}

/// Bodies that joints connect.
struct Component {
    body: u32,
    joints: Vec<u32>,
    /// Each joint's bodies, numbered from zero.
    ends: Vec<[u32; 2]>,
}

fn components(ends: &[[u32; 2]], by_body: &[Vec<u32>]) -> Vec<Component> {
    let (mut found, mut is_taken) = (Vec::new(), vec![false; ends.len()]);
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
                for other in ends[slot as usize] {
                    if numbers.get(other as usize) == Some(&NONE) {
                        numbers[other as usize] = bodies.len() as u32;
                        bodies.push(other);
                    }
                }
            }
            next += 1;
        }
        let number_of = |body: u32| numbers.get(body as usize).copied().unwrap_or(NONE);
        let own_ends = slots.iter().map(|&slot| ends[slot as usize].map(number_of)).collect();
        found.push(Component { body: first, joints: slots, ends: own_ends });
    }
    found
}

/// Whether each joint is in a loop. It takes off one leaf after another, up to a loop or an anchor.
fn peel(ends: &[[u32; 2]], by_body: &[Vec<u32>], is_anchor: &BTreeSet<u32>) -> Vec<bool> {
    let (mut degrees, mut is_in_loop): (Vec<_>, _) = (by_body.iter().map(Vec::len).collect(), vec![true; ends.len()]);
    for mut body in 0..by_body.len() as u32 {
        while degrees.get(body as usize) == Some(&1) && !is_anchor.contains(&body) {
            let Some(&slot) = by_body[body as usize].iter().find(|&&it| is_in_loop[it as usize]) else { break };
            let ends = ends[slot as usize];
            is_in_loop[slot as usize] = false;
            ends.into_iter().filter(|&it| it != NONE).for_each(|it| degrees[it as usize] -= 1);
            body = ends[usize::from(ends[0] == body)];
        }
    }
    is_in_loop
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
