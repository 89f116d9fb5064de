//! Draws the world straight from its pose buffer, with one draw call per kind of shape or geometry.

use super::camera::Camera;
use super::file_meshes::FileMeshes;
use super::graphics::Graphics;
use super::pipelines::{DEPTH, Pipelines, SAMPLES, bind};
use super::shape_buffers::Shapes;
use super::strands::Strands;
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use tumble3d::glam::camera::rh::{proj::directx, view::look_at_mat4};
use tumble3d::glam::{Mat4, Quat, Vec3, vec3};
use tumble3d::render::{LineVertex, RenderBuffers};
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

const SHADOW_TEXELS: u32 = 2048;
const TO_SUN: Vec3 = vec3(-0.62, 0.6, 0.5);

/// The per-frame uniform. `draw.wgsl` documents the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame {
    world_to_clip: Mat4,
    clip_to_world: Mat4,
    world_to_sun: Mat4,
    eye: Vec3,
    blend: f32,
    to_sun: Vec3,
    shadow_texel: f32,
    haze: f32,
    grid: f32,
    held: u32,
    linear_target: u32,
    shows_meshes: u32,
    padding: [u32; 3],
}

pub struct DrawList<'a> {
    pub buffers: &'a RenderBuffers,
    pub lines: &'a [[LineVertex; 2]],
    /// A file's meshes with their transform buffer, and strands with the bone buffer.
    pub meshes: Option<(&'a FileMeshes, &'a wgpu::Buffer)>,
    pub strands: Option<(&'a Strands, &'a wgpu::Buffer)>,
    pub camera: &'a Camera,
    /// The scene's heading, as an angle about Y from +Z, rad. The sun rotates with it.
    pub front: f32,
    pub blend: f32,
    /// The width of a typical body, m.
    pub unit: f32,
    pub held: Option<u32>,
}

pub struct Renderer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipelines: Pipelines,
    frame: wgpu::Buffer,
    shapes: Shapes,
    shadow_map: wgpu::TextureView,
    shadow_bindings: wgpu::BindGroup,
    /// One bind group per kind of shape, and the buffer generation that they were made for.
    scene_bindings: (Vec<wgpu::BindGroup>, Option<u64>),
    /// The multisampled colour and depth targets, at the last size drawn.
    samples: Option<[wgpu::TextureView; 2]>,
}

pub fn texture(
    device: &wgpu::Device,
    size: [u32; 2],
    format: TextureFormat,
    samples: u32,
    usage: TextureUsages,
) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: samples,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&Default::default())
}

