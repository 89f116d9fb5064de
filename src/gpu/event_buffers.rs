//! The readback of each step's raw events.
//!
//! Each job has its own event buffer, which the host keeps until it has read it. So no event is overwritten, however
//! far the device runs ahead, and a readback that was lost with a host's encoder can be repeated.

use super::access::Access;
use crate::Result;
use crate::state::{RawEvent, StepEvents};
use bytemuck::{pod_collect_to_vec, pod_read_unaligned};
use glam::UVec4;
use std::collections::VecDeque;

/// The whole buffer is read back, so it is sized to the need: this many events for each collider that reports them,
/// within the bounds below, or twice the recent peak if that is more.
const EVENTS_EACH: u64 = 4;
const USUAL_CAPACITY: std::ops::RangeInclusive<u64> = 16..=1024;
/// The recent peak decays by one part in this many with each step.
const PEAK_DECAY: u64 = 16;

const HEADER: u64 = size_of::<UVec4>() as u64;
const EVENT_BYTES: u64 = size_of::<RawEvent>() as u64;

#[derive(Default)]
pub struct EventBuffers {
    /// The buffers of finished jobs, in order.
    awaited: VecDeque<Awaited>,
    pub arrived: Vec<StepEvents>,
    peak: u64,
}

struct Awaited {
    job: u32,
    /// `None` once it has been read.
    buffer: Option<wgpu::Buffer>,
    events: StepEvents,
}

/// The number of raw events that a buffer can hold.
pub fn capacity_of(buffer: &wgpu::Buffer) -> u64 {
    (buffer.size() - HEADER) / EVENT_BYTES
}

impl EventBuffers {
    pub fn buffer(&self, access: &Access, colliders: u64) -> Result<wgpu::Buffer> {
        let usual = (EVENTS_EACH * colliders).clamp(*USUAL_CAPACITY.start(), *USUAL_CAPACITY.end());
        let capacity = usual.max((2 * self.peak).next_power_of_two()).min((access.limit - HEADER) / EVENT_BYTES);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        access.buffer("event_buffer", HEADER + capacity * EVENT_BYTES, usage)
    }

    pub fn note_count(&mut self, raw_events: u64) {
        self.peak = raw_events.max(self.peak - self.peak.div_ceil(PEAK_DECAY));
    }

    pub fn await_job(&mut self, job: u32, buffer: wgpu::Buffer, step: u64, epoch: u64) {
        let events = StepEvents { step, epoch, raw_events: Vec::new() };
        self.awaited.push_back(Awaited { job, buffer: Some(buffer), events });
    }

    pub fn unread(&self) -> impl Iterator<Item = (u32, wgpu::Buffer)> {
        self.awaited.iter().filter_map(|awaited| Some((awaited.job, awaited.buffer.clone()?)))
    }

    pub fn oldest(&self) -> Option<&StepEvents> {
        self.awaited.front().map(|awaited| &awaited.events)
    }

    /// Takes in the readback of a job's buffer. A readback from before the job had run is empty, and is ignored.
    pub fn read(&mut self, job: u32, bytes: &[u8]) {
        let (head, raw_events) = bytes.split_at(HEADER as usize);
        let UVec4 { x: written, y: count, .. } = pod_read_unaligned(head);
        let awaited = self.awaited.iter_mut().find(|awaited| awaited.job == job && awaited.buffer.is_some());
        if let Some(awaited) = awaited.filter(|_| written != 0) {
            awaited.buffer = None;
            awaited.events.raw_events = pod_collect_to_vec(&raw_events[..count as usize * size_of::<RawEvent>()]);
            self.note_count(count.into());
        }
        while let Some(Awaited { events, .. }) = self.awaited.pop_front_if(|awaited| awaited.buffer.is_none()) {
            self.arrived.extend(Some(events).filter(|events| !events.raw_events.is_empty()));
        }
    }
}
