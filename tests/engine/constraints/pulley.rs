//! Pulleys and winches, against closed forms, and the GPU against the CPU.

use super::gear::{disc, ghost};
use crate::support::*;
use tumble3d::JointAxis::{AboutX, Distance};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// A ball on a rope of up to 20 m, which runs up to a sheave on `base`.
fn load(world: &mut World, base: Option<BodyHandle>, sheave: Vec3, at: Vec3, mass: f32) -> (BodyHandle, JointHandle) {
    let body = add(world, BodyDesc::dynamic(ghost(Shape::sphere(0.2))).mass(mass).position(at));
    (body, world.add_joint(base, body, JointDesc::rope(sheave, at + 0.2 * (sheave - at).normalize(), 20.0)).unwrap())
}

/// Two loads that hang 5 m under their sheaves.
fn pulley(
    world: &mut World,
    base: Option<BodyHandle>,
    masses: [f32; 2],
    advantage: f32,
) -> [(BodyHandle, JointHandle); 2] {
    let loads = [0, 1].map(|i| load(world, base, vec3(i as f32, 5.0, 0.0), vec3(i as f32, 0.0, 0.0), masses[i]));
    world.set_gear(loads[0].1, loads[1].1, GearDesc::pulley(advantage)).unwrap();
    loads
}

fn rise(world: &World, body: BodyHandle) -> f32 {
    world.body(body).unwrap().linear_velocity.y
}

/// Pulleys and winches with swinging loads, on the world and on a swinging or a welded beam. Some start slack.
pub fn cranes(world: &mut World, count: u32) {
    for i in 0..count {
        let at = vec3(4.0 * i as f32, 30.0, -10.0);
        let beam = (i % 3 != 0).then(|| {
            let beam = add(world, BodyDesc::dynamic(ghost(Shape::cuboid(1.0, 0.2, 0.2))).mass(40.0).position(at));
            world
                .add_joint(None, beam, if i % 3 == 1 { JointDesc::ball(at + Vec3::Y) } else { JointDesc::weld(at) })
                .unwrap();
            beam
        });
        let (body, rope) = load(world, beam, at + Vec3::X, at + vec3(1.5, -3.0, 0.5), 10.0);
        world.set_linear_velocity(body, Vec3::Y * (i / 4 % 2) as f32).unwrap();
        if i % 2 == 0 {
            let other = load(world, beam, at - Vec3::X, at + vec3(-1.0, -3.0, -1.0), 4.0).1;
            world.set_gear(other, rope, GearDesc::pulley(2.0)).unwrap();
        } else {
            let drum = disc(world, beam, at, 0.3, 20.0).1;
            world.set_motor(drum, AboutX, Motor::velocity(2.0, 100.0)).unwrap();
            world.set_gear(rope, drum, GearDesc::new(-4.0)).unwrap();
        }
    }
}

