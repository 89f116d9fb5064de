//! 100,000 cubes in 100 towers, which are simulated and drawn on the GPU. Space throws a ball, which is an ordinary entity.
//!
//! The first argument is another number of towers.

use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_tumble3d::prelude::*;

const CUBE: f32 = 0.5;
/// A tower's cubes along X, Y and Z.
const TOWER: UVec3 = uvec3(5, 40, 5);
const SPACING: f32 = 7.0;
const BALL_RADIUS: f32 = 2.5;
const COLORS: u32 = 5;

#[derive(Resource)]
struct Town {
    towers: u32,
    /// The towers in a row.
    side: u32,
}

fn main() {
    let towers: u32 = std::env::args().nth(1).map_or(100, |count| count.parse().expect("a number of towers"));
    App::new()
        .add_plugins((DefaultPlugins, PhysicsPlugins::default()))
        .insert_resource(Town { towers, side: (towers as f32).sqrt().ceil() as u32 })
        .insert_resource(ClearColor(Color::srgb(0.62, 0.76, 0.9)))
        .add_systems(Startup, (set_up, throw))
        .add_systems(Update, throw.run_if(|keys: Res<ButtonInput<KeyCode>>| keys.just_pressed(KeyCode::Space)))
        .run();
}

fn set_up(
    mut commands: Commands,
    town: Res<Town>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mesh = meshes.add(Cuboid::from_length(CUBE));
    // A swarm has one material, so each colour is a swarm.
    for color in 0..COLORS {
        let cubes = (0..town.towers).flat_map(|tower| {
            let corner = (vec3((tower % town.side) as f32, 0.0, (tower / town.side) as f32)
                - vec3(0.5, 0.0, 0.5) * (town.side as f32 - 0.7))
                * SPACING;
            let cells = (0..TOWER.element_product())
                .map(|i| uvec3(i % TOWER.x, i / (TOWER.x * TOWER.z), i / TOWER.x % TOWER.z));
            let cells = cells.filter(move |cell| (cell.y / 4 + tower) % COLORS == color);
            cells.map(move |cell| corner + (cell.as_vec3() + 0.5) * vec3(1.1, 1.0, 1.1) * CUBE)
        });
        let material = materials.add(Color::hsl(10.0 + 48.0 * color as f32, 0.65, 0.55));
        commands.spawn((
            Swarm::new(cubes),
            Collider::cuboid(CUBE, CUBE, CUBE),
            SwarmVisual { mesh: mesh.clone(), material },
        ));
    }

    let ground = (
        Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(600.0)))),
        MeshMaterial3d(materials.add(Color::srgb(0.6, 0.6, 0.55))),
    );
    commands.spawn((Collider::half_space(Vec3::Y), ground));
    let reach = town.side as f32 * SPACING + 25.0;
    let cascades = CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 2.2 * reach, ..default() }.build();
    let sun = DirectionalLight { shadow_maps_enabled: true, illuminance: 4000.0, ..default() };
    commands.spawn((sun, cascades, Transform::default().looking_to(vec3(0.7, -1.0, -0.3), Vec3::Y)));
    let eye = Transform::from_translation(vec3(0.45, 0.45, 0.85) * reach).looking_at(Vec3::Y * 5.0, Vec3::Y);
    commands.spawn((Camera3d::default(), eye, AmbientLight { brightness: 300.0, ..default() }));
}

fn throw(
    mut commands: Commands,
    town: Res<Town>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let edge = 0.5 * town.side as f32 * SPACING;
    commands.spawn((
        (RigidBody::Dynamic, Collider::sphere(BALL_RADIUS), ColliderDensity(7800.0)),
        (LinearVelocity(vec3(35.0, 4.0, -6.0)), Transform::from_xyz(-edge - 4.0, 8.0, edge - 2.0)),
        (Mesh3d(meshes.add(Sphere::new(BALL_RADIUS))), MeshMaterial3d(materials.add(Color::srgb(0.1, 0.1, 0.12)))),
    ));
}
