//! Batches of rays against the state on the device.
//!
//! A batch builds its own BVH over the moving colliders, and writes nothing that a step reads, so it needs no job
//! number or replay. Even if earlier jobs stopped, the device holds the state of a finished step, and records which.

mod kernels;
mod readbacks;

pub use kernels::MODULE;
pub use readbacks::ReadbackQueue;

use super::{Filter, Ray, RayHit, Rays};
use crate::Result;
use crate::gpu::buffers::{Buffers, Name};
use crate::gpu::capacity::{histograms, segments};
use crate::gpu::layout::{Status, TREE_WIDTH, WORKGROUP};
use crate::gpu::{Access, Context, Gpu, Module, Readback, Resource, dispatch};
use crate::state::Bounds;
use bytemuck::{Zeroable, bytes_of, cast_slice};
use kernels::{Own, RayArgs};
use wgpu::BufferUsages as Usage;

/// A collider list up to this long is not sorted: testing all its AABBs costs less than the sort's dispatches.
const MAX_UNSORTED: u32 = TREE_WIDTH * TREE_WIDTH;

/// A batch's filter, resolved against the world.
pub struct BatchFilter<'a> {
    pub filter: &'a Filter<'a>,
    /// The slots of the filter's excluded bodies that still exist, sorted.
    pub excluded: Vec<u32>,
    /// The number of moving colliders.
    pub moving: u32,
}

/// A batch's buffers.
pub struct Caster {
    pub capacity: usize,
    pub hits: wgpu::Buffer,
    /// Created by the first recording on a GPU back end.
    scratch: Option<Scratch>,
}

struct Scratch {
    /// The capacity of the moving-collider list.
    listed: u32,
    /// The number of levels above the leaves, the first leaf's index, and the node count: see `src/geometry/bvh.rs`.
    levels: u32,
    first_leaf: u32,
    nodes: u32,
    rays: wgpu::Buffer,
    extent: wgpu::Buffer,
    tree: wgpu::Buffer,
    /// The radix sort's two buffers of keys and colliders. An even number of passes leaves the result in the first.
    lists: [wgpu::Buffer; 2],
    histograms: wgpu::Buffer,
    /// A `Status` that holds only the length to sort, as the sort's kernels read it from there.
    sort_status: wgpu::Buffer,
}

/// One recording's compute pass, and the buffers that it binds.
struct Pass<'a> {
    pass: wgpu::ComputePass<'a>,
    context: &'a Context,
    kernels: &'a Module,
    live: &'a Buffers,
    scratch: &'a Scratch,
    args: wgpu::Buffer,
    excluded: wgpu::Buffer,
    hits: &'a wgpu::Buffer,
}

fn storage<T>(access: &Access, name: &'static str, count: u64, usage: Usage) -> Result<wgpu::Buffer> {
    access.buffer(name, count.max(1).saturating_mul(size_of::<T>() as u64), Usage::STORAGE | Usage::COPY_DST | usage)
}

impl Scratch {
    fn new(access: &Access, capacity: usize, listed: u32) -> Result<Self> {
        let leaves = listed.div_ceil(TREE_WIDTH);
        let levels = leaves.next_power_of_two().ilog2().div_ceil(TREE_WIDTH.ilog2());
        let first_leaf = (TREE_WIDTH.pow(levels) - 1) / (TREE_WIDTH - 1);
        let (nodes, none) = (first_leaf + leaves, Usage::empty());
        let list = || storage::<[u32; 2]>(access, "ray keys", listed.into(), none);
        let sort_status = Status { sorting: listed, ..Status::zeroed() };
        Ok(Self {
            listed,
            levels,
            first_leaf,
            nodes,
            rays: storage::<Ray>(access, "rays", capacity as u64, none)?,
            extent: storage::<[u32; 6]>(access, "ray extent", 1, none)?,
            tree: storage::<Bounds>(access, "ray tree", (nodes * TREE_WIDTH).into(), none)?,
            lists: [list()?, list()?],
            histograms: storage::<u32>(access, "ray histograms", histograms(listed.into()), none)?,
            sort_status: access.filled("ray sort", bytes_of(&sort_status), Usage::UNIFORM)?,
        })
    }
}

impl Caster {
    pub fn new(access: &Access, capacity: usize) -> Result<Self> {
        let usage = Usage::VERTEX | Usage::COPY_SRC;
        let hits = storage::<RayHit>(access, "ray hits", capacity as u64, usage)?;
        access.probe()?;
        Ok(Self { capacity, hits, scratch: None })
    }

