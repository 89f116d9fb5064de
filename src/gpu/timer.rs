//! Times compute passes by timestamp queries.

use super::access::Access;
use crate::stats::PhaseTimes;
use crate::{KernelTime, Phase, Result};
use std::{sync::Arc, time::Duration};
use wgpu::BufferUsages as Usage;

/// The maximum number of passes that one query set can time.
pub const MAX_PASSES: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// A timed pass: its phase, and its kernel if kernels are timed separately.
pub type Timed = (Phase, Option<&'static str>);

pub struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Timer {
    /// Returns `None` if the device has no timestamp queries.
    pub fn new(access: &Access, passes: usize) -> Result<Option<Self>> {
        let new = || {
            let (label, ty, count) = (Some("passes"), wgpu::QueryType::Timestamp, 2 * passes as u32);
            let queries = access.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count });
            let resolved = access.buffer("timestamps", bytes(passes), Usage::QUERY_RESOLVE | Usage::COPY_SRC)?;
            Ok(Self { queries, resolved })
        };
        access.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| access.guarded(new)).transpose()
    }

    pub fn writes(&self, pass: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * pass as u32),
            end_of_pass_write_index: Some(2 * pass as u32 + 1),
        }
    }

    /// Records the resolve of this many passes' timestamps. Returns the buffer that they go to.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder, passes: usize) -> &wgpu::Buffer {
        encoder.resolve_query_set(&self.queries, 0..2 * passes as u32, &self.resolved, 0);
        &self.resolved
    }
}

/// The size in bytes of this many passes' timestamps.
pub fn bytes(passes: usize) -> u64 {
    2 * passes as u64 * u64::from(wgpu::QUERY_SIZE)
}

pub struct Times {
    pub phases: PhaseTimes,
    pub kernels: Option<Arc<[KernelTime]>>,
}

impl Times {
    pub fn read(access: &Access, timed: &[Timed], stamps: &[u8]) -> Self {
        let (mut phases, mut kernels) = (PhaseTimes::default(), Vec::<KernelTime>::new());
        for (&(phase, kernel), stamps) in timed.iter().zip(stamps.chunks(bytes(1) as usize)) {
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(stamps);
            let nanoseconds = end.saturating_sub(start) as f64 * f64::from(access.queue.get_timestamp_period());
            let time = Duration::from_nanos(nanoseconds as u64);
            phases[phase as usize] += time;
            let Some(name) = kernel else { continue };
            match kernels.iter_mut().find(|known| (known.phase, known.name) == (phase, name)) {
                Some(known) => (known.dispatches, known.time) = (known.dispatches + 1, known.time + time),
                None => kernels.push(KernelTime { phase, name, dispatches: 1, time }),
            }
        }
        Self { phases, kernels: (!kernels.is_empty()).then(|| kernels.into()) }
    }
}
