//! Gears, against closed forms, and the GPU against the CPU.

use crate::support::*;
use std::f32::consts::TAU;
use tumble3d::JointAxis::{AboutX, X};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// A disc about Y that touches nothing.
pub fn disc(
    world: &mut World,
    base: Option<BodyHandle>,
    at: Vec3,
    radius: f32,
    mass: f32,
) -> (BodyHandle, JointHandle) {
    let body = add(world, BodyDesc::dynamic(ghost(Shape::cylinder(radius, 0.05))).mass(mass).position(at));
    (body, world.add_joint(base, body, JointDesc::hinge(at, Vec3::Y)).unwrap())
}

pub fn ghost(shape: Shape) -> ColliderDesc {
    let mut collider = ColliderDesc::new(shape);
    collider.mask = 0;
    collider
}

/// A cube on a slider along Y.
fn rack(world: &mut World, base: Option<BodyHandle>, at: Vec3, mass: f32) -> (BodyHandle, JointHandle) {
    let body = add(world, BodyDesc::dynamic(ghost(Shape::cuboid(0.2, 0.2, 0.2))).mass(mass).position(at));
    (body, world.add_joint(base, body, JointDesc::slider(at, Vec3::Y)).unwrap())
}

fn spin(world: &World, body: BodyHandle) -> f32 {
    world.body(body).unwrap().angular_velocity.y
}

fn twist(world: &World, body: BodyHandle, steps: u32, torque: f32) -> World {
    let mut world = world.copy_to(world.backend()).unwrap();
    for _ in 0..steps {
        world.apply_torque(body, Vec3::Y * torque).and_then(|()| world.step()).unwrap();
    }
    world
}

/// Gear trains on the world, on a free housing, on a welded one and behind a kinematic crank. Some drive racks.
pub fn machines(world: &mut World, count: u32) {
    for i in 0..count {
        let at = vec3(4.0 * (i % 6) as f32, 20.0, 4.0 * (i / 6) as f32);
        let block = BodyDesc::dynamic(ghost(Shape::cuboid(0.5, 0.3, 0.4))).mass(30.0).position(at);
        let base = (i % 4 == 1 || i % 4 == 2).then(|| add(world, block.clone().angular_velocity([0.3, 0.2, 0.5])));
        if let Some(base) = base.filter(|_| i % 4 == 2) {
            let half = add(world, block.position(at - Vec3::Y));
            world.add_joint(half, base, JointDesc::weld(at)).unwrap();
            world.add_joint(None, half, JointDesc::ball(at + Vec3::Z)).unwrap();
        }
        let (crank, mut last) = disc(world, base, at, 0.3, 4.0);
        if i % 4 == 3 {
            world
                .set_kind(crank, BodyKind::Kinematic)
                .and_then(|()| world.set_angular_velocity(crank, 3.0 * Vec3::Y))
                .unwrap();
        } else {
            world.set_motor(last, AboutX, Motor::velocity(8.0, 5.0)).unwrap();
        }
        for (stage, ratio) in [(1.0, -0.5), (2.0, -1.5)] {
            let next = disc(world, base, at + vec3(0.6 * stage, 0.0, 0.0), 0.3, 5.0).1;
            world.set_gear(std::mem::replace(&mut last, next), next, GearDesc::new(ratio)).unwrap();
        }
        if i % 3 == 0 {
            let rail = rack(world, base, at + Vec3::Z, 1.0).1;
            world.set_gear(last, rail, GearDesc::new(0.05)).unwrap();
        }
    }
}