    /// Records the BVH build and the casts. Every job must have been recorded, and there must be at least one.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        context: &Context,
        gpu: &Gpu,
        rays: &Rays<'_>,
        BatchFilter { filter, excluded, moving }: &BatchFilter<'_>,
    ) -> Result<()> {
        let (access, live, count) = (&context.access, gpu.buffers(), rays.len() as u32);
        if count == 0 {
            return Ok(());
        }
        let (kernels, listed) = (context.compiler.module(MODULE)?, live.capacity.moving_colliders.max(1) as u32);
        let scratch = match self.scratch.take().filter(|scratch| scratch.listed == listed) {
            Some(scratch) => scratch,
            None => Scratch::new(access, self.capacity, listed)?,
        };
        let scratch = &*self.scratch.insert(scratch);
        let args = RayArgs {
            rays: count,
            mask: filter.mask,
            kinds: filter.kinds,
            skipped_flags: filter.skipped_flags,
            skips_inside: filter.skips_inside.into(),
            excluded: excluded.len() as u32,
            job: gpu.last_job(),
            moving: *moving,
            moved: live.moves.last(),
            listed,
            first_leaf: scratch.first_leaf,
            nodes: scratch.nodes,
        };
        access.guarded(|| {
            let (source, start) = match rays {
                Rays::Slice(rays) => (access.upload(cast_slice(rays))?, 0),
                Rays::Buffer(rays) => (rays.buffer().clone(), rays.offset()),
            };
            let args = access.filled("volley", bytes_of(&args), Usage::UNIFORM)?;
            // One extra entry, as a binding may not be empty.
            let excluded = access.filled("excluded", cast_slice(&[excluded, &[0][..]].concat()), Usage::STORAGE)?;
            encoder.copy_buffer_to_buffer(&source, start, &scratch.rays, 0, u64::from(count) * size_of::<Ray>() as u64);
            encoder.clear_buffer(&scratch.extent, 0, None);
            let pass =
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("rays"), ..Default::default() });
            let mut pass = Pass { pass, context, kernels, live, scratch, args, excluded, hits: &self.hits };
            pass.build_tree()?;
            pass.each("cast_rays", 0, count)
        })
    }
}

impl Pass<'_> {
    fn build_tree(&mut self) -> Result<()> {
        let Scratch { listed, levels, first_leaf, nodes, .. } = *self.scratch;
        self.each("list_moving", 0, listed)?;
        // Sorts by the low half of each key, and then by the high half.
        for half in (0..2).filter(|_| listed > MAX_UNSORTED) {
            self.each("key_moving", half, listed)?;
            for byte in 0..size_of::<u32>() as u32 {
                for kernel in ["count_digits", "move_by_digit"] {
                    self.dispatch(kernel, byte, true, segments(listed.into()) as u32)?;
                }
            }
        }
        self.each("fill_leaves", 0, (nodes - first_leaf) * TREE_WIDTH)?;
        for level in (0..levels).rev() {
            self.each("fill_level", level, TREE_WIDTH.pow(level + 1))?;
        }
        Ok(())
    }

    fn each(&mut self, kernel: &str, argument: u32, threads: u32) -> Result<()> {
        self.dispatch(kernel, argument, false, threads.div_ceil(WORKGROUP))
    }

    fn dispatch(&mut self, name: &str, argument: u32, sorts: bool, groups: u32) -> Result<()> {
        let (kernel, scratch) = (self.kernels.kernel(name)?, self.scratch);
        let unsorted = if sorts { argument as usize % 2 } else { 0 };
        let entry = |&(binding, resource): &(u32, Resource)| {
            let buffer = match (Own::of(resource), resource) {
                (Some(Own::Args), _) => &self.args,
                (Some(Own::Excluded), _) => &self.excluded,
                (Some(Own::Extent), _) => &scratch.extent,
                (Some(Own::Tree), _) => &scratch.tree,
                (Some(Own::Hits), _) => self.hits,
                (_, Resource::Argument) => {
                    return wgpu::BindGroupEntry { binding, resource: self.context.argument(argument) };
                }
                (_, Resource::Unsorted) => &scratch.lists[unsorted],
                (_, Resource::Sorted) => &scratch.lists[1 - unsorted],
                (_, Resource::Buffer(Name::Histograms)) => &scratch.histograms,
                (_, Resource::Buffer(Name::Status)) if sorts => &scratch.sort_status,
                (_, Resource::Buffer(name)) => self.live.get(name),
                _ => &scratch.rays,
            };
            wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
        };
        let bindings = self.context.access.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(name),
            layout: &kernel.pipeline.get_bind_group_layout(0),
            entries: &kernel.bindings.iter().map(entry).collect::<Vec<_>>(),
        });
        self.pass.set_pipeline(&kernel.pipeline);
        self.pass.set_bind_group(0, &bindings, &[]);
        dispatch(&mut self.pass, groups);
        Ok(())
    }
}

/// Casts any number of rays in the engine's own encoders, and waits for the hits. Every job must have finished.
pub fn cast_now(context: &Context, gpu: &Gpu, rays: &[Ray], batch_filter: &BatchFilter<'_>) -> Result<Vec<RayHit>> {
    let access = &context.access;
    let max_rays = access.limit as usize / size_of::<RayHit>();
    let (mut caster, mut hits) = (Caster::new(access, rays.len().min(max_rays))?, Vec::with_capacity(rays.len()));
    for rays in rays.chunks(max_rays) {
        let mut encoder = access.encoder()?;
        caster.record(&mut encoder, context, gpu, &Rays::Slice(rays), batch_filter)?;
        let sources = [(&caster.hits, 0..(rays.len() * size_of::<RayHit>()) as u64)];
        let mut readback = Readback::record(access, &mut encoder, &sources, None)?;
        readback.submission = Some(access.submit(encoder)?);
        hits.append(&mut readback.finish(access)?);
    }
    Ok(hits)
}
