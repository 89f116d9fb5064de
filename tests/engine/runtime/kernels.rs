//! When kernels are compiled, and what happens to a world whose kernel fails or whose replay is stuck.

use crate::support::*;
use std::collections::BTreeSet;
use tumble3d::glam::Vec3;
use tumble3d::query::{Filter, Ray, RayBatch};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, Error, Phase, Recorded, Shape, World, wgpu};

/// A GPU that has compiled nothing yet.
fn fresh() -> Backend {
    gpu().edit_shaders(str::to_owned).unwrap()
}

/// A GPU on which this kernel is valid WGSL, but has a workgroup size that no device accepts.
fn refusing(kernel: &str) -> Backend {
    let [old, new] = ["WORKGROUP", "8192"].map(|size| format!("@workgroup_size({size})\nfn {kernel}("));
    gpu().edit_shaders(|wgsl| wgsl.replace('\r', "").replace(&old, &new)).unwrap()
}

fn compiled(backend: &Backend) -> BTreeSet<String> {
    backend.compiled_kernels().into_iter().map(|kernel| format!("{}/{}", kernel.module, kernel.name)).collect()
}

fn assert_names(error: Error, kernel: &str) {
    let start = format!("the kernel `{kernel}` did not compile");
    assert!(matches!(&error, Error::Gpu(cause) if cause.message.starts_with(&start)), "{error}");
}

/// A wall that has taken five steps, and has then been given a push and a new ball.
fn wall_with_a_new_ball(backend: &Backend) -> World {
    let mut world = scene(backend, "wall:4");
    run(&mut world, 5);
    world.apply_impulse(world.handles().last().unwrap(), [0.0, 0.0, 500.0]).unwrap();
    add(&mut world, BodyDesc::dynamic(ball(0.5)).position([0.0, 0.5, 3.0]));
    world
}

/// The hash of `wall_with_a_new_ball` after this many more steps on the CPU.
fn hash_on_the_cpu(steps: u32) -> u64 {
    let mut world = wall_with_a_new_ball(&gpu()).copy_to(&Backend::cpu()).unwrap();
    run(&mut world, steps);
    world.state_hash().unwrap()
}

#[test]
fn a_world_compiles_only_what_it_needs_and_all_of_that_at_once() {
    let backend = fresh();
    let mut world = scene(&backend, "wall:4");
    assert!(compiled(&backend).is_empty());
    world.compile_kernels().unwrap();
    let for_boxes = compiled(&backend);
    assert!(for_boxes.contains("step/collide_boxes"));
    for kernel in [
        "collide_round",
        "separate_convex",
        "clip_features",
        "sweep_general",
        "solve_joints_wheels",
        "restitution_pass",
    ] {
        assert!(!for_boxes.contains(&format!("step/{kernel}")), "{kernel}");
    }

    // Growth, replays and an event buffer need no further kernels.
    run(&mut world, 2);
    let heap = (0..80).map(|i| BodyDesc::dynamic(cube().contact_events(0.0)).position([0.01 * i as f32, 9.0, 0.0]));
    world.add_bodies(heap).unwrap();
    run(&mut world, 2);
    assert!(world.wait().is_ok() && world.stats().replays > 0);
    assert_eq!(compiled(&backend), for_boxes);

    add(&mut world, BodyDesc::dynamic(ball(0.5)));
    run(&mut world, 1);
    assert_eq!(compiled(&backend).difference(&for_boxes).collect::<Vec<_>>(), ["step/collide_round"]);
}

#[test]
fn compiling_ahead_takes_every_kernel() {
    let backend = gpu();
    std::thread::scope(|scope| {
        let loading = scope.spawn(|| backend.compile_kernels());
        run(&mut scene(&backend, "wall:2"), 1);
        loading.join().unwrap().unwrap();
    });
    let kernels = tumble3d::shaders::modules().into_iter().map(|(_, wgsl)| wgsl.matches("@compute").count());
    assert_eq!(compiled(&backend).len(), kernels.sum::<usize>());
    assert_names(refusing("cast_rays").compile_kernels().unwrap_err(), "cast_rays");
}

