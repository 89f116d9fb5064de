//! [`World`]: its construction, settings and step. The submodules hold the rest of its methods.

mod checkpoint;
mod colliders;
mod constraints;
mod deviations;
mod diagnosis;
mod edits;
#[cfg(feature = "gpu")]
mod embed;
mod engine;
mod events;
mod geometries;
mod heights;
mod hits;
#[cfg(feature = "gpu")]
mod kernels;
mod lines;
mod nudge;
mod observe;
#[cfg(test)]
mod order_tests;
mod owners;
#[cfg(test)]
mod pair_tests;
#[cfg(test)]
mod pinned_tests;
mod queries;
mod read;
mod recovery;
mod registry;
mod rules;
mod seams;
mod shrink;
mod snapshot;
mod statics;
mod targets;

pub use checkpoint::Checkpoint;
pub use deviations::{Amount, Deviation, Subject};
pub use diagnosis::Diagnosis;
pub use lines::{LineVertex, Overlays};
pub use read::{Contact, ContactPoint};

use crate::handle::Origin;
use crate::state::{Carried, Changes, Pose, drawn::BodyPose};
use crate::{Backend, BodyHandle, Error, Penalty, Result, Settings, Stats, Watch};
use engine::Engine;
use registry::Registry;
use std::{fmt, sync::Arc};

/// A simulation: bodies, their constraints, and the back end that moves them.
///
/// Edits are made between steps. Each is checked first, so an error leaves the world as it was. On a GPU neither edits
/// nor steps wait for the device, unless they say so. Reading a body does wait, and always gives the current state.
///
/// ```
/// use tumble3d::{Backend, BodyDesc, Shape, World};
///
/// # fn main() -> tumble3d::Result<()> {
/// let mut world = World::on(&Backend::cpu());
/// let ball = world.add_body(BodyDesc::dynamic(Shape::sphere(0.5)).mass(2.0))?;
/// world.apply_impulse(ball, [4.0, 0.0, 0.0])?;
/// world.step()?;
/// assert_eq!(world.body(ball)?.linear_velocity.x, 2.0);
/// # Ok(()) }
/// ```
#[doc(alias = "PhysicsWorld", alias = "PhysicsSystem")]
pub struct World {
    backend: Backend,
    engine: Engine,
    registry: Registry,
    settings: Settings,
    backup_interval: u32,
    targets: targets::Targets,
    journal: events::Journal,
    watch: Watch,
    /// The bodies that `watch` currently selects, sorted by slot. `None` after a change, until a step needs them.
    watched: Option<Arc<[BodyHandle]>>,
    trees: queries::Trees,
    /// Kept only so that `poses` need not allocate.
    poses: Vec<BodyPose>,
    render_origin: Pose,
    /// The renderer's buffers, created by the first call that needs them.
    #[cfg(feature = "gpu")]
    stage: Option<crate::gpu::RenderStage>,
    /// A kernel's compile error, which moves the world to the CPU once its recordings have been submitted.
    #[cfg(feature = "gpu")]
    compile_error: Option<Error>,
}

impl World {
    /// An empty world on a hardware GPU if there is one, and otherwise on the CPU.
    pub fn new() -> Self {
        Self::on(&Backend::auto())
    }

    /// An empty world on this back end.
    pub fn on(backend: &Backend) -> Self {
        Self {
            backend: backend.clone(),
            engine: Engine::new(backend, Carried::default()),
            registry: Registry { origin: Origin::unique(), ..Registry::default() },
            settings: Settings::default(),
            backup_interval: 0,
            targets: Default::default(),
            journal: Default::default(),
            watch: Watch::Nothing,
            watched: None,
            trees: Default::default(),
            poses: Vec::new(),
            render_origin: Pose::IDENTITY,
            #[cfg(feature = "gpu")]
            stage: None,
            #[cfg(feature = "gpu")]
            compile_error: None,
        }
    }

    /// Copies this world to any back end, with its contacts and their forces. Handles name the same bodies in both.
    ///
    /// On the same back end, the copy goes on exactly as this world does. The render buffers are not copied, nor are
    /// forces in the force buffer. A world with a [`Settings::solver`] cannot be copied to a GPU.
    #[doc(alias = "clone")]
    pub fn copy_to(&self, backend: &Backend) -> Result<Self> {
        check_solver(&self.settings, backend)?;
        let carried = self.engine.carried()?;
        let mut copy = Self {
            registry: self.registry.clone(),
            targets: self.targets.clone(),
            journal: self.journal.clone(),
            settings: self.settings,
            backup_interval: self.backup_interval,
            watch: self.watch.clone(),
            render_origin: self.render_origin,
            ..Self::on(backend)
        };
        copy.start_from(carried);
        Ok(copy)
    }

