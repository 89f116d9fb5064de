//! The shapes' meshes on the device, kept in sync with the world's geometries.

use super::renderer::buffer;
use super::shape_meshes::Mesh;
use bytemuck::cast_slice;
use std::collections::HashMap;
use std::ops::Range;
use tumble3d::render::{InstanceBuffer, RenderBuffers, ShapeKind};
use wgpu::BufferUsages;

/// A vertex and an index buffer, or `None` for a mesh with no triangles.
struct GpuMesh(Option<[wgpu::Buffer; 2]>);

pub struct Shapes {
    kinds: Vec<GpuMesh>,
    /// Keyed by geometry id.
    geometries: HashMap<u32, GpuMesh>,
}

impl Shapes {
    pub fn new(device: &wgpu::Device) -> Self {
        let kinds = ShapeKind::ALL.iter().map(|&kind| GpuMesh::new(device, &Mesh::of_kind(kind))).collect();
        Self { kinds, geometries: HashMap::new() }
    }

    /// Uploads new geometries, and drops those that the world no longer has.
    pub fn update(&mut self, device: &wgpu::Device, buffers: &RenderBuffers) {
        let mut known = std::mem::take(&mut self.geometries);
        for list in &buffers.instances {
            for geometry in list.batches.iter().map(|batch| &batch.geometry) {
                let fresh = || GpuMesh::new(device, &Mesh::of_geometry(list.kind, geometry));
                self.geometries.insert(geometry.id(), known.remove(&geometry.id()).unwrap_or_else(fresh));
            }
        }
    }

    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>, list: &InstanceBuffer) {
        self.kinds[list.kind as usize].draw(pass, 0..list.count);
        for batch in list.batches.iter() {
            self.geometries[&batch.geometry.id()].draw(pass, batch.instances.clone());
        }
    }
}

impl GpuMesh {
    fn new(device: &wgpu::Device, Mesh { vertices, indices, .. }: &Mesh) -> Self {
        let contents = [(cast_slice(vertices), BufferUsages::VERTEX), (cast_slice(indices), BufferUsages::INDEX)];
        Self((!indices.is_empty()).then(|| contents.map(|(bytes, usage)| buffer(device, bytes, usage))))
    }

    fn draw(&self, pass: &mut wgpu::RenderPass<'_>, instances: Range<u32>) {
        let Some([vertices, indices]) = &self.0 else { return };
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..(indices.size() / size_of::<u32>() as u64) as u32, 0, instances);
    }
}