#[test]
fn a_kernel_that_fails_is_named_and_loses_nothing() {
    let mut world = wall_with_a_new_ball(&refusing("collide_round"));
    (0..2).for_each(|_| assert_names(world.step().unwrap_err(), "collide_round"));
    assert_eq!(world.recover(&Backend::cpu()), Ok(5));
    run(&mut world, 3);
    assert_eq!(world.state_hash(), Ok(hash_on_the_cpu(3)));
}

#[test]
fn a_world_goes_on_without_the_body_whose_kernel_fails() {
    let [expected, found] = [gpu(), refusing("collide_round")].map(|backend| {
        let mut world = wall_with_a_new_ball(&backend);
        _ = world.compile_kernels();
        world.remove_body(world.handles().last().unwrap()).unwrap();
        run(&mut world, 3);
        world.state_hash().unwrap()
    });
    assert_eq!(found, expected);
}

#[test]
fn a_back_end_that_may_fall_back_goes_on_on_the_cpu_and_says_why() {
    let mut world = wall_with_a_new_ball(&refusing("collide_round").or_cpu());
    let buffers = world.render_buffers().unwrap();
    assert!(world.backend().is_gpu());
    run(&mut world, 1);
    let poses = world.render_buffers().unwrap().poses;
    run(&mut world, 2);
    assert!(!world.backend().is_gpu() && world.backend().fallback_reason().unwrap().contains("`collide_round`"));
    assert_eq!((world.stats().steps, world.state_hash()), (8, Ok(hash_on_the_cpu(3))));
    assert!(world.render_buffers().unwrap().poses == poses && buffers.poses.size() <= poses.size());
}

#[test]
fn a_world_falls_back_even_if_no_edit_can_be_made() {
    let mut world = weightless(&refusing("apply_edits").or_cpu());
    let body = add(&mut world, BodyDesc::dynamic(cube()).mass(2.0));
    world.apply_impulse(body, [4.0, 0.0, 0.0]).unwrap();
    run(&mut world, 1);
    assert_eq!(world.body(body).unwrap().linear_velocity, 2.0 * Vec3::X);
}

#[test]
fn rays_and_springs_fail_by_name_or_fall_back() {
    let cast = |backend: &Backend| {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(Shape::Plane));
        world.cast_rays(&[Ray::new([0.0, 5.0, 0.0], [0.0, -1.0, 0.0], 9.0)], &Filter::new()).map(|hits| hits[0])
    };
    let backend = refusing("cast_rays");
    assert_names(cast(&backend).unwrap_err(), "cast_rays");
    assert_eq!(cast(&backend.or_cpu()).unwrap().unwrap().distance, 5.0);

    let swing = |backend: &Backend| {
        let mut world = World::on(backend);
        let mut play = Scene::named("hair:20")?.start(&mut world)?;
        (0..3).try_for_each(|_| play.drive(&mut world).and_then(|()| world.step()))?;
        play.springs().unwrap().state_hash()
    };
    let backend = refusing("swing_strands");
    assert_names(swing(&backend).unwrap_err(), "swing_strands");
    assert_eq!(swing(&backend.or_cpu()), swing(&Backend::cpu()));
}

#[test]
fn a_kernel_that_fails_behind_an_open_recording_moves_the_world_in_the_next_frame() {
    let backend = refusing("cast_rays").or_cpu();
    let (device, queue) = backend.device().unwrap();
    let (mut world, mut batch) = (scene(&backend, "wall:4"), RayBatch::new(&backend, 1).unwrap());
    let rays = [Ray::new([0.0, 9.0, 0.0], [0.0, -1.0, 0.0], 20.0)];
    let [first, second] = [(); 2].map(|()| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let stepped = world.record(&mut encoder, 1).unwrap();
        let cast = world.record_rays(&mut encoder, &mut batch, &rays, &Filter::new());
        queue.submit([encoder.finish()]);
        stepped.submitted();
        cast.map(Recorded::submitted)
    });
    assert_names(first.unwrap_err(), "cast_rays");
    assert_eq!((second, world.backend().is_gpu(), world.stats().steps), (Ok(()), false, 2));
}

