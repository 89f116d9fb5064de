//! Batches of rays: against the host's queries, and inside a host's encoder.

use super::{KINDS, any_ray, clutter, shape_of};
use crate::render::host::Host;
use crate::support::*;
use bytemuck::cast_slice;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::query::{self, Filter, Hit, Ray, RayBatch, RayHit, Rays};
use tumble3d::{Backend, BodyDesc, BodyKind, ColliderRef, Error, Shape, World, render, wgpu};
use wgpu::BufferUsages as Usage;
use wgpu::util::DeviceExt;

const DOWN: Vec3 = Vec3::NEG_Y;

fn name(hit: &Option<Hit>) -> Option<(ColliderRef, Option<u32>, bool)> {
    hit.map(|hit| (hit.collider, hit.triangle, hit.inside))
}

/// Returns the number of hits. Normals are compared loosely, since they are sensitive where a ray grazes a curve.
fn assert_agree(ours: &[Option<Hit>], theirs: &[Option<Hit>]) -> usize {
    assert_eq!(ours.len(), theirs.len());
    for (number, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert_eq!(name(ours), name(theirs), "ray {number}: {ours:?} against {theirs:?}");
        if let (Some(ours), Some(theirs)) = (ours, theirs) {
            let (squareness, scale) = (ours.normal.dot(ours.point - theirs.point).abs(), 1.0 + ours.distance);
            assert!(squareness < 1e-5 * scale, "ray {number}: {ours:?} against {theirs:?}");
            assert_near!(ours.distance, theirs.distance, 1e-3 * scale);
            assert_near!(ours.normal, theirs.normal, 1e-2);
        }
    }
    ours.iter().flatten().count()
}

fn on_the_host(world: &World, rays: &[Ray], filter: &Filter<'_>) -> Vec<Option<Hit>> {
    let view = world.query().unwrap();
    rays.iter().map(|&ray| view.cast_ray(ray, filter).unwrap()).collect()
}

#[test]
fn the_back_ends_agree_on_every_shape() {
    let mut rng = Rng::with_seed(1);
    for case in 0..4 * KINDS {
        let kind = if (case / KINDS).is_multiple_of(2) { BodyKind::Static } else { BodyKind::Kinematic };
        let (position, rotation) = (any_vector(&mut rng, 3.0), any_rotation(&mut rng));
        let mut desc = BodyDesc::new(kind).collider(shape_of(&mut rng, case)).position(position);
        // Upright shapes test rays that run along their axes.
        let upright = case >= 2 * KINDS;
        desc.rotation = if upright { desc.rotation } else { rotation };
        let ray = |i: usize| {
            let (origin, aim) = (any_vector(&mut rng, 2.0), any_vector(&mut rng, 1.0));
            let way = if i.is_multiple_of(2) { aim - origin } else { -Vec3::AXES[i % 3] * origin[i % 3] };
            Ray::new(position + origin, way, between(&mut rng, 0.0, 6.0))
        };
        let rays: Vec<_> = (0..2000).map(ray).collect();
        let [cpu, gpu] = [Backend::cpu(), gpu()].map(|backend| {
            let mut world = World::on(&backend);
            add(&mut world, desc.clone());
            world.cast_rays(&rays, &Filter::new()).unwrap()
        });
        assert!((30..1900).contains(&assert_agree(&gpu, &cpu)), "case {case}");
    }
}

