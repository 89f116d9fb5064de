//! A glTF file's visual meshes (*props* in the shader). Each primitive is one draw call, instanced over its nodes.

use super::node_transforms::NodeTransforms;
use super::pipelines::{bind, material_layout};
use super::renderer::buffer;
use super::textures::Textures;
use crate::Outcome;
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use std::collections::HashMap;
use std::ops::Range;
use tumble3d::glam::{Vec2, Vec3};
use tumble3d::io::{AlphaMode, Document, Paint, Primitive};
use wgpu::{BindingResource, BufferUsages};

/// The limit on one file's vertex and index buffers, in total.
const MAX_BYTES: u64 = 2 << 30;

/// A zero normal selects flat shading, and zero weights mean no skinning.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    normal: Vec3,
    uv: Vec2,
    color: [f32; 4],
    joints: [u16; 4],
    weights: [f32; 4],
}

impl Vertex {
    pub const ATTRIBUTES: [wgpu::VertexAttribute; 6] = wgpu::vertex_attr_array![
        0 => Float32x3, 1 => Float32x3, 2 => Float32x2, 3 => Float32x4, 4 => Uint16x4, 5 => Float32x4
    ];

    fn all_of(primitive: &Primitive) -> Vec<Self> {
        let vertex = |(i, &position): (usize, &Vec3)| Self {
            position,
            normal: primitive.normals().get(i).copied().unwrap_or_default(),
            uv: primitive.uvs().get(i).copied().unwrap_or_default(),
            color: primitive.colors().get(i).copied().unwrap_or([1.0; 4]),
            joints: primitive.joints().get(i).copied().unwrap_or_default(),
            weights: primitive.weights().get(i).copied().unwrap_or_default(),
        };
        primitive.positions().iter().enumerate().map(vertex).collect()
    }
}

/// A material's uniform. `file_meshes.wgsl` documents the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Coat {
    color: [f32; 4],
    cutoff: f32,
    blends: u32,
    double_sided: u32,
    padding: u32,
}

struct Part {
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    paint: wgpu::BindGroup,
    nodes: Range<u32>,
}

pub struct FileMeshes {
    parts: Vec<Part>,
    /// One warning per image that could not be loaded.
    pub warnings: Vec<String>,
}

impl FileMeshes {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, doc: &Document, nodes: &NodeTransforms) -> Outcome<Self> {
        let drawn = nodes.meshes().flat_map(|(mesh, run)| {
            let primitives = doc.meshes()[mesh].primitives.iter();
            primitives.filter(|primitive| !primitive.triangles().is_empty()).map(move |one| (one, run.clone()))
        });
        let drawn: Vec<_> = drawn.collect();
        check_size(device, doc, drawn.iter().map(|(primitive, _)| *primitive))?;
        let mut materials = Materials::new(device, queue, doc);
        let part = |(primitive, nodes): (&Primitive, Range<u32>)| Part {
            vertices: buffer(device, cast_slice(&Vertex::all_of(primitive)), BufferUsages::VERTEX),
            indices: buffer(device, cast_slice(primitive.triangles()), BufferUsages::INDEX),
            paint: materials.bindings(primitive.paint()),
            nodes,
        };
        Ok(Self { parts: drawn.into_iter().map(part).collect(), warnings: materials.warnings })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        for Part { vertices, indices, paint, nodes } in &self.parts {
            pass.set_bind_group(2, paint, &[]);
            pass.set_vertex_buffer(0, vertices.slice(..));
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..(indices.size() / size_of::<u32>() as u64) as u32, 0, nodes.clone());
        }
    }
}

fn check_size<'a>(device: &wgpu::Device, doc: &Document, drawn: impl Iterator<Item = &'a Primitive>) -> Outcome {
    let sizes = drawn.flat_map(|one| [one.positions().len() * size_of::<Vertex>(), size_of_val(one.triangles())]);
    let (all, largest) = sizes.fold((0, 0), |(all, largest), size| (all + size as u64, largest.max(size as u64)));
    for (needed, limit) in [(all, MAX_BYTES), (largest, device.limits().max_buffer_size)] {
        if needed > limit {
            let (name, needed, limit) = (doc.name(), needed >> 20, limit >> 20);
            return Err(format!("{name}: its meshes need {needed} MiB to be drawn, and the limit is {limit}").into());
        }
    }
    Ok(())
}

/// Creates each texture and each material's bind group once.
struct Materials<'a> {
    device: &'a wgpu::Device,
    doc: &'a Document,
    textures: Textures<'a>,
    layout: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
    images: HashMap<Option<usize>, wgpu::TextureView>,
    paints: HashMap<([u32; 8], Option<usize>), wgpu::BindGroup>,
    warnings: Vec<String>,
}

impl<'a> Materials<'a> {
    fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue, doc: &'a Document) -> Self {
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let (textures, (images, paints, warnings)) = (Textures::new(device, queue), Default::default());
        Self { device, doc, textures, layout: material_layout(device), sampler, images, paints, warnings }
    }

    fn image(&mut self, image: Option<usize>) -> wgpu::TextureView {
        let decode = || {
            let Some(index) = image else { return self.textures.white() };
            let decoded = self.doc.image(index).map_err(|error| error.to_string()).and_then(|bytes| {
                self.textures.decode(&bytes).map_err(|why| format!("{}: /images/{index}: {why}", self.doc.name()))
            });
            decoded.unwrap_or_else(|why| {
                let words: Vec<_> = why.split(char::is_control).filter(|part| !part.is_empty()).collect();
                self.warnings.push(format!("{}; the texture is left out", words.join(" ").trim_end_matches('.')));
                self.textures.white()
            })
        };
        self.images.entry(image).or_insert_with(decode).clone()
    }

    fn bindings(&mut self, paint: &Paint) -> wgpu::BindGroup {
        let coat = Coat {
            color: paint.base_color,
            cutoff: if let AlphaMode::Mask(cutoff) = paint.alpha_mode { cutoff } else { f32::MIN },
            blends: (paint.alpha_mode == AlphaMode::Blend).into(),
            double_sided: paint.double_sided.into(),
            padding: 0,
        };
        let image = self.image(paint.image);
        let fresh = || {
            let coat = buffer(self.device, bytes_of(&coat), BufferUsages::UNIFORM);
            let image = BindingResource::TextureView(&image);
            bind(self.device, &self.layout, [coat.as_entire_binding(), image, BindingResource::Sampler(&self.sampler)])
        };
        self.paints.entry((bytemuck::cast(coat), paint.image)).or_insert_with(fresh).clone()
    }
}
