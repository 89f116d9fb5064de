//! The model: the records that only the host writes, built from users' descriptions.

use super::geometry::Geometry;
use super::slots::Slots;
use super::*;
use crate::geometry::bvh::Bvh;
use crate::mass::Principal;
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::{BodyDesc, BodyKind, ColliderDesc, Part, Shape};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};
use std::collections::{BTreeMap, BTreeSet};

/// The bodies, colliders and constraints, by slot. A step only reads them.
#[derive(Debug, Clone, Default)]
pub struct Model {
    pub bodies: Vec<Body>,
    /// One record per piece of a user's collider. A compound or a decomposed mesh has several pieces.
    pub colliders: Vec<Collider>,
    /// Each collider's shape, which is never a compound.
    pub shapes: Vec<Shape>,
    pub geometry: Geometry,
    /// The BVH of the static colliders. It is separate, so that a step never has to sort them.
    pub statics: Bvh,
    /// The kinematic and dynamic bodies and colliders. A step visits no others.
    pub moving_bodies: Slots,
    pub moving_colliders: Slots,
    pub kinematic_colliders: Slots,
    /// `[a, b, joint]`, in both orders, for bodies that do not collide until that joint breaks. `NONE` means for good.
    pub ignored: BTreeSet<[u32; 3]>,
    pub constraints: Records,
    pub members: Vec<Member>,
    pub looped_structures: Vec<LoopedStructure>,
    /// Those of one plan are adjacent.
    pub articulations: Vec<Articulation>,
    /// The nodes of the path joints' curves, one curve after another.
    pub path_nodes: Vec<PathNode>,
    /// The inverse mass of each welded body's weld group, or zero if the group is anchored. Characters use it to push.
    pub welded: BTreeMap<u32, f32>,
    /// Sorted by `Volume::order`.
    pub volumes: Vec<Volume>,
    /// Friction and restitution, by `material_key`.
    pub material_pairs: BTreeMap<u32, (f32, f32)>,
    pub features: FeatureCounts,
    /// Counts the calls that take steps, so that a step's events can be matched with the colliders that existed then.
    pub epoch: u64,
}

/// How many bodies, colliders or joints use each optional feature. A step skips the work of a feature with a count of zero.
#[derive(Debug, Clone, Copy, Default)]
pub struct FeatureCounts {
    /// Colliders and pairs of materials with restitution.
    pub bouncy: usize,
    /// Spheres and capsules.
    pub round: usize,
    /// Cylinders, cones and hulls.
    pub convex: usize,
    /// Colliders that can roll, or that have a surface velocity.
    pub rolling: usize,
    /// Colliders with a cap on their impulse.
    pub capped: usize,
    /// Heightfields and meshes.
    pub surfaces: usize,
    /// Sensors, and colliders with contact or hit events.
    pub reporting: usize,
    /// Dynamic bodies with a least number of substeps.
    pub min_substeps: usize,
    /// Joints that can break.
    pub breakable: usize,
    /// Those of them that are welds.
    pub breakable_welds: usize,
    /// See `World::track_moves`.
    pub tracks_moves: bool,
}

/// The parts of the model that changed since the last step. A list of slots may have repeats.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub bodies: Vec<u32>,
    pub colliders: Vec<u32>,
    pub constraints: ByKind<Vec<u32>>,
    /// Constraints whose first quad alone changed, such as a wheel's driver input. Their caches stay valid.
    pub inputs: ByKind<Vec<u32>>,
    pub members: bool,
    pub articulations: bool,
    /// The first of `Model::path_nodes` that changed.
    pub path_nodes: Option<u32>,
    /// The offsets of newly stored shapes. Some may have been released since.
    pub geometry: Vec<u64>,
    /// Runs of samples that have changed, each with the offset of its heightfield.
    pub heights: Vec<(u64, std::ops::Range<usize>)>,
    /// Nodes of the static BVH, in any order.
    pub statics: Vec<u32>,
    pub moving: bool,
    pub ignored: bool,
}

