//! Ray casts, shape casts and overlap tests.

use crate::{Collider, PhysicsWorld, probe::PROBE, world::entity_in};
use bevy::ecs::{entity::EntityHashSet, system::SystemParam};
use bevy::prelude::*;
use tumble3d::query::{Filter, Hit, Ray, View};
use tumble3d::{BodyHandle, ColliderRef, Result};

/// Asks where the colliders were after the last tick. A bad argument logs an error, and finds nothing.
#[derive(SystemParam)]
pub struct SpatialQuery<'w> {
    physics: Res<'w, PhysicsWorld>,
}

/// Which colliders a query sees. By default it sees all, sensors too, except the members of swarms.
#[derive(Reflect, Debug, Clone, PartialEq)]
#[reflect(Default)]
#[non_exhaustive]
pub struct SpatialQueryFilter {
    /// It sees only the members of these [layers](crate::CollisionLayers).
    pub mask: u32,
    /// It skips these colliders, and all the colliders of these bodies.
    pub excluded_entities: EntityHashSet,
    /// Whether it sees sensors.
    pub sensors: bool,
    /// Whether it sees the members of swarms. The first such query after a step indexes them all, and on a GPU waits and
    /// reads them back.
    pub swarms: bool,
}

impl Default for SpatialQueryFilter {
    fn default() -> Self {
        Self { mask: u32::MAX, excluded_entities: default(), sensors: true, swarms: false }
    }
}

impl SpatialQueryFilter {
    /// Sees only the members of these layers.
    pub fn from_mask(mask: u32) -> Self {
        Self { mask, ..default() }
    }

    /// Skips these colliders or bodies.
    pub fn from_excluded_entities(entities: impl IntoIterator<Item = Entity>) -> Self {
        Self::default().with_excluded_entities(entities)
    }

    /// Skips these colliders or bodies too.
    pub fn with_excluded_entities(mut self, entities: impl IntoIterator<Item = Entity>) -> Self {
        self.excluded_entities.extend(entities);
        self
    }

    /// Skips sensors.
    pub fn without_sensors(self) -> Self {
        Self { sensors: false, ..self }
    }

    /// Sees the members of [swarms](Self::swarms) too.
    pub fn with_swarms(self) -> Self {
        Self { swarms: true, ..self }
    }
}

/// Where a query met a collider, in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct QueryHit {
    /// The collider's entity.
    pub entity: Entity,
    /// Its body's entity. A collider with no `RigidBody` is its own.
    pub body: Entity,
    /// The engine's body. It tells the members of a swarm apart.
    pub handle: BodyHandle,
    /// How far the ray or the shape went, or how far the point is, m. Zero if it started inside.
    pub distance: f32,
    /// The point on the collider.
    pub point: Vec3,
    /// A unit vector out of the collider.
    pub normal: Vec3,
}

impl From<Hit> for QueryHit {
    fn from(Hit { collider, distance, point, normal, .. }: Hit) -> Self {
        let (entity, body) = (entity_in(collider.collider_data), entity_in(collider.body_data));
        Self { entity, body, handle: collider.body, distance, point, normal }
    }
}

impl SpatialQuery<'_> {
    /// The first collider on a ray. Unless it is `solid`, a collider in which the ray starts is skipped.
    pub fn cast_ray(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
    ) -> Option<QueryHit> {
        self.cast_ray_predicate(origin, direction, max_distance, solid, filter, &|_| true)
    }

    /// The same, among the colliders whose entity passes a test.
    pub fn cast_ray_predicate(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
        predicate: &(dyn Fn(Entity) -> bool + Sync),
    ) -> Option<QueryHit> {
        let ray = Ray::new(origin, direction, max_distance);
        self.ask(filter, solid, predicate, |view, filter| view.cast_ray(ray, filter)).map(Into::into)
    }

    /// The first `max_hits` colliders on a ray, nearest first.
    pub fn ray_hits(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        max_hits: u32,
        solid: bool,
        filter: &SpatialQueryFilter,
    ) -> Vec<QueryHit> {
        let ray = Ray::new(origin, direction, max_distance);
        let hits = self.ask(filter, solid, &|_| true, |view, filter| view.cast_ray_all(ray, filter));
        hits.into_iter().take(max_hits as usize).map(Into::into).collect()
    }

    /// The first collider that a convex shape meets as it moves without turning.
    pub fn cast_shape(
        &self,
        shape: &Collider,
        origin: Vec3,
        rotation: Quat,
        direction: Dir3,
        max_distance: f32,
        filter: &SpatialQueryFilter,
    ) -> Option<QueryHit> {
        let path = Ray::new(origin, direction, max_distance);
        self.ask(filter, true, &|_| true, |view, filter| view.cast_shape(shape.shape(), rotation, path, filter))
            .map(Into::into)
    }

    /// The entities of the colliders that a convex shape overlaps, deepest first.
    pub fn shape_intersections(
        &self,
        shape: &Collider,
        position: Vec3,
        rotation: Quat,
        filter: &SpatialQueryFilter,
    ) -> Vec<Entity> {
        let overlaps =
            self.ask(filter, true, &|_| true, |view, filter| view.overlaps(shape.shape(), position, rotation, filter));
        overlaps.iter().map(|overlap| entity_in(overlap.collider.collider_data)).collect()
    }

    /// The nearest point of any collider. Unless it is `solid`, a collider that holds the point is skipped.
    pub fn project_point(&self, point: Vec3, solid: bool, filter: &SpatialQueryFilter) -> Option<QueryHit> {
        self.ask(filter, solid, &|_| true, |view, filter| view.nearest(point, f32::INFINITY, filter)).map(Into::into)
    }

    /// The entities of the colliders that hold a point.
    pub fn point_intersections(&self, point: Vec3, filter: &SpatialQueryFilter) -> Vec<Entity> {
        let hits = self.ray_hits(point, Dir3::Y, 0.0, u32::MAX, true, filter);
        hits.iter().map(|hit| hit.entity).collect()
    }

    fn ask<T: Default>(
        &self,
        filter: &SpatialQueryFilter,
        solid: bool,
        predicate: &(dyn Fn(Entity) -> bool + Sync),
        query: impl FnOnce(&View, &Filter) -> Result<T>,
    ) -> T {
        let swarms = &self.physics.links.swarms;
        let accepts = |it: ColliderRef| {
            let [collider, body] = [it.collider_data, it.body_data].map(entity_in);
            let is_excluded = filter.excluded_entities.contains(&collider) || filter.excluded_entities.contains(&body);
            !is_excluded
                && it.collider_data != PROBE
                && (filter.swarms || !swarms.contains_key(&body))
                && predicate(collider)
        };
        let own = Filter::new().mask(filter.mask).predicate(accepts);
        let own = if filter.sensors { own.with_sensors() } else { own };
        let own = if solid { own } else { own.skipping_inside() };
        let latest = if filter.swarms { None } else { self.physics.query_latest() };
        // A GPU has no copy of the poses until its first step has finished.
        let view = latest.map_or_else(|| self.physics.query(), Ok);
        view.and_then(|view| query(&view, &own))
            .inspect_err(|error| error!("SpatialQuery: {error}"))
            .unwrap_or_default()
    }
}
