//! Small, thin and light bodies under load, at default settings.

use crate::support::*;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// Stacks bodies of this thickness on the ground, and returns them from the bottom up.
pub fn add_stack(world: &mut World, foot: Vec3, shape: &Shape, thickness: f32, count: u32) -> Vec<BodyHandle> {
    let body = |i: u32| BodyDesc::dynamic(shape.clone()).position(foot + Vec3::Y * thickness * (i as f32 + 0.5));
    (0..count).map(|i| add(world, body(i))).collect()
}

pub fn add_coins(world: &mut World, foot: Vec3, count: u32) -> Vec<BodyHandle> {
    add_stack(world, foot, &Shape::cylinder(0.012, 0.001), 0.002, count)
}

/// A wall of two courses of cubes with this mass, which is one island. It has a top cube at the origin if `width` is even.
fn low_wall(backend: &Backend, width: i32, mass: f32) -> World {
    let mut world = restless(backend, 9.81);
    add(&mut world, BodyDesc::fixed(Shape::cuboid(1100.0, 1.0, 5.0)).position(Vec3::NEG_Y));
    let place = |i: i32| vec3(0.51 * (i - width + 1) as f32, 0.5 + (i % 2) as f32, 0.0);
    world.add_bodies((0..2 * width - 1).map(|i| BodyDesc::dynamic(cube()).mass(mass).position(place(i)))).unwrap();
    world
}

fn run_until_asleep(world: &mut World, most: u32) {
    let is_asleep = (0..most).any(|_| {
        run(world, 1);
        world.wait().unwrap();
        world.stats().awake == 0
    });
    assert!(is_asleep, "{:?}", world.stats().substeps());
}

/// The deepest overlap in a silo, over the radius.
fn silo_overlap(backend: &Backend, radius: f32, layers: u32) -> f32 {
    let (mut world, mut rng) = (grounded(backend, 0.6), fastrand::Rng::with_seed(layers.into()));
    for side in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
        let half_extents = (vec3(13.0, 100.0, 13.0) - side.abs() * 9.0) * radius;
        add(&mut world, BodyDesc::fixed(Shape::Cuboid { half_extents }).position(side * 8.5 * radius));
    }
    let balls = (0..16 * layers).map(|i| {
        let cell = vec3((i % 4) as f32 - 1.5, 0.6 + (i / 16) as f32, (i / 4 % 4) as f32 - 1.5);
        add(&mut world, BodyDesc::dynamic(ball(radius)).position((cell * 2.2 + any_vector(&mut rng, 0.09)) * radius))
    });
    let balls: Vec<_> = balls.collect();
    run(&mut world, 100);
    let centers: Vec<_> = balls.iter().map(|&ball| world.body(ball).unwrap().position / radius).collect();
    assert!(centers.iter().all(|it| it.y > 0.85 && it.x.abs().max(it.z.abs()) < 3.65));
    let distances = centers.iter().enumerate().flat_map(|(i, a)| centers[..i].iter().map(|b| a.distance(*b)));
    2.0 - distances.fold(2.0, f32::min)
}

/// Floors of nine pillars, six beams, and planks of 4 cm, on which the next floor's pillars stand.
fn building(floors: u32) -> Vec<BodyDesc> {
    let part = |half_extents, at| {
        BodyDesc::dynamic(ColliderDesc::new(Shape::Cuboid { half_extents }).density(600.0)).position(at)
    };
    let (half, middles, mut parts) = (1.5725, [1.4225, 4.5775], Vec::new());
    for y in (0..floors).map(|floor| 2.74 * floor as f32) {
        for z in [0.0, 3.0, 6.0] {
            parts.extend([0.0, 3.0, 6.0].map(|x| part(vec3(0.15, 1.25, 0.15), vec3(x, y + 1.25, z))));
            parts.extend(middles.map(|x| part(vec3(half, 0.1, 0.15), vec3(x, y + 2.6, z))));
        }
        for x in (0..13).map(|i| 0.5 * i as f32) {
            parts.extend(middles.map(|z| part(vec3(0.14, 0.02, half), vec3(x, y + 2.72, z))));
        }
    }
    parts
}

