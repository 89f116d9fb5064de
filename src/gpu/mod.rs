//! The GPU back end. State stays on the device: edits go up, and a few counts come back.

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
#[cfg(test)]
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
pub use stage::{InstanceBuffer, RenderBuffers, Stage, fitted, next_generation};
pub use ticket::{Recorded, Ticket};

use crate::state::{BEGIN_REPORTED, Carried, Changes, Edit, Manifold, Model, Motion, Spatial, StepEvents};
use crate::{BodyHandle, Error, Observation, Result, Settings, Stats};
use buffers::Name;
use capacity::Capacity;
use edits::{Packer, Rosters};
use jobs::Job;
use report::Watched;
use runner::Runner;
use std::{ops::RangeInclusive, sync::Arc};

pub struct Gpu {
    runner: Runner,
    /// Whether the device has been given the state to start from, which is the runner's backup until then.
    is_loaded: bool,
    /// Edits that no job has taken yet.
    pending: Vec<(u32, Edit)>,
    /// The host's copy of the motion with those edits, from a read until the next job. Its forces and anchors are not kept up.
    mirror: Option<Motion>,
    /// Whether it has the strains and the treads, which few reads need.
    has_caches: bool,
    /// The same for the manifolds.
    manifolds: Option<Vec<Manifold>>,
    watched: Watched,
    /// The moving bodies and the moving colliders, as the queued jobs leave them on the device.
    rosters: Rosters,
    /// The moving colliders that a caller's count of contacts stands for. `None` from that call until the next step.
    counted: Option<u64>,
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
            manifolds: None,
            watched: Watched::default(),
            rosters: Rosters::default(),
            counted: Some(0),
        }
    }

    pub fn edit(&mut self, slot: u32, edit: Edit) {
        if let Some(mirror) = &mut self.mirror {
            mirror.apply(slot, &edit);
        }
        self.pending.push((slot, edit));
    }

    /// Submits what has been queued. After an error it is still queued.
    pub fn send(&mut self) -> Result<()> {
        self.runner.send()
    }

    /// Queues the edits and some steps, of which the first takes a host's forces. After an error nothing was queued.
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
        let lists = packer.model(model, changes, &self.rosters);
        let mut jobs = self.edit_jobs(packer);
        if let Some(last) = jobs.last_mut().filter(|_| steps > 0) {
            (last.step, last.forces) = (Some(step), forces);
        }
        jobs.extend((1..steps).map(|_| Job { step: Some(step), ..Job::default() }));
        let Step { bodies, colliders, moving_colliders, features, .. } = step;
        if moving_colliders > *self.counted.get_or_insert(moving_colliders) {
            self.runner.wish(Capacity::guess(moving_colliders));
        }
        let (bouncy, extras) =
            ((features.bouncy > 0).into(), (features.rolling > 0 || settings.penalty.is_some()).into());
        let need = Capacity { bodies, colliders, bouncy, extras, ..lists.capacity };
        self.queue(jobs, need, Some(self.watched.clone()))?;
        self.rosters = lists.rosters.unwrap_or_else(|| std::mem::take(&mut self.rosters));
        changes.clear();
        Ok(())
    }

    /// Records what has been queued into a host's encoder, and then fills its pose buffer.
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder, token: &Recorded, poses: &wgpu::Buffer) -> Result<()> {
        self.runner.record(encoder, token.ticket(), poses)
    }

    fn packer(&self) -> Packer {
        Packer::new(Capacity::most(self.runner.access.limit).edits)
    }

    /// One job or more, with what is in the packer and the pending edits.
    fn edit_jobs(&self, mut packer: Packer) -> Vec<Job> {
        packer.motion(&self.pending);
        packer.finish().into_iter().map(|edit_batch| Job { edit_batch, ..Job::default() }).collect()
    }

    /// Hands over jobs that hold the pending edits, or after an error keeps those.
    fn queue(&mut self, jobs: Vec<Job>, need: Capacity, watched: Option<Watched>) -> Result<()> {
        if !self.is_loaded {
            self.runner.wish(need);
            self.runner.load()?;
            self.is_loaded = true;
        }
        self.runner.add(jobs, &mut self.pending, need, watched)?;
        (self.mirror, self.has_caches, self.manifolds) = (None, false, None);
        Ok(())
    }

    /// The buffers as they are bound from now on. Their contents follow once all that is queued has been recorded.
    pub fn buffers(&self) -> &buffers::Buffers {
        self.runner.buffers()
    }

    pub fn watch(&mut self, bodies: Arc<[BodyHandle]>) {
        self.watched = Watched::new(bodies);
    }

    /// Gives [`latest`](Self::latest) these bodies as they are in the state that it starts from.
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
        self.runner.latest()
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

    pub fn motion_with_caches(&mut self) -> Result<&Motion> {
        self.motion()?;
        if let Some(mirror) = self.mirror.as_mut().filter(|_| !self.has_caches && self.is_loaded) {
            mirror.caches = self.runner.download_caches()?;
            self.has_caches = true;
        }
        self.motion()
    }

    fn download(&mut self, whole: bool) -> Result<Motion> {
        Ok(match self.is_loaded {
            false => self.runner.backup.carried.motion.clone(),
            true => {
                // A pose has the size of a velocity, so all come in one trip.
                let names = [Name::Poses, Name::Previous, Name::Velocities];
                let [poses, previous, velocities]: [Vec<Spatial>; 3] = self.runner.download_bodies(names)?;
                let [forces, sleep_tests] = if whole {
                    self.runner.download_bodies([Name::Forces, Name::SleepTests])?
                } else {
                    [(); 2].map(|()| vec![Spatial::ZERO; velocities.len()])
                };
                let [poses, previous] = [poses, previous].map(|poses| bytemuck::pod_collect_to_vec(&poses));
                let (velocities, steps) = (bytemuck::pod_collect_to_vec(&velocities), self.runner.stats().steps);
                let caches = if whole { self.runner.download_caches()? } else { Default::default() };
                let sleep_tests = bytemuck::pod_collect_to_vec(&sleep_tests);
                Motion { poses, previous, velocities, forces, sleep_tests, caches, steps }
            }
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

    pub fn poll(&mut self) {
        self.runner.poll_and_resend();
    }

    pub fn take_event_buffers(&mut self) -> (Vec<StepEvents>, Option<u64>) {
        self.runner.take_event_buffers()
    }

    pub fn carried(&mut self) -> Result<Carried> {
        self.runner.wait()?;
        // The device rounds a push in its own way, and a copy has to go on exactly as this world does.
        let has_impulses =
            self.pending.iter().any(|(_, edit)| matches!(edit, Edit::Force(_) | Edit::Impulse(_) | Edit::Aim(..)));
        if has_impulses && self.runner.compiler().compile(Need::Jobs(None)).is_ok() {
            let bodies = self.pending.iter().map(|&(slot, _)| u64::from(slot) + 1).max().unwrap_or(0);
            match self.queue(self.edit_jobs(self.packer()), Capacity { bodies, ..Capacity::default() }, None) {
                // The host applies them then. A world that has outgrown its device must be able to leave it.
                Ok(()) | Err(Error::DeviceLimit { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let (motion, manifolds) = (self.download(true)?, self.manifolds()?.to_vec());
        self.runner.backup.carried =
            Carried { motion: motion.clone(), manifolds: manifolds.clone(), event_buffers: Vec::new() };
        Ok(Carried { motion: self.edited(motion), manifolds, event_buffers: self.runner.event_buffers.arrived.clone() })
    }

    /// The state with the pending edits, from before a compilation. This is part of that stall, and so counts as no wait.
    pub fn read_before_compiling(&mut self) -> Result<Carried> {
        let waits = self.runner.stats.waits;
        let motion = if self.is_loaded { self.runner.wait() } else { Ok(()) }.and_then(|()| self.download(true));
        let read = motion.and_then(|motion| Ok((motion, self.manifolds()?.to_vec())));
        self.runner.stats.waits = waits;
        read.map(|(motion, manifolds)| Carried { motion: self.edited(motion), manifolds, event_buffers: Vec::new() })
    }

    /// Makes that state the backup, once the device is lost.
    pub fn keep_as_backup(&mut self, carried: Carried) {
        self.runner.backup.carried = carried;
        self.pending.clear();
    }

    /// The backup, with what lasts of every edit since. It needs nothing from the device.
    pub fn fall_back(&self) -> Carried {
        let mut carried = self.runner.fall_back();
        backup::amend(&mut carried.motion, &self.pending);
        carried
    }

    pub fn time_kernels(&mut self, on: bool) {
        self.runner.time_kernels(on);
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
        self.counted = self.counted.filter(|_| contacts == 0);
        let (high_degree, overflow_tasks) =
            (2 * contacts / u64::from(layout::HIGH_DEGREE), contacts / u64::from(layout::PIECE));
        let (high_degree, overflow_tasks) =
            (high_degree.min(capacity::HINTED_GROUPS), overflow_tasks.min(capacity::HINTED_GROUPS));
        // A pile has about two pairs for each contact, and may renew every manifold in a step.
        self.runner.wish(Capacity {
            pairs: 2 * contacts,
            contacts,
            manifolds: 2 * contacts,
            high_degree,
            overflow_tasks,
            ..Capacity::default()
        });
    }

    pub fn stats(&mut self) -> Stats {
        self.runner.stats()
    }
}
