//! The poses and instance lists that renderers read. `shaders/public/render.wgsl` declares the same layouts.

pub mod catalog;

use super::*;
use crate::portable::PortableQuat;
use crate::wgsl::constants;
use crate::{Part, Shape};
use bytemuck::{Pod, Zeroable};
use catalog::Catalog;
use glam::{Quat, Vec3};

constants! {
    /// An instance's flag for a wheel, and the shift of the data in its flags.
    INSTANCE_WHEEL: u32 = 2;
    INSTANCE_DATA_SHIFT: u32 = 8;
}

/// A body's entry in the pose buffer: 64 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BodyPose {
    /// The body's origin, from the [render origin](crate::World::set_render_origin).
    pub position: Vec3,
    /// [`LIVE`](Self::LIVE), [`DYNAMIC`](Self::DYNAMIC), [`KINEMATIC`](Self::KINEMATIC), [`ASLEEP`](Self::ASLEEP) and
    /// [`DISABLED`](Self::DISABLED). More bits may come.
    pub flags: u32,
    /// The body's orientation.
    pub rotation: Quat,
    /// The origin at the start of the last step. Setting a position sets this too, so a teleport is not interpolated.
    pub previous_position: Vec3,
    /// The number of steps taken up to this pose. It wraps round.
    pub step: u32,
    /// The orientation at the start of the last step.
    pub previous_rotation: Quat,
}

impl BodyPose {
    /// The slot holds a body. Without this flag, the other fields are meaningless.
    pub const LIVE: u32 = 1;
    /// The body is dynamic.
    pub const DYNAMIC: u32 = 2;
    /// The body is kinematic.
    pub const KINEMATIC: u32 = 4;
    /// The body is dynamic and [asleep](crate::BodyState::asleep).
    pub const ASLEEP: u32 = 8;
    /// The body has a [fault](crate::BodyState::fault), or is [disabled](crate::World::set_enabled). One that you have
    /// disabled is neither `DYNAMIC` nor `KINEMATIC`, and has no instances.
    pub const DISABLED: u32 = 16;

    /// Whether the slot holds a body.
    pub fn is_live(&self) -> bool {
        self.flags & Self::LIVE != 0
    }

    /// Interpolates the position and rotation between the previous pose, at 0, and the current one, at 1.
    pub fn blended(&self, blend: f32) -> (Vec3, Quat) {
        (self.previous_position.lerp(self.position, blend), self.previous_rotation.nlerp(self.rotation, blend))
    }
}

/// Fills in the pose of every slot. The GPU version is `shaders/runtime/publish.wgsl`.
pub fn publish(model: &Model, motion: &Motion, (steps, origin): (u64, &Pose), poses: &mut Vec<BodyPose>) {
    poses.clear();
    let slots = model.bodies.iter().zip(&motion.velocities).zip(motion.poses.iter().zip(&motion.previous));
    poses.extend(slots.map(|((body, velocity), (now, before))| BodyPose {
        position: now.offset_from(origin),
        flags: match body.kind {
            FREE => 0,
            DYNAMIC if velocity.island().is_some() => BodyPose::LIVE | BodyPose::DYNAMIC | BodyPose::ASLEEP,
            DYNAMIC => BodyPose::LIVE | BodyPose::DYNAMIC,
            KINEMATIC => BodyPose::LIVE | BodyPose::KINEMATIC,
            _ => BodyPose::LIVE,
        } | if velocity.is_disabled() || body.disabled != 0 { BodyPose::DISABLED } else { 0 },
        rotation: now.rotation,
        previous_position: before.offset_from(origin),
        step: steps as u32,
        previous_rotation: before.rotation,
    }));
}

/// A shape to draw: 64 bytes. A compound has one per part, and a dynamic body's mesh has one per convex hull.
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
    /// The shape's origin in its body's frame.
    pub position: Vec3,
    /// The body's slot, which is the index of its [`BodyPose`].
    pub body: u32,
    /// The shape's orientation in its body's frame.
    pub rotation: Quat,
    /// The half extents of the box in the shape's frame, m.
    pub half_extents: Vec3,
    /// The radius by which the box is grown, m.
    pub radius: f32,
    /// The body's [`user_data`](crate::BodyDesc::user_data), such as a colour or an index of your own.
    pub user_data: u64,
    /// The [id](crate::render::Geometry::id) of a hull's, heightfield's or mesh's geometry. Zero for other kinds.
    pub geometry: u32,
    /// [`SENSOR`](Self::SENSOR), [`WHEEL`](Self::WHEEL), and the [`collider_data`](Self::collider_data). More bits may come.
    pub flags: u32,
}

impl Instance {
    /// The collider is a sensor, and so not solid.
    pub const SENSOR: u32 = 1;
    /// It is a wheel.
    pub const WHEEL: u32 = INSTANCE_WHEEL;

    /// The low 24 bits of the collider's [`user_data`](crate::ColliderDesc::user_data), or a wheel's index in its body.
    pub fn collider_data(&self) -> u32 {
        self.flags >> INSTANCE_DATA_SHIFT
    }

    /// A wheel, as a cylinder. The GPU version is in `shaders/runtime/publish.wgsl`.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub(crate) fn of_wheel(wheel: &Wheel, contact: Option<&WheelContact>) -> Self {
        let (position, rotation) = wheel.placement(&wheel.cache(contact));
        Self {
            position,
            body: wheel.body,
            rotation: rotation * Quat::from_rotation_z(std::f32::consts::FRAC_PI_2),
            half_extents: Vec3::new(1.0, TYRE_WIDTH, 1.0) * (wheel.radius * f32::from(wheel.generation != 0)),
            flags: Self::WHEEL | wheel.index << INSTANCE_DATA_SHIFT,
            ..Self::zeroed()
        }
    }
}

