//! A renderer that owns its device. It blows wind on 10,000 boxes from a shader, draws them straight from the pose
//! buffer, and saves the last frame: `cargo run --release --example renderer -- picture.png [FRAMES]`

use tumble3d::render::ShapeKind;
use tumble3d::{Backend, BodyDesc, Shape, World, wgpu};
use wgpu::{TextureFormat, TextureUsages};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 1280, height: 800, depth_or_array_layers: 1 };

fn main() -> Outcome {
    let path = std::env::args().nth(1).ok_or("give the name of a PNG file to write")?;
    let frames: u32 = std::env::args().nth(2).map_or(Ok(60), |frames| frames.parse())?;

    // The application creates the device. The engine needs only the default limits.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    // For the CPU back end, use `Backend::cpu().with_device(&device, &queue)`. The rest stays the same.
    let mut world = World::on(&Backend::gpu_on(&device, &queue)?);
    world.add_body(BodyDesc::fixed(Shape::cuboid(34.0, 0.5, 34.0)).position([0.0, -0.5, 0.0]).user_data(0x504840))?;
    world.add_bodies((0..10_000).map(|i| {
        let [x, z, y] = [i % 50, i / 50 % 50, i / 2500];
        let position = [x as f32 * 1.2 - 29.4, y as f32 * 0.8 + 0.4, z as f32 * 1.2 - 29.4];
        // User data comes back in each instance. Here it is a colour.
        let color = (55 + 4 * x) | (110 + 40 * y) << 8 | (250 - 4 * z) << 16;
        BodyDesc::dynamic(Shape::cuboid(0.4, 0.4, 0.4)).mass(1.0).position(position).user_data(color)
    }))?;

    let (blow, draw) = pipelines(&device);
    let [color, depth] = [TextureFormat::Rgba8Unorm, TextureFormat::Depth32Float].map(|format| target(&device, format));
    for _ in 0..frames {
        let mut encoder = device.create_command_encoder(&Default::default());

        // Our shader writes the forces, from the poses of the last frame.
        let (poses, forces) = (world.render_buffers()?.poses, world.force_buffer()?);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&blow);
        pass.set_bind_group(0, &bind(&device, &blow.get_bind_group_layout(0), [(0, &poses), (2, &forces)]), &[]);
        pass.dispatch_workgroups((world.stats().bodies as u32).div_ceil(64), 1, 1);
        drop(pass);

        // Record one step into our encoder.
        let recorded = world.record(&mut encoder, 1)?;

        // One draw call. A game would keep its bind groups until `buffers.generation` changes.
        let buffers = world.render_buffers()?;
        let boxes = buffers.instances(ShapeKind::Cuboid);
        let bindings = bind(&device, &draw.get_bind_group_layout(0), [(0, &buffers.poses), (1, &boxes.buffer)]);
        let mut pass = begin(&mut encoder, &color, &depth);
        pass.set_pipeline(&draw);
        pass.set_bind_group(0, &bindings, &[]);
        pass.draw(0..36, 0..boxes.count);
        drop(pass);

        queue.submit([encoder.finish()]);
        recorded.submitted();
    }
    save(&device, &queue, color.texture(), &path)
}

// The rest is plain wgpu.

fn pipelines(device: &wgpu::Device) -> (wgpu::ComputePipeline, wgpu::RenderPipeline) {
    let source = wgpu::ShaderSource::Wgsl([tumble3d::render::WGSL, include_str!("renderer.wgsl")].concat().into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let (label, layout, entry_point, cache) = (None, None, None, None);
    let options = wgpu::PipelineCompilationOptions::default;
    let blow =
        wgpu::ComputePipelineDescriptor { label, layout, module, entry_point, compilation_options: options(), cache };
    let targets = &[Some(TextureFormat::Rgba8Unorm.into())];
    let draw = wgpu::RenderPipelineDescriptor {
        label,
        layout,
        vertex: wgpu::VertexState { module, entry_point, compilation_options: options(), buffers: &[] },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options: options(), targets }),
        multiview_mask: None,
        cache,
    };
    (device.create_compute_pipeline(&blow), device.create_render_pipeline(&draw))
}

fn bind(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, buffers: [(u32, &wgpu::Buffer); 2]) -> wgpu::BindGroup {
    let entries =
        &buffers.map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

fn target(device: &wgpu::Device, format: TextureFormat) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: SIZE,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&Default::default())
}

fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    depth: &wgpu::TextureView,
) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), ..Default::default() };
    let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), ..Default::default() });
    let color = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    let depth = wgpu::RenderPassDepthStencilAttachment { view: depth, depth_ops, stencil_ops: None };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(color)],
        depth_stencil_attachment: Some(depth),
        ..Default::default()
    })
}

fn save(device: &wgpu::Device, queue: &wgpu::Queue, texture: &wgpu::Texture, path: &str) -> Outcome {
    let (size, usage) =
        ((4 * SIZE.width * SIZE.height).into(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    let buffer = &device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIZE.width), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(texture.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, SIZE);
    encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., drop);
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely())?;

    let mut png = png::Encoder::new(std::fs::File::create(path)?, SIZE.width, SIZE.height);
    png.set_color(png::ColorType::Rgba);
    Ok(png.write_header()?.write_image_data(&buffer.get_mapped_range(..)?)?)
}
