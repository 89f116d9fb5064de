//! Records jobs into a command encoder. It submits nothing, so the encoder may be the host's or our own.

use super::buffers::{Buffers, Name};
use super::phases::{self, Call, Dispatch};
use super::report::{Report, Summary, Watched};
use super::timer::{self, Timed, Timer};
use super::{Context, Resource, STEP_MODULE, access, backlog::Backlog, capacity::Capacity};
use super::{event_buffers::EventBuffers, jobs::Job, layout::Params, module::Kernel, traffic::Traffic};
use crate::{Phase, Result};
use bytemuck::{bytes_of, cast_slice};
use std::{collections::HashMap, sync::Arc};

pub struct Recorder {
    pub context: Arc<Context>,
    pub buffers: Buffers,
    /// A renderer's pose and wheel buffers, to fill after the jobs.
    pub drawn: Option<[wgpu::Buffer; 2]>,
    /// See `Params::render_origin`.
    pub render_origin: [glam::Vec3; 2],
    /// The watched bodies to read back, with their slots as of the last job.
    pub watched: Option<Watched>,
    /// Readback buffers of reports that have been read, for reuse.
    pub spare: Vec<wgpu::Buffer>,
    bind_groups: HashMap<Call, wgpu::BindGroup>,
    timer: Option<Timer>,
    times_kernels: bool,
}

impl Recorder {
    pub fn new(context: Arc<Context>) -> Self {
        let (buffers, render_origin, watched, spare, bind_groups) = Default::default();
        Self {
            context,
            buffers,
            drawn: None,
            render_origin,
            watched,
            spare,
            bind_groups,
            timer: None,
            times_kernels: false,
        }
    }

    pub fn time_kernels(&mut self, on: bool) {
        // Timing each kernel needs a query set of another size.
        (self.timer, self.times_kernels) = (None, on);
    }

    pub fn resize(&mut self, capacity: Capacity) -> Result<()> {
        if self.buffers.resize(&self.context.access, capacity)? {
            self.bind_groups.clear();
        }
        Ok(())
    }

