//! A cube falls onto the ground.

use bevy::prelude::*;
use bevy_tumble3d::prelude::*;

fn main() {
    App::new().add_plugins((DefaultPlugins, PhysicsPlugins::default())).add_systems(Startup, set_up).run();
}

fn set_up(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<StandardMaterial>>) {
    let mut block = |x, y, z, color: Color| {
        (Collider::cuboid(x, y, z), Mesh3d(meshes.add(Cuboid::new(x, y, z))), MeshMaterial3d(materials.add(color)))
    };
    commands.spawn((RigidBody::Static, block(8.0, 0.1, 8.0, Color::WHITE)));
    commands.spawn((
        RigidBody::Dynamic,
        block(1.0, 1.0, 1.0, Color::srgb(0.9, 0.4, 0.1)),
        AngularVelocity(vec3(2.5, 3.5, 1.5)),
        Transform::from_xyz(0.0, 4.0, 0.0),
    ));
    commands.spawn((PointLight { shadow_maps_enabled: true, ..default() }, Transform::from_xyz(3.0, 6.0, 3.0)));
    commands.spawn((Camera3d::default(), Transform::from_xyz(-3.0, 5.0, 9.0).looking_at(Vec3::Y, Vec3::Y)));
}
