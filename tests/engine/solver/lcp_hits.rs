//! Restitution with the five LCP solvers: hits pass along rows and through joints, and add no energy.

use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::lcp::Method;
use tumble3d::{Backend, BodyDesc, BodyHandle, ColliderDesc, JointDesc, Shape, World};

/// Fractions of a step at which a hit lands.
pub const PHASES: [f32; 4] = [0.03, 0.4, 0.77, 0.99];

/// Runs a test with each solver. It gets a function that makes an empty world with the given downward gravity.
fn with_each(test: impl Fn(&dyn Fn(f32) -> World)) {
    for &method in Method::ALL {
        println!("{method}");
        test(&|gravity| {
            let mut world = World::on(&Backend::cpu());
            world.set_settings(world.settings().solver(method).sleep(false).gravity(Vec3::NEG_Y * gravity)).unwrap();
            world
        });
    }
}

fn smooth(shape: Shape, restitution: f32) -> ColliderDesc {
    ColliderDesc::new(shape).friction(0.0).restitution(restitution)
}

fn velocity(world: &World, body: BodyHandle) -> Vec3 {
    world.body(body).unwrap().linear_velocity
}

/// Runs the world, and returns the largest rise of its energy over any earlier value.
pub fn largest_gain(world: &mut World, steps: u32) -> f32 {
    let (mut least, mut gain) = (energy(world), 0.0f32);
    for _ in 0..steps {
        run(world, 1);
        (least, gain) = (least.min(energy(world)), gain.max(energy(world) - least));
    }
    gain
}

/// Swings one of five hinged balls into the others. Returns the last one's rise and the largest gain of energy, as
/// fractions of the first one's drop and energy.
pub fn cradle(mut world: World, radius: f32, speed: f32, gap: f32, phase: f32) -> (f32, f32) {
    let length = 10.0 * radius;
    let balls = [0, 1, 2, 3, 4].map(|i| {
        let spin = if i == 0 { speed / length } else { 0.0 };
        let (pivot, turn) = (vec3(i as f32 * (2.0 * radius + gap), length, 0.0), -spin * STEP * (1.0 + phase));
        let arm = Quat::from_rotation_z(turn) * Vec3::NEG_Y * length;
        let body = BodyDesc::dynamic(smooth(Shape::sphere(radius), 1.0)).mass(1.0).position(pivot + arm);
        let ball = add(&mut world, body.linear_velocity(spin * Vec3::Z.cross(arm)).angular_velocity(spin * Vec3::Z));
        world.add_joint(None, ball, JointDesc::hinge(pivot, Vec3::Z)).unwrap();
        ball
    });
    let (start, mut top) = (energy(&world), 0.0f32);
    // A third of a period takes the last ball past its highest point.
    let steps = 3 + (2.1 * (length / G).sqrt() / STEP) as u32;
    let mut most = start;
    for _ in 0..steps {
        run(&mut world, 1);
        (top, most) = (top.max(world.body(balls[4]).unwrap().position.y), most.max(energy(&world)));
    }
    (top * G / start, most / start - 1.0)
}

/// Radii, speeds, gaps and phases.
fn cradles() -> impl Iterator<Item = (f32, f32, f32, f32)> {
    let sizes = [(0.0125, 0.4), (0.0125, 1.2), (0.1, 0.5), (0.1, 3.0), (0.3, 5.0)].into_iter();
    let gaps = sizes.flat_map(|(radius, speed)| [0.0, 0.0002, 0.001, 0.003].map(|gap| (radius, speed, gap)));
    gaps.flat_map(|(radius, speed, gap)| PHASES.map(|phase| (radius, speed, gap, phase)))
}

#[test]
fn a_hinged_cradle_passes_its_swing_to_the_last_ball() {
    with_each(|world| {
        for case @ (radius, speed, gap, phase) in cradles() {
            let (rise, gain) = cradle(world(G), radius, speed, gap, phase);
            // Balls that rest over a margin apart have no contact until the next step, and their overlap then lifts them.
            let lift = if gap > 0.0 { G * STEP * STEP / (10.0 * radius) } else { 0.0 };
            assert!(rise > 0.9 && gain < lift + 0.005, "{case:?}: the last rises to {rise}, with a gain of {gain}");
        }
    });
}

/// The speeds after a ball at `speed` hits a row at rest, by one two-body collision after another.
fn after_collisions(masses: &[f32], speed: f32, restitution: f32) -> Vec<f32> {
    let mut speeds = vec![0.0; masses.len()];
    speeds[0] = speed;
    while let Some(i) = (1..masses.len()).find(|&i| speeds[i - 1] > speeds[i]) {
        let impulse = (1.0 + restitution) * (speeds[i - 1] - speeds[i]) / (masses[i - 1].recip() + masses[i].recip());
        speeds[i - 1] -= impulse / masses[i - 1];
        speeds[i] += impulse / masses[i];
    }
    speeds
}

