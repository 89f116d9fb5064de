//! The GPU back end. The state stays on the device: edits are uploaded, and a few counts are read back.

mod access;
mod backlog;
mod backup;
pub mod buffers;
pub mod capacity;
mod compiler;
mod constraints;
mod context;
mod edits;
mod event_buffers;
mod forecast;
mod jobs;
pub mod layout;
mod module;
mod phases;
mod pipeline_cache;
mod readback;
mod recorder;
mod report;
mod runner;
#[cfg(test)]
mod shortage;
mod source;
mod stage;
mod ticket;
mod timer;
mod traffic;

pub use access::{Access, dispatch};
pub use compiler::{Compiler, MODULE_COUNT, ModuleDesc, Need, STEP_MODULE};
pub use context::Context;
pub use jobs::Step;
pub use layout::WORKGROUP;
pub use module::{CompiledKernel, Module};
pub use readback::Readback;
pub(crate) use source::shaders;
pub use source::{Resource, Source};
pub use stage::{InstanceBuffer, RenderBuffers, RenderStage, fitted, next_generation};
pub use ticket::{Recorded, Ticket};

use crate::state::{Adjacency, BEGIN_REPORTED, Carried, Changes, Edit, Manifold, Model, Motion, Pose, StepEvents};
use crate::{BodyHandle, BodyState, Error, Observation, Result, Settings, Stats};
use capacity::{Capacity, MAX_HINTED_GROUPS};
use edits::{MovingLists, Packer};
use std::{ops::Range, ops::RangeInclusive, sync::Arc};
use {buffers::Name, jobs::Job, report::Watched, runner::Runner};

/// The per-body buffers of a `Motion`, the most needed first.
const MOTION: [Name; 5] = [Name::Poses, Name::Velocities, Name::Previous, Name::Forces, Name::SleepTests];
/// A download's round trip takes about as long as copying the states of this many bodies, 1.25 MiB.
const BODIES_PER_ROUND_TRIP: u64 = 16_384;

pub struct Gpu {
    runner: Runner,
    /// Whether the initial state has been uploaded. Until then it is in the runner's backup.
    is_loaded: bool,
    /// Edits that no job has taken yet.
    pending: Vec<(u32, Edit)>,
    /// The motion with the pending edits, cached from a read until the next job. Only its poses and velocities are
    /// always valid: see `has_caches` and `reads_previous`.
    mirror: Option<Motion>,
    /// Whether the mirror has the constraint caches, which few reads need.
    has_caches: bool,
    /// Whether the mirror includes the previous poses. It stays set, so that a frame's reads share one download.
    reads_previous: bool,
    /// The manifolds, cached from a read until the next job.
    manifolds: Option<Vec<Manifold>>,
    adjacency: Option<Adjacency>,
    /// The number of bodies that have been downloaded one at a time since the last job.
    single_reads: u64,
    watched: Option<Watched>,
    /// The moving lists as they will be on the device after the queued jobs.
    moving_lists: MovingLists,
    /// How many moving colliders the contact count given to `reserve` covers. `None` from that call to the next step.
    hinted_colliders: Option<u64>,
}

impl Gpu {
    pub fn new(context: Arc<Context>, mut carried: Carried) -> Self {
        let event_buffers = std::mem::take(&mut carried.event_buffers);
        let reporting = carried.manifolds.iter().any(|manifold| manifold.state & BEGIN_REPORTED != 0);
        let mut runner = Runner::new(context, carried);
        (runner.event_buffers.arrived, runner.reporting) = (event_buffers, reporting);
        Self {
            runner,
            is_loaded: false,
            pending: Vec::new(),
            mirror: None,
            has_caches: false,
            reads_previous: false,
            manifolds: None,
            adjacency: None,
            single_reads: 0,
            watched: None,
            moving_lists: MovingLists::default(),
            hinted_colliders: Some(0),
        }
    }

    pub fn edit(&mut self, slot: u32, edit: Edit) {
        if let Some(mirror) = &mut self.mirror {
            mirror.apply(slot, &edit);
        }
        self.pending.push((slot, edit));
    }

