//! A file's physics in one form for both KHR and OMI extensions. Each part keeps its JSON location for messages.

use crate::io::json::Json;
use crate::{BodyKind, Limit, Material, Motor};
use glam::{Quat, Vec3};
use std::rc::Rc;

pub struct Description<'a> {
    /// Indexed by node.
    pub nodes: Vec<NodePhysics<'a>>,
    pub gravity: Option<Vec3>,
}

#[derive(Default)]
pub struct NodePhysics<'a> {
    pub motion: Option<Box<Motion<'a>>>,
    /// Its collider, and its trigger.
    pub volumes: Vec<Volume<'a>>,
    /// It has a collider or a trigger with no shape, which only groups its descendants' shapes.
    pub is_group: bool,
    pub compound: Option<Compound>,
    pub joint: Option<Box<Joint<'a>>>,
    /// The gravity in its trigger, or in the members of its compound one.
    pub gravity: Option<Box<crate::ForceVolume>>,
}

impl NodePhysics<'_> {
    pub fn is_empty(&self) -> bool {
        self.motion.is_none() && self.volumes.is_empty() && !self.is_group && self.joint.is_none()
    }
}

/// The members of a compound trigger, which count as one volume.
pub enum Compound {
    Listed(Vec<usize>),
    /// Every descendant trigger that no other compound lists.
    Descendants,
}

pub struct Motion<'a> {
    pub place: Json<'a>,
    pub kind: BodyKind,
    /// The mass, which may be infinite. `None`, here and below, means that it is computed from the colliders.
    pub mass: Option<f32>,
    pub center: Option<Vec3>,
    /// The principal moments of inertia, which may be infinite.
    pub moments: [Option<f32>; 3],
    pub axes: Quat,
    /// Whether an inertia computed from the colliders is shifted to `center` (parallel-axis theorem).
    pub shifts_inertia: bool,
    pub linear_velocity: Vec3,
    pub angular_velocity: Vec3,
    pub velocities_are_local: bool,
    pub gravity_factor: f32,
}

impl Motion<'_> {
    pub fn is_at_rest(&self) -> bool {
        [self.linear_velocity, self.angular_velocity] == [Vec3::ZERO; 2]
    }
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
    /// The convex hull of two spheres (`has_caps`) or two discs, `height` apart. The radii are bottom, then top.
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
    /// The meshes of a node and its descendants, with their skins.
    Subtree(usize),
}

/// A collision filter. Each mask has one bit per collision system.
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
