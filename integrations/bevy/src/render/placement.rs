//! The compute pass that turns the engine's poses into a swarm's placements: see `placement.wgsl`.

use bevy::prelude::*;
use tumble3d::BodyHandle;
use tumble3d::wgpu::util::{BufferInitDescriptor, DeviceExt};
use tumble3d::wgpu::{self, BufferUsages as Usage};

const WORKGROUP: u32 = 256;
/// The sizes of a `Member`, and of the fields before the first.
const MEMBER_BYTES: u64 = 64;
const HEADER_BYTES: u64 = 16;

pub struct Placer {
    pub device: wgpu::Device,
    pipeline: wgpu::ComputePipeline,
}

pub struct SwarmBuffers {
    slots: wgpu::Buffer,
    pub placements: wgpu::Buffer,
    pub capacity: usize,
}

impl Placer {
    pub fn new(device: &wgpu::Device) -> Self {
        let source =
            format!("const WORKGROUP = {WORKGROUP}u;\n{}{}", tumble3d::render::WGSL, include_str!("placement.wgsl"));
        let label = Some("place_members");
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: default(),
            cache: None,
        });
        Self { device: device.clone(), pipeline }
    }

    /// Buffers with room for this many members, and for more. The engine's own pose buffer has as many bytes for a body.
    pub fn buffers(&self, members: usize) -> SwarmBuffers {
        let most = (self.device.limits().max_storage_buffer_binding_size - HEADER_BYTES) / MEMBER_BYTES;
        let capacity = (members.next_power_of_two() as u64).min(most);
        let buffer = |label, size| {
            let usage = Usage::STORAGE | Usage::COPY_DST;
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        SwarmBuffers {
            slots: buffer("swarm slots", capacity * size_of::<u32>() as u64),
            placements: buffer("swarm placements", HEADER_BYTES + capacity * MEMBER_BYTES),
            capacity: capacity as usize,
        }
    }

    /// Uploads the members from `unchanged` on, and places them all.
    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        (poses, buffers): (&wgpu::Buffer, &SwarmBuffers),
        (members, unchanged): (&[BodyHandle], usize),
        (vertices_per_copy, blend): (u32, f32),
    ) {
        let upload = |words: &mut dyn Iterator<Item = u32>, usage| {
            let contents: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            self.device.create_buffer_init(&BufferInitDescriptor {
                label: Some("swarm upload"),
                contents: &contents,
                usage,
            })
        };
        let members = &members[..members.len().min(buffers.capacity)];
        if unchanged < members.len() {
            let new = upload(&mut members[unchanged..].iter().map(|body| body.slot()), Usage::COPY_SRC);
            encoder.copy_buffer_to_buffer(&new, 0, &buffers.slots, (unchanged * size_of::<u32>()) as u64, new.size());
        }
        let inputs =
            upload(&mut [members.len() as u32, vertices_per_copy, blend.to_bits(), 0].into_iter(), Usage::UNIFORM);
        let entries: Vec<_> = (0..)
            .zip([&inputs, poses, &buffers.slots, &buffers.placements])
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let layout = self.pipeline.get_bind_group_layout(0);
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        let mut pass = encoder.begin_compute_pass(&default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups((members.len() as u32).div_ceil(WORKGROUP).max(1), 1, 1);
    }
}
