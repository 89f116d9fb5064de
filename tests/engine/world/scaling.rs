//! Scaled shapes, against the way that mass and inertia scale.

use crate::support::*;
use tumble3d::glam::{Mat3, Quat, Vec3, vec3};
use tumble3d::*;

/// The volume, the centre, and the covariance about that, which a scale `S` turns into `det S · S C S`.
fn moments(shape: &Shape) -> (f32, Vec3, Mat3) {
    let mut world = World::on(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(shape.clone()).density(1.0)));
    let MassProperties { mass, center, inertia } = world.mass_properties(body).unwrap().unwrap();
    (mass, center, Mat3::IDENTITY * 0.5 * (inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z) - inertia)
}

/// Two boxes in an L, which is not convex.
pub fn bracket() -> (Vec<[f32; 3]>, Vec<[u8; 3]>) {
    let sides = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let corners = |size: Vec3| (0..8).map(move |i| size * Vec3::from([1, 2, 4].map(|bit| f32::from(i & bit != 0))));
    let points = corners(vec3(2.0, 0.5, 1.0)).chain(corners(vec3(0.5, 1.5, 1.0)).map(|it| it + 0.5 * Vec3::Y));
    let triangles = sides.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
    (points.map(Into::into).collect(), triangles.flat_map(|it| [it, it.map(|corner| corner + 8)]).collect())
}

fn bracket_mesh() -> Shape {
    let (points, triangles) = bracket();
    Shape::mesh(points, triangles.into_iter().map(|it| it.map(u32::from))).unwrap()
}

/// Rolling ground of 2,048 triangles, with two materials.
fn bumps(scale: Vec3) -> Shape {
    let point = |i: u32| vec3((i % 33) as f32 - 9.0, (i as f32).sin() * 0.1 + 1.0, (i / 33) as f32 - 16.0) * scale;
    let cells = (0..32 * 33).filter(|i| i % 33 < 32);
    let mesh =
        TriangleMesh::new((0..33 * 33).map(point), cells.flat_map(|i| [[i, i + 33, i + 1], [i + 1, i + 33, i + 34]]));
    let choices: Vec<_> = (0..2048).map(|triangle| u8::from(triangle >= 1024)).collect();
    mesh.unwrap().with_materials(&[Material::new(0.0, 0.0), Material::new(1.0, 0.0)], &choices).unwrap().into()
}

on_both! {
    fn a_scaled_mesh_collides_as_a_copy_of_that_size_does(backend) {
        for scale in [vec3(2.0, 0.5, 3.0), Vec3::splat(0.3)] {
            let rays: Vec<_> = (0..100).map(|i| query::Ray::new(vec3(0.1, 9.0, 0.2), vec3(0.003 * i as f32, -1.0, 0.1), 20.0)).collect();
            let [shared, copied] = [bumps(Vec3::ONE).scaled(scale).unwrap(), bumps(scale)].map(|ground| {
                let mut world = world_with(backend, [BodyDesc::fixed(ground)]);
                let start = |z: f32| BodyDesc::dynamic(ball(0.3)).position([0.2, 1.1 * scale.y + 0.3, z]).linear_velocity(Vec3::X);
                let balls = [-2.2, 2.2].map(|z| add(&mut world, start(z)));
                run(&mut world, 10);
                let mut restored = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
                [&mut world, &mut restored].into_iter().for_each(|world| run(world, 15));
                assert_eq!(world.state_hash(), restored.state_hash());
                let mut points = balls.map(|ball| world.body(ball).map(|it| [it.position, it.angular_velocity]).unwrap()).concat();
                points.extend(world.cast_rays(&rays, &query::Filter::new()).unwrap().iter().map(|hit| hit.unwrap().point));
                points.push(world.query().unwrap().nearest([3.0, 5.0, 0.3], 20.0, &query::Filter::new()).unwrap().unwrap().point);
                points
            });
            shared.into_iter().zip(copied).for_each(|(shared, copied)| assert_near!(shared, copied, 2e-3));
        }
    }

    fn a_hundred_scales_of_a_mesh_take_little_more_room_than_one(backend) {
        let (shape, bare) = (bumps(Vec3::ONE), Shape::from(match bumps(Vec3::ONE) {
            Shape::Mesh(mesh) => TriangleMesh::new(mesh.vertices().to_vec(), mesh.triangles().to_vec()).unwrap(),
            _ => panic!(),
        }));
        let sizes = |shape: &Shape, count: u32| {
            let at = |i: u32| BodyDesc::fixed(shape.scaled(Vec3::splat(1.5 + 0.01 * i as f32)).unwrap());
            let mut world = world_with(backend, (0..count).map(at));
            run(&mut world, 1);
            world.wait().unwrap();
            [world.stats().bytes as usize, world.to_bytes().unwrap().len()]
        };
        assert!(sizes(&shape, 100)[0] < 2 * sizes(&shape, 1)[0]);
        assert!(sizes(&bare, 100)[1] < 2 * sizes(&bare, 1)[1]);
    }
}