    /// Restarts the back end from a state, and marks the whole model to be sent with the next step.
    fn start_from(&mut self, carried: Carried) {
        self.engine = Engine::new(&self.backend, carried);
        self.registry.changes = Changes::everything(&self.registry.model);
        self.registry.instances.lists.iter_mut().for_each(|list| list.changed = None);
        self.targets.settle(self.engine.steps());
        self.back_up_every(self.backup_interval);
        // Seed `latest`, so that non-blocking characters have a state to use after a restore.
        if self.steps() > 0 && self.watch != Watch::Nothing {
            self.engine.observe_start(|| self.watched_now());
        }
    }

    /// The back end that runs this world's steps.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// The world's settings.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Changes the settings from the next step on. Changing the gravity, solver or penalty contact, or turning sleep
    /// off, wakes every body.
    pub fn set_settings(&mut self, settings: Settings) -> Result<()> {
        settings.validate()?;
        check_solver(&settings, &self.backend)?;
        let bodies = || self.registry.model.bodies.iter();
        settings.penalty.iter().try_for_each(|penalty| penalty.check(bodies(), settings.substep()))?;
        let dynamics = |settings: &Settings| (settings.gravity, settings.solver, settings.penalty);
        if dynamics(&settings) != dynamics(&self.settings) || (self.settings.sleep && !settings.sleep) {
            self.wake_all();
        }
        self.settings = settings;
        Ok(())
    }

    /// The largest [`Penalty::stiffness`] that the substep can integrate for the lightest body, N/m.
    pub fn stiffest_penalty(&self) -> f32 {
        Penalty::stiffest(self.registry.model.bodies.iter(), self.settings.substep())
    }

    /// Checks that no new or changed body is too light for penalty contact. The others were checked earlier.
    fn check_new_bodies(&self) -> Result<()> {
        let Registry { model, changes, .. } = &self.registry;
        let bodies = || changes.bodies.iter().map(|&slot| &model.bodies[slot as usize]);
        self.settings.penalty.iter().try_for_each(|penalty| penalty.check(bodies(), self.settings.substep()))
    }

    /// Advances by [`Settings::time_step`]. On a GPU this queues the step and returns, once its kernels are compiled. It
    /// waits only to [shrink](Self::shrink_to_fit) the world.
    ///
    /// # Errors
    /// With a device: if the world has outgrown it, if it has failed or rejects a kernel, or while recorded steps are
    /// unsubmitted. With a direct solver: if an island is too large. With penalty contact: if a body is too light. No
    /// body has moved then, with two exceptions. A step that was queued before the device ran out of memory runs with
    /// the next step. A CPU world whose render upload fails has taken its step, as [`Stats::steps`] shows.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn step(&mut self) -> Result<()> {
        #[cfg(feature = "gpu")]
        if self.stage.is_some() {
            return self.step_and_publish();
        }
        self.check_new_bodies()?;
        self.get_ready(1)?;
        self.engine.step(&self.registry.model, &mut self.registry.changes, &self.settings)?;
        self.note_steps(1);
        self.engine.send()
    }

    /// The number of steps started. A GPU may not have finished them all.
    fn steps(&self) -> u64 {
        *self.engine.steps().end()
    }

    /// Updates the host's bookkeeping once the back end has accepted some steps.
    fn note_steps(&mut self, steps: u32) {
        if steps > 0 {
            self.registry.model.epoch += 1;
            self.targets.note_sent(self.engine.steps());
            self.read_event_buffers();
        }
    }

    /// Updates the step's host-side inputs after edits, and compiles the step's kernels.
    fn get_ready(&mut self, steps: u32) -> Result<()> {
        if steps > 0 {
            self.registry.sort_free_slots();
            self.shrink_if_sparse()?;
        }
        self.aim(steps);
        self.registry.update_statics();
        self.registry.update_structures();
        if self.watched.is_none() {
            let watched = self.watched_now();
            self.engine.watch((self.watch != Watch::Nothing).then(|| watched.clone()), self.wheel_span(&watched));
            self.watched = Some(watched);
        }
        #[cfg(feature = "gpu")]
        self.compile_for(steps)?;
        Ok(())
    }

    /// Blocks until every step so far has finished.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn wait(&self) -> Result<()> {
        self.engine.wait()
    }

    /// Reserves capacity for this many more bodies, and this many contacts in total.
    ///
    /// This is only a hint: buffers grow by themselves, and results are the same either way. A nonzero contact count
    /// replaces the GPU's guess of three per moving collider, for the bodies that exist at the next step.
    pub fn reserve(&mut self, bodies: usize, contacts: usize) {
        self.registry.reserve(bodies);
        self.engine.reserve(contacts);
    }

    /// The world's counts and timings. This never waits.
    pub fn stats(&self) -> Stats {
        Stats { bodies: self.registry.len(), ..self.engine.stats(&self.registry.model) }
    }
}

fn check_solver(settings: &Settings, backend: &Backend) -> Result<()> {
    settings.solver.filter(|_| backend.is_gpu()).map_or(Ok(()), |method| Err(Error::CpuOnly { solver: method.name() }))
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("backend", &self.backend)
            .field("bodies", &self.registry.len())
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
