//! Large worlds: the same scene far from the origin and at it.

use crate::support::*;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{DVec3, Quat, Vec3, dvec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::scenes::Scene;
use tumble3d::*;

/// 100 km out on each axis, at a point that no `f32` holds.
const FAR: DVec3 = dvec3(100_000.003, -100_000.002, 100_000.001);
/// As far out, but an `f32` holds this and any multiple of 1/128 m near it.
const ROUND: Vec3 = vec3(100_000.0, 0.0, -100_000.0);

/// Makes the ground at a point, for a static body at the origin.
type Ground = fn(Vec3) -> ColliderDesc;

/// Builds a world about each of two points, and returns the largest distance between a body's places in them over some steps.
fn divergence(backend: &Backend, far: DVec3, steps: u32, build: impl Fn(&mut World, DVec3) -> Vec<BodyHandle>) -> f64 {
    let mut runs = [DVec3::ZERO, far].map(|origin| {
        let mut world = World::on(backend);
        let bodies = build(&mut world, origin);
        (world, bodies, origin)
    });
    let apart = (0..steps / 10).map(|_| {
        let [near, far] = runs.each_mut().map(|(world, bodies, origin)| {
            run(world, 10);
            bodies.iter().map(|&body| world.body(body).unwrap().position_f64() - *origin).collect::<Vec<_>>()
        });
        near.iter().zip(far).map(|(near, far)| near.distance(far)).fold(0.0, f64::max)
    });
    apart.fold(0.0, f64::max)
}

fn at(origin: DVec3, body: BodyDesc) -> BodyDesc {
    let position = origin + body.position.as_dvec3();
    body.position_f64(position)
}

/// Adds a built-in scene about a point. A static body there stands in for the world.
fn add_scene(world: &mut World, name: &str, origin: DVec3) -> Vec<BodyHandle> {
    let mut scene = Scene::named(name).unwrap();
    for joint in &mut scene.joints {
        *joint = joint.localized(&scene.bodies).unwrap();
        joint.first = joint.first.or(Some(scene.bodies.len()));
    }
    scene.bodies.push(BodyDesc::new(BodyKind::Static));
    scene.bodies = scene.bodies.into_iter().map(|body| at(origin, body)).collect();
    let bodies = scene.add_to(world).unwrap();
    for &car in &scene.driven {
        world.set_controls(bodies[car], Controls::default().throttle(1.0)).unwrap();
    }
    bodies
}

/// Things of 1 m to 2 cm that rest, slide and roll on ground at this point, which rises by `slope` along X.
fn add_things(world: &mut World, origin: DVec3, slope: f32) -> Vec<BodyHandle> {
    let tilt = Quat::from_rotation_z(slope.atan());
    let things = [0.5, 0.05, 0.01].into_iter().zip(0..).flat_map(|(half, row)| {
        let shapes = [Shape::cuboid(half, half, half), Shape::sphere(half), Shape::cuboid(half, half, half)];
        shapes.into_iter().zip([0.0, 0.0, 1.0]).zip(0..).map(move |((shape, speed), place)| {
            let body = BodyDesc::dynamic(shape).rotation(tilt).linear_velocity(tilt * Vec3::X * speed);
            body.position(tilt * vec3(3.0 * place as f32 + 11.0, half, 2.0 * row as f32 + 1.0))
        })
    });
    world.add_bodies(things.map(|body| at(origin, body))).unwrap()
}

on_both! {
    fn a_slow_body_keeps_its_speed_anywhere(backend) {
        let mut world = weightless(backend);
        let starts = [FAR, 9.0 * FAR].into_iter().flat_map(|far| [(far, 0.1), (far + 5.0, 0.001)]);
        let drifter = |(start, speed)| {
            let body = BodyDesc::dynamic(ball(0.5)).position_f64(start).linear_velocity(Vec3::splat(speed));
            (add(&mut world, body), start, f64::from(speed))
        };
        let drifters: Vec<_> = starts.map(drifter).collect();
        run(&mut world, 60);
        for (body, start, speed) in drifters {
            let state = world.body(body).unwrap();
            assert!((state.position_f64() - start).abs_diff_eq(DVec3::splat(speed), 1e-4 * speed), "{state:?}");
            assert_eq!(state.position, state.position_f64().as_vec3());
        }
    }

    fn scenes_run_far_out_as_at_the_origin(backend) {
        let names = ["wall:4", "jenga:4", "chain:8", "net:4", "crane:100", "traffic:2", "bounce:8", "slope:35", "medley:1"];
        for name in names {
            let apart = divergence(backend, FAR, 40, |world, origin| add_scene(world, name, origin));
            assert!(apart < 1e-4, "{name}: {apart}");
        }
    }

    fn coins_stack_and_sleep_far_out(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(Shape::Plane).position_f64(FAR));
        let coin = |i: u32| BodyDesc::dynamic(Shape::cylinder(0.012, 0.001)).position(Vec3::Y * 0.002 * (i as f32 + 0.5));
        let coins = world.add_bodies((0..10).map(|i| at(FAR, coin(i)))).unwrap();
        run(&mut world, 90);
        let top = world.body(coins[9]).unwrap();
        assert!(top.asleep && (top.position_f64() - FAR).distance(0.019 * DVec3::Y) < 5e-4, "{top:?}");
    }

    fn ground_whose_own_origin_is_far_away_is_as_smooth(backend) {
        // Every corner of these is a multiple of 1/128 m, so that both worlds have the same ground.
        let grounds: [(&str, f32, Ground); 5] = [
            ("plane", 0.0, |_| Shape::Plane.into()),
            ("wide box", 0.0, |_| ColliderDesc::new(Shape::cuboid(1e5, 1.0, 1e5)).position(Vec3::NEG_Y)),
            ("offset box", 0.25, |to| {
                let tilt = Quat::from_rotation_z(0.25_f32.atan());
                ColliderDesc::new(Shape::cuboid(40.0, 0.5, 40.0)).rotation(tilt).position(to - Vec3::Y * 0.515625)
            }),
            ("mesh", 0.25, |to| {
                let corners = [[-32.0, -8.0, -32.0], [-32.0, -8.0, 32.0], [32.0, 8.0, 32.0], [32.0, 8.0, -32.0]];
                Shape::mesh(corners.map(|corner| to + Vec3::from(corner)), [[0, 1, 2], [0, 2, 3]]).unwrap().into()
            }),
            ("heightfield", 0.25, |to| {
                // Ridges, of which one rises from `to`.
                let first = (to.x / 32.0) as usize % 2;
                let heights: Vec<_> = (0..2 * 6145).map(|x| 8.0 * ((x % 6145 + first) % 2) as f32).collect();
                let strip = Heightfield::new([6145, 2], [6144.0 * 32.0, 32.0], heights).unwrap();
                ColliderDesc::new(strip.into()).position(to.z * Vec3::Z)
            }),
        ];
        for (name, slope, ground) in grounds {
            let apart = divergence(backend, dvec3(96_000.0, 0.0, -96_000.0), 60, |world, origin| {
                add(world, BodyDesc::fixed(ground(origin.as_vec3())));
                add_things(world, origin, slope)
            });
            assert!(apart < 1e-4, "{name}: {apart}");
        }
    }

    fn joints_to_the_world_hold_far_out(backend) {
        let apart = divergence(backend, ROUND.as_dvec3(), 60, |world, origin| {
            let kinds: [fn(Vec3) -> JointDesc; 4] = [
                JointDesc::ball,
                |point| JointDesc::hinge(point, Vec3::Z),
                |point| JointDesc::slider(point, vec3(1.0, 1.0, 0.0).normalize()),
                JointDesc::weld,
            ];
            let pairs = kinds.into_iter().zip(0..).flat_map(|(kind, row)| {
                let anchor = origin + dvec3(0.0, 0.0, row.into());
                let [first, second] =
                    [0.3, 0.61].map(|x| add(world, BodyDesc::dynamic(ball(0.1)).position_f64(anchor + x * DVec3::X)));
                let joint = world.add_joint(None, first, kind(anchor.as_vec3())).unwrap();
                world.add_joint(first, second, kind(anchor.as_vec3() + 0.5 * Vec3::X)).unwrap();
                assert!(world.joint_state(joint).unwrap().gap < 1e-6);
                [first, second]
            });
            pairs.collect()
        });
        assert!(apart < 1e-4, "{apart}");
    }

    fn a_fast_ball_bounces_off_thin_tiles_far_out_as_at_the_origin(backend) {
        let apart = divergence(backend, FAR, 20, |world, origin| {
            for z in [-0.3, 0.0, 0.3] {
                add(world, at(origin, BodyDesc::fixed(Shape::cuboid(0.005, 1.0, 0.15)).position([1.0, 0.0, z])));
            }
            let shot = BodyDesc::dynamic(ball(0.02).restitution(0.5)).linear_velocity([20.0, 0.0, 3.0]);
            vec![add(world, at(origin, shot))]
        });
        assert!(apart < 1e-4, "{apart}");
    }

    fn a_crate_floats_far_out_as_at_the_origin(backend) {
        let apart = divergence(backend, FAR, 60, |world, origin| {
            add(world, at(origin, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).volume(ForceVolume::water()))));
            vec![add(world, at(origin, BodyDesc::dynamic(cube().density(300.0))))]
        });
        assert!(apart < 1e-4, "{apart}");
    }

    fn a_slow_platform_and_a_character_move_smoothly_far_out(backend) {
        let (mut world, mut characters) = (World::on(backend), Characters::new());
        let platform = add(&mut world, BodyDesc::kinematic(Shape::cuboid(5.0, 0.5, 5.0)).position_f64(FAR));
        let player = characters.add(&mut world, CharacterDesc::default()).unwrap();
        characters.set_position_f64(&mut world, player, FAR + 0.5 * DVec3::Y).unwrap();
        characters.walk(player, [0.0, 0.0, 0.06]).unwrap();
        for step in 1..=30 {
            world.set_target_f64(platform, FAR + 0.001 * f64::from(step) * DVec3::X, Quat::IDENTITY).unwrap();
            characters.update(&mut world).unwrap();
            run(&mut world, 1);
            assert_near!(world.body(platform).unwrap().linear_velocity, 0.06 * Vec3::X, 1e-5);
        }
        let feet = characters.state(player).unwrap().position_f64();
        assert!((feet - FAR).with_y(0.0).distance(dvec3(0.03, 0.0, 0.03)) < 1e-5, "{feet}");
        assert!(world.body(player).unwrap().position_f64().distance(feet) < 1e-6);
    }

    fn full_positions_survive_edits_events_queries_and_snapshots(backend) {
        let mut world = weightless(backend);
        let (body, wall) = (add(&mut world, BodyDesc::dynamic(cube())), add(&mut world, BodyDesc::fixed(cube())));
        let places = [(body, FAR), (wall, ROUND.as_dvec3() + 0.003)];
        places.into_iter().for_each(|(body, place)| world.set_position_f64(body, place).unwrap());
        world.track_moves(true);
        run(&mut world, 1);
        let mut world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        assert!(world.take_events().moves()[0].position_f64().distance(FAR) < 1e-9);
        world.set_kind(body, BodyKind::Static).unwrap();
        for (body, place) in places {
            // A position that is written back as it was read moves nothing.
            world.set_position(body, world.body(body).unwrap().position).unwrap();
            let copy = world.description(body).unwrap().enabled(false);
            for body in [body, add(&mut world, copy)] {
                assert!(world.body(body).unwrap().position_f64().distance(place) < 1e-9);
            }
        }
        let ray = Ray::new(ROUND - 2.0 * Vec3::X, Vec3::X, 5.0);
        assert_near!(world.query().unwrap().cast_ray(ray, &Filter::new()).unwrap().unwrap().distance, 1.503, 1e-5);
        assert_near!(world.cast_rays(&[ray], &Filter::new()).unwrap()[0].unwrap().distance, 1.503, 1e-5);
        world.set_position(wall, Vec3::ONE).unwrap();
        assert_eq!(world.body(wall).unwrap().position_f64(), DVec3::ONE);
        for bad in [f64::NAN, f64::INFINITY, 2e6, 1e300].map(DVec3::splat) {
            assert!(world.set_position_f64(wall, bad).is_err() && world.set_render_origin(bad).is_err());
            assert!(world.add_body(BodyDesc::dynamic(cube()).position_f64(bad)).is_err());
        }
    }

    fn queries_from_a_far_origin_find_what_they_would_at_zero(backend) {
        let [near, far] = [DVec3::ZERO, FAR].map(|origin| {
            let pebble = BodyDesc::dynamic(ball(0.002)).position([0.0, 0.1, 0.0]);
            let world = world_with(backend, [BodyDesc::fixed(Shape::Plane), pebble].map(|body| at(origin, body)));
            let (view, all, probe) = (world.query().unwrap().relative_to(origin).unwrap(), Filter::new(), Shape::sphere(0.3));
            let down = |x: f32| Ray::new([x, 1.0, 0.0], Vec3::NEG_Y, 2.0);
            let hits = [
                view.cast_ray(down(0.001), &all),
                view.cast_ray(down(0.003), &all),
                view.cast_shape(&probe, Quat::IDENTITY, down(0.1), &all),
                view.nearest([0.01, 0.1, 0.0], 1.0, &all),
            ];
            assert_eq!(view.overlaps(&probe, [5.0, 0.299, 0.0], Quat::IDENTITY, &all).unwrap().len(), 1);
            hits.map(|hit| hit.unwrap().unwrap().point)
        });
        assert_near!(near[0].y, 0.1 + 0.003 / 3_f32.sqrt(), 1e-5);
        near.into_iter().zip(far).for_each(|(near, far)| assert_near!(near, far, 1e-5));
    }

    fn poses_are_drawn_from_the_render_origin(backend) {
        let mut world = weightless(backend);
        add(&mut world, BodyDesc::dynamic(cube()).position_f64(FAR).linear_velocity([0.06, 0.0, 0.0]));
        run(&mut world, 1);
        world.set_render_origin(FAR - DVec3::Y).unwrap();
        let pose = world.poses().unwrap()[0];
        assert_near!(pose.position, vec3(0.001, 1.0, 0.0), 1e-6);
        assert_near!(pose.previous_position, Vec3::Y, 1e-6);
    }
}
