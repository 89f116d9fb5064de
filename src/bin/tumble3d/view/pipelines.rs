//! The render pipelines and their bind group layouts.

use super::strands::{self, Ribbon};
use super::{colors, file_meshes, node_transforms, shape_meshes};
use tumble3d::render::ShapeKind;
use wgpu::{BindingType, BufferBindingType, CompareFunction, TextureFormat};

pub const SAMPLES: u32 = 4;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;

pub struct Pipelines {
    /// The frame uniform, the poses, and one array of instances, node transforms or bones.
    pub scene_layout: wgpu::BindGroupLayout,
    /// The shadow map and its sampler.
    pub shadow_layout: wgpu::BindGroupLayout,
    /// Each of these three is a pair: the shadow pipeline, and then the colour pipeline.
    pub bodies: [wgpu::RenderPipeline; 2],
    pub meshes: [wgpu::RenderPipeline; 2],
    pub strands: [wgpu::RenderPipeline; 2],
    pub sky: wgpu::RenderPipeline,
    pub lines: wgpu::RenderPipeline,
}

pub fn wgsl() -> String {
    let kind = |&kind: &ShapeKind| format!("const {} = {}u;\n", format!("{kind:?}").to_uppercase(), kind as u32);
    let kinds: String = ShapeKind::ALL.iter().map(kind).collect();
    let others = [
        ("NONE", node_transforms::NONE),
        ("RIBBON_PIECES", strands::PIECES),
        ("DRESSED", (colors::DRESSED >> 32) as u32),
        ("PLAIN", (colors::PLAIN >> 32) as u32),
    ];
    let others = others.map(|(name, value)| format!("const {name} = {value}u;\n")).concat();
    let own = concat!(include_str!("draw.wgsl"), include_str!("file_meshes.wgsl"), include_str!("strands.wgsl"));
    [tumble3d::render::WGSL, tumble3d::spring::WGSL, &kinds, &others, own].concat()
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, format: TextureFormat) -> Self {
        let source = wgpu::ShaderSource::Wgsl(wgsl().into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("viewer"), source });
        let storage = buffer(BufferBindingType::Storage { read_only: true });
        let scene_layout = layout(device, &[buffer(BufferBindingType::Uniform), storage, storage]);
        let (sample_type, view_dimension) = (wgpu::TextureSampleType::Depth, wgpu::TextureViewDimension::D2);
        let map = BindingType::Texture { sample_type, view_dimension, multisampled: false };
        let shadow_layout = layout(device, &[map, BindingType::Sampler(wgpu::SamplerBindingType::Comparison)]);

        let material_layout = material_layout(device);

        // `name` prefixes the entry points. Shadow passes have no colour, and only a prop's has a fragment shader.
        let pipeline = |name: &str, topology, attributes: &[wgpu::VertexAttribute]| {
            let (colored, is_prop, is_strand) =
                (!name.ends_with("shadow"), name.starts_with("prop"), name.starts_with("strand"));
            let groups = [Some(&scene_layout), colored.then_some(&shadow_layout), Some(&material_layout)];
            let bind_group_layouts = &groups[..if is_prop { 3 } else { 1 + usize::from(colored) }];
            let step_mode = if is_strand { wgpu::VertexStepMode::Instance } else { wgpu::VertexStepMode::Vertex };
            // A prop's shader discards back faces itself, as any of its instances may be mirrored.
            let cull_mode = (!is_prop && !is_strand).then_some(wgpu::Face::Back);
            let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
            let array_stride = attributes.iter().map(|attribute| attribute.format.size()).sum();
            let vertices = [Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })];
            let (vertex, fragment, targets) =
                (format!("{name}_vertex"), format!("{name}_fragment"), [Some(format.into())]);
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(name),
                layout: Some(&device.create_pipeline_layout(&layout)),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(&vertex),
                    compilation_options: Default::default(),
                    buffers: if attributes.is_empty() { &[] } else { &vertices },
                },
                primitive: wgpu::PrimitiveState { topology, cull_mode, ..Default::default() },
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(if colored { CompareFunction::GreaterEqual } else { CompareFunction::Less }),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState {
                    count: if colored { SAMPLES } else { 1 },
                    alpha_to_coverage_enabled: matches!(name, "body" | "prop"),
                    ..Default::default()
                },
                fragment: (colored || is_prop).then(|| wgpu::FragmentState {
                    module,
                    entry_point: Some(&fragment),
                    compilation_options: Default::default(),
                    targets: if colored { &targets } else { &[] },
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let (triangles, strip) = (wgpu::PrimitiveTopology::TriangleList, wgpu::PrimitiveTopology::TriangleStrip);
        let line_attributes = wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4];
        Self {
            bodies: ["shadow", "body"].map(|name| pipeline(name, triangles, &shape_meshes::Vertex::ATTRIBUTES)),
            meshes: ["prop_shadow", "prop"].map(|name| pipeline(name, triangles, &file_meshes::Vertex::ATTRIBUTES)),
            strands: ["strand_shadow", "strand"].map(|name| pipeline(name, strip, &Ribbon::ATTRIBUTES)),
            sky: pipeline("sky", triangles, &[]),
            lines: pipeline("line", wgpu::PrimitiveTopology::LineList, &line_attributes),
            scene_layout,
            shadow_layout,
        }
    }
}

/// The layout of a file mesh's material: its uniform, its texture and a sampler.
pub fn material_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let (sample_type, view_dimension) =
        (wgpu::TextureSampleType::Float { filterable: true }, wgpu::TextureViewDimension::D2);
    let image = BindingType::Texture { sample_type, view_dimension, multisampled: false };
    let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    layout(device, &[buffer(BufferBindingType::Uniform), image, sampler])
}

fn buffer(ty: BufferBindingType) -> BindingType {
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn layout(device: &wgpu::Device, types: &[BindingType]) -> wgpu::BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries = &(0..).zip(types).map(entry).collect::<Vec<_>>();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
}

pub fn bind<const N: usize>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource<'_>; N],
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
