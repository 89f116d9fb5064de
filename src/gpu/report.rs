//! The readback after some jobs: the device's status, the timestamps, the event buffers and the watched bodies.

use super::buffers::{Buffers, Name};
use super::constraints::wheel::WHEEL_CONTACTS;
use super::timer::{self, Timed, Timer, Times};
use super::{Access, Readback, layout::Status, traffic::Traffic};
use crate::state::{Pose, Velocity, WheelContact};
use crate::{BodyHandle, Observation, Result};
use bytemuck::{Pod, pod_read_unaligned};
use std::{ops::Range, sync::Arc};

/// The most runs of slots in which the watched bodies are copied, since each copy is a separate command.
const MAX_RUNS: usize = 256;

/// The bodies to read back, sorted by slot.
#[derive(Clone)]
pub struct Watched {
    handles: Arc<[BodyHandle]>,
    runs: Arc<[Range<u64>]>,
    /// The slots that span their wheels.
    wheels: Range<u32>,
}

impl Watched {
    pub fn new(handles: Arc<[BodyHandle]>, wheels: Range<u32>) -> Self {
        // Only the widest gaps are left out.
        let mut gaps: Vec<_> = handles.windows(2).map(|it| it[1].slot - it[0].slot).filter(|&gap| gap > 1).collect();
        let bridged = gaps.len().checked_sub(MAX_RUNS).map_or(1, |index| *gaps.select_nth_unstable(index).1);
        let span = |run: &[BodyHandle]| u64::from(run[0].slot)..u64::from(run[run.len() - 1].slot) + 1;
        Self { runs: handles.chunk_by(|a, b| b.slot - a.slot <= bridged).map(span).collect(), handles, wheels }
    }

    fn sources<'a>(&self, buffers: &'a Buffers) -> impl Iterator<Item = (&'a wgpu::Buffer, Range<u64>)> {
        let poses = self.runs.iter().map(|run| (Name::Poses, run.clone(), size_of::<Pose>()));
        let velocities = self.runs.iter().map(|run| (Name::Velocities, run.clone(), size_of::<Velocity>()));
        let wheels = (WHEEL_CONTACTS, self.wheels.start.into()..self.wheels.end.into(), size_of::<WheelContact>());
        let parts = poses.chain(velocities).chain([wheels]).filter(|(_, slots, _)| !slots.is_empty());
        parts.map(|(name, slots, size)| (buffers.get(name), slots.start * size as u64..slots.end * size as u64))
    }

    /// `bytes` holds the `sources`. The result's step is left at zero.
    fn decode(&self, bytes: &[u8]) -> Observation {
        let (poses, rest) = bytes.split_at(self.slots() * size_of::<Pose>());
        let (velocities, wheels) = rest.split_at(self.slots() * size_of::<Velocity>());
        let mut slots = self.runs.iter().cloned().flatten().enumerate();
        let indices = self.handles.iter().filter_map(|body| slots.find(|&(_, slot)| slot == u64::from(body.slot)));
        let states = indices.map(|(i, _)| nth::<Pose>(poses, i).with(&nth(velocities, i))).collect();
        let wheels = (self.wheels.start, (0..self.wheels.len()).map(|i| nth(wheels, i)).collect());
        Observation { step: 0, handles: self.handles.clone(), states, wheels }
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
    pub observation: Option<Observation>,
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
        sources.extend(summary.watched.iter().flat_map(|watched| watched.sources(buffers)));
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
                observation: watched.as_ref().map(|watched| watched.decode(rest)),
                times: (!timed.is_empty()).then(|| Times::read(access, timed, stamps)),
                event_buffers,
            }
        })?;
        Ok((self.summary, answer, buffer))
    }
}
