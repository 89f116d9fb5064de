//! The spanning trees of welds, along which a step merges bodies into weld groups.
//!
//! A chain of welds solved one by one is soft, so the solver treats each tree as one body. The tree also gives each
//! weld's reaction: the force that its subtree needs. The welds that close loops then take their share of that.

mod loops;

pub use loops::*;

use crate::state::{AXIS_BITS, Body, DYNAMIC, Joint, NONE};
use crate::wgsl::{constants, record};
use glam::{DQuat, DVec3, Quat, Vec3};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The most bodies in a tree, since one GPU thread walks each. A larger structure's trees are joined by solved welds.
const MAX_MEMBERS: usize = 1024;

constants! {
    /// The fraction of a merged body's pose error that is removed in each step. This gives it no velocity.
    WELD_CORRECTION: f32 = 0.25;
    /// Jacobi eigenvalue sweeps, enough to find a weld group's principal axes to `f32` precision.
    AXES_SWEEPS: u32 = 4;
    /// Load sharing takes at most this many iterations in a step, and at most this many for all its welds together.
    SHARING_ITERATIONS: u32 = 64;
    SHARING_WORK: u32 = 32768;
    /// It stops at this ratio of the squared residual to the squared loads, where `f32` rounding takes over.
    SHARING_TOLERANCE: f32 = 1e-8;
    /// A hit is foreseen through this many loose or jointed bodies, such as the debris in front of a car.
    PUSH_HOPS: u32 = 3;
    /// A body pushes through a contact if its velocity is within 75 degrees of the normal, so not by rolling along it.
    PUSH_COSINE: f32 = 0.25;
    /// A released part is solved with at least the mass that takes this fraction of its welds' breaking impulse to
    /// reach the hit's speed. A joint's stiffness goes with that mass, so they then break within a step's travel.
    BALLAST: f32 = 0.25;
    /// The inverse of the largest valid mass, 1/kg. It stands for that of a kinematic body.
    LEAST_INVERSE_MASS: f32 = 1e-15;
    /// A pusher's key is its body, plus this flag if it has pushed through a contact, plus the exponent of its momentum
    /// times `PUSHER_RANK`. So the greatest key wins, in any order.
    BY_CONTACT: u32 = 1 << 24;
    PUSHER_RANK: u32 = 1 << 25;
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
        /// That of `position`, which is far out if the base is the world.
        residual: Vec3,
        spare: u32,
    }
}

/// A body in the order of the search, so parents come first.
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
    lay_out(&search(&edges, joints, bodies.len()), joints)
}

/// Whether locking a group's axes also locks each member's. Tilting the group would lift members out of a plane.
fn is_shared(locks: u32) -> bool {
    (0..3).all(|axis| locks >> axis & 1 == 0 || locks >> 3 | 1 << axis == AXIS_BITS)
}

/// The inverse mass of each member's whole tree, or zero on a base, with its body slot. See `Model::welded`.
pub fn inverse_masses(bodies: &[Body], members: &[Member]) -> impl Iterator<Item = (u32, f32)> {
    members.chunk_by(|_, next| next.parent != NONE).flat_map(|tree| {
        let mass: f32 = tree.iter().map(|member| bodies[member.body as usize].inverse_mass.recip()).sum();
        tree.iter().map(move |member| (member.body, if tree[0].joint == NONE { mass.recip() } else { 0.0 }))
    })
}

fn edges_of(edges: &[Edge], body: u32) -> impl Iterator<Item = &Edge> {
    edges[edges.partition_point(|edge| edge[0] < body)..].iter().take_while(move |edge| edge[0] == body)
}

/// Finds the trees by Prim's algorithm, starting from the bases.
///
/// The strongest welds go first, by force and then by torque. So a weld that closes a loop is about the weakest in it, and
/// `release` need not follow it. Those in one factor of four go breadth first, so that each body hangs from the nearest base.
fn search(edges: &[Edge], joints: &[Joint], bodies: usize) -> Vec<Node> {
    let (mut nodes, mut sizes, mut seen) = (Vec::<Node>::new(), Vec::new(), vec![false; bodies]);
    let (mut queue, mut count) = (BinaryHeap::new(), 0..);
    let mut entry = |body: u32, joint: u32, parent: u32| {
        let strength =
            joints.get(joint as usize).map_or([0; 2], |it| it.strength().to_array().map(|it| it.to_bits() >> 24));
        (strength, Reverse(count.next()), [body, joint, parent])
    };
    // All bodies that are welded to a base start together. Then each remaining body starts a tree in turn.
    let (free, based) = edges.split_at(edges.partition_point(|edge| edge[0] != NONE));
    for roots in std::iter::once(based).chain(free.chunks(1)) {
        let root = |&[own, joint, other]: &Edge| if own == NONE { (other, joint) } else { (own, NONE) };
        queue.extend(roots.iter().map(root).map(|(body, joint)| entry(body, joint, NONE)));
        while let Some((_, _, [body, joint, parent])) = queue.pop() {
            let root = nodes.get(parent as usize).map_or(sizes.len(), |parent| parent.root);
            if seen.get(body as usize) != Some(&false) || sizes.get(root) == Some(&MAX_MEMBERS) {
                continue;
            }
            sizes.resize(sizes.len().max(root + 1), 0);
            (seen[body as usize], sizes[root]) = (true, sizes[root] + 1);
            queue.extend(edges_of(edges, body).map(|&[_, joint, other]| entry(other, joint, nodes.len() as u32)));
            nodes.push(Node { body, joint, parent, root });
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
        let ([position, residual], rotation) = (crate::body::split(position), rotation.as_quat());
        members[number as usize] = Member {
            position,
            body,
            rotation,
            anchor,
            joint,
            parent,
            end: number + size,
            base,
            side,
            residual,
            spare: 0,
        };
    }
    members
}
