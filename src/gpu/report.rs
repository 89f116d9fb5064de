//! What comes back from the device after some jobs: its status, the phases' times, the logs and the watched bodies.

use super::access::Access;
use super::buffers::{Buffers, Name};
use super::layout::Status;
use super::readback::Readback;
use crate::state::{Pose, Velocity};
use crate::stats::PhaseTimes;
use crate::{BodyHandle, BodyState, Phase, Result};
use bytemuck::{Pod, pod_read_unaligned};
use std::{ops::Range, sync::Arc, time::Duration};
use wgpu::BufferUsages as Usage;

/// A start and an end for each phase.
const TIMESTAMPS: u32 = 2 * Phase::ALL.len() as u32;
/// Watched bodies in more runs of slots than this are copied with all that lies between them: each copy is a command.
const MAX_RUNS: usize = 256;

pub struct Timer {
    pub queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Timer {
    /// `None` on a device without timestamps.
    pub fn new(access: &Access) -> Result<Option<Self>> {
        let new = || {
            let (label, ty) = (Some("phases"), wgpu::QueryType::Timestamp);
            let queries = access.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: TIMESTAMPS });
            let size = (TIMESTAMPS * wgpu::QUERY_SIZE).into();
            Ok(Self { queries, resolved: access.buffer("timestamps", size, Usage::QUERY_RESOLVE | Usage::COPY_SRC)? })
        };
        access.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| access.guarded(new)).transpose()
    }
}

/// Bodies to copy back, by slot.
#[derive(Clone, Default)]
pub struct Watched {
    pub handles: Arc<[BodyHandle]>,
    runs: Arc<[Range<u64>]>,
}

impl Watched {
    pub fn new(handles: Arc<[BodyHandle]>) -> Self {
        let span = |run: &[BodyHandle]| u64::from(run[0].slot)..u64::from(run[run.len() - 1].slot) + 1;
        let runs: Vec<_> = handles.chunk_by(|a, b| a.slot + 1 == b.slot).map(span).take(MAX_RUNS + 1).collect();
        Self { runs: if runs.len() > MAX_RUNS { [span(&handles)].into() } else { runs.into() }, handles }
    }

    /// `bytes` begins with the poses of the runs, and then their velocities.
    fn decode(&self, bytes: &[u8]) -> Arc<[BodyState]> {
        let (poses, velocities) = bytes.split_at(self.slots() * size_of::<Pose>());
        let mut slots = self.runs.iter().cloned().flatten().enumerate();
        let places = self.handles.iter().filter_map(|body| slots.find(|&(_, slot)| slot == u64::from(body.slot)));
        places.map(|(i, _)| nth::<Pose>(poses, i).with(&nth(velocities, i))).collect()
    }

    fn slots(&self) -> usize {
        self.runs.iter().map(|run| (run.end - run.start) as usize).sum()
    }
}

fn nth<T: Pod>(bytes: &[u8], index: usize) -> T {
    pod_read_unaligned(&bytes[index * size_of::<T>()..][..size_of::<T>()])
}

/// What the host knows of some jobs when it records them.
#[derive(Default)]
pub struct Summary {
    /// The last of them. The other figures are its own too.
    pub job: u32,
    pub dispatches: u32,
    pub bytes_uploaded: u64,
    /// The phases that are timed, in the order of their timestamps.
    pub timed: Vec<Phase>,
    pub watched: Option<Watched>,
    /// Each with the number of its job.
    pub logs: Vec<(u32, wgpu::Buffer)>,
}

pub struct Report {
    pub summary: Summary,
    pub readback: Readback,
}

pub struct Answer {
    pub status: Status,
    pub states: Arc<[BodyState]>,
    pub phase_times: Option<PhaseTimes>,
    pub logs: Vec<(u32, Vec<u8>)>,
}

impl Report {
    pub fn record(
        access: &Access,
        encoder: &mut wgpu::CommandEncoder,
        summary: Summary,
        (buffers, timer): (&Buffers, Option<&Timer>),
        spare: Option<wgpu::Buffer>,
    ) -> Result<Self> {
        let mut sources = vec![(buffers.get(Name::Status), 0..size_of::<Status>() as u64)];
        if let Some(Timer { queries, resolved }) = timer.filter(|_| !summary.timed.is_empty()) {
            let count = 2 * summary.timed.len() as u32;
            encoder.resolve_query_set(queries, 0..count, resolved, 0);
            sources.push((resolved, 0..(count * wgpu::QUERY_SIZE).into()));
        }
        sources.extend(summary.logs.iter().map(|(_, log)| (log, 0..log.size())));
        for (name, size) in [(Name::Poses, size_of::<Pose>() as u64), (Name::Velocities, size_of::<Velocity>() as u64)]
        {
            sources.extend(
                summary
                    .watched
                    .iter()
                    .flat_map(|watched| &*watched.runs)
                    .map(|run| (buffers.get(name), run.start * size..run.end * size)),
            );
        }
        Ok(Self { readback: Readback::record(access, encoder, &sources, spare)?, summary })
    }

    /// Also returns its buffer, for the next.
    pub fn read(self, access: &Access) -> Result<(Summary, Answer, wgpu::Buffer)> {
        let Summary { timed, watched, logs, .. } = &self.summary;
        let (answer, buffer) = self.readback.read(|bytes| {
            let (status, rest) = bytes.split_at(size_of::<Status>());
            let (stamps, mut bodies) = rest.split_at(timed.len() * size_of::<[u64; 2]>());
            let logs =
                logs.iter().filter_map(|(job, log)| Some((*job, bodies.split_off(..log.size() as usize)?.to_vec())));
            let logs = logs.collect();
            let mut times = PhaseTimes::default();
            for (i, &phase) in timed.iter().enumerate() {
                let [start, end]: [u64; 2] = nth(stamps, i);
                let nanoseconds = end.saturating_sub(start) as f64 * f64::from(access.queue.get_timestamp_period());
                times[phase as usize] = Duration::from_nanos(nanoseconds as u64);
            }
            let phase_times = (!timed.is_empty()).then_some(times);
            Answer {
                status: nth(status, 0),
                states: watched.as_ref().map(|watched| watched.decode(bodies)).unwrap_or_default(),
                phase_times,
                logs,
            }
        })?;
        Ok((self.summary, answer, buffer))
    }
}
