//! Validates a rig's description, and locates any error in it.

use super::{ChainDesc, Mount, RigDesc, Transform, Virtual};
use crate::{Error, Result, limits};
use glam::{Affine3A, Quat, Vec3};
use std::ops::RangeInclusive;

/// The maximum nodes per rig. That many fill the largest buffer that every GPU can bind.
pub const MAX_NODES: usize = 1 << 20;
/// The maximum depth of the hierarchy. A shader walks up through all of a node's ancestors.
pub const MAX_DEPTH: u32 = 1024;
/// The maximum colliders per rig.
pub const MAX_COLLIDERS: usize = 1 << 16;
/// The maximum colliders per chain, over all its groups. Every bone is tested against each of them in every step.
pub const MAX_LISTED: usize = 256;
const SCALE: RangeInclusive<f32> = 1e-4..=1e4;

/// The part of a description that an error refers to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spot {
    Rig,
    Node(usize),
    Collider(usize),
    Group(usize),
    Chain(usize),
    /// A chain's index, and an index into its joints.
    Joint(usize, usize),
}

#[derive(Debug)]
pub struct Fault {
    pub spot: Spot,
    pub error: Error,
}

impl Spot {
    pub fn blame<T>(self, result: Result<T>) -> Result<T, Fault> {
        result.map_err(|error| Fault { spot: self, error })
    }

    pub fn refuse<T>(self, name: &'static str, value: impl ToString, expected: impl ToString) -> Result<T, Fault> {
        self.blame(Err(Error::invalid(name, value, expected)))
    }
}

impl Fault {
    pub fn into_error(self) -> Error {
        let Self { spot, mut error } = self;
        if let Error::Invalid { value, .. } = &mut error {
            *value += &match spot {
                Spot::Rig => String::new(),
                Spot::Node(node) => format!(" (in node {node})"),
                Spot::Collider(collider) => format!(" (in collider {collider})"),
                Spot::Group(group) => format!(" (in group {group})"),
                Spot::Chain(chain) => format!(" (in chain {chain})"),
                Spot::Joint(chain, joint) => format!(" (in joint {joint} of chain {chain})"),
            };
        }
        error
    }
}

pub fn index(name: &'static str, index: usize, count: usize) -> Result<()> {
    if index < count { Ok(()) } else { Err(Error::invalid(name, index, format!("an index under {count}"))) }
}

pub fn at_most(name: &'static str, count: usize, max: usize) -> Result<()> {
    if count <= max { Ok(()) } else { Err(Error::invalid(name, count, format!("at most {max}"))) }
}

/// Validates and builds the pose of a root or a mount.
pub fn placement(position: Vec3, rotation: Quat, scale: f32) -> Result<Transform> {
    limits::within("the position", position, limits::MAX_COORDINATE)?;
    limits::in_range("the model scale", scale, SCALE)?;
    Ok(Transform::at(position).rotation(limits::unit_rotation("the rotation", rotation)?).scale([scale; 3]))
}

/// A validated hierarchy, in its rest pose.
pub struct Skeleton {
    pub poses: Vec<Transform>,
    /// Each node's matrix, in the root's frame.
    pub frames: Vec<Affine3A>,
    /// The nodes, parents first.
    pub order: Vec<usize>,
    /// Each node's children, sorted.
    pub children: Vec<Vec<usize>>,
}

impl Skeleton {
    pub fn of(desc: &RigDesc) -> Result<Self, Fault> {
        let count = desc.nodes.len();
        Spot::Rig.blame(at_most("the count of a rig's nodes", count, MAX_NODES))?;
        let (mut poses, mut order, mut children) = (Vec::new(), Vec::new(), vec![Vec::new(); count]);
        for (i, node) in desc.nodes.iter().enumerate() {
            poses.push(Spot::Node(i).blame(node.pose.validated())?);
            Spot::Node(i).blame(node.parent.map_or(Ok(()), |parent| index("a node's parent", parent, count)))?;
            node.parent.map_or(&mut order, |parent| &mut children[parent]).push(i);
        }
        let (mut frames, mut depths, mut next) = (vec![Affine3A::IDENTITY; count], vec![0; count], 0);
        while let Some(&i) = order.get(next) {
            let (above, depth) = desc.nodes[i].parent.map_or((Affine3A::IDENTITY, 0), |p| (frames[p], depths[p]));
            (frames[i], depths[i], next) = (above * poses[i].affine(), depth + 1, next + 1);
            Spot::Node(i).blame(at_most("a node's depth", depths[i] as usize, MAX_DEPTH as usize))?;
            for column in frames[i].to_cols_array_2d() {
                let name = "a column of a node's matrix in the rig";
                Spot::Node(i).blame(limits::within(name, column.into(), limits::MAX_COORDINATE))?;
            }
            order.extend(&children[i]);
        }
        match depths.iter().position(|&depth| depth == 0) {
            Some(lost) => Spot::Node(lost).refuse("a node's ancestry", "a cycle", "a path to the root"),
            None => Ok(Self { poses, frames, order, children }),
        }
    }
}

/// Validates everything but the hierarchy and the chains' paths through it.
pub fn parts(desc: &RigDesc) -> Result<(), Fault> {
    Spot::Rig.blame(at_most("the count of a rig's colliders", desc.colliders.len(), MAX_COLLIDERS))?;
    for (i, collider) in desc.colliders.iter().enumerate() {
        if let Mount::Node(node) = collider.mount {
            Spot::Collider(i).blame(index("a collider's node", node, desc.nodes.len()))?;
        }
    }
    for (i, group) in desc.groups.iter().enumerate() {
        Spot::Group(i).blame(group.iter().try_for_each(|&c| index("a group's collider", c, desc.colliders.len())))?;
    }
    for (i, chain) in desc.chains.iter().enumerate() {
        Spot::Chain(i).blame(settings(desc, chain))?;
        for (j, joint) in chain.joints.iter().enumerate() {
            let in_range = index("a joint's node", joint.node, desc.nodes.len());
            Spot::Joint(i, j).blame(in_range.and(joint.tuning.validate()))?;
        }
    }
    Ok(())
}

/// Checks a chain's collider count. The group indices must be in range.
pub fn listed(desc: &RigDesc, groups: &[usize]) -> Result<()> {
    at_most("the count of a chain's colliders", groups.iter().map(|&group| desc.groups[group].len()).sum(), MAX_LISTED)
}

fn settings(desc: &RigDesc, chain: &ChainDesc) -> Result<()> {
    if chain.joints.is_empty() {
        return Err(Error::invalid("the count of a chain's joints", 0, "at least 1"));
    }
    chain.center.map_or(Ok(()), |center| index("a chain's centre", center, desc.nodes.len()))?;
    chain.groups.iter().try_for_each(|&group| index("a chain's group", group, desc.groups.len()))?;
    listed(desc, &chain.groups)?;
    [chain.start, chain.end].into_iter().try_for_each(|point| match point {
        Virtual::None | Virtual::Auto => Ok(()),
        Virtual::Length(length) => limits::in_range("a virtual node's distance", length, limits::SIZE),
        Virtual::Offset(offset) => limits::within("a virtual node's offset", offset, limits::MAX_COORDINATE),
    })
}
