//! Draws a moving swarm in a window, and compares each picture with rays that are cast at the engine's poses.

use bevy::camera::ScalingMode;
use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::material::OpaqueRendererMethod;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy::window::WindowResolution;
use bevy_tumble3d::prelude::*;
use std::time::Duration;
use tumble3d::query::{Filter, Ray};

const STEP: f32 = 1.0 / 64.0;
/// Two pixels in a step at the first window size, so that a picture that is a step early or late fails.
const VELOCITY: Vec3 = vec3(12.8, 0.0, 0.0);
const SUN: Vec3 = vec3(0.3, -1.0, 0.2);
/// The width of the view, m.
const VIEW: f32 = 32.0;
/// The frames for which the swarm moves in each round. A replay must have caught up by then.
const FRAMES: u32 = 12;

struct Round {
    members: u32,
    backend: PhysicsBackend,
    pixels: u32,
    is_deferred: bool,
}

const ROUNDS: [Round; 5] = [
    Round { members: 3, backend: PhysicsBackend::Gpu, pixels: 320, is_deferred: false },
    Round { members: 20, backend: PhysicsBackend::Gpu, pixels: 320, is_deferred: false },
    // This needs a second entity.
    Round { members: 2800, backend: PhysicsBackend::Gpu, pixels: 384, is_deferred: false },
    Round { members: 40, backend: PhysicsBackend::Cpu, pixels: 320, is_deferred: false },
    Round { members: 60, backend: PhysicsBackend::Gpu, pixels: 320, is_deferred: true },
];

#[derive(Resource, Default)]
struct Progress {
    round: usize,
    frame: u32,
    /// The waits that the test's own reads have caused.
    waits: u64,
    blend: f32,
    picture: Option<Image>,
}

fn main() -> AppExit {
    let window = Window { resolution: WindowResolution::new(320, 320).with_scale_factor_override(1.0), ..default() };
    let plugins = DefaultPlugins
        .set(WindowPlugin { primary_window: Some(window), ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() });
    App::new()
        .add_plugins((plugins, PhysicsPlugins::default()))
        .insert_resource(Gravity::ZERO)
        .insert_resource(GlobalAmbientLight::NONE)
        .insert_resource(DirectionalLightShadowMap { size: 1024 })
        // Frames and ticks do not line up.
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(1.3 * STEP)))
        .init_resource::<Progress>()
        .add_systems(Startup, set_up)
        .add_systems(Update, (play, check_pace.run_if(|it: Res<Progress>| it.round == ROUNDS.len())))
        .run()
}

fn set_up(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<StandardMaterial>>) {
    let scaling_mode = ScalingMode::Fixed { width: VIEW, height: VIEW };
    let projection =
        Projection::from(OrthographicProjection { scaling_mode, far: 30.0, ..OrthographicProjection::default_3d() });
    let above = Transform::from_xyz(0.0, 20.0, 0.0).looking_to(Dir3::NEG_Y, Dir3::NEG_Z);
    commands.spawn((Camera3d::default(), projection, above, Tonemapping::None, Msaa::Off));
    let cascades = CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 30.0, ..default() }.build();
    let light =
        DirectionalLight { shadow_maps_enabled: true, illuminance: 3000.0, shadow_normal_bias: 0.3, ..default() };
    commands.spawn((light, cascades, Transform::default().looking_to(SUN, Dir3::Z)));
    let mut matte = |color| {
        materials.add(StandardMaterial { base_color: color, reflectance: 0.0, perceptual_roughness: 1.0, ..default() })
    };
    commands.spawn((Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(VIEW)))), MeshMaterial3d(matte(Color::WHITE))));
    let visual =
        SwarmVisual { mesh: meshes.add(Cuboid::new(1.6, 0.2, 1.0)), material: matte(Color::srgb(1.0, 0.0, 0.0)) };
    commands.spawn((Swarm::default(), Collider::cuboid(1.6, 0.2, 1.0), visual));
}

/// The last 60 members are in view.
fn member(index: u32, count: u32) -> SwarmBody {
    let place = count - 1 - index;
    let position =
        vec3((place % 7) as f32 * 4.0 - 15.0, 4.0 + (index % 3) as f32 * 0.5, (place / 7) as f32 * 3.3 - 14.0);
    SwarmBody { position, rotation: Quat::from_rotation_y(index as f32), linear_velocity: VELOCITY, ..default() }
}

