//! Spring bones. They run on the CPU, since Bevy skins a mesh from its joints' entities.

use crate::sync::{Hierarchy, log_error};
use crate::{Physics, PhysicsTime};
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use tumble3d::spring::{self, ChainDesc, RigDesc, RigHandle, Springs, Tuning};

/// Makes a joint of a skeleton and all the joints below it trail behind its parent, as hair or a tail does.
///
/// Each bone is pulled back to the `Transform` that it was spawned with, or that an animation last gave it. See
/// [`Tuning`] for the first four fields, which may change while it moves.
#[derive(Component, Reflect, Debug, Clone, PartialEq)]
#[reflect(Component, Default)]
#[require(Transform)]
pub struct SpringBone {
    /// The pull towards the rest direction, in m per 1/60 s.
    pub stiffness_force: f32,
    /// The fraction of its velocity that a bone loses in 1/60 s.
    pub drag_force: f32,
    /// Gravity or wind, in m per 1/60 s, in world space.
    pub spring_force: Vec3,
    /// The radius of each bone's tail, m.
    pub radius: f32,
    /// The entities whose [`SpringBoneCollider`]s keep the bones out.
    #[entities]
    pub colliders: Vec<Entity>,
}

impl Default for SpringBone {
    fn default() -> Self {
        let Tuning { stiffness_force, drag_force, spring_force, radius, .. } = default();
        Self { stiffness_force, drag_force, spring_force, radius, colliders: Vec::new() }
    }
}

/// A capsule that keeps spring bones out, or a sphere if its ends are equal. It moves with its entity, but is not scaled.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Default)]
#[reflect(Component, Default)]
#[require(Transform)]
pub struct SpringBoneCollider {
    /// The ends of its axis, in the entity's frame, m.
    pub ends: [Vec3; 2],
    /// Its radius, m.
    pub radius: f32,
}

#[derive(Resource)]
pub(crate) struct Rigs {
    springs: Springs,
    rigs: EntityHashMap<Rig>,
}

struct Rig {
    /// `None` if it was refused.
    handle: Option<RigHandle>,
    /// Node `i + 1` is joint `i`. The first node has the parent's scale.
    joints: Vec<BoneJoint>,
    colliders: Vec<(Entity, SpringBoneCollider)>,
    has_failed: bool,
}

#[derive(Clone, Copy)]
struct BoneJoint {
    entity: Entity,
    /// The rotation that the bone is pulled to, and the one that the plugin last wrote.
    rest: Quat,
    swung: Quat,
}

pub(crate) fn plugin(app: &mut App) {
    app.insert_resource(Rigs { springs: Springs::on(&tumble3d::Backend::cpu()), rigs: default() });
}

pub(crate) fn swing(
    rigs: ResMut<Rigs>,
    roots: Query<(Entity, Ref<SpringBone>)>,
    colliders: Query<&SpringBoneCollider>,
    (mut hierarchy, names): (Hierarchy, Query<&Name>),
    (time, physics_time): (Res<Time>, Res<Time<Physics>>),
) {
    let Rigs { springs, rigs } = rigs.into_inner();
    rigs.retain(|&root, rig| {
        let Ok((_, bone)) = roots.get(root) else { return rig.release(springs, &mut hierarchy) };
        let is_same = joints_below(root, &hierarchy).eq(rig.joints.iter().map(|joint| joint.entity))
            && colliders_of(&bone, &colliders).eq(rig.colliders.iter().copied())
            && (rig.handle.is_some() || !bone.is_changed());
        is_same || rig.release(springs, &mut hierarchy)
    });
    for (root, bone) in &roots {
        let report = |error: &tumble3d::Error| log_error(root, names.get(root).ok(), error);
        let tuning = Tuning::new(bone.stiffness_force, bone.drag_force, bone.spring_force).radius(bone.radius);
        let rig = rigs.entry(root).or_insert_with(|| {
            let (mut rig, desc) = Rig::new(root, tuning, colliders_of(&bone, &colliders).collect(), &hierarchy);
            rig.handle = springs.add(&desc).inspect_err(report).ok();
            rig
        });
        let Some(handle) = rig.handle else { continue };
        if bone.is_changed() {
            _ = springs.tune(handle, |_, _| tuning).inspect_err(report);
        }
        let error = rig.send(handle, springs, &hierarchy).err();
        error.iter().filter(|_| !rig.has_failed).for_each(report);
        rig.has_failed = error.is_some();
    }
    if rigs.is_empty() {
        return;
    }
    let speed = if physics_time.is_paused() { 0.0 } else { physics_time.relative_speed() };
    let elapsed = std::time::Duration::try_from_secs_f32(time.delta_secs() * speed).unwrap_or_default();
    _ = springs.update(elapsed).inspect_err(|error| error!("the spring bones cannot move: {error}"));
    for rig in rigs.values_mut() {
        for (node, joint) in (1..).zip(&mut rig.joints) {
            let pose = rig.handle.and_then(|handle| springs.swung_pose(handle, node).ok());
            if let (Some(pose), Ok(mut transform)) = (pose, hierarchy.transforms.get_mut(joint.entity)) {
                joint.swung = pose.rotation;
                transform.set_if_neq(transform.with_rotation(pose.rotation));
            }
        }
    }
}

