//! Records jobs into a command encoder. It submits nothing, so the encoder may be anyone's.

use super::buffers::{Buffers, Name};
use super::context::{Context, failure};
use super::jobs::Job;
use super::layout::{Params, Status};
use super::phases::{self, Call, Dispatch};
use super::readback::Readback;
use super::room::Room;
use super::source::Resource;
use crate::stats::PhaseTimes;
use crate::{Phase, Result};
use bytemuck::{bytes_of, cast_slice, pod_read_unaligned};
use std::{collections::HashMap, time::Duration};
use wgpu::BufferUsages as Usage;

/// A start and an end for each phase.
const TIMESTAMPS: u32 = 2 * Phase::ALL.len() as u32;
const TIMESTAMP_BYTES: u64 = wgpu::QUERY_SIZE as u64;

#[derive(Default)]
pub struct Recorder {
    pub buffers: Buffers,
    bind_groups: HashMap<Call, wgpu::BindGroup>,
    timer: Option<Timer>,
    /// Buffers of reports that have been read.
    spare: Vec<wgpu::Buffer>,
}

struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// The device's answer to some jobs, on its way.
pub struct Report {
    pub readback: Readback,
    /// The last of those jobs.
    pub job: u32,
    pub dispatches: u32,
    pub bytes_uploaded: u64,
    /// The phases that were timed, in the order of their timestamps.
    timed: Vec<Phase>,
}

impl Recorder {
    pub fn resize(&mut self, context: &Context, room: Room) -> Result<()> {
        if self.buffers.resize(context, room)? {
            self.bind_groups.clear();
        }
        Ok(())
    }

