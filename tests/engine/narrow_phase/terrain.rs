//! Heightfields and meshes: internal edges, seams, holes and materials.

use super::solids::*;
use crate::support::*;
use std::f32::consts::FRAC_PI_2;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, ColliderDesc, LockedAxes, Material, Shape, World};

fn rough(shape: impl Into<ColliderDesc>) -> ColliderDesc {
    shape.into().friction(0.5)
}

/// Shapes that slide, each with a rotation and the height of its origin over a floor.
fn sliders() -> Vec<(Shape, Quat, f32)> {
    let (upright, lying) = (Quat::from_rotation_y(0.3), Quat::from_rotation_x(FRAC_PI_2));
    let bevelled = corners(Vec3::ONE).flat_map(|corner| [corner * vec3(0.3, 0.1, 0.3), corner * 0.2]);
    vec![
        (Shape::sphere(0.3), upright, 0.3),
        (Shape::capsule(0.2, 0.3), lying, 0.2),
        (Shape::cuboid(0.3, 0.2, 0.3), Quat::IDENTITY, 0.2),
        (Shape::cuboid(0.7, 0.1, 0.3), upright, 0.1),
        (Shape::cylinder(0.3, 0.2), upright, 0.2),
        (Shape::cylinder(0.3, 0.2), lying, 0.3),
        (Shape::cone(0.3, 0.2), upright, 0.2),
        (brick(vec3(0.3, 0.2, 0.3)), Quat::IDENTITY, 0.2),
        (Shape::hull(bevelled).unwrap(), upright, 0.2),
    ]
}

fn settles(backend: &Backend, name: &str, scale: f32, steps: u32) {
    let scene = Scene::named(name).unwrap().scaled(scale).unwrap();
    let mut world = World::on(backend);
    let bodies = scene.add_to(&mut world).unwrap();
    let asleep = (0..steps / 60).any(|_| {
        run(&mut world, 60);
        world.wait().unwrap();
        world.stats().awake == 0
    });
    println!("{name} at {scale} took {} steps", world.stats().steps);
    assert!(asleep, "{name} at {scale} has {} awake", world.stats().awake);
    let ground = |place: Vec3| match &scene.bodies[0].colliders[0].shape {
        Shape::Heightfield(field) => {
            let (cells, place) = (field.samples()[0] - 1, place - scene.bodies[0].position);
            let grid = (vec3(place.x, place.z, 0.0) / field.size().x + 0.5) * cells as f32;
            let second = usize::from(grid.x.fract() + grid.y.fract() > 1.0);
            let [a, b, c] = field.triangle(2 * (grid.y as usize * cells + grid.x as usize) + second).unwrap();
            (place - a).dot((b - a).cross(c - a).normalize())
        }
        _ => place.y,
    };
    for body in bodies {
        let (state, Some(mass)) = (world.body(body).unwrap(), world.mass_properties(body).unwrap()) else { continue };
        assert!(
            state.asleep && ground(state.position + state.rotation * mass.center) > 0.0,
            "{name} at {scale}: {state:?}"
        );
    }
}

