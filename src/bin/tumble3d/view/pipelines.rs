//! The render pipelines, and the layouts of their bindings.

use super::meshes::Vertex;
use tumble3d::render::ShapeKind;
use wgpu::{BindingType, BufferBindingType, CompareFunction, TextureFormat};

pub const SAMPLES: u32 = 4;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;

pub struct Pipelines {
    /// The frame, the poses and one list of instances.
    pub scene_layout: wgpu::BindGroupLayout,
    /// The shadow map and its sampler.
    pub shadow_layout: wgpu::BindGroupLayout,
    pub shadows: wgpu::RenderPipeline,
    pub bodies: wgpu::RenderPipeline,
    pub sky: wgpu::RenderPipeline,
    pub lines: wgpu::RenderPipeline,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, format: TextureFormat) -> Self {
        let kind = |&kind: &ShapeKind| format!("const {} = {}u;\n", format!("{kind:?}").to_uppercase(), kind as u32);
        let kinds: String = ShapeKind::ALL.iter().map(kind).collect();
        let source =
            wgpu::ShaderSource::Wgsl([tumble3d::render::WGSL, &kinds, include_str!("draw.wgsl")].concat().into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("viewer"), source });
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let storage = buffer(BufferBindingType::Storage { read_only: true });
        let scene_layout = layout(device, &[buffer(BufferBindingType::Uniform), storage, storage]);
        let (sample_type, view_dimension) = (wgpu::TextureSampleType::Depth, wgpu::TextureViewDimension::D2);
        let map = BindingType::Texture { sample_type, view_dimension, multisampled: false };
        let shadow_layout = layout(device, &[map, BindingType::Sampler(wgpu::SamplerBindingType::Comparison)]);

        // A name is the start of its entry points' names. The shadows have no colour, and so no fragments.
        let pipeline = |name: &str, topology, attributes: &[wgpu::VertexAttribute]| {
            let (colored, groups) = (name != "shadow", [Some(&scene_layout), Some(&shadow_layout)]);
            let bind_group_layouts = if colored { &groups[..] } else { &groups[..1] };
            let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
            let array_stride = attributes.iter().map(|attribute| attribute.format.size()).sum();
            let vertices = [Some(wgpu::VertexBufferLayout { array_stride, step_mode: Default::default(), attributes })];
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
                primitive: wgpu::PrimitiveState { topology, cull_mode: Some(wgpu::Face::Back), ..Default::default() },
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(if colored { CompareFunction::GreaterEqual } else { CompareFunction::Less }),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState {
                    count: if colored { SAMPLES } else { 1 },
                    alpha_to_coverage_enabled: name == "body",
                    ..Default::default()
                },
                fragment: colored.then(|| wgpu::FragmentState {
                    module,
                    entry_point: Some(&fragment),
                    compilation_options: Default::default(),
                    targets: &targets,
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let (triangles, mesh) = (wgpu::PrimitiveTopology::TriangleList, Vertex::ATTRIBUTES);
        Self {
            shadows: pipeline("shadow", triangles, &mesh),
            bodies: pipeline("body", triangles, &mesh),
            sky: pipeline("sky", triangles, &[]),
            lines: pipeline(
                "line",
                wgpu::PrimitiveTopology::LineList,
                &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4],
            ),
            scene_layout,
            shadow_layout,
        }
    }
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
