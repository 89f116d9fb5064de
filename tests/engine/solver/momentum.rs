//! Bodies that collide in flight keep their linear and angular momentum.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

fn tumbling(rng: &mut Rng, kind: u32, spin: f32, restitution: f32) -> BodyDesc {
    let collider = ColliderDesc::new(any_convex(rng, kind, 0.5)).restitution(restitution);
    BodyDesc::dynamic(collider).rotation(any_rotation(rng)).angular_velocity(any_vector(rng, spin))
}

/// Pairs of the first `kinds` of shape that are about to collide off centre, each about its own origin.
fn pairs(world: &mut World, kinds: u32, spin: f32, speed: f32) -> Vec<([BodyHandle; 2], Vec3)> {
    let mut rng = Rng::with_seed(3);
    let pair = |i: u32| {
        let origin = Vec3::from([i % 5, i / 5 % 5, i / 25].map(|it| 20.0 * it as f32 - 40.0));
        let bodies = [(i, vec3(-1.0, 0.3, 0.0), speed), (i / kinds, Vec3::X, 0.0)].map(|(kind, place, speed)| {
            let body = tumbling(&mut rng, kind % kinds, spin, 0.4 * (i / (kinds * kinds)) as f32);
            add(world, body.position(origin + place).linear_velocity(speed * Vec3::X))
        });
        (bodies, origin)
    };
    (0..3 * kinds * kinds).map(pair).collect()
}

/// The angular momentum of some bodies about their centre of mass.
fn spin_of(world: &World, bodies: &[BodyHandle]) -> Vec3 {
    let (mut mass, mut moment) = (0.0, Vec3::ZERO);
    for &body in bodies {
        let (state, own) = (world.body(body).unwrap(), world.mass_properties(body).unwrap().unwrap());
        (mass, moment) = (mass + own.mass, moment + (state.position + state.rotation * own.center) * own.mass);
    }
    momentum_of(world, bodies.iter().copied(), moment / mass).1
}

