//! How islands get their substeps.

use super::crushing::{add_coins, add_stack};
use crate::support::*;
use std::time::Duration;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

fn counts(world: &World) -> Vec<(u32, usize)> {
    world.wait().unwrap();
    world.stats().substeps()
}

fn awake(backend: &Backend) -> World {
    let mut world = grounded(backend, 0.6);
    world.set_settings(world.settings().sleep(false)).unwrap();
    world
}

/// Every kind of constraint, restitution, turning frames and kinematic bodies.
pub fn every_feature(backend: &Backend) -> [World; 3] {
    let mut worlds = ["medley:15", "ragdolls:2", "crash:detailed"].map(|name| scene(backend, name));
    crate::constraints::gear::machines(&mut worlds[1], 6);
    crate::constraints::path::add_riders(&mut worlds[2]);
    for world in &mut worlds {
        let ball = BodyDesc::dynamic(ball(0.2).restitution(0.8)).position([-30.0, 50.5, 0.0]);
        add(world, ball.linear_velocity(Vec3::NEG_Y * 3.0));
        let table = BodyDesc::kinematic(Shape::cuboid(2.0, 0.1, 2.0)).position([-30.0, 50.0, 0.0]);
        let table = add(world, table.linear_velocity(Vec3::X).angular_velocity(Vec3::Y));
        add(world, BodyDesc::dynamic(cube()).position([-31.0, 50.6, 0.0]));
        let lamp = add(world, BodyDesc::dynamic(cube()).position([-29.0, 48.0, 0.0]));
        world.add_joint(table, lamp, JointDesc::ball([-29.0, 49.9, 0.0])).unwrap();
    }
    worlds
}

/// Stacks on one moving platform, of which the coins need more substeps. Returns the cubes too.
fn platform(backend: &Backend, coins: u32) -> (World, Vec<BodyHandle>) {
    let mut world = awake(backend);
    let slab = BodyDesc::kinematic(Shape::cuboid(4.0, 0.5, 4.0)).position(Vec3::Y).linear_velocity(Vec3::X * 0.02);
    let slab = add(&mut world, slab);
    let mut others = add_stack(&mut world, vec3(2.0, 1.5, 0.0), &cube().shape, 1.0, 4);
    others.extend([slab, add(&mut world, BodyDesc::dynamic(cube()).position([6.0, 1.0, 0.0]))]);
    world.add_joint(slab, others[5], JointDesc::ball([4.0, 1.0, 0.0])).unwrap();
    add_coins(&mut world, Vec3::Y * 1.5, coins);
    (world, others)
}

