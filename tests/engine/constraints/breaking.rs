//! A breakable joint or weld passes on no more than it breaks at, so what hits it carries on.

use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

const CAR: f32 = 1200.0;
/// Speeds in m/s, each with the fraction of a step at which the hit lands.
const HITS: [(f32, f32); 4] = [(20.0, 0.1), (20.0, 0.95), (5.0, 0.5), (60.0, 0.3)];

/// Adds a car whose front reaches `x` in the third step.
fn add_car(world: &mut World, x: f32, (speed, phase): (f32, f32)) -> BodyHandle {
    let car = BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(2.0, 0.25, 0.9)).friction(0.0)).mass(CAR);
    add(world, car.position([x - 2.0 - speed * STEP * (2.0 + phase), 0.5, 0.0]).linear_velocity(speed * Vec3::X))
}

/// Adds a 5 kg post of 1 m, whose near face is at `x`.
fn add_post(world: &mut World, x: f32, z: f32) -> BodyHandle {
    add(world, BodyDesc::dynamic(Shape::cuboid(0.05, 0.5, 0.05)).mass(5.0).position([x + 0.05, 0.5, z]))
}

fn weld_at(x: f32, y: f32, z: f32, strength: f32) -> JointDesc {
    JointDesc::weld([x, y, z]).breaks_at(strength, f32::INFINITY)
}

fn is_broken(world: &World, joint: JointHandle) -> bool {
    world.joint_state(joint).unwrap().is_broken
}

/// Runs the world, in which nothing may gain energy, and returns the car's speed.
fn speed_after(world: &mut World, car: BodyHandle, steps: u32) -> f32 {
    let start = energy(world);
    for _ in 0..steps {
        run(world, 1);
        assert!(energy(world) < 1.001 * start, "{} J became {} J", start, energy(world));
    }
    world.body(car).unwrap().linear_velocity.x
}

/// Builds something of at most 20 kg for a car to hit, and returns the joints that must break.
type Obstacle = fn(&mut World) -> Vec<JointHandle>;

const OBSTACLES: [(&str, Obstacle); 6] = [
    ("a welded post", |world| {
        let post = add_post(world, 0.0, 0.0);
        vec![world.add_joint(None, post, weld_at(0.05, 0.0, 0.0, 500.0)).unwrap()]
    }),
    ("a post on a ball joint", |world| {
        let post = add_post(world, 0.0, 0.0);
        vec![world.add_joint(None, post, JointDesc::ball([0.05, 0.5, 0.0]).breaks_at(500.0, f32::INFINITY)).unwrap()]
    }),
    ("a post in an articulation", |world| {
        let [post, other] = [0.0, 2.0].map(|z| add_post(world, 0.0, z));
        world.add_joint(post, other, JointDesc::ball([0.05, 0.5, 1.0])).unwrap();
        vec![world.add_joint(None, post, JointDesc::ball([0.05, 0.5, 0.0]).breaks_at(500.0, f32::INFINITY)).unwrap()]
    }),
    ("a post behind two loose ones", |world| {
        let [_, _, post] = [0.0, 0.1, 0.2].map(|x| add_post(world, x, 0.0));
        vec![world.add_joint(None, post, weld_at(0.25, 0.0, 0.0, 2000.0)).unwrap()]
    }),
    ("a gate on a welded post", |world| {
        let [gate, post] = [0.0, 1.2].map(|z| add_post(world, 0.0, z));
        world.add_joint(post, gate, JointDesc::hinge([0.05, 0.5, 0.6], Vec3::Z)).unwrap();
        vec![world.add_joint(None, post, weld_at(0.05, 0.0, 1.2, 500.0)).unwrap()]
    }),
    ("a rigid frame on three weak feet", |world| {
        let places = [-1.2, 0.0, 1.2];
        let posts = places.map(|z| add_post(world, 0.0, z));
        posts.windows(2).for_each(|it| _ = world.add_joint(it[0], it[1], JointDesc::weld(Vec3::Y)).unwrap());
        (0..3).map(|i| world.add_joint(None, posts[i], weld_at(0.05, 0.0, places[i], 500.0)).unwrap()).collect()
    }),
];

