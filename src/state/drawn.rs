//! The records that renderers read, and the lists of instances. `shaders/include.wgsl` has the same layouts.

use super::constants::*;
use super::{Collider, Model, Motion};
use crate::Part;
use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

/// A body's slot in the pose buffer: 64 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BodyPose {
    /// The body's origin.
    pub position: Vec3,
    /// [`LIVE`](Self::LIVE), [`DYNAMIC`](Self::DYNAMIC) and [`KINEMATIC`](Self::KINEMATIC). More bits may come.
    pub flags: u32,
    /// Its orientation.
    pub rotation: Quat,
    /// Its origin as the last step began. Setting a body's position sets this too, so it is not drawn in between.
    pub previous_position: Vec3,
    /// The steps that lie behind this pose. It wraps round.
    pub step: u32,
    /// Its orientation as the last step began.
    pub previous_rotation: Quat,
}

impl BodyPose {
    /// The slot holds a body. If not, nothing else in it has a meaning.
    pub const LIVE: u32 = 1;
    /// The body is dynamic.
    pub const DYNAMIC: u32 = 2;
    /// The body is kinematic.
    pub const KINEMATIC: u32 = 4;

    /// Whether the slot holds a body.
    pub fn is_live(&self) -> bool {
        self.flags & Self::LIVE != 0
    }

    /// The position and rotation between the previous pose, at 0, and the current one, at 1.
    pub fn blended(&self, blend: f32) -> (Vec3, Quat) {
        (self.previous_position.lerp(self.position, blend), self.previous_rotation.lerp(self.rotation, blend))
    }
}

/// Fills in the pose of every slot. `shaders/publish.wgsl` is its twin.
pub fn publish(model: &Model, motion: &Motion, steps: u64, poses: &mut Vec<BodyPose>) {
    poses.clear();
    poses.extend(model.bodies.iter().zip(&motion.poses).zip(&motion.previous).map(|((body, now), before)| BodyPose {
        position: now.position,
        flags: match body.kind {
            FREE => 0,
            DYNAMIC => BodyPose::LIVE | BodyPose::DYNAMIC,
            KINEMATIC => BodyPose::LIVE | BodyPose::KINEMATIC,
            _ => BodyPose::LIVE,
        },
        rotation: now.rotation,
        previous_position: before.position,
        step: steps as u32,
        previous_rotation: before.rotation,
    }));
}

/// A collider to draw: 64 bytes. Its shape is a box with `half_extents`, grown on all sides by `radius`.
///
/// So a sphere has no extents, a capsule has one along Y, and a box has no radius.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// Its centre in its body's frame.
    pub position: Vec3,
    /// Its body's slot, which is the index of its [`BodyPose`].
    pub body: u32,
    /// Its orientation in its body's frame.
    pub rotation: Quat,
    /// In its own frame.
    pub half_extents: Vec3,
    /// In metres.
    pub radius: f32,
    /// Its body's [`user_data`](crate::BodyDesc::user_data), such as a colour or an index of your own.
    pub user_data: u64,
    reserved: u64,
}

/// What a list of instances holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShapeKind {
    /// Balls.
    Sphere = SPHERE as isize,
    /// Capsules along Y.
    Capsule = CAPSULE as isize,
    /// Boxes.
    Cuboid = CUBOID as isize,
    /// Cylinders along Y.
    Cylinder = CYLINDER as isize,
    /// Cones along Y.
    Cone = CONE as isize,
    /// Convex hulls.
    Hull = HULL as isize,
    /// Planes.
    Plane = PLANE as isize,
    /// Heightfields.
    Heightfield = HEIGHTFIELD as isize,
    /// Triangle meshes.
    Mesh = MESH as isize,
}

impl ShapeKind {
    /// Every kind. Later releases may add more at the end.
    pub const ALL: &'static [Self] = &[
        Self::Sphere,
        Self::Capsule,
        Self::Cuboid,
        Self::Cylinder,
        Self::Cone,
        Self::Hull,
        Self::Plane,
        Self::Heightfield,
        Self::Mesh,
    ];
}

/// The colliders by kind of shape, with no gaps.
#[derive(Debug, Clone, Default)]
pub struct Instances {
    pub lists: [List; ShapeKind::ALL.len()],
    /// Each collider's list and its place there.
    places: Vec<Option<(u32, u32)>>,
}

#[derive(Debug, Clone, Default)]
pub struct List {
    pub instances: Vec<Instance>,
    colliders: Vec<u32>,
    /// The places that changed since a renderer's buffer was last filled. `None` stands for all.
    pub changed: Option<Vec<u32>>,
}

impl List {
    fn note(&mut self, place: u32) {
        // Where nobody takes the changes, they must not pile up.
        self.changed.take_if(|changed| changed.len() > self.instances.len());
        if let Some(changed) = &mut self.changed {
            changed.push(place);
        }
    }
}

impl Instances {
    pub fn set(&mut self, slot: u32, collider: &Collider, piece: &Part, user_data: u64) {
        let position = piece.position;
        let Collider { body, rotation, half: half_extents, radius, shape, .. } = *collider;
        let instance = Instance { position, body, rotation, half_extents, radius, user_data, reserved: 0 };
        self.places.resize(self.places.len().max(slot as usize + 1), None);
        if let Some((kind, place)) = self.places[slot as usize].filter(|&(kind, _)| kind == shape) {
            let list = &mut self.lists[kind as usize];
            if std::mem::replace(&mut list.instances[place as usize], instance) != instance {
                list.note(place);
            }
            return;
        }
        self.remove(slot);
        let list = &mut self.lists[shape as usize];
        let place = list.instances.len() as u32;
        list.instances.push(instance);
        list.colliders.push(slot);
        list.note(place);
        self.places[slot as usize] = Some((shape, place));
    }

    pub fn remove(&mut self, slot: u32) {
        let Some((kind, place)) = self.places[slot as usize].take() else { return };
        let list = &mut self.lists[kind as usize];
        list.instances.swap_remove(place as usize);
        list.colliders.swap_remove(place as usize);
        if let Some(&moved) = list.colliders.get(place as usize) {
            self.places[moved as usize] = Some((kind, place));
            list.note(place);
        }
    }
}
