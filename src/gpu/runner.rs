//! Drives the device: submits jobs, reads their reports, grows the buffers, and replays jobs that overflowed.

use super::access::{Access, failure};
use super::backup::{Backup, MAX_REFRESHES, Refresh, apply_lasting};
use super::constraints::{self, contact::MANIFOLDS};
use super::forecast::Forecast;
use super::report::{Readings, Report, Summary, Watched};
use super::{Context, Readback, Ticket, backlog::Backlog, buffers::Name, capacity::Capacity};
use super::{event_buffers::EventBuffers, jobs::Job, layout::Status, recorder::Recorder, timer::Times};
use crate::state::{Caches, Carried, Edit, Manifold, StepEvents};
use crate::{Error, Observation, Result, Stats};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use std::{collections::VecDeque, ops::Range, ops::RangeInclusive, sync::Arc};

/// The maximum submissions in flight before the host waits, since it keeps the inputs of each.
const MAX_AHEAD: usize = 16;
/// The maximum number of older jobs that go into a host's encoder with the new ones: a few frames' worth.
const MAX_CARRIED_OVER: usize = 3;
/// A host may put any number of recordings into one submission, and paces itself. These only bound their memory.
const MAX_RECORDINGS: usize = 256;
const MAX_RECORDED_BYTES: u64 = 256 << 20;

pub struct Runner {
    pub access: Access,
    pub recorder: Recorder,
    jobs: Backlog<Job>,
    in_flight: VecDeque<Recording>,
    /// How often the jobs have been rewound.
    rewinds: u64,
    /// The device's status when a job last had to be replayed.
    stopped: Option<Status>,
    /// The capacity that the buffers must have, and the capacity that they should have if the device allows.
    need: Capacity,
    desired: Capacity,
    /// The counts of the last reported step.
    found: Capacity,
    forecast: Forecast,
    /// An error for the next fallible call to return.
    error: Option<Error>,
    /// The number of manifolds on the device, as of the last report.
    manifolds: u64,
    /// Whether the last finished job was a step that moved no body.
    asleep: bool,
    pub event_buffers: EventBuffers,
    /// Whether steps get event buffers. It stays set, since contacts that have begun will report their ends.
    pub reporting: bool,
    pub backup: Backup,
    pub latest: Option<Observation>,
    pub stats: Stats,
}

/// One recording of jobs, whose report has not been read yet.
struct Recording {
    report: Report,
    refresh: Option<Refresh>,
    /// The runner's `rewinds` when this was recorded. After another rewind, a stop that it reports is already handled.
    rewinds: u64,
    /// `None` if the runner submitted the encoder itself.
    ticket: Option<Ticket>,
}

impl Recording {
    fn has_arrived(&self) -> bool {
        self.report.readback.is_settled() && self.refresh.iter().all(Refresh::is_settled) && !self.is_dropped()
    }

    fn wait(&self, access: &Access) -> Result<()> {
        self.report.readback.wait(access)?;
        self.refresh.iter().try_for_each(|refresh| refresh.wait(access))
    }

    fn is_unsubmitted(&self) -> bool {
        self.ticket.as_ref().is_some_and(Ticket::is_open)
    }

    fn is_dropped(&self) -> bool {
        self.ticket.as_ref().is_some_and(Ticket::is_dropped)
    }
}

impl Runner {
    /// `carried` is the initial state, which [`load`](Self::load) uploads.
    pub fn new(context: Arc<Context>, carried: Carried) -> Self {
        Self {
            access: context.access.clone(),
            recorder: Recorder::new(context),
            jobs: Backlog::default(),
            in_flight: VecDeque::new(),
            rewinds: 0,
            stopped: None,
            need: Capacity::default(),
            desired: Capacity::default(),
            found: Capacity::default(),
            forecast: Forecast::default(),
            error: None,
            manifolds: 0,
            asleep: false,
            event_buffers: EventBuffers::default(),
            reporting: false,
            latest: None,
            stats: Stats { steps: carried.motion.steps, ..Stats::default() },
            backup: Backup { carried, ..Backup::default() },
        }
    }

    /// The number of the newest job.
    pub fn last_job(&self) -> u32 {
        self.jobs.last()
    }

