//! Worlds that are stepped by a solver other than the default.

use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::lcp::{MAX_DIRECT_ROWS, Method, Options};
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{Backend, BodyDesc, BodyKind, Error, JointAxis, JointDesc, Limit, Motor, Shape, Spring, World};

fn choose(mut world: World, method: Method) -> World {
    world.set_settings(world.settings().solver(method).sleep(false)).unwrap();
    world
}

/// Runs a test with each solver, on a world with ground of this friction.
fn with_each(friction: f32, test: impl Fn(&mut World)) {
    for &method in Method::ALL {
        println!("{method}");
        test(&mut choose(grounded(&Backend::cpu(), friction), method));
    }
}

fn measures(name: &str, method: Method, steps: u32) -> tumble3d::scenes::Measures {
    let mut world = choose(scene(&Backend::cpu(), name), method);
    let mut meter = Meter::new(&Scene::named(name).unwrap(), steps.into());
    for _ in 0..steps {
        world.step().unwrap();
        meter.record_world(&world).unwrap();
    }
    meter.measures()
}

#[test]
fn a_column_stands_without_sag_and_bears_its_weight() {
    for &method in Method::ALL {
        let mut world = choose(scene(&Backend::cpu(), "column:5"), method);
        run(&mut world, 120);
        for (i, (_, state)) in world.bodies().unwrap().into_iter().skip(1).enumerate() {
            assert_near!(state.position.y, 0.5 + i as f32, 1e-4);
            assert_near!(state.linear_velocity, Vec3::ZERO, 1e-4);
        }
        for (i, contact) in world.contacts().unwrap().iter().enumerate() {
            let weight = (5 - i) as f32 * 1000.0 * G;
            assert_near!(contact.points.iter().map(|point| point.force).sum::<f32>(), weight, 1e-3 * weight);
            assert_near!(contact.impulse, weight * STEP, 1e-3 * weight * STEP);
        }
    }
}

#[test]
fn a_direct_solver_bears_a_million_times_the_mass() {
    for method in [Method::Lemke, Method::Dantzig] {
        let measures = measures("mass:1000000", method, 600);
        assert!(measures.sag < 1e-4 && measures.drift < 1e-4 && measures.unrest < 1e-4, "{method}: {measures:?}");
    }
}

#[test]
fn more_iterations_buy_accuracy() {
    for method in [Method::GaussSeidel, Method::Jacobi, Method::ConjugateGradient] {
        let residual = |iterations| {
            let mut world = choose(scene(&Backend::cpu(), "column:5"), method);
            world.set_settings(world.settings().solver_options(Options::default().iterations(iterations))).unwrap();
            world.step().unwrap();
            world.diagnose().unwrap().residual
        };
        assert!(residual(2) > 0.01 && residual(1000) < 0.01 * residual(2), "{method}");
    }
}

#[test]
fn a_cube_slides_as_far_as_its_friction_lets_it_in_any_direction() {
    with_each(0.5, |world| {
        let direction = vec3(0.6, 0.0, 0.8);
        let cube = add(
            world,
            BodyDesc::dynamic(cube().friction(0.5)).position([0.0, 0.5, 0.0]).linear_velocity(direction * 5.0),
        );
        run(world, 90);
        // Each step moves at its final speed, which shortens the slide by half a step's travel.
        let way = 25.0 / (2.0 * 0.5 * G) - 0.5 * 5.0 * STEP;
        assert_near!(world.body(cube).unwrap().position, direction * way + Vec3::Y * 0.5, 2e-3);
    });
}

#[test]
fn a_cube_holds_on_a_slope_up_to_its_angle_of_friction() {
    for (slope, slides) in [(0.48f32, false), (0.52, true)] {
        with_each(0.5, |world| {
            world.set_settings(world.settings().gravity(vec3(0.6 * slope, -1.0, 0.8 * slope) * G)).unwrap();
            let cube = add(world, BodyDesc::dynamic(cube().friction(0.5)).position([0.0, 0.5, 0.0]));
            run(world, 60);
            let speed = if slides { (slope - 0.5) * G } else { 0.0 };
            assert_near!(world.body(cube).unwrap().linear_velocity.length(), speed, 1e-3);
        });
    }
}

