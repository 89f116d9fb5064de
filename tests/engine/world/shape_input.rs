//! Shapes made from user data: their mass properties, and what is refused.

use crate::query::{oracles, shape_of};
use crate::support::*;
use fastrand::Rng;
use parry3d::mass_properties::MassProperties as Theirs;
use parry3d::math::Pose;
use std::collections::BTreeSet;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::{
    Backend, BodyDesc, ColliderDesc, Heightfield, Hull, MassProperties, Material, Shape, TriangleMesh, World,
};

/// A world with this shape on a dynamic body at unit density, and that body's mass properties.
fn weighed(shape: impl Into<Shape>) -> (World, MassProperties) {
    let mut world = World::on(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(shape.into()).density(1.0)));
    let mass = world.mass_properties(body).unwrap().unwrap();
    (world, mass)
}

/// Compares our mass properties with parry's, whose centre is measured from `origin`.
fn assert_weighs(shape: impl Into<Shape>, theirs: Theirs, origin: Vec3, share: f32) {
    let ours = weighed(shape).1;
    let (inertia, largest) = (theirs.reconstruct_inertia_matrix(), theirs.principal_inertia().max_element());
    assert_near!(ours.mass, theirs.mass(), share * theirs.mass());
    assert_near!(ours.center - origin, theirs.local_com, share * (largest / theirs.mass()).sqrt());
    assert!(ours.inertia.abs_diff_eq(inertia, 10.0 * share * largest), "{ours:?}\n{inertia}");
}

fn parry_hull(points: &[Vec3]) -> Theirs {
    let (vertices, triangles) = parry3d::transformation::convex_hull(points);
    Theirs::from_convex_polyhedron(1.0, &vertices, &triangles)
}

/// A cubic grid of points from zero to one.
fn grid(side: u32) -> impl Iterator<Item = Vec3> + Clone {
    (0..side.pow(3))
        .map(move |i| vec3((i % side) as f32, (i / side % side) as f32, (i / side / side) as f32) / (side - 1) as f32)
}

/// Checks that the hull's triangles close it, and that rays hit its faces where its triangles are.
fn assert_sound(hull: &Hull, near: f32) {
    let edges: BTreeSet<_> = hull.triangles().iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
    assert!(edges.iter().all(|&(from, to)| edges.contains(&(to, from))));
    assert_eq!((edges.len(), hull.triangles().len() + 4), (3 * hull.triangles().len(), 2 * hull.vertices().len()));
    let mut world = World::on(&Backend::cpu());
    add(&mut world, BodyDesc::fixed(hull.clone()));
    let view = world.query().unwrap();
    for triangle in hull.triangles() {
        let [a, b, c] = triangle.map(|corner| hull.vertices()[corner as usize].as_dvec3());
        let (middle, normal) = ((a + b + c) / 3.0, (b - a).cross(c - a).normalize());
        assert!(hull.vertices().iter().all(|vertex| normal.dot(vertex.as_dvec3() - a) < near.into()));
        let ray = Ray::new((middle + normal).as_vec3(), -normal.as_vec3(), 2.0);
        assert_near!(view.cast_ray(ray, &Filter::new()).unwrap().unwrap().distance, 1.0, near);
    }
}

#[test]
fn a_cubes_corners_listed_three_times_give_a_cube() {
    let hull = Hull::new(grid(2).cycle().take(24)).unwrap();
    assert_eq!(hull.vertices().len(), 8);
    assert_near!(hull.volume(), 1.0, 1e-5);
    assert_sound(&hull, 1e-5);
}

#[test]
fn a_grid_of_points_gives_a_box_wherever_it_lies() {
    let mut rng = Rng::with_seed(1);
    for case in 0..300 {
        let (rotation, far) = (if case % 3 == 0 { Quat::IDENTITY } else { any_rotation(&mut rng) }, case % 2 == 0);
        let (size, origin) = (any_vector(&mut rng, 0.7) + 1.0, any_vector(&mut rng, if far { 300.0 } else { 1.0 }));
        let mut points: Vec<_> = grid(3 + case % 7).map(|point| origin + rotation * ((point - 0.5) * size)).collect();
        rng.shuffle(&mut points);
        let hull = Hull::new(points).unwrap();
        assert_eq!(hull.vertices().len(), 8, "case {case}");
        assert_sound(&hull, if far { 1e-3 } else { 1e-5 });
        let theirs = Theirs::from_cuboid(1.0, 0.5 * size).transform_by(&Pose::from_parts(Vec3::ZERO, rotation));
        assert_weighs(hull, theirs, origin, if far { 1e-3 } else { 1e-4 });
    }
}