    /// The step count, from the steps known to have finished to all that have been queued and not dropped.
    pub fn steps(&self) -> RangeInclusive<u64> {
        self.stats.steps..=self.stats.steps + self.jobs.iter().filter(|job| job.step.is_some()).count() as u64
    }

    /// Asks for more capacity from the next job on, as far as the device allows.
    pub fn request(&mut self, desired: Capacity) {
        self.desired = self.desired.max(desired);
    }

    /// Grows the buffers. An error changes nothing.
    fn reserve_for(&mut self, need: Capacity) -> Result<()> {
        let (current, need) = (self.recorder.buffers.capacity, self.need.max(need));
        let roomy = current.grown(need, self.desired, Capacity::at_limit(self.access.limit));
        self.recorder.resize(roomy).or_else(|_| self.recorder.resize(current.max(need)))?;
        (self.need, self.desired) = (need, Capacity::default());
        Ok(())
    }

    /// Uploads the initial state. Call it before adding any job.
    pub fn load(&mut self) -> Result<()> {
        let Carried { motion, manifolds, .. } = &self.backup.carried;
        self.manifolds = manifolds.len() as u64;
        let last = manifolds.iter().map(Manifold::last_refinement).fold(0, u32::max);
        self.forecast.note_passes(last + u32::from(last > 0), 0);
        let slots = motion.caches.slots();
        let (bodies, contacts) = (motion.poses.len() as u64, self.manifolds);
        self.reserve_for(Capacity { bodies, slots, contacts, manifolds: contacts, ..Capacity::default() })?;
        let Carried { motion, manifolds, .. } = &self.backup.carried;
        let status = Status { manifolds: self.manifolds as u32, steps: motion.steps as u32, ..Status::zeroed() };
        let contents: [(Name, &[u8]); 7] = [
            (Name::Status, bytes_of(&status)),
            (Name::Poses, cast_slice(&motion.poses)),
            (Name::Previous, cast_slice(&motion.previous)),
            (Name::Velocities, cast_slice(&motion.velocities)),
            (Name::Forces, cast_slice(&motion.forces)),
            (Name::SleepTests, cast_slice(&motion.sleep_tests)),
            (MANIFOLDS, cast_slice(manifolds)),
        ];
        let caches = constraints::caches().map(|(kind, name)| (name, kind.caches(&motion.caches)));
        // Avoid `write_buffer`, which loses the device when it runs out of memory.
        let mut encoder = self.access.encoder()?;
        for (name, bytes) in contents.into_iter().chain(caches).filter(|(_, bytes)| !bytes.is_empty()) {
            let upload = self.access.upload(bytes)?;
            encoder.copy_buffer_to_buffer(&upload, 0, self.recorder.buffers.get(name), 0, upload.size());
        }
        // Buffers from an earlier failed load hold nothing, so they need no moves.
        self.recorder.buffers.moves = Backlog::default();
        self.access.submit(encoder).map(drop)
    }

    /// Queues jobs that apply `edits`, and after which the `watched` bodies are read back. An error queues nothing, and
    /// leaves `edits` as it was.
    pub fn add(
        &mut self,
        mut jobs: Vec<Job>,
        edits: &mut Vec<(u32, Edit)>,
        need: Capacity,
        watched: Option<Watched>,
    ) -> Result<()> {
        self.keep_up()?;
        self.reserve_for(Capacity { edits: jobs.iter().map(|job| job.edit_batch.len()).max().unwrap_or(0), ..need })?;
        let idle = self.asleep && !self.jobs.iter().chain(&jobs).any(Job::may_wake);
        for job in &mut jobs {
            let sources = job.step.map(|step| {
                (step.features.reporting + step.features.breakable) as u64 + u64::from(step.features.tracks_moves)
            });
            self.reporting |= sources.is_some_and(|count| count > 0);
            let sources = sources.filter(|_| self.reporting && !idle);
            job.event_buffer = sources.map(|count| self.event_buffers.buffer(&self.access, count)).transpose()?;
            job.idle = idle;
        }
        jobs.last_mut().into_iter().for_each(|job| job.edits = std::mem::take(edits));
        self.backup.age += jobs.iter().filter(|job| job.step.is_some()).count() as u64;
        jobs.into_iter().for_each(|job| self.jobs.push(job));
        self.plan_passes();
        self.recorder.watched = watched;
        Ok(())
    }