#[test]
fn the_back_ends_agree_on_100_000_rays_through_a_crowd() {
    let mut rng = Rng::with_seed(2);
    let descs = clutter(&mut rng, 3000, 25.0);
    let rays: Vec<_> = (0..100_000).map(|_| any_ray(&mut rng, 25.0)).collect();
    let mut worlds = [threads(2), gpu()].map(|backend| World::on(&backend));
    let [bodies, _] = worlds.each_mut().map(|world| world.add_bodies(descs.clone()).unwrap());
    let bodies = bodies.into_iter().map(|body| tumble3d::BodyHandle::from_bits(body.to_bits()));
    let some = Filter::new().mask(5).with_sensors().skipping_inside().excluding(bodies.step_by(5));
    for (rays, filter) in [(&rays[..], Filter::new()), (&rays[..10_000], some)] {
        let [mut cpu, mut gpu] = worlds.each_mut().map(|world| world.cast_rays(rays, &filter).unwrap());
        // Rounding decides a ray that passes within microns of a silhouette. A tiny shift must then flip the answer.
        let split: Vec<_> = (0..rays.len()).filter(|&i| name(&cpu[i]) != name(&gpu[i])).collect();
        assert!(split.len() <= rays.len() / 10_000, "{split:?}");
        for i in split {
            let nudged = [(); 40].map(|()| {
                Ray::new(rays[i].origin + any_vector(&mut rng, 3e-5), rays[i].direction, rays[i].max_distance)
            });
            assert!(on_the_host(&worlds[0], &nudged, &filter).iter().any(|hit| name(hit) == name(&gpu[i])), "ray {i}");
            (cpu[i], gpu[i]) = (None, None);
        }
        assert!((rays.len() / 3..rays.len()).contains(&assert_agree(&gpu, &cpu)));
    }
}

#[test]
fn the_devices_bvh_holds_any_number_of_bodies() {
    let (mut world, mut rng) = (World::on(&gpu()), Rng::with_seed(3));
    let mut bodies = Vec::new();
    for count in [0, 1, 8, 9, 64, 65, 512, 513, 4097, 20_000, 700, 3, 0] {
        while bodies.len() < count {
            // One body lies at the edge of the coordinate range, which stretches the sort keys.
            let i = bodies.len();
            let place = if i == 5 {
                Vec3::splat(-9e5)
            } else {
                vec3((i % 150) as f32, between(&mut rng, 0.0, 9.0), (i / 150) as f32)
            };
            bodies.push((add(&mut world, BodyDesc::dynamic(ball(0.4)).position(place)), place));
        }
        rng.shuffle(&mut bodies[..count.min(5)]);
        let gone: Vec<_> = bodies.split_off(count);
        gone.iter().for_each(|&(body, _)| world.remove_body(body).unwrap());
        let rays: Vec<_> =
            bodies.iter().chain(&gone).map(|&(_, place)| Ray::new(place + 20.0 * Vec3::Y, DOWN, 30.0)).collect();
        let hits = world.cast_rays(&rays, &Filter::new()).unwrap();
        let expected = bodies.iter().map(|&(body, _)| Some(body)).chain(gone.iter().map(|_| None));
        assert!(hits.iter().map(|hit| hit.map(|hit| hit.collider.body)).eq(expected), "{count} bodies");
    }
}

#[test]
fn more_rays_than_the_device_can_bind_go_in_turns() {
    let (device, queue) = device(wgpu::Limits { max_storage_buffer_binding_size: 1 << 18, ..Default::default() });
    let backend = Backend::gpu_on(&device, &queue).unwrap();
    let rays: Vec<_> = (1..10_000).map(|i| Ray::new(Vec3::Y * i as f32, DOWN, f32::INFINITY)).collect();
    let hits = grounded(&backend, 0.6).cast_rays(&rays, &Filter::new()).unwrap();
    assert!(hits.iter().map(|hit| hit.unwrap().distance.round() as u32).eq(1..10_000));
    assert!(matches!(RayBatch::new(&backend, rays.len()), Err(Error::DeviceLimit { buffer: "ray hits", .. })));
    assert!(matches!(RayBatch::new(&backend, usize::MAX), Err(Error::DeviceLimit { .. })));
}

#[test]
fn a_batch_of_another_back_end_is_refused() {
    let (host, (device, queue)) = (Host::new(&gpu()), device(Default::default()));
    let mut foreign = RayBatch::new(&Backend::cpu().with_device(&device, &queue), 1).unwrap();
    let rays = [Ray::new(Vec3::Y, DOWN, 2.0)];
    let refused = World::on(&host.backend).record_rays(&mut host.encoder(), &mut foreign, &rays, &Filter::new());
    assert!(refused.unwrap_err().to_string().contains("a batch's"));
}

