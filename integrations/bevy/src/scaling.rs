//! Scales a shape by any `Transform`: the engine itself takes only positive scales that keep a round shape round.

use bevy::prelude::*;
use tumble3d::render::{ShapeKind, UnitMesh};
use tumble3d::{Part, Result, Shape};

/// Factors within this fraction of each other, or of one, differ only by the rounding of a chain of transforms.
pub const SCALE_ROUNDING: f32 = 1e-4;

/// Only X may be negative, as in a decomposed matrix.
pub fn scaled(shape: &Shape, scale: Vec3) -> Result<Shape> {
    if scale.x < 0.0 {
        return scaled(&mirrored(shape)?, scale.with_x(-scale.x));
    }
    let snap = |factor: f32, to: f32| if (factor - to).abs() <= SCALE_ROUNDING * to { to } else { factor };
    let x = snap(scale.x, 1.0);
    let scale = Vec3::new(x, snap(snap(scale.y, 1.0), x), snap(snap(scale.z, 1.0), x));
    if scale == Vec3::ONE {
        return Ok(shape.clone());
    }
    shape.scaled(scale).or_else(|error| faceted(shape).map_err(|_| error)?.scaled(scale))
}

/// The shape with its round parts as hulls.
fn faceted(shape: &Shape) -> Result<Shape> {
    let (kind, half_extents, radius) = match *shape {
        Shape::Sphere { radius } => (ShapeKind::Sphere, Vec3::ZERO, radius),
        Shape::Capsule { radius, half_height } => (ShapeKind::Capsule, Vec3::Y * half_height, radius),
        Shape::Cylinder { radius, half_height } => (ShapeKind::Cylinder, vec3(radius, half_height, radius), 0.0),
        Shape::Cone { radius, half_height } => (ShapeKind::Cone, vec3(radius, half_height, radius), 0.0),
        Shape::Compound(ref compound) => {
            let part = |part: &Part| Ok(faceted(&part.shape)?.at(part.position, part.rotation));
            return Shape::compound(compound.parts().iter().map(part).collect::<Result<Vec<_>>>()?);
        }
        _ => return Ok(shape.clone()),
    };
    // A negative size must stay an error.
    shape.scaled(Vec3::ONE)?;
    Shape::hull(UnitMesh::of(kind).vertices.iter().map(|it| it.corner * half_extents + it.normal * radius))
}

/// The mirror image across `x = 0`.
fn mirrored(shape: &Shape) -> Result<Shape> {
    let flip = |point: &Vec3| point.with_x(-point.x);
    match shape {
        Shape::Hull(hull) => Shape::hull(hull.vertices().iter().map(flip)),
        Shape::Mesh(mesh) => Shape::mesh(mesh.vertices().iter().map(flip), mesh.triangles().iter().copied()),
        Shape::Heightfield(field) => {
            let corners: Vec<_> = (0..field.triangle_count()).filter_map(|i| field.triangle(i)).flatten().collect();
            Shape::mesh(corners.iter().map(flip), (0..corners.len() as u32 / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]))
        }
        Shape::Compound(compound) => {
            let part = |it: &Part| Ok(mirrored(&it.shape)?.at(flip(&it.position), mirrored_rotation(it.rotation)));
            Shape::compound(compound.parts().iter().map(part).collect::<Result<Vec<_>>>()?)
        }
        symmetric => Ok(symmetric.clone()),
    }
}

/// A rotation as it looks in that mirror.
pub fn mirrored_rotation(rotation: Quat) -> Quat {
    Quat::from_xyzw(rotation.x, -rotation.y, -rotation.z, rotation.w)
}