fn assert_carries_on(new_world: impl Fn() -> World) {
    for ((name, build), hit) in OBSTACLES.into_iter().flat_map(|obstacle| HITS.map(|hit| (obstacle, hit))) {
        let mut world = new_world();
        let (joints, car) = (build(&mut world), add_car(&mut world, 0.0, hit));
        let speed = speed_after(&mut world, car, 8);
        assert!(speed > 0.975 * hit.0, "{name} at {hit:?}: the car goes on at {speed}");
        assert!(joints.into_iter().all(|joint| is_broken(&world, joint)), "{name} at {hit:?}");
    }
}

#[test]
fn a_car_carries_on_with_each_lcp_solver() {
    for &method in lcp::Method::ALL {
        println!("{method}");
        assert_carries_on(|| {
            let mut world = weightless(&Backend::cpu());
            world.set_settings(world.settings().solver(method)).unwrap();
            world
        });
    }
}

on_both! {
    fn a_car_carries_on_through_what_it_breaks(backend) {
        assert_carries_on(|| weightless(backend));
    }

    fn a_strong_weld_takes_its_own_impulse_from_the_car(backend) {
        for (hit, share) in HITS.into_iter().flat_map(|hit| [0.1, 0.3, 1.5].map(|share| (hit, share))) {
            let mut world = weightless(backend);
            let (post, car) = (add_post(&mut world, 0.0, 0.0), add_car(&mut world, 0.0, hit));
            let weld = world.add_joint(None, post, weld_at(0.05, 0.0, 0.0, share * CAR * hit.0 / STEP)).unwrap();
            let lost = 1.0 - speed_after(&mut world, car, 8) / hit.0;
            // Ballast takes up to half as much again. A late hit goes on in the next step, which has its own budget.
            let range = if share > 1.0 { 0.99..1.01 } else { share..share * if hit.1 < 0.4 { 1.5 } else { 2.5 } };
            assert!(range.contains(&lost) && is_broken(&world, weld) == (share < 1.0), "{share} at {hit:?}: {lost}");
        }
    }

    fn a_break_reports_the_force_that_was_passed_on(backend) {
        let mut world = weightless(backend);
        let (weld, _) = (OBSTACLES[0].1(&mut world), add_car(&mut world, 0.0, HITS[0]));
        run(&mut world, 5);
        world.wait().unwrap();
        let events = world.take_events();
        assert_eq!(events.breaks().iter().map(|event| event.joint).collect::<Vec<_>>(), weld);
        assert_near!(events.breaks()[0].force.length(), 500.0, 1.0);
    }

    fn a_blast_or_a_kinematic_ram_takes_a_welded_post_with_it(backend) {
        for cause in 0..3 {
            let mut world = weightless(backend);
            let post = add_post(&mut world, 0.0, 0.0);
            let weld = world.add_joint(None, post, weld_at(0.05, 0.5, 0.0, 600.0)).unwrap();
            let ram = BodyDesc::kinematic(Shape::cuboid(0.5, 0.5, 0.04)).position([-0.55, 0.5, 0.0]).linear_velocity(Vec3::X * 8.0);
            // Debris that creeps against the post changes nothing.
            let debris = BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(0.02, 0.02, 0.1)).friction(0.0)).mass(100.0);
            add(&mut world, debris.position([0.05, 0.5, 0.15]).linear_velocity(Vec3::NEG_Z * 0.01));
            match cause {
                0 => world.apply_impulse(post, Vec3::X * 50.0).unwrap(),
                1 => world.apply_force(post, Vec3::X * 50.0 / STEP).unwrap(),
                _ => _ = add(&mut world, ram),
            }
            run(&mut world, 4);
            // The weld takes 10 of the 50 N·s.
            assert!(is_broken(&world, weld), "cause {cause}");
            assert_near!(world.body(post).unwrap().linear_velocity.x, 8.0, if cause < 2 { 0.02 } else { 1.0 });
        }
    }

    fn a_body_swings_on_through_a_cone_or_a_stiff_spring_that_breaks(backend) {
        let ball = JointDesc::ball(Vec3::ZERO);
        let stiff = Motor::position(0.0, Spring::frequency(100.0, 1.0));
        for joint in [ball.limit(JointAxis::Cone, Limit::at_most(0.1)), JointDesc::hinge(Vec3::ZERO, Vec3::Z).motor(JointAxis::AboutX, stiff)] {
            let mut world = weightless(backend);
            let body = add(&mut world, BodyDesc::dynamic(cube()).mass(600.0).angular_velocity(Vec3::Z * 5.0));
            let joint = world.add_joint(None, body, joint.breaks_at(f32::INFINITY, 600.0)).unwrap();
            run(&mut world, 5);
            assert!(is_broken(&world, joint));
            assert_near!(world.body(body).unwrap().angular_velocity.z, 5.0 - 600.0 * STEP / 100.0, 0.005);
        }
    }

    fn a_falling_mast_keeps_its_speed_when_its_arm_breaks_on_a_ledge(backend) {
        let mut world = weightless(backend);
        let falling = |half: Vec3, mass: f32, x: f32| {
            BodyDesc::dynamic(Shape::Cuboid { half_extents: half }).mass(mass).position([x, 0.5, 0.0]).linear_velocity(Vec3::NEG_Y * 10.0)
        };
        let [mast, arm] = [falling(vec3(0.2, 2.0, 0.2), 500.0, 0.0), falling(vec3(0.5, 0.05, 0.05), 5.0, 0.75)].map(|it| add(&mut world, it));
        let weld = world.add_joint(mast, arm, weld_at(0.25, 0.5, 0.0, 3000.0)).unwrap();
        add(&mut world, BodyDesc::fixed(cube()).position([0.9, -0.5, 0.0]));
        assert_near!(speed_after(&mut world, mast, 8), 0.0, 0.1);
        assert!(is_broken(&world, weld) && world.body(mast).unwrap().linear_velocity.y < -9.7);
    }

    fn a_ball_goes_through_the_building_which_then_comes_down(backend) {
        for has_ball in [false, true] {
            let (mut world, scene) = (World::on(backend), scenes::Scene::named("demolition:120").unwrap());
            let bodies = scene.add_to(&mut world).unwrap();
            let height = |world: &World| bodies[2..].iter().map(|&part| world.body(part).unwrap().position.y).sum::<f32>();
            let start = height(&world);
            if !has_ball {
                world.remove_body(bodies[1]).unwrap();
                run(&mut world, 60);
                assert!(world.joints().all(|weld| !is_broken(&world, weld)) && world.stats().awake == 0);
                assert_near!(height(&world), start, 0.01);
                continue;
            }
            run(&mut world, 360);
            assert!(world.body(bodies[1]).unwrap().position.x > 20.0, "{:?}", world.body(bodies[1]));
            assert!(height(&world) < 0.4 * start, "{} of {start}", height(&world));
        }
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let strong: Obstacle = |world| {
        let post = add_post(world, 0.0, 0.0);
        vec![world.add_joint(None, post, weld_at(0.05, 0.0, 0.0, 3e5)).unwrap()]
    };
    OBSTACLES.map(|it| it.1).into_iter().chain([strong]).find_map(|build| {
        let mut world = weightless(gpu);
        build(&mut world);
        add_car(&mut world, 0.0, HITS[0]);
        crate::cross_checks::failure_in_any_step(&mut world, 5)
    })
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for (right, wrong) in [("(is_joint || is_pushing)", "is_joint"), ("BALLAST * breaking_impulse", "0.0")] {
        let wrong = gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap();
        assert!(cross_check(&wrong).is_some(), "{right}");
    }
}
