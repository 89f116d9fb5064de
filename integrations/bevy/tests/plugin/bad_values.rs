use crate::support::*;

/// Spawns a bundle under a name of its own, and requires one error that names the entity and has this text.
#[track_caller]
fn refuse(game: &mut Game, text: &str, bundle: impl Bundle) -> Entity {
    let entity = game.spawn(());
    refuse_on(game, entity, text, bundle);
    entity
}

#[track_caller]
fn refuse_on(game: &mut Game, entity: Entity, text: &str, bundle: impl Bundle) {
    let name = format!("{:?} at {}", game.backend, std::panic::Location::caller());
    game.entity(entity).insert((bundle, Name::new(name.clone())));
    game.run(3);
    let errors = errors_with(&format!("entity {entity} {name:?}"));
    assert!(errors.len() == 1 && errors[0].contains(text), "{errors:#?}");
}

on_both! {
    fn a_bad_body_is_named_and_can_be_mended(game) {
        let lost = refuse(game, "position", cube(f32::NAN, 0.0, 0.0));
        let hollow = refuse(game, "radius", (RigidBody::Dynamic, Collider::sphere(-1.0), at(5.0, 0.0, 0.0)));
        let heavy = refuse(game, "mass", (cube(10.0, 0.0, 0.0), Mass(-1.0)));
        refuse(game, "scale", (unit_box(), Transform::from_scale(Vec3::ZERO)));
        refuse(game, "plane", (RigidBody::Dynamic, Collider::half_space(Vec3::Y)));
        refuse(game, "", Collider::half_space(Vec3::ZERO));
        refuse(game, "rotation", (RigidBody::Dynamic, unit_box(), Transform::from_rotation(Quat::from_array([0.0; 4]))));
        game.entity(lost).insert(at(-5.0, 0.0, 0.0));
        game.entity(hollow).insert(unit_box());
        game.entity(heavy).insert(Mass(1000.0));
        game.run(1);
        for entity in [lost, hollow, heavy] {
            assert!(game.velocity(entity).y < 0.0 && game.mass(entity).mass.round() == 1000.0);
        }
    }

    fn a_bad_edit_is_undone_and_the_body_goes_on(game) {
        let cube = game.spawn(cube(1.0, 0.0, 0.0));
        game.run(1);
        refuse_on(game, cube, "position", at(f32::INFINITY, 0.0, 0.0));
        refuse_on(game, cube, "velocity", LinearVelocity(Vec3::NAN));
        refuse_on(game, cube, "force", ConstantForce(Vec3::NAN));
        refuse_on(game, cube, "friction", Friction::new(-1.0));
        assert_near!(game.velocity(cube).y, -G * 13.0 * STEP, 1e-3);
        assert_eq!((game.position(cube), game.position(cube).x), (game.state(cube).position, 1.0));
        game.entity(cube).remove::<Friction>();
        refuse_on(game, cube, "radius", Collider::sphere(f32::NAN));
        assert_eq!(game.top_at(1.0, 0.0).unwrap().0, cube);
    }

    fn a_body_outlasts_a_parent_that_is_scaled_to_nothing(game) {
        let parent = game.spawn(Transform::default());
        let cube = game.spawn((cube(1.0, 0.0, 0.0), ChildOf(parent)));
        for scale in [1.0, 0.0, 1.0] {
            game.edit::<Transform>(parent).scale = Vec3::splat(scale);
            game.run(4);
        }
        assert_near!(game.position(cube), game.state(cube).position, 1e-5);
        assert!(game.velocity(cube).y < -1.0 && game.top_at(1.0, 0.0).is_some());
    }

    fn a_bad_part_leaves_the_others(game) {
        game.weightless();
        let body = game.spawn((RigidBody::Dynamic, children![unit_box(), Wheel(WheelDesc::new(Vec3::ZERO, 0.3))]));
        refuse(game, "density", (unit_box(), ColliderDensity(0.0), ChildOf(body)));
        refuse(game, "radius", (Wheel(WheelDesc::new(Vec3::ZERO, -0.3)), ChildOf(body)));
        assert_eq!(game.mass(body).mass.round(), 1000.0);
        assert_eq!(game.physics().wheels(game.physics().body_of(body).unwrap()).unwrap().len(), 1);
        refuse_on(game, body, "throttle", VehicleInput { throttle: 2.0, ..default() });
    }

    fn the_other_components_name_their_entities_too(game) {
        let (body, plain) = (game.spawn(cube(0.0, 0.0, 0.0)), game.spawn(Transform::default()));
        refuse(game, "has no RigidBody", Joint::fixed(plain, body));
        refuse(game, "", Joint::fixed(body, body));
        refuse(game, "", Joint::revolute(None, body, Vec3::ZERO));
        refuse(game, "limit", Joint::prismatic(None, body, Vec3::X).with_limits(1.0, -1.0));
        refuse(game, "child of a RigidBody", Wheel(WheelDesc::new(Vec3::ZERO, 0.3)));
        refuse(game, "radius", CharacterController { radius: 0.0, ..default() });
        refuse(game, "velocity", (CharacterController::default(), CharacterInput { walk: Vec3::NAN, ..default() }));
        refuse(game, "rag", (SpringBone { drag_force: 2.0, ..default() }, children![at(1.0, 0.0, 0.0)]));
        let bare = refuse(game, "needs a Collider", Swarm::new([Vec3::Z * 9.0]));
        game.entity(bare).insert(unit_box());
        let swarm = refuse(game, "position", (Swarm::new([Vec3::NAN, Vec3::X * 9.0, Vec3::NAN]), unit_box()));
        assert_eq!([bare, swarm].map(|it| game.get::<Swarm>(it).members().len()), [1; 2]);
        assert_eq!(game.ask(|query| query.cast_ray(Vec3::NAN, Dir3::X, 1.0, true, &default())), None);
        assert!(!errors_with("SpatialQuery").is_empty());
        game.insert_resource(SubstepCount(0)).insert_resource(Gravity(Vec3::X));
        game.run(1);
        assert!(!errors_with("SubstepCount").is_empty() && game.velocity(body).x > 0.0);
    }
}
