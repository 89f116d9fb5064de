//! Random shapes of every kind, and their equivalents in parry.

use crate::support::*;
use fastrand::Rng;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;
use tumble3d::Shape;
use tumble3d::glam::{Vec3, vec3};

/// The number of kinds that `any_convex` makes.
pub const CONVEX_KINDS: u32 = 6;

/// A sphere, capsule, box, cylinder, cone or hull, whose half extents are up to `size`.
pub fn any_convex(rng: &mut Rng, kind: u32, size: f32) -> Shape {
    if kind % CONVEX_KINDS < 3 {
        return any_shape(rng, kind % CONVEX_KINDS, size);
    }
    let half = Vec3::from([(); 3].map(|()| size * between(rng, 0.2, 1.0)));
    match kind % CONVEX_KINDS {
        3 => Shape::cylinder(half.x, half.y),
        4 => Shape::cone(half.x, half.y),
        _ => {
            let count = rng.usize(8..40);
            Shape::hull((0..count).map(|_| any_vector(rng, 1.0).normalize() * half)).unwrap()
        }
    }
}

pub fn oracle(shape: &Shape) -> SharedShape {
    match *shape {
        Shape::Sphere { radius } => SharedShape::ball(radius),
        Shape::Capsule { radius, half_height } => SharedShape::capsule_y(half_height, radius),
        Shape::Cuboid { half_extents: half } => SharedShape::cuboid(half.x, half.y, half.z),
        Shape::Cylinder { radius, half_height } => SharedShape::cylinder(half_height, radius),
        Shape::Cone { radius, half_height } => SharedShape::cone(half_height, radius),
        Shape::Hull(ref hull) => SharedShape::convex_hull(hull.vertices()).unwrap(),
        _ => unreachable!(),
    }
}

/// The support function of a convex shape or a compound: how far it extends in a direction.
pub fn reach(shape: &Shape, pose: &Pose, direction: Vec3) -> f32 {
    match shape {
        Shape::Compound(compound) => {
            let placed = |part: &tumble3d::Part| *pose * Pose::from_parts(part.position, part.rotation);
            compound.parts().iter().map(|part| reach(&part.shape, &placed(part), direction)).fold(f32::MIN, f32::max)
        }
        Shape::Mesh(mesh) => mesh.vertices().iter().map(|&v| (*pose * v).dot(direction)).fold(f32::MIN, f32::max),
        _ => oracle(shape).as_support_map().unwrap().support_point(pose, direction).dot(direction),
    }
}

pub fn corners(half: Vec3) -> impl Iterator<Item = Vec3> {
    (0..8).map(move |i| half * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -1.0 } else { 1.0 })))
}

/// A box as a hull.
pub fn brick(half: Vec3) -> Shape {
    Shape::hull(corners(half)).unwrap()
}

/// A box as twelve triangles.
pub fn crate_mesh(half: Vec3) -> Shape {
    let Shape::Hull(hull) = brick(half) else { unreachable!() };
    Shape::mesh(hull.vertices().to_vec(), hull.triangles().to_vec()).unwrap()
}

/// A square heightfield of `cells` by `cells`, centred on the origin.
pub fn field(size: f32, cells: usize, height: impl Fn(f32, f32) -> f32) -> tumble3d::Heightfield {
    let at = |i: usize| size * (i as f32 / cells as f32 - 0.5);
    let heights: Vec<_> = (0..(cells + 1).pow(2)).map(|i| height(at(i % (cells + 1)), at(i / (cells + 1)))).collect();
    tumble3d::Heightfield::new([cells + 1; 2], [size; 2], heights).unwrap()
}

/// The same surface as a triangle soup: no vertex is shared, and every other triangle is wound backwards.
pub fn soup(field: &tumble3d::Heightfield) -> tumble3d::TriangleMesh {
    let triangles: Vec<_> = (0..field.triangle_count()).filter_map(|number| field.triangle(number)).collect();
    let indices =
        (0..triangles.len() as u32).map(|i| if i % 2 == 0 { [0, 1, 2] } else { [0, 2, 1] }.map(|k| 3 * i + k));
    tumble3d::TriangleMesh::new(triangles.into_iter().flatten(), indices).unwrap()
}

/// The same surface as a heightfield and as a mesh.
pub fn surfaces(size: f32, cells: usize, height: impl Fn(f32, f32) -> f32) -> [Shape; 2] {
    let field = field(size, cells, height);
    [soup(&field).into(), field.into()]
}

/// A floor of every kind that is flat on top, at least 8 m wide, each with the height of its top.
pub fn floors(thickness: f32) -> Vec<(Shape, f32)> {
    let (half, top) = (vec3(4.0, 0.5 * thickness, 4.0), 0.5 * thickness);
    let [mesh, field] = surfaces(8.0, 16, |_, _| 0.0);
    let solids = [Shape::Cuboid { half_extents: half }, brick(half), Shape::cylinder(5.7, top)];
    solids.map(|shape| (shape, top)).into_iter().chain([mesh, field, Shape::Plane].map(|shape| (shape, 0.0))).collect()
}

/// Six walls around a cube of this half size.
pub fn hollow_box(half: f32, thickness: f32) -> Shape {
    let wall = |(axis, side): (Vec3, f32)| {
        let size = (half + thickness) * (1.0 - axis) + 0.5 * thickness * axis;
        Shape::cuboid(size.x, size.y, size.z).at(axis * side * (half + 0.5 * thickness), tumble3d::glam::Quat::IDENTITY)
    };
    Shape::compound(Vec3::AXES.into_iter().flat_map(|axis| [(axis, -1.0), (axis, 1.0)]).map(wall)).unwrap()
}
