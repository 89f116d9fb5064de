//! Keeps the device busy: sends jobs, reads its reports, grows the buffers and replays what had no room.

use super::buffers::Name;
use super::context::{Context, failure};
use super::edits::Parcel;
use super::jobs::{Jobs, Step};
use super::layout::Status;
use super::readback::Readback;
use super::recorder::{Recorder, Report};
use super::room::Room;
use crate::state::Carried;
use crate::{Error, Result, Stats};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use std::{collections::VecDeque, sync::Arc};

/// The host waits rather than get more steps ahead of the device than this, since it keeps the inputs of each.
const MAX_AHEAD: usize = 16;

pub struct Runner {
    pub context: Arc<Context>,
    recorder: Recorder,
    jobs: Jobs,
    /// Each with the number of replays before it was sent. After another replay, its stop is old news.
    reports: VecDeque<(Report, u64)>,
    /// What the buffers must hold, and what they had better hold.
    need: Room,
    wish: Room,
    /// A fault that the next call that can fail has to report.
    fault: Option<Error>,
    /// The lasting manifolds, as of the last report.
    manifolds: u64,
    stats: Stats,
}

impl Runner {
    pub fn new(context: Arc<Context>, steps: u64) -> Self {
        Self {
            context,
            recorder: Recorder::default(),
            jobs: Jobs::default(),
            reports: VecDeque::new(),
            need: Room::default(),
            wish: Room::default(),
            fault: None,
            manifolds: 0,
            stats: Stats { steps, ..Stats::default() },
        }
    }

    /// Asks for room from the next job on, as far as the device allows.
    pub fn wish(&mut self, wish: Room) {
        self.wish = self.wish.max(wish);
    }

    /// Grows the buffers, or leaves everything as it was.
    fn make_room(&mut self, need: Room) -> Result<()> {
        let (have, need) = (self.recorder.buffers.room, self.need.max(need));
        let ample = have.grown(need, self.wish, Room::most(self.context.limit));
        self.recorder.resize(&self.context, ample).or_else(|_| self.recorder.resize(&self.context, have.max(need)))?;
        (self.need, self.wish) = (need, Room::default());
        Ok(())
    }

    /// Gives the device the state of another world. It must come before any job.
    pub fn load(&mut self, Carried { motion, manifolds, .. }: &Carried) -> Result<()> {
        self.manifolds = manifolds.len() as u64;
        self.make_room(Room { bodies: motion.poses.len() as u64, contacts: self.manifolds, ..Room::default() })?;
        let status = Status { manifolds: self.manifolds as u32, ..Status::zeroed() };
        let contents: [(Name, &[u8]); 5] = [
            (Name::Status, bytes_of(&status)),
            (Name::Poses, cast_slice(&motion.poses)),
            (Name::Velocities, cast_slice(&motion.velocities)),
            (Name::Forces, cast_slice(&motion.forces)),
            (Name::Manifolds, cast_slice(manifolds)),
        ];
        self.context.guarded(|| {
            for (name, bytes) in contents {
                self.context.queue.write_buffer(self.recorder.buffers.get(name), 0, bytes);
            }
            Ok(())
        })
    }

    /// Queues edits and perhaps a step. After an error, nothing was queued.
    pub fn add(&mut self, parcels: Vec<Parcel>, step: Option<Step>, need: Room) -> Result<()> {
        if self.reports.len() >= MAX_AHEAD {
            self.poll();
        }
        if self.reports.len() >= MAX_AHEAD {
            self.stats.waits += 1;
            self.reports[0].0.readback.wait(&self.context)?;
        }
        self.poll();
        self.fault.take().map_or(Ok(()), Err)?;
        self.make_room(Room { edits: parcels.iter().map(Parcel::len).max().unwrap_or(0), ..need })?;
        self.jobs.add(parcels, step);
        Ok(())
    }

    /// Submits the jobs that the device has not been given.
    pub fn send(&mut self) -> Result<()> {
        if self.jobs.unsent().len() == 0 {
            return Ok(());
        }
        let report = self.context.guarded(|| {
            let mut encoder = self.context.device.create_command_encoder(&Default::default());
            let mut report = self.recorder.record(&self.context, &mut encoder, self.jobs.unsent())?;
            report.readback.submission = Some(self.context.queue.submit([encoder.finish()]));
            Ok(report)
        })?;
        self.recorder.buffers.moves.clear();
        self.jobs.mark_sent();
        self.reports.push_back((report, self.stats.replays));
        Ok(())
    }

