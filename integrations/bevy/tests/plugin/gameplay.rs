use crate::support::*;

fn car(game: &mut Game) -> (Entity, [Entity; 4]) {
    let body = game.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(1.8, 0.5, 4.0),
        Mass(1000.0),
        at(0.0, 0.52, 0.0),
        VehicleInput::default(),
    ));
    let wheels = [(-0.8, -1.4), (0.8, -1.4), (-0.8, 1.4), (0.8, 1.4)].map(|(x, z)| {
        let wheel = WheelDesc::new([x, 0.0, z], 0.3).drive(300.0).steering(if z < 0.0 { 0.4 } else { 0.0 });
        game.spawn((Wheel(wheel), ChildOf(body)))
    });
    (body, wheels)
}

fn tail(game: &mut Game, scale: f32, bone: SpringBone) -> (Entity, [Entity; 3]) {
    let hips = game.spawn(Transform::from_scale(Vec3::splat(scale)));
    let mut parent = hips;
    let joints = [0.0, 0.2, 0.2].map(|x| {
        parent = game.spawn((at(x / scale, 0.0, 0.0), ChildOf(parent)));
        parent
    });
    game.entity(joints[0]).insert(bone);
    (hips, joints)
}

on_both! {
    fn a_car_drives_forward_steers_left_and_shows_its_wheels(game) {
        let (ground, (body, wheels)) = (game.ground(), car(game));
        game.run(48);
        let sag = 250.0 * G / 30_000.0;
        assert_near!(game.position(body).y, 0.6 - sag, 2e-3);
        assert_near!(game.position(wheels[0]), vec3(-0.8, 0.3, -1.4), 2e-3);
        assert_near!(game.get::<Transform>(wheels[0]).rotation, Quat::IDENTITY, 0.01);
        assert_eq!(game.get::<WheelStatus>(wheels[0]).ground, Some(ground));
        game.edit::<VehicleInput>(body).throttle = 1.0;
        game.run(32);
        assert_near!(game.velocity(body).z, -0.5 * 4.0 * 300.0 / 0.3 / 1044.0, 0.15);
        assert_near!(game.get::<WheelStatus>(wheels[3]).spin * 0.3, -game.velocity(body).z, 0.2);
        game.edit::<VehicleInput>(body).steering = 1.0;
        game.run(8);
        assert_near!(game.get::<Transform>(wheels[0]).rotation * Vec3::X, Quat::from_rotation_y(0.4) * Vec3::X, 0.1);
        assert!(game.velocity(body).x < -0.1);
        game.entity(wheels[1]).despawn();
        game.run(1);
        assert_eq!(game.physics().wheels(game.physics().body_of(body).unwrap()).unwrap().len(), 3);
    }

    fn a_character_climbs_a_step_jumps_and_is_teleported(game) {
        let ground = game.ground();
        let step = game.spawn((Collider::cuboid(4.0, 0.5, 4.0), at(3.0, 0.0, 0.0)));
        let hero = game.spawn((CharacterController::default(), Transform::from_rotation(Quat::from_rotation_y(1.0))));
        game.run(3);
        assert_eq!(game.get::<CharacterStatus>(hero).ground, Some(ground));
        game.edit::<CharacterInput>(hero).walk = Vec3::X * 4.0;
        game.run(32);
        assert_near!(game.position(hero), vec3(2.0, 0.26, 0.0), 0.1);
        assert_eq!(game.get::<CharacterStatus>(hero).ground, Some(step));
        assert_eq!(game.get::<Transform>(hero).rotation, Quat::from_rotation_y(1.0));
        *game.edit(hero) = CharacterInput { jump: Some(4.0), ..default() };
        game.run(26);
        assert_near!(game.position(hero).y, 0.26 + 8.0 / G, 0.04);
        game.edit::<Transform>(hero).translation = Vec3::X * -20.0;
        game.edit::<CharacterController>(hero).height = 1.0;
        game.run(3);
        assert_near!(game.position(hero), Vec3::X * -20.0, 0.02);
        assert_near!(game.top_at(-20.0, 0.0).unwrap().1, 1.0, 0.02);
    }

    fn a_body_that_becomes_a_character_gets_a_capsule(game) {
        game.ground();
        let hero = game.spawn(cube(0.0, 0.5, 0.0));
        game.run(2);
        game.entity(hero).remove::<RigidBody>().insert(CharacterController::default());
        game.run(32);
        assert_eq!(game.top_at(0.0, 0.0).unwrap().0, hero);
        assert_near!(game.top_at(0.0, 0.0).unwrap().1, 1.81, 0.01);
    }

    fn a_character_enters_sensors_and_carries_its_own(game) {
        game.ground();
        let hero = game.spawn((CharacterController::default(), CollidingEntities::default()));
        let reach = game.spawn((unit_box(), Sensor, CollidingEntities::default(), at(0.0, 1.0, -2.0), ChildOf(hero)));
        let (door, coin) = (game.spawn((unit_box(), Sensor, at(0.0, 1.0, 0.0))), game.spawn((Collider::sphere(0.1), at(-2.0, 1.0, 0.0))));
        game.run(3);
        assert!(game.get::<CollidingEntities>(hero).contains(&door) && game.get::<CollidingEntities>(reach).is_empty());
        game.edit::<Transform>(hero).rotate_y(std::f32::consts::FRAC_PI_2);
        game.run(2);
        assert!(game.get::<CollidingEntities>(reach).contains(&coin));
    }

    fn a_tail_sags_in_metres_at_any_scale_and_rests_on_a_collider(game) {
        let bone = SpringBone { spring_force: Vec3::Y * -0.01, ..default() };
        let [(_, plain), (_, tiny)] = [1.0, 0.01].map(|scale| tail(game, scale, bone.clone()));
        let ball = game.spawn((SpringBoneCollider { radius: 0.15, ..default() }, at(0.2, -0.2, 0.0)));
        let (_, propped) = tail(game, 1.0, SpringBone { colliders: vec![ball], ..bone });
        game.run(64);
        // Equal forces along and across the rest direction leave the first bone at 45 degrees.
        assert_near!(game.position(plain[1]), vec3(0.2, -0.2, 0.0) / 2.0_f32.sqrt(), 2e-3);
        assert_near!(game.position(tiny[2]), game.position(plain[2]), 1e-3);
        assert_near!(game.position(propped[1]), Vec3::X * 0.2, 0.02);
        game.entity(plain[0]).remove::<SpringBone>();
        game.run(1);
        assert_near!(game.position(plain[2]), Vec3::X * 0.4, 1e-5);
    }

    fn a_tail_trails_its_parent_and_follows_its_animation(game) {
        let (hips, joints) = tail(game, 1.0, SpringBone { spring_force: Vec3::ZERO, ..default() });
        game.run(2);
        for _ in 0..4 {
            game.edit::<Transform>(hips).translation.z += 0.05;
            game.run(1);
        }
        assert!(game.position(joints[2]).z < 0.15);
        for _ in 0..100 {
            game.edit::<Transform>(joints[0]).rotation = Quat::from_rotation_z(1.0);
            game.run(1);
        }
        assert_near!(game.position(joints[2]), Quat::from_rotation_z(1.0) * vec3(0.4, 0.0, 0.2), 2e-3);
    }
}
