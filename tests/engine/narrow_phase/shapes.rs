//! Every shape against every other.

use super::solids::*;
use crate::support::*;
use fastrand::Rng;
use parry3d::math::Pose;
use std::f32::consts::{FRAC_PI_2, PI};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyKind, ColliderDesc, LockedAxes, Shape};

fn table() -> Shape {
    let leg = |corner: Vec3| Shape::cylinder(0.04, 0.15).at(corner.with_y(-0.15), Quat::IDENTITY);
    let top = Shape::cuboid(0.3, 0.04, 0.3).at(Vec3::Y * 0.04, Quat::IDENTITY);
    Shape::compound(corners(Vec3::splat(0.2)).filter(|corner| corner.y > 0.0).map(leg).chain([top])).unwrap()
}

/// Shapes for dynamic bodies, each with a rotation in which it can stand. Each is solid under its origin.
fn movers() -> Vec<(Shape, Quat)> {
    let (upright, lying) = (Quat::IDENTITY, Quat::from_rotation_z(FRAC_PI_2));
    let prism =
        (0..24).map(|i| Quat::from_rotation_y(i as f32 * PI / 6.0) * vec3(0.3, if i < 12 { -0.2 } else { 0.2 }, 0.0));
    let dumbbell = [-0.25, 0.0, 0.25].map(|x| Shape::sphere(0.15).at([x, 0.0, 0.0], upright));
    vec![
        (Shape::sphere(0.3), upright),
        (Shape::capsule(0.2, 0.3), lying),
        (Shape::cuboid(0.3, 0.2, 0.25), upright),
        (Shape::cylinder(0.3, 0.2), upright),
        (Shape::cylinder(0.2, 0.3), lying),
        (Shape::cone(0.3, 0.25), upright),
        (Shape::hull(prism).unwrap(), upright),
        (crate_mesh(vec3(0.3, 0.2, 0.25)), upright),
        (Shape::compound(dumbbell).unwrap(), upright),
    ]
}

/// Shapes that are not flat on top, each with its highest point over its origin.
fn peaks() -> Vec<(Shape, Quat)> {
    let (upright, lying) = (Quat::IDENTITY, Quat::from_rotation_x(FRAC_PI_2));
    let pyramid = corners(Vec3::ONE).map(|corner| if corner.y > 0.0 { Vec3::Y } else { corner });
    let pair = [-1.0, 0.0].map(|y| Shape::sphere(0.8).at([0.0, y, 0.0], upright));
    vec![
        (Shape::sphere(1.0), upright),
        (Shape::capsule(0.7, 1.0), lying),
        (Shape::cylinder(0.7, 1.0), lying),
        (Shape::cone(1.0, 0.5), upright),
        (Shape::hull(pyramid).unwrap(), upright),
        (Shape::compound(pair).unwrap(), upright),
        (soup(&field(4.0, 4, |x, z| -0.5 * (x.abs() + z.abs()))).into(), upright),
    ]
}

fn height(shape: &Shape, rotation: Quat, direction: Vec3) -> f32 {
    reach(shape, &Pose::from_parts(Vec3::ZERO, rotation), direction)
}

