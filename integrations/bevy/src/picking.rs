//! A picking back end for colliders.

use crate::{SpatialQuery, SpatialQueryFilter};
use bevy::picking::PickingSystems;
use bevy::picking::backend::{HitData, PointerHits, ray::RayMap};
use bevy::prelude::*;

/// Sends Bevy's pointer events to the nearest collider under each pointer. They bubble up to its body.
#[derive(Debug, Clone, Copy, Default)]
pub struct PhysicsPickingPlugin;

/// On a camera, the colliders that its pointers can pick. By default they are all but sensors and swarms.
#[derive(Component, Reflect, Debug, Clone, PartialEq)]
#[reflect(Component, Default)]
pub struct PhysicsPickingFilter(pub SpatialQueryFilter);

impl Default for PhysicsPickingFilter {
    fn default() -> Self {
        Self(SpatialQueryFilter::default().without_sensors())
    }
}

impl Plugin for PhysicsPickingPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<RayMap>()
            .add_message::<PointerHits>()
            .add_systems(PreUpdate, pick.in_set(PickingSystems::Backend));
    }
}

fn pick(
    rays: Res<RayMap>,
    cameras: Query<(&Camera, Option<&PhysicsPickingFilter>)>,
    pickables: Query<&Pickable>,
    query: SpatialQuery,
    mut hits: MessageWriter<PointerHits>,
) {
    let is_pickable = |entity| pickables.get(entity).ok() != Some(&Pickable::IGNORE);
    for (id, ray) in rays.iter() {
        let Some((camera, filter)) = cameras.get(id.camera).ok().filter(|(camera, _)| camera.is_active) else {
            continue;
        };
        let filter = filter.cloned().unwrap_or_default().0;
        // A camera that is inside a collider looks through it.
        if let Some(hit) =
            query.cast_ray_predicate(ray.origin, ray.direction, f32::INFINITY, false, &filter, &is_pickable)
        {
            let data = HitData::new(id.camera, hit.distance, Some(hit.point), Some(hit.normal));
            hits.write(PointerHits::new(id.pointer, vec![(hit.entity, data)], camera.order as f32));
        }
    }
}