#[test]
fn a_free_row_follows_the_two_body_law() {
    let rows: [(&[f32], f32); 6] = [
        (&[1.0; 5], 1.0),
        (&[1.0; 20], 1.0),
        (&[4.0, 2.0, 1.0], 1.0),
        (&[1.0, 3.0, 9.0], 0.8),
        (&[100.0, 1.0], 0.5),
        (&[1.0, 100.0], 0.5),
    ];
    with_each(|world| {
        for (masses, restitution) in rows {
            for (gap, phase) in [0.0, 0.001, 0.003].into_iter().flat_map(|gap| PHASES.map(|phase| (gap, phase))) {
                let (mut world, speed) = (world(0.0), 2.0);
                let balls = masses.iter().enumerate().map(|(i, &mass)| {
                    let speed = if i == 0 { speed } else { 0.0 };
                    let x = i as f32 * (0.2 + gap) - speed * STEP * (1.0 + phase);
                    let ball = BodyDesc::dynamic(smooth(Shape::sphere(0.1), restitution)).mass(mass);
                    ball.position(x * Vec3::X).linear_velocity(speed * Vec3::X)
                });
                let balls = world.add_bodies(balls).unwrap();
                assert!(largest_gain(&mut world, 8 + masses.len() as u32) < 1e-5 * masses[0]);
                for (ball, expected) in balls.into_iter().zip(after_collisions(masses, speed, restitution)) {
                    assert_near!(velocity(&world, ball), expected * Vec3::X, 1e-3);
                }
            }
        }
    });
}

/// A uniform 1 kg rod, 1 m long along its y axis, of which only a ball at the lower end collides.
fn rod(center: Vec3, rotation: Quat, restitution: f32) -> BodyDesc {
    let tip = smooth(Shape::sphere(0.05), restitution).position(0.5 * Vec3::NEG_Y).density(1e-3);
    let shaft = ColliderDesc::new(Shape::cuboid(0.1, 0.5, 0.1)).mask(0);
    BodyDesc::dynamic(shaft).collider(tip).mass(1.0).position(center).rotation(rotation)
}

/// Adds a wall that faces -x, where a rod's tip at `x` touches it.
fn add_wall(world: &mut World, x: f32, restitution: f32) {
    add(world, BodyDesc::fixed(smooth(Shape::cuboid(0.5, 5.0, 5.0), restitution)).position((x + 0.55) * Vec3::X));
}

/// The speed at which a hinged rod rebounds from a wall, as a fraction of its speed before.
pub fn rod_rebound(mut world: World, restitution: f32, spin: f32, phase: f32) -> f32 {
    let rotation = Quat::from_rotation_z(-spin * STEP * (1.0 + phase));
    let center = rotation * Vec3::NEG_Y * 0.5;
    let body = rod(center, rotation, restitution).angular_velocity(spin * Vec3::Z);
    let rod = add(&mut world, body.linear_velocity(spin * Vec3::Z.cross(center)));
    world.add_joint(None, rod, JointDesc::hinge(Vec3::ZERO, Vec3::Z)).unwrap();
    add_wall(&mut world, 0.0, restitution);
    run(&mut world, 5);
    -world.body(rod).unwrap().angular_velocity.z / spin
}

#[test]
fn a_hinged_rod_rebounds_with_its_restitution() {
    with_each(|world| {
        for restitution in [0.0, 0.5, 1.0] {
            for (spin, phase) in [0.3, 2.0, 6.0].into_iter().flat_map(|spin| PHASES.map(|phase| (spin, phase))) {
                assert_near!(rod_rebound(world(0.0), restitution, spin, phase), restitution, 0.005);
            }
        }
    });
}

#[test]
fn a_hit_under_the_least_bounce_speed_is_plastic() {
    with_each(|world| {
        for (spin, rebound) in [(0.09, 0.0), (0.11, 1.0)] {
            assert_near!(rod_rebound(world(0.0), 1.0, spin, 0.4), rebound, 0.005);
        }
    });
}

/// The angular velocities of a straight two-link arm after its tip has hit a wall, as fractions of the one before.
pub fn arm_rebound(mut world: World, restitution: f32, phase: f32) -> [f32; 2] {
    let spin = 0.15;
    let rotation = Quat::from_rotation_z(-spin * STEP * phase);
    let along = |distance: f32| rotation * Vec3::NEG_Y * distance;
    let links = [0.5, 1.5].map(|distance| {
        let link = rod(along(distance), rotation, restitution).angular_velocity(spin * Vec3::Z);
        link.linear_velocity(spin * Vec3::Z.cross(along(distance)))
    });
    let links = links.map(|link| add(&mut world, link));
    world.add_joint(None, links[0], JointDesc::hinge(Vec3::ZERO, Vec3::Z)).unwrap();
    world.add_joint(links[0], links[1], JointDesc::hinge(along(1.0), Vec3::Z)).unwrap();
    // The wall reaches only the lower link.
    let wall = smooth(Shape::cuboid(0.5, 0.5, 0.5), restitution);
    add(&mut world, BodyDesc::fixed(wall).position([0.55, -2.0, 0.0]));
    run(&mut world, 2);
    links.map(|link| world.body(link).unwrap().angular_velocity.z / spin)
}