#[test]
fn random_clouds_agree_with_parry() {
    let mut rng = Rng::with_seed(2);
    for case in 0..200 {
        let scale =
            [Vec3::ONE, Vec3::splat(0.02), Vec3::splat(30.0), vec3(1.0, 0.01, 1.0), vec3(0.02, 1.0, 0.02)][case % 5];
        let rotation = any_rotation(&mut rng);
        let mut points: Vec<_> =
            (0..rng.usize(6..100)).map(|_| rotation * (any_vector(&mut rng, 1.0) * scale)).collect();
        // Compare at unit size, since parry rounds a small body's products of inertia to zero.
        let size = scale.max_element();
        let unit = parry_hull(&points.iter().map(|&point| point / size).collect::<Vec<_>>());
        let (mass, moments) = (unit.mass() * size.powi(3), unit.principal_inertia() * size.powi(5));
        let theirs = Theirs::with_principal_inertia_frame(
            unit.local_com * size,
            mass,
            moments,
            unit.principal_inertia_local_frame,
        );
        points.extend_from_within(..5);
        let hull = Hull::new(points).unwrap();
        assert_sound(&hull, 1e-5 * size.max(1.0));
        assert_weighs(hull, theirs, Vec3::ZERO, 1e-4);
    }
}

#[test]
fn a_cloud_far_from_the_origin_keeps_its_form() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..50 {
        let origin = any_vector(&mut rng, 5000.0).round();
        let points = [(); 40].map(|()| origin + any_vector(&mut rng, 1.0));
        assert_weighs(Hull::new(points).unwrap(), parry_hull(&points.map(|point| point - origin)), origin, 2e-3);
    }
}

#[test]
fn a_plate_as_thin_as_the_least_size_is_a_hull() {
    let rotation = Quat::from_euler(Default::default(), 0.3, 0.4, 0.5);
    let hull = Hull::new(grid(4).map(|point| rotation * (point * vec3(1.0, 2e-4, 1.0)))).unwrap();
    assert_eq!(hull.vertices().len(), 8);
    assert_near!(hull.volume(), 2e-4, 2e-7);
    assert_sound(&hull, 1e-5);
}

#[test]
fn a_hull_keeps_the_64_points_that_matter_most() {
    let mut rng = Rng::with_seed(4);
    let ball: Vec<_> = (0..20_000).map(|_| any_vector(&mut rng, 1.0).normalize()).collect();
    let ring =
        |i: u32| Quat::from_rotation_y((i / 2) as f32 * std::f32::consts::TAU / 500.0) * vec3(1.0, (i % 2) as f32, 0.0);
    // The best 64 points on a sphere enclose 91% of its volume.
    for (points, volume, share) in [(ball, 4.18879, 0.87), ((0..1000).map(ring).collect(), std::f32::consts::PI, 0.98)]
    {
        let hull = Hull::new(points.iter().copied()).unwrap();
        assert_eq!(hull.vertices().len(), Hull::MAX_VERTICES);
        assert!((share * volume..volume).contains(&hull.volume()), "{}", hull.volume() / volume);
        assert!(hull.vertices().iter().all(|vertex| points.contains(vertex)));
        assert_sound(&hull, 1e-5);
        assert_weighs(hull.clone(), parry_hull(hull.vertices()), Vec3::ZERO, 1e-4);
        assert_eq!(Hull::new(hull.vertices().iter().copied()), Ok(hull));
    }
}

