//! A world's rigid LCP, and what a step reports about its constraints.

use crate::support::*;
use tumble3d::glam::Vec3;
use tumble3d::lcp::{Bounds, Method, Options, Status};
use tumble3d::{Backend, BodyDesc, JointDesc, World};

fn assert_sandwich_is_reported_and_still(mut world: World) {
    let cube = world.handles().nth(1).unwrap();
    for steps in [1, 59, 240] {
        run(&mut world, steps);
        let (diagnosis, state) = (world.diagnose().unwrap(), world.body(cube).unwrap());
        assert_eq!(diagnosis.conflicts, [cube]);
        assert!(diagnosis.residual > 0.5 || steps < 240, "{diagnosis:?}");
        assert_near!(diagnosis.deepest_overlap, 0.05, 1e-4);
        assert_near!(state.position, Vec3::Y, 1e-4);
        assert_near!(state.rotation, Default::default(), 1e-4);
    }
    assert_near!(world.body(cube).unwrap().linear_velocity, Vec3::ZERO, 1e-5);
}

on_both! {
    fn resting_forces_are_within_a_hundredth_of_the_exact_ones(backend) {
        for name in ["column:10", "mass:100"] {
            let mut world = scene(backend, name);
            world.set_settings(world.settings().sleep(false)).unwrap();
            run(&mut world, 240);
            let (problem, bodies) = world.problem_with_bodies().unwrap();
            let exact = problem.solve(Method::Dantzig, &Options::default()).unwrap();
            assert_eq!(exact.status, Status::Converged);
            let contacts = world.contacts().unwrap();
            assert_eq!(contacts.len(), world.handles().count() - 1);
            for contact in contacts {
                let is_own = |&row: &usize| bodies[row] == contact.bodies.map(Some) && problem.bounds()[row] == Bounds::NON_NEGATIVE;
                let force = (0..problem.rows()).filter(is_own).map(|row| exact.impulses[row]).sum::<f64>() as f32 / STEP;
                assert_near!(contact.points.iter().map(|point| point.force).sum::<f32>(), force, 0.01 * force);
            }
        }
    }

    fn a_sandwiched_cube_is_reported_and_stays_still(backend) {
        for sleep in [true, false] {
            let mut world = scene(backend, "sandwich:1");
            world.set_settings(world.settings().sleep(sleep)).unwrap();
            world.step().unwrap();
            assert!(world.diagnose().unwrap().residual > 0.5);
            assert_sandwich_is_reported_and_still(world);
        }
    }

    fn a_squeeze_is_no_conflict_and_comes_apart(backend) {
        let mut world = scene(backend, "squeeze:1");
        let diagnosis = world.diagnose().unwrap();
        assert_near!(diagnosis.deepest_overlap, 0.05, 1e-6);
        assert!(diagnosis.conflicts.is_empty() && diagnosis.residual > 0.5, "{diagnosis:?}");
        run(&mut world, 60);
        let diagnosis = world.diagnose().unwrap();
        assert!(diagnosis.deepest_overlap < 1e-3 && diagnosis.conflicts.is_empty() && diagnosis.residual < 0.01, "{diagnosis:?}");
    }

    fn the_residual_is_high_in_a_hit_and_low_at_rest(backend) {
        let [mut world, mut undisturbed] = [(); 2].map(|()| {
            let mut world = scene(backend, "mass:100");
            world.set_settings(world.settings().sleep(false)).unwrap();
            world
        });
        world.step().unwrap();
        let first = world.diagnose().unwrap().residual;
        run(&mut world, 119);
        let last = world.diagnose().unwrap();
        assert!(last.residual < 0.01 && first > 10.0 * last.residual && last.conflicts.is_empty(), "{first}, {last:?}");
        run(&mut undisturbed, 120);
        assert_eq!(world.state_hash().unwrap(), undisturbed.state_hash().unwrap());
        // A step's contacts report the gaps from the start of that step.
        world.step().unwrap();
        let deepest = world.contacts().unwrap().iter().flat_map(|it| &it.points).map(|it| -it.gap).fold(0.0, f32::max);
        assert_near!(last.deepest_overlap, deepest, 1e-6);
    }

    fn only_the_bodies_in_each_conflict_are_named(backend) {
        let mut world = scene(backend, "sandwich:3");
        let mut expected: Vec<_> = world.handles().skip(1).take(3).collect();
        // This ball rests on the row, and so is in the row's island.
        add(&mut world, BodyDesc::dynamic(ball(0.2)).position([0.0, 1.7, 0.0]));
        for (x, reach) in [(10.0, 0.9), (20.0, 1.1)] {
            let at = Vec3::X * x;
            let body = add(&mut world, BodyDesc::dynamic(ball(0.2)).position(at));
            for side in [Vec3::X, Vec3::NEG_X] {
                world.add_joint(None, body, JointDesc::rope(at + side, at, reach)).unwrap();
            }
            expected.extend((reach < 1.0).then_some(body));
        }
        run(&mut world, 5);
        assert_eq!(world.diagnose().unwrap().conflicts, expected);
    }

    fn the_problem_has_sleeping_bodies_and_joints(backend) {
        let mut world = scene(backend, "column:2");
        let lamp = add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(3.0).position([5.0, 2.0, 0.0]));
        world.add_joint(None, lamp, JointDesc::ball([5.0, 3.0, 0.0])).unwrap();
        run(&mut world, 120);
        world.wait().unwrap();
        assert_eq!(world.stats().awake, 0);
        let (problem, bodies) = world.problem_with_bodies().unwrap();
        assert_eq!((problem.rows(), bodies[15]), (2 * 7 + 3, [None, Some(lamp)]));
        let impulse = problem.solve(Method::Lemke, &Options::default()).unwrap().impulses[15] as f32;
        assert_near!(impulse, 3.0 * G * STEP, 0.01);
    }
}

#[test]
fn every_solver_reports_the_sandwiched_cube_and_keeps_it_still() {
    for &method in Method::ALL {
        println!("{method}");
        let mut world = scene(&Backend::cpu(), "sandwich:1");
        for sleep in [true, false] {
            world.set_settings(world.settings().solver(method).sleep(sleep)).unwrap();
            assert_sandwich_is_reported_and_still(world.copy_to(&Backend::cpu()).unwrap());
        }
    }
}

#[test]
fn a_chain_that_is_torn_apart_has_a_conflict_only_if_both_ends_are_held() {
    let (mut world, mut links) = (weightless(&Backend::cpu()), Vec::new());
    for i in 0..4 {
        let link = add(&mut world, BodyDesc::dynamic(ball(0.2)).position([0.0, -0.5 - i as f32, 0.0]));
        world.add_joint(links.last().copied(), link, JointDesc::ball([0.0, -i as f32, 0.0])).unwrap();
        links.push(link);
    }
    world.set_position(links[3], [30.0, -3.5, 0.0]).unwrap();
    assert_eq!(world.diagnose().unwrap().conflicts, []);
    world.add_joint(None, links[3], JointDesc::ball([30.0, -4.0, 0.0])).unwrap();
    assert_eq!(world.diagnose().unwrap().conflicts, links);
}

#[test]
fn a_deep_pile_and_a_stretched_chain_have_no_conflict() {
    for name in ["pile:200", "heavychain:20", "overlap:3", "mass:1000", "mass:100000", "chain:100"] {
        let mut world = scene(&Backend::cpu(), name);
        for _ in 0..9 {
            assert_eq!(world.diagnose().unwrap().conflicts, [], "{name}");
            run(&mut world, 20);
        }
    }
}
