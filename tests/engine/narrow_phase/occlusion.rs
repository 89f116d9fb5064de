//! Fast bodies land on a row of hulls or of separate bodies as they would on one surface.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

fn slick(shape: Shape) -> ColliderDesc {
    ColliderDesc::new(shape).friction(0.0)
}

/// A floor at y = 0 along the X axis, of 1 m tiles: static hulls, kinematic boxes, heavy boxes, or meshes with a rim.
fn add_row(world: &mut World, kind: usize, z: f32) {
    let half = vec3(0.5, 0.2, 2.0);
    let corners = (0..8).map(|i| half * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -1.0 } else { 1.0 })));
    let tile = match kind {
        0 => BodyDesc::fixed(slick(Shape::hull(corners).unwrap())),
        1 => BodyDesc::kinematic(slick(Shape::Cuboid { half_extents: half })),
        2 => BodyDesc::dynamic(slick(Shape::Cuboid { half_extents: half })).mass(1e8),
        _ => {
            let triangles = [[2, 6, 3], [3, 6, 7], [0, 4, 2], [2, 4, 6], [1, 3, 5], [3, 7, 5]];
            BodyDesc::fixed(slick(Shape::mesh(corners, triangles).unwrap()))
        }
    };
    world.add_bodies((-4..5).map(|x| tile.clone().position([x as f32 + 0.5, -half.y, z]))).unwrap();
}

/// Bodies of each shape that land about the seam at x = 0. They pass through each other.
fn add_shots(world: &mut World, radius: f32, speed: f32, slope: f32, z: f32) -> Vec<BodyHandle> {
    let shapes = [
        Shape::sphere(radius),
        Shape::cylinder(radius, radius),
        Shape::cuboid(radius, radius, radius),
        Shape::capsule(0.5 * radius, 0.5 * radius),
    ];
    let shots = (0..40).map(|i| {
        let (velocity, phase) = (vec3(speed, -slope * speed, 0.0), (0.37 * i as f32).fract());
        let start = vec3(radius * (0.05 * i as f32 - 1.6), radius, z) - velocity * STEP * (1.0 + phase);
        let collider = slick(shapes[i % 4].clone()).layers(2).mask(!2);
        BodyDesc::dynamic(collider).mass(1.0).position(start).linear_velocity(velocity)
    });
    world.add_bodies(shots).unwrap()
}

/// Bodies of 10 kg that land at 45 degrees about a seam, each on its own row of 20 kg crates, 2 mm apart.
fn add_crates_and_shots(world: &mut World, speed: f32) -> Vec<BodyHandle> {
    add(world, BodyDesc::fixed(Shape::Plane).position(Vec3::NEG_Y));
    let shapes = [Shape::sphere(0.15), Shape::cuboid(0.15, 0.15, 0.15), Shape::cylinder(0.15, 0.15)];
    let lane = |i: usize| {
        let (velocity, z) = (vec3(speed, -speed, 0.0), 2.0 * i as f32);
        let crates =
            (-2..3).map(|x| BodyDesc::dynamic(cube()).mass(20.0).position([1.002 * (x as f32 + 0.5), -0.5, z]));
        world.add_bodies(crates).unwrap();
        let start = vec3(0.004 * i as f32 - 0.24, 0.15, z) - velocity * STEP * (2.0 + (0.37 * i as f32).fract());
        add(world, BodyDesc::dynamic(slick(shapes[i % 3].clone())).mass(10.0).position(start).linear_velocity(velocity))
    };
    (0..60).map(lane).collect()
}

