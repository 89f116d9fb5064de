use crate::support::*;
use bevy::ecs::entity_disabling::Disabled;

on_both! {
    fn a_cube_falls_lands_and_sleeps(game) {
        game.ground();
        let cube = game.spawn(cube(0.0, 2.0, 0.0));
        game.run(16);
        assert_near!(game.velocity(cube), Vec3::NEG_Y * G * 0.25, 1e-3);
        assert_near!(game.position(cube).y, 2.0 - 0.5 * G * 0.25 * 0.25, 2e-3);
        assert!(!game.has::<Sleeping>(cube));
        game.run(90);
        assert_near!(game.position(cube), Vec3::Y * 0.5, 2e-3);
        assert!(game.has::<Sleeping>(cube));
        game.edit::<LinearVelocity>(cube).y = 3.0;
        game.run(2);
        assert!(!game.has::<Sleeping>(cube) && game.position(cube).y > 0.55);
    }

    fn a_sleeping_body_is_neither_written_nor_woken(game) {
        game.ground();
        let sleeper = game.spawn((cube(0.0, 0.5, 0.0), Friction::new(0.4)));
        game.run(60);
        game.spawn(cube(5.0, 50.0, 0.0));
        let ticks = |game: &mut Game| {
            let entity = game.entity(sleeper);
            [entity.get_change_ticks::<Transform>(), entity.get_change_ticks::<LinearVelocity>()].map(|it| it.unwrap().changed)
        };
        let before = ticks(game);
        game.run(3);
        assert_eq!(ticks(game), before);
        game.edit::<Transform>(sleeper).set_changed();
        game.edit::<LinearVelocity>(sleeper).set_changed();
        game.edit::<Friction>(sleeper).set_changed();
        game.run(1);
        assert!(game.state(sleeper).asleep);
    }

    fn writing_a_transform_teleports_and_keeps_the_velocity(game) {
        game.weightless();
        let cube = game.spawn((cube(0.0, 0.0, 0.0), LinearVelocity(Vec3::X * 64.0 * 0.1)));
        game.run(2);
        game.edit::<Transform>(cube).translation = vec3(0.0, 9.0, 0.0);
        game.run(1);
        assert_near!(game.position(cube), vec3(0.1, 9.0, 0.0), 1e-5);
        game.edit::<Transform>(cube).rotate_y(1.0);
        game.run(1);
        assert_near!(game.state(cube).rotation, Quat::from_rotation_y(1.0), 1e-5);
        assert_near!(game.position(cube), vec3(0.2, 9.0, 0.0), 1e-5);
    }

    fn forces_and_impulses_follow_newton(game) {
        game.weightless();
        let pushed = game.spawn((cube(0.0, 0.0, 0.0), Mass(2.0), ConstantForce(Vec3::X * 8.0), ConstantTorque(Vec3::X / 3.0)));
        let hit = game.spawn((cube(0.0, 5.0, 0.0), Mass(6.0)));
        game.push(hit, |forces| forces.apply_linear_impulse_at_point(Vec3::Z * 3.0, vec3(0.5, 5.0, 0.0)));
        game.push(hit, |forces| forces.apply_force(Vec3::Y * 6.0 * 64.0));
        game.run(16);
        assert_near!(game.velocity(pushed), Vec3::X, 1e-4);
        assert_near!(game.get::<AngularVelocity>(pushed).0, Vec3::X * 0.25, 1e-4);
        assert_near!(game.velocity(hit), vec3(0.0, 1.0, 0.5), 1e-4);
        assert_near!(game.get::<AngularVelocity>(hit).0, Vec3::Y * -1.5, 1e-3);
    }

    fn properties_act_when_inserted_and_end_when_removed(game) {
        let properties = (GravityScale(0.0), LinearDamping(2.0), AngularDamping(4.0), LockedAxes::new().lock_translation_z());
        let cube = game.spawn((cube(0.0, 0.0, 0.0), LinearVelocity(vec3(1.0, 0.0, 1.0)), AngularVelocity(Vec3::Y), properties));
        game.run(16);
        assert_near!(game.velocity(cube), Vec3::X * (-0.5_f32).exp(), 1e-3);
        assert_near!(game.get::<AngularVelocity>(cube).y, (-1.0_f32).exp(), 2e-3);
        game.entity(cube).remove::<(GravityScale, LinearDamping)>().insert((Mass(3.0), CenterOfMass(Vec3::Y * 0.2)));
        game.run(16);
        assert_near!(game.velocity(cube), vec3((-0.5_f32).exp(), -G * 0.25, 0.0), 1e-3);
        assert_near!(game.mass(cube).mass, 3.0, 1e-5);
        assert_near!(game.mass(cube).center, Vec3::Y * 0.2, 1e-6);
        game.entity(cube).remove::<(Mass, CenterOfMass)>();
        game.run(1);
        assert_near!(game.mass(cube).mass, 1000.0, 1e-2);
    }

    fn a_body_changes_its_kind(game) {
        let cube = game.spawn((RigidBody::Static, unit_box()));
        game.run(4);
        assert_eq!(game.position(cube), Vec3::ZERO);
        game.entity(cube).insert(RigidBody::Dynamic);
        game.run(16);
        game.entity(cube).insert(RigidBody::Kinematic);
        game.run(16);
        assert_near!(game.velocity(cube).y, -G * 0.25, 1e-3);
        game.entity(cube).insert((RigidBody::Dynamic, LinearVelocity::default()));
        game.run(1);
        assert_near!(game.velocity(cube).y, -G * STEP, 1e-4);
        game.entity(cube).insert(RigidBody::Static);
        let stopped = game.position(cube);
        game.run(4);
        assert_eq!([game.position(cube), game.state(cube).position], [stopped; 2]);
        assert_eq!(game.velocity(cube), Vec3::ZERO);
    }

    fn a_platform_carries_its_load_whether_it_is_moved_by_transform_or_by_velocity(game) {
        let platform = |z| (RigidBody::Kinematic, Collider::cuboid(4.0, 1.0, 4.0), at(0.0, -0.5, z));
        let (posed, driven) = (game.spawn(platform(0.0)), game.spawn((platform(10.0), LinearVelocity(Vec3::X))));
        let riders = [0.0, 10.0].map(|z| game.spawn(cube(0.0, 0.5, z)));
        for _ in 0..32 {
            game.run(1);
            game.edit::<Transform>(posed).translation.x += STEP;
        }
        riders.iter().for_each(|&rider| assert_near!(game.velocity(rider), Vec3::X, 0.01));
        game.edit::<Transform>(driven).translation.x -= 1.0;
        game.run(3);
        assert_near!(game.position(posed).x, 0.5, 1e-5);
        assert_near!(game.velocity(posed), Vec3::ZERO, 1e-5);
        assert_near!(game.velocity(driven), Vec3::X, 1e-5);
        assert_near!(game.position(driven).x, 35.0 * STEP - 1.0, 1e-4);
    }

    fn a_kinematic_move_survives_other_edits_in_its_tick(game) {
        game.weightless();
        let bodies = [0.0, 5.0, 10.0, 15.0].map(|z| game.spawn((RigidBody::Kinematic, unit_box(), at(0.0, 0.0, z))));
        game.entity(bodies[0]).insert(RigidBodyDisabled);
        game.run(2);
        game.entity(bodies[0]).remove::<RigidBodyDisabled>();
        game.entity(bodies[1]).insert(RigidBodyDisabled);
        game.entity(bodies[2]).insert(RigidBody::Dynamic);
        game.entity(bodies[3]).insert(LinearVelocity(Vec3::Y));
        bodies.iter().for_each(|&body| game.edit::<Transform>(body).translation.x = 0.5);
        game.run(2);
        assert_eq!(bodies.map(|body| [game.position(body).x, game.state(body).position.x]), [[0.5; 2]; 4]);
        assert_near!(game.position(bodies[3]).y, 2.0 * STEP, 1e-5);
    }

    fn a_few_awake_bodies_among_many_sleepers_stay_current(game) {
        game.ground();
        let sleepers: Vec<_> = (0..20).map(|i| game.spawn(cube(2.0 * i as f32, 0.5, 0.0))).collect();
        game.run(60);
        let platform = game.spawn((RigidBody::Kinematic, unit_box(), at(0.0, 9.0, 9.0)));
        game.push(sleepers[3], |forces| forces.apply_linear_impulse(Vec3::Y * 1000.0));
        game.run(4);
        game.edit::<Transform>(platform).translation.x = 0.1;
        for _ in 0..70 {
            game.run(1);
            for body in [sleepers[3], platform] {
                let state = game.state(body);
                assert_near!(game.position(body), state.position, 1e-6);
                assert_eq!((game.velocity(body), game.has::<Sleeping>(body)), (state.linear_velocity, state.asleep));
            }
        }
        assert!(game.has::<Sleeping>(sleepers[3]));
    }

    fn a_disabled_body_stops_and_goes_on_as_it_was(game) {
        game.weightless();
        let cubes = [0.0, 5.0].map(|z| game.spawn((cube(0.0, 0.0, z), LinearVelocity(Vec3::X * 6.4))));
        game.run(1);
        game.entity(cubes[0]).insert(RigidBodyDisabled);
        game.entity(cubes[1]).insert(Disabled);
        game.run(5);
        assert_eq!([game.top_at(0.0, 0.0), game.top_at(0.0, 5.0)], [None; 2]);
        cubes.iter().for_each(|&cube| _ = game.entity(cube).remove::<(RigidBodyDisabled, Disabled)>());
        game.run(1);
        cubes.iter().for_each(|&cube| assert_near!(game.position(cube).x, 0.2, 1e-5));
    }

    fn despawning_leaves_nothing_in_the_engine(game) {
        let ground = game.ground();
        let car = game.spawn((cube(0.0, 1.0, 0.0), children![(unit_box(), at(0.0, 1.0, 0.0)), Wheel(WheelDesc::new(Vec3::ZERO, 0.3))]));
        let joint = game.spawn(Joint::fixed(ground, car));
        let others = [game.spawn(CharacterController::default()), game.spawn((Swarm::new([Vec3::Y * 9.0]), unit_box()))];
        game.run(2);
        assert_eq!((game.physics().handles().count(), game.physics().joints().count()), (4, 1));
        others.into_iter().chain([car]).for_each(|entity| game.entity(entity).despawn());
        // Frames with no tick must not lose the removals.
        (0..5).for_each(|_| game.frame(0.0));
        game.run(1);
        assert_eq!((game.physics().handles().count(), game.physics().joints().count()), (1, 0));
        game.entity(joint).despawn();
        game.entity(ground).remove::<(RigidBody, Collider)>();
        game.run(1);
        assert_eq!(game.physics().handles().count(), 0);
    }

    fn a_clone_is_a_body_of_its_own(game) {
        game.ground();
        let first = game.spawn((cube(0.0, 0.5, 0.0), CollidingEntities::default()));
        game.run(60);
        let second = game.entity(first).clone_and_spawn();
        game.edit::<Transform>(second).translation = vec3(5.0, 3.0, 0.0);
        game.run(8);
        assert_ne!(game.physics().body_of(first), game.physics().body_of(second));
        assert_eq!([first, second].map(|it| (game.has::<Sleeping>(it), game.get::<CollidingEntities>(it).len())), [(true, 1), (false, 0)]);
        assert_near!(game.velocity(second).y, -G / 8.0, 1e-3);
    }
}
