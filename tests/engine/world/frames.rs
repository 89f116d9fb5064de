//! What a game does in each frame: the clock, the budget, watched bodies and debug lines.

use crate::support::*;
use std::time::Duration;
use tumble3d::glam::Vec3;
use tumble3d::render::Overlays;
use tumble3d::{Backend, BodyDesc, Budget, Clock, Observation, Settings, Watch, WheelDesc, World};

#[test]
fn the_clock_loses_no_time_over_uneven_frames() {
    let (mut clock, mut rng, settings) = (Clock::new(), fastrand::Rng::with_seed(1), Settings::default());
    let (mut passed, mut steps) = (Duration::ZERO, 0);
    for _ in 0..100_000 {
        let frame = Duration::from_micros(rng.u64(0..50_000));
        (passed, steps) = (passed + frame, steps + clock.advance(frame, &settings));
        let shown = (f64::from(steps) + f64::from(clock.blend())) * f64::from(settings.time_step);
        assert!((0.0..=1.0).contains(&clock.blend()) && (shown - passed.as_secs_f64()).abs() < 1e-6);
    }
    assert_eq!(clock.skipped(), 0);
}

#[test]
fn the_clock_caps_catch_up_and_owes_nothing_after() {
    let (mut clock, settings) = (Clock::new().max_steps(3), Settings::default().time_step(0.125));
    assert_eq!((clock.advance(Duration::from_secs(10), &settings), clock.skipped()), (3, 77));
    assert_eq!(clock.advance(Duration::ZERO, &settings), 0);
    assert_eq!(clock.advance(Duration::MAX, &settings), 3);
    for time_step in [0.0, -1.0, f32::NAN] {
        assert_eq!(clock.advance(Duration::from_secs(1), &settings.time_step(time_step)), 0);
    }
    assert_eq!(clock.advance(Duration::from_millis(250), &settings), 2);
}

/// Steps with a simulated time for each substep, and returns each step's substep count.
fn run_within(
    world: &mut World,
    budget: &mut Budget,
    steps: u32,
    micros: impl Fn(u32) -> u32,
    check: impl Fn(&World),
) -> Vec<u32> {
    let step = |step| {
        let substeps = world.settings().substeps;
        run(world, 1);
        check(world);
        budget.adjust(world, Duration::from_micros(micros(step).into()) * substeps).unwrap();
        substeps
    };
    (0..steps).map(step).collect()
}

#[test]
fn the_budget_settles_ignores_spikes_and_keeps_its_bounds() {
    let mut world = World::on(&Backend::cpu());
    let mut budget = Budget::new(Duration::from_millis(5)).substeps(12..=18).unwrap();
    let spiky = run_within(&mut world, &mut budget, 300, |step| if step % 7 == 0 { 50_000 } else { 100 }, |_| {});
    assert!(spiky[40..].iter().all(|&substeps| substeps == 18));
    // A budget of 5 ms fits 15.2 substeps of 0.33 ms.
    let loaded = run_within(&mut world, &mut budget, 300, |_| 330, |_| {});
    assert!(loaded[80..].iter().all(|&substeps| substeps == 15) && budget.can_be_met());
    #[expect(clippy::reversed_empty_ranges)]
    for bad in [0..=5, 9..=8, 5..=1001] {
        assert!(budget.clone().substeps(bad.clone()).unwrap_err().to_string().contains(&format!("{bad:?}")));
    }
}

/// Waits, and returns the observation of the latest step.
fn caught_up(world: &World) -> Observation {
    world.wait().unwrap();
    world.latest().filter(|latest| latest.step() == world.stats().steps).unwrap()
}

