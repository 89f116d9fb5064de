//! What users say about a rig.

use super::{Collider, Tuning};
use crate::{Result, limits};
use glam::{Affine3A, Mat4, Quat, Vec3};

/// A node's pose in its parent's frame: scaled, then turned, then moved.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    /// In the parent's units.
    pub translation: Vec3,
    /// At unit length. A rig brings any other to that.
    pub rotation: Quat,
    /// It may be uneven, negative or zero.
    pub scale: Vec3,
}

impl Transform {
    /// The parent's own frame.
    pub const IDENTITY: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// Neither turned nor scaled.
    pub fn at(translation: impl Into<Vec3>) -> Self {
        Self { translation: translation.into(), ..Self::IDENTITY }
    }

    /// Sets the rotation.
    #[must_use]
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets the scale.
    #[must_use]
    pub fn scale(self, scale: impl Into<Vec3>) -> Self {
        Self { scale: scale.into(), ..self }
    }

    /// As a matrix.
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
    /// Any other node, earlier or later. `None` hangs it on the rig's root.
    pub parent: Option<usize>,
    /// Its pose until it is animated.
    pub pose: Transform,
}

/// A point that is simulated before a chain's first joint or after its last. It is never a node of the rig.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Virtual {
    /// There is none.
    None,
    /// It continues the adjacent segment, in direction and length.
    Auto,
    /// It continues that segment's direction for this many metres, at a model scale of 1.
    Length(f32),
    /// It lies at this point of the joint's own frame.
    Offset(Vec3),
}

/// A node of a chain, and how the bone that starts at it moves.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ChainJoint {
    /// Its index in [`RigDesc::nodes`].
    pub node: usize,
    /// The first joint's is also that of a virtual start.
    pub tuning: Tuning,
}

/// A chain or a tree of bones. A bone turns a joint, so that it points at the next.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ChainDesc {
    /// Each is an ancestor of the next. Nodes between two ride along.
    pub joints: Vec<ChainJoint>,
    /// Whether every node below the last joint is a joint too, with its tuning. Each points at its first child.
    pub branches: bool,
    /// Fixed to the first joint's parent. With one, that joint swings too, where it would only pivot in place.
    pub start: Virtual,
    /// The tail of the last joint, and of each leaf of a tree. Without one, those never turn.
    pub end: Virtual,
    /// Indices into [`RigDesc::groups`]. Their colliders push in this order.
    pub groups: Vec<usize>,
    /// A node whose animated movement causes no sway.
    pub center: Option<usize>,
}

impl ChainDesc {
    /// Through these nodes, with the default tuning and a virtual end.
    pub fn new(nodes: impl IntoIterator<Item = usize>) -> Self {
        Self::tuned(nodes.into_iter().map(|node| (node, Tuning::default())))
    }

    /// The same, with a tuning for each node.
    pub fn tuned(joints: impl IntoIterator<Item = (usize, Tuning)>) -> Self {
        let joints = joints.into_iter().map(|(node, tuning)| ChainJoint { node, tuning }).collect();
        Self { joints, branches: false, start: Virtual::None, end: Virtual::Auto, groups: Vec::new(), center: None }
    }

    /// A node and all below it.
    pub fn tree(root: usize) -> Self {
        Self { branches: true, ..Self::new([root]) }
    }

    /// Gives every joint this tuning.
    #[must_use]
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.joints.iter_mut().for_each(|joint| joint.tuning = tuning);
        self
    }

    /// Sets the virtual start.
    #[must_use]
    pub fn start(self, start: Virtual) -> Self {
        Self { start, ..self }
    }

    /// Sets the virtual end.
    #[must_use]
    pub fn end(self, end: Virtual) -> Self {
        Self { end, ..self }
    }

    /// Sets the groups of colliders.
    #[must_use]
    pub fn groups(self, groups: impl IntoIterator<Item = usize>) -> Self {
        Self { groups: groups.into_iter().collect(), ..self }
    }

    /// Sets the centre.
    #[must_use]
    pub fn center(self, node: usize) -> Self {
        Self { center: Some(node), ..self }
    }
}

/// A skeleton with its chains and colliders. It is checked when it is added, and may be added many times.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RigDesc {
    /// They keep these indices in the running rig.
    pub nodes: Vec<NodeDesc>,
    /// In any order. No two may turn one node.
    pub chains: Vec<ChainDesc>,
    /// They push only the chains that name a group of theirs.
    pub colliders: Vec<Collider>,
    /// Lists of indices into `colliders`.
    pub groups: Vec<Vec<usize>>,
    /// Where the root starts.
    pub position: Vec3,
    /// How it is turned.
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

    /// Returns its index.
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

    /// Sets the root's position.
    #[must_use]
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets the root's rotation.
    #[must_use]
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets the model scale.
    #[must_use]
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }
}
