//! Hits: plastic ones stay down, and elastic ones return the right energy whatever else the bodies touch.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// Fractions of a step at which a hit lands. The last ones leave it unfinished at the step's end.
const PHASES: [f32; 5] = [0.03, 0.4, 0.77, 0.9, 0.98];
const POOL_BALL: f32 = 0.028_575;

/// A floor of `n` by `n` parts with its top at y = 0: tiles, a compound, a heightfield or a mesh.
fn floors_of(n: usize, half: f32) -> [Vec<ColliderDesc>; 4] {
    let tile = half / n as f32;
    let place = |i: usize| vec3((2 * (i / n) + 1) as f32 * tile - half, -half, (2 * (i % n) + 1) as f32 * tile - half);
    let part = |i| Shape::cuboid(tile, half, tile).at(place(i), glam::Quat::IDENTITY);
    let tiles = (0..n * n).map(|i| ColliderDesc::new(Shape::cuboid(tile, half, tile)).position(place(i))).collect();
    let [field, mesh] = surfaces(2.0 * half, n, |_, _| 0.0).map(|shape| vec![shape.into()]);
    [tiles, vec![Shape::compound((0..n * n).map(part)).unwrap().into()], field, mesh]
}

/// Bodies that fall flat on such floors, each in a place of its own, with their speeds and sizes: a slab in the middle,
/// and a cube, a cylinder and a table with uneven legs off it.
fn landings(world: &mut World, n: usize, restitution: f32) -> Vec<(BodyHandle, f32, f32)> {
    let (mut rng, mut bodies) = (Rng::with_seed(n as u64), Vec::new());
    for (speed, size) in [(1.0, 1.0), (10.0, 1.0), (30.0, 1.0), (3.0, 0.1)] {
        let leg = |(x, z)| {
            Shape::cuboid(0.05 * size, 0.2 * size, 0.05 * size).at(vec3(x, 0.0, z) * size, glam::Quat::IDENTITY)
        };
        let table = Shape::compound([(0.4, 0.4), (-0.4, 0.3), (0.3, -0.4), (-0.2, -0.3)].map(leg)).unwrap();
        let [slab, cube] = [0.9, 0.2].map(|half| Shape::cuboid(half * size, 0.2 * size, half * size));
        for (shape, half, aside) in
            [(slab, 0.9, 0.0), (cube, 0.2, 0.2), (Shape::cylinder(0.3 * size, 0.2 * size), 0.3, 0.3), (table, 0.4, 0.4)]
        {
            for floor in floors_of(n, size) {
                let (i, collider) = (bodies.len(), ColliderDesc::new(shape.clone()).restitution(restitution));
                let place = vec3(4.0 * (i % 8) as f32 - 14.0, 0.0, 4.0 * (i / 8) as f32 - 14.0);
                add(world, floor.into_iter().fold(BodyDesc::new(BodyKind::Static), BodyDesc::collider).position(place));
                let height = 0.2 * size + speed * STEP * (1.0 + PHASES[(i + n) % PHASES.len()]);
                let start = place + any_vector(&mut rng, aside * size).with_y(height);
                bodies.push((
                    add(world, BodyDesc::dynamic(collider).position(start).linear_velocity(Vec3::Y * -speed)),
                    speed,
                    half * size,
                ));
            }
        }
    }
    bodies
}

/// A frictionless body that bounces off its like with this restitution, and not off the ground.
fn bouncy(shape: Shape, restitution: f32, position: Vec3) -> BodyDesc {
    let collider = ColliderDesc::new(shape).friction(0.0).restitution(restitution.sqrt());
    BodyDesc::dynamic(collider.restitution_combine(Combine::Multiply)).position(position)
}

fn squared_speeds(world: &World, bodies: &[BodyHandle]) -> f32 {
    bodies.iter().map(|&body| world.body(body).unwrap().linear_velocity.length_squared()).sum()
}