    /// Submits the queued jobs. After an error they are still queued.
    pub fn send(&mut self) -> Result<()> {
        self.runner.send()
    }

    /// Queues the edits and some steps, of which the first applies the host's forces. An error queues nothing.
    pub fn add_steps(
        &mut self,
        model: &Model,
        changes: &mut Changes,
        settings: &Settings,
        steps: u32,
        forces: Vec<wgpu::Buffer>,
    ) -> Result<()> {
        let step = Step::new(model, *settings);
        let mut packer = self.packer();
        let packed = packer.model(model, changes, &self.moving_lists);
        let mut jobs = self.edit_jobs(packer);
        if let Some(last) = jobs.last_mut().filter(|_| steps > 0) {
            (last.step, last.forces) = (Some(step), forces);
        }
        jobs.extend((1..steps).map(|_| Job { step: Some(step), ..Job::default() }));
        let Step { bodies, colliders, moving_colliders, features, .. } = step;
        if moving_colliders > *self.hinted_colliders.get_or_insert(moving_colliders) {
            self.runner.request(Capacity::guess(moving_colliders));
        }
        let extras = (features.rolling + features.capped > 0 || settings.penalty.is_some()).into();
        let need = Capacity { bodies, colliders, bouncy: (features.bouncy > 0).into(), extras, ..packed.capacity };
        self.queue(jobs, need, self.watched.clone())?;
        self.moving_lists = packed.moving_lists.unwrap_or_else(|| std::mem::take(&mut self.moving_lists));
        changes.clear();
        Ok(())
    }