    /// Records the unrecorded buffer moves and jobs, and a readback of their event buffers and of older unread ones.
    ///
    /// `between_jobs` may submit the encoder and replace it.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        jobs: &Backlog<Job>,
        event_buffers: &EventBuffers,
        between_jobs: impl Fn(&mut wgpu::CommandEncoder) -> Result<()>,
    ) -> Result<Report> {
        let context = self.context.clone();
        let (access, capacity) = (&context.access, self.buffers.capacity);
        if self.timer.is_none() {
            self.timer = Timer::new(access, if self.times_kernels { timer::MAX_PASSES } else { Phase::ALL.len() })?;
        }
        let mut moves = Vec::new();
        for (number, copy) in self.buffers.moves.unrecorded() {
            let number = access.filled("move", cast_slice(&[number; 4]), wgpu::BufferUsages::UNIFORM)?;
            moves.extend(phases::plan_move(copy, &number));
        }
        self.passes(encoder, &moves, false)?;

        let mut summary = Summary::default();
        let count = jobs.unrecorded().len();
        for (i, (number, job)) in jobs.unrecorded().enumerate() {
            if i > 0 {
                between_jobs(encoder)?;
            }
            let bytes_uploaded = self.upload(encoder, number, job)?;
            let mut plan = phases::plan(job, capacity);
            if let Some(drawn) = self.drawn.as_ref().filter(|_| i + 1 == count) {
                plan.extend(phases::plan_publish(drawn, capacity));
            }
            let timed = self.passes(encoder, &plan, i + 1 == count && job.step.is_some())?;
            let (dispatches, watched) = (plan.len() as u32, self.watched.clone());
            let traffic = Traffic::of(&plan);
            summary =
                Summary { job: number, dispatches, traffic, bytes_uploaded, timed, watched, event_buffers: Vec::new() };
        }
        let new = jobs.unrecorded().filter_map(|(number, job)| Some((number, job.event_buffer.clone()?)));
        summary.event_buffers = event_buffers.unread().chain(new).collect();
        Report::record(access, encoder, summary, (&self.buffers, self.timer.as_ref()), self.spare.pop())
    }

    /// Records the upload of a job's parameters and edits, and clears its counters. Returns the bytes uploaded.
    fn upload(&self, encoder: &mut wgpu::CommandEncoder, number: u32, job: &Job) -> Result<u64> {
        let access = &self.context.access;
        let params = job.params(number, self.buffers.moves.last(), self.buffers.capacity, access.limit);
        let [render_origin, render_residual] = self.render_origin;
        let params = Params { render_origin, render_residual, ..params };
        let bytes = [bytes_of(&params), cast_slice(&job.edit_batch.data), cast_slice(&job.edit_batch.tasks)].concat();
        let (upload, head) = (access.upload(&bytes)?, size_of::<Params>() as u64);
        encoder.copy_buffer_to_buffer(&upload, 0, self.buffers.get(Name::Params), 0, head);
        encoder.copy_buffer_to_buffer(&upload, head, self.buffers.get(Name::Edits), 0, upload.size() - head);
        for counters in [Name::Counters, Name::Levels, Name::Buckets, Name::Published].into_iter().filter(|_| !job.idle)
        {
            encoder.clear_buffer(self.buffers.get(counters), 0, None);
        }
        Ok(upload.size())
    }

    /// Records a compute pass for each phase, or for each dispatch if kernels are timed. Returns the timed passes.
    fn passes(&mut self, encoder: &mut wgpu::CommandEncoder, plan: &[Dispatch], time: bool) -> Result<Vec<Timed>> {
        let module = self.context.compiler.module(STEP_MODULE)?;
        let timer = self.timer.as_ref().filter(|_| time);
        let by_kernel = timer.is_some() && self.times_kernels && plan.len() <= timer::MAX_PASSES;
        let (mut timed, mut has_batches) = (Vec::new(), false);
        for dispatches in plan.chunk_by(|a, b| a.phase == b.phase && !by_kernel) {
            let Dispatch { phase, call, .. } = dispatches[0];
            // CCD starts from zeros, in the buffer that held the batches.
            has_batches |= phase == Phase::Links;
            if phase == Phase::Finish && std::mem::take(&mut has_batches) {
                encoder.clear_buffer(self.buffers.get(Name::Ccd), 0, None);
            }
            let timestamp_writes = timer.map(|timer| timer.writes(timed.len()));
            timed.extend(timer.map(|_| (phase, by_kernel.then_some(call.kernel))));
            let descriptor = wgpu::ComputePassDescriptor { label: Some(phase.name()), timestamp_writes };
            let mut pass = encoder.begin_compute_pass(&descriptor);
            for dispatch @ Dispatch { call, groups, own, .. } in dispatches {
                let kernel = module.kernel(call.kernel)?;
                let bind = || bind(&self.context, kernel, &self.buffers, dispatch);
                let bindings =
                    if own.is_empty() { self.bind_groups.entry(*call).or_insert_with(bind) } else { &bind() };
                pass.set_pipeline(&kernel.pipeline);
                pass.set_bind_group(0, bindings, &[]);
                access::dispatch(&mut pass, *groups as u32);
            }
        }
        Ok(timed)
    }
}

fn bind(context: &Context, kernel: &Kernel, buffers: &Buffers, dispatch: &Dispatch) -> wgpu::BindGroup {
    let Dispatch { call, own, .. } = dispatch;
    let entry = |&(binding, resource): &(u32, Resource)| {
        let resource = match (own.iter().find(|own| own.0 == resource), resource) {
            (Some((_, buffer)), _) => buffer.as_entire_binding(),
            (None, Resource::Buffer(name)) => buffers.get(name).as_entire_binding(),
            (None, Resource::Argument) => context.argument(call.argument),
            (None, Resource::Unsorted) => buffers.get(call.unsorted).as_entire_binding(),
            (None, Resource::Sorted) => buffers.get(call.sorted).as_entire_binding(),
            // A job with no event buffer writes no events, but its kernels still need a binding.
            (None, Resource::Target) => buffers.get(Name::Spare).as_entire_binding(),
            (None, Resource::Given | Resource::WheelInstances | Resource::Own(_)) => return None,
        };
        Some(wgpu::BindGroupEntry { binding, resource })
    };
    context.access.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some(call.kernel),
        layout: &kernel.pipeline.get_bind_group_layout(0),
        entries: &kernel.bindings.iter().filter_map(entry).collect::<Vec<_>>(),
    })
}
