use crate::support::*;
use bevy::picking::backend::{PointerHits, ray::RayId, ray::RayMap};
use bevy::picking::pointer::PointerId;

on_both! {
    fn queries_find_what_their_filter_lets_through(game) {
        game.weightless();
        let near = game.spawn((unit_box(), Sensor, at(2.0, 0.0, 0.0)));
        let body = game.spawn((RigidBody::Dynamic, at(4.0, 0.0, 0.0)));
        let middle = game.spawn((unit_box(), ChildOf(body)));
        let far = game.spawn((unit_box(), CollisionLayers::new(4, 1), at(6.0, 0.0, 0.0)));
        game.run(1);
        let all = SpatialQueryFilter::default;
        let mut first = |filter: SpatialQueryFilter| game.ask(move |it| it.cast_ray(Vec3::ZERO, Dir3::X, 9.0, true, &filter)).unwrap();
        let hit = first(all().without_sensors());
        assert_eq!((hit.entity, hit.body, hit.distance, hit.normal), (middle, body, 3.5, Vec3::NEG_X));
        assert_eq!(first(all()).entity, near);
        assert_eq!(first(SpatialQueryFilter::from_excluded_entities([near, body])).entity, far);
        assert_eq!(first(SpatialQueryFilter::from_mask(4)).entity, far);
        game.ask(move |query| {
            let hits = query.ray_hits(Vec3::X * 2.0, Dir3::X, 9.0, 5, false, &all());
            assert_eq!(hits.iter().map(|hit| hit.entity).collect::<Vec<_>>(), [middle, far]);
            let ball = Collider::sphere(0.75);
            assert_near!(query.cast_shape(&ball, Vec3::ZERO, Quat::IDENTITY, Dir3::X, 9.0, &all()).unwrap().distance, 0.75, 1e-3);
            assert_eq!(query.shape_intersections(&ball, Vec3::X * 5.1, Quat::IDENTITY, &all()), [far, middle]);
            assert_near!(query.project_point(vec3(4.2, 3.0, 0.0), true, &all()).unwrap().point, vec3(4.2, 0.5, 0.0), 1e-4);
            assert_eq!(query.point_intersections(Vec3::X * 6.2, &all()), [far]);
            assert_eq!(query.point_intersections(Vec3::X * 5.0, &all()), []);
        });
    }

    fn a_pointer_picks_the_nearest_solid_collider(game) {
        *game = Game::with(game.backend, PhysicsPickingPlugin);
        game.collect::<PointerHits>();
        game.spawn((unit_box(), Sensor, at(2.0, 0.0, 0.0)));
        game.spawn((unit_box(), Pickable::IGNORE, at(4.0, 0.0, 0.0)));
        let (target, camera) = (game.spawn((unit_box(), at(6.0, 0.0, 0.0))), game.spawn(Camera::default()));
        game.run(1);
        game.world_mut().resource_mut::<RayMap>().map.insert(RayId::new(camera, PointerId::Mouse), Ray3d::new(Vec3::ZERO, Dir3::X));
        game.run(1);
        let hits = game.take::<PointerHits>();
        assert_eq!((hits[0].picks[0].0, hits[0].picks[0].1.depth), (target, 5.5));
    }
}