#[test]
fn encoders_that_are_out_of_turn_after_an_overflow_are_not_taken_for_a_stuck_replay() {
    let backend = gpu();
    let (device, queue) = backend.device().unwrap();
    let mut world = weightless(&backend);
    world.add_bodies((0..30).map(|i| BodyDesc::dynamic(cube()).position(0.001 * i as f32 * Vec3::X))).unwrap();
    for count in [1, 2, 1] {
        let mut record = |_| {
            let mut encoder = device.create_command_encoder(&Default::default());
            (world.record(&mut encoder, 1).unwrap(), encoder)
        };
        for (recorded, encoder) in (0..count).map(&mut record).collect::<Vec<_>>().into_iter().rev() {
            queue.submit([encoder.finish()]);
            recorded.submitted();
        }
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }
    assert_eq!(world.wait().map(|()| world.stats().steps), Ok(4));
    assert!(world.stats().replays >= 2);
}

#[test]
fn a_replay_that_makes_no_progress_ends_with_an_error() {
    let stuck = "status_mut.pairs = found; if status_mut.steps == 2u { stop(); return; }";
    let backend = gpu().edit_shaders(|wgsl| wgsl.replace("status_mut.pairs = found;", stuck)).unwrap();
    let (mut world, mut sound) = (scene(&backend, "wall:4"), scene(&gpu(), "wall:4"));
    run(&mut sound, 2);
    let outcome = (0..4).try_for_each(|_| world.step()).and_then(|()| world.wait());
    let expected =
        tumble3d::GpuError::new(tumble3d::GpuErrorKind::Other, "step 3 made no progress when it was replayed");
    assert_eq!(outcome, Err(Error::Gpu(expected)));
    assert_eq!(world.recover(&Backend::cpu()), Ok(2));
    assert_eq!(world.state_hash(), sound.state_hash());
}

#[test]
fn steps_that_are_sent_again_have_a_submission_each() {
    let backend = gpu();
    let (device, queue) = backend.device().unwrap();
    let submissions = || format!("{:?}", queue.submit([])).replace(|c: char| !c.is_ascii_digit(), "").parse::<u32>();
    let mut world = scene(&backend, "wall:4");
    run(&mut world, 1);
    drop(world.record(&mut device.create_command_encoder(&Default::default()), 12).unwrap());
    let before = submissions().unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    let recorded = world.record(&mut encoder, 1).unwrap();
    assert!(submissions().unwrap() - before > 12);
    queue.submit([encoder.finish()]);
    recorded.submitted();
    assert_eq!(world.wait().map(|()| world.stats().steps), Ok(14));
}

#[test]
fn timed_kernels_account_for_every_dispatch_and_change_no_bit() {
    let [plain, timed] = [false, true].map(|on| {
        let mut world = scene(&gpu(), "wall:16");
        world.time_kernels(on);
        run(&mut world, 3);
        (world.state_hash(), world.stats())
    });
    assert!(plain.0 == timed.0 && plain.1.kernel_times().is_empty());
    let (stats, kernels) = (&timed.1, timed.1.kernel_times());
    assert_eq!(kernels.iter().map(|kernel| kernel.dispatches).sum::<u32>(), stats.dispatches);
    assert_eq!(Some(kernels.iter().map(|kernel| kernel.time).sum()), stats.step_time());
    let pass = kernels.iter().find(|kernel| kernel.name == "contact_pass").unwrap();
    assert_eq!((pass.phase, pass.dispatches), (Phase::Substeps, 20));
}

#[test]
fn the_pipeline_cache_is_saved_and_a_damaged_one_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let backend = fresh();
        backend.cache_kernels_in(folder.path().join("kernels")).unwrap();
        let mut world = scene(&backend, "wall:2");
        run(&mut world, 1);
        world.state_hash().unwrap()
    };
    let expected = start();
    if !gpu().device().unwrap().0.features().contains(wgpu::Features::PIPELINE_CACHE) {
        return assert!(!folder.path().join("kernels").exists());
    }
    let file = std::fs::read_dir(folder.path().join("kernels")).unwrap().next().unwrap().unwrap().path();
    let saved = std::fs::read(&file).unwrap();
    for contents in [&saved[..], &saved[..saved.len() / 2], b"?"] {
        std::fs::write(&file, contents).unwrap();
        assert!(start() == expected && std::fs::read(&file).unwrap().len() >= saved.len());
    }
    assert!(matches!(fresh().cache_kernels_in(file.join("below")), Err(Error::File { .. })));
}
