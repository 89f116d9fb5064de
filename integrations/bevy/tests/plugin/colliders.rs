use crate::support::*;

on_both! {
    fn each_shape_has_its_size(game) {
        let corners = [Vec3::ZERO, Vec3::X, Vec3::Z, vec3(0.0, 0.7, 0.0), Vec3::NEG_ONE];
        let triangle = vec![vec3(-1.0, 0.2, -1.0), vec3(1.0, 0.2, -1.0), vec3(0.0, 0.2, 1.0)];
        let shapes = [
            (Collider::sphere(0.4), 0.4),
            (Collider::cuboid(1.0, 3.0, 1.0), 1.5),
            (Collider::capsule(0.5, 2.0), 1.5),
            (Collider::cylinder(0.5, 2.0), 1.0),
            (Collider::cone(0.5, 3.0), 1.5),
            (Collider::convex_hull(corners).unwrap(), 0.7),
            (Collider::trimesh(triangle, vec![[0, 1, 2]]).unwrap(), 0.2),
            (Collider::heightfield([2, 2], Vec2::ONE, vec![0.3; 4]).unwrap(), 0.3),
            (Collider::compound([(Vec3::Y, Quat::IDENTITY, unit_box())]).unwrap(), 1.5),
        ];
        for (collider, top) in shapes {
            let entity = game.spawn(collider);
            game.run(1);
            assert_near!(game.top_at(1e-5, 1e-5).unwrap().1, top, 1e-3);
            game.entity(entity).despawn();
        }
        game.spawn(Collider::half_space(vec3(-1.0, 1.0, 0.0)));
        game.run(1);
        assert_near!(game.top_at(3.0, 0.0).unwrap().1, 3.0, 1e-3);
    }

    fn materials_set_the_slide_and_the_bounce(game) {
        game.ground();
        let rule = CoefficientCombine::Min;
        let slider = game.spawn((RigidBody::Dynamic, Friction::new(0.1).with_combine_rule(rule), LinearVelocity(Vec3::X * 2.0), at(0.0, 0.5, 0.0)));
        game.spawn((unit_box(), ChildOf(slider)));
        let ball = game.spawn((RigidBody::Dynamic, Collider::sphere(0.5), Restitution::new(0.5), GravityScale(0.0), at(0.0, 1.0, 5.0)));
        game.entity(ball).insert(LinearVelocity(Vec3::NEG_Y * 4.0));
        game.run(32);
        assert_near!(game.velocity(slider).x, 2.0 - 0.1 * G * 0.5, 0.01);
        assert_near!(game.velocity(ball).y, 2.0, 0.03);
    }

    fn layers_sensors_and_disabling_let_a_body_through(game) {
        game.ground();
        let cubes = [0.0, 2.0, 4.0, 6.0].map(|x| game.spawn(cube(x, 0.5, 0.0)));
        game.run(2);
        game.entity(cubes[1]).insert(CollisionLayers::new(2, 2));
        game.entity(cubes[2]).insert(Sensor);
        game.entity(cubes[3]).insert(ColliderDisabled);
        game.run(32);
        assert_eq!(cubes.map(|cube| game.position(cube).y > 0.0), [true, false, false, false]);
    }

    fn a_float_rides_at_the_depth_of_its_density(game) {
        game.spawn((Collider::cuboid(20.0, 10.0, 20.0), ColliderVolume(ForceVolume::water()), at(0.0, -5.0, 0.0)));
        let raft = game.spawn((RigidBody::Dynamic, Collider::cuboid(3.0, 1.0, 3.0), ColliderDensity(250.0), at(0.0, 0.25, 0.0)));
        game.run(48);
        assert_near!(game.position(raft).y, 0.25, 0.01);
    }
}