/// A rack of 15 pool balls, and then the cue ball at 10 m/s.
fn rack(world: &mut World, gap: f32, phase: f32, z: f32) -> Vec<BodyHandle> {
    let ball = |x: f32, aside: f32| bouncy(Shape::sphere(POOL_BALL), 0.95, vec3(x, POOL_BALL, z + aside));
    let pitch = 2.0 * POOL_BALL + gap;
    let places = (0..5).flat_map(|row| (0..=row).map(move |i| (row as f32, i as f32 - 0.5 * row as f32)));
    let rack = places.map(|(row, aside)| ball(row * pitch * 0.75f32.sqrt(), aside * pitch));
    let cue = ball(-2.0 * POOL_BALL - 10.0 * STEP * (1.0 + phase), 0.001).linear_velocity(10.0 * Vec3::X);
    world.add_bodies(rack.chain([cue])).unwrap()
}

on_both! {
    fn a_flat_landing_on_any_number_of_parts_does_not_rebound(backend) {
        for n in [1, 2, 5, 8] {
            let mut world = World::on(backend);
            let slabs = landings(&mut world, n, 0.0);
            for _ in 0..20 {
                run(&mut world, 1);
                for (i, &(slab, speed, _)) in slabs.iter().enumerate() {
                    let rebound = world.body(slab).unwrap().linear_velocity.y;
                    assert!(rebound < 0.01 * speed, "slab {i} rises at {rebound} m/s from {n} x {n} parts");
                }
            }
        }
    }

    fn a_flat_bounce_off_any_number_of_parts_has_its_restitution(backend) {
        for n in [1, 2, 5] {
            let mut world = weightless(backend);
            let slabs = landings(&mut world, n, 0.7);
            run(&mut world, 6);
            for (i, (slab, speed, half)) in slabs.into_iter().enumerate() {
                let state = world.body(slab).unwrap();
                assert_near!(state.linear_velocity.y / speed, 0.7, 0.01);
                let at_edge = state.angular_velocity.length() * half;
                assert!(at_edge < 0.05 * speed, "the edge of slab {i} turns at {at_edge} m/s off {n} x {n} parts");
            }
        }
    }

    fn balls_on_a_table_keep_their_restitution(backend) {
        let (mut world, mut pairs) = (grounded(backend, 0.0), Vec::new());
        for (radius, speed) in [(POOL_BALL, 0.2), (POOL_BALL, 3.0), (0.008, 1.0), (0.5, 10.0)] {
            for phase in PHASES {
                let ball = |x: f32| bouncy(Shape::sphere(radius), 0.95, vec3(x, radius, 2.0 * pairs.len() as f32));
                let cue = ball(-2.0 * radius - speed * STEP * (1.0 + phase)).linear_velocity(speed * Vec3::X);
                pairs.push((world.add_bodies([cue, ball(0.0)]).unwrap(), speed));
            }
        }
        run(&mut world, 5);
        for (pair, speed) in pairs {
            let [cue, struck] = [0, 1].map(|i| world.body(pair[i]).unwrap().linear_velocity.x / speed);
            assert_near!(struck - cue, 0.95, 0.002);
        }
    }

    fn a_break_keeps_three_quarters_of_its_energy(backend) {
        let mut world = grounded(backend, 0.0);
        let cases = [0.0, 0.0002, 0.002].into_iter().flat_map(|gap| [0.03, 0.3, 0.5, 0.6, 0.77, 0.98].map(|phase| (gap, phase)));
        let racks: Vec<_> = cases.zip(-9..).map(|((gap, phase), i)| rack(&mut world, gap, phase, 3.0 * i as f32)).collect();
        run(&mut world, 8);
        for (i, balls) in racks.iter().enumerate() {
            let kept = squared_speeds(&world, balls) / 100.0;
            assert!((0.75..0.95).contains(&kept), "break {i} keeps {kept}");
        }
    }

    fn a_hit_runs_through_a_row(backend) {
        for mut world in [weightless(backend), grounded(backend, 0.0)] {
            let mut rows = Vec::new();
            for (shape, size, speed, mass) in [(Shape::sphere(0.1), 0.1, 2.0, 1e12), (Shape::sphere(0.03), 0.03, 1.0, 1e-6), (Shape::cuboid(0.2, 0.2, 0.2), 0.2, 1.5, 1.0)] {
                for (gap, phase) in [0.0, 0.002].into_iter().flat_map(|gap| PHASES.map(|phase| (gap, phase))) {
                    let body = |x: f32| bouncy(shape.clone(), 1.0, vec3(x, size, rows.len() as f32 - 15.0)).mass(mass);
                    let striker = body(-2.0 * size - speed * STEP * (1.0 + phase)).linear_velocity(speed * Vec3::X);
                    let row = [striker].into_iter().chain((0..4).map(|i| body(i as f32 * (2.0 * size + gap))));
                    rows.push((world.add_bodies(row).unwrap(), speed, gap));
                }
            }
            run(&mut world, 12);
            for (row, speed, gap) in rows {
                let kept = squared_speeds(&world, &row) / (speed * speed);
                assert!((0.9..1.005).contains(&kept), "{:?} keeps {kept} at {speed} m/s with gaps of {gap}", row[0]);
                let last = world.body(row[4]).unwrap().linear_velocity.x / speed;
                assert!(gap == 0.0 || last > 0.9, "the last leaves at {last} of {speed} m/s");
            }
        }
    }

    fn bouncy_bodies_come_to_rest_under_a_load(backend) {
        for (name, restitution, speed, most_sag) in [("column:20", 0.5, 0.0, 0.015), ("wall:10", 0.8, 1.0, 0.005), ("mass:100", 0.3, 1.0, 0.008)] {
            let mut scene = scenes::Scene::named(name).unwrap();
            scene.bodies.iter_mut().for_each(|body| body.colliders[0].material.restitution = restitution);
            let top = scene.bodies.last_mut().unwrap();
            top.linear_velocity.y = -speed;
            let (height, mut world) = (top.position.y, World::on(backend));
            let top = *scene.add_to(&mut world).unwrap().last().unwrap();
            run(&mut world, 300);
            assert!(world.body(top).unwrap().asleep, "{name}");
            assert_near!(world.body(top).unwrap().position.y, height, most_sag);
        }
    }

    fn the_energy_of_a_passive_heap_never_rises(backend) {
        for (seed, restitution, friction) in [(1, 0.0, 0.5), (2, 0.5, 0.0), (3, 0.9, 0.5), (4, 0.95, 0.0)] {
            let (mut rng, mut world) = (Rng::with_seed(seed), World::on(backend));
            let material = |shape: Shape| ColliderDesc::new(shape).restitution(restitution).friction(friction);
            add(&mut world, BodyDesc::fixed(material(hollow_box(1.5, 0.5))).position(1.5 * Vec3::Y));
            for i in 0..27 {
                let place = Vec3::from([i % 3, i / 3 % 3, i / 9].map(|it| 0.9 * it as f32 - 0.9)) + 1.5 * Vec3::Y;
                let body = BodyDesc::dynamic(material(any_convex(&mut rng, i, 0.25))).position(place).rotation(any_rotation(&mut rng));
                add(&mut world, body.linear_velocity(any_vector(&mut rng, 3.0)).angular_velocity(any_vector(&mut rng, 10.0)));
            }
            let start = energy(&world);
            let mut least = start;
            for step in 0..200 {
                run(&mut world, 1);
                // A bounce that is unfinished at the end of a step holds some energy, and an overlap that is removed adds some.
                assert!(energy(&world) < (least + 0.02 * start).min(start), "seed {seed}, step {step}: {} after {least}", energy(&world));
                least = least.min(energy(&world));
            }
        }
    }

    fn a_tumbling_body_keeps_its_energy_in_an_elastic_bounce(backend) {
        let (mut rng, mut world) = (Rng::with_seed(7), weightless(backend));
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).restitution(1.0)));
        let bodies: Vec<_> = (0..120).map(|i| {
            let body = bouncy(any_convex(&mut rng, i, 0.5), 1.0, vec3(3.0 * (i % 10) as f32, 1.1, 3.0 * (i / 10) as f32));
            let body = body.rotation(any_rotation(&mut rng)).angular_velocity(any_vector(&mut rng, [10.0, 60.0][i as usize / 60]));
            let body = add(&mut world, body.linear_velocity(Vec3::Y * -5.0));
            (body, energy_of(&world, body))
        }).collect();
        run(&mut world, 40);
        for (body, before) in bodies {
            assert!(world.body(body).unwrap().linear_velocity.y > 0.0);
            assert!((0.95..1.02).contains(&(energy_of(&world, body) / before)), "{body} has {} J of {before}", energy_of(&world, body));
        }
    }

    fn friction_adds_no_energy_to_an_elastic_hit(backend) {
        let (mut rng, mut world) = (Rng::with_seed(8), weightless(backend));
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).friction(1.0)));
        let mut thrown = |i: u32, height: f32, speed: f32| {
            let collider = ColliderDesc::new(any_convex(&mut rng, i, 0.5)).restitution(1.0).friction([0.3, 1.0][i as usize / 200 % 2]);
            let body = BodyDesc::dynamic(collider).position([12.0 * (i % 20) as f32 - 120.0, height, 12.0 * (i / 20 % 20) as f32 - 120.0]);
            let body = body.rotation(any_rotation(&mut rng)).angular_velocity(any_vector(&mut rng, 10.0));
            body.linear_velocity(Vec3::Y * speed)
        };
        // Each group is a body that hits the floor, or two that hit each other.
        let groups = (0..400).flat_map(|i| [vec![thrown(i, 1.1, -5.0)], vec![thrown(i, 20.0, 2.0), thrown(i + 400, 22.0, -5.0)]]);
        let groups: Vec<_> = groups.map(|group| world.add_bodies(group).unwrap()).collect();
        let energies = |world: &World| Vec::from_iter(groups.iter().map(|group| group.iter().map(|&body| energy_of(world, body)).sum::<f32>()));
        let before = energies(&world);
        run(&mut world, 25);
        let mut kept = Vec::from_iter(energies(&world).into_iter().zip(before).map(|(after, before)| after / before));
        kept.sort_by(f32::total_cmp);
        assert!((0.8..0.98).contains(&kept[400]) && kept[799] < 1.005, "the median is {} and the most {}", kept[400], kept[799]);
    }

    fn a_belt_does_not_weaken_a_bounce(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).friction(1.0).surface_velocity([6.0, 0.0, 0.0])));
        let balls = [-3.0, 0.0, 3.0, 9.0].map(|speed| {
            let ball = BodyDesc::dynamic(ball(0.1).restitution(0.8).friction(1.0)).position([0.0, 0.2, speed]);
            add(&mut world, ball.linear_velocity([speed, -4.0, 0.0]))
        });
        run(&mut world, 4);
        balls.into_iter().for_each(|ball| assert_near!(world.body(ball).unwrap().linear_velocity.y, 3.2, 0.02));
    }

    fn a_column_that_a_landing_squashes_regains_its_height(backend) {
        let mut scene = scenes::Scene::named("column:20").unwrap();
        scene.bodies[1..].iter_mut().for_each(|body| body.linear_velocity.y = -10.0);
        let mut world = World::on(backend);
        let top = *scene.add_to(&mut world).unwrap().last().unwrap();
        run(&mut world, 240);
        assert_near!(world.body(top).unwrap().position.y, 19.5, 0.05);
    }

    fn a_snapshot_in_the_middle_of_a_hit_goes_on_exactly(backend) {
        let mut world = scene(backend, "drop:5");
        run(&mut world, 59);
        rack(&mut world, 0.0, 0.55, 5.0);
        run(&mut world, 2);
        let mut loaded = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        [&mut world, &mut loaded].into_iter().for_each(|world| run(world, 10));
        assert_eq!(world.bodies(), loaded.bodies());
    }
}

#[cfg(feature = "gpu")]
fn cross_check(gpu: &Backend) -> Option<String> {
    let mut world = scene(gpu, "drop:3");
    world.set_settings(world.settings().gravity(Vec3::Y * -300.0)).unwrap();
    (1..4).for_each(|i| drop(rack(&mut world, 0.001, 0.3 * i as f32, 3.0 * i as f32)));
    crate::cross_checks::failure_in_any_step(&mut world, 16).or_else(|| {
        let mut world = World::on(gpu);
        landings(&mut world, 2, 0.5);
        crate::cross_checks::failure_in_any_step(&mut world, 3)
    })
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_agree_and_planted_faults_are_caught() {
    assert_eq!(cross_check(&gpu()), None);
    for (right, wrong) in [
        ("warm.gaps += depth;", ""),
        ("members |= u32(merges) << sample;", ""),
        ("* frame.claimed;\n    let rate", ";\n    let rate"),
    ] {
        assert!(cross_check(&gpu().edit_shaders(|wgsl| wgsl.replace(right, wrong)).unwrap()).is_some(), "{right}");
    }
}