on_both! {
    fn a_landing_on_resting_crates_keeps_its_speed_along_them(backend) {
        for speed in [3.0, 6.0, 10.0] {
            let mut world = World::on(backend);
            let shots = add_crates_and_shots(&mut world, speed);
            run(&mut world, 8);
            for (i, state) in shots.into_iter().map(|shot| world.body(shot).unwrap()).enumerate() {
                assert!(state.linear_velocity.x > 0.9 * speed && state.position.y > 0.13, "shot {i} at {speed} m/s: {state:?}");
            }
        }
    }

    fn a_body_on_a_crate_still_meets_a_lip_or_a_ledge_that_the_crate_sinks_past(backend) {
        // The body starts 5 cm deep in the crate before a 10 cm lip, or rides down on a lift past a ledge.
        for (depth, ledge, speed) in [(0.05, 0.1, 0.0), (0.0, -0.001, 3.0)] {
            let (mut world, sinking) = (World::on(backend), Vec3::NEG_Y * speed);
            let rise = -sinking * 10.0 * STEP;
            add(&mut world, BodyDesc::kinematic(cube()).position(vec3(-0.51, -1.5, 0.0) + rise).linear_velocity(sinking));
            add(&mut world, BodyDesc::dynamic(cube()).mass(20.0).position(vec3(-0.51, -0.5, 0.0) + rise).linear_velocity(sinking));
            add(&mut world, BodyDesc::fixed(slick(Shape::cuboid(0.5, 0.5, 0.5))).position([0.5, ledge - 0.5, 0.0]));
            run(&mut world, 10);
            let shot = BodyDesc::dynamic(slick(Shape::cuboid(0.15, 0.15, 0.15))).mass(10.0).position([-0.2, 0.15 - depth, 0.0]);
            let shot = add(&mut world, shot.linear_velocity(sinking + Vec3::X * 6.0));
            run(&mut world, 1);
            assert!(world.body(shot).unwrap().linear_velocity.x < 4.0, "{:?}", world.body(shot));
        }
    }

    fn a_landing_at_a_seam_keeps_its_speed_along_the_floor(backend) {
        let steep = [(0.03, 3.0), (0.25, 3.0), (0.25, 10.0), (0.25, 30.0), (1.5, 10.0)].map(|it| (it, 1.0));
        let shallow = [(0.05, 10.0), (0.15, 30.0), (0.25, 10.0)].map(|it| (it, 0.2));
        for ((radius, speed), slope) in steep.into_iter().chain(shallow) {
            let mut world = weightless(backend);
            let rows = [0, 1, 2, 3].map(|kind| {
                add_row(&mut world, kind, 5.0 * kind as f32);
                add_shots(&mut world, radius, speed, slope, 5.0 * kind as f32)
            });
            run(&mut world, 6);
            for (kind, shots) in rows.into_iter().enumerate() {
                for (i, state) in shots.into_iter().map(|shot| world.body(shot).unwrap()).enumerate() {
                    let (along, up) = (state.linear_velocity.x / speed, state.linear_velocity.y / speed);
                    assert!((along - 1.0).abs() < 0.01 && up.abs() < 0.1 && state.position.y > 0.9 * radius, "row {kind}, shot {i} of {radius} m at a slope of {slope}: {state:?}");
                }
            }
        }
    }

    fn what_stands_out_of_the_floor_or_is_uncovered_is_still_hit(backend) {
        let mut world = weightless(backend);
        let block = |half: Vec3, place: Vec3| BodyDesc::kinematic(slick(Shape::Cuboid { half_extents: half })).position(place);
        let shot = |z: f32| BodyDesc::dynamic(slick(Shape::sphere(0.05))).position([-0.3, 0.06, z]).linear_velocity([24.0, -24.0, 0.0]);
        // A kerb; a block that rises out of the floor in the step; and a block behind a light one.
        world.add_bodies([0.0, 2.0].map(|z| block(vec3(0.5, 0.5, 0.5), vec3(-0.5, -0.5, z)))).unwrap();
        add(&mut world, block(vec3(0.5, 0.6, 0.5), vec3(0.5, -0.5, 0.0)));
        add(&mut world, block(Vec3::splat(0.5), vec3(0.5, -0.5, 2.0)).linear_velocity(12.0 * Vec3::Y));
        add(&mut world, block(Vec3::splat(0.5), vec3(0.5, -0.5, 4.0)));
        add(&mut world, BodyDesc::dynamic(slick(Shape::cuboid(0.2, 0.01, 0.1))).mass(0.001).position([-0.25, -0.01, 4.0]));
        let shots = world.add_bodies([0.0, 2.0, 4.0].map(shot)).unwrap();
        run(&mut world, 1);
        for state in shots.into_iter().map(|shot| world.body(shot).unwrap()) {
            assert!((state.position.x + 0.05).abs() < 0.015 && state.linear_velocity.x.abs() < 1.0, "{state:?}");
        }
    }

    fn a_post_under_one_end_of_a_plank_hides_nothing_under_the_other(backend) {
        for (phase, width) in [(0.1, 0.1), (0.3, 3.0), (0.5, 0.1)] {
            let mut world = weightless(backend);
            let post = BodyDesc::fixed(slick(Shape::cuboid(0.05, 0.5, 2.0 * width))).position([-0.95, -0.5, 0.0]);
            let ramp = BodyDesc::fixed(slick(Shape::cuboid(0.04, 0.01, 0.2))).rotation(Quat::from_rotation_z(0.5));
            world.add_bodies([post, ramp.position([1.0, -0.03, 0.0])]).unwrap();
            let plank = BodyDesc::dynamic(slick(Shape::cuboid(1.0, 0.02, width))).linear_velocity(Vec3::Y * -10.0);
            let plank = add(&mut world, plank.position([0.0, 0.02 + 10.0 * STEP * phase, 0.0]));
            run(&mut world, 1);
            let state = world.body(plank).unwrap();
            let corner = state.position + state.rotation * vec3(1.0, -0.02, 0.0);
            let height = (corner - vec3(1.0, -0.03, 0.0)).dot(Quat::from_rotation_z(0.5) * Vec3::Y);
            assert!(height > -0.01 && state.linear_velocity.x < -1.0, "{state:?}");
        }
    }

    fn a_hidden_edge_hides_no_post_beyond_it(backend) {
        for ahead in [0.002, 0.008, 0.015] {
            let mut world = weightless(backend);
            add_row(&mut world, 0, 0.0);
            let wall = BodyDesc::fixed(slick(Shape::cuboid(0.02, 0.3, 0.15))).rotation(Quat::from_rotation_y(0.7));
            add(&mut world, wall.position([0.2, 0.0, 0.0]));
            let shot = BodyDesc::dynamic(slick(Shape::cuboid(0.05, 0.05, 0.05))).position([-0.05 - ahead, 0.049, 0.0]);
            let shot = add(&mut world, shot.linear_velocity([30.0, -30.0, 0.0]));
            run(&mut world, 1);
            assert!(world.body(shot).unwrap().linear_velocity.z.abs() > 3.0, "{:?}", world.body(shot));
        }
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = weightless(gpu);
    add_row(&mut world, 1, 0.0);
    add_shots(&mut world, 0.25, 10.0, 1.0, 0.0);
    let mut crates = World::on(gpu);
    add_crates_and_shots(&mut crates, 6.0);
    [world, crates].iter_mut().find_map(|world| crate::cross_checks::failure_in_any_step(world, 4))
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_a_planted_fault_is_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for right in ["its_sine > sine", "point_count(base) > 2u"] {
        let wrong = gpu().edit_shaders(|wgsl| wgsl.replace(right, "false")).unwrap();
        assert!(cross_check(&wrong).is_some(), "{right}");
    }
}