impl Model {
    pub fn bytes(&self) -> u64 {
        let records = bytes_of(&self.bodies) + bytes_of(&self.colliders) + bytes_of(&self.shapes);
        let constraints = self.constraints.bytes()
            + bytes_of(&self.members)
            + bytes_of(&self.path_nodes)
            + self.looped_structures.iter().map(|it| bytes_of(&it.welds)).sum::<u64>()
            + self.articulations.iter().map(Articulation::bytes).sum::<u64>();
        records + constraints + self.statics.bytes() + self.geometry.quads() * size_of::<glam::UVec4>() as u64
    }

    /// A body's centre of mass in its own frame. Here and in `is_dynamic`, `NONE` is the world.
    pub fn center(&self, slot: u32) -> Vec3 {
        self.bodies.get(slot as usize).map_or(Vec3::ZERO, |body| body.center)
    }

    pub fn is_dynamic(&self, slot: u32) -> bool {
        self.bodies.get(slot as usize).is_some_and(|body| body.kind == DYNAMIC)
    }

    /// The length of `table` in quads.
    pub fn table_quads(&self) -> u64 {
        (self.volumes.len() * VOLUME_QUADS as usize + self.material_pairs.len()) as u64
    }

    /// The volumes and then the pairs of materials, as the `geometry` buffer holds them.
    #[cfg(feature = "gpu")]
    pub fn table(&self) -> Vec<glam::UVec4> {
        let pair = |(&key, values): (&u32, &(f32, f32))| glam::uvec4(values.0.to_bits(), values.1.to_bits(), key, 0);
        bytemuck::pod_collect_to_vec(&self.volumes).into_iter().chain(self.material_pairs.iter().map(pair)).collect()
    }

    pub fn may_touch(&self, a: &Collider, b: &Collider, joint_caches: &[JointCache]) -> bool {
        a.may_touch(b) && !self.is_ignored(a.body, b.body, joint_caches)
    }

    pub fn is_ignored(&self, a: u32, b: u32, joint_caches: &[JointCache]) -> bool {
        let holds = |slot: usize| self.constraints.joints.get(slot).is_none_or(|it| it.holds(joint_caches.get(slot)));
        self.ignored.range([a, b, 0]..).take_while(|entry| entry[..2] == [a, b]).any(|entry| holds(entry[2] as usize))
    }
}

impl FeatureCounts {
    /// Adds a collider to the counts if `change` is 1, or removes it if `change` is -1.
    pub fn count(&mut self, collider: &Collider, shape: &Shape, change: isize) {
        let palette = shape.surface().map_or(&[][..], |surface| &surface.paint().palette);
        let bouncy = collider.restitution > 0.0 || palette.iter().any(|material| material.restitution > 0.0);
        for (count, counts) in [
            (&mut self.bouncy, bouncy),
            // A free slot is all zeros, and so looks like a sphere.
            (&mut self.round, collider.kind != FREE && is_round(collider.shape)),
            (&mut self.convex, is_general_convex(collider.shape)),
            (&mut self.rolling, collider.rolling_radius > 0.0 || collider.surface != Vec3::ZERO),
            (&mut self.capped, collider.kind != FREE && collider.is_capped()),
            (&mut self.surfaces, has_triangles(collider.shape)),
            (&mut self.reporting, collider.flags != 0),
        ] {
            *count = count.wrapping_add_signed(change * isize::from(counts));
        }
    }
}

