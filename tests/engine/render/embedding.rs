//! Physics as a compute stage in a host's renderer.

use super::host::{Host, Seen};
use crate::support::*;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::render::{BodyPose, Instance, ShapeKind};
use tumble3d::{Backend, BodyDesc, BodyHandle, ColliderDesc, Error, Shape, World, wgpu};

fn tagged(tag: u32, body: BodyDesc) -> BodyDesc {
    body.user_data(u64::from(tag) << 32)
}

/// Where the host's shader should see each body, by tag, according to the ordinary read API.
fn tips(world: &World) -> BTreeMap<u32, Vec3> {
    let tip = |(body, state): (BodyHandle, tumble3d::BodyState)| {
        let collider = &world.colliders(body).unwrap()[0];
        let corner = match collider.shape {
            Shape::Sphere { radius } => Vec3::splat(radius),
            Shape::Capsule { radius, half_height } => half_height * Vec3::Y + radius,
            Shape::Cuboid { half_extents } => half_extents,
            _ => unreachable!(),
        };
        let tag = (world.user_data(body).unwrap() >> 32) as u32;
        (tag, state.position + state.rotation * (collider.position + collider.rotation * corner))
    };
    world.bodies().unwrap().into_iter().map(tip).collect()
}

fn assert_sees(seen: &[Seen], expected: &BTreeMap<u32, Vec3>) {
    assert_eq!(seen.iter().map(|seen| seen.tag).collect::<Vec<_>>(), expected.keys().copied().collect::<Vec<_>>());
    for seen in seen {
        assert!(seen.live);
        assert_near!(seen.tip, expected[&seen.tag], 1e-4);
    }
}

/// Makes the same edits in any world: bodies are added, removed and reshaped, and their number grows a hundredfold.
fn churn(world: &mut World, frame: u32) {
    let mut rng = fastrand::Rng::with_seed(frame.into());
    let mut bodies: Vec<_> = world.handles().skip(1).collect();
    rng.shuffle(&mut bodies);
    bodies.iter().take(bodies.len() / 8).for_each(|&body| world.remove_body(body).unwrap());
    if let Some(&body) = bodies.last() {
        world.set_colliders(body, [any_shape(&mut rng, frame, 0.4)]).unwrap();
    }
    for i in 0..3 * frame {
        let collider = ColliderDesc::new(any_shape(&mut rng, i, 0.4)).position(any_vector(&mut rng, 0.1));
        let body =
            BodyDesc::dynamic(collider.rotation(any_rotation(&mut rng))).angular_velocity(any_vector(&mut rng, 3.0));
        add(world, tagged(1000 * frame + i, body).position([2.0 * i as f32, 0.6, 2.0 * frame as f32]));
    }
}

/// Adds balls that are far apart. Each ball's mass equals its tag.
fn spaced_balls(world: &mut World, tags: std::ops::Range<u32>) -> Vec<BodyHandle> {
    let ball = |tag| tagged(tag, BodyDesc::dynamic(ball(0.5)).mass(tag as f32).position(3.0 * tag as f32 * Vec3::Z));
    world.add_bodies(tags.map(ball)).unwrap()
}

/// Edits, settings and growth that differ in every frame.
fn frame_edits(world: &mut World, frame: u32) {
    let ball = spaced_balls(world, 1 + frame * frame..1 + (frame + 1) * (frame + 1))[0];
    world.apply_impulse(ball, Vec3::X).unwrap();
    let first = world.handles().next().unwrap();
    world.apply_force(first, frame as f32 * Vec3::X).unwrap();
    world.set_settings(world.settings().gravity(Vec3::NEG_Y * frame as f32).substeps(3 + frame)).unwrap();
}

/// Runs the same frames with `World::step`.
fn plain_run(backend: &Backend, frames: u32, steps: u32) -> World {
    let mut world = World::on(backend);
    for frame in 0..frames {
        frame_edits(&mut world, frame);
        run(&mut world, steps);
    }
    world
}

