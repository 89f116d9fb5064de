//! Converts between entities' `Transform`s and bodies' poses. `GlobalTransform` is a frame old during a tick, so it is not used.

use crate::scaling::mirrored_rotation;
use bevy::ecs::{entity_disabling::Disabled, system::SystemParam};
use bevy::math::Affine3A;
use bevy::prelude::*;

#[derive(SystemParam)]
pub struct Hierarchy<'w, 's> {
    pub transforms: Query<'w, 's, &'static mut Transform, Allow<Disabled>>,
    pub parents: Query<'w, 's, &'static ChildOf, Allow<Disabled>>,
    pub children: Query<'w, 's, &'static Children, Allow<Disabled>>,
}

/// Where an entity is. See `Link` for the fields.
pub struct Placement {
    pub pose: Isometry3d,
    pub stretch: Mat3,
    pub local: Transform,
    pub depth: u32,
}

impl Hierarchy<'_, '_> {
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.parents.iter_ancestors(entity)
    }

    /// From an entity's frame to that of one of its ancestors, or to the world.
    pub fn path(&self, entity: Entity, to: Option<Entity>) -> Affine3A {
        let entities = std::iter::once(entity).chain(self.ancestors(entity)).take_while(|&it| Some(it) != to);
        let transforms = entities.filter_map(|it| self.transforms.get(it).ok());
        transforms.fold(Affine3A::IDENTITY, |below, transform| transform.compute_affine() * below)
    }

    /// From the frame of an entity's parent to the world.
    pub fn parent_frame(&self, entity: Entity) -> Option<Affine3A> {
        Some(self.path(self.parents.get(entity).ok()?.parent(), None))
    }

    /// A character's body does not turn, so its entity's rotation becomes part of the stretch.
    pub fn placement(&self, entity: Entity, is_character: bool) -> Placement {
        let local = self.transforms.get(entity).copied().unwrap_or_default();
        let (mut pose, mut stretch) = (local.to_isometry(), Mat3::from_diagonal(local.scale));
        if let Some(parent) = self.parent_frame(entity) {
            let (rotation, mirror) = rotation_of(parent);
            let global = parent * local.compute_affine();
            pose = Isometry3d::new(global.translation, rotation * mirror(local.rotation));
            stretch = Mat3::from_quat(pose.rotation.inverse()) * Mat3::from(global.matrix3);
        }
        if is_character {
            stretch = Mat3::from_quat(std::mem::take(&mut pose.rotation)) * stretch;
        }
        Placement { pose, stretch, local, depth: self.ancestors(entity).count() as u32 }
    }

    /// The inverse of `placement`.
    pub fn to_local(&self, entity: Entity, pose: Isometry3d) -> Isometry3d {
        let Some(parent) = self.parent_frame(entity) else { return pose };
        let (rotation, mirror) = rotation_of(parent);
        Isometry3d::new(
            parent.inverse().transform_point3a(pose.translation),
            mirror(rotation.inverse() * pose.rotation),
        )
    }
}

/// A frame's rotation, and what it does to the rotations within it.
fn rotation_of(frame: Affine3A) -> (Quat, fn(Quat) -> Quat) {
    let (scale, rotation, _) = frame.to_scale_rotation_translation();
    (rotation.normalize(), if scale.x < 0.0 { mirrored_rotation } else { |rotation| rotation })
}
