//! One-way colliders, caps on a contact's impulse, and pairs of materials.

use crate::support::*;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::*;

/// One-way floors whose tops are at the height zero.
fn floors() -> [ColliderDesc; 3] {
    let corners = [[-9.0, 0.0, -9.0], [-9.0, 0.0, 9.0], [9.0, 0.0, 9.0], [9.0, 0.0, -9.0]];
    [
        ColliderDesc::new(Shape::cuboid(9.0, 0.1, 9.0)).position(-0.1 * Vec3::Y).one_way(Vec3::Y),
        ColliderDesc::new(Shape::cuboid(0.01, 9.0, 9.0))
            .position(-0.01 * Vec3::Y)
            .rotation(Quat::from_rotation_arc(Vec3::X, Vec3::Y))
            .one_way(3.0 * Vec3::X),
        ColliderDesc::from(TriangleMesh::new(corners, [[0, 1, 2], [0, 2, 3]]).unwrap()).one_way(Vec3::Y),
    ]
}

fn pane(max_impulse: f32) -> BodyDesc {
    BodyDesc::fixed(ColliderDesc::new(Shape::cuboid(0.005, 2.0, 2.0)).max_impulse(max_impulse).hit_events(1.0))
}

fn a_cap_bears_its_load_and_no_more(world: &mut World) {
    let shelf = ColliderDesc::new(Shape::cuboid(5.0, 5.0, 5.0)).max_impulse(100.0 * G * STEP);
    add(world, BodyDesc::fixed(shelf).position(-5.0 * Vec3::Y));
    let [light, heavy] = [(90.0, -2.0), (200.0, 2.0)]
        .map(|(mass, x)| add(world, BodyDesc::dynamic(cube()).mass(mass).position([x, 0.5, 0.0])));
    run(world, 30);
    assert_near!(world.body(light).unwrap().position.y, 0.5, 0.005);
    assert_near!(world.body(heavy).unwrap().linear_velocity.y, -0.25 * G, 0.1);
}

