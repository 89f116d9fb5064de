//! A small level with a character, a car and a wall that breaks.
//!
//! W, A, S and D walk or drive. Space jumps or brakes, and E gets into the car or out. A click pokes a body, P pauses, and G shows
//! the colliders.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_tumble3d::prelude::*;

const WALK_SPEED: f32 = 5.0;
const BRICK: Vec3 = vec3(1.0, 0.5, 0.4);
/// The wall's columns and rows.
const WALL: [usize; 2] = [9, 6];

#[derive(Component)]
struct Hero;

/// On the entity that the keys control and the camera follows.
#[derive(Component)]
struct Controlled;

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, PhysicsPlugins::default(), PhysicsPickingPlugin, PhysicsDebugPlugin))
        .insert_resource(ClearColor(Color::srgb(0.62, 0.76, 0.9)))
        .add_systems(Startup, (spawn_scenery, spawn_wall, spawn_hero, spawn_car))
        .add_systems(Update, (walk, drive, change_seats, toggle, follow))
        .add_observer(poke)
        .run();
}

#[derive(SystemParam)]
struct Looks<'w> {
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<StandardMaterial>>,
}

impl Looks<'_> {
    fn of(&mut self, mesh: impl Into<Mesh>, color: Color) -> (Mesh3d, MeshMaterial3d<StandardMaterial>) {
        (Mesh3d(self.meshes.add(mesh)), MeshMaterial3d(self.materials.add(color)))
    }

    fn block(&mut self, size: Vec3, color: Color) -> impl Bundle + Clone + use<> {
        (Collider::cuboid(size.x, size.y, size.z), self.of(Cuboid::from_size(size), color))
    }
}

fn spawn_scenery(mut commands: Commands, mut looks: Looks, mut gizmos: ResMut<GizmoConfigStore>) {
    gizmos.config_mut::<PhysicsGizmos>().0.enabled = false;
    let stone = Color::srgb(0.6, 0.6, 0.62);
    let grass = looks.of(Plane3d::new(Vec3::Y, Vec2::splat(2000.0)), Color::srgb(0.35, 0.5, 0.3));
    commands.spawn((Collider::half_space(Vec3::Y), grass));
    for step in 0..6 {
        let height = 0.25 * (step + 1) as f32;
        commands.spawn((
            looks.block(vec3(3.0, height, 0.8), stone),
            Transform::from_xyz(-6.0, height / 2.0, -1.0 - 0.8 * step as f32),
        ));
    }
    let ramp = Transform::from_xyz(10.0, 0.6, -12.0).with_rotation(Quat::from_rotation_x(0.22));
    commands.spawn((looks.block(vec3(4.0, 0.3, 8.0), stone), ramp));
    let wood = looks.block(Vec3::splat(0.8), Color::srgb(0.7, 0.5, 0.25));
    for (x, y) in [(-3.6, 0.4), (-2.7, 0.4), (-3.15, 1.2)] {
        commands.spawn((RigidBody::Dynamic, wood.clone(), Mass(15.0), Transform::from_xyz(x, y, -5.0)));
    }
    let sun = DirectionalLight { shadow_maps_enabled: true, illuminance: 4000.0, ..default() };
    commands.spawn((sun, Transform::default().looking_to(vec3(0.6, -1.0, -0.5), Vec3::Y)));
    commands.spawn((
        Camera3d::default(),
        Transform::from_xyz(0.0, 5.0, 12.0),
        AmbientLight { brightness: 300.0, ..default() },
    ));
}

/// Each brick is welded to the one below it and to the one on its left.
fn spawn_wall(mut commands: Commands, mut looks: Looks) {
    let shades = [0.38, 0.43, 0.48].map(|lightness| looks.block(BRICK * 0.98, Color::hsl(14.0, 0.55, lightness)));
    let mut bricks = Vec::new();
    for (column, row) in (0..WALL[1]).flat_map(|row| (0..WALL[0]).map(move |column| (column, row))) {
        let place =
            Transform::from_translation(vec3(column as f32 - 1.0, row as f32 + 0.5, 0.0) * BRICK + Vec3::Z * -16.0);
        let brick =
            commands.spawn((RigidBody::Dynamic, shades[(column + 2 * row) % 3].clone(), Mass(12.0), place)).id();
        let mortar = |other: Option<Entity>| Joint::fixed(other, brick).breaks_at(4000.0, 1500.0);
        commands.spawn(mortar(bricks.len().checked_sub(WALL[0]).map(|below| bricks[below])));
        if column > 0 {
            commands.spawn(mortar(bricks.last().copied()));
        }
        bricks.push(brick);
    }
}

fn spawn_hero(mut commands: Commands, mut looks: Looks) {
    let body = (looks.of(Capsule3d::new(0.3, 1.2), Color::srgb(0.2, 0.4, 0.9)), Transform::from_xyz(0.0, 0.9, 0.0));
    let hero =
        commands.spawn((Hero, Controlled, CharacterController::default(), Visibility::default(), children![body])).id();
    // A ponytail of spring bones.
    let (bead, mut parent) = (looks.of(Sphere::new(0.09), Color::srgb(0.95, 0.75, 0.2)), hero);
    for index in 0..5 {
        let offset = if index == 0 { vec3(0.0, 1.75, 0.2) } else { vec3(0.0, -0.06, 0.12) };
        let mut joint = commands.spawn((bead.clone(), Transform::from_translation(offset), ChildOf(parent)));
        parent = joint.insert_if(SpringBone { spring_force: Vec3::Y * -0.003, ..default() }, || index == 0).id();
    }
}