    /// Gives the steps that are yet to be recorded the passes that they are expected to need.
    fn plan_passes(&mut self) {
        let (is_edited, capacity) = (self.jobs.iter().any(Job::may_wake), self.recorder.buffers.capacity);
        let recorded = self.jobs.iter().count() - self.jobs.unrecorded().len();
        for step in self.jobs.iter_mut().skip(recorded).filter_map(|job| job.step.as_mut()) {
            step.passes = self.forecast.passes(step, capacity, is_edited);
        }
    }

    /// Returns the backup, with the lasting edits of every queued job applied.
    pub fn fall_back(&self) -> Carried {
        let mut carried = Carried { event_buffers: self.event_buffers.arrived.clone(), ..self.backup.carried.clone() };
        self.jobs.iter().for_each(|job| apply_lasting(&mut carried.motion, &job.edits));
        carried
    }

    /// Bounds the number of jobs that the host holds, by waiting or submitting.
    fn keep_up(&mut self) -> Result<()> {
        self.access.check()?;
        self.poll();
        if self.is_too_far_ahead() && !self.in_flight[0].is_unsubmitted() {
            self.stats.waits += 1;
            self.in_flight[0].wait(&self.access)?;
            self.poll();
        }
        self.error.take().map_or(Ok(()), Err)?;
        // Jobs from a replay or from dropped encoders would together make the host's next submission too long.
        if self.jobs.unrecorded().len() > MAX_CARRIED_OVER && !self.has_unsubmitted() {
            self.send()?;
        }
        Ok(())
    }

    fn is_too_far_ahead(&self) -> bool {
        let bytes = || {
            let forces: u64 = self.jobs.iter().flat_map(|job| &job.forces).map(wgpu::Buffer::size).sum();
            forces + self.in_flight.iter().map(|recording| recording.report.readback.bytes()).sum::<u64>()
        };
        let count = self.in_flight.len();
        let is_ours = |recording: &Recording| recording.report.readback.submission.is_some();
        count >= MAX_AHEAD && (is_ours(&self.in_flight[0]) || count >= MAX_RECORDINGS || bytes() > MAX_RECORDED_BYTES)
    }