fn slots(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

impl Changes {
    /// Marks the whole model as changed, for a new back end.
    pub fn everything(model: &Model) -> Self {
        let mut changes = Self::default();
        changes.mark_all_that_moves(model);
        (changes.bodies, changes.colliders) = (slots(model.bodies.len()), slots(model.colliders.len()));
        Self {
            geometry: model.geometry.entries.keys().copied().collect(),
            statics: slots(model.statics.node_count()),
            ..changes
        }
    }

    /// Marks the moving colliders and every constraint as changed.
    pub fn mark_all_that_moves(&mut self, model: &Model) {
        self.colliders.extend(model.moving_colliders.iter());
        (self.constraints, self.inputs) =
            (model.constraints.slots().map(|count| slots(count as usize)), ByKind::default());
        [self.members, self.articulations, self.moving, self.ignored] = [true; 4];
        self.path_nodes = Some(0);
    }

    pub fn clear(&mut self) {
        let constraints = self.constraints.values_mut().chain(self.inputs.values_mut());
        constraints.chain([&mut self.bodies, &mut self.colliders, &mut self.statics]).for_each(Vec::clear);
        self.geometry.clear();
        self.heights.clear();
        self.path_nodes = None;
        [self.members, self.articulations, self.moving, self.ignored] = [false; 4];
    }
}

impl Body {
    /// Builds a body's record. `mass` is `Some` exactly when the body is dynamic.
    pub fn new<'a>(desc: &BodyDesc, mass: Option<Principal>, pieces: impl Iterator<Item = &'a Part>) -> Self {
        let Some(mass) = mass.filter(|_| desc.enabled) else {
            let kind = if desc.kind == BodyKind::Kinematic && desc.enabled { KINEMATIC } else { STATIC };
            return Self { kind, axes: Quat::IDENTITY, disabled: u32::from(!desc.enabled), ..Self::zeroed() };
        };
        let extents = |piece: &Part| {
            let (offset, dimensions) = (middle_of(piece).distance(mass.center), Dimensions::of(&piece.shape));
            let inner = dimensions.inner.max(TINY);
            Vec3::new(offset + dimensions.size(), offset / inner, 0.5 / inner)
        };
        // A body with no collider can still rotate, so it needs a reach for the sleep test.
        let [reach, eccentricity, inverse_thickness] =
            pieces.map(extents).reduce(Vec3::max).map_or([FULL_SIZE, 0.0, 0.0], Vec3::into);
        let inverse_thickness = inverse_thickness * (SMALL_REACH / reach).max(1.0).sqrt();
        let pace = if desc.can_sleep { (reach / FULL_SIZE).sqrt() } else { 0.0 };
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
            reach,
            sleep_speed: SLEEP_SPEED * pace.min(1.0),
            eccentricity,
            inverse_thickness,
            min_substeps: desc.min_substeps,
            ..Self::zeroed()
        }
    }
}

fn middle_of(piece: &Part) -> Vec3 {
    piece.position + piece.rotation.rotate(piece.shape.middle())
}

/// A shape's kind and dimensions, as a collider's record holds them.
struct Dimensions {
    shape: u32,
    half: Vec3,
    radius: f32,
    /// The core's bounding radius. `inner` is the radius of the largest sphere inside the shape, about its middle.
    outer: f32,
    inner: f32,
}

impl Dimensions {
    fn of(shape: &Shape) -> Self {
        let boxed = |shape, half: Vec3, radius, inner| Self { shape, half, radius, outer: half.length(), inner };
        let round = |shape, radius: f32, half_height: f32, inner| Self {
            outer: libm::hypotf(radius, half_height),
            ..boxed(shape, Vec3::new(radius, half_height, radius), 0.0, inner)
        };
        match *shape {
            Shape::Sphere { radius } => boxed(SPHERE, Vec3::ZERO, radius, radius),
            Shape::Capsule { radius, half_height } => boxed(CAPSULE, Vec3::Y * half_height, radius, radius),
            Shape::Cuboid { half_extents } => boxed(CUBOID, half_extents, 0.0, half_extents.min_element()),
            Shape::Cylinder { radius, half_height } => round(CYLINDER, radius, half_height, radius.min(half_height)),
            Shape::Cone { radius, half_height } => {
                round(CONE, radius, half_height, radius * half_height / libm::hypotf(radius, 2.0 * half_height))
            }
            Shape::Hull(ref hull) => {
                let half = hull.0.points.iter().fold(Vec3::ZERO, |half, point| half.max(point.abs().into()));
                let inner = hull.0.faces.iter().map(|face| face.distance).fold(f32::MAX, f32::min);
                let outer = hull.0.points.iter().map(|point| point.length()).fold(0.0, f32::max);
                Self { outer, ..boxed(HULL, half, 0.0, inner) }
            }
            Shape::Heightfield(ref field) => boxed(HEIGHTFIELD, field.grid.half, 0.0, 0.0),
            Shape::Mesh(ref mesh) => boxed(MESH, mesh.half(), 0.0, 0.0),
            // A piece is never a compound.
            Shape::Plane | Shape::Compound(_) => boxed(PLANE, Vec3::splat(PLANE_REACH), 0.0, 0.0),
        }
    }

