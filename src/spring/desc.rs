//! Rig descriptions: nodes, chains and collider groups.

use super::{Collider, Tuning};
use crate::setters::setters;
use crate::{Result, limits};
use glam::{Affine3A, Mat4, Quat, Vec3};

/// A node's pose in its parent's frame: scale, then rotation, then translation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    /// The translation, in the parent's units.
    pub translation: Vec3,
    /// A unit quaternion. The rig normalizes it.
    pub rotation: Quat,
    /// The scale. It may be non-uniform, negative or zero.
    pub scale: Vec3,
}

impl Transform {
    /// No translation, rotation or scaling.
    pub const IDENTITY: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// A pure translation.
    pub fn at(translation: impl Into<Vec3>) -> Self {
        Self { translation: translation.into(), ..Self::IDENTITY }
    }

    setters! {
        /// Sets the rotation.
        #[must_use]
        rotation: Quat,
        /// Sets the scale.
        #[must_use]
        scale: impl Into<Vec3>,
    }

    /// The matrix from the node's frame to its parent's.
    pub fn matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    pub(crate) fn affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    pub(crate) fn validated(self) -> Result<Self> {
        limits::within("a node's translation", self.translation, limits::MAX_COORDINATE)?;
        limits::within("a node's scale", self.scale, limits::MAX_COEFFICIENT)?;
        Ok(self.rotation(limits::unit_rotation("a node's rotation", self.rotation)?))
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// A node of a skeleton.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct NodeDesc {
    /// The parent's index, which may be higher than the node's own. `None` attaches the node to the rig's root.
    pub parent: Option<usize>,
    /// The node's pose until it is animated.
    pub pose: Transform,
}

/// A point that is simulated before a chain's first joint or after its last. It is never a node of the rig.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Virtual {
    /// No virtual point.
    None,
    /// Extends the adjacent segment, with the same direction and length.
    Auto,
    /// Extends the adjacent segment by this many metres, at a model scale of 1.
    Length(f32),
    /// Lies at this point in the joint's own frame.
    Offset(Vec3),
}

/// A node of a chain, and how the bone that starts at it moves.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ChainJoint {
    /// The node's index in [`RigDesc::nodes`].
    pub node: usize,
    /// The bone's tuning. A virtual start uses the first joint's.
    pub tuning: Tuning,
}

/// A chain or a tree of bones. Each bone rotates its joint to point at the next joint.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ChainDesc {
    /// The joints, each an ancestor of the next. Nodes between two joints move rigidly with the bone.
    pub joints: Vec<ChainJoint>,
    /// Whether every node below the last joint is a joint too, with the same tuning. Each points at its first child.
    pub branches: bool,
    /// A point fixed to the first joint's parent. With it, that joint swings too, instead of only pivoting in place.
    pub start: Virtual,
    /// The tail of the last joint, and of each leaf of a tree. Without it, those joints never rotate.
    pub end: Virtual,
    /// Indices into [`RigDesc::groups`]. Collisions are resolved in this order.
    pub groups: Vec<usize>,
    /// A node in whose frame the chain is simulated, so that its animated movement causes no sway.
    pub center: Option<usize>,
}

impl ChainDesc {
    /// A chain through these nodes, with the default tuning and a virtual end.
    pub fn new(nodes: impl IntoIterator<Item = usize>) -> Self {
        Self::tuned(nodes.into_iter().map(|node| (node, Tuning::default())))
    }

    /// A chain through these nodes, with a tuning for each and a virtual end.
    pub fn tuned(joints: impl IntoIterator<Item = (usize, Tuning)>) -> Self {
        let joints = joints.into_iter().map(|(node, tuning)| ChainJoint { node, tuning }).collect();
        Self { joints, branches: false, start: Virtual::None, end: Virtual::Auto, groups: Vec::new(), center: None }
    }

    /// A tree of a node and all its descendants.
    pub fn tree(root: usize) -> Self {
        Self { branches: true, ..Self::new([root]) }
    }

    /// Gives every joint this tuning.
    #[must_use]
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.joints.iter_mut().for_each(|joint| joint.tuning = tuning);
        self
    }

    setters! {
        /// Sets the virtual start.
        #[must_use]
        start: Virtual,
        /// Sets the virtual end.
        #[must_use]
        end: Virtual,
    }

    /// Sets the collider groups.
    #[must_use]
    pub fn groups(self, groups: impl IntoIterator<Item = usize>) -> Self {
        Self { groups: groups.into_iter().collect(), ..self }
    }

    /// Sets the centre node.
    #[must_use]
    pub fn center(self, node: usize) -> Self {
        Self { center: Some(node), ..self }
    }
}

/// A skeleton with its chains and colliders. It is validated when it is added, and may be added many times.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RigDesc {
    /// The nodes. They keep these indices in the running rig.
    pub nodes: Vec<NodeDesc>,
    /// The chains, in any order. No two may rotate the same node.
    pub chains: Vec<ChainDesc>,
    /// The colliders. Each affects only the chains that list one of its groups.
    pub colliders: Vec<Collider>,
    /// The collider groups, as lists of indices into `colliders`.
    pub groups: Vec<Vec<usize>>,
    /// The root's initial position.
    pub position: Vec3,
    /// The root's initial rotation.
    pub rotation: Quat,
    /// The model scale. Unlike the scale of a node, it multiplies radii and forces along with lengths.
    pub scale: f32,
}

impl Default for RigDesc {
    fn default() -> Self {
        let (nodes, chains, colliders, groups) = Default::default();
        Self { nodes, chains, colliders, groups, position: Vec3::ZERO, rotation: Quat::IDENTITY, scale: 1.0 }
    }
}

impl RigDesc {
    /// An empty rig at the origin.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node, and returns its index.
    pub fn add_node(&mut self, parent: Option<usize>, pose: Transform) -> usize {
        self.nodes.push(NodeDesc { parent, pose });
        self.nodes.len() - 1
    }

    /// Adds a node for each offset, each the child of the one before, and returns their indices.
    pub fn add_nodes(
        &mut self,
        mut parent: Option<usize>,
        offsets: impl IntoIterator<Item = impl Into<Vec3>>,
    ) -> std::ops::Range<usize> {
        let first = self.nodes.len();
        offsets.into_iter().for_each(|offset| parent = Some(self.add_node(parent, Transform::at(offset))));
        first..self.nodes.len()
    }

    /// Adds colliders as one group, and returns the group's index.
    pub fn add_group(&mut self, colliders: impl IntoIterator<Item = Collider>) -> usize {
        let first = self.colliders.len();
        self.colliders.extend(colliders);
        self.groups.push((first..self.colliders.len()).collect());
        self.groups.len() - 1
    }

    /// Adds a chain or a tree.
    pub fn add_chain(&mut self, chain: ChainDesc) {
        self.chains.push(chain);
    }

    setters! {
        /// Sets the root's position.
        #[must_use]
        position: impl Into<Vec3>,
        /// Sets the root's rotation.
        #[must_use]
        rotation: Quat,
        /// Sets the model scale.
        #[must_use]
        scale: f32,
    }
}