on_both! {
    fn a_hosts_shader_reads_the_right_poses_across_growth_and_removals(backend) {
        let host = Host::new(backend);
        let (mut world, mut twin) = (grounded(&host.backend, 0.6), grounded(&host.backend, 0.6));
        let (mut generations, mut pose_buffers) = (Vec::new(), Vec::new());
        for frame in 1..=25 {
            churn(&mut world, frame);
            churn(&mut twin, frame);
            let before = tips(&twin);
            run(&mut twin, 1);

            let mut encoder = host.encoder();
            let recorded = world.record(&mut encoder, 1).unwrap();
            let seen = host.look(&mut encoder, &mut world);
            host.submit(encoder);
            recorded.submitted();

            let seen = seen();
            assert_sees(&seen, &tips(&twin));
            for seen in &seen {
                assert_near!(seen.previous_tip, before[&seen.tag], 1e-4);
                assert_eq!((seen.step, seen.flags), (frame, if seen.tag == 0 { 1 } else { 3 }));
            }
            let (stats, buffers) = (world.stats(), world.render_buffers().unwrap());
            assert!(stats.waits == 0 && stats.bytes_read_back <= 1024 && stats.steps == u64::from(frame), "{stats:?}");
            generations.push(buffers.generation);
            pose_buffers.push((buffers.poses, buffers.instances.into_iter().map(|list| list.buffer).collect::<Vec<_>>()));
        }
        for i in 1..generations.len() {
            assert_eq!(generations[i] == generations[i - 1], pose_buffers[i] == pose_buffers[i - 1]);
        }
        generations.dedup();
        assert!((4..20).contains(&generations.len()));
    }

    fn the_slice_holds_what_the_buffer_does(backend) {
        let host = Host::new(backend);
        let mut world = World::on(&host.backend);
        let balls = spaced_balls(&mut world, 1..5);
        let mover = add(&mut world, tagged(9, BodyDesc::kinematic(cube()).linear_velocity(6.0 * Vec3::X)));
        host.frame(&mut world, 3);
        world.remove_body(balls[1]).unwrap();
        world.set_position(balls[2], Vec3::ONE).unwrap();
        // The frame has no step, as when a game is paused.
        host.frame(&mut world, 0);
        let (seen, poses) = (host.look_now(&mut world), world.poses().unwrap().to_vec());
        assert_sees(&seen, &tips(&world));
        for seen in seen {
            let pose = poses[seen.slot as usize];
            assert_eq!((pose.flags, pose.step), (seen.flags, 3));
            assert_near!(pose.blended(0.0).0 + 0.5, seen.previous_tip, 1e-6);
        }
        assert!(!poses[1].is_live());
        assert_eq!(poses[2].blended(0.5).0, Vec3::ONE);
        assert_near!(poses[mover.slot() as usize].blended(0.5).0, 0.25 * Vec3::X, 1e-6);
        assert_eq!(poses[mover.slot() as usize].flags, BodyPose::LIVE | BodyPose::KINEMATIC);
        assert_eq!(world.instances(ShapeKind::Sphere).len(), 3);

        // Plain steps keep the buffers filled.
        run(&mut world, 2);
        assert_sees(&host.look_now(&mut world), &tips(&world));
    }

    fn several_steps_share_an_encoder_and_each_has_its_own_edits(backend) {
        let host = Host::new(backend);
        let (mut world, mut encoder) = (World::on(&host.backend), host.encoder());
        let mut frames = Vec::new();
        for frame in 0..6 {
            frame_edits(&mut world, frame);
            frames.push((world.record(&mut encoder, 2).unwrap(), host.look(&mut encoder, &mut world)));
        }
        host.submit(encoder);
        for (frame, (recorded, seen)) in (1..).zip(frames) {
            recorded.submitted();
            assert_sees(&seen(), &tips(&plain_run(backend, frame, 2)));
        }
        assert_eq!(world.state_hash(), plain_run(backend, 6, 2).state_hash());
    }

    fn whatever_becomes_of_an_encoder_nothing_is_lost_or_done_twice(backend) {
        let (host, expected) = (Host::new(backend), plain_run(backend, 8, 1));
        for seed in 0..100 {
            let (mut world, mut rng, mut late) = (World::on(&host.backend), fastrand::Rng::with_seed(seed), Vec::new());
            for frame in 0..8 {
                frame_edits(&mut world, frame);
                let mut encoder = host.encoder();
                let recorded = world.record(&mut encoder, 1).unwrap();
                match rng.u32(0..6) {
                    0 => drop((encoder, recorded)),
                    // The host fails to report a submission, or reports one that it did not make.
                    1 => host.submit(encoder),
                    2 => (drop(encoder), recorded.submitted()).1,
                    3 => late.push((encoder, recorded)),
                    _ => (host.submit(encoder), recorded.submitted()).1,
                }
            }
            for (encoder, recorded) in late.into_iter().rev() {
                host.submit(encoder);
                recorded.submitted();
            }
            assert_eq!((world.state_hash(), world.stats().steps), (expected.state_hash(), 8), "seed {seed}");
            host.frame(&mut world, 0);
            assert_sees(&host.look_now(&mut world), &tips(&expected));
        }
    }

    fn the_pose_buffer_follows_the_render_origin(backend) {
        let host = Host::new(backend);
        let (mut world, far) = (weightless(&host.backend), tumble3d::glam::DVec3::splat(100_000.003));
        add(&mut world, tagged(1, BodyDesc::dynamic(ball(0.5)).position_f64(far).linear_velocity([0.06, 0.0, 0.0])));
        for (steps, camera) in [(1, 0.25), (0, 2.0)] {
            world.set_render_origin(far - f64::from(camera)).unwrap();
            host.frame(&mut world, steps);
            assert_near!(host.look_now(&mut world)[0].tip, vec3(0.501, 0.5, 0.5) + camera, 1e-6);
        }
    }

    fn a_host_that_runs_far_ahead_never_waits_and_leaves_no_lag(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        let ball = spaced_balls(&mut world, 1..2)[0];
        for _ in 0..3 {
            let mut encoder = host.encoder();
            let record = |_| {
                host.push(&mut encoder, &mut world, 0, Vec3::X);
                world.record(&mut encoder, 1).unwrap()
            };
            let tokens: Vec<_> = (0..20).map(record).collect();
            host.queue.submit([encoder.finish()]);
            tokens.into_iter().for_each(tumble3d::Recorded::submitted);
        }
        assert_eq!(world.stats().waits, 0);
        host.submit(host.encoder());
        host.frame(&mut world, 1);
        assert_near!(world.body(ball).unwrap().linear_velocity, Vec3::X, 1e-4);
    }

    fn a_removed_bodys_force_does_not_reach_the_next_in_its_slot(backend) {
        let host = Host::new(backend);
        for steps in [0, 1] {
            let (mut world, mut encoder) = (weightless(&host.backend), host.encoder());
            let old = spaced_balls(&mut world, 1..2)[0];
            host.push(&mut encoder, &mut world, 0, 600.0 * Vec3::X);
            let recorded = world.record(&mut encoder, steps).unwrap();
            host.submit(encoder);
            recorded.submitted();
            world.remove_body(old).unwrap();
            let (new, mut encoder) = (spaced_balls(&mut world, 1..2)[0], host.encoder());
            host.push(&mut encoder, &mut world, 0, 60.0 * Vec3::Y);
            host.submit(encoder);
            (0..2).for_each(|_| host.frame(&mut world, 1));
            assert_near!(world.body(new).unwrap().linear_velocity, Vec3::Y, 1e-4);
        }
    }

    fn a_host_may_drop_every_encoder(backend) {
        let host = Host::new(backend);
        let mut world = World::on(&host.backend);
        let ball = spaced_balls(&mut world, 1..2)[0];
        (0..60).for_each(|_| drop(world.record(&mut host.encoder(), 1).unwrap()));
        assert_near!(world.body(ball).unwrap().linear_velocity.y, -G, 1e-3);
    }

    fn a_hosts_forces_act_for_one_step_each(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        let mut balls = spaced_balls(&mut world, 1..3);
        for frame in 0..4 {
            let mut encoder = host.encoder();
            host.push(&mut encoder, &mut world, 0, 60.0 * Vec3::X);
            host.push(&mut encoder, &mut world, 1, Vec3::splat([f32::NAN, f32::INFINITY, 1e20, -1e20][frame]));
            // The buffer is replaced between two writes.
            balls.extend(spaced_balls(&mut world, 10 << frame..20 << frame));
            host.push(&mut encoder, &mut world, balls.len() as u32 - 1, 60.0 * ((20 << frame) - 1) as f32 * Vec3::Y);
            let recorded = world.record(&mut encoder, 2).unwrap();
            host.submit(encoder);
            recorded.submitted();
        }
        host.frame(&mut world, 1);
        let velocity = |i: usize| world.body(balls[i]).unwrap().linear_velocity;
        assert_near!(velocity(0), 4.0 * Vec3::X, 1e-4);
        assert_near!(world.body(balls[0]).unwrap().angular_velocity, 40.0 * Vec3::Y, 1e-3);
        assert_eq!((velocity(1), velocity(2)), (Vec3::ZERO, Vec3::ZERO));
        [11, 31, 71, 151].into_iter().for_each(|i| assert_near!(velocity(i), Vec3::Y, 1e-4));
    }
}