fn joints_below(root: Entity, hierarchy: &Hierarchy) -> impl Iterator<Item = Entity> {
    std::iter::once(root).chain(hierarchy.children.iter_descendants(root))
}

fn colliders_of(
    bone: &SpringBone,
    colliders: &Query<&SpringBoneCollider>,
) -> impl Iterator<Item = (Entity, SpringBoneCollider)> {
    let mut seen = EntityHashSet::new();
    bone.colliders.iter().filter(move |&&it| seen.insert(it)).filter_map(|&it| Some((it, *colliders.get(it).ok()?)))
}

fn pose_of(transform: Transform) -> spring::Transform {
    spring::Transform { translation: transform.translation, rotation: transform.rotation, scale: transform.scale }
}

impl Rig {
    fn new(
        root: Entity,
        tuning: Tuning,
        colliders: Vec<(Entity, SpringBoneCollider)>,
        hierarchy: &Hierarchy,
    ) -> (Self, RigDesc) {
        let (mut desc, mut joints, mut nodes) = (RigDesc::new(), Vec::new(), EntityHashMap::new());
        let scale = desc.add_node(None, spring::Transform::IDENTITY);
        for entity in joints_below(root, hierarchy) {
            let transform = hierarchy.transforms.get(entity).copied().unwrap_or_default();
            let parent = hierarchy.parents.get(entity).ok().and_then(|it| nodes.get(&it.parent())).copied();
            nodes.insert(entity, desc.add_node(parent.or(Some(scale)), pose_of(transform)));
            joints.push(BoneJoint { entity, rest: transform.rotation, swung: transform.rotation });
        }
        let group = desc
            .add_group(colliders.iter().map(|(_, it)| spring::Collider::capsule(it.ends[0], it.ends[1], it.radius)));
        desc.add_chain(ChainDesc::tree(nodes[&root]).tuning(tuning).groups([group]));
        (Self { handle: None, joints, colliders, has_failed: false }, desc)
    }

    fn send(&mut self, handle: RigHandle, springs: &mut Springs, hierarchy: &Hierarchy) -> tumble3d::Result<()> {
        let parent = hierarchy.parent_frame(self.joints[0].entity).unwrap_or_default();
        let (scale, rotation, position) = parent.to_scale_rotation_translation();
        springs.set_root(handle, position, rotation.normalize())?;
        springs.set_pose(handle, 0, spring::Transform::IDENTITY.scale(scale))?;
        for (node, joint) in (1..).zip(&mut self.joints) {
            let Ok(transform) = hierarchy.transforms.get(joint.entity) else { continue };
            if transform.rotation != joint.swung {
                joint.rest = transform.rotation;
            }
            springs.set_pose(handle, node, pose_of(transform.with_rotation(joint.rest)))?;
        }
        self.colliders.iter().enumerate().try_for_each(|(index, &(entity, _))| {
            let (_, rotation, position) = hierarchy.path(entity, None).to_scale_rotation_translation();
            springs.move_collider(handle, index, position, rotation.normalize())
        })
    }

    /// Removes the rig, and puts its joints back at rest. Returns false, for `retain`.
    fn release(&self, springs: &mut Springs, hierarchy: &mut Hierarchy) -> bool {
        self.handle.map(|handle| springs.remove(handle));
        for joint in &self.joints {
            if let Some(mut transform) =
                hierarchy.transforms.get_mut(joint.entity).ok().filter(|it| it.rotation == joint.swung)
            {
                transform.rotation = joint.rest;
            }
        }
        false
    }
}
