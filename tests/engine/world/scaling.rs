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