#[test]
fn a_sliding_ball_ends_up_rolling_and_a_belt_carries_a_cube() {
    with_each(0.5, |world| {
        let ball = add(world, BodyDesc::dynamic(ball(0.5)).position([0.0, 0.5, 0.0]).linear_velocity([7.0, 0.0, 0.0]));
        add(world, BodyDesc::fixed(cube().surface_velocity([0.1, 0.0, 0.0])).position([0.0, 0.5, 5.0]));
        let cargo = add(world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.1, 0.1)).position([0.0, 1.1, 5.0]));
        run(world, 60);
        assert_near!(world.body(ball).unwrap().linear_velocity.x, 5.0, 1e-3);
        assert_near!(world.body(cargo).unwrap().linear_velocity, Vec3::X * 0.1, 1e-4);
    });
}

#[test]
fn a_ball_bounces_to_the_square_of_its_restitution() {
    with_each(0.5, |world| {
        let ball = add(world, BodyDesc::dynamic(ball(0.5).restitution(0.8)).position([0.0, 2.5, 0.0]));
        run(world, 45);
        let heights = (0..40).map(|_| {
            world.step().unwrap();
            world.body(ball).unwrap().position.y
        });
        assert_near!(heights.fold(0.0, f32::max) - 0.5, 2.0 * 0.64, 0.03);
    });
}

#[test]
fn a_hit_has_its_whole_impulse_and_friction_wherever_in_a_step_it_falls() {
    for (gap, is_jointed) in [(0.01, false), (0.05, false), (0.09, false), (0.052, true), (0.098, true)] {
        with_each(0.1, |world| {
            world.set_settings(world.settings().gravity(Vec3::ZERO)).unwrap();
            let body = BodyDesc::dynamic(ball(0.5).friction(0.1).contact_events(50.0)).mass(10.0);
            let ball = add(world, body.position([0.0, 0.5 + gap, 0.0]).linear_velocity([7.0, -6.0, 0.0]));
            if is_jointed {
                world.add_joint(None, ball, JointDesc::free(Vec3::Y * 0.5).lock([JointAxis::Z]).collide(true)).unwrap();
            }
            world.step().unwrap();
            assert_near!(world.take_events().contacts()[0].impulse, 10.0 * 6.0, 1e-3);
            assert_near!(world.body(ball).unwrap().linear_velocity, Vec3::X * (7.0 - 0.1 * 6.0), 1e-4);
        });
    }
}

#[test]
fn a_kinematic_body_pushes_and_a_press_leaves_the_world_finite() {
    with_each(0.0, |world| {
        let pusher = BodyDesc::new(BodyKind::Kinematic)
            .collider(cube())
            .position([-1.0, 0.5, 0.0])
            .linear_velocity([1.0, 0.0, 0.0]);
        let pusher = add(world, pusher);
        let pushed = add(world, BodyDesc::dynamic(cube()).position([0.0, 0.5, 0.0]));
        add(world, BodyDesc::fixed(cube()).position([1.5, 0.5, 0.0]));
        run(world, 24);
        assert_near!(world.body(pushed).unwrap().position, vec3(0.4, 0.5, 0.0), 1e-3);
        run(world, 18);
        assert_near!(world.body(pusher).unwrap().position.x, -0.3, 1e-4);
        assert_near!(world.body(pushed).unwrap().position, vec3(0.6, 0.5, 0.0), 0.11);
        assert_eq!(world.diagnose().unwrap().conflicts, [pushed]);
    });
}

#[test]
fn a_pendulum_has_its_period_and_its_joint_reports_its_load() {
    with_each(0.5, |world| {
        let start = Quat::from_rotation_z(0.05) * Vec3::NEG_Y + Vec3::Y * 3.0;
        let bob = add(world, BodyDesc::dynamic(ball(0.05)).mass(2.0).position(start));
        let joint = world.add_joint(None, bob, JointDesc::ball([0.0, 3.0, 0.0])).unwrap();
        run(world, 150);
        let frequency = (G / (1.0 + 0.4 * 0.05 * 0.05)).sqrt();
        assert_near!(world.body(bob).unwrap().position.x, 0.05 * (frequency * 150.0 * STEP).cos(), 5e-4);
        let state = world.joint_state(joint).unwrap();
        assert_near!(state.force.length(), 2.0 * G, 0.1);
        assert!(state.gap < 1e-5);
    });
}