on_both! {
    fn atwoods_machine_accelerates_as_its_masses_and_its_advantage_say(backend) {
        for (masses @ [first, second], advantage) in [([1.0, 3.0], 1.0), ([70.0, 60.0], 1.0), ([10.0, 15.0], 2.0), ([10.0, 100.0], 4.0)] {
            let mut world = World::on(backend);
            let [(a, left), (b, right)] = pulley(&mut world, None, masses, advantage);
            run(&mut world, 30);
            let acceleration = G * (second / advantage - first) / (first + second / (advantage * advantage));
            assert_near!(rise(&world, a), 0.5 * acceleration, 0.005);
            assert_near!(rise(&world, b), -0.5 * acceleration / advantage, 0.005);
            let (state, tension) = (world.gear_state(left, right).unwrap(), first * (G + acceleration));
            assert_near!(state.forces[0], -tension, 0.002 * tension);
            assert_near!(state.forces[1], -advantage * tension, 0.002 * advantage * tension);
            assert!((0.0..0.001).contains(&state.error), "{state:?}");
        }
    }

    fn a_line_goes_slack_and_pulls_again_at_its_old_length(backend) {
        let mut world = weightless(backend);
        let [(a, left), (b, right)] = pulley(&mut world, None, [2.0, 6.0], 1.0);
        world.set_linear_velocity(a, Vec3::Y).unwrap();
        run(&mut world, 30);
        assert_eq!((rise(&world, a), rise(&world, b)), (1.0, 0.0));
        assert_near!(world.gear_state(left, right).unwrap().error, -0.5, 0.002);
        world.set_linear_velocity(a, -2.0 * Vec3::Y).unwrap();
        run(&mut world, 14);
        assert_eq!(rise(&world, b), 0.0);
        run(&mut world, 16);
        // The jerk keeps the momentum along the line, and adds no energy.
        assert_near!(6.0 * rise(&world, b) - 2.0 * rise(&world, a), 4.0, 0.01);
        assert!(rise(&world, b) > 0.499 && energy(&world) < 0.5 * 4.0, "{} {}", rise(&world, a), rise(&world, b));
    }

    fn a_swinging_atwoods_machine_keeps_its_length_and_its_energy(backend) {
        let mut world = World::on(backend);
        let (_, left) = load(&mut world, None, vec3(0.0, 5.0, 0.0), vec3(-3.0, 3.0, 0.0), 1.0);
        let (_, right) = load(&mut world, None, vec3(2.0, 5.0, 0.0), vec3(2.0, 0.0, 0.0), 1.2);
        world.set_gear(left, right, GearDesc::pulley(1.0)).unwrap();
        let length = |world: &World| [left, right].map(|rope| world.joint_state(rope).unwrap().position(Distance)).iter().sum::<f32>();
        let (start, line) = (energy(&world), length(&world));
        for _ in 0..300 {
            run(&mut world, 1);
            assert_near!(length(&world), line, 0.001);
            assert_near!(energy(&world), start, 0.02 * G * 1.6);
        }
    }

    fn a_winch_lifts_its_load_but_cannot_push_it(backend) {
        for (is_first, hand) in [(true, 1.0), (true, -1.0), (false, 1.0), (false, -1.0)] {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(Shape::Plane).position(Vec3::Y * -0.5));
            let body = add(&mut world, BodyDesc::dynamic(cube()).mass(50.0));
            let rope = world.add_joint(None, body, JointDesc::rope(5.0 * Vec3::Y, 0.5 * Vec3::Y, 20.0)).unwrap();
            let drum = disc(&mut world, None, vec3(3.0, 5.0, 0.0), 0.25, 20.0).1;
            let (first, second, ratio) = if is_first { (drum, rope, 0.25) } else { (rope, drum, 4.0) };
            world.set_gear(first, second, GearDesc::new(hand * ratio)).unwrap();
            for (speed, steps, height, torque) in [(-4.0, 60, 1.0, 0.25 * 50.0 * G), (4.0, 120, 0.0, 0.0), (-4.0, 90, 0.5, 0.25 * 50.0 * G)] {
                world.set_motor(drum, AboutX, Motor::velocity(hand * speed, 1e4)).unwrap();
                run(&mut world, steps);
                assert_near!(world.body(body).unwrap().position.y, height, 0.02);
                assert_near!(world.gear_state(first, second).unwrap().forces[usize::from(!is_first)], hand * torque, 0.02 * torque);
            }
        }
    }

    fn a_ropes_own_limit_stops_the_line_and_the_loads_sleep_until_it_is_cut(backend) {
        let mut world = World::on(backend);
        let [(a, left), (b, _)] = pulley(&mut world, None, [4.0, 5.0], 1.0);
        world.set_joint(left, world.joint(left).unwrap().clone().limit(Distance, Limit::new(4.3, 20.0))).unwrap();
        run(&mut world, 400);
        let state = world.body(b).unwrap();
        assert!(state.asleep && (state.position.y + 0.5).abs() < 0.002, "{state:?}");
        world.remove_body(a).unwrap();
        run(&mut world, 30);
        assert_near!(rise(&world, b), -0.5 * G, 0.01);
    }

    fn the_weld_of_a_beam_bears_the_pull_on_both_sheaves(backend) {
        let mut world = World::on(backend);
        let beam = add(&mut world, BodyDesc::dynamic(ghost(Shape::cuboid(1.0, 0.1, 0.1))).mass(2.0).position(5.0 * Vec3::Y));
        let weld = world.add_joint(None, beam, JointDesc::weld(5.0 * Vec3::Y)).unwrap();
        pulley(&mut world, Some(beam), [10.0, 20.0], 2.0);
        run(&mut world, 20);
        let state = world.joint_state(weld).unwrap();
        assert_near!(state.force, 32.0 * G * Vec3::Y, 0.1);
        assert_near!(state.torque, 20.0 * G * Vec3::Z, 0.1);
    }

    fn a_load_that_is_pulled_into_its_sheave_stays_finite(backend) {
        let mut world = World::on(backend);
        let [(a, _), (b, _)] = pulley(&mut world, None, [1.0, 5.0], 1.0);
        let start = energy(&world);
        for _ in 0..300 {
            run(&mut world, 1);
            assert!(energy(&world) < start + 1.0 && world.body(b).unwrap().position.y > -4.9);
        }
        assert_eq!(world.body(a).unwrap().fault, None);
    }

    fn a_snapshot_keeps_the_slack(backend) {
        let mut world = World::on(backend);
        cranes(&mut world, 8);
        run(&mut world, 4);
        assert!(world.gears().any(|(first, second, _)| world.gear_state(first, second).unwrap().forces == [0.0; 2]));
        let mut loaded = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        [&mut world, &mut loaded].into_iter().for_each(|world| run(world, 20));
        assert_eq!(world.to_bytes().unwrap(), loaded.to_bytes().unwrap());
    }
}

#[test]
fn a_rod_and_two_ropes_that_would_push_each_other_are_refused() {
    let mut world = weightless(&Backend::cpu());
    let [(body, left), (_, right)] = pulley(&mut world, None, [1.0; 2], 1.0);
    for (desc, cause) in
        [(GearDesc::new(1.0), "negative"), (GearDesc::pulley(-2.0), "negative"), (GearDesc::pulley(0.0), "ratio")]
    {
        let message = world.set_gear(left, right, desc).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let rod = world.add_joint(None, body, JointDesc::distance(Vec3::Y, Vec3::ZERO, 1.0)).unwrap();
    assert!(world.set_gear(rod, right, GearDesc::pulley(1.0)).unwrap_err().to_string().contains("or a rope"));
    assert!(world.gears().eq([(left, right, GearDesc::new(-1.0))]));
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = World::on(gpu);
    cranes(&mut world, 24);
    crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 40)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    let wrong = gpu().edit_shaders(|wgsl| wgsl.replace(".sign * wanted < 0.0", ".sign * wanted < -HUGE")).unwrap();
    assert!(cross_check(&wrong).is_some());
}
