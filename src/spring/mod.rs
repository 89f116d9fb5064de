//! Spring bones: chains and trees of bones that trail an animated parent, for hair, ropes and strips of cloth.
//!
//! They need no [`World`](crate::World). `docs/spring-bones.md` says how to tune them.
//!
//! ```
//! use std::time::Duration;
//! use tumble3d::spring::{ChainDesc, Collider, RigDesc, Springs, Transform, Tuning};
//! use tumble3d::{Backend, glam::Quat};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut desc = RigDesc::new();
//! let head = desc.add_node(None, Transform::at([0.0, 1.6, 0.0]));
//! let braid = desc.add_nodes(Some(head), [[0.0, -0.05, -0.1]; 5]);
//! let skull = desc.add_group([Collider::sphere([0.0; 3], 0.1).on_node(head)]);
//! let tuning = Tuning::new(0.01, 0.4, [0.0, -0.005, 0.0]).radius(0.02);
//! desc.add_chain(ChainDesc::new(braid.clone()).tuning(tuning).groups([skull]));
//!
//! let mut springs = Springs::on(&Backend::cpu());
//! let rig = springs.add(&desc)?;
//! for frame in 0..144 {
//!     springs.set_root(rig, [0.0, 0.0, 0.01 * frame as f32], Quat::IDENTITY)?;
//!     springs.update(Duration::from_secs(1) / 144)?;
//! }
//! assert!(springs.transforms(rig)?[braid.end - 1].tail.y < 1.3);
//! # Ok(()) }
//! ```

pub(crate) mod check;
mod collider;
mod cpu;
mod desc;
mod edits;
#[cfg(feature = "gpu")]
mod embed;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod model;
pub(crate) mod plan;
mod read;
mod records;
mod snapshot;
mod table;
mod timing;
mod tuning;

pub use crate::handle::RigHandle;
pub use collider::{Collider, ColliderShape, Mount};
pub use desc::{ChainDesc, ChainJoint, NodeDesc, RigDesc, Transform, Virtual};
#[cfg(feature = "gpu")]
pub use embed::BoneBuffer;
pub use read::SpringStats;
pub use records::BoneTransform;
pub use tuning::Tuning;

use crate::backend::Place;
use crate::{Backend, Clock, Result, limits};
use bytemuck::Zeroable;
use model::Model;
use plan::Plan;
use records::{BoneState, PassTime};
use std::{fmt, time::Duration};
use timing::Timing;

/// The fixed step rate, Hz. Drag and forces are given per step, so another rate would give another motion.
pub const STEPS_PER_SECOND: f32 = 60.0;
/// The maximum number of node slots in one set, over all its rigs.
const MAX_SLOTS: usize = 1 << 24;

/// WGSL for your own shaders: the struct `BoneTransform`, and functions to draw with it. It declares no binding.
///
/// ```wgsl
#[doc = include_str!("../../shaders/public/spring.wgsl")]
/// ```
pub const WGSL: &str = include_str!("../../shaders/public/spring.wgsl");

/// A set of rigs with spring bones, and the back end that simulates them.
///
/// Edits are validated first, so an error leaves the set unchanged. They take effect at the next update. On a GPU
/// neither edits nor updates wait for the device; reading transforms does.
#[doc(alias("jiggle bones", "dynamic bones"))]
pub struct Springs {
    backend: Backend,
    engine: Engine,
    model: Model,
    clock: Clock,
    steps: u64,
    /// The time at which the transforms were last evaluated.
    shown: PassTime,
    /// Created by the first call that needs the transform buffer.
    #[cfg(feature = "gpu")]
    output: Option<embed::DeviceOutput>,
}

enum Engine {
    Cpu(cpu::Cpu),
    #[cfg(feature = "gpu")]
    Gpu(Box<gpu::Gpu>),
}