on_both! {
    fn ball_on_mesh_ramp(backend) {
        let slope = Quat::from_rotation_z(-20f32.to_radians());
        let vertices = (0..8).map(|i| slope * vec3(4.0 * (i / 2) as f32, 0.0, if i % 2 == 0 { -2.0 } else { 2.0 }));
        let triangles = (0..3).flat_map(|i| [[0, 1, 2], [2, 1, 3]].map(|corners| corners.map(|k| 2 * i + k)));
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(rough(Shape::mesh(vertices, triangles).unwrap())));
        let body = add(&mut world, BodyDesc::dynamic(rough(ball(0.5))).mass(1.0).position(slope * vec3(1.0, 0.5, 0.5)));
        for _ in 0..150 {
            run(&mut world, 1);
            let contacts = world.contacts_of(body).unwrap();
            assert!(!contacts.is_empty());
            contacts.iter().for_each(|contact| assert_near!(contact.normal, slope * Vec3::Y, 0.5f32.to_radians()));
        }
        let place = slope.inverse() * world.body(body).unwrap().position;
        assert_near!(place.x - 1.0, 7.49, 0.02 * 7.49);
        assert_near!(place.z, 0.5, 0.005);
    }

    fn capsule_crosses_heightfield_seam(backend) {
        let mut world = World::on(backend);
        for x in [-8.0, 8.0] {
            add(&mut world, BodyDesc::fixed(field(16.0, 16, |_, _| 0.0)).position(Vec3::X * x));
        }
        let walker = BodyDesc::dynamic(ColliderDesc::new(Shape::capsule(0.25, 0.65)).friction(0.0)).mass(80.0);
        let walker = walker.locked_axes(LockedAxes::ROTATION).position([-4.0, 0.9, 0.3]).linear_velocity(2.0 * Vec3::X);
        let walker = add(&mut world, walker);
        for _ in 0..240 {
            run(&mut world, 1);
            assert_near!(world.body(walker).unwrap().position.y, 0.9, 0.005);
            assert_near!(world.body(walker).unwrap().linear_velocity.y, 0.0, 0.02);
        }
        assert_near!(world.body(walker).unwrap().position.x, 4.0, 0.02);
    }

    fn cylinder_on_mesh_falls_asleep(backend) {
        let angle = 20f32.to_radians();
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(rough(soup(&field(10.0, 10, |x, _| x.abs() * angle.tan())))));
        let rest = Vec3::Y * 0.5 / angle.cos();
        let roller = BodyDesc::dynamic(rough(Shape::cylinder(0.5, 0.5))).mass(1.0).rotation(Quat::from_rotation_x(FRAC_PI_2));
        let roller = add(&mut world, roller.position(rest + 2.0 * vec3(angle.cos(), angle.sin(), 0.0)));
        let start = energy(&world);
        for _ in 0..1800 {
            run(&mut world, 1);
            assert!(energy(&world) < 1.01 * start);
        }
        let state = world.body(roller).unwrap();
        assert!(state.asleep, "{state:?}");
        assert_near!(state.position.x, 0.0, 0.01);
        assert_near!(state.position.y, rest.y, 0.005);
    }

    fn nothing_catches_on_an_inner_edge_or_a_seam(backend) {
        // The tiles are 2 m wide. The mesh and the heightfield have internal edges every 50 cm.
        let half = vec3(1.0, 0.5, 1.0);
        let [mesh, heights] = surfaces(2.0, 4, |_, _| 0.0);
        let tiles = [(mesh, 0.0), (heights, 0.0), (Shape::Cuboid { half_extents: half }, 0.5), (brick(half), 0.5), (crate_mesh(half), 0.5)];
        for (kind, (tile, top)) in tiles.into_iter().enumerate() {
            let mut world = World::on(backend);
            for i in 0..24 {
                let place = vec3(2.0 * (i / 2) as f32, -top, 2.0 * (i % 2) as f32 - 1.0);
                add(&mut world, BodyDesc::fixed(ColliderDesc::new(tile.clone()).friction(0.0)).position(place));
            }
            let mut bodies = Vec::new();
            for (i, (shape, rotation, height)) in sliders().into_iter().enumerate() {
                // The first case slides along the seam and grid lines. The last is pushed from rest just before a line.
                for (start, velocity) in [(0.0, vec3(3.0, 0.0, 0.0)), (0.0, vec3(12.0, 0.0, 0.7)), (0.699, Vec3::ZERO)] {
                    let body = BodyDesc::dynamic(ColliderDesc::new(shape.clone()).layers(2).mask(1)).mass(1.0).rotation(rotation);
                    let body = add(&mut world, body.position([start, height, 0.0]).linear_velocity(velocity));
                    bodies.push((body, velocity, height, (kind, i)));
                }
            }
            for step in 1..=90 {
                bodies.iter().for_each(|&(body, ..)| world.apply_force(body, Vec3::X).unwrap());
                run(&mut world, 1);
                for &(body, velocity, height, case) in &bodies {
                    let (state, expected) = (world.body(body).unwrap(), velocity + Vec3::X * step as f32 * STEP);
                    let smooth = state.linear_velocity.distance(expected) < 0.05 && (state.position.y - height).abs() < 0.003;
                    assert!(smooth, "{case:?} at step {step} is not going at {expected}: {state:?}");
                }
            }
        }
    }

    fn a_plank_slides_over_a_ridge_and_a_ball_rests_in_a_pit(backend) {
        for (ridge, pit) in surfaces(8.0, 16, |x, _| -0.4 * x.abs()).into_iter().zip(surfaces(8.0, 16, |x, z| 0.5 * (x.abs() + z.abs()))) {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(ridge).friction(0.0)));
            add(&mut world, BodyDesc::fixed(pit).position(Vec3::X * 20.0));
            let plank = BodyDesc::dynamic(Shape::cuboid(2.0, 0.05, 0.6)).locked_axes(LockedAxes::ROTATION);
            let plank = add(&mut world, plank.position([-1.0, 0.05, -1.0]).linear_velocity([1.0, 0.0, 1.0]));
            let marble = add(&mut world, BodyDesc::dynamic(ball(0.5)).position([20.0, 1.0, 0.0]));
            run(&mut world, 120);
            assert_near!(world.body(plank).unwrap().position, vec3(1.0, 0.05, 1.0), 0.005);
            assert_near!(world.body(marble).unwrap().position, vec3(20.0, 0.5 * 1.5f32.sqrt(), 0.0), 0.003);
        }
    }

    fn thin_planks_do_not_fall_through_hills(backend) {
        let hills = |x: f32, z: f32| 0.5 * (1.3 * x).sin() * (1.1 * z).cos();
        for ground in surfaces(32.0, 32, hills) {
            let (mut world, mut rng) = (World::on(backend), fastrand::Rng::with_seed(3));
            add(&mut world, BodyDesc::fixed(ground));
            let planks = (0..90).map(|i| {
                let half_extents = [vec3(0.9, 0.015, 0.12), vec3(1.0, 0.05, 0.15), vec3(0.5, 0.01, 0.5)][i % 3];
                let plank = BodyDesc::dynamic(ColliderDesc::new(Shape::Cuboid { half_extents }).layers(2).mask(1));
                plank.position(any_vector(&mut rng, 3.0).with_y(6.0)).rotation(any_rotation(&mut rng)).angular_velocity(any_vector(&mut rng, 5.0))
            });
            world.add_bodies(planks).unwrap();
            run(&mut world, 150);
            for (_, state) in &world.bodies().unwrap()[1..] {
                assert!(state.position.y > hills(state.position.x, state.position.z) - 0.2, "{state:?}");
            }
        }
    }

    fn bodies_fall_through_holes_and_rest_on_their_rims(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(field(8.0, 8, |_, _| 0.0).with_holes([[1, 2], [5, 5]]).unwrap()));
        let small = add(&mut world, BodyDesc::dynamic(ball(0.45)).position([-2.5, 1.0, -1.5]));
        let beside = add(&mut world, BodyDesc::dynamic(ball(0.45)).position([-1.5, 1.0, -2.5]));
        let large = add(&mut world, BodyDesc::dynamic(ball(0.7)).position([1.5, 1.0, 1.5]));
        run(&mut world, 90);
        assert_near!(world.body(small).unwrap().linear_velocity, Vec3::NEG_Y * G * 1.5, 0.01);
        assert_near!(world.body(beside).unwrap().position.y, 0.45, 0.001);
        assert_near!(world.body(large).unwrap().position, vec3(1.5, (0.49f32 - 0.25).sqrt(), 1.5), 0.003);
    }

    fn a_heightfield_lifts_what_is_sunk_in_it_and_a_mesh_is_solid_from_below(backend) {
        let [mesh, heights] = surfaces(8.0, 8, |_, _| 0.0);
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(heights));
        add(&mut world, BodyDesc::fixed(mesh).position(Vec3::X * 20.0));
        let sunk = [(cube(), -2.2), (ball(0.5), 2.2)].map(|(shape, x)| add(&mut world, BodyDesc::dynamic(shape).position([x, -0.3, 0.1])));
        let balloon = add(&mut world, BodyDesc::dynamic(cube()).gravity_scale(-1.0).position([20.0, -2.0, 0.0]));
        run(&mut world, 150);
        sunk.into_iter().for_each(|body| assert_near!(world.body(body).unwrap().position.y, 0.5, 0.006));
        assert_near!(world.body(balloon).unwrap().position.y, -0.5, 0.001);
    }

    fn each_triangle_has_its_own_material(backend) {
        // Ice where z < 0, and rubber where x > 4 on the other side.
        let (heights, palette) = (field(16.0, 16, |_, _| 0.0), [Material::new(0.6, 0.0), Material::new(0.0, 0.0), Material::new(0.6, 0.5)]);
        let choose = |number| heights.triangle(number).map(|[a, b, c]| if a.z + b.z + c.z < 0.0 { 1 } else { 2 * u8::from(a.x + b.x + c.x > 12.0) });
        let choices: Vec<_> = (0..heights.triangle_count()).filter_map(choose).collect();
        let mesh = soup(&heights).with_materials(&palette, &choices).unwrap();
        for floor in [Shape::from(heights.clone().with_materials(&palette, &choices).unwrap()), mesh.into()] {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(ColliderDesc::new(floor).friction(5.0)));
            let slide = |z: f32| BodyDesc::dynamic(Shape::cuboid(0.5, 0.1, 0.5)).position([-6.0, 0.1, z]).linear_velocity(3.0 * Vec3::X);
            let [on_ice, on_stone] = [-4.0, 4.0].map(|z| add(&mut world, slide(z)));
            let bouncer = add(&mut world, BodyDesc::dynamic(ball(0.2)).position([6.3, 1.2, 4.4]));
            let rebound = (0..60).map(|_| { run(&mut world, 1); world.body(bouncer).unwrap().linear_velocity.y }).fold(0.0, f32::max);
            assert_near!(rebound, 0.5 * (2.0 * G).sqrt(), 0.05);
            assert_near!(world.body(on_ice).unwrap().position.x, -3.0, 0.005);
            assert_near!(world.body(on_stone).unwrap().position.x, -6.0 + 9.0 / (2.0 * 0.6 * G), 0.02);
            let under = world.contacts_of(on_ice).unwrap();
            assert!(!under.is_empty() && under.iter().all(|contact| choices[contact.triangle.unwrap() as usize] == 1));
        }
    }

    fn huge_terrain_costs_only_what_touches_it(backend) {
        let hills = |x: f32, z: f32| (0.1 * x).cos() + (0.1 * z).cos();
        let (heights, mesh) = (field(2048.0, 2048, hills), soup(&field(708.0, 708, hills)));
        assert!(mesh.triangles().len() > 1_000_000);
        for floor in [Shape::from(heights), mesh.into()] {
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(floor));
            let valley = std::f32::consts::PI * 10.0;
            let body = add(&mut world, BodyDesc::dynamic(cube()).position([5.0 * valley, 0.0, -9.0 * valley]));
            run(&mut world, 120);
            assert_near!(world.body(body).unwrap().position.y, -1.5, 0.01);
            assert!(world.stats().pairs == 1 && world.stats().contacts <= 18);
        }
    }

    fn capsules_that_swing_between_a_floor_and_a_wall_fall_asleep(backend) {
        // With no rolling resistance they would swing for ever.
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(ground().friction(0.6).rolling_resistance(0.02)).position(Vec3::NEG_Y));
        add(&mut world, BodyDesc::fixed(Shape::cuboid(200.0, 2.0, 0.5)).position([0.0, 0.0, -0.5]));
        for i in 0..8 {
            let lean = Quat::from_rotation_z(0.2 + 0.15 * i as f32) * Quat::from_rotation_x(-1.0);
            let (capsule, end) = (BodyDesc::dynamic(Shape::capsule(0.09, 0.08)), lean * Vec3::Y * 0.08);
            add(&mut world, capsule.rotation(lean).position([10.0 * i as f32, 0.09 + end.y, 0.09 - end.z]));
        }
        run(&mut world, 400);
        assert!(world.bodies().unwrap()[2..].iter().all(|(_, state)| state.asleep));
    }

    fn small_scenes_settle_and_fall_asleep_at_every_size(backend) {
        for (name, scale) in [("mixed:60", 1.0 / 6.0), ("mixed:60", 5.0), ("terrain:40", 1.0 / 6.0), ("terrain:40", 5.0)] {
            settles(backend, name, scale, 6000);
        }
    }

    #[ignore = "takes about an hour on a software adapter"]
    fn full_scenes_settle_and_fall_asleep(backend) {
        for (name, scale) in ["mixed:2000", "terrain:2000"].into_iter().flat_map(|name| [1.0 / 6.0, 1.0, 5.0].map(|scale| (name, scale))) {
            settles(backend, name, scale, 9000);
        }
    }
}
