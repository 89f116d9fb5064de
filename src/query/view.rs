//! [`View`] and its queries.

use super::index::Index;
use super::ray::checked_distance;
use super::sweep::QueryShape;
use super::target::{Sink, Target};
use super::{Filter, Found, Hit, Overlap, Ray};
use crate::geometry::bvh::{Bvh, Probe};
use crate::geometry::probes::{Around, Moving, Relative};
use crate::state::{Model, NONE, Pose, STATIC, two_sum};
use crate::{ColliderRef, Result, Shape, limits};
use glam::{DVec3, Quat, Vec3};
use std::{collections::BTreeSet, fmt, sync::Arc};

/// The lookups that a view needs from its world.
pub(crate) trait Names: Sync {
    fn owner(&self, collider: u32) -> ColliderRef;
    fn static_pose(&self, body: u32) -> Pose;
}

/// A read-only view of a world at one step, for scene queries. It never waits, and threads may share it.
///
/// It comes from [`World::query`](crate::World::query) or [`World::query_latest`](crate::World::query_latest).
///
/// # Errors
/// Each query refuses a value that is not finite or is out of range, and a direction of zero. A query's own shape must
/// be convex and bounded, or a compound of such shapes.
#[derive(Clone)]
#[doc(alias("QueryPipeline", "NarrowPhaseQuery"))]
pub struct View<'a> {
    pub(crate) model: &'a Model,
    pub(crate) names: &'a dyn Names,
    /// The colliders for which the model's static BVH is out of date, and a BVH of those that are static now.
    pub(crate) stale: &'a BTreeSet<u32>,
    pub(crate) statics: Option<Arc<Bvh>>,
    pub(crate) moving: Arc<Index>,
    pub(crate) origin: Pose,
}

