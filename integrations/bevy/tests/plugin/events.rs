use crate::support::*;

on_both! {
    fn a_contact_starts_and_ends_for_observers_and_readers(game) {
        game.collect::<CollisionStart>();
        game.collect::<CollisionEnd>();
        game.insert_resource(Seen::<(Entity, Entity)>(Vec::new()));
        let ground = game.ground();
        game.spawn(cube(5.0, 0.6, 0.0));
        let body = game.spawn((RigidBody::Dynamic, CollisionEventsEnabled, CollidingEntities::default(), at(0.0, 0.6, 0.0)));
        let part = game.spawn((unit_box(), ChildOf(body)));
        game.entity(body).observe(|it: On<CollisionStart>, mut seen: ResMut<Seen<(Entity, Entity)>>| seen.0.push((it.collider1, it.collider2)));
        game.run(20);
        let [start] = game.take::<CollisionStart>()[..] else { panic!() };
        assert_eq!([start.entity, start.collider1, start.body1, start.collider2, start.body2], [body, part, body, ground, ground]);
        assert_near!(start.contact.unwrap().normal, Vec3::NEG_Y, 1e-4);
        assert_eq!(game.take::<(Entity, Entity)>(), [(part, ground)]);
        assert_eq!(game.get::<CollidingEntities>(body).iter().collect::<Vec<_>>(), [&ground]);

        game.spawn((Collider::sphere(0.1), at(0.0, 0.3, 0.0), ChildOf(body)));
        game.run(2);
        assert!(game.take::<CollisionEnd>().is_empty() && game.take::<CollisionStart>().is_empty());
        game.entity(ground).despawn();
        game.run(2);
        let [end] = game.take::<CollisionEnd>()[..] else { panic!() };
        assert_eq!([end.collider1, end.collider2], [part, ground]);
        assert!(game.get::<CollidingEntities>(body).is_empty());
    }

    fn a_sensor_tells_both_sides_and_writes_one_message(game) {
        game.weightless();
        game.collect::<CollisionStart>();
        game.collect::<CollisionEnd>();
        game.insert_resource(Seen::<Entity>(Vec::new()));
        game.add_observer(|it: On<CollisionStart>, mut seen: ResMut<Seen<Entity>>| seen.0.push(it.entity));
        let sensor = game.spawn((unit_box(), Sensor, CollisionEventsEnabled));
        let cube = game.spawn((cube(-1.5, 0.0, 0.0), LinearVelocity(Vec3::X * 8.0), CollisionEventsEnabled));
        game.run(12);
        assert!(matches!(game.take::<CollisionStart>()[..], [CollisionStart { contact: None, .. }]));
        assert_eq!(game.take::<Entity>(), [sensor, cube]);
        game.entity(cube).despawn();
        game.run(1);
        assert_eq!(game.take::<CollisionEnd>().len(), 1);
    }
}
