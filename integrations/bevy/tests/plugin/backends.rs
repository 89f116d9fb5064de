use crate::support::*;

/// A stack, a pendulum and a character, with input that does not depend on the results.
fn play(game: &mut Game, ticks: u32, mut between: impl FnMut(&mut Game, u32)) -> Vec<Entity> {
    game.ground();
    let mut entities = [0.5, 1.6, 2.7].map(|y| game.spawn(cube(0.0, y, 0.0))).to_vec();
    entities.push(game.spawn(cube(9.0, 5.0, 0.0)));
    game.spawn(Joint::spherical(None, entities[3], Vec3::Y).with_local_anchor2(Vec3::X * -2.0));
    for tick in 0..ticks {
        between(game, tick);
        game.run(1);
    }
    entities
}

/// Lets the last results arrive.
fn settle(game: &mut Game) {
    game.world_mut().resource_mut::<Time<Physics>>().pause();
    game.physics().wait().unwrap();
    game.run(1);
}

#[test]
fn the_same_game_runs_alike_on_either_back_end_and_across_a_switch() {
    let mut cpu = Game::new(PhysicsBackend::Cpu);
    let expected: Vec<_> = play(&mut cpu, 40, |_, _| ()).into_iter().map(|it| cpu.position(it)).collect();
    for (readback, switches) in
        [(PoseReadback::Wait, false), (PoseReadback::Latest, false), (PoseReadback::Latest, true)]
    {
        let mut game = Game::new(PhysicsBackend::Gpu);
        game.insert_resource(readback);
        let entities = play(&mut game, 40, |game, tick| {
            let on_gpu = |tick: u32| !switches || (tick / 10).is_multiple_of(2);
            assert!(tick == 0 || game.physics().backend().is_gpu() == on_gpu(tick - 1));
            game.world_mut().resource_mut::<PhysicsBackend>().set_if_neq(if on_gpu(tick) {
                PhysicsBackend::Gpu
            } else {
                PhysicsBackend::Cpu
            });
        });
        settle(&mut game);
        entities
            .into_iter()
            .zip(&expected)
            .for_each(|(entity, &expected)| assert_near!(game.position(entity), expected, 2e-3));
    }
}

#[test]
fn late_results_never_undo_an_edit() {
    let mut game = Game::new(PhysicsBackend::Gpu);
    game.insert_resource(PoseReadback::Latest);
    let (jumper, runner) = (
        game.spawn((cube(0.0, 0.0, 0.0), GravityScale(0.0), LinearVelocity(Vec3::Z))),
        game.spawn(cube(0.0, 0.0, 9.0)),
    );
    game.run(6);
    game.edit::<Transform>(jumper).translation.x = 50.0;
    for _ in 0..6 {
        game.run(1);
        assert_eq!(game.position(jumper).x, 50.0);
    }
    settle(&mut game);
    game.world_mut().resource_mut::<Time<Physics>>().unpause();
    // Each write also sends the fall that was last read, so stale reads would hold the body up.
    for _ in 0..20 {
        game.edit::<LinearVelocity>(runner).x += 0.1;
        game.run(1);
    }
    assert_near!(game.velocity(runner), vec3(2.0, -G * 32.0 * STEP, 0.0), 1.01 * G * STEP);
}

#[test]
fn vehicles_characters_and_queries_need_no_wait() {
    let mut game = Game::new(PhysicsBackend::Gpu);
    game.insert_resource(PoseReadback::Latest);
    let ground = game.ground();
    let car = game.spawn((cube(5.0, 0.8, 0.0), Mass(100.0)));
    let wheel = game.spawn((Wheel(WheelDesc::new([0.0, -0.3, 0.0], 0.3)), ChildOf(car)));
    let hero = game.spawn((CharacterController::default(), CharacterInput { walk: Vec3::Z, ..default() }));
    game.run(1);
    let mut waits = 0;
    for _ in 0..10 {
        game.physics().wait().unwrap();
        let before = game.physics().stats().waits;
        game.run(2);
        assert_eq!(game.top_at(5.0, 0.0).unwrap().0, car);
        waits += game.physics().stats().waits - before;
    }
    assert_eq!((waits, game.get::<WheelStatus>(wheel).ground), (0, Some(ground)));
    assert_near!(game.position(hero).z, 20.0 * STEP, 1e-3);
}

#[test]
fn the_default_leaves_the_cpu_only_for_a_large_world_and_real_hardware() {
    let mut game = Game::new(PhysicsBackend::default());
    let swarm = game.spawn((Swarm::new([Vec3::NEG_Y]), Collider::sphere(0.25)));
    game.run(1);
    assert!(!game.physics().backend().is_gpu());
    game.edit::<Swarm>(swarm).spawn((0..PhysicsBackend::AUTO_GPU_BODIES).map(|i| Vec3::X * i as f32));
    game.run(2);
    let device = game.world().resource::<PhysicsDevice>().0.device().unwrap().0;
    let is_hardware = device.adapter_info().device_type != tumble3d::wgpu::DeviceType::Cpu;
    assert_eq!((game.physics().backend().is_gpu(), game.physics().stats().steps), (is_hardware, 3));
}

#[test]
fn after_a_lost_device_the_entities_go_on_from_where_they_were() {
    let mut game = Game::new(PhysicsBackend::Gpu);
    let own = tumble3d::Backend::gpu().unwrap();
    game.insert_resource(PhysicsDevice(own.clone()));
    let cube = game.spawn(cube(0.0, 0.0, 0.0));
    game.run(8);
    own.device().unwrap().0.destroy();
    game.run(9);
    assert!(!game.physics().backend().is_gpu() && errors_with("physics goes on on the CPU").len() == 1);
    assert_near!(game.velocity(cube).y, -G * 0.25, 1e-3);
    assert_near!(game.position(cube).y, -0.5 * G / 16.0, 2e-3);
}