on_both! {
    fn spinning_pairs_keep_their_momentum_as_they_float_or_fall(backend) {
        for (spin, speed, gravity, within) in [(5.0, 2.0, 0.0, 0.005), (20.0, 5.0, G, 0.005), (60.0, 20.0, 0.0, 0.02)] {
            let mut world = World::on(backend);
            world.set_settings(world.settings().gravity(Vec3::Y * -gravity)).unwrap();
            let pairs = pairs(&mut world, 6, spin, speed);
            let totals = |world: &World, (bodies, origin): ([BodyHandle; 2], Vec3)| {
                (momentum_of(world, bodies, origin).0 * vec3(1.0, f32::from(gravity == 0.0), 1.0), spin_of(world, &bodies))
            };
            let (before, start): (Vec<_>, _) = (pairs.iter().map(|&pair| totals(&world, pair)).collect(), energy(&world));
            run(&mut world, (3.0 / speed / STEP) as u32);
            assert!(energy(&world) < start);
            for (&pair, before) in pairs.iter().zip(before) {
                let after = totals(&world, pair);
                assert_near!(after.0, before.0, 1e-4 * before.0.length());
                assert_near!(after.1, before.1, within * before.1.length());
            }
            let hits = pairs.iter().filter(|(bodies, _)| world.body(bodies[1]).unwrap().linear_velocity.x != 0.0).count();
            assert!(hits > 80, "{hits} hits at {spin} rad/s");
        }
    }

    fn a_cloud_that_implodes_keeps_its_momentum(backend) {
        for (seed, side, spin, speed, restitution) in [(1, 2, 10.0, 5.0, 0.0), (2, 3, 40.0, 20.0, 0.0), (3, 3, 40.0, 20.0, 0.9), (4, 5, 10.0, 5.0, 0.5)] {
            let (mut rng, mut world) = (Rng::with_seed(seed), weightless(backend));
            for i in 0..side * side * side {
                let place = Vec3::from([i % side, i / side % side, i / side / side].map(|it| 1.8 * (it as f32 + 0.5) - 0.9 * side as f32));
                let velocity = (0.3 * place.cross(Vec3::Y) - place) * speed / side as f32;
                add(&mut world, tumbling(&mut rng, i, spin, restitution).position(place).linear_velocity(velocity));
            }
            let (before, start) = (momentum(&world), energy(&world));
            run(&mut world, 60);
            assert!(energy(&world) < 0.9 * start);
            assert_near!(momentum(&world).1, before.1, 0.02 * before.1.length());
        }
    }

    fn forces_and_damping_still_act_on_bodies_that_touch_in_flight(backend) {
        let mut world = weightless(backend);
        let cube = |x: f32, z: f32| BodyDesc::dynamic(Shape::cuboid(0.5, 0.5, 0.5)).mass(1.0).position([x, 0.0, z]);
        let pushed = world.add_bodies([cube(-0.5, 0.0), cube(0.5, 0.0)]).unwrap();
        let damped = [-0.5, 0.5].map(|x| add(&mut world, cube(x, 9.0).damping(0.0, 2.0).angular_velocity(3.0 * Vec3::X).linear_velocity(-x * Vec3::X)));
        for _ in 0..30 {
            world.apply_force(pushed[0], 10.0 * Vec3::X).and_then(|()| world.apply_torque(pushed[0], 0.2 * Vec3::X)).unwrap();
            run(&mut world, 1);
        }
        assert_near!(spin_of(&world, &pushed), 0.1 * Vec3::X, 1e-3);
        assert_near!(spin_of(&world, &damped), (-1.0f32).exp() * Vec3::X, 2e-3);
    }

    fn smooth_balls_part_at_a_right_angle_with_no_spin(backend) {
        let (mut world, mut pairs) = (weightless(backend), Vec::new());
        for (speed, aside) in [1.0, 10.0, 50.0].into_iter().flat_map(|speed| [0.03, 0.1, 0.17].map(|aside| (speed, aside))) {
            for phase in [0.1, 0.5, 0.8] {
                let smooth = |place: Vec3| BodyDesc::dynamic(ball(0.1).friction(0.0).restitution(1.0)).position(place.with_z(pairs.len() as f32));
                let cue = smooth(vec3(-0.2 - speed * STEP * phase, aside, 0.0)).linear_velocity(speed * Vec3::X);
                let balls = world.add_bodies([cue, smooth(Vec3::ZERO)]).unwrap();
                pairs.push((spin_of(&world, &balls), balls, speed));
            }
        }
        run(&mut world, 15);
        for (before, balls, speed) in pairs {
            let [cue, struck] = [0, 1].map(|i| world.body(balls[i]).unwrap());
            assert!(struck.linear_velocity.length() > 0.4 * speed);
            assert_near!(cue.linear_velocity.dot(struck.linear_velocity) / (speed * speed), 0.0, 0.002);
            assert_near!(cue.angular_velocity + struck.angular_velocity, Vec3::ZERO, 1e-4 * speed);
            assert_near!(spin_of(&world, &balls), before, 0.02 * before.length());
        }
    }

    fn a_puck_slides_on_over_a_heavy_body_that_spins(backend) {
        for mass in [1e5, 1e6, 1e9] {
            let mut world = weightless(backend);
            let deck = ColliderDesc::new(Shape::cuboid(12.0, 10.0, 13.0)).friction(0.0);
            add(&mut world, BodyDesc::dynamic(deck).mass(mass).angular_velocity(0.5 * Vec3::Y));
            // An overlap keeps the two in one group.
            let puck = BodyDesc::dynamic(ball(0.5).friction(0.0)).mass(1.0).position([-3.0, 10.0, 1.0]).linear_velocity(Vec3::X);
            let puck = add(&mut world, puck);
            run(&mut world, 60);
            assert_near!(world.body(puck).unwrap().linear_velocity.with_y(0.0), Vec3::X, 0.005);
        }
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = weightless(gpu);
    // The normals of the other shapes differ by rounding.
    pairs(&mut world, 3, 20.0, 10.0);
    crate::cross_checks::failure_in_any_step(&mut world, 12)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    let wrong = gpu().edit_shaders(|wgsl| wgsl.replace("totals_of(count, BEFORE)", "totals_of(count, NOW)")).unwrap();
    assert!(cross_check(&wrong).is_some());
}
