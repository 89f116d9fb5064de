//! The records that only the host writes, made from users' descriptions.

use super::constants::*;
use super::tree::Tree;
use super::{Body, Collider, bytes_of};
use crate::mass::Principal;
use crate::{BodyDesc, BodyKind, ColliderDesc, Combine, Shape};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};

/// What the bodies are, by slot. A step only reads it.
#[derive(Debug, Clone, Default)]
pub struct Model {
    pub bodies: Vec<Body>,
    pub colliders: Vec<Collider>,
    /// The static colliders, kept apart so that a step never has to sort them.
    pub statics: Tree,
    /// Colliders with restitution. While there are none, a step skips the bounce phase.
    pub bouncy: usize,
}

/// The slots of the model that changed since the last step. They may repeat.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub bodies: Vec<u32>,
    pub colliders: Vec<u32>,
    pub statics: bool,
}

impl Model {
    pub fn bytes(&self) -> u64 {
        bytes_of(&self.bodies) + bytes_of(&self.colliders) + self.statics.bytes()
    }
}

impl Changes {
    /// All of a model, for a back end that has seen none of it.
    pub fn everything(model: &Model) -> Self {
        let slots = |count: usize| (0..count as u32).collect();
        Self { bodies: slots(model.bodies.len()), colliders: slots(model.colliders.len()), statics: true }
    }

    pub fn clear(&mut self) {
        self.bodies.clear();
        self.colliders.clear();
        self.statics = false;
    }
}

impl Body {
    /// `mass` is there exactly when the body is dynamic.
    pub fn new(desc: &BodyDesc, mass: Option<Principal>) -> Self {
        let Some(mass) = mass else {
            let kind = if desc.kind == BodyKind::Static { STATIC } else { KINEMATIC };
            return Self { kind, axes: Quat::IDENTITY, ..Self::zeroed() };
        };
        Self {
            inverse_inertia: mass.moments.recip(),
            inverse_mass: mass.mass.recip(),
            axes: mass.axes,
            center: mass.center,
            gravity_scale: desc.gravity_scale,
            linear_damping: desc.linear_damping,
            angular_damping: desc.angular_damping,
            locks: desc.locked_axes.0.into(),
            kind: DYNAMIC,
        }
    }
}

impl Collider {
    pub fn new(desc: &ColliderDesc, body_slot: u32, body: &Body, revision: u32) -> Self {
        let (shape, half, radius) = match desc.shape {
            Shape::Sphere { radius } => (SPHERE, Vec3::ZERO, radius),
            Shape::Capsule { radius, half_height } => (CAPSULE, Vec3::Y * half_height, radius),
            Shape::Cuboid { half_extents } => (CUBOID, half_extents, 0.0),
        };
        let rule = |rule: Option<Combine>| match rule {
            None => 0,
            Some(Combine::GeometricMean) => GEOMETRIC_MEAN,
            Some(Combine::Average) => AVERAGE,
            Some(Combine::Min) => MINIMUM,
            Some(Combine::Multiply) => MULTIPLY,
            Some(Combine::Max) => MAXIMUM,
        };
        Self {
            position: desc.position,
            body: body_slot,
            rotation: desc.rotation,
            half,
            radius,
            center: body.center,
            swing: desc.position.distance(body.center) + half.length(),
            friction: desc.material.friction,
            restitution: desc.material.restitution,
            friction_rule: rule(desc.material.friction_combine),
            restitution_rule: rule(desc.material.restitution_combine),
            shape,
            kind: body.kind,
            size: half.length() + radius,
            revision,
        }
    }
}
