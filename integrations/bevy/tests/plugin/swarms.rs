use crate::support::*;

fn grid(side: u32, y: f32) -> impl Iterator<Item = Vec3> {
    (0..side * side).map(move |i| vec3((i % side) as f32 * 1.1, y, (i / side) as f32 * 1.1))
}

on_both! {
    fn members_and_entities_push_each_other(game) {
        game.weightless();
        game.collect::<CollisionStart>();
        let shot = SwarmBody { linear_velocity: Vec3::X * 4.0, ..Vec3::NEG_X.into() };
        let swarm = game.spawn((Swarm::new([shot]), Collider::sphere(0.25), Mass(1.0), Restitution::new(1.0)));
        let target = game.spawn((cube(0.0, 0.0, 0.0), Mass(3.0), CollisionEventsEnabled));
        game.run(16);
        let member = game.get::<Swarm>(swarm).members()[0];
        assert_near!(game.velocity(target), Vec3::X * 2.0, 0.03);
        assert_near!(game.physics().body(member).unwrap().linear_velocity, Vec3::X * -2.0, 0.03);
        assert_near!(game.position(target), game.state(target).position, 0.0);
        let [start] = game.take::<CollisionStart>()[..] else { panic!() };
        assert_eq!((start.collider2, start.handles[1]), (swarm, member));
    }

    fn members_come_go_and_change_with_their_entity(game) {
        game.weightless();
        let entities = game.world().entities().count_spawned();
        let swarm = game.spawn((Swarm::new(grid(3, 0.0)), unit_box()));
        game.run(1);
        let first = game.get::<Swarm>(swarm).members()[0];
        game.edit::<Swarm>(swarm).spawn(grid(2, 5.0));
        game.edit::<Swarm>(swarm).despawn(first);
        game.entity(swarm).insert(Mass(7.0));
        game.run(1);
        let members = game.get::<Swarm>(swarm).members();
        assert_eq!((members.len(), game.physics().handles().count(), game.physics().contains(first)), (12, 12, false));
        assert!(members.iter().all(|&it| (game.physics().mass_properties(it).unwrap().unwrap().mass - 7.0).abs() < 1e-4));
        assert_eq!(game.world().entities().count_spawned(), entities + 1);
        game.entity(swarm).insert(Swarm::new(grid(2, 0.0)));
        game.run(1);
        assert_eq!(game.physics().handles().count(), 4);
        *game.edit(swarm) = Swarm::new(grid(1, 0.0));
        game.run(1);
        assert_eq!(game.physics().handles().count(), 1);
        game.edit::<Swarm>(swarm).clear();
        game.run(1);
        assert_eq!(game.physics().handles().count(), 0);
    }

    fn a_character_lands_on_members_and_is_stopped_by_them(game) {
        let ground = game.ground();
        let cubes = grid(2, 0.5).chain([vec3(1.1, 1.5, 0.0), vec3(30.0, 0.5, 0.0)]);
        let swarm = game.spawn((Swarm::new(cubes), unit_box()));
        let hero = game.spawn((CharacterController::default(), CollidingEntities::default(), at(0.0, 2.5, 0.0)));
        game.run(48);
        assert_eq!(game.get::<CharacterStatus>(hero).ground, Some(swarm));
        game.edit::<CharacterInput>(hero).walk = Vec3::X * 3.0;
        game.run(32);
        assert_near!(game.position(hero), vec3(0.29, 1.01, 0.0), 0.02);
        assert!(!game.get::<CollidingEntities>(hero).contains(&ground));
        assert_eq!((game.top_at(-1.0, 0.0).unwrap().0, game.physics().latest().unwrap().bodies().len()), (ground, 6));
        game.edit::<Transform>(hero).translation.z = -20.0;
        game.run(3);
        assert_eq!(game.physics().latest().unwrap().bodies().len(), 1);
    }

    fn queries_see_members_only_on_request(game) {
        let ground = game.ground();
        let swarm = game.spawn((Swarm::new(grid(2, 0.5)), unit_box()));
        game.run(2);
        let waits = game.physics().stats().waits;
        assert_eq!(game.top_at(0.0, 0.0).unwrap().0, ground);
        assert_eq!(game.physics().stats().waits, waits);
        let filter = SpatialQueryFilter::default().with_swarms();
        let hit = game.ask(move |it| it.cast_ray(Vec3::Y * 9.0, Dir3::NEG_Y, 20.0, true, &filter)).unwrap();
        assert_eq!((hit.entity, hit.handle), (swarm, game.get::<Swarm>(swarm).members()[0]));
    }
}

#[test]
fn a_hundred_thousand_members_add_nothing_to_the_readback() {
    let bytes = [1, 317].map(|side| {
        let mut game = Game::new(PhysicsBackend::Gpu);
        game.spawn(cube(-5.0, 0.0, 0.0));
        game.run(1);
        game.spawn((Swarm::new(grid(side, 0.0)), Collider::sphere(0.25)));
        game.run(1);
        let stats = game.physics().stats();
        assert_eq!(stats.awake as u32, side * side + 1);
        stats.bytes_read_back
    });
    assert_eq!(bytes[0], bytes[1]);
}
