//! Writes the bodies' poses to their `Transform`s: the true ones during a tick, and interpolated ones between ticks.

use crate::sync::{Hierarchy, Link, Links, Role};
use crate::{PhysicsWorld, RigidBody};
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

pub(crate) fn place(physics: ResMut<PhysicsWorld>, mut hierarchy: Hierarchy) {
    let Links { bodies, ancestors, moving, .. } = &mut physics.into_inner().links;
    if !ancestors.is_empty() {
        // A dynamic body stays where it is when its parent moves, so its `Transform` must make up for that.
        for index in 0..moving.len() {
            let parent = Some(moving[index]).filter(|entity| ancestors.contains(entity));
            for entity in parent.into_iter().flat_map(|parent| hierarchy.children.iter_descendants(parent)) {
                if let Some(link) = bodies.get_mut(&entity).filter(|link| link.role == Role::Body(RigidBody::Dynamic)) {
                    link.glide_to(entity, link.pose, moving);
                }
            }
        }
        moving.sort_by_cached_key(|entity| bodies.get(entity).map(|link| link.depth));
    }
    for &entity in moving.iter() {
        if let Some(link) = bodies.get_mut(&entity).filter(|link| !link.follows_transform) {
            show(&mut hierarchy, entity, link, link.pose);
            link.local = link.shown;
        }
    }
}

pub(crate) fn ease(
    physics: ResMut<PhysicsWorld>,
    mut hierarchy: Hierarchy,
    (setting, time, frame): (Res<Interpolation>, Res<Time<Fixed>>, Res<Time<Virtual>>),
    marked: Query<(), With<TransformInterpolation>>,
    left_out: Query<(), With<NoTransformInterpolation>>,
) {
    let eases_all = *setting == Interpolation::All || (*setting == Interpolation::Auto && physics.has_renderer);
    if !eases_all && marked.is_empty() {
        return;
    }
    let Links { bodies, moving, received, previous_step, shown_step, .. } = &mut physics.into_inner().links;
    // Late states arrive unevenly, so they are shown by a clock of their own. It falls behind until it never has to stop.
    let [from, to] = [*previous_step, received.0].map(|step| step as f64);
    *shown_step = (*shown_step + frame.delta_secs_f64() / time.timestep().as_secs_f64()).max(from - 1.0).min(to);
    let late_blend = ((*shown_step - from) / (to - from).max(1.0)) as f32;
    for &entity in moving.iter() {
        let Some(link) = bodies.get_mut(&entity) else { continue };
        if ((eases_all && !link.follows_transform) || marked.contains(entity)) && !left_out.contains(entity) {
            let Link { previous, pose, .. } = *link;
            let blend = if link.is_late { late_blend } else { time.overstep_fraction() };
            let (position, rotation) =
                (previous.translation.lerp(pose.translation, blend), previous.rotation.lerp(pose.rotation, blend));
            show(&mut hierarchy, entity, link, Isometry3d::new(position, rotation));
        } else if link.depth > 0 && !link.follows_transform {
            // Its parent may be interpolated.
            show(&mut hierarchy, entity, link, link.pose);
        }
    }
}

/// A late state goes on being interpolated until the next one arrives.
pub(crate) fn restore(physics: ResMut<PhysicsWorld>, mut hierarchy: Hierarchy) {
    let PhysicsWorld { links: Links { bodies, moving, received, .. }, steps, .. } = physics.into_inner();
    moving.retain(|&entity| {
        let Some(link) = bodies.get_mut(&entity) else { return false };
        if link.shown != link.local {
            write(&mut hierarchy, entity, link, link.local.to_isometry());
            link.shown = link.local;
        }
        link.is_late &= received.0 < *steps;
        link.is_moving = link.is_late;
        link.is_moving
    });
}

fn show(hierarchy: &mut Hierarchy, entity: Entity, link: &mut Link, pose: Isometry3d) {
    let local = if link.depth > 0 { hierarchy.to_local(entity, pose) } else { pose };
    // A parent with a scale of zero has no inverse.
    if local.translation.is_finite() && local.rotation.is_finite() {
        write(hierarchy, entity, link, local);
    }
}

/// A translation or a rotation that the game has written is left for the next tick to send.
fn write(hierarchy: &mut Hierarchy, entity: Entity, link: &mut Link, local: Isometry3d) {
    let Ok(mut transform) = hierarchy.transforms.get_mut(entity) else { return };
    if transform.translation == link.shown.translation {
        (transform.translation, link.shown.translation) = (local.translation.into(), local.translation.into());
    }
    if transform.rotation == link.shown.rotation && !link.is_character() {
        (transform.rotation, link.shown.rotation) = (local.rotation, local.rotation);
    }
}
