//! The dispatches of one recording.

use super::kernels::{Own, SpringArgs};
use crate::Result;
use crate::gpu::{Access, Module, WORKGROUP, dispatch};
use crate::spring::records::PassTime;
use bytemuck::{Zeroable, bytes_of, cast_slice};
use wgpu::BufferUsages as Usage;

const QUAD: usize = 16;

struct Dispatch {
    kernel: &'static str,
    args: SpringArgs,
    /// For `take_changes`: the changed items, their indices and the target table.
    changes: Option<[wgpu::Buffer; 3]>,
}

#[derive(Default)]
pub struct DispatchList {
    dispatches: Vec<Dispatch>,
    pub uploaded: u64,
}

impl DispatchList {
    pub fn add(&mut self, kernel: &'static str, time: PassTime, threads: usize, detail: u32) {
        let PassTime { input, blend, stride, first } = time;
        let args = SpringArgs { input, blend, stride, first, threads: threads as u32, detail, ..SpringArgs::zeroed() };
        self.dispatches.extend((threads > 0).then_some(Dispatch { kernel, args, changes: None }));
    }

    /// Adds one dispatch that scatters changed items into a table. `indices` must not be empty.
    pub fn add_changes(&mut self, access: &Access, indices: &[u32], items: &[u8], table: wgpu::Buffer) -> Result<()> {
        let filled = |bytes| access.filled("bone changes", bytes, Usage::STORAGE);
        let changes = Some([filled(items)?, filled(cast_slice(indices))?, table]);
        let threads = (items.len() / QUAD) as u32;
        let args = SpringArgs { threads, detail: threads / indices.len() as u32, ..SpringArgs::zeroed() };
        self.dispatches.push(Dispatch { kernel: "take_changes", args, changes });
        self.uploaded += (items.len() + size_of_val(indices)) as u64;
        Ok(())
    }

    /// `buffers` is indexed by [`Own`], up to and including the transforms. Returns the number of dispatches.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        access: &Access,
        kernels: &Module,
        buffers: &[&wgpu::Buffer],
    ) -> Result<u32> {
        if self.dispatches.is_empty() {
            return Ok(0);
        }
        let stride = (access.device.limits().min_uniform_buffer_offset_alignment as usize).max(size_of::<SpringArgs>());
        let mut bytes = vec![0; stride * self.dispatches.len()];
        for (bytes, dispatch) in bytes.chunks_mut(stride).zip(&self.dispatches) {
            bytes[..size_of::<SpringArgs>()].copy_from_slice(bytes_of(&dispatch.args));
        }
        self.uploaded += bytes.len() as u64;
        let uniforms = access.filled("bone dispatches", &bytes, Usage::UNIFORM)?;
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("springs"), ..Default::default() });
        for (i, Dispatch { kernel: name, args, changes }) in self.dispatches.iter().enumerate() {
            let kernel = kernels.kernel(name)?;
            let entry = |&(binding, resource): &(u32, _)| {
                let resource = match (Own::of(resource)?, changes) {
                    (Own::Args, _) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &uniforms,
                        offset: (i * stride) as u64,
                        size: wgpu::BufferSize::new(size_of::<SpringArgs>() as u64),
                    }),
                    (own, Some(changes)) => changes[own as usize - Own::Items as usize].as_entire_binding(),
                    (own, None) => buffers[own as usize].as_entire_binding(),
                };
                Some(wgpu::BindGroupEntry { binding, resource })
            };
            let bindings = access.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some(name),
                layout: &kernel.pipeline.get_bind_group_layout(0),
                entries: &kernel.bindings.iter().filter_map(entry).collect::<Vec<_>>(),
            });
            pass.set_pipeline(&kernel.pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            dispatch(&mut pass, args.threads.div_ceil(WORKGROUP));
        }
        Ok(self.dispatches.len() as u32)
    }
}
