//! Redundant welds share their load, and any of them can break.

use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// Welds a 400 kg platform to four legs, and those to the world. Returns the welds at the top.
fn add_table(world: &mut World, size: f32) -> Vec<JointHandle> {
    let part = |half: Vec3, mass: f32| BodyDesc::dynamic(Shape::Cuboid { half_extents: half * size }).mass(mass);
    let top = add(world, part(vec3(1.0, 0.05, 1.0), 400.0).position(Vec3::Y * 1.05 * size));
    let leg = |(x, z)| {
        let at = |y: f32| vec3(x, y, z) * size;
        let leg = add(world, part(vec3(0.05, 0.5, 0.05), 2.0).position(at(0.5)));
        world.add_joint(None, leg, JointDesc::weld(at(0.0))).unwrap();
        world.add_joint(leg, top, JointDesc::weld(at(1.0))).unwrap()
    };
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)].map(leg).into()
}

/// A weld's first body or the world, its second body and its anchor.
type Weld = (Option<usize>, usize, Vec3);

/// A block of cubes with random masses, of which some neighbours are not welded, on a few feet.
fn random_frame(rng: &mut Rng, [wide, high]: [usize; 2]) -> (Vec<(Vec3, f32)>, Vec<Weld>) {
    let place = |i: usize| vec3((i % wide) as f32, (i / wide / 2) as f32, (i / wide % 2) as f32);
    let parts = (0..2 * wide * high).map(|i| (place(i), between(rng, 1.0, 30.0))).collect();
    let mut welds = vec![(None, 0, -0.5 * Vec3::Y)];
    for i in 1..2 * wide * high {
        let before = [1, wide, 2 * wide].into_iter().filter_map(|back| i.checked_sub(back));
        for (number, other) in before.filter(|&other| place(other).distance(place(i)) == 1.0).enumerate() {
            let (a, b) = if rng.bool() { (other, i) } else { (i, other) };
            welds.extend((number == 0 || rng.f32() < 0.7).then(|| (Some(a), b, place(a).midpoint(place(b)))));
        }
        welds.extend((i < 2 * wide && rng.bool()).then(|| (None, i, place(i) - 0.5 * Vec3::Y)));
    }
    (parts, welds)
}

/// Builds a frame with its welds in a random order, and with random strengths, which choose its trees.
fn add_frame(world: &mut World, rng: &mut Rng, parts: &[(Vec3, f32)], welds: &[Weld]) -> Vec<JointHandle> {
    let part =
        |&(place, mass): &(Vec3, f32)| BodyDesc::dynamic(cube().mask(0)).mass(mass).position(place).can_sleep(false);
    let (bodies, mut order) = (world.add_bodies(parts.iter().map(part)).unwrap(), Vec::from_iter(0..welds.len()));
    rng.shuffle(&mut order);
    let mut handles = vec![None; welds.len()];
    for number in order {
        let ((a, b, anchor), strength) = (welds[number], [1e7, 1e8][rng.usize(..2)]);
        let weld = JointDesc::weld(anchor).breaks_at(strength, strength);
        handles[number] = Some(world.add_joint(a.map(|a| bodies[a]), bodies[b], weld).unwrap());
    }
    handles.into_iter().flatten().collect()
}

on_both! {
    fn four_legs_carry_a_quarter_each_from_the_first_step(backend) {
        for size in [0.1, 1.0, 20.0] {
            let mut world = World::on(backend);
            let welds = add_table(&mut world, size);
            for steps in [1, 60] {
                run(&mut world, steps);
                welds.iter().for_each(|&weld| assert_near!(world.joint_state(weld).unwrap().force, Vec3::Y * 100.0 * G, 1.0));
            }
        }
    }

    fn any_leg_breaks_at_its_share_and_the_others_take_it(backend) {
        for (leg, strength) in (0..4).flat_map(|leg| [(leg, 950.0), (leg, 1010.0)]) {
            let mut world = World::on(backend);
            let welds = add_table(&mut world, 1.0);
            world.set_joint(welds[leg], world.joint(welds[leg]).unwrap().clone().breaks_at(strength, f32::INFINITY)).unwrap();
            run(&mut world, 20);
            let states: Vec<_> = welds.iter().map(|&weld| world.joint_state(weld).unwrap()).collect();
            assert!((0..4).all(|i| states[i].is_broken == (i == leg && strength < 100.0 * G)), "leg {leg}: {states:?}");
            // The platform may rest on the leg that broke.
            let held: f32 = states.iter().filter(|it| !it.is_broken).map(|it| it.force.y).sum();
            assert!((290.0 * G..401.0 * G).contains(&held), "leg {leg}: {held}");
        }
    }

    fn a_weak_weld_breaks_at_once_beside_heavy_loops(backend) {
        let (mut world, mut rng) = (World::on(backend), Rng::with_seed(3));
        let (mut parts, welds) = random_frame(&mut rng, [12, 8]);
        parts.iter_mut().for_each(|part| part.1 *= 100.0);
        let frame = add_frame(&mut world, &mut rng, &parts, &welds);
        let sign = add(&mut world, BodyDesc::dynamic(ball(0.1)).mass(1.0).position([-2.0, 0.0, 0.0]));
        let (_, holder) = world.joint_bodies(frame[5]).unwrap();
        let weld = world.add_joint(holder, sign, JointDesc::weld([-2.0, 0.0, 0.0]).breaks_at(0.9 * G, f32::INFINITY)).unwrap();
        run(&mut world, 1);
        assert!(world.joint_state(weld).unwrap().is_broken);
    }

    fn the_loads_balance_each_part_and_do_not_depend_on_the_trees(backend) {
        for (seed, size) in [(0, [2, 2]), (1, [4, 3]), (2, [3, 6]), (3, [8, 4])] {
            let mut rng = Rng::with_seed(seed);
            let (parts, welds) = random_frame(&mut rng, size);
            let [first, second] = [(); 2].map(|()| {
                let mut world = World::on(backend);
                let handles = add_frame(&mut world, &mut rng, &parts, &welds);
                run(&mut world, 30);
                handles.into_iter().map(|weld| world.joint_state(weld).unwrap()).collect::<Vec<_>>()
            });
            let largest = first.iter().map(|state| state.force.length()).fold(0.0, f32::max);
            let mut sums: Vec<_> = parts.iter().map(|&(_, mass)| (Vec3::NEG_Y * mass * G, Vec3::ZERO)).collect();
            for ((state, other), &(a, b, anchor)) in first.iter().zip(&second).zip(&welds) {
                assert_near!(state.force, other.force, 0.01 * largest);
                assert_near!(state.torque, other.torque, 0.01 * largest);
                for (part, sign) in a.map(|a| (a, -1.0)).into_iter().chain([(b, 1.0)]) {
                    sums[part].0 += state.force * sign;
                    sums[part].1 += (state.torque + (anchor - parts[part].0).cross(state.force)) * sign;
                }
            }
            assert!(sums.iter().all(|(force, torque)| force.length().max(torque.length()) < 1e-3 * largest), "{sums:?}");
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    let cross_check = |gpu: &Backend| {
        let (mut world, mut rng) = (World::on(gpu), Rng::with_seed(7));
        let (parts, welds) = random_frame(&mut rng, [5, 4]);
        add_frame(&mut world, &mut rng, &parts, &welds);
        crate::cross_checks::failure_in_any_step(&mut world, 4)
    };
    assert_eq!(cross_check(&gpu()), None);
    let wrong = gpu().edit_shaders(|wgsl| wgsl.replace("sum += share_totals[other]", "sum = share_totals[other]"));
    assert!(cross_check(&wrong.unwrap()).is_some());
}
