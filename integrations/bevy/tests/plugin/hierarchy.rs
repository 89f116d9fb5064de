use crate::support::*;
use std::f32::consts::FRAC_PI_2;

fn assert_matches_engine(game: &Game, entity: Entity) {
    let (shown, state) = (game.get::<GlobalTransform>(entity), game.state(entity));
    assert_near!(shown.translation(), state.position, 1e-4);
    assert_near!(shown.rotation(), state.rotation, 1e-4);
}

on_both! {
    fn child_colliders_follow_their_transforms_and_the_scale(game) {
        game.weightless();
        let body = game.spawn((RigidBody::Dynamic, Transform::from_scale(vec3(2.0, 3.0, 2.0))));
        let arm = game.spawn((at(1.0, 0.0, 0.0).with_rotation(Quat::from_rotation_z(FRAC_PI_2)), ChildOf(body)));
        let hand = game.spawn((Collider::cuboid(2.0, 0.5, 0.5), at(1.0, 0.0, 0.0), ChildOf(arm)));
        game.run(1);
        assert_eq!(game.top_at(2.0, 0.0).unwrap().0, hand);
        assert_near!(game.top_at(2.0, 0.0).unwrap().1, 6.0, 1e-4);
        assert_near!(game.mass(body).mass, 6000.0, 1.0);
        game.edit::<Transform>(arm).translation.z = 2.0;
        game.run(1);
        assert_eq!((game.top_at(2.0, 0.0), game.top_at(2.0, 4.0).is_some()), (None, true));
        game.edit::<Transform>(body).scale = Vec3::ONE;
        game.run(1);
        assert_near!(game.top_at(1.0, 2.0).unwrap().1, 2.0, 1e-4);
        assert_near!(game.mass(body).mass, 500.0, 0.1);
    }

    fn a_stretched_ball_and_a_mirrored_hull_match_what_is_drawn(game) {
        game.spawn((Collider::sphere(1.0), Transform::from_scale(vec3(3.0, 1.0, 1.0))));
        let wedge = Collider::convex_hull([Vec3::ZERO, Vec3::X * 2.0, Vec3::Y * 2.0, Vec3::Z * 2.0]).unwrap();
        game.spawn((wedge, at(0.0, 0.0, 10.0).with_scale(vec3(1.0, 1.0, -1.0))));
        game.run(1);
        assert_near!(game.top_at(1.5, 0.0).unwrap().1, 0.75_f32.sqrt(), 0.08);
        assert_near!(game.top_at(0.5, 9.5).unwrap().1, 1.0, 1e-4);
        assert_eq!(game.top_at(0.5, 10.5), None);
    }

    fn a_collider_moves_between_bodies_and_stands_alone(game) {
        game.weightless();
        let [first, second] = [0.0, 10.0].map(|x| game.spawn(cube(x, 0.0, 0.0)));
        let part = game.spawn((unit_box(), at(0.0, 0.0, 3.0), ChildOf(first)));
        let masses = |game: &mut Game| {
            game.run(1);
            [first, second].map(|body| game.mass(body).mass.round())
        };
        assert_eq!(masses(game), [2000.0, 1000.0]);
        game.entity(part).insert(ChildOf(second));
        assert_eq!(masses(game), [1000.0, 2000.0]);
        assert_eq!(game.top_at(10.0, 3.0).unwrap().0, part);
        game.entity(part).remove::<ChildOf>();
        assert_eq!(masses(game), [1000.0, 1000.0]);
        assert_eq!((game.top_at(0.0, 3.0).unwrap().0, game.physics().handles().count()), (part, 3));
        game.entity(second).remove::<Collider>().add_child(part);
        assert_eq!(masses(game), [1000.0, 1000.0]);
        assert_eq!((game.top_at(10.0, 0.0), game.physics().handles().count()), (None, 2));
    }

    fn a_body_under_a_parent_falls_in_world_space_and_moves_with_it(game) {
        let frame = at(5.0, 0.0, 0.0).with_rotation(Quat::from_rotation_x(1.0)).with_scale(Vec3::splat(2.0));
        let root = game.spawn(frame);
        let cube = game.spawn((cube(0.0, 0.0, 0.0), AngularVelocity(Vec3::Y), ChildOf(root)));
        let post = game.spawn((unit_box(), at(5.0, 0.0, 0.0), ChildOf(root)));
        game.run(16);
        assert_near!(game.position(cube), vec3(5.0, -0.5 * G / 16.0, 0.0), 2e-3);
        assert_near!(game.mass(cube).mass, 8000.0, 1.0);
        game.edit::<Transform>(root).translation.z += 7.0;
        game.run(1);
        assert_near!(game.position(cube).z, 7.0, 1e-4);
        [cube, post].into_iter().for_each(|entity| assert_matches_engine(game, entity));
    }

    fn a_dynamic_child_is_independent_and_a_kinematic_one_follows(game) {
        game.weightless();
        game.insert_resource(Interpolation::All);
        let parent = game.spawn((cube(0.0, 0.0, 0.0), LinearVelocity(Vec3::X), AngularVelocity(Vec3::Y)));
        let loose = game.spawn((cube(0.0, 3.0, 2.0), ChildOf(parent)));
        let held = game.spawn((RigidBody::Kinematic, unit_box(), at(0.0, -3.0, 0.0), ChildOf(parent)));
        (0..100).for_each(|_| game.frame(0.7 * STEP));
        assert_near!(game.position(loose), vec3(0.0, 3.0, 2.0), 1e-4);
        assert_matches_engine(game, loose);
        assert!(game.state(loose).asleep && game.position(parent).x > 1.0);
        assert_eq!(*game.get::<Transform>(held), at(0.0, -3.0, 0.0));
        assert_near!(game.state(held).position, game.state(parent).position - Vec3::Y * 3.0, 1.01 * STEP);
    }
}