    /// The counts and times in the report are those of the last job.
    pub fn record<'a>(
        &mut self,
        context: &Context,
        encoder: &mut wgpu::CommandEncoder,
        jobs: impl ExactSizeIterator<Item = &'a Job>,
    ) -> Result<Report> {
        self.buffers.record_moves(encoder);
        if self.timer.is_none() && context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            self.timer = Some(Timer::new(context));
        }
        let (count, mut last, mut dispatches, mut bytes_uploaded) = (jobs.len(), 0, 0, 0);
        let mut timed = Vec::new();
        for (i, job) in jobs.enumerate() {
            bytes_uploaded += self.upload(context, encoder, job)?;
            let plan = phases::plan(job, self.buffers.room);
            for phase in plan.chunk_by(|a, b| a.phase == b.phase) {
                let time = self.timer.is_some() && i + 1 == count && job.step.is_some();
                self.pass(context, encoder, phase, time.then_some(2 * timed.len() as u32));
                timed.extend(time.then_some(phase[0].phase));
            }
            (last, dispatches) = (job.number, plan.len() as u32);
        }

        let mut sources = vec![(self.buffers.get(Name::Status), size_of::<Status>() as u64)];
        if let Some(Timer { queries, resolved }) = self.timer.as_ref().filter(|_| !timed.is_empty()) {
            encoder.resolve_query_set(queries, 0..2 * timed.len() as u32, resolved, 0);
            sources.push((resolved, resolved.size()));
        }
        let readback = Readback::record(context, encoder, &sources, self.spare.pop());
        Ok(Report { readback, job: last, dispatches, bytes_uploaded, timed })
    }

    /// Copies a job's inputs from a buffer of their own. `write_buffer` would give all jobs in a submission the last's.
    fn upload(&self, context: &Context, encoder: &mut wgpu::CommandEncoder, job: &Job) -> Result<u64> {
        let params = job.params(self.buffers.room, Room::most(context.limit));
        let bytes = [bytes_of(&params), cast_slice(&job.parcel.data), cast_slice(&job.parcel.tasks)].concat();
        let (size, head) = (bytes.len() as u64, size_of::<Params>() as u64);
        let usage = Usage::MAP_WRITE | Usage::COPY_SRC;
        let descriptor = wgpu::BufferDescriptor { label: Some("upload"), size, usage, mapped_at_creation: true };
        let upload = context.device.create_buffer(&descriptor);
        upload.get_mapped_range_mut(..).map_err(failure)?.copy_from_slice(&bytes);
        upload.unmap();
        encoder.copy_buffer_to_buffer(&upload, 0, self.buffers.get(Name::Params), 0, head);
        encoder.copy_buffer_to_buffer(&upload, head, self.buffers.get(Name::Edits), 0, size - head);
        for counters in [Name::Tallies, Name::Levels, Name::Buckets] {
            encoder.clear_buffer(self.buffers.get(counters), 0, None);
        }
        Ok(size)
    }

    fn pass(&mut self, context: &Context, encoder: &mut wgpu::CommandEncoder, phase: &[Dispatch], query: Option<u32>) {
        let timestamp_writes = self.timer.as_ref().zip(query).map(|(timer, query)| wgpu::ComputePassTimestampWrites {
            query_set: &timer.queries,
            beginning_of_pass_write_index: Some(query),
            end_of_pass_write_index: Some(query + 1),
        });
        let label = Some(phase[0].phase.name());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes });
        for &Dispatch { call, groups, .. } in phase {
            let bindings = self.bind_groups.entry(call).or_insert_with(|| bind(context, &self.buffers, call));
            pass.set_pipeline(&context.kernel(call.kernel).pipeline);
            pass.set_bind_group(0, &*bindings, &[]);
            let rows = groups.div_ceil(wgpu::Limits::defaults().max_compute_workgroups_per_dimension.into());
            pass.dispatch_workgroups(groups.div_ceil(rows) as u32, rows as u32, 1);
        }
    }

    /// Reads a report that has arrived.
    pub fn read(&mut self, context: &Context, report: Report) -> Result<(Status, Option<PhaseTimes>)> {
        let (answer, buffer) = report.readback.read(|bytes| {
            let (status, stamps) = bytes.split_at(size_of::<Status>());
            let mut times = PhaseTimes::default();
            for (&phase, stamps) in report.timed.iter().zip(stamps.chunks(2 * TIMESTAMP_BYTES as usize)) {
                let [start, end]: [u64; 2] = pod_read_unaligned(stamps);
                let nanoseconds = end.saturating_sub(start) as f64 * f64::from(context.queue.get_timestamp_period());
                times[phase as usize] = Duration::from_nanos(nanoseconds as u64);
            }
            (pod_read_unaligned(status), (!report.timed.is_empty()).then_some(times))
        })?;
        self.spare.push(buffer);
        Ok(answer)
    }
}

impl Timer {
    fn new(context: &Context) -> Self {
        let descriptor =
            wgpu::QuerySetDescriptor { label: Some("phases"), ty: wgpu::QueryType::Timestamp, count: TIMESTAMPS };
        let size = u64::from(TIMESTAMPS) * TIMESTAMP_BYTES;
        let resolved = context.buffer("timestamps", size, Usage::QUERY_RESOLVE | Usage::COPY_SRC);
        Self { queries: context.device.create_query_set(&descriptor), resolved }
    }
}

fn bind(context: &Context, buffers: &Buffers, call: Call) -> wgpu::BindGroup {
    let kernel = context.kernel(call.kernel);
    let entry = |&(binding, resource): &(u32, Resource)| {
        let resource = match resource {
            Resource::Buffer(name) => buffers.get(name).as_entire_binding(),
            Resource::Argument => context.argument(call.argument),
            Resource::Unsorted => buffers.get(call.unsorted).as_entire_binding(),
            Resource::Sorted => buffers.get(call.sorted).as_entire_binding(),
        };
        wgpu::BindGroupEntry { binding, resource }
    };
    context.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some(call.kernel),
        layout: &kernel.pipeline.get_bind_group_layout(0),
        entries: &kernel.bindings.iter().map(entry).collect::<Vec<_>>(),
    })
}
