//! The readback after some jobs: the device's status, the timestamps, the event buffers and the watched bodies.

use super::buffers::{Buffers, Name};
use super::timer::{self, Timed, Timer, Times};
use super::{Access, Readback, layout::Status, traffic::Traffic};
use crate::state::{Pose, Velocity};
use crate::{BodyHandle, BodyState, Result};
use bytemuck::{Pod, pod_read_unaligned};
use std::{ops::Range, sync::Arc};

/// Watched bodies in more runs of slots than this are copied as one range, since each copy is a separate command.
const MAX_RUNS: usize = 256;

/// The bodies to read back, sorted by slot.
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

    /// `bytes` holds the poses of all runs, followed by their velocities.
    fn decode(&self, bytes: &[u8]) -> Arc<[BodyState]> {
        let (poses, velocities) = bytes.split_at(self.slots() * size_of::<Pose>());
        let mut slots = self.runs.iter().cloned().flatten().enumerate();
        let indices = self.handles.iter().filter_map(|body| slots.find(|&(_, slot)| slot == u64::from(body.slot)));
        indices.map(|(i, _)| nth::<Pose>(poses, i).with(&nth(velocities, i))).collect()
    }

    fn slots(&self) -> usize {
        self.runs.iter().map(|run| (run.end - run.start) as usize).sum()
    }
}

fn nth<T: Pod>(bytes: &[u8], index: usize) -> T {
    pod_read_unaligned(&bytes[index * size_of::<T>()..][..size_of::<T>()])
}

/// What the host knows about a report's jobs when it records them.
#[derive(Default)]
pub struct Summary {
    /// The number of the last job. The dispatches, bytes and timed passes are those of that job alone.
    pub job: u32,
    pub dispatches: u32,
    pub traffic: Traffic,
    pub bytes_uploaded: u64,
    /// The passes that are timed, in the order of their timestamps.
    pub timed: Vec<Timed>,
    pub watched: Option<Watched>,
    /// The event buffers to read back, each with its job's number.
    pub event_buffers: Vec<(u32, wgpu::Buffer)>,
}

pub struct Report {
    pub summary: Summary,
    pub readback: Readback,
}

pub struct Readings {
    pub status: Status,
    pub states: Arc<[BodyState]>,
    pub times: Option<Times>,
    pub event_buffers: Vec<(u32, Vec<u8>)>,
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
        let passes = summary.timed.len();
        if let Some(timer) = timer.filter(|_| passes > 0) {
            sources.push((timer.resolve(encoder, passes), 0..timer::bytes(passes)));
        }
        sources.extend(summary.event_buffers.iter().map(|(_, buffer)| (buffer, 0..buffer.size())));
        for (name, size) in [(Name::Poses, size_of::<Pose>()), (Name::Velocities, size_of::<Velocity>())] {
            let runs = summary.watched.iter().flat_map(|watched| &*watched.runs);
            sources.extend(runs.map(|run| (buffers.get(name), run.start * size as u64..run.end * size as u64)));
        }
        Ok(Self { readback: Readback::record(access, encoder, &sources, spare)?, summary })
    }

    /// Decodes a report that has arrived. Also returns its readback buffer, for reuse.
    pub fn read(self, access: &Access) -> Result<(Summary, Readings, wgpu::Buffer)> {
        let Summary { timed, watched, event_buffers, .. } = &self.summary;
        let (answer, buffer) = self.readback.read(|bytes| {
            let (status, rest) = bytes.split_at(size_of::<Status>());
            let (stamps, mut rest) = rest.split_at(timer::bytes(timed.len()) as usize);
            let mut take = |size: u64| Some(rest.split_off(..size as usize)?.to_vec());
            let event_buffers = event_buffers.iter().filter_map(|(job, it)| Some((*job, take(it.size())?))).collect();
            Readings {
                status: nth(status, 0),
                states: watched.as_ref().map(|watched| watched.decode(rest)).unwrap_or_default(),
                times: (!timed.is_empty()).then(|| Times::read(access, timed, stamps)),
                event_buffers,
            }
        })?;
        Ok((self.summary, answer, buffer))
    }
}