/// Records one frame's steps and rays into one encoder, and returns the hits.
fn frame<'a>(
    host: &Host,
    world: &mut World,
    steps: u32,
    batch: &mut RayBatch,
    rays: impl Into<Rays<'a>>,
) -> Vec<RayHit> {
    let mut encoder = host.encoder();
    let stepped = world.record(&mut encoder, steps).unwrap();
    let cast = world.record_rays(&mut encoder, batch, rays, &Filter::new()).unwrap();
    host.submit(encoder);
    [stepped, cast].into_iter().for_each(|token| token.submitted());
    batch.latest().unwrap().unwrap().to_vec()
}

fn readable(host: &Host, capacity: usize) -> RayBatch {
    RayBatch::new(&host.backend, capacity).unwrap().with_readback()
}

fn buffer_of(host: &Host, contents: &[u8], usage: Usage) -> wgpu::Buffer {
    host.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

/// A host shader that generates rays, and then copies every field of their hits by name.
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> rays: array<Ray>;

@compute @workgroup_size(1)
fn aim(@builtin(global_invocation_id) id: vec3u) {
    rays[id.x] = ray_new(vec3f(f32(id.x), 9.0, 0.3), vec3f(0.0, -2.0, 0.0), 12.0);
    if id.x == 1u {
        rays[id.x].ignored_slot = 1u;
    }
}

@group(0) @binding(0) var<storage> hits: array<RayHit>;
@group(0) @binding(1) var<storage, read_write> seen: array<vec4f>;

@compute @workgroup_size(1)
fn look(@builtin(global_invocation_id) id: vec3u) {
    let hit = hits[id.x];
    seen[3u * id.x] = vec4f(hit.point, hit.distance);
    seen[3u * id.x + 1u] = vec4f(hit.normal, f32(ray_is_hit(hit)));
    seen[3u * id.x + 2u] = vec4f(bitcast<vec4i>(vec4u(hit.body, hit.triangle, hit.step, hit.layers)));
}
";

fn dispatch(host: &Host, encoder: &mut wgpu::CommandEncoder, entry: &str, buffers: &[&wgpu::Buffer], count: u32) {
    let source = wgpu::ShaderSource::Wgsl([render::WGSL, query::WGSL, SHADER].concat().into());
    let module = &host.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let ((label, layout, compilation_options, cache), entry_point) = (Default::default(), Some(entry));
    let descriptor = wgpu::ComputePipelineDescriptor { label, layout, module, entry_point, compilation_options, cache };
    let pipeline = host.device.create_compute_pipeline(&descriptor);
    let entries = (0..)
        .zip(buffers)
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &entries.collect::<Vec<_>>());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &host.device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries }), &[]);
    pass.dispatch_workgroups(count, 1, 1);
}