    /// The median half extent of a shape with a volume, which is small only for a rod.
    fn half_width(&self) -> f32 {
        let Vec3 { x, y, z } = self.half;
        if has_volume(self.shape) { x.min(y).max(x.max(y).min(z)) + self.radius } else { FULL_SIZE }
    }

    fn size(&self) -> f32 {
        self.outer + self.radius
    }
}

impl Collider {
    /// Builds a collider's record. The caller sets `revision`, `data`, `pieces` and `next`.
    pub fn new(desc: &ColliderDesc, piece: &Part, body_slot: u32, body: &Body) -> Self {
        let (dims, position) = (Dimensions::of(&piece.shape), middle_of(piece));
        Self {
            position,
            body: body_slot,
            rotation: piece.rotation,
            half: dims.half,
            radius: dims.radius,
            center: body.center,
            swing: position.distance(body.center) + dims.outer,
            friction: desc.material.friction,
            restitution: desc.material.restitution,
            rules: desc.material.rules(),
            flags: if desc.sensor {
                SENSOR
            } else {
                desc.contact_events.or(desc.hit_events).map_or(0, |_| REPORTS_CONTACTS)
            },
            shape: dims.shape,
            kind: body.kind,
            size: dims.size(),
            revision: 0,
            surface: desc.rotation.rotate(desc.surface_velocity),
            threshold: desc.contact_events.unwrap_or(HUGE),
            layers: desc.layers,
            mask: desc.mask,
            data: 0,
            inner: dims.inner,
            rolling_resistance: desc.material.rolling_resistance,
            rolling_radius: if dims.shape == SPHERE || is_roller(dims.shape) { dims.radius + dims.half.x } else { 0.0 },
            pieces: 1,
            one_way: desc.one_way.map_or(0, |direction| pack_direction(desc.rotation.rotate(direction.normalize()))),
            max_impulse: desc.max_impulse.unwrap_or(HUGE),
            hit_speed: desc.hit_events.unwrap_or(HUGE),
            next: NONE,
            margin: MARGIN * (dims.size().min(MAX_SLENDERNESS * dims.half_width()) * (1.0 / FULL_SIZE)).min(1.0),
        }
    }

    /// A static collider's AABB. An axis-aligned plane's AABB is clipped to its surface.
    pub fn static_bounds(&self, slot: u32, pose: &Pose) -> Bounds {
        let mut bounds = self.bounds(slot, pose);
        let normal = (pose.rotation * self.rotation).rotate(Vec3::Y);
        if self.shape == PLANE && normal.cmpeq(Vec3::ZERO).bitmask().count_ones() == 2 {
            let middle = pose.shifted(pose.rotation.rotate(self.position));
            let surface =
                middle.shifted(normal * (0.5 * HYSTERESIS * MARGIN + middle.position.abs() * HALF_ULP)).position;
            bounds.high = Vec3::select(normal.cmpgt(Vec3::ZERO), surface, bounds.high);
            bounds.low = Vec3::select(normal.cmplt(Vec3::ZERO), surface, bounds.low);
        }
        bounds
    }
}
