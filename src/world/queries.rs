//! Queries against a world's colliders.

use super::World;
use super::engine::Engine;
use super::registry::Registry;
use crate::backend::Place;
use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::query::{Filter, Hit, Names, Ray, View, index::Index, prediction::Prediction};
use crate::state::{Motion, Pose};
use crate::{BodyState, ColliderRef, Error, Observation, Result, Watch};
use rayon::prelude::*;
use std::sync::{Arc, Mutex, PoisonError};

/// The minimum number of rays per parallel task. Fewer cost more to hand over than to cast.
const RAY_GRAIN: usize = 128;

/// The cached BVHs that query views share. Each is built by the first view that needs it.
#[derive(Default)]
pub struct Trees {
    /// The number of teleports so far: calls of `set_position` and `set_rotation`.
    placements: u64,
    statics: Cached<u64, Bvh>,
    current: Cached<Key, Index>,
    latest: Cached<Key, Index>,
}

/// The cache key of a BVH of moving colliders.
#[derive(PartialEq)]
struct Key {
    writes: u64,
    poses: Poses,
}

enum Poses {
    /// The back end's current poses, identified by the numbers of steps and teleports so far.
    After([u64; 2]),
    Copied(Arc<[BodyState]>),
}

impl PartialEq for Poses {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::After(a), Self::After(b)) => a == b,
            (Self::Copied(a), Self::Copied(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// A cached value, with the key that it was built for.
struct Cached<K, T>(Mutex<(Option<K>, Arc<T>)>);

impl<K, T: Default> Default for Cached<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, T: Clone> Cached<K, T> {
    /// Returns the value, rebuilding it if the key has changed. Views that hold the old value keep it (copy on write).
    fn get(&self, key: K, renew: impl FnOnce(&mut T)) -> Arc<T> {
        let mut cached = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if cached.0.as_ref() != Some(&key) {
            renew(Arc::make_mut(&mut cached.1));
            cached.0 = Some(key);
        }
        cached.1.clone()
    }
}

impl Trees {
    pub fn note_placement(&mut self) {
        self.placements += 1;
    }

    pub fn forget_latest(&mut self) {
        self.latest = Cached::default();
    }
}

impl Names for Registry {
    fn owner(&self, collider: u32) -> ColliderRef {
        self.owners.now(collider)
    }

    fn static_pose(&self, body: u32) -> Pose {
        self.fixed_pose(body)
    }
}

/// # Queries
///
/// The first view after a step or an edit builds a BVH of the moving colliders, which later views share. So group your
/// queries together, and group your edits together.
impl World {
    /// A view for [queries](crate::query), after every step and edit so far. On a GPU this waits for the queued steps.
    #[doc(alias("QueryPipeline", "NarrowPhaseQuery"))]
    pub fn query(&self) -> Result<View<'_>> {
        let moving = self.engine.read(|motion| {
            self.trees.current.get(self.key_of(motion), |index| {
                index.renew(&self.registry.model, motion.steps, |body| {
                    Some(motion.poses[body as usize]).filter(|_| !motion.is_disabled(body))
                });
            })
        })?;
        Ok(self.view(moving))
    }

    /// A view for [queries](crate::query) as of the [`latest`](Self::latest) copy of the poses. This never waits, and
    /// returns `None` if there is no such copy.
    ///
    /// Static bodies are at their current poses. [Watched](Self::watch) moving bodies are at their poses after
    /// [`View::step`], with their current colliders. A body that has been removed is never hit.
    pub fn query_latest(&self) -> Option<View<'_>> {
        let renew = |index: &mut Index, copy: &Observation| {
            index.renew(&self.registry.model, copy.step, |body| {
                let state = copy.body(self.registry.handle(body)).filter(|state| state.fault.is_none())?;
                Some(Pose::from(&state))
            });
        };
        if self.watch == Watch::Nothing {
            return None;
        }
        let moving = if self.backend.is_gpu() {
            let copy = self.latest()?;
            let key = Key { writes: self.registry.moving_writes, poses: Poses::Copied(copy.states.clone()) };
            self.trees.latest.get(key, |index| renew(index, &copy))
        } else {
            // The CPU builds its copy on demand, so ask for it only when the state has changed.
            let key = self.engine.read(|motion| self.key_of(motion)).ok()?;
            self.trees.latest.get(key, |index| renew(index, &self.latest().unwrap_or_default()))
        };
        Some(self.view(moving))
    }

    /// Casts a batch of rays, after every step and edit so far, and returns the closest hit of each. The rays run on
    /// the world's back end: on the CPU's threads, or on the GPU, for which this waits.
    ///
    /// ```
    /// # use tumble3d::{Backend, BodyDesc, Shape, World, query::{Filter, Ray}};
    /// # fn main() -> tumble3d::Result<()> {
    /// # let mut world = World::on(&Backend::cpu());
    /// world.add_body(BodyDesc::fixed(Shape::Plane))?;
    /// let rain: Vec<_> = (0..1000).map(|x| Ray::new([x as f32, 5.0, 0.0], [0.0, -1.0, 0.0], 10.0)).collect();
    /// assert!(world.cast_rays(&rain, &Filter::new())?.iter().all(|hit| hit.unwrap().distance == 5.0));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a ray is invalid (the error gives its index), or if the filter has a predicate.
    pub fn cast_rays(&mut self, rays: &[Ray], filter: &Filter<'_>) -> Result<Vec<Option<Hit>>> {
        filter.check_for_batch()?;
        Ray::check_all(rays)?;
        #[cfg(feature = "gpu")]
        self.get_ready_for_rays()?;
        match self.engine {
            Engine::Cpu(_) => {
                let view = self.query()?;
                Ok(self.map_rays(rays, |ray| view.cast_ray(*ray, filter).ok().flatten()))
            }
            #[cfg(feature = "gpu")]
            Engine::Gpu(_) => self.cast_rays_on_device(rays, filter),
        }
    }

    pub(super) fn map_rays<T: Send>(&self, rays: &[Ray], cast: impl Fn(&Ray) -> T + Sync + Send) -> Vec<T> {
        self.on_threads(|| rays.par_iter().with_min_len(RAY_GRAIN).map(&cast).collect())
    }

    /// Runs `work` in the back end's own thread pool, if it has one.
    pub(crate) fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.backend.place {
            Place::Cpu(Some(pool)) => pool.install(work),
            _ => work(),
        }
    }

    /// The predicted state for [`query`](Self::query): its view, with the moving bodies' velocities and targets.
    pub(crate) fn prediction(&self) -> Result<Prediction<'_>> {
        let registry = &self.registry;
        let handles: Arc<[_]> = registry.model.moving_bodies.iter().map(|slot| registry.handle(slot)).collect();
        let states = self.engine.read(|motion| {
            let states = handles.iter().map(|body| motion.state(body.slot)).collect();
            Observation { step: motion.steps, handles, states, wheels: Default::default() }
        })?;
        Ok(self.prediction_of(self.query()?, states, 0))
    }

    /// Updates the weld groups, so that a prediction sees the same ones as it would in a restored world.
    pub(crate) fn update_structures(&mut self) {
        self.registry.update_structures();
    }

    /// The predicted state for [`query_latest`](Self::query_latest).
    pub(crate) fn prediction_latest(&self) -> Result<Option<Prediction<'_>>> {
        if self.watch == Watch::Nothing {
            let expected = "set by `World::watch` to the moving bodies that characters are to see";
            return Err(Error::invalid("the world's watch", "Nothing", expected));
        }
        Ok(self.query_latest().zip(self.latest()).map(|(view, states)| {
            let lag = self.steps() - states.step;
            self.prediction_of(view, states, lag)
        }))
    }

    fn prediction_of<'a>(&'a self, view: View<'a>, states: Observation, lag: u64) -> Prediction<'a> {
        let time_step = self.settings.time_step.into();
        Prediction { view, states, targets: &self.targets.next, lag: lag as f64, time_step }
    }

    fn key_of(&self, motion: &Motion) -> Key {
        Key { writes: self.registry.moving_writes, poses: Poses::After([motion.steps, self.trees.placements]) }
    }

    fn view(&self, moving: Arc<Index>) -> View<'_> {
        let registry = &self.registry;
        let stale = &registry.statics.stale;
        let rebuild =
            |tree: &mut Bvh| tree.rebuild(Parallel::Serial, stale.iter().filter_map(|&it| registry.static_bounds(it)));
        let statics = (!stale.is_empty()).then(|| self.trees.statics.get(registry.static_writes, rebuild));
        View { model: &registry.model, names: registry, stale, statics, moving, origin: Pose::IDENTITY }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Backend, BodyDesc, Shape, Watch, World};
    use std::sync::Arc;

    #[test]
    fn views_of_one_state_share_their_trees() {
        let mut world = World::on(&Backend::cpu());
        world.add_body(BodyDesc::fixed(Shape::Plane)).unwrap();
        let ball = world.add_body(BodyDesc::dynamic(Shape::sphere(1.0))).unwrap();
        world.watch(Watch::Everything).unwrap();
        // Holding the `Arc`s forces a rebuilt tree to have a new address.
        let trees = |world: &World| {
            let (current, latest) = (world.query().unwrap(), world.query_latest().unwrap());
            (current.statics.unwrap(), current.moving, latest.moving)
        };
        let first = trees(&world);
        world.apply_impulse(ball, [1.0, 0.0, 0.0]).unwrap();
        let second = trees(&world);
        assert!(Arc::ptr_eq(&first.0, &second.0) && Arc::ptr_eq(&first.1, &second.1));
        assert!(Arc::ptr_eq(&first.2, &second.2));
        world.set_position(ball, [1.0, 0.0, 0.0]).unwrap();
        let third = trees(&world);
        assert!(Arc::ptr_eq(&first.0, &third.0) && !Arc::ptr_eq(&first.1, &third.1));
    }
}