on_both! {
    fn a_refined_island_steps_as_in_a_world_with_those_substeps(backend) {
        for (mut refined, mut plain) in every_feature(backend).into_iter().zip(every_feature(backend)) {
            refined.set_settings(refined.settings().substeps(5).max_substeps(20)).unwrap();
            plain.set_settings(plain.settings().max_substeps(20)).unwrap();
            for (world, least) in [(&mut refined, 17), (&mut plain, 1)] {
                for body in world.handles().collect::<Vec<_>>() {
                    world.set_min_substeps(body, least).unwrap();
                }
                run(world, 25);
            }
            assert_eq!(counts(&refined).last().unwrap().0, 20);
            // A kinematic body with no joint keeps the world's substeps, and so rounds differently.
            for ((_, own), (_, other)) in refined.bodies().unwrap().into_iter().zip(plain.bodies().unwrap()) {
                assert_near!(own.position, other.position, 1e-4);
                assert_near!(own.angular_velocity, other.angular_velocity, 1e-2);
            }
        }
    }

    fn other_islands_keep_their_substeps_and_their_bits(backend) {
        let [(mut with, others), (mut without, _)] = [20, 0].map(|coins| platform(backend, coins));
        run(&mut with, 20);
        run(&mut without, 20);
        assert_eq!((counts(&with), counts(&without)), (vec![(20, 6), (160, 20)], vec![(20, 6)]));
        for body in others {
            assert_eq!(with.body(body).unwrap(), without.body(twin(body)).unwrap());
        }
        let top = with.body(with.handles().last().unwrap()).unwrap();
        assert_near!(top.position, vec3(0.02 / 3.0, 1.539, 0.0), 0.002);
    }

    fn the_substeps_fall_again_once_the_load_has_gone(backend) {
        let mut world = awake(backend);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.01, 0.15)).position(Vec3::Y * 0.01));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y * 0.52));
        run(&mut world, 10);
        assert_eq!(counts(&world), [(160, 2)]);
        world.remove_body(load).unwrap();
        run(&mut world, 100);
        assert_eq!(counts(&world), [(20, 1)]);
        // A GPU drops the extra passes of a jointed island too.
        let lamp = add(&mut world, BodyDesc::dynamic(cube()).position([5.0, 3.0, 0.0]).min_substeps(160));
        world.add_joint(None, lamp, JointDesc::ball([5.0, 4.0, 0.0])).unwrap();
        run(&mut world, 1);
        assert_eq!(counts(&world), [(20, 1), (160, 1)]);
        world.remove_body(lamp).unwrap();
        run(&mut world, 140);
        assert!(counts(&world) == [(20, 1)] && world.stats().dispatches < 120);
    }

    fn a_change_of_substeps_makes_no_stack_jump(backend) {
        let mut world = awake(backend);
        let column = add_stack(&mut world, Vec3::ZERO, &cube().shape, 1.0, 20);
        run(&mut world, 120);
        for (least, substeps) in [(160, 160), (21, 40), (0, 20)] {
            world.set_min_substeps(column[3], least).unwrap();
            for _ in 0..30 {
                run(&mut world, 1);
                let top = world.body(column[19]).unwrap();
                assert!(top.linear_velocity.y < 0.15 && top.position.y < 19.501, "{substeps}: {top:?}");
            }
            assert_eq!(counts(&world), [(substeps, 20)]);
        }
    }

    fn a_refined_world_repeats_through_copies_and_snapshots(backend) {
        let (mut world, others) = platform(backend, 12);
        world.set_settings(world.settings().max_substeps(100)).unwrap();
        world.set_min_substeps(others[5], 30).unwrap();
        let mut copies = Vec::new();
        for _ in 0..3 {
            run(&mut world, 1);
            copies.iter_mut().for_each(|copy| run(copy, 1));
            copies.extend([world.copy_to(backend), World::from_bytes(&world.to_bytes().unwrap(), backend)].map(Result::unwrap));
        }
        run(&mut world, 3);
        assert_eq!(counts(&world), [(20, 4), (40, 2), (80, 12)]);
        for mut copy in copies {
            run(&mut copy, 3);
            assert!(copy.to_bytes().unwrap() == world.to_bytes().unwrap());
        }
    }

    fn a_kinematic_crank_takes_the_substeps_of_the_wheel_that_it_drives(backend) {
        for (kind, is_first) in [(BodyKind::Static, true), (BodyKind::Kinematic, true), (BodyKind::Kinematic, false)] {
            let mut world = weightless(backend);
            let frame = add(&mut world, BodyDesc::fixed(cube()).position(Vec3::Z * 3.0));
            world.set_kind(frame, kind).unwrap();
            let crank = add(&mut world, BodyDesc::kinematic(cube()).angular_velocity(Vec3::Z * 5.0));
            let wheel = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::X * 3.0).min_substeps(80));
            let [a, b] = if is_first { [crank, frame] } else { [frame, crank] };
            let driver = world.add_joint(a, b, JointDesc::hinge(Vec3::ZERO, Vec3::Z)).unwrap();
            let driven = world.add_joint(None, wheel, JointDesc::hinge(Vec3::X * 3.0, Vec3::Z)).unwrap();
            world.set_gear(driver, driven, GearDesc::new(2.0)).unwrap();
            run(&mut world, 10);
            assert_eq!(counts(&world), [(80, 2)]);
            assert_near!(world.body(wheel).unwrap().angular_velocity.z, if is_first { -10.0 } else { 10.0 }, 0.05);
        }
    }

    fn a_sleeping_stack_wakes_with_its_substeps(backend) {
        let mut world = grounded(backend, 0.6);
        let coins = add_coins(&mut world, Vec3::ZERO, 20);
        run(&mut world, 70);
        assert_eq!(counts(&world), []);
        world.wake(coins[19]).unwrap();
        run(&mut world, 1);
        assert_eq!(counts(&world), [(160, 20)]);
    }
}

#[test]
fn a_budget_bounds_a_refined_island_and_lets_it_go_again() {
    let (mut world, mut budget) = (awake(&Backend::cpu()), Budget::new(Duration::from_millis(5)));
    add_coins(&mut world, Vec3::ZERO, 6);
    let bottom = world.handles().nth(1).unwrap();
    world.set_min_substeps(bottom, 160).unwrap();
    for (micros, substeps, can_be_met) in [(200, 20..=25, true), (600, 10..=10, false), (10, 160..=160, true)] {
        for _ in 0..600 {
            run(&mut world, 1);
            let time = Duration::from_micros(micros) * counts(&world)[0].0;
            budget.adjust(&mut world, time).unwrap();
        }
        assert!(substeps.contains(&counts(&world)[0].0) && budget.can_be_met() == can_be_met, "{:?}", world.settings());
    }
}

#[test]
fn bad_bounds_are_refused() {
    let mut world = awake(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(cube()));
    assert!(world.set_min_substeps(body, 1001).unwrap_err().to_string().contains("minimum substeps"));
    for bad in [0, 1001] {
        let error = world.set_settings(world.settings().max_substeps(bad)).unwrap_err();
        assert!(error.to_string().contains("maximum substeps"));
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_while_islands_merge_and_split() {
    let (mut world, others) = platform(&gpu(), 0);
    let books = add_stack(&mut world, vec3(-2.0, 1.5, 0.0), &Shape::cuboid(0.3, 0.01, 0.3), 0.02, 8);
    add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.2, 0.2, 0.2)).mass(40.0).position([-2.0, 1.86, 0.0]));
    // This one bounces off the column, and takes its substeps there and away again.
    let ball = BodyDesc::dynamic(ball(0.2).restitution(0.9)).position([2.0, 5.8, 0.0]).min_substeps(80);
    add(&mut world, ball.linear_velocity(Vec3::NEG_Y * 3.0));
    world.set_min_substeps(others[5], 40).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for step in 0..16 {
        let mut copy = world.copy_to(&Backend::cpu()).unwrap();
        run(&mut copy, 1);
        assert_eq!(crate::cross_checks::failure_in_any_step(&mut world, 1), None, "step {step}");
        assert_eq!(counts(&world), counts(&copy), "step {step}");
        seen.insert(counts(&world));
    }
    assert!(seen.len() >= 3 && world.body(books[7]).unwrap().position.y > 1.64, "{seen:?}");
}