fn play(
    mut commands: Commands,
    (mut progress, physics, mut backend): (ResMut<Progress>, Res<PhysicsWorld>, ResMut<PhysicsBackend>),
    (mut time, fixed): (ResMut<Time<Physics>>, Res<Time<Fixed>>),
    (mut swarm, visual, mut window): (Single<&mut Swarm>, Single<&SwarmVisual>, Single<&mut Window>),
    (camera, mut materials): (Single<Entity, With<Camera3d>>, ResMut<Assets<StandardMaterial>>),
) {
    let Some(round) = ROUNDS.get(progress.round) else { return };
    if progress.frame == 0 {
        swarm.clear();
        swarm.spawn((0..round.members).map(|index| member(index, round.members)));
        window.resolution.set_physical_resolution(round.pixels, round.pixels);
        progress.waits *= u64::from(!backend.set_if_neq(round.backend));
        time.unpause();
        if round.is_deferred {
            commands.entity(*camera).insert((DepthPrepass, NormalPrepass, MotionVectorPrepass, DeferredPrepass));
            materials.get_mut(&visual.material).unwrap().opaque_render_method = OpaqueRendererMethod::Deferred;
        }
    }
    if progress.frame == FRAMES {
        let keep =
            |it: On<ScreenshotCaptured>, mut progress: ResMut<Progress>| progress.picture = Some(it.image.clone());
        commands.spawn(Screenshot::primary_window()).observe(keep);
        progress.blend = fixed.overstep_fraction();
        time.pause();
    }
    progress.frame += 1;
    assert!(progress.frame < 100, "no picture came");
    let Some(picture) = progress.picture.take() else { return };
    let path = format!("{}/swarm-{}.png", env!("CARGO_TARGET_TMPDIR"), progress.round);
    picture.clone().try_into_dynamic().unwrap().to_rgb8().save(&path).unwrap();

    assert_eq!(physics.backend().is_gpu(), round.backend == PhysicsBackend::Gpu);
    assert_eq!(physics.stats().waits, progress.waits, "the frames waited for the GPU");
    let behind = VELOCITY * STEP * (1.0 - progress.blend);
    let (counts, wrong) = compare(&picture, &physics, behind);
    println!("{path}: {wrong} wrong of {counts:?} pixels of bodies, shadows and ground");
    assert!(wrong == 0 && counts.iter().all(|&count| count > 50 * round.members.min(60) as usize));
    for error in [-STEP, STEP] {
        assert!(compare(&picture, &physics, behind + VELOCITY * error).1 > 0, "a wrong step would pass");
    }
    *progress = Progress { round: progress.round + 1, waits: physics.stats().waits, ..default() };
}

/// An ordinary entity's poses arrive a frame late, one or two steps at a time. It must move evenly all the same.
fn check_pace(
    mut commands: Commands,
    (physics, mut time): (Res<PhysicsWorld>, ResMut<Time<Physics>>),
    (camera, body): (Option<Single<Entity, With<Camera3d>>>, Option<Single<&Transform, With<RigidBody>>>),
    mut shown: Local<Vec<f32>>,
    mut exit: MessageWriter<AppExit>,
) {
    if let Some(camera) = camera {
        commands.entity(*camera).despawn();
        commands.spawn((RigidBody::Dynamic, LinearVelocity(Vec3::X / STEP)));
        time.unpause();
    }
    // This stands for a GPU that keeps up with the frames.
    physics.backend().device().unwrap().0.poll(tumble3d::wgpu::PollType::wait_indefinitely()).unwrap();
    shown.extend(body.map(|it| it.translation.x));
    if shown.len() == 40 {
        assert!(shown[20..].windows(2).all(|it| (it[1] - it[0] - 1.3).abs() < 0.01), "{shown:?}");
        exit.write(AppExit::Success);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Body,
    Shadow,
    Ground,
}

/// Returns the number of pixels of each look, and of wrong ones. Those at an edge are left out. The picture shows the bodies
/// this far `behind` their poses.
fn compare(picture: &Image, physics: &PhysicsWorld, behind: Vec3) -> ([usize; 3], usize) {
    let (view, filter, size) = (physics.query().unwrap(), Filter::new(), picture.width() as usize);
    let expect = |pixel: usize| {
        let [x, z] = [pixel % size, pixel / size].map(|it| ((it as f32 + 0.5) / size as f32 - 0.5) * VIEW);
        let hits =
            |direction| view.cast_ray(Ray::new(vec3(x, 0.0, z) + behind, direction, 20.0), &filter).unwrap().is_some();
        [(Vec3::Y, Look::Body), (-SUN, Look::Shadow)].into_iter().find(|it| hits(it.0)).map_or(Look::Ground, |it| it.1)
    };
    let expected: Vec<_> = (0..size * size).map(expect).collect();
    let (pixels, mut counts, mut wrong) = (picture.clone().try_into_dynamic().unwrap().to_rgb8(), [0; 3], 0);
    for (x, y) in (1..size - 1).flat_map(|y| (1..size - 1).map(move |x| (x, y))) {
        let look = expected[y * size + x];
        if (0..9).all(|i| expected[(y + i / 3 - 1) * size + x + i % 3 - 1] == look) {
            let seen = match pixels.get_pixel(x as u32, y as u32).0 {
                [_, 128..=255, _] => Look::Ground,
                [128..=255, 0..=63, _] => Look::Body,
                _ => Look::Shadow,
            };
            counts[look as usize] += 1;
            wrong += usize::from(seen != look);
        }
    }
    (counts, wrong)
}
