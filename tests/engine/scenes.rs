//! The built-in scenes' own promises, and their scaling.

use crate::support::*;
use tumble3d::glam::{Mat3, Vec3, vec3};
use tumble3d::render::ShapeKind;
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, Heightfield, MassProperties, Material, Shape, World};

/// How far a solid reaches from its origin.
fn reach(shape: &Shape) -> f32 {
    let furthest = |points: &mut dyn Iterator<Item = f32>| points.fold(0.0, f32::max);
    let Shape::Compound(compound) = shape else {
        return furthest(&mut extremes(shape).into_iter().map(|(point, radius)| point.length() + radius));
    };
    furthest(&mut compound.parts().iter().flat_map(|part| {
        extremes(&part.shape)
            .into_iter()
            .map(|(point, radius)| (part.position + part.rotation * point).length() + radius)
    }))
}

/// Balls whose hull is the shape, or very nearly.
fn extremes(shape: &Shape) -> Vec<(Vec3, f32)> {
    let ring = |radius: f32, y: f32| {
        (0..63).map(move |i| 0.1 * i as f32).map(move |a| vec3(radius * a.cos(), y, radius * a.sin()))
    };
    let points: Vec<_> = match *shape {
        Shape::Sphere { radius } => return vec![(Vec3::ZERO, radius)],
        Shape::Capsule { radius, half_height } => {
            return [-half_height, half_height].map(|y| (Vec3::Y * y, radius)).into();
        }
        Shape::Cuboid { half_extents } => (0..8)
            .map(|i| half_extents * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -1.0 } else { 1.0 })))
            .collect(),
        Shape::Cylinder { radius, half_height } => {
            ring(radius, -half_height).chain(ring(radius, half_height)).collect()
        }
        Shape::Cone { radius, half_height } => ring(radius, -half_height).chain([Vec3::Y * half_height]).collect(),
        Shape::Hull(ref hull) => hull.vertices().to_vec(),
        _ => unreachable!(),
    };
    points.into_iter().map(|point| (point, 0.0)).collect()
}

#[test]
fn terrain_starts_its_bodies_apart_above_the_hills_and_below_the_rim() {
    for count in [1, 2000, 40_000] {
        let scene = Scene::named(&format!("terrain:{count}")).unwrap();
        let Shape::Heightfield(field) = &scene.bodies[0].colliders[0].shape else { panic!("no terrain") };
        assert_eq!((field.samples(), scene.bodies.len()), ([256; 2], count + 1));
        let height = |x: usize, z: usize| field.heights()[256 * z + x];
        let rim = (0..256)
            .flat_map(|i| [height(i, 0), height(i, 255), height(0, i), height(255, i)])
            .fold(f32::MAX, f32::min);
        let mut balls: Vec<_> =
            scene.bodies[1..].iter().map(|body| (body.position, reach(&body.colliders[0].shape))).collect();
        balls.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        for (i, &(place, reach)) in balls.iter().enumerate() {
            assert!((0.1..=1.0001).contains(&reach) && place.y + reach < rim, "{place} {reach}");
            let sample = |at: f32| (at / field.size().x + 0.5) * 255.0;
            let under = |at: f32| sample(at - reach).floor() as usize..=sample(at + reach).ceil() as usize;
            assert!(under(place.x).all(|x| under(place.z).all(|z| height(x, z) < place.y - reach)));
            let mut near = balls[i + 1..].iter().take_while(|other| other.0.x - place.x < 2.1);
            assert!(near.all(|other| other.0.distance(place) > other.1 + reach));
        }
    }
}

fn world_of(scene: &Scene) -> World {
    let mut world = World::on(&Backend::cpu());
    scene.add_to(&mut world).unwrap();
    world
}

#[test]
fn scaling_multiplies_every_length_and_keeps_what_is_shared() {
    let mut given = Scene::named("roll:2").unwrap();
    let properties = MassProperties { mass: 2.0, center: Vec3::X, inertia: Mat3::IDENTITY };
    given.bodies.extend([
        BodyDesc::dynamic(cube()).mass_properties(properties),
        BodyDesc::dynamic(cube().position(Vec3::Z)).mass(3.0),
    ]);
    for scene in [Scene::named("shapes:30").unwrap(), Scene::named("terrain:300").unwrap(), given] {
        // Powers of two scale without rounding.
        for factor in [0.125, 4.0] {
            let (old, new) = (world_of(&scene), world_of(&scene.scaled(factor).unwrap()));
            for ((body, a), (_, b)) in old.bodies().unwrap().into_iter().zip(new.bodies().unwrap()) {
                assert_eq!((a.position * factor, a.linear_velocity * factor), (b.position, b.linear_velocity));
                assert_eq!((a.rotation, a.angular_velocity), (b.rotation, b.angular_velocity));
                let [Some(a), Some(b)] = [&old, &new].map(|world| world.mass_properties(body).unwrap()) else {
                    continue;
                };
                assert_near!(b.mass / a.mass / factor.powi(3), 1.0, 1e-5);
                assert_near!(b.inertia.x_axis.x / a.inertia.x_axis.x / factor.powi(5), 1.0, 1e-4);
                assert_near!(b.center / factor, a.center, 1e-6);
            }
            for &kind in ShapeKind::ALL.iter().filter(|&&kind| kind != ShapeKind::Plane) {
                let lengths = |world: &World, factor: f32| -> Vec<_> {
                    let instances = world.instances(kind).iter();
                    instances
                        .map(|i| (i.position * factor, i.half_extents * factor, i.radius * factor, i.flags))
                        .collect()
                };
                assert_eq!(lengths(&old, factor), lengths(&new, 1.0));
            }
            let triangles = |world: &World| world.geometries().map(|each| each.triangles().count()).collect::<Vec<_>>();
            assert_eq!(triangles(&old), triangles(&new));
        }
    }
}

#[test]
fn scaling_keeps_materials_and_refuses_what_the_engine_would() {
    let painted = |size: f32| {
        let field = Heightfield::new([2, 2], [size; 2], [0.0, 0.0, 0.0, size]).unwrap();
        BodyDesc::fixed(field.with_materials(&[Material::new(0.1, 0.2), Material::new(0.3, 0.4)], &[1, 0]).unwrap())
    };
    let mut scene = Scene::named("wall:1").unwrap();
    scene.bodies.push(painted(1.0));
    assert_eq!(scene.scaled(2.0).unwrap().bodies[2], painted(2.0));
    for factor in [0.0, -1.0, f32::NAN, f32::INFINITY, 1e-6, 1e6] {
        assert!(scene.scaled(factor).is_err(), "{factor}");
    }
}