on_both! {
    fn the_budget_neither_fells_a_wall_nor_makes_it_jump(backend) {
        let mut world = scene(backend, "wall:20");
        run(&mut world, 200);
        let (rested, mut budget) = (world.bodies().unwrap(), Budget::new(Duration::from_millis(5)));
        let stands = |world: &World| {
            for ((_, now), (_, rested)) in world.bodies().unwrap().iter().zip(&rested) {
                // With half the substeps the sag is four times as large: 53 mm instead of 13.
                assert_near!(now.position, rested.position, 0.055);
                assert!(now.position.y < rested.position.y + 0.002 && now.linear_velocity.length() < 0.15, "{now:?}");
            }
        };
        let down = run_within(&mut world, &mut budget, 260, |_| 1000, stands);
        assert_eq!((world.settings().substeps, budget.can_be_met()), (10, false));
        let up = run_within(&mut world, &mut budget, 260, |_| 100, stands);
        assert_eq!((world.settings().substeps, budget.can_be_met()), (20, true));
        assert!([down, up].concat().windows(20).all(|span| span[0].abs_diff(span[19]) <= 1));
    }

    fn watched_bodies_arrive_without_a_wait(backend) {
        let mut world = scene(backend, "drop:5");
        let bodies: Vec<_> = world.handles().collect();
        assert_eq!(world.latest(), None);
        world.watch(Watch::Bodies(vec![bodies[4], bodies[1], bodies[2], bodies[4]])).unwrap();
        run(&mut world, 10);
        eventually(|| {
            let Some(latest) = world.latest() else { return false };
            assert_near!(latest.body(bodies[4]).unwrap().linear_velocity.y, -G * STEP * latest.step() as f32, 1e-3);
            latest.step() == 10
        });
        assert!(world.stats().waits == 0 && world.stats().bytes_read_back <= 1024);
        let expected = [1, 2, 4].map(|i| (bodies[i], world.body(bodies[i]).unwrap()));
        assert_eq!(world.latest().unwrap().bodies().collect::<Vec<_>>(), expected);

        // A new body in a reused slot must not be mistaken for the watched one.
        world.remove_body(bodies[2]).unwrap();
        let newcomer = add(&mut world, BodyDesc::dynamic(cube()).position(9.0 * Vec3::X));
        run(&mut world, 1);
        assert_eq!((caught_up(&world).body(bodies[2]), caught_up(&world).body(newcomer)), (None, None));
        assert!(world.watch(Watch::Bodies(vec![bodies[2]])).is_err());
        world.remove_body(bodies[1]).unwrap();
        world.remove_body(bodies[4]).unwrap();
        run(&mut world, 1);
        assert_eq!(caught_up(&world).bodies().len(), 0);
    }

    fn everything_can_be_watched_however_the_slots_lie(backend) {
        let mut world = scene(backend, "pile:700");
        world.watch(Watch::Everything).unwrap();
        for stride in [100, 2] {
            let leaving: Vec<_> = world.handles().step_by(stride).collect();
            leaving.into_iter().for_each(|body| world.remove_body(body).unwrap());
            run(&mut world, 2);
            assert_eq!(caught_up(&world).bodies().collect::<Vec<_>>(), world.bodies().unwrap());
        }
    }

    fn scattered_watched_bodies_leave_out_the_widest_gaps(backend) {
        let mut world = weightless(backend);
        let bodies = world.add_bodies((0..3000).map(|i| BodyDesc::dynamic(ball(0.1)).position(i as f32 * Vec3::X))).unwrap();
        let watched: Vec<_> = bodies[..600].iter().step_by(2).chain(bodies.last()).copied().collect();
        world.watch(Watch::Bodies(watched.clone())).unwrap();
        run(&mut world, 1);
        let expected: Vec<_> = watched.iter().map(|&body| (body, world.body(body).unwrap())).collect();
        assert_eq!(caught_up(&world).bodies().collect::<Vec<_>>(), expected);
        assert!(world.stats().bytes_read_back <= 600 * 80 + 1024);
    }

    fn an_empty_watch_still_gives_a_view_of_the_static_bodies(backend) {
        let mut world = grounded(backend, 0.6);
        world.watch(Watch::Bodies(Vec::new())).unwrap();
        run(&mut world, 1);
        assert_eq!(caught_up(&world).bodies().len(), 0);
        let down = tumble3d::query::Ray::new(Vec3::Y, Vec3::NEG_Y, 2.0);
        assert_eq!(world.query_latest().unwrap().cast_ray(down, &Default::default()).unwrap().unwrap().distance, 1.0);
    }

    fn a_watched_vehicle_s_wheels_arrive_without_a_wait(backend) {
        let mut world = grounded(backend, 0.6);
        let wheels = |count: i8| (0..count).map(|i| WheelDesc::new([f32::from(i) - 1.0, -0.5, 0.0], 0.3));
        let cars = [0.0, 5.0].map(|x| add(&mut world, BodyDesc::dynamic(cube()).wheels(wheels(2)).position([x, 1.0, 0.0])));
        world.watch(Watch::Bodies(vec![cars[1]])).unwrap();
        for count in [2, 3] {
            world.set_wheels(cars[1], wheels(count)).unwrap();
            run(&mut world, 3);
            world.wait().unwrap();
            let (waits, latest) = (world.stats().waits, world.latest_wheel_states(cars[1]).unwrap());
            assert_eq!((world.stats().waits, world.latest_wheel_states(cars[0])), (waits, None));
            assert!(latest.len() == count as usize && latest.iter().all(|wheel| wheel.force.y > 0.0));
            assert_eq!(latest, world.wheel_states(cars[1]).unwrap());
        }
    }

    fn debug_lines_show_contacts_bounds_and_velocities(backend) {
        let mut world = grounded(backend, 0.0);
        add(&mut world, BodyDesc::dynamic(cube()).position(0.5 * Vec3::Y).linear_velocity(6.0 * Vec3::X));
        run(&mut world, 10);
        let lines = |overlays| -> Vec<_> {
            world.debug_lines(overlays).unwrap().into_iter().map(|line| line.map(|end| end.position)).collect()
        };
        assert!(lines(Overlays::default()).is_empty());
        let middle = Vec3::X + 0.5 * Vec3::Y;
        let [[from, to]] = lines(Overlays::default().velocities())[..] else { panic!("one body moves") };
        assert_near!(from, middle, 1e-3);
        assert_near!(to, middle + 0.6 * Vec3::X, 1e-3);
        let contacts = lines(Overlays::default().contacts());
        assert_eq!(contacts.len(), 4);
        for [from, to] in contacts {
            assert_near!((from - middle).abs(), Vec3::splat(0.5), 1e-3);
            assert_near!((to - from).normalize(), Vec3::Y, 1e-3);
        }
        let edges: Vec<_> = lines(Overlays::default().bounds()).iter().map(|[from, to]| from.distance(*to)).collect();
        // The cube's AABB includes its margin, and one step's travel along X.
        assert_near!(edges[12..].iter().sum::<f32>(), 12.0 * 1.03 + 4.0 * 0.1, 1e-2);
    }
}
