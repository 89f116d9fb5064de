//! Water, wind, local gravity and explosions, against closed forms.

use crate::support::*;
use std::f32::consts::PI;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// Adds a volume of 100 m each way, whose top is at the height zero.
pub fn add_volume(world: &mut World, volume: ForceVolume) -> BodyHandle {
    add(
        world,
        BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(50.0, 50.0, 50.0)).volume(volume)).position(-50.0 * Vec3::Y),
    )
}

fn sea(backend: &Backend) -> (World, BodyHandle) {
    let mut world = World::on(backend);
    let water = add_volume(&mut world, ForceVolume::water());
    (world, water)
}

fn of_density(shape: Shape, density: f32) -> BodyDesc {
    BodyDesc::dynamic(ColliderDesc::new(shape).density(density))
}

fn raft() -> Shape {
    Shape::cuboid(1.0, 0.25, 1.0)
}

fn wedge() -> Shape {
    let corners = [[0.0, -0.5], [-1.0, 0.0], [1.0, 0.0]];
    Hull::new(corners.into_iter().flat_map(|[x, y]| [[x, y, -1.0], [x, y, 1.0]])).unwrap().into()
}

on_both! {
    fn water_in_tiles_floats_things_as_one_piece_does(backend) {
        let corners = (0..8).map(|i| vec3((i & 1) as f32, (i >> 1 & 1) as f32, (i >> 2) as f32) * 10.0 - 5.0);
        for tile in [Shape::cuboid(5.0, 5.0, 5.0), Hull::new(corners).unwrap().into()] {
            for at in [Vec3::ZERO, vec3(0.3, 0.0, 3.0), vec3(-0.8, 0.0, 0.5)] {
                let mut world = World::on(backend);
                for [x, z] in [[-5.0, -5.0], [-5.0, 5.0], [5.0, -5.0], [5.0, 5.0]] {
                    add(&mut world, BodyDesc::fixed(ColliderDesc::new(tile.clone()).volume(ForceVolume::water())).position([x, -5.0, z]));
                }
                let float = add(&mut world, of_density(raft(), 300.0).position(at.with_y(0.1)));
                run(&mut world, 30);
                assert_near!(world.body(float).unwrap().position, at.with_y(0.1), 0.002);
                assert_near!(world.body(float).unwrap().rotation * Vec3::Y, Vec3::Y, 0.002);
            }
        }
    }

    fn things_float_at_the_depth_that_their_density_gives_and_sleep(backend) {
        let lying = Quat::from_rotation_z(0.5 * PI);
        let pair = Shape::compound([-2.0, 2.0].map(|z| raft().at(Vec3::Z * z, Quat::IDENTITY))).unwrap();
        // A circle's segment of half the radius holds 19.55% of it, and a sphere's cap 15.625%.
        let floats = [
            (of_density(raft(), 300.0), 0.1),
            (of_density(raft(), 800.0), -0.15),
            (of_density(pair, 300.0), 0.1),
            (of_density(Shape::sphere(0.4), 156.25), 0.2),
            (of_density(Shape::cylinder(1.0, 0.2), 250.0), 0.1),
            (of_density(Shape::cylinder(0.2, 1.0), 195.5).rotation(lying), 0.1),
            (of_density(Shape::capsule(0.2, 1.0), (2.0 * 195.5 + 0.8 / 3.0 * 156.25) / (2.0 + 0.8 / 3.0)).rotation(lying), 0.1),
            (of_density(Shape::cone(1.0, 0.2), 1000.0 * (1.0 - 0.75_f32.powi(3))), 0.1),
            (of_density(wedge(), 640.0), 0.1),
        ];
        let (mut world, _) = sea(backend);
        let at = |i: usize| vec3(8.0 * i as f32 - 40.0, 0.3, 0.0);
        let bodies: Vec<_> = floats.iter().enumerate().map(|(i, it)| add(&mut world, it.0.clone().position(at(i)))).collect();
        for (sleeps, steps) in [(true, 700), (false, 100)] {
            world.set_settings(world.settings().sleep(sleeps)).unwrap();
            run(&mut world, steps);
            for (&body, (_, height)) in bodies.iter().zip(&floats) {
                let state = world.body(body).unwrap();
                assert!((state.position.y - height).abs() < 0.003 && state.asleep == sleeps, "{body} {height}: {state:?}");
            }
        }
    }

    fn a_plank_rights_itself(backend) {
        let (mut world, _) = sea(backend);
        let on_edge = Quat::from_rotation_x(1.4) * Quat::from_rotation_z(0.3);
        let plank = add(&mut world, of_density(Shape::cuboid(1.0, 0.025, 0.15), 500.0).rotation(on_edge));
        run(&mut world, 400);
        let state = world.body(plank).unwrap();
        assert!((state.rotation * Vec3::Y).y.abs() > 0.9995 && state.position.y.abs() < 0.002, "{state:?}");
    }

    fn very_light_and_small_floats_come_to_rest(backend) {
        let (mut world, _) = sea(backend);
        let floats = [
            (Shape::cuboid(0.5, 0.005, 0.5), 30.0, 0.0047),
            (Shape::sphere(0.02), 80.0, 0.0131),
            (Shape::sphere(0.3), 2.0, 0.2844),
            (Shape::cuboid(0.02, 0.002, 0.02), 500.0, 0.0),
        ];
        let mut bodies = Vec::new();
        for (x, (shape, density, height)) in (0..).zip(floats) {
            let starts = [-0.5, 0.4].map(|y| vec3(3.0 * x as f32, y, 10.0 * y));
            bodies.extend(starts.map(|at| (add(&mut world, of_density(shape.clone(), density).position(at)), height)));
        }
        run(&mut world, 600);
        for (body, height) in bodies {
            let state = world.body(body).unwrap();
            assert!((state.position.y - height).abs() < 0.002 && state.linear_velocity.y.abs() < 0.01, "{body}: {state:?}");
        }
    }

    fn a_load_presses_a_welded_raft_down(backend) {
        let (mut world, _) = sea(backend);
        let halves = [-1.0, 1.0].map(|x| add(&mut world, of_density(raft(), 200.0).position([x, 0.0, 0.0])));
        world.add_joint(Some(halves[0]), halves[1], JointDesc::weld(JointFrame::default())).unwrap();
        add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.4, 0.1, 0.4)).mass(800.0).position([0.0, 0.35, 0.0]));
        run(&mut world, 500);
        for state in halves.map(|half| world.body(half).unwrap()) {
            assert!((state.position.y - 0.05).abs() < 0.003 && state.asleep, "{state:?}");
        }
    }

    fn a_stone_sinks_at_its_terminal_speed_and_drifts_with_the_current(backend) {
        let mut world = World::on(backend);
        add_volume(&mut world, ForceVolume::water().damping(0.0).drag(0.5).flow([0.0, 0.0, 1.0]));
        let stone = add(&mut world, of_density(Shape::sphere(0.05), 2500.0).position(-Vec3::Y));
        run(&mut world, 200);
        let speed = (8.0 / 3.0 * 0.05 * G * 1.5 / 0.5_f32).sqrt();
        assert_near!(world.body(stone).unwrap().linear_velocity, vec3(0.0, -speed, 1.0), 0.01);
    }

    fn wind_pushes_what_its_mask_selects(backend) {
        let mut world = weightless(backend);
        let air = ColliderDesc::new(Shape::Plane).volume(ForceVolume::wind([10.0, 0.0, 0.0])).mask(1);
        add(&mut world, BodyDesc::fixed(air));
        let sail = |layers, z| BodyDesc::dynamic(ColliderDesc::new(Shape::cuboid(0.01, 1.0, 0.5)).layers(layers)).mass(12.0).position([0.0, -5.0, z]);
        let sails = [add(&mut world, sail(1, 0.0)), add(&mut world, sail(2, 5.0))];
        run(&mut world, 60);
        // With `k = ρ·A / 2m`, the relative speed falls as `u / (1 + k·u·t)`.
        assert_near!(world.body(sails[0]).unwrap().linear_velocity, 5.0 * Vec3::X, 0.05);
        assert_eq!(world.body(sails[1]).unwrap().linear_velocity, Vec3::ZERO);
    }

    fn gravity_acts_inside_each_shape_of_volume(backend) {
        let shapes = [
            (Shape::sphere(1.0), vec3(0.55, 0.55, 0.55), Vec3::splat(0.6)),
            (Shape::cuboid(1.0, 2.0, 3.0), vec3(0.9, -1.9, 2.9), vec3(0.0, 0.0, -3.1)),
            (Shape::capsule(1.0, 1.0), vec3(0.0, 1.9, 0.3), vec3(0.9, 1.5, 0.0)),
            (Shape::cylinder(1.0, 1.0), vec3(0.7, 0.9, 0.7), vec3(0.75, 0.0, 0.75)),
            (Shape::cone(1.0, 1.0), vec3(0.9, -0.9, 0.0), vec3(0.55, 0.0, 0.0)),
            (wedge(), vec3(0.5, -0.2, 0.9), vec3(0.5, -0.3, 0.0)),
        ];
        let (mut world, turn, mut probes) = (World::on(backend), Quat::from_rotation_z(1.0), Vec::new());
        for (x, (shape, inside, outside)) in (0..).zip(shapes) {
            let (at, volume) = (Vec3::X * 10.0 * x as f32, ColliderDesc::new(shape).volume(ForceVolume::local_gravity(Vec3::X)));
            add(&mut world, BodyDesc::fixed(volume).position(at).rotation(turn));
            for (point, gravity) in [(inside, turn * Vec3::X), (outside, -G * Vec3::Y)] {
                probes.push((add(&mut world, BodyDesc::dynamic(ball(0.01)).gravity_scale(2.0).position(at + turn * point)), gravity));
            }
        }
        run(&mut world, 1);
        for (probe, gravity) in probes {
            assert_near!(world.body(probe).unwrap().linear_velocity, 2.0 * gravity * STEP, 1e-5);
        }
    }

    fn gravities_add_up_down_to_the_first_that_overrides(backend) {
        let mut world = World::on(backend);
        for (gravity, priority, overrides) in [(Vec3::X, -1, true), (Vec3::Z, 3, false), (2.0 * Vec3::Y, 0, true)] {
            add_volume(&mut world, ForceVolume::local_gravity(gravity).priority(priority).overrides(overrides));
        }
        let probe = add(&mut world, BodyDesc::dynamic(cube()).position(-9.0 * Vec3::Y));
        run(&mut world, 60);
        assert_near!(world.body(probe).unwrap().linear_velocity, vec3(0.0, 2.0, 1.0), 1e-3);
    }

    fn a_moon_keeps_its_orbit(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(ball(100.0).volume(ForceVolume::point_gravity(40.0, 5.0))));
        let moon = add(&mut world, BodyDesc::dynamic(ball(0.5)).position(10.0 * Vec3::X).linear_velocity(10.0 * Vec3::Y));
        run(&mut world, 377);
        assert_near!(world.body(moon).unwrap().position, 10.0 * Vec3::X, 0.02);
    }

    fn a_slow_current_carries_a_float_and_a_heavy_body_sinks_however_slowly(backend) {
        let mut world = World::on(backend);
        add_volume(&mut world, ForceVolume::water().flow([0.02, 0.0, 0.0]));
        let float = add(&mut world, of_density(raft(), 500.0));
        let (mut still, _) = sea(backend);
        let sinker = add(&mut still, of_density(raft(), 1002.0).position(-3.0 * Vec3::Y));
        [&mut world, &mut still].into_iter().for_each(|world| run(world, 300));
        assert_near!(world.body(float).unwrap().linear_velocity.x, 0.02, 0.002);
        let sinking = -still.body(sinker).unwrap().linear_velocity.y;
        assert!((0.005..0.05).contains(&sinking), "{sinking}");
    }

    fn a_sleeping_float_wakes_when_its_water_changes(backend) {
        let edits: [fn(&mut World, BodyHandle) -> Result<()>; 4] = [
            |world, water| world.remove_body(water),
            |world, water| world.set_position(water, -60.0 * Vec3::Y),
            |world, water| world.set_enabled(water, false),
            |world, water| world.set_linear_velocity(water, -3.0 * Vec3::Y),
        ];
        let (mut calm, water) = sea(backend);
        calm.set_kind(water, BodyKind::Kinematic).unwrap();
        let float = add(&mut calm, of_density(raft(), 500.0));
        run(&mut calm, 60);
        assert!(calm.body(float).unwrap().asleep);
        for edit in edits {
            let mut world = calm.copy_to(backend).unwrap();
            edit(&mut world, water).unwrap();
            run(&mut world, 30);
            assert!(world.body(float).unwrap().position.y < -0.5);
        }
    }

    fn an_explosion_pushes_by_area_and_distance(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::fixed(cube()).position(-3.0 * Vec3::Y));
        let near = add(&mut world, BodyDesc::dynamic(cube()).mass(10.0).position(2.5 * Vec3::X));
        let round = add(&mut world, BodyDesc::dynamic(ball(1.0)).mass(10.0).position(-7.0 * Vec3::Z));
        add(&mut world, BodyDesc::dynamic(cube()).position(11.0 * Vec3::Y));
        assert_eq!(world.explode(Vec3::ZERO, 10.0, 100.0, &query::Filter::new()), Ok(vec![near, round]));
        run(&mut world, 1);
        assert_near!(world.body(near).unwrap().linear_velocity, 8.0 * Vec3::X, 1e-3);
        assert_near!(world.body(round).unwrap().linear_velocity, -4.0 * PI * Vec3::Z, 1e-3);
    }
}