fn spawn_car(mut commands: Commands, mut looks: Looks) {
    let paint = Color::srgb(0.85, 0.15, 0.1);
    let cabin = (looks.block(vec3(1.5, 0.5, 1.8), Color::srgb(0.15, 0.2, 0.25)), Transform::from_xyz(0.0, 0.5, 0.3));
    let body =
        (RigidBody::Dynamic, looks.block(vec3(1.7, 0.5, 4.0), paint), Mass(1200.0), CenterOfMass(Vec3::Y * -0.2));
    let parked = VehicleInput { brake: 1.0, ..default() };
    let car = commands.spawn((body, parked, Transform::from_xyz(3.0, 0.8, 0.0), children![cabin])).id();
    let tyre = Mesh::from(Cylinder::new(0.38, 0.3)).rotated_by(Quat::from_rotation_z(std::f32::consts::FRAC_PI_2));
    let tyre = looks.of(tyre, Color::srgb(0.05, 0.05, 0.05));
    for (x, z) in [(-0.9, -1.3), (0.9, -1.3), (-0.9, 1.3), (0.9, 1.3)] {
        let wheel =
            WheelDesc::new([x, -0.15, z], 0.38).drive(600.0).brake(1500.0).steering(if z < 0.0 { 0.5 } else { 0.0 });
        commands.spawn((Wheel(wheel), tyre.clone(), ChildOf(car)));
    }
}

/// To the right, and forwards.
fn stick(keys: &ButtonInput<KeyCode>) -> Vec2 {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    vec2(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyS, KeyCode::KeyW))
}

fn walk(
    keys: Res<ButtonInput<KeyCode>>,
    hero: Single<(&mut CharacterInput, &mut Transform), (With<Hero>, With<Controlled>)>,
) {
    let ((mut input, mut transform), stick) = (hero.into_inner(), stick(&keys).normalize_or_zero());
    input.walk = vec3(stick.x, 0.0, -stick.y) * WALK_SPEED;
    if stick != Vec2::ZERO {
        transform.look_to(input.walk, Vec3::Y);
    }
    if keys.just_pressed(KeyCode::Space) {
        input.jump = Some(5.0);
    }
}

fn drive(keys: Res<ButtonInput<KeyCode>>, car: Single<(&mut VehicleInput, Has<Controlled>)>) {
    let (mut input, is_driven) = car.into_inner();
    let stick = stick(&keys) * f32::from(is_driven);
    let brake = f32::from(keys.pressed(KeyCode::Space) || !is_driven);
    input.set_if_neq(VehicleInput { throttle: stick.y, steering: -stick.x, brake, ..default() });
}

fn change_seats(
    mut commands: Commands,
    keys: Res<ButtonInput<KeyCode>>,
    hero: Single<(Entity, &Transform, Has<Controlled>), With<Hero>>,
    car: Single<(Entity, &Transform), With<VehicleInput>>,
) {
    let ((hero, feet, is_walking), (car, seat)) = (*hero, *car);
    if keys.just_pressed(KeyCode::KeyE) && !is_walking {
        let beside = Transform::from_translation(seat.translation + seat.left().with_y(0.0) * 1.8);
        commands.entity(hero).remove::<RigidBodyDisabled>().insert((Controlled, Visibility::Inherited, beside));
        commands.entity(car).remove::<Controlled>();
    } else if keys.just_pressed(KeyCode::KeyE) && feet.translation.distance(seat.translation) < 4.0 {
        commands.entity(hero).remove::<Controlled>().insert((RigidBodyDisabled, Visibility::Hidden));
        commands.entity(car).insert(Controlled);
    }
}

fn toggle(keys: Res<ButtonInput<KeyCode>>, mut time: ResMut<Time<Physics>>, mut gizmos: ResMut<GizmoConfigStore>) {
    match (keys.just_pressed(KeyCode::KeyP), time.is_paused()) {
        (true, false) => time.pause(),
        (true, true) => time.unpause(),
        _ => {}
    }
    gizmos.config_mut::<PhysicsGizmos>().0.enabled ^= keys.just_pressed(KeyCode::KeyG);
}

fn follow(
    time: Res<Time>,
    target: Single<&Transform, With<Controlled>>,
    mut camera: Single<&mut Transform, (With<Camera3d>, Without<Controlled>)>,
) {
    camera.translation.smooth_nudge(&(target.translation + vec3(0.0, 5.0, 11.0)), 4.0, time.delta_secs());
    camera.look_at(target.translation + vec3(0.0, 1.0, -3.0), Vec3::Y);
}

fn poke(click: On<PointerClick>, mut bodies: Query<Forces>) {
    if let (Ok(mut forces), Some(point), Some(normal)) =
        (bodies.get_mut(click.entity), click.hit.position, click.hit.normal)
    {
        forces.apply_linear_impulse_at_point(normal * -120.0, point);
    }
}