on_both! {
    fn a_hosts_shaders_make_the_rays_and_read_the_hits(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        add(&mut world, BodyDesc::fixed(Shape::heightfield([2, 2], [3.0, 3.0], [1.0; 4]).unwrap()));
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(1.5, 0.5, 1.5)).position([1.0, 4.0, 0.0]));
        add(&mut world, BodyDesc::fixed(cube().layers(6)).position([3.0, 0.0, 0.0]));
        let mut batch = RayBatch::new(&host.backend, 5).unwrap();
        let rays = buffer_of(&host, &[0; 5 * 32], Usage::STORAGE | Usage::COPY_SRC);
        let seen = buffer_of(&host, &[0; 5 * 48], Usage::STORAGE | Usage::COPY_SRC);
        let copy = buffer_of(&host, &[0; 5 * 48], Usage::MAP_READ | Usage::COPY_DST);
        // The CPU back end gets the shader's rays from the second frame on.
        let frames = if backend.is_gpu() { 1 } else { 2 };
        for _ in 0..frames {
            let mut encoder = host.encoder();
            let stepped = world.record(&mut encoder, 4 / frames).unwrap();
            dispatch(&host, &mut encoder, "aim", &[&rays], 5);
            let cast = world.record_rays(&mut encoder, &mut batch, rays.slice(..), &Filter::new()).unwrap();
            dispatch(&host, &mut encoder, "look", &[batch.hits(), &seen], 5);
            encoder.copy_buffer_to_buffer(&seen, 0, &copy, 0, None);
            host.submit(encoder);
            [stepped, cast].into_iter().for_each(|token| token.submitted());
        }
        assert_eq!((world.stats().waits, batch.latest()), (0, Ok(None)));
        copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        host.submit(host.encoder());
        let seen: Vec<[f32; 12]> = bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap());
        let expected = [
            [0.0, 4.5, 0.3, 4.5, 0.0, 1.0, 0.0, 1.0, 1.0, -1.0, 4.0, 1.0],
            [1.0, 1.0, 0.3, 8.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 4.0, 1.0],
            [2.0, 4.5, 0.3, 4.5, 0.0, 1.0, 0.0, 1.0, 1.0, -1.0, 4.0, 1.0],
            [3.0, 0.5, 0.3, 8.5, 0.0, 1.0, 0.0, 1.0, 2.0, -1.0, 4.0, 6.0],
            [4.0, -3.0, 0.3, 12.0, 0.0, 0.0, 0.0, 0.0, -1.0, -1.0, 4.0, 0.0],
        ];
        assert!(seen.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-5), "{seen:?}");
    }

    fn each_recording_sees_the_steps_and_edits_before_it(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        let riser = add(&mut world, BodyDesc::dynamic(cube()).linear_velocity([0.0, 6.0, 0.0]));
        let (mut encoder, mut tokens) = (host.encoder(), Vec::new());
        let mut batches = [(); 3].map(|()| readable(&host, 1));
        for (i, batch) in batches.iter_mut().enumerate() {
            tokens.push(world.record(&mut encoder, i as u32).unwrap());
            if i == 2 {
                // This outgrows every buffer.
                world.add_bodies((1..300).map(|x| BodyDesc::dynamic(cube()).position([2.0 * x as f32, 0.0, 0.0]))).unwrap();
                world.set_colliders(riser, [ball(1.0)]).unwrap();
            }
            tokens.push(world.record_rays(&mut encoder, batch, &[Ray::new(9.0 * Vec3::Y, DOWN, 20.0)], &Filter::new()).unwrap());
            assert_eq!(batch.latest(), Ok(None));
        }
        assert_eq!(world.cast_rays(&[], &Filter::new()), Ok(Vec::new()));
        host.submit(encoder);
        tokens.into_iter().for_each(|token| token.submitted());
        let hits = batches.each_mut().map(|batch| batch.latest().unwrap().unwrap()[0]);
        for (hit, (step, distance)) in hits.iter().zip([(0, 8.5), (1, 8.4), (3, 7.7)]) {
            assert_eq!((hit.flags, hit.step, hit.body), (RayHit::ANSWERED | RayHit::HIT, step, riser.slot()));
            assert_near!(hit.distance, distance, 1e-5);
        }
        assert_eq!(hits.map(|hit| world.resolve_hit(&hit).map(|hit| hit.collider.body)), [None, None, Some(riser)]);
        world.remove_body(riser).unwrap();
        add(&mut world, BodyDesc::dynamic(ball(1.0)));
        assert_eq!(world.resolve_hit(&hits[2]), None);
        assert_eq!(world.stats().waits, 0);
    }

    fn rays_are_answered_when_a_read_overtakes_their_encoder(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        add(&mut world, BodyDesc::dynamic(cube()).linear_velocity([0.0, 6.0, 0.0]));
        let foreign = add(&mut weightless(&host.backend), BodyDesc::dynamic(cube()));
        let (mut encoder, mut batch, filter) = (host.encoder(), readable(&host, 1), Filter::new().excluding([foreign]));
        let stepped = world.record(&mut encoder, 2).unwrap();
        let cast = world.record_rays(&mut encoder, &mut batch, &[Ray::new(9.0 * Vec3::Y, DOWN, 20.0)], &filter).unwrap();
        world.query().unwrap();
        host.submit(encoder);
        [stepped, cast].into_iter().for_each(|token| token.submitted());
        let hit = batch.latest().unwrap().unwrap()[0];
        assert_eq!((hit.flags, hit.step), (RayHit::ANSWERED | RayHit::HIT, 2));
        assert_near!(hit.distance, 8.3, 1e-5);
    }

    fn a_dropped_encoder_loses_only_its_own_rays(backend) {
        let host = Host::new(backend);
        let (mut world, mut batch) = (grounded(&host.backend, 0.6), readable(&host, 2));
        let rays = [0.0, 20.0].map(|x| Ray::new([x, 9.0, 0.0], DOWN, 20.0));
        let before = frame(&host, &mut world, 1, &mut batch, &rays);
        let row = (0..100).map(|x| BodyDesc::fixed(cube()).position([2.0 * x as f32, 3.0, 0.0]));
        world.add_bodies(row).unwrap();
        drop(world.record_rays(&mut host.encoder(), &mut batch, &rays, &Filter::new()).unwrap());
        assert_eq!(batch.latest().unwrap().unwrap(), before);
        assert!(frame(&host, &mut world, 0, &mut batch, &rays).iter().all(|hit| (hit.distance - 5.5).abs() < 1e-5));
        assert_eq!(frame(&host, &mut world, 0, &mut batch, &rays[..0]), []);
    }

    fn bad_rays_in_a_buffer_are_flagged(backend) {
        let host = Host::new(backend);
        let (mut world, mut batch) = (grounded(&host.backend, 0.6), readable(&host, 20));
        let good = [(DOWN, f32::INFINITY), (1e17 * DOWN, 2.0), (1e-17 * DOWN, 2.0), (DOWN, -0.0)];
        let bad = [(Vec3::ZERO, 2.0), (Vec3::NAN, 2.0), (Vec3::MAX, 2.0), (1e-30 * DOWN, 2.0), (DOWN, -1.0), (DOWN, f32::NAN)];
        let mut rays: Vec<_> = good.iter().chain(&bad).map(|&(way, reach)| Ray::new(Vec3::Y, way, reach)).collect();
        rays.extend([Vec3::NAN, Vec3::INFINITY, 2e6 * Vec3::X].map(|origin| Ray::new(origin, DOWN, 2.0)));
        let buffer = buffer_of(&host, &[&[0; 12], cast_slice(&rays)].concat(), Usage::COPY_SRC);
        let first = frame(&host, &mut world, 0, &mut batch, buffer.slice(12..));
        assert_eq!(first[0].flags & RayHit::ANSWERED != 0, backend.is_gpu());
        let flags: Vec<_> = frame(&host, &mut world, 0, &mut batch, buffer.slice(12..)).iter().map(|hit| hit.flags).collect();
        assert_eq!(flags, [&[RayHit::ANSWERED | RayHit::HIT; 3][..], &[RayHit::ANSWERED], &[RayHit::INVALID; 9]].concat());
    }

    fn a_recording_that_cannot_work_is_refused(backend) {
        let host = Host::new(backend);
        let (mut world, mut batch) = (grounded(&host.backend, 0.6), readable(&host, 2));
        let (good, all) = (Ray::new(Vec3::Y, DOWN, 2.0), Filter::new());
        let [sealed, open] = [Usage::STORAGE, Usage::COPY_SRC].map(|usage| buffer_of(&host, &[0; 96], usage));
        let mut encoder = host.encoder();
        for (rays, filter, cause) in [
            (Rays::from(&[good; 3]), &all, "at most 2"),
            (Rays::from(&[good, Ray::new(Vec3::Y, Vec3::ZERO, 2.0)]), &all, "(ray 1)"),
            (Rays::from(&[good]), &Filter::new().predicate(|_| true), "predicate"),
            (sealed.slice(..32).into(), &all, "COPY_SRC"),
            (open.slice(..).into(), &all, "at most 2"),
            (open.slice(..40).into(), &all, "whole rays"),
            (open.slice(2..34).into(), &all, "whole rays"),
        ] {
            let message = world.record_rays(&mut encoder, &mut batch, rays, filter).expect_err(cause).to_string();
            assert!(message.contains(cause), "{message}");
        }
        let mut deviceless = World::on(&Backend::cpu());
        assert_eq!(deviceless.record_rays(&mut encoder, &mut batch, &[good], &all).err(), Some(Error::NoDevice));
        assert_eq!(RayBatch::new(deviceless.backend(), 1).err(), Some(Error::NoDevice));
        host.submit(encoder);
        assert!(frame(&host, &mut world, 0, &mut batch, &[good])[0].is_hit());
    }

    fn rays_change_nothing_in_a_run(backend) {
        let (mut plain, mut probed) = (scene(backend, "wall:4"), scene(backend, "wall:4"));
        let mut rng = Rng::with_seed(4);
        let rays: Vec<_> = (0..200).map(|_| any_ray(&mut rng, 3.0)).collect();
        for _ in 0..10 {
            let hits = probed.cast_rays(&rays, &Filter::new()).unwrap();
            assert!(assert_agree(&hits, &on_the_host(&probed, &rays, &Filter::new())) > 20);
            [&mut plain, &mut probed].into_iter().for_each(|world| world.step().unwrap());
        }
        assert_eq!(plain.state_hash(), probed.state_hash());
    }
}