    /// Records the unrecorded jobs into a host's encoder, followed by a pass that fills its pose and wheel buffers.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        ticket: Ticket,
        drawn: [wgpu::Buffer; 2],
    ) -> Result<()> {
        self.recorder.drawn = Some(drawn);
        let report =
            self.access.guarded(|| self.recorder.record(encoder, &self.jobs, &self.event_buffers, |_| Ok(())))?;
        let refresh = self.refresh(encoder);
        self.push_in_flight(report, refresh, Some(ticket));
        Ok(())
    }

    /// Treats the last recording as our own submission: `MAX_AHEAD` applies, and a wait for it skips later ones.
    pub fn note_submission(&mut self, submission: wgpu::SubmissionIndex) {
        if let Some(recording) = self.in_flight.back_mut() {
            recording.report.readback.submission = Some(submission);
        }
    }

    /// Submits the unrecorded jobs, each in its own submission.
    pub fn send(&mut self) -> Result<()> {
        if self.jobs.unrecorded().len() == 0 {
            return Ok(());
        }
        let mut encoder = self.access.encoder()?;
        // A driver resets a device that spends too long on one submission. If a later job fails to be recorded, those
        // before it are recorded again, and the device skips them.
        let flush = |encoder: &mut _| self.access.submit(std::mem::replace(encoder, self.access.encoder()?)).map(drop);
        let mut report =
            self.access.guarded(|| self.recorder.record(&mut encoder, &self.jobs, &self.event_buffers, flush))?;
        let refresh = self.refresh(&mut encoder);
        report.readback.submission = Some(self.access.submit(encoder)?);
        self.push_in_flight(report, refresh, None);
        Ok(())
    }

    /// Records a backup refresh, if one is due. If memory runs out the steps go on, and the next one tries again.
    fn refresh(&mut self, encoder: &mut wgpu::CommandEncoder) -> Option<Refresh> {
        let pending = self.in_flight.iter().filter(|recording| recording.refresh.is_some()).count();
        if !self.backup.is_due() || pending >= MAX_REFRESHES {
            return None;
        }
        let refresh = Refresh::record(&self.access, encoder, &self.recorder.buffers, self.need).ok()?;
        self.backup.age = 0;
        Some(refresh)
    }

    fn push_in_flight(&mut self, report: Report, refresh: Option<Refresh>, ticket: Option<Ticket>) {
        self.recorder.buffers.moves.mark_recorded();
        self.jobs.mark_recorded();
        self.in_flight.push_back(Recording { report, refresh, rewinds: self.rewinds, ticket });
    }

    fn get_ready_to_wait(&mut self) -> Result<()> {
        self.poll();
        self.access.check()?;
        // A host's unsubmitted encoders will skip the jobs that we take back from them.
        self.abandon(Ticket::overtake);
        self.error.take().map_or(Ok(()), Err)
    }

    pub fn has_unsubmitted(&self) -> bool {
        self.in_flight.iter().any(Recording::is_unsubmitted)
    }

    /// Forgets the recordings in some of a host's encoders. Their jobs must then be recorded again.
    fn abandon(&mut self, is_lost: fn(&Ticket) -> bool) {
        let (before, mut loses_refresh) = (self.in_flight.len(), false);
        self.in_flight.retain(|recording| {
            let is_lost = recording.ticket.as_ref().is_some_and(is_lost);
            loses_refresh |= is_lost && recording.refresh.is_some();
            !is_lost
        });
        if loses_refresh {
            self.backup.make_due();
        }
        if self.in_flight.len() < before {
            self.rewind();
        }
    }

    /// Blocks until every job has finished.
    pub fn wait(&mut self) -> Result<()> {
        self.get_ready_to_wait()?;
        self.stats.waits += u64::from(!self.jobs.is_empty());
        loop {
            self.error.take().map_or(Ok(()), Err)?;
            if self.jobs.is_empty() {
                return self.fetch_events();
            }
            self.send()?;
            let recording = self.in_flight.front().ok_or_else(|| failure("a step was never reported"))?;
            recording.wait(&self.access)?;
            self.poll();
        }
    }

    /// Reads the event buffers whose readbacks were in an encoder that a host submitted, but reported as dropped.
    fn fetch_events(&mut self) -> Result<()> {
        for (job, buffer) in self.event_buffers.unread().collect::<Vec<_>>() {
            let bytes = self.download(&[(buffer.clone(), 0..buffer.size())])?.remove(0);
            self.event_buffers.read(job, &bytes);
        }
        Ok(())
    }

    /// Returns the events that have arrived, the step up to which all have, and the epoch of the next one, if any.
    pub fn take_event_buffers(&mut self) -> (Vec<StepEvents>, u64, Option<u64>) {
        let queued = || self.jobs.iter().find_map(|job| job.step).map(|step| step.epoch);
        let (step, epoch) = self.event_buffers.oldest().map(|events| (events.step - 1, events.epoch)).unzip();
        (std::mem::take(&mut self.event_buffers.arrived), step.unwrap_or(self.stats.steps), epoch.or_else(queued))
    }

    /// Processes the reports that have arrived, without waiting.
    fn poll(&mut self) {
        self.abandon(Ticket::is_dropped);
        if self.in_flight.is_empty() {
            return;
        }
        let outcome = self.access.poll().and_then(|()| {
            while let Some(recording) = self.in_flight.pop_front_if(|recording| recording.has_arrived()) {
                // Recording its jobs again is safe, whether or not they ran.
                self.process_report(recording).inspect_err(|_| self.rewind())?;
            }
            Ok(())
        });
        self.error = self.error.take().or(outcome.err());
    }

    fn process_report(&mut self, Recording { report, refresh, rewinds, ticket }: Recording) -> Result<()> {
        let bytes_read_back = report.readback.bytes() + refresh.as_ref().map_or(0, Refresh::bytes);
        let (summary, Readings { status, observation, times, event_buffers }, buffer) =
            self.access.guarded(|| report.read(&self.access))?;
        let Summary { job, dispatches, traffic, bytes_uploaded, .. } = summary;
        self.recorder.spare.push(buffer);
        self.recorder.buffers.moves.finish(status.moved).for_each(drop);
        let (mut stepped, steps_before) = (None, self.stats.steps);
        for (number, Job { step, event_buffer, edits, .. }) in self.jobs.finish(status.done) {
            apply_lasting(&mut self.backup.carried.motion, &edits);
            (self.manifolds, self.asleep) =
                (status.manifolds.into(), step.is_some() && status.awake.element_sum() == 0);
            stepped = step.or(stepped);
            self.stats.steps += u64::from(step.is_some());
            if let Some((step, event_buffer)) = step.zip(event_buffer) {
                self.event_buffers.await_job(number, event_buffer, self.stats.steps, step.epoch);
            }
        }
        event_buffers.iter().for_each(|(job, bytes)| self.event_buffers.read(*job, bytes));
        match refresh {
            Some(refresh) if refresh.is_after(job, &status) && self.jobs.done() == job => {
                self.backup.carried = self.access.guarded(|| refresh.read(&status, self.stats.steps))?;
            }
            Some(_) => self.backup.make_due(),
            None => {}
        }
        if status.done != job {
            return if rewinds == self.rewinds { self.replay(&status, ticket.is_some()) } else { Ok(()) };
        }
        if let Some(observation) = observation {
            self.latest = Some(Observation { step: self.stats.steps, ..observation });
        }
        if let Some(step) = stepped {
            self.forecast.note(&status, (self.stats.steps - steps_before) as u32);
            let before = std::mem::replace(&mut self.found, Capacity::found(&status));
            self.request(self.recorder.buffers.capacity.ahead_of(self.found, before));
            let stats = &mut self.stats;
            (stats.awake, stats.contacts) = (status.awake.element_sum() as usize, status.found_contacts as usize);
            stats.substeps = (step.settings.substeps, status.awake.to_array().map(|count| count as usize));
            stats.pairs = (status.found_pairs - status.ignored_pairs) as usize;
            (stats.dispatches, stats.bytes_uploaded) = (dispatches, bytes_uploaded);
            (stats.bytes_read_back, stats.bytes_moved) = (bytes_read_back, traffic.bytes(&step, &status));
            if let Some(Times { phases, kernels }) = times {
                (stats.phase_times, stats.kernel_times) = (Some(phases), kernels);
            }
        }
        Ok(())
    }

    /// Marks every job and move that is not known to be done for recording again. The device skips the finished ones.
    fn rewind(&mut self) {
        self.rewinds += 1;
        self.jobs.rewind();
        self.recorder.buffers.moves.rewind();
    }

    /// Grows the buffers for a stopped job's counts, and marks it and all later jobs to run again.
    fn replay(&mut self, status: &Status, by_host: bool) -> Result<()> {
        self.stats.replays += 1;
        self.rewind();
        // A job that has outgrown a buffer stopped before it found its islands.
        self.forecast.note_passes(status.found_passes.max(1), 0);
        self.plan_passes();
        // If the job did not begin, the counts are those of an earlier step, which may have been refused.
        let found = if status.edited == status.done { Capacity::default() } else { Capacity::found(status) };
        let current = self.recorder.buffers.capacity;
        let limit = self.jobs.iter().next().and_then(|job| job.step).map_or(usize::MAX, |step| step.max_touching());
        self.request(current.ahead_of(found, found));
        if found.pairs > current.pairs && found.pairs <= limit as u64 {
            // The job stopped before it counted its contacts. Guessing high avoids a second replay.
            let (contacts, manifolds) = (found.pairs, self.manifolds + found.pairs);
            self.request(Capacity { contacts, manifolds, ..Capacity::default() });
        }
        let is_refused = found.contacts.min(status.found_pairs.into()) > limit as u64;
        let checked =
            if is_refused { Err(Error::TooManyPairs { limit }) } else { self.check_progress(status, by_host) };
        let grown = checked.and_then(|()| self.reserve_for(found));
        grown.and_then(|()| self.grow_event_buffers(status)).inspect_err(|_| {
            // The steps cannot run, so drop them. The jobs still apply their edits.
            (self.stopped, self.desired) = (None, Capacity::default());
            self.jobs.iter_mut().for_each(|job| job.step = None);
        })
    }

    /// A replay has more capacity or fewer bodies than the try before it, so stopping with equal counts is an error.
    fn check_progress(&mut self, status: &Status, by_host: bool) -> Result<()> {
        let is_stuck = |before: Status| {
            // A host's encoder that is submitted out of order runs nothing, and does not count as a try.
            let has_tried = before.tries != status.tries || !by_host;
            has_tried && bytes_of(&Status { tries: status.tries, ..before }) == bytes_of(status)
        };
        if self.stopped.replace(*status).is_some_and(is_stuck) {
            return Err(failure(format!("step {} made no progress when it was replayed", self.stats.steps + 1)));
        }
        Ok(())
    }

    /// Replaces event buffers that are too small. They hold nothing yet, as no job can finish before the stopped one.
    fn grow_event_buffers(&mut self, status: &Status) -> Result<()> {
        let found = u64::from(status.found_events);
        let is_short = |job: &Job| job.step.is_some() && !job.idle && job.event_capacity() < found;
        if status.edited != status.done && self.jobs.iter().next().is_some_and(is_short) {
            // A world that has never had events needs an event buffer to report a body's fault.
            self.reporting = true;
            self.event_buffers.note_count(found);
            for job in self.jobs.iter_mut().filter(|job| is_short(job)) {
                job.event_buffer = Some(self.event_buffers.buffer(&self.access, 0)?);
            }
        }
        Ok(())
    }

    /// Downloads a range of the elements of each buffer, with one wait.
    fn download<T: Pod>(&mut self, parts: &[(wgpu::Buffer, Range<u64>)]) -> Result<Vec<Vec<T>>> {
        if parts.iter().all(|(_, range)| range.is_empty()) {
            return Ok(vec![Vec::new(); parts.len()]);
        }
        // Each buffer gets its own readback, since together they may exceed the device's limit.
        let start = |(buffer, range): &(_, Range<u64>)| Readback::start::<T>(&self.access, buffer, range.clone());
        let readbacks = parts.iter().map(start).collect::<Result<Vec<_>>>()?;
        self.stats.waits += 1;
        readbacks.into_iter().map(|readback| readback.finish(&self.access)).collect()
    }

    /// The number of body slots on the device, after every queued job.
    pub fn bodies(&self) -> u64 {
        self.need.bodies
    }

    /// Downloads the bytes of some bodies in per-body buffers, as they are after every queued job.
    pub fn download_bodies(&mut self, names: &[Name], bodies: Range<u64>) -> Result<Vec<Vec<u8>>> {
        let offset = |name: Name, bodies| name.used(Capacity { bodies, ..Capacity::default() });
        let bytes = |name| offset(name, bodies.start)..offset(name, bodies.end);
        self.get_ready_to_wait()?;
        loop {
            // The copy is queued behind the jobs, so one wait covers both, unless they have to run again.
            self.send()?;
            let parts: Vec<_> =
                names.iter().map(|&name| (self.recorder.buffers.get(name).clone(), bytes(name))).collect();
            let arrays = self.download(&parts)?;
            self.poll();
            let is_current = self.jobs.is_empty();
            self.wait()?;
            if is_current {
                return Ok(arrays);
            }
        }
    }

    pub fn download_caches(&mut self) -> Result<Caches> {
        self.wait()?;
        let mut caches = Caches::default();
        for (kind, name) in constraints::caches() {
            let bytes = self.download(&[(self.recorder.buffers.get(name).clone(), 0..name.used(self.need))])?.remove(0);
            kind.set_caches(&mut caches, &bytes);
        }
        Ok(caches)
    }

    pub fn download_manifolds(&mut self) -> Result<Vec<Manifold>> {
        self.wait()?;
        Ok(self.download(&[(self.recorder.buffers.get(MANIFOLDS).clone(), 0..self.manifolds)])?.remove(0))
    }

    /// Polls, and submits any pending replay, unless a host's next encoder will take it. Otherwise a caller who only
    /// polls would never see the replay finish.
    pub fn poll_and_resend(&mut self) {
        self.poll();
        if self.recorder.drawn.is_none() && self.error.is_none() {
            self.error = self.send().err();
        }
    }

    pub fn stats(&mut self) -> Stats {
        self.poll_and_resend();
        Stats { bytes: self.recorder.buffers.bytes(), ..self.stats.clone() }
    }
}