impl Springs {
    /// An empty set on this back end.
    pub fn on(backend: &Backend) -> Self {
        Self::with(
            backend,
            Model { origin: crate::handle::Origin::unique(), ..Model::default() },
            Vec::new(),
            Vec::new(),
        )
    }

    /// `states` and `transforms` are indexed by node slot.
    fn with(backend: &Backend, model: Model, states: Vec<BoneState>, transforms: Vec<BoneTransform>) -> Self {
        let engine = match &backend.place {
            Place::Cpu(pool) => Engine::Cpu(cpu::Cpu::new(pool.clone(), &model, &states, transforms)),
            #[cfg(feature = "gpu")]
            Place::Gpu(context) => Engine::Gpu(Box::new(gpu::Gpu::new(context.clone(), states, transforms))),
        };
        Self {
            backend: backend.clone(),
            engine,
            model,
            clock: Clock::new(),
            steps: 0,
            shown: PassTime::shown(1.0, 1.0),
            #[cfg(feature = "gpu")]
            output: None,
        }
    }

    /// Copies the set and its motion to any back end, where the same back end continues identically. Waits for a GPU.
    pub fn copy_to(&self, backend: &Backend) -> Result<Self> {
        let (model, states, transforms) = self.export()?;
        Ok(Self {
            clock: self.clock.clone(),
            steps: self.steps,
            shown: self.shown,
            ..Self::with(backend, model, states, transforms)
        })
    }

    /// Collects the state that another back end needs to take over.
    fn export(&self) -> Result<(Model, Vec<BoneState>, Vec<BoneTransform>)> {
        let (mut model, transforms) = (self.model.clone(), self.all_transforms()?.to_vec());
        let states = match &self.engine {
            Engine::Cpu(cpu) => cpu.states(&model),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => gpu.states(&mut model, self.output.as_ref())?,
        };
        model.clear_changes();
        Ok((model, states, transforms))
    }

    /// Continues after a device failure, on the CPU or on a new device, with the same rigs and handles.
    ///
    /// The bones' motion is kept if it can still be read; otherwise the rigs start from rest in their current poses. It
    /// cannot be read while a recording is open, so submit or drop recordings first. The transform buffer is replaced.
    pub fn recover(&mut self, backend: &Backend) {
        *self = self.copy_to(backend).unwrap_or_else(|_| self.at_rest_on(backend));
    }

    /// Copies the set without reading the device, so every rig starts from rest.
    fn at_rest_on(&self, backend: &Backend) -> Self {
        let (mut model, slots) = (self.model.clone(), self.model.nodes.len());
        model.rigs.iter_mut().flatten().for_each(|rig| rig.motion.resets = 1);
        let mut copy =
            Self::with(&Backend::cpu(), model, vec![BoneState::zeroed(); slots], vec![BoneTransform::zeroed(); slots]);
        // Without a device neither call can fail. The first fills in the transforms.
        _ = copy.run(&Timing::still(self.shown));
        (copy.clock, copy.steps) = (self.clock.clone(), self.steps);
        copy.copy_to(backend).unwrap_or(copy)
    }

    /// The back end that runs the steps.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Adds a rig. It starts from rest in the pose that it has at the next update, so placing it first causes no sway.
    ///
    /// # Errors
    /// If the description is invalid (the error names the faulty part), or the set would exceed the device's limits.
    pub fn add(&mut self, desc: &RigDesc) -> Result<RigHandle> {
        let plan = Plan::of(desc).map_err(check::Fault::into_error)?;
        let slots = self.model.nodes.next_range(plan.nodes.len());
        check::at_most("the count of a set's nodes", slots.end as usize, MAX_SLOTS)?;
        #[cfg(feature = "gpu")]
        self.check_limits(&plan)?;
        let handle = self.model.insert(desc, &plan);
        let mut transforms = plan.transforms;
        transforms.resize(slots.len(), BoneTransform::zeroed());
        self.replace(handle.slot, slots.start, transforms);
        Ok(handle)
    }