#[test]
fn a_scaled_shape_has_the_scaled_moments() {
    let wedge = Shape::hull([Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z]).unwrap();
    let slant = Quat::from_scaled_axis(vec3(0.3, 0.5, 0.2));
    let slanted = Shape::compound([wedge.clone().at(Vec3::X, slant), cube().shape.at(Vec3::NEG_Y, slant)]).unwrap();
    let lying =
        Shape::compound([Shape::cylinder(0.5, 1.0).at(Vec3::Y, Quat::from_rotation_arc(Vec3::Y, Vec3::X))]).unwrap();
    let (even, round, uneven) = (Vec3::splat(3.0), vec3(2.0, 0.5, 2.0), vec3(2.0, 0.5, 3.0));
    for (shape, scale) in [
        (Shape::sphere(0.5), even),
        (Shape::capsule(0.5, 0.2), even),
        (Shape::cone(0.5, 0.7), round),
        (lying, vec3(0.5, 2.0, 2.0)),
        (cube().shape, uneven),
        (wedge, uneven),
        (slanted, uneven),
        (bracket_mesh(), uneven),
    ] {
        let twice = shape.scaled(scale * 0.5).unwrap().scaled(Vec3::splat(2.0)).unwrap();
        let (found, (volume, center, covariance)) = (moments(&twice), moments(&shape));
        let (growth, stretch) = (scale.element_product(), Mat3::from_diagonal(scale));
        assert_near!(found.0, growth * volume, 1e-4 * found.0);
        assert_near!(found.1, scale * center, 1e-4);
        assert!(found.2.abs_diff_eq(stretch * covariance * stretch * growth, 1e-3 * found.0), "{shape:?}");
    }
}

#[test]
fn a_scaled_mesh_decomposes_alike_in_a_restored_world() {
    let mut world = World::on(&Backend::cpu());
    let body = add(&mut world, BodyDesc::fixed(bracket_mesh().scaled([3.0, 1.0, 0.3]).unwrap()));
    let restored = World::from_bytes(&world.to_bytes().unwrap(), &Backend::cpu()).unwrap();
    let [first, second] = [world, restored]
        .map(|mut world| world.set_kind(body, BodyKind::Dynamic).and_then(|()| world.mass_properties(body)).unwrap());
    assert_eq!(first, second);
}

#[test]
fn a_mesh_that_is_scaled_again_and_again_keeps_no_chain_of_its_sizes() {
    let grow = || {
        let mut shape = Shape::mesh(Vec3::AXES, [[0, 1, 2]]).unwrap();
        for _ in 0..3000 {
            shape = shape.scaled(Vec3::splat(1.0001)).unwrap();
            let Shape::Mesh(mesh) = &shape else { panic!() };
            assert!(mesh.decomposition().is_ok());
        }
    };
    // Dropping a chain would recurse, and overflow this stack.
    std::thread::Builder::new().stack_size(128 << 10).spawn(grow).unwrap().join().unwrap();
}

#[test]
fn terrain_keeps_its_holes_and_a_bad_scale_is_named() {
    let field =
        Heightfield::new([3, 2], [2.0, 1.0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap().with_holes([[0, 0]]).unwrap();
    let scale = vec3(2.0, 0.5, 4.0);
    let Ok(Shape::Heightfield(scaled)) = Shape::from(field.clone()).scaled(scale) else { panic!() };
    for number in 0..4 {
        assert_eq!(scaled.triangle(number), field.triangle(number).map(|corners| corners.map(|it| scale * it)));
    }
    for (scale, words) in
        [(scale, "keeps its form"), (Vec3::NEG_ONE, "positive"), (Vec3::NAN, "finite"), (Vec3::splat(1e9), "radius")]
    {
        assert!(Shape::sphere(1.0).scaled(scale).unwrap_err().to_string().contains(words), "{words}");
    }
}