on_both! {
    fn things_pass_a_one_way_floor_upwards_only(backend) {
        for floor in floors() {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(floor));
            let mut shots = Vec::new();
            for (x, shape) in (-1..).zip([Shape::sphere(0.1), Shape::cuboid(0.1, 0.1, 0.1), Shape::cylinder(0.1, 0.1)]) {
                for (z, speed) in (-3..).zip([2.0, 30.0, 900.0, -2.0, -30.0, -900.0_f32]) {
                    let at = vec3(x as f32, -0.45 * speed.signum(), z as f32 + 0.4);
                    shots.push((add(&mut world, BodyDesc::dynamic(shape.clone()).position(at).linear_velocity(speed * Vec3::Y)), speed));
                }
            }
            run(&mut world, 30);
            for (body, speed) in shots {
                let state = world.body(body).unwrap();
                assert!(state.position.y > 0.09, "{speed}: {state:?}");
                assert_near!(state.linear_velocity.y, speed.max(0.0), 0.01 * speed.abs());
            }
        }
    }

    fn a_jump_lands_on_a_one_way_floor_only_if_it_clears_it(backend) {
        let mut world = grounded(backend, 0.6);
        add(&mut world, BodyDesc::fixed(floors()[0].clone()).position(2.0 * Vec3::Y));
        let jumper = |x: f32, apex: f32| BodyDesc::dynamic(cube()).position([x, 0.5, 0.0]).linear_velocity((2.0 * G * (apex - 0.5)).sqrt() * Vec3::Y);
        let [high, low] = [jumper(-2.0, 2.8), jumper(2.0, 2.2)].map(|body| add(&mut world, body));
        run(&mut world, 150);
        assert_near!(world.body(high).unwrap().position, vec3(-2.0, 2.5, 0.0), 0.005);
        assert_near!(world.body(low).unwrap().position, vec3(2.0, 0.5, 0.0), 0.005);
        assert_eq!(world.stats().awake, 0);
    }

    fn a_character_jumps_through_a_one_way_floor_and_stands_on_it(backend) {
        let (mut world, mut characters) = (grounded(backend, 0.6), Characters::new());
        add(&mut world, BodyDesc::fixed(floors()[0].clone()).position(2.5 * Vec3::Y));
        let player = characters.add(&mut world, CharacterDesc::default()).unwrap();
        for (speed, height) in [(6.0, 0.0), (8.0, 2.5)] {
            for step in 0..100 {
                characters.jump(player, if step == 1 { speed } else { 0.0 }).unwrap();
                characters.update(&mut world).and_then(|()| world.step()).unwrap();
            }
            assert_near!(characters.state(player).unwrap().position, height * Vec3::Y, 0.03);
        }
    }

    fn a_bullet_passes_glass_and_loses_no_more_than_the_cap(backend) {
        let mut world = weightless(backend);
        add(&mut world, pane(5.0));
        add(&mut world, BodyDesc::fixed(cube()).position(vec3(20.0, 0.0, 0.0)));
        let shot = |speed: f32, y| BodyDesc::dynamic(ball(0.05).restitution(0.5)).mass(1.0).position([-0.5, y, 0.0]).linear_velocity(speed * Vec3::X);
        let [fast, slow] = [shot(100.0, 0.0), shot(2.0, 1.0)].map(|body| add(&mut world, body));
        run(&mut world, 3);
        assert!((95.0..99.0).contains(&world.body(fast).unwrap().linear_velocity.x), "{:?}", world.body(fast));
        world.wait().unwrap();
assert_eq!(world.take_events().hits().iter().map(|hit| hit.speed.round()).collect::<Vec<_>>(), [100.0]);
        run(&mut world, 27);
        assert!(world.body(fast).unwrap().position.x < 19.5);
        let state = world.body(slow).unwrap();
        assert!(state.position.x < -0.04 && state.linear_velocity.x.abs() < 0.35, "{state:?}");
    }

    fn a_capped_mesh_bears_the_same_load_on_any_number_of_triangles(backend) {
        let corners = (0..81).map(|i| vec3((i % 9) as f32, 0.0, (i / 9) as f32) * 0.4 - vec3(1.6, 0.0, 1.6));
        let cells = (0..72).filter(|i| i % 9 < 8).flat_map(|i| [[i, i + 9, i + 10], [i, i + 10, i + 1]]);
        let net = ColliderDesc::from(TriangleMesh::new(corners, cells).unwrap()).max_impulse(100.0 * G * STEP);
        for (collider, x) in [(ball(0.5), 0.0), (ball(0.5), 0.03), (cube(), 0.0), (cube(), 0.13)] {
            for (mass, acceleration) in [(90.0, 0.0), (125.0, 0.2 * G)] {
                let mut world = world_with(backend, [BodyDesc::fixed(net.clone())]);
                let load = add(&mut world, BodyDesc::dynamic(collider.clone()).mass(mass).position([x, 0.5, 0.4 * x]));
                let mut speed_after = |steps| (run(&mut world, steps), world.body(load).unwrap().linear_velocity.y).1;
                let (early, late) = (speed_after(12), speed_after(6));
                assert_near!((early - late) / (6.0 * STEP), acceleration, 0.03 * G);
            }
        }
    }

    fn wheels_and_characters_stand_only_on_what_bears_them(backend) {
        let slab = || ColliderDesc::new(Shape::cuboid(9.0, 0.1, 9.0)).position(-0.1 * Vec3::Y);
        for (floor, bears) in [(slab().max_impulse(1e4), true), (slab().max_impulse(1.0), false), (slab().one_way(Vec3::Y), true), (slab().one_way(-Vec3::Y), false)] {
            let (mut world, mut characters) = (world_with(backend, [BodyDesc::fixed(floor)]), Characters::new());
            let player = characters.add(&mut world, CharacterDesc::default().position([4.0, 0.1, 0.0])).unwrap();
            let wheels = [[0.8, 1.4], [-0.8, 1.4], [0.8, -1.4], [-0.8, -1.4]].map(|[x, z]| WheelDesc::new([x, 0.0, z], 0.4));
            let car = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.9, 0.1, 2.0)).mass(1200.0).position(0.7 * Vec3::Y).wheels(wheels));
            (0..40).for_each(|_| characters.update(&mut world).and_then(|()| world.step()).unwrap());
            let heights = [world.body(car).unwrap().position.y - 0.4, characters.state(player).unwrap().position.y];
            assert_eq!(heights.map(|height| height > 0.0), [bears; 2], "{heights:?}");
        }
    }

    fn a_character_lands_on_a_rising_one_way_lift(backend) {
        for height in [0.5, 0.53, 0.56, 0.59] {
            let [floor, ..] = floors();
            let (mut world, mut characters) = (World::on(backend), Characters::new());
            add(&mut world, BodyDesc::kinematic(floor).linear_velocity(6.0 * Vec3::Y));
            let player = characters.add(&mut world, CharacterDesc::default().position(height * Vec3::Y)).unwrap();
            (0..20).for_each(|_| characters.update(&mut world).and_then(|()| world.step()).and_then(|()| world.wait()).unwrap());
            assert_near!(characters.state(player).unwrap().position.y, 2.01, 0.02);
        }
    }

    fn a_body_that_is_carried_by_its_velocity_follows_the_hand_and_stops_at_a_wall(backend) {
        let mut world = world_with(backend, [BodyDesc::fixed(Shape::cuboid(0.05, 5.0, 5.0)).position(2.05 * Vec3::X)]);
        let held = add(&mut world, BodyDesc::dynamic(cube()));
        world.set_gravity_scale(held, 0.0).unwrap();
        for (hand, end) in [(Vec3::ONE, Vec3::ONE), (vec3(3.0, 1.0, 1.0), vec3(1.5, 1.0, 1.0))] {
            for _ in 0..40 {
                let error = hand - world.body(held).unwrap().position;
                world.set_linear_velocity(held, (15.0 * error).clamp_length_max(10.0)).unwrap();
                world.set_angular_velocity(held, Vec3::ZERO).and_then(|()| world.step()).unwrap();
            }
            assert_near!(world.body(held).unwrap().position, end, 0.005);
        }
    }

    fn a_capped_shelf_bears_its_load_and_no_more(backend) {
        a_cap_bears_its_load_and_no_more(&mut World::on(backend));
        let mut world = World::on(backend);
        world.set_settings(world.settings().penalty(Penalty::new(1e6))).unwrap();
        a_cap_bears_its_load_and_no_more(&mut world);
    }

    fn a_pair_of_materials_replaces_their_rules_until_it_is_cleared(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).material_id(7)));
        let sliders = [0, 3, 900].map(|id| {
            let at = vec3(0.0, 0.5, 0.01 * f32::from(id) + 2.0 * f32::from(id.min(4)));
            add(&mut world, BodyDesc::dynamic(cube().material_id(id)).position(at).linear_velocity(10.0 * Vec3::X))
        });
        let dropped = add(&mut world, BodyDesc::dynamic(ball(0.5).material_id(8)).position([-5.0, 0.6, 0.0]).linear_velocity(-20.0 * Vec3::Y));
        for (ids, values) in [([3, 7], (0.1, 0.0)), ([7, 900], (0.3, 0.0)), ([8, 7], (0.0, 0.5)), ([0, 3], (0.0, 0.0))] {
            world.set_material_pair(ids, Some(values)).unwrap();
        }
        assert_eq!((world.material_pair([7, 3]), world.material_pair([7, 7])), (Some((0.1, 0.0)), None));
        let mut world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(dropped).unwrap().linear_velocity.y, 10.0 - 0.5 * G, 0.3);
        world.set_material_pair([7, 3], None).unwrap();
        run(&mut world, 30);
        for (slider, friction) in sliders.into_iter().zip([0.6, 0.35, 0.3]) {
            assert_near!(world.body(slider).unwrap().linear_velocity.x, 10.0 - friction * G, 0.03);
        }
    }
}

#[test]
fn the_other_solvers_keep_to_a_cap() {
    for method in [lcp::Method::Lemke, lcp::Method::GaussSeidel] {
        let mut world = World::on(&Backend::cpu());
        world.set_settings(world.settings().solver(method)).unwrap();
        a_cap_bears_its_load_and_no_more(&mut world);
    }
}

#[test]
fn bad_rules_are_refused() {
    let mut world = World::on(&Backend::cpu());
    for collider in
        [cube().one_way(Vec3::ZERO), cube().one_way(Vec3::NAN), cube().max_impulse(-1.0), cube().hit_events(f32::NAN)]
    {
        assert!(matches!(world.add_body(BodyDesc::fixed(collider)), Err(Error::Invalid { .. })));
    }
    assert!(world.set_material_pair([1, 2], Some((0.5, 2.0))).is_err());
    assert_eq!(world.material_pair([1, 2]), None);
}
