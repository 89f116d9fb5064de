//! The spanning trees of welds, along which a step merges bodies into weld groups.
//!
//! A chain of welds solved one by one is soft, so the solver treats each tree as one body. The tree also gives each
//! weld's reaction: the force that its subtree needs. A weld that closes a loop carries none until another breaks.

use crate::state::{AXIS_BITS, Body, DYNAMIC, Joint, NONE};
use crate::wgsl::{constants, record};
use glam::{DQuat, DVec3, Quat, Vec3};
use std::collections::{BTreeMap, HashMap};

/// The most bodies in a tree, since one GPU thread walks each. A larger structure's trees are joined by solved welds.
const MAX_MEMBERS: usize = 1024;

constants! {
    /// The fraction of a merged body's pose error that is removed in each step. This gives it no velocity.
    WELD_CORRECTION: f32 = 0.25;
    /// Jacobi eigenvalue sweeps, enough to find a weld group's principal axes to `f32` precision.
    AXES_SWEEPS: u32 = 4;
}

record! {
    /// A dynamic body in a tree of welds. Members are stored depth first, so each is followed by its subtree.
    Member {
        /// The pose in the tree's frame, which is the base's frame if the tree has a base.
        position: Vec3,
        body: u32,
        rotation: Quat,
        /// The anchor, in this body's frame, of the weld to its parent or base.
        anchor: Vec3,
        /// That weld's slot, or `NONE` at the root of a tree with no base.
        joint: u32,
        /// The parent's index among the members, or `NONE` at a root.
        parent: u32,
        /// The index of the first member after this subtree.
        end: u32,
        /// The static or kinematic body that a root is welded to. `NONE` is the world.
        base: u32,
        /// 1 if this body is the weld's side `b`, and otherwise -1.
        side: f32,
    }
}

/// A body in breadth-first order, so parents come first.
#[derive(Clone, Copy)]
struct Node {
    body: u32,
    joint: u32,
    parent: u32,
    root: usize,
}

/// A directed weld: the body, the weld's slot and the other body. Any body that is not dynamic is `NONE`.
type Edge = [u32; 3];

pub fn members(bodies: &[Body], joints: &[Joint]) -> Vec<Member> {
    let dynamic = |slot: u32| bodies.get(slot as usize).filter(|body| body.kind == DYNAMIC);
    let mut edges = Vec::new();
    for (slot, joint) in (0..).zip(joints).filter(|(_, joint)| joint.is_weld()) {
        let [a, b] = joint.bodies().map(|body| dynamic(body).map_or(NONE, |_| body));
        let locks = joint.bodies().map(|body| dynamic(body).map(|body| body.locks));
        let are_alike = locks[0].zip(locks[1]).is_none_or(|(a, b)| a == b);
        if a != b && are_alike && locks.into_iter().flatten().all(is_shared) {
            edges.extend([[a, slot, b], [b, slot, a]]);
        }
    }
    edges.sort_unstable();
    let is_breakable = |edge: &Edge| joints[edge[1] as usize].is_breakable();
    if edges.iter().any(is_breakable) {
        // A breakable weld carries no load if unbreakable welds already hold its bodies together.
        let unbreakable: Vec<_> = edges.iter().copied().filter(|edge| !is_breakable(edge)).collect();
        let (mut groups, mut roots) = (HashMap::from([(NONE, NONE)]), Vec::new());
        for node in search(&unbreakable, usize::MAX, bodies.len()) {
            roots.extend((node.parent == NONE).then_some(if node.joint == NONE { node.body } else { NONE }));
            groups.insert(node.body, roots[node.root]);
        }
        let group = |body: u32| groups.get(&body).copied().unwrap_or(body);
        edges.retain(|edge| !is_breakable(edge) || group(edge[0]) != group(edge[2]));
    }
    lay_out(&search(&edges, MAX_MEMBERS, bodies.len()), joints)
}

/// Whether locking a group's axes also locks each member's. Tilting the group would lift members out of a plane.
fn is_shared(locks: u32) -> bool {
    (0..3).all(|axis| locks >> axis & 1 == 0 || locks >> 3 | 1 << axis == AXIS_BITS)
}

