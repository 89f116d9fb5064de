use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, Vec4};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, BodyHandle, ColliderDesc, Shape, World};

pub const G: f32 = 9.81;
pub const STEP: f32 = 1.0 / 60.0;

/// Turns each function into two tests, `name::cpu` and `name::gpu`. Attributes apply only to the GPU test.
macro_rules! on_both {
    ($($(#[$gpu_meta:meta])* fn $name:ident($backend:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn test($backend: &tumble3d::Backend) $body

            #[test]
            fn cpu() {
                test(&tumble3d::Backend::cpu());
            }

            $(#[$gpu_meta])*
            #[cfg(feature = "gpu")]
            #[test]
            fn gpu() {
                test(&crate::support::gpu());
            }
        }
    )*};
}

macro_rules! assert_near {
    ($actual:expr, $expected:expr, $tolerance:expr) => {{
        let (actual, expected, tolerance) = ($actual, $expected, $tolerance);
        let near = crate::support::Distance::apart(actual, expected) <= tolerance;
        assert!(near, "{} is {actual:?}, not within {tolerance:?} of {expected:?}", stringify!($actual));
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
    /// The angle between two rotations, accurate for small angles.
    fn apart(self, other: Self) -> f32 {
        2.0 * (self * other.inverse()).xyz().length()
    }
}

/// A device that no other running test uses. Devices are reused, because each has to compile its kernels.
#[cfg(feature = "gpu")]
pub fn gpu() -> Backend {
    static IDLE: std::sync::Mutex<Vec<Backend>> = std::sync::Mutex::new(Vec::new());
    struct Lease(Backend);
    impl Drop for Lease {
        fn drop(&mut self) {
            IDLE.lock().unwrap().push(self.0.clone());
        }
    }
    thread_local!(static LEASE: Lease = {
        let idle = IDLE.lock().unwrap().pop();
        Lease(idle.unwrap_or_else(|| Backend::gpu().unwrap_or_else(|error| panic!("{error}. {NO_ADAPTER}"))))
    });
    LEASE.with(|lease| lease.0.clone())
}

#[cfg(feature = "gpu")]
const NO_ADAPTER: &str = "The GPU tests need an adapter: `scripts/test` installs a software one";

/// A device with no optional features and exactly these limits.
#[cfg(feature = "gpu")]
pub fn device(limits: tumble3d::wgpu::Limits) -> (tumble3d::wgpu::Device, tumble3d::wgpu::Queue) {
    use tumble3d::wgpu;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).expect(NO_ADAPTER);
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

pub fn threads(count: usize) -> Backend {
    Backend::cpu_on(tumble3d::rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().into())
}

pub fn scene(backend: &Backend, name: &str) -> World {
    let mut world = World::on(backend);
    Scene::named(name).unwrap().add_to(&mut world).unwrap();
    world
}

pub fn weightless(backend: &Backend) -> World {
    let mut world = World::on(backend);
    world.set_settings(world.settings().gravity(Vec3::ZERO)).unwrap();
    world
}

pub fn world_with(backend: &Backend, bodies: impl IntoIterator<Item = BodyDesc>) -> World {
    let mut world = World::on(backend);
    world.add_bodies(bodies).unwrap();
    world
}

/// A world with no sleep, and this downward gravity.
pub fn restless(backend: &Backend, gravity: f32) -> World {
    let mut world = World::on(backend);
    world.set_settings(world.settings().sleep(false).gravity(Vec3::NEG_Y * gravity)).unwrap();
    world
}

pub fn widest_gap(world: &World) -> f32 {
    world.joints().map(|joint| world.joint_state(joint).unwrap().gap).fold(0.0, f32::max)
}

/// A world whose ground has this friction, and its top at y = 0.
pub fn grounded(backend: &Backend, friction: f32) -> World {
    let mut world = World::on(backend);
    add(&mut world, BodyDesc::fixed(ground().friction(friction)).position(Vec3::NEG_Y));
    world
}

pub fn ground() -> ColliderDesc {
    Shape::cuboid(200.0, 1.0, 200.0).into()
}

/// A 1 m cube.
pub fn cube() -> ColliderDesc {
    Shape::cuboid(0.5, 0.5, 0.5).into()
}

pub fn ball(radius: f32) -> ColliderDesc {
    Shape::sphere(radius).into()
}

pub fn add(world: &mut World, body: BodyDesc) -> BodyHandle {
    world.add_body(body).unwrap()
}

/// A handle that names the same body in another world that was built alike.
pub fn twin(body: BodyHandle) -> BodyHandle {
    BodyHandle::from_bits(body.to_bits())
}

pub fn run(world: &mut World, steps: u32) {
    (0..steps).for_each(|_| world.step().unwrap());
}

/// The total linear momentum, and the total angular momentum about the origin.
pub fn momentum(world: &World) -> (Vec3, Vec3) {
    momentum_of(world, world.handles(), Vec3::ZERO)
}

pub fn momentum_of(world: &World, bodies: impl IntoIterator<Item = BodyHandle>, origin: Vec3) -> (Vec3, Vec3) {
    let mut sums = (Vec3::ZERO, Vec3::ZERO);
    for body in bodies {
        let state = world.body(body).unwrap();
        let Some(mass) = world.mass_properties(body).unwrap() else { continue };
        let linear = state.linear_velocity * mass.mass;
        let spin = state.rotation * (mass.inertia * (state.rotation.inverse() * state.angular_velocity));
        sums =
            (sums.0 + linear, sums.1 + spin + (state.position - origin + state.rotation * mass.center).cross(linear));
    }
    sums
}

/// The total kinetic and gravitational potential energy.
pub fn energy(world: &World) -> f32 {
    world.bodies().unwrap().into_iter().map(|(body, _)| energy_of(world, body)).sum()
}

pub fn energy_of(world: &World, body: BodyHandle) -> f32 {
    let (state, Some(mass)) = (world.body(body).unwrap(), world.mass_properties(body).unwrap()) else { return 0.0 };
    let spin = state.rotation.inverse() * state.angular_velocity;
    let height = -world.settings().gravity.dot(state.position + state.rotation * mass.center);
    mass.mass * (0.5 * state.linear_velocity.length_squared() + height) + 0.5 * spin.dot(mass.inertia * spin)
}

pub fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

/// A random vector with each component between `-most` and `most`.
pub fn any_vector(rng: &mut Rng, most: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| between(rng, -most, most)))
}

pub fn any_rotation(rng: &mut Rng) -> Quat {
    Quat::from_vec4(Vec4::from([(); 4].map(|()| between(rng, -1.0, 1.0)))).normalize()
}

/// A sphere, capsule or box for `kind` 0, 1 or 2, with a radius and half extents of up to `size`.
pub fn any_shape(rng: &mut Rng, kind: u32, size: f32) -> Shape {
    let [a, b, c] = [(); 3].map(|()| size * between(rng, 0.2, 1.0));
    match kind % 3 {
        0 => Shape::sphere(a),
        1 => Shape::capsule(0.5 * a, b),
        _ => Shape::cuboid(a, b, c),
    }
}

/// Polls until a condition holds. The time limit only ends a test that would hang.
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it never came to hold");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

/// A moving body whose centre of mass is off its origin, and whose principal axes are not its local axes.
pub fn lopsided(rng: &mut Rng, position: Vec3) -> BodyDesc {
    let collider = ColliderDesc::new(any_shape(rng, 2, 0.3)).position(any_vector(rng, 0.2)).rotation(any_rotation(rng));
    let body = BodyDesc::dynamic(collider.mask(0)).mass(between(rng, 1.0, 10.0)).position(position);
    body.rotation(any_rotation(rng)).linear_velocity(any_vector(rng, 1.0)).angular_velocity(any_vector(rng, 2.0))
}

pub const JOINT_KINDS: u32 = 9;

/// By `kind`, a preset, a shoulder or a general joint, at rest about a point. None adds energy.
pub fn passive_joint(rng: &mut Rng, kind: u32, point: Vec3) -> tumble3d::JointDesc {
    use tumble3d::{JointAxis::*, JointDesc, JointFrame, Limit, Motor, Spring};
    let (frame, other) = (JointFrame { position: point, rotation: any_rotation(rng) }, point + Vec3::X * 0.5);
    let (direction, range) = (frame.rotation * Vec3::X, Limit::new(-0.05, 0.1));
    match kind {
        0 => JointDesc::ball(point),
        1 => JointDesc::hinge(point, direction).limit(AboutX, range).motor(AboutX, Motor::velocity(0.0, 0.5)),
        2 => JointDesc::slider(point, direction).limit(X, range),
        3 => JointDesc::weld(frame),
        4 => JointDesc::distance(point, other, 0.5),
        5 => JointDesc::rope(point, other, 0.52),
        6 => JointDesc::spring(point, other, 0.5, Spring::new(500.0, 3.0)),
        7 => JointDesc::ball(frame).limit(Cone, Limit::at_most(0.1)).limit(AboutX, range),
        _ => JointDesc::free(frame)
            .lock([Y, AboutZ])
            .limit(X, range.spring(Spring::frequency(5.0, 0.5)))
            .limit(AboutY, range)
            .motor(Z, Motor::position(0.0, Spring::new(100.0, 10.0)).max_force(5.0))
            .motor(AboutX, Motor::position(0.0, Spring::frequency(2.0, 1.0))),
    }
}