on_both! {
    fn thin_things_stack_to_their_height_and_sleep(backend) {
        let things = [
            (Shape::cylinder(0.012, 0.001), 0.002),
            (Shape::cylinder(0.02, 0.00165), 0.0033),
            (Shape::cuboid(1.2, 0.006, 0.6), 0.012),
            (Shape::cuboid(0.1, 0.01, 0.15), 0.02),
        ];
        let (mut world, mut tops) = (grounded(backend, 0.6), Vec::new());
        for (x, (shape, thickness)) in (0..).zip(things) {
            for (z, count) in (0..).zip([7, 20, 40]) {
                let stack = add_stack(&mut world, vec3(x as f32, 0.0, z as f32) * 3.0, &shape, thickness, count);
                tops.push((stack[stack.len() - 1], thickness * (count as f32 - 0.5)));
            }
        }
        run_until_asleep(&mut world, 200);
        for (top, height) in tops {
            assert_near!(world.body(top).unwrap().position.y, height, 0.05 * height);
        }
    }

    fn thin_things_stack_on_a_large_island(backend) {
        let (width, steps) = if backend.is_gpu() { (150, 12) } else { (2000, 60) };
        let things = [
            (Shape::cylinder(0.012, 0.001), 0.002),
            (Shape::cuboid(0.3, 0.006, 0.3), 0.012),
            (Shape::cuboid(0.1, 0.01, 0.15), 0.02),
        ];
        for (shape, thickness) in things {
            let mut world = low_wall(backend, width, 1000.0);
            let stack = add_stack(&mut world, 2.0 * Vec3::Y, &shape, thickness, 40);
            run(&mut world, steps);
            let [bottom, top] = [0, 39].map(|i| world.body(stack[i]).unwrap().position.y);
            assert_near!(top - bottom, 39.0 * thickness, 0.05 * 39.0 * thickness);
            assert_eq!(world.stats().substeps().len(), 1, "all is one island");
        }
    }

    fn a_light_crate_on_a_large_island_bears_its_load(backend) {
        let (width, steps) = (if backend.is_gpu() { 50 } else { 500 }, 150);
        // The mass of the wall's cubes and of the crate, and how many cubes of a tonne stand on that.
        for (wall, mass, load) in [(1000.0, 1.0, 1), (1000.0, 0.1, 1), (1000.0, 10.0, 10), (1.0, 1.0, 1)] {
            let mut world = low_wall(backend, width, wall);
            let light = add(&mut world, BodyDesc::dynamic(cube()).mass(mass).position(Vec3::Y * 2.5));
            let heavy = add_stack(&mut world, 3.0 * Vec3::Y, &cube().shape, 1.0, load)[0];
            run(&mut world, steps);
            let [light, heavy] = [light, heavy].map(|body| world.body(body).unwrap().position.y);
            // A light wall gives way too.
            let sag = if wall == 1.0 { 0.1 } else { 0.05 };
            assert!(light > 2.5 - sag && heavy > 3.5 - sag, "{load} t on {mass} kg, on cubes of {wall} kg: {light}, {heavy}");
        }
    }

    fn a_sheet_on_top_takes_no_substeps_from_a_loaded_crate(backend) {
        let mut world = grounded(backend, 0.6);
        add(&mut world, BodyDesc::dynamic(cube()).mass(1.0).position(Vec3::Y * 0.5));
        let heavy = add(&mut world, BodyDesc::dynamic(cube()).mass(1e4).position(Vec3::Y * 1.5));
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.3, 0.0035, 0.3)).position(Vec3::Y * 2.0035));
        run_until_asleep(&mut world, 400);
        assert_near!(world.body(heavy).unwrap().position.y, 1.5, 0.05);
    }

    fn a_book_that_is_hit_regains_its_thickness_before_it_sleeps(backend) {
        let mut world = grounded(backend, 0.6);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.01, 0.15)).position(Vec3::Y * 0.01));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y * 1.52));
        run_until_asleep(&mut world, 200);
        assert_near!(world.body(load).unwrap().position.y, 0.52, 0.002);
    }

    fn a_thin_body_stops_a_heavy_one_that_lands_on_it(backend) {
        // The thickness and mass of what lies there, and the mass and fall of the crate.
        for (thickness, mass, load, fall) in [(0.02, 0.5, 20.0, 1.0), (0.1, 5.0, 1000.0, 1.0), (0.012, 2.0, 10.0, 1.0)] {
            for is_thin_first in [false, true] {
                let mut world = grounded(backend, 0.6);
                // The smaller collider is side `b`.
                let width = if is_thin_first { 1.0 } else { 0.15 };
                let thin = BodyDesc::dynamic(Shape::cuboid(width, 0.5 * thickness, width)).mass(mass);
                add(&mut world, thin.position(Vec3::Y * 0.5 * thickness));
                let heavy = add(&mut world, BodyDesc::dynamic(cube()).mass(load).position(Vec3::Y * (thickness + 0.5 + fall)));
                for _ in 0..70 {
                    run(&mut world, 1);
                    let depth = thickness + 0.5 - world.body(heavy).unwrap().position.y;
                    assert!(depth < 0.3 * thickness, "{load} kg on {mass} kg: {depth}");
                }
            }
        }
    }

    fn a_book_lifts_a_tonne_that_has_pressed_it_flat_at_once(backend) {
        let mut world = grounded(backend, 0.6);
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.1, 0.01, 0.15)).position(Vec3::Y * 0.01));
        let load = add(&mut world, BodyDesc::dynamic(cube()).position(Vec3::Y * 1.52));
        let heights = (0..70).map(|_| {
            run(&mut world, 1);
            world.body(load).unwrap().position.y
        });
        assert!(heights.filter(|&height| height < 0.515).count() <= 3);
    }

    fn a_heavy_body_that_hits_a_light_one_sideways_takes_no_more_substeps(backend) {
        let mut world = restless(backend, 9.81);
        add(&mut world, BodyDesc::dynamic(cube()).linear_velocity([10.0, 0.0, 0.0]));
        let light = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.01, 0.1, 0.1)).position([1.0, 0.0, 0.0]));
        for _ in 0..3 {
            run(&mut world, 1);
            world.wait().unwrap();
            assert_eq!(world.stats().substeps(), [(20, 2)]);
        }
        assert!(world.body(light).unwrap().linear_velocity.x > 9.0);
    }

    fn balls_in_a_silo_keep_their_size(backend) {
        let sizes = if backend.is_gpu() { &[(0.01, 30)][..] } else { &[(0.01, 30), (0.01, 40), (0.02, 30), (0.05, 40)] };
        for &(radius, layers) in sizes {
            let overlap = silo_overlap(backend, radius, layers);
            assert!(overlap < 0.15, "{layers} layers of radius {radius}: {overlap}");
        }
    }

    fn ten_floors_stand_on_thin_planks(backend) {
        let (mut world, parts) = (grounded(backend, 0.6), building(10));
        let bodies: Vec<_> = parts.iter().map(|part| add(&mut world, part.clone())).collect();
        run_until_asleep(&mut world, 300);
        for (body, part) in bodies.into_iter().zip(parts) {
            assert_near!(world.body(body).unwrap().position, part.position, 0.03);
        }
    }

    fn a_light_body_that_hits_a_heavy_one_from_below_takes_no_more_substeps(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::dynamic(cube()).gravity_scale(0.0).position(Vec3::Y * 0.56));
        let ball = add(&mut world, BodyDesc::dynamic(ball(0.02)).linear_velocity(Vec3::Y * 4.0));
        run(&mut world, 1);
        world.wait().unwrap();
        assert!(world.body(ball).unwrap().linear_velocity.y < 1.0);
        assert_eq!(world.stats().substeps(), [(20, 2)]);
    }

    fn a_heavy_cube_hardly_rebounds_from_a_light_one(backend) {
        for (mass, fastest) in [(1e3, 0.25), (1e4, 0.7)] {
            let mut world = grounded(backend, 0.6);
            add(&mut world, BodyDesc::dynamic(cube()).mass(1.0).position([0.0, 0.5, 0.0]));
            let heavy = add(&mut world, BodyDesc::dynamic(cube()).mass(mass).position([0.0, 2.5, 0.0]));
            for _ in 0..45 {
                run(&mut world, 1);
                let velocity = world.body(heavy).unwrap().linear_velocity;
                assert!(velocity.y < fastest && velocity.with_y(0.0).length() < 1e-3, "{mass} kg: {velocity}");
            }
        }
    }

    fn a_cube_stands_on_one_of_a_ten_thousandth_of_its_mass(backend) {
        let mut world = grounded(backend, 0.6);
        let heavy = [(0.0, 0.0), (5.0, 1.0)].map(|(x, drop)| {
            add(&mut world, BodyDesc::dynamic(cube()).mass(1.0).position([x, 0.5, 0.0]));
            (add(&mut world, BodyDesc::dynamic(cube()).mass(1e4).position([x, 1.5 + drop, 0.0])), x)
        });
        run_until_asleep(&mut world, 400);
        for (body, x) in heavy {
            assert_near!(world.body(body).unwrap().position, vec3(x, 1.5, 0.0), 0.05);
        }
    }
}
