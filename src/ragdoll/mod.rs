//! Ragdolls: a humanoid, or a tree of your own bones, added to a world as bodies and joints. See `docs/ragdolls.md`.
//!
//! ```
//! use tumble3d::glam::Quat;
//! use tumble3d::ragdoll::RagdollDesc;
//! use tumble3d::{Backend, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! let person = RagdollDesc::humanoid(1.8, 75.0)?.bend("left shin", Quat::from_rotation_x(1.0));
//! let ragdoll = person.position([0.0, 2.0, 0.0]).add_to(&mut world)?;
//! world.apply_impulse(ragdoll.body("head")?, [0.0, 0.0, -20.0])?;
//! # Ok(()) }
//! ```

mod assemble;
mod humanoid;

use crate::assembly::{Assembly, assemble};
use crate::portable::rotation_arc;
use crate::setters::setters;
use crate::{BodyDesc, BodyHandle, Error, JointDesc, JointHandle, Result, Shape, World};
use glam::{Quat, Vec3};

/// The default joint friction: enough to bring limbs to rest, and too little to hold one up.
const JOINT_FRICTION: f32 = 0.05;

/// One part of a ragdoll, as it is in the rest pose, in the ragdoll's own frame.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Bone {
    /// Its name, which must be unique in the ragdoll.
    pub name: String,
    /// Its body.
    pub body: BodyDesc,
    /// The name of its parent, which must be an earlier bone, and the joint from the parent to this bone.
    pub parent: Option<(String, JointDesc)>,
}

impl Bone {
    /// A bone that has no parent yet.
    pub fn new(name: impl Into<String>, body: BodyDesc) -> Self {
        Self { name: name.into(), body, parent: None }
    }

    /// A capsule bone whose caps are centred on two points. Its origin is halfway, and its Y axis points at `to`.
    pub fn capsule(
        name: impl Into<String>,
        from: impl Into<Vec3>,
        to: impl Into<Vec3>,
        radius: f32,
        mass: f32,
    ) -> Self {
        let (from, to) = (from.into(), to.into());
        let rotation = rotation_arc(Vec3::Y, (to - from).normalize_or(Vec3::Y));
        let body = BodyDesc::dynamic(Shape::capsule(radius, 0.5 * from.distance(to)));
        Self::new(name, body.mass(mass).position(from.midpoint(to)).rotation(rotation))
    }

    /// Attaches it to an earlier bone by a joint.
    pub fn joined_to(self, parent: impl Into<String>, joint: JointDesc) -> Self {
        Self { parent: Some((parent.into(), joint)), ..self }
    }
}

/// Describes a ragdoll: its bones, its pose, and where it starts.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct RagdollDesc {
    /// The bones, each after its parent. Edit them to change materials, layers or limits.
    pub bones: Vec<Bone>,
    /// The pose: bone names, each with its [bend](Self::bend). If a bone is listed twice, the later entry counts.
    pub bends: Vec<(String, Quat)>,
    /// The origin of its frame, m.
    pub position: Vec3,
    /// The orientation of its frame.
    pub rotation: Quat,
    /// A velocity added to every bone's own, in world space, m/s.
    pub linear_velocity: Vec3,
    /// Dry friction about each unlocked axis that has no motor, as a fraction of the torque that would hold the limb
    /// beyond the joint horizontal in Earth's gravity. Default 0.05.
    pub joint_friction: f32,
}

impl RagdollDesc {
    /// A ragdoll made of your own bones.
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

    /// Rotates a bone and its descendants about the bone's joint. The rotation is in the ragdoll's rest-pose axes.
    pub fn bend(mut self, bone: impl Into<String>, turn: Quat) -> Self {
        self.bends.push((bone.into(), turn));
        self
    }

    setters! {
        /// Sets the origin of its frame.
        position: impl Into<Vec3>,
        /// Sets the orientation of its frame.
        rotation: Quat,
        /// Sets its velocity.
        linear_velocity: impl Into<Vec3>,
        /// Sets the friction in its joints.
        joint_friction: f32,
    }

    /// Adds the whole ragdoll to a world, or nothing if it fails. This never waits for a GPU.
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

    /// Removes its remaining bodies, and so their joints, from the world.
    pub fn remove(self, world: &mut World) -> Result<()> {
        self.bodies.into_iter().try_for_each(|body| if world.contains(body) { world.remove_body(body) } else { Ok(()) })
    }
}

/// The index of a name. `role` names the argument in the error.
fn find(role: &'static str, name: &str, names: &[impl AsRef<str> + std::fmt::Debug]) -> Result<usize> {
    let index = names.iter().position(|known| known.as_ref() == name);
    index.ok_or_else(|| Error::invalid(role, format!("{name:?}"), format!("one of {names:?}")))
}
