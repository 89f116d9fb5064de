//! Penalty contact: springs and dampers in place of rigid constraints.

use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::lcp::Method;
use tumble3d::{Backend, BodyDesc, ColliderDesc, Contact, Error, Heightfield, Penalty, Shape, World};

fn with(mut world: World, penalty: Penalty) -> World {
    world.set_settings(world.settings().penalty(penalty).sleep(false)).unwrap();
    world
}

on_both! {
    fn every_shape_rests_at_its_weight_over_the_stiffness(backend) {
        for distance in [0.0, 0.1] {
            let mut world = with(grounded(backend, 0.5), Penalty::new(1e4).distance(distance));
            let shapes = [Shape::sphere(0.5), Shape::cuboid(0.5, 0.5, 0.5), Shape::cylinder(0.5, 0.5)];
            let start = |i: usize| vec3(3.0 * i as f32, 0.7, 0.0);
            let bodies: Vec<_> = (0..3).map(|i| add(&mut world, BodyDesc::dynamic(shapes[i].clone()).mass(10.0).position(start(i)))).collect();
            run(&mut world, 90);
            for (i, body) in bodies.into_iter().enumerate() {
                assert_near!(world.body(body).unwrap().position, start(i).with_y(0.5 + distance - 10.0 * G / 1e4), 2e-5);
            }
        }
    }

    fn the_triangles_of_a_heightfield_share_the_stiffness(backend) {
        for (samples, distance) in [(3, 0.0), (21, 0.0), (21, 0.05)] {
            let mut world = with(World::on(backend), Penalty::new(1e4).distance(distance));
            let field = Heightfield::new([samples; 2], [10.0; 2], vec![0.0; samples * samples]).unwrap();
            add(&mut world, BodyDesc::fixed(Shape::from(field)));
            let cube = add(&mut world, BodyDesc::dynamic(cube()).mass(10.0).position([0.1, 0.65, 0.2]));
            run(&mut world, 120);
            // The contacts lie unevenly, so the cube tilts. A contact's depth is its points' depth-weighted mean.
            let depth = |contact: &Contact| {
                let depths = contact.points.iter().map(|point| distance - point.gap);
                depths.clone().map(|depth| depth * depth).sum::<f32>() / depths.sum::<f32>()
            };
            let (contacts, ideal) = (world.contacts().unwrap(), 10.0 * G / 1e4);
            assert_near!(contacts.iter().map(depth).sum::<f32>() / contacts.len() as f32, ideal, 2e-5);
            assert_near!(world.body(cube).unwrap().position.y, 0.5 + distance - ideal, 0.2 * ideal);
        }
    }

    fn a_stack_stands_at_the_largest_stiffness_with_each_contact_at_its_depth(backend) {
        let world = scene(backend, "column:5");
        let stiffness = world.stiffest_penalty();
        let mut world = with(world, Penalty::new(stiffness));
        run(&mut world, 180);
        let mut height = -0.5;
        for (i, (_, state)) in world.bodies().unwrap().into_iter().skip(1).enumerate() {
            height += 1.0 - (5 - i) as f32 * 1000.0 * G / stiffness;
            assert_near!(state.position.y, height, 1e-5);
            assert_near!(state.linear_velocity, Vec3::ZERO, 1e-3);
        }
    }

    fn an_undamped_contact_swings_at_its_frequency(backend) {
        let mut world = with(grounded(backend, 0.5), Penalty::new(4000.0).damping(0.0));
        let ball = add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(10.0).position([0.0, 0.5, 0.0]));
        for step in 1..=60 {
            world.step().unwrap();
            let depth = 10.0 * G / 4000.0 * (1.0 - (20.0 * step as f32 * STEP).cos());
            assert_near!(0.5 - world.body(ball).unwrap().position.y, depth, 4e-4);
        }
    }

    fn damping_and_restitution_decide_the_rebound(backend) {
        // A damper that never pulls releases early. This is the closed form of the fraction of the speed that remains.
        let left = |ratio: f32| (-ratio / (1.0 - ratio * ratio).sqrt() * 2.0 * ratio.acos()).exp();
        let of_half = 2f32.ln() / std::f32::consts::PI.hypot(2f32.ln());
        for (damping, restitution, ratio) in [(0.0, 0.0, 0.0), (0.3, 0.0, 0.3), (1.0, 0.5, of_half)] {
            let mut world = with(weightless(backend), Penalty::new(4000.0).damping(damping));
            let [a, b] = [-1.0, 1.0].map(|side: f32| {
                let body = BodyDesc::dynamic(ball(0.5).restitution(restitution)).mass(10.0);
                add(&mut world, body.position(Vec3::X * 0.55 * side).linear_velocity(Vec3::NEG_X * side))
            });
            run(&mut world, 20);
            assert_near!(world.body(b).unwrap().linear_velocity.x, left(ratio), 0.01);
            assert_near!(world.body(a).unwrap().linear_velocity.x, -left(ratio), 0.01);
        }
    }

    fn friction_holds_and_then_slides(backend) {
        for (slope, speed) in [(0.45f32, 0.0), (0.6, 0.1 * G)] {
            let mut world = with(grounded(backend, 0.5), Penalty::new(5e5));
            let cube = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(0.5, 0.1, 0.5)).friction(0.5)).mass(10.0).position([0.0, 0.1, 0.0]));
            run(&mut world, 20);
            world.set_settings(world.settings().gravity(vec3(slope, -1.0, 0.0) * G)).unwrap();
            run(&mut world, 60);
            assert_near!(world.body(cube).unwrap().linear_velocity.x, speed, 5e-3);
        }
    }

    fn too_stiff_a_contact_is_refused_with_the_largest_stiffness(backend) {
        let mut world = scene(backend, "column:2");
        let largest = world.stiffest_penalty();
        let error = world.set_settings(world.settings().penalty(Penalty::new(1.01 * largest))).unwrap_err();
        assert!(error.to_string().contains(&format!("{largest:e} N/m")), "{error}");
        assert_eq!(world.settings().penalty, None);
        world.set_settings(world.settings().substeps(40).penalty(Penalty::new(3.99 * largest))).unwrap();
        world.step().unwrap();

        let feather = add(&mut world, BodyDesc::dynamic(cube()).mass(1.0).position([5.0, 5.0, 0.0]));
        for _ in 0..2 {
            assert!(matches!(world.step(), Err(Error::TooStiff { largest: less, .. }) if less < 0.005 * largest));
        }
        assert_eq!(world.body(feather).unwrap().position.y, 5.0);
        world.remove_body(feather).unwrap();
        world.step().unwrap();
    }
}

