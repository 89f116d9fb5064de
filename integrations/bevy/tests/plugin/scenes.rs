use crate::support::*;
use bevy::ecs::reflect::AppTypeRegistry;
use bevy::world_serialization::serde::WorldDeserializer;
use bevy::world_serialization::{DynamicWorldBuilder, WorldSerializationPlugin};
use bevy::{gltf::GltfPlugin, mesh::MeshPlugin};
use serde::de::DeserializeSeed;

fn with_assets(game: &mut Game) {
    let assets =
        AssetPlugin { file_path: concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/assets").into(), ..default() };
    *game = Game::with(game.backend, (assets, MeshPlugin, WorldSerializationPlugin, GltfPlugin::default()));
}

on_both! {
    fn a_body_waits_for_its_mesh_and_takes_its_shape(game) {
        with_assets(game);
        game.weightless();
        let mesh = game.world().resource::<Assets<Mesh>>().reserve_handle();
        use ColliderConstructor::*;
        let bodies = [(TrimeshFromMesh, 0.0), (ConvexHullFromMesh, 5.0), (ConvexDecompositionFromMesh, 10.0)].map(|(constructor, x)| {
            game.spawn((RigidBody::Dynamic, at(x, 0.0, 0.0), children![(Mesh3d(mesh.clone()), constructor)]))
        });
        let carrier = game.spawn(cube(0.0, 0.0, 20.0));
        game.entity(bodies[0]).insert(ChildOf(carrier));
        game.run(2);
        assert_eq!(game.physics().handles().count(), 0);
        game.world_mut().resource_mut::<Assets<Mesh>>().insert(&mesh, Cuboid::new(1.0, 2.0, 3.0).into()).unwrap();
        game.run(1);
        assert!(game.physics().body_of(carrier).is_some());
        bodies.into_iter().for_each(|body| assert_near!(game.mass(body).mass, 6000.0, 1.0));
    }

    fn a_gltf_scene_gets_a_collider_for_each_mesh(game) {
        with_assets(game);
        let scene = game.world().resource::<AssetServer>().load("skittles.gltf#Scene0");
        let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh).without_constructor_for_name("Ball");
        let root = game.spawn((WorldAssetRoot(scene), colliders, RigidBody::Static, at(0.0, 1.0, 0.0).with_scale(Vec3::splat(2.0))));
        for _ in 0..3000 {
            if game.has::<ColliderConstructorHierarchy>(root) {
                game.run(1);
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        game.run(2);
        let mut meshes = game.world_mut().query::<(Entity, &Mesh3d, &GlobalTransform, &ChildOf)>();
        let mut counts = [0; 2];
        for (entity, mesh, transform, node) in meshes.iter(game.world()).map(|it| (it.0, it.1.clone(), *it.2, it.3.parent())).collect::<Vec<_>>() {
            let is_ball = game.get::<Name>(node).as_str() == "Ball";
            counts[usize::from(is_ball)] += 1;
            let triangle = game.world().resource::<Assets<Mesh>>().get(&mesh).unwrap().triangles().unwrap().next().unwrap();
            let point = transform.transform_point(triangle.centroid());
            let touched = game.ask(move |it| it.shape_intersections(&Collider::sphere(0.002), point, Quat::IDENTITY, &default()));
            assert_eq!(touched.contains(&entity), !is_ball);
        }
        assert!(counts[0] > 5 && counts[1] > 0, "{counts:?}");
        assert_eq!(game.physics().handles().count(), 1);
    }

    fn a_scene_that_was_saved_by_reflection_runs_alike(game) {
        with_assets(game);
        let post = game.spawn((RigidBody::Static, Collider::half_space(Vec3::Y), Friction::new(0.3), at(0.0, -0.6, 0.0)));
        let hull = Collider::convex_hull([Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z]).unwrap();
        let bob = game.spawn((RigidBody::Dynamic, hull, Mass(3.0), LinearDamping(0.5), LinearVelocity(Vec3::Z), at(2.0, 0.0, 0.0)));
        let joint = game.spawn(Joint::prismatic(post, bob, Vec3::Z).with_limits(0.0, 0.3));
        game.run(10);
        let registry = game.world().resource::<AppTypeRegistry>().clone();
        let saved = DynamicWorldBuilder::from_world(game.world(), &registry.read()).extract_entities([post, bob, joint].into_iter()).build();
        let text = saved.serialize(&registry.read()).unwrap();

        let mut copy = Game::new(game.backend);
        (0..7).for_each(|_| _ = copy.spawn(()));
        let mut server = game.world().resource::<AssetServer>().clone();
        let reader = WorldDeserializer { type_registry: &registry.read(), load_from_path: &mut server };
        let mut entities = default();
        let loaded = reader.deserialize(&mut ron::Deserializer::from_str(&text).unwrap()).unwrap();
        loaded.write_to_world(copy.world_mut(), &mut entities).unwrap();
        game.run(40);
        copy.run(40);
        assert_eq!(copy.physics().joints().count(), 1);
        assert_near!(copy.position(entities[&bob]), game.position(bob), 1e-4);
        assert_near!(game.position(bob).z, 0.3, 0.01);
    }
}