#[test]
fn bad_volumes_are_refused() {
    let mut world = World::on(&Backend::cpu());
    let mut solid = cube().volume(ForceVolume::water());
    solid.sensor = false;
    let field = ColliderDesc::new(Shape::heightfield([2, 2], [1.0; 2], vec![0.0; 4]).unwrap());
    for (collider, cause) in [
        (solid, "a convex sensor"),
        (field.volume(ForceVolume::water()), "a convex sensor"),
        (cube().volume(ForceVolume::water().density(-1.0)), "density"),
        (cube().volume(ForceVolume::wind(Vec3::NAN)), "flow"),
    ] {
        assert!(world.add_body(BodyDesc::fixed(collider)).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(world.explode(Vec3::ZERO, 0.0, 1.0, &query::Filter::new()).is_err());
    assert!(world.explode(Vec3::NAN, 1.0, 1.0, &query::Filter::new()).is_err());
}

#[test]
fn a_direct_solver_floats_a_raft() {
    let (mut world, _) = sea(&Backend::cpu());
    world.set_settings(world.settings().solver(lcp::Method::Lemke).sleep(false)).unwrap();
    let float = add(&mut world, of_density(raft(), 300.0));
    run(&mut world, 400);
    assert_near!(world.body(float).unwrap().position.y, 0.1, 0.003);
}
