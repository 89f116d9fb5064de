//! Spring bones inside a host's renderer.

use super::{droopy, furthest, rope, start, steps, tails, tip};
use crate::support::*;
use std::time::Duration;
use tumble3d::glam::{Quat, Vec3, Vec4};
use tumble3d::scenes::Scene;
use tumble3d::spring::{self, Springs};
use tumble3d::{Backend, Error, wgpu};

const FRAME: Duration = Duration::from_millis(20);
const SHADER: &str = "
@group(0) @binding(0) var<storage> bones: array<BoneTransform>;
@group(0) @binding(1) var<storage, read_write> seen: array<vec4f>;

@compute @workgroup_size(1)
fn look(@builtin(global_invocation_id) id: vec3u) {
    let bone = bones[id.x];
    seen[2u * id.x] = vec4f(bone_point(bone, vec3f(1.0, 2.0, 3.0)), f32(bone.flags));
    seen[2u * id.x + 1u] = vec4f(bone.tail + bone_direction(bone, vec3f(0.0, 1.0, 0.0)), f32(bone_swings(bone)));
}";

fn with_devices() -> [Backend; 2] {
    let gpu = gpu();
    let (device, queue) = gpu.device().unwrap();
    [Backend::cpu().with_device(device, queue), gpu]
}

/// Appends a shader that reads the bone buffer to the encoder, submits it, and returns what the shader read.
fn look(springs: &mut Springs, mut encoder: wgpu::CommandEncoder) -> Vec<Vec4> {
    use wgpu::BufferUsages as Usage;
    let bones = springs.buffer().unwrap();
    let (device, queue) = springs.backend().device().unwrap();
    let source = wgpu::ShaderSource::Wgsl([spring::WGSL, SHADER].concat().into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let size = 32 * u64::from(bones.count);
    let [seen, copy] = [Usage::STORAGE | Usage::COPY_SRC, Usage::MAP_READ | Usage::COPY_DST].map(|usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    });
    let entries = [(0, &bones.buffer), (1, &seen)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }),
        &[],
    );
    pass.dispatch_workgroups(bones.count, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&seen, 0, &copy, 0, size);
    encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
}

fn encoder(backend: &Backend) -> wgpu::CommandEncoder {
    backend.device().unwrap().0.create_command_encoder(&Default::default())
}

#[test]
fn a_shader_sees_each_recorded_frame_in_the_buffer() {
    for backend in with_devices() {
        let mut sets = [Springs::on(&backend), Springs::on(&Backend::cpu())];
        let mut generations = Vec::new();
        for frame in 0..6 {
            for springs in &mut sets {
                springs.add(&rope(2 + frame, droopy()).position([1.0, 2.0, frame as f32])).unwrap();
                if frame == 4 {
                    let second = springs.rigs().nth(1).unwrap();
                    springs.remove(second).unwrap();
                }
            }
            let ([springs, plain], mut encoder) = (&mut sets, encoder(&backend));
            let tokens =
                [(); 2].map(|()| plain.update(FRAME).and_then(|()| springs.record(&mut encoder, FRAME)).unwrap());
            assert_eq!(springs.step(), Err(Error::Unsubmitted));
            let seen = look(springs, encoder);
            tokens.into_iter().for_each(tumble3d::Recorded::submitted);
            assert_eq!(seen.len(), 2 * plain.all_transforms().unwrap().len());
            for (seen, bone) in seen.chunks(2).zip(plain.all_transforms().unwrap()) {
                let (point, up) = (
                    bone.matrix().transform_point3(Vec3::new(1.0, 2.0, 3.0)),
                    bone.matrix().transform_vector3(Vec3::Y),
                );
                assert!(seen[0].abs_diff_eq(point.extend(bone.flags as f32), 1e-4), "{seen:?} and {bone:?}");
                assert!(seen[1].abs_diff_eq((bone.tail + up).extend(bone.swings().into()), 1e-4));
            }
            generations.push(springs.buffer().unwrap().generation);
        }
        generations.dedup();
        assert!((2..6).contains(&generations.len()));
    }
    assert_eq!(Springs::on(&Backend::cpu()).buffer().unwrap_err(), Error::NoDevice);
}

#[test]
fn the_buffer_is_filled_from_the_first_call_for_it() {
    for backend in with_devices() {
        let (mut springs, rig) = start(&backend, &rope(1, droopy()));
        for _ in 0..2 {
            steps(&mut springs, 3);
            let up = springs.transforms(rig).unwrap()[0].matrix().transform_vector3(Vec3::Y);
            assert_near!(look(&mut springs, encoder(&backend))[1].truncate(), tip(&springs, rig) + up, 1e-6);
        }
    }
}

#[test]
fn a_dropped_encoder_loses_no_edit() {
    for backend in with_devices() {
        let mut sets = [&backend, &Backend::cpu()].map(|backend| start(backend, &rope(2, droopy())).0);
        for springs in &mut sets {
            let old = springs.rigs().next().unwrap();
            springs.tune(old, |_, tuning| tuning.spring_force([0.0, 0.0, 0.01])).unwrap();
            springs.add(&rope(5, droopy())).unwrap();
            springs.set_root(old, Vec3::Y, Quat::IDENTITY).unwrap();
        }
        drop(sets[0].record(&mut encoder(&backend), FRAME).unwrap());
        sets.iter_mut().for_each(|springs| steps(springs, 200));
        for (own, other) in sets[0].rigs().zip(sets[1].rigs()) {
            assert_near!(furthest(&tails(&sets[0], own), &tails(&sets[1], other)), 0.0, 1e-5);
        }
    }
}

#[test]
fn the_work_of_the_host_does_not_grow_with_the_strands() {
    let [few, many] = ["hair:5", "hair:500"].map(|name| {
        let (mut springs, rig) = start(&gpu(), &Scene::named(name).unwrap().rigs[0].desc);
        for step in 1..4 {
            springs.set_root(rig, Vec3::X * step as f32, Quat::IDENTITY).unwrap();
            springs.step().unwrap();
        }
        (springs.stats().dispatches, springs.stats().bytes_uploaded)
    });
    assert!(few == many && many.0 <= 5 && many.1 < 2000, "{few:?} and {many:?}");
}

#[test]
fn a_rig_that_exceeds_the_devices_capacity_is_refused() {
    let (device, queue) = device(wgpu::Limits { max_storage_buffer_binding_size: 1 << 16, ..Default::default() });
    let (mut springs, rig) = start(&Backend::gpu_on(&device, &queue).unwrap(), &rope(1, droopy()));
    assert!(matches!(springs.add(&rope(600, droopy())), Err(Error::DeviceLimit { .. })));
    steps(&mut springs, 1);
    assert_near!(tip(&springs, rig).y, -0.0071247, 1e-6);
}
