//! What a file says about physics, the same for both families of extensions. Each part keeps its place for messages.

use crate::io::json::Json;
use crate::{BodyKind, Limit, Material, Motor};
use glam::{Quat, Vec3};
use std::rc::Rc;

pub struct Description<'a> {
    /// By node.
    pub nodes: Vec<NodePhysics<'a>>,
    pub gravity: Option<Vec3>,
}

#[derive(Default)]
pub struct NodePhysics<'a> {
    pub motion: Option<Box<Motion<'a>>>,
    /// Its collider, and its trigger.
    pub volumes: Vec<Volume<'a>>,
    /// It has a collider or a trigger that only gathers those of its descendants.
    pub is_group: bool,
    pub compound: Option<Compound>,
    pub joint: Option<Box<Joint<'a>>>,
}

impl NodePhysics<'_> {
    pub fn is_empty(&self) -> bool {
        self.motion.is_none() && self.volumes.is_empty() && !self.is_group && self.joint.is_none()
    }
}

/// Triggers that count as one.
pub enum Compound {
    Listed(Vec<usize>),
    /// Those below it that nothing else lists.
    Descendants,
}

pub struct Motion<'a> {
    pub place: Json<'a>,
    pub kind: BodyKind,
    /// It may be infinite. `None`, here and below, comes from the colliders.
    pub mass: Option<f32>,
    pub center: Option<Vec3>,
    /// Likewise, for each principal axis.
    pub moments: [Option<f32>; 3],
    pub axes: Quat,
    /// Whether an inertia from the colliders is taken about `center`, and not about their own.
    pub shifts_inertia: bool,
    pub linear_velocity: Vec3,
    pub angular_velocity: Vec3,
    pub velocities_are_local: bool,
    pub gravity_factor: f32,
}

pub struct Volume<'a> {
    pub place: Json<'a>,
    pub geometry: Geometry,
    pub is_trigger: bool,
    pub material: Material,
    pub filter: Filter,
}

#[derive(Clone, Copy)]
pub enum Geometry {
    Box(Vec3),
    /// The hull of two spheres, or of two discs, that are `height` apart. The radii are the bottom's and the top's.
    Round {
        has_caps: bool,
        height: f32,
        radii: [f32; 2],
    },
    /// Its sides may be infinite.
    Plane {
        size: [f32; 2],
        double_sided: bool,
    },
    Mesh {
        source: Source,
        is_convex: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Mesh(usize),
    /// A node's mesh, with its skin.
    Node(usize),
    /// The same with those of its descendants.
    Subtree(usize),
}

/// With a bit for each collision system.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub systems: u128,
    pub allowed: Option<u128>,
    pub denied: u128,
}

pub struct Joint<'a> {
    pub place: Json<'a>,
    pub connected: usize,
    pub collide: bool,
    pub rules: Rc<Rules>,
}

pub struct Rules {
    pub limits: Vec<AxesLimit>,
    pub drives: Vec<Drive>,
}

pub struct AxesLimit {
    pub is_angular: bool,
    pub axes: [bool; 3],
    pub limit: Limit,
}

pub struct Drive {
    pub is_angular: bool,
    pub axis: usize,
    pub motor: Motor,
}
