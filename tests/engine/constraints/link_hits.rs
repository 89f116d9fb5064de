//! Jointed bodies that hit something, with the default solver: their restitution, and CCD.

use crate::solver::lcp_hits::*;
use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

const FOOT_RADIUS: f32 = 0.04;

/// A 75 kg load on a 1 kg foot, which lands on a smooth, thin floor. Returns the foot and the load.
fn add_landing(world: &mut World, velocity: Vec3, phase: f32) -> [BodyHandle; 2] {
    let floor = ColliderDesc::new(Shape::cuboid(9.0, 0.002, 9.0)).friction(0.0);
    add(world, BodyDesc::fixed(floor).position([0.0, -0.002, 0.0]));
    let ankle = Vec3::Y * (FOOT_RADIUS - velocity.y * STEP * phase);
    let [foot, load] = [(FOOT_RADIUS, 1.0, 0.0), (0.2, 75.0, 1.0)].map(|(radius, mass, height)| {
        let body = BodyDesc::dynamic(ball(radius)).mass(mass).position(ankle + Vec3::Y * height);
        add(world, body.linear_velocity(velocity))
    });
    world.add_joint(foot, load, JointDesc::ball(ankle)).unwrap();
    [foot, load]
}

on_both! {
    fn a_hinged_rod_rebounds_with_its_restitution(backend) {
        for (restitution, tolerance) in [(0.0, 0.03), (0.5, 0.01), (1.0, 0.01)] {
            for (spin, phase) in [0.3, 2.0, 6.0].into_iter().flat_map(|spin| PHASES.map(|phase| (spin, phase))) {
                assert_near!(rod_rebound(restless(backend, 0.0), restitution, spin, phase), restitution, tolerance);
            }
        }
    }

    fn a_two_link_arm_rebounds_as_its_mass_matrix_says(backend) {
        for (restitution, phase) in [0.0, 0.5, 1.0].into_iter().flat_map(|e| PHASES.map(|phase| (e, phase))) {
            let spins = arm_rebound(restless(backend, 0.0), restitution, phase);
            for (spin, exact) in spins.into_iter().zip(exact_arm_rebound(restitution)) {
                assert_near!(spin, exact, 0.06);
            }
        }
    }

    fn a_hinged_cradle_passes_its_swing_to_the_last_ball(backend) {
        for (radius, speed) in [(0.0125, 0.4), (0.0125, 1.2), (0.1, 0.5), (0.1, 1.0), (0.1, 3.0)] {
            // At the added phases, the step ends while the hit is on its way along the row.
            for phase in PHASES.into_iter().chain([0.57, 0.69, 0.85]) {
                let (rise, gain) = cradle(restless(backend, G), radius, speed, 0.001, phase);
                // Velocities lag positions by half a substep, so even a lone pendulum's energy ripples by this much.
                let ripple = (G / (10.0 * radius)).sqrt() * STEP / Settings::default().substeps as f32;
                assert!(rise > 0.9 && gain < ripple, "{radius} m at {speed} m/s, phase {phase}: {rise}, {gain}");
            }
        }
    }

    fn random_chains_gain_no_energy_in_plastic_hits(backend) {
        for seed in (0..12).chain([128, 150, 233]) {
            let mut world = restless(backend, if seed % 12 < 6 { G } else { 0.0 });
            add_random_chains(&mut world, seed, 0.0);
            let gain = energy(&world).recip() * largest_gain(&mut world, 60);
            assert!(gain < 0.005, "seed {seed} gains {gain}");
        }
    }

    fn random_chains_gain_no_energy_in_elastic_hits(backend) {
        for seed in 0..12 {
            let mut world = restless(backend, if seed < 6 { G } else { 0.0 });
            add_random_chains(&mut world, seed, 1.0);
            let energies = [(); 60].map(|()| (energy(&world), run(&mut world, 1)).0);
            // A step may end inside a hit, which then holds a part of the energy.
            for steps in energies.windows(5) {
                let before = steps[..4].iter().copied().fold(f32::MIN, f32::max);
                assert!(steps[4] - before < 0.005 * energies[0], "seed {seed}: {steps:?}");
            }
        }
    }

    fn a_small_slider_that_is_flung_into_its_limit_stops_there(backend) {
        for (size, spin) in [(0.03, 15.0), (0.03, 5.0), (0.1, 15.0)] {
            let mut world = restless(backend, 0.0);
            let links = [-0.6, 0.0, 0.6].map(|x| {
                let link = BodyDesc::dynamic(Shape::cuboid(size, size, size)).mass(5.0).position(Vec3::X * x);
                add(&mut world, link.linear_velocity(Vec3::Y * x * spin).angular_velocity(Vec3::Z * spin))
            });
            let joints = [(0, -0.3, 0.5), (1, 0.3, -1.0)].map(|(i, x, slope)| {
                let slider = JointDesc::slider(Vec3::X * x, vec3(1.0, slope, 0.3)).limit(JointAxis::X, Limit::new(-0.1, 0.1));
                world.add_joint(links[i], links[i + 1], slider).unwrap()
            });
            let start = energy(&world);
            for _ in 0..30 {
                run(&mut world, 1);
                let gaps = joints.map(|joint| world.joint_state(joint).unwrap().gap);
                assert!(gaps[0].max(gaps[1]) < 0.005 && energy(&world) < 1.005 * start, "{size} m at {spin} rad/s: {gaps:?}");
            }
        }
    }

    fn a_foot_that_its_load_presses_into_a_floor_slides_on(backend) {
        for (speed, phase) in [3.0, 9.0].into_iter().flat_map(|speed| PHASES.map(|phase| (speed, phase))) {
            let mut world = restless(backend, G);
            // More substeps would hold the foot up, and CCD is to be tested.
            world.set_settings(world.settings().max_substeps(20)).unwrap();
            let (bodies, mut lowest) = (add_landing(&mut world, vec3(speed, -6.0, 0.0), phase), f32::MAX);
            for _ in 0..10 {
                run(&mut world, 1);
                let [foot, load] = bodies.map(|body| world.body(body).unwrap().position);
                assert_near!(foot.x, load.x, 1e-3);
                lowest = lowest.min(foot.y);
            }
            // Only CCD stops it this deep.
            assert!((0.0..0.15 * FOOT_RADIUS).contains(&lowest), "{speed} m/s, phase {phase}: {lowest}");
        }
    }

    fn a_foot_that_slides_passes_through_no_kerb(backend) {
        for (kerb, phase) in [0.06, 0.12, 0.2].into_iter().flat_map(|kerb| PHASES.map(|phase| (kerb, phase))) {
            let mut world = restless(backend, G);
            let [foot, _] = add_landing(&mut world, vec3(6.0, -6.0, 0.0), phase);
            add(&mut world, BodyDesc::fixed(Shape::cuboid(0.002, 0.2, 1.0)).position([kerb, 0.2, 0.0]));
            for _ in 0..5 {
                run(&mut world, 1);
                let at = world.body(foot).unwrap().position;
                assert!(at.x < kerb && at.y > 0.0, "kerb at {kerb} m, phase {phase}: {at}");
            }
        }
    }
}