#[test]
fn motors_limits_springs_and_breaking_follow_their_closed_forms() {
    with_each(0.5, |world| {
        let mut hang = |x: f32, joint: &dyn Fn(Vec3) -> JointDesc| {
            let at = vec3(x, 5.0, 0.0);
            let body = add(world, BodyDesc::dynamic(ball(0.5)).mass(10.0).position(at));
            (body, world.add_joint(None, body, joint(at)).unwrap())
        };
        let slider = |at| JointDesc::slider(at, Vec3::Y);
        let (stopped, _) = hang(0.0, &|at| slider(at).limit(JointAxis::X, Limit::new(-0.3, 0.1)));
        let (raised, _) = hang(2.0, &|at| {
            slider(at).limit(JointAxis::X, Limit::new(-0.1, 0.2)).motor(JointAxis::X, Motor::velocity(1.0, 500.0))
        });
        let (sprung, _) =
            hang(4.0, &|at| slider(at).motor(JointAxis::X, Motor::position(0.0, Spring::new(1000.0, 200.0))));
        let (tuned, _) =
            hang(6.0, &|at| slider(at).motor(JointAxis::X, Motor::position(0.0, Spring::frequency(2.0, 1.0))));
        let (turned, _) =
            hang(8.0, &|at| JointDesc::hinge(at, Vec3::Z).motor(JointAxis::AboutX, Motor::velocity(100.0, 2.0)));
        let (_, weak) = hang(10.0, &|at| JointDesc::ball(at).breaks_at(90.0, f32::INFINITY));
        let (_, strong) = hang(12.0, &|at| JointDesc::ball(at).breaks_at(110.0, f32::INFINITY));
        let (roped, _) = hang(14.0, &|at| JointDesc::rope(at + Vec3::Y, at, 1.5));
        run(world, 120);
        let drop = |body| 5.0 - world.body(body).unwrap().position.y;
        assert_near!(drop(stopped), 0.3, 1e-4);
        assert_near!(drop(raised), -0.2, 1e-4);
        assert_near!(drop(sprung), 10.0 * G / 1000.0, 1e-4);
        assert_near!(drop(tuned), G / (2.0 * std::f32::consts::TAU).powi(2), 1e-4);
        assert_near!(drop(roped), 0.5, 1e-4);
        // The ball's inertia is 1 kg·m².
        assert_near!(world.body(turned).unwrap().angular_velocity.z, 2.0 * 2.0, 1e-3);
        assert_eq!([weak, strong].map(|joint| world.joint_state(joint).unwrap().is_broken), [true, false]);
    });
}

#[test]
fn every_kind_of_joint_moves_as_with_the_default_solver() {
    for kind in 0..JOINT_KINDS {
        let mut rng = Rng::with_seed(kind.into());
        let mut world = World::on(&Backend::cpu());
        let bodies = [Vec3::ZERO, Vec3::X * 0.5].map(|at| add(&mut world, lopsided(&mut rng, at)));
        world.add_joint(bodies[0], bodies[1], passive_joint(&mut rng, kind, Vec3::X * 0.25)).unwrap();
        let mut copies: Vec<_> =
            Method::ALL.iter().map(|&method| choose(world.copy_to(&Backend::cpu()).unwrap(), method)).collect();
        run(&mut world, 20);
        for copy in &mut copies {
            println!("kind {kind}, {:?}", copy.settings().solver);
            run(copy, 20);
            for body in bodies {
                let (exact, usual) = (copy.body(body).unwrap(), world.body(body).unwrap());
                assert_near!(exact.position, usual.position, 0.01);
                assert_near!(exact.rotation, usual.rotation, 0.05);
            }
        }
    }
}

#[test]
fn a_heavy_chain_keeps_its_joints_shut() {
    for method in [Method::Lemke, Method::Dantzig] {
        let measures = measures("heavychain:6", method, 120);
        assert!(measures.gap < 1e-3, "{method}: {measures:?}");
    }
}

