//! A device that is lost or out of memory gives errors, and the world continues on another back end.

use crate::support::*;
use std::collections::HashSet;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::query::{Filter, Ray, RayBatch};
use tumble3d::spring::{ChainDesc, RigDesc, Springs, Transform};
use tumble3d::{
    Backend, BodyDesc, BodyKind, ColliderRef, Error, Events, JointDesc, Result, Shape, WheelDesc, World, wgpu,
};

/// A back end on a host's device, which the test may destroy.
fn borrowed() -> (Backend, wgpu::Device, wgpu::Queue) {
    let (device, queue) = device(Default::default());
    (Backend::gpu_on(&device, &queue).unwrap(), device, queue)
}

#[track_caller]
fn assert_lost<T>(result: Result<T>) {
    let error = result.err().expect("it did not fail");
    assert!(
        matches!(&error, Error::Gpu(cause) if cause.kind == tumble3d::GpuErrorKind::Lost && cause.message.starts_with("the device was lost")),
        "{error}"
    );
}

/// A stack that a ball hits, a pendulum and a car, so that every cache that persists between steps is in use.
fn busy(backend: &Backend) -> World {
    let mut world = scene(backend, "wall:4");
    let loud = ball(0.4).contact_events(0.0).restitution(0.6);
    add(&mut world, BodyDesc::dynamic(loud).position([0.0, 0.6, 2.0]).linear_velocity([0.0, 0.0, -6.0]));
    let bob = add(&mut world, BodyDesc::dynamic(ball(0.2)).position([9.0, 3.0, 0.0]));
    world.add_joint(None, bob, JointDesc::ball([8.0, 3.0, 0.0])).unwrap();
    let wheels = [[0.8, 0.0, 1.4], [-0.8, 0.0, 1.4], [0.0, 0.0, -1.4]].map(|mount| WheelDesc::new(mount, 0.35));
    let car = BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0)).mass(900.0).position([-9.0, 0.7, 0.0]);
    add(&mut world, car.linear_velocity(Vec3::Z).wheels(wheels));
    world
}

/// Tracks the touching pairs, and checks that begin and end events alternate.
fn follow(open: &mut HashSet<[ColliderRef; 2]>, events: &Events) -> usize {
    let contacts = events.contacts().iter().map(|event| (event.colliders, event.began));
    let all: Vec<_> = contacts.chain(events.sensors().iter().map(|it| ([it.sensor, it.visitor], it.entered))).collect();
    for &(pair, began) in &all {
        assert!(if began { open.insert(pair) } else { open.remove(&pair) }, "{pair:?}, began: {began}");
    }
    all.len()
}

#[test]
fn every_call_on_a_lost_device_fails_cleanly() {
    let (backend, device, queue) = borrowed();
    let cpu = Backend::cpu().with_device(&device, &queue);
    let mut desc = RigDesc::new();
    let head = desc.add_node(None, Transform::at([0.0, 1.6, 0.0]));
    let braid = desc.add_nodes(Some(head), [[0.0, 0.0, -0.1]; 3]);
    desc.add_chain(ChainDesc::new(braid));
    let rays = [Ray::new([0.0, 9.0, 0.0], Vec3::NEG_Y, 20.0)];
    let mut users = [&backend, &cpu].map(|backend| {
        let (mut world, mut springs) = (busy(backend), Springs::on(backend));
        let rig = springs.add(&desc).unwrap();
        world.force_buffer().unwrap();
        springs.buffer().unwrap();
        run(&mut world, 5);
        springs.set_root(rig, [3.0, 0.0, 0.0], Quat::IDENTITY).unwrap();
        springs.step().unwrap();
        (world, springs, rig, RayBatch::new(backend, 1).unwrap().with_readback())
    });
    let mut unsubmitted = device.create_command_encoder(&Default::default());
    let token = users[0].0.record(&mut unsubmitted, 2).unwrap();
    device.destroy();

    for (world, springs, rig, batch) in &mut users {
        let (backend, mut encoder) = (world.backend().clone(), device.create_command_encoder(&Default::default()));
        assert_lost(world.record(&mut encoder, 1));
        assert!(backend.is_lost());
        assert_lost(world.step());
        assert_lost(world.record_rays(&mut encoder, batch, &rays, &Filter::new()));
        assert_lost(batch.latest());
        assert_lost(RayBatch::new(&backend, 1));
        assert_lost(springs.step());
        assert_lost(springs.record(&mut encoder, Default::default()));
        assert_lost(world.recover(&backend));
        if backend.is_gpu() {
            assert_lost(world.wait());
            assert_lost(world.bodies());
            assert_lost(world.contacts());
            assert_lost(world.joint_state(world.joints().next().unwrap()));
            assert_lost(world.query());
            assert_lost(world.cast_rays(&rays, &Filter::new()));
            assert_lost(world.copy_to(&Backend::cpu()));
            assert_lost(springs.transforms(*rig));
            assert_lost(springs.wait());
            assert_lost(Backend::gpu_on(&device, &queue));
        }
        _ = (world.stats(), world.latest(), world.take_events(), springs.stats());
        let cube = world.handles().nth(1).unwrap();
        world.remove_body(cube).unwrap();

        // The CPU's state was never on the device.
        assert_eq!(world.recover(&gpu()), Ok(if backend.is_gpu() { 0 } else { 5 }));
        world.step().and_then(|()| world.render_buffers()).unwrap();
        springs.recover(&gpu());
        assert_near!(springs.transforms(*rig).unwrap()[1].tail.x, 3.0, 1e-5);
        springs.step().unwrap();
        assert_near!(springs.transforms(*rig).unwrap()[3].tail.x, 3.0, 0.4);
    }
    drop(token);
}

