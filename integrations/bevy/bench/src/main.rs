//! Times whole headless updates beside avian3d, at each plugin's defaults, and the part of ours that is not the step.
//!
//! The two apps take turns, so that both see the same machine. Each update takes one tick.

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_tumble3d::{PhysicsWorld, tumble3d::Shape, tumble3d::Stats, tumble3d::scenes::Scene};
use std::time::{Duration, Instant};

const SCENES: [&str; 3] = ["walls:91", "wall:100", "pile:5000"];
const WARM_UP: u32 = 20;
const TURNS: u32 = 15;
const UPDATES_IN_A_TURN: u32 = 20;

/// Both plugins have the same names, so one piece of code builds either app.
macro_rules! app_on {
    ($plugin:ident, $scene:expr, $sleeps:expr) => {{
        use $plugin::prelude::*;
        let mut app = bare_app();
        app.add_plugins(PhysicsPlugins::default());
        for body in &$scene.bodies {
            let is_dynamic = body.kind == bevy_tumble3d::tumble3d::BodyKind::Dynamic;
            for collider in &body.colliders {
                let Shape::Cuboid { half_extents: half } = collider.shape else { panic!("the scenes have only boxes") };
                let place = Transform::from_translation(body.position).with_rotation(body.rotation)
                    * Transform::from_translation(collider.position).with_rotation(collider.rotation);
                let kind = if is_dynamic { RigidBody::Dynamic } else { RigidBody::Static };
                let shape = Collider::cuboid(2.0 * half.x, 2.0 * half.y, 2.0 * half.z);
                let mut entity = app.world_mut().spawn((kind, shape, place));
                if !$sleeps {
                    entity.insert(SleepingDisabled);
                }
            }
        }
        started(app)
    }};
}

fn bare_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default(), bevy::mesh::MeshPlugin))
        .add_plugins(bevy::world_serialization::WorldSerializationPlugin)
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    app
}

/// What any plugin's app spends on its schedules, and on propagating this many changed `Transform`s.
fn without_physics(entities: usize, moving: usize) -> App {
    let mut app = bare_app();
    app.world_mut().spawn_batch((0..entities).map(|_| Transform::default()));
    app.add_systems(FixedUpdate, move |mut all: Query<&mut Transform>| {
        all.iter_mut().take(moving).for_each(|mut transform| transform.set_changed());
    });
    started(app)
}

fn started(mut app: App) -> App {
    app.finish();
    app.cleanup();
    (0..WARM_UP).for_each(|_| app.update());
    app
}

/// The mean update of each app, and the mean step of each that has our plugin, in ms.
fn race<const N: usize>(mut apps: [&mut App; N]) -> [[f64; 2]; N] {
    let mut totals = [[Duration::ZERO; 2]; N];
    for _ in 0..TURNS {
        for (app, [update, step]) in apps.iter_mut().zip(&mut totals) {
            for _ in 0..UPDATES_IN_A_TURN {
                let start = Instant::now();
                app.update();
                *update += start.elapsed();
                *step += app
                    .world()
                    .get_resource::<PhysicsWorld>()
                    .and_then(|it| it.stats().step_time())
                    .unwrap_or_default();
            }
        }
    }
    totals.map(|times| times.map(|time| time.as_secs_f64() * 1e3 / f64::from(TURNS * UPDATES_IN_A_TURN)))
}

fn report(name: &str, theirs: &mut App, ours: &mut App) {
    ours.update();
    let Stats { bodies, awake, .. } = ours.world().resource::<PhysicsWorld>().stats();
    let [[avian, _], [update, step], [bevy, _]] = race([theirs, ours, &mut without_physics(bodies, awake)]);
    let syncing = update - step - bevy;
    let (ratio, share) = (avian / update, 100.0 * syncing / update);
    println!(
        "{name:<12}{awake:>6}{avian:>9.2}{update:>10.2}{ratio:>7.2}{step:>7.2}{bevy:>12.3}{syncing:>9.3}{share:>6.1}%"
    );
}

fn main() {
    println!("Mean ms in an update. Syncing is all of ours but the step and what Bevy takes for the same entities.");
    println!("scene        awake  avian3d  tumble3d  ratio   step  Bevy alone  syncing  share");
    let scenes = SCENES.map(|name| (name, Scene::named(name).expect("a built-in scene")));
    for (name, scene) in &scenes {
        report(name, &mut app_on!(avian3d, scene, false), &mut app_on!(bevy_tumble3d, scene, false));
    }

    let mut smooth = app_on!(bevy_tumble3d, scenes[0].1, false);
    smooth.insert_resource(bevy_tumble3d::Interpolation::All);
    report("interpolated", &mut app_on!(avian3d, scenes[0].1, false), &mut smooth);

    let (mut theirs, mut ours) = (app_on!(avian3d, scenes[0].1, true), app_on!(bevy_tumble3d, scenes[0].1, true));
    race([&mut theirs, &mut ours]);
    report("asleep", &mut theirs, &mut ours);
    let aside = Transform::from_xyz(5000.0, 0.0, 0.0);
    theirs.world_mut().spawn((avian3d::prelude::RigidBody::Dynamic, avian3d::prelude::Collider::sphere(0.5), aside));
    ours.world_mut().spawn((bevy_tumble3d::RigidBody::Dynamic, bevy_tumble3d::Collider::sphere(0.5), aside));
    report("but one", &mut theirs, &mut ours);
}