#[test]
fn cylinders_cones_and_compounds_weigh_what_parry_says() {
    let mut rng = Rng::with_seed(5);
    for case in 0..90 {
        let part = |rng: &mut Rng, kind| shape_of(rng, kind).at(any_vector(rng, 1.0), any_rotation(rng));
        let shape = match case % 3 {
            2 => Shape::compound([3, 4, 6, 1].map(|kind| part(&mut rng, kind))).unwrap(),
            kind => shape_of(&mut rng, 3 + kind),
        };
        let parts = oracles(&shape, Pose::IDENTITY);
        // Parry's polyhedron merges faces that are nearly coplanar, which changes its volume.
        let weigh = |part: &parry3d::shape::SharedShape| match part.as_convex_polyhedron() {
            Some(hull) => parry_hull(hull.points()),
            None => part.mass_properties(1.0),
        };
        let theirs = parts.iter().map(|(pose, part)| weigh(part).transform_by(pose)).sum();
        assert_weighs(shape, theirs, Vec3::ZERO, 1e-4);
    }
}

/// The outer surface of unit cubes at these XY cells.
fn blocks(cells: &[[i32; 2]], scale: f32, offset: Vec3) -> TriangleMesh {
    let middles: Vec<_> = cells.iter().map(|&[x, y]| vec3(x as f32, y as f32, 0.0)).collect();
    let mut corners = Vec::new();
    for (middle, way) in middles.iter().flat_map(|&middle| (0..6).map(move |way| (middle, way))) {
        let (out, across) = (Vec3::AXES[way % 3] * if way < 3 { 1.0 } else { -1.0 }, Vec3::AXES[(way + 1) % 3]);
        if !middles.contains(&(middle + out)) {
            let corner =
                |[u, v]: [f32; 2]| (middle + 0.5 * (out + across * u + out.cross(across) * v)) * scale + offset;
            corners.extend([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner));
        }
    }
    let count = corners.len() as u32 / 3;
    TriangleMesh::new(corners, (0..count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])).unwrap()
}

#[test]
fn a_dynamic_mesh_keeps_its_hollows_and_its_mass() {
    let letter_l = &[[0, 0], [1, 0], [2, 0], [0, 1], [0, 2]][..];
    let letter_u = &[[0, 0], [1, 0], [2, 0], [0, 1], [2, 1], [0, 2], [2, 2]][..];
    for (cells, scale, offset) in
        [(letter_l, 1.0, Vec3::ZERO), (letter_u, 0.02, Vec3::ZERO), (letter_u, 5.0, 90.0 * Vec3::ONE)]
    {
        let (world, mass) = weighed(blocks(cells, scale, offset));
        let middle = |[x, y]: [i32; 2]| vec3(x as f32, y as f32, 0.0) * scale + offset;
        let count = cells.len() as f32;
        assert_near!(mass.mass / scale.powi(3), count, 0.05 * count);
        assert_near!(mass.center, cells.iter().map(|&cell| middle(cell)).sum::<Vec3>() / count, 0.05 * scale);
        for cell in (0..9).map(|i| [i % 3, i / 3]) {
            let near = world.query().unwrap().nearest(middle(cell), 0.3 * scale, &Filter::new()).unwrap();
            assert_eq!(near.is_some(), cells.contains(&cell), "{cell:?} at a scale of {scale}");
        }
    }
}

#[test]
fn a_convex_mesh_stays_one_hull() {
    let mut rng = Rng::with_seed(6);
    let cube = blocks(&[[0, 0]], 1.0, Vec3::ZERO);
    let mut cases = vec![(cube, 1.0)];
    for scale in [Vec3::ONE, vec3(1.0, 0.05, 0.7), vec3(0.03, 1.0, 0.03)] {
        let rotation = any_rotation(&mut rng);
        let hull = Hull::new([(); 30].map(|()| rotation * (any_vector(&mut rng, 1.0) * scale))).unwrap();
        cases.push((TriangleMesh::new(hull.vertices().to_vec(), hull.triangles().to_vec()).unwrap(), hull.volume()));
    }
    for (mesh, volume) in cases {
        assert_eq!(mesh.decomposition().unwrap().parts().len(), 1);
        assert_near!(weighed(mesh).1.mass, volume, 1e-4 * volume);
    }
}

