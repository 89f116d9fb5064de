//! A stand-in for an application's renderer: shaders that read our buffers and write forces.

use tumble3d::glam::{Vec3, Vec4};
use tumble3d::render::{ShapeKind, WGSL};
use tumble3d::{Backend, World, wgpu};
use wgpu::BufferUsages as Usage;
use wgpu::util::DeviceExt;

const SHADER: &str = "
@group(0) @binding(0) var<storage> poses: array<BodyPose>;
@group(0) @binding(1) var<storage> instances: array<Instance>;
@group(0) @binding(2) var<storage, read_write> seen: array<vec4f>;

@compute @workgroup_size(1)
fn look(@builtin(global_invocation_id) id: vec3u) {
    let instance = instances[id.x];
    let pose = poses[instance.body];
    let tip = instance.half_extents + instance.radius;
    seen[4u * id.x] = vec4f(instance_point(instance, body_placement(pose, 1.0), tip), f32(instance.user_data.y));
    seen[4u * id.x + 1u] = vec4f(instance_point(instance, body_placement(pose, 0.0), tip), f32(pose.step));
    seen[4u * id.x + 2u] = vec4f(f32(body_is_live(pose)), f32(pose.flags), f32(instance.body), f32(instance_collider_data(instance)));
    seen[4u * id.x + 3u] = vec4f(f32(instance_geometry(instance)), f32(instance_is_sensor(instance)), f32(instance_is_wheel(instance)), 0.0);
}

@group(0) @binding(0) var<storage> wanted: vec4f;
@group(0) @binding(1) var<storage, read_write> forces: array<BodyForce>;

@compute @workgroup_size(1)
fn push() {
    forces[u32(wanted.w)].force += wanted.xyz;
    forces[u32(wanted.w)].torque += wanted.zxy;
}
";

/// The shader's output for one instance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Seen {
    /// The high word of the user data.
    pub tag: u32,
    /// The far corner of the shape's bounding box, now and a step ago.
    pub tip: Vec3,
    pub previous_tip: Vec3,
    pub step: u32,
    pub live: bool,
    pub flags: u32,
    pub slot: u32,
    pub geometry: u32,
    pub sensor: bool,
    pub wheel: bool,
    pub collider_data: u32,
}

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The GPU or CPU back end, bound to the host's device.
    pub backend: Backend,
    look: wgpu::ComputePipeline,
    push: wgpu::ComputePipeline,
}

impl Host {
    pub fn new(like: &Backend) -> Self {
        let gpu = crate::support::gpu();
        let (device, queue) = gpu.device().map(|(device, queue)| (device.clone(), queue.clone())).unwrap();
        let source = wgpu::ShaderSource::Wgsl([WGSL, SHADER].concat().into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let [look, push] = [Some("look"), Some("push")].map(|entry_point| {
            let (label, layout, compilation_options, cache) = Default::default();
            let descriptor =
                wgpu::ComputePipelineDescriptor { label, layout, module, entry_point, compilation_options, cache };
            device.create_compute_pipeline(&descriptor)
        });
        Self { backend: like.clone().with_device(&device, &queue), device, queue, look, push }
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Submits, and waits as a renderer does for its next frame.
    pub fn submit(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    pub fn frame(&self, world: &mut World, steps: u32) {
        let mut encoder = self.encoder();
        let recorded = world.record(&mut encoder, steps).unwrap();
        self.submit(encoder);
        recorded.submitted();
    }

    fn dispatch(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pipeline: &wgpu::ComputePipeline,
        buffers: &[&wgpu::Buffer],
        count: u32,
    ) {
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipeline.get_bind_group_layout(0), entries: &entries };
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.device.create_bind_group(&descriptor), &[]);
        pass.dispatch_workgroups(count, 1, 1);
    }

    /// Adds a force to a slot, and a torque of its components in the order z, x, y.
    pub fn push(&self, encoder: &mut wgpu::CommandEncoder, world: &mut World, slot: u32, force: Vec3) {
        let wanted = force.extend(slot as f32);
        let wanted = wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::bytes_of(&wanted),
            usage: Usage::STORAGE,
        };
        self.dispatch(
            encoder,
            &self.push,
            &[&self.device.create_buffer_init(&wanted), &world.force_buffer().unwrap()],
            1,
        );
    }

    fn buffer(&self, size: u64, usage: Usage) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// Records a read of every instance. After submission, the closure returns the results in tag order.
    pub fn look(&self, encoder: &mut wgpu::CommandEncoder, world: &mut World) -> impl FnOnce() -> Vec<Seen> + use<> {
        let buffers = world.render_buffers().unwrap();
        let lists = ShapeKind::ALL
            .iter()
            .map(|&kind| buffers.instances(kind))
            .chain([&buffers.wheels])
            .filter(|list| list.count > 0);
        let copies: Vec<_> = lists
            .map(|list| {
                let size = 64 * u64::from(list.count);
                let (seen, copy) = (
                    self.buffer(size, Usage::STORAGE | Usage::COPY_SRC),
                    self.buffer(size, Usage::MAP_READ | Usage::COPY_DST),
                );
                self.dispatch(encoder, &self.look, &[&buffers.poses, &list.buffer, &seen], list.count);
                encoder.copy_buffer_to_buffer(&seen, 0, &copy, 0, size);
                encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
                copy
            })
            .collect();
        move || {
            let read = |copy: &wgpu::Buffer| {
                bytemuck::pod_collect_to_vec::<u8, [Vec4; 4]>(&copy.get_mapped_range(..).unwrap())
            };
            let mut seen: Vec<_> = copies
                .iter()
                .flat_map(read)
                .map(|[now, before, rest, shape]| Seen {
                    tag: now.w as u32,
                    tip: now.truncate(),
                    previous_tip: before.truncate(),
                    step: before.w as u32,
                    live: rest.x == 1.0,
                    flags: rest.y as u32,
                    slot: rest.z as u32,
                    geometry: shape.x as u32,
                    sensor: shape.y == 1.0,
                    wheel: shape.z == 1.0,
                    collider_data: rest.w as u32,
                })
                .collect();
            seen.sort_by_key(|seen| seen.tag);
            seen
        }
    }

    pub fn look_now(&self, world: &mut World) -> Vec<Seen> {
        let mut encoder = self.encoder();
        let seen = self.look(&mut encoder, world);
        self.submit(encoder);
        seen()
    }
}