impl View<'_> {
    /// The number of steps taken to reach the poses in this view.
    pub fn step(&self) -> u64 {
        self.moving.step
    }

    /// The same view, in which the positions of queries and of their results are offsets from this point in the world. Far
    /// from the world's origin, that keeps them precise.
    pub fn relative_to(self, origin: impl Into<DVec3>) -> Result<Self> {
        let origin = Pose::new(origin.into(), Quat::IDENTITY);
        limits::within("a view's origin", origin.position, limits::MAX_COORDINATE).map(|()| Self { origin, ..self })
    }

    /// The first collider on a ray. Meshes and heightfields are hit from both sides.
    pub fn cast_ray(&self, ray: Ray, filter: &Filter<'_>) -> Result<Option<Hit>> {
        Ok(self.closest_hit(&ray.checked()?, filter).map(|found| self.hit(found)))
    }

    /// Every collider on a ray, each where it is first hit, nearest first.
    pub fn cast_ray_all(&self, ray: Ray, filter: &Filter<'_>) -> Result<Vec<Hit>> {
        let (ray, mut all) = (ray.checked()?, Vec::new());
        let probe = Moving::new(ray.origin, ray.direction, Vec3::ZERO);
        self.each(&probe, filter, ray.ignored_slot, &mut { ray.max_distance }, |target, &mut limit| {
            let mut best = None;
            target.cast_ray(&ray, &mut { limit }, &mut keep_best(&mut best, filter));
            all.extend(best);
        });
        Ok(self.best_of_each(all).map(|(found, collider)| found.hit(collider)).collect())
    }

    /// The first collider that a shape hits as its origin moves along a path, without rotating.
    ///
    /// A shape that only touches a collider can slide along it or leave it, and hits it only by moving into it.
    ///
    /// ```
    /// # use tumble3d::{Backend, BodyDesc, Shape, World, glam::Quat, query::{Filter, Ray}};
    /// # fn main() -> tumble3d::Result<()> {
    /// # let mut world = World::on(&Backend::cpu());
    /// world.add_body(BodyDesc::fixed(Shape::Plane))?;
    /// let fall = Ray::new([0.0, 3.0, 0.0], [0.0, -1.0, 0.0], 10.0);
    /// let hit = world.query()?.cast_shape(&Shape::sphere(0.5), Quat::IDENTITY, fall, &Filter::new())?;
    /// assert_eq!(hit.unwrap().distance, 2.5);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "sweep")]
    pub fn cast_shape(&self, shape: &Shape, rotation: Quat, path: Ray, filter: &Filter<'_>) -> Result<Option<Hit>> {
        let Ray { origin, direction, max_distance: mut limit, ignored_slot } = path.checked()?;
        let mut best = None;
        QueryShape::each(shape, origin, rotation, |query| {
            self.each(&query.placed.probe(direction), filter, ignored_slot, &mut limit, |target, limit| {
                target.cast_shape(&query, direction, limit, &mut keep_best(&mut best, filter));
            });
        })?;
        Ok(best.map(|found| self.hit(found)))
    }

    /// Every collider that a shape overlaps, deepest first. Those that it only touches are left out.
    pub fn overlaps(
        &self,
        shape: &Shape,
        position: impl Into<Vec3>,
        rotation: Quat,
        filter: &Filter<'_>,
    ) -> Result<Vec<Overlap>> {
        let mut all = Vec::new();
        self.each_overlap(shape, position.into(), rotation, filter, |found| all.push(found))?;
        Ok(self.best_of_each(all).map(|(found, collider)| found.overlap(collider)).collect())
    }

    /// The nearest point of any collider within a distance, which may be infinite.
    #[doc(alias("closest_point", "project_point"))]
    pub fn nearest(&self, point: impl Into<Vec3>, max_distance: f32, filter: &Filter<'_>) -> Result<Option<Hit>> {
        let (point, mut best) = (point.into(), None);
        limits::within("a query's point", point, limits::MAX_COORDINATE)?;
        self.each(&Around(point), filter, NONE, &mut checked_distance(max_distance)?, |target, limit| {
            target.nearest(point, limit, &mut keep_best(&mut best, filter));
        });
        Ok(best.map(|found| self.hit(found)))
    }

    /// Calls `found` for each piece and triangle that a shape overlaps, in no particular order.
    pub(crate) fn each_overlap(
        &self,
        shape: &Shape,
        position: Vec3,
        rotation: Quat,
        filter: &Filter<'_>,
        mut found: impl FnMut(Found),
    ) -> Result<()> {
        QueryShape::each(shape, position, rotation, |query| {
            self.each(&query.placed.probe(Vec3::ZERO), filter, NONE, &mut 0.0, |target, _| {
                target.overlap(&query, &mut |overlap, _: &mut f32| found(overlap));
            });
        })
    }

    /// The closest hit of a ray that has passed [`Ray::checked`].
    pub(crate) fn closest_hit(&self, ray: &Ray, filter: &Filter<'_>) -> Option<Found> {
        let (probe, mut best) = (Moving::new(ray.origin, ray.direction, Vec3::ZERO), None);
        self.each(&probe, filter, ray.ignored_slot, &mut { ray.max_distance }, |target, limit| {
            target.cast_ray(ray, limit, &mut keep_best(&mut best, filter));
        });
        best
    }

    pub(crate) fn hit(&self, found: Found) -> Hit {
        found.hit(self.names.owner(found.slot))
    }

    /// Calls `visit` with each piece that passes the filter and whose AABB is within `limit`, which `visit` may lower.
    pub(super) fn each(
        &self,
        probe: &impl Probe,
        filter: &Filter<'_>,
        ignored_body: u32,
        limit: &mut f32,
        mut visit: impl FnMut(&Target<'_>, &mut f32),
    ) {
        let probe = &Relative(probe, self.origin.position, self.origin.residual);
        let edited = self.statics.as_deref().map(|tree| (tree, 1 << STATIC, false));
        let trees = [(&self.model.statics, 1 << STATIC, edited.is_some()), (&self.moving.tree, !(1 << STATIC), false)];
        for (tree, _, has_stale) in edited.into_iter().chain(trees).filter(|(_, kinds, _)| filter.kinds & kinds != 0) {
            tree.probe(probe, limit, &mut |slot, limit| {
                if has_stale && self.stale.contains(&slot) {
                    return;
                }
                let (collider, shape) = (&self.model.colliders[slot as usize], &self.model.shapes[slot as usize]);
                if collider.body != ignored_body && filter.passes(collider, || self.names.owner(slot)) {
                    let pose = match collider.kind {
                        STATIC => self.names.static_pose(collider.body),
                        _ => self.moving.poses[collider.body as usize],
                    };
                    let [position, residual] =
                        two_sum(pose.position, -self.origin.position, pose.residual - self.origin.residual);
                    let pose = Pose { position, residual, ..pose };
                    visit(&Target { slot, collider, shape, pose }, limit);
                }
            });
        }
    }

    /// Keeps the closest hit on each user collider, sorted by distance.
    fn best_of_each(&self, all: Vec<Found>) -> impl Iterator<Item = (Found, ColliderRef)> {
        let mut all: Vec<_> = all.into_iter().map(|found| (found, self.names.owner(found.slot))).collect();
        all.sort_by(|a, b| (a.1.body, a.1.index).cmp(&(b.1.body, b.1.index)).then(a.0.order(&b.0)));
        all.dedup_by_key(|(_, collider)| *collider);
        all.sort_by(|a, b| a.0.order(&b.0));
        all.into_iter()
    }
}

fn keep_best(best: &mut Option<Found>, filter: &Filter<'_>) -> impl Sink {
    move |found: Found, limit: &mut f32| {
        if found.distance >= 0.0 || !filter.skips_inside {
            found.offer(best, limit);
        }
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("step", &self.step()).finish_non_exhaustive()
    }
}
