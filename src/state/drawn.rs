//! The records that renderers read, and the lists of instances. `shaders/public/render.wgsl` has the same layouts.

pub mod catalog;

use super::*;
use crate::{Part, Shape};
use bytemuck::{Pod, Zeroable};
use catalog::Catalog;
use glam::{Quat, Vec3};

/// A body's slot in the pose buffer: 64 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BodyPose {
    /// The body's origin.
    pub position: Vec3,
    /// [`LIVE`](Self::LIVE), [`DYNAMIC`](Self::DYNAMIC), [`KINEMATIC`](Self::KINEMATIC), [`ASLEEP`](Self::ASLEEP) and
    /// [`DISABLED`](Self::DISABLED). More bits may come.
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
    /// The body is dynamic and [asleep](crate::BodyState::asleep).
    pub const ASLEEP: u32 = 8;
    /// The body has a [fault](crate::BodyState::fault).
    pub const DISABLED: u32 = 16;

    /// Whether the slot holds a body.
    pub fn is_live(&self) -> bool {
        self.flags & Self::LIVE != 0
    }

    /// The position and rotation between the previous pose, at 0, and the current one, at 1.
    pub fn blended(&self, blend: f32) -> (Vec3, Quat) {
        (self.previous_position.lerp(self.position, blend), self.previous_rotation.lerp(self.rotation, blend))
    }
}

/// Fills in the pose of every slot. `shaders/runtime/publish.wgsl` is its twin.
pub fn publish(model: &Model, motion: &Motion, steps: u64, poses: &mut Vec<BodyPose>) {
    poses.clear();
    let slots = model.bodies.iter().zip(&motion.velocities).zip(motion.poses.iter().zip(&motion.previous));
    poses.extend(slots.map(|((body, velocity), (now, before))| BodyPose {
        position: now.position,
        flags: match body.kind {
            FREE => 0,
            DYNAMIC if velocity.island().is_some() => BodyPose::LIVE | BodyPose::DYNAMIC | BodyPose::ASLEEP,
            DYNAMIC => BodyPose::LIVE | BodyPose::DYNAMIC,
            KINEMATIC => BodyPose::LIVE | BodyPose::KINEMATIC,
            _ => BodyPose::LIVE,
        } | if velocity.is_disabled() { BodyPose::DISABLED } else { 0 },
        rotation: now.rotation,
        previous_position: before.position,
        step: steps as u32,
        previous_rotation: before.rotation,
    }));
}

/// A shape to draw: 64 bytes. A compound has one for each part, and a dynamic body's mesh one for each of its hulls.
///
/// The shape lies within a box with `half_extents` around its origin, grown on all sides by `radius`.
///
/// | Kind | `half_extents` | `radius` | To draw it |
/// |---|---|---|---|
/// | sphere | zero | its own | the grown box is the shape |
/// | capsule | `(0, half_height, 0)` | its own | likewise |
/// | cuboid | its own | zero | likewise |
/// | cylinder, cone | `(radius, half_height, radius)` | zero | scale one that spans -1 to 1 by `half_extents` |
/// | plane | 4,000 km along X and Z, and zero along Y | zero | as much of `y = 0` as can be seen |
/// | hull, heightfield, mesh | how far it reaches from its origin along each axis | zero | its `geometry`, not scaled |
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// Its origin in its body's frame.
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
    /// The [id](crate::render::Geometry::id) of a hull's, heightfield's or mesh's geometry. Zero for other kinds.
    pub geometry: u32,
    /// [`SENSOR`](Self::SENSOR). More bits may come.
    pub flags: u32,
}

impl Instance {
    /// Its collider is a sensor, and so not solid.
    pub const SENSOR: u32 = 1;
}

/// A collider's record measures from the shape's middle, but renderers know a shape by its origin.
fn half_extents(collider: &Collider, shape: &Shape) -> Vec3 {
    match shape {
        Shape::Hull(hull) => hull.vertices().iter().fold(Vec3::ZERO, |half, vertex| half.max(vertex.abs())),
        Shape::Plane => collider.half.with_y(0.0),
        _ => shape.middle().abs() + collider.half,
    }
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
    pub catalog: Catalog,
    /// Instances of geometries have come or gone since the list was last put into batches.
    scattered: bool,
    #[cfg(feature = "gpu")]
    pub batches: std::sync::Arc<[catalog::Batch]>,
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
        let Collider { body, rotation, radius, shape, .. } = *collider;
        // Before the old one is let go, so that a geometry that stays keeps its id.
        let geometry = self.lists[shape as usize].catalog.acquire(&piece.shape);
        let (position, half_extents) = (piece.position, half_extents(collider, &piece.shape));
        let flags = if collider.flags & SENSOR == 0 { 0 } else { Instance::SENSOR };
        let instance = Instance { position, body, rotation, half_extents, radius, user_data, geometry, flags };
        self.places.resize(self.places.len().max(slot as usize + 1), None);
        if let Some((kind, place)) = self.places[slot as usize].filter(|&(kind, _)| kind == shape) {
            let list = &mut self.lists[kind as usize];
            let old = std::mem::replace(&mut list.instances[place as usize], instance);
            list.catalog.release(old.geometry);
            list.scattered |= old.geometry != geometry;
            if old != instance {
                list.note(place);
            }
            return;
        }
        self.remove(slot);
        let list = &mut self.lists[shape as usize];
        let place = list.instances.len() as u32;
        list.instances.push(instance);
        list.colliders.push(slot);
        list.scattered |= geometry != 0;
        list.note(place);
        self.places[slot as usize] = Some((shape, place));
    }

    pub fn remove(&mut self, slot: u32) {
        let Some((kind, place)) = self.places[slot as usize].take() else { return };
        let list = &mut self.lists[kind as usize];
        let Instance { geometry, .. } = list.instances.swap_remove(place as usize);
        list.catalog.release(geometry);
        list.scattered |= geometry != 0;
        list.colliders.swap_remove(place as usize);
        if let Some(&moved) = list.colliders.get(place as usize) {
            self.places[moved as usize] = Some((kind, place));
            list.note(place);
        }
    }

    /// Brings the instances of each geometry together. Only those outside their batch move, so few have to be uploaded.
    #[cfg(feature = "gpu")]
    pub fn gather(&mut self) {
        for (kind, list) in (0..).zip(&mut self.lists) {
            if !std::mem::take(&mut list.scattered) {
                continue;
            }
            list.batches = list.catalog.batches().collect();
            let wanted = list.batches.iter().flat_map(|batch| batch.instances.clone().map(|_| batch.geometry.id()));
            let places = wanted.zip(&list.instances).enumerate();
            let places: Vec<_> = places.filter(|(_, (id, there))| there.geometry != *id).map(|(at, _)| at).collect();
            let mut strays: Vec<_> = places.iter().map(|&at| (list.instances[at], list.colliders[at])).collect();
            strays.sort_by_key(|(instance, _)| instance.geometry);
            for (place, (instance, collider)) in places.into_iter().zip(strays) {
                (list.instances[place], list.colliders[place]) = (instance, collider);
                self.places[collider as usize] = Some((kind, place as u32));
                list.note(place as u32);
            }
        }
    }
}