/// The same from the arm's mass matrix, whose coordinates are the links' angles. The tip's Jacobian is (1, 1).
pub fn exact_arm_rebound(restitution: f32) -> [f32; 2] {
    let inertia = (1.0 + 0.2 * 0.2) / 12.0;
    let (upper, coupling, lower) = (inertia + 1.25, 0.5, inertia + 0.25);
    let response = [lower - coupling, upper - coupling];
    response.map(|part| 1.0 - (1.0 + restitution) * 2.0 * part / (response[0] + response[1]))
}

#[test]
fn a_two_link_arm_rebounds_as_its_mass_matrix_says() {
    with_each(|world| {
        for (restitution, phase) in [0.0, 0.5, 1.0].into_iter().flat_map(|e| PHASES.map(|phase| (e, phase))) {
            let spins = arm_rebound(world(0.0), restitution, phase);
            spins
                .into_iter()
                .zip(exact_arm_rebound(restitution))
                .for_each(|(spin, exact)| assert_near!(spin, exact, 0.01));
        }
    });
}

#[test]
fn a_ball_bounces_off_a_crate_as_off_the_ground_under_it() {
    with_each(|world| {
        for (mass, of_crate) in [(0.1, 0.0), (10.0, 0.0), (10.0, 0.8)] {
            let mut world = world(G);
            add(&mut world, BodyDesc::fixed(ground()).position(Vec3::NEG_Y));
            let lower =
                add(&mut world, BodyDesc::dynamic(cube().restitution(of_crate)).mass(1.0).position(0.5 * Vec3::Y));
            let ball =
                add(&mut world, BodyDesc::dynamic(ball(0.25).restitution(0.8)).mass(mass).position(2.25 * Vec3::Y));
            run(&mut world, 30);
            assert_near!(energy_of(&world, ball) / (mass * G) - 1.25, 0.64, 0.01);
            assert_near!(velocity(&world, lower), Vec3::ZERO, 0.01);
        }
    });
}

/// Two random chains and a loose body, thrown about a room. `bounciness` scales every restitution.
pub fn add_random_chains(world: &mut World, seed: u64, bounciness: f32) {
    let mut rng = Rng::with_seed(seed);
    let friction = [0.0, 0.5, 1.0][seed as usize % 3];
    let material = |rng: &mut Rng, shape: Shape| {
        let restitution = if seed.is_multiple_of(2) { 1.0 } else { [0.0, 0.3, 0.7, 1.0][rng.usize(..4)] };
        ColliderDesc::new(shape).friction(friction).restitution(restitution * bounciness)
    };
    for side in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let wall = material(&mut rng, Shape::cuboid(2.0, 2.0, 2.0));
        add(world, BodyDesc::fixed(wall).position(3.2 * side + 1.2 * Vec3::Y));
    }
    for (z, links) in [(-0.6, 3), (0.0, 1), (0.6, 2)] {
        let (throw, mut previous) = (any_vector(&mut rng, 5.0), None);
        for i in 0..links {
            let (place, kind) = (vec3(0.6 * i as f32 - 0.6, 0.8, z), rng.u32(..3));
            let shape = any_shape(&mut rng, kind, 0.17);
            let body = BodyDesc::dynamic(material(&mut rng, shape)).mass(between(&mut rng, 1.0, 10.0));
            let body = add(world, body.position(place).rotation(any_rotation(&mut rng)).linear_velocity(throw));
            // A spring's energy is not measured, so these are the rigid kinds.
            let kind = [0, 1, 2, 3, 7][rng.usize(..5)];
            if previous.is_some() || (links == 2 && rng.bool()) {
                world.add_joint(previous, body, passive_joint(&mut rng, kind, place - 0.3 * Vec3::X)).unwrap();
            }
            previous = Some(body);
        }
    }
}

#[test]
fn random_jointed_bodies_gain_no_energy_in_hits() {
    with_each(|world| {
        for seed in 0..12 {
            let mut world = world(if seed < 6 { G } else { 0.0 });
            add_random_chains(&mut world, seed, 1.0);
            let gain = energy(&world).recip() * largest_gain(&mut world, 60);
            assert!(gain < 0.005, "seed {seed} gains {gain}");
        }
    });
}