/// The half extents about the shape's origin, which renderers use. `Collider::half` is about the shape's middle.
fn half_extents(collider: &Collider, shape: &Shape) -> Vec3 {
    match shape {
        Shape::Hull(hull) => hull.vertices().iter().fold(Vec3::ZERO, |half, vertex| half.max(vertex.abs())),
        Shape::Plane => collider.half.with_y(0.0),
        _ => shape.middle().abs() + collider.half,
    }
}

/// The kind of shape in a list of instances.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShapeKind {
    /// Spheres.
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

/// The instances of all colliders, in one dense list per kind of shape.
#[derive(Debug, Clone, Default)]
pub struct Instances {
    pub lists: [List; ShapeKind::ALL.len()],
    /// Each collider's list, and its index in that list.
    locations: Vec<Option<(u32, u32)>>,
}

#[derive(Debug, Clone, Default)]
pub struct List {
    pub instances: Vec<Instance>,
    colliders: Vec<u32>,
    /// The indices that changed since the render buffer was last filled. `None` means all.
    pub changed: Option<Vec<u32>>,
    pub catalog: Catalog,
    /// Instances with a geometry have been added or removed since the list was last sorted into batches.
    needs_sort: bool,
    #[cfg(feature = "gpu")]
    pub batches: std::sync::Arc<[catalog::Batch]>,
}

impl List {
    fn mark_changed(&mut self, index: u32) {
        // If nothing consumes the changes, fall back to "all" so that they do not pile up.
        self.changed.take_if(|changed| changed.len() > self.instances.len());
        if let Some(changed) = &mut self.changed {
            changed.push(index);
        }
    }
}

impl Instances {
    pub fn set(&mut self, slot: u32, collider: &Collider, piece: &Part, [user_data, collider_data]: [u64; 2]) {
        let Collider { body, rotation, radius, shape, .. } = *collider;
        // Acquire the new geometry before releasing the old one, so that an unchanged geometry keeps its id.
        let geometry = self.lists[shape as usize].catalog.acquire(&piece.shape);
        let (position, half_extents) = (piece.position, half_extents(collider, &piece.shape));
        let flags = if collider.flags & SENSOR == 0 { 0 } else { Instance::SENSOR };
        let flags = flags | (collider_data as u32) << INSTANCE_DATA_SHIFT;
        let instance = Instance { position, body, rotation, half_extents, radius, user_data, geometry, flags };
        self.locations.resize(self.locations.len().max(slot as usize + 1), None);
        if let Some((kind, index)) = self.locations[slot as usize].filter(|&(kind, _)| kind == shape) {
            let list = &mut self.lists[kind as usize];
            let old = std::mem::replace(&mut list.instances[index as usize], instance);
            list.catalog.release(old.geometry);
            list.needs_sort |= old.geometry != geometry;
            if old != instance {
                list.mark_changed(index);
            }
            return;
        }
        self.remove(slot);
        let list = &mut self.lists[shape as usize];
        let index = list.instances.len() as u32;
        list.instances.push(instance);
        list.colliders.push(slot);
        list.needs_sort |= geometry != 0;
        list.mark_changed(index);
        self.locations[slot as usize] = Some((shape, index));
    }

    pub fn remove(&mut self, slot: u32) {
        let Some((kind, index)) = self.locations[slot as usize].take() else { return };
        let list = &mut self.lists[kind as usize];
        let Instance { geometry, .. } = list.instances.swap_remove(index as usize);
        list.catalog.release(geometry);
        list.needs_sort |= geometry != 0;
        list.colliders.swap_remove(index as usize);
        if let Some(&moved) = list.colliders.get(index as usize) {
            self.locations[moved as usize] = Some((kind, index));
            list.mark_changed(index);
        }
    }

    /// Removes an instance, and every reference to its geometry that it alone caused.
    pub fn forget_geometry(&mut self, slot: u32) {
        #[cfg(feature = "gpu")]
        if let Some((kind, _)) = self.locations[slot as usize] {
            self.lists[kind as usize].batches = Default::default();
        }
        self.remove(slot);
    }

    pub fn truncate(&mut self, slots: usize) {
        crate::memory::cut(&mut self.locations, slots);
        for list in &mut self.lists {
            list.instances.shrink_to_fit();
            list.colliders.shrink_to_fit();
        }
    }

    /// Sorts the instances into one batch per geometry. Only misplaced ones move, which keeps uploads small.
    #[cfg(feature = "gpu")]
    pub fn gather(&mut self) {
        for (kind, list) in (0..).zip(&mut self.lists) {
            if !std::mem::take(&mut list.needs_sort) {
                continue;
            }
            list.batches = list.catalog.batches().collect();
            let wanted = list.batches.iter().flat_map(|batch| batch.instances.clone().map(|_| batch.geometry.id()));
            let pairs = wanted.zip(&list.instances).enumerate();
            let wrong: Vec<_> = pairs.filter(|(_, (id, there))| there.geometry != *id).map(|(at, _)| at).collect();
            let mut misplaced: Vec<_> = wrong.iter().map(|&at| (list.instances[at], list.colliders[at])).collect();
            misplaced.sort_by_key(|(instance, _)| instance.geometry);
            for (index, (instance, collider)) in wrong.into_iter().zip(misplaced) {
                (list.instances[index], list.colliders[index]) = (instance, collider);
                self.locations[collider as usize] = Some((kind, index as u32));
                list.mark_changed(index as u32);
            }
        }
    }
}