    /// Records the queued jobs into a host's encoder, followed by a pass that fills its pose and wheel buffers.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        token: &Recorded,
        drawn: &RenderBuffers,
        origin: &Pose,
    ) -> Result<()> {
        self.runner.recorder.render_origin = [origin.position, origin.residual];
        self.runner.record(encoder, token.ticket(), [drawn.poses.clone(), drawn.wheels.buffer.clone()])
    }

    /// Tells the runner that the world itself has submitted the last recording.
    pub fn note_submission(&mut self, submission: wgpu::SubmissionIndex) {
        self.runner.note_submission(submission);
    }

    fn packer(&self) -> Packer {
        Packer::new(Capacity::at_limit(self.runner.access.limit).edits)
    }

    /// Makes one or more jobs from the packer's contents and the pending edits.
    fn edit_jobs(&self, mut packer: Packer) -> Vec<Job> {
        packer.motion(&self.pending);
        packer.finish().into_iter().map(|edit_batch| Job { edit_batch, ..Job::default() }).collect()
    }

    /// Gives the runner jobs that hold the pending edits. After an error the edits are still pending.
    fn queue(&mut self, jobs: Vec<Job>, need: Capacity, watched: Option<Watched>) -> Result<()> {
        if !self.is_loaded {
            self.runner.request(need);
            self.runner.load()?;
            self.is_loaded = true;
        }
        self.runner.add(jobs, &mut self.pending, need, watched)?;
        (self.mirror, self.has_caches, self.manifolds) = (None, false, None);
        (self.adjacency, self.single_reads) = (None, 0);
        Ok(())
    }

    /// The buffers to bind from now on. Their contents are current once all queued work has been recorded.
    pub fn buffers(&self) -> &buffers::Buffers {
        &self.runner.recorder.buffers
    }

    pub fn watch(&mut self, bodies: Option<Arc<[BodyHandle]>>, wheels: Range<u32>) {
        self.watched = bodies.map(|bodies| Watched::new(bodies, wheels));
        self.runner.latest.take_if(|_| self.watched.is_none());
    }

    /// Seeds [`latest`](Self::latest) with these bodies from the initial state.
    pub fn observe_start(&mut self, bodies: Arc<[BodyHandle]>) {
        self.runner.latest = Some(self.runner.backup.carried.motion.observe(bodies));
    }

    pub fn last_job(&self) -> u32 {
        self.runner.last_job()
    }

    pub fn steps(&self) -> RangeInclusive<u64> {
        self.runner.steps()
    }

    pub fn latest(&mut self) -> Option<Observation> {
        self.runner.poll_and_resend();
        self.runner.latest.clone()
    }

    pub fn wait(&mut self) -> Result<()> {
        self.runner.wait()
    }

    pub fn motion(&mut self) -> Result<&Motion> {
        let mirror = match self.mirror.take() {
            Some(mirror) => mirror,
            None => self.download(false).map(|motion| self.edited(motion))?,
        };
        Ok(self.mirror.insert(mirror))
    }

    /// Downloads only this body, until the round trips for that have cost as much as the whole mirror would.
    pub fn state(&mut self, slot: u32) -> Result<BodyState> {
        let (bodies, own) = (self.runner.bodies(), u64::from(slot));
        if self.mirror.is_some()
            || !self.is_loaded
            || own >= bodies
            || self.single_reads >= bodies / BODIES_PER_ROUND_TRIP
        {
            return Ok(self.motion()?.state(slot));
        }
        let mut motion = self.download_range(2, own..own + 1)?;
        self.pending.iter().filter(|it| it.0 == slot).for_each(|(_, edit)| motion.apply(0, edit));
        self.single_reads += 1;
        Ok(motion.state(0))
    }

    pub fn motion_with_caches(&mut self) -> Result<&Motion> {
        self.motion()?;
        if let Some(mirror) = self.mirror.as_mut().filter(|_| !self.has_caches && self.is_loaded) {
            mirror.caches = self.runner.download_caches()?;
            self.has_caches = true;
        }
        self.motion()
    }

    pub fn motion_with_previous(&mut self) -> Result<&Motion> {
        if !self.reads_previous {
            (self.mirror, self.has_caches, self.reads_previous) = (None, false, true);
        }
        self.motion()
    }

    /// Downloads the `whole` motion, or else only what the mirror needs, with zeros for the other arrays.
    fn download(&mut self, whole: bool) -> Result<Motion> {
        if !self.is_loaded {
            return Ok(self.runner.backup.carried.motion.clone());
        }
        let count = if whole { MOTION.len() } else { 2 + usize::from(self.reads_previous) };
        let motion = self.download_range(count, 0..self.runner.bodies())?;
        Ok(Motion { caches: if whole { self.runner.download_caches()? } else { Default::default() }, ..motion })
    }

    /// Downloads some bodies' records from the first `count` buffers of `MOTION`, with zeros for the other arrays.
    fn download_range(&mut self, count: usize, bodies: Range<u64>) -> Result<Motion> {
        let arrays = self.runner.download_bodies(&MOTION[..count], bodies)?;
        Ok(Motion {
            poses: cast_or_zeros(&arrays, 0),
            velocities: cast_or_zeros(&arrays, 1),
            previous: cast_or_zeros(&arrays, 2),
            forces: cast_or_zeros(&arrays, 3),
            sleep_tests: cast_or_zeros(&arrays, 4),
            steps: self.runner.stats().steps,
            caches: Default::default(),
        })
    }

    fn edited(&self, mut motion: Motion) -> Motion {
        self.pending.iter().for_each(|(slot, edit)| motion.apply(*slot, edit));
        motion
    }

    pub fn manifolds(&mut self) -> Result<&[Manifold]> {
        if !self.is_loaded {
            return Ok(&self.runner.backup.carried.manifolds);
        }
        let manifolds = self.manifolds.take().map_or_else(|| self.runner.download_manifolds(), Ok)?;
        Ok(self.manifolds.insert(manifolds))
    }

    pub fn manifolds_of(&mut self, body: u32) -> Result<impl Iterator<Item = &Manifold>> {
        self.manifolds()?;
        let manifolds =
            self.manifolds.as_ref().filter(|_| self.is_loaded).unwrap_or(&self.runner.backup.carried.manifolds);
        let adjacency = self.adjacency.get_or_insert_with(|| Adjacency::new([&manifolds[..]].into_iter()));
        Ok(adjacency.of(body).map(|[_, index]| &manifolds[index]))
    }

    pub fn poll(&mut self) {
        self.runner.poll_and_resend();
    }

    pub fn take_event_buffers(&mut self) -> (Vec<StepEvents>, u64, Option<u64>) {
        self.runner.take_event_buffers()
    }

    pub fn carried(&mut self) -> Result<Carried> {
        self.runner.wait()?;
        // Let the device apply pending impulses: it rounds in its own way, and a copy must match this world exactly.
        let is_rounded = |(_, edit): &(u32, Edit)| matches!(edit, Edit::Force(_) | Edit::Impulse(_) | Edit::Aim(..));
        let compiler = &self.runner.recorder.context.compiler;
        if self.pending.iter().any(is_rounded) && compiler.compile(Need::Jobs(None)).is_ok() {
            let bodies = self.pending.iter().map(|&(slot, _)| u64::from(slot) + 1).max().unwrap_or(0);
            match self.queue(self.edit_jobs(self.packer()), Capacity { bodies, ..Capacity::default() }, None) {
                // Apply them on the host instead: a world that has outgrown its device must be able to leave it.
                Ok(()) | Err(Error::DeviceLimit { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let mut carried = self.download_all()?;
        self.runner.backup.carried = carried.clone();
        carried.event_buffers = self.runner.event_buffers.arrived.clone();
        Ok(Carried { motion: self.edited(carried.motion), ..carried })
    }

    /// The whole state, without the pending edits or any events.
    fn download_all(&mut self) -> Result<Carried> {
        Ok(Carried { motion: self.download(true)?, manifolds: self.manifolds()?.to_vec(), event_buffers: Vec::new() })
    }

    /// Reads the state with the pending edits, before compiling. This is part of that stall, so it counts as no wait.
    pub fn read_before_compiling(&mut self) -> Result<Carried> {
        if self.runner.has_unsubmitted() {
            return Err(Error::Unsubmitted);
        }
        let waits = self.runner.stats.waits;
        let read = if self.is_loaded { self.runner.wait() } else { Ok(()) }.and_then(|()| self.download_all());
        self.runner.stats.waits = waits;
        read.map(|carried| Carried { motion: self.edited(carried.motion), ..carried })
    }

    /// Makes the state from `read_before_compiling` the backup, once the device is lost.
    pub fn keep_as_backup(&mut self, carried: Carried) {
        self.runner.backup.carried = carried;
        self.pending.clear();
    }

    /// Returns the backup, with every lasting edit since applied. It needs nothing from the device.
    pub fn fall_back(&self) -> Carried {
        let mut carried = self.runner.fall_back();
        backup::apply_lasting(&mut carried.motion, &self.pending);
        carried
    }

    pub fn time_kernels(&mut self, on: bool) {
        self.runner.recorder.time_kernels(on);
    }

    pub fn back_up_every(&mut self, steps: u32) {
        self.runner.backup.interval = steps;
    }

    pub fn backup_step(&mut self) -> u64 {
        self.runner.poll_and_resend();
        self.runner.backup.carried.motion.steps
    }

    pub fn reserve(&mut self, contacts: usize) {
        let contacts = contacts.min(u32::MAX as usize) as u64;
        self.hinted_colliders = self.hinted_colliders.filter(|_| contacts == 0);
        let high_degree = (2 * contacts / u64::from(layout::HIGH_DEGREE)).min(MAX_HINTED_GROUPS);
        let overflow_tasks = (contacts / u64::from(layout::OVERFLOW_SLICE)).min(MAX_HINTED_GROUPS);
        // A pile has about two pairs for each contact, and may renew every manifold in a step.
        let hint = Capacity { pairs: 2 * contacts, contacts, manifolds: 2 * contacts, ..Capacity::default() };
        self.runner.request(Capacity { high_degree, overflow_tasks, ..hint });
    }

    pub fn stats(&mut self) -> Stats {
        self.runner.stats()
    }
}

/// One of the downloaded arrays as records of `T`, or zeros if it was not downloaded.
fn cast_or_zeros<T: bytemuck::Pod>(arrays: &[Vec<u8>], index: usize) -> Vec<T> {
    arrays.get(index).map_or_else(
        || vec![T::zeroed(); arrays[0].len() / size_of::<Pose>()],
        |array| bytemuck::pod_collect_to_vec(array),
    )
}