#[test]
fn a_flat_mesh_gets_a_thickness() {
    let square = [[-1.0, 0.0, -1.0], [-1.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, -1.0]].map(Vec3::from);
    let turns = [
        Quat::IDENTITY,
        Quat::from_rotation_x(std::f32::consts::FRAC_PI_2),
        Quat::from_euler(Default::default(), 0.3, 0.4, 0.5),
    ];
    for (rotation, triangles) in turns.into_iter().flat_map(|turn| [(turn, 1), (turn, 2)]) {
        let mesh =
            TriangleMesh::new(square.map(|corner| rotation * corner), [[0, 1, 2], [0, 2, 3]][..triangles].to_vec());
        let (world, mass) = weighed(mesh.unwrap());
        let thickness = mass.mass / (2.0 * triangles as f32);
        assert!((0.005..0.04).contains(&thickness), "{thickness}");
        for i in 1..20 {
            let ray = Ray::new(rotation * vec3(-0.96, 1.0, 0.1 * i as f32 - 1.0), rotation * Vec3::NEG_Y, 2.0);
            assert_near!(world.query().unwrap().cast_ray(ray, &Filter::new()).unwrap().unwrap().distance, 1.0, 0.02);
        }
    }
}

#[test]
fn any_soup_of_triangles_can_be_dynamic() {
    let mut rng = Rng::with_seed(7);
    let needle = [Vec3::ZERO, 100.0 * Vec3::X, vec3(50.0, 1e-3, 0.0)];
    let speck = [Vec3::ZERO, 1e-5 * Vec3::X, 1e-5 * Vec3::Y];
    let strays = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::splat(1e5)];
    let odd = [&needle[..], &speck, &strays].map(|points| TriangleMesh::new(points.to_vec(), [[0, 1, 2]]).unwrap());
    let Shape::Mesh(soup) = shape_of(&mut rng, 9) else { unreachable!() };
    for mesh in odd.into_iter().chain([soup]) {
        let hulls = mesh.decomposition().unwrap();
        assert!((1..=64).contains(&hulls.parts().len()), "{}", hulls.parts().len());
        let mut world = World::on(&Backend::cpu());
        add(&mut world, BodyDesc::fixed(hulls));
        for corner in mesh.triangles().iter().flatten().map(|&vertex| mesh.vertices()[vertex as usize]) {
            assert!(
                world.query().unwrap().nearest(corner, 0.05, &Filter::new()).unwrap().is_some(),
                "{mesh:?} {corner}"
            );
        }
    }
}

#[test]
fn triangles_without_area_are_ignored_and_the_rest_keep_their_numbers() {
    let vertices = [Vec3::ZERO, Vec3::X, Vec3::Z, 2.0 * Vec3::X, Vec3::X];
    let mesh = Shape::mesh(vertices, [[0, 0, 0], [0, 1, 3], [1, 4, 2], [0, 2, 1]]).unwrap();
    let mut world = World::on(&Backend::cpu());
    add(&mut world, BodyDesc::fixed(mesh));
    let hit = world.query().unwrap().nearest([2.0, 0.0, 0.0], 9.0, &Filter::new()).unwrap().unwrap();
    assert_eq!((hit.triangle, hit.distance), (Some(3), 1.0));
}

