use crate::support::*;

on_both! {
    fn frames_are_interpolated_and_ticks_see_true_poses(game) {
        game.weightless();
        game.insert_resource(Seen::<f32>(Vec::new()));
        let moving = |z| (cube(0.0, 0.0, z), LinearVelocity(Vec3::X * 64.0));
        let (smooth, plain) = (game.spawn((moving(0.0), TransformInterpolation)), game.spawn(moving(5.0)));
        game.add_systems(FixedUpdate, |it: Single<&Transform, With<TransformInterpolation>>, mut seen: ResMut<Seen<f32>>| {
            seen.0.push(it.translation.x);
        });
        game.run(1);
        for quarter in 1..=10 {
            game.frame(STEP / 4.0);
            assert_near!(game.position(smooth).x, quarter as f32 / 4.0, 1e-4);
            assert_near!(game.position(plain).x, (1 + quarter / 4) as f32, 1e-4);
        }
        game.take::<f32>().into_iter().zip([0.0, 1.0, 2.0]).for_each(|(seen, truth)| assert_near!(seen, truth, 1e-4));

        // A turn between ticks must not teleport the body to its interpolated position.
        game.edit::<Transform>(smooth).rotation = Quat::from_rotation_y(1.0);
        (0..2).for_each(|_| game.frame(STEP / 4.0));
        assert_near!(game.state(smooth).position.x, 4.0, 1e-4);
        assert_near!(game.get::<Transform>(smooth).rotation, Quat::from_rotation_y(1.0), 1e-5);
        game.edit::<Transform>(smooth).translation.x = -50.0;
        (0..5).for_each(|_| game.frame(STEP / 4.0));
        assert_near!(game.position(smooth).x, -49.75, 1e-4);
    }

    fn a_pause_stops_time_but_takes_edits(game) {
        let falling = game.spawn((cube(0.0, 0.0, 0.0), ConstantForce(Vec3::X * 1000.0), TransformInterpolation));
        game.run(8);
        game.world_mut().resource_mut::<Time<Physics>>().pause();
        let post = game.spawn((unit_box(), at(9.0, 0.0, 0.0)));
        game.run(1);
        let paused = game.position(falling);
        (0..7).for_each(|_| game.frame(STEP / 2.0));
        assert_eq!((game.position(falling), game.top_at(9.0, 0.0).unwrap().0), (paused, post));
        let mut time = game.world_mut().resource_mut::<Time<Physics>>();
        time.unpause();
        time.set_relative_speed(0.5);
        game.run(16);
        assert_near!(game.velocity(falling), vec3(1.0, -G, 0.0) * 0.25, 1e-3);
        assert_near!(game.world().resource::<Time<Physics>>().elapsed_secs(), 0.25, 1e-5);
    }

    fn the_settings_reach_the_engine(game) {
        game.insert_resource(Gravity(Vec3::X)).insert_resource(SubstepCount(7)).insert_resource(Time::<Fixed>::from_hz(32.0));
        let cube = game.spawn(cube(0.0, 0.0, 0.0));
        game.run(16);
        assert_near!(game.velocity(cube), Vec3::X * 0.25, 1e-4);
        assert_eq!((game.physics().stats().steps, game.physics().stats().substeps()), (8, vec![(7, 1)]));
    }
}