#[test]
fn rays_after_a_step_that_overflows_see_the_last_finished_step() {
    let host = Host::new(&gpu());
    let (mut world, mut batch) = (weightless(&host.backend), readable(&host, 2));
    let place = |i: usize| vec3((i % 6) as f32, (i / 6 % 6) as f32, (i / 36) as f32);
    let balls = world.add_bodies((0..216).map(|i| BodyDesc::dynamic(ball(0.5)).position(3.0 * place(i)))).unwrap();
    let riser = add(&mut world, BodyDesc::dynamic(cube()).position([-50.0, 0.0, 0.0]).linear_velocity([0.0, 6.0, 0.0]));
    let rays = [Ray::new([-50.0, 9.0, 0.0], DOWN, 20.0)];
    assert_eq!(frame(&host, &mut world, 2, &mut batch, &rays)[0].step, 2);

    // The step overflows the pair buffer, so the device does not learn that bodies have been removed.
    balls.iter().enumerate().for_each(|(i, &ball)| world.set_position(ball, 0.4 * place(i)).unwrap());
    let mut encoder = host.encoder();
    let stepped = world.record(&mut encoder, 1).unwrap();
    balls.iter().for_each(|&ball| world.remove_body(ball).unwrap());
    let cast = world.record_rays(&mut encoder, &mut batch, &rays, &Filter::new()).unwrap();
    host.submit(encoder);
    [stepped, cast].into_iter().for_each(|token| token.submitted());
    let stalled = batch.latest().unwrap().unwrap()[0];
    assert_eq!((stalled.step, stalled.body), (2, riser.slot()));
    assert_near!(stalled.distance, 8.3, 1e-5);

    let replayed = (0..5).map(|_| frame(&host, &mut world, 0, &mut batch, &rays)[0]).last().unwrap();
    assert_eq!((replayed.step, replayed.body), (3, riser.slot()));
    assert_near!(replayed.distance, 8.2, 1e-5);
    assert!(world.stats().replays > 0);
}

#[test]
fn an_encoder_that_is_submitted_late_answers_nothing() {
    let host = Host::new(&gpu());
    let (mut world, mut batch) = (grounded(&host.backend, 0.6), readable(&host, 1));
    let rays = [Ray::new(Vec3::Y, DOWN, 2.0)];
    let mut late = host.encoder();
    drop(world.record_rays(&mut late, &mut batch, &rays, &Filter::new()).unwrap());
    world.add_bodies((0..100).map(|x| BodyDesc::fixed(cube()).position([2.0 * x as f32, 3.0, 0.0]))).unwrap();
    assert!(frame(&host, &mut world, 0, &mut batch, &rays)[0].is_hit());
    let copy = buffer_of(&host, &[1; 64], Usage::MAP_READ | Usage::COPY_DST);
    late.copy_buffer_to_buffer(batch.hits(), 0, &copy, 0, None);
    late.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
    host.submit(late);
    assert_eq!(bytemuck::pod_read_unaligned::<RayHit>(&copy.get_mapped_range(..).unwrap()).flags, 0);
}