    /// Removes a rig. A later rig may reuse its slots.
    pub fn remove(&mut self, rig: RigHandle) -> Result<()> {
        let slots = self.model.remove(rig)?;
        self.replace(rig.slot, slots.start, vec![BoneTransform::zeroed(); slots.len()]);
        Ok(())
    }

    /// Tells the back end that a rig was added or removed.
    fn replace(&mut self, rig: u32, first: u32, transforms: Vec<BoneTransform>) {
        match &mut self.engine {
            Engine::Cpu(cpu) => cpu.replace(&self.model, rig, first, &transforms),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => gpu.patch(first, transforms),
        }
    }

    /// Advances by one frame's time, over which each node moves linearly to the pose that it was last given.
    ///
    /// This takes the steps that are due, at most 4, and drops the remaining time. The transforms show the given poses,
    /// with the swing interpolated between the last two steps. So the motion is the same at any frame rate.
    ///
    /// # Errors
    /// Only with a device: when it has failed, or while a recording is unsubmitted. An update that runs out of memory
    /// counts as a recording that was dropped, so do not repeat it.
    pub fn update(&mut self, frame: Duration) -> Result<()> {
        self.run(&Timing::of_frame(self.clock.clone(), frame))
    }

    /// Takes exactly one step to the given poses, and shows its result. Use it in place of [`update`](Self::update) if
    /// your program has its own fixed 60 Hz loop.
    pub fn step(&mut self) -> Result<()> {
        self.run(&Timing::of_step())
    }

    /// After [`step`](Self::step), interpolates between the previous step (0) and the latest (1), as [`Clock::blend`]
    /// does for bodies. Only the transforms change.
    pub fn show(&mut self, blend: f32) -> Result<()> {
        limits::in_range("the blend", blend, 0.0..=1.0)?;
        self.run(&Timing::still(PassTime::shown(blend, blend)))
    }

    /// [`follow`](Self::follow)s a world and advances by its time step. The set first moves to the world's back end.
    pub fn keep_up_with(&mut self, world: &crate::World) -> Result<()> {
        if !self.backend.is(world.backend()) && !self.backend.stands_in_for(world.backend()) {
            match self.backend.is_lost() {
                true => self.recover(world.backend()),
                false => *self = self.copy_to(world.backend())?,
            }
        }
        self.follow(world)?;
        match world.settings().time_step {
            step if step == 1.0 / STEPS_PER_SECOND => self.step(),
            step => self.update(Duration::from_secs_f32(step)),
        }
    }

    fn run(&mut self, timing: &Timing) -> Result<()> {
        #[cfg(feature = "gpu")]
        self.compile()?;
        #[cfg(feature = "gpu")]
        if self.output.is_some() || self.backend.is_gpu() {
            return self.run_and_submit(timing);
        }
        self.begin(timing);
        match &mut self.engine {
            Engine::Cpu(cpu) => cpu.run(&self.model, timing),
            #[cfg(feature = "gpu")]
            Engine::Gpu(_) => unreachable!("a GPU's passes are recorded"),
        }
        self.model.clear_changes();
        Ok(())
    }

    /// Commits the update on the host. From here on it counts as taken, even if it fails.
    fn begin(&mut self, timing: &Timing) {
        if let Some(clock) = &timing.clock {
            self.clock = clock.clone();
        }
        if timing.advances {
            self.model.advance();
        }
        self.model.post_motions(timing.steps > 0, timing.unstepped());
        (self.steps, self.shown) = (self.steps + u64::from(timing.steps), timing.shown);
    }
}

/// Calls [`copy_to`](Springs::copy_to) with the same back end. If the device cannot be read, the copy starts from rest.
impl Clone for Springs {
    fn clone(&self) -> Self {
        self.copy_to(&self.backend).unwrap_or_else(|_| self.at_rest_on(&self.backend))
    }
}

impl fmt::Debug for Springs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Springs").field("backend", &self.backend).field("stats", &self.stats()).finish_non_exhaustive()
    }
}