#[test]
fn a_recovery_goes_on_bit_for_bit() {
    let mut unbroken = busy(&gpu());
    let hashes: Vec<_> = (0..=60).map(|_| (unbroken.state_hash().unwrap(), unbroken.step()).0).collect();
    let (backend, device, queue) = borrowed();
    let [mut stepped, mut recorded, mut copied, mut plain] = [(); 4].map(|()| busy(&backend));
    stepped.back_up_every(10);
    recorded.back_up_every(10);
    for frame in 0..12 {
        [&mut stepped, &mut copied, &mut plain].into_iter().for_each(|world| run(world, 2));
        let mut encoder = device.create_command_encoder(&Default::default());
        let token = recorded.record(&mut encoder, 2).unwrap();
        // A backup that falls due in a dropped encoder is made in the next one.
        if frame != 4 {
            queue.submit([encoder.finish()]);
            token.submitted();
        }
        if frame == 7 {
            copied.copy_to(&Backend::cpu()).unwrap();
        }
    }
    assert_eq!((stepped.stats().waits, recorded.stats().waits), (0, 0));
    eventually(|| stepped.backup_step() == 20 && recorded.backup_step() == 22);
    run(&mut stepped, 3);
    device.destroy();
    for (mut world, step) in [(stepped, 20), (recorded, 22), (copied, 16), (plain, 0)] {
        assert_lost(world.step().and_then(|()| world.wait()));
        assert_eq!(world.recover(&gpu()), Ok(step));
        for hash in &hashes[step as usize..] {
            assert_eq!(world.state_hash(), Ok(*hash));
            world.step().unwrap();
        }
    }
}

#[test]
fn edits_outlast_a_loss_and_events_stay_paired() {
    let (backend, device, _) = borrowed();
    let (mut world, mut open) = (grounded(&backend, 0.6), HashSet::new());
    let loud = |x: f32, y: f32| BodyDesc::dynamic(cube().contact_events(0.0)).position([x, y, 0.0]);
    let [removed, moved, pushed, frozen] = [0.0, 3.0, 6.0, 9.0].map(|x| add(&mut world, loud(x, 0.5)));
    let falling = add(&mut world, loud(12.0, 0.9));
    let lift = add(&mut world, BodyDesc::kinematic(cube()).position([0.0, 9.0, 0.0]));
    add(&mut world, BodyDesc::fixed(ball(1.0).sensor()).position([3.0, 20.0, 0.0]));
    world.set_linear_velocity(removed, Vec3::X).unwrap();
    run(&mut world, 5);
    let before = world.copy_to(&Backend::cpu()).unwrap();

    world.remove_body(removed).unwrap();
    let heir = add(&mut world, loud(-5.0, 0.5));
    assert_eq!(heir.slot(), removed.slot());
    world.set_position(moved, [3.0, 20.0, 0.0]).unwrap();
    world.apply_impulse(pushed, [0.0, 9000.0, 0.0]).unwrap();
    world.set_linear_velocity(frozen, [0.0, 0.0, 5.0]).unwrap();
    world.set_target(lift, [1.0, 9.0, 0.0], Quat::IDENTITY).unwrap();
    run(&mut world, 20);
    world.set_kind(frozen, BodyKind::Static).unwrap();
    let stopped = world.body(frozen).unwrap();
    assert!(follow(&mut open, &world.take_events()) >= 9);
    let flying = add(&mut world, loud(-9.0, 5.0).linear_velocity(Vec3::Y));
    run(&mut world, 3);
    let unsent = add(&mut world, loud(-12.0, 0.5));
    device.destroy();

    assert_eq!(world.recover(&Backend::cpu()), Ok(5));
    assert!(!world.contains(removed) && world.stats().steps == 5);
    [pushed, falling].into_iter().for_each(|body| assert_eq!(world.body(body), before.body(body)));
    let motion = |body| world.body(body).map(|it| (it.position, it.linear_velocity)).unwrap();
    assert_eq!(motion(heir), (vec3(-5.0, 0.5, 0.0), Vec3::ZERO));
    assert_eq!(motion(flying), (vec3(-9.0, 5.0, 0.0), Vec3::Y));
    assert_eq!(motion(unsent), (vec3(-12.0, 0.5, 0.0), Vec3::ZERO));
    assert_eq!(motion(lift), (vec3(1.0, 9.0, 0.0), Vec3::ZERO));
    assert_eq!((motion(moved).0, world.body(frozen).unwrap()), (vec3(3.0, 20.0, 0.0), stopped));
    run(&mut world, 240);
    follow(&mut open, &world.take_events());
    let resting: HashSet<_> = open.iter().map(|pair| pair[1].body).collect();
    assert_eq!(resting, [heir, moved, pushed, falling, flying, unsent].into());
    world.handles().collect::<Vec<_>>().into_iter().for_each(|body| world.remove_body(body).unwrap());
    run(&mut world, 1);
    follow(&mut open, &world.take_events());
    assert!(open.is_empty());
}