    /// Blocks until every job has finished.
    pub fn wait(&mut self) -> Result<()> {
        self.poll();
        self.stats.waits += u64::from(!self.jobs.is_empty());
        loop {
            self.fault.take().map_or(Ok(()), Err)?;
            if self.jobs.is_empty() {
                return Ok(());
            }
            self.send()?;
            let (report, _) = self.reports.front().ok_or_else(|| failure("a step was never reported"))?;
            report.readback.wait(&self.context)?;
            self.poll();
        }
    }

    /// Takes in the reports that have arrived, without waiting.
    fn poll(&mut self) {
        if self.reports.is_empty() {
            return;
        }
        let context = self.context.clone();
        let outcome = context.guarded(|| context.device.poll(wgpu::PollType::Poll).map_err(failure)).and_then(|_| {
            while let Some((report, replays)) = self.reports.pop_front_if(|(report, _)| report.readback.has_arrived()) {
                self.take_in(report, replays == self.stats.replays)?;
            }
            Ok(())
        });
        self.fault = self.fault.take().or(outcome.err());
    }

    fn take_in(&mut self, report: Report, fresh: bool) -> Result<()> {
        let Report { job, dispatches, bytes_uploaded, .. } = report;
        let bytes_read_back = report.readback.bytes();
        let (status, phase_times) = self.recorder.read(&self.context, report)?;
        let steps = self.jobs.finish(status.done);
        self.stats.steps += steps;
        self.manifolds = status.manifolds.into();
        if status.done != job {
            return if fresh { self.replay(Room::found(&status)) } else { Ok(()) };
        }
        if steps > 0 {
            self.wish(self.recorder.buffers.room.ahead_of(Room::found(&status)));
            let (pairs, contacts) = (status.found_pairs as usize, status.found_contacts as usize);
            let stats = Stats { pairs, contacts, dispatches, bytes_uploaded, bytes_read_back, ..self.stats.clone() };
            self.stats = Stats { phase_times, ..stats };
        }
        Ok(())
    }

    /// Has a job that stopped, and all behind it, run again with room for what it found.
    fn replay(&mut self, found: Room) -> Result<()> {
        self.stats.replays += 1;
        self.jobs.rewind();
        let have = self.recorder.buffers.room;
        self.wish(have.ahead_of(found));
        if found.pairs > have.pairs {
            // Its contacts were never counted. Guessing high spares a second replay.
            self.wish(Room { contacts: found.pairs, ..Room::default() });
        }
        self.make_room(found).inspect_err(|_| {
            self.wish = Room::default();
            self.jobs.cancel_steps();
        })
    }

    /// The first elements of some buffers, after every job so far. There are `count` of each.
    fn download<T: Pod, const N: usize>(&mut self, names: [Name; N], count: u64) -> Result<[Vec<T>; N]> {
        let bytes = count * size_of::<T>() as u64;
        if bytes == 0 {
            return Ok(names.map(|_| Vec::new()));
        }
        let context = &self.context;
        // A readback for each, since together they may be over the device's limit.
        let readbacks = context.guarded(|| {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            self.recorder.buffers.record_moves(&mut encoder);
            let copy =
                |name| Readback::record(context, &mut encoder, &[(self.recorder.buffers.get(name), bytes)], None);
            let readbacks = names.map(copy);
            context.queue.submit([encoder.finish()]);
            Ok(readbacks)
        })?;
        self.recorder.buffers.moves.clear();
        self.stats.waits += 1;
        let mut arrays = names.map(|_| Vec::new());
        for (array, readback) in arrays.iter_mut().zip(readbacks) {
            readback.wait(context)?;
            *array = context.guarded(|| readback.read(bytemuck::pod_collect_to_vec))?.0;
        }
        Ok(arrays)
    }

    /// Buffers that have a record for each body.
    pub fn download_bodies<T: Pod, const N: usize>(&mut self, names: [Name; N]) -> Result<[Vec<T>; N]> {
        self.wait()?;
        self.download(names, self.need.bodies)
    }

    pub fn download_manifolds(&mut self) -> Result<Vec<crate::state::Manifold>> {
        self.wait()?;
        self.download([Name::Manifolds], self.manifolds).map(|[manifolds]| manifolds)
    }

    pub fn stats(&mut self) -> Stats {
        self.poll();
        Stats { bytes: self.recorder.buffers.bytes(), ..self.stats.clone() }
    }
}