on_both! {
    fn a_torque_speeds_up_both_wheels_as_one_inertia(backend) {
        for ratio in [-2.0, 0.1, -10.0] {
            let mut world = weightless(backend);
            let (first, a) = disc(&mut world, None, Vec3::ZERO, 0.4, 10.0);
            let (second, b) = disc(&mut world, None, Vec3::X, 0.2, 3.0);
            world.set_gear(a, b, GearDesc::new(ratio)).unwrap();
            let world = twist(&world, first, 60, 2.0);
            let inertias = [0.5 * 10.0 * 0.16, 0.5 * 3.0 * 0.04];
            let expected = 2.0 / (inertias[0] + ratio * ratio * inertias[1]);
            assert_near!(spin(&world, first), expected, 2e-3 * expected);
            assert_near!(spin(&world, second), ratio * expected, 2e-3 * (ratio * expected).abs());
            let forces = world.gear_state(a, b).unwrap().forces;
            assert_near!(forces[1], inertias[1] * ratio * expected, 0.01 * forces[1].abs());
            assert_near!(forces[0], inertias[0] * expected - 2.0, 0.01);
        }
    }

    fn a_falling_rack_spins_its_pinion(backend) {
        for pinion_first in [true, false] {
            let mut world = World::on(backend);
            let (pinion, shaft) = disc(&mut world, None, Vec3::ZERO, 0.3, 20.0);
            let (weight, rail) = rack(&mut world, None, Vec3::X, 5.0);
            let (first, second, ratio) = if pinion_first { (shaft, rail, 0.1) } else { (rail, shaft, 10.0) };
            world.set_gear(first, second, GearDesc::new(ratio)).unwrap();
            run(&mut world, 60);
            let speed = -G * 5.0 / (5.0 + 0.5 * 20.0 * 0.09 / 0.01);
            assert_near!(world.body(weight).unwrap().linear_velocity.y, speed, 2e-3);
            assert_near!(spin(&world, pinion), speed / 0.1, 2e-2);
            assert_near!(world.joint_state(rail).unwrap().position(X), 0.5 * speed, 2e-3);
        }
    }

    fn a_free_gearbox_keeps_its_angular_momentum(backend) {
        let mut world = weightless(backend);
        let housing = add(&mut world, BodyDesc::dynamic(ghost(Shape::cuboid(0.6, 0.3, 0.4))).mass(8.0));
        let [(first, a), (second, b)] = [-0.3, 0.4].map(|x| disc(&mut world, Some(housing), x * Vec3::X, 0.3, 6.0));
        world.set_gear(a, b, GearDesc::new(2.0)).and_then(|()| world.set_motor(a, AboutX, Motor::velocity(5.0, 10.0))).unwrap();
        run(&mut world, 90);
        let [own, first, second] = [housing, first, second].map(|body| spin(&world, body));
        assert!(own < -1.0, "{own}");
        assert_near!(first - own, 5.0, 0.01);
        assert_near!(second - own, 10.0, 0.02);
        // Each disc alone has about 1 kg·m²/s.
        assert_near!(momentum(&world).1, Vec3::ZERO, 0.01);
    }

    fn teeth_stay_in_mesh_over_thousands_of_turns(backend) {
        let mut world = weightless(backend);
        let (first, a) = disc(&mut world, None, Vec3::ZERO, 0.3, 4.0);
        let (second, b) = disc(&mut world, None, Vec3::X, 0.3, 4.0);
        // Over half a turn in each step, with a brake on the other side.
        world.set_gear(a, b, GearDesc::new(-3.0)).and_then(|()| world.set_motor(a, AboutX, Motor::velocity(300.0, 2000.0))).unwrap();
        world.set_motor(b, AboutX, Motor::velocity(0.0, 1.0)).unwrap();
        let phases = [300, 600].map(|steps| {
            run(&mut world, steps);
            let [own, other] = [first, second].map(|body| world.body(body).unwrap().rotation).map(|it| 2.0 * it.y.atan2(it.w));
            (3.0 * own + other + 0.5 * TAU).rem_euclid(TAU) - 0.5 * TAU
        });
        assert_near!(spin(&world, second), -900.0, 1.0);
        // At this speed a rotation falls 0.12 rad/s behind its spin, and the correction that makes that up needs 3.4 mrad.
        assert_near!(phases[0], 0.0, 5e-3);
        assert_near!(phases[1], phases[0], 1e-4);
    }

    fn a_braked_winch_holds_its_load_and_sleeps_and_wakes_as_one(backend) {
        let mut world = World::on(backend);
        let (drum, shaft) = disc(&mut world, None, Vec3::ZERO, 0.3, 20.0);
        let (weight, rail) = rack(&mut world, None, Vec3::X, 50.0);
        world.set_gear(shaft, rail, GearDesc::new(0.2)).and_then(|()| world.set_motor(shaft, AboutX, Motor::velocity(0.0, 500.0))).unwrap();
        run(&mut world, 120);
        assert!(world.body(weight).unwrap().asleep && world.body(drum).unwrap().asleep);
        assert_near!(world.body(weight).unwrap().position.y, 0.0, 1e-3);
        assert_near!(world.gear_state(shaft, rail).unwrap().forces[1], 50.0 * G, 2.0);
        world.set_motor(shaft, AboutX, Motor::velocity(1.0, 500.0)).unwrap();
        run(&mut world, 1);
        assert!(!world.body(weight).unwrap().asleep);
        run(&mut world, 30);
        assert_near!(world.body(weight).unwrap().linear_velocity.y, 0.2, 1e-3);
    }

    fn a_kinematic_crank_wakes_and_drives_a_wheel_however_slowly(backend) {
        let mut world = weightless(backend);
        let [(crank, a), (wheel, b)] = [0.0, 1.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
        world.set_kind(crank, BodyKind::Kinematic).and_then(|()| world.set_gear(a, b, GearDesc::new(-2.0))).unwrap();
        run(&mut world, 90);
        assert!(world.body(wheel).unwrap().asleep);
        world.set_angular_velocity(crank, 0.005 * Vec3::Y).unwrap();
        run(&mut world, 180);
        assert_near!(spin(&world, wheel), -0.01, 1e-4);
    }

    fn a_weld_under_the_gearbox_bears_its_reaction(backend) {
        let mut world = weightless(backend);
        let housing = add(&mut world, BodyDesc::dynamic(ghost(Shape::cuboid(0.5, 0.5, 0.5))));
        let weld = world.add_joint(None, housing, JointDesc::weld(Vec3::ZERO)).unwrap();
        let (input, a) = disc(&mut world, Some(housing), Vec3::ZERO, 0.3, 4.0);
        let (_, b) = disc(&mut world, None, Vec3::X, 0.3, 4.0);
        world.set_gear(a, b, GearDesc::new(0.5)).and_then(|()| world.set_motor(b, AboutX, Motor::velocity(0.0, 100.0))).unwrap();
        let world = twist(&world, input, 30, 3.0);
        assert_near!(world.joint_state(weld).unwrap().torque, -3.0 * Vec3::Y, 0.03);
        assert_near!(world.joint_state(b).unwrap().torque, -6.0 * Vec3::Y, 0.06);
    }

    fn a_weld_that_holds_a_wheel_is_a_shear_pin(backend) {
        for (torque, is_first) in [(3.0, true), (3.0, false), (6.0, true)] {
            let mut world = weightless(backend);
            let [(held, a), (driven, b)] = [0.0, 1.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
            let pin = world.add_joint(None, held, JointDesc::weld(Vec3::ZERO).breaks_at(1e9, 10.0)).unwrap();
            let (first, second, ratio) = if is_first { (a, b, 2.0) } else { (b, a, 0.5) };
            world.set_gear(first, second, GearDesc::new(ratio)).unwrap();
            let state = twist(&world, driven, 30, torque).joint_state(pin).unwrap();
            assert_eq!(state.is_broken, torque > 5.0);
            assert!(state.is_broken || state.torque.distance(-2.0 * torque * Vec3::Y) < 0.06, "{state:?}");
        }
    }

    fn bodies_that_are_welded_to_a_kinematic_one_move_with_it(backend) {
        let mut world = weightless(backend);
        let carrier = BodyDesc::kinematic(ghost(Shape::sphere(0.1)));
        let crank = add(&mut world, carrier.clone().angular_velocity(10.0 * Vec3::Y));
        let [(welded, a), (wheel, b)] = [0.0, 1.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
        world.add_joint(crank, welded, JointDesc::weld(Vec3::ZERO)).unwrap();
        world.set_gear(a, b, GearDesc::new(1.0)).unwrap();

        let platform = Some(add(&mut world, carrier.linear_velocity(5.0 * Vec3::Y)));
        let (pinion, shaft) = disc(&mut world, platform, 2.0 * Vec3::Z, 0.3, 4.0);
        let (bar, rail) = rack(&mut world, platform, 3.0 * Vec3::Z, 1.0);
        world.set_gear(shaft, rail, GearDesc::new(0.1)).unwrap();
        world.add_joint(platform, bar, JointDesc::weld(3.0 * Vec3::Z)).unwrap();
        run(&mut world, 60);
        assert_near!(spin(&world, wheel), 10.0, 0.01);
        assert_near!(spin(&world, pinion), 0.0, 0.01);
    }

    fn a_load_whose_mass_keeps_changing_does_not_creep(backend) {
        let mut world = World::on(backend);
        let (_, shaft) = disc(&mut world, None, Vec3::ZERO, 0.3, 20.0);
        let (weight, rail) = rack(&mut world, None, Vec3::X, 50.0);
        world.set_gear(shaft, rail, GearDesc::new(0.2)).and_then(|()| world.set_motor(shaft, AboutX, Motor::velocity(0.0, 500.0))).unwrap();
        for step in 0..240 {
            world.set_mass(weight, Mass::Total(50.0 + (step % 2) as f32)).and_then(|()| world.step()).unwrap();
        }
        let turned = world.joint_state(shaft).unwrap().position(AboutX);
        assert_near!(world.body(weight).unwrap().position.y, 0.2 * turned, 1e-3);
    }

    fn it_ends_with_none_with_a_joint_or_with_a_break(backend) {
        for way in 0..4 {
            let mut world = World::on(backend);
            let (drum, shaft) = disc(&mut world, None, Vec3::ZERO, 0.3, 20.0);
            let (weight, rail) = rack(&mut world, None, Vec3::X, 5.0);
            world.set_gear(shaft, rail, GearDesc::new(0.2)).and_then(|()| world.set_motor(shaft, AboutX, Motor::velocity(0.0, 500.0))).unwrap();
            run(&mut world, 120);
            assert!(world.body(weight).unwrap().asleep);
            match way {
                0 => world.set_gear(rail, shaft, None),
                1 => world.remove_joint(shaft),
                2 => world.remove_body(drum),
                _ => world.set_joint(shaft, world.joint(shaft).unwrap().clone().breaks_at(1.0, 1e9)),
            }
            .unwrap();
            run(&mut world, 31);
            assert_near!(world.body(weight).unwrap().linear_velocity.y, -G * 30.5 * STEP, G * STEP);
            assert_eq!(world.gears().count(), usize::from(way == 3));
            assert_eq!(world.gear_state(shaft, rail).ok().map(|state| state.forces), (way == 3).then_some([0.0; 2]));
        }
    }

    fn a_wheel_that_is_turned_by_hand_goes_gently_back_into_mesh(backend) {
        let mut world = weightless(backend);
        let [(_, a), (wheel, b)] = [0.0, 1.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
        world.set_gear(a, b, GearDesc::new(1.0)).and_then(|()| world.set_motor(a, AboutX, Motor::velocity(0.0, 1e3))).unwrap();
        run(&mut world, 2);
        world.set_rotation(wheel, glam::Quat::from_rotation_y(0.5)).unwrap();
        for _ in 0..60 {
            run(&mut world, 1);
            assert!(spin(&world, wheel).abs() < 1.2, "{}", spin(&world, wheel));
        }
        assert_near!(world.joint_state(b).unwrap().position(AboutX), 0.0, 1e-3);
    }

    fn a_restored_or_copied_world_goes_on_with_the_same_bits(backend) {
        let mut world = World::on(backend);
        machines(&mut world, 8);
        run(&mut world, 10);
        // A free slot, and a gear that has not had a step.
        let gears: Vec<_> = world.gears().collect();
        world.set_gear(gears[0].0, gears[0].1, None).and_then(|()| world.set_gear(gears[1].0, gears[1].1, GearDesc::new(3.0))).unwrap();
        let bytes = world.to_bytes().unwrap();
        let mut worlds = [World::from_bytes(&bytes, backend).unwrap(), world.copy_to(backend).unwrap(), world];
        let ends = worlds.each_mut().map(|world| {
            world.set_gear(gears[0].0, gears[0].1, gears[0].2).and_then(|()| world.set_gear(gears[2].0, gears[2].1, GearDesc::new(1.0))).unwrap();
            run(world, 10);
            world.to_bytes().unwrap()
        });
        assert!(bytes[8] == 2 && ends[0] == ends[2] && ends[1] == ends[2]);
    }

    fn bad_input_is_refused_and_changes_nothing(backend) {
        let mut world = weightless(backend);
        let [(body, a), (_, b), (_, gone)] = [0.0, 1.0, 2.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
        let ball = world.add_joint(None, body, JointDesc::ball(Vec3::ZERO)).unwrap();
        world.remove_joint(gone).and_then(|()| world.set_gear(a, b, GearDesc::new(2.0))).unwrap();
        let ratios = [0.0, f32::NAN, f32::INFINITY, -2e4, 1e-5].map(|ratio| (b, ratio, "ratio"));
        for (second, ratio, cause) in ratios.into_iter().chain([(a, 1.0, "twice"), (ball, 1.0, "3 axes unlocked")]) {
            let message = world.set_gear(a, second, GearDesc::new(ratio)).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        assert_eq!(world.set_gear(a, gone, GearDesc::new(1.0)), Err(Error::StaleJoint(gone)));
        assert!(world.gear_state(b, a).is_err() && world.gears().eq([(a, b, GearDesc::new(2.0))]));
    }
}

#[test]
fn a_world_with_no_gear_is_saved_in_version_1() {
    let mut world = weightless(&Backend::cpu());
    let [(_, a), (_, b)] = [0.0, 1.0].map(|x| disc(&mut world, None, x * Vec3::X, 0.3, 4.0));
    for (gear, version) in [(None, 1), (Some(GearDesc::new(1.0)), 2), (None, 1)] {
        world.set_gear(a, b, gear).unwrap();
        assert_eq!(world.to_bytes().unwrap()[8], version);
    }
}

#[test]
fn threads_change_no_bit_and_other_solvers_leave_gears_to_the_default_one() {
    let [one, three, exact] = [(1, None), (3, None), (1, Some(lcp::Method::Dantzig))].map(|(count, solver)| {
        let mut world = World::on(&threads(count));
        world.set_settings(Settings::default().solver(solver)).unwrap();
        machines(&mut world, 120);
        run(&mut world, 10);
        world
    });
    assert_eq!(one.state_hash(), three.state_hash());
    // The exact solver still moves the kinematic cranks, and rounds them otherwise.
    for body in one.handles() {
        assert_near!(exact.body(twin(body)).unwrap().rotation, one.body(body).unwrap().rotation, 1e-5);
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = World::on(gpu);
    machines(&mut world, 36);
    crate::cross_checks::failure_of(&mut world, &mut (), |(), _| Ok(()), 40)
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    let (right, wrong) = ("vec2f(-gear_rows_mut[slot].ratio, 1.0)", "vec2f(-gear_rows_mut[slot].ratio, 1.01)");
    assert!(cross_check(&gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap()).is_some());
}