#[test]
fn an_overflow_loses_none_of_the_forces_that_a_host_wrote() {
    let host = Host::new(&gpu());
    let [(tight, seen), (roomy, _)] = [0, 50_000].map(|contacts| {
        let mut world = weightless(&host.backend);
        world.reserve(0, contacts);
        let balls = spaced_balls(&mut world, 1..200);
        // With one encoder, every step after the overflow is in flight before the host can learn of it.
        let (mut encoder, mut tokens) = (host.encoder(), Vec::new());
        for frame in 1..=8 {
            for (i, &ball) in balls.iter().enumerate().skip(1).filter(|_| frame == 4) {
                world
                    .set_position(ball, 0.5 * vec3((i % 6) as f32, (i / 6 % 6) as f32, 50.0 + (i / 36) as f32))
                    .unwrap();
            }
            host.push(&mut encoder, &mut world, 0, 60.0 * frame as f32 * Vec3::X);
            host.push(&mut encoder, &mut world, frame, 1e3 * Vec3::Y);
            tokens.push(world.record(&mut encoder, 1).unwrap());
        }
        let seen = host.look(&mut encoder, &mut world);
        host.submit(encoder);
        tokens.into_iter().for_each(tumble3d::Recorded::submitted);
        // The replay takes one or two host frames, and never waits.
        (0..3).for_each(|_| host.frame(&mut world, 0));
        assert_eq!((world.stats().steps, world.stats().waits), (8, 0));
        assert_near!(world.body(balls[0]).unwrap().linear_velocity, 36.0 * Vec3::X, 1e-3);
        (world, seen())
    });
    assert!(tight.stats().replays > 0 && roomy.stats().replays == 0);
    assert_eq!(tight.state_hash(), roomy.state_hash());
    assert!(seen.iter().all(|seen| seen.step == 3), "the poses say which step they are of");
}