/// The inverse mass of each member's whole tree, or zero on a base, by body slot. See `Model::welded`.
pub fn inverse_masses(bodies: &[Body], members: &[Member]) -> BTreeMap<u32, f32> {
    let trees = members.chunk_by(|_, next| next.parent != NONE).flat_map(|tree| {
        let mass: f32 = tree.iter().map(|member| bodies[member.body as usize].inverse_mass.recip()).sum();
        tree.iter().map(move |member| (member.body, if tree[0].joint == NONE { mass.recip() } else { 0.0 }))
    });
    trees.collect()
}

fn edges_of(edges: &[Edge], body: u32) -> impl Iterator<Item = &Edge> {
    edges[edges.partition_point(|edge| edge[0] < body)..].iter().take_while(move |edge| edge[0] == body)
}

/// Finds the trees breadth first, starting from the bases, so that each body hangs from the nearest base.
fn search(edges: &[Edge], max_size: usize, bodies: usize) -> Vec<Node> {
    let (mut nodes, mut sizes, mut seen) = (Vec::new(), Vec::new(), vec![false; bodies]);
    let mut is_new = |body: u32| seen.get_mut(body as usize).is_some_and(|seen| !std::mem::replace(seen, true));
    // All bodies that are welded to a base start together. Then each remaining body starts a tree in turn.
    let (free, based) = edges.split_at(edges.partition_point(|edge| edge[0] != NONE));
    for roots in std::iter::once(based).chain(free.chunks(1)) {
        let mut next = nodes.len();
        for &[own, joint, other] in roots {
            let (body, joint) = if own == NONE { (other, joint) } else { (own, NONE) };
            if is_new(body) {
                nodes.push(Node { body, joint, parent: NONE, root: sizes.len() });
                sizes.push(1);
            }
        }
        while let Some(&Node { body, root, .. }) = nodes.get(next) {
            for &[_, joint, body] in edges_of(edges, body) {
                if sizes[root] < max_size && is_new(body) {
                    nodes.push(Node { body, joint, parent: next as u32, root });
                    sizes[root] += 1;
                }
            }
            next += 1;
        }
    }
    nodes
}

/// Orders the nodes depth first, and computes their poses in the tree's frame.
fn lay_out(nodes: &[Node], joints: &[Joint]) -> Vec<Member> {
    let mut sizes = vec![1; nodes.len()];
    for (number, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.parent != NONE) {
        sizes[node.parent as usize] += sizes[number];
    }
    let mut members = vec![bytemuck::Zeroable::zeroed(); nodes.len()];
    // For each node: its member index, the member index of its next child, and its pose.
    let (mut laid, mut next_root) = (Vec::<(u32, u32, DVec3, DQuat)>::new(), 0);
    for (&Node { body, joint, parent, .. }, size) in nodes.iter().zip(sizes) {
        let (parent, cursor, mut position, mut rotation) = match laid.get_mut(parent as usize) {
            Some((number, cursor, position, rotation)) => (*number, cursor, *position, *rotation),
            None => (NONE, &mut next_root, DVec3::ZERO, DQuat::IDENTITY),
        };
        let number = std::mem::replace(cursor, *cursor + size);
        let (mut anchor, mut base, mut side) = (Vec3::ZERO, NONE, 1.0);
        if let Some(weld) = joints.get(joint as usize) {
            let own = usize::from(weld.body_b == body);
            let (mine, other) = (weld.frames()[own], weld.frames()[1 - own]);
            position += rotation * other.position.as_dvec3();
            rotation = (rotation * other.rotation.as_dquat() * mine.rotation.as_dquat().conjugate()).normalize();
            position -= rotation * mine.position.as_dvec3();
            (anchor, base, side) = (mine.position, weld.bodies()[1 - own], [-1.0, 1.0][own]);
        }
        laid.push((number, number + 1, position, rotation));
        let (position, rotation) = (position.as_vec3(), rotation.as_quat());
        members[number as usize] =
            Member { position, body, rotation, anchor, joint, parent, end: number + size, base, side };
    }
    members
}
