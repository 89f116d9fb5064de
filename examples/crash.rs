//! Compares a car crash at two levels of detail, for accuracy and cost, and then runs a bicycle into a lorry.
//! `cargo run --release --example crash`

use std::time::Instant;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, BodyHandle, LockedAxes, Result, Shape, WheelDesc, World};

/// The steps to report: just before the impact, just after it, and once tyre friction has acted.
const MOMENTS: [(&str, u32); 3] = [("before", 30), ("after", 60), ("later", 180)];

fn main() -> Result<()> {
    let backend = Backend::auto();
    println!("On the {backend:?}. Velocities are along X and Z in m/s, and spin is about the vertical in rad/s.");
    for name in ["crash:simple", "crash:detailed"] {
        report(name, ["first car", "second car"], &Scene::named(name)?, &backend)?;
    }
    let mut street = Scene::named("crash:detailed")?;
    street.bodies.splice(1.., [bicycle(), lorry()]);
    report("a bicycle against a lorry", ["bicycle", "lorry"], &street, &backend)
}

/// A bicycle and its rider, crossing at 5 m/s.
fn bicycle() -> BodyDesc {
    let wheel = |z| WheelDesc::new([0.0, -0.47, z], 0.34).suspension(0.1, 20_000.0, 800.0).inertia(0.1);
    BodyDesc::dynamic(Shape::cuboid(0.2, 0.6, 0.85))
        .mass(90.0)
        .wheels([wheel(0.55), wheel(-0.55)])
        .position([-3.75, 0.89, 0.0])
        .rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2))
        .linear_velocity([5.0, 0.0, 0.0])
        // Locking the roll axis stands in for the rider's balance.
        .locked_axes(LockedAxes::ROTATION_X)
}

/// A lorry with three axles, at 10 m/s.
fn lorry() -> BodyDesc {
    let wheel = |x, z| WheelDesc::new([x, -1.0, z], 0.5).suspension(0.4, 200_000.0, 20_000.0).inertia(15.0);
    BodyDesc::dynamic(Shape::cuboid(1.25, 1.3, 4.0))
        .mass(12_000.0)
        .wheels([2.8, -1.6, -2.8].into_iter().flat_map(|z| [wheel(1.1, z), wheel(-1.1, z)]))
        .position([0.0, 1.8, -11.7])
        .linear_velocity([0.0, 0.0, 10.0])
}

/// The scene's first body is the ground, and the others are the vehicles.
fn report(title: &str, names: [&str; 2], scene: &Scene, backend: &Backend) -> Result<()> {
    let mut world = World::on(backend);
    let vehicles = scene.add_to(&mut world)?.split_off(1);
    let (mut steps, mut time, mut first_energy) = (0, std::time::Duration::ZERO, None);
    println!("\n{title}");
    for (moment, until) in MOMENTS {
        let start = Instant::now();
        (steps..until).try_for_each(|_| world.step())?;
        world.wait()?;
        (steps, time) = (until, time + start.elapsed());

        print!("  {moment:<7}");
        for (name, &vehicle) in names.iter().zip(&vehicles) {
            let state = world.body(vehicle)?;
            let (Vec3 { x, z, .. }, spin) = (state.linear_velocity, state.angular_velocity.y);
            print!("{name:>11} ({x:6.2}, {z:6.2}) spin {spin:5.2}");
        }
        let energy = vehicles.iter().map(|&vehicle| kinetic_energy(&world, vehicle)).sum::<Result<f32>>()?;
        let before = *first_energy.get_or_insert(energy);
        let lost = before - energy;
        println!("   {:5.1} kJ, lost {:5.1} kJ ({:.1}%)", 1e-3 * energy, 1e-3 * lost, 100.0 * lost / before);
    }
    println!("  a step costs {:.1?}", time / steps);
    Ok(())
}

/// The kinetic energy of a vehicle and its spinning wheels, J.
fn kinetic_energy(world: &World, vehicle: BodyHandle) -> Result<f32> {
    let Some(mass) = world.mass_properties(vehicle)? else { return Ok(0.0) };
    let state = world.body(vehicle)?;
    let spin = state.rotation.inverse() * state.angular_velocity;
    let wheels = world.wheels(vehicle)?.iter().zip(world.wheel_states(vehicle)?);
    let in_wheels: f32 = wheels.map(|(wheel, state)| wheel.inertia * state.spin * state.spin).sum();
    Ok(0.5 * (mass.mass * state.linear_velocity.length_squared() + spin.dot(mass.inertia * spin) + in_wheels))
}