#[test]
fn a_loop_of_hinges_swings_although_its_rows_are_redundant() {
    with_each(0.5, |world| {
        let tilt = Quat::from_rotation_y(0.7);
        let at = |x: f32, y: f32| tilt * vec3(x, y, 0.0) + Vec3::Y * 5.0;
        let [left, bar, right] = [(-0.5, -0.5), (0.0, -1.0), (0.5, -0.5)]
            .map(|(x, y)| add(world, BodyDesc::dynamic(ball(0.2)).position(at(x, y))));
        for (first, second, x, y) in [
            (None, left, -0.5, 0.0),
            (Some(left), bar, -0.5, -1.0),
            (Some(bar), right, 0.5, -1.0),
            (None, right, 0.5, 0.0),
        ] {
            world.add_joint(first, second, JointDesc::hinge(at(x, y), tilt * Vec3::Z)).unwrap();
        }
        world.set_linear_velocity(bar, tilt * Vec3::X).unwrap();
        world.step().unwrap();
        let before = energy(world);
        run(world, 25);
        assert!(world.body(bar).unwrap().position.distance(at(0.0, -1.0)) > 0.15);
        assert_near!(energy(world), before, 0.2);
    });
}

#[test]
fn a_pile_comes_to_rest_and_sleeps_with_the_same_bits_on_any_threads() {
    for &method in Method::ALL {
        let hashes = [1, 3].map(|count| {
            let mut world = scene(&threads(count), "pile:12");
            world.set_settings(world.settings().solver(method)).unwrap();
            run(&mut world, 420);
            assert_eq!(world.stats().awake, 0, "{method}");
            assert!(world.diagnose().unwrap().deepest_overlap < 2e-3, "{method}");
            world.state_hash().unwrap()
        });
        assert_eq!(hashes[0], hashes[1]);
    }
}

#[test]
fn a_car_drives_as_with_the_default_solver() {
    let mut usual = grounded(&Backend::cpu(), 1.0);
    let car = add(&mut usual, tumble3d::scenes::car().position([0.0, 1.0, 0.0]).linear_velocity([0.0, 0.0, 3.0]));
    let mut exact = choose(usual.copy_to(&Backend::cpu()).unwrap(), Method::Dantzig);
    run(&mut usual, 60);
    run(&mut exact, 60);
    assert_eq!(exact.body(car).unwrap().position, usual.body(car).unwrap().position);
}

#[test]
fn a_direct_solver_refuses_a_large_island_and_nothing_is_lost() {
    let [mut refused, untouched] = [(); 2].map(|()| scene(&Backend::cpu(), "wall:20"));
    refused = choose(refused, Method::Lemke);
    let before = refused.state_hash().unwrap();
    let error = refused.step().unwrap_err();
    assert!(matches!(error, Error::TooManyRows { limit: MAX_DIRECT_ROWS, .. }));
    assert!(error.to_string().contains("gauss-seidel"), "{error}");
    assert_eq!((refused.state_hash().unwrap(), refused.stats().steps), (before, 0));
    let hashes = [refused, untouched].map(|mut world| {
        world.set_settings(world.settings().solver(None).sleep(false)).unwrap();
        run(&mut world, 5);
        world.state_hash().unwrap()
    });
    assert_eq!(hashes[0], hashes[1]);

    // More than `MAX_DIRECT_ROWS` rows are fine if they are spread over several islands.
    let mut apart = choose(scene(&Backend::cpu(), "walls:3"), Method::Dantzig);
    assert!(apart.problem().unwrap().rows() > MAX_DIRECT_ROWS);
    apart.step().unwrap();
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_refuses_a_solver_that_is_for_the_cpu() {
    let mut world = World::on(&gpu());
    let error = world.set_settings(world.settings().solver(Method::Dantzig)).unwrap_err();
    assert!(error.to_string().contains("dantzig runs only on the CPU"), "{error}");
    assert_eq!(world.settings().solver, None);
    let copy = choose(World::on(&Backend::cpu()), Method::Jacobi).copy_to(&gpu());
    assert!(matches!(copy, Err(Error::CpuOnly { .. })));
}
