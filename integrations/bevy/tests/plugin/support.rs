pub use bevy::prelude::*;
pub use bevy_tumble3d::prelude::*;

use bevy::ecs::{component::Mutable, system::RunSystemOnce};
use bevy::time::TimeUpdateStrategy;
use std::sync::{LazyLock, Mutex, Once};
use std::time::Duration;
use tumble3d::Backend;

pub const G: f32 = 9.81;
/// Bevy's default fixed step.
pub const STEP: f32 = 1.0 / 64.0;

/// Turns each function into two tests, `name::cpu` and `name::gpu`.
macro_rules! on_both {
    ($(fn $name:ident($game:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn test($game: &mut Game) $body

            #[test]
            fn cpu() {
                test(&mut Game::new(PhysicsBackend::Cpu));
            }

            #[test]
            fn gpu() {
                let mut game = Game::new(PhysicsBackend::Gpu);
                test(&mut game);
                assert!(game.physics().backend().is_gpu());
            }
        }
    )*};
}

macro_rules! assert_near {
    ($actual:expr, $expected:expr, $tolerance:expr) => {{
        let (actual, expected) = ($actual, $expected);
        let error = crate::support::Distance::apart(actual, expected);
        assert!(error <= $tolerance, "{} is {actual}, not {expected}", stringify!($actual));
    }};
}

pub trait Distance {
    fn apart(self, other: Self) -> f32;
}

impl Distance for f32 {
    fn apart(self, other: Self) -> f32 {
        (self - other).abs()
    }
}

impl Distance for Vec3 {
    fn apart(self, other: Self) -> f32 {
        self.distance(other)
    }
}

impl Distance for Quat {
    fn apart(self, other: Self) -> f32 {
        2.0 * (self * other.inverse()).xyz().length()
    }
}

static GPU: LazyLock<Backend> = LazyLock::new(|| Backend::gpu().expect("`integrations/bevy/test` installs an adapter"));
static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        print!("{}", String::from_utf8_lossy(bytes));
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The errors that any test has logged with this text.
pub fn errors_with(text: &str) -> Vec<String> {
    let log = String::from_utf8(LOG.lock().unwrap().clone()).unwrap();
    log.lines().filter(|line| line.contains(text)).map(String::from).collect()
}

/// An app with no renderer, in which each frame takes one tick.
#[derive(Deref, DerefMut)]
pub struct Game {
    #[deref]
    app: App,
    pub backend: PhysicsBackend,
}

impl Game {
    pub fn new(backend: PhysicsBackend) -> Self {
        Self::with(backend, ())
    }

    pub fn with<M>(backend: PhysicsBackend, plugins: impl bevy::app::Plugins<M>) -> Self {
        static SUBSCRIBER: Once = Once::new();
        let subscriber = bevy::log::tracing_subscriber::fmt().with_max_level(bevy::log::Level::ERROR);
        SUBSCRIBER.call_once(|| subscriber.with_ansi(false).with_writer(|| Log).init());
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default())).add_plugins(plugins);
        app.insert_resource(backend).insert_resource(PhysicsDevice(GPU.clone()));
        app.finish();
        app.cleanup();
        let mut game = Self { app, backend };
        // The first frame takes no time.
        game.frame(STEP);
        game
    }

    pub fn frame(&mut self, seconds: f32) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(seconds))).update();
    }

    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.frame(STEP));
    }

    pub fn weightless(&mut self) {
        self.insert_resource(Gravity::ZERO);
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    /// Its top is at y = 0.
    pub fn ground(&mut self) -> Entity {
        self.spawn((RigidBody::Static, Collider::cuboid(200.0, 2.0, 200.0), at(0.0, -1.0, 0.0)))
    }

    pub fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    pub fn get<T: Component>(&self, entity: Entity) -> &T {
        self.world().get(entity).unwrap()
    }

    pub fn edit<T: Component<Mutability = Mutable>>(&mut self, entity: Entity) -> Mut<'_, T> {
        self.world_mut().get_mut(entity).unwrap()
    }

    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.world().get::<T>(entity).is_some()
    }

    pub fn position(&self, entity: Entity) -> Vec3 {
        self.get::<GlobalTransform>(entity).translation()
    }

    pub fn velocity(&self, entity: Entity) -> Vec3 {
        self.get::<LinearVelocity>(entity).0
    }

    pub fn physics(&self) -> &PhysicsWorld {
        self.world().resource()
    }

    pub fn state(&self, entity: Entity) -> tumble3d::BodyState {
        self.physics().body(self.physics().body_of(entity).unwrap()).unwrap()
    }

    pub fn mass(&self, entity: Entity) -> tumble3d::MassProperties {
        self.physics().mass_properties(self.physics().body_of(entity).unwrap()).unwrap().unwrap()
    }

    pub fn push(
        &mut self,
        entity: Entity,
        push: impl FnOnce(&mut <Forces as bevy::ecs::query::QueryData>::Item<'_, '_>),
    ) {
        let mut query = self.world_mut().query::<Forces>();
        push(&mut query.get_mut(self.world_mut(), entity).unwrap());
    }

    pub fn ask<T: 'static>(&mut self, ask: impl Fn(&SpatialQuery) -> T + Send + Sync + 'static) -> T {
        self.world_mut().run_system_once(move |query: SpatialQuery| ask(&query)).unwrap()
    }

    /// What a ray meets that comes down from 100 m, and its height.
    pub fn top_at(&mut self, x: f32, z: f32) -> Option<(Entity, f32)> {
        let hit = self.ask(move |query| query.cast_ray(vec3(x, 100.0, z), Dir3::NEG_Y, 200.0, true, &default()));
        hit.map(|hit| (hit.entity, hit.point.y))
    }

    /// Keeps every message of a kind, for `take`.
    pub fn collect<T: Message + Clone>(&mut self) {
        self.insert_resource(Seen::<T>(Vec::new()));
        self.add_systems(Last, |mut messages: MessageReader<T>, mut seen: ResMut<Seen<T>>| {
            seen.0.extend(messages.read().cloned())
        });
    }

    pub fn take<T: Send + Sync + 'static>(&mut self) -> Vec<T> {
        std::mem::take(&mut self.world_mut().resource_mut::<Seen<T>>().0)
    }
}

#[derive(Resource)]
pub struct Seen<T: Send + Sync + 'static>(pub Vec<T>);

pub fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z)
}

pub fn unit_box() -> Collider {
    Collider::cuboid(1.0, 1.0, 1.0)
}

/// A dynamic cube of 1 m and 1 t.
pub fn cube(x: f32, y: f32, z: f32) -> impl Bundle {
    (RigidBody::Dynamic, unit_box(), at(x, y, z))
}