#[test]
fn a_host_hears_of_a_loss_and_passes_it_on() {
    let (backend, device, queue) = borrowed();
    let (mut world, reporter) = (busy(&backend), backend.clone());
    // The panic unwinds out of `poll`, as wgpu's own panic does when a driver reports a loss there.
    device.set_device_lost_callback(move |_, _| {
        reporter.report_lost("the host was told");
        panic!("as if in Device::poll");
    });
    run(&mut world, 3);
    queue.on_submitted_work_done(|| panic!("a host's own"));
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| world.wait()));
    assert!(outcome.is_err() && !backend.is_lost());
    world.step().unwrap();
    device.destroy();
    eventually(|| (world.stats(), backend.is_lost()).1);
    assert_eq!(world.step().unwrap_err().to_string(), "the GPU failed: the device was lost: the host was told");
    assert_eq!(world.recover(&Backend::cpu()), Ok(0));
}

#[test]
fn a_sound_device_is_left_with_no_step_lost() {
    let (mut world, mut stays) = (busy(&gpu()), busy(&gpu()));
    run(&mut world, 7);
    run(&mut stays, 7);
    assert_eq!(world.recover(&Backend::cpu()), Ok(7));
    assert_eq!(world.bodies(), stays.bodies());
}

#[test]
fn a_device_below_the_default_limits_is_told_what_it_lacks() {
    let (device, queue) = device(wgpu::Limits { max_compute_workgroups_per_dimension: 1000, ..Default::default() });
    let message = Backend::gpu_on(&device, &queue).unwrap_err().to_string();
    assert!(message.ends_with("65535 for the limit `max_compute_workgroups_per_dimension`, not 1000"), "{message}");
}

/// A software adapter uses the process's memory, so this test reruns itself in a process with a memory limit.
#[test]
#[cfg(target_os = "linux")]
fn a_world_outlasts_a_real_shortage_of_memory() {
    const IS_CHILD: &str = "TUMBLE3D_TEST_SHORTAGE";
    if std::env::var_os(IS_CHILD).is_none() {
        if gpu().device().unwrap().0.adapter_info().device_type != wgpu::DeviceType::Cpu {
            return eprintln!("left out: it would take all of a real GPU's memory");
        }
        let name = std::thread::current().name().unwrap().to_owned();
        let mut child = std::process::Command::new("sh");
        child
            .args(["-c", "ulimit -v 3000000 && exec \"$0\" --nocapture --exact \"$1\""])
            .arg(std::env::current_exe().unwrap());
        let output = child.arg(name).env(IS_CHILD, "1").output().unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        return assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    let (backend, device, _) = borrowed();
    let mut world = busy(&backend);
    world.back_up_every(2);
    run(&mut world, 4);
    world.wait().unwrap();
    let scope = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let (size, usage) = (128 << 20, wgpu::BufferUsages::STORAGE);
    let hog = || device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    // Reserve some memory for the host too.
    let for_the_host = std::hint::black_box(Vec::<u8>::with_capacity(64 << 20));
    let hogs: Vec<_> = (0..32).map(|_| hog()).collect();
    if pollster::block_on(scope.pop()).is_none() {
        // Mesa 26 returns buffers that it could not map, so no program can learn of the shortage.
        assert!(std::hint::black_box(Vec::<u8>::new()).try_reserve(size as usize).is_err(), "memory has not run out");
        return eprintln!("left out: this driver does not report a shortage");
    }
    drop(for_the_host);

    // These balls make half a million pairs.
    let heap = world.add_bodies(vec![BodyDesc::dynamic(ball(0.5)).position([0.0, 9.0, 0.0]); 1000]).unwrap();
    let error = world.step().and_then(|()| world.wait()).unwrap_err();
    assert!(error.to_string().contains("out of memory for the"), "{error}");
    assert_eq!(world.recover(&Backend::cpu()), Ok(4));
    drop(hogs);
    heap.into_iter().for_each(|ball| world.remove_body(ball).unwrap());
    run(&mut world, 1);
}
