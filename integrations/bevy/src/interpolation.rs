//! Writes the bodies' poses to their `Transform`s: the true ones during a tick, and interpolated ones between ticks.

use crate::sync::{Hierarchy, Link, Links, Role};
use crate::{PhysicsWorld, RigidBody};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::prelude::*;

/// Which bodies move smoothly between ticks. That shows them up to one step late. The fixed schedules always see the true poses.
#[derive(Resource, Reflect, Debug, Clone, Copy, PartialEq, Eq, Default)]
#[reflect(Resource, Default)]
pub enum Interpolation {
    /// `All` in an app with a renderer, and `Marked` in one without.
    #[default]
    Auto,
    /// All but those with [`NoTransformInterpolation`], and kinematic bodies that you move by their `Transform`.
    All,
    /// Only those with [`TransformInterpolation`].
    Marked,
}

/// Interpolates this body. Give it to a kinematic body whose `Transform` you move in `FixedUpdate`.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct TransformInterpolation;

/// Never interpolates this body.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct NoTransformInterpolation;

#[derive(SystemParam)]
pub(crate) struct Chosen<'w, 's> {
    setting: Res<'w, Interpolation>,
    marked: Query<'w, 's, (), With<TransformInterpolation>>,
    left_out: Query<'w, 's, (), With<NoTransformInterpolation>>,
}

impl Chosen<'_, '_> {
    fn is_all(&self, physics: &PhysicsWorld) -> bool {
        *self.setting == Interpolation::All || (*self.setting == Interpolation::Auto && physics.has_renderer)
    }
}

/// Writes the `Transform`s of the bodies that have a parent. Those of the others were written as their poses arrived.
pub(crate) fn place_nested(physics: ResMut<PhysicsWorld>, mut hierarchy: Hierarchy) {
    let Links { bodies, ancestors, moving, .. } = &mut physics.into_inner().links;
    if ancestors.is_empty() {
        return;
    }
    // A dynamic body stays where it is when its parent moves, so its `Transform` must make up for that.
    for index in 0..moving.len() {
        let parent = Some(moving[index]).filter(|entity| ancestors.contains(entity));
        for entity in parent.into_iter().flat_map(|parent| hierarchy.children.iter_descendants(parent)) {
            if let Some(link) = bodies.get_mut(&entity).filter(|link| link.role == Role::Body(RigidBody::Dynamic)) {
                link.glide_to(entity, link.pose, moving);
            }
        }
    }
    // Parents go first.
    let mut nested: Vec<_> = moving.extract_if(.., |entity| hierarchy.parents.contains(*entity)).collect();
    nested.sort_by_cached_key(|entity| bodies.get(entity).map(|link| link.depth));
    for &entity in &nested {
        if let Some(link) = bodies.get_mut(&entity).filter(|link| !link.follows_transform) {
            show(&mut hierarchy, entity, link, link.pose);
            link.local = link.shown;
        }
    }
    moving.append(&mut nested);
}

pub(crate) fn ease(
    physics: ResMut<PhysicsWorld>,
    mut hierarchy: Hierarchy,
    chosen: Chosen,
    (time, frame): (Res<Time<Fixed>>, Res<Time<Virtual>>),
) {
    let eases_all = chosen.is_all(&physics);
    let Links { bodies, moving, received, previous_step, shown_step, eases, .. } = &mut physics.into_inner().links;
    // Late states arrive unevenly, so they are shown by a clock of their own. It falls behind until it never has to stop.
    let [from, to] = [*previous_step, received.0].map(|step| step as f64);
    *shown_step = (*shown_step + frame.delta_secs_f64() / time.timestep().as_secs_f64()).max(from - 1.0).min(to);
    let late_blend = ((*shown_step - from) / (to - from).max(1.0)) as f32;
    if !*eases {
        return;
    }
    for &entity in &*moving {
        let Some(link) = bodies.get_mut(&entity) else { continue };
        let is_chosen = (eases_all && !link.follows_transform) || chosen.marked.contains(entity);
        if is_chosen && !chosen.left_out.contains(entity) {
            let (Link { previous, pose, .. }, blend) =
                (&*link, if link.is_late { late_blend } else { time.overstep_fraction() });
            let pose = Isometry3d::new(
                previous.translation.lerp(pose.translation, blend),
                previous.rotation.lerp(pose.rotation, blend),
            );
            show(&mut hierarchy, entity, link, pose);
        } else if link.depth > 0 && !link.follows_transform {
            // Its parent may be interpolated.
            show(&mut hierarchy, entity, link, link.pose);
        }
    }
}

/// Puts the true poses back. A late state goes on being interpolated until the next one arrives.
pub(crate) fn restore(
    physics: ResMut<PhysicsWorld>,
    mut transforms: Query<&mut Transform, Allow<Disabled>>,
    chosen: Chosen,
    ticks: SystemChangeTick,
) {
    let is_any_chosen = chosen.is_all(&physics) || !chosen.marked.is_empty();
    let PhysicsWorld { links, steps, .. } = physics.into_inner();
    let Links { bodies, moving, received, eases, own_writes, .. } = links;
    (*eases, own_writes.restored) = (is_any_chosen, ticks.this_run());
    moving.retain(|&entity| {
        let Some(link) = bodies.get_mut(&entity) else { return false };
        if link.shown != link.local
            && let Ok(mut transform) = transforms.get_mut(entity)
        {
            link.write(&mut transform, link.local.to_isometry());
            link.shown = link.local;
            own_writes.mixed.extend((*transform != link.local).then_some(entity));
        }
        link.is_late &= received.0 < *steps;
        link.is_moving = link.is_late;
        link.is_moving
    });
}

fn show(hierarchy: &mut Hierarchy, entity: Entity, link: &mut Link, pose: Isometry3d) {
    let local = if link.depth > 0 { hierarchy.to_local(entity, pose) } else { pose };
    // A parent with a scale of zero has no inverse.
    if local.translation.is_finite()
        && local.rotation.is_finite()
        && let Ok(mut transform) = hierarchy.transforms.get_mut(entity)
    {
        link.write(&mut transform, local);
    }
}