#[test]
fn bad_shapes_are_errors_that_name_the_cause() {
    let hull = |points: Vec<Vec3>| Shape::hull(points);
    let tilt = Quat::from_euler(Default::default(), 0.3, 0.4, 0.5);
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Z];
    let field = || Heightfield::new([3, 3], [2.0, 2.0], [0.0; 9]).unwrap();
    let mesh = || TriangleMesh::new(corners, [[0, 1, 2]]).unwrap();
    let heights = |bad: f32| Shape::heightfield([3, 2], [1.0, 1.0], [0.0, 0.0, 0.0, 0.0, 0.0, bad]);
    let part = |shape: Shape, position: Vec3, rotation: Quat| Shape::compound([shape.at(position, rotation)]);
    let (plain, ball) = ([Material::default()], || Shape::sphere(1.0));
    for (result, cause) in [
        (hull(Vec::new()), "at least 4"),
        (hull(corners.to_vec()), "at least 4"),
        (hull(vec![Vec3::ONE; 9]), "all in one place"),
        (hull(grid(3).map(|point| tilt * (point * Vec3::X)).collect()), "all on one line"),
        (hull(grid(3).map(|point| tilt * point.with_y(0.0) + 900.0).collect()), "all in one plane"),
        (hull(grid(2).chain([Vec3::NAN]).collect()), "(number 8)"),
        (hull(grid(2).map(|point| point * 1e9).collect()), "no component over"),
        (Shape::hull(std::iter::repeat(Vec3::ZERO)), "point count"),
        (Shape::mesh(corners, []), "have an area"),
        (Shape::mesh(corners, [[0, 1, 1], [2, 2, 2]]), "have an area"),
        (Shape::mesh(corners, [[0, 1, 2], [0, 1, 3]]), "[0, 1, 3] (number 1)"),
        (Shape::mesh(corners, [[0, 1, u32::MAX]]), "indices under 3"),
        (Shape::mesh([Vec3::ZERO, Vec3::INFINITY, Vec3::Z], [[0, 1, 2]]), "vertex"),
        (heights(f32::NAN), "NaN (x 2, z 1)"),
        (heights(f32::NEG_INFINITY), "a height"),
        (Shape::heightfield([1, 5], [1.0, 1.0], [0.0; 5]), "at least 2"),
        (Shape::heightfield([usize::MAX; 2], [1.0, 1.0], []), "sample count"),
        (Shape::heightfield([2, 2], [1.0, 1.0], [0.0; 5]), "number of heights"),
        (Shape::heightfield([2, 2], [1.0, 0.0], [0.0; 4]), "size"),
        (Shape::heightfield([2, 2], [f32::NAN, 1.0], [0.0; 4]), "size"),
        (Shape::heightfield([101, 2], [1e-3, 1.0], [0.0; 202]), "cell size"),
        (field().with_holes([[0, 0], [2, 0]]).map(Shape::from), "a hole is [2, 0]"),
        (field().with_holes([[0, usize::MAX]]).map(Shape::from), "a hole"),
        (field().with_materials(&plain, &[0; 4]).map(Shape::from), "8, one for each triangle"),
        (field().with_materials(&[], &[0; 8]).map(Shape::from), "a triangle's material"),
        (mesh().with_materials(&plain, &[1]).map(Shape::from), "1 (triangle 0)"),
        (mesh().with_materials(&[plain[0]; 255], &[254]).map(Shape::from), "at most 254"),
        (mesh().with_materials(&[Material::new(f32::NAN, 0.0)], &[0]).map(Shape::from), "friction"),
        (mesh().with_materials(&[Material::new(0.5, 2.0)], &[0]).map(Shape::from), "restitution"),
        (Shape::compound([]), "at least 1"),
        (Shape::compound(std::iter::repeat(ball().at(Vec3::ZERO, tilt))), "part count"),
        (part(Shape::cone(0.0, 1.0), Vec3::ZERO, tilt), "cone radius"),
        (part(Shape::cylinder(1.0, -1.0), Vec3::ZERO, tilt), "cylinder half height"),
        (part(ball(), Vec3::NAN, tilt), "position"),
        (part(ball(), Vec3::ZERO, Quat::from_array([0.0; 4])), "rotation"),
    ] {
        let message = result.expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    let mut world = World::on(&Backend::cpu());
    for (shape, cause) in
        [(Shape::Plane, "a plane"), (part(field().into(), Vec3::ZERO, tilt).unwrap(), "a heightfield")]
    {
        assert!(world.add_body(BodyDesc::dynamic(shape)).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn holes_and_materials_can_be_given_in_either_order() {
    let field = Heightfield::new([3, 2], [2.0, 1.0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let paint = |field: Heightfield| field.with_materials(&[Material::default(); 254], &[0, 1, 2, 253]).unwrap();
    let cut = |field: Heightfield| field.with_holes([[0, 0], [0, 0]]).unwrap();
    let both = paint(cut(field.clone()));
    assert_eq!(both, cut(paint(field.clone())));
    assert_eq!([0, 1, 2, 3, 4].map(|number| both.triangle(number).is_some()), [false, false, true, true, false]);
    assert_eq!(both.triangle(2), Some([vec3(0.0, 1.0, -0.5), vec3(0.0, 4.0, 0.5), vec3(1.0, 2.0, -0.5)]));
    assert!(field.triangle(0).is_some());
}