#[test]
fn stepping_past_an_unsubmitted_encoder_is_an_error() {
    let host = Host::new(&gpu());
    let (mut world, mut encoder) = (World::on(&host.backend), host.encoder());
    spaced_balls(&mut world, 1..2);
    let recorded = world.record(&mut encoder, 1).unwrap();
    assert_eq!(world.step(), Err(Error::Unsubmitted));
    // A false report of a submission must not cause a hang either.
    recorded.submitted();
    assert_eq!(world.wait(), Err(Error::Unsubmitted));
    host.submit(encoder);
    assert_eq!((world.wait(), world.stats().steps), (Ok(()), 1));

    assert!(matches!(world.record(&mut host.encoder(), u32::MAX), Err(Error::Invalid { .. })));
    assert_eq!(World::on(&Backend::cpu()).record(&mut host.encoder(), 1).err(), Some(Error::NoDevice));
}

#[test]
fn a_hosts_callbacks_stay_its_own() {
    let (device, queue) = device(Default::default());
    let (errors, losses) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let (on_error, on_loss) = (errors.clone(), losses.clone());
    device.on_uncaptured_error(Arc::new(move |_| _ = on_error.fetch_add(1, SeqCst)));
    device.set_device_lost_callback(move |_, _| _ = on_loss.fetch_add(1, SeqCst));
    let mut world = scene(&pollster::block_on(Backend::gpu_on_async(&device, &queue)).unwrap(), "wall:3");
    run(&mut world, 2);
    world.wait().unwrap();
    assert_eq!(errors.load(SeqCst), 0);

    let usage = wgpu::BufferUsages::empty();
    _ = device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
    device.destroy();
    _ = device.poll(wgpu::PollType::wait_indefinitely());
    assert_eq!((errors.load(SeqCst), losses.load(SeqCst)), (1, 1));
}

#[test]
fn the_public_layouts_are_fixed() {
    use std::mem::offset_of;
    let pose = [offset_of!(BodyPose, flags), offset_of!(BodyPose, rotation), offset_of!(BodyPose, previous_position)];
    assert_eq!((pose, offset_of!(BodyPose, step), offset_of!(BodyPose, previous_rotation)), ([12, 16, 32], 44, 48));
    let instance = [offset_of!(Instance, body), offset_of!(Instance, rotation), offset_of!(Instance, half_extents)];
    assert_eq!((instance, offset_of!(Instance, radius), offset_of!(Instance, user_data)), ([12, 16, 32], 44, 48));
    assert_eq!([offset_of!(Instance, geometry), offset_of!(Instance, flags)], [56, 60]);
    assert_eq!([size_of::<BodyPose>(), size_of::<Instance>(), size_of::<tumble3d::render::LineVertex>()], [64, 64, 16]);
}