on_both! {
    fn every_shape_rests_on_every_floor(backend) {
        for (kind, scale) in [(BodyKind::Static, 1.0), (BodyKind::Kinematic, 0.3)] {
            let mut world = tumble3d::World::on(backend);
            let mut dropped = Vec::new();
            for (row, (floor, top)) in (0u32..).zip(floors(1.0)) {
                // Layers keep the infinite plane from colliding with the other rows.
                let (layer, place) = (1 << row, Vec3::X * 20.0 * row as f32);
                let floor = BodyDesc::new(kind).collider(ColliderDesc::new(floor).layers(layer));
                add(&mut world, floor.position(place - Vec3::Y * top));
                for (i, (shape, rotation)) in movers().into_iter().chain([(table(), Quat::IDENTITY)]).enumerate() {
                    let spot = place + vec3((i % 4) as f32 * 1.7 - 2.6, 0.0, (i / 4) as f32 * 2.1 - 2.0);
                    let rest = spot + Vec3::Y * height(&shape, rotation, Vec3::NEG_Y);
                    let body = BodyDesc::dynamic(ColliderDesc::new(shape).mask(layer)).rotation(rotation);
                    dropped.push((add(&mut world, body.position(rest + Vec3::Y * scale)), rest, rotation, (row, i)));
                }
            }
            run(&mut world, 120);
            for (body, rest, rotation, case) in dropped {
                let state = world.body(body).unwrap();
                assert!((state.position.y - rest.y).abs() < 0.001, "{case:?} is at {} and not {rest}", state.position);
                // A body that lands on several legs or triangles hops a little.
                assert!(state.position.distance(rest) < 0.05 && state.asleep, "{case:?}: {state:?}");
                assert_near!(state.rotation, rotation, 0.1);
            }
        }
    }

    fn every_shape_rests_on_every_peak(backend) {
        let (mut world, mut dropped) = (tumble3d::World::on(backend), Vec::new());
        // The bodies would slide off, so they are locked to vertical motion.
        let rail = LockedAxes::ROTATION | LockedAxes::TRANSLATION_X | LockedAxes::TRANSLATION_Z;
        for (row, (peak, turn)) in peaks().into_iter().enumerate() {
            for (i, (shape, rotation)) in movers().into_iter().enumerate() {
                for (dynamic, y) in [(false, 0.0), (true, 10.0)] {
                    let place = vec3(6.0 * row as f32, y, 6.0 * i as f32);
                    if dynamic && matches!(peak, Shape::Mesh(_)) {
                        continue;
                    }
                    let held = BodyDesc::dynamic(peak.clone()).locked_axes(LockedAxes::ROTATION | LockedAxes::TRANSLATION);
                    let under = if dynamic { held } else { BodyDesc::fixed(peak.clone()) };
                    add(&mut world, under.position(place).rotation(turn));
                    let rest = y + height(&peak, turn, Vec3::Y) + height(&shape, rotation, Vec3::NEG_Y);
                    let body = BodyDesc::dynamic(shape.clone()).rotation(rotation).locked_axes(rail);
                    dropped.push((add(&mut world, body.position(place.with_y(rest + 0.5))), rest, (row, i, dynamic)));
                }
            }
        }
        run(&mut world, 90);
        for (body, rest, case) in dropped {
            let state = world.body(body).unwrap();
            assert!((state.position.y - rest).abs() < 0.001 && state.asleep, "{case:?} is not at {rest}: {state:?}");
        }
    }

    fn tumbling_shapes_come_to_rest_on_their_lowest_point(backend) {
        let mut rng = Rng::with_seed(3);
        for (floor, top) in floors(1.0) {
            let mut world = tumble3d::World::on(backend);
            add(&mut world, BodyDesc::fixed(floor.clone()).position(Vec3::Y * -top));
            let bodies: Vec<_> = (0..24).map(|i| {
                let shape = any_convex(&mut rng, i, 0.4);
                let place = vec3((i % 5) as f32 - 2.0, 1.0, (i / 5) as f32 - 2.0);
                let body = BodyDesc::dynamic(ColliderDesc::new(shape.clone()).layers(2).mask(1)).damping(0.5, 4.0);
                (add(&mut world, body.position(place).rotation(any_rotation(&mut rng))), shape)
            }).collect();
            run(&mut world, 420);
            for (body, shape) in bodies {
                let state = world.body(body).unwrap();
                let lowest = -reach(&shape, &Pose::from_parts(state.position, state.rotation), Vec3::NEG_Y);
                assert!(lowest.abs() < 0.002, "{lowest} off: {state:?} of {shape:?} on {floor:?}");
                assert!(state.linear_velocity.length() < 0.1, "{state:?} of {shape:?} on {floor:?}");
            }
        }
    }

    fn columns_of_cylinders_and_hulls_stand(backend) {
        let mut world = tumble3d::World::on(backend);
        world.set_settings(world.settings().sleep(false)).unwrap();
        add(&mut world, BodyDesc::fixed(field(16.0, 40, |_, _| 0.0)));
        let mut rng = Rng::with_seed(4);
        let mut tops = Vec::new();
        for (x, shape) in [(-3.0, Shape::cylinder(0.5, 0.25)), (3.0, brick(vec3(0.5, 0.25, 0.5)))] {
            let layers = (0..12).map(|layer| {
                let place = vec3(x, 0.25 + 0.5 * layer as f32, 0.0) + any_vector(&mut rng, 0.01).with_y(0.0);
                let body = BodyDesc::dynamic(shape.clone()).rotation(Quat::from_rotation_y(rng.f32()));
                (add(&mut world, body.position(place)), place)
            });
            tops.extend(layers.last());
        }
        run(&mut world, 300);
        for (top, place) in tops {
            assert_near!(world.body(top).unwrap().position, place, 0.01);
            assert_near!(world.body(top).unwrap().linear_velocity, Vec3::ZERO, 0.005);
        }
    }

    fn a_cylinder_rolls_as_a_round_one_does(backend) {
        // On a slope, a = 2/3 g sin θ. A prism would lose speed at each edge.
        let slope = Quat::from_rotation_z(-0.1);
        let mut world = tumble3d::World::on(backend);
        add(&mut world, BodyDesc::fixed(Shape::Plane).rotation(slope));
        let body = BodyDesc::dynamic(Shape::cylinder(0.5, 0.4)).rotation(Quat::from_rotation_x(FRAC_PI_2));
        let roller = add(&mut world, body.position(slope * Vec3::Y * 0.5));
        run(&mut world, 240);
        let distance = 0.5 * (2.0 / 3.0 * G * 0.1f32.sin()) * 16.0;
        let place = slope.inverse() * world.body(roller).unwrap().position;
        assert_near!(place.x, distance, 0.01 * distance);
        assert_near!(place.with_x(0.0), Vec3::Y * 0.5, 0.002);
    }

    fn a_lopsided_compound_balances_on_its_centre_of_mass(backend) {
        // Cubes of 1 m³ and 1/8 m³, 3 m apart on a thin bar of 0.04 m³ whose middle is at 1.5 m.
        let at = |shape: Shape, x: f32, y: f32| shape.at([x, y, 0.0], Quat::IDENTITY);
        let parts = [at(brick(Vec3::splat(0.5)), 0.0, 0.51), at(Shape::cuboid(0.25, 0.25, 0.25), 3.0, 0.26), at(Shape::cuboid(2.0, 0.01, 0.25), 1.5, 0.0)];
        let (scale, center) = (Shape::compound(parts).unwrap(), (3.0 * 0.125 + 1.5 * 0.04) / 1.165);
        let mut world = tumble3d::World::on(backend);
        let tilts = [(0.0, 0.0), (0.15, 5.0), (-0.15, 10.0)].map(|(off, z)| {
            add(&mut world, BodyDesc::fixed(Shape::cuboid(0.1, 0.5, 1.0)).position([center + off, -0.51, z]));
            add(&mut world, BodyDesc::dynamic(scale.clone()).position([0.0, 0.0, z]))
        });
        run(&mut world, 60);
        let [level, back, forth] = tilts.map(|body| (world.body(body).unwrap().rotation * Vec3::X).y);
        assert!(level.abs() < 0.002 && back > 0.05 && forth < -0.05, "{level} {back} {forth}");
    }

    fn a_dynamic_mesh_keeps_its_hollow(backend) {
        // A channel with 10 cm walls. Its convex hull would hold the ball up at the rim.
        let slabs = [(vec3(0.5, 0.05, 0.5), vec3(0.0, 0.05, 0.0)), (vec3(0.05, 0.35, 0.5), vec3(-0.45, 0.45, 0.0)), (vec3(0.05, 0.35, 0.5), vec3(0.45, 0.45, 0.0))];
        let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
        for (half, middle) in slabs {
            let Shape::Mesh(slab) = crate_mesh(half) else { unreachable!() };
            triangles.extend(slab.triangles().iter().map(|corners| corners.map(|i| i + vertices.len() as u32)));
            vertices.extend(slab.vertices().iter().map(|&vertex| vertex + middle));
        }
        let mut world = grounded(backend, 0.6);
        let channel = add(&mut world, BodyDesc::dynamic(Shape::mesh(vertices, triangles).unwrap()).position(Vec3::Y * 0.2));
        let marble = add(&mut world, BodyDesc::dynamic(ball(0.15)).position(Vec3::Y * 1.5));
        run(&mut world, 60);
        assert_near!(world.body(channel).unwrap().position, Vec3::ZERO, 0.005);
        assert_near!(world.body(marble).unwrap().position.y, 0.25, 0.05);
    }

    fn degenerate_convex_hull(backend) {
        let cube = || corners(Vec3::splat(0.5));
        let clouds: [Vec<Vec3>; 9] = [
            vec![Vec3::ZERO, Vec3::X * 1e-23, Vec3::Y * 1e-23, Vec3::Z * 1e-23],
            vec![],
            vec![Vec3::ONE],
            vec![Vec3::ZERO, Vec3::ONE],
            vec![Vec3::ONE; 10],
            (0..10).map(|i| Vec3::X * i as f32 / 9.0).collect(),
            cube().map(|corner| corner.with_y(0.0)).collect(),
            cube().chain([Vec3::NAN]).collect(),
            cube().chain(cube()).chain(cube()).collect(),
        ];
        let mut hulls: Vec<_> = clouds.into_iter().map(tumble3d::Hull::new).collect();
        let control = hulls.pop().unwrap().unwrap();
        assert!(hulls.iter().all(Result::is_err), "{hulls:?}");
        assert_eq!(control.vertices().len(), 8);
        assert_near!(control.volume(), 1.0, 1e-5);
        let mut world = grounded(backend, 0.5);
        let body = add(&mut world, BodyDesc::dynamic(control).mass(1.0).position(Vec3::Y));
        run(&mut world, 120);
        assert_near!(world.body(body).unwrap().position, Vec3::Y * 0.5, 0.002);
    }

    fn a_shape_that_is_shared_takes_its_memory_once(backend) {
        let bytes = |shared: bool| {
            let (mut world, one) = (tumble3d::World::on(backend), field(8.0, 200, |x, _| 0.01 * x));
            for i in 0..20 {
                let tile = if shared { one.clone() } else { field(8.0, 200, |x, _| 0.01 * x) };
                add(&mut world, BodyDesc::fixed(tile).position(Vec3::Z * 8.0 * i as f32));
            }
            let marble = add(&mut world, BodyDesc::dynamic(ball(0.1)).position([0.0, 0.2, 152.0]));
            run(&mut world, 20);
            assert_near!(world.body(marble).unwrap().position.y, 0.1, 0.001);
            world.stats().bytes
        };
        assert!(10 * bytes(true) < bytes(false));
    }
}

#[test]
fn a_plane_or_a_heightfield_cannot_be_dynamic() {
    let mut world = tumble3d::World::on(&tumble3d::Backend::cpu());
    for (shape, name) in [(Shape::Plane, "a plane"), (field(1.0, 1, |_, _| 0.0).into(), "a heightfield")] {
        assert!(world.add_body(BodyDesc::dynamic(shape.clone())).unwrap_err().to_string().contains(name));
        let body = add(&mut world, BodyDesc::fixed(shape));
        assert!(world.set_kind(body, BodyKind::Dynamic).is_err());
        assert_eq!(world.kind(body), Ok(BodyKind::Static));
    }
}