pub fn buffer(device: &wgpu::Device, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

impl Renderer {
    pub fn new(Graphics { device, queue, .. }: &Graphics, format: TextureFormat) -> Self {
        let pipelines = Pipelines::new(device, format);
        let shadow_map = texture(device, [SHADOW_TEXELS; 2], DEPTH, 1, TextureUsages::TEXTURE_BINDING);
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::LessEqual),
            ..Default::default()
        });
        let shadows = [wgpu::BindingResource::TextureView(&shadow_map), wgpu::BindingResource::Sampler(&sampler)];
        Self {
            device: device.clone(),
            queue: queue.clone(),
            frame: buffer(device, bytes_of(&Frame::zeroed()), BufferUsages::UNIFORM | BufferUsages::COPY_DST),
            shapes: Shapes::new(device),
            shadow_bindings: bind(device, &pipelines.shadow_layout, shadows),
            shadow_map,
            scene_bindings: (Vec::new(), None),
            samples: None,
            pipelines,
        }
    }

    pub fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::TextureView, draws: &DrawList<'_>) {
        let DrawList { buffers, lines, .. } = *draws;
        self.queue.write_buffer(&self.frame, 0, bytes_of(&frame(draws, target.texture())));
        if self.scene_bindings.1 != Some(buffers.generation) {
            let groups =
                buffers.instances.iter().chain([&buffers.wheels]).map(|list| self.bind_scene(buffers, &list.buffer));
            self.scene_bindings = (groups.collect(), Some(buffers.generation));
        }
        self.shapes.update(&self.device, buffers);
        let [color, depth] = self.samples_for(target.texture());

        let mut pass = begin(encoder, None, (&self.shadow_map, 1.0, wgpu::StoreOp::Store));
        self.draw_solids(&mut pass, 0, draws);
        drop(pass);

        let mut pass = begin(encoder, Some([&color, target]), (&depth, 0.0, wgpu::StoreOp::Discard));
        pass.set_bind_group(1, &self.shadow_bindings, &[]);
        self.draw_solids(&mut pass, 1, draws);
        pass.set_pipeline(&self.pipelines.sky);
        pass.draw(0..3, 0..1);
        // Draw in chunks, since a million bodies have more lines than a buffer may hold.
        for lines in lines.chunks(1 << 20) {
            pass.set_pipeline(&self.pipelines.lines);
            pass.set_vertex_buffer(0, buffer(&self.device, cast_slice(lines), BufferUsages::VERTEX).slice(..));
            pass.draw(0..2 * lines.len() as u32, 0..1);
        }
    }

    fn samples_for(&mut self, target: &wgpu::Texture) -> [wgpu::TextureView; 2] {
        let fresh =
            |format| texture(&self.device, [target.width(), target.height()], format, SAMPLES, TextureUsages::empty());
        self.samples.take_if(|[color, _]| color.texture().size() != target.size());
        self.samples.get_or_insert_with(|| [target.format(), DEPTH].map(fresh)).clone()
    }

    fn bind_scene(&self, buffers: &RenderBuffers, instances: &wgpu::Buffer) -> wgpu::BindGroup {
        let resources = [&self.frame, &buffers.poses, instances].map(wgpu::Buffer::as_entire_binding);
        bind(&self.device, &self.pipelines.scene_layout, resources)
    }

    /// `stage` is 0 for the shadow pass and 1 for the colour pass.
    fn draw_solids(
        &self,
        pass: &mut wgpu::RenderPass<'_>,
        stage: usize,
        &DrawList { buffers, meshes, strands, .. }: &DrawList<'_>,
    ) {
        if let Some((meshes, transforms)) = meshes {
            pass.set_pipeline(&self.pipelines.meshes[stage]);
            pass.set_bind_group(0, &self.bind_scene(buffers, transforms), &[]);
            meshes.draw(pass);
        }
        if let Some((strands, bones)) = strands {
            pass.set_pipeline(&self.pipelines.strands[stage]);
            pass.set_bind_group(0, &self.bind_scene(buffers, bones), &[]);
            strands.draw(pass);
        }
        pass.set_pipeline(&self.pipelines.bodies[stage]);
        for (list, bindings) in buffers.instances.iter().chain([&buffers.wheels]).zip(&self.scene_bindings.0) {
            pass.set_bind_group(0, bindings, &[]);
            self.shapes.draw(pass, list);
        }
    }
}

fn frame(&DrawList { camera, blend, unit, held, meshes, front, .. }: &DrawList<'_>, target: &wgpu::Texture) -> Frame {
    let world_to_clip = camera.world_to_clip(target.width() as f32 / target.height() as f32);
    // The shadow map covers the area near the focus. It moves by whole texels, or shadow edges would crawl.
    let (to_sun, reach) = (Quat::from_rotation_y(front) * TO_SUN.normalize(), 0.8 * camera.distance);
    let (shadow_texel, from_sun) = (2.0 * reach / SHADOW_TEXELS as f32, look_at_mat4(to_sun, Vec3::ZERO, Vec3::Y));
    let middle = (from_sun.transform_point3(camera.focus) / shadow_texel).round() * shadow_texel;
    let (low, high) = (middle - reach, middle + reach);
    let lens = directx::orthographic(low.x, high.x, low.y, high.y, -middle.z - 6.0 * reach, -middle.z + 3.0 * reach);
    Frame {
        world_to_clip,
        clip_to_world: world_to_clip.inverse(),
        world_to_sun: lens * from_sun,
        eye: camera.eye(),
        blend,
        to_sun,
        shadow_texel,
        haze: 3.0 * camera.distance + 20.0 * unit,
        grid: 10f32.powf(unit.log10().round()),
        held: held.unwrap_or(u32::MAX),
        linear_target: target.format().is_srgb().into(),
        shows_meshes: meshes.is_some().into(),
        padding: [0; 3],
    }
}

/// `color` is the multisampled target and its resolve target. `depth` comes with its clear value and store op.
fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color: Option<[&wgpu::TextureView; 2]>,
    (depth, far, store): (&wgpu::TextureView, f32, wgpu::StoreOp),
) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Discard };
    let color = color.map(|[view, target]| {
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: Some(target), ops })
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: color.as_slice(),
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: depth,
            depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(far), store }),
            stencil_ops: None,
        }),
        ..Default::default()
    })
}
