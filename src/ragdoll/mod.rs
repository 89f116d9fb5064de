//! Ragdolls: a humanoid, or a tree of your own bones, added to a world as bodies and joints. See `docs/ragdolls.md`.
//!
//! ```
//! use tumble3d::glam::Quat;
//! use tumble3d::ragdoll::RagdollDesc;
//! use tumble3d::{Backend, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! let person = RagdollDesc::humanoid(1.8, 75.0)?.position([0.0, 2.0, 0.0]).bend("left shin", Quat::from_rotation_x(1.0));
//! let ragdoll = person.add_to(&mut world)?;
//! world.apply_impulse(ragdoll.body("head")?, [0.0, 0.0, -20.0])?;
//! # Ok(()) }
//! ```

mod assemble;
mod humanoid;

use crate::assembly::{Assembly, assemble};
use crate::{BodyDesc, BodyHandle, Error, JointDesc, JointHandle, Result, Shape, World};
use glam::{Quat, Vec3};

/// Enough to bring limbs to rest, and too little to hold one up.
const JOINT_FRICTION: f32 = 0.05;

/// One part of a ragdoll, as it is in the rest pose, in the ragdoll's own frame.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Bone {
    /// No two bones of a ragdoll have the same.
    pub name: String,
    /// Its body.
    pub body: BodyDesc,
    /// The name of an earlier bone, and the joint from that to this one.
    pub parent: Option<(String, JointDesc)>,
}

impl Bone {
    /// One that has no parent yet.
    pub fn new(name: impl Into<String>, body: BodyDesc) -> Self {
        Self { name: name.into(), body, parent: None }
    }

    /// A capsule whose round ends are centred on two points. Its origin is halfway, and its Y points at the second.
    pub fn capsule(
        name: impl Into<String>,
        from: impl Into<Vec3>,
        to: impl Into<Vec3>,
        radius: f32,
        mass: f32,
    ) -> Self {
        let (from, to) = (from.into(), to.into());
        let rotation = Quat::from_rotation_arc(Vec3::Y, (to - from).normalize_or(Vec3::Y));
        let body = BodyDesc::dynamic(Shape::capsule(radius, 0.5 * from.distance(to)));
        Self::new(name, body.mass(mass).position(from.midpoint(to)).rotation(rotation))
    }

    /// Hangs it from an earlier bone.
    pub fn joined_to(self, parent: impl Into<String>, joint: JointDesc) -> Self {
        Self { parent: Some((parent.into(), joint)), ..self }
    }
}

/// Describes a ragdoll: its bones, its pose, and where it starts.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct RagdollDesc {
    /// Each comes after its parent. Edit them for other materials, layers or limits.
    pub bones: Vec<Bone>,
    /// The pose: bones by name, each with its [bend](Self::bend). Of two for one bone, the later counts.
    pub bends: Vec<(String, Quat)>,
    /// The origin of its frame, m.
    pub position: Vec3,
    /// The orientation of its frame.
    pub rotation: Quat,
    /// Added to every bone's, in world space, m/s.
    pub linear_velocity: Vec3,
    /// Dry friction about each free axis that has no motor, as a share of the torque that would hold all beyond the joint
    /// out level on Earth. Default 0.05.
    pub joint_friction: f32,
}

impl RagdollDesc {
    /// One of your own bones.
    pub fn new(bones: impl IntoIterator<Item = Bone>) -> Self {
        Self {
            bones: bones.into_iter().collect(),
            bends: Vec::new(),
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            linear_velocity: Vec3::ZERO,
            joint_friction: JOINT_FRICTION,
        }
    }

    /// Poses a bone, and all beyond it, by a turn about its joint. The turn's axes are the ragdoll's in the rest pose.
    pub fn bend(mut self, bone: impl Into<String>, turn: Quat) -> Self {
        self.bends.push((bone.into(), turn));
        self
    }

    /// Sets the origin of its frame.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets the orientation of its frame.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets its velocity.
    pub fn linear_velocity(self, velocity: impl Into<Vec3>) -> Self {
        Self { linear_velocity: velocity.into(), ..self }
    }

    /// Sets the friction in its joints.
    pub fn joint_friction(self, joint_friction: f32) -> Self {
        Self { joint_friction, ..self }
    }

    /// Adds all of it to a world, or nothing. This never waits for a GPU.
    ///
    /// # Errors
    /// If a name is unknown or used twice, if the pose is outside a hard limit, or if a body or a joint is refused.
    pub fn add_to(&self, world: &mut World) -> Result<Ragdoll> {
        let Assembly { bodies, joints } = self.assembly()?;
        let (bodies, joints) = assemble(world, &bodies, &joints)?;
        let mut joints = joints.into_iter();
        Ok(Ragdoll {
            names: self.bones.iter().map(|bone| bone.name.clone()).collect(),
            bodies,
            joints: self.bones.iter().map(|bone| bone.parent.as_ref().and_then(|_| joints.next())).collect(),
        })
    }
}

/// A ragdoll in a world. Its parts are plain bodies and joints.
#[derive(Debug, Clone, PartialEq)]
pub struct Ragdoll {
    names: Vec<String>,
    bodies: Vec<BodyHandle>,
    joints: Vec<Option<JointHandle>>,
}

impl Ragdoll {
    /// The body of each bone, in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        &self.bodies
    }

    /// The body of one bone.
    pub fn body(&self, bone: &str) -> Result<BodyHandle> {
        Ok(self.bodies[find("the bone", bone, &self.names)?])
    }

    /// The joint between a bone and its parent.
    pub fn joint(&self, bone: &str) -> Result<JointHandle> {
        let joint = self.joints[find("the bone", bone, &self.names)?];
        joint.ok_or_else(|| Error::invalid("the bone", format!("{bone:?}"), "one that has a parent"))
    }

    /// Takes what is left of it out of the world.
    pub fn remove(self, world: &mut World) -> Result<()> {
        self.bodies.into_iter().try_for_each(|body| if world.contains(body) { world.remove_body(body) } else { Ok(()) })
    }
}

/// The index of a name. `role` is for the error.
fn find(role: &'static str, name: &str, names: &[impl AsRef<str> + std::fmt::Debug]) -> Result<usize> {
    let index = names.iter().position(|known| known.as_ref() == name);
    index.ok_or_else(|| Error::invalid(role, format!("{name:?}"), format!("one of {names:?}")))
}