#[test]
fn bad_penalty_settings_are_refused() {
    let mut world = World::on(&Backend::cpu());
    let good = Penalty::new(1e4);
    for (penalty, word) in
        [(Penalty::new(0.0), "stiffness"), (good.damping(-1.0), "damping"), (good.distance(f32::NAN), "distance")]
    {
        let error = world.set_settings(world.settings().penalty(penalty)).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
    let error = world.set_settings(world.settings().penalty(good).solver(Method::Lemke)).unwrap_err();
    assert!(error.to_string().contains("penalty"), "{error}");
}

#[test]
fn piles_of_any_shape_lose_energy_at_the_largest_stiffness() {
    for name in ["pile:150", "mixed:150", "terrain:100", "jenga:6", "tray:5"] {
        let world = scene(&Backend::cpu(), name);
        let (stiffness, before) = (world.stiffest_penalty(), energy(&world));
        let mut world = with(world, Penalty::new(stiffness));
        for _ in 0..20 {
            run(&mut world, 30);
            assert!(energy(&world) <= before + 1e-4 * before.abs(), "{name}");
        }
        let speeds = world.bodies().unwrap().into_iter().map(|(_, state)| state.linear_velocity.length());
        let mut speeds: Vec<_> = speeds.collect();
        speeds.sort_by(f32::total_cmp);
        assert!(speeds[speeds.len() / 2] < 0.02, "{name}: {}", speeds[speeds.len() / 2]);
    }
}
